"""What every kind of appliance provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar, NamedTuple, TypeAlias, TypeGuard

import numpy as np
from annotated_types import Ge, Le

from smarthome.homes.clock import MINUTES_PER_DAY, Clock
from smarthome.schema import Array, NonNegative, Positive, Settings
from smarthome.signals.sources import PowerFile

State: TypeAlias = dict[str, Array]
Chance: TypeAlias = Mapping[str, Array]

# Sums of step energies carry rounding error, which must not decide what is legal.
TOLERANCE_KWH = 1e-9
LOCAL_MINUTE = "local_minute"  # the signal of the wall clock, in minutes since 1970
MENU_SETTINGS = 5


class Now(NamedTuple):
    """What can be measured at the start of a step."""

    clock: Clock
    step: int
    hour: float
    signals: Mapping[str, Array]
    metered: bool = False

    @property
    def is_last(self) -> bool:
        """Whether end penalties fall due, which they never do in time that runs on."""
        return self.step == self.clock.steps - 1 and not self.clock.carries_over

    @property
    def weekday(self) -> Array:
        """Monday is 0."""
        return (self.signals[LOCAL_MINUTE] // MINUTES_PER_DAY + 3) % 7  # 1970 began on a Thursday


class Outcome(NamedTuple):
    state: State
    kwh: Array  # drawn in the step; negative when delivered
    rewards: tuple[Array | float, ...]  # one for each of `Appliance.objectives`


class Grid(NamedTuple):
    """The states on which dynamic programming works: every level in every mode."""

    level: str  # the key of the state that is interpolated
    levels: Array  # ascending
    mode: str | None = None  # the key of a state that counts 0, 1, ...
    modes: Array = np.zeros(1, dtype=int)
    dormant_mode: int | None = None  # in it, neither the level nor the setting matters


class TransitionDistribution(NamedTuple):
    """What a step's hidden draws can be."""

    draws: Chance  # [outcomes]
    probabilities: Array  # [steps, modes, outcomes]


class Appliance(Settings, ABC):
    """A controlled device. Its methods work on arrays with one entry for each home in a batch.

    Setting 0 is idle. Methods return new arrays and never change the ones that they are given.
    The home adds the `energy` and `contract` objectives to the appliance's own.
    """

    objectives: ClassVar[tuple[str, ...]] = ("comfort",)
    needs_weather: ClassVar[bool] = False
    conditions_rooms: ClassVar[bool] = False  # its comfort matters less in an empty home
    stores_energy: ClassVar[bool] = False
    is_random: ClassVar[bool] = False  # two episodes on the same day can differ

    @property
    @abstractmethod
    def setting_count(self) -> int: ...

    @abstractmethod
    def start(self, rng: np.random.Generator, homes: int, clock: Clock) -> tuple[State, Chance]:
        """The first state, and the draws [steps, homes] that stay hidden from agents."""

    @abstractmethod
    def step(self, state: State, setting: Array, now: Now, chance: Chance) -> Outcome:
        """Apply a legal setting for one step. `chance` holds this step's hidden draws."""

    @abstractmethod
    def rule(self, state: State, now: Now, net_kw: Array) -> Array:
        """The setting in a home without smart control, given what the rest of it draws."""

    @abstractmethod
    def sensors(self) -> dict[str, tuple[float, float]]:
        """The usual range of each value that `observe` gives. Learners scale inputs by it."""

    def observe(self, state: State, now: Now) -> Mapping[str, Array | float]:
        return state

    def settings_kw(self) -> list[float] | None:
        """The power that each setting asks for, to describe an export; None if it varies."""
        return None

    def legal(self, state: State, now: Now) -> Array | None:
        """Which settings are allowed, as [..., settings]; None when all always are."""
        return None

    def away(self, state: State) -> Array | None:
        """Whether the appliance shows that its owner is out; None when it cannot tell."""
        return None

    def held_kwh(self, state: State, now: Now) -> Array | float:
        """The electricity that its charge, heat or finished work would deliver or save.

        A span's bill is settled on how much this has changed, so any constant may be added.
        """
        return 0.0

    def check(self, clock: Clock) -> None:
        """Raise `SmarthomeError` if the parameters cannot work on this clock."""

    def measures(self, states: State) -> dict[str, Array]:
        """Figures that a person reads, for each episode, from states [steps + 1, episodes]."""
        return {}

    def guides(self) -> dict[str, tuple[float, ...]]:
        """The states worth plotting, each with the levels to mark."""
        return {}

    def grid(self, clock: Clock, points: int) -> Grid | None:
        """About `points` levels, fewer where they are exact; None rules out dynamic programming."""
        return None

    def transition_distribution(self, clock: Clock) -> TransitionDistribution | None:
        """None when `step` has no hidden draws."""
        return None

    def turning_steps(self, clock: Clock) -> Iterable[int]:
        """The steps in which `step` or `legal` may differ from the step before, weather apart."""
        return range(clock.steps)


