"""Weights from choices between pairs of days (Bradley and Terry's model).

The odds that day A is chosen are exp(weights · (A's rewards − B's)), but for a few slips.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from smarthome.errors import SmarthomeError
from smarthome.schema import Array

SLIP_SHARE = 0.02  # of answers are taken to be coin tosses, so that no single one rules the fit
# The prior: log weights lie about this far from their mean, which itself is all but free.
LOG_WEIGHT_DEVIATION = 1.0
LOG_SCALE_DEVIATION = 3.0
Z_95 = 1.96


class Choices(NamedTuple):
    a: Array  # [pairs, channels]: day A's unweighted rewards
    b: Array
    chose_a: Array  # 1 or 0; a half for no preference


class Fit(NamedTuple):
    weights: Array  # their geometric mean is 1
    low: Array  # the ends of 95% intervals
    high: Array
    agreement: float  # the share of clear choices that the weights reproduce


def fit_weights(choices: Choices) -> Fit:
    """The most probable weights. Intervals come from the curvature there."""
    gaps = choices.a - choices.b
    clear = gaps.any(1) & (choices.chose_a != 0.5)
    if not clear.any():
        raise SmarthomeError("has no choice between two days that differ, so nothing can be fitted")
    gaps = gaps / np.median(np.abs(gaps[clear]).sum(1))
    count = gaps.shape[1]
    centring = np.eye(count) - 1 / count
    precision = centring / LOG_WEIGHT_DEVIATION**2 + 1 / (count * LOG_SCALE_DEVIATION) ** 2

    def loss(log_weights: Array) -> tuple[float, Array]:
        """Minus the log posterior, and its gradient."""
        p_a, gradients = _probability_of_a(gaps, log_weights)
        log_likelihood = choices.chose_a @ np.log(p_a) + (1 - choices.chose_a) @ np.log1p(-p_a)
        residuals = (p_a - choices.chose_a) / (p_a * (1 - p_a))
        log_prior = -log_weights @ precision @ log_weights / 2
        return -log_prior - log_likelihood, precision @ log_weights + residuals @ gradients

    limits = [(-20, 20)] * count
    log_weights = minimize(loss, np.zeros(count), jac=True, method="L-BFGS-B", bounds=limits).x
    p_a, gradients = _probability_of_a(gaps, log_weights)
    covariance = np.linalg.inv(precision + gradients.T / (p_a * (1 - p_a)) @ gradients)
    spread = np.exp(Z_95 * np.sqrt(np.diag(centring @ covariance @ centring)))
    weights = np.exp(centring @ log_weights)
    agrees = (gaps @ weights > 0) == (choices.chose_a == 1)
    return Fit(weights, weights / spread, weights * spread, float(agrees[clear].mean()))


def _probability_of_a(gaps: Array, log_weights: Array) -> tuple[Array, Array]:
    """[pairs], and its gradients [pairs, channels] with respect to the log weights."""
    worth = gaps * np.exp(log_weights)
    meant = expit(worth.sum(1))
    gradients = (1 - SLIP_SHARE) * (meant * (1 - meant))[:, None] * worth
    return SLIP_SHARE / 2 + (1 - SLIP_SHARE) * meant, gradients


def simulated_choices(
    a: Array, b: Array, hidden: Array, noise: float, rng: np.random.Generator
) -> Choices:
    """Each judgement errs by a logistic draw, whose scale is `noise` times the median margin."""
    margins = (a - b) @ hidden
    errors = noise * np.median(np.abs(margins)) * rng.logistic(size=len(margins))
    return Choices(a, b, (margins + errors > 0).astype(float))
