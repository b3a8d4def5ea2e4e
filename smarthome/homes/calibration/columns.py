"""What each power column is, and which one sets the scale of the heat.

A log shows how much each column warms the house, but a leaky house with efficient heating looks
just like a tight one with poor heating. So one efficiency has to be given or assumed.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from smarthome.errors import SmarthomeError
from smarthome.homes.calibration.log import HouseLog
from smarthome.schema import Array

KINDS_BY_NAME = {  # the first that fits
    "cooler": r"cool|air.?con|(?<![a-z])a/?c(?![a-z])",
    "heater": r"heater|resist|back.?up|aux|boiler|furnace|thermal|output|delivered",
    "heat_pump": r"pump|compressor|(?<![a-z])(as|gs)?hp(?![a-z])",
}
ASSUMED_EFFICIENCY = {"heater": 1.0, "heat_pump": 3.5, "cooler": 3.0}  # the surest first
HEAT_PUMP_ADVANTAGE = 1.6  # a column that warms this much more than another is no heater
HEATING_WEATHER_C = 8.0  # nobody cools a house that is this much warmer than the outdoors
LEAST_VARIATION = 0.05  # the standard deviation of a column that varies, over its mean size
STANDBY_KW = 0.01
LATE_ERROR_SHARE = 0.9


@dataclass(frozen=True)
class PowerColumn:
    name: str
    kind: str
    efficiency: float | None  # None: to be fitted
    varies: bool = True
    is_assumed: bool = False

    def assumed(self) -> "PowerColumn":
        return replace(self, efficiency=ASSUMED_EFFICIENCY[self.kind], is_assumed=True)


def identify_columns(
    log: HouseLog, kinds: Sequence[str | None], efficiencies: Sequence[float | None]
) -> list[PowerColumn]:
    """Kinds that are not given follow from the name, and from how the column moves the air."""
    spread_kw = np.nanstd(log.power_kw, axis=1)
    varies = spread_kw > LEAST_VARIATION * np.nanmean(np.abs(log.power_kw), axis=1) + STANDBY_KW
    if not varies.any():
        levels = zip(log.power_names, np.nanmean(log.power_kw, axis=1), strict=True)
        stays = ", ".join(f"'{name}' stays near {kw:.3g} kW" for name, kw in levels)
        raise SmarthomeError(
            f"the heating never varies in the fitted part ({stays}), so its effect cannot be "
            "measured. Log days on which the power goes up and down, as with a night set-back."
        )
    guesses = _likely_kinds(log, varies)
    columns = [
        PowerColumn(name, kinds[index] or guesses[index], efficiencies[index], bool(varies[index]))
        for index, name in enumerate(log.power_names)
    ]
    if not any(column.efficiency and column.varies for column in columns):
        sureness = [list(ASSUMED_EFFICIENCY).index(column.kind) for column in columns]
        surest = min(np.flatnonzero(varies), key=lambda index: (sureness[index], -spread_kw[index]))
        columns[surest] = columns[surest].assumed()
    return [it if it.varies or it.efficiency else it.assumed() for it in columns]


def _likely_kinds(log: HouseLog, varies: Array) -> list[str]:
    rates = np.where(varies, _warming_rates(log), 0.0)
    weakest = rates[rates > 0].min(initial=np.inf)
    kinds = []
    for index, name in enumerate(log.power_names):
        named = [kind for kind, words in KINDS_BY_NAME.items() if re.search(words, name.lower())]
        is_warm = log.mean_while_on(log.indoor_c - log.outdoor_c, index) < HEATING_WEATHER_C
        if is_warm and rates[index] < 0 and named[:1] != ["heater"]:
            kinds.append("cooler")
        elif named[:1] == ["cooler"] and rates[index] > 0 and not is_warm:
            kinds.append("heat_pump")  # an air conditioner that runs in reverse
        elif named:
            kinds.append(named[0])
        else:
            kinds.append("heat_pump" if rates[index] > HEAT_PUMP_ADVANTAGE * weakest else "heater")
    return kinds


def _warming_rates(log: HouseLog) -> Array:
    """°C an hour for each kW of each column, roughly: by regression on this step and the last."""
    inputs = np.vstack([log.power_kw, log.outdoor_c - log.indoor_c, log.sun_kw_per_m2])
    slopes, _ = _regress_rise(log, np.vstack([inputs[:, 1:-1], inputs[:, :-2]]))
    count = len(log.power_kw)
    now, before = slopes[:count], slopes[len(inputs) :][:count]
    return np.where(np.abs(now) > np.abs(before), now, now + before)  # the latter for a lag


def power_comes_late(log: HouseLog, columns: Sequence[PowerColumn]) -> bool:
    """Whether the air moves a row before the power does, as when stamps end their intervals.

    A thermostat also answers a row later, but with the opposite sign.
    """
    signs = np.array([-1 if column.kind == "cooler" else 1 for column in columns])
    heat = (signs * [ASSUMED_EFFICIENCY[column.kind] for column in columns]) @ log.power_kw
    others = [heat[:-2], (log.outdoor_c - log.indoor_c)[1:-1], log.sun_kw_per_m2[1:-1]]
    _, on_time = _regress_rise(log, np.vstack([heat[1:-1], *others]))
    slopes, late = _regress_rise(log, np.vstack([heat[2:], heat[1:-1], *others]))
    return bool(slopes[0] > 2 * abs(slopes[1]) and late < LATE_ERROR_SHARE * on_time)


def _regress_rise(log: HouseLog, inputs: Array) -> tuple[Array, float]:
    """Slopes and mean squared error, for °C an hour in every step but the first."""
    rise = np.diff(log.indoor_c)[1:] / log.step_hours
    table = np.vstack([inputs, np.ones(len(rise)), rise]).T
    table = table[np.isfinite(table).all(1)]
    slopes = np.linalg.lstsq(table[:, :-1], table[:, -1])[0]
    errors = table[:, :-1] @ slopes - table[:, -1]
    return slopes, float(errors @ errors) / max(len(errors), 1)
