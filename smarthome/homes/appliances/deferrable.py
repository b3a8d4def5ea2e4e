"""Loads that have a job to finish inside a window: some may pause, some may not."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cache
from typing import Annotated

import numpy as np
from annotated_types import Len

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import (
    Appliance,
    Chance,
    Grid,
    Now,
    Outcome,
    State,
    on_off_legal,
)
from smarthome.homes.clock import Clock, Window, steps_left
from smarthome.schema import Array, Count, NonNegative, Positive


@dataclass(frozen=True, kw_only=True)
class DeferrableLoad(Appliance):
    """The job comes up in each day's `window`, or once in each episode or day without one.

    Comfort is −penalty for each step of the job that is missing when the window closes.
    """

    penalty: NonNegative
    window: Window | None = None

    @property
    @abstractmethod
    def job_minutes(self) -> int: ...

    @abstractmethod
    def job_kw(self, clock: Clock) -> Array:
        """The power of each step of the job."""

    def job_steps(self, clock: Clock) -> int:
        return -(-self.job_minutes // clock.step_minutes)

    def steps_left(self, now: Now) -> int:
        return steps_left(self.window, now.clock)[now.step]

    @property
    def setting_count(self) -> int:
        return 2

    def check(self, clock: Clock) -> None:
        if self.window:
            self.window.check(clock)
        open_minutes = max(steps_left(self.window, clock)) * clock.step_minutes
        if self.job_minutes > open_minutes:
            raise SmarthomeError(
                f"the job takes {self.job_minutes} minutes, but its "
                f"{'window' if self.window else 'episode'} lasts only {open_minutes}"
            )

    def start(self, rng: np.random.Generator, homes: int, clock: Clock) -> tuple[State, Chance]:
        """The job of a window that is already open has been done."""
        done_steps = (
            self.job_steps(clock) if self.window and self.window.opened_before(clock) else 0
        )
        return {"done_steps": np.full(homes, done_steps), "missed_steps": np.zeros(homes, int)}, {}

    def step(self, state: State, setting: Array, now: Now, chance: Chance) -> Outcome:
        power_kw = self.job_kw(now.clock).take(state["done_steps"], mode="clip") * setting
        done_steps = state["done_steps"] + setting
        missed_steps = np.zeros_like(done_steps)
        if self.steps_left(now) == 1:
            done_steps, missed_steps = missed_steps, self.job_steps(now.clock) - done_steps
        return Outcome(
            {"done_steps": done_steps, "missed_steps": missed_steps},
            power_kw * now.clock.step_hours,
            (-self.penalty * missed_steps,),
        )

    def may_run(self, state: State, now: Now) -> Array:
        return (state["done_steps"] < self.job_steps(now.clock)) & (self.steps_left(now) > 0)

    def rule(self, state: State, now: Now, net_kw: Array) -> Array:
        """As early as it may, but not into a metered step if it can wait."""
        steps_needed = self.job_steps(now.clock) - state["done_steps"]
        waits = now.metered & (self.steps_left(now) > steps_needed)
        return (self.may_run(state, now) & ~waits).astype(int)

    def held_kwh(self, state: State, now: Now) -> Array:
        done_kwh = np.append(0, self.job_kw(now.clock).cumsum() * now.clock.step_hours)
        return done_kwh[state["done_steps"]]

    def sensors(self) -> dict[str, tuple[float, float]]:
        return {"done_share": (0, 1), "started": (0, 1), "slack_hours": (0, 12)}

    def observe(self, state: State, now: Now) -> dict[str, Array | float]:
        done_steps, job_steps = state["done_steps"], self.job_steps(now.clock)
        slack_steps = self.steps_left(now) - (job_steps - done_steps)
        return {
            "done_share": done_steps / job_steps,
            "started": done_steps > 0,
            "slack_hours": slack_steps * now.clock.step_hours,
        }

    def measures(self, states: State) -> dict[str, Array]:
        return {"missed_steps": states["missed_steps"].sum(0)}

    def grid(self, clock: Clock, points: int) -> Grid:
        return Grid("done_steps", np.arange(self.job_steps(clock) + 1))

    def turning_steps(self, clock: Clock) -> Array:
        closed_last_or_open = np.minimum(steps_left(self.window, clock)[: clock.steps], 2)
        return np.flatnonzero(np.diff(closed_last_or_open)) + 1


@dataclass(frozen=True, kw_only=True)
class InterruptibleLoad(DeferrableLoad):
    power_kw: Positive
    duration_minutes: Count

    @property
    def job_minutes(self) -> int:
        return self.duration_minutes

    def settings_kw(self) -> list[float]:
        return [0.0, self.power_kw]

    def job_kw(self, clock: Clock) -> Array:
        return _mean_kw_by_step((self.power_kw,), self.duration_minutes, clock.step_minutes)

    def legal(self, state: State, now: Now) -> Array:
        return on_off_legal(True, self.may_run(state, now))


@dataclass(frozen=True, kw_only=True)
class UninterruptibleLoad(DeferrableLoad):
    """Once started it follows its profile, until that ends or the window closes."""

    profile_kw: Annotated[tuple[NonNegative, ...], Len(1)]
    minutes_per_value: Count

    @property
    def job_minutes(self) -> int:
        return len(self.profile_kw) * self.minutes_per_value

    def job_kw(self, clock: Clock) -> Array:
        return _mean_kw_by_step(self.profile_kw, self.minutes_per_value, clock.step_minutes)

    def legal(self, state: State, now: Now) -> Array:
        may_run = self.may_run(state, now)
        return on_off_legal(~(may_run & (state["done_steps"] > 0)), may_run)


@cache
def _mean_kw_by_step(
    profile_kw: tuple[float, ...], minutes_per_value: int, step_minutes: int
) -> Array:
    by_minute = np.repeat(np.asarray(profile_kw, dtype=float), minutes_per_value)
    return np.pad(by_minute, (0, -len(by_minute) % step_minutes)).reshape(-1, step_minutes).mean(1)
