"""What the policy reads at each step: a summary of each home's recent past and of its forecast."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from smarthome.agents.base import Forecasts, Problem
from smarthome.homes.appliances.base import Now
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE
from smarthome.homes.grid import CARBON
from smarthome.homes.home import HOME
from smarthome.schema import Array

DAYS = 14
LATER_HOURS = (2, 3, 4, 6, 9, 12, 18, 24)  # where the stretches after the present step end
# Places among the summaries of a series. Each grows in proportion to the series.
EXPECTED, LATEST, BEFORE_LATEST, LOW, MEDIAN, HIGH, DAYS_MEAN = 0, 9, 10, 13, 14, 15, 19
SUMMARIES, SHARED = 23, 18


class Inputs(NamedTuple):
    flows_kw: Array  # [homes, load and solar, SUMMARIES]
    shared: Array  # [homes, SHARED]: the time, and weighted prices as shares of the usual one


def load_and_solar_kw(signals: Mapping[str, Array]) -> Array:
    """With one more axis, last."""
    nothing = np.zeros(signals[IMPORT_PRICE].shape)
    solar_kw = signals.get("solar_kw", nothing)
    return np.stack([signals.get("passive_kw", nothing) + solar_kw, solar_kw], -1)


class Diary:
    """Keeps the readings of the last two weeks. Call `read` once for each step, in order."""

    def __init__(self, problem: Problem, homes: int) -> None:
        self._problem, clock = problem, problem.home.clock
        self._day, self._quarter_day = clock.steps_in(24), clock.steps_in(6)
        self._edges = np.array([0, 1, *map(clock.steps_in, LATER_HOURS)])
        self._past_kw = np.full((DAYS * self._day + 1, homes, 2), np.nan, np.float32)  # a ring
        # How far back the present time of day lies, on each earlier day.
        self._same_time = self._day * np.arange(1, DAYS + 1) - (not problem.home.load_is_measured)
        self._readings, self._expected_kw = 0, np.zeros((homes, 2))

    def read(self, now: Now, forecast: Forecasts, weights: Array) -> Inputs:
        coming = forecast(self._day)
        self._readings += 1
        self._past_kw[self._readings % len(self._past_kw)] = load_and_solar_kw(now.signals)
        flows_kw = self._summaries(self._means(load_and_solar_kw(coming)))
        return Inputs(flows_kw, self._shared(now, coming, weights))

    def _summaries(self, coming_kw: Array) -> Array:
        """What has not been read yet is taken to have been as the present step is expected."""

        def back(steps: Array) -> Array:
            kw = self._past_kw[(self._readings - steps) % len(self._past_kw)]
            return np.where(np.isnan(kw), coming_kw[0], kw)

        day_kw, same_time_kw = back(np.arange(self._day)), back(self._same_time)
        by_size, day_by_size = np.sort(same_time_kw, axis=0), np.sort(day_kw, axis=0)
        rows = [
            *(*coming_kw, *day_kw[:3], same_time_kw[0], *by_size[[1, DAYS // 2, -2]]),
            np.sort(back(self._same_time + 1), axis=0)[DAYS // 2],
            *(day_by_size[0], day_by_size[self._day // 2], day_kw.mean(0), day_by_size[-1]),
            *(day_kw[: self._quarter_day].min(0), self._expected_kw),
        ]
        self._expected_kw = coming_kw[0]
        return np.stack(rows, -1, dtype=np.float32)

    def _shared(self, now: Now, coming: Mapping[str, Array], weights: Array) -> Array:
        home, usual = self._problem.home, self._problem.usual_reward
        shared = np.zeros((SHARED, len(weights)), np.float32)
        angles = 2 * np.pi * now.hour / 24 * np.arange(1, 4)
        shared[:6], shared[6] = np.append(np.sin(angles), np.cos(angles))[:, None], now.weekday >= 5
        weight = weights[:, home.channel_index[HOME, "energy"]] / usual
        shared[7:16] = np.arcsinh(1.5 * (weight * self._means(coming[IMPORT_PRICE]) - 1))
        shared[16] = np.arcsinh(weight * coming[EXPORT_PRICE][0])
        if CARBON in coming:
            weight = weights[:, home.channel_index[HOME, "carbon"]] / usual
            shared[17] = np.arcsinh(weight * home.grid.carbon_cents_per_kg * coming[CARBON][0])
        return shared.T

    def _means(self, coming: Array) -> Array:
        return (np.add.reduceat(coming, self._edges[:-1]).T / np.diff(self._edges)).T
