"""Finite bounds for observations, and their scaling."""

import numpy as np
from gymnasium import spaces

from smarthome.config.world import World
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE
from smarthome.homes.home import Home
from smarthome.homes.observation import RULE_SENSOR, URGENCY_SENSOR
from smarthome.schema import Array

SPARE_RANGES = 10  # on each side of a sensor's usual range, where nothing tighter is known
MOST_URGENCY = 1e7
# By the last part of a sensor's name.
LIMITS = {
    **dict.fromkeys(("hour", "end_hour"), (0.0, 24.0)),
    **dict.fromkeys(("active", "present", "started"), (0.0, 1.0)),
    **dict.fromkeys(("done_share", "stored_share", "shortfall_share"), (0.0, 1.0)),
    "outdoor_c": (-60.0, 60.0),
    # No thermostat stops heating or cooling that is never turned off.
    **dict.fromkeys(("indoor_c", "mass_c", "setpoint_c"), (-100.0, 120.0)),
    "band_position": (-30.0, 30.0),
    "slack_hours": (-24.0, 24.0),
    "peak_kw": (0.0, 100.0),
}
NEVER_UNUSUAL = {"legal", "hours_left", "threshold_kwh", "soc_kwh", "off_steps"}
OUTLOOK_NEVER_UNUSUAL = {"time", "weekend", "price_rank"}


class Observations:
    """Holds observations to their bounds and, if `scaled`, maps each usual range to [−1, 1]."""

    def __init__(self, world: World, scaled: bool) -> None:
        usual = world.problem.usual_ranges
        names = world.problem.observer.names
        bounds = [_bounds(name, ends, world) for name, ends in zip(names, usual, strict=True)]
        self._low, self._high = np.array(bounds, dtype=np.float32).T.copy()
        if not scaled:  # a saved policy weighs an urgency against a saving, however large
            self._high[[name.endswith(f".{URGENCY_SENSOR}") for name in names]] = MOST_URGENCY
        self._scaling = world.problem.input_scaling.astype(np.float32) if scaled else None
        self.space = spaces.Box(self(self._low), self(self._high), dtype=np.float32)

    def __call__(self, observation: Array) -> Array:
        held = np.maximum(observation, self._low)
        np.minimum(held, self._high, out=held)
        return held if self._scaling is None else held * self._scaling[0] + self._scaling[1]


def _bounds(feature: str, usual: Array, world: World) -> tuple[float, float]:
    home, (low, high) = world.problem.home, usual
    owner, _, key = feature.partition(".")
    if owner in ("price", "day_ahead"):
        return _of_series(_price_signals(home), world, low, high)
    if owner in home.passives:
        return _of_series([feature], world, low, high)
    if home.outlook and (bounds := _of_outlook(owner, key, world, low, high)):
        return bounds
    # A plug-in's sensor may have the same name and another meaning.
    ours = type(home.appliances.get(owner, home)).__module__.startswith("smarthome.")
    if ours and (key or owner) in LIMITS:
        return LIMITS[key or owner]
    if ours and {key, owner} & NEVER_UNUSUAL:
        return low, high
    spare = SPARE_RANGES * (high - low)
    return low - spare, high + spare


def _of_outlook(
    owner: str, key: str, world: World, low: float, high: float
) -> tuple[float, float] | None:
    if key == RULE_SENSOR or owner in OUTLOOK_NEVER_UNUSUAL:
        return low, high
    if key == URGENCY_SENSOR:  # more than this tells a network nothing new
        return 0.0, SPARE_RANGES * high
    if owner in (IMPORT_PRICE, EXPORT_PRICE, "passive_kw"):
        return _of_series([owner], world, low, high)
    if owner == "price_rise":
        lowest, highest = _of_series([IMPORT_PRICE, EXPORT_PRICE], world, low, high)
        return lowest - highest, highest - lowest
    return None


def _price_signals(home: Home) -> list[str]:
    return [IMPORT_PRICE] if home.tariff.has_rates else ["price", "day_ahead"]


def _of_series(names: list[str], world: World, low: float, high: float) -> tuple[float, float]:
    """All that the data holds, and as far again as its usual range, where a forecast may stray."""
    spare = high - low
    for days in (world.training_days, world.held_out):
        signals = {} if isinstance(days, str) else days.signals_by_day
        for values in (signals[name] for name in names if name in signals):
            low, high = np.nanmin(values, initial=low), np.nanmax(values, initial=high)
    return low - spare, high + spare
