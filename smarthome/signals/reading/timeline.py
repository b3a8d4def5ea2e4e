"""From the labels of rows to intervals in UTC: zones, clock changes, order and lengths."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo

import numpy as np
import pandas as pd

from smarthome.errors import SmarthomeError
from smarthome.schema import Array
from smarthome.signals.reading.dates import marks_in
from smarthome.signals.reading.table import Table
from smarthome.signals.reading.time_columns import Labels, zone_column
from smarthome.signals.reading.zones import (
    fixed_offset_s,
    to_utc_s,
    zone_in,
    zone_in_titles,
    zone_name,
)
from smarthome.signals.signal import DAY_S, HOUR_S, to_seconds, utc_index
from smarthome.signals.zone_names import parse_timezone

STEADY_RUN = 6  # this many equal spacings in a row set the step, which may change within a file
JITTER = 1.5  # a spacing of less than this many steps is no gap
FEWEST_HINTING_ROWS = 12
MOST_TYPICAL_ROWS = 367 * 1440
ENDING_IN_TITLE = re.compile(
    r"(?i)(hour|interval|period)[ -]end|\bend of (\w+ )?(hour|inter|period)"
)
COMMON_YEAR, LEAP_YEAR = 2001, 2000  # label a typical year whose months come from many


@dataclass(frozen=True)
class FileClock:
    """The zone that a file's times are read in."""

    zone: tzinfo  # for stamps without an offset
    stated: str | None  # by the file itself
    account: str
    in_stamps: bool = False  # so the timezone option cannot change it


@dataclass(frozen=True)
class Intervals:
    """Intervals in order of time. Rows that repeat a time are still among them."""

    rows: Array  # positions in the table
    starts_s: Array
    lengths_s: Array
    moments_s: Array  # when a meter's total in the row was read

    def only(self, kept: Array) -> "Intervals":
        return self if kept.all() else Intervals(*(part[kept] for part in vars(self).values()))


def choose_clock(table: Table, labels: Labels, option: str | None, home: str | None) -> FileClock:
    """Offsets and UTC in the time column come first, then the option, the header and the home."""
    given = parse_timezone(option) if option else None
    offset_s = labels.stamps.offset_s
    if offset_s is not None and not (np.isnan(offset_s) & ~np.isnan(labels.stamps.wall_s)).any():
        least_s, most_s = np.fmin.reduce(offset_s), np.fmax.reduce(offset_s)
        if least_s == most_s:
            return replace(_stated_clock(zone_name(least_s), "in the stamps"), in_stamps=True)
        account = f"{zone_name(least_s)} to {zone_name(most_s)} (in the stamps)"
        return FileClock(UTC, None, account, in_stamps=True)
    heading = zone_in(" ".join(table.names[column] for column in labels.columns))
    if given and heading != "UTC":
        return FileClock(given, None, f"{option} (the timezone option)")
    column = zone_column(table)
    beside = None if column is None else zone_in("".join(table.samples[column][:1]))
    if stated := heading or beside or zone_in_titles(table):
        return replace(_stated_clock(stated, "in the header"), in_stamps=heading == "UTC")
    if home:
        return FileClock(parse_timezone(home), None, f"{home} (the home's)")
    raise SmarthomeError(
        "its times have no zone. Set timezone to a name such as America/Chicago, "
        "to UTC, or to an offset such as -05:00 if the file keeps standard time all year."
    )


def _stated_clock(name: str, where: str) -> FileClock:
    return FileClock(parse_timezone(name), None if name == "UTC" else name, f"{name} ({where})")


def choose_marks(labels: Labels, option: str | None) -> str:
    if labels.marks == "unknown" and not option:
        raise SmarthomeError(
            "cannot tell whether its hours count from 0 or from 1. Set stamps=start or stamps=end."
        )
    return "start" if labels.exact else option or labels.marks or "start"


