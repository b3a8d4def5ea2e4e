"""Which column of a table holds the values, and in what unit."""

import re

import pandas as pd

from smarthome.errors import SmarthomeError
from smarthome.signals.reading.numbers import is_number, unit_beside
from smarthome.signals.reading.table import Table, as_text, folded
from smarthome.signals.reading.units import (
    MOST_SUN_KW_PER_M2,
    SUN,
    TEMPERATURES,
    Quantity,
    Unit,
    is_unit,
)
from smarthome.signals.reading.wide import VALUES

SUN_NAME = re.compile(r"\bghi\b|global|shortwave|\bsun\b|solar (ir)?radia")
IRRADIANCE_NAME = re.compile(r"ghi|global horizontal( irradiance)?|shortwave radiation")  # in W/m²
OTHER_SUNSHINE = re.compile(r"tilted|inclined|clear|direct|diffuse|\bnet\b")
OTHER_TEMPERATURES = re.compile(r"dew|feels|apparent|indoor|inside|soil|wet.?bulb|chill")
UNIT_NAME = re.compile(r"\b(unit[seé]?|uom|eenheid|unidad)\b|einheit")
CURRENCY_NAME = re.compile(r"currency|währung")
RATING = re.compile(r"\b[\d.,]+ ?[km]?wh?p?\b", re.IGNORECASE)  # as in "5 kW inverter"


def choose_column(table: Table, quantity: Quantity, taken: list[int]) -> int:
    """The only column of numbers, or the only one whose name shows that it is this quantity."""
    free = [n for n in table.cells if n not in taken]
    numeric = [n for n in free if holds_numbers(table, n)]
    if quantity is TEMPERATURES and len(numeric) > 1:
        numeric = [n for n in numeric if not OTHER_TEMPERATURES.search(_described(table, n))]
    numeric = numeric or [n for n in free if "".join(table.samples[n][:1])[:1].isdigit()]
    named = [
        n
        for n in numeric
        if any(map(quantity.unit_in, [table.names[n], *_legend(table, n)]))
        or re.fullmatch(f"{quantity.name}|state|{VALUES}.*", folded(table.names[n]))
    ]
    for columns in (numeric or free, named):
        if len(columns) == 1:
            return columns[0]
    if not numeric:
        raise SmarthomeError("has no column of numbers beside its times.")
    choices = table.listed(named or numeric)
    raise SmarthomeError(f"has several columns of numbers. Set column to one of: {choices}.")


def sun_columns(table: Table) -> list[int]:
    """The columns that are called sunshine on level ground."""
    return [
        n
        for n in table.cells
        if SUN_NAME.search(text := _described(table, n))
        and (SUN.unit_in(text) or IRRADIANCE_NAME.fullmatch(folded(table.names[n])))
        and not OTHER_SUNSHINE.search(text)
        and holds_numbers(table, n)
    ]


def holds_numbers(table: Table, column: int) -> bool:
    cells, is_label = table.samples[column], table.cells[column].dtype == "category"
    return 2 * sum(map(is_number, cells)) >= len(cells) > 0 and not is_label


def _legend(table: Table, column: int) -> list[str]:
    """What the titles say of a column, as in `GHI Units` above `W/m2`."""
    name = folded(table.names[column])
    said = (text for label, text in table.facts if UNIT_NAME.sub("", folded(label)).strip() == name)
    return [text for text in said if not re.search(r"(?i)units?$|^\S+: ", text)]


def _described(table: Table, column: int) -> str:
    return folded(" ".join([table.names[column], *_legend(table, column)]))


def choose_unit(table: Table, column: int, quantity: Quantity, option: str) -> Unit:
    """What the column's name, its cells, a column of units or a title says."""
    name = table.names[column]
    numbered = {label for label, text in table.facts if is_number(text)}
    for texts in (
        filter(is_unit, re.findall(r"[(\[](.*?)[)\]]", name)),
        [name],
        map(unit_beside, table.samples[column]),
        _legend(table, column),
        _unit_cells(table, column),
        [text for label, text in table.facts if UNIT_NAME.fullmatch(folded(label))],
        ["W/m2"] if IRRADIANCE_NAME.fullmatch(folded(name)) and not _is_dim(table, column) else [],
        [
            RATING.sub("", cell)
            for row in table.titles
            for cell in row
            if len(cell) > 1 and not (quantity.flows and cell in numbered)
        ],
    ):
        units = {unit for text in texts if (unit := quantity.unit_in(text))}
        if len({(unit.scale, unit.per_interval) for unit in units}) == 1:
            return min(units, key=lambda unit: unit.name)
        if units:
            break
    raise SmarthomeError(
        f"does not say which one unit '{name}' is in. Set {option} to {quantity.examples}."
    )


def _is_dim(table: Table, column: int) -> bool:
    return 0 < pd.to_numeric(table.cells[column], errors="coerce").max() < MOST_SUN_KW_PER_M2


def _unit_cells(table: Table, column: int) -> list[str]:
    """What the next column of units holds. A column of currencies goes with one of MWh or kWh."""

    def distinct(pattern: re.Pattern[str]) -> list[str]:
        columns = [n for n, name in enumerate(table.names) if pattern.search(folded(name))]
        columns = [n for n in columns if n == column + 1] or columns
        return [as_text(cell) for n in columns for cell in table.cells[n].unique()[:20]]

    units = distinct(UNIT_NAME)
    return units + [f"{money}/{unit}" for money in distinct(CURRENCY_NAME) for unit in units]
