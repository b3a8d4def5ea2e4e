"""From observations and weights to what each trunk reads.

Weights are [seeds, batch, channels]. With foresight, those to come follow on the last axis.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Problem
from smarthome.agents.learning.base import InputScaling
from smarthome.agents.learning.dqn.layout import HOURS, Layout
from smarthome.agents.learning.dqn.prior import RulePrior
from smarthome.agents.learning.dqn.settings import QSettings

SMALLEST_TOTAL_WEIGHT = 1e-12
SHARE_SPREAD = 3.0  # spreads shares of weight about as widely as scaled sensors
SMALLEST_GAIN = 0.05


class TrunkInputs(NamedTuple):
    """A weighted value is about its weight times a simpler function: outputs times `gains`."""

    by_trunk: Tensor  # [seeds × trunks, batch, inputs]
    gains: Tensor | None  # [seeds, advisors, batch, 1]


class Encoder:
    """Columns are worked out once for each state, and stored in the replay memory."""

    def __init__(
        self, settings: QSettings, problem: Problem, layout: Layout, seeds: int, device: str
    ) -> None:
        network, advisors = settings.network, layout.advisors
        self.scaling = InputScaling(problem, seeds, device) if network.scale_inputs else None
        self._reads_weights, self._channels = network.preferences_input, len(problem.home.channels)
        self._trunks, self._hour_column = len(layout.heads), layout.hour_column
        self._one_seed = seeds == 1
        self._hour_codes = torch.eye(HOURS, device=device)
        self._claim_actor = torch.tensor(advisors.claim_actor, device=device)
        self._claim_channel = torch.tensor(advisors.claim_channel, device=device)
        self._groups, self._is_member = (
            torch.tensor(table, device=device) for table in advisors.claims_by_actor
        )
        picks = layout.picks()
        self._picks = None if picks is None else torch.tensor(np.ravel(picks), device=device)

        self.in_shares = settings.weighted_rewards and network.preferences_input
        self._has_gains = self.in_shares and settings.advisors == "objective"
        self._readable = len(layout.columns) + (picks is not None)
        self._gains_end = self._readable + len(advisors.names) * self._has_gains
        self._weighted, self.prior = settings.weighted_rewards, None
        if RulePrior.applies(settings, problem, advisors):
            self.prior = RulePrior(settings, problem, advisors, device)
        self.width = self._gains_end + (self.prior.width if self.prior else 0)
        self.changes_nothing = not self.scaling and self.width == len(problem.observer.names)

    def columns(self, observation: Tensor, weights: Tensor) -> Tensor:
        """[seeds, batch, width]: the layout's columns, a zero for padding, gains, the prior's."""
        parts = [self.scaling(observation) if self.scaling else observation]
        if self._hour_column is not None:
            parts.append(self._hour_codes[observation[..., self._hour_column].long() % HOURS])
        if self._reads_weights:
            totals = self.total_weights(weights).index_select(1, self._claim_actor).unsqueeze(2)
            shares = (SHARE_SPREAD * self._by_claim(weights) / totals).transpose(1, 2)
            now, changes = shares[:, :1], shares[:, 1:] - shares[:, :1]
            parts.append(torch.cat([now - 1, changes], 1).flatten(1, 2).mT)
        if self._picks is not None:
            parts.append(torch.zeros_like(observation[..., :1]))
        if self._has_gains:
            parts.append(shares.amax(1).mT + SMALLEST_GAIN)
        if self.prior:
            parts.append(self.prior.columns(observation, self._comfort_weights(weights)))
        return torch.cat(parts, -1) if len(parts) > 1 else parts[0]

    def favoured(self, values: Tensor, columns: Tensor) -> Tensor:
        """The values that are voted on. Advisors learn theirs without the prior."""
        return self.prior.added(values, columns[..., self._gains_end :]) if self.prior else values

    def inputs(self, columns: Tensor) -> TrunkInputs:
        gains = None
        if self._has_gains:
            gains = columns[..., self._readable : self._gains_end].mT.unsqueeze(-1)
        if self.width > self._readable:
            columns = columns[..., : self._readable]
        if self._picks is not None:
            picked = columns.mT.contiguous().index_select(1, self._picks)
            columns = picked.unflatten(1, (self._trunks, -1)).flatten(0, 1).mT
        elif self._one_seed:
            columns = columns.expand(self._trunks, -1, -1)
        elif self._trunks > 1:
            columns = columns.unsqueeze(1).expand(-1, self._trunks, -1, -1).flatten(0, 1)
        return TrunkInputs(columns, gains)

    def total_weights(self, weights: Tensor) -> Tensor:
        """[seeds, actors, batch]: the largest sum of an actor's weights, now or to come.

        A network that reads preferences works in shares of it, so their scale does not matter.
        """
        by_actor = self._by_claim(weights)[:, self._groups] * self._is_member[:, :, None, None]
        return by_actor.sum(2).amax(2).clamp_min(SMALLEST_TOTAL_WEIGHT)

    def _comfort_weights(self, weights: Tensor) -> Tensor | float:
        """[seeds, batch, actors], as the advisors' values are weighted."""
        if not self._weighted:
            return 1.0
        first = self._by_claim(weights)[:, self._groups[:, 0], 0]
        return (first / self.total_weights(weights) if self.in_shares else first).mT

    def _by_claim(self, weights: Tensor) -> Tensor:
        """[seeds, claims, times, batch]."""
        by_time = weights.mT.contiguous().unflatten(1, (-1, self._channels))
        return by_time.transpose(1, 2).index_select(1, self._claim_channel)
