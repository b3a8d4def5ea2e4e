"""The short way to a learner: write one seed's training, and `EachSeed` does the rest."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Problem
from smarthome.agents.learning.base import Learner, Policy, Tensors, round_rng
from smarthome.agents.learning.snapshot import capture, put_back
from smarthome.scenarios.scenario import Scenario
from smarthome.schema import Array

INPUT_LIMIT = 8.0  # in usual ranges; a price spike can be a hundred times the mean


class ScaleInputs(torch.nn.Module):
    """A first layer that maps each sensor's usual range to [−1, 1]."""

    gain: Tensor
    offset: Tensor

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        for name, values in zip(("gain", "offset"), problem.input_scaling, strict=True):
            self.register_buffer(name, torch.tensor(values, dtype=torch.float32))

    def forward(self, observation: Tensor) -> Tensor:
        return (observation * self.gain + self.offset).clamp(-INPUT_LIMIT, INPUT_LIMIT)


class Trainer(ABC):
    """Trains `self.policy` for one seed.

    The global generators of torch, NumPy and `random` are seeded before `__init__` and before each
    round. A checkpoint holds the modules, optimisers, schedulers, generators and plain data among
    the attributes, and among those of objects from the trainer's own package.
    """

    policy_class: ClassVar[type[Policy]]  # called as policy_class(settings, problem)
    episodes_per_round: int

    def __init__(self, settings: Any, problem: Problem, scenario: Scenario, device: str) -> None:
        self.settings, self.problem, self.scenario = settings, problem, scenario
        self.device, self.policy = device, self.policy_class(settings, problem).to(device)

    @abstractmethod
    def train_round(self, rng: np.random.Generator, progress: float) -> Mapping[str, float]:
        """Figures for `training.csv`, with the mean `return` of the round's episodes.

        `progress` is the share of all the rounds that came before this one.
        """

    def start_from(self, parameters: Tensors) -> None:
        """Take over another run's policy."""
        self.policy.load_state_dict(parameters)

    def state_dict(self) -> Any:
        """Override this and `load_state_dict` for state that a library's objects keep."""
        return capture(self, everything=True)

    def load_state_dict(self, state: Any) -> None:
        put_back(self, state)


class EachSeed:
    """What `AGENTS.register` takes in place of a `Learner` class."""

    def __init__(self, trainer: type[Trainer]) -> None:
        self.trainer, self.__module__ = trainer, trainer.__module__

    def __call__(
        self, settings: Any, problem: Problem, scenario: Scenario, seeds: Sequence[int], device: str
    ) -> Learner:
        trainers = {}
        for seed in seeds:
            with _globals_seeded(np.random.default_rng(seed), device):
                trainers[seed] = self.trainer(settings, problem, scenario, device)
        return _Trainers(trainers, device)

    def policy(self, settings: Any, problem: Problem, networks: Tensors) -> Policy:
        with torch.random.fork_rng(devices=[]):
            policy = self.trainer.policy_class(settings, problem)
        policy.load_state_dict({name: tensor[0] for name, tensor in networks.items()})
        return policy.eval()


class _Trainers(Learner):
    def __init__(self, trainers: dict[int, Trainer], device: str) -> None:
        self._trainers, self._device = trainers, device

    @property
    def episodes_per_round(self) -> int:
        return next(iter(self._trainers.values())).episodes_per_round

    def train_round(self, round_index: int, rounds: int) -> dict[str, Array]:
        figures = []
        for seed, trainer in self._trainers.items():
            with _globals_seeded(rng := round_rng(seed, round_index), self._device):
                figures.append(trainer.train_round(rng, round_index / rounds) or {})
        return {name: np.array([float(each[name]) for each in figures]) for name in figures[0]}

    def networks(self) -> Tensors:
        each = [trainer.policy.state_dict() for trainer in self._trainers.values()]
        return {name: torch.stack([state[name] for state in each]) for name in each[0]}

    def start_from(self, networks: Tensors) -> None:
        for index, trainer in enumerate(self._trainers.values()):
            trainer.start_from({name: tensor[index] for name, tensor in networks.items()})

    def state(self) -> Tensors:
        return {}

    def state_dict(self) -> Any:
        return [trainer.state_dict() for trainer in self._trainers.values()]

    def load_state_dict(self, state: Any) -> None:
        for trainer, own in zip(self._trainers.values(), state, strict=True):
            trainer.load_state_dict(own)

    @staticmethod
    def policy(settings: Any, problem: Problem, networks: Tensors) -> Policy:
        raise TypeError("policies come from the registered `EachSeed`")


@contextmanager
def _globals_seeded(rng: np.random.Generator, device: str) -> Iterator[None]:
    """The caller gets its own streams back afterwards."""
    seed = int(rng.integers(2**32))
    before = random.getstate(), np.random.get_state()  # noqa: NPY002
    with torch.random.fork_rng(devices=None if device == "cuda" else []):
        torch.manual_seed(seed)
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        try:
            yield
        finally:
            random.setstate(before[0])
            np.random.set_state(before[1])  # noqa: NPY002
