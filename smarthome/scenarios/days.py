"""Cuts dated series into episodes, and keeps the training days apart from the held-out ones."""

from dataclasses import dataclass, replace
from datetime import date, timedelta, tzinfo
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import LOCAL_MINUTE
from smarthome.homes.clock import Clock
from smarthome.homes.episodes import TIMELINE_STEP
from smarthome.scenarios.forecaster import USUAL_PRICE
from smarthome.scenarios.timeline import Timeline, read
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
    timeline: Timeline
    whole_days: Array  # [days, 2]: the first and end step of each day without a gap
    span_start_time: Array  # UTC, of the first of those

    def summary(self) -> dict[str, Any]:
        return {
            "first_day": str(self.first),
            "last_day": str(self.last),
            "start_days": max(len(self.start_time), len(self.whole_days)),
        }


class StepGrid:
    """The series on one grid of the home's steps, from the first day's midnight."""

    def __init__(
        self,
        clock: Clock,
        look_ahead_steps: int,
        series: dict[str, Signal],
        zone: tzinfo,
        first: date,
        last: date,
    ) -> None:
        self.clock, self.look_ahead_steps, self.zone = clock, look_ahead_steps, zone
        self.step = pd.Timedelta(minutes=clock.step_minutes)
        self.origin = self._at(pd.DatetimeIndex([first]), 0)[0]
        self.steps = self._index(last + ONE_DAY)
        self.values: dict[str, Array] = {}
        self.filled_steps: dict[str, int] = {}
        for name, signal in series.items():
            self.values[name], filled = signal.on_grid(self.origin, clock.step_minutes, self.steps)
            self.filled_steps[name] = int(filled.sum())

    def on_grid(self, signal: Signal) -> Array:
        return signal.on_grid(self.origin, self.clock.step_minutes, self.steps)[0]

    def timeline(self) -> Timeline:
        horizon_steps = self.look_ahead_steps + (0 if self.clock.carries_over else self.clock.steps)
        times = pd.date_range(self.origin, periods=self.steps + horizon_steps, freq=self.step)
        local = times.tz_convert(self.zone).tz_localize(None).to_numpy().astype("datetime64[m]")
        return Timeline(
            series=dict(self.values),
            local_minute=local.astype(np.int64),
            horizon_steps=horizon_steps,
            step_minutes=self.clock.step_minutes,
        )

    def midpoints(self, steps: int) -> Array:
        """UTC, for the first so many steps."""
        return self._utc(np.arange(steps)) + np.timedelta64(30 * self.clock.step_minutes, "s")

    def _utc(self, steps: Array) -> Array:
        origin = self.origin.tz_convert(None).to_datetime64().astype("datetime64[s]")
        return origin + steps * np.timedelta64(self.clock.step_minutes, "m")

    def _at(self, dates: pd.DatetimeIndex, hour: int) -> pd.DatetimeIndex:
        local = (dates + pd.Timedelta(hours=hour)).tz_localize(
            self.zone, ambiguous=np.ones(len(dates), dtype=bool), nonexistent="shift_forward"
        )
        return local.tz_convert("UTC")

    def _index(self, day: date) -> int:
        return (self._at(pd.DatetimeIndex([day]), 0)[0] - self.origin) // self.step


