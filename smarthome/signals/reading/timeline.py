"""From the labels of rows to intervals in UTC: zones, clock changes, order and lengths."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, tzinfo

import numpy as np
import pandas as pd

from smarthome.errors import SmarthomeError
from smarthome.schema import Array
from smarthome.signals.reading.table import Table
from smarthome.signals.reading.time_columns import Labels, zone_column
from smarthome.signals.reading.zones import (
    fixed_offset_s,
    to_utc_s,
    zone_in,
    zone_in_titles,
    zone_name,
)
from smarthome.signals.signal import DAY_S, HOUR_S
from smarthome.signals.sources import FileSource
from smarthome.signals.zone_names import parse_timezone

STEADY_RUN = 6  # this many equal spacings in a row set the step, which may change within a file
JITTER = 1.5  # a spacing of less than this many steps is no gap
HOURS_A_YEAR = (8760, 8784)
COMMON_YEAR, LEAP_YEAR = 2001, 2000  # label a typical year whose months come from many


@dataclass(frozen=True)
class FileClock:
    """The zone that a file's times are read in."""

    zone: tzinfo  # for stamps without an offset
    stated: str | None  # by the file itself
    account: str


@dataclass(frozen=True)
class Intervals:
    """Intervals in order of time. Rows that repeat a time are still among them."""

    rows: Array  # positions in the table
    starts_s: Array
    lengths_s: Array
    marks: str
    typical_year: bool


def choose_clock(table: Table, labels: Labels, option: str | None, home: str | None) -> FileClock:
    """Offsets and UTC in the time column come first, then the option, the header and the home."""
    given = parse_timezone(option) if option else None
    offset_s = labels.stamps.offset_s
    if offset_s is not None and not (np.isnan(offset_s) & ~np.isnan(labels.stamps.wall_s)).any():
        least_s, most_s = np.fmin.reduce(offset_s), np.fmax.reduce(offset_s)
        if least_s != most_s:
            return FileClock(
                UTC, None, f"{zone_name(least_s)} to {zone_name(most_s)} (in the stamps)"
            )
        return _stated_clock(zone_name(least_s), "in the stamps")
    heading = zone_in(" ".join(table.names[column] for column in labels.columns))
    if given and heading != "UTC":
        return FileClock(given, None, f"{option} (the timezone option)")
    column = zone_column(table)
    beside = None if column is None else zone_in("".join(table.samples[column][:1]))
    if stated := heading or beside or zone_in_titles(table.titles):
        return _stated_clock(stated, "in the header")
    if home:
        return FileClock(parse_timezone(home), None, f"{home} (the home's)")
    raise SmarthomeError(
        "its times have no zone. Set timezone to a name such as America/Chicago, "
        "to UTC, or to an offset such as -05:00 if the file keeps standard time all year."
    )


def _stated_clock(name: str, where: str) -> FileClock:
    return FileClock(parse_timezone(name), None if name == "UTC" else name, f"{name} ({where})")


def place_rows(
    table: Table, labels: Labels, clock: FileClock, source: FileSource, valued: Array, typical: bool
) -> Intervals:
    """Give an interval to each row with a time. `valued` says which rows have a value."""
    marks = _marks(labels, source)
    wall_s = labels.stamps.wall_s
    rows = np.flatnonzero(~np.isnan(wall_s))
    may_be_typical = typical or len(rows) in HOURS_A_YEAR
    in_one_year = _in_one_year(wall_s[rows], typical) if may_be_typical else None
    if in_one_year is not None:
        wall_s = wall_s.copy()
        wall_s[rows] = in_one_year
    spacing_s = np.diff(wall_s[rows[:10_000]])
    if np.count_nonzero(spacing_s < 0) > np.count_nonzero(spacing_s > 0):
        rows = rows[::-1]

    utc_s, at_end = _best_reading(_readings(labels, wall_s, rows, clock, marks), valued[rows])
    if (skipped := np.isnan(utc_s)).any():
        if (impossible := rows[skipped & valued[rows]]).size:
            raise table.unreadable(impossible, labels.columns, _skipped_by(clock))
        rows, utc_s = rows[~skipped], utc_s[~skipped]
    if (utc_s[1:] < utc_s[:-1]).any():
        order = np.argsort(utc_s, kind="stable")
        rows, utc_s = rows[order], utc_s[order]
    times_s = utc_s.astype(np.int64)
    lengths_s = _lengths_s(times_s, at_end, labels, rows, records_changes(table, labels))
    starts_s = times_s - lengths_s if at_end else times_s
    return Intervals(rows, starts_s, lengths_s, marks, in_one_year is not None)


def records_changes(table: Table, labels: Labels) -> bool:
    """Whether the table has a row for each change of value, as Home Assistant's history has."""
    return "changed" in table.names[labels.columns[0]].casefold()


def _skipped_by(clock: FileClock) -> str:
    return (
        f"is a time that the clock skips in {clock.account}. If the file keeps standard time or "
        "UTC all year, set timezone to its offset, such as -05:00, or to UTC"
    )


def _marks(labels: Labels, source: FileSource) -> str:
    if labels.marks == "unknown" and not source.stamps:
        raise SmarthomeError(
            "cannot tell whether its hours count from 0 or from 1. Set stamps=start or stamps=end."
        )
    if labels.exact:
        return "start"
    return source.stamps or labels.marks or "start"


