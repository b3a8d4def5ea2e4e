"""A meter's running total, as the energy between its readings."""

import numpy as np

from smarthome.errors import SmarthomeError
from smarthome.schema import Array
from smarthome.signals.reading.units import MOST_POWER_KW
from smarthome.signals.signal import HOUR_S

RISES_A_FALL = 8  # a total that is reset daily and read hourly still has more


def hardly_falls(kwh: Array) -> bool:
    changes = np.diff(kwh)
    return np.count_nonzero(changes > 0) > RISES_A_FALL * np.count_nonzero(changes < 0)


def is_total(kwh: Array, step_s: float, ask: bool) -> bool:
    """Values that hardly ever fall are a total if no home could use them in a step."""
    rises = np.count_nonzero(np.diff(kwh) > 0) if hardly_falls(kwh) else 0
    if rises > 2 and kwh.max() * HOUR_S / step_s > MOST_POWER_KW:
        return True
    if ask and rises >= max(RISES_A_FALL, len(kwh) / 10):
        raise SmarthomeError(
            "its values hardly ever fall, like a meter's total. Set cumulative=true if they are "
            "one, or cumulative=false if each is the energy of its own interval."
        )
    return False


def differences(moments_s: Array, kwh: Array, longest_s: Array) -> tuple[Array, Array, Array]:
    """The readings that begin an interval, its length and its mean power in kW.

    Readings more than `longest_s` apart leave a gap: they do not say when the energy was used.
    """
    is_dropout = np.zeros(len(kwh), bool)  # a lone 0, after which the total goes on
    is_dropout[1:-1] = (kwh[1:-1] == 0) & (kwh[:-2] > 0) & (kwh[2:] >= kwh[:-2])
    readings = np.flatnonzero(~is_dropout & np.append(np.diff(moments_s) > 0, True))
    kwh, lengths_s = kwh[readings], np.diff(moments_s[readings])
    power_kw = np.diff(kwh) * HOUR_S / lengths_s
    resets = (power_kw < 0) & (kwh[1:] < kwh[:-1] / 2)
    if ((power_kw[1:] < 0) & (power_kw[:-1] < 0)).any():  # a net meter, which runs backwards
        resets &= power_kw < -5 * np.quantile(np.abs(power_kw), 0.9)
    resets |= power_kw < -MOST_POWER_KW
    # After a reset the total is what was used since, unless it is 0 or that of another meter.
    since_kw = kwh[1:] * HOUR_S / lengths_s
    plausible = (since_kw > 0) & (since_kw <= 2 * power_kw[~resets].max(initial=0))
    power_kw = np.where(resets, np.where(plausible, since_kw, np.nan), power_kw)
    known = ~np.isnan(power_kw) & ((lengths_s <= longest_s[readings[:-1]]) | (power_kw == 0))
    if not known.any():
        raise SmarthomeError("has too few readings of its total to give any energy.")
    return readings[:-1][known], lengths_s[known], power_kw[known]
