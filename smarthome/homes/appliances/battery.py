"""A home battery."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Le

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import (
    TOLERANCE_KWH,
    Chance,
    Grid,
    Modulating,
    Now,
    Outcome,
    State,
    distinct_kwh,
)
from smarthome.homes.clock import Clock
from smarthome.schema import Array, Efficiency, NonNegative, Positive, Share

EXACT_LEVELS_PER_POINT = 16
MOST_MOVES_COUNTED = 1000
HOLD, CHARGE, DELIVER, FOLLOW = range(4)


@dataclass(frozen=True, kw_only=True)
class Battery(Modulating):
    """It takes any power, and its menu is an inverter's: hold, charge, deliver, follow the load.

    With `levels` it has fixed powers instead: setting 0 is idle, the next `levels` charge and the
    last `levels` deliver, in even steps.

    Comfort is −penalty for each kWh by which the episode ends below `reserve_share` of its start.
    """

    charge_kw: Positive
    discharge_kw: Positive
    capacity_kwh: Positive
    start_kwh: NonNegative
    min_kwh: NonNegative = 0.0
    charge_efficiency: Efficiency = 0.95
    discharge_efficiency: Efficiency = 0.9
    levels: Annotated[int, Ge(1), Le(100)] | None = None
    reserve_share: Share = 0.8
    penalty: NonNegative = 20.0

    stores_energy: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not self.min_kwh <= self.start_kwh <= self.capacity_kwh:
            raise SmarthomeError(
                f"start_kwh={self.start_kwh:g} lies outside the range from "
                f"min_kwh={self.min_kwh:g} to capacity_kwh={self.capacity_kwh:g}"
            )

    @property
    def setting_count(self) -> int:
        return len(self.drawn_kw)

    @property
    def takes_any_power(self) -> bool:
        return self.levels is None

    @cached_property
    def drawn_kw(self) -> Array:
        """What each setting takes from the home; following the load is entered as 0."""
        if self.levels is None:
            return np.array([0.0, self.charge_kw, -self.discharge_kw, 0.0])
        shares = np.arange(1, self.levels + 1) / self.levels
        return np.concatenate([[0.0], self.charge_kw * shares, -self.discharge_kw * shares])

    @cached_property
    def stored_kw(self) -> Array:
        """What each setting adds to the store."""
        return self._stored_kw(self.drawn_kw)

    def _stored_kw(self, drawn_kw: Array) -> Array:
        return drawn_kw * np.where(
            drawn_kw > 0, self.charge_efficiency, 1 / self.discharge_efficiency
        )

    def shortfall_kwh(self, stored_kwh: Array) -> Array:
        return np.maximum(self.reserve_share * self.start_kwh - stored_kwh, 0.0)

    def settings_kw(self) -> list[float] | None:
        return self.drawn_kw.tolist() if self.levels else None

    def power_limits_kw(self) -> tuple[float, float]:
        return -self.discharge_kw, self.charge_kw

    def requested_kw(self, setting: Array, rest_kw: Array | float) -> Array:
        if self.levels:
            return self.drawn_kw[setting]
        following_kw = np.minimum(np.maximum(-rest_kw, -self.discharge_kw), self.charge_kw)
        return np.where(setting == FOLLOW, following_kw, self.drawn_kw[setting])

    def start(self, rng: np.random.Generator, homes: int, clock: Clock) -> tuple[State, Chance]:
        return {"stored_kwh": np.full(homes, float(self.start_kwh))}, {}

    def legal(self, state: State, now: Now) -> Array | None:
        return self._fits(state, now) if self.levels else None

    def _fits(self, state: State, now: Now) -> Array:
        after_kwh = state["stored_kwh"][..., None] + self.stored_kw * now.clock.step_hours
        return (after_kwh >= self.min_kwh - TOLERANCE_KWH) & (
            after_kwh <= self.capacity_kwh + TOLERANCE_KWH
        )

    def step_kw(self, state: State, power_kw: Array, now: Now, chance: Chance) -> Outcome:
        hours, stored_kwh = now.clock.step_hours, state["stored_kwh"]
        if self.levels is None:
            room_kw = (self.capacity_kwh - stored_kwh) / (hours * self.charge_efficiency)
            left_kw = (stored_kwh - self.min_kwh) * (self.discharge_efficiency / hours)
            power_kw = np.maximum(np.minimum(power_kw, room_kw), -np.maximum(left_kw, 0.0))
        stored_kwh = stored_kwh + self._stored_kw(power_kw) * hours
        comfort = -self.penalty * self.shortfall_kwh(stored_kwh) if now.is_last else 0.0
        return Outcome({"stored_kwh": stored_kwh}, power_kw * hours, (comfort,))

    def rule(self, state: State, now: Now, net_kw: Array) -> Array:
        """Store surplus solar and cover the home's load, never trading with the grid."""
        if self.levels is None:
            return np.full(net_kw.shape, FOLLOW)
        net_kw = net_kw[:, None]
        within = (self.drawn_kw * net_kw < 0) & (np.abs(self.drawn_kw) <= np.abs(net_kw))
        return (np.abs(self.drawn_kw) * (within & self._fits(state, now))).argmax(1)

    def held_kwh(self, state: State, now: Now) -> Array:
        return state["stored_kwh"] * self.discharge_efficiency

    def sensors(self) -> dict[str, tuple[float, float]]:
        return {"stored_share": (0, 1), "shortfall_share": (0, 0.5)}

    def observe(self, state: State, now: Now) -> dict[str, Array | float]:
        return {
            "stored_share": state["stored_kwh"] / self.capacity_kwh,
            "shortfall_share": self.shortfall_kwh(state["stored_kwh"]) / self.capacity_kwh,
        }

    def measures(self, states: State) -> dict[str, Array]:
        return {"final_charge_pct": 100 * states["stored_kwh"][-1] / self.capacity_kwh}

    def guides(self) -> dict[str, tuple[float, ...]]:
        return {"stored_kwh": (self.min_kwh, self.capacity_kwh)}

    def grid(self, clock: Clock, points: int) -> Grid:
        """Every charge that it can reach, unless those are too many.

        The value of a charge jumps wherever one more move fits, and interpolation blurs the jumps.
        """
        moves_kwh = self.stored_kw * clock.step_hours
        ends_kwh = np.array([self.min_kwh, self.capacity_kwh])
        levels_kwh = self._reachable_kwh(moves_kwh, clock.steps)
        if levels_kwh is None or len(levels_kwh) > EXACT_LEVELS_PER_POINT * points:
            levels_kwh = np.linspace(self.min_kwh, self.capacity_kwh, 2 * points)
        last_legal_kwh = ends_kwh[:, None] - moves_kwh
        return Grid("stored_kwh", self._in_range(np.append(levels_kwh, last_legal_kwh)))

    def _reachable_kwh(self, moves_kwh: Array, steps: int) -> Array | None:
        """Each move is a whole number of the smallest one up or down."""
        if not self.levels or (most_moves := steps * self.levels) > MOST_MOVES_COUNTED:
            return None
        ups, downs = np.ogrid[: most_moves + 1, : most_moves + 1]
        levels_kwh = self.start_kwh + ups * moves_kwh[1] + downs * moves_kwh[1 + self.levels]
        return self._in_range(levels_kwh[ups + downs <= most_moves])

    def _in_range(self, levels_kwh: Array) -> Array:
        low_kwh, high_kwh = self.min_kwh - TOLERANCE_KWH, self.capacity_kwh + TOLERANCE_KWH
        return distinct_kwh(levels_kwh[(levels_kwh >= low_kwh) & (levels_kwh <= high_kwh)])

    def turning_steps(self, clock: Clock) -> tuple[int, ...]:
        return (clock.steps - 1,)
