"""An electric hot-water tank."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Le

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import (
    MOST_START_SHARE,
    TOLERANCE_KWH,
    Appliance,
    Chance,
    Grid,
    Now,
    Outcome,
    State,
    Use,
    on_off_legal,
)
from smarthome.homes.appliances.passive import HourlyProfile
from smarthome.homes.clock import Clock
from smarthome.schema import Array, NonNegative, Positive

WATER_KWH_PER_LITRE_C = 4.186 / 3600
WaterCelsius = Annotated[float, Ge(0), Le(95)]


@dataclass(frozen=True, kw_only=True)
class WaterHeater(Appliance):
    """An on-off element in a layered tank, whose taps run hot until its heat is used up.

    Switching on is illegal in a step that would overheat the tank. Comfort is −penalty for each
    kWh of hot water that is wanted and missing, and −end_penalty for each kWh by which the
    episode ends below its start.
    """

    power_kw: Positive
    volume_litres: Positive
    hourly_litres: HourlyProfile  # drawn at `hot_c`
    hot_c: WaterCelsius = 60.0
    cold_c: WaterCelsius = 10.0
    efficiency: Positive = 1.0  # above 1 for a heat-pump water heater
    time_constant_hours: Positive = 150.0  # of the standing loss
    start_share: Annotated[float, Ge(0), Le(MOST_START_SHARE)] = 0.8  # above 1 if it is too hot
    penalty: NonNegative = 200.0
    end_penalty: NonNegative = 30.0

    def __post_init__(self) -> None:
        if self.hot_c <= self.cold_c:
            raise SmarthomeError(f"hot_c={self.hot_c:g} must be above cold_c={self.cold_c:g}")

    @property
    def setting_count(self) -> int:
        return 2

    @cached_property
    def kwh_per_litre(self) -> float:
        return WATER_KWH_PER_LITRE_C * (self.hot_c - self.cold_c)

    @cached_property
    def capacity_kwh(self) -> float:
        return self.volume_litres * self.kwh_per_litre

    @property
    def start_kwh(self) -> float:
        return self.start_share * self.capacity_kwh

    def inertia(self, clock: Clock) -> float:
        return math.exp(-clock.step_hours / self.time_constant_hours)

    def heat_kwh(self, clock: Clock) -> float:
        """What one step of heating adds."""
        return self.efficiency * self.power_kw * clock.step_hours

    def wanted_kwh(self, hour: float, clock: Clock) -> float:
        return self.hourly_litres[int(hour)] * clock.step_hours * self.kwh_per_litre

    def balance_kwh(self, stored_kwh: Array, setting: Array | int, now: Now) -> Array:
        """The heat left after a step; negative when the taps have run cold."""
        kept_kwh = self.inertia(now.clock) * stored_kwh - self.wanted_kwh(now.hour, now.clock)
        return kept_kwh + setting * self.heat_kwh(now.clock)

    def check(self, clock: Clock) -> None:
        if self.heat_kwh(clock) > self.capacity_kwh:
            raise SmarthomeError(
                f"one step at power_kw={self.power_kw:g} would overheat a cold tank of "
                f"volume_litres={self.volume_litres:g}; shorten env.clock.step_minutes"
            )

    def settings_kw(self) -> list[float]:
        return [0.0, self.power_kw]

    def start(self, rng: np.random.Generator, homes: int, clock: Clock) -> tuple[State, Chance]:
        return {"stored_kwh": np.full(homes, self.start_kwh), "missing_kwh": np.zeros(homes)}, {}

    def legal(self, state: State, now: Now) -> Array:
        heated_kwh = self.balance_kwh(state["stored_kwh"], 1, now)
        return on_off_legal(True, heated_kwh <= self.capacity_kwh + TOLERANCE_KWH)

    def step(self, state: State, setting: Array, now: Now, chance: Chance) -> Outcome:
        balance_kwh = self.balance_kwh(state["stored_kwh"], setting, now)
        stored_kwh, missing_kwh = np.maximum(balance_kwh, 0.0), np.maximum(-balance_kwh, 0.0)
        comfort = -self.penalty * missing_kwh
        if now.is_last:
            comfort = comfort - self.end_penalty * np.maximum(self.start_kwh - stored_kwh, 0.0)
        return Outcome(
            {"stored_kwh": stored_kwh, "missing_kwh": missing_kwh},
            setting * (self.power_kw * now.clock.step_hours),
            (comfort,),
        )

    def rule(self, state: State, now: Now, net_kw: Array) -> Array:
        """A thermostat: heat whenever there is room, but in a metered step only to avoid cold."""
        runs_cold = self.balance_kwh(state["stored_kwh"], 0, now) < 0
        return (self.legal(state, now)[..., 1] & (runs_cold | (not now.metered))).astype(int)

    def held_kwh(self, state: State, now: Now) -> Array:
        return state["stored_kwh"] / self.efficiency

    def sensors(self) -> dict[str, tuple[float, float]]:
        return {"stored_share": (0, 1)}

    def observe(self, state: State, now: Now) -> dict[str, Array | float]:
        return {"stored_share": state["stored_kwh"] / self.capacity_kwh}

    def measures(self, states: State) -> dict[str, Array]:
        return {
            "missing_litres": states["missing_kwh"].sum(0) / self.kwh_per_litre,
            "final_charge_pct": 100 * states["stored_kwh"][-1] / self.capacity_kwh,
        }

    def guides(self) -> dict[str, tuple[float, ...]]:
        return {"stored_kwh": (self.capacity_kwh,)}

    def grid(self, clock: Clock, points: int) -> Grid:
        return Grid("stored_kwh", np.linspace(0, max(self.capacity_kwh, self.start_kwh), points))

    def turning_steps(self, clock: Clock) -> Array:
        litres = clock.by_step(self.hourly_litres, clock.steps)
        return np.append(np.flatnonzero(np.diff(litres)) + 1, clock.steps - 1)

    def formulate(self, name: str, program: Any) -> Use:
        """E' = ε·E + η·P·Δt·u − wanted + missing,  0 ≤ E' ≤ capacity,  missing·E' = 0

        cost = penalty·missing, and end_penalty·max(0, E_0 − E') at the end
        """
        outlook, clock = program.outlook, program.clock
        start_kwh, weight = outlook.states[name]["stored_kwh"], outlook.weight(name, "comfort")
        wanted_kwh = np.array([self.wanted_kwh(hour, clock) for hour in outlook.hours])
        on, empty = program.count(), program.count(wanted_kwh > 0)
        stored_kwh, missing_kwh = program.amount(), program.amount()
        kept_kwh = self.inertia(clock) * program.before(stored_kwh, start_kwh)
        top_kwh = max(self.capacity_kwh, start_kwh.max())
        program.require(
            stored_kwh == kept_kwh + self.heat_kwh(clock) * on - wanted_kwh + missing_kwh,
            stored_kwh <= top_kwh * (1 - empty),
            missing_kwh <= program.times(wanted_kwh[:, None], empty),
        )
        program.keep_below(stored_kwh, self.capacity_kwh, top_kwh, on)
        program.pay(weight * self.penalty, missing_kwh)
        program.pay_shortfall(weight * self.end_penalty, stored_kwh, self.start_kwh)
        program.hold_level(name, "stored_kwh", stored_kwh, (0, top_kwh))
        step_kwh = self.power_kw * clock.step_hours
        return Use(on, step_kwh * on, step_kwh)