def check_marks(table: Table, labels: Labels, rows: Array, local_zone: str | None) -> None:
    """Ask for `stamps` where the file does not say what its times mark, but hints at ends."""
    if not labels.held:
        hint = None if labels.marks else _hint_of_ends(table, labels, local_zone)
    elif hourly := _leading_hours(np.sort(labels.stamps.wall_s[rows])):
        hint = (
            f"its first {hourly} rows are hourly statistics, which Home Assistant stamps at "
            "their end in exports since late 2025, and at their start before"
        )
    else:
        return
    if hint:
        raise SmarthomeError(
            f"its times may be the ends of their intervals: {hint}. "
            "Set stamps=end if they are, or stamps=start if not."
        )


def _hint_of_ends(table: Table, labels: Labels, local_zone: str | None) -> str | None:
    if any(ENDING_IN_TITLE.search(cell) for row in table.titles for cell in row):
        return "a title speaks of their ends"
    wall_s, offset_s = labels.stamps.wall_s, labels.stamps.offset_s
    step_s = _usual_step_s(np.abs(np.diff(wall_s[:100_000])))
    ends_s = np.array([np.fmin.reduce(wall_s), np.fmax.reduce(wall_s)]).round()
    if np.ptp(ends_s) < FEWEST_HINTING_ROWS * step_s or step_s > HOUR_S:
        return None
    clocks = [ends_s := _rounded_up(ends_s) if step_s >= 300 else ends_s]
    if local_zone and offset_s is not None and not offset_s[0]:  # stamps in UTC of local days
        local = utc_index(ends_s.astype(np.int64)).tz_convert(parse_timezone(local_zone))
        clocks.append(to_seconds(local.tz_localize(None)))
    firsts_s, lasts_s = np.transpose(clocks) % DAY_S
    late_firsts, late_lasts = np.sum(firsts_s == step_s), np.sum(lasts_s == 0)
    if late_firsts + late_lasts <= np.sum(firsts_s == 0) + np.sum(lasts_s == DAY_S - step_s):
        return None
    return "the first is one step after midnight" if late_firsts else "the last is at midnight"


def in_one_year(labels: Labels, marks: str, declared: bool | None) -> Labels | None:
    """A typical year's labels moved into one year. Its months come from different years."""
    early_s = int(marks == "end")  # 24:00 belongs to the day that it ends
    if not declared and len(labels.stamps.wall_s) > MOST_TYPICAL_ROWS:
        return None
    timed = ~np.isnan(labels.stamps.wall_s)
    wall_s = labels.stamps.wall_s[timed] - early_s
    covered_days = len(wall_s) * _usual_step_s(np.abs(np.diff(wall_s[:1000]))) / DAY_S
    is_mixed = 350 < covered_days < 367 < np.ptp(wall_s) / DAY_S
    if not (is_mixed if declared is None else declared):
        return None
    times = pd.DatetimeIndex(wall_s.astype(np.int64).astype("M8[s]"))
    has_leap_day = ((times.month == 2) & (times.day == 29)).any()
    if times.year.nunique() == 1 and times.is_leap_year[0] == has_leap_day:
        return labels
    year = LEAP_YEAR if has_leap_day else COMMON_YEAR
    days = pd.to_datetime({"year": year, "month": times.month, "day": times.day})
    moved_s = np.full(len(timed), np.nan)
    moved_s[timed] = days.to_numpy("M8[s]").astype(float) + wall_s % DAY_S + early_s
    if pd.Index(moved_s[timed]).is_unique:
        return replace(labels, stamps=replace(labels.stamps, wall_s=moved_s), midnight_s=None)
    if declared:
        raise SmarthomeError("typical_year=true needs each time of the year once at most.")
    return None


