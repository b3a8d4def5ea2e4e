"""The advisors' networks and their vote. Values are [seeds, advisors, batch, actions]."""

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Problem
from smarthome.agents.learning import q_values
from smarthome.agents.learning.advisors import Advisors, padded_groups
from smarthome.agents.learning.base import Policy, Tensors
from smarthome.agents.learning.inputs import InputScaling
from smarthome.agents.learning.q_settings import QSettings
from smarthome.agents.learning.stacked import StackedMlp
from smarthome.errors import SmarthomeError, suggest


class QNetwork:
    def __init__(self, settings: QSettings, problem: Problem, seeds: int, device: str) -> None:
        self.settings, self.seeds, self.device = settings, seeds, device
        self.advisors = advisors = Advisors(problem.home, settings.advisors)
        self.count, self.actions = len(advisors.names), max(advisors.action_counts)
        self.actor_of = self._tensor(advisors.actor_of)
        self.claim_channel = self._tensor(advisors.claim_channel)
        self.joint = None if advisors.joint is None else self._tensor(advisors.joint)
        self._groups, self._is_member = map(self._tensor, padded_groups(advisors.claim_actor))
        self._even_groups = bool(self._is_member.all())

        self.masks_illegal = problem.home.enforcement == "strong"
        padding = np.arange(self.actions) >= np.array(advisors.action_counts)[:, None]
        self._padding = self._tensor(padding[None, :, None]) if padding.any() else None

        network = settings.network
        self.scaling = InputScaling(problem, seeds, device) if network.scale_inputs else None
        self.input_names = list(problem.observer.names)
        if network.preferences_input:
            self.input_names += [f"weight.{channel}" for channel in problem.home.channels]
        self._seen = self._seen_inputs(problem) if settings.sees else None
        self._codes = self._action_codes() if network.form == "state_action" else None
        inputs, outputs = len(self.input_names), self.actions + network.dueling
        if self._codes is not None:
            inputs, outputs = inputs + self._codes.shape[-1], 1
        members = 1 if network.shared_trunk else self.count
        sizes = (inputs, *network.hidden, outputs * self.count // members)
        self.online = StackedMlp(seeds, members, sizes, device)

    def by_seed(self) -> Tensors:
        return self.online.by_seed() | (self.scaling.by_seed() if self.scaling else {})

    def inputs(self, observation: Tensor, weights: Tensor) -> Tensor:
        """From [seeds, batch, ...] to what the stacked network takes."""
        inputs = self.scaling(observation) if self.scaling else observation
        if self.settings.network.preferences_input:
            inputs = torch.cat([inputs, weights], -1)
        if self.online.members > 1:
            inputs = inputs.unsqueeze(1).expand(-1, self.count, -1, -1)
            inputs = (inputs if self._seen is None else inputs * self._seen).flatten(0, 1)
        elif self._seen is not None:
            inputs = inputs * self._seen
        return inputs

    def values(self, mlp: StackedMlp, inputs: Tensor, kept: list[Tensor] | None = None) -> Tensor:
        batch = inputs.shape[1]
        if self._codes is not None:
            states = inputs.unsqueeze(2).expand(-1, -1, self.actions, -1)
            codes = self._codes.unsqueeze(1).expand(-1, batch, -1, -1)
            inputs = torch.cat([states, codes], -1).flatten(1, 2)
        outputs = mlp.forward(inputs, kept)
        if self.settings.network.shared_trunk:
            outputs = outputs.unflatten(-1, (self.count, -1)).transpose(1, 2)
        else:
            outputs = outputs.view(self.seeds, self.count, batch, -1)
        return q_values.dueling(outputs) if self.settings.network.dueling else outputs

    def fit(self, inputs: Tensor, actions: Tensor, targets: Tensor, into: StackedMlp) -> Tensor:
        """Write the gradient of half the mean squared error into `into`, and return the errors.

        `actions` and `targets` are [seeds, advisors, batch, 1].
        """
        kept: list[Tensor] = []
        if self._codes is not None:
            taken = self._codes.take_along_dim(actions.flatten(0, 1), 1)
            values = self.online.forward(torch.cat([inputs, taken], -1), kept)
            errors = values.view_as(targets) - targets
            slope = errors / errors.shape[2]
        else:
            values = self.values(self.online, inputs, kept)
            errors = values.gather(-1, actions).sub_(targets)
            slope = torch.zeros_like(values).scatter_(-1, actions, errors / errors.shape[2])
        if self.settings.network.dueling:
            slope = q_values.dueling_slope(slope)
        shared = self.settings.network.shared_trunk
        slope = slope.transpose(1, 2).flatten(2) if shared else slope.flatten(0, 1)
        self.online.backward(kept, slope, into)
        return errors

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
        if len(self.claim_channel) != weights.shape[-1]:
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

    def greedy(self, observation: Tensor, weights: Tensor, blocked: Tensor | None) -> Tensor:
        values = self.values(self.online, self.inputs(observation, weights))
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

    def _seen_inputs(self, problem: Problem) -> Tensor:
        """[advisors, 1, inputs]: 0 where `sees` hides a sensor from an advisor."""
        seen = np.ones((self.count, 1, len(self.input_names)), dtype=np.float32)
        names, sensors = self.advisors.names, problem.observer.sensors
        for advisor, visible in self.settings.sees.items():
            for name, choices in [(advisor, names), *((sensor, sensors) for sensor in visible)]:
                if name not in choices:
                    raise SmarthomeError(f"agent.sees has '{name}'. {suggest(name, choices)}")
            for index, feature in enumerate(problem.observer.names):
                shown = feature in visible or feature.rpartition(".")[0] in visible
                seen[names.index(advisor), 0, index] = shown
        return self._tensor(seen)


class QPolicy(Policy):
    def __init__(self, settings: QSettings, problem: Problem, networks: Tensors) -> None:
        super().__init__()
        self.network = QNetwork(settings, problem, 1, "cpu")
        self.uses_weights = settings.network.preferences_input or not settings.weighted_rewards
        for name, tensor in self.network.by_seed().items():
            tensor.copy_(networks[name])

    def forward(self, observation: Tensor, legal: Tensor, weights: Tensor) -> Tensor:
        network = self.network
        actions = network.greedy(observation[None], weights[None], network.blocked(legal[None]))
        by_home = actions[0, :, :, 0].T
        return by_home if network.joint is None else network.joint[by_home[:, 0]]
