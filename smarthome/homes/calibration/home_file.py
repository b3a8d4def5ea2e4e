"""A fitted house, in the form of a home file."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from smarthome.homes.appliances.heat_pump import RATING_OUTDOOR_C
from smarthome.homes.calibration.columns import STANDBY_KW
from smarthome.homes.calibration.fitting import ZoneFit
from smarthome.homes.calibration.log import HouseLog
from smarthome.homes.calibration.prediction import Equipment
from smarthome.homes.home import RESERVED_NAMES

ZONE = "house"
LEAST_BACKUP_HOURS, LEAST_BACKUP_RANGE_C = 6, 5
CAPACITY_TOLERANCE = 0.1
UNIT_SUFFIX = re.compile(r"_(k?wh?|watts?)$")


def home_file(fit: ZoneFit, log: HouseLog) -> dict[str, Any]:
    """An appliance for each column that ever ran, as large as the most that it drew."""
    model = fit.model
    appliances: dict[str, Any] = {}
    for index, part in enumerate(model.equipment):
        max_kw = np.nanmax(np.abs(log.power_kw[index]))
        if max_kw < STANDBY_KW:
            continue
        entry = {"kind": part.kind, "zone": ZONE, "max_kw": _rounded(max_kw)}
        entry["efficiency"] = _rounded(part.efficiency)
        if part.kind == "heat_pump":
            entry["efficiency_per_c"] = _rounded(part.efficiency_per_c)
            entry |= _capacity(log, model.equipment, index)
        entry["setpoint_c"] = _setpoint_c(log, [it.kind for it in model.equipment], part.kind)
        appliances[_appliance_name(log.power_names[index], part.kind, appliances)] = entry
    zone = {key: _rounded(getattr(model.zone, key)) for key in fit.structure.zone_keys}
    return {"zones": {ZONE: zone}, "appliances": appliances}


def _capacity(log: HouseLog, equipment: Sequence[Equipment], index: int) -> dict[str, float]:
    """A heat pump is flat out while its backup runs, which shows how the cold weakens it.

    A heater that is no backup gives no such line: the heat scatters around it, or passes it.
    """
    pump, heaters = equipment[index], [part.kind == "heater" for part in equipment]
    heat_kw, warmer_c = (
        pump.heat_per_kw(log.outdoor_c) * log.power_kw[index],
        log.outdoor_c - RATING_OUTDOOR_C,
    )
    runs = (log.power_kw[index] > STANDBY_KW) & (warmer_c <= 0)
    helped = runs & (log.power_kw[heaters] > STANDBY_KW).any(0)
    if (
        helped.sum() < log.steps(LEAST_BACKUP_HOURS)
        or np.ptp(warmer_c[helped]) < LEAST_BACKUP_RANGE_C
    ):
        return {}
    slope, rated_kw = np.polyfit(warmer_c[helped], heat_kw[helped], 1)
    line_kw = rated_kw + slope * warmer_c
    above_kw, tolerance_kw = heat_kw - line_kw, CAPACITY_TOLERANCE * line_kw
    is_ceiling = (np.abs(above_kw) < tolerance_kw)[helped].mean() > 0.8
    is_ceiling &= (above_kw < tolerance_kw)[runs].mean() > 0.98
    if not (is_ceiling and 0 < slope < 0.2 * rated_kw):
        return {}
    return {
        "max_kw": _rounded(rated_kw / pump.efficiency),
        "capacity_per_c": _rounded(slope / rated_kw),
    }


def _setpoint_c(log: HouseLog, kinds: list[str], kind: str) -> float:
    """The usual temperature while the main heating or cooling ran. They must not fight."""
    energies = np.nansum(np.abs(log.power_kw), axis=1)
    usual_c = {  # by whether it cools; the largest column comes last, and stands
        kinds[index] == "cooler": round(log.mean_while_on(log.indoor_c, index), 1)
        for index in np.argsort(energies)
    }
    return max(usual_c.values()) if kind == "cooler" else usual_c[False]


def _appliance_name(column: str, kind: str, taken: Collection[str]) -> str:
    name = UNIT_SUFFIX.sub("", "_".join(re.findall(r"[^\W_]+", column.lower())))
    if not name.isidentifier() or name in (*RESERVED_NAMES, ZONE):
        name = kind
    while name in taken:
        name += "_2"
    return name


def _rounded(value: float) -> float:
    return float(f"{round(value, 8):.5g}")
