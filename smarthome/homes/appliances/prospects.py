"""What prospect sensors are made of: the present price, set against the forecast.

They use only what a controller may know. They have no unit and lie roughly in [−1, 1], with the
appliance's parameters folded in, so they mean the same on any day and in any home. They take
comfort and energy to weigh the same.
"""

from collections.abc import Callable, Mapping
from functools import cache, wraps
from typing import Any, NamedTuple

import numpy as np

from smarthome.schema import Array

SMALLEST_LEVEL_CENTS_PER_KWH = 0.5  # keeps ratios finite on days of prices near zero
CLOSE_SHARE = 0.05  # of the price level; a margin is resolved linearly up to this size
PRICE_SHIFTS = {"cheaper": -0.15, "now": 0.0, "dearer": 0.15}  # of the price level


class PriceOutlook(NamedTuple):
    """From this step to the episode's end, or for a day in time that runs on."""

    price: Array  # [steps, homes], cents/kWh to import
    level: Array  # [homes]: the mean size of those prices
    signals: Mapping[str, Array]  # the whole forecast

    @staticmethod
    def of(price: Array, signals: Mapping[str, Array]) -> "PriceOutlook":
        price = np.ascontiguousarray(price)
        level = np.maximum(np.abs(price).mean(0), SMALLEST_LEVEL_CENTS_PER_KWH)
        return PriceOutlook(price, level, signals)

    @property
    def offers(self) -> Array:
        """[3, homes]: a little below the present price, at it, and a little above."""
        return self.price[0] + np.array(list(PRICE_SHIFTS.values()))[:, None] * self.level

    def margin(self, cents_per_kwh: Array) -> Array:
        return squashed(cents_per_kwh / (CLOSE_SHARE * self.level))


def squashed(ratio: Array | float) -> Array:
    """Linear near zero and logarithmic beyond, so that a spike stays in range."""
    return np.arcsinh(ratio) / 3


def compiled(function: Callable[..., Array]) -> Callable[..., Array]:
    """For a loop that NumPy cannot do at once. numba imports slowly, so it waits for a call."""

    @cache
    def kernel() -> Any:
        from numba import njit

        try:
            return njit(cache=True, fastmath={"nnan", "nsz"})(function)
        except RuntimeError:  # numba has nowhere to keep compiled code
            return njit(fastmath={"nnan", "nsz"})(function)

    return wraps(function)(lambda *arguments: kernel()(*arguments))
