"""The advisors' networks and their vote. Values are [seeds, advisors, batch, actions]."""

from functools import cache

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Problem, View
from smarthome.agents.learning.base import Policy, Tensors, as_floats
from smarthome.agents.learning.dqn import values as q_values
from smarthome.agents.learning.dqn.inputs import Encoder, TrunkInputs
from smarthome.agents.learning.dqn.layout import padded_groups
from smarthome.agents.learning.dqn.settings import QSettings
from smarthome.agents.learning.stacked import StackedMlp
from smarthome.schema import Array
from smarthome.weights.base import Situation

TIED_SHARE = 1 - 1e-6  # of the best score, so that weights of 0.1 + 0.6 tie with 0.7
CENTRED_ERROR_SHARE = 0.002  # just enough to keep the level of the values from drifting


@cache
def _number(value: int) -> Tensor:
    """PyTorch would otherwise make this tensor anew for each division."""
    with torch.inference_mode(False):
        return torch.tensor(float(value))


def _clear_winners(scores: Tensor, top: Tensor) -> bool:
    """A short cut, in NumPy, whose calls cost less. An exported graph cannot branch."""
    if not scores.is_cpu or torch.compiler.is_exporting():
        return False
    return bool(np.count_nonzero(scores.numpy() >= top.numpy() * TIED_SHARE) == top.numel())


