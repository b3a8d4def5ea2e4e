"""Read a price or weather file on its own, outside a run."""

import os
from typing import Any, TypeVar

import pandas as pd
from pydantic import TypeAdapter, ValidationError

from smarthome.errors import SmarthomeError, suggest
from smarthome.signals.load import load_prices, load_weather
from smarthome.signals.sources import FileSource, PriceFile

Source = TypeVar("Source", bound=FileSource)


def read_prices(
    path: str | os.PathLike[str], column: str | None = None, **options: Any
) -> pd.Series:
    """Prices in hundredths of the currency a kWh, indexed by interval start in UTC.

    The options are `unit`, `timezone`, `stamps`, `where`, `time_column`, `day_first`, `decimal`,
    `sheet` and `check_range`. One that the file cannot settle is asked for with a
    `SmarthomeError`. Rows without a value are left out.
    """
    source = _checked(PriceFile, path, column, options)
    return load_prices(source, None)["price"].values.rename("price_cents_per_kwh")


def read_weather(
    path: str | os.PathLike[str], column: str | None = None, **options: Any
) -> pd.DataFrame:
    """`outdoor_c`, and `sun_kw_per_m2` if the file has it, indexed by interval start in UTC.

    The options are those of `read_prices`.
    """
    signals = load_weather(_checked(FileSource, path, column, options), None)
    columns = {name: signal.values for name, signal in signals.items()}
    return pd.DataFrame(columns, index=columns["outdoor_c"].index)


def _checked(
    kind: type[Source], path: str | os.PathLike[str], column: str | None, options: dict[str, Any]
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
    kind: TypeAdapter(kind) for kind in (FileSource, PriceFile)
}
