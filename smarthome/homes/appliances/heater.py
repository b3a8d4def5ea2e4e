"""An electric heater in a house with one thermal mass."""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Le

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import (
    Adjustable,
    Chance,
    Grid,
    Now,
    Outcome,
    State,
    graded_levels,
)
from smarthome.homes.clock import Clock
from smarthome.schema import Array, NonNegative, Positive

RoomCelsius = Annotated[float, Ge(-30), Le(45)]

USEFUL_SURPLUS_C = 2.0  # warmth beyond this above the set-point saves nothing
GRID_REACH_C = 90.0  # an unheated house ends up as cold as the outdoors


@dataclass(frozen=True, kw_only=True)
class Heater(Adjustable):
    """Comfort is −penalty × (T_in' − T_set)² for each hour, and −end_penalty for each °C by which
    the episode ends below the set-point.
    """

    heat_loss_kw_per_c: Positive
    time_constant_hours: Positive
    efficiency: Positive = 1.0
    setpoint_c: RoomCelsius = 20.0
    start_c: tuple[RoomCelsius, RoomCelsius] | None = None  # the set-point
    penalty: NonNegative = 50.0  # so that a cooler house is never worth its saving
    end_penalty: NonNegative = 0.0

    needs_weather: ClassVar[bool] = True
    conditions_rooms: ClassVar[bool] = True
    is_random: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.start_c and self.start_c[0] > self.start_c[1]:
            raise SmarthomeError(f"start_c={list(self.start_c)} is upside down: give [low, high]")

    def inertia(self, clock: Clock) -> float:
        return math.exp(-clock.step_hours / self.time_constant_hours)

    def heat_per_kw(self, outdoor_c: Array) -> Array | float:
        """Heat delivered for each unit of electricity."""
        return self.efficiency

    def next_indoor_c(self, indoor_c: Array, power_kw: Array | float, now: Now) -> Array:
        """Relax towards the temperature that this power would hold for ever."""
        outdoor_c = now.signals["outdoor_c"]
        steady_c = outdoor_c + self.heat_per_kw(outdoor_c) / self.heat_loss_kw_per_c * power_kw
        inertia = self.inertia(now.clock)
        return inertia * indoor_c + (1 - inertia) * steady_c

    def start(self, rng: np.random.Generator, homes: int, clock: Clock) -> tuple[State, Chance]:
        start_c = self.start_c or (self.setpoint_c, self.setpoint_c)
        return {"indoor_c": rng.uniform(*start_c, homes)}, {}

    def step_kw(self, state: State, power_kw: Array, now: Now, chance: Chance) -> Outcome:
        step_hours = now.clock.step_hours
        indoor_c = self.next_indoor_c(state["indoor_c"], power_kw, now)
        comfort = -self.penalty * step_hours * np.square(indoor_c - self.setpoint_c)
        if self.end_penalty and now.is_last:
            comfort = comfort - self.end_penalty * np.maximum(self.setpoint_c - indoor_c, 0.0)
        return Outcome({"indoor_c": indoor_c}, power_kw * step_hours, (comfort,))

    def rule(self, state: State, now: Now, net_kw: Array) -> Array:
        """The setting that lands nearest the set-point."""
        return np.rint(self.rule_kw(state, now, net_kw) / self.kw_per_setting).astype(int)

    def rule_kw(self, state: State, now: Now, net_kw: Array) -> Array:
        idle_c = self.next_indoor_c(state["indoor_c"], 0.0, now)
        rise_c = self.next_indoor_c(state["indoor_c"], 1.0, now) - idle_c
        return np.minimum(np.maximum((self.setpoint_c - idle_c) / rise_c, 0.0), self.max_kw)

    def held_kwh(self, state: State, now: Now) -> Array:
        useful_c = np.minimum(state["indoor_c"] - self.setpoint_c, USEFUL_SURPLUS_C)
        heat_kwh = useful_c * self.heat_loss_kw_per_c * self.time_constant_hours
        return heat_kwh / self.heat_per_kw(now.signals["outdoor_c"])

    def sensors(self) -> dict[str, tuple[float, float]]:
        around_c = (self.setpoint_c - 3, self.setpoint_c + 3)
        return {"indoor_c": around_c, "setpoint_c": around_c}

    def observe(self, state: State, now: Now) -> dict[str, Array | float]:
        return {"indoor_c": state["indoor_c"], "setpoint_c": self.setpoint_c}

    def measures(self, states: State) -> dict[str, Array]:
        return {"temperature_error_c": np.abs(states["indoor_c"][1:] - self.setpoint_c).mean(0)}

    def guides(self) -> dict[str, tuple[float, ...]]:
        return {"indoor_c": (self.setpoint_c,)}

    def grid(self, clock: Clock, points: int) -> Grid:
        levels_c = graded_levels(self.setpoint_c - 2, self.setpoint_c + 1, GRID_REACH_C, points)
        return Grid("indoor_c", levels_c)

    def turning_steps(self, clock: Clock) -> tuple[int, ...]:
        return (clock.steps - 1,) if self.end_penalty else ()
