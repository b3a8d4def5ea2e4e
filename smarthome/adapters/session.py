"""What the three adapters share: a batch of homes with spaces, resets and weighted rewards."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.errors import SmarthomeError, suggest
from smarthome.homes.simulator import Simulator, Transition
from smarthome.schema import Array
from smarthome.weights.base import Situation

LARGEST = float(np.finfo(np.float32).max)


class Session:
    """`overrides` are those of the command line. `days` is "train" or "eval"."""

    def __init__(self, home: str, overrides: Sequence[str], days: str) -> None:
        if days not in (choices := ("train", "eval")):
            raise SmarthomeError(f"days={days} is not known. {suggest(days, choices)}")
        world = build_world(configure([f"env={home}", "agent=rule", *overrides]))
        self.scenario = world.training if days == "train" else world.held_out
        self.home, self.problem = world.problem.home, world.problem
        self.channels = [str(channel) for channel in self.home.channels]
        self.features = self.problem.observer.names
        self.observation_space = spaces.Box(-LARGEST, LARGEST, (len(self.features),), np.float32)
        self.action_space = spaces.MultiDiscrete(list(self.home.setting_counts))
        self.reward_space = spaces.Box(-LARGEST, LARGEST, (len(self.channels),), np.float32)
        self._counts = np.array(self.home.setting_counts, dtype=np.uint64)
        self.simulator: Simulator | None = None

    def reset(self, rng: np.random.Generator, homes: int) -> Array:
        self.simulator = Simulator(self.home, self.scenario.draw(rng, homes))
        return self.problem.observer.observe(self.simulator)

    def step(self, actions: Any) -> tuple[Array, Transition, Array, bool]:
        """Gives the observations, the transition, its weights, and whether the episode is over."""
        simulator = self.simulator
        if simulator is None or simulator.done:
            raise SmarthomeError("the episode is over or has not begun; call reset() first")
        settings = self._checked(np.asarray(actions), simulator.homes)
        weights = self.problem.schedule(Situation.of(simulator))
        transition = simulator.step(settings)
        return self.problem.observer.observe(simulator), transition, weights, simulator.done

    def legal(self) -> Array:
        """[homes, appliances, most settings]."""
        if self.simulator is None:
            raise SmarthomeError("the episode has not begun; call reset() first")
        return self.simulator.legal()

    def _checked(self, actions: Array, homes: int) -> Array:
        numbers = actions.dtype.kind in "iubf"
        if numbers and actions.size == homes * len(self._counts) and actions.ndim <= 2:
            # One row for each appliance. Viewed as unsigned, a negative setting is too large.
            settings = actions.reshape(homes, -1).T.astype(np.int64, order="C")
            in_range = np.maximum.reduce(settings.view(np.uint64), 1) < self._counts
            whole = actions.dtype.kind != "f" or (settings.T.ravel() == actions.ravel()).all()
            fits = actions.ndim < 2 or len(actions) == homes
            if whole and fits and all(in_range):
                return settings.T
        raise SmarthomeError(
            f"an action is one whole number for each of {list(self.home.appliances)}, "
            f"from 0 to below {list(self.home.setting_counts)}"
        )
