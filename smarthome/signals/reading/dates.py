"""Dates and times of day in any usual spelling, as seconds. What cannot be read is NaN.

A column has few distinct days and times of day, so each is parsed only once, which makes
ten years of them quicker to read than with a format.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from smarthome.errors import SmarthomeError
from smarthome.schema import Array
from smarthome.signals.reading.zones import ZONE, stamp_offset_s, words
from smarthome.signals.signal import DAY_S, HOUR_S

# How month names begin in English, German, French, Spanish, Italian and Dutch.
MONTHS = (
    "jan|jän|ene|gen", "feb|fév|fev", "mar|mär|mrz|mrt|maa", "apr|avr|abr", "may|mai|mag|mei",
    "jun|juin|giu", "jul|juil|lug", "aug|aoû|aou|ago", "sep|set", "oct|okt|ott", "nov",
    "dec|dez|déc|dic",
)  # fmt: skip
_MONTH = rf"(?:{'|'.join(MONTHS)})[^\W\d]*\.?"
_NUMBER = r"\d{1,2}(?:st|nd|rd|th)?"
_YEAR = r"(?:\d{4}|\d\d)"
DAY = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+)?(?<!\d)
    (?P<day>(?: \d{{4}} [-/.年]\ ? (?:\d\d?|{_MONTH}) [-/.月]\ ? \d\d?
              | \d\d? (?P<mark>[-/.])\ ? \d\d? (?P=mark)\ ? {_YEAR}
              | {_NUMBER} [-/.\ ]* {_MONTH} [-/,\ ]* {_YEAR}
              | {_MONTH} [-/\ ]+ {_NUMBER} [-/,\ ]+ {_YEAR} )(?!\d)
         | (?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d (?=(?:\d\d){{0,3}}(?![\d.,])) )
    [日.]?(?:,?\s+at\s|\s-\s|[T_:,;\s]\s*)?""",
    re.IGNORECASE | re.VERBOSE,
)
FIELD = re.compile(rf"\d+|{_MONTH}", re.IGNORECASE)
_CLOCK = r"""(?:HE?\s*)? (\d\d?) (?:[:.h]?([0-5]\d) (?:[:.]?([0-5]\d(?:[.,]\d+)?))?)?
    \s*(?:([ap])\.?m\.?|uhr|h|[abx*](?![a-z]))?"""
CLOCK = re.compile(rf"{_CLOCK}\s*({ZONE})?", re.IGNORECASE | re.VERBOSE)
RANGE_MARK = re.compile(r"\s[-–—]\s|\s(?:to|bis)\s|[–—]|(?<=[\dZ])/(?=\d+[-:])", re.IGNORECASE)

TIME_WORDS = {
    *("time", "times", "timestamp", "date", "datetime", "day", "year", "hour", "period", "start"),
    *("from", "utc", "ts", "epoch", "unix", "millis", "mtu", "changed", "datum", "zeit", "fecha"),
}
START_WORDS = {
    *("start", "starting", "begin", "beginning", "from", "hb"),
    *("von", "anfang", "début", "van"),
}
END_WORDS = {"tot", "end", "ending", "to", "until", "till", "bis", "ende", "fin", "he"}

PLAIN_ORDERS = ("%Y %m %d", "%Y%m%d", "%Y %b %d", "%d %b %Y", "%d %b %y", "%b %d %Y", "%b %d %y")
YEARS_S = (-2.209e9, 7.26e9)  # 1900 to 2200
EXCEL_DAYS_BEFORE_1970 = 25569
SERIAL_DAYS = (20_000, 80_000)  # a spreadsheet's day numbers, 1954 to 2119
EPOCH_S = (3e8, 5e9)  # 1979 to 2128


@dataclass(frozen=True)
class Stamps:
    """What a column of dates, times of day or both says, row by row."""

    wall_s: Array  # the reading of the clock
    offset_s: Array | None = None  # from UTC; NaN in rows that give none
    length_s: Array | None = None  # where a cell holds a range


def marks_in(name: str) -> str | None:
    """Which end of an interval a column's name says that its times are."""
    found = set(words(name))
    return "start" if found & START_WORDS else "end" if found & END_WORDS else None


