"""Stacked networks with SiLU units.

A choice of setting turns on the slope of the next state's value, which ReLU fits in coarse steps.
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

    def backward(self, layer_inputs: list[Tensor], slope: Tensor, into: StackedMlp) -> None:
        hidden, sums = layer_inputs[::2], layer_inputs[1::2]
        for layer in reversed(range(len(self.weights))):
            torch.bmm(hidden[layer].mT, slope, out=into.weights[layer])
            torch.sum(slope, 1, keepdim=True, out=into.biases[layer])
            if layer:
                slope = torch.bmm(slope, self.weights[layer].mT)
                slope = torch.ops.aten.silu_backward(slope, sums[layer - 1])
