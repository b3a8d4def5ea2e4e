"""The two loops over time, compiled: a fit runs each of them thousands of times."""

import numpy as np
from numba import njit

from smarthome.schema import Array


@njit(cache=True)
def filter_states(
    a: Array, forcing: Array, indoor_c: Array, first: Array, noise: Array, unknown: Array
) -> Array:
    """Kalman's estimate of each row's state, from the readings up to and including that row.

    The model is x' = a x + forcing, and the thermometer reads x[0] with a variance of 1. `noise`
    is each state's variance for a step, and `unknown` is that at first and where forcing is NaN.
    """
    rows, size = forcing.shape
    states = np.empty((rows, size))
    state, gain = first.copy(), np.empty(size)
    covariance, product = np.zeros((size, size)), np.empty((size, size))
    for i in range(size):
        covariance[i, i] = unknown[i]
    for row in range(rows):
        surprise = 0.0
        gain[:] = 0.0
        if not np.isnan(indoor_c[row]):
            surprise = indoor_c[row] - state[0]
            for i in range(size):
                gain[i] = covariance[i, 0] / (covariance[0, 0] + 1.0)
        for i in range(size):
            states[row, i] = state[i] + gain[i] * surprise
        is_known = not np.isnan(forcing[row, 0])
        for i in range(size):
            state[i] = forcing[row, i] if is_known else states[row, i]
            for j in range(size):
                if is_known:
                    state[i] += a[i, j] * states[row, j]
                product[i, j] = 0.0
                for k in range(size):
                    product[i, j] += a[i, k] * (covariance[k, j] - gain[k] * covariance[0, j])
        for i in range(size):
            for j in range(size):
                covariance[i, j] = 0.0
                for k in range(size):
                    covariance[i, j] += product[i, k] * a[j, k]
            covariance[i, i] += noise[i] if is_known else unknown[i]
    return states


@njit(cache=True)
def run_open_loop(a: Array, forcing: Array, states: Array, starts: Array, lengths: Array) -> Array:
    """x[0] after each step of each window, end to end."""
    size = len(a)
    indoor_c, place = np.empty(lengths.sum()), 0
    state, after = np.empty(size), np.empty(size)
    for window, start in enumerate(starts):
        for i in range(size):
            state[i] = states[start, i]
        for row in range(start, start + lengths[window]):
            for i in range(size):
                total = forcing[row, i]
                for j in range(size):
                    total += a[i, j] * state[j]
                after[i] = total
            for i in range(size):
                state[i] = after[i]
            indoor_c[place] = state[0]
            place += 1
    return indoor_c
