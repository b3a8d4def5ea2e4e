"""One appliance's dynamic programming, compiled by numba. It knows no physics and no tariff.

A table is [blocks, fields, actions × levels], with a block for each row, outcome and mode. The
actions of a continuous appliance are ascending powers, and it may act between two of them.
Unsigned indices spare numba its test for negative ones, so that loops are vectorised.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as index

from smarthome.agents.planning.compiling import compiled, inlined
from smarthome.schema import Array

KWH, LEVEL, PLACE, FIRST_REWARD = range(4)  # a place is mode × levels + position; -1 if illegal
START, WIDTH, RISE, CORNER = range(4)  # a ramp: the slope rises by RISE, from START over WIDTH
ON_A_LEVEL = 1e-7  # a share of the gap between two levels that is only rounding error
GOLDEN = 0.381966
SEARCH_STEPS = 8
NEVER = -1e30


class Dynamics(NamedTuple):
    """What one appliance can do in each step of a plan, and what that is worth to it."""

    table: Array
    row: Array  # [steps]
    probabilities: Array  # [steps, modes, outcomes]
    levels: Array
    weights: Array  # [steps, modes, its objectives + 1]; the last is its own price for a kWh
    final_values: Array  # [modes × levels]
    start: Array  # its mode and level
    powers_kwh: Array  # what each action asks for in a step; empty if it is not continuous
    dormant_mode: int  # -1 for none


class StepCosts(NamedTuple):
    """What a kWh of one appliance adds to the home's costs: a slope, and ramps on top of it."""

    slope: Array  # [scenarios, steps]
    ramps: Array  # [scenarios, steps, hinges, 4]


class Course(NamedTuple):
    """An appliance's expected way through a plan."""

    kwh: Array  # [steps]
    action: Array  # [steps], in the likeliest mode, with a fraction if continuous
    chance: Array  # [steps + 1, modes]
    level: Array  # [steps + 1, modes]: the mean in each
    reward: float  # weighted, with the value of its last state


@inlined
def ramp_area(past: float, width: float) -> float:
    """The cost of going so far past a ramp's start, for each cent of its rise."""
    past = max(past, 0.0)
    on_ramp = min(past, width)
    return past - on_ramp + on_ramp * on_ramp * (0.5 / width)


@inlined
def _position(levels: Array, level: float, near: float) -> float:
    """Among the levels, with a fraction. The search starts at `near`."""
    lower = min(int(near), len(levels) - 2)
    while lower > 0 and level < levels[index(lower)]:
        lower -= 1
    while lower < len(levels) - 2 and level >= levels[index(lower + 1)]:
        lower += 1
    below, above = levels[index(lower)], levels[index(lower + 1)]
    return lower + min(max((level - below) / (above - below), 0.0), 1.0)


@inlined
def _read(values: Array, place: float) -> float:
    lower = np.uint32(np.int32(place))
    below = values[lower]
    return below + (place - np.int32(place)) * (values[lower + np.uint32(1)] - below)


@inlined
def _bulge(rewards: Array, actions: int, size: int, bulges: Array) -> None:
    """Half the second difference of rewards [actions × size] between each action and the next.

    The lesser of those on both sides is exact for a square, and 0 beside a kink.
    """
    for a in range(actions - 1):
        first = min(max(a - 1, 0), actions - 4) * size
        for g in range(size):
            r0, r1 = rewards[index(first + g)], rewards[index(first + size + g)]
            r2, r3 = rewards[index(first + 2 * size + g)], rewards[index(first + 3 * size + g)]
            bulges[index(a * size + g)] = max(min(2 * r1 - r0 - r2, 2 * r2 - r1 - r3), 0.0) / 2


@compiled()
def locate(table: Array, levels: Array) -> None:
    """Turn each PLACE from the next mode, or -1, into that mode's place for the next level."""
    for block in range(len(table)):
        position = 0.0
        for x in range(table.shape[2]):
            position = _position(levels, table[block, LEVEL, x], position)
            mode = table[block, PLACE, x]
            table[block, PLACE, x] = mode * len(levels) + position if mode >= 0 else -1.0
            if (x + 1) % len(levels) == 0:
                position = 0.0


