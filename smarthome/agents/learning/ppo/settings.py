"""The switches of PPO."""

import math
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal, NamedTuple

from annotated_types import Ge, Le

from smarthome.agents.base import LearnerSettings
from smarthome.agents.planning.settings import DecompositionSettings, OptimalSettings
from smarthome.errors import SmarthomeError
from smarthome.homes.clock import Clock
from smarthome.homes.fleet import Ranges, check_ranges
from smarthome.homes.home import Home
from smarthome.homes.observation import MOST_JOINT_ACTIONS
from smarthome.scenarios.variety import Augmentation
from smarthome.schema import Count, HiddenSizes, NonNegative, Positive, Settings, Share

BatchedHomes = Annotated[int, Ge(1), Le(16_384)]


@dataclass(frozen=True, kw_only=True)
class PpoNetworkSettings(Settings):
    """The shape of both the policy and the value network."""

    # A network for each appliance, for each kind of appliance, or one over joint actions.
    heads: Literal["appliance", "kind", "joint"]
    hidden: HiddenSizes
    activation: Literal["relu", "tanh"]
    preferences_input: bool = False  # the weights are inputs too

    def __post_init__(self) -> None:
        if self.heads == "kind" and self.preferences_input:
            raise SmarthomeError("preferences_input needs heads=appliance or heads=joint")


@dataclass(frozen=True, kw_only=True)
class PpoSettings(LearnerSettings):
    network: PpoNetworkSettings
    homes: BatchedHomes  # episodes in a round, for each seed
    twins: Count  # how many of them have common random numbers, and are each other's baseline
    shaping: bool  # credit stored energy and work done at once, at the coming prices
    credit: Literal["whole", "marginal"] = "whole"  # of a shared bill, to each appliance
    discount: Share | None  # None, here and below: worked out from the home
    gae_lambda: Share | None
    optimiser: Literal["adam", "soap"] = "adam"
    learning_rate: Positive
    anneal: bool  # the learning rate and the entropy bonus fall linearly to zero
    epochs: Count
    batch_size: Count
    clip: Positive
    entropy_bonus: NonNegative
    kl_penalty: NonNegative  # at the start; it then adapts to meet `kl_target`
    kl_target: Positive
    value_scale: Positive | None  # the return that a value network's output of 1 stands for
    variety: Augmentation | None = None
    fleet: Ranges = field(default_factory=dict)  # each round trains in a home drawn from these
    # Or in so many, each with some of this home's devices, and a tariff and a step of its own.
    drawn_homes: Annotated[int, Ge(0), Le(64)] = 0

    shaping_keys: ClassVar[tuple[str, ...]] = ("network",)
    outlook_effort: ClassVar[float] = 1.6

    def __post_init__(self) -> None:
        if self.homes % self.twins:
            raise SmarthomeError(f"homes={self.homes} must be a multiple of twins={self.twins}")
        if self.drawn_homes and (self.network.heads != "kind" or self.fleet):
            raise SmarthomeError("drawn_homes needs network.heads=kind, and no fleet")

    def check(self, home: Home) -> None:
        joint_actions = math.prod(home.setting_counts)
        if self.network.heads == "joint" and joint_actions > MOST_JOINT_ACTIONS:
            raise SmarthomeError(
                f"it has {joint_actions:,} joint actions and the limit is {MOST_JOINT_ACTIONS:,}; "
                "use agent.network.heads=appliance"
            )
        if self.drawn_homes and not home.outlook:
            raise SmarthomeError(
                "drawn_homes needs env.carry_over and env.outlook, as in env=any_home"
            )
        check_ranges(home, self.fleet, "agent.fleet")


class LessonSizes(NamedTuple):
    days: int
    updates: int
    fine_tune_share: float


EXACT_LESSONS = LessonSizes(days=48, updates=700, fine_tune_share=0.15)
LABELS_IN_A_ROUND = 1200  # from `mpc`, which plans each play apart


def inexact_teacher(home: Home) -> DecompositionSettings | None:
    """A quick `mpc`, unless the episodes are separate and the exact planner applies."""
    if not (home.clock.carries_over or OptimalSettings().obstacle(home)):
        return None
    return DecompositionSettings(replan_hours=8, scenarios=0)


def labelled_steps(clock: Clock) -> int:
    """A plan stops at its window's end, which the policy cannot see, so late ones would mislead."""
    return max(2 * clock.steps // 3, 1) if clock.carries_over else clock.steps


@dataclass(frozen=True, kw_only=True)
class ImitationSettings(Settings):
    """How a policy imitates the planner before PPO begins. None is left to `sizes`."""

    rounds: Count
    days: BatchedHomes | None  # planned in a round, for each seed
    plays: Annotated[int, Ge(1), Le(64)]  # of each day, by the policy
    kept_rounds: Count  # the most recent, which the updates draw on
    updates: Count | None  # in a round
    batch_size: Annotated[int, Ge(1), Le(65_536)]
    learning_rate: Positive
    softness: NonNegative  # the first entropy bonus, over the mean regret; it falls to zero
    fine_tune_share: Share | None  # of `agent.learning_rate`, for the policy once PPO takes over

    def sizes(self, home: Home) -> LessonSizes:
        """`mpc` gives fewer labels, which bear fewer updates and leave PPO more to do."""
        usual = EXACT_LESSONS
        if inexact_teacher(home):
            days = max(LABELS_IN_A_ROUND // (labelled_steps(home.clock) * self.plays), 1)
            usual = LessonSizes(days, updates=120, fine_tune_share=1.0)
        given = {key: it for key in usual._fields if (it := getattr(self, key)) is not None}
        return usual._replace(**given)
