"""The backward pass: an appliance's values on its grid.

The parts of a pass are nested functions, which numba inlines without counting references.
"""

import numpy as np
from numpy import uint64 as index

from smarthome.agents.planning.compiling import compiled, inlined
from smarthome.agents.planning.decomposition.kernels import (
    CORNER,
    FIRST_REWARD,
    KWH,
    LEVEL,
    NEVER,
    PLACE,
    RISE,
    START,
    WIDTH,
    Dynamics,
    Partner,
    StepCosts,
    fill_bulges,
    position_of,
    ramp_area,
)
from smarthome.schema import Array

CLIFF_RATIO = 4.0  # of the slopes on the two sides of a level


@inlined
def _cliff(values: Array, levels: Array) -> int:
    """The highest level below which the values fall far faster than above it; 0 if none."""
    for g in range(len(levels) - 2, 0, -1):
        above = abs(values[g + 1] - values[g]) * (levels[g] - levels[g - 1])
        if (values[g] - values[g - 1]) * (levels[g + 1] - levels[g]) > CLIFF_RATIO * above + 1e-9:
            return g
    return 0


@compiled()
def back_up(dynamics: Dynamics, costs: StepCosts, partner: Partner, persistence: float) -> Array:
    """The values [steps + 1, rows, states] before each step.

    A row is a state of the partner, or a scenario of the costs, which the appliance sees before it
    acts. With `persistence` the next step has the row that follows, and otherwise any.
    """
    table, row, probabilities, levels, weights, final_values, _, nominal_kwh, dormant = dynamics
    (slopes, ramps), (partner_kwh, partner_gain, next_row) = costs, partner
    (steps, rows, options), (_, modes, outcomes) = partner_kwh.shape, probabilities.shape
    size, states = len(levels), len(final_values)
    values = np.full((steps + 1, rows, states + 1), NEVER)
    later, rises, mean = np.zeros(states + 1), np.zeros(states), np.zeros(states)
    rewards, bulges = np.zeros(table.shape[2]), np.zeros(table.shape[2])
    # What may be tried: each action at each level, and after those the actions that hit a corner.
    most = table.shape[2] + 2 * ramps.shape[2] * size
    gains, totals, best = np.empty(most), np.empty(most), np.empty(size)
    lowers, shares = np.zeros((outcomes, most), np.uint32), np.zeros((outcomes, most))

    def fill_places(t: int, m: int, first: int, cells: int) -> None:
        for o in range(outcomes):
            for x in range(cells if probabilities[t, m, o] else 0):
                place = max(table[first + o * modes, PLACE, x], 0.0)
                lowers[o, x], shares[o, x] = np.int32(place), place - np.int32(place)

    def fill_rewards(t: int, m: int, first: int, cells: int) -> bool:
        """Returns whether they curve between actions."""
        for x in range(cells):
            own_cost = weights[t, -1] * table[first, KWH, x]
            rewards[x] = -own_cost if table[first, PLACE, x] >= 0 else NEVER
        for o in range(outcomes):
            for field in range(FIRST_REWARD, table.shape[1]):
                weight = probabilities[t, m, o] * weights[t, field - FIRST_REWARD]
                for x in range(cells if weight else 0):
                    rewards[x] += weight * table[first + o * modes, field, x]
        curved = False
        if len(nominal_kwh) and cells > size:
            fill_bulges(rewards, len(nominal_kwh), size, bulges)
            for x in range(cells - size):
                curved |= bulges[x] > 1e-9
        return curved

    def repeats(t: int) -> bool:
        """Whether its rewards are those of the step after it."""
        same = row[t] == row[t + 1]
        for column in range(weights.shape[1]):
            same &= weights[t, column] == weights[t + 1, column]
        return same

    def fill_gains(s: int, t: int, first: int, cells: int, beside: float) -> None:
        slope = slopes[s, t]
        for x in range(cells):
            gains[x] = rewards[x] - slope * (table[first, KWH, x] + beside)
        for h in range(ramps.shape[2]):
            start, width, rise = ramps[s, t, h, START], ramps[s, t, h, WIDTH], ramps[s, t, h, RISE]
            for x in range(cells if rise else 0):
                gains[x] -= rise * ramp_area(table[first, KWH, x] + (beside - start), width)

    def add_corner(
        t: int, m: int, first: int, start: int, kwh: float, cents: float, at: int
    ) -> None:
        """The action that draws exactly this, which lies after the one whose cells `start`."""
        for g in range(size):
            x, y = index(start + g), index(start + size + g)
            low = table[first, KWH, x]
            share = (kwh - low) / (table[first, KWH, y] - low + 1e-12)
            reward = rewards[x] + share * (rewards[y] - rewards[x] + (1 - share) * bulges[x])
            gains[index(at + g)] = reward - cents if 0 <= share <= 1 else NEVER
            totals[g] = min(max(share, 0.0), 1.0)
        for o in range(outcomes):
            block, offset = first + o * modes, lowers[o, start] // size * size
            for g in range(size if probabilities[t, m, o] else 0):
                x, y = index(start + g), index(start + size + g)
                low, place = table[block, LEVEL, x], table[block, PLACE, x]
                near = place + totals[g] * (table[block, PLACE, y] - place) - offset
                level = low + totals[g] * (table[block, LEVEL, y] - low)
                place = offset + position_of(levels, level, max(near, 0.0))
                lowers[o, index(at + g)] = np.int32(place)
                shares[o, index(at + g)] = place - np.int32(place)

    def add_corners(s: int, t: int, m: int, first: int, cells: int, beside: float) -> int:
        tried = cells
        for h in range(ramps.shape[2] if cells > size else 0):
            corner = ramps[s, t, h, CORNER]
            for a in range(len(nominal_kwh) - 1 if ramps[s, t, h, RISE] > 0 else 0):
                if (nominal_kwh[a] < corner - beside) != (nominal_kwh[a + 1] < corner - beside):
                    cents = slopes[s, t] * corner
                    for k in range(ramps.shape[2]):
                        area = ramp_area(corner - ramps[s, t, k, START], ramps[s, t, k, WIDTH])
                        cents += ramps[s, t, k, RISE] * area
                    add_corner(t, m, first, a * size, corner - beside, cents, tried)
                    tried += size
        return tried

    def try_actions(t: int, m: int, tried: int) -> None:
        for x in range(tried):
            totals[x] = gains[x]
        for o in range(outcomes):
            probability = probabilities[t, m, o]
            for x in range(tried if probability else 0):
                totals[x] += probability * (
                    later[lowers[o, x]] + shares[o, x] * rises[lowers[o, x]]
                )
        for g in range(size):
            best[g] = totals[g]
        for start in range(size, tried, size):
            for g in range(size):
                best[g] = max(best[g], totals[index(start + g)])

    def try_summits(cells: int) -> None:
        """Between each action and the next, where the reward curves."""
        for start in range(0, cells - size, size):
            for g in range(size):
                low, bulge = totals[index(start + g)], bulges[index(start + g)]
                gain = totals[index(start + size + g)] - low
                share = min(max(0.5 + gain / (2 * bulge + 1e-12), 0.0), 1.0)
                best[g] = max(best[g], low + share * (gain + (1 - share) * bulge))

    def try_landing(first: int, cells: int, edge: int) -> None:
        """The action that ends exactly on a level."""
        level, value = levels[edge], later[edge]
        for start in range(0, cells - size, size):
            for g in range(size):
                x, y = index(start + g), index(start + size + g)
                low = table[first, LEVEL, x]
                share = (level - low) / (table[first, LEVEL, y] - low + 1e-12)
                total = gains[x] + share * (gains[y] - gains[x]) + value
                best[g] = max(best[g], total if 0 <= share <= 1 else NEVER)

    curved = False
    for r in range(rows):
        for x in range(states + 1):
            values[steps, r, x] = final_values[min(x, states - 1)]
    for t in range(steps - 1, -1, -1):
        for x in range(states):
            mean[x] = 0.0
        for r in range(rows if persistence < 1 else 0):
            for x in range(states):
                mean[x] += (1 - persistence) / rows * values[t + 1, r, x]
        for m in range(modes):
            first, cells = row[t] * outcomes * modes + m, size if m == dormant else table.shape[2]
            if t == steps - 1 or modes * outcomes > 1 or not repeats(t):
                curved = fill_rewards(t, m, first, cells)
                fill_places(t, m, first, cells)
            priced, tried = (-1, 0.0), 0
            for option in range(options):
                for r in range(rows):
                    if partner_gain[t, r, option] <= NEVER:
                        continue
                    s, beside = min(r, len(slopes) - 1), partner_kwh[t, r, option]
                    for x in range(states):
                        later[x] = persistence * values[t + 1, next_row[t, r, option], x] + mean[x]
                    for x in range(states):
                        rises[x] = later[x + 1] - later[x]
                    if priced != (s, beside):
                        priced = (s, beside)
                        fill_gains(s, t, first, cells, beside)
                        tried = add_corners(s, t, m, first, cells, beside)
                    try_actions(t, m, tried)
                    if len(nominal_kwh) and cells > size:
                        if curved:
                            try_summits(cells)
                        edge = _cliff(later, levels) if modes * outcomes == 1 else 0
                        if edge:
                            try_landing(first, cells, edge)
                    for g in range(size):
                        at = t, r, index(m * size + g)
                        values[at] = max(values[at], best[g] + partner_gain[t, r, option])
    return values
