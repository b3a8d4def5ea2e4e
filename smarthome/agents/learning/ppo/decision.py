"""A policy's decision, and the logits of appliances that choose in turn."""

from typing import NamedTuple

import torch
from torch import Tensor

from smarthome.agents.learning.ppo.dispatch import FEATURES, Dispatch, Dispatched, Turn
from smarthome.agents.learning.ppo.guard import ComfortGuard
from smarthome.agents.learning.ppo.sampling import BLOCKED_LOGIT, chosen

# What features count for before training, which is near enough to the rule.
FIRST_WEIGHTS = {"is_the_rules": 2.0, "comfort": 2.0, "surplus_used": 3.0, "below_peak": 2.0}


class Decision(NamedTuple):
    """The first four are [seeds × heads, homes, ...]."""

    features: Tensor  # of each action; with no columns where a network gives the logits themselves
    action_masks: Tensor  # what is added to the logits
    log_probs: Tensor
    actions: Tensor
    settings: Tensor  # [seeds × homes, appliances]
    dispatched: Dispatched | None = None


def logits_of(outputs: Tensor, features: Tensor) -> Tensor:
    if not features.shape[-1]:
        return outputs
    weights = outputs + outputs.new_tensor([FIRST_WEIGHTS.get(name, 0.0) for name in FEATURES])
    return (features * weights.unsqueeze(-2)).sum(-1)


def in_turn(
    dispatch: Dispatch,
    guard: ComfortGuard,
    outputs: Tensor,
    given: tuple[Tensor, Tensor, Tensor],
    draws: Tensor | None,
) -> Decision:
    """`outputs` and `draws` are [seeds × heads, homes, ...]; `given` is by seed."""
    observation, legal, weights = (it.flatten(0, 1) for it in given)
    seeds, shares = given[0].shape[0], guard.shares(weights)

    def of_head(index: int, tensor: Tensor) -> Tensor:
        return tensor.unflatten(0, (seeds, -1))[:, index].flatten(0, 1)

    def choose(index: int, turn: Turn) -> tuple[Tensor, Tensor]:
        guarded = guard.logits(turn, shares[:, index, None])
        logits = logits_of(of_head(index, outputs), turn.features) + guarded
        log_probs = torch.where(turn.exists, logits, BLOCKED_LOGIT).log_softmax(-1)
        return chosen(log_probs, None if draws is None else of_head(index, draws)), guarded

    done = dispatch.decide(observation, legal, choose)
    features, masks, actions = (
        it.unflatten(0, (seeds, -1)).transpose(1, 2).flatten(0, 1)
        for it in (done.features, done.head_starts, done.actions)
    )
    log_probs = (logits_of(outputs, features) + masks).log_softmax(-1)
    return Decision(features, masks, log_probs, actions, done.settings, done)
