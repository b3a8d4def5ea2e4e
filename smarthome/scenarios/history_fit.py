"""The daily refit of `history`'s regressions."""

import numpy as np

from smarthome.scenarios.history_kernels import (
    FEATURES,
    Coefficients,
    Tables,
    examples,
    running_mean,
)
from smarthome.scenarios.history_priors import SeriesPrior
from smarthome.schema import Array

KNOTS_MINUTES = (5, 10, 15, 30, *(60 * hours for hours in (1, 2, 3, 5, 8, 12, 17, 21, 40, 80, 160)))
EXAMPLES_A_DAY = 53  # at most; a prime, so that they fall on every part of an hour
MEMORY_DAYS = 200
PRIOR_DAYS = 12
LARGEST_TARGET = 8  # in typical errors: one wild reading must not bend the fit for months


def fit(tables: Tables, prior: SeriesPrior) -> Coefficients:
    """Each day's coefficients, from the examples that ended before that day."""
    day, horizon = len(tables.generic), len(tables.fade) - 1
    leads = [max(1, minutes * day // 1440) for minutes in KNOTS_MINUTES]
    # A day ahead, the present is also the latest value at the target's time: a case of its own.
    knots = np.unique([*leads, day - 1, day, day + 1])
    knots = knots[: np.searchsorted(knots, horizon) + 1]
    by_day = np.zeros((len(tables.observed) // day + 1, len(knots) + 1, FEATURES), np.float32)
    for i, lead in enumerate(knots):
        by_day[0, i] = believed = prior.coefficients_at(lead * 24 / day)
        by_day[1:, i] = _ridge(daily_moments(tables, lead), believed)
    onward, knot = np.modf(np.interp(np.arange(horizon + 1), knots, np.arange(len(knots))))
    return Coefficients(by_day, knot.astype(np.int64), onward.astype(np.float32))


def daily_moments(tables: Tables, lead: int) -> Array:
    """For each whole day, the mean products of the features and the target (which comes last).

    An example is divided by its likely error, so that every season and any unit count alike.
    """
    day = len(tables.generic)
    within = np.unique(np.arange(EXAMPLES_A_DAY) * day // EXAMPLES_A_DAY)
    targets = day * np.arange(len(tables.observed) // day)[:, None] + within
    rows = examples(tables, targets.ravel(), lead)
    rows, spread = rows[:, :-1], rows[:, -1]
    typical = running_mean(np.where(spread > 0, spread, np.nan), 1 / (30 * len(within)), 1)
    variance = np.nan_to_num(typical) ** 2 + 0.6 * np.square(rows[:, :-1]).mean(1) + 1e-12
    rows = rows / np.sqrt(variance)[:, None]
    rows[:, -1] = np.clip(rows[:, -1], -LARGEST_TARGET, LARGEST_TARGET)
    rows = rows.reshape(*targets.shape, FEATURES + 1)
    return rows.transpose(0, 2, 1) @ rows / len(within)


def _ridge(moments: Array, believed: Array) -> Array:
    """Least squares on the days so far, forgetting slowly, drawn towards the prior."""
    sums, days = moments.copy(), moments.any((1, 2)).astype(float)
    for today in range(1, len(sums)):
        kept = 1 - (days[today] > 0) / MEMORY_DAYS  # a gap makes it forget nothing
        sums[today] += kept * sums[today - 1]
        days[today] += kept * days[today - 1]
    # The prior counts for less where errors are small, as a few minutes ahead or on a fixed day.
    residual = np.append(believed, -1)
    error = np.minimum((sums * np.outer(residual, residual)).sum(2).sum(1), sums[:, -1, -1])
    penalty = (PRIOR_DAYS * error / np.maximum(days, 1) + 1e-6)[:, None, None]
    left = sums[:, :-1, :-1] + penalty * np.eye(FEATURES)
    return np.linalg.solve(left, sums[:, :-1, -1:] + penalty * believed[:, None])[..., 0]
