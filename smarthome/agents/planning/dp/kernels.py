"""The inner loops of dynamic programming, compiled by numba. They know no physics.

Unsigned indices spare numba its test for negative ones. A kernel's first six arguments are the
`Moves` of a table: [steps, outcomes, modes, settings, levels]. `worth[..., 0]` multiplies an
appliance's own reward and `worth[..., 1]` its kWh.
"""

import numpy as np
from numba import boolean, float32, float64, int64, njit

from smarthome.agents.planning.compiling import compiled, given
from smarthome.schema import Array

ON_A_LEVEL = 1e-7  # a share of the gap between two levels that is only rounding error
METER_SLACK_KWH = 1e-8


_MOVES = (given(int64, 5), *[given(float64, 5)] * 4, given(boolean, 5))


@njit(inline="always")
def _between(values: Array, position: float) -> float:
    lower = int(position)
    upper = min(lower + 1, len(values) - 1)
    return values[lower] + (position - lower) * (values[upper] - values[lower])


@njit(inline="always")
def _bracket(levels: Array, level: float) -> tuple[int, int, float]:
    """The levels below and above, which are the same one if `level` is on it or past an end."""
    upper = min(int(np.searchsorted(levels, level)), len(levels) - 1)
    lower = max(upper - 1, 0)
    share = (level - levels[lower]) / (levels[upper] - levels[lower]) if upper else 0.0
    if share < ON_A_LEVEL:
        return lower, lower, 0.0
    return (upper, upper, 0.0) if share > 1 - ON_A_LEVEL else (lower, upper, share)


@njit(inline="always")
def _add_between(total: Array, rows: Array, position: float, weight: float) -> None:
    lower = int(position)
    below, above = rows[lower], rows[min(lower + 1, len(rows) - 1)]
    of_above = np.float32(weight * (position - lower))
    of_below = np.float32(weight) - of_above
    for r in range(len(total)):
        total[r] += of_below * below[r] + of_above * above[r]


@njit(inline="always")
def _copy(source: Array, target: Array) -> None:
    for x in range(min(len(source), len(target))):  # numba's slice assignment is far slower
        target[x] = source[x]


@njit(inline="always")
def _pack(
    mode: Array, position: Array, reward: Array, kwh: Array, legal: Array,
    row: int, lowers: Array, packed: Array,
) -> None:  # fmt: skip
    _, _, modes, settings, levels = position.shape
    for m in range(modes):
        for s in range(settings):
            for g in range(levels):
                at, x = (row, 0, m, s, g), np.uint64(m * levels + g)
                lower = int(position[at])
                lowers[s, x] = mode[at] * levels + lower
                packed[0, s, x], packed[1, s, x] = position[at] - lower, reward[at]
                packed[2, s, x], packed[3, s, x] = kwh[at], 0.0 if legal[at] else -np.inf


@compiled(*_MOVES, int64, given(float64, 2), float64[:, ::1], int64)
def back_up_alone(
    mode: Array, level: Array, position: Array, reward: Array, kwh: Array, legal: Array,
    first_row: int, worth: Array, values: Array, offset: int,
) -> None:  # fmt: skip
    """Fill `values[:-1]` from `values[-1]`, in the columns of one appliance from `offset` on."""
    _, _, modes, settings, levels = position.shape
    varies = mode.strides[0] | position.strides[0] | legal.strides[0]
    varies |= reward.strides[0] | kwh.strides[0]
    # A row of the table is packed [settings, states], once if it is the same in every step.
    size = modes * levels
    lowers, packed = np.empty((settings, size), np.uint32), np.empty((4, settings, size))
    shares, rewards, kwhs, action_masks = packed[0], packed[1], packed[2], packed[3]
    later, best = np.zeros(size + 1), np.empty(size)
    for step in range(len(worth) - 1, -1, -1):
        if varies or step == len(worth) - 1:
            _pack(mode, position, reward, kwh, legal, first_row + step, lowers, packed)
        _copy(values[step + 1, offset : offset + size], later)
        per_reward, per_kwh = worth[step, 0], worth[step, 1]
        best[:] = -np.inf
        for s in range(settings):
            for x in range(size):
                below, above = later[lowers[s, x]], later[np.uint64(lowers[s, x]) + np.uint64(1)]
                gain = per_reward * rewards[s, x] + per_kwh * kwhs[s, x] + action_masks[s, x]
                value = gain + below + shares[s, x] * (above - below)
                best[x] = value if value > best[x] else best[x]
        _copy(best, values[step, offset : offset + size])


