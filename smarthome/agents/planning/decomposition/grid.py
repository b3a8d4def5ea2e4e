"""Carbon, and a feeder's ramps and peaks, as hinges on the load of one home's appliances.

A home answers for all that it does to its feeder: its share of each cost, times their number.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from smarthome.agents.planning.compiling import compiled
from smarthome.agents.planning.decomposition.hinges import HIGHEST, Hinges
from smarthome.agents.planning.decomposition.rows import (
    UNIFORM_WIDTH,
    Hinge,
    deviation,
    floor_kwh,
    passive_kwh,
)
from smarthome.homes.grid import CARBON, FeederReading
from smarthome.homes.home import HOME, Home
from smarthome.schema import Array

RAMP_BLUR = 0.7  # of the forecast's error, since later plans will correct part of it
PEAK_BLUR = 1.5  # peaks come from the error's tail, which an even spread lacks


class Ramping(NamedTuple):
    """A ramp ties two steps, which a pass over the steps cannot see. So it is split at the mean m
    of their planned loads, |a − b| ≤ |a − m| + |b − m|, and m is moved before each answer.
    """

    row: int  # of the hinge towards the step before; the next is towards the step after
    rest_kwh: Array  # [steps]: the feeder's load, but for the home's appliances
    floor_kwh: Array
    last_kwh: float  # the feeder's, in the step before the plan

    def slope_cents(self, hinges: Hinges, load: Array) -> float:
        """What the hinges' cost leaves out of the ramps' own, if they are centred on this load."""
        rises = hinges.rise[0, self.row] + hinges.rise[0, self.row + 1]
        rises[0] -= hinges.rise[0, self.row, 0]  # whose corner never moves
        return float(rises @ np.maximum(load, self.floor_kwh)) / 2


@compiled()
def centre(ramping: Ramping, load: Array, corner: Array, rise: Array, multipliers: Array) -> None:
    """Move the corners [hinges, steps], and give the two halves of a ramp opposite slopes."""
    back, rest, floor, last_kwh = ramping
    corner[back, 0] = max(last_kwh - rest[0], floor[0])
    for t in range(1, len(load)):
        total = max(load[t - 1], floor[t - 1]) + rest[t - 1] + max(load[t], floor[t]) + rest[t]
        corner[back, t] = max(total / 2 - rest[t], floor[t])
        corner[back + 1, t - 1] = max(total / 2 - rest[t - 1], floor[t - 1])
        slope = (multipliers[back, t] + rise[back, t] - multipliers[back + 1, t - 1]) / 2
        multipliers[back, t], multipliers[back + 1, t - 1] = slope, rise[back, t] - slope


def carbon_price(home: Home, signals: Mapping[str, Array], weights: Array) -> Array | float:
    """Weighted cents for each kWh imported, from weights [..., channels]."""
    if "carbon" not in home.grid.objectives:
        return 0.0
    weight = weights[..., home.channel_index[HOME, "carbon"]]
    return weight * home.grid.carbon_cents_per_kg * signals[CARBON]


@dataclass(frozen=True, kw_only=True, eq=False)
class ComingGrid:
    """For one home of a batch. Signals are [scenarios, steps], the mean forecast first.

    Its rows are those of ramping, then carbon's, then those of the peaks.
    """

    home: Home
    steps: range
    signals: Mapping[str, Array]
    weights: Array  # [steps, channels]
    reading: FeederReading  # this home's own entries
    size: int  # of its feeder

    @cached_property
    def rows(self) -> list[Hinge]:
        return [*self._ramps, *self._carbon(), *self._peaks()]

    @property
    def carbon_row(self) -> int | None:
        return len(self._ramps) if "carbon" in self.home.grid.objectives else None

    @cached_property
    def slope(self) -> Array:
        """[steps]: going down costs as much as going up."""
        if not self._ramps or self._is_capped:
            return np.zeros(len(self.steps))
        return np.add(self._ramps[0].rise, self._ramps[1].rise) / -2

    def ramping(self, first_row: int) -> Ramping | None:
        if not self._ramps:
            return None
        floor = floor_kwh(self.home, self.signals) + np.zeros((1, len(self.steps)))
        last_kwh = float(self.reading.last_kw) * self.size * self.home.clock.step_hours
        return Ramping(first_row, self._rest_kwh[0], floor[0], last_kwh)

    @cached_property
    def _rest_kwh(self) -> Array:
        return passive_kwh(self.home, self.signals, "feeder") + np.zeros((1, len(self.steps)))

    @property
    def _is_capped(self) -> bool:
        return self.home.tariff.export_limit_kw is not None and bool(self.home.generators)

    def _weight(self, objective: str) -> Array:
        return self.weights[:, self.home.channel_index[HOME, objective]]

    @cached_property
    def _ramps(self) -> list[Hinge]:
        home, hours, rest = self.home, self.home.clock.step_hours, self._rest_kwh
        if not home.grid.ramping_cents_per_kw:
            return []
        rise, blur = np.zeros((2, len(self.steps) + 1))
        rise[:-1] = 2 * home.grid.ramping_cents_per_kw / hours * self._weight("ramping")
        blur[0:1] = UNIFORM_WIDTH * deviation(rest[:, :1])
        blur[1:-1] = RAMP_BLUR * UNIFORM_WIDTH * deviation(rest[:, 1:] - rest[:, :-1]) / 2
        rows = [
            Hinge(0.0, rise[side], "feeder", blur_kwh=blur[side], foreseen=False)
            for side in (slice(-1), slice(1, None))
        ]
        if not self._is_capped:
            return rows
        # The slope then starts where curtailment ends.
        least_kwh = -(home.tariff.export_limit_kw or 0.0) * hours
        return rows + [
            row._replace(allowed_kwh=least_kwh, rise=-row.rise / 2, counts="own") for row in rows
        ]

    def _carbon(self) -> Iterator[Hinge]:
        if "carbon" in self.home.grid.objectives:
            blur_kwh = UNIFORM_WIDTH * deviation(passive_kwh(self.home, self.signals, "own"))
            yield Hinge(0.0, carbon_price(self.home, self.signals, self.weights), blur_kwh=blur_kwh)

    def _peaks(self) -> Iterator[Hinge]:
        """Of days that are alike, the highest so far stays the block's with a chance of the share
        of the block that has passed. A plan pays that share of the price.
        """
        home, hours = self.home, self.home.clock.step_hours
        if not home.grid.peak_cents_per_kw:
            return
        length = home.clock.steps_in(home.grid.peak_hours)
        blocks = np.arange(self.steps.start, self.steps.stop) // length
        blur_kwh = PEAK_BLUR * UNIFORM_WIDTH * deviation(self._rest_kwh)
        for block in range(blocks[0], blocks[-1] + 1):
            inside = blocks == block
            share = min((self.steps.stop - block * length) / length, 1.0)
            if not home.clock.carries_over and self.steps.stop == home.clock.steps:
                share = 1.0
            cents = home.grid.peak_cents_per_kw * share * self._weight("feeder_peak")[inside].mean()
            reached_kwh = float(self.reading.peak_kw) * self.size * hours * (block == blocks[0])
            yield Hinge(
                reached_kwh, inside * cents / hours, "feeder", None, HIGHEST, blur_kwh=blur_kwh
            )
