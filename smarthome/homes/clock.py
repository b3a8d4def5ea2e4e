"""Time inside an episode."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Annotated

import numpy as np
from annotated_types import Ge, Le, Lt

from smarthome.errors import SmarthomeError, suggest
from smarthome.schema import Array, HourOfDay, Settings

MINUTES_PER_DAY = 24 * 60
STEP_MINUTES = (5, 6, 10, 12, 15, 20, 30, 60)
MOST_EPISODE_HOURS = 24 * 31


@dataclass(frozen=True, kw_only=True)
class Clock(Settings):
    """Every episode starts at `start_hour` and keeps that clock to its end."""

    step_minutes: int = 60
    episode_hours: Annotated[int, Ge(1), Le(MOST_EPISODE_HOURS)] = 24
    start_hour: Annotated[int, Ge(0), Lt(24)] = 0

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
    def calendar_days(self) -> int:
        """How many dates an episode touches."""
        return -(-(self.start_hour + self.episode_hours) // 24)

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

    def spans(self, clock: Clock) -> list[range]:
        """The steps of each occurrence that lies wholly inside an episode."""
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


@cache
def steps_left(window: Window | None, clock: Clock) -> tuple[int, ...]:
    """For each step and the episode's end, the steps until the window closes; 0 when closed.

    No window means the whole episode, once.
    """
    left = [0] * (clock.steps + 1)
    for span in window.spans(clock) if window else [range(clock.steps)]:
        left[span.start : span.stop] = range(len(span), 0, -1)
    return tuple(left)
