"""The loops of `history` that NumPy cannot do at once, compiled by numba.

Every origin runs through the same machine code, so a forecast has the same bits in any batch.
Unsigned indices spare numba its test for negative ones.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from smarthome.schema import Array

# Columns of `Tables.slots`: what the days so far say of a time of day. The last four also use the
# hour that follows their row; AROUND_LATEST uses WIDE_HOURS.
SLOT_COLUMNS = 9
USUAL, CEILING, SPREAD, LATEST, SLOW, AROUND_LATEST, AROUND_USUAL, WEEKEND, WEEKDAY = range(9)
# Columns of `Tables.recent`: what the last hours say of the present. The first three are features
# as they stand. The next four are in spreads, and are multiplied by the spread at the target.
RECENT_COLUMNS, PLAIN_END, SCORES_END = 10, 3, 7
ANOMALY, HOUR, HOURS, SCORE, SCORE_HOURS, SCORE_DAY, PEERS, LEVEL, SIZE, FLOOR = range(10)
# Columns of `Tables.generic`: the prior's value and its spread are each gain × size + offset.
GAIN, OFFSET, SPREAD_GAIN, SPREAD_OFFSET = range(4)

TARGET_FEATURES = 10  # they follow those of `recent`
FEATURES = SCORES_END + TARGET_FEATURES
WIDE_HOURS = 3
ANALOGUE_DAYS, ANALOGUE_HOURS = 24, 8


class Tables(NamedTuple):
    """One series. A position counts steps on the series' own clock, from a Monday's midnight."""

    observed: Array  # [T], NaN in gaps
    position: Array  # [T + horizon]
    filled: Array  # [positions], with estimates in the gaps
    slots: Array  # [positions, SLOT_COLUMNS]
    recent: Array  # [positions, RECENT_COLUMNS]
    generic: Array  # [steps a day, 4]
    fade: Array  # [horizon + 1]: the share of an anomaly that the prior expects to last


class Coefficients(NamedTuple):
    """The regression's coefficients, which are linear in the lead between its knots."""

    by_day: Array  # [days, knots + 1, FEATURES]
    knot: Array  # [horizon + 1]: the last knot at or before each lead
    onward: Array  # [horizon + 1]: the share of the way from there to the next


def _compiled(function: Callable[..., Any]) -> Any:
    kernel = njit(error_model="numpy", fastmath={"reassoc", "contract"})(function)
    with suppress(RuntimeError):  # numba has nowhere to keep compiled code
        kernel.enable_caching()
    return kernel


def _inlined(function: Callable[..., Any]) -> Any:
    return njit(inline="always")(function)


@_compiled
def running_mean(values: Array, rate: float, period: int) -> Array:
    """The exponentially weighted mean of values[i], values[i - period], ..., skipping NaN."""
    means = np.empty(len(values))
    mean, weight = np.full(period, np.nan), np.zeros(period)
    for start in range(0, len(values), period):
        for j in range(min(period, len(values) - start)):
            value = values[start + j]
            weight[j] *= 1 - rate
            if not np.isnan(value):
                weight[j] += 1
                mean[j] = value if weight[j] == 1 else mean[j] + (value - mean[j]) / weight[j]
            means[start + j] = mean[j]
    return means


@_compiled
def running_floor(values: Array, rate: float) -> Array:
    """A bound that starts at zero, creeps up towards the values, and drops to any below it."""
    floors, floor = np.empty(len(values)), 0.0
    for i, value in enumerate(values):
        if not np.isnan(value):
            floor = min(value, floor + rate * (value - floor))
        floors[i] = floor
    return floors


@_inlined
def _latest(target: int, known: int, period: int) -> Any:
    """The last position up to `known` that lies a whole number of periods before `target`."""
    target -= period
    while target > known:
        target -= period
    return np.uint64(target)


