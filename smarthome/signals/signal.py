"""A series over time, and its means on a simulator's grid of steps."""

import calendar
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, tzinfo
from functools import cached_property

import numpy as np
import pandas as pd

from smarthome.schema import Array
from smarthome.signals.zone_names import parse_timezone

# Inside this package, times and lengths of time are whole seconds, counted from 1970.
HOUR_S = 3600
DAY_S = 24 * HOUR_S
LONGEST_FILLED_GAP_S = HOUR_S


def to_seconds(times: pd.DatetimeIndex) -> Array:
    ticks_per_s = np.timedelta64(1, "s") // np.timedelta64(1, times.unit)
    return times.asi8 // ticks_per_s


def utc_index(seconds: Array) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(seconds * 10**9, dtype="datetime64[ns, UTC]", name="time", copy=False)


@dataclass(frozen=True, kw_only=True, eq=False)
class Signal:
    """Values that each hold for an interval. Time that no interval covers is a gap."""

    values: pd.Series  # by interval start in UTC: sorted, unique, no NaN
    lengths_s: Array  # of each interval
    span_s: tuple[int, int] | None = None  # what the source has stamps for, blank rows included
    name: str  # the file, or what made the series
    unit: str
    sha256: str
    timezone: str | None = None  # only a zone other than UTC that the source itself states
    place: tuple[float, float] | None = None  # degrees north and east, if the source states them
    typical_year: bool = False
    synthetic: bool = False
    # How a file's times were read, where its options could change that.
    stamps: str | None = None
    assumed_zone: tzinfo | None = None
    shift_minutes: float = 0.0
    notes: Mapping[str, str] = field(default_factory=dict)  # how the source was understood

    @property
    def start(self) -> pd.Timestamp:
        return self.values.index[0]

    @property
    def end(self) -> pd.Timestamp:
        """When the last interval ends."""
        return self.values.index[-1] + pd.Timedelta(seconds=int(self.lengths_s[-1]))

    @property
    def stamped_s(self) -> tuple[int, int]:
        """From the source's first row to the end of its last, whether they have values or not."""
        return self.span_s or (self.starts_s[0], self.starts_s[-1] + self.lengths_s[-1])

    @property
    def stamped(self) -> pd.DatetimeIndex:
        return utc_index(np.array(self.stamped_s))

    def on_grid(self, start: pd.Timestamp, step_minutes: int, steps: int) -> tuple[Array, Array]:
        """Time-weighted means of `steps` steps from `start`, and which used a filled gap.

        A gap of up to an hour repeats the value before it, so nothing later leaks into it.
        A step that touches a longer gap, or time outside the data, is NaN.
        """
        step_s = round(step_minutes * 60)
        grid_s = round(start.timestamp()) + step_s * np.arange(steps + 1)
        starts_s, ends_s, values = self._intervals_around(grid_s[0], grid_s[-1])
        if not (steps and len(values)):
            return np.full(steps, np.nan), np.zeros(steps, dtype=bool)
        gaps_s = np.append(starts_s[1:] - ends_s[:-1], np.inf)

        # Cut time into pieces that each lie in one step, and in one interval or gap.
        cuts_s = np.unique(np.concatenate([grid_s, starts_s, ends_s]).clip(grid_s[0], grid_s[-1]))
        latest = np.searchsorted(starts_s, cuts_s[:-1], side="right") - 1
        in_gap = cuts_s[:-1] >= ends_s[latest]
        unknown = (latest < 0) | (in_gap & (gaps_s[latest] > LONGEST_FILLED_GAP_S))
        shares = np.where(unknown, np.nan, values[latest]) * (np.diff(cuts_s) / step_s)

        first_pieces = np.searchsorted(cuts_s, grid_s[:-1])
        means = np.add.reduceat(shares, first_pieces)
        return means, np.logical_or.reduceat(in_gap, first_pieces) & ~np.isnan(means)

    def details(self) -> dict[str, str]:
        """How the source was understood, item by item."""
        span = f"{self.start:%Y-%m-%d %H:%M} to {self.end:%Y-%m-%d %H:%M} UTC"
        return {
            "source": self.name,
            "unit": self.unit,
            "zone": self.timezone or "UTC",
            **self.notes,
            **({"place": "{:g}° N, {:g}° E".format(*self.place)} if self.place else {}),
            "step": self._step_text(),
            "range": f"a typical year, labelled {span}" if self.typical_year else span,
            "count": f"{len(self.values):,}",
            "mean": f"{self.values.mean():.4f} {self.unit}",
            "extremes": f"{self.values.min():g} to {self.values.max():g} {self.unit}",
            "gaps": self._gaps_text(),
        }

    def describe(self) -> str:
        """The one-line form of `details`."""
        facts = self.details()
        column = f", column '{facts['column']}'" if "column" in facts else ""
        return (
            f"{self.name}{column}: {facts['count']} values in {facts['unit']}, "
            f"step {facts['step']}, {facts['range']}, zone {facts['zone']}, "
            f"mean {self.values.mean():.4g} {self.unit}, gaps: {facts['gaps']}"
        )

    @cached_property
    def starts_s(self) -> Array:
        return to_seconds(self.values.index)

    def _intervals_around(self, first_s: int, last_s: int) -> tuple[Array, Array, Array]:
        """Starts, ends and values of the intervals in a span, and of their neighbours."""
        if self.typical_year:
            rows, starts_s = self._rows_by_calendar_day(first_s - DAY_S, last_s + DAY_S)
        else:
            first, last = np.searchsorted(self.starts_s, [first_s, last_s])
            rows = np.arange(max(first - 1, 0), min(last + 1, len(self.values)))
            starts_s = self.starts_s[rows]
        return starts_s, starts_s + self.lengths_s[rows], self.values.to_numpy()[rows]

    def _rows_by_calendar_day(self, first_s: int, last_s: int) -> tuple[Array, Array]:
        """The typical year's rows for each day of a span, and their starts moved to that day."""
        own_year = self.values.index[len(self.values) // 2].year
        if self.timezone:
            offset_s = round(
                self.start.tz_convert(parse_timezone(self.timezone)).utcoffset().total_seconds()
            )
        else:  # the year begins at the place's midnight
            offset_s = calendar.timegm((own_year, 1, 1, 0, 0, 0)) - self.stamped_s[0]
            offset_s *= abs(offset_s) < DAY_S
        days = np.arange((first_s + offset_s) // DAY_S, (last_s + offset_s) // DAY_S + 1)
        dates = days.astype("datetime64[D]").tolist()
        own_dates = np.array([_in_year(day, own_year) for day in dates], "datetime64[D]")
        own_days = own_dates.astype(np.int64)
        bounds = np.searchsorted(self.starts_s + offset_s, np.add.outer(own_days, [0, 1]) * DAY_S)
        rows = np.concatenate([np.arange(first, last) for first, last in bounds])
        shifts_s = np.repeat((days - own_days) * DAY_S, bounds[:, 1] - bounds[:, 0])
        return rows, self.starts_s[rows] + shifts_s

    def _step_text(self) -> str:
        shortest_s, longest_s = self.lengths_s.min(), self.lengths_s.max()
        if shortest_s == longest_s:
            return f"{shortest_s / 60:g} min"
        return f"{shortest_s / 60:g} to {longest_s / 60:g} min"

    def _gaps_text(self) -> str:
        first_s, last_s = self.stamped_s
        ends_s = np.append(first_s, self.starts_s + self.lengths_s)
        gaps_s = (np.append(self.starts_s, last_s) - ends_s).clip(0)
        if not gaps_s.any():
            return "none"
        count, long = np.count_nonzero(gaps_s), np.count_nonzero(gaps_s > LONGEST_FILLED_GAP_S)
        return f"{count} ({long} over an hour, the longest {gaps_s.max() / 60:g} min)"


def _in_year(day: date, year: int) -> date:
    """The same calendar day in another year; 28 February stands in for the 29th."""
    return date(year, day.month, min(day.day, calendar.monthrange(year, day.month)[1]))
