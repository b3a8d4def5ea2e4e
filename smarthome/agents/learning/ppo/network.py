"""PPO's policy and value networks: one of each for every head of every seed."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Problem
from smarthome.agents.learning.base import InputScaling, Policy, Tensors
from smarthome.agents.learning.ppo.settings import PpoNetworkSettings, PpoSettings
from smarthome.agents.learning.stacked import StackedMlp
from smarthome.homes.home import HOME, Home
from smarthome.homes.observation import PROSPECT_SENSORS, joint_settings
from smarthome.schema import Array

INPUT_LIMIT = 8.0  # in usual ranges; a price spike can be a hundred times the mean
BLOCKED_LOGIT = -1e9  # finite, so that probability × logarithm is 0 and not NaN
FIRST_POLICY_GAIN = 0.01  # starts the policy near uniform


class Heads:
    """What each head sees, chooses and answers for."""

    def __init__(self, network: PpoNetworkSettings, problem: Problem, device: str = "cpu") -> None:
        home = problem.home
        self.sees_weights = network.preferences_input
        self.masks_illegal = home.enforcement == "strong"
        is_joint = network.heads == "joint"
        self.joint = (
            torch.tensor(joint_settings(home.setting_counts), device=device) if is_joint else None
        )
        counts = home.setting_counts if self.joint is None else (len(self.joint),)
        self.count, self.actions = len(counts), max(counts)
        exists = np.arange(self.actions) < np.array(counts)[:, None, None]
        self._exists = torch.tensor(exists, device=device)
        self.answers_for = np.ones((len(home.channels), 1)) if is_joint else _answers_for(home)

        owners = [None] if is_joint else list(home.appliances)
        seen = [self._columns_of(owner, problem) for owner in owners]
        self.width = max(map(len, seen))
        # A head with fewer inputs is padded with the constant 0 that `inputs` appends.
        zero = len(problem.observer.names) + self.sees_weights * len(home.channels)
        padded = [columns + [zero] * (self.width - len(columns)) for columns in seen]
        self._columns = torch.tensor(padded, device=device).flatten()

    def _columns_of(self, owner: str | None, problem: Problem) -> list[int]:
        """An appliance whose prospects are observed needs no sensors but its own."""
        names = problem.observer.names
        alone = f"{owner}.{PROSPECT_SENSORS}" in problem.observer.sensors and not (
            problem.home.contracts or problem.home.tariff.billing == "net"
        )
        columns = [i for i, name in enumerate(names) if not alone or name.startswith(f"{owner}.")]
        weights = range(len(names), len(names) + self.sees_weights * len(problem.home.channels))
        return [*columns, *weights]

    def inputs(self, scaled: Tensor, weights: Tensor) -> Tensor:
        """[seeds, homes, features or channels] -> [seeds × heads, homes, width]."""
        parts = [scaled, weights] if self.sees_weights else [scaled]
        seen = torch.cat([*parts, torch.zeros_like(scaled[..., :1])], -1)
        chosen = seen.index_select(-1, self._columns).clamp(-INPUT_LIMIT, INPUT_LIMIT)
        return chosen.unflatten(-1, (self.count, self.width)).transpose(1, 2).flatten(0, 1)

    def by_action(self, by_setting: Tensor) -> Tensor:
        """[seeds, homes, appliances, settings] -> [seeds, heads, homes, actions].

        A joint action has the sum of its settings' values.
        """
        if self.joint is None:
            return by_setting.transpose(1, 2)
        parts = [by_setting[:, :, index, column] for index, column in enumerate(self.joint.T)]
        return torch.stack(parts).sum(0).unsqueeze(1)

    def action_mask(self, legal: Tensor) -> Tensor:
        """What to add to the logits: [seeds × heads, homes, actions], given `legal` by seed."""
        if self.masks_illegal:
            blocked = self.by_action((~legal).float()) > 0
        else:
            blocked = (~self._exists).expand(legal.shape[0], -1, legal.shape[1], -1)
        return blocked.flatten(0, 1).float() * BLOCKED_LOGIT

    def settings(self, actions: Tensor) -> Tensor:
        """[seeds × heads, homes] -> [seeds × homes, appliances]."""
        by_home = actions.unflatten(0, (-1, self.count)).transpose(1, 2).flatten(0, 1)
        return by_home if self.joint is None else self.joint[by_home[:, 0]]


def _answers_for(home: Home) -> Array:
    """[channels, appliances]: an appliance's own rewards, and the whole of those that all share."""
    return np.array(
        [
            [owner in (name, HOME) or objective == "contract" for name in home.appliances]
            for owner, objective in home.channels
        ],
        dtype=float,
    )


class ActorCritic:
    def __init__(
        self, network: PpoNetworkSettings, problem: Problem, seeds: int, device: str
    ) -> None:
        self.heads = heads = Heads(network, problem, device)
        self.scaling = InputScaling(problem, seeds, device)
        sizes, activation = (heads.width, *network.hidden), network.activation
        self.actor = StackedMlp(seeds, heads.count, (*sizes, heads.actions), device, activation)
        self.critic = StackedMlp(seeds, heads.count, (*sizes, 1), device, activation)

    def initialise(self, seeds: Sequence[int]) -> None:
        for mlp in (self.actor, self.critic):
            mlp.initialise(seeds)
            mlp.weights[-1].mul_(FIRST_POLICY_GAIN)
            mlp.biases[-1].zero_()

    def by_seed(self) -> Tensors:
        return self.scaling.by_seed() | {
            f"{role}.{name}": tensor
            for role, mlp in (("policy", self.actor), ("value", self.critic))
            for name, tensor in mlp.by_seed().items()
        }

    def inputs(self, observation: Tensor, weights: Tensor) -> Tensor:
        return self.heads.inputs(self.scaling(observation), weights)


class PpoPolicy(Policy):
    """Takes each head's most likely action."""

    def __init__(self, settings: PpoSettings, problem: Problem, networks: Tensors) -> None:
        super().__init__()
        self.network = ActorCritic(settings.network, problem, 1, "cpu")
        self.uses_weights = settings.network.preferences_input
        for name, tensor in self.network.by_seed().items():
            tensor.copy_(networks[name])

    def forward(self, observation: Tensor, legal: Tensor, weights: Tensor) -> Tensor:
        network = self.network
        logits = network.actor.forward(network.inputs(observation[None], weights[None]))
        return network.heads.settings((logits + network.heads.action_mask(legal[None])).argmax(-1))
