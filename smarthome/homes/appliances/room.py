"""A zone in use: its temperatures from step to step, and the band that they should keep."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from smarthome.homes.appliances.base import Now, State
from smarthome.homes.appliances.comfort import Band
from smarthome.homes.appliances.sun import SUN
from smarthome.homes.zone import LinearForm, Zone
from smarthome.schema import Array

F_PER_C, FREEZING_F = 1.8, 32
UNCONDITIONED = "unconditioned_"  # before a state's key: as it would be had nothing run
LAGS_AHEAD = 2  # a thermostat that looked less far ahead would hunt


@dataclass(frozen=True, kw_only=True, eq=False)
class Room:
    """Heat comes as a lift: the degrees by which it would raise the room if it ran for ever.

    Degrees are °C, but the published air conditioner's own room keeps its paper's °F.
    """

    zone: Zone
    band: Band
    members: int = 1
    heated: bool
    cooled: bool
    gains_f: float | None = None  # given only for a room in °F, which has one mass

    @cached_property
    def key(self) -> str:
        return "indoor_c" if self.gains_f is None else "indoor_f"

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return (self.key, *self.zone.states[1:])

    @cached_property
    def masses(self) -> dict[str, float]:
        """The temperatures, each with its mass's heat capacity over the heat loss, in hours."""
        zone, hours = self.zone, {self.key: self.zone.time_constant_hours}
        if zone.mass_kwh_per_c:
            hours["mass_c"] = zone.mass_kwh_per_c / zone.heat_loss_kw_per_c
        return hours

    @cached_property
    def storage_hours(self) -> float:
        return sum(self.masses.values())

    @property
    def per_c(self) -> float:
        return 1.0 if self.gains_f is None else F_PER_C

    def first_state(self, indoor: Array, runs_on: bool) -> State:
        """Time that runs on has seasons, in which the side that nothing serves is excused."""
        state = {key: indoor * (key in self.masses) for key in self.keys}
        if runs_on and not (self.heated and self.cooled):
            state |= {UNCONDITIONED + key: indoor for key in self.masses}
        return state

    def unlifted(self, signals: Mapping[str, Array]) -> Array:
        """Where this weather would leave a room of one mass."""
        zone, outdoor_c = self.zone, signals["outdoor_c"]
        if self.gains_f is not None:
            return outdoor_c * F_PER_C + FREEZING_F + self.gains_f
        if zone.gains_kw:
            outdoor_c = outdoor_c + zone.gains_kw / zone.heat_loss_kw_per_c
        if zone.sun_aperture_m2:
            outdoor_c = outdoor_c + zone.sun_aperture_m2 / zone.heat_loss_kw_per_c * signals[SUN]
        return outdoor_c

    def inertia(self, hours: float) -> float:
        return math.exp(-hours / self.zone.time_constant_hours)

    def after(self, state: State, lift: Array | float, now: Now) -> State:
        signals, hours = now.signals, now.clock.step_hours
        after = self.later(state, lift, signals, hours)
        if UNCONDITIONED + self.key in state:
            before = {key: state.get(UNCONDITIONED + key, 0.0) for key in self.keys}
            free = self.later(before, 0.0, signals, hours)
            after |= {UNCONDITIONED + key: free[key] for key in self.masses}
        return after

    def later(
        self,
        state: Mapping[str, Array | float],
        lift: Array | float,
        signals: Mapping[str, Array],
        hours: float,
    ) -> State:
        """The zone's own states, after a lift and a weather that hold for so long."""
        if len(self.keys) == 1:
            inertia, steady = self.inertia(hours), self.unlifted(signals) + lift
            return {self.key: inertia * state[self.key] + (1 - inertia) * steady}
        _, a, b = _discrete(self.zone, hours)
        terms = [state[key] for key in self.keys]
        terms += [signals["outdoor_c"], lift * self.zone.heat_loss_kw_per_c]
        terms += [signals[SUN] if self.zone.sun_aperture_m2 else 0.0, 1.0]
        rows = np.stack(np.broadcast_arrays(*terms), axis=-1) @ np.hstack([a, b]).T
        return {key: rows[..., index] for index, key in enumerate(self.keys)}

    def response(self, hours: float) -> tuple[Array, Array]:
        """What `later` makes of each state, [keys, keys], and of a lift of one degree, [keys]."""
        _, a, b = _discrete(self.zone, hours)
        return a, b[:, 1] * self.zone.heat_loss_kw_per_c

    def foresight(self, step_minutes: int) -> tuple[int, float]:
        """The minutes that a thermostat looks ahead, and what a lift of 1 has done by then."""
        if step_minutes not in self._foresights:
            lag_steps = math.ceil(LAGS_AHEAD * 60 * self.zone.heat_lag_hours / step_minutes)
            minutes = max(lag_steps, 1) * step_minutes
            self._foresights[step_minutes] = minutes, float(self.response(minutes / 60)[1][0])
        return self._foresights[step_minutes]

    @cached_property
    def _foresights(self) -> dict[int, tuple[int, float]]:
        return {}

    def excused(self, band: Band, after: State) -> Band:
        """A heater is not blamed for the summer's own warmth, nor a cooler for the winter."""
        if (free := after.get(UNCONDITIONED + self.key)) is None:
            return band
        if self.heated:
            return Band(band.low, np.maximum(band.high, free))
        return Band(np.minimum(band.low, free), band.high)

    def mean_temperature(self, state: State) -> Array:
        """Of the masses, by their heat capacities."""
        shares = {key: hours / self.storage_hours for key, hours in self.masses.items()}
        first, *others = (share * state[key] for key, share in shares.items())
        return sum(others, first)


@lru_cache(maxsize=256)
def _discrete(zone: Zone, hours: float) -> LinearForm:
    return zone.discrete(hours)
