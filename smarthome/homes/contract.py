"""A promise to keep the home's use below a threshold in a daily window."""

from dataclasses import dataclass

import numpy as np

from smarthome.homes.appliances.base import TOLERANCE_KWH
from smarthome.homes.clock import Window
from smarthome.schema import Array, NonNegative, Positive


@dataclass(frozen=True, kw_only=True)
class Contract(Window):
    """Meters the steps that start in the window, and fails at `threshold_kwh` or more."""

    threshold_kwh: Positive
    penalty: NonNegative

    def fails(self, total_kwh: Array) -> Array:
        return total_kwh >= self.threshold_kwh - TOLERANCE_KWH

    def rewards(self, metered_kwh: Array, total_kwh: Array) -> Array:
        """Each appliance's share of the penalty, from what each drew: [appliances, ...]."""
        # The small addition shares the penalty evenly when fixed loads alone broke the contract.
        drawn_kwh = np.maximum(metered_kwh, 0) + TOLERANCE_KWH
        return drawn_kwh * (-self.penalty * self.fails(total_kwh) / drawn_kwh.sum(0))
