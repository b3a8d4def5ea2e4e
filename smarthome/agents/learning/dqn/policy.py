"""One seed's advisors as a policy, and the votes behind its decisions."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Problem, View
from smarthome.agents.learning.base import Policy, Tensors, as_floats
from smarthome.agents.learning.dqn import values as q_values
from smarthome.agents.learning.dqn.network import QNetwork
from smarthome.agents.learning.dqn.settings import QSettings
from smarthome.schema import Array
from smarthome.weights.base import Situation


class Ballot(NamedTuple):
    """Unscaled votes are in units of weighted return. Scaled ones run from 0 to the weight."""

    votes: dict[str, Array]  # [homes, advisors, actions], NaN where an action cannot be taken
    meanings: dict[str, Array]  # [homes, actors, actions]: the `setting`, and any `power_kw`
    chosen: Array  # [homes, actors]


class QPolicy(Policy):
    def __init__(self, settings: QSettings, problem: Problem, networks: Tensors) -> None:
        super().__init__()
        self.network = QNetwork(settings, problem, 1, "cpu")
        self.schedule, self.foresight = problem.schedule, self.network.layout.foresight
        self.weight_sets = self.foresight.names
        self.uses_weights = settings.network.preferences_input or not settings.weighted_rewards
        self.gives_powers = bool(self.network.vote) and any(problem.home.continuous)
        for name, tensor in self.network.by_seed().items():
            tensor.copy_(networks[name])

    def forward(self, observation: Tensor, legal: Tensor, weights: Tensor) -> Tensor:
        return self.outputs(observation, legal, weights)[0]

    def outputs(self, observation: Tensor, legal: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
        """Weights [homes, channels] are taken to last; `foreseen` gives those of a schedule."""
        network = self.network
        weights = self._lasting(weights)[None]
        columns = network.encoder.columns(observation[None], weights)
        if network.vote:
            done = network.in_turn(columns, observation[None], legal[None], weights)
            return (done.settings, done.power_kw)[: 1 + self.gives_powers]
        by_home = network.greedy(columns, weights, network.blocked(legal[None]))[0, :, :, 0].T
        return (by_home if network.joint is None else network.joint[by_home[:, 0]],)

    @torch.inference_mode()
    def ballot(self, observation: Array, legal: Array, weights: Array) -> Ballot:
        network, encoder = self.network, self.network.encoder
        seen, allowed = as_floats(observation)[None], torch.tensor(legal)[None]
        given = self._lasting(as_floats(weights))[None]
        columns = encoder.columns(seen, given)
        if vote := network.vote:
            done = network.in_turn(columns, seen, allowed, given)
            features, starts = (it.transpose(0, 1)[None] for it in done[:2])
            values = network.of_options(network.online, encoder.inputs(columns), features)
            values, chosen = vote.favoured(values, starts), done.actions
            blocked: Tensor | None = done.offered.isnan().transpose(0, 1)[None]
            settings, power_kw = vote.dispatch.meanings(done)
            meanings = {"setting": settings} | ({"power_kw": power_kw} if self.gives_powers else {})
        else:
            values = network.values(network.online, encoder.inputs(columns))
            blocked = network.blocked(allowed)
            chosen = network.choose(values, given, blocked)[0, :, :, 0].T
            meanings = {"setting": torch.arange(network.actions).expand(*chosen.shape, -1)}
        if encoder.in_shares:
            values = values * encoder.total_weights(given)[:, network.actor_of, :, None]
        values = values / network.reward_scale
        kinds = {"vote": network.scaled(values, blocked)}
        if network.settings.breaks_ties:
            kinds["unscaled_vote"] = values
        blocked = network.for_advisors(blocked)
        votes = {
            name: q_values.masked(network.weighted(kind, given), blocked, np.nan)[0].transpose(0, 1)
            for name, kind in kinds.items()
        }
        return Ballot(_arrays(votes), _arrays(meanings), chosen.numpy())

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


def _arrays(tensors: Tensors) -> dict[str, Array]:
    return {name: tensor.numpy() for name, tensor in tensors.items()}
