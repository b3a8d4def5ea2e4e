"""Many small networks as one: each layer of all of them is a single batched product.

Networks this small spend their time in call overhead, not arithmetic. So all parameters share one
flat buffer, and the backward pass and Adam are written out instead of left to autograd.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

from smarthome.errors import SmarthomeError

MOST_PARAMETERS = 500_000_000
ADAM_BETAS = (0.9, 0.999)
ADAM_EPSILON = 1e-8


class StackedMlp:
    """`members` ReLU (or tanh) networks for each seed, on [seeds × members, batch, features]."""

    def __init__(
        self,
        seeds: int,
        members: int,
        sizes: Sequence[int],
        device: str = "cpu",
        tanh: bool = False,
    ) -> None:
        self.seeds, self.members, self.sizes, self.tanh = seeds, members, tuple(sizes), tanh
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
        self._hidden_layers = list(zip(self.weights, self.biases, strict=True))[:-1]
        self._transposed = [weight.mT for weight in self.weights]

    def zeros_like(self) -> "StackedMlp":
        return StackedMlp(self.seeds, self.members, self.sizes, str(self.flat.device), self.tanh)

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
        for weight, bias in self._hidden_layers:
            inputs = torch.baddbmm(bias, inputs, weight)
            kept.append(inputs.tanh_() if self.tanh else inputs.relu_())
        return torch.baddbmm(self.biases[-1], inputs, self.weights[-1])

    def backward(self, layer_inputs: list[Tensor], gradient: Tensor, into: "StackedMlp") -> None:
        """Write the loss's gradient into `into`, given its gradient with respect to the outputs."""
        for layer in reversed(range(len(self.weights))):
            inputs = layer_inputs[layer]
            torch.bmm(inputs.mT, gradient, out=into.weights[layer])
            torch.sum(gradient, 1, keepdim=True, out=into.biases[layer])
            if layer:
                derivative = 1 - inputs.square() if self.tanh else inputs.sign()
                gradient = torch.bmm(gradient, self._transposed[layer]).mul_(derivative)


class Adam:
    def __init__(self, network: StackedMlp) -> None:
        self.parameters = network.flat
        self.gradient = network.zeros_like()
        self.mean = torch.zeros_like(network.flat)
        self.mean_square = torch.zeros_like(network.flat)
        self._spare = torch.zeros_like(network.flat)
        self._epsilon_square = network.flat.new_full((1,), ADAM_EPSILON**2)

    def step(self, number: int, learning_rate: float) -> None:
        """`number` counts from 1."""
        gradient, (beta, square_beta) = self.gradient.flat, ADAM_BETAS
        self.mean.lerp_(gradient, 1 - beta)
        self.mean_square.lerp_(torch.mul(gradient, gradient, out=self._spare), 1 - square_beta)
        # Epsilon goes under the root, since `rsqrt` is several times as fast as `sqrt`.
        scale = torch.add(self.mean_square, self._epsilon_square, out=self._spare).rsqrt_()
        rate = learning_rate * math.sqrt(1 - square_beta**number) / (1 - beta**number)
        self.parameters.addcmul_(self.mean, scale, value=-rate)
