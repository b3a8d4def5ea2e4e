"""What a battery can take and give, and how much of it reaches the store."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise
from typing import Annotated

import numpy as np
from annotated_types import Len

from smarthome.errors import SmarthomeError
from smarthome.schema import Array, Efficiency, Positive, Settings, Share

# Points (x, y) with straight lines between them, and level beyond the ends.
Curve = Annotated[tuple[tuple[Share, Share], ...], Len(2, 50)]
CURVES = ("efficiency_by_load", "charge_power_by_charge", "discharge_power_by_charge")
TABLE_LOADS = 101


@dataclass(frozen=True, kw_only=True)
class Converter(Settings):
    """Powers are those on the home's side, and negative when delivered."""

    charge_kw: Positive
    discharge_kw: Positive
    charge_efficiency: Efficiency = 0.95
    discharge_efficiency: Efficiency = 0.9
    efficiency_by_load: Curve | None = None  # share of the rated power -> factor on both
    charge_power_by_charge: Curve | None = None  # share of the capacity -> share of the power
    discharge_power_by_charge: Curve | None = None

    def __post_init__(self) -> None:
        for key in CURVES:
            if any(a[0] >= b[0] for a, b in pairwise(getattr(self, key) or ())):
                raise SmarthomeError(f"{key} must list its points from low to high")
        if self.efficiency_by_load and not (
            min(y for _, y in self.efficiency_by_load) > 0 and (np.diff(self._table[1]) > 0).all()
        ):
            raise SmarthomeError(
                "efficiency_by_load must stay above 0, and change slowly enough for more power "
                "to always move more charge"
            )

    def into_store_kw(self, power_kw: Array) -> Array:
        if self.efficiency_by_load:
            return np.interp(power_kw, *self._table)
        rates = (self.charge_efficiency, 1 / self.discharge_efficiency)
        return power_kw * np.where(power_kw > 0, *rates)

    def filling_kw(self, room_kwh: Array, hours: float) -> Array:
        """The power that would add this much to the store."""
        if self.efficiency_by_load:
            return np.interp(room_kwh / hours, *self._table[::-1])
        return room_kwh / (hours * self.charge_efficiency)

    def emptying_kw(self, left_kwh: Array, hours: float) -> Array:
        """The power, as a positive number, that would take this much out."""
        if self.efficiency_by_load:
            return -np.interp(-left_kwh / hours, *self._table[::-1])
        return left_kwh * (self.discharge_efficiency / hours)

    @cached_property
    def efficiency_factors(self) -> tuple[float, float]:
        """The worst and the best, over all loads."""
        factors = [y for _, y in self.efficiency_by_load or [(0, 1.0)]]
        return min(factors), max(factors)

    @cached_property
    def _table(self) -> tuple[Array, Array]:
        """Powers and what they store. Reading it either way makes the two exact inverses."""
        assert self.efficiency_by_load
        knots = [x for x, _ in self.efficiency_by_load]
        loads = np.unique(np.append(np.linspace(0, 1, TABLE_LOADS), knots).round(9))
        factor = read_curve(self.efficiency_by_load, loads)
        in_kw, out_kw = self.charge_kw * loads, -self.discharge_kw * loads
        stored_kw = in_kw * self.charge_efficiency * factor
        taken_kw = out_kw / (self.discharge_efficiency * factor)
        return np.append(out_kw[:0:-1], in_kw), np.append(taken_kw[:0:-1], stored_kw)


def read_curve(curve: tuple[tuple[float, float], ...], x: Array) -> Array:
    knots, values = zip(*curve, strict=True)
    return np.interp(x, knots, values)


def lines_above(curve: tuple[tuple[float, float], ...], reach: float) -> list[tuple[float, float]]:
    """The (height at 0, slope) of each side of its concave hull, from 0 to `reach`."""
    x = np.unique([0, *(x for x, _ in curve), reach])
    y, lines = read_curve(curve, x), []
    for one, other in combinations(range(len(x)), 2):
        slope = (y[other] - y[one]) / (x[other] - x[one])
        height = y[one] - slope * x[one]
        if (height + slope * x >= y - 1e-12).all():
            lines.append((float(height), float(slope)))
    return lines
