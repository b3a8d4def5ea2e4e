"""Plans as if settings were continuous, and plays the nearest legal ones."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from smarthome.agents.base import Action, Problem, View
from smarthome.agents.planning.program.outlook import Outlook, whole
from smarthome.agents.planning.program.planner import ProgramPlanner
from smarthome.agents.planning.program.solver import Solution, solve_each
from smarthome.agents.planning.settings import ConvexSettings, ProgramSettings
from smarthome.errors import SmarthomeError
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

    def act(self, view: View) -> Array | Action:
        action, step = super().act(view), view.now.step
        settings = action.settings if isinstance(action, Action) else action
        for column, name in enumerate(self.home.appliances):
            drawn_kwh = self.rule.kwh_by_setting(name, view)[
                range(len(settings)), settings[:, column]
            ]
            self._owed_kwh[:, column] += self._kwh[:, step, column] - drawn_kwh
        self._seen.append(view)
        if len(self._seen) == self.home.clock.steps:
            self._bounds += self._hindsight_bounds()
        return action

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

    def _plans(self, outlook: Outlook) -> Iterator[Solution]:
        return solve_each(outlook, None, None, self.settings)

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

    def _hindsight_bounds(self) -> list[float]:
        """For each episode, or each day of a span."""
        first, weights = self._seen[0], np.array([view.weights for view in self._seen])
        signals = {
            name: np.array([view.now.signals[name] for view in self._seen])
            for name in first.now.signals
        }
        outlook = whole(self.home, first.states, signals, weights, {}, first.meter, first.feeder)
        try:
            plans = list(solve_each(outlook, None, None, self.settings, optimistic=True))
        except SmarthomeError:  # a bill that it can plan for, but not bound
            return [np.nan]
        return [-plan.least_cost / len(self.home.clock.day_starts) for plan in plans]
