"""One home as a PettingZoo parallel environment, with an agent for each appliance."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from smarthome.adapters.session import BoundedSession
from smarthome.agents.learning.dqn.layout import Advisors
from smarthome.errors import SmarthomeError
from smarthome.schema import Array


class ParallelHome(ParallelEnv):
    """Each agent sees the whole home and earns its own weighted reward.

    The home's own costs are shared out by energy drawn. An agent's info holds its unweighted
    `rewards` and its `action_mask`.
    """

    metadata = {"name": "smarthome_v0", "render_modes": []}  # noqa: RUF012
    render_mode = None

    def __init__(
        self,
        home: str = "heater_ev",
        overrides: Sequence[str] = (),
        days: str = "train",
        scaled: bool = False,
        render_mode: str | None = None,
    ) -> None:
        self.session = session = BoundedSession(home, overrides, days, scaled=scaled)
        self.possible_agents = list(session.home.appliances)
        self.agents: list[str] = []
        self.state_space = session.observations.space
        self.action_spaces: dict[str, spaces.Discrete[Any]] = {
            name: spaces.Discrete(appliance.setting_count)
            for name, appliance in session.home.appliances.items()
        }
        self._advisors = Advisors(session.home, "appliance")
        self._rng = np.random.default_rng()

    def observation_space(self, agent: str) -> spaces.Box:
        return self.state_space

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def state(self) -> Array:
        return self._observation.copy()

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Array], dict[str, dict[str, Any]]]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self.agents = list(self.possible_agents)
        self._observation: Array = self.session.reset(self._rng, 1)[0]
        return {name: self.state() for name in self.agents}, self._infos()

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        names = self.possible_agents
        for name in set(self.agents) - set(actions):
            raise SmarthomeError(f"there is no action for {name}")
        observations, transition, weights, over = self.session.step([actions.get(n) for n in names])
        self._observation = observations[0]
        claims, owners = self._advisors.claims(transition)[0], self._advisors.claim_actor
        weighted = np.bincount(owners, claims * weights.ravel()[self._advisors.claim_channel])
        infos = self._infos()
        for index, name in enumerate(names):
            infos[name]["rewards"] = claims[owners == index]
        if over:
            self.agents = []
        terminates = self.session.home.terminates
        return (
            {name: self.state() for name in names},
            dict(zip(names, weighted.tolist(), strict=True)),
            dict.fromkeys(names, over and terminates),
            dict.fromkeys(names, over and not terminates),
            infos,
        )

    def _infos(self) -> dict[str, dict[str, Any]]:
        legal = self.session.legal()[0].astype(np.int8)
        return {
            name: {"action_mask": legal[index, : space.n]}
            for index, (name, space) in enumerate(self.action_spaces.items())
        }
