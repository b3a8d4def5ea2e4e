"""Forecasts of load, sun, temperature and prices from their own past.

The mean is the usual value at the target's time of day (a running mean over about a week), plus a
linear correction from 17 features:

- the present value, the recent level, and anomalies (departures from the usual) over the last
  step, hour and hours, both as they are and in proportion to the spread at the target's time;
- the latest day's anomaly at and around that time, a slower running mean, and the usual values of
  the neighbouring hours;
- what weekends and this day of the week have added;
- an analogue: what followed on those of the last 24 days whose last hours were most like today's;
- for a load, the anomalies of the other loads, if there are any.

Each series has a ridge regression for each of some leads, interpolated between them. It is refitted
every day on sums that forget over 200 days. Load and price keep to the wall clock, while sun and
temperature ignore clock changes. Price spikes are clipped before they enter the fast means. The
sun stays under the most that its time of day has had in two weeks, so it is zero at night.

The prior (`history_priors`) has two parts. On the first day, and for a time of day that has never
been seen, the forecast is a generic day for the kind, sized to the values so far, plus the present
departure from it, fading. And the regressions start from, and are drawn towards, stated
coefficients that count as about 12 days of data.

A scenario is the mean plus the errors that this forecaster made from the same time on one earlier
day: the same day for every series, so errors keep their ties in time and between series. They are
rescaled to today's spread, kept within bounds, and centred on the mean. Until there are enough
such days, a fixed autoregressive noise stands in for the missing ones.
"""

from collections.abc import Iterable, Mapping
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from smarthome.scenarios.history_priors import PRIORS
from smarthome.schema import Array

if TYPE_CHECKING:
    from smarthome.scenarios.history_kernels import Coefficients, Tables


class History:
    """Forecasts made at index t use the values up to and including t, and nothing later.

    `series` are [T], with NaN in gaps. `kinds` are "load", "solar", "temperature" or "price".
    `local_time` is the wall clock, [T + horizon_steps]. Nothing is fitted until the first forecast.
    """

    def __init__(
        self,
        series: Mapping[str, Array],
        kinds: Mapping[str, str],
        local_time: Array,
        step_minutes: int,
        horizon_steps: int,
    ) -> None:
        self._series = {name: np.asarray(values) for name, values in series.items()}
        self._priors = {name: PRIORS[kinds[name]] for name in series}
        self._loads = [name for name in series if kinds[name] == "load"]
        self._length = max(map(len, series.values()), default=len(local_time) - horizon_steps)
        if len(local_time) < self._length + horizon_steps:
            raise ValueError("local_time must run on to the end of the last step's horizon")
        if any(len(values) != self._length for values in series.values()):
            raise ValueError("the series must be equally long")
        self._local_time = local_time[: self._length + horizon_steps]
        self._step_minutes, self._horizon = step_minutes, horizon_steps
        self._noises: dict[int, dict[str, Array]] = {}
        self.fits: dict[str, Coefficients] = {}  # another's serve as far as its days are the same

    def mean(self, at: Array, steps: int, names: Iterable[str] = ()) -> dict[str, Array]:
        """The expected values, each [steps, len(at)]; row k is for index `at + k`."""
        at = np.array(at, dtype=np.int64)
        self._check(at.min(initial=0), at.max(initial=0), steps)
        return {
            name: self._kernels.forecast(*self._models[name], at, steps)[0].T
            for name in names or self._series
        }

    def scenarios(
        self, at: int, steps: int, count: int, names: Iterable[str] = ()
    ) -> dict[str, Array]:
        """Equally likely paths, each [steps, count]; a column is one future of all the series."""
        self._check(at, at, steps)
        if count < 1:
            raise ValueError(f"cannot make {count} scenarios")
        day = 1440 // self._step_minutes
        origins = self._kernels.earlier_days(self._seen, int(at), count, day, self._horizon)
        if count not in self._noises:
            self._noises[count] = {name: self._noise(name, count) for name in self._series}
        return {
            name: self._kernels.paths(
                *self._models[name], origins, steps, self._noises[count][name]
            )
            for name in names or self._series
        }

    def _check(self, first: int, last: int, steps: int) -> None:
        # The kernels do not check their indices.
        if first < 0 or last >= self._length or not 0 < steps <= self._horizon + 1:
            raise IndexError(
                f"cannot forecast {steps} steps from {first if first < 0 else last}: "
                f"the history has {self._length} steps and a horizon of {self._horizon}"
            )

    @property
    def _kernels(self) -> ModuleType:
        from smarthome.scenarios import history_kernels  # brings in numba

        return history_kernels

    @cached_property
    def _models(self) -> dict[str, tuple["Tables", "Coefficients"]]:
        from smarthome.scenarios.history_fit import fit
        from smarthome.scenarios.history_tables import add_peers, tabulate

        minutes = self._local_time.astype("datetime64[m]").astype(np.int64)
        tables = {
            name: tabulate(values, self._priors[name], minutes, self._step_minutes)
            for name, values in self._series.items()
        }
        add_peers([tables[name] for name in self._loads])
        self.fits = self.fits or {name: fit(it, self._priors[name]) for name, it in tables.items()}
        return {name: (each, self.fits[name]) for name, each in tables.items()}

    @cached_property
    def _seen(self) -> Array:
        seen = np.zeros(self._length, bool)
        for values in self._series.values():
            seen |= np.isfinite(values)
        return seen

    def _noise(self, name: str, count: int) -> Array:
        """Errors as the prior expects them, in spreads: a first-order autoregression from zero."""
        fade = self._models[name][0].fade
        shocks = np.random.default_rng(list(name.encode())).standard_normal((len(fade), count))
        noise = np.zeros_like(shocks)
        for lead in range(1, len(fade)):
            noise[lead] = fade[1] * noise[lead - 1] + np.sqrt(1 - fade[1] ** 2) * shocks[lead]
        return noise * np.sqrt(np.pi / 2)  # a spread is a mean absolute error
