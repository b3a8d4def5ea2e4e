"""The charger of a car that makes a trip on some days of the week, and may feed the home."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import (
    MENU_SETTINGS,
    Adjustable,
    Chance,
    Grid,
    Now,
    Outcome,
    State,
    Use,
    check_start,
    distinct_kwh,
    is_continuous,
)
from smarthome.homes.appliances.trips import Trips, TruncatedNormal
from smarthome.homes.clock import Clock
from smarthome.schema import Array, Efficiency, NonNegative, Positive

__all__ = ["EvCharger", "TruncatedNormal"]

SLACK_KW = 1e-6  # a solver's least power may fall this short of `min_kw`
EARLY_DEPARTURE_CHANCE = 0.02  # it aims to be ready for all but these


@dataclass(frozen=True, kw_only=True)
class EvCharger(Trips, Adjustable):
    """It charges in steps that the car starts at home. Asked for less than `min_kw`, it stays off.

    Comfort is −penalty × (kWh below the target)² in the step in which the car leaves. A trip takes
    what `arrival_share` says that it takes from a full car. Only in a separate episode of a car
    with no target and no feeding does the drawn charge replace what the car left with.

    With `discharge_kw`, the menu has two more settings: deliver, and follow the home's load.
    """

    start_kwh: NonNegative
    target_kwh: Positive | None = None  # the capacity
    min_kw: NonNegative = 0.0
    charge_efficiency: Efficiency = 1.0
    discharge_kw: NonNegative = 0.0
    discharge_efficiency: Efficiency = 0.9
    min_kwh: NonNegative = 0.0  # it feeds the home only above this
    penalty: NonNegative = 100.0  # so that leaving short is never worth its saving

    is_random: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        check_start(self.start_kwh, self.capacity_kwh)
        for key in ("target_kwh", "min_kwh"):
            if (getattr(self, key) or 0) > self.capacity_kwh:
                raise SmarthomeError(
                    f"{key}={getattr(self, key):g} is above capacity_kwh={self.capacity_kwh:g}"
                )
        if self.min_kw > self.max_kw:
            raise SmarthomeError(f"min_kw={self.min_kw:g} is above max_kw={self.max_kw:g}")
        if self.settings and self.discharge_kw:
            raise SmarthomeError("a car that feeds the home takes any power; leave out settings")

    @cached_property
    def stores_energy(self) -> bool:  # type: ignore[override]
        return self.discharge_kw > 0

    @property
    def wanted_kwh(self) -> float:
        return self.target_kwh or self.capacity_kwh

    @property
    def _has_choice_of_charge(self) -> bool:
        """Whether it may do well to leave with something other than a full charge."""
        return self.wanted_kwh < self.capacity_kwh or self.discharge_kw > 0

    @property
    def grid_is_whole(self) -> bool:
        return not (self.days_at_home or self._has_choice_of_charge)

    @cached_property
    def charging_kw(self) -> Array:
        """The settings that do not feed the home: off, then evenly up from the least power."""
        count = self.settings or MENU_SETTINGS
        if not self.min_kw:
            return np.arange(count) * self.kw_per_setting
        return np.append(0.0, np.linspace(self.max_kw, self.min_kw, count - 1)[::-1])

    @cached_property
    def menu_kw(self) -> Array:
        """Following the load is entered as 0."""
        return np.append(self.charging_kw, [-self.discharge_kw, 0.0] if self.discharge_kw else [])

    def settings_kw(self) -> list[float] | None:
        return None if self.discharge_kw else super().settings_kw()

    def power_limits_kw(self) -> tuple[float, float]:
        return -self.discharge_kw, self.max_kw

    @property
    def least_running_kw(self) -> float:
        return self.min_kw

    def requested_kw(self, setting: Array, rest_kw: Array | float) -> Array:
        if not self.discharge_kw:
            return self.menu_kw[setting]
        following_kw = np.minimum(np.maximum(-rest_kw, -self.discharge_kw), self.max_kw)
        return np.where(setting == self.setting_count - 1, following_kw, self.menu_kw[setting])

    def carries_debt(self, clock: Clock) -> bool:
        return clock.carries_over or self._has_choice_of_charge

    def start(self, rng: np.random.Generator, homes: int, clock: Clock) -> tuple[State, Chance]:
        present, chance = self.drawn(rng, homes, clock)
        return {"present": present, "soc_kwh": np.full(homes, float(self.start_kwh))}, chance

    def drawn_kwh(self, state: State, power_kw: Array, now: Now, chance: Chance) -> Array:
        soc_kwh = state["soc_kwh"]
        if self.min_kw:
            power_kw = power_kw * ((power_kw >= self.min_kw - SLACK_KW) | (power_kw < 0))
        room_kwh = np.maximum(self.capacity_kwh - soc_kwh, 0.0) / self.charge_efficiency
        kwh = np.minimum(power_kw * now.clock.step_hours, room_kwh)
        if self.discharge_kw:
            kwh = np.maximum(kwh, np.minimum(self.min_kwh - soc_kwh, 0) * self.discharge_efficiency)
        return kwh * state["present"]

    def step_kw(self, state: State, power_kw: Array, now: Now, chance: Chance) -> Outcome:
        present, kwh = state["present"], self.drawn_kwh(state, power_kw, now, chance)
        present_next, stored_kwh = (
            self.present_next(present, now, chance),
            kwh * self.charge_efficiency,
        )
        if self.discharge_kw:
            stored_kwh = np.minimum(stored_kwh, kwh / self.discharge_efficiency)
        room_kwh = self.capacity_kwh - state["soc_kwh"] - stored_kwh
        missing_kwh = np.maximum(room_kwh - (self.capacity_kwh - self.wanted_kwh), 0.0)
        comfort = -self.penalty * np.square(missing_kwh) * (present > present_next)
        arrival_kwh = chance["arrival_kwh"]
        if self.carries_debt(now.clock):
            arrival_kwh = np.maximum(arrival_kwh - room_kwh, 0.0)
        soc_kwh = np.where(present < present_next, arrival_kwh, self.capacity_kwh - room_kwh)
        return Outcome({"present": present_next, "soc_kwh": soc_kwh}, kwh, (comfort,))

    def rule(self, state: State, now: Now, net_kw: Array) -> Array:
        """Full power up to the target, except while a contract is metered."""
        if self.wanted_kwh == self.capacity_kwh:
            return np.full(net_kw.shape, 0 if now.metered else len(self.charging_kw) - 1)
        needed_kw = self._needed_kw(state, now) - SLACK_KW
        return np.searchsorted(self.charging_kw, np.broadcast_to(needed_kw, net_kw.shape))

    def rule_kw(self, state: State, now: Now, net_kw: Array) -> Array:
        """One that feeds the home stores surplus solar, and gives back what is over the target."""
        if self.wanted_kwh == self.capacity_kwh:
            return np.full(net_kw.shape, 0.0 if now.metered else self.max_kw)
        power_kw = self._needed_kw(state, now)
        if not self.discharge_kw:
            return power_kw
        spare_kwh = np.maximum(state["soc_kwh"] - self.wanted_kwh, 0.0) * self.discharge_efficiency
        least_kw = -np.minimum(spare_kwh / now.clock.step_hours, self.discharge_kw)
        return np.minimum(np.maximum(-net_kw, np.where(power_kw, power_kw, least_kw)), self.max_kw)

    def _needed_kw(self, state: State, now: Now) -> Array:
        short_kw = (self.wanted_kwh - state["soc_kwh"]) / (
            self.charge_efficiency * now.clock.step_hours
        )
        needed_kw = np.minimum(np.maximum(short_kw, self.min_kw), 0 if now.metered else self.max_kw)
        return needed_kw * (short_kw > SLACK_KW)

    def comfort_at_risk(self, state: State, now: Now) -> Array:
        steps, chances = self.next_departure(now)
        step_kwh = self.max_kw * self.charge_efficiency * now.clock.step_hours
        short_kwh = self.wanted_kwh - state["soc_kwh"] - step_kwh * steps[:, None]
        lost = short_kwh.clip(min=0) ** 2 - (short_kwh - step_kwh).clip(min=0) ** 2
        return self.penalty * (chances * lost).sum(0) * state["present"]

    def due(self, state: State, now: Now) -> tuple[Array, float]:
        steps, chances = self.next_departure(now)
        early = steps[np.argmax(chances.max(1).cumsum() >= EARLY_DEPARTURE_CHANCE)]
        short_kwh = (self.wanted_kwh - state["soc_kwh"]).clip(min=0) / self.charge_efficiency
        return short_kwh * state["present"] * chances.any(0), (early + 1) * now.clock.step_hours

    def held_kwh(self, state: State, now: Now) -> Array:
        return state["soc_kwh"] / self.charge_efficiency

    def away(self, state: State) -> Array:
        return np.logical_not(state["present"])

    def sensors(self) -> dict[str, tuple[float, float]]:
        sensors = {"present": (0.0, 1.0), "soc_kwh": (0.0, max(self.capacity_kwh, self.start_kwh))}
        if self.days_at_home:
            sensors["days_to_trip"] = (0.0, float(self.stays_home.sum()))
        return sensors

    def observe(self, state: State, now: Now) -> State:
        if not self.days_at_home:
            return state
        return state | {"days_to_trip": self._days_to_trip[now.weekday]}

    @cached_property
    def _days_to_trip(self) -> Array:
        """From each weekday to the next on which it goes out, that day itself included."""
        return np.array([np.roll(self.stays_home, -day).cumprod().sum() for day in range(7)])

    def measures(self, states: State) -> dict[str, Array]:
        """The charge is a share of the target."""
        leaves = states["present"][:-1] > states["present"][1:]
        charge_pct = np.minimum(100 * states["soc_kwh"][1:] / self.wanted_kwh, 100)
        with np.errstate(invalid="ignore"):  # an episode without a departure has no figure
            return {"departure_charge_pct": (charge_pct * leaves).sum(0) / leaves.sum(0)}

    def guides(self) -> dict[str, tuple[float, ...]]:
        return {"soc_kwh": tuple({self.wanted_kwh, self.capacity_kwh})}

    def grid(self, clock: Clock, points: int) -> Grid:
        """Counted from the target in parts of a setting, so that charging lands on a level.

        Its value is nearly linear in the charge, so a quarter of the points is enough.
        """
        setting_kwh = self.kw_per_setting * clock.step_hours * self.charge_efficiency
        spacing_kwh = setting_kwh / max(1, round(points / 4 * setting_kwh / self.capacity_kwh))
        below_kwh = np.arange(self.wanted_kwh, 0, -spacing_kwh)
        above_kwh = np.arange(self.wanted_kwh, self.capacity_kwh, spacing_kwh)
        ends_kwh = [0, self.capacity_kwh, max(self.start_kwh, self.capacity_kwh)]
        levels_kwh = distinct_kwh(np.concatenate([below_kwh, above_kwh, ends_kwh]))
        return Grid("soc_kwh", levels_kwh, "present", np.array([False, True]), dormant_mode=0)

    def turning_steps(self, clock: Clock) -> tuple[int, ...]:
        return ()

    def formulate(self, name: str, program: Any) -> Use:
        """E' = E + η_in·charged − fed/η_out while the car is at home,  charged·fed = 0

        cost = Pr(it leaves in the step)·penalty·max(0, target − E')²
        E is the charge given that the car has not yet left, and energy is billed at its mean.
        """
        outlook, hours = program.outlook, program.clock.step_hours
        visits, start_kwh = outlook.visits[name], outlook.states[name]["soc_kwh"]
        top_kwh = max(self.capacity_kwh, start_kwh.max())
        soc_kwh, plugged_in = program.amount(top_kwh), visits.present > 0
        setting, offered_kwh, kwh = self._formulate_charging(soc_kwh, plugged_in, program)
        stored_kwh, yielding_kwh = self.charge_efficiency * kwh, kwh
        if top_kwh > self.capacity_kwh:
            program.keep_below(soc_kwh, self.capacity_kwh, top_kwh, kwh / (self.max_kw * hours))
        if self.discharge_kw:
            feeds, fed_kwh = program.count(plugged_in.max(1)), program.amount()
            program.require(
                feeds <= program.given(plugged_in),
                fed_kwh <= self.discharge_kw * hours * feeds,
                offered_kwh <= self.max_kw * hours * (1 - feeds),
                soc_kwh >= self.min_kwh * feeds,
            )
            stored_kwh = stored_kwh - fed_kwh / self.discharge_efficiency
            kwh, offered_kwh = kwh - fed_kwh, offered_kwh - fed_kwh
        self._formulate_trips(name, soc_kwh, stored_kwh, top_kwh, program)
        if len(leaving := np.flatnonzero(visits.leaves.any(1))):
            rate = (outlook.weight(name, "comfort") * self.penalty * visits.leaves)[leaving]
            program.pay_square(rate, self.wanted_kwh - soc_kwh[leaving], reach=self.wanted_kwh)
        return Use(
            *(setting, kwh, self.max_kw * hours, -self.discharge_kw * hours),
            billed_kwh=program.times(visits.present, kwh),
            yielding_kwh=yielding_kwh,
            asked_kwh=offered_kwh,
        )

    def _formulate_charging(self, soc_kwh: Any, plugged_in: Array, program: Any) -> tuple[Any, ...]:
        """charged = min(P·Δt, the room that is left),  P = 0 or min_kw ≤ P ≤ max_kw"""
        hours, top = program.clock.step_hours, len(self.charging_kw) - 1
        setting = program.amount(top) if is_continuous(self) else program.count(top)
        program.require(setting <= program.given(plugged_in * top))
        offered_kwh = self.kw_per_setting * hours * setting
        if self.min_kw:
            on = program.count(plugged_in.max(1))
            program.require(on <= setting, setting <= top * on)
            gap_kw = np.diff(self.charging_kw)[-1]
            offered_kwh = hours * (self.charging_kw[1] * on + gap_kw * (setting - on))
        elif is_continuous(self):
            return setting, offered_kwh, offered_kwh
        kwh, full = program.amount(), program.count(plugged_in.max(1))
        program.require(
            kwh <= offered_kwh,
            kwh >= offered_kwh - self.max_kw * hours * full,
            soc_kwh >= self.capacity_kwh * full,
        )
        return setting, offered_kwh, kwh

    def _formulate_trips(
        self, name: str, soc_kwh: Any, stored_kwh: Any, top_kwh: float, program: Any
    ) -> None:
        """E' = max(0, E − trip) on return, where trip = capacity − the arrival charge of a full car

        Charging that was planned for steps in which it may have left comes back at its mean.
        """
        visits, start_kwh = program.outlook.visits[name], program.outlook.states[name]["soc_kwh"]
        if not self.carries_debt(program.clock):
            stays = ~visits.arrives
            kept_kwh = program.times(stays, program.before(soc_kwh, 0.0))
            brought_kwh = visits.arrival_kwh + np.eye(program.steps, 1) * stays * start_kwh
            program.require(soc_kwh == kept_kwh + program.given(brought_kwh) + stored_kwh)
            return
        trip_kwh = visits.arrives * self.capacity_kwh - visits.arrival_kwh
        empty, forgiven_kwh = program.count(visits.arrives.any(1)), program.amount()
        gained_kwh, mean_kwh = stored_kwh - program.given(trip_kwh) + forgiven_kwh, soc_kwh
        if (visits.present % 1).any():
            doubtful_kwh = program.level()
            earlier_kwh = program.before(doubtful_kwh, 0.0)
            lost_kwh = program.times(visits.arrives, earlier_kwh)
            added_kwh = program.times(1 - visits.present, stored_kwh)
            program.require(doubtful_kwh == earlier_kwh - lost_kwh + added_kwh)
            gained_kwh, mean_kwh = gained_kwh - lost_kwh, soc_kwh - doubtful_kwh
        program.require(
            soc_kwh == program.before(soc_kwh, start_kwh) + gained_kwh,
            forgiven_kwh <= program.times(trip_kwh, empty),
            soc_kwh <= program.times(top_kwh - trip_kwh, 1 - empty),
        )
        program.hold_level(name, "soc_kwh", mean_kwh, (0, top_kwh))
