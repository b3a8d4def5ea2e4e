"""A meter's running total, as the power between its readings."""

import numpy as np

from smarthome.errors import SmarthomeError
from smarthome.schema import Array
from smarthome.signals.reading.timeline import JITTER, Intervals
from smarthome.signals.reading.units import MOST_POWER_KW
from smarthome.signals.signal import DAY_S, HOUR_S

RISES_A_FALL = 8


def is_total(kwh: Array, lengths_s: Array, likely: bool, ask: bool) -> bool:
    """Values that hardly ever fall are a total, if that is `likely` or no home could use them."""
    changes, step_s = np.diff(kwh), np.median(lengths_s[:1000])
    rises, falls = np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)
    resets = np.count_nonzero(kwh[1:] < kwh[:-1] / 2)
    is_reset_daily = falls == resets <= len(kwh) * step_s / DAY_S + 1 and rises > 2 * falls
    if not (is_reset_daily or rises >= RISES_A_FALL * falls):
        return False
    if likely or (rises > 2 and kwh.max() * HOUR_S / step_s > MOST_POWER_KW):
        return True
    if ask and rises >= max(RISES_A_FALL, len(kwh) / 10):
        raise SmarthomeError(
            "its values hardly ever fall, like a meter's total. Set cumulative=true if they are "
            "one, or cumulative=false if each is the energy of its own interval."
        )
    return False


def differences(readings: Intervals, kwh: Array, held: bool) -> tuple[Intervals, Array]:
    """The intervals between readings, and their mean power in kW.

    Readings that were missed for over an hour leave a gap: nothing says when the energy was used.
    """
    is_dropout = np.zeros(len(kwh), bool)  # a lone 0, after which the total goes on
    is_dropout[1:-1] = (kwh[1:-1] == 0) & (kwh[:-2] > 0) & (kwh[2:] >= kwh[:-2])
    usable = ~is_dropout & np.append(np.diff(readings.moments_s) > 0, True)
    readings, kwh = readings.only(usable), kwh[usable]
    lengths_s = np.diff(readings.moments_s)
    power_kw = _across_resets(kwh, lengths_s)
    steps_s = np.maximum(readings.lengths_s[:-1], readings.lengths_s[1:]) * (1 if held else JITTER)
    known = ~np.isnan(power_kw) & ((lengths_s <= np.maximum(steps_s, HOUR_S)) | (power_kw == 0))
    if not known.any():
        raise SmarthomeError("has too few readings of its total to give any energy.")
    starts_s = readings.moments_s[:-1]
    return Intervals(readings.rows[1:], starts_s, lengths_s, starts_s).only(known), power_kw[known]


def _across_resets(kwh: Array, lengths_s: Array) -> Array:
    """After a reset the total is what was used since, unless it is 0 or that of another meter."""
    power_kw = np.diff(kwh) * HOUR_S / lengths_s
    if power_kw.min(initial=0) >= 0:
        return power_kw
    since_kw = kwh[1:] * HOUR_S / lengths_s
    resets = (power_kw < 0) & (kwh[1:] < kwh[:-1] / 2)
    if ((power_kw[1:] < 0) & (power_kw[:-1] < 0)).any():  # a net meter, which runs backwards
        resets &= power_kw < -5 * np.quantile(np.abs(power_kw), 0.9)
    resets |= power_kw < -MOST_POWER_KW
    plausible = (since_kw > 0) & (since_kw <= 2 * power_kw[~resets].max(initial=0))
    return np.where(resets, np.where(plausible, since_kw, np.nan), power_kw)