@compiled(
    *_MOVES, given(float64, 1), given(float64, 2), given(float64, 2),
    given(int64, 1), int64[::1], float64[::1], float64[:, ::1], boolean,
)  # fmt: skip
def look_ahead_alone(
    mode: Array, level: Array, position: Array, reward: Array, kwh: Array, legal: Array,
    levels: Array, worth: Array, later: Array,
    rows: Array, modes_at: Array, levels_at: Array, action_values: Array, follow: bool,
) -> None:  # fmt: skip
    """Fill `action_values` [points, settings], reading the table between its levels.

    With `follow`, each point's state is set to where the best setting of the one before leads.
    """
    for point, row in enumerate(rows):
        m, best = modes_at[point], -np.inf
        lower, upper, share = _bracket(levels, levels_at[point])
        for s in range(action_values.shape[1]):
            below, above = (row, 0, m, s, lower), (row, 0, m, s, upper)
            if not (legal[below] and legal[above]):
                action_values[point, s] = -np.inf
                continue
            level_next = level[below] + share * (level[above] - level[below])
            lower_next, _, share_next = _bracket(levels, level_next)
            value = (
                worth[row, 0] * (reward[below] + share * (reward[above] - reward[below]))
                + worth[row, 1] * (kwh[below] + share * (kwh[above] - kwh[below]))
                + _between(later[row], mode[below] * len(levels) + lower_next + share_next)
            )
            action_values[point, s] = value
            if follow and value > best:
                best, modes_at[point + 1], levels_at[point + 1] = value, mode[below], level_next


@compiled(
    *_MOVES, int64, given(float64, 2), given(int64, 1), given(float64, 2),
    given(int64, 1), float32[::1], given(float64, 1), given(float64, 1),
    float32[:, :, :, ::1], float32[:, :, ::1],
)  # fmt: skip
def back_up_axis(
    mode: Array, level: Array, position: Array, reward: Array, kwh: Array, legal: Array,
    row: int, probabilities: Array, first_of_mode: Array, worth: Array,
    away_by_mode: Array, away_by_rest: Array, meter_before: Array, meter_after: Array,
    later: Array, result: Array,
) -> None:  # fmt: skip
    """One appliance's best setting in one step, for all states of the rest of the home at once.

    `later` is [cases, meter, state, rest] and `result` [rest, meter, state], so that the next
    appliance's axes come to the front.
    """
    value, best = np.empty_like(away_by_rest), np.empty_like(away_by_rest)
    for m in range(len(probabilities)):
        at_home, away = worth[away_by_mode[m]], worth[-1]
        onward = later[min(away_by_mode[m], len(later) - 1)]
        levels = first_of_mode[m + 1] - first_of_mode[m]
        for k, g in np.ndindex(len(meter_before), levels):
            best[:] = -np.inf
            for s in range(1 if levels < position.shape[4] else position.shape[3]):
                if not legal[row, 0, m, s, g]:
                    continue
                drawn, own = kwh[row, 0, m, s, g], 0.0
                for o in range(probabilities.shape[1]):
                    own += probabilities[m, o] * reward[row, o, m, s, g]
                gain = np.float32(at_home[0] * own + at_home[1] * drawn)
                extra = np.float32(away[0] * own + away[1] * drawn) - gain
                for r in range(len(value)):
                    value[r] = gain + extra * away_by_rest[r]
                reading = np.searchsorted(meter_after, meter_before[k] + drawn - METER_SLACK_KWH)
                states = onward[min(int(reading), len(meter_after) - 1)]
                for o in range(probabilities.shape[1]):
                    if probabilities[m, o] > 0:
                        first, end = first_of_mode[mode[row, o, m, s, g] :][:2]
                        place = min(first + position[row, o, m, s, g], end - 1)
                        _add_between(value, states, place, probabilities[m, o])
                for r in range(len(value)):
                    best[r] = value[r] if value[r] > best[r] else best[r]
            for r in range(len(best)):
                result[r, k, first_of_mode[m] + g] = best[r]