def is_time_cell(cell: str) -> bool:
    """Whether a cell is a date, or a count of seconds since 1970."""
    counted = re.fullmatch(r"\d{9,19}(\.\d+)?", cell)
    return bool(counted and _epoch_ticks_per_s(float(cell))) or is_dated(cell)


def is_dated(cell: str) -> bool:
    """Whether a cell holds a date, with at most a time of day or a range beside it."""
    found = DAY.search(cell)
    if not found:
        return False
    rest = (cell[: found.start()] + cell[found.end() :]).strip()
    return not rest or is_clock(rest)


def is_clock(cell: str) -> bool:
    return not np.isnan(_read_range(cell, dash_is_range=True)[0])


def parse_dates(cells: pd.Series, day_first: bool | None, spelling: str | None = None) -> Stamps:
    """Read dates, with or without times of day, or a count of time since an epoch."""
    if spelling:
        return _from_format(cells, spelling)
    if cells.dtype.kind == "M":
        return _from_datetimes(cells)
    numeric = pd.to_numeric(cells.head(200).dropna(), errors="coerce").notna().mean() > 0.5
    if numeric and (counted := from_epoch(pd.to_numeric(cells, errors="coerce").to_numpy(float))):
        return counted
    day_texts, clock_texts = _split_days(_texts(cells))
    codes, days = pd.factorize(day_texts)
    clocks = _parse_clock_texts(clock_texts, blank_s=0.0, beside_date=True)
    midnights_s = _parse_days(days, day_first)[codes]
    return Stamps(midnights_s + clocks.wall_s, clocks.offset_s, clocks.length_s)


def parse_clocks(cells: pd.Series) -> Stamps:
    """Read times of day, or ranges of them, as seconds after midnight."""
    return _parse_clock_texts(cells, blank_s=np.nan, beside_date=False)


def from_epoch(numbers: Array) -> Stamps | None:
    """Seconds (or thousandths of them, and so on) since 1970, or a spreadsheet's day numbers."""
    known = numbers[:1000][~np.isnan(numbers[:1000])]
    if not len(known) or all(DAY.match(f"{number:.0f}") for number in known[:50]):
        return None  # 2024013100 is a date with its hour
    typical = np.median(known)
    if SERIAL_DAYS[0] < typical < SERIAL_DAYS[1]:
        days = _within(numbers, SERIAL_DAYS) - EXCEL_DAYS_BEFORE_1970
        return Stamps((days * DAY_S / 60).round() * 60)  # few decimals may have been saved
    if ticks_per_s := _epoch_ticks_per_s(float(typical)):
        seconds = _within(numbers / ticks_per_s, EPOCH_S).round()
        return Stamps(seconds, np.broadcast_to(0.0, len(numbers)))
    return None


def _epoch_ticks_per_s(count: float) -> float | None:
    """The resolution at which a count since 1970 is a plausible time, if there is one."""
    return next(
        (per_s for per_s in (1, 1e3, 1e6, 1e9) if EPOCH_S[0] < count / per_s < EPOCH_S[1]), None
    )


def _within(numbers: Array, bounds: tuple[float, float]) -> Array:
    return np.where((bounds[0] < numbers) & (numbers < bounds[1]), numbers, np.nan)


def _texts(cells: pd.Series) -> list[str]:
    if cells.dtype.kind in "iuf":
        return [f"{number:.0f}" for number in cells]
    return cells.to_numpy(dtype=object, na_value="").tolist()


def _from_format(cells: pd.Series, spelling: str) -> Stamps:
    texts = cells.astype(str) if cells.dtype.kind == "M" else pd.Series(map(str, _texts(cells)))
    try:
        times = pd.to_datetime(texts, format=spelling, errors="coerce", utc="%z" in spelling)
    except (ValueError, re.error) as error:
        raise SmarthomeError(f"time_format={spelling} cannot be used ({error}).") from None
    return _from_datetimes(times)


def _from_datetimes(column: pd.Series) -> Stamps:
    times = pd.DatetimeIndex(column)
    ticks_per_s = np.timedelta64(1, "s") / np.timedelta64(1, times.unit)
    wall_s = _within(np.where(times.isna(), np.nan, times.asi8 / ticks_per_s), YEARS_S)
    if times.tz is None:
        return Stamps(wall_s)
    offset_s = times.tz.utcoffset(None).total_seconds()
    return Stamps(wall_s + offset_s, np.broadcast_to(offset_s, len(times)))


