"""Which columns of a table give its times, and what they say."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from smarthome.errors import SmarthomeError
from smarthome.schema import Array
from smarthome.signals.reading.dates import Stamps, from_epoch, is_clock, parse_clocks, parse_dates
from smarthome.signals.reading.table import TIME_WORDS, Table, is_time_cell
from smarthome.signals.reading.zones import ZONE, stamp_offset_s, words, zone_in
from smarthome.signals.signal import DAY_S, HOUR_S
from smarthome.signals.sources import FileSource

START_WORDS = {"start", "starting", "begin", "beginning", "from", "von", "anfang", "début", "hb"}
END_WORDS = {"end", "ending", "to", "until", "till", "bis", "ende", "fin", "he"}
BOOKKEEPING_WORDS = {"created", "updated", "published", "publish", "issued", "modified", "reset"}
HOUR_WORDS = {"hour", "hours", "hr", "he", "hb", "h", "stunde", "heure", "hora", "ora", "uur"}
PERIOD_WORDS = {"period", "periodo", "interval", "slot", "sp"}
CLOCK_WORDS = HOUR_WORDS | PERIOD_WORDS | START_WORDS | END_WORDS | {"time", "zeit", "uhrzeit"}
FILLER_WORDS = {"delivery", "settlement", "trading", "opr", "local", "of", "day", "number", "utc"}
COUNT = re.compile(r"(?:HE? ?)?(\d+)(?:[.,]0+)?[abxABX* ]*")  # 2B or 02X is the repeated hour
ZONE_NAME = re.compile(r"(time ?zone|zeitzone|tz|utc offset)\b")
DATE_PARTS = ({"year", "yr", "jahr"}, {"month", "mo", "mon", "monat"}, {"day", "dy", "tag"})


@dataclass(frozen=True)
class Labels:
    """The times that rows are labelled with, before any zone is applied."""

    stamps: Stamps
    columns: list[int]  # that were read
    related: list[int]  # that hold times of any kind, and so no values
    marks: str | None = None  # start, end or unknown, if the file says which end a label marks
    exact: bool = False  # the labels are starts, whatever the stamps option says
    midnight_s: Array | None = None  # if hours or periods are numbered: each row's day
    read_lengths_s: Callable[[], Array | None] = lambda: None  # put off, as it is seldom needed


def read_labels(table: Table, source: FileSource) -> Labels:
    dated = [n for n in range(len(table.names)) if _holds_dates(table, n)]
    clocks = [n for n in range(len(table.names)) if n not in dated and _holds_clocks(table, n)]
    if source.time_column is not None:
        chosen = table.find(source.time_column, "time_column")
        if chosen in clocks:
            clocks = [chosen]
        else:
            dated = [chosen, *(n for n in dated if n != chosen)]
    if dated:
        column = dated[0] if source.time_column else _best_column(table, dated, source)
        labels = Labels(
            parse_dates(table.cells[column], source.day_first), [column], dated + clocks
        )
    else:
        labels = _from_date_parts(table, clocks)
    if clocks and _is_whole_days(labels.stamps.wall_s):
        labels = _with_time_of_day(table, labels, clocks)
    elif dated:
        ends = [n for n in dated if _marks(table.names[n]) == "end"]
        labels = _with_ends(table, labels, ends, lambda c: parse_dates(c, source.day_first))
    return _with_zone_column(table, labels)


def _mostly(cells: list[str], test: Callable[[str], object]) -> bool:
    return 2 * sum(bool(test(cell)) for cell in cells[:20]) >= len(cells[:20]) > 0


def _holds_dates(table: Table, column: int) -> bool:
    """Plain numbers count only first in the row or under a name for time: they may be ids."""
    cells, name = table.samples[column], table.names[column]
    if not _mostly(cells, lambda cell: re.fullmatch(r"\d+(\.\d+)?", cell)):
        return _mostly(cells, is_time_cell)
    if (TIME_WORDS | START_WORDS | END_WORDS).intersection(words(name)):
        numbers = pd.to_numeric(cells, errors="coerce").astype(float)
        return _mostly(cells, is_time_cell) or from_epoch(numbers) is not None
    return column == 0 and _mostly(cells, is_time_cell)


def _holds_clocks(table: Table, column: int) -> bool:
    cells, name = table.samples[column], set(words(table.names[column]))
    if _mostly(
        cells, lambda cell: re.search(r"\d:\d|\d\s*[-–]\s*\d|[ap]m$", cell) and is_clock(cell)
    ):
        return True
    rest = {word for word in name - CLOCK_WORDS - FILLER_WORDS if not zone_in(word)}
    return (
        bool(name & CLOCK_WORDS)
        and not rest
        and _mostly(cells, lambda c: COUNT.fullmatch(c) or is_clock(c))
    )


def _marks(name: str) -> str | None:
    found = set(words(name))
    return "start" if found & START_WORDS else "end" if found & END_WORDS else None


def _best_column(table: Table, dated: list[int], source: FileSource) -> int:
    """Prefer a time that is about the value, has a time of day, is a start, and is in UTC."""

    def merit(column: int) -> tuple[bool, ...]:
        name, cell = table.names[column], table.samples[column][0]
        return (
            not BOOKKEEPING_WORDS.intersection(words(name)),
            table.cells[column].head(1000).nunique() > 1 and len(cell) >= 10 + ("-" in cell),
            _marks(name) != "end",
            zone_in(name) == "UTC" or cell.isdigit() or bool(re.search(rf":\d\d ?{ZONE}$", cell)),
            _marks(name) == "start",
        )

    if len(dated) == 1:
        return dated[0]
    best, *rivals = [n for n in dated if merit(n) == max(map(merit, dated))]
    for rival in rivals:
        ours, theirs = (parse_dates(table.cells[n], source.day_first) for n in (best, rival))
        if not _same_or_next(ours, theirs):
            raise SmarthomeError(
                f"has several columns of times. Set time_column to one of: {table.listed(dated)}."
            )
    return best


def _same_or_next(ours: Stamps, theirs: Stamps) -> bool:
    """Whether another column gives the same moments, or the ends of their intervals."""
    our_s, their_s = (s.wall_s - (0 if s.offset_s is None else s.offset_s) for s in (ours, theirs))
    lead_s = pd.Series(their_s - our_s).dropna().median()
    return lead_s == 0 or lead_s in np.abs(np.diff(our_s))


def _named(table: Table, names: set[str]) -> int | None:
    return next((n for n, name in enumerate(table.names) if " ".join(words(name)) in names), None)


def _numbers(table: Table, column: int) -> Array:
    return pd.to_numeric(table.cells[column], errors="coerce").to_numpy(float)


def _from_date_parts(table: Table, clocks: list[int]) -> Labels:
    columns = [n for names in DATE_PARTS if (n := _named(table, names)) is not None]
    if len(columns) < len(DATE_PARTS):
        found = table.listed(range(min(len(table.names), 12)))
        raise SmarthomeError(f"has no column of dates among {found}. Set time_column if it has.")
    year, month, day = (_numbers(table, column) for column in columns)
    days = pd.to_datetime({"year": year, "month": month, "day": day}, errors="coerce")
    return Labels(parse_dates(days, None), columns, columns + clocks)


def _is_whole_days(wall_s: Array) -> bool:
    return not (wall_s[:1000] % DAY_S > 0).any()


def _with_time_of_day(table: Table, days: Labels, clocks: list[int]) -> Labels:
    def demerit(column: int) -> tuple[bool, bool]:
        name = table.names[column]
        is_count = _mostly(table.samples[column], COUNT.fullmatch)
        return is_count and not HOUR_WORDS.intersection(words(name)), _marks(name) == "end"

    column = min(clocks, key=demerit)
    labels = replace(days, columns=[*days.columns, column])
    if _mostly(table.samples[column], COUNT.fullmatch):
        return _with_numbered_hours(table, labels, [n for n in clocks if n != column])
    clock = parse_clocks(table.cells[column])
    labels = replace(labels, stamps=replace(clock, wall_s=days.stamps.wall_s + clock.wall_s))
    if np.nanmax(clock.wall_s, initial=0) == DAY_S and not (clock.wall_s == 0).any():
        return replace(labels, marks="end")
    ends = [n for n in clocks if _marks(table.names[n]) == "end"]
    return _with_ends(table, labels, ends, parse_clocks)


def _with_ends(
    table: Table, labels: Labels, ends: list[int], parse: Callable[[pd.Series], Stamps]
) -> Labels:
    """Note which end of its interval a label marks, and the lengths if both ends are given."""
    column, stamps = labels.columns[-1], labels.stamps
    if stamps.length_s is not None:
        return replace(labels, marks="start", exact=True, read_lengths_s=lambda: stamps.length_s)
    if not ends or column in ends:
        return replace(labels, marks=_marks(table.names[column]))
    zone = zone_in(table.names[column])
    end = min(ends, key=lambda n: zone_in(table.names[n]) != zone)

    def read_lengths_s() -> Array:
        lengths_s = parse(table.cells[end]).wall_s - stamps.wall_s
        return lengths_s % DAY_S if parse is parse_clocks else lengths_s

    return replace(labels, marks="start", exact=True, read_lengths_s=read_lengths_s)


def _with_numbered_hours(table: Table, days: Labels, other_clocks: list[int]) -> Labels:
    """Hours 0 to 23 or 1 to 24, periods 1 to 48 and the like, or times such as 1330."""
    column, midnight_s = days.columns[-1], days.stamps.wall_s
    name, cells = table.names[column], table.cells[column]
    if cells.dtype.kind not in "iuf":
        cells = cells.astype(str).str.extract(f"^{COUNT.pattern}$")[0]
    numbers = np.where(np.isnan(midnight_s), np.nan, cells.to_numpy(float, na_value=np.nan))
    if np.isnan(numbers).all():
        return replace(days, stamps=Stamps(numbers))
    least, most = np.nanmin(numbers), np.nanquantile(numbers, 0.999, method="higher")
    if np.count_nonzero(numbers > 300) > 1:
        clock_s = np.where(numbers % 100 < 60, numbers // 100 * HOUR_S + numbers % 100 * 60, np.nan)
        marks = "end" if most == 2400 and least > 0 else _marks(name)
        return replace(days, stamps=Stamps(midnight_s + clock_s), marks=marks)
    period_s = HOUR_S if HOUR_WORDS.intersection(words(name)) else _period_s(name, most)
    valid = (numbers >= 0) & (numbers * period_s <= DAY_S + HOUR_S) & (numbers % 1 == 0)
    wall_s = midnight_s + np.where(valid, numbers, np.nan) * period_s
    counts_from_one = least > 0 and (most * period_s >= DAY_S or period_s < HOUR_S)
    marks = "end" if counts_from_one else "start" if least == 0 else _marks(name) or "unknown"
    labels = replace(days, stamps=Stamps(wall_s), marks=marks, midnight_s=midnight_s)
    return _with_parts_of_hours(table, labels, other_clocks) if period_s == HOUR_S else labels


def _period_s(name: str, most: float) -> int:
    """The length of a day's numbered periods, from how many there are."""
    for period_s in (HOUR_S, 1800, 900, 600, 300):
        if abs(most * period_s - DAY_S) <= HOUR_S:
            return period_s
    raise SmarthomeError(f"the periods in '{name}' go up to {most:g}, which is not a whole day.")


