"""The advisors' networks and their vote. Values are [seeds, advisors, batch, actions].

Weights are [seeds, batch, channels]. With foresight, those to come follow on the last axis.
"""

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Problem, View
from smarthome.agents.learning import q_values
from smarthome.agents.learning.advisors import padded_groups
from smarthome.agents.learning.base import Policy, Tensors
from smarthome.agents.learning.inputs import InputScaling
from smarthome.agents.learning.q_layout import HOURS, Layout
from smarthome.agents.learning.q_settings import QSettings
from smarthome.agents.learning.smooth import SmoothMlp
from smarthome.agents.learning.stacked import StackedMlp
from smarthome.schema import Array
from smarthome.weights.base import Situation

SMALLEST_TOTAL_WEIGHT = 1e-12
SMALLEST_GAIN = 0.05
PREFERENCE_GAIN = 3.0  # spreads shares about as widely as scaled sensors


class QNetwork:
    def __init__(self, settings: QSettings, problem: Problem, seeds: int, device: str) -> None:
        self.settings, self.seeds, self.device = settings, seeds, device
        self.layout = layout = Layout(settings, problem.home)
        self.advisors = advisors = layout.advisors
        self.count, self.actions = len(advisors.names), max(advisors.action_counts)
        self.actor_of = self._tensor(advisors.actor_of)
        self.claim_channel = self._tensor(advisors.claim_channel)
        self.claim_actor, self.channels = (
            self._tensor(advisors.claim_actor),
            len(problem.home.channels),
        )
        self.joint = None if advisors.joint is None else self._tensor(advisors.joint)
        self._groups, self._is_member = map(self._tensor, padded_groups(advisors.claim_actor))
        self._even_groups = bool(self._is_member.all())

        self.masks_illegal = problem.home.enforcement == "strong"
        padding = np.arange(self.actions) >= np.array(advisors.action_counts)[:, None]
        self._padding = self._tensor(padding[None, :, None]) if padding.any() else None

        network = settings.network
        self.scaling = InputScaling(problem, seeds, device) if network.scale_inputs else None
        picks = layout.picks()
        self._picks = None if picks is None else self._tensor(picks.ravel())
        self.in_shares = settings.weighted_rewards and network.preferences_input
        self._has_gains = self.in_shares and settings.advisors == "objective"
        self._read = len(layout.columns) + (picks is not None)
        self.column_count = self._read + self.count * self._has_gains
        self._hour_codes = torch.eye(HOURS, device=device)
        trunk_of = [trunk for trunk, heads in enumerate(layout.heads.values()) for _ in heads]
        _, is_head = padded_groups(np.array(trunk_of))
        self._heads_each = is_head.shape[1]
        self._heads = None if is_head.all() else self._tensor(np.flatnonzero(is_head))
        self._codes = self._action_codes() if network.form == "state_action" else None
        inputs, outputs = max(map(len, layout.inputs.values())), self.actions + network.dueling
        if self._codes is not None:
            inputs, outputs = inputs + self._codes.shape[-1], 1
        sizes = (inputs, *network.hidden, outputs * self._heads_each)
        mlp = SmoothMlp if network.activation == "silu" else StackedMlp
        self.online = mlp(seeds, len(layout.heads), sizes, device)

    def by_seed(self) -> Tensors:
        return self.online.by_seed() | (self.scaling.by_seed() if self.scaling else {})

    def columns(self, observation: Tensor, weights: Tensor) -> Tensor:
        """[seeds, batch, `column_count`]: all that any trunk reads, then `gains`."""
        parts = [self.scaling(observation) if self.scaling else observation]
        if self.layout.hour_column is not None:
            parts.append(self._hour_codes[observation[..., self.layout.hour_column].long() % HOURS])
        if self.settings.network.preferences_input:
            shares = self._shares(weights)
            now, changes = shares[:, :1], shares[:, 1:] - shares[:, :1]
            parts.append(torch.cat([now - 1, changes], 1).flatten(1, 2).mT)
        if self._picks is not None:
            parts.append(torch.zeros_like(observation[..., :1]))
        if self._has_gains:
            parts.append(shares.amax(1).mT + SMALLEST_GAIN)
        return torch.cat(parts, -1) if len(parts) > 1 else parts[0]

    def inputs(self, columns: Tensor) -> Tensor:
        """What the stacked network takes."""
        members = self.online.members
        if self._picks is not None:
            picked = columns.mT.contiguous().index_select(1, self._picks)
            return picked.view(self.seeds * members, -1, columns.shape[1]).mT
        if self._has_gains:
            columns = columns[..., : self._read]
        if members > 1:
            return columns.unsqueeze(1).expand(-1, members, -1, -1).flatten(0, 1)
        return columns

    def gains(self, columns: Tensor) -> Tensor | None:
        """[seeds, advisors, batch, 1]: a weighted value is its weight times a simpler function."""
        return columns[..., self._read :].mT.unsqueeze(-1) if self._has_gains else None

    def total_weights(self, weights: Tensor) -> Tensor:
        """[seeds, actors, batch]: the largest sum of an actor's weights, now or to come.

        A network that reads preferences works in shares of it, so their scale does not matter.
        """
        totals = self.sum_by_actor(self._by_claim_and_time(weights)).amax(2)
        return totals.clamp_min(SMALLEST_TOTAL_WEIGHT)

    def _by_claim_and_time(self, weights: Tensor) -> Tensor:
        by_time = weights.mT.contiguous().unflatten(1, (-1, self.channels))
        return by_time.transpose(1, 2).index_select(1, self.claim_channel)

    def _shares(self, weights: Tensor) -> Tensor:
        """[seeds, times, claims, batch]."""
        totals = self.total_weights(weights).index_select(1, self.claim_actor).unsqueeze(2)
        return (PREFERENCE_GAIN * self._by_claim_and_time(weights) / totals).transpose(1, 2)

    def values(
        self,
        mlp: StackedMlp,
        inputs: Tensor,
        kept: list[Tensor] | None = None,
        gains: Tensor | None = None,
    ) -> Tensor:
        batch = inputs.shape[1]
        if self._codes is not None:
            states = inputs.unsqueeze(2).expand(-1, -1, self.actions, -1)
            codes = self._codes.unsqueeze(1).expand(-1, batch, -1, -1)
            inputs = torch.cat([states, codes], -1).flatten(1, 2)
        outputs = mlp.forward(inputs, kept)
        if self.settings.network.shared_trunk:
            outputs = outputs.unflatten(-1, (self._heads_each, -1)).transpose(1, 2)
            outputs = outputs.unflatten(0, (self.seeds, -1)).flatten(1, 2)
            outputs = outputs if self._heads is None else outputs.index_select(1, self._heads)
        else:
            outputs = outputs.view(self.seeds, self.count, batch, -1)
        values = q_values.dueling(outputs) if self.settings.network.dueling else outputs
        return values if gains is None else values * gains

    def fit(
        self,
        inputs: Tensor,
        actions: Tensor,
        targets: Tensor,
        into: StackedMlp,
        counts: Tensor | None = None,
        gains: Tensor | None = None,
    ) -> Tensor:
        """Write the gradient of the loss into `into`, and return the errors.

        `actions` and `targets` are [seeds, advisors, batch, 1].
        """
        kept: list[Tensor] = []
        if self._codes is not None:
            taken = self._codes.take_along_dim(actions.flatten(0, 1), 1)
            values = self.online.forward(torch.cat([inputs, taken], -1), kept)
            values = values.view_as(targets)
            errors = (values if gains is None else values * gains) - targets
            slope = self._loss_slope(errors, counts, gains)
        else:
            values = self.values(self.online, inputs, kept, gains)
            errors = values.gather(-1, actions).sub_(targets)
            slope = torch.zeros_like(values).scatter_(
                -1, actions, self._loss_slope(errors, counts, gains)
            )
        if self.settings.network.dueling:
            slope = q_values.dueling_slope(slope)
        self.online.backward(kept, self._by_trunk(slope), into)
        return errors

    def _loss_slope(self, errors: Tensor, counts: Tensor | None, gains: Tensor | None) -> Tensor:
        """Of half the mean squared error, unless the settings limit errors or sum them."""
        limit, share = self.settings.error_limit, self.settings.summed_error_share
        slope = q_values.limited(errors, limit)
        if share and self.settings.advisors == "objective":
            summed = q_values.limited(self.sum_by_actor(errors), limit)
            slope = slope.lerp(summed.index_select(1, self.actor_of), share)
        if self.settings.twins > 1:
            kept = self.settings.common_error_share
            slope = q_values.less_common_part(slope, counts, self.settings.twins, 1 - kept)
        elif counts is not None:
            slope = slope * counts
        return (slope if gains is None else slope * gains) / errors.shape[2]

    def _by_trunk(self, by_advisor: Tensor) -> Tensor:
        """Back to the shape of the stacked network's outputs."""
        if not self.settings.network.shared_trunk:
            return by_advisor.flatten(0, 1)
        if self._heads is not None:
            shape = (self.seeds, self.online.members * self._heads_each, *by_advisor.shape[2:])
            by_advisor = by_advisor.new_zeros(shape).index_copy_(1, self._heads, by_advisor)
        by_trunk = by_advisor.unflatten(1, (-1, self._heads_each)).flatten(0, 1)
        return by_trunk.transpose(1, 2).flatten(2)

    def blocked(self, legal: Tensor | None) -> Tensor | None:
        """[seeds, actors, batch, actions], from legal settings [seeds, batch, appliances, ...]."""
        if legal is None or not self.masks_illegal:
            return self._padding
        if self.joint is not None:
            appliances = torch.arange(legal.shape[2], device=legal.device)
            legal = legal[:, :, appliances, self.joint].all(-1).unsqueeze(2)
        return ~legal.transpose(1, 2)

    def for_advisors(self, by_actor: Tensor | None) -> Tensor | None:
        return None if by_actor is None else by_actor.index_select(1, self.actor_of)

    def claim_weights(self, weights: Tensor) -> Tensor:
        """[seeds, batch, channels] -> [seeds, claims, batch, 1]."""
        if not len(self.claim_channel) == self.channels == weights.shape[-1]:
            weights = weights.index_select(-1, self.claim_channel)
        return weights.mT.unsqueeze(-1)

    def sum_by_actor(self, by_claim: Tensor) -> Tensor:
        if self._even_groups:
            return by_claim.unflatten(1, self._groups.shape).sum(2)
        return (by_claim[:, self._groups] * self._is_member[:, :, None, None]).sum(2)

    def votes(self, values: Tensor, weights: Tensor, blocked: Tensor | None) -> Tensor:
        """What each advisor adds to each action's score."""
        if self.settings.aggregation == "scaled":
            values = q_values.scaled_to_unit(values, self.for_advisors(blocked))
        return values if self.settings.weighted_rewards else values * self.claim_weights(weights)

    def choose(self, values: Tensor, weights: Tensor, blocked: Tensor | None) -> Tensor:
        """[seeds, actors, batch, 1]."""
        scores = self.votes(values, weights, blocked)
        if self.settings.advisors == "objective":
            scores = self.sum_by_actor(scores)
        return q_values.best_action(scores, blocked)

    def greedy(self, columns: Tensor, weights: Tensor, blocked: Tensor | None) -> Tensor:
        values = self.values(self.online, self.inputs(columns), gains=self.gains(columns))
        return self.choose(values, weights, blocked)

    def _tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device)

    def _action_codes(self) -> Tensor:
        """[seeds × advisors, actions, inputs]: an action enters as its setting numbers."""
        joint = self.advisors.joint
        codes = (np.arange(self.actions)[:, None] if joint is None else joint).astype(np.float32)
        if self.settings.network.scale_inputs:
            codes = 2 * codes / codes.max(0) - 1
        return self._tensor(codes).expand(self.seeds * self.count, -1, -1)


