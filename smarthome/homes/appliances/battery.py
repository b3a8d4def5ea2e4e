"""A home battery."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar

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
    Use,
    check_start,
    distinct_kwh,
)
from smarthome.homes.appliances.converter import CURVES, Converter, lines_above, read_curve
from smarthome.homes.appliances.passive import inverter_signals
from smarthome.homes.appliances.prospects import PRICE_SHIFTS, PriceOutlook, compiled, squashed
from smarthome.homes.clock import Clock
from smarthome.schema import Array, NonNegative, Positive, Share

EXACT_LEVELS_PER_POINT = 16
MOST_MOVES_COUNTED = 1000
HOURS_PER_YEAR = 8766
HOLD, CHARGE, DELIVER, FOLLOW = range(4)


@dataclass(frozen=True, kw_only=True)
class Battery(Converter, Modulating):
    """It takes any power, and its menu is an inverter's: hold, charge, deliver, follow the load.

    With `levels` it has fixed powers instead: setting 0 is idle, the next `levels` charge and the
    last `levels` deliver, in even steps. A charge outside its limits can only move towards them.

    Comfort is −penalty for each kWh by which the episode ends below `reserve_share` of its start.
    """

    capacity_kwh: Positive
    start_kwh: NonNegative
    min_kwh: NonNegative = 0.0
    levels: Annotated[int, Ge(1), Le(100)] | None = None
    reserve_share: Share = 0.8
    penalty: NonNegative = 20.0
    wear_cents_per_kwh: NonNegative = 0.0  # of what it delivers
    fade_per_cycle: Annotated[float, Ge(0), Le(0.1)] = 0.0  # of its capacity, for each taken out
    fade_per_year: Annotated[float, Ge(0), Le(0.5)] = 0.0
    shares_inverter_with: str | None = None  # panels with an `inverter_kw`

    stores_energy: ClassVar[bool] = True
    prospect_names: ClassVar[tuple[str, ...]] = (
        *(f"short_if_{way}_{at}" for way in ("buying", "selling") for at in PRICE_SHIFTS),
        *("moves_to_full", "moves_to_empty", "moves_to_reserve", "part_move"),
        *("below_mean", "near_end"),
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        check_start(self.start_kwh, self.capacity_kwh)
        if self.min_kwh > self.capacity_kwh:
            raise SmarthomeError(
                f"min_kwh={self.min_kwh:g} is above capacity_kwh={self.capacity_kwh:g}"
            )
        for key in (*CURVES, "shares_inverter_with"):
            if self.levels and getattr(self, key):
                raise SmarthomeError(f"with {key} a battery takes any power; leave out levels")

    @cached_property
    def objectives(self) -> tuple[str, ...]:  # type: ignore[override]
        return ("comfort", "wear") if self.wear_cents_per_kwh else ("comfort",)

    @cached_property
    def fades(self) -> bool:
        return bool(self.fade_per_cycle or self.fade_per_year)

    @property
    def grid_is_whole(self) -> bool:
        return not (self.fades or self.shares_inverter_with)

    @property
    def inverter_owner(self) -> str | None:
        return self.shares_inverter_with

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
        return self.into_store_kw(self.drawn_kw)

    def present_capacity_kwh(self, state: State) -> Array | float:
        return state["capacity_kwh"] if self.fades else self.capacity_kwh

    def shortfall_kwh(self, stored_kwh: Array) -> Array:
        return np.maximum(self.reserve_share * self.start_kwh - stored_kwh, 0.0)

    def settings_kw(self) -> list[float] | None:
        return self.drawn_kw.tolist() if self.levels else None

    def power_limits_kw(self) -> tuple[float, float]:
        return -self.discharge_kw, self.charge_kw

    def requested_kw(self, setting: Array, rest_kw: Array | float) -> Array:
        if self.levels:
            return self.drawn_kw[setting]
        return np.where(setting == FOLLOW, self._following_kw(rest_kw), self.drawn_kw[setting])

    def _following_kw(self, rest_kw: Array | float) -> Array:
        return np.minimum(np.maximum(-rest_kw, -self.discharge_kw), self.charge_kw)

    def start(self, rng: np.random.Generator, homes: int, clock: Clock) -> tuple[State, Chance]:
        capacity = {"capacity_kwh": np.full(homes, float(self.capacity_kwh))} if self.fades else {}
        return {"stored_kwh": np.full(homes, float(self.start_kwh))} | capacity, {}

    def legal(self, state: State, now: Now) -> Array | None:
        return self._fits(state, now) if self.levels else None

    def _fits(self, state: State, now: Now) -> Array:
        after_kwh = state["stored_kwh"][..., None] + self.stored_kw * now.clock.step_hours
        top_kwh = np.asarray(self.present_capacity_kwh(state))[..., None] + TOLERANCE_KWH
        above_floor = after_kwh >= self.min_kwh - TOLERANCE_KWH
        return np.where(
            self.stored_kw < 0, above_floor, (after_kwh <= top_kwh) | (self.stored_kw == 0)
        )

    def _flows_kw(self, state: State, power_kw: Array, now: Now) -> tuple[Array, Array]:
        """What it draws from the home, and that plus any clipped solar power that it takes."""
        if self.levels:
            return power_kw, power_kw
        hours, stored_kwh = now.clock.step_hours, state["stored_kwh"]
        capacity_kwh = self.present_capacity_kwh(state)
        most_kw = self.filling_kw(np.maximum(capacity_kwh - stored_kwh, 0.0), hours)
        left_kw = self.emptying_kw(np.maximum(stored_kwh - self.min_kwh, 0.0), hours)
        if curve := self.charge_power_by_charge:
            most_kw = np.minimum(
                most_kw, self.charge_kw * read_curve(curve, stored_kwh / capacity_kwh)
            )
        if curve := self.discharge_power_by_charge:
            share = read_curve(curve, stored_kwh / capacity_kwh)
            left_kw = np.minimum(left_kw, self.discharge_kw * share)
        if not self.shares_inverter_with:
            power_kw = np.maximum(np.minimum(power_kw, most_kw), -left_kw)
            return power_kw, power_kw
        clipped_kw, inward_kw, outward_kw = self._inverter_kw(now.signals)
        most_kw = np.minimum(most_kw, self.charge_kw)
        taken_kw = np.minimum(clipped_kw, most_kw)
        power_kw = np.minimum(power_kw, np.minimum(most_kw - taken_kw, inward_kw))
        power_kw = np.maximum(power_kw, -np.minimum(left_kw, outward_kw))
        return power_kw, power_kw + taken_kw

    def _inverter_kw(self, signals: Mapping[str, Array]) -> tuple[Array, Array, Array]:
        """What the inverter clips, and the most that it then lets the battery take and give."""
        assert self.shares_inverter_with
        clipped_kw, spare_kw = (signals[it] for it in inverter_signals(self.shares_inverter_with))
        return clipped_kw, spare_kw - 2 * signals[f"{self.shares_inverter_with}.kw"], spare_kw

    def drawn_kwh(self, state: State, power_kw: Array, now: Now, chance: Chance) -> Array:
        return self._flows_kw(state, power_kw, now)[0] * now.clock.step_hours

    def step_kw(self, state: State, power_kw: Array, now: Now, chance: Chance) -> Outcome:
        hours, (power_kw, total_kw) = now.clock.step_hours, self._flows_kw(state, power_kw, now)
        kwh, moved_kwh = power_kw * hours, self.into_store_kw(total_kw) * hours
        after = {"stored_kwh": state["stored_kwh"] + moved_kwh}
        if self.fades:
            lost_kwh = self.fade_per_cycle * np.maximum(-moved_kwh, 0.0)
            kept = (1 - self.fade_per_year) ** (hours / HOURS_PER_YEAR)
            after["capacity_kwh"] = state["capacity_kwh"] * kept - lost_kwh
        comfort = -self.penalty * self.shortfall_kwh(after["stored_kwh"]) if now.is_last else 0.0
        if self.wear_cents_per_kwh:
            return Outcome(after, kwh, (comfort, self.wear_cents_per_kwh * np.minimum(kwh, 0.0)))
        return Outcome(after, kwh, (comfort,))

    def rule(self, state: State, now: Now, net_kw: Array) -> Array:
        """Store surplus solar and cover the home's load, never trading with the grid."""
        if self.levels is None:
            return np.full(net_kw.shape, FOLLOW)
        net_kw = net_kw[:, None]
        within = (self.drawn_kw * net_kw < 0) & (np.abs(self.drawn_kw) <= np.abs(net_kw))
        return (np.abs(self.drawn_kw) * (within & self._fits(state, now))).argmax(1)

    def held_kwh(self, state: State, now: Now) -> Array:
        return state["stored_kwh"] * (self.discharge_efficiency * self.efficiency_factors[1])

    def potential_cents(self, states: State, price: Array, clock: Clock) -> Array:
        return (states["stored_kwh"] - self.reserve_share * self.start_kwh) * price

    def sensors(self) -> dict[str, tuple[float, float]]:
        return {"stored_share": (0, 1), "shortfall_share": (0, 0.5)}

    def observe(self, state: State, now: Now) -> dict[str, Array | float]:
        return {
            "stored_share": state["stored_kwh"] / self.present_capacity_kwh(state),
            "shortfall_share": self.shortfall_kwh(state["stored_kwh"]) / self.capacity_kwh,
        }

    def measures(self, states: State) -> dict[str, Array]:
        measures = {"final_charge_pct": 100 * states["stored_kwh"][-1] / self.capacity_kwh}
        if self.fades:
            measures["capacity_pct"] = 100 * states["capacity_kwh"][-1] / self.capacity_kwh
        return measures

    def guides(self) -> dict[str, tuple[float, ...]]:
        return {"stored_kwh": (self.min_kwh, self.capacity_kwh)}

    def grid(self, clock: Clock, points: int) -> Grid:
        """Every charge that it can reach, unless those are too many.

        The value of a charge jumps wherever one more move fits, and interpolation blurs the jumps.
        """
        if not self.levels:  # with the reserve, below which a separate episode's value falls
            marked_kwh = [self.min_kwh, self.capacity_kwh, self.reserve_share * self.start_kwh]
            even_kwh = np.linspace(*self._range_kwh, points)
            return Grid("stored_kwh", self._in_range(np.append(even_kwh, marked_kwh)))
        moves_kwh = self.stored_kw * clock.step_hours
        ends_kwh = np.array([self.min_kwh, self.capacity_kwh])
        levels_kwh = self._reachable_kwh(moves_kwh, clock.steps)
        if levels_kwh is None or len(levels_kwh) > EXACT_LEVELS_PER_POINT * points:
            levels_kwh = np.linspace(*self._range_kwh, 2 * points)
        last_legal_kwh = ends_kwh[:, None] - moves_kwh
        return Grid("stored_kwh", self._in_range(np.append(levels_kwh, last_legal_kwh)))

    @property
    def _range_kwh(self) -> tuple[float, float]:
        return min(self.min_kwh, self.start_kwh), max(self.capacity_kwh, self.start_kwh)

    def _reachable_kwh(self, moves_kwh: Array, steps: int) -> Array | None:
        """Each move is a whole number of the smallest one up or down."""
        if not self.levels or (most_moves := steps * self.levels) > MOST_MOVES_COUNTED:
            return None
        ups, downs = np.ogrid[: most_moves + 1, : most_moves + 1]
        levels_kwh = self.start_kwh + ups * moves_kwh[1] + downs * moves_kwh[1 + self.levels]
        return self._in_range(levels_kwh[ups + downs <= most_moves])

    def _in_range(self, levels_kwh: Array) -> Array:
        low_kwh, high_kwh = np.add(self._range_kwh, [-TOLERANCE_KWH, TOLERANCE_KWH])
        return distinct_kwh(levels_kwh[(levels_kwh >= low_kwh) & (levels_kwh <= high_kwh)])

    def turning_steps(self, clock: Clock) -> tuple[int, ...]:
        return (clock.steps - 1,)

    def formulate(self, name: str, program: Any) -> Use:
        """E' = E + η_in·(in + clipped solar) − out/η_out,  min ≤ E' ≤ capacity,  in·out = 0

        cost = wear·out, and penalty·max(0, reserve·E_0 − E') at the end
        It is relaxed where it is not linear: any efficiency on the curve goes with any load, power
        curves give way to their concave hulls, and the capacity fades no further.
        """
        outlook, levels, hours = program.outlook, self.levels or 1, program.clock.step_hours
        variable = program.count if self.levels else program.amount
        charge, deliver, delivering = variable(levels), variable(levels), program.count()
        most_kwh, least_kwh = self.charge_kw * hours, -self.discharge_kw * hours
        in_kwh, out_kwh = most_kwh / levels * charge, -least_kwh / levels * deliver
        program.require(charge <= levels * (1 - delivering), deliver <= levels * delivering)
        if self.levels:
            program.require(delivering <= deliver)
        taken_kwh = in_kwh
        if self.shares_inverter_with:
            limits = (program.given(kw * hours) for kw in self._inverter_kw(outlook.signals))
            flows = (solar_kwh := program.amount(), in_kwh, out_kwh)
            program.require(*(flow <= most for flow, most in zip(flows, limits, strict=True)))
            program.require((taken_kwh := in_kwh + solar_kwh) <= most_kwh)
        stored_kwh = self._formulate_store(name, taken_kwh, out_kwh, program)
        weight, reserve_kwh = outlook.weight(name, "comfort"), self.reserve_share * self.start_kwh
        program.pay_shortfall(weight * self.penalty, stored_kwh, reserve_kwh)
        if self.wear_cents_per_kwh:
            program.pay(outlook.weight(name, "wear") * self.wear_cents_per_kwh, out_kwh)
        setting = charge + deliver + levels * delivering if self.levels else 0 * charge
        return Use(setting, in_kwh - out_kwh, most_kwh, least_kwh, yielding_kwh=in_kwh)

    def _formulate_store(self, name: str, in_kwh: Any, out_kwh: Any, program: Any) -> Any:
        state, hours = program.outlook.states[name], program.clock.step_hours
        start_kwh, full_kwh = state["stored_kwh"], np.max(self.present_capacity_kwh(state))
        bottom_kwh, top_kwh = min(self.min_kwh, start_kwh.min()), max(full_kwh, start_kwh.max())
        stored_kwh = program.level(bottom_kwh, top_kwh)
        before_kwh = program.before(stored_kwh, start_kwh)
        worst, best = (
            before_kwh
            + self.charge_efficiency * f * in_kwh
            - out_kwh / (self.discharge_efficiency * f)
            for f in self.efficiency_factors
        )
        if self.efficiency_by_load:
            program.require(worst <= stored_kwh, stored_kwh <= best)
        else:
            program.require(stored_kwh == best)
        loads = (in_kwh / (self.charge_kw * hours), out_kwh / (self.discharge_kw * hours))
        program.keep_below(stored_kwh, full_kwh, top_kwh, loads[0])
        program.keep_below(-stored_kwh, -self.min_kwh, -bottom_kwh, loads[1])
        for key, load in zip(CURVES[1:], loads, strict=True):
            lines = (
                lines_above(curve, max(top_kwh / full_kwh, 1))
                if (curve := getattr(self, key))
                else []
            )
            # As the capacity fades, a charge becomes a larger share than this takes it for.
            kept = [line for line in lines if not (self.fades and line[1] > 0)]
            program.require(*(load <= a + b / full_kwh * before_kwh for a, b in kept))
        program.hold_level(name, "stored_kwh", stored_kwh, (0, top_kwh))
        return stored_kwh

    def prospects(self, state: State, now: Now, outlook: PriceOutlook) -> list[Array | float]:
        """How many moves the charge lies below the one worth holding at about the present price."""
        price, stored_kwh, offers = outlook.price, state["stored_kwh"], outlook.offers
        efficiencies = (self.charge_efficiency, self.discharge_efficiency)
        selling = offers - self.wear_cents_per_kwh
        worths = np.concatenate([offers / efficiencies[0], selling * efficiencies[1]])
        ends_kwh = (float(self.min_kwh), float(self.capacity_kwh))
        reserve_kwh = max(self.reserve_share * self.start_kwh, self.min_kwh)
        at_end_kwh = np.where(worths > self.penalty, ends_kwh[0], reserve_kwh)
        at_end_kwh[worths < 0] = ends_kwh[1]
        moves_kwh = self.stored_kw * now.clock.step_hours
        up_kwh, down_kwh = moves_kwh.max(), -moves_kwh.min()
        held_kwh = charge_worth_holding(
            *(at_end_kwh, worths, price[1:]),
            *(*efficiencies, up_kwh, down_kwh, *ends_kwh, float(self.wear_cents_per_kwh)),
        )
        to_charge, to_discharge = np.split(held_kwh - stored_kwh, 2)
        return [
            *np.arcsinh(to_charge / up_kwh - 0.5) / 2,
            *np.arcsinh(to_discharge / down_kwh + 0.5) / 2,
            squashed((ends_kwh[1] - stored_kwh) / up_kwh),
            squashed((stored_kwh - ends_kwh[0]) / down_kwh),
            squashed((stored_kwh - reserve_kwh) / down_kwh),
            # What selling down to the reserve would leave unsold, as a whole move cannot be split.
            2 * ((stored_kwh - reserve_kwh) / down_kwh % 1) - 1,
            outlook.margin(price.mean(0) - price[0]),
            np.exp(-len(price) / 6),
        ]


@compiled
def charge_worth_holding(
    at_end_kwh: Array, worths: Array, prices: Array,
    charge_efficiency: float, discharge_efficiency: float,
    up_kwh: float, down_kwh: float, min_kwh: float, capacity_kwh: float, wear: float,
) -> Array:  # fmt: skip
    """The charge [cases, homes] at which one more stored kWh is worth `worths` cents.

    Counted back from the end through `prices` [steps, homes]: each step that is cheap enough to
    buy in lowers it by one move, and each that is dear enough to sell in raises it.
    """
    held_kwh = at_end_kwh.copy()
    for step in range(len(prices) - 1, -1, -1):
        for case in range(len(worths)):
            for home in range(prices.shape[1]):
                price, worth = prices[step, home], worths[case, home]
                bought_kwh = up_kwh if price < worth * charge_efficiency else 0.0
                sold_kwh = down_kwh if (price - wear) * discharge_efficiency > worth else 0.0
                kwh = held_kwh[case, home] + sold_kwh - bought_kwh
                held_kwh[case, home] = np.minimum(np.maximum(kwh, min_kwh), capacity_kwh)
    return held_kwh
