"""Model predictive control by decomposition: plan now and then, and act on the plan's values."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from smarthome.agents.base import Action, Agent, Problem, View
from smarthome.agents.planning.decomposition.coming import BatchForecast
from smarthome.agents.planning.decomposition.horizon import Horizon
from smarthome.agents.planning.decomposition.neighbours import Neighbours
from smarthome.agents.planning.decomposition.plan import HorizonPlan
from smarthome.agents.planning.decomposition.present import Offers, PresentStep
from smarthome.agents.planning.decomposition.schedule import ComingSchedule
from smarthome.agents.planning.decomposition.tables import Tabulator, tabulators_for
from smarthome.agents.planning.dp.coupling import shares_costs
from smarthome.agents.planning.settings import DecompositionSettings
from smarthome.errors import SmarthomeError
from smarthome.homes.clock import Clock
from smarthome.schema import Array

SCHEDULE_FINENESS, SCHEDULE_POWERS = 5, (17, 65)  # for its last unit: levels, and powers
COURSE_HOURS = 0.5  # the longest that a plan is kept if it leans on a second mass's course
FIRST_ROUNDS = 4  # of a first plan, where it leans on the plan before or on the neighbours'


class DecompositionPlanner(Agent):
    """Build it once, and call it at each step, from any state."""

    observes = False
    most_homes = 100

    def __init__(self, settings: DecompositionSettings, problem: Problem) -> None:
        self.settings, self.problem, clock = settings, problem, problem.home.clock
        self._horizon_steps = max(clock.steps_in(settings.horizon_hours), 1)
        replan_hours, self._scenario_count = settings.effort_for(problem.home)
        self._kept_steps = max(clock.steps_in(replan_hours), 1)
        self._clock: Clock | None = None
        self._tabulators: list[Tabulator] = []
        self._plans: dict[int, HorizonPlan] = {}
        self._forecast: BatchForecast | None = None  # of the present step, if it has planned
        self._outgrown: set[int] = set()
        self._last_step, self._tastes = -1, np.zeros(0)
        self._solves, self._solve_seconds = 0, 0.0

    def statistics(self) -> dict[str, Any]:
        return {"solves": self._solves, "solve_seconds": self._solve_seconds}

    def act(self, view: View) -> Action:
        action = Action(np.zeros(view.legal.shape[:2], int), np.full(view.legal.shape[:2], np.nan))
        if not self._keep_up(view):
            return action
        present = self._present(view)
        for index, plan in self._plans.items():
            if plan.record(view.now.step, present.costs[index], present.kwh[index].sum()):
                self._outgrown.add(index)
        return present.action(action)

    def action_values(self, view: View, offers: Offers | None = None) -> Array:
        """[homes, appliances, most settings]: the home's value, with the others at their best.

        Only the differences between an appliance's settings mean anything. Illegal ones are -inf.
        With `offers` it values those instead, each after what the earlier appliances have chosen.
        """
        if not self._keep_up(view):
            return np.zeros(view.legal.shape)
        return self._present(view).action_values(offers)

    def schedule(self, view: View, index: int = 0) -> ComingSchedule:
        """Plan one home of the batch afresh, from its present state."""
        self._follow(view)
        if not self._tabulators:
            raise SmarthomeError(f"env={self.problem.home.name} has no appliance to schedule")
        self._plans.pop(index, None)
        self._plan(view, [index])
        last = self._tabulators[-1]
        if last.continuous and not last.draws:  # nothing corrects a schedule as it is followed
            points = SCHEDULE_FINENESS * self.settings.grid_points
            finer = Tabulator(last.unit, points, self.problem.home.clock, SCHEDULE_POWERS)
            self._plans[index].refine_last(finer)
        return ComingSchedule(self._plans[index])

    def _keep_up(self, view: View) -> bool:
        """Returns whether there is anything to plan."""
        self._follow(view)
        if due := [index for index in range(len(view.legal)) if self._is_due(index, view)]:
            self._plan(view, due)
        return bool(self._plans)

    def _follow(self, view: View) -> None:
        """Forget the plans unless this is their batch, at the step after the last or the same."""
        step, clock, tastes = view.now.step, view.now.clock, view.situation.tastes
        if clock is not self._clock and clock != self._clock:
            self._clock, self._plans, points = clock, {}, self.settings.grid_points
            self._tabulators = tabulators_for(self.problem.home, clock, points, self._horizon_steps)
        if not (step and 0 <= step - self._last_step <= 1 and np.array_equal(tastes, self._tastes)):
            self._plans, self._tastes = {}, tastes.copy()
        self._last_step, self._forecast = step, None

    def _is_due(self, index: int, view: View) -> bool:
        if (plan := self._plans.get(index)) is None:
            return True
        age = view.now.step - plan.steps.start
        surprised = index in self._outgrown or view.now.metered
        kept_steps = min(self._kept_steps, len(plan.steps))
        if any(it.carried is not None and it.carried.any() for it in plan.rests):
            kept_steps = min(kept_steps, max(view.now.clock.steps_in(COURSE_HOURS), 1))
        return age >= kept_steps or (age > 0 and surprised)

    def _present(self, view: View) -> PresentStep:
        forecast = None
        if not self.problem.home.load_is_measured:
            forecast = self._forecast or BatchForecast(view, 1, self._scenario_count)
        return PresentStep(view, self._plans, forecast)

    def _plan(self, view: View, homes: Sequence[int]) -> None:
        if not self._tabulators:
            return
        started, home = time.perf_counter(), self._tabulators[0].home
        most_steps = min(self._horizon_steps, home.clock.steps - view.now.step)
        self._forecast = forecast = BatchForecast(view, most_steps, self._scenario_count)
        neighbours = self._neighbours(view, forecast)
        for _ in range(FIRST_ROUNDS if neighbours and not self._plans else 1):
            for index in homes:
                plan = self._plan_home(
                    view, index, forecast, neighbours.of(index) if neighbours else {}
                )
                self._plans[index] = plan
                self._outgrown.discard(index)
                if neighbours:
                    neighbours.update(index, plan.descent.load)
        self._solves += len(homes)
        self._solve_seconds += time.perf_counter() - started

    def _neighbours(self, view: View, forecast: BatchForecast) -> Neighbours | None:
        if not (shares_costs(self.problem.home) and view.feeder_size > 1):
            return None
        kwh = np.zeros((len(view.legal), 1, len(forecast.steps)))
        for index, plan in self._plans.items():
            kwh[index] = plan.load_in(forecast.steps)
        return Neighbours(self.problem.home, view.feeder_size, forecast.flows, kwh)

    def _plan_home(
        self, view: View, index: int, forecast: BatchForecast, others: Mapping[str, Array]
    ) -> HorizonPlan:
        signals = {name: values[:, index] for name, values in forecast.mean.items()}
        horizon = Horizon(
            problem=self.problem,
            tabulators=self._tabulators,
            view=view,
            index=index,
            steps=forecast.steps,
            signals=signals | {name: it[0] for name, it in others.items()},
        )
        scenarios = {name: it[index] for name, it in forecast.scenarios.items()} | dict(others)
        earlier, rounds = self._plans.get(index), 1
        if not earlier and any(it.follows(horizon.held(it)) for it in self._tabulators):
            rounds = FIRST_ROUNDS
        for _ in range(rounds):
            earlier = plan = HorizonPlan(horizon, scenarios, earlier)
        return plan
