"""Which columns of a table give its times, and what they say."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from smarthome.errors import SmarthomeError
from smarthome.schema import Array
from smarthome.signals.reading import dates
from smarthome.signals.reading.dates import END_WORDS, START_WORDS, Stamps, marks_in, parse_dates
from smarthome.signals.reading.table import Table
from smarthome.signals.reading.units import POWER
from smarthome.signals.reading.zones import stamp_offset_s, words, zone_in
from smarthome.signals.signal import DAY_S, HOUR_S
from smarthome.signals.sources import FileSource

BOOKKEEPING_WORDS = {"created", "updated", "published", "publish", "issued", "modified", "reset"}
HOUR_WORDS = {"hour", "hours", "hr", "he", "hb", "h", "stunde", "heure", "hora", "ora", "uur"}
PERIOD_WORDS = {"period", "periodo", "interval", "slot", "sp"}
CLOCK_WORDS = HOUR_WORDS | PERIOD_WORDS | START_WORDS | END_WORDS | {"time", "zeit", "uhrzeit"}
FILLER_WORDS = {"delivery", "settlement", "trading", "opr", "local", "of", "day", "number", "utc"}
COUNT = re.compile(r"(?:HE? ?)?(\d+)(?:[.,]0+)?[abxABX* ]*")  # 2B or 02X is the repeated hour
PLAINLY_CLOCK = re.compile(r"\d:\d|\d\s*[-–]\s*\d|[ap]m$", re.IGNORECASE)
ZONE_NAME = re.compile(r"(time ?zone|zeitzone|tz|utc offset)\b")
DATE_PARTS = ({"year", "yr", "jahr"}, {"month", "mo", "mon", "monat"}, {"day", "dy", "tag"})

Parser = Callable[[int], Stamps]  # reads a column


@dataclass(frozen=True)
class Labels:
    """The times that rows are labelled with, before any zone is applied."""

    stamps: Stamps
    columns: list[int]  # that were read
    related: list[int]  # that hold times of any kind, and so no values
    marks: str | None = None  # start, centre, end or unknown, if the file says what labels mark
    exact: bool = False  # the labels are starts, whatever the stamps option says
    held: bool = False  # a row for each change of value, as in Home Assistant's history
    midnight_s: Array | None = None  # if hours or periods are numbered: each row's day
    read_lengths_s: Callable[[], Array | None] = lambda: None  # put off, as it is seldom needed


def read_labels(table: Table, source: FileSource) -> Labels:
    def parse(column: int) -> Stamps:
        return parse_dates(table.cells[column], source.day_first, source.time_format)

    dated = [n for n in table.cells if _holds_dates(table, n, source.time_format)]
    clocks = [n for n in table.cells if n not in dated and _holds_clocks(table, n)]
    chosen = table.find(source.time_column, "time_column") if source.time_column else None
    related = dated + clocks
    if chosen in clocks:
        clocks, chosen = [chosen], None
    if chosen is None and not dated:
        labels = _from_date_parts(table, related, source.time_format)
    else:
        column = _best_column(table, dated, bool(clocks), parse) if chosen is None else chosen
        labels = Labels(parse(column), [column], [*related, column])
    if clocks and _is_whole_days(labels.stamps.wall_s):
        labels = _with_time_of_day(table, labels, clocks)
    elif len(labels.columns) == 1:
        labels = _with_ends(table, labels, dated, parse)
    labels = replace(labels, held="changed" in table.names[labels.columns[0]].casefold())
    return _with_zone_column(table, _with_late_midnights(labels))


def _mostly(cells: list[str], test: Callable[[str], object]) -> bool:
    return 2 * sum(bool(test(cell)) for cell in cells[:20]) >= len(cells[:20]) > 0


def _holds_dates(table: Table, column: int, spelling: str | None) -> bool:
    """Plain numbers count only first in the row or under a name for time: they may be ids."""
    cells, name = table.samples[column], table.names[column]
    if spelling:
        read = parse_dates(table.cells[column].head(20), None, spelling)
        return not np.isnan(read.wall_s).all()
    if not _mostly(cells, lambda cell: re.fullmatch(r"\d+(\.\d+)?", cell)):
        return _mostly(cells, dates.is_time_cell)
    if (dates.TIME_WORDS | START_WORDS | END_WORDS) & set(words(name)) and not POWER.search(name):
        numbers = pd.to_numeric(cells, errors="coerce").astype(float)
        return _mostly(cells, dates.is_time_cell) or dates.from_epoch(numbers) is not None
    return column == 0 and _mostly(cells, dates.is_time_cell)


def _holds_clocks(table: Table, column: int) -> bool:
    cells, name = table.samples[column], set(words(table.names[column]))
    if _mostly(cells, lambda cell: PLAINLY_CLOCK.search(cell) and dates.is_clock(cell)):
        return True
    rest = {word for word in name - CLOCK_WORDS - FILLER_WORDS if not zone_in(word)}
    named = bool(name & CLOCK_WORDS) and not rest
    return named and _mostly(cells, lambda cell: COUNT.fullmatch(cell) or dates.is_clock(cell))


def _best_column(table: Table, dated: list[int], has_clocks: bool, parse: Parser) -> int:
    """Prefer a time that is about the value, has a time of day, is a start, and is in UTC."""

    def head(column: int) -> Stamps:
        orders = (parse_dates(table.cells[column].head(1000), first) for first in (True, False))
        return min(orders, key=lambda stamps: np.isnan(stamps.wall_s).sum())

    heads = {n: head(n) for n in dated if dated[1:]}

    def merit(column: int) -> tuple[bool, ...]:
        name, wall_s = table.names[column], heads[column].wall_s
        is_days, varies = _is_whole_days(wall_s), len(pd.unique(wall_s)) > 1
        # In a file of one day, only the end's date changes.
        agreeing = sum(np.mean(wall_s == other.wall_s) > 0.5 for other in heads.values())
        return (
            not BOOKKEEPING_WORDS.intersection(words(name)),
            has_clocks if is_days else varies,
            marks_in(name) != "end",
            not is_days,
            varies or agreeing > 1,
            zone_in(name) == "UTC" or heads[column].offset_s is not None,
            marks_in(name) == "start",
        )

    merits = {n: merit(n) if dated[1:] else () for n in dated}
    best, *rivals = [n for n in dated if merits[n] == max(merits.values())]
    if not all(_same_or_next(parse(best), parse(rival)) for rival in rivals):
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


def _from_date_parts(table: Table, related: list[int], spelling: str | None) -> Labels:
    columns = [n for names in DATE_PARTS if (n := _named(table, names)) is not None]
    if len(columns) < len(DATE_PARTS):
        if any(row[2:] and all(map(dates.is_dated, row[1:3])) for row in table.titles):
            raise SmarthomeError("has a column for each day. Transpose it, to a row for each day.")
        found = table.listed(range(min(len(table.names), 12)))
        raise SmarthomeError(
            f"has no column of dates{f' that fit {spelling}' if spelling else ''} among {found}. "
            "If it has, set time_format to their spelling, such as '%d/%m/%Y %H:%M'."
        )
    year, month, day = (_numbers(table, column) for column in columns)
    days = pd.to_datetime({"year": year, "month": month, "day": day}, errors="coerce")
    return Labels(parse_dates(days, None), columns, columns + related)


def _is_whole_days(wall_s: Array) -> bool:
    return not (wall_s[:1000] % DAY_S > 0).any()


def _with_time_of_day(table: Table, days: Labels, clocks: list[int]) -> Labels:
    ends_dated = marks_in(table.names[days.columns[0]]) == "end"

    def demerit(column: int) -> tuple[bool, bool]:
        name = table.names[column]
        is_count = _mostly(table.samples[column], COUNT.fullmatch)
        is_end = marks_in(name) == "end"
        return is_count and not HOUR_WORDS.intersection(words(name)), is_end != ends_dated

    column = min(clocks, key=demerit)
    labels = replace(days, columns=[*days.columns, column])
    if _mostly(table.samples[column], COUNT.fullmatch):
        return _with_numbered_hours(table, labels, [n for n in clocks if n != column])
    clock = dates.parse_clocks(table.cells[column])
    labels = replace(labels, stamps=replace(clock, wall_s=days.stamps.wall_s + clock.wall_s))
    if np.nanmax(clock.wall_s, initial=0) == DAY_S and not (clock.wall_s == 0).any():
        return replace(labels, marks="end")
    labels = _with_ends(table, labels, clocks, lambda n: dates.parse_clocks(table.cells[n]))
    return replace(labels, marks=labels.marks or ("end" if ends_dated else None))


def _with_ends(table: Table, labels: Labels, others: list[int], parse: Parser) -> Labels:
    """Note which end of its interval a label marks, and the lengths if both ends are given."""
    column, stamps = labels.columns[-1], labels.stamps
    if stamps.length_s is not None:
        return replace(labels, marks="start", exact=True, read_lengths_s=lambda: stamps.length_s)
    ends = [n for n in others if marks_in(table.names[n]) == "end"]
    if not ends or column in ends:
        return replace(labels, marks=marks_in(table.names[column]))
    zone = zone_in(table.names[column])
    end = min(ends, key=lambda n: zone_in(table.names[n]) != zone)

    def read_lengths_s() -> Array:
        lengths_s = parse(end).wall_s - stamps.wall_s
        return lengths_s % DAY_S if labels.columns[1:] else lengths_s

    return replace(labels, marks="start", exact=True, read_lengths_s=read_lengths_s)


def _with_late_midnights(labels: Labels) -> Labels:
    """Where 00:00 always closes the rows of its own date, it stands for 24:00."""
    wall_s = labels.stamps.wall_s
    head_s = pd.unique(wall_s[:5000][~np.isnan(wall_s[:5000])])
    if np.count_nonzero(np.diff(head_s) < 0) > len(head_s) / 2:
        head_s = head_s[::-1]
    midnights = np.flatnonzero(head_s % DAY_S == 0)
    lead_s = np.append(np.nan, head_s)[midnights] - head_s[midnights]
    if labels.exact or not (len(lead_s) and (abs(lead_s - DAY_S + 1800) <= 1800).all()):
        return labels
    stamps = replace(labels.stamps, wall_s=wall_s + DAY_S * (wall_s % DAY_S == 0))
    return replace(labels, stamps=stamps, marks="end")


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
        marks = "end" if most == 2400 and least > 0 else marks_in(name)
        return replace(days, stamps=Stamps(midnight_s + clock_s), marks=marks)
    period_s = HOUR_S if HOUR_WORDS.intersection(words(name)) else _period_s(name, most)
    valid = (numbers >= 0) & (numbers * period_s <= DAY_S + HOUR_S) & (numbers % 1 == 0)
    wall_s = midnight_s + np.where(valid, numbers, np.nan) * period_s
    counts_from_one = least > 0 and (most * period_s >= DAY_S or period_s < HOUR_S)
    marks = "end" if counts_from_one else "start" if least == 0 else marks_in(name) or "unknown"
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
    counts = {n: _numbers(table, n) for n in (other_clocks if column is None else [column])}
    most = {n: np.fmax.reduce(count) for n, count in counts.items()}
    counted = column is None
    column = next((n for n in counts if not counted or most[n] in (2, 4, 12)), None)
    if column is None or hours.marks == "unknown":
        return hours
    within_s = (counts[column] - 1) * HOUR_S / most[column] if counted else 60 * counts[column]
    marks = "start" if counted else "end" if most[column] == 60 else None
    if (counts[column] == 30).all():  # the middle of each hour
        marks = "centre"
    return replace(
        hours,
        stamps=Stamps(hours.stamps.wall_s + within_s - HOUR_S * (hours.marks == "end")),
        marks=marks,
        exact=counted,
        columns=[*hours.columns, column],
        related=[*hours.related, column],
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
