"""Forecasts of load, sun, temperature and prices from their own past.

The forecast is a running mean for each hour of the day, plus the present departure from it, which
fades. Scenarios add the errors made from the same time of day on earlier days.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_FADE_HOURS = {"load": 2.0, "solar": 2.0, "temperature": 24.0, "price": 2.0}


class History:
    """Forecasts made at index t use the values up to and including t, and nothing later."""

    def __init__(
        self,
        series: Mapping[str, Array],
        kinds: Mapping[str, str],
        local_time: NDArray[np.datetime64],
        step_minutes: int,
        horizon_steps: int,
    ) -> None:
        self._kinds = kinds
        self._step_minutes = step_minutes
        minutes = local_time.astype("datetime64[m]").astype(np.int64)
        self._hour = minutes // 60 % 24
        self._day = (minutes // 1440) - minutes[0] // 1440
        self._fitted = {name: self._fit(values, kinds[name]) for name, values in series.items()}

    def mean(self, at: NDArray[np.int64], steps: int) -> dict[str, Array]:
        """The expected values, each [steps, len(at)]; row k is for index `at + k`."""
        return {name: self._mean(name, np.asarray(at), steps) for name in self._fitted}

    def scenarios(self, at: int, steps: int, count: int) -> dict[str, Array]:
        """Equally likely paths, each [steps, count]; a column is one future of all the series."""
        day = 1440 // self._step_minutes
        origins = at - day * (-(-steps // day) + np.arange(count))
        known, origins = origins >= 0, np.maximum(origins, 0)
        later = np.minimum(origins + np.arange(steps)[:, None], at)
        paths = {}
        for name, (filled, _) in self._fitted.items():
            errors = (filled[later] - self._mean(name, origins, steps)) * known
            paths[name] = self._signed(name, self._mean(name, np.array([at]), steps) + errors)
        return paths

    def _fit(self, values: Array, kind: str) -> tuple[Array, Array]:
        profiles = np.empty((self._day.max() + 1, 24))
        total, weight = np.zeros(24), np.full(24, 1e-9)
        filled = np.array(values, dtype=float)
        edges = np.searchsorted(self._day[: len(values)], np.arange(len(profiles) + 1))
        for day, (start, stop) in enumerate(zip(edges, edges[1:], strict=False)):
            profiles[day] = total / weight
            hours, today = self._hour[start:stop], filled[start:stop]
            seen = np.isfinite(today)
            total = 0.9 * total + np.bincount(hours[seen], today[seen], 24)
            weight = 0.9 * weight + np.bincount(hours[seen], minlength=24) + 1e-9
            today[~seen] = profiles[day, hours[~seen]]
        return filled, profiles

    def _mean(self, name: str, at: NDArray[np.int64], steps: int) -> Array:
        filled, profiles = self._fitted[name]
        ahead = np.arange(steps)[:, None]
        usual = profiles[self._day[at], self._hour[at + ahead]]
        kind = self._kinds[name]
        fade = np.exp(-ahead * self._step_minutes / 60 / _FADE_HOURS[kind])
        mean = usual + fade * (filled[at] - usual[0]) * (usual > 0 if kind == "solar" else 1)
        mean[0] = filled[at]
        return self._signed(name, mean)

    def _signed(self, name: str, values: Array) -> Array:
        return np.maximum(values, 0) if self._kinds[name] in ("load", "solar") else values
