"""What ties a home's appliances together, and the states that planning them jointly takes."""

import math

import numpy as np

from smarthome.agents.planning.dp.tables import GriddedAppliance
from smarthome.homes.appliances.base import Appliance, distinct_kwh
from smarthome.homes.home import Home
from smarthome.schema import Array
from smarthome.weights.base import Weights

MOST_METER_LEVELS = 256
MOST_JOINT_SETTINGS = 4096


def is_coupled(home: Home) -> bool:
    """A contract binds all appliances, and a car's presence may change the weights of all."""
    return bool(home.contracts) or any(_is_chancy(a, home) for a in home.appliances.values())


def is_open_ended(home: Home) -> bool:
    """Whether it has what the tables of a whole episode lack: continuous power, or no end."""
    return home.clock.carries_over or any(home.continuous)


def shares_costs(home: Home) -> bool:
    """Whether what a home of a district pays depends on what the others do."""
    on_feeder = home.grid.ramping_cents_per_kw or home.grid.peak_cents_per_kw
    return bool(home.district and home.district.size > 1 and (on_feeder or home.bills_together))


def obstacle(home: Home, weights: Weights | None = None) -> str | None:
    """Why no grid, however coarse, can plan this home exactly; None if one can."""
    if reason := _bills_obstacle(home):
        return reason
    for name, appliance in home.appliances.items():
        many_objectives = len(appliance.objectives) != 1 and not is_open_ended(home)
        if many_objectives or appliance.grid(home.clock, 8) is None:
            return f"{name} has no grid of states"
        if not appliance.grid_is_whole:
            return f"{name} depends on more than its grid holds"
    if is_open_ended(home):
        return _separations_obstacle(home, weights)
    if sum(_is_chancy(appliance, home) for appliance in home.appliances.values()) > 1:
        return "more than one of its appliances depends on chance"
    if is_coupled(home) and math.prod(home.setting_counts) > MOST_JOINT_SETTINGS:
        return f"its coupled appliances have more than {MOST_JOINT_SETTINGS} joint settings"
    return None


def _bills_obstacle(home: Home) -> str | None:
    tariff = home.tariff
    exports = bool(home.generators) or any(it.stores_energy for it in home.appliances.values())
    if home.grid.objectives:
        return f"env.grid gives it the objective {home.grid.objectives[0]}"
    if shares_costs(home):
        return "the homes of its district share a bill"
    if tariff.has_demand_charge:
        return "it has a peak charge"
    if tariff.billing == "net" and (tariff.has_monthly_totals or tariff.settlement_minutes):
        return "its one bill is settled over several steps"
    if tariff.billing == "net" and exports and not tariff.is_linear:
        return "its one bill prices imports and exports differently"
    if tariff.export_limit_kw is not None or (home.generators and tariff.curtail):
        return "its exports may be curtailed"
    return None if tariff.limit_kw is None else "it has a power limit"


def _separations_obstacle(home: Home, weights: Weights | None) -> str | None:
    needs = "which is solved only with env.carry_over=false and fixed settings or levels for each"
    if home.contracts:
        return f"a contract couples its appliances, {needs}"
    tells = any(type(it).away is not Appliance.away for it in home.appliances.values())
    if tells and len(home.appliances) > 1 and weights and "away" in weights.reads:
        return f"a car's presence sets the weights of its other appliances, {needs}"
    return None


def without_grid(home: Home) -> str | None:
    """The first appliance that no dynamic programming can plan."""
    lacking = (name for name, it in home.appliances.items() if it.grid(home.clock, 8) is None)
    return next(lacking, None)


def _is_chancy(appliance: Appliance, home: Home) -> bool:
    tells_presence = type(appliance).away is not Appliance.away
    return tells_presence or appliance.transition_distribution(home.clock) is not None


class JointSpace:
    """A value tensor has two axes for each appliance: its metered kWh, then its state.

    The appliance that depends on chance comes first. Outside a contract a meter has one level.
    """

    def __init__(self, home: Home, points: int) -> None:
        self.home = home
        self.names = sorted(home.appliances, key=lambda n: not _is_chancy(home.appliances[n], home))
        self.columns = [list(home.appliances).index(name) for name in self.names]
        self.parts = [GriddedAppliance(home.appliances[n], home.clock, points) for n in self.names]
        self.metered_steps = [0]  # of the current contract, before each step
        for step, contract in enumerate(home.contract_at[:-1]):
            goes_on = contract is not None and step not in home.settling_steps
            self.metered_steps.append(self.metered_steps[-1] + 1 if goes_on else 0)
        longest = max(self.metered_steps) + 1 if home.contracts else 0
        by_part = [_meter_levels(part, longest) for part in self.parts]
        self._meters = list(zip(*by_part, strict=True))

    def meters_before(self, step: int) -> tuple[Array, ...]:
        return self._meters[self.metered_steps[step]]

    def meters_after(self, step: int) -> tuple[Array, ...]:
        """Before a contract that ends in this step is settled."""
        return self._meters[self.metered_steps[step] + (self.home.contract_at[step] is not None)]

    def shape(self, meters: tuple[Array, ...]) -> list[int]:
        pairs = zip(meters, self.parts, strict=True)
        return [size for meter, part in pairs for size in (len(meter), part.size)]

    @property
    def total_states(self) -> int:
        steps = range(self.home.clock.steps)
        return sum(math.prod(self.shape(self.meters_after(step))) for step in steps)

    @property
    def stored_states(self) -> int:
        steps = range(self.home.clock.steps)
        return sum(math.prod(self.shape(self.meters_before(step))) for step in steps)


def _meter_levels(part: GriddedAppliance, steps: int) -> list[Array]:
    """What the appliance's meter can read after 0 to `steps` metered steps."""
    layers = [np.zeros(1)]
    if steps:
        tables = part.tables(np.zeros(part.clock.steps))
        step_kwh = distinct_kwh(np.concatenate([table.moves.kwh[0, 0].ravel() for table in tables]))
    for _ in range(steps):
        sums_kwh = distinct_kwh(layers[-1][:, None] + step_kwh)
        if len(sums_kwh) > MOST_METER_LEVELS:
            sums_kwh = np.linspace(sums_kwh[0], sums_kwh[-1], MOST_METER_LEVELS)
        layers.append(sums_kwh)
    return layers
