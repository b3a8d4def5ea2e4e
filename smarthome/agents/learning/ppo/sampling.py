"""Draws actions from log-probabilities, with given random numbers."""

import torch
from torch import Tensor

BLOCKED_LOGIT = -1e9  # finite, so that probability × logarithm is 0 and not NaN
BELOW_ONE = 1 - 2**-24  # one draw in 30 million rounds up to 1 in single precision


def sampled(log_probs: Tensor, draws: Tensor) -> Tensor:
    """The action at each of these U(0, 1) draws [..., 1]."""
    cumulative = log_probs.exp().cumsum(-1)
    return (cumulative[..., :-1] <= draws.clamp(max=BELOW_ONE) * cumulative[..., -1:]).sum(-1)


def chosen(log_probs: Tensor, draws: Tensor | None) -> Tensor:
    """The most likely action where there is no draw, or a negative one."""
    if draws is None:
        return log_probs.argmax(-1)
    return torch.where(draws[..., 0] < 0, log_probs.argmax(-1), sampled(log_probs, draws))
