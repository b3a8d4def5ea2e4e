"""The switches of `agent=sb3`."""

from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal

from annotated_types import Ge, Le

from smarthome.agents.actions import joint_action_count
from smarthome.agents.base import LearnerSettings
from smarthome.homes.home import Home
from smarthome.schema import HiddenSizes, Positive, Share


@dataclass(frozen=True, kw_only=True)
class Sb3Settings(LearnerSettings):
    algorithm: Literal["ppo", "dqn", "sac"]
    homes: Annotated[int, Ge(1), Le(4096)]  # episodes in a round, for each seed
    hidden: HiddenSizes
    discount: Share
    learning_rate: Positive
    batch_size: Annotated[int, Ge(2), Le(1_000_000)]
    # More of the algorithm's arguments. They are numbers, so that a saved run can name no code.
    options: dict[str, bool | int | float] = field(default_factory=dict)

    shaping_keys: ClassVar[tuple[str, ...]] = ("algorithm", "hidden")
    libraries: ClassVar[tuple[str, ...]] = ("stable-baselines3",)

    def check(self, home: Home) -> None:
        if self.algorithm == "dqn":
            joint_action_count(home)
