"""An on-off air conditioner that keeps a comfort band, in the NREL paper's °F."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated, Any, ClassVar

import numpy as np
from annotated_types import Ge, Le

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import (
    Chance,
    Grid,
    Now,
    Outcome,
    State,
    Use,
    graded_levels,
    on_off_legal,
)
from smarthome.homes.appliances.comfort import Band, band_of, scheduled
from smarthome.homes.appliances.conditioner import Conditioner
from smarthome.homes.appliances.prospects import PRICE_SHIFTS, PriceOutlook, compiled
from smarthome.homes.appliances.room import F_PER_C, FREEZING_F, Room
from smarthome.homes.appliances.sun import SUN
from smarthome.homes.clock import Clock
from smarthome.homes.zone import Zone
from smarthome.schema import LARGEST, Array, NonNegative, Positive

RoomFahrenheit = Annotated[float, Ge(45), Le(115)]

GRID_REACH_F = 100.0  # nothing heats the house on a winter's day
OWN_COOLING_F_PER_KW, OWN_GAINS_F, OWN_TIME_CONSTANT_HOURS = 8.0, 12.0, 3.0
COOLING_SPANS = ((1, 2), (2, 3), (3, 4), (4, 5), (5, 7), (7, 10), (10, 16), (16, 32))  # steps ahead
COOLING_STEPS = 48  # how far its prospects look ahead


@dataclass(frozen=True, kw_only=True)
class AirConditioner(Conditioner):
    """Once off, it stays off for `min_off_steps`.

    Comfort is −penalty × (°F outside the band)² for each step.
    """

    power_kw: Positive
    band_f: tuple[RoomFahrenheit, RoomFahrenheit]
    penalty: NonNegative = 15.0  # so that a warmer house is never worth its saving
    efficiency: Positive = 3.0  # in a house that others describe, without `cooling_f_per_kw`
    cooling_f_per_kw: Positive | None = None
    gains_f: Annotated[float, Ge(-LARGEST), Le(LARGEST)] | None = None  # sun and indoor heat
    time_constant_hours: Positive | None = None  # these two describe a house of its own
    min_off_steps: Annotated[int, Ge(1), Le(12)] = 2
    start_f: RoomFahrenheit | None = None  # the middle of the band

    prospect_names: ClassVar[tuple[str, ...]] = (
        *(f"too_warm_if_{at}" for at in PRICE_SHIFTS),
        *("above_band", "room_to_cool", "warming", "penalty", "gain_now", "gain_next", "price"),
        *(f"rise_in_{first}_steps" for first, _ in COOLING_SPANS),
        *("last_step", "near_end", "running"),
    )

    def __post_init__(self) -> None:
        if self.band_f[0] >= self.band_f[1]:
            raise SmarthomeError(f"band_f={list(self.band_f)} is upside down: give [low, high]")

    @property
    def setting_count(self) -> int:
        return 2

    @property
    def serves(self) -> tuple[bool, bool]:
        return False, True

    @property
    def house(self) -> dict[str, float]:
        """None of it: without a heat loss, its own parameters describe no house for others."""
        return {}

    @cached_property
    def own_band_c(self) -> Band:
        low_c, high_c = ((edge_f - FREEZING_F) / F_PER_C for edge_f in self.band_f)
        return scheduled(low_c, high_c, self.schedule)

    @property
    def states_start(self) -> bool:
        return self.start_f is not None

    def own_room(self) -> Room:
        loss = self.efficiency * F_PER_C / (self.cooling_f_per_kw or OWN_COOLING_F_PER_KW)
        gains_f = OWN_GAINS_F if self.gains_f is None else self.gains_f
        zone = Zone(
            heat_loss_kw_per_c=loss,
            time_constant_hours=self.time_constant_hours or OWN_TIME_CONSTANT_HOURS,
            gains_kw=gains_f / F_PER_C * loss,
        )
        if self.schedule:
            return Room(zone=zone, band=self.own_band_c, heated=False, cooled=True)
        band = band_of(*self.band_f)
        return Room(zone=zone, band=band, heated=False, cooled=True, gains_f=gains_f)

    @cached_property
    def _fall_per_kw(self) -> float:
        room = self.room
        if room.gains_f is not None:
            return self.cooling_f_per_kw or OWN_COOLING_F_PER_KW
        if self.cooling_f_per_kw:
            return self.cooling_f_per_kw / F_PER_C
        return self.efficiency / room.zone.heat_loss_kw_per_c

    def lift_per_kw(self, outdoor_c: Array, cooling: bool) -> float:
        return -self._fall_per_kw

    def lift(self, power_kw: Array, outdoor_c: Array) -> Array:
        return -self._fall_per_kw * power_kw

    def most_kw(self, outdoor_c: Array, cooling: bool) -> float:
        return self.power_kw

    def discomfort_rate(self, clock: Clock) -> float:
        return self.penalty * (F_PER_C / self.room.per_c) ** 2

    def shown(self, room_state: State) -> State:
        if self.room.gains_f is not None:
            return room_state
        return room_state | {"indoor_f": room_state["indoor_c"] * F_PER_C + FREEZING_F}

    def settings_kw(self) -> list[float]:
        return [0.0, self.power_kw]

    def start(self, rng: np.random.Generator, homes: int, clock: Clock) -> tuple[State, Chance]:
        start = sum(self.band_f) / 2 if self.start_f is None else self.start_f
        if self.room.gains_f is None:
            start = (start - FREEZING_F) / F_PER_C
        state = self.first_state(np.full(homes, float(start)), clock)
        return state | {"off_steps": np.full(homes, self.min_off_steps)}, {}

    def legal(self, state: State, now: Now) -> Array:
        off_steps = state["off_steps"]
        return on_off_legal(True, (off_steps == 0) | (off_steps >= self.min_off_steps))

    def step(self, state: State, setting: Array, now: Now, chance: Chance) -> Outcome:
        after, kwh, rewards = self.conditioned(state, setting * self.power_kw, now)
        off_steps = np.minimum(state["off_steps"] + 1, self.min_off_steps) * (1 - setting)
        return Outcome(after | {"off_steps": off_steps}, kwh, rewards)

    def thermostat_kw(self, idle: Array, gain: float, now: Now) -> Array:
        return self.power_kw * (idle > self.aim(now).high)

    def rule(self, state: State, now: Now, net_kw: Array) -> Array:
        """On at the top of the band and off at its bottom; beside a heater, at its middle."""
        (idle, gain), (low, high) = self.heading(state, now), self.aim(now)
        if self.room.heated:
            minutes, _ = self.room.foresight(now.clock.step_minutes)
            low = np.maximum(low, sum(self.room.band.at(now.signals, minutes)) / 2)
        too_cool = idle - gain * self._fall_per_kw * self.power_kw < low
        keeps_on = (state["off_steps"] == 0) & ~too_cool
        return ((idle > high) | keeps_on).astype(int)

    def sensors(self) -> dict[str, tuple[float, float]]:
        return {"band_position": (0, 1), "off_steps": (0, self.min_off_steps)}

    def observe(self, state: State, now: Now) -> dict[str, Array | float]:
        low_f, high_f = self.band_f
        position = (state["indoor_f"] - low_f) / (high_f - low_f)
        return {"band_position": position, "off_steps": state["off_steps"]}

    def measures(self, states: State) -> dict[str, Array]:
        if not any(self.duty.leads):
            return {}
        error_f = np.abs(self.outside(states)).mean(0) * (F_PER_C / self.room.per_c)
        return {"temperature_error_f": error_f} | super().measures(states)

    def guides(self) -> dict[str, tuple[float, ...]]:
        return {self.room.key: self.room.band.edges}

    def grid(self, clock: Clock, points: int) -> Grid:
        low, high = min(self.room.band.edges), max(self.room.band.edges)
        levels = graded_levels(low - 0.5, high + 1, GRID_REACH_F, points)
        return Grid(self.room.key, levels, "off_steps", np.arange(self.min_off_steps + 1))

    def turning_steps(self, clock: Clock) -> tuple[int, ...]:
        return ()

    def formulate(self, name: str, program: Any) -> Use:
        """lift = −cooling·P·u,  u[t] + u[t − k − 1] − u[t − k] ≤ 1 for 0 < k < min_off_steps"""
        off_steps, on = program.outlook.states[name]["off_steps"], program.count()
        later = program.before(on, off_steps == 0)
        for steps_ago in range(1, self.min_off_steps):
            earlier = program.before(later, off_steps == steps_ago)
            program.require(on + earlier - later <= 1)
            later = earlier
        self.condition(name, -self._fall_per_kw * self.power_kw * on, program)
        step_kwh = self.power_kw * program.clock.step_hours
        return Use(on, step_kwh * on, step_kwh)

    def potential_cents(self, states: State, price: Array, clock: Clock) -> Array | float:
        room = self.room
        if room.members > 1:
            return 0.0
        per_kwh = self._fall_per_kw / room.storage_hours
        return (self.useful_band[1] - room.mean_temperature(states)) / per_kwh * price

    def prospects(self, state: State, now: Now, outlook: PriceOutlook) -> list[Array | float]:
        """Temperatures count in steps of cooling, and discomfort in the cost of such a step."""
        room, price, hours = self.room, outlook.price, now.clock.step_hours
        band = room.band.at(now.signals, now.clock.step_minutes)
        lifts = (0.0, -self._fall_per_kw * self.power_kw)
        courses = [room.later(state, lift, now.signals, hours) for lift in lifts]
        idle, cooled = (course[room.key] for course in courses)
        cooling, rate = idle - cooled, self.discomfort_rate(now.clock)
        step_cents = outlook.level * self.power_kw * hours

        def gain(courses: list[State]) -> Array:
            idle, cooled = (
                rate * np.square(band.outside(it[room.key])) / step_cents for it in courses
            )
            return idle - cooled - price[0] / outlook.level

        later = _span_means(min(len(price), COOLING_STEPS)) @ price[:COOLING_STEPS]
        return [
            *np.arcsinh((idle - self._worth_holding(now, outlook)) / cooling - 0.5),
            np.arcsinh((idle - band.high) / cooling),
            np.arcsinh((cooled - band.low) / cooling) / 2,
            2 * (idle - state[room.key]) / cooling - 1,
            np.arcsinh(rate * np.square(cooling) / step_cents) - 1,
            np.arcsinh(gain(courses)),
            np.arcsinh(gain([room.later(it, 0.0, now.signals, hours) for it in courses])),
            np.arcsinh(price[0] / outlook.level - 1),
            *np.arcsinh(3 * (later - price[0]) / outlook.level),
            np.exp(1 - len(price)),
            np.exp(-len(price) / 6),
            state["off_steps"] == 0,
        ]

    def _worth_holding(self, now: Now, outlook: PriceOutlook) -> Array:
        room, ahead = self.room, slice(1, COOLING_STEPS)
        inertia = room.inertia(now.clock.step_hours)
        names = ("outdoor_c", SUN) if self.needs_sun else ("outdoor_c",)
        unlifted = room.unlifted({name: outlook.signals[name][ahead] for name in names})
        warming = np.ascontiguousarray((1 - inertia) * unlifted)
        cooling = (1 - inertia) * self._fall_per_kw * self.power_kw
        prices = outlook.price[ahead]
        return warmth_worth_holding(
            outlook.offers, prices, warming, inertia, cooling, *self.useful_band
        )


@cache
def _span_means(steps: int) -> Array:
    """[spans, steps]: averages prices over each span, or takes the last if it lies past them."""
    ahead = np.arange(steps)
    inside = np.array([(ahead >= min(a, steps - 1)) & (ahead < b) for a, b in COOLING_SPANS])
    return inside / inside.sum(1, keepdims=True)


@compiled
def warmth_worth_holding(
    offers: Array, prices: Array, warming: Array,
    inertia: float, cooling: float, low: float, high: float,
) -> Array:  # fmt: skip
    """The warmest room [cases, homes] that stays in its band on cooling that beats `offers`.

    Counted back through `prices` [steps, homes]. An idle step takes T to inertia × T + warming.
    Cooling done now fades, so a later step may cost more and still be the better buy.
    """
    held = np.full(offers.shape, high)
    for step in range(len(prices) - 1, -1, -1):
        kept = inertia ** (step + 1)
        for case in range(len(offers)):
            for home in range(prices.shape[1]):
                cooled = cooling if prices[step, home] * kept < offers[case, home] else 0.0
                before = (held[case, home] - warming[step, home] + cooled) * (1 / inertia)
                held[case, home] = np.minimum(np.maximum(before, low), high)
    return held
