"""A batch of homes to learn in: reset, then step until the episodes end together."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from smarthome.agents.actions import ActionForm, actions_of
from smarthome.agents.base import Action, Problem
from smarthome.errors import SmarthomeError
from smarthome.homes.episodes import Episodes
from smarthome.homes.simulator import Simulator, Transition
from smarthome.scenarios.scenario import Scenario
from smarthome.schema import Array
from smarthome.weights.base import Situation


class Stepped(NamedTuple):
    observation: Array  # [homes, features], after the step
    transition: Transition
    weights: Array  # of the transition's rewards
    done: bool  # a time limit, unless `home.terminates`

    @property
    def reward(self) -> Array:
        """[homes]: the weighted sum."""
        return np.einsum("...c,...c->...", self.transition.rewards, self.weights)


class Session:
    def __init__(
        self, problem: Problem, scenario: Scenario, actions: ActionForm = "multi_discrete"
    ) -> None:
        self.problem, self.scenario, self.home = problem, scenario, problem.home
        self.actions = actions_of(self.home, actions)
        self._simulator: Simulator | None = None

    @property
    def simulator(self) -> Simulator:
        if self._simulator is None:
            raise SmarthomeError("the episode has not begun; call reset() first")
        return self._simulator

    def reset(self, rng: np.random.Generator, homes: int) -> Array:
        """Draws an episode for each home, and gives the observations [homes, features]."""
        return self._begin(self.scenario.draw(rng, homes))

    def reset_each(self, rngs: Sequence[np.random.Generator]) -> Array:
        """The same, with a generator for each home."""
        return self._begin(Episodes.concatenate([self.scenario.draw(rng, 1) for rng in rngs]))

    def step(self, actions: Any) -> Stepped:
        simulator = self.simulator
        if simulator.done:
            raise SmarthomeError("the episode is over; call reset() first")
        action = self.actions.decode(actions, simulator.homes)
        weights = self.problem.schedule(Situation.of(simulator))
        transition = simulator.step(*action if isinstance(action, Action) else (action,))
        return Stepped(self.observe(), transition, weights, simulator.done)

    def observe(self) -> Array:
        return self.problem.observer.observe(self.simulator)

    def legal(self) -> Array:
        """[homes, appliances, most settings]."""
        return self.simulator.legal()

    def _begin(self, episodes: Episodes) -> Array:
        self._simulator = Simulator(self.home, episodes)
        return self.observe()
