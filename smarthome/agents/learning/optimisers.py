"""Adam and SOAP, for all the networks of a stack at once."""

import math

import torch
from torch import Tensor

from smarthome.agents.learning.stacked import StackedMlp

ADAM_BETAS, ADAM_EPSILON = (0.9, 0.999), 1e-8
BETA, SQUARE_BETA, AXES_BETA = 0.9, 0.99, 0.99  # SOAP's
EPSILON = 1e-10
NEW_AXES_EVERY = 40  # updates


class Adam:
    def __init__(self, network: StackedMlp) -> None:
        self.parameters = network.flat
        self.gradient = network.zeros_like()
        self.mean = torch.zeros_like(network.flat)
        self.mean_square = torch.zeros_like(network.flat)
        self._spare = torch.zeros_like(network.flat)
        self._epsilon_square = network.flat.new_full((1,), ADAM_EPSILON**2)

    def state(self, prefix: str = "adam") -> dict[str, Tensor]:
        return {f"{prefix}_mean": self.mean, f"{prefix}_mean_square": self.mean_square}

    def step(self, number: int, learning_rate: float) -> None:
        """`number` counts from 1."""
        gradient, (beta, square_beta) = self.gradient.flat, ADAM_BETAS
        self.mean.lerp_(gradient, 1 - beta)
        self.mean_square.lerp_(torch.mul(gradient, gradient, out=self._spare), 1 - square_beta)
        # Epsilon goes under the root, since `rsqrt` is several times as fast as `sqrt`.
        scale = torch.add(self.mean_square, self._epsilon_square, out=self._spare).rsqrt_()
        rate = learning_rate * math.sqrt(1 - square_beta**number) / (1 - beta**number)
        self.parameters.addcmul_(self.mean, scale, value=-rate)


class SoapLayer:
    """The state for one layer of every network, with its bias as one more row."""

    def __init__(self, weight: Tensor) -> None:
        count, rows, columns = weight.shape[0], weight.shape[1] + 1, weight.shape[2]
        self.mean, self.mean_square = weight.new_zeros(2, count, rows, columns).unbind()
        self.row_moment, self.column_moment = (
            weight.new_zeros(count, size, size) for size in (rows, columns)
        )
        self.row_axes, self.column_axes = (
            torch.eye(size, device=weight.device).repeat(count, 1, 1) for size in (rows, columns)
        )

    def direction(self, gradient: Tensor, new_axes: bool) -> Tensor:
        self.row_moment.baddbmm_(gradient, gradient.mT, beta=AXES_BETA)
        self.column_moment.baddbmm_(gradient.mT, gradient, beta=AXES_BETA)
        if new_axes:
            self._find_axes()
        rotated = torch.bmm(torch.bmm(self.row_axes.mT, gradient), self.column_axes)
        self.mean.lerp_(rotated, 1 - BETA)
        self.mean_square.lerp_(rotated.square_(), 1 - SQUARE_BETA)
        step = (self.mean_square + EPSILON**2).rsqrt_().mul_(self.mean)
        return torch.bmm(torch.bmm(self.row_axes, step), self.column_axes.mT)

    def _find_axes(self) -> None:
        """The running means are carried over to the new axes."""
        rows, columns = _principal_axes(self.row_moment), _principal_axes(self.column_moment)
        left, right = rows.mT @ self.row_axes, self.column_axes.mT @ columns
        self.mean.copy_(left @ self.mean @ right)
        self.mean_square.copy_(left.square() @ self.mean_square @ right.square())
        self.row_axes.copy_(rows)
        self.column_axes.copy_(columns)


def _principal_axes(moment: Tensor) -> Tensor:
    # Dead units and unused inputs leave zeros, on which the solver can fail to converge.
    moment = moment.nan_to_num(0, 0, 0)
    moment = moment / moment.amax((1, 2), keepdim=True).clamp_min(EPSILON**2)
    moment.diagonal(dim1=1, dim2=2).add_(1e-6)
    return torch.linalg.eigh(moment).eigenvectors


class Soap:
    """SOAP (Vyas et al., 2024): Adam on each layer's gradient, rotated to its principal axes.

    An advisor must tell apart actions whose values differ by a thousandth of their size. Plain Adam
    is slow to fit the weak directions that hold those differences.
    """

    def __init__(self, network: StackedMlp) -> None:
        self.network, self.gradient = network, network.zeros_like()
        self.layers = [SoapLayer(weight) for weight in network.weights]

    def state(self, prefix: str = "soap") -> dict[str, Tensor]:
        return {
            f"{prefix}_{index}_{name}": tensor
            for index, layer in enumerate(self.layers)
            for name, tensor in vars(layer).items()
        }

    def step(self, number: int, learning_rate: float) -> None:
        """`number` counts from 1."""
        rate = learning_rate * math.sqrt(1 - SQUARE_BETA**number) / (1 - BETA**number)
        for index, layer in enumerate(self.layers):
            gradient = torch.cat([self.gradient.weights[index], self.gradient.biases[index]], 1)
            direction = layer.direction(gradient, new_axes=number % NEW_AXES_EVERY == 1)
            self.network.weights[index].sub_(direction[:, :-1], alpha=rate)
            self.network.biases[index].sub_(direction[:, -1:], alpha=rate)
