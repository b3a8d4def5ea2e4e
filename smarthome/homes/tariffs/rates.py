"""The parts of a rate sheet: energy rates, demand charges, their tiers, and when they apply."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Le, MaxLen, MinLen
from pydantic import BeforeValidator

from smarthome.errors import SmarthomeError
from smarthome.homes.tariffs.dates import DAY_MINUTES
from smarthome.schema import LARGEST, Array, HourOfDay, NonNegative, Positive, Settings

MOST_RATES = 300  # a record's periods, each split by twelve monthly adjustments
MOST_DEMAND_CHARGES = 50
MOST_TIERS = 20
MOST_WINDOWS = 300
WEEK = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
DAYS_NAMED = {"weekdays": WEEK[:5], "weekends": WEEK[5:]} | {day: (day,) for day in WEEK}
EVERY_MONTH = tuple(range(1, 13))
WHOLE_YEAR = (12, 7, DAY_MINUTES)

Cents = Annotated[float, Ge(-LARGEST), Le(LARGEST)]
Month = Annotated[int, Ge(1), Le(12)]
Day = Literal["weekdays", "weekends", "mon", "tue", "wed", "thu", "fri", "sat", "sun"]
IntervalMinutes = Literal[5, 6, 10, 12, 15, 20, 30, 60]
OneOrMore = BeforeValidator(lambda given: [given] if isinstance(given, str | int) else given)


@dataclass(frozen=True, kw_only=True)
class RateWindow(Settings):
    """Hours of some days of some months. It runs past midnight when it ends before it starts.

    Each moment is judged by its own date: Friday's 22 to 6 is Friday's first six hours and its
    last two.
    """

    months: Annotated[tuple[Month, ...], MinLen(1), OneOrMore] = EVERY_MONTH
    days: Annotated[tuple[Day, ...], MinLen(1), OneOrMore] = ("weekdays", "weekends")
    start_hour: HourOfDay = 0.0
    end_hour: HourOfDay = 24.0

    def __post_init__(self) -> None:
        if not self.minutes().any():
            raise SmarthomeError("start_hour equals end_hour; for a whole day use 0 and 24")

    @property
    def edge_minutes(self) -> tuple[int, int]:
        return round(self.start_hour * 60), round(self.end_hour * 60)

    def minutes(self) -> Array:
        start, end = self.edge_minutes
        started, not_ended = np.arange(DAY_MINUTES) >= start, np.arange(DAY_MINUTES) < end
        return started & not_ended if start <= end else started | not_ended

    def check(self, interval_minutes: int, of_what: str) -> None:
        if any(edge % interval_minutes for edge in self.edge_minutes):
            raise SmarthomeError(
                f"the tariff's hours {self.start_hour:g} to {self.end_hour:g} do not fall on "
                f"the {interval_minutes}-minute {of_what}"
            )


Windows = Annotated[tuple[RateWindow, ...], MaxLen(MOST_WINDOWS)]


def open_times(windows: Sequence[RateWindow]) -> Array:
    """Whether any window is open, by [month, weekday, minute]. No window means always."""
    table = np.full(WHOLE_YEAR, not windows)
    for window in windows:
        days = np.unique([WEEK.index(day) for name in window.days for day in DAYS_NAMED[name]])
        table[np.ix_(np.unique(window.months) - 1, days)] |= window.minutes()
    return table


@dataclass(frozen=True, kw_only=True)
class EnergyTier(Settings):
    """The prices once a month's energy is above a limit, given for the month or for each day."""

    above_kwh: Positive | None = None
    above_kwh_per_day: Positive | None = None
    cents_per_kwh: Cents
    export_cents_per_kwh: Cents | None = None  # None: as in the tier below

    def __post_init__(self) -> None:
        if (self.above_kwh is None) == (self.above_kwh_per_day is None):
            raise SmarthomeError("a tier needs one of above_kwh and above_kwh_per_day")

    def limit_kwh(self, days: float) -> float:
        return self.above_kwh or (self.above_kwh_per_day or 0) * days


@dataclass(frozen=True, kw_only=True)
class EnergyRate(Settings):
    """One time-of-use period. Its own prices are those of the first tier."""

    name: str | None = None
    cents_per_kwh: Cents
    export_cents_per_kwh: Cents = 0.0
    when: Windows = ()
    tiers: Annotated[tuple[EnergyTier, ...], MaxLen(MOST_TIERS)] = ()

    def __post_init__(self) -> None:
        for days in (28, 31):
            _check_rising([tier.limit_kwh(days) for tier in self.tiers])


@dataclass(frozen=True, kw_only=True)
class DemandTier(Settings):
    above_kw: Positive
    cents_per_kw: NonNegative


