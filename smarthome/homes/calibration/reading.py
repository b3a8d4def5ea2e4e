"""Reads a log's columns with the general reader, and fills in what a log seldom states."""

import re
from dataclasses import replace
from typing import Literal

from smarthome.errors import SmarthomeError
from smarthome.homes.calibration.log import HouseLog, align
from smarthome.homes.calibration.settings import LogFile
from smarthome.signals.load import load_column
from smarthome.signals.reading.files import SeriesFile, naming
from smarthome.signals.reading.table import Table, folded
from smarthome.signals.reading.units import QUANTITIES, SUN
from smarthome.signals.reading.value_columns import choose_unit, holds_numbers, sun_columns
from smarthome.signals.signal import Signal

ANY_ZONE = "UTC"  # a fit needs only the time between rows
USUAL_UNITS = {"temperature": "C", "power": "kW", "sunshine": "W/m2"}
UNIT_KEYS = {"temperature": "temperature_unit", "power": "power_unit", "sunshine": "sun_unit"}
SUN_WORDS = re.compile(r"\b(ghi|sun|sunshine|irradiance|insolation|radiation)\b")
DIMMEST_PEAK_KW_PER_M2 = 0.002


def read_log(file: LogFile) -> tuple[HouseLog, dict[str, Signal]]:
    """The log, and each column as it was read, by its role."""
    with naming(file.path):
        table = SeriesFile.open(file.source(), ANY_ZONE).table
        indoor, outdoor, powers, sun = _find_columns(file, table)
    signals = {
        "indoor": _read(file, table, indoor, "temperature"),
        "outdoor": _read(file, table, outdoor, "temperature"),
    }
    meters = [_read(file, table, column, "power") for column in powers]
    signals |= {f"power {number}": meter for number, meter in enumerate(meters, 1)}
    if sun is not None:
        signals["sun"] = _read_sun(file, table, sun)
    stamps_end = "the end of" in signals["indoor"].notes["time"]
    with naming(file.path):
        log = align(signals["indoor"], signals["outdoor"], meters, signals.get("sun"), stamps_end)
    return log, signals


def _find_columns(file: LogFile, table: Table) -> tuple[int, int, list[int], int | None]:
    indoor = table.find(file.indoor_column, "indoor_column")
    outdoor = table.find(file.outdoor_column, "outdoor_column")
    powers = [table.find(name, "power_columns") for name in file.power_columns]
    taken = [indoor, outdoor, *powers]
    if not file.use_sun:
        sun = None
    elif file.sun_column is None:
        sun = _likely_sun_column(table, taken)
    else:
        sun = table.find(file.sun_column, "sun_column")
    for column in taken:
        if [*taken, sun].count(column) > 1:
            raise SmarthomeError(
                f"column '{table.names[column]}' is named twice among the options."
            )
    return indoor, outdoor, powers, sun


def _likely_sun_column(table: Table, taken: list[int]) -> int | None:
    if len(level := sun_columns(table)) == 1:
        return level[0]
    found = [
        column
        for column, name in enumerate(table.names)
        if (SUN.unit_in(name) or SUN_WORDS.search(folded(name)))
        and column not in taken
        and holds_numbers(table, column)
    ]
    if len(found) > 1:
        raise SmarthomeError(
            f"may have sunshine in {table.listed(found)}. Set sun_column to one, or use_sun=false."
        )
    return found[0] if found else None


def _read(
    file: LogFile, table: Table, column: int, quantity: Literal["temperature", "power", "sunshine"]
) -> Signal:
    """Without a unit, the usual one is taken, and the reader refuses values that belie it."""
    name, key = table.names[column], UNIT_KEYS[quantity]
    unit = getattr(file, key)
    if unit or _states_unit(table, column, quantity):
        stated = "building_power" if quantity == "power" else quantity
        return load_column(file.source(name, unit), stated, ANY_ZONE)
    try:
        signal = load_column(file.source(name, USUAL_UNITS[quantity]), quantity, ANY_ZONE)
    except SmarthomeError as error:
        advice = f" The file gives no unit for '{name}': task.{key} sets one."
        raise SmarthomeError(str(error) + advice * ("check_range" in str(error))) from None
    return replace(signal, notes={**signal.notes, "unit": f"{USUAL_UNITS[quantity]} (assumed)"})


def _read_sun(file: LogFile, table: Table, column: int) -> Signal:
    signal = _read(file, table, column, "sunshine")
    is_dim = 0 < signal.values.max() < DIMMEST_PEAK_KW_PER_M2
    if is_dim and not (file.sun_unit or _states_unit(table, column, "sunshine")):
        return _read(replace(file, sun_unit="kW/m2"), table, column, "sunshine")
    return signal


def _states_unit(table: Table, column: int, quantity: str) -> bool:
    try:
        choose_unit(table, column, QUANTITIES[quantity], "unit")
    except SmarthomeError:
        return False
    return True
