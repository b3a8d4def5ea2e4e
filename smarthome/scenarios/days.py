"""Cuts dated series into episodes, and keeps the training days apart from the held-out ones."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta, tzinfo
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smarthome.elastic.home import ElasticHome
from smarthome.errors import SmarthomeError
from smarthome.homes.home import Home
from smarthome.schema import Array
from smarthome.signals.signal import Signal

ONE_DAY = timedelta(days=1)
TYPICAL_YEAR = 2019  # any year without 29 February gives a typical year its dates
FORECAST_DAYS = 7


class DayRange(NamedTuple):
    """Inclusive. An end left at None is chosen from the data."""

    first: date | None = None
    last: date | None = None


@dataclass(frozen=True)
class DayPool:
    first: date
    last: date
    start_time: Array  # UTC, of each possible episode
    signals: dict[str, Array]  # [signal steps, episodes]

    def summary(self) -> dict[str, Any]:
        return {
            "first_day": str(self.first),
            "last_day": str(self.last),
            "start_days": len(self.start_time),
        }


class Calendar:
    """The series on one grid of the home's steps, over the days that they have in common."""

    def __init__(
        self,
        home: Home | ElasticHome,
        series: dict[str, Signal],
        zone: tzinfo,
        years: Sequence[int] = (),
    ) -> None:
        self.home, self.zone = home, zone
        self.step = pd.Timedelta(minutes=home.clock.step_minutes)
        first, last = common_days(series, zone, years)
        self.origin = self._at(pd.DatetimeIndex([first]), 0)[0]
        steps = self._index(last + ONE_DAY)
        self.values: dict[str, Array] = {}
        self.filled_steps: dict[str, int] = {}
        for name, signal in series.items():
            self.values[name], filled = signal.on_grid(self.origin, home.clock.step_minutes, steps)
            self.filled_steps[name] = int(filled.sum())
        needed = [values for name, values in self.values.items() if name != "day_ahead"]
        self._gaps_before = np.concatenate([[0], np.isnan(needed).any(0).cumsum()])

        dates = pd.date_range(first, last)
        starts = ((self._at(dates, home.clock.start_hour) - self.origin) // self.step).to_numpy()
        whole = self._is_whole(starts, min(home.clock.steps, home.clock.steps_in(24)))
        if not whole.any():
            raise SmarthomeError(
                f"the data from {first} to {last} has no whole day without a gap of over an hour"
            )
        # Part days at either end are where the data stops, not gaps in it.
        kept = slice(whole.argmax(), len(whole) - whole[::-1].argmax())
        self.dates: list[date] = list(dates.date[kept])
        self.starts = starts[kept]
        self.days_left_out = [d for d, ok in zip(self.dates, whole[kept], strict=True) if not ok]
        if home.clock.start_hour + min(home.clock.episode_hours, 24) > 24:
            self._last_day = self.dates[-1] + ONE_DAY
        else:
            self._last_day = self.dates[-1]

    def split(
        self, train: DayRange, held_out: DayRange, held_out_share: float
    ) -> tuple[DayPool, DayPool]:
        """The training pool, which may be empty, and the held-out pool."""
        for key, days in (("train", train), ("eval", held_out)):
            self._check(key, days)
        eval_first, eval_last = self._held_out_days(train, held_out, held_out_share)
        after = train.first > eval_last if train.first else eval_first == self.dates[0]
        train_first = train.first or (eval_last + ONE_DAY if after else self.dates[0])
        train_last = train.last or (self._last_day if after else eval_first - ONE_DAY)
        if train_first <= eval_last and eval_first <= train_last:
            raise SmarthomeError(
                f"the training days ({train_first} to {train_last}) overlap the evaluation days "
                f"({eval_first} to {eval_last}); set train.last_day={eval_first - ONE_DAY} or "
                "earlier, or move the evaluation days"
            )
        evaluation = self._pool(eval_first, eval_last, self.values)
        if not len(evaluation.start_time):
            raise SmarthomeError(self.too_short("eval", evaluation))
        # Training episodes look ahead and back, and must not see the held-out days even so.
        hidden = {name: values.copy() for name, values in self.values.items()}
        for values in hidden.values():
            values[self._index(eval_first) : self._index(eval_last + ONE_DAY)] = np.nan
        return self._pool(train_first, train_last, hidden), evaluation

    def too_short(self, key: str, pool: DayPool) -> str:
        days = f"({pool.first} to {pool.last}) " if pool.first <= pool.last else ""
        return (
            f"the {key} days {days}hold no whole {self.home.clock.episode_hours}-hour episode; "
            f"the data covers {self.dates[0]} to {self._last_day} with "
            f"{len(self.days_left_out)} days left out for gaps. "
            f"Widen {key}.first_day and {key}.last_day"
        )

    def _held_out_days(self, train: DayRange, given: DayRange, share: float) -> tuple[date, date]:
        last = given.last or self._last_day
        if given.first:
            return given.first, last
        if train.last and train.last < last:
            return train.last + ONE_DAY, last
        days = round(share * ((last - self.dates[0]).days + 1))
        days = max(days, self.home.clock.calendar_days)
        return max(last - (days - 1) * ONE_DAY, self.dates[0]), last

    def _check(self, key: str, days: DayRange) -> None:
        first, last = self.dates[0], self._last_day
        for end, day in zip(("first_day", "last_day"), days, strict=True):
            if day and not first <= day <= last:
                raise SmarthomeError(
                    f"{key}.{end}={day} is outside the data, whose whole days run from {first} "
                    f"to {last}; the nearest is {min(max(day, first), last)}"
                )

    def _pool(self, first: date, last: date, values: dict[str, Array]) -> DayPool:
        steps = self.home.clock.steps
        starts = self.starts[
            (self.starts >= self._index(first))
            & (self.starts + steps <= self._index(last + ONE_DAY))
            & self._is_whole(self.starts, steps)
        ]
        rows = np.arange(self.home.signal_steps)[:, None]
        signals = {name: _read(series, starts + rows) for name, series in values.items()}
        if "price" in signals:
            guess = self._forecast_from_past(values["price"], starts)
            published = signals.get("day_ahead", guess)
            signals["day_ahead"] = np.where(np.isnan(published), guess, published)
        # Only the look-ahead past an episode's end can lack data. It holds the last value.
        signals = {name: pd.DataFrame(rows).ffill().to_numpy() for name, rows in signals.items()}
        origin = self.origin.tz_convert(None).to_datetime64().astype("datetime64[s]")
        start_time = origin + starts * np.timedelta64(self.home.clock.step_minutes, "m")
        return DayPool(first, last, start_time, signals)

    def _forecast_from_past(self, price: Array, starts: Array) -> Array:
        """The mean price at the same time of day in the week before each episode.

        With no such day, it is the mean of the prices that are known at the episode's start.
        """
        steps_per_day = self.home.clock.steps_in(24)
        time_of_day = np.arange(steps_per_day)[:, None]
        days_back = np.arange(1, FORECAST_DAYS + 1)[:, None, None]
        past = np.ma.masked_invalid(_read(price, starts + time_of_day - days_back * steps_per_day))
        known = _read(price, starts + np.arange(self.home.known_price_steps)[:, None])
        profile = past.mean(0).filled(np.nan)
        profile = np.where(np.isnan(profile), np.nanmean(known, axis=0), profile)
        return profile[np.arange(self.home.signal_steps) % steps_per_day]

    def _is_whole(self, starts: Array, steps: int) -> Array:
        ends = starts + steps
        gaps = self._gaps_before.take(ends, mode="clip") - self._gaps_before[starts]
        return (ends < len(self._gaps_before)) & (gaps == 0)

    def _at(self, dates: pd.DatetimeIndex, hour: int) -> pd.DatetimeIndex:
        local = (dates + pd.Timedelta(hours=hour)).tz_localize(
            self.zone, ambiguous=np.ones(len(dates), dtype=bool), nonexistent="shift_forward"
        )
        return local.tz_convert("UTC")

    def _index(self, day: date) -> int:
        return (self._at(pd.DatetimeIndex([day]), 0)[0] - self.origin) // self.step


def common_days(
    series: dict[str, Signal], zone: tzinfo, years: Sequence[int] = ()
) -> tuple[date, date]:
    """The first and last date that all dated series touch. Typical years alone cover `years`."""
    spans = {
        name: (signal.start.tz_convert(zone), signal.end.tz_convert(zone) - pd.Timedelta(seconds=1))
        for name, signal in series.items()
        if not signal.typical_year and name != "day_ahead"
    }
    if not spans:
        years = years or [TYPICAL_YEAR]
        return date(min(years), 1, 1), date(max(years), 12, 31)
    start, end = max(s for s, _ in spans.values()), min(e for _, e in spans.values())
    if start > end:
        covered = "; ".join(f"{name} {s.date()} to {e.date()}" for name, (s, e) in spans.items())
        raise SmarthomeError(f"the series have no day in common: {covered}")
    return start.date(), end.date()


def _read(values: Array, index: Array) -> Array:
    """NaN outside the series."""
    return np.where((index >= 0) & (index < len(values)), values.take(index, mode="clip"), np.nan)
