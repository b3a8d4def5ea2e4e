"""The switches of the one Q-learner."""

import math
from dataclasses import dataclass, field
from typing import Annotated, ClassVar, Literal

import numpy as np
from annotated_types import Ge, Gt, Le

from smarthome.agents.base import LearnerSettings, Problem
from smarthome.agents.learning.dqn.layout import Layout, QNetworkSettings
from smarthome.errors import SmarthomeError
from smarthome.homes.home import Home
from smarthome.homes.observation import MOST_JOINT_ACTIONS
from smarthome.schema import Array, Count, NonNegative, Positive, Settings, Share
from smarthome.weights.variety import WeightVariety

VALUE_KWH = 3.0  # a scaled reward of 1 is worth this much energy


@dataclass(frozen=True, kw_only=True)
class Epsilon(Settings):
    """The probability of a random action. It is multiplied by `decay` at each step."""

    start: Share | None  # None, here and in `end`: low only where the rule's margin explores too
    decay: Share
    end: Share | None

    def at(self, steps: Array, has_prior: bool) -> Array:
        start, end = (0.1, 0.01) if has_prior else (1.0, 0.2)
        start = start if self.start is None else self.start
        return np.maximum(start * self.decay**steps, end if self.end is None else self.end)


@dataclass(frozen=True, kw_only=True)
class QSettings(LearnerSettings):
    advisors: Literal["objective", "appliance", "home"]  # what there is one advisor for
    bootstrap: Literal["egocentric", "agnostic", "empathic"]
    aggregation: Literal["scaled", "sum"]
    weighted_rewards: bool  # advisors learn weighted rewards, so votes are not weighted again
    network: QNetworkSettings
    learning_rate: Positive
    batch_size: Annotated[int, Ge(1), Le(65_536)]
    discount: Share | None  # None, here and in `reward_scale`: worked out from the home
    double: bool
    replay_size: Count
    l2: NonNegative
    target_every_steps: Count
    target_smoothing: Annotated[float, Gt(0), Le(1)]
    epsilon: Epsilon
    ties: Literal["sum", "first"] = "sum"  # a tied scaled vote goes by the unscaled sum
    homes: Annotated[int, Ge(1), Le(65_536)] = 1  # simulated side by side for each seed
    sees: dict[str, tuple[str, ...]] = field(default_factory=dict)  # advisor -> its only sensors
    updates_per_step: Annotated[int, Ge(1), Le(256)] = 1
    optimiser: Literal["adam", "soap"] = "adam"
    final_learning_rate_share: Share = 1.0  # the rate falls to it in a straight line
    reward_scale: Positive | None = 1.0
    credit: Literal["share", "marginal"] = "share"  # of a shared bill: by kWh, or by effect
    shaping: bool = False  # in time that runs on, credit what is stored at once
    rule_margin_kw: NonNegative | None = None  # what a departure from the rule must save
    error_limit: Positive | None = None  # Huber's, in scaled rewards
    summed_error_share: Share = 0.0  # of the loss, on the sum of an appliance's advisors' errors
    twins: Count = 1  # homes with common random numbers, which are sampled together
    common_error_share: Share = 1.0  # of what twins' errors have in common; 0 centres rewards
    skip_disturbed: bool = False  # learn nothing from a metered step in which another explored
    day_end_discount: Share = 1.0  # applied too, each day at the hour at which episodes end
    variety: WeightVariety | None = None  # None trains on the run's own weights and days

    shaping_keys: ClassVar[tuple[str, ...]] = ("advisors", "weighted_rewards", "network", "sees")
    usual_decisions: ClassVar[int] = 7_000_000

    def __post_init__(self) -> None:
        if self.advisors != "objective" and not self.weighted_rewards:
            raise SmarthomeError(f"advisors={self.advisors} needs weighted_rewards=true")
        if self.replay_size < max(self.batch_size, self.homes):
            raise SmarthomeError(
                f"replay_size={self.replay_size} must be at least batch_size and homes"
            )
        if self.homes % self.twins or self.batch_size % self.twins:
            raise SmarthomeError(
                f"homes and batch_size must be multiples of twins={self.twins}; or set it to 1"
            )
        if self.summed_error_share and not self.weighted_rewards:
            raise SmarthomeError("summed_error_share needs weighted_rewards=true; or set it to 0")
        if self.shaping and not self.weighted_rewards:
            raise SmarthomeError("shaping needs weighted_rewards=true; or set it to false")

    def scale_for(self, problem: Problem) -> float:
        return self.reward_scale or 1 / (VALUE_KWH * problem.usual_reward)

    @property
    def centres_rewards(self) -> bool:
        return self.twins > 1 and not self.common_error_share

    @property
    def breaks_ties(self) -> bool:
        return self.ties == "sum" and self.aggregation == "scaled" and self.advisors == "objective"

    def layout(self, home: Home) -> Layout:
        return Layout(home, self.advisors, self.network, self.sees)

    def check(self, home: Home) -> None:
        joint_actions = math.prod(home.setting_counts)
        if self.advisors == "home" and joint_actions > MOST_JOINT_ACTIONS:
            raise SmarthomeError(
                f"it has {joint_actions:,} joint actions and the limit is {MOST_JOINT_ACTIONS:,}; "
                "use agent=independent_dqn, agent=madrl or agent=ppo"
            )
        if self.sees:
            self.layout(home)  # refuses unknown names
