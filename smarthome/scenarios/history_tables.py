"""The running statistics of one series, from which `history` forecasts it.

Row i of a table uses the rows up to i. The few columns that also use the hours after it are read
only once those hours have passed.
"""

import numpy as np

from smarthome.scenarios import history_kernels as k
from smarthome.scenarios.history_kernels import Tables, running_floor, running_mean
from smarthome.scenarios.history_priors import SeriesPrior
from smarthome.schema import Array

# The weight of the newest day (or week) in the running means for a time of day.
USUAL_RATE, SLOW_RATE, SPREAD_RATE, WEEKEND_RATE, WEEKDAY_RATE = 0.15, 0.06, 0.05, 0.03, 0.1
BOUND_DAYS, FLOOR_SHARE, CEILING_SHARE = 14, 0.7, 1.05
SPIKE_DEVIATIONS, FLOOR_DEVIATIONS = 8, 2
LARGEST_VALUE = 1e12  # anything larger is a fault of the meter, and counts as a gap
PADDING_DAYS = 28  # whole weeks of rows before the data, so that every look back finds one


def tabulate(values: Array, prior: SeriesPrior, minutes: Array, step_minutes: int) -> Tables:
    """`minutes` is the wall clock since 1970, for each value and on to the end of the horizon."""
    day = 1440 // step_minutes
    observed = np.where(np.abs(values) < LARGEST_VALUE, values, np.nan).astype(float)
    if prior.sunlit:
        observed = np.maximum(observed, 0)
    position = _positions(minutes // step_minutes, day, prior.follows_people)
    generic = prior.generic((np.arange(day) + 0.5) * 24 / day)
    lasting = np.exp(-step_minutes / 60 / prior.fade_hours)
    columns = _columns(_placed(observed, position), prior, generic, lasting)
    fade = lasting ** np.arange(len(position) - len(values) + 1)
    return Tables(observed, position, *columns, generic, fade)


def add_peers(tables: list[Tables]) -> None:
    """Tells each of several series of one kind how unusual the others have been."""
    total = sum(each.recent[:, k.SCORE_HOURS] for each in tables)
    for each in tables:
        each.recent[:, k.PEERS] = (total - each.recent[:, k.SCORE_HOURS]) / max(len(tables) - 1, 1)


def _positions(wall: Array, day: int, follows_clock: bool) -> Array:
    steady = wall[0] + np.arange(len(wall))
    monday = wall[0] - (wall[0] + 3 * day) % (7 * day)  # 1970 began on a Thursday
    shift = (wall - steady + day // 2) % day - day // 2 if follows_clock else 0
    return (steady + shift - monday + PADDING_DAYS * day).astype(np.int32)


def _placed(observed: Array, position: Array) -> Array:
    """The values by position. A skipped hour is a gap, and of a repeated one the first counts."""
    known = position[: len(observed)]
    new = np.diff(np.maximum.accumulate(known), prepend=-1) > 0
    series = np.full(known.max() + 1, np.nan)
    series[known[new]] = observed[new]
    return series


def _columns(
    raw: Array, prior: SeriesPrior, generic: Array, lasting: float
) -> tuple[Array, Array, Array]:
    """The `filled`, `slots` and `recent` of a series."""
    day = len(generic)
    series = _without_spikes(raw, day) if prior.spiky else raw
    gain, offset = (np.resize(generic[:, column], len(raw)) for column in (k.GAIN, k.OFFSET))
    slots = np.zeros((len(raw), k.SLOT_COLUMNS), np.float32)
    recent = np.zeros((len(raw), k.RECENT_COLUMNS), np.float32)
    recent[:, k.SIZE] = size = _size(series - offset, gain, prior.size, day)
    recent[:, k.FLOOR] = floor = _floor(series, prior, day)
    slots[:, k.CEILING] = ceiling = _ceiling(series, gain, day) if prior.sunlit else np.inf
    slots[:, k.USUAL] = usual = running_mean(series, USUAL_RATE, day)

    # An anomaly is a departure from what was usual the day before, or else from the generic day.
    learned = _earlier(usual, day)
    expected = np.where(np.isnan(learned), gain * size + offset, learned)
    bridged = _bridged(series - expected, lasting)
    filled = np.where(np.isnan(series), np.clip(expected + bridged, floor, ceiling), series)
    slots[:, k.SPREAD] = spread = _spread(series - expected, day)

    slots[:, k.LATEST] = np.nan_to_num(filled - usual)
    slots[:, k.SLOW] = np.nan_to_num(running_mean(raw, SLOW_RATE, day) - usual)  # with the spikes
    slots[:, k.AROUND_LATEST] = _around(filled - usual, k.WIDE_HOURS * day // 24)
    slots[:, k.AROUND_USUAL] = _around(usual, day // 24, less=usual)
    if prior.follows_people:
        _add_week(slots, series - learned, day)
    recent[:, k.LEVEL] = _over(12, np.where(np.isnan(usual), np.nan, filled), day)
    _add_anomalies(recent, bridged, _earlier(spread, day, 0.0), day)
    return filled.astype(np.float32), slots, recent


def _without_spikes(series: Array, day: int) -> Array:
    """Clips each value to some mean deviations from the level of the day before it."""
    clipped = series
    for _ in range(2):  # the second pass measures the deviations without the spikes
        level = _over(24, clipped, day)
        reach = SPIKE_DEVIATIONS * _over(24 * BOUND_DAYS, np.abs(clipped - level), day)
        clipped = np.clip(series, level - reach, level + reach)
    return clipped


def _size(series: Array, gain: Array, prior_size: float, day: int) -> Array:
    """The least-squares multiple of the generic day; the prior's while there has been no sun."""
    product = _over(24, series * gain, day)
    weight = _over(24, np.where(np.isnan(series), np.nan, gain**2), day)
    doubt = np.maximum(0.1 - weight, 0)
    return np.nan_to_num((product + doubt * prior_size) / (weight + doubt), nan=prior_size)


def _floor(series: Array, prior: SeriesPrior, day: int) -> Array | float:
    """Somewhat under the lowest recent load or price; zero for the sun."""
    if not prior.has_floor:
        return -np.inf
    lowest = running_floor(series, 1 / (BOUND_DAYS * day))
    if prior.spiky:
        deviation = _over(24 * BOUND_DAYS, np.abs(series - _over(24, series, day)), day)
        return lowest - FLOOR_DEVIATIONS * np.nan_to_num(deviation)
    return 0.0 if prior.sunlit else np.minimum(lowest, FLOOR_SHARE * lowest)


def _ceiling(series: Array, gain: Array, day: int) -> Array:
    """A little over the most sun that this time of day has had lately, so zero at night."""
    most = last = running_mean(series, 1.0, day)
    for back in range(1, BOUND_DAYS):
        most = np.fmax(most, _earlier(last, back * day))
    young = np.isnan(_earlier(last, 5 * day))  # a few dull days say little of a clear one
    daylight = np.where(np.isnan(most), gain, most) > 0
    return np.where(daylight, np.where(young, np.inf, CEILING_SHARE * most), 0)


def _spread(anomaly: Array, day: int) -> Array:
    """The mean size of the anomalies at this time of day."""
    size = np.where(np.isnan(anomaly), np.nan, _over(0.5, np.abs(anomaly), day))
    return np.nan_to_num(running_mean(size, SPREAD_RATE, day))


def _add_week(slots: Array, anomaly: Array, day: int) -> None:
    """What weekends, and each day of the week, add. Both grow from zero with the evidence."""
    weekend = np.where(np.arange(len(anomaly)) // day % 7 >= 5, 5 / 7, -2 / 7)
    variance = 10 / 49  # of `weekend`
    evidence = 0.8 * np.nan_to_num(anomaly) + 0.2 * _around(anomaly, day // 24)
    slots[:, k.WEEKEND] = running_mean(evidence * weekend, WEEKEND_RATE, day) / variance
    slots[:, k.WEEKDAY] = running_mean(evidence, WEEKDAY_RATE, 7 * day)


def _add_anomalies(recent: Array, anomaly: Array, spread: Array, day: int) -> None:
    """Recent anomalies as they are, and as scores: in spreads of their time of day."""
    size = np.abs(anomaly)
    least = 0.1 * (_over(7 * 24, size, day) + _over(3, size, day)) + 1e-12  # bounds the scores
    for column, hours in ((k.ANOMALY, 0), (k.HOUR, 1), (k.HOURS, 8)):
        recent[:, column] = _over(hours, anomaly, day)
    for column, hours in ((k.SCORE, 0), (k.SCORE_HOURS, 5), (k.SCORE_DAY, 24)):
        recent[:, column] = _over(hours, anomaly, day) / (_over(hours, spread, day) + least)


def _over(hours: float, values: Array, day: int) -> Array:
    """The running mean whose values are `hours` old on average."""
    return running_mean(values, 1 / (1 + hours * day / 24), 1)


def _bridged(anomaly: Array, lasting: float) -> Array:
    """In a gap, the last anomaly fades."""
    steps = np.arange(len(anomaly))
    last = np.maximum.accumulate(np.where(np.isnan(anomaly), 0, steps))
    return np.nan_to_num(anomaly[last]) * lasting ** (steps - last)


def _earlier(values: Array, steps: int, fill: float = np.nan) -> Array:
    return np.concatenate([np.full(steps, fill), values])[: len(values)]


def _around(values: Array, reach: int, less: Array | None = None) -> Array:
    """The mean of the `reach` rows before and after each row, less `less`. A gap counts as zero."""
    neighbours = np.ones(2 * reach + 1)
    neighbours[reach] = 0
    total = np.convolve(np.pad(np.nan_to_num(values), reach), neighbours, "valid")
    if less is not None:
        seen = np.convolve(np.pad(~np.isnan(values), reach), neighbours, "valid")
        total = np.nan_to_num(total - seen * less)
    return total / (2 * reach)
