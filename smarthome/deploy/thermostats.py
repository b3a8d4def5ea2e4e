"""Between a plan and a real house: the temperatures that nobody measures, and the set-points."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from smarthome.evaluation.play import Record
from smarthome.homes.appliances.base import LOCAL_MINUTE
from smarthome.homes.appliances.conditioner import Conditioner
from smarthome.homes.appliances.room import F_PER_C, FREEZING_F, Room
from smarthome.homes.appliances.sun import SUN
from smarthome.homes.home import Home
from smarthome.homes.zone import Zone
from smarthome.scenarios.days import StepGrid
from smarthome.schema import Array

States = Mapping[str, Mapping[str, Any]]
HOUR = pd.Timedelta(hours=1)
IDLE_KW = 1e-3


class HiddenStates:
    """Carries each zone's second mass and lagged heat from one plan to the next.

    The mass follows the measured air and weather, so it needs no trust in the last plan.
    """

    def __init__(self, home: Home) -> None:
        self._rooms: dict[Room, list[str]] = {}
        for name, it in conditioners(home).items():
            if len(it.room.keys) > 1:
                self._rooms.setdefault(it.room, []).append(name)
        self._last: tuple[pd.Timestamp, States] | None = None  # a plan's start, and its states

    def added_to(self, given: States, start: pd.Timestamp, grid: StepGrid) -> States:
        """Only in zones whose air was measured. What is given stands."""
        states = dict(given)
        for room, names in self._rooms.items():
            told = {key: v for name in names for key, v in given.get(name, {}).items()}
            if (indoor_c := _indoor_c(told)) is not None:
                estimate = self._estimate(room.zone, names[0], indoor_c, start, grid)
                hidden = {key: estimate[key] for key in room.keys[1:] if key not in told}
                states[names[0]] = {**hidden, **given.get(names[0], {})}
        return states

    def keep(self, start: pd.Timestamp, record: Record) -> None:
        self._last = start, record.states

    def _estimate(
        self, zone: Zone, name: str, indoor_c: float, start: pd.Timestamp, grid: StepGrid
    ) -> dict[str, float]:
        if self._last is None or not pd.Timedelta(0) <= start - self._last[0] <= 24 * HOUR:
            settled = _settled(zone, indoor_c, start - 24 * HOUR, start, grid)
            return settled | {"lagged_heat_kw": 0.0}
        then, planned = self._last[0], self._last[1][name]
        estimate, steps = {}, (start - then) // grid.step
        if zone.heat_lag_hours:
            estimate["lagged_heat_kw"] = float(planned["lagged_heat_kw"][: steps + 1, 0][-1])
        if zone.mass_kwh_per_c:
            mean_c = (float(planned["indoor_c"][0, 0]) + indoor_c) / 2
            settled_c = _settled(zone, mean_c, then, start, grid)["mass_c"]
            kept = math.exp(-((start - then) / HOUR) / _mass_hours(zone))
            estimate["mass_c"] = settled_c + kept * (float(planned["mass_c"][0, 0]) - settled_c)
        return estimate


def _indoor_c(told: Mapping[str, Any]) -> float | None:
    """None too for what is no number, which the check of the states will name."""
    value = told.get("indoor_c", told.get("indoor_f"))
    if not (isinstance(value, int | float | np.integer | np.floating) and -1e3 < value < 1e3):
        return None
    return float(value if "indoor_c" in told else (value - FREEZING_F) / F_PER_C)


def _settled(
    zone: Zone, indoor_c: float, since: pd.Timestamp, until: pd.Timestamp, grid: StepGrid
) -> dict[str, float]:
    """Where the zone would settle at that temperature, in the mean weather between the two."""
    first, end = ((moment - grid.origin) // grid.step for moment in (since, until))

    def mean(name: str, otherwise: float) -> float:
        values = grid.values.get(name, np.zeros(0))[: max(end, first + 1)]
        known = np.flatnonzero(~np.isnan(values))
        return float(
            values[known[known >= min(first, known[-1])]].mean() if len(known) else otherwise
        )

    state = zone.steady_state(indoor_c, mean("outdoor_c", indoor_c), mean(SUN, 0.0))
    return dict(zip(zone.states, state.tolist(), strict=True))


def _mass_hours(zone: Zone) -> float:
    """C_m / (K + G), the second mass's time constant while the air is held."""
    assert zone.mass_kwh_per_c and zone.mass_coupling_kw_per_c
    coupling, through = zone.mass_coupling_kw_per_c, zone.mass_loss_share * zone.heat_loss_kw_per_c
    return zone.mass_kwh_per_c * (coupling - through) / coupling**2


def conditioners(home: Home) -> dict[str, Conditioner]:
    return {name: it for name, it in home.appliances.items() if isinstance(it, Conditioner)}


def setpoints_c(home: Home, record: Record, cooling: bool) -> dict[str, Array]:
    """For each step: where the plan takes the air while it runs, and else the edge that it guards.

    A thermostat then makes up for the model's errors, and never aims outside the band.
    """
    steps, columns, setpoints = len(record.kwh), list(home.appliances), {}
    minutes = {LOCAL_MINUTE: record.episodes.signals[LOCAL_MINUTE][:steps, 0]}
    for name, it in conditioners(home).items():
        if it.serves[cooling]:
            band = it.room.band.at(minutes, home.clock.step_minutes)
            indoor = record.states[name][it.room.key][:, 0]
            runs = record.kwh[:, 0, columns.index(name)] > IDLE_KW * home.clock.step_hours
            if all(it.serves):
                runs &= _is_cooled(it.room, name, record, home.clock.step_hours) == cooling
            aim = np.where(runs, indoor[1:].clip(*band), band[cooling])
            setpoints[name] = aim if it.room.key == "indoor_c" else (aim - FREEZING_F) / F_PER_C
    return setpoints


def _is_cooled(room: Room, name: str, record: Record, step_hours: float) -> Array:
    """Whether each step ends below where it would with nothing running."""
    states, steps = record.states[name], len(record.kwh)
    signals = {key: values[:steps] for key, values in record.episodes.signals.items()}
    idle = room.later({key: states[key][:-1] for key in room.keys}, 0.0, signals, step_hours)
    return (states[room.key][1:] < idle[room.key])[:, 0]
