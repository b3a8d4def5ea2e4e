"""Sensors that set the present price against the forecast, in each appliance's own terms.

They use only what a controller may know. They have no unit and lie roughly in [−1, 1], with the
appliance's parameters folded in, so they mean the same on any day and in any home. They take
comfort and energy to weigh the same.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from smarthome.homes.appliances.air_conditioner import AirConditioner
from smarthome.homes.appliances.base import Appliance, Now, State
from smarthome.homes.appliances.battery import Battery
from smarthome.homes.appliances.deferrable import InterruptibleLoad, UninterruptibleLoad
from smarthome.homes.derived import IMPORT_PRICE
from smarthome.homes.simulator import Simulator
from smarthome.schema import Array

SMALLEST_LEVEL_CENTS_PER_KWH = 0.5  # keeps ratios finite on days of prices near zero
CLOSE_SHARE = 0.05  # of the price level; a margin is resolved linearly up to this size
FINER = 100
PRICE_SHIFTS = (-0.15, 0.0, 0.15)  # of the price level
COOLING_SPANS = ((1, 2), (2, 3), (3, 4), (4, 5), (5, 7), (7, 10), (10, 16), (16, 32))  # steps ahead
COOLING_STEPS = 48  # how far an air conditioner looks ahead


class PriceOutlook(NamedTuple):
    """From this step to the episode's end, or for a day in time that runs on."""

    price: Array  # [steps, homes], cents/kWh to import
    level: Array  # [homes]: the mean size of those prices
    outdoor_c: Array | None  # [steps, homes]

    @staticmethod
    def of(simulator: Simulator) -> "PriceOutlook":
        home, step = simulator.home, simulator.now.step
        clock = home.clock
        steps = clock.steps_in(25) if clock.carries_over else max(clock.steps - step, 1)
        known = simulator.episodes.forecast(step, steps)
        price = np.ascontiguousarray(known[IMPORT_PRICE])
        level = np.maximum(np.abs(price).mean(0), SMALLEST_LEVEL_CENTS_PER_KWH)
        return PriceOutlook(price, level, known["outdoor_c"] if home.needs_weather else None)

    @property
    def offers(self) -> Array:
        """[3, homes]: a little below the present price, at it, and a little above."""
        return self.price[0] + np.array(PRICE_SHIFTS)[:, None] * self.level

    def margin(self, cents_per_kwh: Array) -> Array:
        return squashed(cents_per_kwh / (CLOSE_SHARE * self.level))


class Prospects(NamedTuple):
    parts: tuple[str, ...]
    read: Callable[[Any, State, Now, PriceOutlook], list[Array | float]]  # a value for each part


def squashed(ratio: Array | float) -> Array:
    """Linear near zero and logarithmic beyond, so that a spike stays in range."""
    return np.arcsinh(ratio) / 3


def _interruptible(
    load: InterruptibleLoad, state: State, now: Now, forecast: PriceOutlook
) -> list[Array | float]:
    """A step skipped now is made up at the k-th cheapest later price, k being the steps needed."""
    price, open_steps = forecast.price, load.steps_left(now)
    needed = load.job_steps(now.clock) - state["done_steps"]
    later = np.sort(price[1:open_steps].T.astype(np.float32, order="C"))
    # With no step to spare there is no such price, and waiting is dear at any price.
    later = np.column_stack([later, price[0] + forecast.level])
    kth_cheapest = later[np.arange(len(later)), (needed - 1).clip(0, later.shape[1] - 1)]
    penalty_per_kwh = load.penalty / (load.power_kw * now.clock.step_hours)
    return [
        forecast.margin(kth_cheapest - price[0]),
        forecast.margin(penalty_per_kwh - price[0]),
        forecast.margin(price[: max(open_steps, 1)].mean(0) - price[0]),
        squashed(open_steps - needed),
        load.may_run(state, now),
    ]


def _uninterruptible(
    load: UninterruptibleLoad, state: State, now: Now, forecast: PriceOutlook
) -> list[Array | float]:
    job_kwh = load.job_kw(now.clock) * now.clock.step_hours
    open_steps = max(load.steps_left(now), 1)
    # Row i is the cost if the job starts in i steps; the last row never starts.
    price = np.pad(forecast.price[:open_steps], ((0, len(job_kwh)), (0, 0)))
    cents = sliding_window_view(price, len(job_kwh), axis=0) @ job_kwh
    cut_off_steps = (len(job_kwh) - np.arange(open_steps, -1, -1)).clip(min=0)
    cents += load.penalty * cut_off_steps[:, None]
    total_kwh = max(job_kwh.sum(), 1e-6)
    return [
        # Starts one step apart cost nearly the same, yet the sign of this is what matters.
        forecast.margin(FINER * (cents[1:].min(0) - cents[0]) / total_kwh) / 2,
        forecast.margin((cents[-1] - cents[0]) / total_kwh),
        forecast.margin((cents[min(len(job_kwh), open_steps) :].min(0) - cents[0]) / total_kwh),
        load.may_run(state, now) & (state["done_steps"] == 0),
    ]


