"""Each kind of file as a table, so that one reader serves them all."""

import csv
import io
import json
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

import pandas as pd
from charset_normalizer import from_bytes
from python_calamine import CalamineError, CalamineWorkbook

from smarthome.errors import SmarthomeError, suggest
from smarthome.signals.reading.delimited import read_delimited
from smarthome.signals.reading.meter_formats import read_green_button, read_nem12
from smarthome.signals.reading.table import Table
from smarthome.signals.reading.unpacking import ZIP_MARK, unpacked

ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
WORKBOOK_MARKS = (ZIP_MARK, b"\xd0\xcf\x11\xe0")
EPW_HEADER_LINES, EPW_NO_DRY_BULB, EPW_NO_SUN = 8, 99.9, 9999
PLACE_LABELS = ["time zone", "latitude", "longitude"]
TMY3_STATION = re.compile(r"\d{6},.*,[A-Z]{2},([-\d.]+),([-\d.]+),([-\d.]+),[-\d.]+,*\s")
COMED_DAY_AHEAD = re.compile(r"\[\s*Date\.UTC\(((?:\s*\d+\s*,){5})\s*\d+\s*\)\s*,([^\]]*)\]")


def read_table(
    raw: bytes, decimal: str | None = None, sheet: str | None = None, member: str | None = None
) -> Table:
    """The content decides the kind, not the file's name."""
    raw = unpacked(raw, member)
    if raw.startswith(WORKBOOK_MARKS):
        return read_delimited(_sheet_text(raw, sheet), decimal, ",")
    # Tables are not prose, so ask which encoding is valid rather than which reads best.
    decoded = from_bytes(raw, steps=1, chunk_size=1, threshold=1.0, cp_isolation=ENCODINGS).best()
    text = str(decoded) if decoded is not None else "\0"
    opening = text[:1000].lstrip()
    if "\0" in opening or opening.startswith("%PDF"):
        raise SmarthomeError("is not a CSV, Excel or EPW file in UTF-8, UTF-16 or Windows-1252.")
    for mark, read in (
        (r"(?i)LOCATION,.*(,\s*[-+]?[\d.]+\s*){4}", _read_epw),
        (r"\[\s*\[\s*Date\.UTC", _read_comed_day_ahead),
        (r'\[\s*[{\[\]]|\{\s*"', _read_json),
        (r"<[?!\w]", read_green_button),
        (r'(.*\n){0,9}"?200"?[,;\t].*\s+"?300"?[,;\t]', read_nem12),
    ):
        if re.match(mark, opening):
            return read(text.strip())
    table = read_delimited(text, decimal)
    station = TMY3_STATION.match(opening)
    return replace(table, titles=[PLACE_LABELS, list(station.groups())]) if station else table


def _sheet_text(raw: bytes, sheet: str | None) -> str:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        if sheet is not None and sheet not in book.sheet_names:
            raise SmarthomeError(f"has no sheet '{sheet}'. {suggest(sheet, book.sheet_names)}")
        sheets = {
            n: book.get_sheet_by_name(n, load_merged_cells=False).to_python(skip_empty_area=False)
            for n in (book.sheet_names if sheet is None else [sheet])
        }
    except CalamineError as error:
        raise SmarthomeError(f"is not a workbook that can be read ({error}).") from None
    tables = [
        name
        for name, rows in sheets.items()
        if sum(any(isinstance(cell, int | float) for cell in row) for row in rows[:200]) > 1
    ]
    if len(tables) > 1:
        raise SmarthomeError(
            f"has several sheets with data. Set sheet to one of: {', '.join(tables)}."
        )
    rows = sheets[tables[0]] if tables else max(sheets.values(), key=len)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell_text, row) for row in rows)
    return text.getvalue()


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime):  # stored as a fraction of a day, so a hair off the second
        return (cell + timedelta(milliseconds=500)).isoformat(" ", "seconds")
    if isinstance(cell, timedelta):
        return "{:02}:{:02}".format(*divmod(round(cell.total_seconds() / 60), 60))
    return str(cell).removesuffix(".0" * isinstance(cell, float)).replace("\n", " ")


