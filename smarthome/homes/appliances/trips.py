"""A car's daily trip: when it leaves and returns, as drawn and as a planner expects it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
import scipy  # loads its submodules on first use

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import Chance, Now, TransitionDistribution
from smarthome.homes.clock import Clock
from smarthome.homes.tariffs.rates import DAYS_NAMED, WEEK, Day, OneOrMore
from smarthome.schema import Array, Positive, Settings

ARRIVAL_QUANTILES = 8
# A plan counts on a car only once it is this likely to be back; its arrival prompts a new plan.
SURE_OF_ARRIVAL = 0.9


@dataclass(frozen=True, kw_only=True)
class TruncatedNormal(Settings):
    """Written on `ndtr`, since loading `scipy.stats` takes longer than many runs."""

    mean: float
    deviation: Positive
    low: float
    high: float

    def __post_init__(self) -> None:
        if not (self.low <= self.mean <= self.high and self.low < self.high):
            raise SmarthomeError(
                f"mean={self.mean:g} must lie between low={self.low:g} and a larger "
                f"high={self.high:g}"
            )

    def _untruncated_cdf(self, value: Array | float) -> Array:
        return scipy.special.ndtr((value - self.mean) / self.deviation)

    def cdf(self, value: Array | float) -> Array:
        low, high = self._untruncated_cdf(self.low), self._untruncated_cdf(self.high)
        return np.clip((self._untruncated_cdf(value) - low) / (high - low), 0, 1)

    def quantile(self, share: Array | float) -> Array:
        low, high = self._untruncated_cdf(self.low), self._untruncated_cdf(self.high)
        value = self.mean + self.deviation * scipy.special.ndtri(low + share * (high - low))
        return np.clip(value, self.low, self.high)


class Visits(NamedTuple):
    """A car's comings and goings, as [steps, homes]."""

    present: Array  # the chance that it can charge in the step
    leaves: Array  # the chance that it leaves in the step
    arrives: Array  # whether it comes home in the step
    arrival_kwh: Array
    away: Array  # the chance that it is out, which `present` rounds up


