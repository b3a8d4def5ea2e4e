"""A house's measurements on one grid of steps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from smarthome.errors import SmarthomeError
from smarthome.schema import Array
from smarthome.signals.signal import HOUR_S, Signal, to_seconds

SHORTEST_STEP_S = 600  # finer logs are averaged: a zone says nothing about single minutes
LONGEST_STEP_S = 3 * HOUR_S
MOST_DAYS = 400
GLITCH_C = 5.0  # no room goes this far and back within two readings
DUSK_KW_PER_M2, LONGEST_NIGHT_HOURS = 0.1, 18


@dataclass(frozen=True, kw_only=True, eq=False)
class HouseLog:
    """Row k has the indoor reading as step k starts, and the means of the inputs through it.

    NaN marks what is missing, and the first row has everything.
    """

    start: pd.Timestamp
    step_hours: float
    indoor_c: Array
    outdoor_c: Array
    sun_kw_per_m2: Array
    power_kw: Array  # a row for each column of the file
    power_names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.indoor_c)

    def steps(self, hours: float) -> int:
        return max(round(hours / self.step_hours), 1)

    def part(self, first: int, stop: int) -> "HouseLog":
        series = ("indoor_c", "outdoor_c", "sun_kw_per_m2", "power_kw")
        cut = {name: getattr(self, name)[..., first:stop].copy() for name in series}
        return replace(self, start=self.times[first], **cut)

    @property
    def times(self) -> pd.DatetimeIndex:
        step = pd.Timedelta(seconds=round(self.step_hours * HOUR_S))
        return pd.date_range(self.start, periods=len(self), freq=step)

    @property
    def has_inputs(self) -> Array:
        return np.isfinite(self.outdoor_c + self.sun_kw_per_m2 + self.power_kw.sum(0))

    @property
    def is_complete(self) -> Array:
        return self.has_inputs & np.isfinite(self.indoor_c)

    @property
    def complete_hours(self) -> float:
        return float(self.is_complete.sum() * self.step_hours)

    def mean_while_on(self, values: Array, column: int) -> float:
        """The mean of a series, weighted by a column's power."""
        rows = self.is_complete
        return float(np.average(values[rows], weights=np.abs(self.power_kw[column, rows]) + 1e-9))


def align(
    indoor: Signal,
    outdoor: Signal,
    powers: Sequence[Signal],
    sun: Signal | None,
    stamps_end: bool,
) -> HouseLog:
    """On the step of the slower of thermometer and meters, from the first complete row to the last.

    An indoor reading belongs to the instant of its stamp, which `stamps_end` its interval or not.
    """
    read_s = to_seconds(indoor.values.index) + stamps_end * indoor.lengths_s
    step_s = _step_s([indoor, *powers])
    if (days := np.ptp(read_s) / HOUR_S / 24) > MOST_DAYS:
        raise SmarthomeError(f"spans {days:,.0f} days. Keep at most {MOST_DAYS} of them.")
    grid_s = np.arange(read_s[0], read_s[-1] + step_s // 2, step_s)
    start = pd.Timestamp(read_s[0], unit="s", tz="UTC")

    def means(signal: Signal) -> Array:
        return signal.on_grid(start, step_s // 60, len(grid_s))[0]

    # A logger's clock wanders, so a reading that is a little late still counts.
    latest = np.searchsorted(read_s, grid_s + step_s // 10, side="right") - 1
    is_fresh = grid_s + step_s // 10 - read_s[latest] < np.maximum(indoor.lengths_s[latest], step_s)
    log = HouseLog(
        start=start,
        step_hours=step_s / HOUR_S,
        indoor_c=np.where(is_fresh, _without_glitches(indoor.values.to_numpy())[latest], np.nan),
        outdoor_c=means(outdoor),
        sun_kw_per_m2=np.zeros(len(grid_s)) if sun is None else _dark_nights(means(sun), step_s),
        power_kw=np.array([means(power) for power in powers]),
        power_names=tuple(power.notes["column"] for power in powers),
    )
    complete = np.flatnonzero(log.is_complete)
    if not len(complete):
        raise SmarthomeError("has no time at which all of these columns have a value.")
    return log.part(complete[0], complete[-1] + 1 + stamps_end)


def _without_glitches(indoor_c: Array) -> Array:
    usual_c = pd.Series(indoor_c).rolling(3, center=True).median().to_numpy()
    return np.where(np.abs(indoor_c - usual_c) > GLITCH_C, np.nan, indoor_c)


def _dark_nights(sun_kw_per_m2: Array, step_s: int) -> Array:
    """Some sensors write nothing from dusk to dawn."""
    sun = pd.Series(sun_kw_per_m2)
    gap_s = step_s * sun.isna().groupby(sun.notna().cumsum()).transform("sum")
    is_night = (np.fmax(sun.ffill(), sun.bfill()) < DUSK_KW_PER_M2) & (
        gap_s <= LONGEST_NIGHT_HOURS * HOUR_S
    )
    return sun.mask(sun.isna() & is_night, 0.0).to_numpy()


def _step_s(signals: Sequence[Signal]) -> int:
    usual_s = max(float(np.median(signal.lengths_s)) for signal in signals)
    if usual_s > LONGEST_STEP_S:
        raise SmarthomeError(
            f"has a value every {usual_s / HOUR_S:g} hours. A fit needs the indoor temperature "
            f"and the power at least every {LONGEST_STEP_S // HOUR_S} hours."
        )
    minutes_s = 60 * max(round(usual_s / 60), 1)
    return minutes_s * -(-SHORTEST_STEP_S // minutes_s)
