"""One home's plan over the horizon: how it is made, and what it says of each step."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from smarthome.agents.planning.decomposition.bill import ComingBill, energy_hinges
from smarthome.agents.planning.decomposition.dispatch import PresentCost
from smarthome.agents.planning.decomposition.grid import ComingGrid, carbon_price
from smarthome.agents.planning.decomposition.hinges import SUMMED, Hinges, excess
from smarthome.agents.planning.decomposition.horizon import Horizon, Intention
from smarthome.agents.planning.decomposition.kernels import Dynamics
from smarthome.agents.planning.decomposition.off_grid import OffGrid
from smarthome.agents.planning.decomposition.rows import floor_kwh, is_shared, passive_kwh
from smarthome.agents.planning.decomposition.sweeps import Descent, descend
from smarthome.agents.planning.decomposition.tables import Tabulator
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE
from smarthome.homes.grid import FeederReading
from smarthome.homes.home import HOME
from smarthome.schema import Array

PERSISTENCE_HOURS = 6.0  # how long a scenario's luck lasts, for a store's values
LEAST_USUAL_PRICE = 1e-3
OUTGROWN_KWH = 0.01
EVEN_CORNERS = 8  # that stand for a blurred one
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
        signals = {name: it[None] for name, it in horizon.signals.items()} | dict(scenarios)
        self.bill = ComingBill(
            home=horizon.home,
            steps=self.steps,
            signals=signals,
            weights=horizon.weights,
            meter=view.meter,
            index=horizon.index,
            metered_kwh=float(view.metered_total_kwh[horizon.index]),
            expected_kwh=earlier.descent.load[same_steps] if earlier else 0.0,
            sharers=view.feeder_size if horizon.home.bills_together else 1,
            grid=self._grid(signals),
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
        ramping = self.bill.grid.ramping(self.bill.first_grid_row) if self.bill.grid else None
        same_end = bool(earlier and earlier.steps.stop == self.steps.stop)
        self.descent = descend(dynamics, hinges, ramping, start, same_end)
        self.hinges = self.descent.hinges
        self.values = [self._values(place, horizon.tabulators[place]) for place in places]
        self._overdrawn_kwh = np.zeros(len(hinges.kind))
        self._grouped = any(row.group is not None for row in self.bill.rows[1])

    def load_in(self, steps: range) -> Array:
        """What its appliances are expected to draw in these later steps."""
        return self.descent.load[self._same_steps(steps)]

    def _grid(self, signals: Mapping[str, Array]) -> ComingGrid | None:
        horizon, view = self.horizon, self.horizon.view
        if view.feeder is None:
            return None
        return ComingGrid(
            home=horizon.home,
            steps=self.steps,
            signals=signals,
            weights=horizon.weights,
            reading=FeederReading._make(it[horizon.index] for it in view.feeder),
            size=view.feeder_size,
        )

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
            prices = prices + carbon_price(home, horizon.signals, horizon.weights)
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

    @property
    def _has_uncertain_price(self) -> bool:
        return any(
            len(self.bill.signals.get(name, ())) > 1 for name in (IMPORT_PRICE, EXPORT_PRICE)
        )

    def _values(self, place: int, it: Tabulator) -> Array:
        """A store answers each surprise, and any continuous unit answers a real-time price."""
        answers = it.appliance.stores_energy or (it.continuous and self._has_real_time_price)
        surprises = self.horizon.home.load_is_measured or self._has_uncertain_price
        if len(self.hinges.slope) == 1 or not (answers and surprises):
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
                over[h] -= self.bill.margin_kwh(row.counts)
            net_kwh[h] = load + passive_kwh(horizon.home, horizon.signals, row.counts)
        return net_kwh, net_kwh - over

    def present_cost(
        self, step: int, signals: Mapping[str, Array], weights: Array, feeder_kw: float
    ) -> PresentCost:
        """From this home's present signals and weights [channels], and its feeder's last load."""
        home, t, rows = self.horizon.home, step - self.steps.start, self.bill.rows[1]
        passive = np.array([passive_kwh(home, signals, row.counts) for row in rows])
        corners = self._planned[1][:, t] - self._overdrawn_kwh - passive
        rises = self.descent.caps.rise[0, :, t].copy()
        if home.tariff.billing != "net":
            return PresentCost(0.0, corners, rises)
        slope, energy = energy_hinges(home, signals, *self._present_prices(t, signals, weights))
        for h, row in enumerate(energy):
            rises[h] = row.rise
            corners[h] = row.allowed_kwh - passive[h] if h else corners[h]
        if grid := self.bill.grid:
            slope, first = slope + grid.slope[t], self.bill.first_grid_row
            if grid.carbon_row is not None:
                rises[first + grid.carbon_row] = carbon_price(home, signals, weights)
            if self.descent.ramping:
                corners[first] = feeder_kw * grid.size * home.clock.step_hours - passive[first]
        if home.tariff.export_limit_kw is not None:
            for h in (h for h, row in enumerate(rows) if is_shared(home, row.counts)):
                if rows[h].foreseen and rows[h].kind == SUMMED and rows[h].group is None:
                    corners[h] = -passive[h]
                corners[h] = max(corners[h], floor_kwh(home, signals))
        return PresentCost(float(slope), corners, rises)

    def _present_prices(self, t: int, signals: Mapping[str, Array], weights: Array) -> list[Array]:
        """Where an interval's mean price is billed, one step moves it by its share."""
        group = self.bill.rows[1][0].group
        share = 1 if group is None else 1 / np.sum(group == group[t])
        return [
            weights[self.horizon.home.channel_index[HOME, "energy"]]
            * (planned[0, t] + share * (signals[name] - self.horizon.signals[name][t]))
            for name, planned in zip((IMPORT_PRICE, EXPORT_PRICE), self.bill.prices, strict=True)
        ]

    def expected_cost(
        self, step: int, cost: PresentCost, flows: Mapping[str, Array]
    ) -> PresentCost:
        """Each corner that is not known becomes several, which share its rise.

        `flows` are this step's [1 + scenarios], where the load is not measured.
        """
        home, rows, ramping = self.horizon.home, self.bill.rows[1], self.descent.ramping
        count = max(map(len, flows.values()), default=1) - 1
        if not (count or ramping):
            return cost
        errors = np.zeros((len(rows), count or EVEN_CORNERS))
        for h, row in enumerate(rows if count else ()):
            if row.kind != SUMMED or not row.cautious:  # the simulator keeps a power limit
                kwh = passive_kwh(home, flows, row.counts) + np.zeros(1 + count)
                errors[h] = kwh[1:] - kwh[0]
        if ramping:  # the next step's load is never known
            shares = (np.arange(errors.shape[1]) + 0.5) / errors.shape[1] - 0.5
            errors[ramping.row + 1] = (
                shares * self.hinges.blur[ramping.row + 1, step - self.steps.start]
            )
        used = cost.rises != 0
        corners = (cost.corners[:, None] - errors)[used].ravel()
        return PresentCost(
            cost.slope, corners, cost.rises[used].repeat(errors.shape[1]) / errors.shape[1]
        )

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
