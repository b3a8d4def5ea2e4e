"""A heater whose efficiency and capacity follow the outdoor temperature, and which may cool."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Le

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import MENU_SETTINGS, Chance, Now, Outcome, State, Use
from smarthome.homes.appliances.cooler import cooling_per_kw
from smarthome.homes.appliances.heater import Heater
from smarthome.schema import Array, NonNegative, Positive

RATING_OUTDOOR_C = 7.0
DEAD_BAND_C = 4.0  # between heating and cooling, unless `max_c` is given


@dataclass(frozen=True, kw_only=True)
class HeatPump(Heater):
    """`efficiency` is the coefficient of performance at 7 °C outdoors, the usual rating point.

    It changes linearly with the outdoor temperature, down to 1 (resistive backup). The most heat
    is `max_kw` times that, or less if `capacity_per_c` takes more off the rated heat.

    A reversible one cools when it is asked for a negative power, and draws that power's size.
    Its menu has the cooling settings after the heating ones.
    """

    efficiency: Positive = 3.5
    efficiency_per_c: NonNegative = 0.08
    capacity_per_c: Annotated[float, Ge(0), Le(0.2)] | None = None  # a share of the rated heat
    reversible: bool = False
    cooling_efficiency: Positive = 3.0  # at 35 °C outdoors
    cooling_efficiency_per_c: NonNegative = 0.08

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.settings and (self.reversible or self.capacity_per_c is not None):
            raise SmarthomeError(
                "with reversible or capacity_per_c a heat pump takes any power; leave out settings"
            )

    @cached_property
    def serves(self) -> tuple[bool, bool]:
        return True, self.reversible

    @property
    def usual_band_c(self) -> tuple[float, float]:
        if self.reversible and self.max_c is None:
            return self.setpoint_c, self.setpoint_c + DEAD_BAND_C
        return super().usual_band_c

    @cached_property
    def menu_kw(self) -> Array:
        heating_kw = np.arange(self.settings or MENU_SETTINGS) * self.kw_per_setting
        return np.append(heating_kw, -heating_kw[1:]) if self.reversible else heating_kw

    def power_limits_kw(self) -> tuple[float, float]:
        return -self.max_kw * self.reversible, self.max_kw

    def nearest_setting(self, power_kw: Array) -> Array:
        steps = super().nearest_setting(np.abs(power_kw))
        return steps + (MENU_SETTINGS - 1) * ((power_kw < 0) & (steps > 0))

    def asking_for(self, drawn_kw: Array, asked_kw: Array) -> Array:
        return np.copysign(drawn_kw, asked_kw) if self.reversible else drawn_kw

    def heat_per_kw(self, outdoor_c: Array) -> Array:
        linear = self.efficiency + self.efficiency_per_c * (outdoor_c - RATING_OUTDOOR_C)
        return np.maximum(linear, 1.0)

    def lift_per_kw(self, outdoor_c: Array, cooling: bool) -> Array | float:
        if not cooling:
            return super().lift_per_kw(outdoor_c, cooling)
        per_kw = cooling_per_kw(self.cooling_efficiency, self.cooling_efficiency_per_c, outdoor_c)
        return per_kw / -self.room.zone.heat_loss_kw_per_c

    def lift(self, power_kw: Array, outdoor_c: Array) -> Array:
        per_kw = self.lift_per_kw(outdoor_c, False)
        if self.reversible and (cools := np.less(power_kw, 0)).any():
            per_kw = np.where(cools, -self.lift_per_kw(outdoor_c, True), per_kw)
        return per_kw * power_kw

    def most_kw(self, outdoor_c: Array, cooling: bool) -> Array | float:
        if cooling or self.capacity_per_c is None:
            return self.max_kw
        share = np.maximum(1 + self.capacity_per_c * (outdoor_c - RATING_OUTDOOR_C), 0.0)
        return self.max_kw * np.minimum(share * self.efficiency / self.heat_per_kw(outdoor_c), 1.0)

    def _possible_kw(self, power_kw: Array, now: Now) -> Array:
        if self.capacity_per_c is None:
            return power_kw
        return np.minimum(power_kw, self.most_kw(now.signals["outdoor_c"], False))

    def step_kw(self, state: State, power_kw: Array, now: Now, chance: Chance) -> Outcome:
        state, kwh, rewards = self.conditioned(state, self._possible_kw(power_kw, now), now)
        return Outcome(state, np.abs(kwh), rewards)

    def drawn_kwh(self, state: State, power_kw: Array, now: Now, chance: Chance) -> Array:
        return np.abs(self._possible_kw(power_kw, now)) * now.clock.step_hours

    def thermostat_kw(self, idle: Array, gain: float, now: Now) -> Array:
        low, high = self.aim(now)
        power_kw = self.closing_kw((low - idle) / gain, False, now)
        if self.reversible and (idle > high).any():
            return power_kw - self.closing_kw((high - idle) / gain, True, now)
        return power_kw

    def formulate(self, name: str, program: Any) -> Use:
        """lift = (η_heat·heating − η_cool·cooling)/A,  heating·cooling = 0"""
        if not self.reversible:
            return super().formulate(name, program)
        outdoor_c, hours = program.outlook.signals["outdoor_c"], program.clock.step_hours
        heating_kw, cooling_kw, cools = program.amount(), program.amount(), program.count()
        program.require(
            heating_kw <= program.times(self.most_kw(outdoor_c, False), 1 - cools),
            cooling_kw <= self.max_kw * cools,
        )
        lift = program.times(self.lift_per_kw(outdoor_c, False), heating_kw)
        lift += program.times(self.lift_per_kw(outdoor_c, True), cooling_kw)
        self.condition(name, lift, program)
        kwh, asked_kwh = hours * (heating_kw + cooling_kw), hours * (heating_kw - cooling_kw)
        return Use(0 * cools, kwh, self.max_kw * hours, asked_kwh=asked_kwh)
