"""The one interface of learners, planners and rules."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

import numpy as np

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import Now, State
from smarthome.homes.clock import Clock
from smarthome.homes.grid import FeederReading
from smarthome.homes.home import Home
from smarthome.homes.observation import Observer
from smarthome.homes.tariffs.reading import Reading
from smarthome.schema import Array, Count, Settings
from smarthome.weights.base import Schedule, Situation, Weights

HORIZON_HOURS = 24.0  # of a learner's discount
STEP_EFFORT = 4  # of simulating and observing a step, in appliances
FEWEST_EPISODES = 1000
SMALLEST_PRICE = 0.5  # keeps prices that average zero from collapsing a scale


@dataclass(frozen=True, kw_only=True, eq=False)
class Problem:
    """What an agent is built for: a model of the home and of its owner's wishes."""

    home: Home
    weights: Weights
    mean_price: float = 1.0  # of the training days

    @cached_property
    def schedule(self) -> Schedule:
        return self.weights.schedule(self.home, self.mean_price)

    @cached_property
    def observer(self) -> Observer:
        return Observer(self.home)

    @property
    def usual_ranges(self) -> Array:
        """[features, 2]."""
        return self.observer.usual_ranges(max(abs(self.mean_price), SMALLEST_PRICE))

    @property
    def usual_reward(self) -> float:
        """What a kWh usually takes from the `energy` objective. Learners scale rewards by it."""
        tariff = self.home.tariff
        if tariff.billing == "flat":
            return tariff.penalty_per_kwh or 1.0
        fee = 0.0 if tariff.has_rates else tariff.import_fee_cents_per_kwh
        return max(abs(self.mean_price) + fee, SMALLEST_PRICE)

    @property
    def input_scaling(self) -> Array:
        """[2, features]: the gain and the offset that map each usual range to [−1, 1]."""
        low, high = self.usual_ranges.T
        return np.array([2 / (high - low), (high + low) / (low - high)])

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached functions, which cannot be pickled."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


class Forecasts(Protocol):
    def __call__(self, steps: int | None = None, scenarios: int = 0) -> Mapping[str, Array]:
        """Signals [steps from this one on, homes], with one more axis if `scenarios` are asked."""


@dataclass(frozen=True, kw_only=True)
class View:
    """All that an agent may know at the start of a step, for a batch of homes."""

    now: Now
    observation: Array  # [homes, features]
    legal: Array  # [homes, appliances, most settings]
    weights: Array  # [homes, channels]
    situation: Situation
    states: dict[str, State]
    metered_kwh: Array  # [appliances, homes], in the contract so far
    metered_total_kwh: Array
    peak_kw: Array
    meter: Reading | None  # the billing period so far; None without prices
    forecast: Forecasts
    feeder: FeederReading | None = None  # None unless the home has objectives of the grid
    feeder_size: int = 1  # so many consecutive homes share a feeder


class Action(NamedTuple):
    """For an agent that asks continuous appliances for a power. Both are [homes, appliances]."""

    settings: Array
    power_kw: Array  # NaN where the setting applies


def checked_powers(power_kw: Array, home: Home) -> Array:
    fits = np.isnan(power_kw) | (np.isfinite(power_kw) & np.array(home.continuous, dtype=bool))
    if not fits.all():
        row, column = np.argwhere(~fits)[0]
        takes = "a finite power" if home.continuous[column] else "only its settings, so give NaN"
        raise SmarthomeError(
            f"{power_kw[row, column]} kW for {list(home.appliances)[column]}, which takes {takes}"
        )
    return power_kw


class Agent(ABC):
    """Chooses settings for a batch of homes. Step 0 tells it that a new batch has begun."""

    knows_the_future: ClassVar[bool] = False  # its forecasts are the truth
    observes: ClassVar[bool] = True  # False spares it the observation, which is dear to make
    is_random: ClassVar[bool] = False  # its seed matters, although it does not learn
    most_homes: int = 2000  # the evaluator splits larger batches

    @abstractmethod
    def act(self, view: View) -> Array | Action:
        """[homes, appliances] settings, or those with powers.

        In time that runs on, `view.now.clock` is the span's own, and `home.on(view.now.clock)` has
        its windows.
        """

    def statistics(self) -> dict[str, Any]:
        """What the agent has to report about its decisions so far, for `metrics.json`."""
        return {}


@dataclass(frozen=True, kw_only=True)
class AgentSettings(Settings):
    """The settings of one `agent=` option. Its module imports no heavy library."""

    libraries: ClassVar[tuple[str, ...]] = ()  # whose versions a run records, besides the usual

    def check(self, home: Home) -> None:
        """Raise `SmarthomeError` if the agent cannot run on this home."""


@dataclass(frozen=True, kw_only=True)
class LearnerSettings(AgentSettings):
    default_episodes: Count | None  # for each seed, when `train.episodes` is not given
    keep: Literal["last", "best"] = "last"  # policy; the best is judged on the validation days

    shaping_keys: ClassVar[tuple[str, ...]] = ()  # settings that a saved network depends on
    is_portable: ClassVar[bool] = (
        True  # its policy needs only an observation, so it can be exported
    )
    usual_decisions: ClassVar[int] = 11_000_000  # steps × appliances, for `default_episodes: null`
    outlook_effort: ClassVar[float] = 1.0  # how much longer its step takes with the outlook

    def episodes_for(self, home: Home) -> int:
        """By default as many as take about the same time on every home."""
        effort = home.clock.steps * (len(home.appliances) + STEP_EFFORT)
        episodes = int(self.usual_decisions / effort / (self.outlook_effort if home.outlook else 1))
        return self.default_episodes or max(episodes, FEWEST_EPISODES)


def per_step(given: float | None, clock: Clock, hours: float = HORIZON_HOURS) -> float:
    """A discount: as given, or else the one that falls to 1/e in so many hours."""
    return math.exp(-clock.step_hours / hours) if given is None else given
