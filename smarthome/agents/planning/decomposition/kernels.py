"""What the compiled passes of one appliance's dynamic programming share. They know no physics.

A table is [blocks, fields, actions × levels], with a block for each row, outcome and mode. The
actions of a continuous appliance are ascending powers, and it may act between two of them.
Unsigned indices spare numba its test for negative ones, so that loops are vectorised.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy import uint64 as index

from smarthome.agents.planning.compiling import compiled, inlined
from smarthome.schema import Array

KWH, LEVEL, PLACE, FIRST_REWARD = range(4)  # a place is mode × levels + position; -1 if illegal
START, WIDTH, RISE, CORNER = range(4)  # a ramp: the slope rises by RISE, from START over WIDTH
ON_A_LEVEL = 1e-7  # a share of the gap between two levels that is only rounding error
NEVER = -1e30


class Dynamics(NamedTuple):
    """What one appliance can do in each step of a plan, and what that is worth to it."""

    table: Array
    row: Array  # [steps]
    probabilities: Array  # [steps, modes, outcomes]
    levels: Array
    weights: Array  # [steps, rewards]; then its own price for a kWh
    final_values: Array  # [modes × levels]
    start: Array  # its mode and level
    nominal_kwh: Array  # what each action draws if nothing limits it; empty if not continuous
    dormant_mode: int  # -1 for none


class StepCosts(NamedTuple):
    """What a kWh of one appliance adds to the home's costs: a slope, and ramps on top of it."""

    slope: Array  # [scenarios, steps]
    ramps: Array  # [scenarios, steps, hinges, 4]


class Partner(NamedTuple):
    """A discrete appliance that is planned jointly with a continuous one: [steps, rows, actions].

    Each row is one of its states, and it starts in the first. `alone` gives one that does nothing.
    """

    kwh: Array
    gain: Array  # its weighted reward; NEVER where the action or the row cannot be
    next_row: Array


@lru_cache(maxsize=1024)
def alone(steps: int, rows: int = 1) -> Partner:
    shape = (steps, rows, 1)
    return Partner(
        np.zeros(shape), np.zeros(shape), np.zeros(shape, np.int64) + np.arange(rows)[:, None]
    )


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
def position_of(levels: Array, level: float, near: float) -> float:
    """Among the levels, with a fraction. The search starts at `near`."""
    lower = min(int(near), len(levels) - 2)
    while lower > 0 and level < levels[index(lower)]:
        lower -= 1
    while lower < len(levels) - 2 and level >= levels[index(lower + 1)]:
        lower += 1
    below, above = levels[index(lower)], levels[index(lower + 1)]
    return lower + min(max((level - below) / (above - below), 0.0), 1.0)


@inlined
def value_at(values: Array, place: float) -> float:
    lower = np.uint32(np.int32(place))
    below = values[lower]
    return below + (place - np.int32(place)) * (values[lower + np.uint32(1)] - below)


@inlined
def fill_bulges(rewards: Array, actions: int, size: int, bulges: Array) -> None:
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
            position = position_of(levels, table[block, LEVEL, x], position)
            mode = table[block, PLACE, x]
            table[block, PLACE, x] = mode * len(levels) + position if mode >= 0 else -1.0
            if (x + 1) % len(levels) == 0:
                position = 0.0
