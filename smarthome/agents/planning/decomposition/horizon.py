"""One home's plan over the horizon: how it is made, and what it says of a later step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smarthome.agents.base import Problem, View
from smarthome.agents.planning.decomposition.bill import (
    ComingBill,
    energy_hinges,
    passive_kwh,
)
from smarthome.agents.planning.decomposition.dispatch import PresentCost
from smarthome.agents.planning.decomposition.hinges import SUMMED, excess
from smarthome.agents.planning.decomposition.kernels import PLACE, Dynamics
from smarthome.agents.planning.decomposition.sweeps import Descent, descend
from smarthome.agents.planning.decomposition.tables import Tabulator
from smarthome.agents.planning.weights_ahead import weights_ahead
from smarthome.homes.appliances.base import LOCAL_MINUTE, Now, State
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE, appliance_rate
from smarthome.homes.home import HOME, Home
from smarthome.schema import Array

PERSISTENCE_HOURS = 6.0
FINAL = 1.0


@dataclass(frozen=True, kw_only=True, eq=False)
class Horizon:
    """What a home of a batch knows as it plans. Signals are [scenarios, steps], the mean first."""

    problem: Problem
    home: Home  # on a clock that covers the steps
    tabulators: Mapping[str, Tabulator]  # in the order of the sweeps
    view: View
    index: int
    steps: range
    signals: Mapping[str, Array]

    @cached_property
    def mean(self) -> dict[str, Array]:
        return {name: values[0] for name, values in self.signals.items()}

    @cached_property
    def states(self) -> dict[str, State]:
        return {
            name: {key: values[self.index] for key, values in state.items()}
            for name, state in self.view.states.items()
        }

    @cached_property
    def tables(self) -> dict[str, tuple[Array, Array]]:
        return {
            name: it.table(self.steps, self.mean, self._rest(name))
            for name, it in self.tabulators.items()
        }

    def _rest(self, name: str) -> State:
        """The parts of a state that are not on its grid stay as they are."""
        grid = self.tabulators[name].grid
        return {
            key: np.full(len(self.steps), value)
            for key, value in self.states[name].items()
            if key not in (grid.level, grid.mode)
        }

    @cached_property
    def weights_at_home(self) -> Array:
        return self._weights(None if self.view.situation.away is None else False)

    @cached_property
    def weights(self) -> Array:
        """[steps, channels], as expected."""
        at_home = self.weights_at_home
        if self.view.situation.away is None or "away" not in self.problem.weights.reads:
            return at_home
        chances = [self._away_chance(name) for name in self.tabulators]
        nobody = np.prod([chance for chance in chances if chance is not None], axis=0)
        return at_home + nobody[:, None] * (self._weights(True) - at_home)

    def _weights(self, away: bool | None) -> Array:
        tastes = self.view.situation.tastes[self.index, None]
        price = self.mean.get("price")
        return weights_ahead(self.problem, self.home, self.steps, price, tastes, away)[0]

    def _away_chance(self, name: str) -> Array | None:
        """[steps]; None if the appliance cannot tell. Its mode does not depend on what it does."""
        it, (table, row) = self.tabulators[name], self.tables[name]
        if (away := it.appliance.away(it.on_grid(self.states[name]))) is None:
            return None
        _, modes, outcomes = it.probabilities.shape
        places = table[:, PLACE, 0].reshape(-1, outcomes, modes)[row]
        leads_to = np.eye(modes)[places.astype(int) // len(it.levels)]
        probabilities = it.probabilities[self.steps.start : self.steps.stop]
        chance = [np.eye(modes)[int(it.mode_and_level(self.states[name])[0])]]
        for moves in np.einsum("tmo,tomn->tmn", probabilities, leads_to)[:-1]:
            chance.append(chance[-1] @ moves)
        return np.array(chance) @ np.broadcast_to(away, (modes, 1, len(it.levels)))[:, 0, 0]

    @cached_property
    def _usual(self) -> Now:
        """The horizon's mean weather and prices."""
        means = {name: values.sum() / len(values) for name, values in self.mean.items()}
        means[LOCAL_MINUTE] = self.mean[LOCAL_MINUTE][-1]
        return Now(self.home.clock, self.steps[-1], self.home.clock.hour(self.steps[-1]), means)

    def dynamics(self, name: str, surcharge: Array | float) -> Dynamics:
        it, home, state = self.tabulators[name], self.home, self.states[name]
        probabilities = it.probabilities[self.steps.start : self.steps.stop]
        tells_presence = it.appliance.away(state) is not None
        weights = self.weights_at_home if tells_presence else self.weights
        own = own_weights(home, name, weights, self.mean)
        final_values = np.zeros((probabilities.shape[1], 1, len(it.levels)))
        if home.clock.carries_over:
            payer = HOME if home.tariff.billing == "net" else name
            rate = appliance_rate(home, self.mean) + surcharge * (payer == HOME)
            price = weights[:, home.channel_index[payer, "energy"]] * rate
            held_kwh = it.appliance.held_kwh(it.on_grid(state), self._usual)
            final_values += held_kwh * (price.sum() / len(price)) * FINAL
        return Dynamics(
            *self.tables[name],
            np.ascontiguousarray(probabilities),
            it.levels,
            own[:, None].repeat(probabilities.shape[1], axis=1),
            final_values.ravel(),
            np.array(it.mode_and_level(state), float),
            it.powers_kwh,
            -1 if it.grid.dormant_mode is None else it.grid.dormant_mode,
        )


