"""Chooses one step's actions together: each appliance's worth, less the cost of their sum."""

from typing import NamedTuple

import numpy as np
from numba import float64

from smarthome.agents.planning.compiling import compiled, given, inlined
from smarthome.agents.planning.decomposition.kernels import (
    FIRST_REWARD,
    KWH,
    LEVEL,
    NEVER,
    PLACE,
)
from smarthome.schema import Array

MOST_PASSES = 4


class Candidates(NamedTuple):
    """The actions open to each appliance, as [appliances, most actions]."""

    kwh: Array  # ascending where continuous
    worth: Array  # its reward and later value; NEVER if illegal or absent
    widest_kwh: Array  # [appliances]: it can draw any amount in a gap this small; 0 if discrete


class PresentCost(NamedTuple):
    slope: float
    corners: Array
    rises: Array


@compiled(*(given(float64, axes) for axes in (4, 2, 2, 1, 2)), *[float64[:, :]] * 2)
def appraise(
    fields: Array, probabilities: Array, weights: Array, levels: Array, values: Array,
    kwh: Array, worth: Array,
) -> None:  # fmt: skip
    """Fill `kwh` and `worth` [homes, actions] from true outcomes and the values after them.

    Beyond its grid, a value goes on along the last gap's line.
    """
    homes, count, outcomes, actions = fields.shape
    lower = 0
    for n, a in np.ndindex(homes, actions):
        kwh[n, a] = fields[n, KWH, 0, a]
        worth[n, a] = -weights[n, -1] * kwh[n, a]
        for o in range(outcomes):
            if probabilities[n, o] > 0:
                level = fields[n, LEVEL, o, a]
                while lower > 0 and level < levels[lower]:
                    lower -= 1
                while lower < len(levels) - 2 and level > levels[lower + 1]:
                    lower += 1
                share = (level - levels[lower]) / (levels[lower + 1] - levels[lower])
                x = int(fields[n, PLACE, o, a]) * len(levels) + lower
                total = values[n, x] + share * (values[n, x + 1] - values[n, x])
                for field in range(FIRST_REWARD, count):
                    total += weights[n, field - FIRST_REWARD] * fields[n, field, o, a]
                worth[n, a] += probabilities[n, o] * total


@inlined
def _cost(cost: PresentCost, load: float) -> float:
    cents = cost.slope * load
    for h in range(len(cost.corners)):
        cents += cost.rises[h] * max(load - cost.corners[h], 0.0)
    return cents


@inlined
def _envelope(options: Candidates, worth: Array) -> tuple[Array, Array, Array, Array]:
    """What the continuous appliances are worth together: their concave hulls, added.

    It gives the corners' summed kWh and worth, and each piece's owner and its end's action.
    """
    kwh = options.kwh
    slopes, widths = np.empty(kwh.size), np.empty(kwh.size)
    owners, ends = np.empty(kwh.size, np.int64), np.empty(kwh.size, np.int64)
    count, least_kwh, least_worth = 0, 0.0, 0.0
    for i in range(len(kwh)):
        if options.widest_kwh[i] == 0:
            continue
        first, last = count, 0
        least_kwh, least_worth = least_kwh + kwh[i, 0], least_worth + worth[i, 0]
        for a in range(1, kwh.shape[1]):
            width = kwh[i, a] - kwh[i, last]
            if worth[i, a] <= NEVER / 2 or width < 1e-12:
                continue
            gain, last = worth[i, a] - worth[i, last], a
            while count > first and slopes[count - 1] <= gain / width + 1e-9:
                count -= 1
                gain, width = gain + slopes[count] * widths[count], width + widths[count]
            slopes[count], widths[count], owners[count], ends[count] = gain / width, width, i, a
            count += 1
    order = np.argsort(-slopes[:count], kind="mergesort")
    loads, worths = np.full(count + 1, least_kwh), np.full(count + 1, least_worth)
    for place, piece in enumerate(order):
        loads[place + 1] = loads[place] + widths[piece]
        worths[place + 1] = worths[place] + slopes[piece] * widths[piece]
    return loads, worths, -slopes[order], owners[order]


@inlined
def _best_load(
    cost: PresentCost, loads: Array, worths: Array, falls: Array, rest: float
) -> tuple[float, float]:
    """The continuous appliances' best summed kWh beside the others' `rest`, and the total then."""
    best, most = loads[0], NEVER
    for h in range(-1, 2 * len(cost.corners)):
        if h >= len(cost.corners):
            load = min(max(cost.corners[h - len(cost.corners)] - rest, loads[0]), loads[-1])
            place = max(np.searchsorted(loads, load) - 1, 0)
            worth = worths[place] - (falls[place] * (load - loads[place]) if len(falls) else 0.0)
        else:  # where their worth rises no faster than the cost does just above this corner
            slope = cost.slope
            for other in range(len(cost.corners) if h >= 0 else 0):
                slope += cost.rises[other] * (cost.corners[other] <= cost.corners[h])
            place = np.searchsorted(falls, -slope)
            load, worth = loads[place], worths[place]
        total = worth - _cost(cost, load + rest)
        if total > most:
            best, most = load, total
    return best, most


