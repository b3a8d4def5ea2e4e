"""One known day of a home with uncoupled appliances, solved without stepping the simulator."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from smarthome.agents.base import Problem
from smarthome.agents.planning.dp.coupling import is_coupled, is_open_ended
from smarthome.agents.planning.dp.kernels import look_ahead_alone
from smarthome.agents.planning.dp.outlook import outlook_from, worth
from smarthome.agents.planning.dp.separate import SeparateSolver
from smarthome.agents.planning.settings import OptimalSettings
from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import State
from smarthome.homes.episodes import Episodes
from smarthome.schema import Array


class Schedule(NamedTuple):
    settings: Array  # [steps, appliances]
    planned_return: float  # without what passive devices add to a net bill


class DayPlanner:
    """Keeps the tables that are the same on every day."""

    def __init__(self, problem: Problem, settings: OptimalSettings | None = None) -> None:
        settings = settings or OptimalSettings()
        settings.check(problem.home)
        if is_open_ended(problem.home):
            raise SmarthomeError(
                f"env={problem.home.name} has continuous power or carries its state over, so it "
                "has no table of a whole episode; use agent=optimal"
            )
        if is_coupled(problem.home):
            raise SmarthomeError(
                f"a contract or a car couples the appliances of env={problem.home.name}, so it "
                "has no plan for each of them alone; use agent=optimal"
            )
        self.problem = problem
        self.solver = SeparateSolver(problem.home, settings.grid_points)

    def plan(self, episodes: Episodes, index: int = 0) -> "DayPlan":
        """Solve one of the episodes, knowing all its prices."""
        day = episodes.take(slice(index, index + 1))
        outlook = outlook_from(self.problem, 0, day.signals, day.tastes.T)[0]
        return DayPlan(self.solver, outlook, day.starts)


class DayPlan:
    def __init__(self, solver: SeparateSolver, outlook: Array, starts: dict[str, State]) -> None:
        self.home, self._solver, self._starts = solver.home, solver, starts
        self._tables = solver.tables(outlook)
        self._worths = worth(outlook, self.home)[:, 0]
        steps = range(len(outlook))
        self._values = solver.value_rows(self._tables, steps, outlook, solver.final_values)

    def schedule(self) -> Schedule:
        """The best settings from the episode's own start."""
        steps = self.home.clock.steps
        settings, planned_return = np.empty((steps, len(self._tables)), int), 0.0
        for column, name in enumerate(self.home.appliances):
            part, start = self._solver.parts[column], self._starts[name]
            modes = np.full(steps + 1, part.mode_of(start))
            levels = np.full(steps + 1, part.level_of(start))
            values = np.empty((steps, part.appliance.setting_count))
            for run, solved in self._runs(column):
                path = (modes[run.start :], levels[run.start :], values[run.start :])
                look_ahead_alone(*solved, np.arange(len(run)), *path, True)
            settings[:, column] = values.argmax(1)
            planned_return += values[0].max()
        return Schedule(settings, float(planned_return))

    def action_values(self, steps: Array, states: dict[str, State]) -> Array:
        """[points, appliances, most settings] for any steps [points], with a state for each.

        As `Optimal.action_values`, but with the step's own reward interpolated too.
        """
        counts = self.home.setting_counts
        values = np.full((len(steps), len(counts), max(counts)), -np.inf)
        for column, name in enumerate(self.home.appliances):
            part = self._solver.parts[column]
            modes = np.broadcast_to(part.mode_of(states[name]), len(steps))
            levels = part.level_of(states[name])
            if not (_within(steps, self.home.clock.steps) and _within(modes, len(part.awake))):
                raise SmarthomeError(f"a step or a state of {name} lies outside the episode")
            for run, solved in self._runs(column):
                points = np.flatnonzero((steps >= run.start) & (steps < run.stop))
                its = np.empty((len(points), counts[column]))
                rows = steps[points].astype(np.int64) - run.start
                look_ahead_alone(*solved, rows, modes[points], levels[points], its, False)
                values[points, column, : counts[column]] = its
        return values

    def _runs(self, column: int) -> Iterator[tuple[range, tuple[Array, ...]]]:
        """Each run of an appliance's steps, with what `look_ahead_alone` needs to know of it."""
        first, end = self._solver.offsets[column : column + 2]
        levels = self._solver.parts[column].levels
        for run, moves in self._tables[column]:
            later = self._values[run.start + 1 :, first:end]
            yield run, (*moves, levels, self._worths[run.start :, column], later)


def _within(numbers: Array, end: int) -> bool:
    """The kernels do not check their indices."""
    return bool(((numbers >= 0) & (numbers < end)).all())
