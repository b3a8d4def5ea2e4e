"""Signals from any source. `home_timezone` is for times without a zone; None asks for one."""

import re
from dataclasses import replace
from typing import Literal

import numpy as np

from smarthome.errors import SmarthomeError
from smarthome.signals.combining import added, zero_in_gaps
from smarthome.signals.comed import download_prices
from smarthome.signals.reading.files import SeriesFile, naming, was_total
from smarthome.signals.reading.units import POWERS, PRICES, QUANTITIES, SUN, TEMPERATURES
from smarthome.signals.reading.value_columns import sun_columns
from smarthome.signals.signal import Signal
from smarthome.signals.sources import (
    ComedPrices,
    FileSource,
    PowerFile,
    PriceFile,
    SyntheticPrices,
    SyntheticWeather,
    WeatherFile,
    row_filter,
)
from smarthome.signals.synthetic import synthetic_prices, synthetic_weather

# Open-Meteo's names for means of the step before the stamp. Its `_instant` ones are not.
PRECEDING_MEAN = re.compile(r"((shortwave|direct|diffuse)_radiation|global_tilted_irradiance)\b")
LEAST_LOAD_KW, MOST_SHARE_BELOW = -0.2, 0.05


def load_prices(
    source: PriceFile | SyntheticPrices | ComedPrices, home_timezone: str | None
) -> dict[str, Signal]:
    """`price`, and `day_ahead` and `export_price` if there are any, in cents/kWh."""
    if isinstance(source, SyntheticPrices):
        return synthetic_prices(source, home_timezone or "UTC")
    if isinstance(source, ComedPrices):
        return download_prices(source)
    with naming(source.path):
        file = SeriesFile.open(source, home_timezone)
        ahead = file.find(source.day_ahead_column, "day_ahead_column")
        export = file.find(source.export_column, "export_column")
        price = file.main_columns(PRICES, *ahead, *export)
        columns = {"price": price, "day_ahead": ahead, "export_price": export}
        return {key: file.signal(found, PRICES) for key, found in columns.items() if found}


def load_weather(
    source: FileSource | SyntheticWeather, home_timezone: str | None
) -> dict[str, Signal]:
    """`outdoor_c` and, where it is known, `sun_kw_per_m2` on level ground."""
    if isinstance(source, SyntheticWeather):
        return synthetic_weather(source, home_timezone or "UTC")
    weather = WeatherFile(**vars(source))
    with naming(source.path):
        file = SeriesFile.open(weather, home_timezone)
        sun = _sun_column(file, weather)
        signals = {"outdoor_c": file.signal(file.main_columns(TEMPERATURES, *sun), TEMPERATURES)}
        if sun:
            if not weather.sun_stamps and PRECEDING_MEAN.match(file.table.names[sun[0]]):
                file = replace(file, source=replace(weather, sun_stamps="end"))
            signals["sun_kw_per_m2"] = file.signal(sun, SUN, prefix="sun_")
        return signals


def _sun_column(file: SeriesFile, source: WeatherFile) -> list[int]:
    if str(source.sun_column).lower() == "false":  # a command gives column names as text
        return []
    if source.sun_column:
        return file.find(source.sun_column, "sun_column")
    found = sun_columns(file.table)
    if found[1:] or (source.sun_unit and not found):
        choices = file.table.listed(found or file.table.cells)
        raise SmarthomeError(
            f"has no one column of sunshine. Set sun_column to false or to one of: {choices}."
        )
    return found


def load_power(
    source: FileSource, home_timezone: str | None, opened: dict[str, SeriesFile] | None = None
) -> Signal:
    """A household's load or its panels' output, in kW: imports, less exports, plus solar.

    `opened` keeps the last file, so that one with a column for each home is parsed once.
    """
    meter, opened = PowerFile(**vars(source)), {} if opened is None else opened
    with naming(meter.path):
        if (key := repr(replace(meter, column=None))) not in opened:
            opened.clear()
            opened[key] = SeriesFile.open(meter, home_timezone)
        file = replace(opened[key], source=meter)
        export = file.find(meter.export_column, "export_column")
        solar = file.find(meter.solar_column, "solar_column")
        columns = file.main_columns(POWERS, *export, *solar)
        power = _flow(file, columns, meter)
        file = replace(file, has_totals=was_total(power))
        if meter.export_where:
            where = {**meter.row_filter(), **row_filter(meter.export_where, "export_where")}
            rows = SeriesFile.open(replace(meter, where=where), home_timezone)  # type: ignore[arg-type]
            rows = replace(rows, has_totals=file.has_totals)
            power = _less_exports(power, _flow(rows, export or columns, meter))
        elif export:
            power = _less_exports(power, _flow(file, export, meter))
        if solar:
            return _plus_solar(power, _flow(file, solar, meter), meter)
    if meter.solar is None:
        return power
    # A file beside the meter's is likely to be on the same clock.
    panels = load_power(meter.solar, meter.timezone or home_timezone)
    with naming(meter.path):
        return _plus_solar(power, panels, meter)


def _flow(file: SeriesFile, columns: list[int], source: PowerFile) -> Signal:
    signal = file.signal(columns, POWERS)
    return zero_in_gaps(signal) if source.missing_is_zero else signal


def _less_exports(imports: Signal, exports: Signal) -> Signal:
    """Some meters write their exports as negative numbers."""
    return added(imports, exports, 1 if exports.values.max() <= 0 else -1, "exports")


def _plus_solar(net: Signal, solar: Signal, source: PowerFile) -> Signal:
    load = added(net, solar, 1 if solar.values.sum() >= 0 else -1, "solar")
    share = np.average(load.values < LEAST_LOAD_KW, weights=load.lengths_s)
    if source.check_range and share > MOST_SHARE_BELOW:
        raise SmarthomeError(
            f"exports more than the panels make {share:.0%} of the time. Check the unit, timezone "
            "and stamps of both series, or set check_range=false if a battery exports too."
        )
    return load


def load_column(
    source: FileSource,
    quantity: Literal[
        "price", "temperature", "sunshine", "power", "building_power", "carbon intensity"
    ],
    home_timezone: str | None,
) -> Signal:
    """`source.column`, written in `source.unit`, as cents/kWh, °C, kW/m², kW or kg/kWh.

    `power` is a home's, and is doubted above 200 kW. `building_power` may be of any size.
    """
    with naming(source.path):
        file, kind = SeriesFile.open(source, home_timezone), QUANTITIES[quantity]
        return file.signal(file.main_columns(kind), kind)
