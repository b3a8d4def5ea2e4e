"""The present step of a batch of homes: true states and measurements, against the plans' values."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from smarthome.agents.base import Action, View
from smarthome.agents.planning.decomposition.coming import BatchForecast
from smarthome.agents.planning.decomposition.dispatch import (
    Candidates,
    PresentCost,
    appraise,
    choose,
    totals_with,
)
from smarthome.agents.planning.decomposition.kernels import NEVER
from smarthome.agents.planning.decomposition.neighbours import Neighbours
from smarthome.agents.planning.decomposition.plan import HorizonPlan
from smarthome.agents.planning.dp.coupling import shares_costs
from smarthome.homes.appliances.base import Outcome
from smarthome.schema import Array

LOYALTY = 1e-3  # of a usual price, for each kWh away from the plan: it settles ties


class Offers(NamedTuple):
    """The actions open to appliances that choose in turn."""

    asked: Array  # [homes, appliances, actions]: settings, or powers if continuous; NaN for none
    order: list[int]
    chosen_kwh: Array  # [homes, appliances]


class PresentStep:
    """`chosen` and `kwh` are [homes, units]: the best of the actions tried, and their load."""

    def __init__(
        self, view: View, plans: Mapping[int, HorizonPlan], forecast: BatchForecast | None
    ) -> None:
        """`forecast` stands in for the measurements of a home that has none yet."""
        if forecast:
            expected = {name: values[0] for name, values in forecast.mean.items()}
            view = replace(view, now=view.now._replace(signals={**view.now.signals, **expected}))
        self._view, now, homes = view, view.now, range(len(view.legal))
        self._plans = [plans[index] for index in homes]
        self._ahead = [now.step - plan.steps.start for plan in self._plans]
        self._tabulators = its = self._plans[0].horizon.tabulators
        shape = (len(homes), len(its), max(len(it.acting_actions) for it in its))
        self._kwh, self._worth, self._asked = (
            np.zeros(shape),
            np.full(shape, NEVER),
            np.zeros(shape),
        )
        self._widest_kwh = np.array([it.widest_kwh for it in its])
        may_act = np.any(view.legal[..., 1:], axis=(0, 2))
        for place, it in enumerate(its):
            mode = it.mode_and_level(it.unit.state_in(view.states))[0]
            awake = it.grid.dormant_mode is None or np.any(mode != it.grid.dormant_mode)
            if awake and (it.continuous or any(may_act[c] for c in it.unit.columns.values())):
                self._try_actions(place)
            else:
                self._worth[:, place, 0] = 0.0
        self.costs: dict[int, PresentCost] = {}
        self._expected_costs: dict[int, PresentCost] = {}
        self.chosen, self.kwh = np.empty((2, *shape[:2]))
        self._choose_all(
            {name: it[..., 0] for name, it in forecast.flows.items()} if forecast else {}
        )

    def _choose_all(self, flows: Mapping[str, Array]) -> None:
        """In turn, since the homes of a district each answer what the others have chosen."""
        view, home, neighbours = self._view, self._tabulators[0].home, None
        if shares_costs(home) and view.feeder_size > 1:
            planned = [it.descent.load[t] for it, t in zip(self._plans, self._ahead, strict=True)]
            known = flows or {name: it[:, None] for name, it in view.now.signals.items()}
            neighbours = Neighbours(home, view.feeder_size, known, np.array(planned)[:, None])
        for index, plan in enumerate(self._plans):
            others = neighbours.of(index) if neighbours else {}
            signals = {name: it[index] for name, it in view.now.signals.items()}
            signals |= {name: it[0] for name, it in others.items()}
            feeder_kw = view.feeder.last_kw[index] if view.feeder else 0.0
            cost = plan.present_cost(view.now.step, signals, view.weights[index], feeder_kw)
            own = {name: it[index] for name, it in flows.items()} | others
            self.costs[index] = cost
            self._expected_costs[index] = plan.expected_cost(view.now.step, cost, own)
            self.chosen[index], self.kwh[index], _ = self._choose(
                index, self._options(index), LOYALTY
            )
            if neighbours:
                neighbours.update(index, self.kwh[index].sum())

    def action(self, action: Action) -> Action:
        """Fills it in."""
        for place, it in enumerate(self._tabulators):
            state, asked = it.unit.state_in(self._view.states), self._request(place)
            for name, (settings, power_kw) in it.unit.requests(
                state, asked, self._view.now
            ).items():
                action.settings[:, it.unit.columns[name]] = settings
                action.power_kw[:, it.unit.columns[name]] = power_kw
        return action

    def action_values(self, offers: Offers | None = None) -> Array:
        """By default of every legal setting, with all the other appliances at their best."""
        view, now = self._view, self._view.now
        exists = view.legal if offers is None else ~np.isnan(offers.asked)
        values = np.where(exists, 0.0, -np.inf)
        net_kw = self.kwh.sum(1) / now.clock.step_hours + now.signals.get("passive_kw", 0.0)
        for place, it in enumerate(self._tabulators):
            rest_kw = net_kw - self.kwh[:, place] / now.clock.step_hours
            for name, column in it.unit.columns.items():
                if offers is None:
                    asked = it.unit.menu(name, rest_kw)
                elif (exists[:, column].sum(1) > 1).any():
                    asked = np.nan_to_num(offers.asked[:, column].T)
                else:
                    continue
                given = (view.states, self._request(place), it.present(now), it.chance(2))
                kwh, worth = np.empty((2, len(values), len(asked)))
                self._appraise(place, it.unit.under_each(name, asked, *given), kwh, worth)
                settled, settled_kwh = self._settled(column, offers)
                for index, plan in enumerate(self._plans):
                    actions = np.flatnonzero(exists[index, column])
                    planned_kwh = plan.descent.kwh[:, self._ahead[index]].copy()
                    values[index, column, actions] = totals_with(
                        *(self._options(index), self._expected_costs[index], planned_kwh),
                        *(settled, settled_kwh[index], place),
                        *(kwh[index, actions], worth[index, actions]),
                    )
        return values

    def _settled(self, column: int, offers: Offers | None) -> tuple[Array, Array]:
        """The units whose members all chose before this appliance, and [homes, units] kWh."""
        units = [list(it.unit.columns.values()) for it in self._tabulators]
        if offers is None:
            return np.zeros(len(units), bool), np.zeros(self.kwh.shape)
        earlier = set(offers.order[: offers.order.index(column)])
        kwh = np.column_stack([offers.chosen_kwh[:, members].sum(1) for members in units])
        return np.array([earlier.issuperset(members) for members in units]), kwh

    def _request(self, place: int) -> Array:
        """[homes]: the chosen setting or power."""
        it, chosen = self._tabulators[place], self.chosen[:, place]
        if not it.continuous:
            return chosen
        asked_kw, hours = np.empty(len(chosen)), self._view.now.clock.step_hours
        for index, action in enumerate(chosen.tolist()):
            asked_kw[index] = self._asked[index, place, math.ceil(action)]
            if action % 1:
                asked_kw[index] = it.unit.asking_for(
                    self.kwh[index, place] / hours, asked_kw[index]
                )
        return asked_kw

    def _options(self, index: int) -> Candidates:
        return Candidates(self._kwh[index], self._worth[index], self._widest_kwh)

    def _choose(
        self, index: int, options: Candidates, loyalty: float
    ) -> tuple[Array, Array, float]:
        plan = self._plans[index]
        planned_kwh = plan.descent.kwh[:, self._ahead[index]].copy()
        return choose(
            options, self._expected_costs[index], planned_kwh, loyalty * plan.hinges.usual_price
        )

    def _try_actions(self, place: int) -> None:
        it, view = self._tabulators[place], self._view
        count, state = len(it.acting_actions), it.unit.state_in(view.states)
        kwh, worth = self._kwh[:, place, :count], self._worth[:, place, :count]
        self._appraise(
            place, it.step(state, it.acting_actions[:, None], it.present(view.now), 2), kwh, worth
        )
        self._asked[:, place, :count] = it.acting_actions
        if not it.continuous:
            (column,) = it.unit.columns.values()
            worth[~view.legal[:, column, :count]] = NEVER
        elif it.nominal_kwh[0] > it.nominal_kwh[1]:
            self._keep_one_side(place, count)

    def _keep_one_side(self, place: int, count: int) -> None:
        """Heating or cooling, whichever is worth more, so that the kWh ascend."""
        zero = int(np.abs(self._tabulators[place].acting_actions).argmin())
        for index in range(len(self._plans)):
            kwh, worth = self._kwh[index, place], self._worth[index, place]
            gains = np.where(kwh[:count] > 0, worth[:count], NEVER)  # idling is on neither side
            cools = gains[:zero].max() > gains[zero + 1 :].max(initial=NEVER)
            side = np.arange(zero, -1, -1) if cools else np.arange(zero, count)
            for values in (kwh, worth, self._asked[index, place]):
                values[: len(side)] = values[side]
            worth[len(side) :] = NEVER

    def _appraise(self, place: int, outcome: Outcome, kwh: Array, worth: Array) -> None:
        it, view = self._tabulators[place], self._view
        each = list(zip(self._plans, self._ahead, strict=True))
        rests = [(plan.rests[place], t) for plan, t in each]
        later = np.array([plan.values[place][t + 1] for plan, t in each])
        weights = it.weights(view.weights, view.now.signals, it.home.tariff.billing != "net")
        state = it.unit.state_in(view.states)
        outcomes = it.outcomes(state, outcome, kwh.shape[1], view.now.step, rests)
        appraise(*outcomes, weights, it.levels, later, kwh, worth)
