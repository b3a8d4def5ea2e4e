"""Read a price, weather or power file on its own, outside a run."""

import os
from typing import Any, TypeVar

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from smarthome.errors import SmarthomeError, suggest
from smarthome.signals.load import load_power, load_prices, load_weather
from smarthome.signals.sources import FileSource, PowerFile, PriceFile, WeatherFile

Source = TypeVar("Source", bound=FileSource)


def read_prices(
    path: str | os.PathLike[str], column: str | int | None = None, **options: Any
) -> pd.Series:
    """Prices in hundredths of the currency a kWh, indexed by interval start in UTC.

    The options are those of `FileSource`, such as `unit`, `timezone`, `stamps` and `where`. One
    that the file cannot settle is asked for with a `SmarthomeError`. Rows without a value are
    left out.
    """
    source = _checked(PriceFile, path, column, options)
    return load_prices(source, None)["price"].values.rename("price_cents_per_kwh")


def read_weather(
    path: str | os.PathLike[str], column: str | int | None = None, **options: Any
) -> pd.DataFrame:
    """`outdoor_c`, and `sun_kw_per_m2` if the file has it, indexed by interval start in UTC.

    The options are those of `read_prices`, and `sun_column`, `sun_unit` and `sun_stamps`.
    """
    signals = load_weather(_checked(WeatherFile, path, column, options), None)
    columns = {name: signal.values for name, signal in signals.items()}
    return pd.DataFrame(columns, index=columns["outdoor_c"].index)


def read_power(
    path: str | os.PathLike[str], column: str | int | list[str] | None = None, **options: Any
) -> pd.Series:
    """Mean power in kW, indexed by interval start in UTC.

    The options are those of `read_prices`, and `cumulative` and `missing_is_zero`. A net meter
    gives the load with `export_column` or `export_where`, and `solar_column` or `solar`, which is
    the path of the panels' file or a mapping of its options.
    """
    if (solar := options.get("solar")) is not None:
        solar = dict(solar) if isinstance(solar, dict) else {"path": solar}
        if not isinstance(solar.get("path"), str | os.PathLike):
            raise SmarthomeError("solar must be a file's path, or a mapping with path in it.")
        options["solar"] = _checked(PowerFile, solar.pop("path"), solar.pop("column", None), solar)
    return load_power(_checked(PowerFile, path, column, options), None).values.rename("power_kw")


def _checked(
    kind: type[Source], path: str | os.PathLike[str], column: object, options: dict[str, Any]
) -> Source:
    for name in options.keys() - kind.__dataclass_fields__.keys():
        raise SmarthomeError(f"Unknown option '{name}'. {suggest(name, kind.__dataclass_fields__)}")
    if options.get("timezone") is not None:
        options["timezone"] = str(options["timezone"])  # a tzinfo prints as its name
    try:
        return _ADAPTERS[kind].validate_python(
            {"path": os.fspath(path), "column": column, **options}
        )
    except ValidationError as error:
        fault = error.errors()[0]
        message = fault["msg"].removeprefix("Value error, ")
        option = f"{fault['loc'][0]}={fault['input']!r}: " if fault["loc"] else ""
        raise SmarthomeError(option + message) from None


_ADAPTERS: dict[type, TypeAdapter[Any]] = {
    kind: TypeAdapter(kind) for kind in (PriceFile, WeatherFile, PowerFile)
}
