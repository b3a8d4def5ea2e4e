"""What every kind of appliance provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, NamedTuple, TypeAlias, TypeGuard

import numpy as np
from annotated_types import Ge, Le

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.prospects import PriceOutlook
from smarthome.homes.clock import MINUTES_PER_DAY, Clock
from smarthome.schema import Array, NonNegative, Positive, Settings
from smarthome.signals.sources import PowerFile

State: TypeAlias = dict[str, Array]
Chance: TypeAlias = Mapping[str, Array]

# Sums of step energies carry rounding error, which must not decide what is legal.
TOLERANCE_KWH = 1e-9
LOCAL_MINUTE = "local_minute"  # the signal of the wall clock, in minutes since 1970
MENU_SETTINGS = 5
MOST_START_SHARE = 2  # of a capacity; a fuller start is a slip and no reading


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


class Use(NamedTuple):
    """What an appliance's equations give back: cvxpy expressions with one entry for each step."""

    setting: Any  # a continuous appliance is asked for its `asked_kwh` instead
    kwh: Any  # drawn; negative when delivered
    most_kwh: float
    least_kwh: float = 0.0
    billed_kwh: Any = None  # the mean of `kwh`, if the appliance may be absent
    yielding_kwh: Any = None  # what the power limit can turn off, if not `kwh`
    most_unyielding_kwh: Array | float = 0.0
    asked_kwh: Any = None  # what to ask for, if not `kwh`

    @property
    def mean_kwh(self) -> Any:
        return self.kwh if self.billed_kwh is None else self.billed_kwh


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
    prospect_names: ClassVar[tuple[str, ...]] = ()

    @property
    def needs_sun(self) -> bool:
        return False

    @property
    def inverter_owner(self) -> str | None:
        """The panels whose inverter it works through."""
        return None

    @property
    def grid_is_whole(self) -> bool:
        """Whether `step` reads no state but the grid's, and no signal but the temperature."""
        return True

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

    def comfort_at_risk(self, state: State, now: Now) -> Array | float:
        """The mean loss in later steps, if it idles now and then does its best."""
        return 0.0

    def due(self, state: State, now: Now) -> tuple[Array, float] | None:
        """If it takes any power: the kWh that it must draw by some time, and the hours to then."""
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
        """The steps in which `step` or `legal` may differ from the step before, signals apart."""
        return range(clock.steps)

    def formulate(self, name: str, program: Any) -> Use | None:
        """Write its equations into an `agents.planning.program.Program`; None if it has none.

        In them u is a step's setting, x' a state at the step's end, and Δt its length in hours.
        """
        return None

    def prospects(self, state: State, now: Now, outlook: PriceOutlook) -> list[Array | float]:
        """A sensor for each of `prospect_names`, which sets the price against its forecast."""
        return []

    def potential_cents(self, states: State, price: Array, clock: Clock) -> Array | float:
        """What states [steps + 1, episodes] of separate episodes are worth, to shape rewards."""
        return 0.0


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

    @property
    def least_running_kw(self) -> float:
        """Asked for less than this, it stays off."""
        return 0.0

    def fineness(self, clock: Clock) -> int:
        """How many times more powers than usual a planner must try, if a step moves it far."""
        return 1

    def rule_kw(self, state: State, now: Now, net_kw: Array) -> Array:
        """`rule`, when any power can be asked for."""
        return self.requested_kw(self.rule(state, now, net_kw), net_kw)

    def drawn_kwh(self, state: State, power_kw: Array, now: Now, chance: Chance) -> Array:
        """The energy of `step_kw`, for a kind that can tell it with less work."""
        return self.step_kw(state, power_kw, now, chance).kwh

    def asking_for(self, drawn_kw: Array, asked_kw: Array) -> Array:
        """What to ask for in place of `asked_kw`, to draw less. A sign may mean heat or cool."""
        return drawn_kw


def owner_of(appliance: Appliance, *methods: str) -> type:
    """The nearest of its classes that defines any of these."""
    return next(kind for kind in type(appliance).__mro__ if vars(kind).keys() & methods)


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
    def menu_kw(self) -> Array:
        return np.arange(self.settings or MENU_SETTINGS) * self.kw_per_setting

    @cached_property
    def setting_count(self) -> int:
        return len(self.menu_kw)

    @cached_property
    def kw_per_setting(self) -> float:
        return self.max_kw / ((self.settings or MENU_SETTINGS) - 1)

    def requested_kw(self, setting: Array, rest_kw: Array | float) -> Array:
        return self.menu_kw[setting]

    def nearest_setting(self, power_kw: Array) -> Array:
        return np.rint(power_kw / self.kw_per_setting).astype(int)

    def power_limits_kw(self) -> tuple[float, float]:
        return 0.0, self.max_kw

    def settings_kw(self) -> list[float] | None:
        return self.menu_kw.tolist()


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

    @property
    def most_kw(self) -> float | None:
        """An inverter's limit, above which its power is clipped."""
        return None

    @property
    def needs_sun_position(self) -> bool:
        return False


def check_start(start_kwh: float, capacity_kwh: float) -> None:
    if start_kwh > MOST_START_SHARE * capacity_kwh:
        raise SmarthomeError(f"start_kwh={start_kwh:g} is over twice capacity_kwh={capacity_kwh:g}")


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