def place_rows(
    table: Table, labels: Labels, clock: FileClock, marks: str, rows: Array, valued: Array
) -> Intervals:
    """Give an interval to each of some rows with a time. `valued` says which have a value."""
    spacing_s = np.diff(labels.stamps.wall_s[rows[:10_000]])
    if np.count_nonzero(spacing_s < 0) > np.count_nonzero(spacing_s > 0):
        rows = rows[::-1]
    utc_s = _best_reading(_readings(labels, rows, valued, clock.zone, marks == "end"), valued[rows])
    if (skipped := np.isnan(utc_s)).any():
        if (impossible := rows[skipped & valued[rows]]).size:
            cause = (
                f"is a time that the clock skips in {clock.account}. If the file keeps standard "
                "time or UTC all year, set timezone to its offset, such as -05:00, or to UTC"
            )
            raise table.unreadable(impossible, labels.columns, cause)
        rows, utc_s = rows[~skipped], utc_s[~skipped]
    if (utc_s[1:] < utc_s[:-1]).any():
        order = np.argsort(utc_s, kind="stable")
        rows, utc_s = rows[order], utc_s[order]
    times_s = utc_s.round().astype(np.int64)
    if labels.held:
        return _held_states(rows, times_s, _leading_hours(utc_s), marks)
    if not labels.exact and _has_coarser_step(times_s, valued[rows]):
        rows, times_s = rows[valued[rows]], times_s[valued[rows]]
    lengths_s = _lengths_s(times_s, marks == "end", labels, rows)
    starts_s = times_s if marks == "start" else times_s - lengths_s // (1 + (marks == "centre"))
    names_start = labels.exact or marks_in(table.names[labels.columns[-1]]) == "start"
    return Intervals(rows, starts_s, lengths_s, starts_s + lengths_s if names_start else times_s)


def _leading_hours(times_s: Array) -> int:
    """How many rows of a history are hourly means: those at its start that are on the hour."""
    count = int(np.append(times_s % HOUR_S == 0, False).argmin())
    return count if np.count_nonzero(np.diff(times_s[:count]) == HOUR_S) > 1 else 0


def _held_states(rows: Array, times_s: Array, hourly: int, marks: str) -> Intervals:
    """A state holds until the next change. Hourly means come before the changes."""
    spacing_s = np.diff(times_s)
    lengths_s = np.append(spacing_s, min(_usual_step_s(spacing_s), HOUR_S))
    starts_s, moments_s = times_s.copy(), times_s.copy()
    if marks == "end":
        starts_s[:hourly], lengths_s[:hourly] = times_s[:hourly] - HOUR_S, HOUR_S
    moments_s[:hourly] = starts_s[:hourly] + np.minimum(lengths_s[:hourly], HOUR_S)
    return Intervals(rows, starts_s, lengths_s, moments_s)


def _has_coarser_step(times_s: Array, valued: Array) -> bool:
    """Whether a column has values only in every so many rows, beside a finer one."""
    if valued.all() or len(spacing_s := np.diff(times_s[valued])) < 2:
        return False
    step_s = _usual_step_s(spacing_s)
    return step_s > _usual_step_s(np.diff(times_s)) and not (spacing_s % step_s).any()


def _readings(
    labels: Labels, rows: Array, valued: Array, zone: tzinfo, at_end: bool
) -> Iterator[Array]:
    """The times in UTC, by each way that publishers label a change of clock, likeliest first."""
    wall_s = labels.stamps.wall_s[rows]
    offset_s = np.nan if labels.stamps.offset_s is None else labels.stamps.offset_s[rows]

    def in_utc(readings_s: Array) -> Array:
        if not np.isnan(offset_s).any():
            return readings_s - offset_s
        return np.where(np.isnan(offset_s), to_utc_s(readings_s, zone), readings_s - offset_s)

    changes = np.isnan(fixed_offset_s(zone))
    counted = None
    if labels.midnight_s is not None and changes:  # periods counted from midnight
        midnight_s = labels.midnight_s[rows]
        days_s, day = np.unique(midnight_s, return_inverse=True)
        counted = to_utc_s(days_s, zone)[day] + wall_s - midnight_s
        if _counts_on(labels, valued, zone, at_end):
            yield counted
    if at_end and changes:  # the start on the clock, plus one step
        step_s = _usual_step_s(np.abs(np.diff(wall_s)))
        if labels.midnight_s is None:
            yield in_utc(wall_s)
        yield in_utc(wall_s - step_s) + step_s
    yield in_utc(wall_s)
    if counted is not None:
        yield counted


