"""The loops of the prospect sensors that NumPy cannot do at once."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from smarthome.schema import Array


def _compiled(function: Callable[..., Array]) -> Any:
    try:
        return njit(cache=True, fastmath={"nnan", "nsz"})(function)
    except RuntimeError:  # numba has nowhere to keep compiled code
        return njit(fastmath={"nnan", "nsz"})(function)


@_compiled
def charge_worth_holding(
    at_end_kwh: Array, worths: Array, prices: Array,
    charge_efficiency: float, discharge_efficiency: float,
    up_kwh: float, down_kwh: float, min_kwh: float, capacity_kwh: float,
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
                sold_kwh = down_kwh if price * discharge_efficiency > worth else 0.0
                kwh = held_kwh[case, home] + sold_kwh - bought_kwh
                held_kwh[case, home] = np.minimum(np.maximum(kwh, min_kwh), capacity_kwh)
    return held_kwh


@_compiled
def warmth_worth_holding(
    offers: Array, prices: Array, warming_f: Array,
    inertia: float, cooling_f: float, low_f: float, high_f: float,
) -> Array:  # fmt: skip
    """The warmest room [cases, homes] that stays in its band on cooling that beats `offers`.

    Counted back through `prices` [steps, homes]. An idle step takes T to inertia × T + warming.
    Cooling done now fades, so a later step may cost more and still be the better buy.
    """
    held_f = np.full(offers.shape, high_f)
    for step in range(len(prices) - 1, -1, -1):
        kept = inertia ** (step + 1)
        for case in range(len(offers)):
            for home in range(prices.shape[1]):
                cooled_f = cooling_f if prices[step, home] * kept < offers[case, home] else 0.0
                before_f = (held_f[case, home] - warming_f[step, home] + cooled_f) * (1 / inertia)
                held_f[case, home] = np.minimum(np.maximum(before_f, low_f), high_f)
    return held_f
