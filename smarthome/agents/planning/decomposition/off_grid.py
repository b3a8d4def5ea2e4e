"""The parts of a state that its grid does not hold, such as a second thermal mass or a heat lag.

They follow the course that the last plan's actions would give them. What a step adds to them is
worth what it will later add to the level, which is the adjoint of the linearised physics.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from smarthome.agents.planning.compiling import compiled
from smarthome.homes.appliances.base import State
from smarthome.schema import Array

NUDGE = 1e-3
LEAST_INERTIA = 0.05
SLOWEST_LAG = 0.999  # the share of itself that a lag may keep in a step
LAG_GAIN = 2.0  # counting a lag's heat twice over keeps its course from swinging between plans


class OffGrid(NamedTuple):
    """Arrays have one column for each key.

    Heat on its way through a lag counts towards the level at once. Where the lag outlasts the
    level, a level that is off course means a lag that is off course too.
    """

    keys: tuple[str, ...]
    course: Array  # [steps + 1, keys]
    level: Array | None = None  # [steps + 1]: the level's own course
    worth: Array | None = None  # [steps + 1, keys]
    lag: Array | None = None  # what a unit off course adds to the level
    shape: Array | None = None  # how far off course it is, for each unit that the level is
    carried: Array | None = None  # [steps]: what a unit of the level is worth through them

    @staticmethod
    def held(state: State, steps: int) -> "OffGrid":
        return OffGrid(tuple(state), np.full((steps + 1, len(state)), list(state.values())))

    def at(self, steps: Array, levels: Array | None = None) -> State:
        state = {key: self.course[steps, column] for column, key in enumerate(self.keys)}
        if levels is not None and self.shape is not None and self.level is not None:
            for key, shape in zip(self.keys, self.shape, strict=True):
                state[key] = (
                    state[key] + shape * (levels - self.level[steps]) if shape else state[key]
                )
        return state

    def judged(self, level: Array, after: State, steps: Array | int) -> tuple[Array, Array | float]:
        """The level to count after these steps, and what the rest is worth by being off course."""
        assert not (
            self.level is None or self.worth is None or self.lag is None or self.shape is None
        )
        off = {
            column: after[key] - self.course[steps + 1, column]
            for column, key in enumerate(self.keys)
            if self.lag[column] or self.worth[:, column].any()
        }
        if self.lag.any():
            ahead = level - self.level[steps + 1] + sum(self.lag[k] * off[k] for k in off)
            level = self.level[steps + 1] + ahead / (1 + self.lag @ self.shape)
        return level, sum(self.worth[steps + 1, k] * off[k] for k in off)


def linearised(
    step: Callable[[State], State], start: State, guess: Array, slopes: Array, final: Array
) -> OffGrid:
    """The course under an earlier plan's actions, and the worth of leaving it.

    step: from states [steps, n] to those after each step's planned action.
    start: the present state, with the level first.
    guess: [steps, keys], states near the course.
    slopes: [steps], what a unit of the level is worth in itself before each step.
    final: [keys], what a unit of each is worth at the horizon.
    """
    nudged = guess[:, None] + NUDGE * np.eye(len(start) + 1, len(start), -1)
    stepped = step({key: nudged[..., column] for column, key in enumerate(start)})
    after = np.empty(nudged.shape)
    for column, key in enumerate(start):
        after[..., column] = stepped[key]
    jacobians = np.ascontiguousarray((after[:, 1:] - after[:, :1]).swapaxes(1, 2) / NUDGE)
    course = _course(np.array(list(start.values()), float), guess, after[:, 0].copy(), jacobians)
    lag, shape = _lags(jacobians.mean(0))
    along_level = jacobians[:, :, 0] + jacobians @ shape
    of_next_level = slopes / (1 + lag @ shape) / np.maximum(along_level[:, 0], LEAST_INERTIA)
    worth = _adjoint(jacobians, of_next_level, final)
    worth[:, lag != 0] = 0.0  # the level's value has that
    carried = (worth[1:, 1:] * along_level[:, 1:]).sum(1)
    rest = (worth[:, 1:], LAG_GAIN * lag[1:], shape[1:], carried)
    return OffGrid(tuple(start)[1:], course[:, 1:], course[:, 0], *rest)


def _lags(jacobian: Array) -> tuple[Array, Array]:
    """All that a unit of each lag will add to the level, and the slow mode's shape.

    A lag feeds the level, is not fed by it, and dies away.
    """
    kept, feeds = jacobian.diagonal(), jacobian[0]
    is_lag = (np.abs(jacobian[:, 0]) < 1e-9) & (kept < SLOWEST_LAG) & (np.abs(feeds) > 1e-9)
    lag = is_lag * feeds / np.maximum(1 - kept, 1 - SLOWEST_LAG)
    return lag, is_lag * np.maximum(kept - kept[0], 0.0) / np.where(is_lag, feeds, 1.0)


@compiled()
def _course(start: Array, guess: Array, after: Array, jacobians: Array) -> Array:
    course = np.empty((len(guess) + 1, len(start)))
    for k in range(len(start)):
        course[0, k] = start[k]
    for t in range(len(guess)):
        for k in range(len(start)):
            course[t + 1, k] = after[t, k]
            for j in range(len(start)):
                course[t + 1, k] += jacobians[t, k, j] * (course[t, j] - guess[t, j])
    return course


@compiled()
def _adjoint(jacobians: Array, of_next_level: Array, final: Array) -> Array:
    worth = np.zeros((len(jacobians) + 1, len(final)))
    for k in range(len(final)):
        worth[-1, k] = final[k]
    for t in range(len(jacobians) - 1, -1, -1):
        for k in range(1, len(final)):
            worth[t, k] = of_next_level[t] * jacobians[t, 0, k]
            for j in range(1, len(final)):
                worth[t, k] += worth[t + 1, j] * jacobians[t, j, k]
    return worth
