"""An electric heater."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import Now, State
from smarthome.homes.appliances.comfort import RoomCelsius
from smarthome.homes.appliances.thermostat import Thermostatic
from smarthome.homes.clock import Clock
from smarthome.schema import Array, NonNegative


@dataclass(frozen=True, kw_only=True)
class Heater(Thermostatic):
    """Its band runs from `setpoint_c` up to `max_c`.

    It also pays `end_penalty` for each °C by which a separate episode ends below the set-point.
    """

    max_c: RoomCelsius | None = None  # the set-point
    end_penalty: NonNegative = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_c is not None and self.max_c < self.setpoint_c:
            raise SmarthomeError(f"max_c={self.max_c:g} is below setpoint_c={self.setpoint_c:g}")

    @property
    def serves(self) -> tuple[bool, bool]:
        return True, False

    @property
    def usual_band_c(self) -> tuple[float, float]:
        return self.setpoint_c, self.setpoint_c if self.max_c is None else self.max_c

    def heat_per_kw(self, outdoor_c: Array) -> Array | float:
        return self.efficiency

    def judged(self, after: State, now: Now) -> tuple[State, Array]:
        state, comfort = super().judged(after, now)
        if self.end_penalty and now.is_last:
            short_c = np.maximum(self.setpoint_c - after["indoor_c"], 0.0)
            comfort = comfort - self.duty.shares[0] * self.end_penalty * short_c
        return state, comfort

    def pay_at_end(self, weight: Array, indoor: Any, program: Any) -> None:
        rate = weight * self.duty.shares[0] * self.end_penalty
        program.pay_shortfall(rate, indoor, self.setpoint_c)

    def turning_steps(self, clock: Clock) -> tuple[int, ...]:
        return (clock.steps - 1,) if self.end_penalty else ()
