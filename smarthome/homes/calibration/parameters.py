"""The numbers that a fit moves: their ranges, their weak priors, and the model that they make."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from smarthome.homes.calibration.columns import PowerColumn
from smarthome.homes.calibration.prediction import Equipment, HouseModel
from smarthome.homes.zone import Zone


class Prior(NamedTuple):
    """Too wide to matter where the log speaks. It settles only what the log leaves open."""

    usual: float
    spread: float  # a standard deviation, of the logarithm if `logarithmic`
    low: float
    high: float
    logarithmic: bool = True

    def score(self, value: float) -> float:
        """Standard deviations from the usual value: the scale on which the fit moves."""
        away = math.log(value / self.usual) if self.logarithmic else value - self.usual
        return away / self.spread

    def value(self, score: float) -> float:
        away = score * self.spread
        value = self.usual * math.exp(away) if self.logarithmic else self.usual + away
        return min(max(value, self.low), self.high)


# All but the heat loss are divided by it, so that they suit a flat as well as a school.
EVERY_ZONE = {
    "loss": Prior(0.25, 3, 1e-4, 1e3),
    "indoor_hours": Prior(15, 2, 0.02, 5000),
    "gains_c": Prior(2, 2, -10, 15, logarithmic=False),
    "indoor_drift": Prior(1, 3, 1e-4, 1e4),
}
SECOND_MASS = {
    "mass_hours": Prior(50, 2, 0.1, 5000),
    "spare_coupling": Prior(4, 2, 0.01, 1000),
    "mass_loss_share": Prior(0.5, 0.5, 0, 1, logarithmic=False),
    "mass_drift": Prior(0.1, 3, 1e-5, 1e4),
}
LAG = {"lag_hours": Prior(0.5, 2, 0.01, 24)}
SUN = {"sun_c": Prior(15, 30, 0, 500, logarithmic=False)}  # the warming by 1 kW/m²
SUN_ON_MASS = {"mass_sun_share": Prior(0.5, 0.5, 0, 1, logarithmic=False)}
EFFICIENCY = {
    "heater": Prior(1, 1, 0.01, 20),
    "heat_pump": Prior(3, 1, 1, 20),
    "cooler": Prior(3, 1, 0.05, 20),
}
EFFICIENCY_SHARE_PER_C = Prior(0.023, 0.015, 0, 0.08, logarithmic=False)


@dataclass(frozen=True)
class Structure:
    """Which parts a zone has."""

    masses: int
    lag: bool
    sun: bool

    def __str__(self) -> str:
        masses = "one mass" if self.masses == 1 else "two masses"
        return masses + ", lag" * self.lag + ", sun" * self.sun

    @property
    def zone_keys(self) -> list[str]:
        keys = ["heat_loss_kw_per_c", "time_constant_hours"]
        if self.masses == 2:
            keys += ["mass_kwh_per_c", "mass_coupling_kw_per_c", "mass_loss_share"]
            keys += ["mass_sun_share"] * self.sun
        return [*keys, *["heat_lag_hours"] * self.lag, *["sun_aperture_m2"] * self.sun, "gains_kw"]

    def priors(self, columns: Sequence[PowerColumn]) -> dict[str, Prior]:
        priors = EVERY_ZONE | (LAG if self.lag else {}) | (SUN if self.sun else {})
        if self.masses == 2:
            priors |= SECOND_MASS | (SUN_ON_MASS if self.sun else {})
        for index, column in enumerate(columns):
            if column.efficiency is None:
                priors[f"efficiency_{index}"] = EFFICIENCY[column.kind]
            if column.kind == "heat_pump":
                priors[f"share_per_c_{index}"] = EFFICIENCY_SHARE_PER_C
        return priors


def build_model(values: Mapping[str, float], columns: Sequence[PowerColumn]) -> HouseModel:
    loss, mass = values["loss"], {}
    if "mass_hours" in values:
        mass = {
            "mass_kwh_per_c": loss * values["mass_hours"],
            "mass_coupling_kw_per_c": loss * (values["mass_loss_share"] + values["spare_coupling"]),
            "mass_loss_share": values["mass_loss_share"],
            "mass_sun_share": values.get("mass_sun_share", 0.0),
        }
    zone = Zone(
        heat_loss_kw_per_c=loss,
        time_constant_hours=values["indoor_hours"],
        heat_lag_hours=values.get("lag_hours", 0.0),
        sun_aperture_m2=loss * values.get("sun_c", 0.0),
        gains_kw=loss * values["gains_c"],
        **mass,
    )
    equipment = []
    for index, column in enumerate(columns):
        efficiency = column.efficiency or values[f"efficiency_{index}"]
        per_c = efficiency * values.get(f"share_per_c_{index}", 0.0)
        equipment.append(Equipment(column.kind, efficiency, per_c))
    drift = (values["indoor_drift"], values.get("mass_drift", 0.0))
    return HouseModel(zone, tuple(equipment), drift)
