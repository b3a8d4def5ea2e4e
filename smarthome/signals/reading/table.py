"""Finds the table in delimited text: its separator, title rows, header and cells."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from smarthome.errors import SmarthomeError, suggest
from smarthome.schema import Array
from smarthome.signals.reading.dates import epoch_ticks_per_s, is_dated
from smarthome.signals.reading.formats import Text
from smarthome.signals.reading.numbers import MARKS, MISSING, is_number, shows_decimal_comma
from smarthome.signals.reading.units import is_unit
from smarthome.signals.reading.zones import ZONE_LABEL, words

HEAD_LINES = 200  # the header must be among these
HEAD_CHARACTERS = 2**20
SEPARATORS = "\t;|, "  # where several fit, the one that is least likely to be part of a cell
ISO_DATE = re.compile(r"\d{4}([-/.]\d\d){2}([T ]\d\d:\d\d(:[\d.]+)?(Z| ?[+-]\d\d:?\d\d)?)?")
TIME_WORDS = {
    *("time", "times", "timestamp", "date", "datetime", "day", "year", "hour", "period", "start"),
    *("from", "utc", "ts", "epoch", "unix", "millis", "mtu", "changed", "datum", "zeit", "fecha"),
}


@dataclass(frozen=True)
class Table:
    """Columns are numbered from 0, and rows by their line in the file."""

    names: list[str]
    cells: pd.DataFrame
    titles: list[list[str]]  # the rows above the header
    samples: list[list[str]]  # of each column: its first cells that are not blank, as written
    separator: str
    content: str

    def find(self, name: str, option: str) -> int:
        """The column with this name, or else the only one whose name contains it."""
        wanted, names = folded(name), [folded(known) for known in self.names]
        for matches in (
            [n for n, known in enumerate(names) if known == wanted],
            [n for n, known in enumerate(names) if re.split(r" ?[(\[]", known)[0] == wanted],
            [n for n, known in enumerate(names) if f" {wanted} " in f" {known} "],
            [n for n, known in enumerate(names) if wanted in known and len(wanted) > 2],
        ):
            if len(matches) == 1:
                return matches[0]
            if matches:
                raise SmarthomeError(
                    f"{option}={name} fits several columns: {self.listed(matches)}."
                )
        raise SmarthomeError(f"has no column '{name}' for {option}. {suggest(name, self.names)}")

    def listed(self, columns: Iterable[int]) -> str:
        return ", ".join(f"'{self.names[column]}'" for column in columns)

    def only(self, rows: Array) -> "Table":
        return self if rows.all() else replace(self, cells=self.cells[rows])

    def where(self, wanted: dict[str, str]) -> "Table":
        """The rows whose cells hold the wanted values, whatever their letter case."""
        table = self
        for name, value in wanted.items():
            codes, distinct = pd.factorize(table.cells[self.find(name, "where")])
            texts = [str(cell).strip().removesuffix(".0") for cell in distinct]
            target = folded(value.removesuffix(".0"))
            hits = [code for code, text in enumerate(texts) if folded(text) == target]
            if not hits:
                raise SmarthomeError(
                    f"no row has {name}={value} for where. {suggest(value, texts)}"
                )
            table = table.only(np.isin(codes, hits))
        return table

    def unreadable(self, rows: Array, columns: list[int], what: str) -> SmarthomeError:
        """The error for the first of some rows, with its cells as they were written."""
        lines = self.cells.index[rows]
        written = _split(islice(_lines(self.content), lines[0] - 1, lines[0]), self.separator)
        value = " ".join(cell for row in written for n in columns for cell in row[n : n + 1])
        others = f" (and {len(lines) - 1} more)" if len(lines) > 1 else ""
        return SmarthomeError(
            f"line {lines[0]}{others}: '{value[:60]}' in {self.listed(columns)} {what}."
        )


def folded(name: str) -> str:
    """A name without differences of letter case, spacing or underscores."""
    return " ".join(name.casefold().replace("_", " ").split())


def read_table(text: Text, decimal: str | None) -> Table:
    head = list(islice(_lines(text.content[:HEAD_CHARACTERS]), HEAD_LINES))
    separator = text.separator or _sniff_separator(head)
    rows = _split(head, separator)
    first, last = _header_span(rows)
    body = [row for row in rows[last:] if _is_data(row)]
    if not body:
        raise SmarthomeError("has no rows with a time and a value.")
    names = _names(rows[first:last], width=len(body[0]))
    samples = [[cell for row in body for cell in row[n : n + 1] if cell] for n in range(len(names))]
    table = Table(names, pd.DataFrame(), rows[:first], samples, separator, text.content)
    comma = separator != "," and any(shows_decimal_comma(cell) for row in body for cell in row)
    mark = MARKS[decimal] if decimal else "," if comma else "."
    width = max(map(len, [names, *rows[last:]]))
    return replace(table, cells=_read_cells(table, last, width, mark))


def _lines(content: str) -> Iterable[str]:
    return io.StringIO(content, newline=None)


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


def _sniff_separator(head: list[str]) -> str:
    """The separator of the most typical line, so that titles and damaged rows have no say."""
    by_shape = [(re.sub(r"[^\t;|,]", "", line), line) for line in head if re.search(r"\d", line)]
    if not by_shape:
        raise SmarthomeError("has no rows with a time and a value.")
    counts = Counter(shape for shape, _ in by_shape)
    typical = max(reversed(by_shape), key=lambda pair: (bool(pair[0]), counts[pair[0]]))[1]
    in_names = typical.count("|") < typical.count(",")  # as in BZN|FR
    separators = SEPARATORS.replace("|", "") if in_names else SEPARATORS
    sniffer = csv.Sniffer()
    sniffer.preferred = list(separators)
    try:
        return sniffer.sniff(re.sub(r'"[^"]*"', "x", typical), separators).delimiter
    except csv.Error:
        raise SmarthomeError("needs a column of times and a column of values.") from None


def is_time_cell(cell: str) -> bool:
    """Whether a cell is a date, or a count of seconds since 1970."""
    counted = re.fullmatch(r"\d{9,19}(\.\d+)?", cell)
    return bool(counted and epoch_ticks_per_s(float(cell))) or is_dated(cell)


def _is_data(row: list[str]) -> bool:
    """Whether a row has a time, or is mostly numbers; a header with numbered columns is not."""
    if any(map(is_time_cell, row)):
        return True
    named_time = any(TIME_WORDS.intersection(words(cell)) for cell in row)
    return not named_time and any(map(is_number, row))


def _header_span(rows: list[list[str]]) -> tuple[int, int]:
    """The first row of the header, and the row after it. They are equal if there is none."""
    data = [n for n, row in enumerate(rows) if len(row) > 1 and _is_data(row)]
    if not data:
        return 0, len(rows)
    dated = Counter(column for n in data for column, c in enumerate(rows[n]) if is_time_cell(c))
    time_columns = [column for column, count in dated.items() if 2 * count > max(dated.values())]
    body = [n for n in data if any(is_time_cell("".join(rows[n][c : c + 1])) for c in time_columns)]
    body = body or data[len(data) // 2 :]
    headers = [
        n
        for n, row in enumerate(rows[: body[len(body) // 2]])
        if n not in data and len(row) > 1 and _can_be_header(row)
    ]
    naming_time = [
        n
        for n in headers
        for column, cell in enumerate(rows[n])
        if (column in time_columns or not dated) and TIME_WORDS.intersection(words(cell))
    ]
    above = [n for n in headers if n < body[0]]
    if not (naming_time or above):
        return body[0], body[0]
    last = max([rows.index(rows[n]) for n in naming_time] + above)
    if last - 1 in headers and _continues_header(rows[last], rows[last - 1]):
        return last - 1, last + 1
    if (
        last not in naming_time
        and last - 1 in naming_time
        and not ZONE_LABEL.search(rows[last - 1][0])
    ):
        return last - 1, last  # the nearer row is a damaged row of data
    return last, last + 1


def _can_be_header(row: list[str]) -> bool:
    """A lone cell is a title, unless it names the values beside an unnamed index."""
    if row[0].startswith("#") and not TIME_WORDS.intersection(words(row[0])):
        return False
    return any(cell not in MISSING for cell in row[1:]) and not row[0][:1].isdigit()


def _continues_header(row: list[str], above: list[str]) -> bool:
    """Whether a row only adds units, types or subheadings to the row above."""
    names_time = TIME_WORDS.intersection(words(row[0])) - {"utc"}
    adds_units = (any(map(is_unit, row)) and not names_time) or "Number" in row
    return len(row) == len(above) and bool(above[0]) and (not row[0] or adds_units)


def _names(header: list[list[str]], width: int) -> list[str]:
    """Column names. Those without one are called by their position: 1, 2 and so on."""
    names = [" ".join(filter(None, cells)) for cells in zip(*header, strict=True)] or [""] * width
    return [name.lstrip("# ") or str(position) for position, name in enumerate(names, 1)]


def _read_cells(table: Table, skipped_lines: int, width: int, decimal_mark: str) -> pd.DataFrame:
    """pandas converts the columns that are plain numbers or ISO dates; the rest stay text."""
    iso = [n for n, cells in enumerate(table.samples) if cells and ISO_DATE.fullmatch(cells[0])]
    clocks = [n for n, cells in enumerate(table.samples) if cells and re.match(r"\d\d?:", cells[0])]
    after_titles = re.match(rf"(?:[^\r\n]*(?:\r\n|\r|\n)){{{skipped_lines}}}", table.content)
    body = io.BytesIO(table.content.encode())
    body.seek(len(after_titles[0].encode()) if after_titles else 0)
    try:
        with warnings.catch_warnings(
            action="ignore"
        ):  # columns of mixed types are dealt with later
            cells = pd.read_csv(
                body,
                sep=table.separator,
                names=range(width),
                index_col=False,
                skipinitialspace=True,
                skip_blank_lines=False,
                dtype=dict.fromkeys(clocks, "category"),
                na_values=MISSING,
                decimal=decimal_mark,
                parse_dates=iso,
                date_format="ISO8601",
                cache_dates=False,
            )
    except pd.errors.ParserError as error:
        raise _broken_row(table, str(error), skipped_lines) from None
    cells.index += skipped_lines + 1
    for spare in range(len(table.names), width):
        if (line := cells[spare].first_valid_index()) is not None:
            raise _broken_row(table, f"fields in line {line}", skipped_lines=0)
    return cells


def _broken_row(table: Table, complaint: str, skipped_lines: int) -> SmarthomeError:
    found = re.search(r"(fields in line|starting at row) (\d+)", complaint)
    if not found:
        return SmarthomeError(f"is not a table that can be read ({complaint.strip()}).")
    unclosed = "row" in found[1]
    line = skipped_lines + int(found[2]) + unclosed
    written = "".join(islice(_lines(table.content), line - 1, line)).strip()[:80]
    fault = "opens a quote that never closes" if unclosed else "has more cells than the header"
    return SmarthomeError(f"line {line}: '{written}' {fault}.")
