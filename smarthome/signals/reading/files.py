"""The one general reader: a file's bytes in, checked signals out."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from smarthome.errors import SmarthomeError
from smarthome.schema import Array
from smarthome.signals.combining import summed
from smarthome.signals.reading import timeline, totals
from smarthome.signals.reading.formats import read_table
from smarthome.signals.reading.rows import check_one_series, column_numbers, one_row_each
from smarthome.signals.reading.table import Table, as_text
from smarthome.signals.reading.time_columns import Labels, read_labels
from smarthome.signals.reading.timeline import FileClock, Intervals
from smarthome.signals.reading.units import Quantity, Unit
from smarthome.signals.reading.unpacking import read_bytes
from smarthome.signals.reading.value_columns import choose_column, choose_unit
from smarthome.signals.signal import HOUR_S, Signal, utc_index
from smarthome.signals.sources import FileSource, as_list

COARSEST_FLOW_S = 3 * HOUR_S
TOTAL_NOTE = "when a running total was read"


@contextmanager
def naming(path: str) -> Iterator[None]:
    """Start the message of any error inside with the file's name."""
    try:
        yield
    except SmarthomeError as error:
        raise SmarthomeError(f"{path}: {error}") from None


def was_total(signal: Signal) -> bool:
    return signal.notes["time"].endswith(TOTAL_NOTE)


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
    has_totals: bool = False  # so a register that stands still is a total too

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
        others = [*self.labels.related, *self._filters, *taken]
        chosen = self.find(self.source.column, "column")
        return chosen or [choose_column(self.table, quantity, others)]

    def signal(self, columns: list[int], quantity: Quantity, prefix: str = "") -> Signal:
        """Power in several columns or registers is summed. `prefix` is that of unit and stamps."""
        if quantity.name != "power" and columns[1:]:
            raise SmarthomeError(f"column must be one column: a {quantity.name} cannot be summed.")
        registers = self._registers(apart=quantity.name == "power")
        parts = [
            self._signal(column, numbers, rows, quantity, prefix)
            for column in columns
            for numbers in [column_numbers(self.table, self.labels, column, self.source.decimal)]
            for rows in registers
            if not np.isnan(numbers)[rows].all()
        ]
        if not parts:
            raise SmarthomeError(f"column {self.table.listed(columns)} has no values.")
        if not self.has_totals and len(set(map(was_total, parts))) > 1:
            return replace(self, has_totals=True).signal(columns, quantity, prefix)
        return summed(parts)

    @property
    def _filters(self) -> list[int]:
        return self.find(list(self.source.row_filter()), "where")

    def _registers(self, apart: bool) -> list[Array]:
        """The rows that have a time: together, or apart for each value that `where` picked."""
        registers = [timed := np.flatnonzero(~np.isnan(self.labels.stamps.wall_s))]
        if apart and self._filters:
            groups = self.table.cells.iloc[timed].groupby(self._filters, observed=True).indices
            registers = [timed[rows] for rows in groups.values()]
        for rows in registers:  # histories of several entities need not share any time
            check_one_series(self.table, self.labels, "entity_id", rows)
        return registers

    def _signal(
        self, column: int, numbers: Array, rows: Array, quantity: Quantity, prefix: str
    ) -> Signal:
        source, table, labels = self.source, self.table, self.labels
        stamps = getattr(source, f"{prefix}stamps") or source.stamps
        marks = timeline.choose_marks(labels, stamps)
        placed = timeline.place_rows(table, labels, self.clock, marks, rows, ~np.isnan(numbers))
        kept = one_row_each(table, labels, self.clock, placed, numbers)
        unit, numbers = self._unit(column, quantity, f"{prefix}unit"), numbers[kept.rows]
        is_total = quantity.name == "power" and self._is_total(numbers, kept, unit)
        if not stamps and (labels.held or not is_total):
            timeline.check_marks(table, labels, rows, source.timezone or self.home_timezone)
        if is_total:
            kept, values = totals.differences(kept, numbers * unit.scale, labels.held)
            span_s = placed.moments_s[[0, -1]]
        else:
            values = unit.convert(numbers, kept.lengths_s)
            span_s = np.array([placed.starts_s[0], placed.starts_s[-1] + placed.lengths_s[-1]])
        if source.check_range:
            self._check_range(values, kept, column, quantity, unit)
        shift_s = round(60 * source.shift_minutes)
        latitude, longitude = table.number(r"lat(itude)?\b"), table.number(r"lon(gitude)?\b")
        return Signal(
            values=pd.Series(values, index=utc_index(kept.starts_s + shift_s), copy=False),
            lengths_s=kept.lengths_s,
            span_s=tuple(span_s + shift_s),
            name=source.path,
            unit=quantity.unit,
            sha256=self.sha256,
            timezone=self.clock.stated,
            place=None if latitude is None or longitude is None else (latitude, longitude),
            typical_year=self.typical_year,
            stamps=None if labels.exact or labels.held or is_total else marks,
            assumed_zone=None if self.clock.in_stamps else self.clock.zone,
            shift_minutes=source.shift_minutes,
            notes=self._notes(column, rows, quantity, unit, None if is_total else marks),
        )

    def _unit(self, column: int, quantity: Quantity, option: str) -> Unit:
        if given := getattr(self.source, option):
            return quantity.parse_unit(given, option)
        return choose_unit(self.table, column, quantity, option)

    def _is_total(self, numbers: Array, kept: Intervals, unit: Unit) -> bool:
        total, held = self.source.cumulative, self.labels.held
        if total and not unit.per_interval:
            raise SmarthomeError(f"cumulative=true needs Wh or kWh, not {unit.name}.")
        if total is None and unit.per_interval:
            kwh = numbers * unit.scale
            total = totals.is_total(
                kwh, kept.lengths_s, held or self.has_totals, self.source.check_range
            )
        if held and unit.per_interval and not total:
            raise SmarthomeError(
                "a history of changes gives energy only as a total. Export a power sensor, "
                "or set cumulative=true if this is a total."
            )
        return bool(total)

    def _check_range(
        self, values: Array, kept: Intervals, column: int, quantity: Quantity, unit: Unit
    ) -> None:
        step_s = np.median(kept.lengths_s[:1000])
        if quantity.flows and step_s > COARSEST_FLOW_S and not self.labels.held:
            way_out = "check_range" if quantity.name == "power" else "sun_column"
            raise SmarthomeError(
                f"'{self.table.names[column]}' has a value every {step_s / HOUR_S:.0f} hours, "
                "which is too coarse for a home's step: it would be spread over day and night. "
                f"Export it by the hour or finer, or set {way_out}=false."
            )
        if doubt := quantity.doubt(values, unit):
            advice = "Correct the file or unit, or set check_range=false if it is right"
            cause = f"as {unit.name} {doubt.cause}. {advice}"
            raise self.table.unreadable(np.sort(kept.rows[doubt.rows]), [column], cause)

    def _notes(
        self, column: int, rows: Array, quantity: Quantity, unit: Unit, marks: str | None
    ) -> dict[str, str]:
        table = self.table
        picked = ((n, table.cells[n].iloc[rows].unique()) for n in self._filters)
        wanted = ", ".join(f"{table.names[n]}={' or '.join(map(as_text, v))}" for n, v in picked)
        meaning = f"the {marks} of each interval" if marks else TOTAL_NOTE
        return {
            "unit": quantity.unit + f" (from {unit.name})" * (unit.name != quantity.unit),
            "zone": self.clock.account,
            "columns": table.listed(table.cells),
            "column": table.names[column],
            "time": f"{table.listed(self.labels.columns)}, {meaning}",
            **({"rows": wanted} if wanted else {}),
        }
