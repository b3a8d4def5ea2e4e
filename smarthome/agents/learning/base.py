"""What every learner and every learned policy provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Action, Agent, Problem, View
from smarthome.agents.learning.snapshot import capture, put_back
from smarthome.scenarios.scenario import Scenario
from smarthome.schema import Array

Tensors: TypeAlias = dict[str, Tensor]

HOMES_IN_CACHE = 1024  # a larger batch of decisions is quicker in parts
SOFT_LIMIT = 2.0  # of scaled inputs; a price spike would otherwise drown out an empty tank


class Policy(Agent, torch.nn.Module):
    """One seed's trained controller. `forward` holds all of it, input scaling included."""

    uses_weights: bool = False  # whether the weights change what it does
    gives_powers: bool = False  # to continuous appliances; their settings are then the nearest
    weight_sets: Sequence[str] = ("now",)  # it may read weights to come after the present ones

    @abstractmethod
    def forward(self, observation: Tensor, legal: Tensor, weights: Tensor) -> Tensor:
        """[homes, features], [homes, appliances, settings], [homes, channels] -> settings."""

    def outputs(self, observation: Tensor, legal: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
        """The settings, and then the powers if it gives any."""
        return (self.forward(observation, legal, weights),)

    def decide(self, observation: Array, legal: Array, weights: Array) -> Array:
        return self._decided(observation, legal, weights)[0]

    def action(self, observation: Array, legal: Array, weights: Array) -> Array | Action:
        settings, *powers = self._decided(observation, legal, weights)
        return Action(settings, powers[0].astype(float)) if powers else settings

    def _decided(self, observation: Array, legal: Array, weights: Array) -> list[Array]:
        if len(observation) > HOMES_IN_CACHE:
            parts = (slice(n, n + HOMES_IN_CACHE) for n in range(0, len(legal), HOMES_IN_CACHE))
            each = (self._decided(observation[p], legal[p], weights[p]) for p in parts)
            return [np.concatenate(arrays) for arrays in zip(*each, strict=True)]
        with torch.inference_mode():
            given = (as_floats(observation), torch.tensor(legal), as_floats(weights))
            return [tensor.numpy() for tensor in self.outputs(*given)]

    def weights_seen(self, view: View) -> Array:
        """[homes, weight sets × channels]."""
        return view.weights

    def act(self, view: View) -> Array | Action:
        return self.action(view.observation, view.legal, self.weights_seen(view))


class Learner(ABC):
    """Trains several seeds side by side, one round of episodes at a time.

    A round's random numbers depend only on the seed and the round's number (see `round_rng`), so
    `state` and `state_dict` are all that an exact resume needs.
    """

    @abstractmethod
    def __init__(
        self, settings: Any, problem: Problem, scenario: Scenario, seeds: Sequence[int], device: str
    ) -> None: ...

    @property
    @abstractmethod
    def episodes_per_round(self) -> int:
        """For each seed."""

    @abstractmethod
    def train_round(self, round_index: int, rounds: int) -> dict[str, Array]:
        """Figures [seeds] for `training.csv`, with the mean `return` of the round's episodes."""

    @abstractmethod
    def networks(self) -> Tensors:
        """What a policy is made from and a transfer copies. The first axis runs over seeds."""

    @abstractmethod
    def state(self) -> Tensors:
        """The live tensors of everything that training changes. A resume copies into them."""

    def state_dict(self) -> Any:
        """The rest of a checkpoint. By default, that of the learner's own `torch.optim` objects."""
        return capture(self, everything=False)

    def load_state_dict(self, state: Any) -> None:
        put_back(self, state)

    def start_from(self, networks: Tensors) -> None:
        """Take over another run's networks, which have the shapes of `networks()`."""
        with torch.no_grad():
            for name, tensor in self.networks().items():
                tensor.copy_(networks[name])

    @staticmethod
    @abstractmethod
    def policy(settings: Any, problem: Problem, networks: Tensors) -> Policy:
        """`networks` holds one seed, as a first axis of length 1."""


class InputScaling:
    """Maps each sensor's usual range to [−1, 1]. Saved with a policy, as [seeds, 1, features]."""

    def __init__(self, problem: Problem, seeds: int, device: str = "cpu") -> None:
        low, high = torch.tensor(problem.usual_ranges.T, dtype=torch.float32, device=device)
        self._is_limited = problem.home.outlook
        self.gain = (2 / (high - low)).repeat(seeds, 1, 1)
        self.offset = ((high + low) / (low - high)).repeat(seeds, 1, 1)

    def __call__(self, observation: Tensor) -> Tensor:
        scaled = torch.addcmul(self.offset, observation, self.gain)
        return SOFT_LIMIT * torch.tanh(scaled / SOFT_LIMIT) if self._is_limited else scaled

    def by_seed(self) -> dict[str, Tensor]:
        return {"input_gain": self.gain, "input_offset": self.offset}


class Trained(NamedTuple):
    """A learner's result, as it is saved."""

    seeds: list[int]
    networks: Tensors
    mean_price: float  # of the training days

    def for_seeds(self, count: int) -> Tensors:
        """Seeds are paired in order; if there are too few, they are used again from the first."""
        index = torch.arange(count) % len(self.seeds)
        return {name: tensor[index] for name, tensor in self.networks.items()}

    def of_seed(self, seed: int) -> Tensors:
        index = self.seeds.index(seed)
        return {
            name: tensor[index : index + 1].detach().cpu().clone()
            for name, tensor in self.networks.items()
        }


def round_rng(seed: int, round_index: int) -> np.random.Generator:
    # The spawn key keeps training's episodes apart from evaluation's, whatever the two seeds are.
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(round_index,)))


@contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # Adam's averages for dead units shrink into slow denormals
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)


def as_floats(array: Array) -> Tensor:
    return torch.from_numpy(np.array(array, dtype=np.float32, order="C"))
