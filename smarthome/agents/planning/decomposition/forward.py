"""The forward pass: the course that an appliance takes when it acts on its values."""

import numpy as np
from numpy import uint64 as index

from smarthome.agents.planning.compiling import compiled
from smarthome.agents.planning.decomposition.kernels import (
    CORNER,
    FIRST_REWARD,
    KWH,
    LEVEL,
    NEVER,
    ON_A_LEVEL,
    PLACE,
    RISE,
    START,
    WIDTH,
    Course,
    Dynamics,
    Partner,
    StepCosts,
    fill_bulges,
    position_of,
    ramp_area,
    value_at,
)
from smarthome.schema import Array

GOLDEN = 0.381966
SEARCH_STEPS = 6


@compiled()
def roll_forward(
    dynamics: Dynamics, costs: StepCosts, partner: Partner, values: Array
) -> tuple[Course, Array]:
    """Its course, and the partner's actions. Each mode keeps its probability and its mean level."""
    table, row, probabilities, levels, weights, _, start, nominal_kwh, dormant = dynamics
    (slopes, ramps), (partner_kwh, partner_gain, next_row) = costs, partner
    (steps, modes, outcomes), size = probabilities.shape, len(levels)
    most_actions, hinges = table.shape[2] // size, ramps.shape[2]
    kwh, actions, partner_actions = np.zeros(steps), np.zeros(steps), np.zeros(steps, np.int64)
    chance, level = np.zeros((steps + 1, modes)), np.zeros((steps + 1, modes))
    later = np.empty(values.shape[2])
    # The table between two levels, with a spare last action.
    drawn, rewards = np.zeros((1, most_actions + 1)), np.zeros(most_actions + 1)
    after, near = np.zeros((outcomes, most_actions + 1)), np.zeros((outcomes, most_actions))
    bulges, next_mode = np.zeros(most_actions + 1), np.zeros((outcomes, most_actions), np.int64)

    def interpolate(t: int, m: int, count: int, position: float) -> None:
        """An action is legal if it is at the levels on both sides."""
        lower, first = int(position + ON_A_LEVEL), row[t] * outcomes * modes + m
        share = position - lower if position - lower > ON_A_LEVEL else 0.0
        for a in range(count):
            x, y = index(a * size + lower), index(a * size + lower + (share > 0))
            drawn[0, a] = table[first, KWH, x] + share * (
                table[first, KWH, y] - table[first, KWH, x]
            )
            legal = min(table[first, PLACE, x], table[first, PLACE, y]) >= 0
            rewards[a] = -weights[t, -1] * drawn[0, a] if legal else NEVER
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
                    rewards[a] += probabilities[t, m, o] * weights[t, field - FIRST_REWARD] * own
        if len(nominal_kwh) and count > 1:
            fill_bulges(rewards, count, 1, bulges)

    def between(by_action: Array, o: int, action: float) -> float:
        low = by_action[o, index(int(action))]
        return low + (action - int(action)) * (by_action[o, index(int(action) + 1)] - low)

    def reward_of(action: float) -> float:
        a, b, share = index(int(action)), index(int(action) + 1), action - int(action)
        return rewards[a] + share * (rewards[b] - rewards[a] + (1 - share) * bulges[a])

    def total(t: int, m: int, action: float, beside: float) -> float:
        amount = between(drawn, 0, action) + beside
        result = reward_of(action) - slopes[0, t] * amount
        for h in range(hinges):
            if ramps[0, t, h, RISE]:
                area = ramp_area(amount - ramps[0, t, h, START], ramps[0, t, h, WIDTH])
                result -= ramps[0, t, h, RISE] * area
        for o in range(outcomes):
            if probabilities[t, m, o]:
                a = index(int(action + 0.5))
                position = position_of(levels, between(after, o, action), near[o, a])
                result += probabilities[t, m, o] * value_at(
                    later, next_mode[o, a] * size + position
                )
        return result

    def action_giving(by_action: Array, amount: float, close_to: float) -> float:
        """The nearest of those that do, as a sign may mean heating or cooling; -1 if none does."""
        action = -1.0
        for a in range(most_actions - 1):
            low, high = by_action[0, a], by_action[0, a + 1]
            if (low < amount) != (high < amount):
                found = a + (amount - low) / (high - low)
                if action < 0 or abs(found - close_to) < abs(action - close_to):
                    action = found
        return action

    def best_action(t: int, m: int, count: int, beside: float) -> tuple[float, float]:
        """Of every action, every corner, a golden-section search, and the nearest level."""
        searched = count + hinges
        trials = searched + SEARCH_STEPS + 1 if len(nominal_kwh) and count > 1 else count
        best, most, low, high = 0.0, 4 * NEVER, 0.0, count - 1.0
        for trial in range(trials):
            if trial == searched:
                low, high = max(best - 1, low), min(best + 1, high)
            if trial < count:
                action = float(trial)
            elif trial < searched:
                if not ramps[0, t, trial - count, RISE]:
                    continue
                action = action_giving(drawn, ramps[0, t, trial - count, CORNER] - beside, best)
            elif trial < trials - 1:
                action = best + GOLDEN * (high - best if high - best > best - low else low - best)
            else:
                position = position_of(levels, between(after, 0, best), near[0, int(best + 0.5)])
                action = action_giving(after, levels[int(position + 0.5)], best)
            if action < 0:
                continue
            result, worse = total(t, m, action, beside), action
            if result > most + 1e-9:
                best, most, worse = action, result, best
            if trial >= searched:
                low, high = (worse, high) if worse < best else (low, worse)
        return best, most

    chance[0, int(start[0])], level[0] = 1.0, start[1]
    reward, position, r = 0.0, 0.0, 0
    for t in range(steps):
        likeliest = 0.0
        for m in range(modes):
            if chance[t, m] == 0:
                continue
            count = 1 if m == dormant else most_actions
            position = position_of(levels, level[t, m], position)
            interpolate(t, m, count, position)
            action, most = 0.0, 8 * NEVER
            for option in range(partner_kwh.shape[2]):
                if partner_gain[t, r, option] > NEVER:
                    for x in range(len(later)):
                        later[x] = values[t + 1, next_row[t, r, option], x]
                    its, result = best_action(t, m, count, partner_kwh[t, r, option])
                    if result + partner_gain[t, r, option] > most:
                        action, most = its, result + partner_gain[t, r, option]
                        partner_actions[t] = option
            kwh[t] += chance[t, m] * between(drawn, 0, action)
            reward += chance[t, m] * reward_of(action)
            if chance[t, m] > likeliest:
                actions[t], likeliest = action, chance[t, m]
            for o in range(outcomes):
                joint, mode = chance[t, m] * probabilities[t, m, o], next_mode[o, int(action + 0.5)]
                chance[t + 1, mode] += joint
                level[t + 1, mode] += joint * between(after, o, action)
        r = next_row[t, r, partner_actions[t]]
        for m in range(modes):
            level[t + 1, m] /= chance[t + 1, m] or 1.0
    for m in range(modes):
        place = m * size + position_of(levels, level[steps, m], 0)
        reward += chance[steps, m] * value_at(later, place)
    return Course(kwh, actions, chance, level, reward), partner_actions