@dataclass(frozen=True, kw_only=True)
class DemandCharge(Settings):
    """A charge on each month's highest import, as a mean over an interval of the clock."""

    name: str | None = None
    cents_per_kw: NonNegative
    when: Windows = ()
    tiers: Annotated[tuple[DemandTier, ...], MaxLen(MOST_TIERS)] = ()
    averaging_minutes: IntervalMinutes | None = None  # None: a step

    def __post_init__(self) -> None:
        _check_rising([tier.above_kw for tier in self.tiers])
        for window in self.when:
            window.check(self.averaging_minutes or 1, "averaging intervals")

    @cached_property
    def times(self) -> Array:
        return open_times(self.when)

    @cached_property
    def is_all_day(self) -> bool:
        """In the months in which it applies at all."""
        return bool((self.times.all((1, 2)) == self.times.any((1, 2))).all())

    @property
    def above_kw(self) -> Array:
        """Where each tier starts, the first included."""
        return np.array([0.0, *(tier.above_kw for tier in self.tiers)])

    @property
    def tier_cents_per_kw(self) -> Array:
        return np.array([self.cents_per_kw, *(tier.cents_per_kw for tier in self.tiers)])

    def averaging_steps(self, step_minutes: int) -> int:
        """A step longer than the interval is all that can be seen of it."""
        return max(1, (self.averaging_minutes or 0) // step_minutes)


def _check_rising(limits: Sequence[float]) -> None:
    if any(lower >= upper for lower, upper in pairwise(limits)):
        raise SmarthomeError("each tier must start above the one before it")


class RateTable:
    """Energy rates as arrays, with rates last. The first listed rate that applies is in force."""

    def __init__(self, rates: Sequence[EnergyRate]) -> None:
        self.in_force = _in_force(rates)  # [month, weekday, minute]
        self.cents_per_kwh = np.array([rate.cents_per_kwh for rate in rates], dtype=float)
        self.export_cents_per_kwh = np.array([r.export_cents_per_kwh for r in rates], dtype=float)
        # Each is [tiers after the first, rates]. A rise is over the tier below, and 0 pads.
        tiers = np.zeros((4, max(len(rate.tiers) for rate in rates), len(rates)))
        self.above_kwh, self.above_kwh_per_day, self.rise_cents, self.export_rise_cents = tiers
        for index, rate in enumerate(rates):
            buy, sell = rate.cents_per_kwh, rate.export_cents_per_kwh
            for level, tier in enumerate(rate.tiers):
                sells = sell if tier.export_cents_per_kwh is None else tier.export_cents_per_kwh
                limits = tier.above_kwh or 0, tier.above_kwh_per_day or 0
                tiers[:, level, index] = *limits, tier.cents_per_kwh - buy, sells - sell
                buy, sell = tier.cents_per_kwh, sells
        self.tiered = bool(self.rise_cents.any() or self.export_rise_cents.any())

    @cached_property
    def time_shares(self) -> Array:
        """[rates, month]: the share of a week for which each rate is in force."""
        weeks, count = self.in_force.reshape(12, -1), len(self.cents_per_kwh)
        return np.transpose([np.bincount(week, minlength=count) / len(week) for week in weeks])

    def limits_kwh(self, days: Array, share: Array) -> Array:
        """[tiers, rates, homes], for months of `days` of which `share` is billed."""
        return (self.above_kwh[..., None] + self.above_kwh_per_day[..., None] * days) * share

    def heirs(self, month: int, next_month: int) -> Array:
        """Which rate takes each rate's kWh of credit: itself if it goes on into the next month,
        or else the one that takes over most of its hours."""
        now, then = (self.in_force[m % 12].ravel() for m in (month, next_month))
        count = len(self.cents_per_kwh)
        overlap = np.bincount(now.astype(int) * count + then, minlength=count**2).reshape(count, -1)
        return np.where(overlap.any(axis=0), np.arange(count), overlap.argmax(axis=1))


def _in_force(rates: Sequence[EnergyRate]) -> Array:
    table = np.full(WHOLE_YEAR, -1, dtype=np.int16)
    for index, rate in enumerate(rates):
        taken = open_times(rate.when) & (table < 0)
        if not taken.any():
            raise SmarthomeError(
                f"rates.{index} never applies, because the rates before it cover all its times; "
                "the first that applies is in force, so list the narrower one first"
            )
        table[taken] = index
    if (table < 0).any():
        month, day, minute = np.argwhere(table < 0)[0]
        raise SmarthomeError(
            f"no rate applies in month {month + 1} on {WEEK[day]} at {minute // 60:02}:"
            f"{minute % 60:02}; end the rates with one that has no `when`"
        )
    return table
