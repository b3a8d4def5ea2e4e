"""Time zones as files name them, and clock readings turned into UTC."""

import re
from datetime import tzinfo

import numpy as np
import pandas as pd

from smarthome.schema import Array
from smarthome.signals.reading.table import Table
from smarthome.signals.signal import DAY_S, HOUR_S, to_seconds, utc_index
from smarthome.signals.zone_names import OFFSET, offset_name, parse_timezone

ABBREVIATED_OFFSETS_H = {
    "Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "MEZ": 1,
    "MESZ": 2, "EET": 2, "EEST": 3, "EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7,
    "MDT": -6, "PST": -8, "PDT": -7, "JST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
}  # fmt: skip
# Over a whole column these mean the local clock: Europe's markets write CET in summer too.
LOCAL_CLOCKS = {
    "CET": "Europe/Brussels", "CEST": "Europe/Brussels", "MEZ": "Europe/Berlin",
    "EET": "Europe/Athens", "WET": "Europe/Lisbon", "BST": "Europe/London",
    "EPT": "America/New_York", "EDT": "America/New_York", "CPT": "America/Chicago",
    "CDT": "America/Chicago", "MPT": "America/Denver", "MDT": "America/Denver",
    "PPT": "America/Los_Angeles", "PDT": "America/Los_Angeles", "AEDT": "Australia/Sydney",
}  # fmt: skip
STANDARD_CLOCKS = ("UTC", "GMT", "EST", "CST", "MST", "PST", "JST", "AEST", "NZST")

_OFFSET = r"[+-](?:0?\d|1[0-4])(?::?[0-5]\d)?"
ZONE = rf"\(?(?:(?:UTC|GMT)?{_OFFSET}|{'|'.join(ABBREVIATED_OFFSETS_H)})\)?"
NAMED_OFFSET = re.compile(rf"(?:UTC|GMT)\s*{_OFFSET}", re.IGNORECASE)
IANA_NAME = re.compile(r"(?:Africa|America|Asia|Atlantic|Australia|Europe|Pacific)(?:/[\w-]+)+")
ZONE_LABEL = re.compile(r"time.?zone|zeitzone|\btz\b|\btimes?\b.*\b(?:in|are)\b", re.IGNORECASE)


def words(name: str) -> list[str]:
    """The words of a column's name, in lower case: HourUTC and hour_utc give the same."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-zA-Z])", " ", name)
    return re.findall(r"[^\W\d_]+", spaced.casefold())


def stamp_offset_s(text: str) -> float:
    """The offset that a single stamp gives, such as -05:00 or EDT; NaN if it gives none."""
    text = text.strip("() ").upper()
    if OFFSET.fullmatch(text):
        return fixed_offset_s(parse_timezone(text))
    return ABBREVIATED_OFFSETS_H.get(text, np.nan) * HOUR_S


def fixed_offset_s(zone: tzinfo) -> float:
    """A zone's offset from UTC, or NaN if it changes."""
    offset = zone.utcoffset(None)
    return np.nan if offset is None else offset.total_seconds()


def zone_name(offset_s: float) -> str:
    return offset_name(offset_s) if offset_s else "UTC"


def zone_in(text: str) -> str | None:
    """The zone that a heading names, as `parse_timezone` reads it."""
    if named := IANA_NAME.search(text):
        return named[0]
    if offset := NAMED_OFFSET.search(text):
        return zone_name(stamp_offset_s(offset[0]))
    found = [word.upper() for word in words(text)]
    local = [LOCAL_CLOCKS[word] for word in found if word in LOCAL_CLOCKS]
    fixed = [zone_name(stamp_offset_s(word)) for word in found if word in STANDARD_CLOCKS]
    return next(iter(local + fixed), None)


def zone_in_titles(table: Table) -> str | None:
    """The zone that a table's titles state. An offset holds for every row, so it comes first."""
    for label, unit_s in (("utc offset seconds", 1), ("(time ?zone|tz|utc offset)$", HOUR_S)):
        if (offset := table.number(label)) is not None and abs(offset * unit_s) <= 14 * HOUR_S:
            return zone_name(offset * unit_s)
    for label, text in table.facts:
        if ZONE_LABEL.search(label):
            if re.fullmatch(r"[+-]\d\d:\d\d", text):
                return text
            if zone := zone_in(f"{label}:{text}"):
                return zone
    return None


def to_utc_s(wall_s: Array, zone: tzinfo) -> Array:
    """Clock readings, oldest first, in UTC. Those that the clock skipped in spring are NaN.

    In the hour that autumn repeats, a reading is the second one once the clock has gone back.
    """
    if not np.isnan(offset_s := fixed_offset_s(zone)):
        return wall_s - offset_s
    days = wall_s.astype(np.int64) // DAY_S
    first_day = days.min()
    midnights_s = np.arange(first_day - 1, days.max() + 3) * DAY_S
    offsets_s = to_seconds(utc_index(midnights_s).tz_convert(zone).tz_localize(None)) - midnights_s
    days -= first_day
    utc_s = wall_s - offsets_s[1:][days]
    near_change = (offsets_s[:-3] != offsets_s[3:])[days]
    utc_s[near_change] = _across_changes(wall_s[near_change], zone)
    return utc_s


def _across_changes(wall_s: Array, zone: tzinfo) -> Array:
    naive = pd.DatetimeIndex(wall_s.astype(np.int64).astype("M8[s]"))
    readings = [
        naive.tz_localize(zone, ambiguous=np.full(len(naive), summer), nonexistent="NaT")
        for summer in (True, False)
    ]
    first_s, second_s = np.sort([np.where(r.isna(), np.nan, r.asi8) for r in readings], axis=0)
    twice = np.flatnonzero(first_s < second_s)
    times, nights = pd.Series(wall_s[twice]), (wall_s[twice] + DAY_S / 2) // DAY_S
    repeats = twice[times <= times.groupby(nights).cummax().groupby(nights).shift()]
    first_s[repeats] = second_s[repeats]
    return first_s
