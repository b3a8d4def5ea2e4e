"""The agent that plans by dynamic programming on whatever forecast it is given."""

import time
from typing import Any

import numpy as np

from smarthome.agents.base import Agent, Problem, View
from smarthome.agents.planning.dp.coupling import is_coupled
from smarthome.agents.planning.dp.joint import JointSolver
from smarthome.agents.planning.dp.outlook import outlook_from
from smarthome.agents.planning.dp.separate import SeparateSolver
from smarthome.agents.planning.dp.solver import Choice, Plan, Solver
from smarthome.agents.planning.settings import GridSettings
from smarthome.homes.derived import IMPORT_PRICE
from smarthome.schema import Array

PLANNED_ON = ("outdoor_c", "price", IMPORT_PRICE, "passive_kw")
PLAN_BUDGET_BYTES = 256 * 2**20


class DynamicPlanner(Agent):
    """Solves backwards on a grid, then acts by trying each setting from the true state."""

    def __init__(self, settings: GridSettings, problem: Problem) -> None:
        self.problem, home = problem, problem.home
        self.solver: Solver = (
            JointSolver(home, settings.coupled_grid_points, settings.outdoor_spacing_c)
            if is_coupled(home)
            else SeparateSolver(home, settings.grid_points)
        )
        self.most_homes = int(np.clip(PLAN_BUDGET_BYTES // self.solver.plan_bytes, 1, 2000))
        self._plans: list[Plan] = []
        self._homes_of_plan: list[Array] = []
        self._plan_of_home = np.zeros(0, int)
        self._known: dict[str, Array] = {}  # the forecast behind the plans
        self._tastes = np.zeros(0)
        self._recent: dict[bytes, Plan] = {}  # first plans, which a later batch may need again
        self._solves, self._solve_seconds = 0, 0.0

    def act(self, view: View) -> Array:
        return self._choose(view).settings

    def action_values(self, view: View) -> Array:
        """[homes, appliances, most settings]: the return from here on; -inf where illegal.

        An appliance that is planned alone counts only its own rewards. A coupled one counts the
        whole home's, with the other appliances at their best.
        """
        return self._choose(view).action_values

    def statistics(self) -> dict[str, Any]:
        return {"method": "dp", "solves": self._solves, "solve_seconds": self._solve_seconds}

    def _choose(self, view: View) -> Choice:
        self._keep_up(view)
        from_end = view.now.step - self.problem.home.clock.steps

        def read(numbers: Array) -> Array:
            values = np.empty(numbers.shape)
            for plan, homes in zip(self._plans, self._homes_of_plan, strict=True):
                values[homes] = plan.values[from_end][numbers[homes]]
            return values

        outlook = np.array([plan.outlook[from_end] for plan in self._plans])[self._plan_of_home]
        return self.solver.look_ahead(view, outlook, read)

    def _keep_up(self, view: View) -> None:
        """Plan again if what is known differs from what the plans were made for."""
        steps = self.problem.home.clock.steps - view.now.step
        forecast = view.forecast(steps)
        forecast = {name: forecast[name] for name in PLANNED_ON if name in forecast}
        tastes = view.situation.tastes
        goes_on = (
            view.now.step > 0
            and np.array_equal(tastes, self._tastes)
            and len(self._plans[0].outlook) >= steps
        )
        if goes_on and all(np.array_equal(v, self._known[k][-steps:]) for k, v in forecast.items()):
            return
        outlook = outlook_from(
            self.problem,
            view.now.step,
            forecast,
            tastes,
            knows_presence=view.situation.away is not None,
            fixed_kwh_so_far=view.metered_total_kwh - view.metered_kwh.sum(0),
        )
        self._known = {name: values.copy() for name, values in forecast.items()}
        self._tastes = tastes.copy()
        self._replan(self.solver.simplified(outlook), goes_on)

    def _replan(self, outlook: Array, goes_on: bool) -> None:
        started = time.perf_counter()
        homes_by_outlook: dict[bytes, list[int]] = {}
        for home, rows in enumerate(outlook):
            homes_by_outlook.setdefault(rows.tobytes(), []).append(home)
        earlier = [self._plans[plan] for plan in self._plan_of_home] if goes_on else None
        self._plans = []
        if earlier is None:
            self._forget_all_but(homes_by_outlook)
        self._plan_of_home = np.empty(len(outlook), int)
        for key, homes in homes_by_outlook.items():
            self._plan_of_home[homes] = len(self._plans)
            if earlier:
                self._plans.append(self._solve(outlook[homes[0]], earlier[homes[0]]))
            else:
                self._plans.append(self._first_plan(key, outlook[homes[0]]))
        self._homes_of_plan = [np.array(homes) for homes in homes_by_outlook.values()]
        self._solve_seconds += time.perf_counter() - started

    def _first_plan(self, key: bytes, outlook: Array) -> Plan:
        plan = self._recent.pop(key) if key in self._recent else self._solve(outlook)
        self._recent[key] = plan  # now the newest
        return plan

    def _solve(self, outlook: Array, earlier: Plan | None = None) -> Plan:
        self._solves += 1
        return self.solver.solve(outlook, earlier)

    def _forget_all_but(self, needed: dict[bytes, list[int]]) -> None:
        """Drop the oldest plans until the rest, with those needed, fit the budget."""
        unneeded = [key for key in self._recent if key not in needed]
        for key in unneeded[: max(len(unneeded) + len(needed) - self.most_homes, 0)]:
            del self._recent[key]
