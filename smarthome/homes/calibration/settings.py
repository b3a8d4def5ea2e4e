"""Which columns of which file a calibration reads, with no heavy imports."""

from dataclasses import dataclass, fields, replace
from typing import Annotated, Literal

from annotated_types import Ge, Le

from smarthome.errors import SmarthomeError
from smarthome.signals.sources import FileSource

MOST_POWER_COLUMNS = 8


@dataclass(frozen=True, kw_only=True)
class LogFile(FileSource):
    """`column` and `unit` have no meaning in a file of several quantities."""

    indoor_column: str
    outdoor_column: str
    power_columns: tuple[str, ...]
    sun_column: str | None = None  # None: found by its name
    use_sun: bool = True
    kinds: tuple[Literal["heater", "heat_pump", "cooler"] | None, ...] | None = None
    efficiencies: tuple[Annotated[float, Ge(0.05), Le(20)] | None, ...] | None = None
    temperature_unit: str | None = None
    power_unit: str | None = None
    sun_unit: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.column or self.unit:
            raise SmarthomeError(
                "a log has several quantities: in place of column and unit, set indoor_column, "
                "outdoor_column, power_columns, temperature_unit, power_unit or sun_unit"
            )
        count = len(self.power_columns)
        if not 1 <= count <= MOST_POWER_COLUMNS:
            raise SmarthomeError(
                f"power_columns needs 1 to {MOST_POWER_COLUMNS} names, not {count}"
            )
        for key, entries in (("kinds", self.kinds), ("efficiencies", self.efficiencies)):
            if entries is not None and len(entries) != count:
                raise SmarthomeError(
                    f"{key} needs an entry for each of the {count} power_columns; "
                    "write null for one that is not known"
                )

    def source(self, column: str | None = None, unit: str | None = None) -> FileSource:
        shared = {field.name: getattr(self, field.name) for field in fields(FileSource)}
        return replace(FileSource(**shared), column=column, unit=unit)
