"""Dated series on one grid of a home's steps, and unbroken spans of their days."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from smarthome.homes.appliances.base import LOCAL_MINUTE
from smarthome.homes.clock import MINUTES_PER_DAY, Clock, RunningClock
from smarthome.homes.district import own_series
from smarthome.homes.episodes import TIMELINE_STEP
from smarthome.schema import Array

if TYPE_CHECKING:
    from smarthome.scenarios.history import History


@dataclass(frozen=True, kw_only=True, eq=False)
class Timeline:
    """A series is [steps], or [steps, listed homes] if each home of a district has its own."""

    series: dict[str, Array]  # by signal name; NaN in gaps, and in the days that are hidden
    kinds: dict[str, str] = field(default_factory=dict)  # of the series that `History` learns
    late: tuple[str, ...] = ()  # those of them whose values are known only after their step
    local_minute: Array  # of each step, and of `horizon_steps` more
    horizon_steps: int
    step_minutes: int
    prices_are_day_ahead: bool = False  # the price series itself is published a day ahead
    given: dict[str, Array] = field(default_factory=dict)  # the user's own forecasts
    sky: dict[str, Array] = field(default_factory=dict)  # the sun's position, as `local_minute`

    @cached_property
    def history(self) -> "History":
        from smarthome.scenarios.history import History

        learned, kinds = {}, {}
        for name, kind in self.kinds.items():
            values = read(self.series[name], np.arange(len(self.series[name])) - self._delay(name))
            for home, column in enumerate(values.reshape(len(values), -1).T):
                learned[self._key(name, home)], kinds[self._key(name, home)] = column, kind
        times = self.local_minute.view("datetime64[m]")
        return History(learned, kinds, times, self.step_minutes, self.horizon_steps)

    def expected(self, name: str, at: Array, homes: Array, steps: int) -> Array:
        """[steps, episodes]: what `history` expects from each episode's step `at` on."""
        delay, means = self._delay(name), np.empty((steps, len(at)))
        for key, columns in self._sharing(name, homes):
            moments, of_episode = _distinct(at[columns])
            made = self.history.mean(moments, steps + delay, [key])[key]
            means[:, columns] = made[delay:, of_episode]
        return means

    def paths(self, name: str, at: Array, homes: Array, steps: int, count: int) -> Array:
        """[steps, episodes, count]: its scenarios."""
        delay, paths = self._delay(name), np.empty((steps, len(at), count))
        for key, columns in self._sharing(name, homes):
            moments, of_episode = _distinct(at[columns])
            made = [self.history.scenarios(it, steps + delay, count, [key])[key] for it in moments]
            paths[:, columns] = np.stack(made, axis=1)[delay:, of_episode]
        return paths

    def _delay(self, name: str) -> int:
        return int(name in self.late)

    def _key(self, name: str, home: int) -> str:
        return name if self.series[name].ndim == 1 else own_series(name, home)

    def _sharing(self, name: str, homes: Array) -> Iterator[tuple[str, Array | slice]]:
        """Each of `history`'s series of this name, with the episodes that it is for."""
        if self.series[name].ndim == 1:
            yield name, slice(None)
            return
        listed = homes % self.series[name].shape[1]
        for home in set(listed.tolist()):
            yield self._key(name, home), np.flatnonzero(listed == home)

    def with_daily_temperature(self, range_c: tuple[float, float]) -> "Timeline":
        """Constant weather: each day draws one outdoor temperature."""
        day = self.local_minute[: -self.horizon_steps] // MINUTES_PER_DAY
        outdoor_c = np.random.default_rng(0).uniform(*range_c, day[-1] - day[0] + 1)[day - day[0]]
        series, kinds = {"outdoor_c": outdoor_c}, {"outdoor_c": "temperature"}
        return replace(self, series=self.series | series, kinds=self.kinds | kinds)

    def span(
        self, days: Array, clock: Clock, look_ahead_steps: int
    ) -> tuple[RunningClock, dict[str, Array]]:
        """The clock and the signals [steps, 1] of `days`, each given by its first and end step."""
        place = np.concatenate([np.arange(*day) for day in days])
        piece_ends = (*(np.flatnonzero(np.diff(place) > 1) + 1).tolist(), len(place))
        place = np.append(place, place[-1] + 1 + np.arange(look_ahead_steps))
        half_day = MINUTES_PER_DAY // 2
        jumps = np.diff(self.local_minute[place]) - self.step_minutes
        jumps = (jumps + half_day) % MINUTES_PER_DAY - half_day  # whole days are gaps
        running = RunningClock(
            step_minutes=clock.step_minutes,
            episode_hours=clock.episode_hours,
            start_hour=clock.start_hour,
            piece_ends=piece_ends,
            shifts=tuple((int(step) + 1, int(jumps[step])) for step in np.flatnonzero(jumps)),
        )
        signals = self.continued(place[:, None])
        return running, signals | {LOCAL_MINUTE: self.local_minute[place, None]}

    def at(self, place: Array) -> dict[str, Array]:
        return {name: read(values, place) for name, values in (self.series | self.sky).items()}

    def continued(self, place: Array) -> dict[str, Array]:
        """The series at steps [steps, episodes]. Where they stop, the day before repeats."""
        signals = self.at(place)
        day_steps = MINUTES_PER_DAY // self.step_minutes
        for name in self.kinds:
            rows = signals[name]
            for step in np.flatnonzero(np.isnan(rows).reshape(len(rows), -1).any(1)):
                before = rows[step - day_steps if step >= day_steps else step - 1]
                rows[step] = np.where(np.isnan(rows[step]), before, rows[step])
        return signals | {TIMELINE_STEP: place}


def read(values: Array, index: Array) -> Array:
    """NaN outside the series."""
    inside = (index >= 0) & (index < len(values))
    return np.where(inside.T, values.take(index, axis=0, mode="clip").T, np.nan).T


def _distinct(at: Array) -> tuple[Array, Array]:
    return (at, np.zeros(1, int)) if len(at) == 1 else np.unique(at, return_inverse=True)
