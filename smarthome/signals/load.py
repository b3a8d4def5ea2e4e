"""Signals from any source. `home_timezone` is for times without a zone; None asks for one."""

from typing import Literal

from smarthome.signals.comed import download_prices
from smarthome.signals.reading.files import SeriesFile, naming
from smarthome.signals.reading.units import POWERS, PRICES, QUANTITIES, SUN, TEMPERATURES
from smarthome.signals.reading.value_columns import sun_column
from smarthome.signals.signal import Signal
from smarthome.signals.sources import (
    ComedPrices,
    FileSource,
    PriceFile,
    SyntheticPrices,
    SyntheticWeather,
)
from smarthome.signals.synthetic import synthetic_prices, synthetic_weather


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
        others = {}
        if source.day_ahead_column is not None:
            others["day_ahead"] = file.table.find(source.day_ahead_column, "day_ahead_column")
        if source.export_column is not None:
            others["export_price"] = file.table.find(source.export_column, "export_column")
        columns = {"price": file.main_column(PRICES, *others.values()), **others}
        return {key: file.signal(column, PRICES, source.unit) for key, column in columns.items()}


def load_weather(
    source: FileSource | SyntheticWeather, home_timezone: str | None
) -> dict[str, Signal]:
    """`outdoor_c` and, where it is known, `sun_kw_per_m2` on level ground."""
    if isinstance(source, SyntheticWeather):
        return synthetic_weather(source, home_timezone or "UTC")
    with naming(source.path):
        file = SeriesFile.open(source, home_timezone)
        signals = {
            "outdoor_c": file.signal(file.main_column(TEMPERATURES), TEMPERATURES, source.unit)
        }
        if (column := sun_column(file.table)) is not None:
            signals["sun_kw_per_m2"] = file.signal(column, SUN, None)
        return signals


def load_power(source: FileSource, home_timezone: str | None) -> Signal:
    """A household's load or its panels' output, in kW."""
    with naming(source.path):
        file = SeriesFile.open(source, home_timezone)
        return file.signal(file.main_column(POWERS), POWERS, source.unit)


def load_column(
    source: FileSource,
    quantity: Literal["price", "temperature", "sunshine", "power", "building_power"],
    home_timezone: str | None,
) -> Signal:
    """`source.column`, written in `source.unit`, as cents/kWh, °C, kW/m² or kW.

    `power` is a home's, and is doubted above 200 kW. `building_power` may be of any size.
    """
    with naming(source.path):
        file, kind = SeriesFile.open(source, home_timezone), QUANTITIES[quantity]
        return file.signal(file.main_column(kind), kind, source.unit)
