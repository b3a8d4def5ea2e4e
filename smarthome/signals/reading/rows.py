"""Which rows are the values of one series, and which are notes, repeats or another series."""

import re

import numpy as np

from smarthome.errors import MOST_CHOICES_LISTED, SmarthomeError
from smarthome.schema import Array
from smarthome.signals.reading.numbers import is_number, parse_numbers
from smarthome.signals.reading.table import BLOCK, Table, as_text
from smarthome.signals.reading.time_columns import Labels
from smarthome.signals.reading.timeline import FileClock, Intervals
from smarthome.signals.reading.value_columns import holds_numbers

SUMMARY_ROW = re.compile(
    r"#|\W*(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|min|max)(imum)?\b", re.IGNORECASE
)


def column_numbers(table: Table, labels: Labels, column: int, decimal: str | None) -> Array:
    """NaN where a value is missing. Only notes and totals may be without a time."""
    cells, untimed = table.cells[column], np.isnan(labels.stamps.wall_s)
    if untimed.any() and len(wrong := _not_notes(table, labels.columns[0], column, untimed)):
        check_one_series(table, labels, BLOCK, ~untimed)
        raise table.unreadable(wrong, labels.columns, "is not a valid time")
    timed = cells.mask(untimed) if untimed.any() else cells
    numbers, unreadable = parse_numbers(timed, decimal, table.separator)
    if unreadable.any():
        raise table.unreadable(unreadable, [column], "is not a number")
    return numbers


def _not_notes(table: Table, time_column: int, column: int, untimed: Array) -> Array:
    """The rows without a time that are not blanks, comments, totals, headers or footnotes."""
    rows = np.flatnonzero(untimed)
    cells = (table.cells[n].iloc[rows].astype(object) for n in (time_column, 0, column))
    texts, firsts, values = (part.map(as_text) for part in cells)
    is_footnote = (rows > np.flatnonzero(~untimed)[-1]) & ~texts.str.match(r"\d+($|[^\d ])")
    is_note = ~values.map(is_number).astype(bool) & (is_footnote | (texts == ""))
    headings = [table.names[time_column], *(cell for row in table.titles for cell in row if cell)]
    is_summary = texts.str.match(SUMMARY_ROW) | firsts.str.match(SUMMARY_ROW)
    return rows[~(is_note | is_summary | texts.isin(headings)).to_numpy()]


def one_row_each(
    table: Table, labels: Labels, clock: FileClock, placed: Intervals, numbers: Array
) -> Intervals:
    """The rows with values, less exact repeats, such as where two downloads overlap."""
    valued = ~np.isnan(numbers)[placed.rows]
    if valued.all() and (placed.starts_s[1:] > placed.starts_s[:-1]).all():
        return placed
    kept = placed.only(valued)
    repeats = np.diff(kept.starts_s) == 0
    clashes = np.flatnonzero(repeats & (np.diff(numbers[kept.rows]) != 0))
    if len(clashes) and not labels.held:  # of two changes at one time the later stands
        pair = kept.rows[clashes[0] : clashes[0] + 2]
        for column, name in enumerate(table.names):
            if column not in labels.related and not holds_numbers(table, column):
                check_one_series(table, labels, name, pair)
        cause = (
            f"repeats the time of {table.row_word} {table.cells.index[pair[0]]} with another "
            f"value, read in {clock.account}. If the clock went back there, set timezone; "
            "if the file holds several series, set where"
        )
        raise table.unreadable(pair[1:], labels.columns, cause)
    return kept.only(np.append(~repeats, True))


def check_one_series(table: Table, labels: Labels, name: str, rows: Array) -> None:
    """Refuse rows that differ in the column of this name, if there is one."""
    cells = table.cells[table.names.index(name)] if name in table.names else None
    if cells is None or cells.iloc[rows].nunique() < 2:
        return
    values = [as_text(cell) for cell in cells.dropna().unique() if cell != name]
    # Registers such as "Offtake Day" and "Offtake Night" take turns in one series.
    word = values[0].partition(" ")[0]
    times_s = labels.stamps.wall_s[cells.astype(str).str.startswith(f"{word} ")]
    example = word if len(set(times_s)) > 0.99 * len(times_s) else values[0]
    raise SmarthomeError(
        f"holds {len(values)} {'tables under one another' if name == BLOCK else 'series'}. "
        f"Set where to pick by {name}, as in where='{name}={example}'; a meter's registers that "
        f"it picks are summed. Choices: {', '.join(values[:MOST_CHOICES_LISTED])}."
    )