class QNetwork:
    def __init__(self, settings: QSettings, problem: Problem, seeds: int, device: str) -> None:
        self.settings, self.seeds, self.device = settings, seeds, device
        self.reward_scale = settings.scale_for(problem)
        self.layout = layout = settings.layout(problem.home)
        self.advisors = advisors = layout.advisors
        self.count, self.actions = len(advisors.names), max(advisors.action_counts)
        self.actor_of = self._tensor(advisors.actor_of)
        self.claim_channel = self._tensor(advisors.claim_channel)
        self.channels = len(problem.home.channels)
        self.joint = None if advisors.joint is None else self._tensor(advisors.joint)
        self._groups, self._is_member = map(self._tensor, advisors.claims_by_actor)
        self._even_groups = bool(advisors.claims_by_actor[1].all())

        self.masks_illegal = problem.home.enforcement == "strong"
        padding = np.arange(self.actions) >= np.array(advisors.action_counts)[:, None]
        self._padding = self._tensor(padding[None, :, None]) if padding.any() else None

        network = settings.network
        self.encoder = Encoder(settings, problem, layout, seeds, device)
        trunk_of = [trunk for trunk, heads in enumerate(layout.heads.values()) for _ in heads]
        _, is_head = padded_groups(np.array(trunk_of))
        self.heads_each = is_head.shape[1]
        self._heads = None if is_head.all() else self._tensor(np.flatnonzero(is_head))
        self._codes = self._action_codes() if network.form == "state_action" else None
        inputs, outputs = layout.widest, self.actions + network.dueling
        if self._codes is not None:
            inputs, outputs = inputs + self._codes.shape[-1], 1
        sizes = (inputs, *network.hidden, outputs * self.heads_each)
        self.online = StackedMlp(seeds, len(layout.heads), sizes, device, network.activation)

    def by_seed(self) -> Tensors:
        scaling = self.encoder.scaling
        return self.online.by_seed() | (scaling.by_seed() if scaling else {})

    def values(
        self, mlp: StackedMlp, given: TrunkInputs, kept: list[Tensor] | None = None
    ) -> Tensor:
        inputs, gains = given
        batch = inputs.shape[1]
        if self._codes is not None:
            states = inputs.unsqueeze(2).expand(-1, -1, self.actions, -1)
            codes = self._codes.unsqueeze(1).expand(-1, batch, -1, -1)
            inputs = torch.cat([states, codes], -1).flatten(1, 2)
        outputs = mlp.forward(inputs, kept)
        if self.settings.network.shared_trunk:
            outputs = outputs.unflatten(-1, (self.heads_each, -1)).transpose(1, 2)
            outputs = outputs.unflatten(0, (self.seeds, -1)).flatten(1, 2)
            outputs = outputs if self._heads is None else outputs.index_select(1, self._heads)
        else:
            outputs = outputs.view(self.seeds, self.count, batch, -1)
        values = q_values.dueling(outputs) if self.settings.network.dueling else outputs
        return values if gains is None else values * gains

    def fit(
        self,
        given: TrunkInputs,
        actions: Tensor,
        targets: Tensor,
        into: StackedMlp,
        counts: Tensor | None = None,
    ) -> Tensor:
        """Write the gradient of the loss into `into`, and return the errors.

        `actions`, `targets` and `counts` are [seeds, advisors, batch, 1].
        """
        inputs, gains = given
        kept: list[Tensor] = []
        if self._codes is not None:
            taken = self._codes.take_along_dim(actions.flatten(0, 1), 1)
            values = self.online.forward(torch.cat([inputs, taken], -1), kept)
            values = values.view_as(targets)
            errors = (values if gains is None else values * gains) - targets
            gradient = self._loss_gradient(errors, counts, gains)
        else:
            values = self.values(self.online, given, kept)
            errors = values.gather(-1, actions).sub_(targets)
            of_taken = self._loss_gradient(errors, counts, gains)
            gradient = torch.zeros_like(values).scatter_(-1, actions, of_taken)
        if self.settings.network.dueling:
            gradient = q_values.dueling_gradient(gradient)
        self.online.backward(kept, self._by_trunk(gradient), into)
        return errors

    def _loss_gradient(self, errors: Tensor, counts: Tensor | None, gains: Tensor | None) -> Tensor:
        """Of half the mean squared error, unless the settings limit errors or sum them."""
        limit, share = self.settings.error_limit, self.settings.summed_error_share
        if self.settings.twins > 1:
            ignored = 1 - (self.settings.common_error_share or CENTRED_ERROR_SHARE)
            errors = q_values.less_common_part(errors, counts, self.settings.twins, ignored)
        elif counts is not None:
            errors = errors * counts
        gradient = q_values.limited(errors, limit)
        if share and self.settings.advisors == "objective":
            summed = q_values.limited(self.sum_by_actor(errors), limit)
            gradient = gradient.lerp(summed.index_select(1, self.actor_of), share)
        return (gradient if gains is None else gradient * gains) / _number(errors.shape[2])

    def _by_trunk(self, by_advisor: Tensor) -> Tensor:
        """Back to the shape of the stacked network's outputs."""
        if not self.settings.network.shared_trunk:
            return by_advisor.flatten(0, 1)
        if self._heads is not None:
            shape = (self.seeds, self.online.members * self.heads_each, *by_advisor.shape[2:])
            by_advisor = by_advisor.new_zeros(shape).index_copy_(1, self._heads, by_advisor)
        by_trunk = by_advisor.unflatten(1, (-1, self.heads_each)).flatten(0, 1)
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
        if not len(self.advisors.claim_channel) == self.channels == weights.shape[-1]:
            weights = weights.index_select(-1, self.claim_channel)
        return weights.mT.unsqueeze(-1)

    def sum_by_actor(self, by_claim: Tensor) -> Tensor:
        if self._even_groups:
            return torch.unflatten(by_claim, 1, self._groups.shape).sum(2)
        return (by_claim[:, self._groups] * self._is_member[:, :, None, None]).sum(2)

    def weighted(self, values: Tensor, weights: Tensor) -> Tensor:
        return values if self.settings.weighted_rewards else values * self.claim_weights(weights)

    def scaled(self, values: Tensor, blocked: Tensor | None) -> Tensor:
        if self.settings.aggregation == "sum":
            return values
        return q_values.scaled_to_unit(values, self.for_advisors(blocked))

    def choose(self, values: Tensor, weights: Tensor, blocked: Tensor | None) -> Tensor:
        """[seeds, actors, batch, 1].

        Two advisors of equal weight tie on an on-off appliance whenever they disagree, since each
        scaled vote is all or nothing. The unscaled sum then says which has more at stake. Totals
        of partial votes meet only by rounding, which is no tie.
        """
        scaled = self.scaled(values, blocked)
        scores = q_values.masked(self._total(scaled, weights), blocked)
        top, best = scores.max(-1, keepdim=True)
        if not self.settings.breaks_ties or _clear_winners(scores, top):
            return best
        tied = (scores >= top * TIED_SHARE) & (self._total(scaled * (1 - scaled), weights) == 0)
        winner = q_values.best_action(q_values.masked(self._total(values, weights), blocked), ~tied)
        return torch.where(tied.any(-1, keepdim=True), winner, best)

    def _total(self, values: Tensor, weights: Tensor) -> Tensor:
        votes = self.weighted(values, weights)
        return self.sum_by_actor(votes) if self.settings.advisors == "objective" else votes

    def greedy(
        self, columns: Tensor, weights: Tensor, blocked: Tensor | None, gumbel: Tensor | None = None
    ) -> Tensor:
        values = self.values(self.online, self.encoder.inputs(columns))
        if self.encoder.prior and gumbel is not None:
            values = self.encoder.prior.shaken(values, gumbel)
        return self.choose(self.encoder.favoured(values, columns), weights, blocked)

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
        self.weight_sets = self.foresight.names
        self.uses_weights = settings.network.preferences_input or not settings.weighted_rewards
        for name, tensor in self.network.by_seed().items():
            tensor.copy_(networks[name])

    def forward(self, observation: Tensor, legal: Tensor, weights: Tensor) -> Tensor:
        """Weights [homes, channels] are taken to last; `foreseen` gives those of a schedule."""
        network = self.network
        weights = self._lasting(weights)[None]
        columns = network.encoder.columns(observation[None], weights)
        actions = network.greedy(columns, weights, network.blocked(legal[None]))
        by_home = actions[0, :, :, 0].T
        return by_home if network.joint is None else network.joint[by_home[:, 0]]

    @torch.inference_mode()
    def votes(self, observation: Array, legal: Array, weights: Array) -> dict[str, Array]:
        """Each is [homes, advisors, actions], NaN where an action is blocked or does not exist.

        Unscaled votes are in units of weighted return. Scaled ones run from 0 to the weight.
        """
        network, encoder = self.network, self.network.encoder
        given = self._lasting(as_floats(weights))[None]
        columns = encoder.columns(as_floats(observation)[None], given)
        blocked = network.blocked(torch.tensor(legal)[None])
        values = encoder.favoured(network.values(network.online, encoder.inputs(columns)), columns)
        if encoder.in_shares:
            values = values * encoder.total_weights(given)[:, network.actor_of, :, None]
        values = values / network.reward_scale
        kinds = {"vote": network.scaled(values, blocked)}
        if network.settings.breaks_ties:
            kinds["unscaled_vote"] = values
        blocked = network.for_advisors(blocked)
        return {
            name: q_values.masked(network.weighted(kind, given), blocked, np.nan)[0]
            .numpy()
            .swapaxes(0, 1)
            for name, kind in kinds.items()
        }

    def _lasting(self, weights: Tensor) -> Tensor:
        times = len(self.weight_sets)
        lasting = times > 1 and weights.shape[-1] == self.network.channels
        return weights.repeat(1, times) if lasting else weights

    def foreseen(self, observation: Array, situation: Situation, weights: Array) -> Array:
        """The weights and those to come. Any that are not the schedule's are taken to last."""
        times = len(self.weight_sets)
        if times == 1:
            return weights
        scheduled = self.foresight(self.schedule, situation, observation)
        is_scheduled = (scheduled[:, : weights.shape[1]] == weights).all(1, keepdims=True)
        return np.where(is_scheduled, scheduled, np.tile(weights, times))

    def weights_seen(self, view: View) -> Array:
        return self.foreseen(view.observation, view.situation, view.weights)
