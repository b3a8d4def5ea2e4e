"""Targets and votes, as pure functions of action values [..., actions].

`blocked` marks the actions that may not be taken; None means that all may.
"""

import torch
from torch import Tensor

SMALLEST_SPREAD = 1e-30


def masked(values: Tensor, blocked: Tensor | None, fill: float = -torch.inf) -> Tensor:
    return values if blocked is None else values.masked_fill(blocked, fill)


def best_action(values: Tensor, blocked: Tensor | None) -> Tensor:
    """The first of the best, with the action axis kept."""
    return masked(values, blocked).argmax(-1, keepdim=True)


def mean_value(values: Tensor, blocked: Tensor | None) -> Tensor:
    if blocked is None:
        return values.mean(-1, keepdim=True)
    return masked(values, blocked, 0.0).sum(-1, keepdim=True) / (~blocked).sum(-1, keepdim=True)


def scaled_to_unit(values: Tensor, blocked: Tensor | None) -> Tensor:
    """The worst action becomes 0 and the best 1. All are 0 when they are equal."""
    above_worst = values - masked(values, blocked, torch.inf).amin(-1, keepdim=True)
    spread = masked(above_worst, blocked).amax(-1, keepdim=True)
    return masked(above_worst, blocked, 0.0) / spread.clamp_min(SMALLEST_SPREAD)


def limited(errors: Tensor, limit: float | None) -> Tensor:
    """The gradient of Huber's loss."""
    return errors if limit is None else errors.clamp(-limit, limit)


def less_common_part(errors: Tensor, counts: Tensor | None, twins: int, share: float) -> Tensor:
    """Take a share of each group's mean from errors [..., batch, 1]. Skipped ones become 0."""
    counts = torch.ones_like(errors) if counts is None else counts
    grouped, counts = (x.unflatten(-2, (-1, twins)).squeeze(-1) for x in (errors, counts))
    common = (grouped * counts).sum(-1, keepdim=True) / counts.sum(-1, keepdim=True).clamp_min(1)
    return (grouped.sub(common, alpha=share) * counts).view(errors.shape)


def centred(rewards: Tensor, twins: int) -> Tensor:
    """Less the mean of each group of twins, for rewards [..., batch, 1].

    What all of a group earn is due to the weather, the prices and the weights. Summed over the
    horizon it is hundreds of times the difference between two actions, and errors in fitting it
    would swamp that (compare Naik and others, 2024).
    """
    grouped = rewards.unflatten(-2, (-1, twins))
    return (grouped - grouped.mean(-2, keepdim=True)).flatten(-3, -2)


def dueling(outputs: Tensor) -> Tensor:
    """The last output is the state's value, and the others are advantages."""
    advantages = outputs[..., :-1]
    return advantages + (outputs[..., -1:] - advantages.mean(-1, keepdim=True))


def dueling_gradient(gradient: Tensor) -> Tensor:
    """The gradient with respect to `dueling`'s input, from that with respect to its result."""
    total = gradient.sum(-1, keepdim=True)
    return torch.cat([gradient - total / gradient.shape[-1], total], -1)
