"""The band of indoor temperatures that is comfortable, through the week."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from annotated_types import Ge, Le, MaxLen, MinLen

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import LOCAL_MINUTE
from smarthome.homes.clock import MINUTES_PER_DAY
from smarthome.homes.tariffs.dates import EPOCH_WEEKDAY
from smarthome.homes.tariffs.rates import Day, OneOrMore, RateWindow, open_times
from smarthome.schema import Array, HourOfDay, Settings

RoomCelsius = Annotated[float, Ge(-30), Le(45)]
MINUTES_PER_WEEK = 7 * MINUTES_PER_DAY
MOST_PERIODS = 100


@dataclass(frozen=True, kw_only=True)
class ComfortPeriod(Settings):
    """Hours with another band. As in a tariff, each moment is judged by its own weekday."""

    days: Annotated[tuple[Day, ...], MinLen(1), OneOrMore] = ("weekdays", "weekends")
    start_hour: HourOfDay = 0.0
    end_hour: HourOfDay = 24.0
    min_c: RoomCelsius | None = None
    max_c: RoomCelsius | None = None

    def __post_init__(self) -> None:
        self._window()
        if self.min_c is None and self.max_c is None:
            raise SmarthomeError("a period needs min_c, max_c or both")
        if self.min_c is not None and self.max_c is not None and self.min_c > self.max_c:
            raise SmarthomeError(f"min_c={self.min_c:g} is above max_c={self.max_c:g}")

    def minutes(self) -> Array:
        """Whether it holds in each minute of the week, from Monday's first."""
        return open_times([self._window()])[0].ravel()

    def _window(self) -> RateWindow:
        return RateWindow(days=self.days, start_hour=self.start_hour, end_hour=self.end_hour)


ComfortPeriods = Annotated[tuple[ComfortPeriod, ...], MaxLen(MOST_PERIODS)]


class Band(NamedTuple):
    """Each edge is one number, or one for each minute of the week."""

    low: Array | float
    high: Array | float

    @property
    def varies(self) -> bool:
        return isinstance(self.low, np.ndarray)

    @property
    def edges(self) -> tuple[float, ...]:
        """Every value that either takes, ascending."""
        return tuple(np.union1d(self.low, self.high).tolist())

    def at(self, signals: Mapping[str, Array], minutes_later: int) -> "Band":
        if not (isinstance(self.low, np.ndarray) and isinstance(self.high, np.ndarray)):
            return self
        since_monday = EPOCH_WEEKDAY * MINUTES_PER_DAY + minutes_later
        minute = (signals[LOCAL_MINUTE] + since_monday) % MINUTES_PER_WEEK
        return Band(self.low[minute], self.high[minute])

    def outside(self, indoor: Array) -> Array:
        """Negative when it is too cold."""
        if self.low is self.high:
            return indoor - self.low
        return indoor - np.minimum(np.maximum(indoor, self.low), self.high)

    def led(self, warming_per_hour: float, cooling_per_hour: float) -> "Band":
        """What a thermostat aims at, to have got there at these rates when the band narrows."""
        if not self.varies:
            return self
        low = _ramped(np.asarray(self.low), warming_per_hour / 60)
        high = -_ramped(-np.asarray(self.high), cooling_per_hour / 60)
        low = np.minimum(low, self.high)
        return Band(low, np.maximum(high, low))


def band_of(low: Array | float, high: Array | float) -> Band:
    if np.ndim(low) or np.ndim(high):
        return Band(*np.broadcast_arrays(low, high))
    return Band(float(low), float(high))


def scheduled(low_c: float, high_c: float, periods: tuple[ComfortPeriod, ...]) -> Band:
    """A later period overrides an earlier one. An edge that is not given yields to one that is."""
    if not periods:
        return band_of(low_c, high_c)
    low, high = np.full((2, MINUTES_PER_WEEK), [[low_c], [high_c]], dtype=float)
    for period in periods:
        held = period.minutes()
        if period.min_c is not None:
            low[held], high[held] = period.min_c, high[held].clip(min=period.min_c)
        if period.max_c is not None:
            low[held], high[held] = low[held].clip(max=period.max_c), period.max_c
    return Band(low, high)


def _ramped(edge: Array, per_minute: float) -> Array:
    """The least that reaches every later value of a weekly edge, rising at this rate."""
    climb = per_minute * np.arange(2 * len(edge))
    needed = np.maximum.accumulate((np.tile(edge, 2) - climb)[::-1])[::-1] + climb
    return np.maximum(needed[: len(edge)], edge)
