"""Devices that draw or deliver power without being controlled."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar

from annotated_types import Len

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import Passive, by_hour
from smarthome.schema import Array, Efficiency, NonNegative, Positive

HourlyProfile = Annotated[tuple[NonNegative, ...], Len(24, 24)]


@dataclass(frozen=True, kw_only=True)
class FixedLoad(Passive):
    hourly_kw: HourlyProfile | None = None

    def __post_init__(self) -> None:
        if self.hourly_kw is None and self.file is None:
            raise SmarthomeError("a fixed load needs hourly_kw (24 values) or a file")

    def modelled_kw(self, signals: Mapping[str, Array]) -> Array:
        assert self.hourly_kw is not None
        return by_hour(self.hourly_kw, signals)


@dataclass(frozen=True, kw_only=True)
class SolarPanels(Passive):
    """Output is proportional to global horizontal irradiance; `peak_kw` is rated at 1 kW/m²."""

    peak_kw: Positive | None = None
    performance_ratio: Efficiency = 0.85

    needs_sun: ClassVar[bool] = True
    sign: ClassVar[int] = -1

    def __post_init__(self) -> None:
        if self.peak_kw is None and self.file is None:
            raise SmarthomeError("solar panels need peak_kw or a file")

    def modelled_kw(self, signals: Mapping[str, Array]) -> Array:
        assert self.peak_kw is not None
        return self.peak_kw * self.performance_ratio * signals["sun_kw_per_m2"]
