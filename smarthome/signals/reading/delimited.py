"""Finds the table in delimited text: its separator, title rows, header and cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

import pandas as pd

from smarthome.errors import SmarthomeError
from smarthome.signals.reading.dates import TIME_WORDS, is_time_cell
from smarthome.signals.reading.numbers import MARKS, MISSING, is_number, shows_decimal_comma
from smarthome.signals.reading.table import BLOCK, Table, as_text
from smarthome.signals.reading.units import is_unit
from smarthome.signals.reading.wide import times_across, unfolded
from smarthome.signals.reading.zones import ZONE_LABEL, words

HEAD_LINES = 200  # the header must be among these
HEAD_CHARACTERS = 2**20
FOOT_CHARACTERS = 2000
SEPARATORS = "\t;|, "  # where several fit, the one that is least likely to be part of a cell
ISO_DATE = re.compile(r"\d{4}([-/.]\d\d){2}([T ]\d\d:\d\d(:[\d.]+)?(Z| ?[+-]\d\d:?\d\d)?)?")
NO_ROWS = "has no rows with a time and a value."


def read_delimited(text: str, decimal: str | None, separator: str | None = None) -> Table:
    head = list(islice(_lines(text[:HEAD_CHARACTERS]), HEAD_LINES))
    separator = separator or _sniff_separator(head)
    rows = _split(head, separator)
    first, last, typical = _header_span(rows)
    header = [" ".join(filter(None, cells)) for cells in zip(*rows[first:last], strict=True)]
    names = [name.lstrip("# ") or str(n) for n, name in enumerate(header or [""] * len(typical), 1)]
    comma = separator != "," and any(shows_decimal_comma(c) for row in rows[last:] for c in row)
    cells = _read_cells(
        text,
        last,
        typical,
        sep=separator,
        decimal=MARKS[decimal] if decimal else "," if comma else ".",
        names=range(max(map(len, [names, *rows[last:]]))),
    )
    if (line := cells.iloc[:, len(names) :].first_valid_index()) is not None:
        raise _broken_row(text, line, "has more cells than the header")
    cells = cells.iloc[:, : len(names)]
    if first < last and cells[0].dtype.kind == "O":
        _number_blocks(names, cells, rows[last - 1], text)
    table = Table(names, cells, rows[:first] + _footnotes(text), separator)
    return unfolded(table, times) if (times := times_across(header)) else table


def _number_blocks(names: list[str], cells: pd.DataFrame, header: list[str], text: str) -> None:
    """Where the header comes again, add a column that tells the tables apart."""
    if text.count(header[0]) < 2 or not (again := cells[0] == header[0]).any():
        return
    for line, row in cells[again].drop_duplicates().iterrows():
        if set(map(as_text, row)) - MISSING != set(header) - MISSING:
            raise _broken_row(text, line, "starts a table with another header: save it apart")
    cells[len(names)] = (again.cumsum() + 1).astype("category")
    names.append(BLOCK)


def _lines(text: str) -> Iterable[str]:
    return io.StringIO(text, newline=None)


def _split(lines: Iterable[str], separator: str) -> list[list[str]]:
    """One row for each line. A row whose quoted cell spans lines stands at its last."""
    rows: list[list[str]] = []
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            rows += [[]] * (reader.line_num - len(rows) - 1)
            rows.append([" ".join(cell.split()) for cell in row])
        return rows
    except csv.Error as error:
        raise SmarthomeError(f"is not a table that can be read ({error}).") from None


def _footnotes(text: str) -> list[list[str]]:
    """The last lines that explain a name, such as `T2m: air temperature (°C)`."""
    return [[line] for line in re.findall(r"\n([^\W\d][\w()]*: .*\S)", text[-FOOT_CHARACTERS:])]


def _sniff_separator(head: list[str]) -> str:
    """The separator of the most typical line, so that titles and damaged rows have no say."""
    by_shape = [(re.sub(r"[^\t;|,]", "", line), line) for line in head if re.search(r"\d", line)]
    if not by_shape:
        raise SmarthomeError(NO_ROWS)
    counts = Counter(shape for shape, _ in by_shape)
    typical = max(reversed(by_shape), key=lambda pair: (bool(pair[0]), counts[pair[0]]))[1]
    typical = re.sub(r'"[^"]*"', "x", typical).strip(" \n")
    in_names = typical.count("|") < typical.count(",")  # as in BZN|FR
    for separator in SEPARATORS.replace("|", "") if in_names else SEPARATORS:
        if separator in typical:
            return separator
    raise SmarthomeError("needs a column of times and a column of values.")


def _shape(row: list[str]) -> str:
    """A letter for each cell: time, number, word or blank."""
    return "".join(
        "-" if cell in MISSING else "t" if is_time_cell(cell) else "n" if is_number(cell) else "w"
        for cell in row
    )


def _names_time(cells: Iterable[str]) -> bool:
    return any(TIME_WORDS.intersection(words(c)) for c in cells if not re.search(r"\d{3}", c))


def _header_span(rows: list[list[str]]) -> tuple[int, int, list[str]]:
    """The header's first row, the row after it (the same if there is none), and a row of data."""
    shapes = {
        n: shape
        for n, row in enumerate(rows)
        if len(shape := _shape(row)) > 1
        and ("t" in shape or ("n" in shape and not _names_time(row) and not times_across(row)))
    }
    if not shapes:
        raise SmarthomeError(NO_ROWS)
    counts = Counter(reversed(shapes.values()))  # dated rows count most, and of equals the last
    shape = max(counts, key=lambda shape: (counts[shape] - 1) * (9 if "t" in shape else 1))
    body = next(n for n in shapes if shapes[n] == shape)
    headers = [n for n in range(body) if n not in shapes and _can_be_header(rows[n])]
    if not headers:
        timed = (n for n in shapes if shapes[n].find("t") == shape.find("t"))
        return (first := next(timed)), first, rows[body]
    first = last = rows.index(rows[headers[-1]])
    while first - 1 in headers and _continues(rows[first], rows[first - 1]):
        first -= 1
    above = rows[last - 1] if last - 1 in headers and first == last else [""]
    if _names_time(above[:1]) and not (_names_time(rows[last]) or ZONE_LABEL.search(above[0])):
        first = last = last - 1  # the nearer row is a damaged row of data
    return first, last + 1, rows[body]


