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
from smarthome.signals.combining import summed
from smarthome.signals.reading import timeline, totals
from smarthome.signals.reading.formats import read_table
from smarthome.signals.reading.numbers import parse_numbers
from smarthome.signals.reading.table import Table, as_text
from smarthome.signals.reading.time_columns import Labels, read_labels
from smarthome.signals.reading.timeline import FileClock, Intervals
from smarthome.signals.reading.units import Quantity, Unit
from smarthome.signals.reading.unpacking import read_bytes
from smarthome.signals.reading.value_columns import choose_column, choose_unit, holds_numbers
from smarthome.signals.signal import HOUR_S, Signal, utc_index
from smarthome.signals.sources import FileSource, as_list

SUMMARY_ROW = re.compile(
    r"#|\W*(grand |sub)?(totals?|sum|summe|gesamt|mean|average|avg|min|max)(imum)?\b", re.IGNORECASE
)
COARSEST_FLOW_S = 3 * HOUR_S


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
    clock: FileClock
    home_timezone: str | None
    sha256: str
    typical_year: bool

    @classmethod
    def open(
        cls, source: FileSource, home_timezone: str | None, raw: bytes | None = None
    ) -> "SeriesFile":
        raw = read_bytes(Path(source.path).expanduser()) if raw is None else raw
        with ThreadPoolExecutor(1) as beside:  # hashing takes a tenth of the time of a long file
            digest = beside.submit(hashlib.sha256, raw)
            table = read_table(raw, source.decimal, source.sheet, source.member)
        table = table.where(source.row_filter())
        labels = read_labels(table, source)
        if np.isnan(labels.stamps.wall_s).all():
            cause = "is not a valid time. Set time_format, such as '%d/%m/%Y %H:%M'"
            raise table.unreadable(np.arange(len(table.cells)), labels.columns, cause)
        marks = timeline.choose_marks(labels, source.stamps)
        typical = timeline.in_one_year(labels, marks, source.typical_year)
        clock = timeline.choose_clock(table, labels, source.timezone, home_timezone)
        sha256 = digest.result().hexdigest()
        return cls(source, table, typical or labels, clock, home_timezone, sha256, bool(typical))

    def find(self, names: str | list[str] | None, option: str) -> list[int]:
        return list(dict.fromkeys(self.table.find(name, option) for name in as_list(names)))

    def main_columns(self, quantity: Quantity, *taken: int) -> list[int]:
        others = [*self.labels.related, *self.find(list(self.source.row_filter()), "where"), *taken]
        chosen = self.find(self.source.column, "column")
        return chosen or [choose_column(self.table, quantity, others)]

    def signal(self, columns: list[int], quantity: Quantity, prefix: str = "") -> Signal:
        """Power in several columns or registers is summed. `prefix` picks unit and stamps."""
        timed = np.flatnonzero(~np.isnan(self.labels.stamps.wall_s))
        registers = [timed]
        if quantity.name != "power" and columns[1:]:
            raise SmarthomeError(f"column must be one column: a {quantity.name} cannot be summed.")
        if quantity.name == "power" and (
            keys := self.find(list(self.source.row_filter()), "where")
        ):
            groups = self.table.cells.iloc[timed].groupby(keys, observed=True).indices
            registers = [timed[rows] for rows in groups.values()]
        for rows in registers:
            self._check_one_entity(rows)
        parts = [
            self._signal(column, numbers, rows, quantity, prefix)
            for column in columns
            for numbers in [self._numbers(column)]
            for rows in registers
            if not np.isnan(numbers[rows]).all()
        ]
        if not parts:
            raise SmarthomeError(f"column {self.table.listed(columns)} has no values.")
        return summed(parts)

    def _signal(
        self, column: int, numbers: Array, rows: Array, quantity: Quantity, prefix: str
    ) -> Signal:
        source, table = self.source, self.table
        stamps = getattr(source, f"{prefix}stamps") or source.stamps
        marks = timeline.choose_marks(self.labels, stamps)
        placed = timeline.place_rows(
            table, self.labels, self.clock, marks, rows, ~np.isnan(numbers)
        )
        kept = placed.only(self._one_row_each(placed, numbers[placed.rows]))
        option = f"{prefix}unit"
        given = getattr(source, option)
        unit = (
            quantity.parse_unit(given, option)
            if given
            else choose_unit(table, column, quantity, option)
        )
        is_total = self._is_total(numbers[kept.rows], kept, quantity, unit)
        if not stamps:
            self._check_marks(rows, is_total)
        if is_total:
            kept, values = self._differences(kept, numbers[kept.rows] * unit.scale)
        else:
            values = unit.convert(numbers[kept.rows], kept.lengths_s)
        if source.check_range:
            self._check_range(values, kept, column, quantity, unit)
        shift_s = round(60 * source.shift_minutes)
        span = kept if is_total else placed
        latitude, longitude = table.number(r"lat(itude)?\b"), table.number(r"lon(gitude)?\b")
        return Signal(
            values=pd.Series(values, index=utc_index(kept.starts_s + shift_s), copy=False),
            lengths_s=kept.lengths_s,
            span_s=(span.starts_s[0] + shift_s, span.starts_s[-1] + span.lengths_s[-1] + shift_s),
            name=source.path,
            unit=quantity.unit,
            sha256=self.sha256,
            timezone=self.clock.stated,
            place=None if latitude is None or longitude is None else (latitude, longitude),
            typical_year=self.typical_year,
            stamps=None if self.labels.exact or is_total else marks,
            assumed_zone=None if self.clock.in_stamps else self.clock.zone,
            shift_minutes=source.shift_minutes,
            notes=self._notes(column, rows, quantity, unit, None if is_total else marks),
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
        if (unreadable := unreadable & ~untimed).any():
            raise table.unreadable(unreadable, [column], "is not a number")
        return numbers

    def _check_untimed(self, untimed: Array, numbers: Array) -> None:
        """Refuse rows without a time, but for blanks, comments, totals, headers and footnotes."""
        table, column = self.table, self.labels.columns[0]
        rows = np.flatnonzero(untimed)
        texts, firsts = (table.cells[n].iloc[rows].astype(object).map(as_text) for n in (column, 0))
        is_footnote = (rows > np.flatnonzero(~untimed)[-1]) & ~texts.str.match(r"\d+($|[^\d ])")
        is_note = np.isnan(numbers[rows]) & (is_footnote | (texts == ""))
        headings = [table.names[column], *(cell for row in table.titles for cell in row if cell)]
        is_summary = texts.str.match(SUMMARY_ROW) | firsts.str.match(SUMMARY_ROW)
        wrong = ~(is_note | is_summary | texts.isin(headings)).to_numpy()
        if wrong.any():
            raise table.unreadable(rows[wrong], self.labels.columns, "is not a valid time")

    def _check_marks(self, rows: Array, is_total: bool) -> None:
        """Ask for `stamps` where the file does not say what its times mark, but hints at ends."""
        if timeline.records_changes(self.table, self.labels):
            hourly = timeline.leading_hours(np.sort(self.labels.stamps.wall_s[rows]))
            hint = hourly and (
                f"its first {hourly} rows are hourly statistics, which Home Assistant stamps at "
                "their end in exports since late 2025, and at their start before"
            )
        else:
            zone = self.source.timezone or self.home_timezone
            hint = not is_total and timeline.hint_of_ends(self.table, self.labels, zone)  # type: ignore[assignment]
        if hint:
            raise SmarthomeError(
                f"its times may be the ends of their intervals: {hint}. "
                "Set stamps=end if they are, or stamps=start if not."
            )

    def _is_total(self, numbers: Array, kept: Intervals, quantity: Quantity, unit: Unit) -> bool:
        cumulative = self.source.cumulative
        if not (unit.per_interval and quantity.name == "power"):
            if cumulative and quantity.name == "power":
                raise SmarthomeError(f"cumulative=true needs Wh or kWh, not {unit.name}.")
            return False
        if timeline.records_changes(self.table, self.labels):
            if cumulative is False or not (cumulative or totals.hardly_falls(numbers)):
                raise SmarthomeError(
                    "a history of changes gives energy only as a total. Export a power sensor, "
                    "or set cumulative=true if this is a total."
                )
            return True
        if cumulative is None:
            step_s = np.median(kept.lengths_s[:1000])
            return totals.is_total(numbers * unit.scale, step_s, self.source.check_range)
        return cumulative

    def _differences(self, kept: Intervals, kwh: Array) -> tuple[Intervals, Array]:
        held = timeline.records_changes(self.table, self.labels)
        steps_s = np.maximum(kept.lengths_s, np.append(kept.lengths_s[1:], 0))
        longest_s = np.maximum(steps_s * (1 if held else timeline.JITTER), HOUR_S)
        firsts, lengths_s, power_kw = totals.differences(kept.moments_s, kwh, longest_s)
        starts_s = kept.moments_s[firsts]
        return Intervals(kept.rows[firsts], starts_s, lengths_s, starts_s), power_kw

    def _check_range(
        self, values: Array, kept: Intervals, column: int, quantity: Quantity, unit: Unit
    ) -> None:
        step_s = np.median(kept.lengths_s[:1000])
        held = timeline.records_changes(self.table, self.labels)
        if quantity.flows and step_s > COARSEST_FLOW_S and not held:
            raise SmarthomeError(
                f"'{self.table.names[column]}' has a value every {step_s / HOUR_S:.0f} hours, "
                "which is too coarse for a home's step: it would be spread over day and night. "
                "Export it by the hour or finer, or set check_range=false."
            )
        if doubt := quantity.doubt(values, unit):
            advice = "Correct the file or unit, or set check_range=false if it is right"
            cause = f"as {unit.name} {doubt.cause}. {advice}"
            raise self.table.unreadable(np.sort(kept.rows[doubt.rows]), [column], cause)

    def _one_row_each(self, placed: Intervals, numbers: Array) -> Array | slice:
        """The rows with values, less exact repeats, such as where two downloads overlap."""
        valued = ~np.isnan(numbers)
        if valued.all() and (placed.starts_s[1:] > placed.starts_s[:-1]).all():
            return slice(None)
        kept = np.flatnonzero(valued)
        repeats = np.diff(placed.starts_s[kept]) == 0
        clashes = np.flatnonzero(repeats & (np.diff(numbers[kept]) != 0))
        if len(clashes) and not timeline.records_changes(self.table, self.labels):
            pair = placed.rows[kept[clashes[0] : clashes[0] + 2]]
            for column in self.table.cells.columns.difference(self.labels.related):
                if not holds_numbers(self.table, column):
                    self._check_one_series(column, pair)
            cause = (
                f"repeats the time of {self.table.row_word} {self.table.cells.index[pair[0]]} with "
                f"another value, read in {self.clock.account}. If the clock went back there, set "
                "timezone; if the file holds several series, set where"
            )
            raise self.table.unreadable(pair[1:], self.labels.columns, cause)
        return kept[np.append(~repeats, True)]

    def _check_one_entity(self, rows: Array) -> None:
        """Histories of several entities need not share a time, so look at their names."""
        if "entity_id" in (names := [name.casefold() for name in self.table.names]):
            self._check_one_series(names.index("entity_id"), rows)

    def _check_one_series(self, column: int, rows: Array) -> None:
        name, cells = self.table.names[column], self.table.cells[column]
        if cells.iloc[rows].nunique() > 1:
            values = [as_text(cell) for cell in cells.dropna().unique() if cell != name]
            # Registers such as "Offtake Day" and "Offtake Night" take turns in one series.
            word = values[0].partition(" ")[0]
            times_s = self.labels.stamps.wall_s[cells.astype(str).str.startswith(f"{word} ")]
            example = word if len(set(times_s)) > 0.99 * len(times_s) else values[0]
            several = "tables under one another" if name == "block" else "series"
            raise SmarthomeError(
                f"holds {len(values)} {several}. Set where to pick by {name}, as in "
                f"where='{name}={example}'; a meter's registers that it picks are summed. "
                f"Choices: {', '.join(values[:MOST_CHOICES_LISTED])}."
            )

    def _notes(
        self, column: int, rows: Array, quantity: Quantity, unit: Unit, marks: str | None
    ) -> dict[str, str]:
        table = self.table
        keys = self.find(list(self.source.row_filter()), "where")
        picked = ((n, table.cells[n].iloc[rows].unique()) for n in keys)
        wanted = ", ".join(f"{table.names[n]}={' or '.join(map(as_text, v))}" for n, v in picked)
        meaning = f"the {marks} of each interval" if marks else "when a running total was read"
        return {
            "unit": quantity.unit + f" (from {unit.name})" * (unit.name != quantity.unit),
            "zone": self.clock.account,
            "columns": table.listed(table.cells),
            "column": table.names[column],
            "time": f"{table.listed(self.labels.columns)}, {meaning}",
            **({"rows": wanted} if wanted else {}),
        }
