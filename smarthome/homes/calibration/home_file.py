"""A fitted house, in the form of a home file."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np

from smarthome.homes.calibration.columns import STANDBY_KW
from smarthome.homes.calibration.fitting import ZoneFit
from smarthome.homes.calibration.log import HouseLog
from smarthome.homes.home import RESERVED_NAMES

ZONE = "house"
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
        entry["setpoint_c"] = _setpoint_c(log, [it.kind for it in model.equipment], part.kind)
        appliances[_appliance_name(log.power_names[index], part.kind, appliances)] = entry
    zone = {key: _rounded(getattr(model.zone, key)) for key in fit.structure.zone_keys}
    return {"zones": {ZONE: zone}, "appliances": appliances}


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
