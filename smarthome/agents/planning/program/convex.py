"""Plans as if settings were continuous, and plays the nearest legal ones."""

from typing import Any

import numpy as np

from smarthome.agents.base import Problem, View
from smarthome.agents.planning.program.builder import Program
from smarthome.agents.planning.program.outlook import Outlook
from smarthome.agents.planning.program.planner import ProgramPlanner
from smarthome.agents.planning.program.solver import ProgramSolver
from smarthome.agents.planning.settings import ConvexSettings, ProgramSettings
from smarthome.schema import Array

TIE_BREAK_KWH = 1e-6  # for each setting away from the planned one


class Convex(ProgramPlanner):
    """It acts on forecasts, as `mpc` does. Its bound comes from the true prices, in hindsight."""

    def __init__(self, settings: ConvexSettings, problem: Problem, seed: int = 0) -> None:
        settings.check(problem.home)
        hours = problem.home.clock.episode_hours
        whole_episode = ProgramSettings(
            horizon_hours=hours,
            integer_hours=hours,
            replan_hours=settings.replan_hours,
            time_limit_s=settings.time_limit_s,
        )
        super().__init__(whole_episode, problem)
        self._bounds: list[float] = []

    def act(self, view: View) -> Array:
        settings, step = super().act(view), view.now.step
        for column, name in enumerate(self.home.appliances):
            drawn_kwh = self.rule.kwh_by_setting(name, view)[
                range(len(settings)), settings[:, column]
            ]
            self._owed_kwh[:, column] += self._kwh[:, step, column] - drawn_kwh
        self._seen.append(view)
        if len(self._seen) == self.home.clock.steps:
            solver = self._solver(self._hindsight())
            self._bounds += [-solver.plan(home).least_cost for home in range(len(settings))]
        return settings

    def statistics(self) -> dict[str, Any]:
        """`bound_return` is null unless the relaxation of every episode was solved."""
        solved = self._bounds and np.isfinite(self._bounds).all()
        return super().statistics() | {
            "bound_return": float(np.mean(self._bounds)) if solved else None
        }

    def _forget(self, homes: int) -> None:
        super()._forget(homes)
        self._seen: list[View] = []
        self._owed_kwh = np.zeros((homes, len(self.home.appliances)))

    def _replan(self, view: View, homes: Array) -> None:
        super()._replan(view, homes)
        self._owed_kwh[homes] = 0

    def _solver(self, outlook: Outlook) -> ProgramSolver:
        return ProgramSolver(Program(outlook, integer_steps=None, pieces=None), self.settings)

    def _follow(self, view: View) -> Array:
        """Nearest in energy. What rounding leaves over is carried on, so a third of a setting
        becomes one step in three.
        """
        step, columns = view.now.step, []
        for column, name in enumerate(self.home.appliances):
            kwh = self.rule.kwh_by_setting(name, view)
            wanted_kwh = self._kwh[:, step, column] + self._owed_kwh[:, column]
            settings_off = np.abs(np.arange(kwh.shape[1]) - self._settings[:, step, column, None])
            distance_kwh = np.abs(kwh - wanted_kwh[:, None]) + TIE_BREAK_KWH * settings_off
            legal = view.legal[:, column, : kwh.shape[1]]
            columns.append(np.where(legal, distance_kwh, np.inf).argmin(1))
        return np.column_stack(columns)

    def _hindsight(self) -> Outlook:
        first, weights = self._seen[0], np.array([view.weights for view in self._seen])
        return Outlook(
            home=self.home,
            first_step=0,
            states=first.states,
            signals={
                name: np.array([view.now.signals[name] for view in self._seen])
                for name in first.now.signals
            },
            weights=weights,
            weights_at_home=weights,
            visits={},
        )
