"""Which column of a table holds the values, and in what unit."""

import re

from smarthome.errors import SmarthomeError
from smarthome.signals.reading.numbers import MISSING, is_number, unit_beside
from smarthome.signals.reading.table import Table, folded
from smarthome.signals.reading.units import SUN, TEMPERATURES, Quantity, Unit

SUN_NAME = re.compile(r"\bghi\b|global|shortwave|\bsun\b")  # on level ground
UNIT_NAME = re.compile(r"\bunits?\b|\buom\b|einheit")
CURRENCY_NAME = re.compile(r"currency|währung")
OTHER_TEMPERATURES = re.compile(r"dew|feels|apparent|indoor|inside|soil|wet.?bulb|chill")


def choose_column(table: Table, quantity: Quantity, taken: list[int]) -> int:
    """The only column of numbers, or the only one whose name shows that it is this quantity."""
    free = [n for n in range(len(table.names)) if n not in taken]
    numeric = [n for n in free if holds_numbers(table, n)]
    if quantity is TEMPERATURES and len(numeric) > 1:
        numeric = [n for n in numeric if not OTHER_TEMPERATURES.search(folded(table.names[n]))]
    numeric = numeric or [n for n in free if "".join(table.samples[n][:1])[:1].isdigit()]
    with_unit = [n for n in numeric if quantity.unit_in(table.names[n])]
    named = [n for n in numeric if folded(table.names[n]) in (quantity.name, "state")]
    for columns in (numeric or free, sorted({*with_unit, *named})):
        if len(columns) == 1:
            return columns[0]
    if not numeric:
        raise SmarthomeError("has no column of numbers beside its times.")
    choices = table.listed(with_unit + named or numeric)
    raise SmarthomeError(f"has several columns of numbers. Set column to one of: {choices}.")


def sun_column(table: Table) -> int | None:
    names = (folded(name) for name in table.names)
    found = [n for n, name in enumerate(names) if SUN_NAME.search(name) and SUN.unit_in(name)]
    usable = [
        n for n in found if "tilted" not in folded(table.names[n]) and holds_numbers(table, n)
    ]
    return usable[0] if len(usable) == 1 else None


def holds_numbers(table: Table, column: int) -> bool:
    cells = table.cells[column].dropna()
    if cells.dtype.kind in "iuf":
        return not cells.empty
    texts = [text for cell in cells.head(200) if (text := str(cell).strip()) not in MISSING]
    return 2 * sum(map(is_number, texts)) >= len(texts) > 0


def choose_unit(table: Table, column: int, quantity: Quantity, option: str | None) -> Unit:
    """The option, else what the column's name, its cells, a column of units or a title says."""
    if option is not None:
        return quantity.parse_unit(option)
    titles = [cell for row in table.titles for cell in row if len(cell) > 1]
    for texts in (
        [table.names[column]],
        {unit_beside(cell) for cell in table.samples[column]},
        _unit_cells(table),
        titles,
    ):
        units = {unit for text in texts if (unit := quantity.unit_in(text))}
        if len({(unit.scale, unit.per_interval) for unit in units}) == 1:
            return min(units, key=lambda unit: unit.name)
        if units:
            break
    raise SmarthomeError(
        f"does not say which unit '{table.names[column]}' is in. Set unit to {quantity.examples}."
    )


def _unit_cells(table: Table) -> list[str]:
    """What columns of units hold. A column of currencies goes with one of MWh or kWh."""

    def distinct(pattern: re.Pattern[str]) -> list[str]:
        columns = [n for n, name in enumerate(table.names) if pattern.search(folded(name))]
        return [str(cell) for n in columns for cell in table.cells[n].dropna().unique()[:20]]

    units = distinct(UNIT_NAME)
    return units + [f"{money}/{unit}" for money in distinct(CURRENCY_NAME) for unit in units]
