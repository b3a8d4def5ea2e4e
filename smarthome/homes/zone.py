"""A thermal zone: the indoor air, an optional second mass, and an optional lag on the heat."""

import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from annotated_types import Ge, Le

from smarthome.errors import SmarthomeError
from smarthome.schema import LARGEST, Array, NonNegative, Positive, Settings, Share

INPUTS = ("outdoor_c", "heat_kw", "sun_kw_per_m2", "one")


class LinearForm(NamedTuple):
    """x' = a x + b u, where x holds `states` and u holds `INPUTS`."""

    states: tuple[str, ...]
    a: Array
    b: Array


@dataclass(frozen=True, kw_only=True)
class Zone(Settings):
    """With T indoors, M the second mass, q the heat that reaches the air, and S the sunshine:

        C   dT/dt = D (T_out − T) + K (M − T) + q + (1 − s) aperture S + gains
        C_m dM/dt = G (T_out − M) + K (T − M) + s aperture S
        lag dq/dt = heat − q

    C is `time_constant_hours` × `heat_loss_kw_per_c`. D and G split the steady loss, so that
    `mass_loss_share` of it passes through the second mass. Cooling is negative heat.
    """

    heat_loss_kw_per_c: Positive  # of the whole house, once every temperature has settled
    time_constant_hours: Positive  # the indoor mass's heat capacity over the heat loss
    mass_kwh_per_c: Positive | None = None  # C_m: walls, floors and furniture
    mass_coupling_kw_per_c: Positive | None = None  # K
    mass_loss_share: Share = 0.0  # 0 for inner walls; near 1 for heavy outer walls
    mass_sun_share: Share = 0.0  # s
    heat_lag_hours: NonNegative = 0.0  # of radiators or a heated floor
    sun_aperture_m2: NonNegative = 0.0  # kW gained for each kW/m² on level ground
    gains_kw: Annotated[float, Ge(-LARGEST), Le(LARGEST)] = 0.0  # people and their devices

    def __post_init__(self) -> None:
        if (self.mass_kwh_per_c is None) != (self.mass_coupling_kw_per_c is None):
            raise SmarthomeError("a second mass needs mass_kwh_per_c and mass_coupling_kw_per_c")
        if self.mass_coupling_kw_per_c is None:
            if self.mass_loss_share or self.mass_sun_share:
                raise SmarthomeError(
                    "mass_loss_share and mass_sun_share need a second mass: "
                    "give mass_kwh_per_c and mass_coupling_kw_per_c"
                )
        elif self.mass_coupling_kw_per_c <= self._loss_through_mass_kw_per_c:
            raise SmarthomeError(
                f"mass_coupling_kw_per_c={self.mass_coupling_kw_per_c:g} must be above the "
                f"{self._loss_through_mass_kw_per_c:g} kW/°C that mass_loss_share sends through it"
            )

    @property
    def states(self) -> tuple[str, ...]:
        return tuple(self._capacities)

    @property
    def indoor_kwh_per_c(self) -> float:
        return self.time_constant_hours * self.heat_loss_kw_per_c

    def discrete(self, step_hours: float) -> LinearForm:
        """Exact for inputs that hold through the step."""
        count = len(self.states)
        rates = self._rates()
        if count == 1:
            inertia = math.exp(-step_hours / self.time_constant_hours)
            settled = rates[:, 1:] * self.time_constant_hours
            return LinearForm(self.states, np.array([[inertia]]), (1 - inertia) * settled)

        from scipy.linalg import expm

        inputs_hold = np.zeros((len(INPUTS), rates.shape[1]))
        step = expm(step_hours * np.vstack([rates, inputs_hold]))[:count]
        return LinearForm(self.states, step[:, :count].copy(), step[:, count:].copy())

    def steady_state(
        self, indoor_c: Array | float, outdoor_c: Array | float, sun_kw_per_m2: Array | float = 0.0
    ) -> Array:
        """The state, along a new last axis, after `indoor_c` has been held for a long time."""
        values = {
            "indoor_c": indoor_c,
            "mass_c": self._steady_mass_c(indoor_c, outdoor_c, sun_kw_per_m2),
            "lagged_heat_kw": self.steady_heat_kw(indoor_c, outdoor_c, sun_kw_per_m2),
        }
        alike = dict(zip(values, np.broadcast_arrays(*values.values()), strict=True))
        return np.stack([alike[name] for name in self.states], axis=-1, dtype=float)

    def steady_heat_kw(
        self, indoor_c: Array | float, outdoor_c: Array | float, sun_kw_per_m2: Array | float = 0.0
    ) -> Array | float:
        """The heat that holds `indoor_c`."""
        useful_m2 = self.sun_aperture_m2 * (1 - self.mass_sun_share * self._mass_depth)
        loss_kw = self.heat_loss_kw_per_c * (indoor_c - outdoor_c)
        return loss_kw - useful_m2 * sun_kw_per_m2 - self.gains_kw

    def stored_kwh(self, state: Array) -> Array:
        """The heat in states along the last axis, counted from 0 °C and cold radiators."""
        return state @ np.array(list(self._capacities.values()))

    @property
    def _capacities(self) -> dict[str, float]:
        """The kWh in one unit of each state."""
        every = {
            "indoor_c": self.indoor_kwh_per_c,
            "mass_c": self.mass_kwh_per_c,
            "lagged_heat_kw": self.heat_lag_hours,
        }
        return {name: capacity for name, capacity in every.items() if capacity}

    @property
    def _loss_through_mass_kw_per_c(self) -> float:
        return self.mass_loss_share * self.heat_loss_kw_per_c

    @property
    def _mass_depth(self) -> float:
        """Where the second mass settles in the dark: 0 is as indoors, and 1 as outdoors."""
        return self._loss_through_mass_kw_per_c / (self.mass_coupling_kw_per_c or math.inf)

    def _steady_mass_c(
        self, indoor_c: Array | float, outdoor_c: Array | float, sun_kw_per_m2: Array | float
    ) -> Array | float:
        sun_kw = self.mass_sun_share * self.sun_aperture_m2 * sun_kw_per_m2
        inner_c = indoor_c + sun_kw / (self.mass_coupling_kw_per_c or math.inf)
        return inner_c + self._mass_depth * (outdoor_c - inner_c)

    def _rates(self) -> Array:
        """Each state's change an hour, as a row over the states and then `INPUTS`."""
        names = (*self.states, *INPUTS)
        term = dict(zip(names, np.eye(len(names)), strict=True))
        indoor, outdoor, heat = term["indoor_c"], term["outdoor_c"], term["heat_kw"]
        mass, delivered = term.get("mass_c", indoor), term.get("lagged_heat_kw", heat)
        coupling, through = self.mass_coupling_kw_per_c or 0.0, self._loss_through_mass_kw_per_c
        sun = self.sun_aperture_m2 * term["sun_kw_per_m2"]
        to_mass = coupling * (indoor - mass) + self.mass_sun_share * sun
        direct_loss = (self.heat_loss_kw_per_c - through) * (indoor - outdoor)
        flows_kw = {
            "indoor_c": delivered + sun + self.gains_kw * term["one"] - direct_loss - to_mass,
            "mass_c": to_mass - through / (1 - self._mass_depth) * (mass - outdoor),
            "lagged_heat_kw": heat - delivered,
        }
        return np.array([flows_kw[name] / kwh for name, kwh in self._capacities.items()])