def own_weights(home: Home, name: str, weights: Array, signals: Mapping[str, Array]) -> Array:
    """[n, its objectives + 1]: their weights, then what it pays for a kWh apart from a net bill."""
    own = np.zeros((len(weights), len(home.own_channels[name]) + 1))
    own[:, :-1] = weights[:, home.own_channels[name]]
    if home.tariff.billing != "net":
        own[:, -1] = weights[:, home.channel_index[name, "energy"]] * appliance_rate(home, signals)
    return own


class HorizonPlan:
    """Appliances are in the order of the horizon's tabulators."""

    def __init__(self, horizon: Horizon, earlier: "HorizonPlan | None") -> None:
        self.horizon, self.steps, home, view = horizon, horizon.steps, horizon.home, horizon.view
        kwh = earlier._shifted(earlier.descent.kwh, self.steps) if earlier else None
        self.bill = bill = ComingBill(
            home=home,
            steps=self.steps,
            signals=horizon.signals,
            weights=horizon.weights,
            meter=view.meter,
            index=horizon.index,
            metered_kwh=float(view.metered_total_kwh[horizon.index]),
            expected_kwh=np.zeros(len(self.steps)) if kwh is None else kwh.sum(0),
        )
        dynamics = [horizon.dynamics(name, bill.surcharge) for name in horizon.tabulators]
        hinges = bill.hinges(self._usual_price(dynamics))
        start = None
        if earlier and kwh is not None:
            multipliers = np.zeros(hinges.blur.shape)
            before = earlier._shifted(earlier.descent.multipliers, self.steps)
            for kind in set(hinges.kind.tolist()):
                rows, old = hinges.kind == kind, before[earlier.descent.hinges.kind == kind]
                multipliers[rows] = old if kind == SUMMED else old.sum(0)
            start = kwh, np.minimum(multipliers, hinges.rise[0]).clip(min=0)
        self.descent: Descent = descend(dynamics, hinges, start)
        self.values = [self._values(i, it) for i, it in enumerate(horizon.tabulators.values())]
        self._overdrawn_kwh = np.zeros(len(hinges.kind))

    def _usual_price(self, dynamics: Sequence[Dynamics]) -> float:
        home = self.horizon.home
        if home.tariff.billing == "net":
            weight = self.horizon.weights[:, home.channel_index[HOME, "energy"]]
            prices = weight * self.bill.prices[0][0]
        else:
            prices = np.concatenate([it.weights[:, 0, -1] for it in dynamics])
        return max(float(np.abs(prices).sum() / len(prices)), 1e-3)

    def _shifted(self, by_step: Array, steps: range) -> Array:
        """From this plan's steps to later ones. New steps are as those a day before them."""
        ahead = np.arange(steps.start, steps.stop) - self.steps.start
        day = min(self.horizon.home.clock.steps_in(24), len(self.steps))
        return by_step.take(np.where(ahead < len(self.steps), ahead, ahead - day), 1, mode="clip")

    def _values(self, index: int, tabulator: Tabulator) -> Array:
        if len(self.descent.hinges.slope) == 1 or not tabulator.appliance.stores_energy:
            return self.descent.values[index]
        persistence = np.exp(-self.horizon.home.clock.step_hours / PERSISTENCE_HOURS)
        return self.descent.scenario_values(index, persistence)

    @cached_property
    def _planned(self) -> tuple[Array, Array]:
        """Net kWh [hinges, steps]: as planned, and at the corner if the rest goes as planned."""
        descent, hinges, rows = self.descent, self.descent.caps, self.bill.rows[1]
        over = excess(hinges, descent.load)
        net_kwh = np.empty(over.shape)
        for h, row in enumerate(rows):
            if row.group is not None:
                over[h] *= np.bincount(hinges.group[h])[hinges.group[h]]
            over[h] -= self.bill.margin_kwh * row.cautious
            net_kwh[h] = descent.load + passive_kwh(
                self.horizon.home, self.horizon.mean, row.billed
            )
        return net_kwh, net_kwh - over

    def present_cost(self, step: int, signals: Mapping[str, Array], weights: Array) -> PresentCost:
        """From this home's measured signals and present weights [channels]."""
        home, hinges, t = self.horizon.home, self.descent.hinges, step - self.steps.start
        rows = self.bill.rows[1]
        passive = np.array([passive_kwh(home, signals, row.billed) for row in rows])
        corners = self._planned[1][:, t] - self._overdrawn_kwh - passive
        slope, rises = np.zeros(()), hinges.rise[0, :, t].copy()
        if home.tariff.billing == "net":
            bought, sold = (price[0, t] for price in self.bill.prices)
            if rows[0].group is None:
                bought += signals[IMPORT_PRICE] - self.horizon.mean[IMPORT_PRICE][t]
                sold += signals[EXPORT_PRICE] - self.horizon.mean[EXPORT_PRICE][t]
            weight = weights[home.channel_index[HOME, "energy"]]
            slope, energy = energy_hinges(home, signals, weight * bought, weight * sold)
            for h, row in enumerate(energy):
                rises[h] = row.rise
                corners[h] = row.allowed_kwh - passive[h] if h else corners[h]
        return PresentCost(float(slope), corners, rises)

    def record(self, step: int, cost: PresentCost, load_kwh: float) -> bool:
        """Note what was drawn. Returns whether it has outgrown the plan, by a new peak or more."""
        hinges, t = self.descent.hinges, step - self.steps.start
        if t + 1 < len(self.steps):
            goes_on = hinges.group[:, t] == hinges.group[:, t + 1]
            net_kwh, allowed_kwh = self._planned
            planned_over_kwh = net_kwh[:, t] - allowed_kwh[:, t]
            self._overdrawn_kwh = (load_kwh - cost.corners - planned_over_kwh) * goes_on
        beyond = (load_kwh > cost.corners + 0.01) & (cost.rises > 0) & (hinges.kind != SUMMED)
        return bool(beyond.any())
