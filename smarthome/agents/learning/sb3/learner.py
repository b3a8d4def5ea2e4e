"""`agent=sb3`. The library is imported only to train, so a saved policy runs without it."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import numpy as np

from smarthome.agents.base import Problem
from smarthome.agents.learning.base import Tensors
from smarthome.agents.learning.sb3.policy import Sb3Policy
from smarthome.agents.learning.sb3.settings import Sb3Settings
from smarthome.agents.learning.trainer import EachSeed, Trainer
from smarthome.errors import SmarthomeError
from smarthome.scenarios.scenario import Scenario


class Sb3Trainer(Trainer):
    policy_class = Sb3Policy
    policy: Sb3Policy

    def __init__(
        self, settings: Sb3Settings, problem: Problem, scenario: Scenario, device: str
    ) -> None:
        if not find_spec("stable_baselines3"):
            raise SmarthomeError("agent=sb3 needs the extra: pip install '.[sb3]'")
        from smarthome.agents.learning.sb3.model import Sb3Model

        super().__init__(settings, problem, scenario, "cpu")
        self.episodes_per_round = settings.homes
        self.model = Sb3Model(settings, problem, scenario, self.policy.scale, device)
        self._copy_out()

    def train_round(self, rng: np.random.Generator, progress: float) -> Mapping[str, float]:
        mean_return = self.model.learn_round(rng, progress)
        self._copy_out()
        return {"return": mean_return}

    def start_from(self, parameters: Tensors) -> None:
        super().start_from(parameters)
        self.model.start_from(self.policy.layers)

    def state_dict(self) -> Any:
        return {"policy": self.policy.state_dict(), "model": self.model.state_dict()}

    def load_state_dict(self, state: Any) -> None:
        self.policy.load_state_dict(state["policy"])
        self.model.load_state_dict(state["model"])

    def _copy_out(self) -> None:
        self.policy.layers.load_state_dict(self.model.acting_layers().state_dict())


LEARNER = EachSeed(Sb3Trainer)
