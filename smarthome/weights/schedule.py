"""Weights that follow the hour of the day."""

from dataclasses import dataclass, field

import numpy as np

from smarthome.homes.clock import MINUTES_PER_DAY, Window
from smarthome.homes.home import Home
from smarthome.schema import NonNegative
from smarthome.weights.base import Schedule, Weights, WeightTable


@dataclass(frozen=True, kw_only=True)
class Period(Window):
    """Weights that replace the usual ones for the steps that start in a window."""

    objectives: dict[str, NonNegative] = field(default_factory=dict)
    appliances: dict[str, dict[str, NonNegative]] = field(default_factory=dict)

    def over(self, usual: WeightTable) -> WeightTable:
        owners = {*usual.appliances, *self.appliances}
        return WeightTable(
            objectives=usual.objectives | self.objectives,
            appliances={
                owner: usual.appliances.get(owner, {}) | self.appliances.get(owner, {})
                for owner in owners
            },
        )


@dataclass(frozen=True, kw_only=True)
class ByHour(WeightTable, Weights):
    """Where periods overlap, the later one wins."""

    periods: dict[str, Period] = field(default_factory=dict)

    reads = ("hour",)

    def schedule(self, home: Home, mean_price: float) -> Schedule:
        by_minute = np.tile(self.vector(home), (MINUTES_PER_DAY, 1))
        for period in self.periods.values():
            minutes = round(period.start_hour * 60) + np.arange(round(period.length_hours * 60))
            by_minute[minutes % MINUTES_PER_DAY] = period.over(self).vector(home)
        return lambda situation: by_minute[
            np.rint(np.multiply(situation.hour, 60)).astype(int) % MINUTES_PER_DAY
        ]
