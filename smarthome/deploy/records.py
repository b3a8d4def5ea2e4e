"""A live home's series: those of its files, with the readings that have come in since."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

from smarthome.config.schema import Config
from smarthome.config.series import read_series
from smarthome.config.world import require_sun, series_timeline, settled_hourly
from smarthome.errors import SmarthomeError, suggest
from smarthome.scenarios.days import StepGrid
from smarthome.scenarios.forecaster import PRICES
from smarthome.scenarios.timeline import Timeline
from smarthome.signals.zone_names import parse_timezone

HISTORY_DAYS = 90
STALE_HOURS = 72  # a meter's export is often a day or two behind

Measured = Mapping[str, float | pd.Series]


class Records:
    """The grid is laid once a day, and the forecaster is fitted once a day."""

    _grid: StepGrid
    _timeline: Timeline

    def __init__(self, config: Config) -> None:
        self._config = config
        self._load(date.today())
        self.zone = parse_timezone(self.timezone)
        self.home = settled_hourly(config.home, self._series)
        self._measured: dict[str, dict[pd.Timestamp, float]] = {}
        self._day: date | None = None
        self._fitted_until = 0  # the step before which the forecaster's fit has read the series

    def moment(self, now: Any) -> pd.Timestamp:
        try:
            moment = pd.Timestamp.now("UTC") if now is None else pd.Timestamp(now)
            if moment.tzinfo is None:
                moment = moment.tz_localize(self.zone)
            if not 1901 < moment.year < 2199:
                raise ValueError("it is not between 1902 and 2198")
        except (ValueError, TypeError) as error:
            raise SmarthomeError(
                f"now={now} is not one moment on the clock of {self.timezone} ({error}); "
                "write it as 2027-01-15T17:20, or with its offset"
            ) from None
        return moment.tz_convert(self.zone)

    def at(self, moment: pd.Timestamp, measured: Measured) -> tuple[StepGrid, Timeline]:
        new = {name: self._readings(name, given, moment) for name, given in measured.items()}
        if moment.date() != self._day:
            self._lay(moment.date())
        first_changed = self._grid.steps
        for name, values in new.items():
            self._measured.setdefault(name, {}).update(values)
            first_changed = min(first_changed, self._write(name, values))
        # A day's coefficients come from the days before it.
        day_steps = self.home.clock.steps_in(24)
        today = self._step(moment) // day_steps * day_steps
        if new or today != self._fitted_until:
            fits = self._timeline.history.fits
            self._timeline = replace(self._timeline)  # which forgets its forecaster
            if first_changed >= today == self._fitted_until:
                self._timeline.history.fits = fits
            self._fitted_until = today
        return self._grid, self._timeline

    def check(self, at: int, start: pd.Timestamp) -> None:
        when, grid = f"{start:%Y-%m-%d %H:%M} ({self.timezone})", self._grid
        for name, values in grid.values.items():
            source = self._series[name]
            ends = f"{source.name} ends at {source.end.tz_convert(self.zone):%Y-%m-%d %H:%M}"
            known = np.flatnonzero(~np.isnan(values[: at + 1]))
            if name in PRICES and np.isnan(values[at]):
                if name != "price" or np.isnan(grid.values.get("day_ahead", values)[at]):
                    raise SmarthomeError(
                        f"there is no {name} for {when}: {ends}; add the missing prices"
                    )
            elif name != "day_ahead" and not (
                len(known) and at - known[-1] <= grid.clock.steps_in(STALE_HOURS)
            ):
                raise SmarthomeError(
                    f"the history of {name} is stale: it has nothing in the {STALE_HOURS} hours "
                    f"before {when}, and {ends}; add newer readings"
                )

    def _load(self, day: date) -> None:
        """Synthetic series are made for a year at a time."""
        self._year = day.year
        days = date(day.year, 1, 1) - timedelta(HISTORY_DAYS), date(day.year + 1, 1, 7)
        self._series, self.timezone = read_series(self._config, covering=days)
        require_sun(self._config.home, self._series)

    def _lay(self, day: date) -> None:
        if day.year != self._year and any(signal.synthetic for signal in self._series.values()):
            self._load(day)
        home, days = self.home, (day - timedelta(HISTORY_DAYS), day + timedelta(3))
        grid = StepGrid(home.clock, home.look_ahead_steps, self._series, self.zone, *days)
        # The timeline shares the grid's arrays, so it sees what is written there.
        self._timeline, _ = series_timeline(self._config, grid, self._series, self.timezone)
        self._day, self._grid, self._fitted_until = day, grid, 0
        for name, values in self._measured.items():
            self._measured[name] = {time: it for time, it in values.items() if time >= grid.origin}
            self._write(name, self._measured[name])

    def _readings(
        self, name: str, given: float | pd.Series, moment: pd.Timestamp
    ) -> dict[pd.Timestamp, float]:
        if name not in self._series:
            raise SmarthomeError(
                f"measured: {name} is not a series of this home. {suggest(name, self._series)}"
            )
        pairs = given.items() if isinstance(given, pd.Series) else [(moment, given)]
        try:
            values = {self.moment(time): float(value) for time, value in pairs}
        except (ValueError, TypeError) as error:
            raise SmarthomeError(f"measured: {name} should be numbers ({error})") from None
        return {time: value for time, value in values.items() if np.isfinite(value)}

    def _write(self, name: str, values: Mapping[pd.Timestamp, float]) -> int:
        """Returns the first step that it changed."""
        series, first_changed = self._grid.values[name], self._grid.steps
        for time, value in values.items():
            if 0 <= (step := self._step(time)) < len(series) and series[step] != value:
                series[step], first_changed = value, min(first_changed, step)
        return first_changed

    def _step(self, time: pd.Timestamp) -> int:
        return (time - self._grid.origin) // self._grid.step