def _can_be_header(row: list[str]) -> bool:
    """A lone cell is a title, unless it names the values beside an unnamed index."""
    if len(row) < 2 or (row[0].startswith("#") and not _names_time(row[:1])):
        return False
    is_damaged_data = row[0][:1].isdigit() and not times_across(row)
    return any(cell not in MISSING for cell in row[1:]) and not is_damaged_data


def _continues(row: list[str], above: list[str]) -> bool:
    """Whether a row only adds units, types or subheadings to the row above."""
    names_time = TIME_WORDS.intersection(words(row[0])) - {"utc"}
    adds_units = any(map(is_unit, row)) and not (names_time and above[0])
    return len(row) == len(above) and (not row[0] or adds_units or "Number" in row)


def _read_cells(text: str, skipped: int, typical: list[str], **options: object) -> pd.DataFrame:
    """pandas converts the columns that are plain numbers or ISO dates; the rest stay text."""
    titles = re.match(rf"(?:[^\r\n]*(?:\r\n|\r|\n)){{{skipped}}}", text)
    body = io.BytesIO(text.encode())
    body.seek(len(titles[0].encode()) if titles else 0)
    try:
        cells = pd.read_csv(
            body,
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            low_memory=False,
            dtype={n: "category" for n, cell in enumerate(typical) if re.match(r"\d\d?:", cell)},
            na_values=MISSING,
            parse_dates=[n for n, cell in enumerate(typical) if ISO_DATE.fullmatch(cell)],
            date_format="ISO8601",
            cache_dates=False,
            **options,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"fields in line (\d+)", str(error)):
            line, fault = int(found[1]), "has more cells than the header"
        elif found := re.search(r"starting at row (\d+)", str(error)):
            line, fault = int(found[1]) + 1, "opens a quote that never closes"
        else:
            raise SmarthomeError(f"is not a table that can be read ({error}).") from None
        raise _broken_row(text, skipped + line, fault) from None
    cells.index += skipped + 1
    return cells


def _broken_row(text: str, line: int, fault: str) -> SmarthomeError:
    written = "".join(islice(_lines(text), line - 1, line)).strip()[:80]
    return SmarthomeError(f"line {line}: '{written}' {fault}.")
