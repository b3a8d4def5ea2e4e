"""A heater whose efficiency follows the outdoor temperature."""

from dataclasses import dataclass

import numpy as np

from smarthome.homes.appliances.heater import Heater
from smarthome.schema import Array, NonNegative, Positive

RATING_OUTDOOR_C = 7.0


@dataclass(frozen=True, kw_only=True)
class HeatPump(Heater):
    """`efficiency` is the coefficient of performance at 7 °C outdoors, the usual rating point.

    It changes linearly with the outdoor temperature, down to 1 (resistive backup).
    """

    efficiency: Positive = 3.5
    efficiency_per_c: NonNegative = 0.08

    def heat_per_kw(self, outdoor_c: Array) -> Array:
        linear = self.efficiency + self.efficiency_per_c * (outdoor_c - RATING_OUTDOOR_C)
        return np.maximum(linear, 1.0)
