"""Settings picked uniformly at random."""

import numpy as np

from smarthome.agents.base import Agent, AgentSettings, Problem, View
from smarthome.schema import Array


class Random(Agent):
    is_random = True

    def __init__(self, settings: AgentSettings, problem: Problem, seed: int) -> None:
        # The second number keeps these draws apart from those of episodes with the same seed.
        self.rng = np.random.default_rng([seed, 1])

    def act(self, view: View) -> Array:
        return np.where(view.legal, self.rng.random(view.legal.shape), -1).argmax(-1)
