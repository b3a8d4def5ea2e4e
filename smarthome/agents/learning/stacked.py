"""Many small networks as one: each layer of all of them is a single batched product.

Networks this small spend their time in call overhead, not arithmetic. So all parameters share one
flat buffer, and the backward pass and Adam are written out instead of left to autograd.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor

from smarthome.errors import SmarthomeError

MOST_PARAMETERS = 500_000_000
# Each function, and the gradient before it from the gradient after it and the layer's sums.
# The first two work in place, so what they find there is their own output.
ACTIVATIONS: dict[str, tuple[Callable[[Tensor], Tensor], Callable[[Tensor, Tensor], Tensor]]] = {
    "relu": (torch.relu_, lambda gradient, output: gradient.mul_(output.sign())),
    "tanh": (torch.tanh_, lambda gradient, output: gradient.mul_(1 - output.square())),
    "silu": (torch.nn.functional.silu, torch.ops.aten.silu_backward),
}


class StackedMlp:
    """`members` networks for each seed, on [seeds × members, batch, features].

    SiLU suits a Q-function whose best action depends on the gradient of the next state's value,
    which ReLU fits in coarse steps.
    """

    def __init__(
        self,
        seeds: int,
        members: int,
        sizes: Sequence[int],
        device: str = "cpu",
        activation: Literal["relu", "tanh", "silu"] = "relu",
    ) -> None:
        self.seeds, self.members, self.sizes = seeds, members, tuple(sizes)
        self.activation = activation
        self._activate, self._through = ACTIVATIONS[activation]
        count = seeds * members
        shapes = [(count, inputs, outputs) for inputs, outputs in pairwise(sizes)]
        shapes += [(count, 1, outputs) for outputs in sizes[1:]]
        lengths = [math.prod(shape) for shape in shapes]
        if sum(lengths) > MOST_PARAMETERS:
            raise SmarthomeError(
                f"the networks of all seeds have {sum(lengths):,} parameters and the limit is "
                f"{MOST_PARAMETERS:,}; lower seeds or the hidden sizes"
            )
        self.flat = torch.zeros(sum(lengths), device=device)
        views = [part.view(s) for part, s in zip(self.flat.split(lengths), shapes, strict=True)]
        layers = len(sizes) - 1
        self.weights, self.biases = views[:layers], views[layers:]
        self.flat_weights = self.flat[: sum(lengths[:layers])]
        self._transposed = [weight.mT for weight in self.weights]

    def zeros_like(self) -> "StackedMlp":
        device = str(self.flat.device)
        return StackedMlp(self.seeds, self.members, self.sizes, device, self.activation)

    def by_seed(self) -> dict[str, Tensor]:
        """Live views of shape [seeds, members, ...]."""
        return {
            f"{kind}_{layer}": tensor.unflatten(0, (self.seeds, self.members))
            for kind, tensors in (("weight", self.weights), ("bias", self.biases))
            for layer, tensor in enumerate(tensors)
        }

    def initialise(self, seeds: Sequence[int]) -> None:
        """As `torch.nn.Linear` does. A seed's draws do not depend on the other seeds."""
        views = self.by_seed()
        for index, seed in enumerate(seeds):
            generator = torch.Generator().manual_seed(seed)
            for name, view in views.items():
                bound = self.sizes[int(name.rpartition("_")[2])] ** -0.5
                drawn = torch.empty(view.shape[1:]).uniform_(-bound, bound, generator=generator)
                view[index].copy_(drawn)

    def forward(self, inputs: Tensor, layer_inputs: list[Tensor] | None = None) -> Tensor:
        """Pass an empty `layer_inputs` to have it filled for `backward`."""
        kept = [] if layer_inputs is None else layer_inputs
        kept.append(inputs)
        for weight, bias in zip(self.weights[:-1], self.biases, strict=False):
            sums = torch.baddbmm(bias, inputs, weight)
            inputs = self._activate(sums)
            kept += (sums, inputs)
        return torch.baddbmm(self.biases[-1], inputs, self.weights[-1])

    def backward(self, layer_inputs: list[Tensor], gradient: Tensor, into: "StackedMlp") -> None:
        """Write the loss's gradient into `into`, given its gradient with respect to the outputs."""
        for layer in reversed(range(len(self.weights))):
            torch.bmm(layer_inputs[2 * layer].mT, gradient, out=into.weights[layer])
            torch.sum(gradient, 1, keepdim=True, out=into.biases[layer])
            if layer:
                gradient = torch.bmm(gradient, self._transposed[layer])
                gradient = self._through(gradient, layer_inputs[2 * layer - 1])
