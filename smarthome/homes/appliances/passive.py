"""Devices that draw or deliver power without being controlled."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, ClassVar

from annotated_types import Ge, Le, Len

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import Passive, by_hour
from smarthome.homes.appliances.sun import SUN, on_plane_kw_per_m2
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
    """Output is proportional to the sunshine on their plane; `peak_kw` is rated at 1 kW/m²."""

    peak_kw: Positive | None = None
    performance_ratio: Efficiency = 0.85
    tilt_deg: Annotated[float, Ge(0), Le(90)] = 0.0
    azimuth_deg: Annotated[float, Ge(0), Le(360)] | None = None  # from north: 90 is east
    inverter_kw: Positive | None = None

    needs_sun: ClassVar[bool] = True
    sign: ClassVar[int] = -1

    def __post_init__(self) -> None:
        if self.peak_kw is None and self.file is None:
            raise SmarthomeError("solar panels need peak_kw or a file")
        if self.tilt_deg and self.azimuth_deg is None and not self.file:
            raise SmarthomeError("tilted panels need azimuth_deg: 180 faces south, and 0 north")

    @property
    def most_kw(self) -> float | None:
        return self.inverter_kw

    @property
    def needs_sun_position(self) -> bool:
        return self.azimuth_deg is not None and not self.file

    def modelled_kw(self, signals: Mapping[str, Array]) -> Array:
        assert self.peak_kw is not None
        sun = signals[SUN]
        if self.tilt_deg and self.azimuth_deg is not None:
            sun = on_plane_kw_per_m2(signals, self.tilt_deg, self.azimuth_deg)
        return self.peak_kw * self.performance_ratio * sun


def inverter_signals(panels: str) -> tuple[str, str]:
    """The names of the power that their inverter clips, and of what more it could pass."""
    return f"{panels}.clipped_kw", f"{panels}.spare_kw"
