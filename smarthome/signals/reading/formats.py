"""Turns each kind of file into delimited text, so that one reader serves them all."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook

from smarthome.errors import SmarthomeError, suggest
from smarthome.signals.signal import HOUR_S
from smarthome.signals.zone_names import offset_name

MOST_FILE_BYTES = 500 * 10**6
MOST_WORKBOOK_BYTES = 100 * 10**6  # compressed, so it grows several times when opened
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

EPW_HEADER_LINES = 8
EPW_OFFSET_FIELD = 8
EPW_DRY_BULB_FIELD, EPW_NO_DRY_BULB = 6, 99.9
EPW_SUN_FIELD, EPW_NO_SUN = 13, 9999.0
COMED_DAY_AHEAD = re.compile(r"\[\s*Date\.UTC\(((?:\s*\d+\s*,){5})\s*\d+\s*\)\s*,([^\]]*)\]")


@dataclass(frozen=True)
class Text:
    """Delimited text whose lines are numbered as the file's lines or rows are."""

    content: str
    separator: str | None = None  # None: as yet unknown
    typical_year: bool = False


def read_bytes(path: Path) -> bytes:
    try:
        _check_size(path.stat().st_size, MOST_FILE_BYTES)
        return path.read_bytes()
    except FileNotFoundError:
        beside = sorted(file.name for file in path.parent.glob("*"))
        raise SmarthomeError(f"no such file. {suggest(path.name, beside)}") from None
    except OSError as error:
        raise SmarthomeError(f"cannot be read as a file ({error.strerror}).") from None


def to_text(raw: bytes, sheet: str | None) -> Text:
    """A file's content as delimited text. The content decides the kind, not the file's name."""
    if raw.startswith(WORKBOOK_MARKS):
        return _from_workbook(raw, sheet)
    # Tables are not prose, so ask which encoding is valid rather than which reads best.
    decoded = from_bytes(raw, steps=1, chunk_size=1, threshold=1.0, cp_isolation=ENCODINGS).best()
    content = str(decoded) if decoded is not None else "\0"
    opening = content[:1000].lstrip()
    if "\0" in opening:
        raise SmarthomeError("is not a CSV, Excel or EPW file in UTF-8, UTF-16 or Windows-1252.")
    if re.match(r"LOCATION,.*(,\s*[-+]?[\d.]+\s*){4}", opening, re.IGNORECASE):
        return _from_epw(content)
    if re.match(r"\[\s*\[\s*Date\.UTC", opening):
        return _from_comed_day_ahead(content)
    if re.match(r'\[\s*[{\]]|\{\s*"', opening):
        return _from_json(content)
    return Text(content)


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise SmarthomeError(
            f"has {size / 1e6:.0f} MB, and the limit is {most / 1e6:.0f} MB. "
            "Export fewer columns or days."
        )


def _joined(rows: Iterable[Sequence[object]], typical_year: bool = False) -> Text:
    content = io.StringIO()
    csv.writer(content, lineterminator="\n").writerows(rows)
    return Text(content.getvalue(), ",", typical_year)


def _from_workbook(raw: bytes, sheet: str | None) -> Text:
    _check_size(len(raw), MOST_WORKBOOK_BYTES)
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        if sheet is not None and sheet not in book.sheet_names:
            raise SmarthomeError(f"has no sheet '{sheet}'. {suggest(sheet, book.sheet_names)}")
        names = book.sheet_names if sheet is None else [sheet]
        sheets = {
            n: book.get_sheet_by_name(n, load_merged_cells=False).to_python(skip_empty_area=False)
            for n in names
        }
    except CalamineError as error:
        raise SmarthomeError(f"is not a workbook that can be read ({error}).") from None
    numeric_rows = {
        name: sum(any(isinstance(cell, int | float) for cell in row) for row in rows[:200])
        for name, rows in sheets.items()
    }
    tables = [name for name in names if numeric_rows[name] > 1]
    if len(tables) > 1:
        raise SmarthomeError(
            f"has several sheets with data. Set sheet to one of: {', '.join(tables)}."
        )
    rows = sheets[tables[0]] if tables else max(sheets.values(), key=len)
    return _joined([_cell_text(cell) for cell in row] for row in rows)


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime):  # stored as a fraction of a day, so a hair off the second
        return (cell + timedelta(milliseconds=500)).isoformat(" ", "seconds")
    if isinstance(cell, timedelta):
        return _clock(round(cell.total_seconds() / 60))
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).replace("\n", " ")