@inlined
def _alone(
    options: Candidates, worth: Array, cost: PresentCost, i: int, rest: float
) -> tuple[float, float, float]:
    """One appliance's best action beside the others' `rest`, with its kWh and worth."""
    kwh, best, most = options.kwh, (0.0, options.kwh[i, 0], worth[i, 0]), 2 * NEVER
    for a in range(kwh.shape[1]):
        total = worth[i, a] - _cost(cost, rest + kwh[i, a])
        if total > most:
            best, most = (float(a), kwh[i, a], worth[i, a]), total
        if a and 0 < kwh[i, a] - kwh[i, a - 1] <= options.widest_kwh[i]:
            for corner in cost.corners:
                share = (corner - rest - kwh[i, a - 1]) / (kwh[i, a] - kwh[i, a - 1])
                if 0 < share < 1:
                    between = worth[i, a - 1] + share * (worth[i, a] - worth[i, a - 1])
                    total = between - _cost(cost, corner)
                    if total > most:
                        best, most = (a - 1 + share, corner - rest, between), total
    return best


@compiled()
def choose(
    options: Candidates, cost: PresentCost, planned_kwh: Array, loyalty: float
) -> tuple[Array, Array, float]:
    """Each appliance's action and kWh, and their total worth less the cost.

    A kWh away from the plan costs `loyalty`. The discrete appliances start from the plan and change
    one at a time, while the continuous ones answer together.
    """
    count = len(planned_kwh)
    worth = options.worth - loyalty * np.abs(options.kwh - planned_kwh.reshape(count, 1))
    loads, worths, falls, owners = _envelope(options, worth)
    actions, kwh = np.zeros(count), options.kwh[:, 0].copy()
    rest = 0.0
    for i in range(count):
        if options.widest_kwh[i] == 0:
            off_plan = np.abs(options.kwh[i] - planned_kwh[i]) - np.maximum(worth[i], NEVER) * 1e-20
            a = off_plan.argmin()
            actions[i], kwh[i], rest = a, options.kwh[i, a], rest + options.kwh[i, a]
    for _ in range(MOST_PASSES):
        before = actions.copy()
        for i in range(count):
            if options.widest_kwh[i] > 0:
                continue
            rest -= kwh[i]
            _, most = _best_load(cost, loads, worths, falls, rest + kwh[i])
            most += worth[i, int(actions[i])]
            for a in range(worth.shape[1]):
                if worth[i, a] > NEVER / 2:
                    _, total = _best_load(cost, loads, worths, falls, rest + options.kwh[i, a])
                    if total + worth[i, a] > most + 1e-9:
                        actions[i], kwh[i], most = a, options.kwh[i, a], total + worth[i, a]
            rest += kwh[i]
        if (before == actions).all():
            break
    load, _ = _best_load(cost, loads, worths, falls, rest)
    for place, i in enumerate(owners):
        kwh[i] += max(min(loads[place + 1], load) - loads[place], 0.0)
    total = 0.0
    for i in range(count):  # a hull's corner may be missed, and its inside may not be possible
        own = worth[i, int(actions[i])]
        if options.widest_kwh[i] > 0:
            actions[i], kwh[i], own = _alone(options, worth, cost, i, kwh.sum() - kwh[i])
        total += own
    return actions, kwh, total - _cost(cost, kwh.sum())


@compiled()
def totals_with(
    options: Candidates, cost: PresentCost, planned_kwh: Array, settled: Array, settled_kwh: Array,
    place: int, kwh: Array, worth: Array,
) -> Array:  # fmt: skip
    """The home's total for each of one appliance's `kwh`. Those not `settled` do their best."""
    pinned = Candidates(options.kwh.copy(), options.worth.copy(), options.widest_kwh.copy())
    for i in range(len(settled)):
        if settled[i] or i == place:
            pinned.worth[i], pinned.widest_kwh[i] = NEVER, 0.0
            pinned.kwh[i, 0], pinned.worth[i, 0] = settled_kwh[i], 0.0
    totals = np.empty(len(kwh))
    for a in range(len(kwh)):
        pinned.kwh[place, 0] = kwh[a]
        totals[a] = worth[a] + choose(pinned, cost, planned_kwh, 0.0)[2]
    return totals
