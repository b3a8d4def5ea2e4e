"""Loads that have a job to finish inside a window: some may pause, some may not."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, ClassVar

import numpy as np
from annotated_types import Len
from numpy.lib.stride_tricks import sliding_window_view

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import (
    Appliance,
    Chance,
    Grid,
    Now,
    Outcome,
    State,
    Use,
    on_off_legal,
)
from smarthome.homes.appliances.prospects import PriceOutlook, squashed
from smarthome.homes.clock import Clock, Window, steps_left
from smarthome.schema import Array, Count, NonNegative, Positive

FINER = 100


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

    def comfort_at_risk(self, state: State, now: Now) -> Array:
        steps_needed = self.job_steps(now.clock) - state["done_steps"]
        return self.penalty * (self.may_run(state, now) & (steps_needed >= self.steps_left(now)))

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

    def potential_cents(self, states: State, price: Array, clock: Clock) -> Array:
        job_kwh, done_steps = self.job_kw(clock) * clock.step_hours, states["done_steps"]
        to_do_kwh = np.append(job_kwh[::-1].cumsum()[::-1], 0)[done_steps]
        open_steps = np.array(steps_left(self.window, clock)[: clock.steps + 1])[:, None]
        to_do_steps = len(job_kwh) - done_steps
        lost_steps = np.maximum(to_do_steps - open_steps, 0)
        doable_cents = np.minimum(to_do_kwh * price / np.maximum(to_do_steps, 1), self.penalty)
        cents = self.penalty * lost_steps + doable_cents * (to_do_steps - lost_steps)
        return -cents * (open_steps > 0)

    def _windows(self, name: str, program: Any) -> tuple[Array, Array, Array]:
        """The steps left in the window at each step; each window's last planned step and penalty.

        A window that is still open when scoring ends is never charged for.
        """
        outlook = program.outlook
        left = np.array(steps_left(self.window, program.clock)[outlook.span])
        is_last = np.arange(program.steps) == program.steps - 1
        ends = np.flatnonzero((left == 1) | (is_last & (left > 0)))
        is_due = (left[ends, None] == 1) | (not outlook.is_whole)
        return left, ends, outlook.weight(name, "comfort")[ends] * self.penalty * is_due

    def _hold_work(self, name: str, left: Array, kwh: Any, program: Any) -> None:
        """held = what the job has drawn in a window that is still open at the end"""
        still_open = np.arange(program.steps) + left > program.steps
        drawn_kwh = self.held_kwh(program.outlook.states[name], program.outlook.every_step)
        program.hold(name, still_open @ kwh + program.given(still_open[:1, None] * drawn_kwh))


@dataclass(frozen=True, kw_only=True)
class InterruptibleLoad(DeferrableLoad):
    power_kw: Positive
    duration_minutes: Count

    prospect_names: ClassVar[tuple[str, ...]] = (
        *("below_kth_cheapest", "below_penalty", "below_mean", "spare_steps", "may_run"),
    )

    @property
    def job_minutes(self) -> int:
        return self.duration_minutes

    def settings_kw(self) -> list[float]:
        return [0.0, self.power_kw]

    def job_kw(self, clock: Clock) -> Array:
        return _mean_kw_by_step((self.power_kw,), self.duration_minutes, clock.step_minutes)

    def legal(self, state: State, now: Now) -> Array:
        return on_off_legal(True, self.may_run(state, now))

    def formulate(self, name: str, program: Any) -> Use:
        """done' = done + u ≤ job inside each window, and u = 0 outside

        cost = penalty·(job − done') as the window closes
        """
        state, (left, ends, penalty) = program.outlook.states[name], self._windows(name, program)
        job_kwh = self.job_kw(program.clock) * program.clock.step_hours
        job_steps, same_window = len(job_kwh), np.append(True, left[:-1] > 1)

        def running_total(steps: Any, start: Array, most: int) -> Any:
            total = program.amount(most)
            program.require(
                total == program.times(same_window[:, None], program.before(total, start)) + steps
            )
            return total

        on = program.count(left > 0)
        done, kwh = running_total(on, state["done_steps"], job_steps), job_kwh[0] * on
        if job_kwh[-1] < job_kwh[0]:  # the job ends part of the way through a step
            finishing = program.count(left > 0)
            finished = running_total(finishing, state["done_steps"] == job_steps, 1)
            program.require(
                finishing <= on, job_steps * finished <= done, done <= job_steps - 1 + finished
            )
            kwh = kwh - (job_kwh[0] - job_kwh[-1]) * finishing
        if len(ends):
            missed = program.amount(size=len(ends))
            program.require(missed >= job_steps - done[ends] - (left[ends] - 1))
            program.pay(penalty, missed)
        self._hold_work(name, left, kwh, program)
        return Use(on, kwh, job_kwh[0])

    def prospects(self, state: State, now: Now, outlook: PriceOutlook) -> list[Array | float]:
        """A step skipped now is made up at the k-th cheapest later price, if k are needed."""
        price, open_steps = outlook.price, self.steps_left(now)
        needed = self.job_steps(now.clock) - state["done_steps"]
        later = np.sort(price[1:open_steps].T.astype(np.float32, order="C"))
        # With no step to spare there is no such price, and waiting is dear at any price.
        later = np.column_stack([later, price[0] + outlook.level])
        kth_cheapest = later[np.arange(len(later)), (needed - 1).clip(0, later.shape[1] - 1)]
        penalty_per_kwh = self.penalty / (self.power_kw * now.clock.step_hours)
        return [
            outlook.margin(kth_cheapest - price[0]),
            outlook.margin(penalty_per_kwh - price[0]),
            outlook.margin(price[: max(open_steps, 1)].mean(0) - price[0]),
            squashed(open_steps - needed),
            self.may_run(state, now),
        ]


@dataclass(frozen=True, kw_only=True)
class UninterruptibleLoad(DeferrableLoad):
    """Once started it follows its profile, until that ends or the window closes."""

    profile_kw: Annotated[tuple[NonNegative, ...], Len(1)]
    minutes_per_value: Count

    prospect_names: ClassVar[tuple[str, ...]] = (
        *("below_best_later", "below_never", "below_best_after", "may_start"),
    )

    @property
    def job_minutes(self) -> int:
        return len(self.profile_kw) * self.minutes_per_value

    def job_kw(self, clock: Clock) -> Array:
        return _mean_kw_by_step(self.profile_kw, self.minutes_per_value, clock.step_minutes)

    def legal(self, state: State, now: Now) -> Array:
        may_run = self.may_run(state, now)
        return on_off_legal(~(may_run & (state["done_steps"] > 0)), may_run)

    def formulate(self, name: str, program: Any) -> Use:
        """kWh[t] = Σ_s start[s]·profile[t − s]·Δt,  Σ_s start[s] ≤ 1 in each window

        cost = penalty·(the steps of the profile that the window's end cuts off, or all of them)
        """
        from scipy import sparse

        done = program.outlook.states[name]["done_steps"]
        left, ends, penalty = self._windows(name, program)
        job_kwh = self.job_kw(program.clock) * program.clock.step_hours
        job_steps, steps = len(job_kwh), np.arange(program.steps)
        start = program.count(left > 0)

        def from_starts(profile: Array) -> Any:
            """What the new starts, and a job that is already running, add to each step."""
            lags = np.arange(min(job_steps, program.steps))[:, None]
            courses = (profile[lags] * (lags < left), -lags[:, 0])
            matrix = sparse.dia_array(courses, shape=(program.steps, program.steps)).tocsc()
            job_step = steps[:, None] + done
            runs = (done > 0) & (steps[:, None] < left[0]) & (job_step < job_steps)
            return matrix @ start + program.given(runs * profile.take(job_step, mode="clip"))

        if len(ends):
            open_steps = np.flatnonzero(left)
            places = (np.searchsorted(ends, open_steps), open_steps)
            in_window = sparse.csc_array(
                (np.ones(len(open_steps)), places), (len(ends), len(steps))
            )
            begun = (done > 0) & (ends[:, None] < left[0])
            waits = program.amount(1, size=len(ends))  # for a start beyond the plan, or for ever
            program.require(in_window @ start + waits == program.given(~begun))
            missed = (
                in_window @ program.times(np.maximum(job_steps - left, 0)[:, None], start)
                + program.times(np.maximum(job_steps - (left[ends] - 1), 0)[:, None], waits)
                + program.given(begun * np.maximum(job_steps - done - left[0], 0))
            )
            program.pay(penalty, missed)
        kwh = from_starts(job_kwh)
        self._hold_work(name, left, kwh, program)
        return Use(
            setting=from_starts(np.ones(job_steps)),
            kwh=kwh,
            most_kwh=job_kwh.max(),
            yielding_kwh=job_kwh[0] * start,
            most_unyielding_kwh=(left > 0) * job_kwh[1:].max(initial=0),
        )

    def prospects(self, state: State, now: Now, outlook: PriceOutlook) -> list[Array | float]:
        job_kwh = self.job_kw(now.clock) * now.clock.step_hours
        open_steps = max(self.steps_left(now), 1)
        # Row i is the cost if the job starts in i steps; the last row never starts.
        price = np.pad(outlook.price[:open_steps], ((0, len(job_kwh)), (0, 0)))
        cents = sliding_window_view(price, len(job_kwh), axis=0) @ job_kwh
        cut_off_steps = (len(job_kwh) - np.arange(open_steps, -1, -1)).clip(min=0)
        cents += self.penalty * cut_off_steps[:, None]
        total_kwh = max(job_kwh.sum(), 1e-6)
        return [
            # Starts one step apart cost nearly the same, yet the sign of this is what matters.
            outlook.margin(FINER * (cents[1:].min(0) - cents[0]) / total_kwh) / 2,
            outlook.margin((cents[-1] - cents[0]) / total_kwh),
            outlook.margin((cents[min(len(job_kwh), open_steps) :].min(0) - cents[0]) / total_kwh),
            self.may_run(state, now) & (state["done_steps"] == 0),
        ]


@cache
def _mean_kw_by_step(
    profile_kw: tuple[float, ...], minutes_per_value: int, step_minutes: int
) -> Array:
    by_minute = np.repeat(np.asarray(profile_kw, dtype=float), minutes_per_value)
    return np.pad(by_minute, (0, -len(by_minute) % step_minutes)).reshape(-1, step_minutes).mean(1)
