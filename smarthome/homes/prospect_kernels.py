"""The one loop of the prospect sensors that NumPy cannot do at once."""

import numpy as np
from numba import njit

from smarthome.schema import Array


def _charge_worth_holding(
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


try:
    charge_worth_holding = njit(cache=True, fastmath={"nnan", "nsz"})(_charge_worth_holding)
except RuntimeError:  # no folder can be written, so it is compiled in every process
    charge_worth_holding = njit(fastmath={"nnan", "nsz"})(_charge_worth_holding)
