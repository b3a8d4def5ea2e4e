"""Model predictive control by decomposition: plan now and then, and act on the plan's values."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from smarthome.agents.base import Action, Agent, Problem, View
from smarthome.agents.planning.decomposition.dispatch import (
    Options,
    PresentCost,
    appraise,
    choose,
)
from smarthome.agents.planning.decomposition.horizon import Horizon, HorizonPlan, own_weights
from smarthome.agents.planning.decomposition.kernels import NEVER
from smarthome.agents.planning.decomposition.tables import Tabulator
from smarthome.agents.planning.settings import DecompositionSettings
from smarthome.homes.appliances.base import is_continuous
from smarthome.homes.clock import Clock, RunningClock
from smarthome.schema import Array

LOYALTY = 0.001


class DecompositionPlanner(Agent):
    """Build it once, and call it at each step, from any state."""

    observes = False
    most_homes = 100

    def __init__(self, settings: DecompositionSettings, problem: Problem) -> None:
        self.settings, self.problem, self.home = settings, problem, problem.home
        steps_in = self.home.clock.steps_in
        self._horizon_steps = max(steps_in(settings.horizon_hours), 1)
        self._kept_steps = min(max(steps_in(settings.replan_hours), 1), self._horizon_steps)
        # Stores go last, since they answer what the others draw.
        self._names = sorted(self.home.appliances, key=self._turn)
        self._columns = [list(self.home.appliances).index(name) for name in self._names]
        self._clock: Clock | None = None
        self._tabulators: dict[str, Tabulator] = {}
        self._plans: dict[int, HorizonPlan] = {}
        self._outgrown: set[int] = set()
        self._last_step, self._tastes = -1, np.zeros(0)
        self._solves, self._solve_seconds = 0, 0.0

    def _turn(self, name: str) -> tuple[bool, bool]:
        appliance = self.home.appliances[name]
        return appliance.stores_energy, is_continuous(appliance)

    def statistics(self) -> dict[str, Any]:
        return {"solves": self._solves, "solve_seconds": self._solve_seconds}

    def act(self, view: View) -> Action:
        homes, count = view.legal.shape[:2]
        action = Action(np.zeros((homes, count), int), np.full((homes, count), np.nan))
        if not count:
            return action
        for index, (options, cost) in enumerate(self._present(view)):
            plan = self._plans[index]
            actions, kwh, _ = self._choose(plan, view, options, cost)
            if plan.record(view.now.step, cost, kwh.sum()):
                self._outgrown.add(index)
            for column, it, chosen, drawn in zip(
                self._columns,
                self._tabulators.values(),
                actions.tolist(),
                kwh.tolist(),
                strict=True,
            ):
                if not it.continuous:
                    action.settings[index, column] = chosen
                elif chosen % 1:
                    action.power_kw[index, column] = drawn / self.home.clock.step_hours
                else:
                    action.power_kw[index, column] = it.acting_actions[int(chosen)]
        return action

    def _choose(
        self, plan: HorizonPlan, view: View, options: Options, cost: PresentCost
    ) -> tuple[Array, Array, float]:
        planned_kwh = plan.descent.kwh[:, view.now.step - plan.steps.start].copy()
        return choose(options, cost, planned_kwh, LOYALTY * plan.descent.hinges.usual_price)

    def _present(self, view: View) -> list[tuple[Options, PresentCost]]:
        """For each home, what its appliances can do from their true states, and at what cost."""
        self._keep_up(view)
        now, homes = view.now, len(view.legal)
        most = max(len(it.acting_actions) for it in self._tabulators.values())
        kwh = np.zeros((homes, len(self._names), most))
        worth, widest_kwh = np.full(kwh.shape, NEVER), np.zeros(len(self._names))
        for place, (name, it) in enumerate(self._tabulators.items()):
            state, count = view.states[name], len(it.acting_actions)
            fields, probabilities = it.outcomes(state, now)
            weights = own_weights(self.home, name, view.weights, now.signals)
            for index, plan in self._plans.items():
                later = plan.values[place][now.step + 1 - plan.steps.start]
                own = kwh[index, place], worth[index, place]
                appraise(
                    fields[index], probabilities[index], weights[index], it.levels, later, *own
                )
            if it.continuous:
                widest_kwh[place] = it.widest_kwh
            else:
                worth[:, place, :count][~view.legal[:, self._columns[place], :count]] = NEVER
        present = []
        for index in range(homes):
            signals = {name: values[index] for name, values in now.signals.items()}
            cost = self._plans[index].present_cost(now.step, signals, view.weights[index])
            present.append((Options(kwh[index], worth[index], widest_kwh), cost))
        return present

    def _keep_up(self, view: View) -> None:
        step, tastes = view.now.step, view.situation.tastes
        if view.now.clock is not self._clock and view.now.clock != self._clock:
            self._adopt(view.now.clock)
        if not (step and 0 <= step - self._last_step <= 1 and np.array_equal(tastes, self._tastes)):
            self._plans, self._tastes = {}, tastes.copy()
        self._last_step = step
        due = [index for index in range(len(view.legal)) if self._is_due(index, view)]
        if due:
            self.plan(view, due)

    def _is_due(self, index: int, view: View) -> bool:
        plan = self._plans.get(index)
        if plan is None:
            return True
        age = view.now.step - plan.steps.start
        surprised = index in self._outgrown or view.now.metered
        return age >= min(self._kept_steps, len(plan.steps)) or (age > 0 and surprised)

    def _adopt(self, clock: Clock) -> None:
        """Time that runs on has no last step, so plans look past the end of this clock."""
        self._clock, self._plans = clock, {}
        if isinstance(clock, RunningClock):
            clock = replace(clock, piece_ends=(clock.steps + self._horizon_steps,))
        self.home = self.problem.home.on(clock)
        self._tabulators = {}
        for name in self._names:
            appliance = self.home.appliances[name]
            grid = appliance.grid(self.problem.home.clock, self.settings.grid_points)
            assert grid is not None
            self._tabulators[name] = Tabulator(appliance, grid, clock)

    def plan(self, view: View, homes: list[int]) -> None:
        started, step = time.perf_counter(), view.now.step
        signals = self._forecast(view, min(self._horizon_steps, self.home.clock.steps - step))
        for index in homes:
            own = {name: values[index] for name, values in signals.items()}
            horizon = Horizon(
                problem=self.problem,
                home=self.home,
                tabulators=self._tabulators,
                view=view,
                index=index,
                steps=range(step, step + next(iter(own.values())).shape[1]),
                signals=own,
            )
            self._plans[index] = HorizonPlan(horizon, self._plans.get(index))
            self._outgrown.discard(index)
        self._solves += len(homes)
        self._solve_seconds += time.perf_counter() - started

    def _forecast(self, view: View, steps: int) -> Mapping[str, Array]:
        """[homes, scenarios, steps], the mean first. Scenarios that are all alike are left out."""
        mean = {name: values.T[:, None] for name, values in view.forecast(steps).items()}
        if not self.settings.scenarios:
            return mean
        paths = view.forecast(steps, self.settings.scenarios)
        varied = {
            name: values.transpose(1, 2, 0)
            for name in (
                "passive_kw",
                "solar_kw",
                "export_room_kw",
                "import_cents_per_kwh",
                "export_cents_per_kwh",
            )
            if name in paths
            and (values := paths[name]).ndim == 3
            and (values != values[..., :1]).any()
        }
        if not varied:
            return mean
        count = 1 + self.settings.scenarios
        return {
            name: np.concatenate([values, varied[name]], axis=1)
            if name in varied
            else np.broadcast_to(values, (len(values), count, values.shape[2]))
            for name, values in mean.items()
        }