def _counts_on(labels: Labels, valued: Array, zone: tzinfo, at_end: bool) -> bool:
    """Whether any register has a 25th hour, or a value in the hour that the clock skips."""
    wall_s = labels.stamps.wall_s
    if np.nanmax(wall_s - labels.midnight_s) > DAY_S - (not at_end):
        return True
    return bool(np.isnan(to_utc_s(wall_s[valued & ~np.isnan(wall_s)] - at_end, zone)).any())


def _best_reading(readings: Iterator[Array], valued: Array) -> Array:
    """The first reading in which every value has a time of its own, or else the very first."""
    tried = []
    for utc_s in readings:
        times_s = utc_s[valued]
        if (np.diff(times_s) > 0).all() or (np.diff(np.sort(times_s)) > 0).all():
            return utc_s
        tried.append(utc_s)
    return tried[0]


def _usual_step_s(spacing_s: Array) -> int:
    """The commonest spacing, or the middle one where none is common. A lone row lasts an hour."""
    spacing_s = spacing_s[spacing_s >= 1][:100_000].round()
    if not len(spacing_s):
        return HOUR_S
    steps_s, counts = np.unique(spacing_s, return_counts=True)
    common = 4 * counts.max() >= len(spacing_s)
    return int(steps_s[counts.argmax()] if common else np.median(spacing_s))


def _lengths_s(times_s: Array, at_end: bool, labels: Labels, rows: Array) -> Array:
    """How long each row's value lasts. It never reaches into its neighbour's interval."""
    spacing_s = np.diff(times_s)
    if len(spacing_s) >= STEADY_RUN and 0 < spacing_s.min() == spacing_s.max() <= HOUR_S:
        return np.full(len(times_s), spacing_s[0])
    is_new = np.append(True, spacing_s > 0)
    spacing_s = spacing_s[is_new[1:]]
    no_neighbour = np.iinfo(np.int64).max
    room_s = np.append(no_neighbour, spacing_s) if at_end else np.append(spacing_s, no_neighbour)
    others_s = spacing_s if len(spacing_s) > 1 else np.diff(np.unique(labels.stamps.wall_s))
    steps_s = _local_steps_s(room_s, _usual_step_s(others_s))
    lengths_s = np.where(room_s < JITTER * steps_s, room_s, steps_s)
    if not at_end and (stated_s := labels.read_lengths_s()) is not None:
        stated_s = _rounded_up(stated_s[rows[is_new]])
        lengths_s = np.where(stated_s > 0, np.minimum(stated_s, room_s), lengths_s)
    return lengths_s.astype(np.int64)[np.cumsum(is_new) - 1]


def _rounded_up(seconds: Array) -> Array:
    """An interval that ends at 00:59 or 00:59:59 ends at 01:00."""
    return np.where(seconds % 300 >= 240, np.ceil(seconds / 300) * 300, seconds)


def _local_steps_s(room_s: Array, usual_s: int) -> Array:
    """Each row's step: the spacing of the latest steady run of rows."""
    firsts = np.flatnonzero(np.append(True, room_s[1:] != room_s[:-1]))
    counts = np.diff(firsts, append=len(room_s))
    steady = counts >= STEADY_RUN
    if not steady.any():
        return np.full(len(room_s), usual_s)
    latest = np.maximum.accumulate(np.where(steady, np.arange(len(firsts)), steady.argmax()))
    return room_s[firsts[latest]].repeat(counts)
