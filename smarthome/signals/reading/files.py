"""The one general reader: a file's bytes in, checked signals out."""

import hashlib
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from smarthome.errors import MOST_CHOICES_LISTED, SmarthomeError
from smarthome.schema import Array
from smarthome.signals.reading import formats
from smarthome.signals.reading.numbers import parse_numbers
from smarthome.signals.reading.table import Table, read_table
from smarthome.signals.reading.time_columns import Labels, read_labels
from smarthome.signals.reading.timeline import (
    FileClock,
    Intervals,
    choose_clock,
    place_rows,
    records_changes,
)
from smarthome.signals.reading.units import Quantity, Unit
from smarthome.signals.reading.value_columns import choose_column, choose_unit, holds_numbers
from smarthome.signals.signal import Signal, utc_index
from smarthome.signals.sources import FileSource

SUMMARY_ROW = re.compile(
    r"#|\W*(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|min|max)(imum)?\b", re.IGNORECASE
)


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Start the message of any error inside with the file's name."""
    try:
        yield
    except SmarthomeError as error:
        raise SmarthomeError(f"{path}: {error}") from None


@dataclass(frozen=True)
class SeriesFile:
    """A file whose rows and times are understood, so that any column can be read as a signal."""

    source: FileSource
    table: Table
    labels: Labels
    home_timezone: str | None
    sha256: str
    typical_year: bool

    @classmethod
    def open(
        cls, source: FileSource, home_timezone: str | None, raw: bytes | None = None
    ) -> "SeriesFile":
        raw = formats.read_bytes(Path(source.path).expanduser()) if raw is None else raw
        with ThreadPoolExecutor(1) as beside:  # hashing takes a tenth of the time of a long file
            digest = beside.submit(hashlib.sha256, raw)
            text = formats.to_text(raw, source.sheet)
            table = read_table(text, source.decimal).where(source.row_filter())
        _check_one_entity(table)
        labels, sha256 = read_labels(table, source), digest.result().hexdigest()
        return cls(source, table, labels, home_timezone, sha256, text.typical_year)

    def main_column(self, quantity: Quantity, *taken: int) -> int:
        if self.source.column is not None:
            return self.table.find(self.source.column, "column")
        filters = [self.table.find(name, "where") for name in self.source.row_filter()]
        return choose_column(self.table, quantity, [*self.labels.related, *filters, *taken])

    def signal(self, column: int, quantity: Quantity, unit_option: str | None) -> Signal:
        unit = choose_unit(self.table, column, quantity, unit_option)
        clock = choose_clock(self.table, self.labels, self.source.timezone, self.home_timezone)
        numbers = self._numbers(column)
        placed = place_rows(
            self.table, self.labels, clock, self.source, ~np.isnan(numbers), self.typical_year
        )
        if unit.per_interval and records_changes(self.table, self.labels):
            raise SmarthomeError("a history of changes cannot give energy: export a power sensor.")
        kept = self._one_row_each(placed, numbers[placed.rows], clock)
        rows, lengths_s = placed.rows[kept], placed.lengths_s[kept]
        values = unit.convert(numbers[rows], lengths_s)
        if self.source.check_range and (doubt := quantity.doubt(values, unit)):
            advice = "Correct the file or unit, or set check_range=false if it is right"
            cause = f"as {unit.name} {doubt.cause}. {advice}"
            raise self.table.unreadable(np.sort(rows[doubt.rows]), [column], cause)
        return Signal(
            values=pd.Series(values, index=utc_index(placed.starts_s[kept]), copy=False),
            lengths_s=lengths_s,
            name=self.source.path,
            unit=quantity.unit,
            sha256=self.sha256,
            timezone=clock.stated,
            typical_year=placed.typical_year,
            notes=self._notes(column, quantity, unit, clock, placed),
        )

    def _numbers(self, column: int) -> Array:
        """The column's values; NaN in rows that have none, or that are notes and totals."""
        table = self.table
        numbers, unreadable = parse_numbers(
            table.cells[column], self.source.decimal, table.separator
        )
        untimed = np.isnan(self.labels.stamps.wall_s)
        if untimed.any():
            self._check_untimed(untimed, numbers)
            numbers = np.where(untimed, np.nan, numbers)
        if (unreadable := unreadable & ~untimed).any():
            raise table.unreadable(unreadable, [column], "is not a number")
        if np.isnan(numbers).all():
            raise SmarthomeError(f"column '{table.names[column]}' has no values.")
        return numbers

    def _check_untimed(self, untimed: Array, numbers: Array) -> None:
        """Refuse rows without a time, but for blanks, comments, totals, headers and footnotes."""
        table, column = self.table, self.labels.columns[0]
        rows = np.flatnonzero(untimed)
        cells = table.cells.iloc[rows]
        texts, firsts = (cells[n].astype(object).fillna("").astype(str) for n in (column, 0))
        is_footnote = (rows > np.flatnonzero(~untimed).max(initial=-1)) & ~texts.str.match(
            r"\d+($|[^\d ])"
        )
        is_note = np.isnan(numbers[rows]) & (is_footnote | (texts == ""))
        headings = [table.names[column], *(cell for row in table.titles for cell in row if cell)]
        is_summary = texts.str.match(SUMMARY_ROW) | firsts.str.match(SUMMARY_ROW)
        wrong = ~(is_note | is_summary | texts.isin(headings)).to_numpy()
        if wrong.any():
            raise table.unreadable(rows[wrong], self.labels.columns, "is not a valid time")

    def _one_row_each(self, placed: Intervals, numbers: Array, clock: FileClock) -> Array | slice:
        """The rows with values, less exact repeats, such as where two downloads overlap."""
        valued = ~np.isnan(numbers)
        if valued.all() and (placed.starts_s[1:] > placed.starts_s[:-1]).all():
            return slice(None)
        kept = np.flatnonzero(valued)
        repeats = np.diff(placed.starts_s[kept]) == 0
        clashes = np.flatnonzero(repeats & (np.diff(numbers[kept]) != 0))
        if len(clashes):
            first, second = placed.rows[kept[clashes[0] : clashes[0] + 2]]
            self._check_one_series(first, second)
            if not records_changes(self.table, self.labels):  # there the later change stands
                cause = (
                    f"repeats the time of line {self.table.cells.index[first]} with another value, "
                    f"read in {clock.account}. If the clock went back there, set timezone; "
                    "if the file holds several series, set where"
                )
                raise self.table.unreadable(np.array([second]), self.labels.columns, cause)
        return kept[np.append(~repeats, True)]

    def _check_one_series(self, first: int, second: int) -> None:
        """Name the column that tells two rows with one time apart, if there is one."""
        cells = self.table.cells.drop(columns=self.labels.related)
        for column, values in cells.items():
            if values.iloc[[first, second]].nunique() > 1 and not holds_numbers(self.table, column):
                raise _several_series(self.table, column)

    def _notes(
        self, column: int, quantity: Quantity, unit: Unit, clock: FileClock, placed: Intervals
    ) -> dict[str, str]:
        wanted = ", ".join(f"{name}={value}" for name, value in self.source.row_filter().items())
        converted = f" (from {unit.name})" if unit.name != quantity.unit else ""
        time_columns = self.table.listed(self.labels.columns)
        return {
            "unit": quantity.unit + converted,
            "zone": clock.account,
            "columns": self.table.listed(range(len(self.table.names))),
            "column": self.table.names[column],
            "time": f"{time_columns}, the {placed.marks} of each interval",
            **({"rows": wanted} if wanted else {}),
        }


def _check_one_entity(table: Table) -> None:
    """Histories of several entities need not share a time, so look at their names."""
    for column, name in enumerate(table.names):
        if name.casefold() == "entity_id" and len(set(table.cells[column].dropna()) - {name}) > 1:
            raise _several_series(table, column)


def _several_series(table: Table, column: int) -> SmarthomeError:
    name, values = table.names[column], table.cells[column].dropna().unique()
    listed = ", ".join(map(str, values[:MOST_CHOICES_LISTED]))
    return SmarthomeError(
        f"holds {len(values)} series. Set where to pick one by its {name}, "
        f"as in where='{name}={values[0]}'. Choices: {listed}."
    )
