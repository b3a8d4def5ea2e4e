"""An on-off air conditioner that keeps a comfort band, in the NREL paper's °F."""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Le

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import (
    Appliance,
    Chance,
    Grid,
    Now,
    Outcome,
    State,
    graded_levels,
    on_off_legal,
)
from smarthome.homes.clock import Clock
from smarthome.schema import Array, NonNegative, Positive

RoomFahrenheit = Annotated[float, Ge(45), Le(115)]

GRID_REACH_F = 100.0  # nothing heats the house on a winter's day


@dataclass(frozen=True, kw_only=True)
class AirConditioner(Appliance):
    """Once off, it stays off for `min_off_steps`.

    Comfort is −penalty × (°F outside the band)² for each step.
    """

    power_kw: Positive
    band_f: tuple[RoomFahrenheit, RoomFahrenheit]
    penalty: NonNegative = 15.0  # so that a warmer house is never worth its saving
    cooling_f_per_kw: Positive = 8.0
    gains_f: float = 12.0  # sun and indoor heat sources
    time_constant_hours: Positive = 3.0
    min_off_steps: Annotated[int, Ge(1), Le(12)] = 2
    start_f: RoomFahrenheit | None = None  # the middle of the band

    needs_weather: ClassVar[bool] = True
    conditions_rooms: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.band_f[0] >= self.band_f[1]:
            raise SmarthomeError(f"band_f={list(self.band_f)} is upside down: give [low, high]")

    @property
    def setting_count(self) -> int:
        return 2

    def inertia(self, clock: Clock) -> float:
        return math.exp(-clock.step_hours / self.time_constant_hours)

    def next_indoor_f(self, indoor_f: Array, power_kw: Array | float, now: Now) -> Array:
        outdoor_f = now.signals["outdoor_c"] * 1.8 + 32
        steady_f = outdoor_f + self.gains_f - self.cooling_f_per_kw * power_kw
        inertia = self.inertia(now.clock)
        return inertia * indoor_f + (1 - inertia) * steady_f

    def outside_band_f(self, indoor_f: Array) -> Array:
        return np.abs(indoor_f - np.clip(indoor_f, *self.band_f))

    def settings_kw(self) -> list[float]:
        return [0.0, self.power_kw]

    def start(self, rng: np.random.Generator, homes: int, clock: Clock) -> tuple[State, Chance]:
        start_f = sum(self.band_f) / 2 if self.start_f is None else self.start_f
        off_steps = np.full(homes, self.min_off_steps)
        return {"indoor_f": np.full(homes, float(start_f)), "off_steps": off_steps}, {}

    def legal(self, state: State, now: Now) -> Array:
        off_steps = state["off_steps"]
        return on_off_legal(True, (off_steps == 0) | (off_steps >= self.min_off_steps))

    def step(self, state: State, setting: Array, now: Now, chance: Chance) -> Outcome:
        power_kw = setting * self.power_kw
        indoor_f = self.next_indoor_f(state["indoor_f"], power_kw, now)
        off_steps = np.minimum(state["off_steps"] + 1, self.min_off_steps) * (1 - setting)
        return Outcome(
            {"indoor_f": indoor_f, "off_steps": off_steps},
            power_kw * now.clock.step_hours,
            (-self.penalty * np.square(self.outside_band_f(indoor_f)),),
        )

    def rule(self, state: State, now: Now, net_kw: Array) -> Array:
        """Switch on at the top of the band and off at the bottom."""
        too_warm = self.next_indoor_f(state["indoor_f"], 0.0, now) > self.band_f[1]
        too_cool = self.next_indoor_f(state["indoor_f"], self.power_kw, now) < self.band_f[0]
        return (too_warm | ((state["off_steps"] == 0) & ~too_cool)).astype(int)

    def held_kwh(self, state: State, now: Now) -> Array:
        """Coolness below the band saves nothing."""
        useful_f = self.band_f[1] - np.maximum(state["indoor_f"], self.band_f[0])
        return useful_f * self.time_constant_hours / self.cooling_f_per_kw

    def sensors(self) -> dict[str, tuple[float, float]]:
        return {"band_position": (0, 1), "off_steps": (0, self.min_off_steps)}

    def observe(self, state: State, now: Now) -> dict[str, Array | float]:
        low_f, high_f = self.band_f
        position = (state["indoor_f"] - low_f) / (high_f - low_f)
        return {"band_position": position, "off_steps": state["off_steps"]}

    def measures(self, states: State) -> dict[str, Array]:
        return {"temperature_error_f": self.outside_band_f(states["indoor_f"][1:]).mean(0)}

    def guides(self) -> dict[str, tuple[float, ...]]:
        return {"indoor_f": self.band_f}

    def grid(self, clock: Clock, points: int) -> Grid:
        low_f, high_f = self.band_f
        levels_f = graded_levels(low_f - 0.5, high_f + 1, GRID_REACH_F, points)
        return Grid("indoor_f", levels_f, "off_steps", np.arange(self.min_off_steps + 1))

    def turning_steps(self, clock: Clock) -> tuple[int, ...]:
        return ()