@compiled()
def back_up(dynamics: Dynamics, costs: StepCosts, persistence: float) -> Array:
    """The values [steps + 1, states] before each step, as the mean over the scenarios.

    The appliance sees a step's scenario before it acts. With `persistence` the next step has the
    same one, and otherwise any.
    """
    table, row, probabilities, levels, weights, final_values, _, powers_kwh, dormant_mode = dynamics
    slopes, ramps = costs
    (scenarios, steps), (_, modes, outcomes) = slopes.shape, probabilities.shape
    size, states = len(levels), len(final_values)
    values, each = np.zeros((steps + 1, states + 1)), np.zeros((scenarios, states + 1))
    later, best, shares = np.zeros(states + 1), np.empty(size), np.empty(size)
    rewards, totals = np.empty(table.shape[2]), np.empty(table.shape[2])
    bulges, at_corner = np.zeros(table.shape[2]), np.empty(size)

    def expected_rewards(t: int, m: int, first: int, cells: int) -> None:
        for x in range(cells):
            rewards[x] = 0.0 if table[first, PLACE, x] >= 0 else NEVER
        for o in range(outcomes):
            for field in range(FIRST_REWARD, table.shape[1]):
                weight = probabilities[t, m, o] * weights[t, m, field - FIRST_REWARD]
                for x in range(cells if weight else 0):
                    rewards[x] += weight * table[first + o * modes, field, x]

    def try_actions(s: int, t: int, m: int, first: int, cells: int) -> None:
        slope = slopes[s, t] + weights[t, m, -1]
        for x in range(cells):
            totals[x] = rewards[x] - slope * table[first, KWH, x]
        for h in range(ramps.shape[2]):
            start, width, rise = ramps[s, t, h, START], ramps[s, t, h, WIDTH], ramps[s, t, h, RISE]
            for x in range(cells if rise else 0):
                totals[x] -= rise * ramp_area(table[first, KWH, x] - start, width)
        for o in range(outcomes):
            probability, block = probabilities[t, m, o], first + o * modes
            for x in range(cells if probability else 0):
                totals[x] += probability * _read(later, max(table[block, PLACE, x], 0.0))
        for g in range(size):
            best[g] = totals[g]
        for start in range(size, cells, size):
            for g in range(size):
                best[g] = max(best[g], totals[index(start + g)])

    def try_summits(cells: int) -> None:
        for start in range(0, cells - size, size):
            for g in range(size):
                low, bulge = totals[index(start + g)], bulges[index(start + g)]
                gain = totals[index(start + size + g)] - low
                share = min(max(0.5 + gain / (2 * bulge + 1e-12), 0.0), 1.0)
                best[g] = max(best[g], low + share * (gain + (1 - share) * bulge))

    def try_corner(s: int, t: int, m: int, first: int, corner: float) -> None:
        start, slope = (
            (np.searchsorted(powers_kwh, corner) - 1) * size,
            slopes[s, t] + weights[t, m, -1],
        )
        cents = slope * corner
        for h in range(ramps.shape[2]):
            cents += ramps[s, t, h, RISE] * ramp_area(
                corner - ramps[s, t, h, START], ramps[s, t, h, WIDTH]
            )
        for g in range(size):
            x, y = index(start + g), index(start + size + g)
            share = (corner - table[first, KWH, x]) / (
                table[first, KWH, y] - table[first, KWH, x] + 1e-12
            )
            reward = rewards[x] + share * (rewards[y] - rewards[x] + (1 - share) * bulges[x])
            at_corner[g] = reward - cents if 0 <= share <= 1 else NEVER
            shares[g] = min(max(share, 0.0), 1.0)
        for o in range(outcomes):
            probability, block = probabilities[t, m, o], first + o * modes
            offset = table[block, PLACE, start] // size * size
            for g in range(size if probability else 0):
                x, y = index(start + g), index(start + size + g)
                low, place = table[block, LEVEL, x], table[block, PLACE, x] - offset
                near = place + shares[g] * (table[block, PLACE, y] - offset - place)
                level = low + shares[g] * (table[block, LEVEL, y] - low)
                place = offset + _position(levels, level, max(near, 0.0))
                at_corner[g] += probability * _read(later, place)
        for g in range(size):
            best[g] = max(best[g], at_corner[g])

    for x in range(states):
        values[steps, x] = each[:, x] = final_values[x]
    for t in range(steps - 1, -1, -1):
        for s in range(scenarios):
            for x in range(states):
                later[x] = persistence * each[s, x] + (1 - persistence) * values[t + 1, x]
            for m in range(modes):
                first = row[t] * outcomes * modes + m
                cells = size if m == dormant_mode else table.shape[2]
                continuous, curved = len(powers_kwh) > 0 and m != dormant_mode, False
                if s == 0 or modes > 1:
                    expected_rewards(t, m, first, cells)
                    if continuous:
                        _bulge(rewards, len(powers_kwh), size, bulges)
                try_actions(s, t, m, first, cells)
                if continuous:
                    for x in range(cells - size):
                        curved |= bulges[x] > 1e-9
                    if curved:
                        try_summits(cells)
                    for h in range(ramps.shape[2]):
                        corner = ramps[s, t, h, CORNER]
                        if ramps[s, t, h, RISE] > 0 and powers_kwh[0] < corner < powers_kwh[-1]:
                            try_corner(s, t, m, first, corner)
                for g in range(size):
                    each[s, index(m * size + g)] = best[g]
            for x in range(states):
                values[t, x] += each[s, x] * (1 / scenarios)
    return values


