"""Time zones as users and files write them."""

import re
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from smarthome.errors import SmarthomeError, suggest

OFFSET = re.compile(r"(?:UTC|GMT)?\s*([+-])(0?\d|1[0-4])(?::?([0-5]\d))?", re.IGNORECASE)


def parse_timezone(name: str) -> tzinfo:
    """The zone for an IANA name (America/Chicago) or a fixed offset (-05:00, UTC+1)."""
    name = name.strip()
    if name.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if offset := OFFSET.fullmatch(name):
        sign, hours, minutes = offset.groups("0")
        return timezone(timedelta(hours=int(sign + hours), minutes=int(sign + minutes)))
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        nearest = suggest(name, sorted(available_timezones())).partition("Choices:")[0]
        raise SmarthomeError(
            f"Unknown timezone '{name}'. {nearest}"
            "Give a name such as America/Chicago, or a fixed offset such as -05:00."
        ) from None


def offset_name(offset_s: float) -> str:
    """An offset from UTC as `parse_timezone` reads it, such as -05:00."""
    hours, minutes = divmod(round(abs(offset_s) / 60), 60)
    return f"{'-' if offset_s < 0 else '+'}{hours:02}:{minutes:02}"
