"""Gradient descent on a stack of networks, by autograd and a `torch.optim` optimiser."""

import math
from typing import Any, Literal

import torch
from torch import Tensor

from smarthome.agents.learning.optimisers import BETA, NEW_AXES_EVERY, SQUARE_BETA, SoapLayer
from smarthome.agents.learning.stacked import StackedMlp


class SoapOptimiser(torch.optim.Optimizer):
    """SOAP, with a group for each layer's weight and bias."""

    def __init__(self, network: StackedMlp) -> None:
        layers = zip(network.weights, network.biases, strict=True)
        super().__init__([{"params": list(layer)} for layer in layers], {"lr": 0.0})
        self.layers = [SoapLayer(weight.detach()) for weight in network.weights]
        self.steps = torch.zeros(())

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        number = int(self.steps.add_(1))
        correction = math.sqrt(1 - SQUARE_BETA**number) / (1 - BETA**number)
        for group, layer in zip(self.param_groups, self.layers, strict=True):
            weight, bias = group["params"]
            gradient = torch.cat([weight.grad, bias.grad], 1)
            direction = layer.direction(gradient, new_axes=number % NEW_AXES_EVERY == 1)
            weight.sub_(direction[:, :-1], alpha=group["lr"] * correction)
            bias.sub_(direction[:, -1:], alpha=group["lr"] * correction)


class Descent:
    """`moments` are the optimiser's live tensors, by their names in a checkpoint."""

    def __init__(self, network: StackedMlp, method: Literal["adam", "soap"], name: str) -> None:
        parameters = [tensor.requires_grad_() for tensor in (*network.weights, *network.biases)]
        self._optimiser: torch.optim.Optimizer
        if method == "soap":
            self._optimiser = soap = SoapOptimiser(network)
            self._counters = [soap.steps]
            self.moments = {
                f"{name}_{index}_{key}": tensor
                for index, layer in enumerate(soap.layers)
                for key, tensor in vars(layer).items()
            }
            return
        self._optimiser = torch.optim.Adam(parameters)
        self._counters = [torch.zeros(()) for _ in parameters]
        mean, square = network.zeros_like(), network.zeros_like()
        self.moments = {f"{name}_mean": mean.flat, f"{name}_mean_square": square.flat}
        views = ((*it.weights, *it.biases) for it in (mean, square))
        for parameter, *state in zip(parameters, self._counters, *views, strict=True):
            keys = ("step", "exp_avg", "exp_avg_sq")
            self._optimiser.state[parameter] = dict(zip(keys, state, strict=True))

    def resume_after(self, steps: int) -> None:
        for counter in self._counters:
            counter.fill_(steps)

    def step(self, losses: Tensor, learning_rate: float) -> None:
        """`losses` are [networks, samples, ...]. Each network descends on the mean of its own."""
        self._optimiser.zero_grad()
        (losses.sum() / losses.shape[1]).backward()
        for group in self._optimiser.param_groups:
            group["lr"] = learning_rate
        self._optimiser.step()
