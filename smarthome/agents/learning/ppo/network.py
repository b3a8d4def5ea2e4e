"""PPO's policy and value networks: one of each for every head of every seed."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Problem
from smarthome.agents.learning.base import InputScaling, Tensors
from smarthome.agents.learning.ppo.decision import Decision, in_turn
from smarthome.agents.learning.ppo.dispatch import FEATURES, Dispatch
from smarthome.agents.learning.ppo.guard import ComfortGuard
from smarthome.agents.learning.ppo.sampling import BLOCKED_LOGIT, chosen
from smarthome.agents.learning.ppo.settings import PpoNetworkSettings, PpoSettings
from smarthome.agents.learning.stacked import StackedMlp
from smarthome.homes.home import HOME, Home
from smarthome.homes.observation import PROSPECT_SENSORS, WEATHER_SENSORS, joint_settings
from smarthome.schema import Array
from smarthome.weights.foresight import presence_sensors

INPUT_LIMIT = 8.0  # in usual ranges; a price spike can be a hundred times the mean
FIRST_POLICY_GAIN = 0.01  # starts the policy near uniform


class Heads:
    """What each head sees, chooses and answers for."""

    def __init__(
        self, network: PpoNetworkSettings, problem: Problem, device: str = "cpu", actions: int = 0
    ) -> None:
        home = problem.home
        self.sees_weights = network.preferences_input
        self.masks_illegal = home.enforcement == "strong"
        is_joint = network.heads == "joint"
        self.joint = (
            torch.tensor(joint_settings(home.setting_counts), device=device) if is_joint else None
        )
        counts = home.setting_counts if self.joint is None else (len(self.joint),)
        self.count, self.actions = len(counts), actions or max(counts)
        self.dispatch = Dispatch(problem, device) if dispatches(network, problem) else None
        self.guard = self.dispatch and ComfortGuard(problem, self.sees_weights, device)
        self.outputs = len(FEATURES) if self.dispatch else self.actions
        self.members = list(range(self.count))  # the network of each
        exists = np.arange(self.actions) < np.array(counts)[:, None, None]
        self._exists = torch.tensor(exists, device=device)
        self.answers_for = np.ones((len(home.channels), 1)) if is_joint else _answers_for(home)

        owners = [None] if is_joint else list(home.appliances)
        features = len(problem.observer.names)
        zero = features + self.sees_weights * len(home.channels)
        seen = [[*columns_of(owner, problem), *range(features, zero)] for owner in owners]
        self.width = max(map(len, seen))
        # A head with fewer inputs is padded with the constant 0 that `inputs` appends.
        padded = [columns + [zero] * (self.width - len(columns)) for columns in seen]
        self._columns = torch.tensor(padded, device=device).flatten()

    def inputs(self, scaled: Tensor, weights: Tensor) -> Tensor:
        """[seeds, homes, features or channels] -> [seeds × heads, homes, width]."""
        chosen = self._chosen(scaled, weights).clamp(-INPUT_LIMIT, INPUT_LIMIT)
        return chosen.unflatten(-1, (self.count, self.width)).transpose(1, 2).flatten(0, 1)

    def _chosen(self, scaled: Tensor, weights: Tensor) -> Tensor:
        parts = [scaled, weights] if self.sees_weights else [scaled]
        seen = torch.cat([*parts, torch.zeros_like(scaled[..., :1])], -1)
        return seen.index_select(-1, self._columns)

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
        blocked = (~self._exists).expand(legal.shape[0], -1, legal.shape[1], -1)
        if self.masks_illegal:
            blocked = blocked | (self.by_action((~legal).float()) > 0)
        return blocked.flatten(0, 1).float() * BLOCKED_LOGIT

    def settings(self, actions: Tensor) -> Tensor:
        """[seeds × heads, homes] -> [seeds × homes, appliances]."""
        by_home = actions.unflatten(0, (-1, self.count)).transpose(1, 2).flatten(0, 1)
        return by_home if self.joint is None else self.joint[by_home[:, 0]]


def dispatches(network: PpoNetworkSettings, problem: Problem) -> bool:
    return network.heads != "joint" and Dispatch.applies(problem)


def columns_of(owner: str | None, problem: Problem) -> list[int]:
    """What it reads of the observation. With its prospects it needs no sensors but its own."""
    shares_a_cost = problem.home.contracts or problem.home.tariff.billing == "net"
    alone = f"{owner}.{PROSPECT_SENSORS}" in problem.observer.sensors and not shares_a_cost
    unread = problem.observer.unread | _others_states(owner, problem)
    return [
        index
        for index, name in enumerate(problem.observer.names)
        if (name.startswith(f"{owner}.") if alone else name not in unread)
    ]


def _others_states(owner: str | None, problem: Problem) -> set[str]:
    """In a new season they leave the range that was trained on, and would upset this appliance."""
    home = problem.home
    if owner is None or not home.outlook:
        return set()
    others, kept = home.appliances.keys() - {owner}, presence_sensors(home)
    return {
        name
        for name in problem.observer.names
        if (name.partition(".")[0] in others and name not in kept)
        or (name.partition(".")[0] in WEATHER_SENSORS and not home.appliances[owner].needs_weather)
    }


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
    def __init__(self, settings: PpoSettings, problem: Problem, seeds: int, device: str) -> None:
        self.heads = Heads(settings.network, problem, device)
        self._read(problem, seeds, device)
        self._build(settings, seeds, self.heads.count, device)

    def _build(self, settings: PpoSettings, seeds: int, members: int, device: str) -> None:
        sizes, activation = (
            (self.heads.width, *settings.network.hidden),
            settings.network.activation,
        )
        self.actor = StackedMlp(seeds, members, (*sizes, self.heads.outputs), device, activation)
        self.critic = StackedMlp(seeds, members, (*sizes, 1), device, activation)

    def _read(self, problem: Problem, seeds: int, device: str) -> None:
        self.scaling = InputScaling(problem, seeds, device)

    def initialise(self, seeds: Sequence[int]) -> None:
        for mlp in (self.actor, self.critic):
            mlp.initialise(seeds)
            mlp.weights[-1].mul_(FIRST_POLICY_GAIN)
            mlp.biases[-1].zero_()

    def by_seed(self) -> Tensors:
        return self.scaling.by_seed() | self._layers()

    def _layers(self) -> Tensors:
        return {
            f"{role}.{name}": tensor.detach()
            for role, mlp in (("policy", self.actor), ("value", self.critic))
            for name, tensor in mlp.by_seed().items()
        }

    def load(self, networks: Tensors) -> None:
        for name, tensor in self.by_seed().items():
            tensor.copy_(networks[name])

    def for_home(self, problem: Problem) -> "ActorCritic":
        """The same weights, as they serve another home of a fleet."""
        return self

    def outputs(self, stack: StackedMlp, inputs: Tensor) -> Tensor:
        """Of `actor` or `critic`, for [seeds × heads, samples, width]."""
        return stack.forward(inputs)

    def inputs(self, observation: Tensor, weights: Tensor) -> Tensor:
        return self.heads.inputs(self.scaling(observation), weights)

    def decide(
        self, observation: Tensor, legal: Tensor, weights: Tensor, draws: Tensor | None = None
    ) -> tuple[Tensor, Decision]:
        """With the heads' inputs. All are [seeds, homes, ...] but `draws`, which `chosen` takes."""
        heads, inputs = self.heads, self.inputs(observation, weights)
        outputs = self.outputs(self.actor, inputs)
        if heads.dispatch and heads.guard:
            given = (observation, legal, weights)
            return inputs, in_turn(heads.dispatch, heads.guard, outputs, given, draws)
        mask = heads.action_mask(legal)
        log_probs = (outputs + mask).log_softmax(-1)
        actions = chosen(log_probs, draws)
        no_features = mask[..., None][..., :0]
        return inputs, Decision(no_features, mask, log_probs, actions, heads.settings(actions))