class QPolicy(Policy):
    def __init__(self, settings: QSettings, problem: Problem, networks: Tensors) -> None:
        super().__init__()
        self.network = QNetwork(settings, problem, 1, "cpu")
        self.schedule, self.foresight = problem.schedule, self.network.layout.foresight
        self.uses_weights = settings.network.preferences_input or not settings.weighted_rewards
        for name, tensor in self.network.by_seed().items():
            tensor.copy_(networks[name])

    def forward(self, observation: Tensor, legal: Tensor, weights: Tensor) -> Tensor:
        """Weights [homes, channels] are taken to last; `foreseen` gives those of a schedule."""
        network = self.network
        weights = self.with_foresight(weights)[None]
        columns = network.columns(observation[None], weights)
        actions = network.greedy(columns, weights, network.blocked(legal[None]))
        by_home = actions[0, :, :, 0].T
        return by_home if network.joint is None else network.joint[by_home[:, 0]]

    def with_foresight(self, weights: Tensor) -> Tensor:
        times = len(self.foresight.names)
        lasting = times > 1 and weights.shape[-1] == self.network.channels
        return weights.repeat(1, times) if lasting else weights

    def foreseen(self, observation: Array, situation: Situation, weights: Array) -> Array:
        """The weights and those to come. Any that are not the schedule's are taken to last."""
        times = len(self.foresight.names)
        if times == 1:
            return weights
        scheduled = self.foresight(self.schedule, situation, observation)
        is_scheduled = (scheduled[:, : weights.shape[1]] == weights).all(1, keepdims=True)
        return np.where(is_scheduled, scheduled, np.tile(weights, times))

    def act(self, view: View) -> Array:
        weights = self.foreseen(view.observation, view.situation, view.weights)
        return self.decide(view.observation, view.legal, weights)
