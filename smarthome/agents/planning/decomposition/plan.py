"""One home's plan over the horizon: how it is made, and what it says of each step."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from smarthome.agents.planning.decomposition.bill import ComingBill, energy_hinges, passive_kwh
from smarthome.agents.planning.decomposition.dispatch import PresentCost
from smarthome.agents.planning.decomposition.hinges import SUMMED, Hinges, excess
from smarthome.agents.planning.decomposition.horizon import Horizon, Intention
from smarthome.agents.planning.decomposition.kernels import Dynamics
from smarthome.agents.planning.decomposition.off_grid import OffGrid
from smarthome.agents.planning.decomposition.sweeps import Descent, descend
from smarthome.agents.planning.decomposition.tables import Tabulator
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE
from smarthome.homes.home import HOME
from smarthome.schema import Array

PERSISTENCE_HOURS = 6.0  # how long a scenario's luck lasts, for a store's values
LEAST_USUAL_PRICE = 1e-3
OUTGROWN_KWH = 0.01
CHEAP_SHARE = 0.25  # of the horizon's steps


class HorizonPlan:
    """Appliances are in the order of the horizon's tabulators.

    `scenarios` has the bill's uncertain signals, as [1 + scenarios, steps] with the mean first.
    """

    descent: Descent
    hinges: Hinges

    def __init__(
        self, horizon: Horizon, scenarios: Mapping[str, Array], earlier: "HorizonPlan | None"
    ) -> None:
        self.horizon, self.steps, view = horizon, horizon.steps, horizon.view
        same_steps = earlier._same_steps(self.steps) if earlier else np.zeros(0, int)
        self.bill = ComingBill(
            home=horizon.home,
            steps=self.steps,
            signals={name: it[None] for name, it in horizon.signals.items()} | dict(scenarios),
            weights=horizon.weights,
            meter=view.meter,
            index=horizon.index,
            metered_kwh=float(view.metered_total_kwh[horizon.index]),
            expected_kwh=earlier.descent.load[same_steps] if earlier else 0.0,
        )
        places = range(len(horizon.tabulators))
        self.rests = [self._rest(place, earlier, same_steps) for place in places]
        dynamics = [self._dynamics(place, horizon.tabulators[place]) for place in places]
        usual_price = float(np.abs(self._prices).mean())
        hinges, start = self.bill.hinges(max(usual_price, LEAST_USUAL_PRICE)), None
        if earlier:
            multipliers = _carried(
                earlier.descent.multipliers[:, same_steps], earlier.hinges, hinges
            )
            start = np.ascontiguousarray(earlier.descent.kwh[:, same_steps]), multipliers
        self.descent = descend(
            dynamics, hinges, start, bool(earlier and earlier.steps.stop == self.steps.stop)
        )
        self.hinges = self.descent.hinges
        self.values = [self._values(place, horizon.tabulators[place]) for place in places]
        self._overdrawn_kwh = np.zeros(len(hinges.kind))
        self._grouped = any(row.group is not None for row in self.bill.rows[1])

    def _rest(self, place: int, earlier: "HorizonPlan | None", same_steps: Array) -> OffGrid:
        it = self.horizon.tabulators[place]
        held = self.horizon.held(it)
        if not (earlier and it.follows(held)):
            return held
        intention = Intention(*(part[same_steps] for part in earlier.intention(place)))
        return self.horizon.followed(it, intention, self._final_price(place))

    def _dynamics(self, place: int, it: Tabulator) -> Dynamics:
        horizon, pays = self.horizon, self.horizon.home.tariff.billing != "net"
        return horizon.dynamics(
            it, self.rests[place], pays, self._final_price(place), horizon.usual
        )

    def _final_price(self, place: int) -> float:
        """Of what is stored at the horizon; a separate episode has its end penalties instead."""
        return float(self._cheap_prices[place]) * self.horizon.home.clock.carries_over

    @cached_property
    def _prices(self) -> Array:
        """[units, steps]: the weighted price of a kWh."""
        horizon, home = self.horizon, self.horizon.home
        if home.tariff.billing == "net":
            prices = horizon.weights[:, home.channel_index[HOME, "energy"]] * self.bill.prices[0][0]
            return prices[None].repeat(len(horizon.tabulators), axis=0)
        own = (it.weights(horizon.weights, horizon.signals, True) for it in horizon.tabulators)
        return np.array([weights[:, -1] for weights in own])

    @cached_property
    def _cheap_prices(self) -> Array:
        """What is not stored can be bought in the cheap hours, so it is worth no more."""
        cheapest = np.sort(self._prices)[:, : max(int(CHEAP_SHARE * len(self.steps)), 1)]
        return np.maximum(cheapest.mean(1), 0.0)

    def _same_steps(self, steps: range) -> Array:
        """Where later steps lie in this plan. One beyond it is taken to be as a day before."""
        ahead = np.arange(steps.start, steps.stop) - self.steps.start
        day = min(self.horizon.home.clock.steps_in(24), len(self.steps))
        return np.where(ahead < len(self.steps), ahead, ahead - day).clip(0, len(self.steps) - 1)

    @cached_property
    def _has_real_time_price(self) -> bool:
        if self.horizon.home.tariff.billing != "net":
            return False
        next_hour = self.bill.prices[0][:, : 1 + self.horizon.home.clock.steps_in(1)]
        return bool((next_hour != next_hour[0]).any())

    def _values(self, place: int, it: Tabulator) -> Array:
        """A store answers each surprise, and any continuous unit answers a real-time price."""
        answers = it.appliance.stores_energy or (it.continuous and self._has_real_time_price)
        if len(self.hinges.slope) == 1 or not answers:
            return self.descent.values[place]
        persistence = np.exp(-self.horizon.home.clock.step_hours / PERSISTENCE_HOURS)
        return self.descent.scenario_values(place, persistence)

    def refine_last(self, finer: Tabulator) -> None:
        self.descent.refine_last(self._dynamics(-1, finer))

    def intention(self, place: int) -> Intention:
        it, course, rest = (
            self.horizon.tabulators[place],
            self.descent.courses[place],
            self.rests[place],
        )
        modes, level = course.chance[:-1].argmax(1), (course.chance * course.level)[:-1].sum(1)
        lower = (np.searchsorted(it.levels, level) - 2).clip(0, max(len(it.levels) - 4, 0))
        upper = np.minimum(lower + 3, len(it.levels) - 1)
        values = self.descent.values[place][
            np.arange(len(level)), modes * len(it.levels) + [lower, upper]
        ]
        slopes = (values[1] - values[0]) / (it.levels[upper] - it.levels[lower])
        if rest.carried is not None:
            slopes -= rest.carried
        states = np.column_stack([level, rest.course[:-1]])
        return Intention(self.actions(place), modes, states, slopes)

    def actions(self, place: int) -> Array:
        """Settings or powers [steps]."""
        it, action = self.horizon.tabulators[place], self.descent.courses[place].action
        return (
            np.interp(action, range(len(it.actions)), it.actions)
            if it.continuous
            else action.astype(int)
        )

    @cached_property
    def _planned(self) -> tuple[Array, Array]:
        """Net kWh [hinges, steps]: as planned, and at the corner if the rest goes as planned."""
        caps, load, horizon = self.descent.caps, self.descent.load, self.horizon
        over = excess(caps, load)
        net_kwh = np.empty(over.shape)
        for h, row in enumerate(self.bill.rows[1]):
            if row.group is not None:
                over[h] *= np.bincount(caps.group[h])[caps.group[h]]
            if row.cautious:
                over[h] -= self.bill.margin_kwh
            net_kwh[h] = load + passive_kwh(horizon.home, horizon.signals, row.billed)
        return net_kwh, net_kwh - over

    def present_cost(self, step: int, signals: Mapping[str, Array], weights: Array) -> PresentCost:
        """From this home's measured signals and present weights [channels]."""
        home, t, rows = self.horizon.home, step - self.steps.start, self.bill.rows[1]
        passive = np.array([passive_kwh(home, signals, row.billed) for row in rows])
        corners = self._planned[1][:, t] - self._overdrawn_kwh - passive
        rises = self.descent.caps.rise[0, :, t].copy()
        if home.tariff.billing != "net":
            return PresentCost(0.0, corners, rises)
        # Where an interval's mean price is billed, one step moves it by its share.
        share = 1 if rows[0].group is None else 1 / np.sum(rows[0].group == rows[0].group[t])
        bought, sold = (
            weights[home.channel_index[HOME, "energy"]]
            * (planned[0, t] + share * (signals[name] - self.horizon.signals[name][t]))
            for name, planned in zip((IMPORT_PRICE, EXPORT_PRICE), self.bill.prices, strict=True)
        )
        slope, energy = energy_hinges(home, signals, bought, sold)
        for h, row in enumerate(energy):
            rises[h] = row.rise
            corners[h] = row.allowed_kwh - passive[h] if h else corners[h]
        return PresentCost(float(slope), corners, rises)

    def record(self, step: int, cost: PresentCost, load_kwh: float) -> bool:
        """Note what was drawn. Returns whether it has outgrown a planned peak or a contract."""
        hinges, t = self.hinges, step - self.steps.start
        over_kwh = load_kwh - cost.corners
        if self._grouped and t + 1 < len(self.steps):
            net_kwh, allowed_kwh = self._planned
            goes_on = hinges.group[:, t] == hinges.group[:, t + 1]
            self._overdrawn_kwh = (over_kwh - (net_kwh[:, t] - allowed_kwh[:, t])) * goes_on
        return bool(((over_kwh > OUTGROWN_KWH) & (cost.rises > 0) & (hinges.kind != SUMMED)).any())


def _carried(multipliers: Array, old: Hinges, new: Hinges) -> Array:
    """Hinges that are summed keep their rows. The others come and go, so they go by the step."""
    carried = np.zeros(new.blur.shape)
    for kind in set(new.kind.tolist()):
        earlier = multipliers[old.kind == kind]
        carried[new.kind == kind] = earlier if kind == SUMMED else earlier.sum(0)
    return np.maximum(np.minimum(carried, new.rise[0]), 0.0)