def _in_one_year(wall_s: Array, declared: bool) -> Array | None:
    """Relabel a typical year, whose months come from different years, as one year."""
    if not declared and np.ptp(wall_s) < 367 * DAY_S:
        return None
    times = pd.DatetimeIndex(wall_s.astype(np.int64).astype("M8[s]"))
    has_leap_day = ((times.month == 2) & (times.day == 29)).any()
    if times.year.nunique() == 1 and times.is_leap_year[0] == has_leap_day:
        return wall_s
    year = LEAP_YEAR if has_leap_day else COMMON_YEAR
    days = pd.to_datetime({"year": year, "month": times.month, "day": times.day})
    moved_s = days.to_numpy("M8[s]").astype(float) + wall_s % DAY_S
    return moved_s if (np.diff(moved_s) > 0).all() else None


def _readings(
    labels: Labels, wall_s: Array, rows: Array, clock: FileClock, marks: str
) -> Iterator[tuple[Array, bool]]:
    """Each way that publishers label the days on which the clock changes, likeliest first.

    A reading is the times in UTC, and whether they are the ends of their intervals.
    """
    wall_s, at_end = wall_s[rows], marks == "end"
    offset_s = None if labels.stamps.offset_s is None else labels.stamps.offset_s[rows]

    def in_utc(readings_s: Array) -> Array:
        if offset_s is None:
            return to_utc_s(readings_s, clock.zone)
        if not np.isnan(offset_s).any():
            return readings_s - offset_s
        return np.where(np.isnan(offset_s), to_utc_s(readings_s, clock.zone), readings_s - offset_s)

    changes = np.isnan(fixed_offset_s(clock.zone))
    counted = None
    if labels.midnight_s is not None and changes:  # periods counted from midnight
        midnight_s = labels.midnight_s[rows]
        days_s, day = np.unique(midnight_s, return_inverse=True)
        first_s = to_utc_s(days_s, clock.zone)
        counted = first_s[day] + wall_s - midnight_s
        if (wall_s - midnight_s).max() > DAY_S:
            yield counted, at_end
    if at_end and changes:  # the start on the clock, plus one step
        step_s = _usual_step_s(np.abs(np.diff(wall_s)))
        if labels.midnight_s is None:
            yield in_utc(wall_s), True
        yield in_utc(wall_s - step_s) + step_s, True
    yield in_utc(wall_s), at_end
    if counted is not None:
        yield counted, at_end


def _best_reading(readings: Iterator[tuple[Array, bool]], valued: Array) -> tuple[Array, bool]:
    """The first reading in which every value has a time of its own, or else the very first."""
    tried = []
    for utc_s, at_end in readings:
        times_s = utc_s if valued.all() else utc_s[valued]
        if (times_s[1:] > times_s[:-1]).all():
            return utc_s, at_end
        if not np.isnan(times_s).any() and len(np.unique(times_s)) == len(times_s):
            return utc_s, at_end
        tried.append((utc_s, at_end))
    return tried[0]


def _usual_step_s(spacing_s: Array) -> int:
    """The commonest spacing, or the middle one where none is common. A lone row lasts an hour."""
    spacing_s = spacing_s[spacing_s > 0][:100_000]
    if not len(spacing_s):
        return HOUR_S
    steps_s, counts = np.unique(spacing_s, return_counts=True)
    common = 4 * counts.max() >= len(spacing_s)
    return int(steps_s[counts.argmax()] if common else np.median(spacing_s))


def _lengths_s(times_s: Array, at_end: bool, labels: Labels, rows: Array, held: bool) -> Array:
    """How long each row's value lasts. It never reaches into its neighbour's interval."""
    spacing_s = np.diff(times_s)
    if len(spacing_s) >= STEADY_RUN and spacing_s.min() == spacing_s.max() > 0:
        return np.full(len(times_s), spacing_s[0])
    is_new = np.append(True, spacing_s > 0)
    spacing_s = spacing_s[is_new[1:]]
    no_neighbour = np.iinfo(np.int64).max
    room_s = np.append(no_neighbour, spacing_s) if at_end else np.append(spacing_s, no_neighbour)
    if held:
        lengths_s = np.append(spacing_s, min(_usual_step_s(spacing_s), HOUR_S))
    else:
        steps_s = _local_steps_s(room_s, _usual_step_s(spacing_s))
        lengths_s = np.where(room_s < JITTER * steps_s, room_s, steps_s)
    if not at_end and (stated_s := labels.read_lengths_s()) is not None:
        stated_s = stated_s[rows[is_new]]
        stated_s = np.where(stated_s % 300 >= 240, np.ceil(stated_s / 300) * 300, stated_s)  # 00:59
        lengths_s = np.where(stated_s > 0, np.minimum(stated_s, room_s), lengths_s)
    return lengths_s.astype(np.int64)[np.cumsum(is_new) - 1]


def _local_steps_s(room_s: Array, usual_s: int) -> Array:
    """Each row's step: the spacing of the latest steady run of rows."""
    firsts = np.flatnonzero(np.append(True, room_s[1:] != room_s[:-1]))
    counts = np.diff(firsts, append=len(room_s))
    steady = counts >= STEADY_RUN
    if not steady.any():
        return np.full(len(room_s), usual_s)
    latest = np.maximum.accumulate(np.where(steady, np.arange(len(firsts)), steady.argmax()))
    return room_s[firsts[latest]].repeat(counts)