def _split_days(texts: Iterable[str]) -> tuple[Array, Array]:
    """Each text's day and what is left of it. Most rows begin as the row before did."""
    days, rests = [], []
    day, prefix = "", "\0"
    for text in texts:
        text = f"{text} "
        if not text.startswith(prefix):
            found = DAY.search(text)
            day, prefix = (found["day"], found[0]) if found else ("", "\0")
        days.append(day)
        rests.append(text.replace(prefix, ""))
    return np.array(days, dtype=object), np.array(rests, dtype=object)


def _parse_days(texts: Array, day_first: bool | None) -> Array:
    """Midnights. pandas reads each order of fields, once months are English and marks spaces."""
    days = pd.Series([" ".join(map(_field, FIELD.findall(text))) for text in texts], dtype=object)

    def read(*orders: str) -> Array:
        return np.fmax.reduce([_from_format(days, order).wall_s for order in orders])

    by_day, by_month = read("%d %m %Y", "%d %m %y"), read("%m %d %Y", "%m %d %y")
    if day_first is None:
        day_first = _is_day_first(texts, by_day, by_month)
    return np.fmax(read(*PLAIN_ORDERS), by_day if day_first else by_month)


def _field(text: str) -> str:
    return next((month[:3] for month in MONTHS if re.match(month, text, re.IGNORECASE)), text)


def _is_day_first(texts: Array, by_day_s: Array, by_month_s: Array) -> bool:
    days = texts[~np.isnan(np.fmax(by_day_s, by_month_s))]
    years = [day[-2:] for day in days if not re.search(r"\d{4}", day)]
    if len(years) > 1 and all(one != other for one, other in pairwise(years)):
        raise SmarthomeError(
            f"cannot tell which part of '{days[0]}' is the year. "
            "Set time_format, such as '%y-%m-%d %H:%M'."
        )
    if votes := np.isnan(by_month_s).sum() - np.isnan(by_day_s).sum():
        return bool(votes > 0)
    if np.array_equal(by_day_s, by_month_s, equal_nan=True) or "." in days[0]:
        return True  # no country puts the month first with dots
    raise SmarthomeError(
        f"dates such as '{days[0]}' could have the day or the month first. "
        "Set day_first=true or day_first=false."
    )


def _parse_clock_texts(texts: Any, blank_s: float, beside_date: bool) -> Stamps:
    codes, found = pd.factorize(texts, use_na_sentinel=False)
    distinct = [str(text).strip() for text in found]
    # 00:00-05:00 is an offset unless what follows the dash keeps changing.
    tails = {text.rpartition("-")[2] for text in distinct if "-" in text}
    dash_is_range = len(tails) > (2 if beside_date else 1)
    blank = (blank_s, np.nan, np.nan)
    read = np.array([_read_range(text, dash_is_range) if text else blank for text in distinct])
    offset_s, length_s = (None if np.isnan(part).all() else part[codes] for part in read.T[1:])
    return Stamps(read[codes, 0], offset_s, length_s)


def _read_range(text: str, dash_is_range: bool) -> tuple[float, float, float]:
    """A time of day, its offset from UTC, and the length of the range that it starts."""
    start, *end = RANGE_MARK.split(text, maxsplit=1)
    if dash_is_range and not end:
        start, *end = text.split("-", maxsplit=1)
    start_s, offset_s = _read_clock(start)
    if not end:
        return start_s, offset_s, np.nan
    end_s, _ = _read_clock(DAY.sub("", end[0]).strip() or "0")
    return start_s if end_s >= 0 else np.nan, offset_s, (end_s - start_s) % DAY_S


def _read_clock(text: str) -> tuple[float, float]:
    found = CLOCK.fullmatch(text.strip())
    if not found:
        return np.nan, np.nan
    hours, minutes, seconds, half, zone = found.groups("")
    hour = int(hours) % 12 + 12 * (half.lower() == "p") if half else int(hours)
    clock_s = hour * HOUR_S + int(minutes or 0) * 60 + float(seconds.replace(",", ".") or 0)
    if clock_s > DAY_S or (half and int(hours) > 12):
        return np.nan, np.nan
    return clock_s, stamp_offset_s(zone)
