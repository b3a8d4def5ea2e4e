"""An air conditioner that takes any power."""

from dataclasses import dataclass

import numpy as np

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.comfort import RoomCelsius
from smarthome.homes.appliances.thermostat import Thermostatic
from smarthome.schema import Array, NonNegative, Positive

COOLING_RATING_OUTDOOR_C = 35.0
BEST_COOLING_OUTDOOR_C = 20.0  # colder air does not help, as the condenser is then throttled


@dataclass(frozen=True, kw_only=True)
class Cooler(Thermostatic):
    """Its band runs from `setpoint_c` down to `min_c`."""

    efficiency: Positive = 3.0
    efficiency_per_c: NonNegative = 0.0
    setpoint_c: RoomCelsius = 25.0
    min_c: RoomCelsius | None = None  # the set-point

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_c is not None and self.min_c > self.setpoint_c:
            raise SmarthomeError(f"min_c={self.min_c:g} is above setpoint_c={self.setpoint_c:g}")

    @property
    def serves(self) -> tuple[bool, bool]:
        return False, True

    @property
    def usual_band_c(self) -> tuple[float, float]:
        return self.setpoint_c if self.min_c is None else self.min_c, self.setpoint_c

    def heat_per_kw(self, outdoor_c: Array) -> Array:
        return -cooling_per_kw(self.efficiency, self.efficiency_per_c, outdoor_c)


def cooling_per_kw(rated: float, loss_per_c: float, outdoor_c: Array) -> Array:
    """`rated` holds at 35 °C outdoors. Hotter air takes it down, but not below 1."""
    outdoor_c = np.maximum(outdoor_c, BEST_COOLING_OUTDOOR_C)
    linear = rated + loss_per_c * (COOLING_RATING_OUTDOOR_C - outdoor_c)
    return np.maximum(linear, min(rated, 1.0))