@compiled()
def roll_forward(dynamics: Dynamics, costs: StepCosts, values: Array) -> Course:
    """Act on the values from the start. Each mode keeps its probability and its mean level."""
    table, row, probabilities, levels, weights, _, start, powers_kwh, dormant_mode = dynamics
    slopes, ramps = costs
    (steps, modes, outcomes), size = probabilities.shape, len(levels)
    most_actions = table.shape[2] // size
    kwh, actions = np.zeros(steps), np.zeros(steps)
    chance, level = np.zeros((steps + 1, modes)), np.zeros((steps + 1, modes))
    # The table between two levels, with a spare last action.
    drawn, rewards = np.zeros(most_actions + 1), np.zeros(most_actions + 1)
    bulges, later = np.zeros(most_actions + 1), np.empty(values.shape[1])
    after, near = np.zeros((outcomes, most_actions + 1)), np.zeros((outcomes, most_actions))
    next_mode = np.zeros((outcomes, most_actions), np.int64)

    def interpolate(t: int, m: int, count: int, position: float) -> None:
        """An action is legal if it is at the levels on both sides."""
        lower = int(position + ON_A_LEVEL)
        share = position - lower if position - lower > ON_A_LEVEL else 0.0
        first = row[t] * outcomes * modes + m
        for a in range(count):
            x, y = index(a * size + lower), index(a * size + lower + (share > 0))
            drawn[a] = table[first, KWH, x] + share * (table[first, KWH, y] - table[first, KWH, x])
            legal = min(table[first, PLACE, x], table[first, PLACE, y]) >= 0
            rewards[a] = -weights[t, m, -1] * drawn[a] if legal else NEVER
        for o in range(outcomes):
            block = first + o * modes
            for a in range(count if probabilities[t, m, o] else 0):
                x, y = index(a * size + lower), index(a * size + lower + (share > 0))
                after[o, a] = table[block, LEVEL, x] * (1 - share) + table[block, LEVEL, y] * share
                place = max(table[block, PLACE, y if share > 0.5 else x], 0.0)
                next_mode[o, a] = int((place + 0.5) * (1 / size))
                near[o, a] = place - next_mode[o, a] * size
                for field in range(FIRST_REWARD, table.shape[1]):
                    own = table[block, field, x] * (1 - share) + table[block, field, y] * share
                    rewards[a] += probabilities[t, m, o] * weights[t, m, field - FIRST_REWARD] * own

    def outcome(action: float) -> tuple[float, float]:
        a, b, share = index(int(action)), index(int(action) + 1), action - int(action)
        reward = rewards[a] + share * (rewards[b] - rewards[a] + (1 - share) * bulges[a])
        return drawn[a] + share * (drawn[b] - drawn[a]), reward

    def level_after(o: int, action: float) -> float:
        a, b = index(int(action)), index(int(action) + 1)
        return after[o, a] + (action - int(action)) * (after[o, b] - after[o, a])

    def total(t: int, m: int, action: float) -> float:
        amount, result = outcome(action)
        result -= slopes[0, t] * amount
        for h in range(ramps.shape[2]):
            if ramps[0, t, h, RISE]:
                past = amount - ramps[0, t, h, START]
                result -= ramps[0, t, h, RISE] * ramp_area(past, ramps[0, t, h, WIDTH])
        for o in range(outcomes):
            if probabilities[t, m, o]:
                a = index(int(action + 0.5))
                place = next_mode[o, a] * size + _position(
                    levels, level_after(o, action), near[o, a]
                )
                result += probabilities[t, m, o] * _read(later, place)
        return result

    def action_drawing(amount: float) -> float:
        a = 0
        while drawn[a + 1] < amount:
            a += 1
        return a + (amount - drawn[a]) / (drawn[a + 1] - drawn[a])

    def best_action(t: int, m: int, count: int) -> float:
        """Of every action, every corner, and a golden-section search around the best of those."""
        corners = ramps.shape[2] if len(powers_kwh) and count > 1 else -SEARCH_STEPS
        best, most, low, high = 0.0, 2 * NEVER, 0.0, count - 1.0
        for trial in range(count + corners + SEARCH_STEPS):
            action = float(trial)
            if trial == count + corners:
                low, high = max(best - 1, low), min(best + 1, high)
            if trial >= max(count + corners, count):
                action = best + GOLDEN * (high - best if high - best > best - low else low - best)
            elif trial >= count:
                corner = ramps[0, t, trial - count, CORNER]
                if not (ramps[0, t, trial - count, RISE] and drawn[0] < corner < drawn[count - 1]):
                    continue
                action = action_drawing(corner)
            result, worse = total(t, m, action), action
            if result > most + 1e-9:
                best, most, worse = action, result, best
            if trial >= count + corners:
                low, high = (worse, high) if worse < best else (low, worse)
        return best

    chance[0, int(start[0])], level[0] = 1.0, start[1]
    reward, position = 0.0, 0.0
    for t in range(steps):
        likeliest = 0.0
        for x in range(len(later)):
            later[x] = values[t + 1, x]
        for m in range(modes):
            if chance[t, m] == 0:
                continue
            count = 1 if m == dormant_mode else most_actions
            position = _position(levels, level[t, m], position)
            interpolate(t, m, count, position)
            if len(powers_kwh) and count > 1:
                _bulge(rewards, count, 1, bulges)
            action = best_action(t, m, count)
            amount, own = outcome(action)
            kwh[t] += chance[t, m] * amount
            reward += chance[t, m] * own
            if chance[t, m] > likeliest:
                actions[t], likeliest = action, chance[t, m]
            for o in range(outcomes):
                joint, mode = chance[t, m] * probabilities[t, m, o], next_mode[o, int(action + 0.5)]
                chance[t + 1, mode] += joint
                level[t + 1, mode] += joint * level_after(o, action)
        for m in range(modes):
            level[t + 1, m] /= chance[t + 1, m] or 1.0
    for m in range(modes):
        reward += chance[steps, m] * _read(later, m * size + _position(levels, level[steps, m], 0))
    return Course(kwh, actions, chance, level, reward)
