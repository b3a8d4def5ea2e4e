"""What the adapters share: a session on a configured home, with Gymnasium's spaces."""

from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from smarthome.adapters.observations import Observations
from smarthome.agents.actions import ActionForm
from smarthome.agents.session import Session
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.errors import SmarthomeError, suggest
from smarthome.schema import Array


class BoundedSession(Session):
    """`overrides` are those of the command line. `days` is "train" or "eval"."""

    def __init__(
        self,
        home: str,
        overrides: Sequence[str],
        days: str,
        actions: ActionForm = "multi_discrete",
        scaled: bool = False,
    ) -> None:
        if days not in (choices := ("train", "eval")):
            raise SmarthomeError(f"days={days} is not known. {suggest(days, choices)}")
        world = build_world(configure([f"env={home}", "agent=rule", *overrides]))
        super().__init__(
            world.problem, world.training if days == "train" else world.held_out, actions
        )
        self.observations = Observations(world, scaled)
        self.channels = [str(channel) for channel in self.home.channels]
        self.features = self.problem.observer.names
        self.reward_space = spaces.Box(-np.inf, np.inf, (len(self.channels),), np.float32)

    def observe(self) -> Array:
        return self.observations(super().observe())
