"""Open-loop predictions of a log's indoor temperature, from states that a Kalman filter gives."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from smarthome.homes.appliances.heat_pump import RATING_OUTDOOR_C
from smarthome.homes.calibration.kernels import filter_states, run_open_loop
from smarthome.homes.calibration.log import HouseLog
from smarthome.homes.zone import Zone
from smarthome.schema import Array

SETTLING_HOURS = 6  # of readings, before the filter knows the hidden states
UNKNOWN_VARIANCE = 1e4  # of a state that nothing has measured, in the thermometer's variance


@dataclass(frozen=True)
class Equipment:
    """What one power column does to the zone."""

    kind: str  # heater, heat_pump or cooler
    efficiency: float  # heat moved for each unit of power; a heat pump's is at 7 °C outdoors
    efficiency_per_c: float = 0.0

    def heat_per_kw(self, outdoor_c: Array) -> Array:
        linear = self.efficiency + self.efficiency_per_c * (outdoor_c - RATING_OUTDOOR_C)
        if self.kind == "heat_pump":
            return np.maximum(linear, 1.0)
        return -linear if self.kind == "cooler" else linear


class Windows(NamedTuple):
    """Each predicts the `lengths` rows after its start, from the readings up to that start."""

    starts: Array
    lengths: Array

    @property
    def rows(self) -> Array:
        return np.repeat(self.starts, self.lengths) + self.leads

    @property
    def leads(self) -> Array:
        before = np.cumsum(self.lengths) - self.lengths
        return 1 + np.arange(self.lengths.sum()) - np.repeat(before, self.lengths)


@dataclass(frozen=True)
class HouseModel:
    zone: Zone
    equipment: tuple[Equipment, ...]  # for each power column
    drift: tuple[float, float]  # variance an hour, indoors and in the mass, over the thermometer's

    def heat_kw(self, log: HouseLog) -> Array:
        pairs = zip(self.equipment, log.power_kw, strict=True)
        return np.sum([part.heat_per_kw(log.outdoor_c) * kw for part, kw in pairs], axis=0)

    def predict(self, log: HouseLog, windows: Windows) -> Array:
        """The indoor temperature in `windows.rows`."""
        states, a, b = self.zone.discrete(log.step_hours)
        ones = np.ones(len(log))
        forcing = np.column_stack([log.outdoor_c, self.heat_kw(log), log.sun_kw_per_m2, ones]) @ b.T
        drift = dict(zip(("indoor_c", "mass_c"), self.drift, strict=True))
        noise = log.step_hours * np.array([drift.get(name, 0.0) for name in states])
        unknown = UNKNOWN_VARIANCE * np.array([name in drift for name in states])
        first = self.zone.steady_state(log.indoor_c[0], log.outdoor_c[0])
        filtered = filter_states(a, forcing, log.indoor_c, first, noise, unknown)
        return run_open_loop(a, forcing, filtered, windows.starts, windows.lengths)


def _room(log: HouseLog) -> Array:
    """How far a window from each row can run; 0 without a reading, or too soon after a gap."""
    rows = np.arange(len(log))
    gaps = np.concatenate([[-1], rows[~log.has_inputs], [len(log) - 1]])
    following = np.searchsorted(gaps, rows)
    is_settled = rows - gaps[following - 1] > log.steps(SETTLING_HOURS)
    return (gaps[following] - rows) * (is_settled & np.isfinite(log.indoor_c))


def overlapping_windows(log: HouseLog, horizon_steps: int, most: int) -> Windows:
    """For fitting: at most `most`, spread evenly."""
    room = _room(log)
    starts = np.flatnonzero(room)
    starts = starts[:: len(starts) // most + 1].copy()
    return Windows(starts, np.minimum(room[starts], horizon_steps))


def consecutive_windows(log: HouseLog, horizon_steps: int, first: int, last: int) -> Windows:
    """For scoring: each row after `first`, up to `last`, is predicted once. A gap ends a window."""
    room, starts, lengths = _room(log), [], []
    row = first
    while row < last:
        length = min(room[row], horizon_steps, last - row)
        if length:
            starts.append(row)
            lengths.append(length)
        row += max(length, 1)
    return Windows(np.array(starts, dtype=np.int64), np.array(lengths, dtype=np.int64))
