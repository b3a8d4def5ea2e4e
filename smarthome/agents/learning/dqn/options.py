"""Advisors of appliances that choose in turn: each value is linear in an option's features.

Most options differ in value by less than an advisor's error, which would then decide. So the rule's
has a margin as its head start, and comfort that is lost at once counts against an option, which
holds in states never trained on too. Advisors learn their values without either.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Problem
from smarthome.agents.learning.dispatch import FEATURES, Dispatch, Dispatched, Turn
from smarthome.agents.learning.dqn import values as q_values
from smarthome.agents.learning.dqn.layout import Advisors
from smarthome.agents.learning.dqn.settings import QSettings
from smarthome.agents.learning.sampling import BLOCKED_LOGIT, sampled

COLUMNS = len(FEATURES) + 1  # of an advisor's outputs, the last is the state's own value
FEATURE_GAIN = 0.25  # options differ by far less than states do, and so must their errors


class Exploring(NamedTuple):
    """Each is [seeds × homes, actors]."""

    at_random: Tensor
    draws: Tensor  # U(0, 1)


def option_values(outputs: Tensor, features: Tensor) -> Tensor:
    """[..., COLUMNS] and [..., options, FEATURES] -> [..., options]."""
    return FEATURE_GAIN * (features * outputs[..., None, :-1]).sum(-1) + outputs[..., -1:]


def taken(done: Dispatched) -> Tensor:
    """[homes, appliances, COLUMNS]: what multiplies each output in the chosen option's value."""
    features = done.features.take_along_dim(done.actions[..., None, None], 2)[:, :, 0]
    return torch.nn.functional.pad(FEATURE_GAIN * features, (0, 1), value=1.0)


class OptionVote:
    """Each appliance's first advisor, which is for its comfort, speaks for the rule."""

    def __init__(
        self, settings: QSettings, problem: Problem, advisors: Advisors, device: str
    ) -> None:
        self.dispatch, self._scales = Dispatch(problem, device), settings.aggregation == "scaled"
        self._of_a_kw = problem.home.clock.step_hours * problem.usual_reward
        self._of_a_kw *= settings.scale_for(problem)
        self._margin_kw = settings.rule_margin_kw or 0.0
        self._edges = [0, *np.bincount(advisors.actor_of).cumsum().tolist()]
        self._first_advisors = torch.tensor(self._edges[:-1], device=device)
        counts = np.array(self.dispatch.option_counts)
        is_option = np.arange(self.dispatch.actions) < counts[:, None]
        self._is_option = torch.tensor(is_option[:, None], device=device)
        self._kept = torch.tensor(np.flatnonzero(is_option), device=device)
        self._places = torch.tensor(is_option.cumsum() - 1, device=device)
        self.packed_width = len(self._kept) * COLUMNS

    @staticmethod
    def applies(settings: QSettings, problem: Problem) -> bool:
        suits = settings.advisors != "home" and settings.network.form == "per_action"
        wanted = settings.weighted_rewards and settings.rule_margin_kw is not None
        return suits and wanted and Dispatch.applies(problem)

    def decide(
        self,
        outputs: Tensor,
        observation: Tensor,
        legal: Tensor,
        comfort_weights: Tensor,
        exploring: Exploring | None = None,
    ) -> Dispatched:
        """`outputs` are [seeds, advisors, homes, COLUMNS]; the others [seeds, homes, ...]."""
        by_advisor, weights = outputs.transpose(0, 1).flatten(1, 2), comfort_weights.flatten(0, 1)

        def choose(index: int, turn: Turn) -> tuple[Tensor, Tensor]:
            own = by_advisor[self._edges[index] : self._edges[index + 1]]
            start_kw = self._margin_kw * turn.is_the_rules - turn.lost_kw
            start = start_kw * weights[:, index, None] * self._of_a_kw
            if self._scales:
                values = option_values(own, turn.features)
                values = torch.cat([values[:1] + start, values[1:]])
                total = q_values.scaled_to_unit(values, ~turn.exists[None]).sum(0)
            else:
                total = option_values(own.sum(0), turn.features) + start
            if exploring is None:
                return torch.where(turn.exists, total, -torch.inf).argmax(-1), start
            # Near ties are tried often. Uniform draws would keep setting new peaks of demand.
            logits = (total - total[:, :1]) / max(self._margin_kw * self._of_a_kw, 1e-6)
            logits = torch.where(exploring.at_random[:, index, None], 0.0, logits)
            log_probs = torch.where(turn.exists, logits, -torch.inf).log_softmax(-1)
            return sampled(log_probs, exploring.draws[:, index, None]), start

        return self.dispatch.decide(observation.flatten(0, 1), legal.flatten(0, 1), choose)

    def packed(self, done: Dispatched) -> Tensor:
        """[homes, `packed_width`]: all options' features and head starts, without padding."""
        options = torch.cat([done.features, done.head_starts[..., None]], -1)
        return options.flatten(1, 2).index_select(1, self._kept).flatten(1)

    def unpacked(self, packed: Tensor) -> tuple[Tensor, Tensor]:
        """[seeds, batch, width] -> features and head starts, as [seeds, actors, batch, ...]."""
        options = packed.unflatten(-1, (-1, COLUMNS)).index_select(2, self._places)
        options = options.unflatten(2, (-1, self.dispatch.actions)).transpose(1, 2)
        return options[..., :-1], torch.where(self._is_option, options[..., -1], BLOCKED_LOGIT)

    def favoured(self, values: Tensor, head_starts: Tensor) -> Tensor:
        """Values [seeds, advisors, batch, options], with head starts [seeds, actors, ...]."""
        starts = head_starts.masked_fill(head_starts == BLOCKED_LOGIT, 0.0)
        return values.index_add(1, self._first_advisors, starts)
