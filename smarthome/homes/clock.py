"""The local time of each step, in an episode or in time that runs on."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, ClassVar

import numpy as np
from annotated_types import Ge, Le, Lt

from smarthome.errors import SmarthomeError, suggest
from smarthome.schema import Array, HourOfDay, Settings

MINUTES_PER_DAY = 24 * 60
STEP_MINUTES = (5, 6, 10, 12, 15, 20, 30, 60)
MOST_EPISODE_HOURS = 24 * 31
LOOK_AHEAD_HOURS = MOST_EPISODE_HOURS + 24  # windows are known this far past a running clock's end


@dataclass(frozen=True, kw_only=True)
class Clock(Settings):
    """Every episode starts at `start_hour` and keeps that clock to its end."""

    step_minutes: int = 60
    episode_hours: Annotated[int, Ge(1), Le(MOST_EPISODE_HOURS)] = 24
    start_hour: Annotated[int, Ge(0), Lt(24)] = 0

    carries_over: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.step_minutes not in STEP_MINUTES:
            raise SmarthomeError(
                f"step_minutes={self.step_minutes} must divide an hour and be 5 or more. "
                + suggest(self.step_minutes, STEP_MINUTES)
            )

    @cached_property
    def step_hours(self) -> float:
        return self.step_minutes / 60

    @cached_property
    def steps(self) -> int:
        return self.steps_in(self.episode_hours)

    @property
    def known_steps(self) -> int:
        """How many steps the tables of windows cover."""
        return self.steps + 1

    @property
    def calendar_days(self) -> int:
        """How many dates the steps touch."""
        return math.ceil(self.hours_since_first_midnight(np.array(self.steps)) / 24)

    @property
    def day_starts(self) -> Array:
        """The first step of each stretch that is scored as one episode."""
        return np.zeros(1, dtype=int)

    def day_ends(self, steps: Array) -> Array:
        """Which of these steps end such a stretch."""
        return steps == self.steps - 1

    def running(self) -> "RunningClock":
        return RunningClock(
            step_minutes=self.step_minutes,
            episode_hours=self.episode_hours,
            start_hour=self.start_hour,
        )

    def steps_in(self, hours: float) -> int:
        return round(hours * 60 / self.step_minutes)

    def hours_since_first_midnight(self, steps: Array) -> Array:
        return self.start_hour + steps * self.step_minutes / 60

    def hour(self, step: int) -> float:
        """The hour of the day at which a step starts."""
        return (self.start_hour * 60 + step * self.step_minutes) % MINUTES_PER_DAY / 60

    def by_step(self, hourly: tuple[float, ...], steps: int) -> Array:
        """A profile of 24 hourly values, read off for the first `steps` steps."""
        hours = self.hours_since_first_midnight(np.arange(steps))
        return np.asarray(hourly, dtype=float)[hours.astype(int) % 24]


@dataclass(frozen=True, kw_only=True)
class RunningClock(Clock):
    """A stretch of time that runs on: a training window, or a span that is scored.

    No step is the last, and daily windows recur whatever its edges cut off. Days that the data
    lacks are left out, so the hours go on as if there were none.

    piece_ends: for a span, the number of steps up to each gap in the data and up to its end.
    shifts: each clock change, as its first step and the minutes by which the clock jumps.
    """

    piece_ends: tuple[int, ...] = ()
    shifts: tuple[tuple[int, int], ...] = ()

    carries_over: ClassVar[bool] = True

    @cached_property
    def steps(self) -> int:
        return self.piece_ends[-1] if self.piece_ends else self.steps_in(self.episode_hours)

    @property
    def known_steps(self) -> int:
        return self.steps + self.steps_in(LOOK_AHEAD_HOURS)

    @cached_property
    def day_starts(self) -> Array:
        if not self.piece_ends:
            return np.zeros(1, dtype=int)
        return np.append(0, np.flatnonzero(self.day_ends(np.arange(self.steps - 1))) + 1)

    def day_ends(self, steps: Array) -> Array:
        day, next_day = ((self.latest_hours[s] - self.start_hour) // 24 for s in (steps, steps + 1))
        return next_day > day

    def hours_since_first_midnight(self, steps: Array) -> Array:
        first_steps, minutes = np.array([(0, 0), *self.shifts]).T
        shifted = minutes.cumsum()[np.searchsorted(first_steps[1:], steps, side="right")]
        return self.start_hour + (steps * self.step_minutes + shifted) / 60

    def hour(self, step: int) -> float:
        return float(self._hours[step])

    @cached_property
    def latest_hours(self) -> Array:
        """Hours since the first midnight, which stand still in the hour that autumn repeats."""
        return np.maximum.accumulate(self.hours_since_first_midnight(np.arange(self.known_steps)))

    @cached_property
    def _hours(self) -> Array:
        minutes = np.rint(60 * self.hours_since_first_midnight(np.arange(self.known_steps)))
        return minutes % MINUTES_PER_DAY / 60


@dataclass(frozen=True, kw_only=True)
class Window(Settings):
    """A span of each day. It runs past midnight when it ends before it starts."""

    start_hour: HourOfDay
    end_hour: HourOfDay

    def __post_init__(self) -> None:
        if self.start_hour == self.end_hour:
            raise SmarthomeError("start_hour equals end_hour; for a whole day use 0 and 24")

    @property
    def length_hours(self) -> float:
        return (self.end_hour - self.start_hour) % 24 or 24

    def opened_before(self, clock: Clock) -> bool:
        """Whether the first step falls in an occurrence that began before it."""
        return clock.carries_over and 0 < (clock.hour(0) - self.start_hour) % 24 < self.length_hours

    def spans(self, clock: Clock) -> list[range]:
        """The steps of each occurrence: in an episode, only of those that lie wholly inside it."""
        if isinstance(clock, RunningClock):
            opens = self.start_hour + 24 * np.arange(-1, clock.latest_hours[-1] // 24)
            hours = np.array([opens, opens + self.length_hours]) - clock.step_hours / 2
            edges = np.searchsorted(clock.latest_hours, hours).T.tolist()
            return [range(start, stop) for start, stop in edges if start < stop]
        spans = []
        for day in range(clock.calendar_days):
            opens_hours = 24 * day + self.start_hour - clock.start_hour
            closes_hours = opens_hours + self.length_hours
            span = range(clock.steps_in(opens_hours), clock.steps_in(closes_hours))
            if span and span.start >= 0 and span.stop <= clock.steps:
                spans.append(span)
        return spans

    def check(self, clock: Clock) -> None:
        hours = f"{self.start_hour:g} to {self.end_hour:g}"
        edges = np.array([self.start_hour, self.end_hour]) / clock.step_hours
        if not np.allclose(edges, edges.round(), atol=0.05):
            raise SmarthomeError(
                f"the hours {hours} do not fall on the {clock.step_minutes}-minute steps"
            )
        if not self.spans(clock):
            raise SmarthomeError(
                f"the hours {hours} do not fit inside an episode, which starts at "
                f"{clock.start_hour}:00 and lasts {clock.episode_hours} hours"
            )


@lru_cache(maxsize=1024)
def steps_left(window: Window | None, clock: Clock) -> tuple[int, ...]:
    """For each of the clock's known steps, the steps until the window closes; 0 when closed.

    No window means the whole episode, or each whole day of a running clock.
    """
    if window is None and clock.carries_over:
        window = Window(start_hour=clock.start_hour, end_hour=clock.start_hour + 24)
    left = [0] * clock.known_steps
    for span in window.spans(clock) if window else [range(clock.steps)]:
        left[span.start : span.stop] = range(len(span), 0, -1)
    return tuple(left)