@dataclass(frozen=True, kw_only=True)
class Trips(Settings):
    """The car is away at time t when departure ≤ t ≤ arrival, except on its `days_at_home`.

    Draws know no dates, so every day has a trip, and `present_next` calls off those of such days.
    """

    capacity_kwh: Positive
    departure_hour: TruncatedNormal
    arrival_hour: TruncatedNormal
    arrival_share: TruncatedNormal  # of the capacity, for a car that left full
    days_at_home: Annotated[tuple[Day, ...], OneOrMore] = ()

    def __post_init__(self) -> None:
        leaves, returns = self.departure_hour, self.arrival_hour
        if not (leaves.low > 0 and leaves.high < returns.low and returns.high < 24):
            raise SmarthomeError(
                "departure_hour must end before arrival_hour starts, both between 0 and 24"
            )
        if self.arrival_share.low < 0 or self.arrival_share.high > 1:
            raise SmarthomeError("arrival_share must stay between 0 and 1")

    @cached_property
    def stays_home(self) -> Array:
        """For each weekday."""
        return np.isin(WEEK, [day for name in self.days_at_home for day in DAYS_NAMED[name]])

    def drawn(self, rng: np.random.Generator, homes: int, clock: Clock) -> tuple[Array, Chance]:
        """Whether it is in at first, and each step's hidden draws."""
        day, hour = np.divmod(clock.hours_since_first_midnight(np.arange(clock.steps + 1)), 24)
        day, hour = day.astype(int).clip(max=clock.calendar_days - 1), hour[:, None]
        if clock.carries_over:  # day by day, so that a longer span begins with the same days
            shares = rng.random((clock.calendar_days, 3, homes)).swapaxes(0, 1)
        else:
            shares = rng.random((3, clock.calendar_days, homes))
        departure = self.departure_hour.quantile(shares[0])
        arrival = self.arrival_hour.quantile(shares[1])
        arrival_kwh = self.capacity_kwh * self.arrival_share.quantile(shares[2])
        present = (hour < departure[day]) | (hour > arrival[day])
        return present[0], {"present_next": present[1:], "arrival_kwh": arrival_kwh[day[:-1]]}

    def present_next(self, present: Array, now: Now, chance: Chance) -> Array:
        if not self.days_at_home:
            return chance["present_next"]
        return chance["present_next"] | (present & self.stays_home[now.weekday])

    def transition_distribution(self, clock: Clock) -> TransitionDistribution:
        """The car is away next; or stays at home; or arrives, with one of several charges."""
        hour = clock.hours_since_first_midnight(np.arange(clock.steps)) % 24
        both_hours = np.array([hour, hour + clock.step_hours])
        left, left_next = self.departure_hour.cdf(both_hours)
        out, out_next = 1 - self.arrival_hour.cdf(both_hours)
        tiny = np.finfo(float).tiny
        leaves = np.minimum((left_next - left) * out_next / np.maximum(1 - left * out, tiny), 1)
        stays_away = out_next / np.maximum(out, tiny)

        probabilities = np.zeros((clock.steps, 2, 2 + ARRIVAL_QUANTILES))
        probabilities[:, 0, 0] = stays_away
        probabilities[:, 0, 2:] = (1 - stays_away[:, None]) / ARRIVAL_QUANTILES
        probabilities[:, 1, 0], probabilities[:, 1, 1] = leaves, 1 - leaves
        return TransitionDistribution(
            {
                "present_next": np.arange(2 + ARRIVAL_QUANTILES) > 0,
                "arrival_kwh": np.append([0, 0], self._arrival_levels_kwh()),
            },
            probabilities,
        )

    def next_departure(self, now: Now) -> tuple[Array, Array]:
        """For a car at home: the steps from this one in which it may leave, and their chances.

        The chances are [steps, homes or 1], and 0 if it stays at home that day.
        """
        is_tomorrow = now.hour >= self.departure_hour.high
        hour, step_hours = now.hour - 24 * is_tomorrow, now.clock.step_hours
        first = max(math.floor((self.departure_hour.low - hour) / step_hours), 0)
        edges = np.arange(first, math.ceil((self.departure_hour.high - hour) / step_hours) + 1)
        gone = self.departure_hour.cdf(hour + edges * step_hours)
        chances = np.diff(gone)[:, None] / max(1 - gone[0], np.finfo(float).tiny)
        if self.days_at_home:
            chances = chances * ~self.stays_home[(now.weekday + is_tomorrow) % 7]
        return edges[:-1], chances

    def _arrival_levels_kwh(self) -> Array:
        """The mean charge in each of several equally likely ranges."""
        shares = (np.arange(ARRIVAL_QUANTILES * 100) + 0.5) / (ARRIVAL_QUANTILES * 100)
        by_range = self.arrival_share.quantile(shares).reshape(ARRIVAL_QUANTILES, -1)
        return self.capacity_kwh * by_range.mean(1)

    def known_visits(self, first: Array, chance: Chance, now: Now, gaps: Sequence[int]) -> Visits:
        """From the true draws. `now` has every step's signals; after a gap it is as at first."""
        stays = (
            self.stays_home[now.weekday] if self.days_at_home else np.zeros(now.clock.steps, bool)
        )
        present, present_next = np.empty((2, *chance["present_next"].shape), dtype=bool)
        for step, drawn in enumerate(chance["present_next"]):
            present[step] = first if step == 0 or step in gaps else present_next[step - 1]
            present_next[step] = drawn | (present[step] & stays[step])
        arrives = present < present_next
        arrival_kwh = arrives * chance["arrival_kwh"]
        return Visits(present, present > present_next, arrives, arrival_kwh, ~present)

    def likely_visits(self, present: Array, now: Now, steps: int) -> Visits:
        """For `now`'s step and those after it. Today's chances depend on where the car is."""
        elapsed = now.clock.hours_since_first_midnight(now.step + np.arange(steps + 1))
        day, hour = np.divmod(elapsed[:, None], 24)
        today = day == day[0]

        def still_to_come(time: TruncatedNormal) -> Array:
            chance = 1 - time.cdf(hour)
            given_now = chance / chance[0] if chance[0] > 0 else hour == hour[0]
            return np.where(today, given_now, chance)

        morning = present & (hour[0] < self.departure_hour.high)
        not_yet_left = np.where(today & ~morning, 0.0, still_to_come(self.departure_hour))
        back = np.where(today & present & ~morning, 1.0, 1 - still_to_come(self.arrival_hour))
        if self.days_at_home:
            weekday = (now.weekday[0] + (day - day[0]).astype(int)) % 7
            stays = self.stays_home[weekday] & (present | ~today)
            not_yet_left, back = np.where(stays, 1.0, not_yet_left), back * ~stays
        counted = not_yet_left + (back >= SURE_OF_ARRIVAL)
        arrives = (counted[:-1] == 0) & (counted[1:] > 0)
        return Visits(
            present=counted[:-1],
            leaves=np.maximum(-np.diff(not_yet_left, axis=0), 0.0),
            arrives=arrives,
            arrival_kwh=arrives * self.capacity_kwh * self.arrival_share.quantile(0.5),
            away=(1 - not_yet_left - back)[:-1],
        )
