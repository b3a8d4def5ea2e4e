"""Model predictive control by decomposition: plan now and then, and act on the plan's values."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from smarthome.agents.base import Action, Agent, Problem, View
from smarthome.agents.planning.decomposition.horizon import Horizon
from smarthome.agents.planning.decomposition.plan import HorizonPlan
from smarthome.agents.planning.decomposition.present import PresentStep
from smarthome.agents.planning.decomposition.schedule import ComingSchedule
from smarthome.agents.planning.decomposition.tables import Tabulator, tabulators_for
from smarthome.agents.planning.settings import DecompositionSettings
from smarthome.errors import SmarthomeError
from smarthome.homes.clock import Clock
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE
from smarthome.schema import Array

BILLED_ON = ("passive_kw", "solar_kw", "export_room_kw", IMPORT_PRICE, EXPORT_PRICE)
SCHEDULE_FINENESS, SCHEDULE_POWERS = 5, (17, 65)  # for its last unit: levels, and powers
COURSE_HOURS = 0.5  # the longest that a plan is kept if it leans on a second mass's course
FIRST_ROUNDS = 4  # of a first plan, where part of a state follows the plan before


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
        self._outgrown: set[int] = set()
        self._last_step, self._tastes = -1, np.zeros(0)
        self._solves, self._solve_seconds = 0, 0.0

    def statistics(self) -> dict[str, Any]:
        return {"solves": self._solves, "solve_seconds": self._solve_seconds}

    def act(self, view: View) -> Action:
        action = Action(np.zeros(view.legal.shape[:2], int), np.full(view.legal.shape[:2], np.nan))
        if not self._keep_up(view):
            return action
        present = PresentStep(view, self._plans)
        for index, plan in self._plans.items():
            if plan.record(view.now.step, present.costs[index], present.kwh[index].sum()):
                self._outgrown.add(index)
        return present.action(action)

    def action_values(self, view: View) -> Array:
        """[homes, appliances, most settings]: the home's value, with the others at their best.

        Only the differences between an appliance's settings mean anything. Illegal ones are -inf.
        """
        if not self._keep_up(view):
            return np.zeros(view.legal.shape)
        return PresentStep(view, self._plans).action_values()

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
        self._last_step = step

    def _is_due(self, index: int, view: View) -> bool:
        if (plan := self._plans.get(index)) is None:
            return True
        age = view.now.step - plan.steps.start
        surprised = index in self._outgrown or view.now.metered
        kept_steps = min(self._kept_steps, len(plan.steps))
        if any(it.carried is not None and it.carried.any() for it in plan.rests):
            kept_steps = min(kept_steps, max(view.now.clock.steps_in(COURSE_HOURS), 1))
        return age >= kept_steps or (age > 0 and surprised)

    def _plan(self, view: View, homes: Sequence[int]) -> None:
        if not self._tabulators:
            return
        started, step = time.perf_counter(), view.now.step
        most_steps = min(self._horizon_steps, self._tabulators[0].home.clock.steps - step)
        mean = dict(view.forecast(most_steps))
        scenarios = self._scenarios(view, most_steps, mean)
        for index in homes:
            signals = {name: values[:, index] for name, values in mean.items()}
            horizon = Horizon(
                problem=self.problem,
                tabulators=self._tabulators,
                view=view,
                index=index,
                steps=range(step, step + len(next(iter(signals.values())))),
                signals=signals,
            )
            plan, rounds = self._plans.get(index), 1
            if not plan and any(it.follows(horizon.held(it)) for it in self._tabulators):
                rounds = FIRST_ROUNDS
            for _ in range(rounds):
                plan = HorizonPlan(
                    horizon, {name: it[index] for name, it in scenarios.items()}, plan
                )
                self._plans[index] = plan
            self._outgrown.discard(index)
        self._solves += len(homes)
        self._solve_seconds += time.perf_counter() - started

    def _scenarios(self, view: View, steps: int, mean: Mapping[str, Array]) -> dict[str, Array]:
        """The bill's signals that are uncertain: [homes, 1 + scenarios, steps], the mean first."""
        if not self._scenario_count:
            return {}
        paths = view.forecast(steps, self._scenario_count)
        return {
            name: np.concatenate([mean[name][..., None], values], axis=2).transpose(1, 2, 0)
            for name in BILLED_ON
            if name in paths and (values := paths[name]).ndim == 3
            if (values != values[..., :1]).any()
        }
