"""Advantages, and the terms of a policy's loss."""

import torch
from torch import Tensor


def advantages(rewards: Tensor, values: Tensor, discount: float, gae_lambda: float) -> Tensor:
    """Generalised advantage estimates. Steps come first; `values` has one more, for the end."""
    estimates = rewards + discount * values[1:] - values[:-1]
    for step in reversed(range(len(estimates) - 1)):
        estimates[step].add_(estimates[step + 1], alpha=discount * gae_lambda)
    return estimates


def against_twins(estimates: Tensor, twins: int) -> Tensor:
    """Subtract the mean of the other episodes of the same day, which lie together on the last axis.

    With common random numbers this baseline lowers the variance. It adds no bias, since their
    actions are drawn independently.
    """
    if twins == 1:
        return estimates
    grouped = estimates.unflatten(-1, (-1, twins))
    return (grouped - grouped.mean(-1, keepdim=True)).flatten(-2) * (twins / (twins - 1))


def clipped_loss(
    log_probs: Tensor, old_log_probs: Tensor, actions: Tensor, advantage: Tensor, clip: float
) -> Tensor:
    """Actions are the last axis, which `actions` and `advantage` have with a length of 1."""
    ratio = (log_probs - old_log_probs).gather(-1, actions).exp()
    return -torch.min(ratio * advantage, ratio.clamp(1 - clip, 1 + clip) * advantage)[..., 0]


def expected(log_probs: Tensor, costs: Tensor) -> Tensor:
    """With `log_probs` as the costs, it is minus the entropy."""
    return (log_probs.exp() * costs).sum(-1)


def divergence(log_probs: Tensor, old_log_probs: Tensor) -> Tensor:
    """KL divergence from the old policy to the new."""
    return (old_log_probs.exp() * (old_log_probs - log_probs)).sum(-1)


def adapted_penalty(penalty: Tensor, divergence: Tensor, target: float) -> Tensor:
    """RLlib's rule."""
    factor = torch.where(divergence > 2 * target, 1.5, 1.0)
    return penalty * torch.where(divergence < target / 2, 0.5, factor)