def _air_conditioner(
    unit: AirConditioner, state: State, now: Now, forecast: PriceOutlook
) -> list[Array | float]:
    """Temperatures count in steps of cooling, and discomfort in the cost of such a step."""
    price, (low_f, high_f) = forecast.price, unit.band_f
    idle_f = unit.next_indoor_f(state["indoor_f"], 0.0, now)
    cooled_f = unit.next_indoor_f(state["indoor_f"], unit.power_kw, now)
    cooling_f = idle_f - cooled_f
    step_cents = forecast.level * unit.power_kw * now.clock.step_hours

    def discomfort(indoor_f: Array) -> Array:
        return unit.penalty * np.square(unit.outside_band_f(indoor_f)) / step_cents

    def gain(idle_f: Array, cooled_f: Array) -> Array:
        return discomfort(idle_f) - discomfort(cooled_f) - price[0] / forecast.level

    later = _span_means(min(len(price), COOLING_STEPS)) @ price[:COOLING_STEPS]
    return [
        *np.arcsinh((idle_f - _warmth_worth_holding_f(unit, now, forecast)) / cooling_f - 0.5),
        np.arcsinh((idle_f - high_f) / cooling_f),
        np.arcsinh((cooled_f - low_f) / cooling_f) / 2,
        2 * (idle_f - state["indoor_f"]) / cooling_f - 1,
        np.arcsinh(unit.penalty * np.square(cooling_f) / step_cents) - 1,
        np.arcsinh(gain(idle_f, cooled_f)),
        np.arcsinh(gain(*(unit.next_indoor_f(f, 0.0, now) for f in (idle_f, cooled_f)))),
        np.arcsinh(price[0] / forecast.level - 1),
        *np.arcsinh(3 * (later - price[0]) / forecast.level),
        np.exp(1 - len(price)),
        np.exp(-len(price) / 6),
        state["off_steps"] == 0,
    ]


@cache
def _span_means(steps: int) -> Array:
    """[spans, steps]: averages prices over each span, or takes the last if it lies past them."""
    ahead = np.arange(steps)
    inside = np.array([(ahead >= min(a, steps - 1)) & (ahead < b) for a, b in COOLING_SPANS])
    return inside / inside.sum(1, keepdims=True)


def _warmth_worth_holding_f(unit: AirConditioner, now: Now, forecast: PriceOutlook) -> Array:
    from smarthome.homes.prospect_kernels import warmth_worth_holding  # numba imports slowly

    assert forecast.outdoor_c is not None
    ahead, inertia = slice(1, COOLING_STEPS), unit.inertia(now.clock)
    later = now._replace(signals={"outdoor_c": forecast.outdoor_c[ahead]})
    warming_f = np.ascontiguousarray(unit.next_indoor_f(np.zeros(1), 0.0, later))
    cooling_f = (1 - inertia) * unit.cooling_f_per_kw * unit.power_kw
    band_f = map(float, unit.band_f)
    prices = forecast.price[ahead]
    return warmth_worth_holding(forecast.offers, prices, warming_f, inertia, cooling_f, *band_f)


def _battery(
    battery: Battery, state: State, now: Now, forecast: PriceOutlook
) -> list[Array | float]:
    """How many moves the charge lies below the one worth holding at about the present price."""
    from smarthome.homes.prospect_kernels import charge_worth_holding  # numba imports slowly

    price, stored_kwh = forecast.price, state["stored_kwh"]
    efficiencies = (battery.charge_efficiency, battery.discharge_efficiency)
    offers = forecast.offers
    worths = np.concatenate([offers / efficiencies[0], offers * efficiencies[1]])
    ends_kwh = (float(battery.min_kwh), float(battery.capacity_kwh))
    reserve_kwh = max(battery.reserve_share * battery.start_kwh, battery.min_kwh)
    at_end_kwh = np.where(worths > battery.penalty, ends_kwh[0], reserve_kwh)
    at_end_kwh[worths < 0] = ends_kwh[1]
    up_kwh, down_kwh = (
        battery.stored_kw[[battery.stored_kw.argmax(), battery.stored_kw.argmin()]]
        * now.clock.step_hours
        * [1, -1]
    )
    held_kwh = charge_worth_holding(
        at_end_kwh, worths, price[1:], *efficiencies, up_kwh, down_kwh, *ends_kwh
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
        forecast.margin(price.mean(0) - price[0]),
        np.exp(-len(price) / 6),
    ]


_SHIFT_NAMES = ("cheaper", "now", "dearer")
PROSPECTS: dict[type[Appliance], Prospects] = {
    InterruptibleLoad: Prospects(
        ("below_kth_cheapest", "below_penalty", "below_mean", "spare_steps", "may_run"),
        _interruptible,
    ),
    UninterruptibleLoad: Prospects(
        ("below_best_later", "below_never", "below_best_after", "may_start"), _uninterruptible
    ),
    AirConditioner: Prospects(
        (
            *(f"too_warm_if_{at}" for at in _SHIFT_NAMES),
            *("above_band", "room_to_cool", "warming", "penalty", "gain_now", "gain_next", "price"),
            *(f"rise_in_{first}_steps" for first, _ in COOLING_SPANS),
            *("last_step", "near_end", "running"),
        ),
        _air_conditioner,
    ),
    Battery: Prospects(
        (
            *(f"short_if_{way}_{at}" for way in ("buying", "selling") for at in _SHIFT_NAMES),
            *("moves_to_full", "moves_to_empty", "moves_to_reserve", "part_move"),
            *("below_mean", "near_end"),
        ),
        _battery,
    ),
}


def prospects_of(appliance: Appliance) -> Prospects | None:
    return next((PROSPECTS[kind] for kind in type(appliance).__mro__ if kind in PROSPECTS), None)