class Modulating(Appliance):
    """An appliance that speaks in kW. Its settings are a menu of powers to ask for."""

    @property
    @abstractmethod
    def takes_any_power(self) -> bool:
        """False if the device itself has only the powers of its menu."""

    @abstractmethod
    def requested_kw(self, setting: Array, rest_kw: Array | float) -> Array:
        """What a setting asks for, while the rest of the home draws `rest_kw`."""

    @abstractmethod
    def step_kw(self, state: State, power_kw: Array, now: Now, chance: Chance) -> Outcome:
        """Draw the power, or as much of it as the state allows."""

    @abstractmethod
    def power_limits_kw(self) -> tuple[float, float]:
        """The least and the most that can be asked for."""

    def step(self, state: State, setting: Array, now: Now, chance: Chance) -> Outcome:
        power_kw = self.requested_kw(setting, now.signals.get("passive_kw", 0.0))
        return self.step_kw(state, power_kw, now, chance)

    def rule_kw(self, state: State, now: Now, net_kw: Array) -> Array:
        """`rule`, when any power can be asked for."""
        return self.requested_kw(self.rule(state, now, net_kw), net_kw)


def is_continuous(appliance: Appliance) -> TypeGuard[Modulating]:
    """A subclass with a `step` of its own has other physics than the `step_kw` that it inherits."""
    return (
        isinstance(appliance, Modulating)
        and appliance.takes_any_power
        and type(appliance).step is Modulating.step
    )


@dataclass(frozen=True, kw_only=True)
class Adjustable(Modulating):
    """Any power from 0 to `max_kw`, or only a number of evenly spaced `settings`."""

    max_kw: Positive
    settings: Annotated[int, Ge(2), Le(200)] | None = None

    @property
    def takes_any_power(self) -> bool:
        return self.settings is None

    @cached_property
    def setting_count(self) -> int:
        return self.settings or MENU_SETTINGS

    @cached_property
    def kw_per_setting(self) -> float:
        return self.max_kw / (self.setting_count - 1)

    def requested_kw(self, setting: Array, rest_kw: Array | float) -> Array:
        return setting * self.kw_per_setting

    def power_limits_kw(self) -> tuple[float, float]:
        return 0.0, self.max_kw

    def settings_kw(self) -> list[float]:
        return [setting * self.kw_per_setting for setting in range(self.setting_count)]


@dataclass(frozen=True, kw_only=True)
class Passive(Settings, ABC):
    """A device that nobody controls. Its power comes from `file` if given, else from a model."""

    file: PowerFile | None = None
    scale: NonNegative = 1.0  # multiplies its power, as when measured panels are made larger

    needs_sun: ClassVar[bool] = False
    sign: ClassVar[int] = 1  # -1 for a generator

    @abstractmethod
    def modelled_kw(self, signals: Mapping[str, Array]) -> Array:
        """Positive for loads and generators alike. The signals may be forecasts."""


def by_hour(hourly: tuple[float, ...], signals: Mapping[str, Array]) -> Array:
    """A profile of 24 values, read off at the signals' times."""
    return np.asarray(hourly, dtype=float)[signals[LOCAL_MINUTE] // 60 % 24]


def graded_levels(low: float, high: float, reach: float, points: int) -> Array:
    """Half the points lie evenly from `low` to `high`; the rest thin out over `reach` each side."""
    core, spacing = np.linspace(low, high, points // 2 + 1, retstep=True)
    # With this scale a tail's first gap is about the core's.
    scale = spacing * points / 16
    tail = np.geomspace(scale, scale + reach, points // 4 + 1)[1:] - scale
    return np.concatenate([low - tail[::-1], core, high + tail])


def distinct_kwh(kwh: Array) -> Array:
    """Ascending, without the repeats that differ only by rounding error."""
    ordered = np.sort(kwh, axis=None)
    return ordered[np.append(True, ordered[1:] - ordered[:-1] > TOLERANCE_KWH)]


def on_off_legal(off: Array | bool, on: Array | bool) -> Array:
    legal = np.empty((*np.broadcast(off, on).shape, 2), dtype=bool)
    legal[..., 0] = off
    legal[..., 1] = on
    return legal