def _read_epw(text: str) -> Table:
    """pvlib labels each record with the start of its hour, on standard time all year."""
    from pvlib.iotools import read_epw

    lines = text.splitlines()
    # pvlib wants 35 fields, which older files lack and spreadsheets exceed.
    rows = [",".join(line.split(",")[:14]) + "," * 21 for line in lines if line.strip(", ")]
    try:
        records, site = read_epw(io.StringIO("\n".join([*rows[:7], "," * 34, *rows[8:]])))
        hours = records.groupby(level=0)["hour"]
        length = pd.Timedelta(hours=1) / hours.size().mode()[0]
    except (ValueError, KeyError, TypeError, OverflowError) as error:
        for number, line in enumerate(lines[EPW_HEADER_LINES:], EPW_HEADER_LINES + 1):
            if not re.match(r"(\s*\d+,){5}|$", line):
                raise SmarthomeError(f"line {number}: cannot read '{line[:60]}' as EPW.") from None
        cause = str(error).partition("\n")[0]
        raise SmarthomeError(f"is not an EPW file that can be read ({cause}).") from None
    starts = records.index.tz_localize(None) + length * hours.cumcount().to_numpy()
    frame = pd.DataFrame({"start": starts, "end": starts + length})
    for name, field, missing in (
        ("dry bulb outdoor_c (°C)", "temp_air", EPW_NO_DRY_BULB),
        ("global horizontal (W/m²)", "ghi", EPW_NO_SUN),
    ):
        is_missing = pd.to_numeric(records[field], errors="coerce") >= missing
        frame[name] = records[field].mask(is_missing).to_numpy()
    frame.index += EPW_HEADER_LINES + 1
    stated = [str(site[key]) for key in ("TZ", "latitude", "longitude")]
    return Table.of(frame, [PLACE_LABELS, stated], "line")


def _read_comed_day_ahead(text: str) -> Table:
    """Despite `Date.UTC` the clock is Chicago's. Months count from 0; hours end at their label."""
    rows = []
    for numbers, price in COMED_DAY_AHEAD.findall(text):
        year, month, day, hour, minute = map(int, numbers.split(",")[:5])
        rows.append([f"{year:04}-{month + 1:02}-{day:02} {hour:02}:{minute:02}", price.strip()])
    if len(rows) != text.count("Date.UTC") or not re.search(r"\]\s*\]", text):
        raise SmarthomeError("is a ComEd day-ahead reply that is damaged or cut short.")
    names = ["hour ending (America/Chicago)", "day-ahead price (cents/kWh)"]
    return Table.of(pd.DataFrame(rows, range(1, len(rows) + 1), names), [], "record")


def _read_json(text: str) -> Table:
    """The table at any depth, as records or as columns. The values around it are its titles."""
    try:
        parts = list(_json_parts(json.loads(text), ""))
    except (ValueError, RecursionError) as error:
        raise SmarthomeError(f"is not valid JSON ({error}).") from None
    frames = [(key, part) for key, part in parts if isinstance(part, pd.DataFrame) and part.size]
    if not frames:
        raise SmarthomeError("holds no list of records.")
    columns = set(max(frames, key=lambda pair: len(pair[1]))[1].columns)
    alike = [(key, frame) for key, frame in frames if set(frame.columns) == columns]
    frame = pd.concat([f.assign(list=key) if alike[1:] else f for key, f in alike])
    if "millisUTC" in frame:  # ComEd's replies state no unit
        frame = frame.rename(columns={"millisUTC": "start millisUTC", "price": "price (cents/kWh)"})
    frame = frame.map(lambda cell: str(cell) if isinstance(cell, list | dict) else cell)
    titles = ([key, part] for key, part in parts if isinstance(part, str))
    return Table.of(frame.set_axis(range(1, len(frame) + 1)), titles, "record")


def _json_parts(node: Any, key: str) -> Iterator[tuple[str, pd.DataFrame | str]]:
    """The tables and the lone values in a JSON value, each with its key."""
    if isinstance(node, dict):
        columns = {k: v for k, v in node.items() if _holds(v, str | int | float | None)}
        if len(columns) > 1 and len(set(map(len, columns.values()))) == 1:
            yield key, pd.DataFrame(columns)
        for name, value in node.items():
            yield from _json_parts(value, key if name in ("units", "description") else name)
    elif _holds(node, dict | list) and len(node) == 1:  # a lone record, or a wrapper
        yield from _json_parts(node[0], key)
        yield key, pd.json_normalize(node if _holds(node, dict) else [])
    elif _holds(node, dict) and any(_holds(v, dict) and v[1:] for v in node[0].values()):
        for record in node:  # each holds a table of its own, and a name for it
            names = [value for value in record.values() if isinstance(value, str)]
            for name, part in _json_parts(record, key):
                yield (name if isinstance(part, str) else " ".join(names) or name), part
    elif _holds(node, dict):
        yield key, pd.json_normalize(node)
    elif _holds(node, list):
        yield key, pd.DataFrame(node).rename(columns=lambda column: column + 1)
    elif not isinstance(node, list):
        yield key, str(node)


def _holds(node: object, kind: Any) -> bool:
    return isinstance(node, list) and bool(node) and all(isinstance(item, kind) for item in node)
