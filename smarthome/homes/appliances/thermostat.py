"""A heater or cooler in °C, with a thermostat and any power up to its most."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import (
    Adjustable,
    Chance,
    Grid,
    Now,
    Outcome,
    State,
    Use,
    graded_levels,
    is_continuous,
)
from smarthome.homes.appliances.comfort import Band, RoomCelsius, scheduled
from smarthome.homes.appliances.conditioner import Conditioner, fineness_of
from smarthome.homes.appliances.room import Room
from smarthome.homes.clock import Clock
from smarthome.homes.zone import Zone
from smarthome.schema import Array, NonNegative, Positive

GRID_REACH_C = 90.0  # an unheated house ends up as cold as the outdoors
HOUSE_KEYS = ("heat_loss_kw_per_c", "time_constant_hours")


@dataclass(frozen=True, kw_only=True)
class Thermostatic(Conditioner, Adjustable):
    """Comfort is −penalty × (°C outside the band)² for each hour."""

    heat_loss_kw_per_c: Positive | None = None  # these two describe a house of one mass
    time_constant_hours: Positive | None = None
    efficiency: Positive = 1.0
    setpoint_c: RoomCelsius = 20.0
    start_c: tuple[RoomCelsius, RoomCelsius] | None = None  # the set-point
    penalty: NonNegative = 50.0  # so that leaving the band is never worth its saving

    is_random: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.start_c and self.start_c[0] > self.start_c[1]:
            raise SmarthomeError(f"start_c={list(self.start_c)} is upside down: give [low, high]")

    @property
    @abstractmethod
    def usual_band_c(self) -> tuple[float, float]:
        """Outside the periods of its schedule."""

    @abstractmethod
    def heat_per_kw(self, outdoor_c: Array) -> Array | float:
        """Heat delivered for each unit of electricity; negative for a cooler."""

    @property
    def house(self) -> dict[str, float]:
        return {key: value for key in HOUSE_KEYS if (value := getattr(self, key)) is not None}

    @cached_property
    def own_band_c(self) -> Band:
        return scheduled(*self.usual_band_c, self.schedule)

    @property
    def states_start(self) -> bool:
        return self.start_c is not None

    def own_room(self) -> Room:
        for key in (key for key in HOUSE_KEYS if key not in self.house):
            raise SmarthomeError(f"{key} is missing; give it a value, or name one of env.zones")
        heated, cooled = self.serves
        return Room(zone=Zone(**self.house), band=self.own_band_c, heated=heated, cooled=cooled)

    def lift_per_kw(self, outdoor_c: Array, cooling: bool) -> Array | float:
        return self.heat_per_kw(outdoor_c) / self.room.zone.heat_loss_kw_per_c

    def lift(self, power_kw: Array, outdoor_c: Array) -> Array:
        return self.lift_per_kw(outdoor_c, not self.serves[0]) * power_kw

    def most_kw(self, outdoor_c: Array, cooling: bool) -> Array | float:
        return self.max_kw

    def discomfort_rate(self, clock: Clock) -> float:
        return self.penalty * clock.step_hours

    def start(self, rng: np.random.Generator, homes: int, clock: Clock) -> tuple[State, Chance]:
        start_c = self.start_c or (self.setpoint_c, self.setpoint_c)
        return self.first_state(rng.uniform(*start_c, homes), clock), {}

    def step_kw(self, state: State, power_kw: Array, now: Now, chance: Chance) -> Outcome:
        return self.conditioned(state, power_kw, now)

    def drawn_kwh(self, state: State, power_kw: Array, now: Now, chance: Chance) -> Array:
        return power_kw * now.clock.step_hours

    def thermostat_kw(self, idle: Array, gain: float, now: Now) -> Array:
        """The power that lands on the edge that it guards."""
        cooling = not self.serves[0]
        return self.closing_kw((self.aim(now)[cooling] - idle) / gain, cooling, now)

    def closing_kw(self, lift: Array, cooling: bool, now: Now) -> Array:
        """The power that comes nearest to a lift."""
        outdoor_c = now.signals["outdoor_c"]
        wanted_kw = np.maximum(lift / self.lift_per_kw(outdoor_c, cooling), 0.0)
        return np.minimum(wanted_kw, self.most_kw(outdoor_c, cooling))

    def rule(self, state: State, now: Now, net_kw: Array) -> Array:
        return self.nearest_setting(self.rule_kw(state, now, net_kw))

    def rule_kw(self, state: State, now: Now, net_kw: Array) -> Array:
        return self.thermostat_kw(*self.heading(state, now), now)

    def comfort_at_risk(self, state: State, now: Now) -> Array:
        """Falling behind its aim is felt later, when a set-back ends or lagged heat runs out."""
        (idle, gain), aim = self.heading(state, now), self.aim(now)
        lift = self.lift(self.thermostat_kw(idle, gain, now), now.signals["outdoor_c"])
        behind = np.square(aim.outside(idle)) - np.square(aim.outside(idle + gain * lift))
        return self.discomfort_rate(now.clock) * behind.clip(min=0)

    def sensors(self) -> dict[str, tuple[float, float]]:
        edges_c = self.own_band_c.edges + self.room.band.edges
        around_c = (min(edges_c) - 3, max(edges_c) + 3)
        hidden = {"mass_c": around_c, "lagged_heat_kw": (0, self.max_kw * self.efficiency)}
        sensors = {"indoor_c": around_c, "setpoint_c": around_c}
        return sensors | {key: hidden[key] for key in self.room.keys[1:]}

    def observe(self, state: State, now: Now) -> dict[str, Array | float]:
        return {**state, "setpoint_c": self.aim(now)[not self.serves[0]]}

    def measures(self, states: State) -> dict[str, Array]:
        if not any(self.duty.leads):
            return {}
        error_c = np.abs(self.outside(states)).mean(0)
        return {"temperature_error_c": error_c} | super().measures(states)

    def guides(self) -> dict[str, tuple[float, ...]]:
        return {"indoor_c": self.room.band.edges}

    def grid(self, clock: Clock, points: int) -> Grid:
        low_c, high_c = min(self.room.band.edges), max(self.room.band.edges)
        return Grid("indoor_c", graded_levels(low_c - 2, high_c + 1, GRID_REACH_C, points))

    def fineness(self, clock: Clock) -> int:
        return fineness_of([self], clock)

    def turning_steps(self, clock: Clock) -> tuple[int, ...]:
        return ()

    def formulate(self, name: str, program: Any) -> Use:
        """lift = η(T_out)·P(u)/A,  P(u) ≤ the most that the weather allows"""
        outdoor_c, cooling = program.outlook.signals["outdoor_c"], not self.serves[0]
        variable = program.amount if is_continuous(self) else program.count
        setting, hours = variable(self.setting_count - 1), program.clock.step_hours
        power_kw = self.kw_per_setting * setting
        if np.any((most_kw := self.most_kw(outdoor_c, cooling)) < self.max_kw):
            program.require(power_kw <= program.given(most_kw))
        self.condition(name, program.times(self.lift_per_kw(outdoor_c, cooling), power_kw), program)
        return Use(setting, hours * power_kw, self.max_kw * hours)