def _clock(minutes: int) -> str:
    return f"{minutes // 60:02}:{minutes % 60:02}"


def _from_epw(content: str) -> Text:
    """EnergyPlus weather: hours end at their label, on standard time all year."""
    lines = [line.split(",") for line in content.strip().splitlines()]
    number = 1
    try:
        zone = offset_name(float(lines[0][EPW_OFFSET_FIELD]) * HOUR_S)
        number = EPW_HEADER_LINES
        rows_an_hour = int(lines[number - 1][2])
        header = [f"period (UTC{zone})", "dry bulb outdoor_c (°C)", "global horizontal (W/m²)"]
        rows = [*[[]] * (EPW_HEADER_LINES - 1), header]
        for number, fields in enumerate(lines[EPW_HEADER_LINES:], EPW_HEADER_LINES + 1):  # noqa: B007
            rows.append(_epw_row(fields, rows_an_hour) if any(fields) else [])
    except (ValueError, IndexError, ZeroDivisionError):
        shown = ",".join(lines[number - 1])[:60] if number <= len(lines) else ""
        raise SmarthomeError(f"line {number}: cannot read '{shown}' as an EPW line.") from None
    return _joined(rows, typical_year=True)


def _epw_row(fields: list[str], rows_an_hour: int) -> list[str]:
    year, month, day, hour, minute = map(int, fields[:5])
    end_min = 60 * (hour - 1) + (minute if minute and rows_an_hour > 1 else 60)
    dry_bulb, sun = fields[EPW_DRY_BULB_FIELD], fields[EPW_SUN_FIELD]
    return [
        f"{year:04}-{month:02}-{day:02} {_clock(end_min - 60 // rows_an_hour)} - {_clock(end_min)}",
        _blank_if(dry_bulb, EPW_NO_DRY_BULB),
        _blank_if(sun, EPW_NO_SUN),
    ]


def _blank_if(cell: str, missing: float) -> str:
    return "" if cell.strip().removesuffix(".0") == f"{missing:g}" else cell


def _from_comed_day_ahead(content: str) -> Text:
    """Despite `Date.UTC` the clock is Chicago's. Months count from 0; hours end at their label."""
    rows = [["hour ending (America/Chicago)", "day-ahead price (cents/kWh)"]]
    for numbers, price in COMED_DAY_AHEAD.findall(content):
        year, month, day, hour, minute = map(int, numbers.split(",")[:5])
        rows.append([f"{year:04}-{month + 1:02}-{day:02} {hour:02}:{minute:02}", price.strip()])
    if len(rows) - 1 != content.count("Date.UTC") or not re.search(r"\]\s*\]", content):
        raise SmarthomeError("is a ComEd day-ahead reply that is damaged or cut short.")
    return _joined(rows)


def _from_json(content: str) -> Text:
    """A list of records, alone or inside an object. ComEd's have no unit, but it is known."""
    try:
        parsed = json.loads(content)
    except (json.JSONDecodeError, RecursionError) as error:
        raise SmarthomeError(f"is not valid JSON ({error}).") from None
    lists = [parsed] if isinstance(parsed, list) else parsed.values()
    records = next((found for found in lists if isinstance(found, list)), [])
    if not (records and all(isinstance(record, dict) for record in records)):
        raise SmarthomeError("holds no list of records.")
    keys = list(dict.fromkeys(key for record in records for key in record))
    units = {"price": " (cents/kWh)"} if "millisUTC" in keys else {}
    header = [key + units.get(key, "") for key in keys]
    return _joined([header, *([record.get(key) for key in keys] for record in records)])