def _with_parts_of_hours(table: Table, hours: Labels, other_clocks: list[int]) -> Labels:
    """Add a column of minutes, or of intervals that count from 1 within each hour."""
    column = _named(table, {"minute", "minutes", "min"})
    if column is not None:
        within_s = 60 * _numbers(table, column)
    else:
        counts = {n: _numbers(table, n) for n in other_clocks}
        column = next((n for n, c in counts.items() if np.fmax.reduce(c) in (2, 4, 12)), None)
        if column is None:
            return hours
        within_s = (counts[column] - 1) * HOUR_S / np.nanmax(counts[column])
    if hours.marks == "unknown":
        return hours
    wall_s = hours.stamps.wall_s + within_s - HOUR_S * (hours.marks == "end")
    columns, related = [*hours.columns, column], [*hours.related, column]
    return replace(
        hours, stamps=Stamps(wall_s), marks="start", exact=True, columns=columns, related=related
    )


def zone_column(table: Table) -> int | None:
    labelled = (n for n, name in enumerate(table.names) if ZONE_NAME.match(" ".join(words(name))))
    return next(labelled, None)


def _with_zone_column(table: Table, labels: Labels) -> Labels:
    """Take offsets from a column of zones, such as EDT and EST."""
    column = zone_column(table)
    if column is None or labels.stamps.offset_s is not None:
        return labels
    codes, zones = pd.factorize(table.cells[column].astype(str))
    offset_s = np.array([*map(stamp_offset_s, zones), np.nan])[codes]
    stamps = replace(labels.stamps, offset_s=offset_s)
    return replace(labels, stamps=stamps, related=[*labels.related, column])
