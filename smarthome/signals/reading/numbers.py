"""Numbers as people and spreadsheets write them."""

import re

import numpy as np
import pandas as pd

from smarthome.errors import SmarthomeError
from smarthome.schema import Array

MISSING = frozenset(
    spelling
    for word in "- -- – — . ? m n/a n/e na nan null none missing unavailable unknown #n/a".split()  # noqa: SIM905
    for spelling in ("", "NaN", word, word.upper(), word.title())
)
_UNIT = r"(?:[$€£¢°]|(?:°?[CFK]|k?Wh?|p|ct|[A-Z]{3})\b)?(?:\s*/\s*[kM]Wh)?(?<!e)"
NUMBER = re.compile(
    rf"""(?P<open>\()? (?P<sign>[-+−–])? \s* (?P<before>[$€£]|[A-Z]{{3}}\s)? \s* (?P<late>[-−])?
    (?P<digits>(?:\d{{1,3}}(?:[\s'’]\d{{3}})+|\d*)[\d.,]*) (?P<power>[eE][-+]?\d+)? (?P<after>-)?
    \s* (?P<unit>°[CF]|{_UNIT}) (?(open)\))""",
    re.VERBOSE,
)
PATTERNS = {
    ".": re.compile(r"(?:[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+"),
    ",": re.compile(r"(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+)(?:,\d*)?|,\d+"),
}
MARKS = {"point": ".", "comma": ","}


def is_number(cell: str) -> bool:
    return bool(_readings(cell))


def shows_decimal_comma(cell: str) -> bool:
    """Whether a cell is a number only if its comma is the decimal mark."""
    return "," in cell and set(_readings(cell)) == {","}


def unit_beside(cell: str) -> str:
    """What is written beside a number, such as °C or €/MWh."""
    found = NUMBER.fullmatch(cell)
    return f"{found['before'] or ''}{found['unit']}" if found else ""


def parse_numbers(cells: pd.Series, decimal: str | None, separator: str) -> tuple[Array, Array]:
    """A column's values, NaN where they are missing, and which cells cannot be read."""
    if cells.dtype.kind in "iuf":
        values = cells.to_numpy(float)
        return values, np.isinf(values)
    codes, distinct = pd.factorize(cells)
    texts = [str(cell).strip() for cell in distinct]
    readings = [
        dict.fromkeys(PATTERNS, cell) if isinstance(cell, float) else _readings(text)
        for cell, text in zip(distinct, texts, strict=True)
    ]
    mark = MARKS[decimal] if decimal else _decimal_mark(texts, readings, separator)
    values = np.array([*(reading.get(mark, np.nan) for reading in readings), np.nan])
    missing = np.array([*(text in MISSING for text in texts), True])
    return values[codes], (~np.isfinite(values) & ~missing)[codes]


def _readings(cell: str) -> dict[str, float]:
    """A cell's value under each decimal mark that makes it a number."""
    found = NUMBER.fullmatch(cell)
    if not found:
        return {}
    digits = re.sub(r"[\s'’]", "", found["digits"])
    negative = found["open"] or found["late"] or found["after"] or found["sign"] not in (None, "+")
    return {
        mark: (-1 if negative else 1)
        * float(re.sub(rf"[^\d{mark}]", "", digits).replace(",", ".") + (found["power"] or ""))
        for mark, pattern in PATTERNS.items()
        if pattern.fullmatch(digits)
    }


def _decimal_mark(texts: list[str], readings: list[dict[str, float]], separator: str) -> str:
    """The mark that most of the telling cells show. 1,234 alone could be either."""
    votes = [next(iter(reading)) for reading in readings if len(reading) == 1]
    if votes:
        return max(PATTERNS, key=votes.count)
    doubtful = [t for t, r in zip(texts, readings, strict=True) if r and "," in t]
    if not doubtful:
        return "."
    if separator == ";":  # chosen by spreadsheets just where the comma is the decimal mark
        return ","
    raise SmarthomeError(
        f"the comma in '{doubtful[0]}' could mark decimals or thousands. "
        "Set decimal=comma or decimal=point."
    )
