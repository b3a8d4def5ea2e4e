"""A job planned jointly with a store, since moving it often pays only if the store answers."""

import numpy as np

from smarthome.agents.planning.compiling import compiled
from smarthome.agents.planning.decomposition.kernels import (
    FIRST_REWARD,
    KWH,
    NEVER,
    PLACE,
    Course,
    Dynamics,
    Partner,
    position_of,
)
from smarthome.schema import Array


@compiled()
def is_countable(dynamics: Dynamics) -> bool:
    """Whether it is discrete and certain, and only ever on its levels."""
    if len(dynamics.nominal_kwh) or dynamics.probabilities[0].size > 1:
        return False
    start = position_of(dynamics.levels, dynamics.start[1], 0)
    return start % 1 == 0 and not (dynamics.table[:, PLACE] % 1).any()


@compiled()
def partner_near(dynamics: Dynamics, course: Course, reach: int) -> Partner:
    """With the states that lie within `reach` levels of its course, and that it can get to.

    Row r is r levels above the course, and the last rows are those below it.
    """
    table, weights, size = dynamics.table, dynamics.weights, len(dynamics.levels)
    steps, rows = len(course.kwh), 2 * reach + 1
    shape = (steps, rows, table.shape[2] // size)
    kwh, gain, next_row = np.zeros(shape), np.full(shape, NEVER), np.zeros(shape, np.int64)
    reached, planned = np.zeros((steps + 1, rows), np.bool_), np.empty(steps + 1, np.int64)
    for t in range(steps + 1):
        planned[t] = round(position_of(dynamics.levels, course.level[t, 0], 0))
    reached[0, 0] = True
    for t, r, a in np.ndindex(shape):
        if reached[t, r]:
            block, x = dynamics.row[t], a * size + planned[t] + (r if r <= reach else r - rows)
            place = int(table[block, PLACE, x])
            if place >= 0 and abs(place - planned[t + 1]) <= reach:
                kwh[t, r, a], next_row[t, r, a] = (
                    table[block, KWH, x],
                    (place - planned[t + 1]) % rows,
                )
                reached[t + 1, next_row[t, r, a]] = True
                gain[t, r, a] = dynamics.final_values[place] * (t == steps - 1)
                gain[t, r, a] -= weights[t, -1] * kwh[t, r, a]
                for field in range(FIRST_REWARD, table.shape[1]):
                    gain[t, r, a] += weights[t, field - FIRST_REWARD] * table[block, field, x]
    return Partner(kwh, gain, next_row)


@compiled()
def partners_course(dynamics: Dynamics, partner: Partner, actions: Array) -> Course:
    size, steps = len(dynamics.levels), len(actions)
    kwh, level = np.empty(steps), np.full((steps + 1, 1), dynamics.start[1])
    reward, r, place = 0.0, 0, round(position_of(dynamics.levels, dynamics.start[1], 0))
    for t, a in enumerate(actions):
        kwh[t], reward = partner.kwh[t, r, a], reward + partner.gain[t, r, a]
        r, place = (
            partner.next_row[t, r, a],
            int(dynamics.table[dynamics.row[t], PLACE, a * size + place]),
        )
        level[t + 1, 0] = dynamics.levels[place]
    return Course(kwh, actions.astype(np.float64), np.ones((steps + 1, 1)), level, reward)
