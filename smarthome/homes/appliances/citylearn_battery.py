"""The battery of CityLearn 1.3.6, whose numbers it gives to within rounding."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import Chance, Now, Outcome, State, Use
from smarthome.homes.appliances.battery import Battery
from smarthome.homes.appliances.converter import Curve, read_curve
from smarthome.schema import Array, Efficiency, NonNegative, Share

ROUND_TRIP_BY_LOAD = ((0.0, 0.83), (0.3, 0.83), (0.7, 0.9), (0.8, 0.9), (1.0, 0.85))
POWER_BY_CHARGE = ((0.8, 1.0), (1.0, 0.2))


@dataclass(frozen=True, kw_only=True)
class CityLearnBattery(Battery):
    """Its efficiency goes by the power that is asked for, even where less can flow.

    It starts empty. Its capacity fades with the flow either way, and faster as it shrinks.
    """

    start_kwh: NonNegative = 0.0
    charge_efficiency: Efficiency = 1.0
    discharge_efficiency: Efficiency = 1.0
    efficiency_by_load: Curve | None = tuple((x, y**0.5) for x, y in ROUND_TRIP_BY_LOAD)
    charge_power_by_charge: Curve | None = POWER_BY_CHARGE
    discharge_power_by_charge: Curve | None = POWER_BY_CHARGE
    fade_per_cycle: Share = 1e-5

    def __post_init__(self) -> None:
        super().__post_init__()
        fixed = {"min_kwh": 0, "wear_cents_per_kwh": 0, "fade_per_year": 0}
        fixed |= {"charge_efficiency": 1, "discharge_efficiency": 1}
        for key in (key for key, value in fixed.items() if getattr(self, key) != value):
            raise SmarthomeError(f"CityLearn's battery has no {key}; use kind=battery")
        if not (self.efficiency_by_load and self.fades) or self.shares_inverter_with:
            raise SmarthomeError("CityLearn's battery has curves, fading and its own inverter")
        if (self.charge_kw, self._limit) != (self.discharge_kw, self.discharge_power_by_charge):
            raise SmarthomeError("CityLearn's battery has the same power both ways")

    @property
    def _limit(self) -> Curve:
        return self.charge_power_by_charge or POWER_BY_CHARGE

    @cached_property
    def _round_trip(self) -> tuple[Array, Array]:
        loads, one_way = np.array(self.efficiency_by_load).T
        return loads * self.charge_kw, one_way**2

    def drawn_kwh(self, state: State, power_kw: Array, now: Now, chance: Chance) -> Array:
        return self.step_kw(state, power_kw, now, chance).kwh

    def step_kw(self, state: State, power_kw: Array, now: Now, chance: Chance) -> Outcome:
        stored_kwh, capacity_kwh = state["stored_kwh"], state["capacity_kwh"]
        charge = stored_kwh / capacity_kwh
        # Fading leaves a full battery a little above full, where CityLearn lifts the limit.
        most_kw = self.charge_kw * np.where(charge > 1, 1.0, read_curve(self._limit, charge))
        power_kw = np.minimum(np.maximum(power_kw, -most_kw), most_kw)
        efficiency = np.sqrt(np.interp(np.abs(power_kw), *self._round_trip))
        asked_kwh = power_kw * now.clock.step_hours
        after_kwh = np.where(
            power_kw >= 0,
            np.minimum(stored_kwh + asked_kwh * efficiency, capacity_kwh),
            np.maximum(stored_kwh + asked_kwh / efficiency, 0.0),
        )
        moved_kwh = after_kwh - stored_kwh
        kwh = moved_kwh * np.where(moved_kwh >= 0, 1 / efficiency, efficiency)
        lost_kwh = self.fade_per_cycle * self.capacity_kwh * np.abs(kwh) / (2 * capacity_kwh)
        comfort = -self.penalty * self.shortfall_kwh(after_kwh) if now.is_last else 0.0
        after = {"stored_kwh": after_kwh, "capacity_kwh": capacity_kwh - lost_kwh}
        return Outcome(after, kwh, (comfort,))

    def formulate(self, name: str, program: Any) -> Use:
        """A plain battery's, relaxed to deliver its full power at any charge."""
        plain = replace(Battery(**asdict(self)), discharge_power_by_charge=None)
        return plain.formulate(name, program)
