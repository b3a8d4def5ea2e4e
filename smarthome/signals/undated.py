"""Sources without dates: every episode meets the same prices, or draws its own weather."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Le, Len

from smarthome.errors import SmarthomeError
from smarthome.schema import Settings

OutdoorCelsius = Annotated[float, Ge(-70), Le(60)]


@dataclass(frozen=True, kw_only=True)
class NoPrices(Settings):
    """Energy is counted in kWh, and no money is reported."""


@dataclass(frozen=True, kw_only=True)
class HourlyPrices(Settings):
    """One price for each hour of the day, from midnight."""

    cents_per_kwh: Annotated[tuple[float, ...], Len(24, 24)]


@dataclass(frozen=True, kw_only=True)
class ConstantWeather(Settings):
    """Each episode draws one outdoor temperature, uniformly from this range."""

    range_c: tuple[OutdoorCelsius, OutdoorCelsius]

    def __post_init__(self) -> None:
        if self.range_c[0] > self.range_c[1]:
            raise SmarthomeError(f"range_c={list(self.range_c)} is upside down: give [low, high]")
