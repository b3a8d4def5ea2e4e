"""Stacked networks with SiLU units.

A choice of setting turns on the gradient of the next value, which ReLU fits in coarse steps.
"""

import torch
from torch import Tensor

from smarthome.agents.learning.stacked import StackedMlp


class SmoothMlp(StackedMlp):
    def zeros_like(self) -> "SmoothMlp":
        return SmoothMlp(self.seeds, self.members, self.sizes, str(self.flat.device))

    def forward(self, inputs: Tensor, layer_inputs: list[Tensor] | None = None) -> Tensor:
        """`layer_inputs` is filled with each layer's inputs and then its sums."""
        sums = inputs
        for layer, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            hidden = torch.nn.functional.silu(sums) if layer else inputs
            sums = torch.baddbmm(bias, hidden, weight)
            if layer_inputs is not None:
                layer_inputs += [hidden, sums]
        return sums

    def backward(self, layer_inputs: list[Tensor], gradient: Tensor, into: StackedMlp) -> None:
        hidden, sums = layer_inputs[::2], layer_inputs[1::2]
        for layer in reversed(range(len(self.weights))):
            torch.bmm(hidden[layer].mT, gradient, out=into.weights[layer])
            torch.sum(gradient, 1, keepdim=True, out=into.biases[layer])
            if layer:
                gradient = torch.bmm(gradient, self.weights[layer].mT)
                gradient = torch.ops.aten.silu_backward(gradient, sums[layer - 1])
