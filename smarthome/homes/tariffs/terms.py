"""The parts of a bill that link steps together, in the form that an optimiser needs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from smarthome.homes.tariffs import dates
from smarthome.homes.tariffs.rates import DemandCharge, RateTable
from smarthome.homes.tariffs.reading import Reading
from smarthome.schema import Array


class DemandTerm(NamedTuple):
    """One demand charge in one billing period.

    The peak is the highest of `reached_kw` and the mean net import of each interval of
    `averaging_steps` within `steps`. Intervals follow the clock, and one that is unfinished at
    the last step does not count. The steps add `cents(peak) - cents(reached_kw)` to the bill,
    which is convex in the peak unless `cents_per_kw` falls.
    """

    steps: Array  # bool [steps]
    cents_per_kw: Array  # [tiers], with tax, and scaled down in a part month
    reached_kw: float
    averaging_steps: int
    above_kw: Array  # [tiers]: where each tier starts; the first at 0
    interval: Array  # [steps]: steps of one interval have the same number, rising from 0
    begun_kwh: float  # net import of interval 0 before the first step

    def cents(self, peak_kw: float) -> float:
        rises = np.diff(self.cents_per_kw, prepend=0)
        return float(rises @ np.maximum(peak_kw - self.above_kw, 0))


class TierTerm(NamedTuple):
    """The tiers after the first, in one month.

    A kWh imported at step t, when the month's imports have passed `above_kwh[k, t]` but not the
    next limit, costs `surcharge_cents_per_kwh[k, t]` on top of the import price. The month's
    imports start at `used_kwh`. Under net metering they are net of exports and credit, and every
    rate's kWh are spread over the tiers in the same proportions.
    """

    steps: Array  # bool [steps]
    used_kwh: float
    above_kwh: Array  # [tiers, steps]; a rate with fewer tiers repeats its last
    surcharge_cents_per_kwh: Array  # [tiers, steps], over the first tier, with tax


def monthly_demand_terms(
    charge: DemandCharge,
    row: int,
    tax_factor: float,
    local_time: Array,
    step_minutes: int,
    reading: Reading,
    home: int,
) -> Iterator[DemandTerm]:
    in_window = dates.look_up(charge.times, local_time)
    averaging_steps = charge.averaging_steps(step_minutes)
    ends = dates.ends_interval(local_time, step_minutes, averaging_steps * step_minutes)
    for month, in_month in _months(local_time):
        if (steps := in_month & in_window).any():
            share = reading.billed_share(month)[home]
            yield DemandTerm(
                steps=steps,
                cents_per_kw=charge.tier_cents_per_kw * tax_factor * share,
                reached_kw=float(reading.peaks_kw[row, home] * in_month[0]),
                averaging_steps=averaging_steps,
                above_kw=charge.above_kw,
                interval=np.cumsum(ends) - ends,
                begun_kwh=float(reading.averaging_kwh[row, home] * steps[0]),
            )


def daily_demand_terms(
    cents_per_kw: float, day_ends: Array, reached_kw: float
) -> Iterator[DemandTerm]:
    day, each_step = np.cumsum(day_ends) - day_ends, np.arange(len(day_ends))
    for index in range(day[-1] + 1):
        reached = 0.0 if index else reached_kw
        yield DemandTerm(
            day == index, np.array([cents_per_kw]), reached, 1, np.zeros(1), each_step, 0.0
        )


def monthly_tier_terms(
    table: RateTable, tax_factor: float, local_time: Array, reading: Reading, home: int
) -> Iterator[TierTerm]:
    rate = dates.look_up(table.in_force, local_time)
    surcharge = table.rise_cents.cumsum(axis=0)[:, rate] * tax_factor
    for month, in_month in _months(local_time):
        share = reading.billed_share(month)[home]
        limits = table.limits_kwh(dates.days_in(np.array(month)), share)[:, rate, 0]
        used_kwh = float(reading.month_kwh[home] * in_month[0])
        yield TierTerm(in_month, used_kwh, np.maximum.accumulate(limits, axis=0), surcharge)


def _months(local_time: Array) -> Iterator[tuple[int, Array]]:
    month = dates.months(local_time)
    return ((value, month == value) for value in np.unique(month).tolist())
