"""Backward induction for appliances that nothing couples: each is planned alone."""

from itertools import pairwise

import numpy as np

from smarthome.agents.base import View
from smarthome.agents.planning.dp.kernels import back_up_alone
from smarthome.agents.planning.dp.outlook import KWH, OWN_REWARD, worth
from smarthome.agents.planning.dp.solver import Choice, ReadValues, Solver
from smarthome.agents.planning.dp.tables import GriddedAppliance, TransitionTable
from smarthome.homes.home import Home
from smarthome.schema import Array


class SeparateSolver(Solver):
    """A step's values are those of all the appliances, end to end."""

    def __init__(self, home: Home, points: int) -> None:
        self.home = home
        self.parts = [GriddedAppliance(a, home.clock, points) for a in home.appliances.values()]
        self.offsets = np.cumsum([0, *(part.size for part in self.parts)])
        self.final_values = np.zeros(self.offsets[-1])
        self.plan_bytes = 8 * home.clock.steps * sum(part.cells_per_step for part in self.parts)

    def back_up(
        self, tables: list[list[TransitionTable]], steps: range, outlook: Array, later: Array
    ) -> list[Array]:
        return list(self.value_rows(tables, steps, outlook, later)[:-1])

    def value_rows(
        self, tables: list[list[TransitionTable]], steps: range, outlook: Array, later: Array
    ) -> Array:
        """[steps + 1, states], ending with `later`."""
        values = np.empty((len(steps) + 1, len(later)))
        values[-1] = later
        if not steps:
            return values
        worths = worth(outlook, self.home)[:, 0]
        for column, offset in enumerate(self.offsets[:-1]):
            for run, moves in reversed(tables[column]):
                start, stop = max(run.start, steps.start), min(run.stop, steps.stop)
                if start < stop:
                    first, end = start - steps.start, stop - steps.start
                    its_worth, its_values = worths[first:end, column], values[first : end + 1]
                    back_up_alone(*moves, start - run.start, its_worth, its_values, offset)
        return values

    def look_ahead(self, view: View, outlook: Array, read: ReadValues) -> Choice:
        worths = worth(outlook, self.home)[:, 0]
        edges = np.cumsum([0, *self.home.setting_counts])
        # All appliances' settings lie side by side, so that each plan is read only once.
        numbers = np.empty((2, edges[-1], len(outlook)), dtype=np.int64)
        share, gain = np.empty((2, *numbers.shape[1:]))
        for column, (name, part) in enumerate(zip(self.home.appliances, self.parts, strict=True)):
            moves, _ = part.moves_from(view.states[name], view.now)
            rows, its = slice(edges[column], edges[column + 1]), worths[:, column]
            numbers[0, rows], numbers[1, rows], share[rows] = part.neighbours(moves)
            numbers[:, rows] += self.offsets[column]
            gain[rows] = its[:, OWN_REWARD] * moves.reward + its[:, KWH] * moves.kwh
        below, above = read(numbers.reshape(-1, len(outlook)).T).T.reshape(numbers.shape)
        total = gain + below + share * (above - below)

        values = np.empty(view.legal.shape)
        for column, (first, end) in enumerate(pairwise(edges)):
            values[:, column, : end - first] = total[first:end].T
        values[~view.legal] = -np.inf
        return Choice(values, values.argmax(-1))