class Calendar(StepGrid):
    """The days that the series have in common."""

    def __init__(
        self,
        clock: Clock,
        look_ahead_steps: int,
        series: dict[str, Signal],
        zone: tzinfo,
        days: DayRange,
    ) -> None:
        """`days` are those to take if no series has dates."""
        first, last = common_days(series, zone, days)
        super().__init__(clock, look_ahead_steps, series, zone, first, last)
        gaps = np.zeros(self.steps, dtype=bool)
        for name in self.values.keys() - {"day_ahead"}:
            gaps |= np.isnan(self.values[name])
        self._gaps_before = np.append(0, gaps.cumsum())

        dates = pd.date_range(first, last + ONE_DAY)
        edges = ((self._at(dates, clock.start_hour) - self.origin) // self.step).to_numpy()
        dates, starts = dates[:-1], edges[:-1]
        day_steps = np.diff(edges) if clock.carries_over else min(clock.steps, clock.steps_in(24))
        whole = self._is_whole(starts, day_steps)
        if not whole.any():
            raise SmarthomeError(
                f"the data from {first} to {last} has no whole day without a gap of over an hour"
            )
        # Part days at either end are where the data stops, not gaps in it.
        kept = slice(whole.argmax(), len(whole) - whole[::-1].argmax())
        self.dates: list[date] = list(dates.date[kept])
        self.starts = starts[kept]
        self._whole_days = np.column_stack([starts, starts + day_steps])[whole]
        self.days_left_out = [d for d, ok in zip(self.dates, whole[kept], strict=True) if not ok]
        if clock.start_hour + (24 if clock.carries_over else min(clock.episode_hours, 24)) > 24:
            self._last_day = self.dates[-1] + ONE_DAY
        else:
            self._last_day = self.dates[-1]
        blank = [d for d in _stamped_days(series, zone) if not self.dates[0] <= d <= self._last_day]
        self.days_left_out = sorted(self.days_left_out + blank)

    def split(
        self, timeline: Timeline, train: DayRange, held_out: DayRange, held_out_share: float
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
        evaluation = self._pool(eval_first, eval_last, timeline)
        if not len(evaluation.whole_days if self.clock.carries_over else evaluation.start_time):
            raise SmarthomeError(self.too_short("eval", evaluation))
        # Training episodes look ahead and back, and must not see the held-out days even so.
        hidden = {name: values.copy() for name, values in timeline.series.items()}
        for values in hidden.values():
            values[self._index(eval_first) : self._index(eval_last + ONE_DAY)] = np.nan
        return self._pool(train_first, train_last, replace(timeline, series=hidden)), evaluation

    def too_short(self, key: str, pool: DayPool) -> str:
        days = f"({pool.first} to {pool.last}) " if pool.first <= pool.last else ""
        return (
            f"the {key} days {days}hold no whole {self.clock.episode_hours}-hour episode; "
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
        days = max(
            days,
            1 + (self.clock.start_hour > 0)
            if self.clock.carries_over
            else self.clock.calendar_days,
        )
        return max(last - (days - 1) * ONE_DAY, self.dates[0]), last

    def _check(self, key: str, days: DayRange) -> None:
        first, last = self.dates[0], self._last_day
        for end, day in zip(("first_day", "last_day"), days, strict=True):
            if day and not first <= day <= last:
                raise SmarthomeError(
                    f"{key}.{end}={day} is outside the data, whose whole days run from {first} "
                    f"to {last}; the nearest is {min(max(day, first), last)}"
                )

    def _pool(self, first: date, last: date, timeline: Timeline) -> DayPool:
        clock, begin, end = self.clock, self._index(first), self._index(last + ONE_DAY)
        starts = self.starts[
            (self.starts >= begin)
            & (self.starts + clock.steps <= end)
            & self._is_whole(self.starts, clock.steps)
        ]
        rows = np.arange(clock.steps + self.look_ahead_steps)[:, None]
        if clock.carries_over:
            signals, whole_days = timeline.continued(starts + rows), self._whole_days
        else:
            signals, whole_days = self._apart(timeline, starts + rows), self._whole_days[:0]
        # An episode or a training window keeps the clock that it starts on.
        signals[LOCAL_MINUTE] = timeline.local_minute[starts] + rows * clock.step_minutes
        whole_days = whole_days[(whole_days[:, 0] >= begin) & (whole_days[:, 1] <= end)]
        return DayPool(
            *(first, last, self._utc(starts), signals),
            *(timeline, whole_days, self._utc(whole_days[:1, 0])),
        )

    def _apart(self, timeline: Timeline, place: Array) -> dict[str, Array]:
        """The series of separate episodes. Past the end of the data, each holds its last value."""
        signals = timeline.at(place)
        if "price" in signals:
            signals[USUAL_PRICE] = usual = self._usual_price(timeline.series["price"], place)
            published = signals.get("day_ahead", usual)
            signals["day_ahead"] = np.where(np.isnan(published), usual, published)
        held = {name: pd.DataFrame(rows).ffill().to_numpy() for name, rows in signals.items()}
        return held | {TIMELINE_STEP: place}

    def _usual_price(self, price: Array, place: Array) -> Array:
        """The mean price at the same time of day in the week before each episode.

        With no such day, it is the mean of the prices that are known at the episode's start.
        """
        steps_per_day = self.clock.steps_in(24)
        time_of_day = np.arange(steps_per_day)[:, None]
        days_back = np.arange(1, FORECAST_DAYS + 1)[:, None, None]
        past = np.ma.masked_invalid(read(price, place[0] + time_of_day - days_back * steps_per_day))
        profile = past.mean(0).filled(np.nan)
        known = np.nanmean(read(price, place[: self.look_ahead_steps]), axis=0)
        return np.where(np.isnan(profile), known, profile)[np.arange(len(place)) % steps_per_day]

    def _is_whole(self, starts: Array, steps: Array | int) -> Array:
        ends: Array = starts + steps
        gaps = self._gaps_before.take(ends, mode="clip") - self._gaps_before[starts]
        return (ends < len(self._gaps_before)) & (gaps == 0)


def _stamped_days(series: dict[str, Signal], zone: tzinfo) -> list[date]:
    """The whole days that every dated series has rows for, even if they are blank."""
    files = (s for name, s in series.items() if name != "day_ahead" and not s.synthetic)
    spans = [signal.stamped for signal in files if not signal.typical_year]
    if not spans:
        return []
    start, end = max(span[0] for span in spans), min(span[1] for span in spans)
    start, end = (time.tz_convert(zone).tz_localize(None) for time in (start, end))
    return list(pd.date_range(start.ceil("D"), end.floor("D") - ONE_DAY).date)


def common_days(series: dict[str, Signal], zone: tzinfo, otherwise: DayRange) -> tuple[date, date]:
    """The first and last date that all dated series touch. Typical years have no dates."""
    spans = {
        name: (signal.start.tz_convert(zone), signal.end.tz_convert(zone) - pd.Timedelta(seconds=1))
        for name, signal in series.items()
        if not signal.typical_year and name != "day_ahead"
    }
    if not spans:
        return otherwise.first or date(TYPICAL_YEAR, 1, 1), otherwise.last or date(
            TYPICAL_YEAR, 12, 31
        )
    start, end = max(s for s, _ in spans.values()), min(e for _, e in spans.values())
    if start > end:
        covered = "; ".join(f"{name} {s.date()} to {e.date()}" for name, (s, e) in spans.items())
        advice = ". weather.typical_year=true makes it answer for any year" * ("outdoor_c" in spans)
        raise SmarthomeError(f"the series have no day in common: {covered}{advice}")
    return start.date(), end.date()