@_compiled
def _weigh_days(likeness: Array, filled: Array, slots: Array, now: int, day: int) -> None:
    """Shares out `likeness` among the last days, by how like the present their last hours were."""
    likeness[:] = 0
    weight = np.float32(1)
    for back in range(ANALOGUE_HOURS):
        then = now - back * (day // 24)
        value = filled[np.uint64(then)]
        for d in range(ANALOGUE_DAYS):
            likeness[d] += weight * abs(value - filled[np.uint64(then - (d + 1) * day)])
        weight *= np.float32(0.75)
    least, recency, total = 0.1 * likeness[0] + 1e-9, 1.0, 0.0
    for d in range(ANALOGUE_DAYS):
        seen = d == 0 or not np.isnan(slots[np.uint64(now - (d + 1) * day), USUAL])
        likeness[d] = (least / (likeness[d] + least)) ** 4 * recency * seen
        total += likeness[d]
        recency *= 0.95
    for d in range(ANALOGUE_DAYS):
        likeness[d] *= 1 / total


@_inlined
def _target_features(
    slots: Array, now: int, target: int, day: int, present: float, level: float, analogue: float
) -> tuple[Any, ...]:
    """What may correct the usual value at the position `target`, as known at `now`."""
    hour = day // 24
    same, around = _latest(target, now, day), _latest(target, now - hour, day)
    usual = slots[same, USUAL]
    weekend = np.uint32(target) % np.uint32(7 * day) >= 5 * day
    return (
        present - usual,
        level - usual,
        analogue - usual,
        slots[same, LATEST],
        max(slots[same, LATEST], np.float32(0)),
        slots[same, SLOW],
        slots[_latest(target, now - WIDE_HOURS * hour, day), AROUND_LATEST],
        slots[around, AROUND_USUAL],
        slots[around, WEEKEND] * np.float32(5 / 7 if weekend else -2 / 7),
        slots[_latest(target, now - hour, 7 * day), WEEKDAY],
    )


@_compiled
def examples(tables: Tables, targets: Array, lead: int) -> Array:
    """For each target: the features `lead` steps before it, its departure from the usual value,
    and its spread. A row is zero where a gap, the night or the first day leaves nothing to learn.
    """
    observed, position, filled, slots, recent, generic, _ = tables
    day = len(generic)
    rows, likeness = np.zeros((len(targets), FEATURES + 2)), np.empty(ANALOGUE_DAYS, np.float32)
    for i, index in enumerate(targets):
        if index < lead or np.isnan(observed[index - lead] + observed[index]):
            continue
        now, target = np.int64(position[index - lead]), np.int64(position[index])
        same = _latest(target, now, day)
        spread = slots[same, SPREAD]
        if spread == 0 or slots[same, CEILING] == 0:
            continue
        _weigh_days(likeness, filled, slots, now, day)
        analogue = np.float32(0)
        for d in range(ANALOGUE_DAYS):
            analogue += likeness[d] * filled[now + 1 + (target - now - 1) % day - (d + 1) * day]
        present, level = np.float32(observed[index - lead]), recent[now, LEVEL]
        features = _target_features(slots, now, target, day, present, level, analogue)
        for j in range(SCORES_END):
            rows[i, j] = recent[now, j] * (1 if j < PLAIN_END else spread)
        for j in range(TARGET_FEATURES):
            rows[i, SCORES_END + j] = features[j]
        rows[i, FEATURES], rows[i, FEATURES + 1] = observed[index] - slots[same, USUAL], spread
    return rows


@_compiled
def _blend_days(analogues: Array, likeness: Array, filled: Array, now: int) -> None:
    """What followed this time on the last days, weighted by their likeness: [steps a day]."""
    day = len(analogues)
    analogues[:] = 0
    for d in range(ANALOGUE_DAYS):
        share, start = likeness[d], np.uint64(now + 1 - (d + 1) * day)
        for j in range(np.uint64(day)):
            analogues[j] += share * filled[start + j]


@_compiled
def _fold_recent(folded: Array, by_day: Array, today: int, recent: Array, now: int) -> None:
    """For each knot, what the features of `recent` add: as they stand, and in spreads."""
    for knot in range(len(folded)):
        plain = scores = np.float32(0)
        for j in range(PLAIN_END):
            plain += by_day[today, knot, j] * recent[now, j]
        for j in range(PLAIN_END, SCORES_END):
            scores += by_day[today, knot, j] * recent[now, j]
        folded[knot, 0], folded[knot, 1] = plain, scores


@_compiled
def forecast(tables: Tables, coefficients: Coefficients, origins: Array, steps: int) -> Array:
    """The forecast's mean, spread and ceiling from each origin: [3, origins, steps]."""
    observed, position, filled, slots, recent, generic, fade = tables
    by_day, knots, onward = coefficients
    day = len(generic)
    likeness, analogues = np.empty(ANALOGUE_DAYS, np.float32), np.empty(day, np.float32)
    folded = np.empty((by_day.shape[1], 2), np.float32)
    out = np.empty((3, len(origins), steps))
    for i, origin in enumerate(origins):
        now, today = np.int64(position[origin]), np.uint64(origin // day)
        size, floor, level = recent[now, SIZE], recent[now, FLOOR], recent[now, LEVEL]
        value = filled[now] if np.isnan(observed[origin]) else observed[origin]
        out[0, i, 0], out[1, i, 0], out[2, i, 0] = value, 0.0, np.inf
        present = np.float32(value)
        oddity = value - generic[now % day, GAIN] * size - generic[now % day, OFFSET]
        first_day = np.isnan(recent[now - day, LEVEL])
        _weigh_days(likeness, filled, slots, now, day)
        _blend_days(analogues, likeness, filled, now)
        _fold_recent(folded, by_day, today, recent, np.uint64(now))
        for lead in range(np.uint64(1), np.uint64(steps)):
            target = np.int64(position[np.uint64(origin) + lead])
            same = _latest(target, now, day)
            mean, spread, ceiling = slots[same, USUAL], slots[same, SPREAD], slots[same, CEILING]
            if first_day or np.isnan(mean):  # or this time of day has never been seen
                slot = target % day
                mean = generic[slot, GAIN] * size + generic[slot, OFFSET] + fade[lead] * oddity
                spread = generic[slot, SPREAD_GAIN] * abs(size) + generic[slot, SPREAD_OFFSET]
            elif ceiling > 0:
                analogue = analogues[np.int64(same) - now + day - 1]
                features = _target_features(slots, now, target, day, present, level, analogue)
                before, after = np.uint64(knots[lead]), np.uint64(knots[lead] + 1)
                near = folded[before, 0] + folded[before, 1] * slots[same, SPREAD]
                far = folded[after, 0] + folded[after, 1] * slots[same, SPREAD]
                for j in range(TARGET_FEATURES):
                    near += by_day[today, before, SCORES_END + j] * features[j]
                    far += by_day[today, after, SCORES_END + j] * features[j]
                mean += near + onward[lead] * (far - near)
            out[0, i, lead] = min(max(mean, floor), ceiling)
            out[1, i, lead], out[2, i, lead] = spread, ceiling
    return out


@_compiled
def earlier_days(seen: Array, at: int, count: int, day: int, horizon: int) -> Array:
    """`at`, then up to `count` origins at its time of day whose horizon has been seen."""
    origins, found = np.full(count + 1, at), 1
    for origin in range(at - day * max(1, -(-horizon // day)), day - 1, -day):
        if found > count:
            break
        if seen[origin] and seen[origin + horizon]:
            origins[found] = origin
            found += 1
    return origins[:found]


@_compiled
def paths(
    tables: Tables, coefficients: Coefficients, origins: Array, steps: int, noise: Array
) -> Array:
    """The forecast from origins[0] plus the errors from each of the others: [steps, count].

    `noise` is [horizon + 1, count], in spreads, and stands in for errors that are not known.
    """
    observed, count = tables.observed, noise.shape[1]
    made = forecast(tables, coefficients, origins, steps)
    floors = tables.recent[tables.position[origins], FLOOR]
    out = np.full((steps, count), made[0, 0, 0])
    for lead in range(1, steps):
        mean, spread = made[0, 0, lead], made[1, 0, lead]
        for j in range(count):
            out[lead, j] = spread * noise[lead, j]
        for j in range(np.uint64(1), np.uint64(len(origins))):
            error = observed[np.uint64(origins[j] + lead)] - made[0, j, lead]
            # A shortfall keeps its share of the room above the floor. Any other error moves
            # part of the way to today's spread, and at most doubles.
            short = (error < 0) & (floors[0] > -np.inf)
            now = mean - floors[0] if short else 2 * spread
            then = made[0, j, lead] - floors[j] if short else spread + made[1, j, lead]
            if not np.isnan(error):
                out[lead, j - np.uint64(1)] = error * now / max(then, -error * short, 1e-12)
        _centre(out, lead, mean, spread, floors[0], made[2, 0, lead])
    return out


@_inlined
def _centre(out: Array, row: int, mean: float, spread: float, floor: float, ceiling: float) -> None:
    """Turns a row of errors into values between the bounds, whose mean is `mean`."""
    count = out.shape[1]
    total = size = reached = 0.0
    for j in range(count):
        total += out[row, j]
        size += max(abs(out[row, j]) - 3 * spread, spread)
    # Outliers give up the most, so that one path's spike does not dig a hole in the others.
    excess = total / size if size > 0 else 0.0
    widening = np.sqrt(count / max(count - 1, 1))  # undoes what centring takes from the variance
    for j in range(count):
        error = out[row, j] - excess * max(abs(out[row, j]) - 3 * spread, spread)
        out[row, j] = min(max(mean + widening * error, floor), ceiling)
        reached += out[row, j]
    reached /= count
    # Where clipping moved the mean, shrink the values towards the bound that moves it back.
    bound = floor if reached > mean else ceiling
    if reached != bound and np.isfinite(bound):
        shrink = (mean - bound) / (reached - bound)
        for j in range(count):
            out[row, j] = min(max(bound + shrink * (out[row, j] - bound), floor), ceiling)
