"""The charger of a car that leaves and returns once a day."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import scipy  # loads its submodules on first use

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import (
    Adjustable,
    Chance,
    Grid,
    Now,
    Outcome,
    State,
    TransitionDistribution,
    distinct_kwh,
)
from smarthome.homes.clock import Clock
from smarthome.schema import Array, NonNegative, Positive, Settings

ARRIVAL_QUANTILES = 8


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


@dataclass(frozen=True, kw_only=True)
class EvCharger(Adjustable):
    """The car is away at time t when departure ≤ t ≤ arrival, and charges only at home.

    Comfort is −penalty × (missing kWh)² in the step in which the car leaves. Where state
    carries over, what was missing then is still missing when it returns.
    """

    capacity_kwh: Positive
    start_kwh: NonNegative
    departure_hour: TruncatedNormal
    arrival_hour: TruncatedNormal
    arrival_share: TruncatedNormal
    penalty: NonNegative = 100.0  # so that leaving short is never worth its saving

    is_random: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if self.start_kwh > self.capacity_kwh:
            raise SmarthomeError(
                f"start_kwh={self.start_kwh:g} is above capacity_kwh={self.capacity_kwh:g}"
            )
        leaves, returns = self.departure_hour, self.arrival_hour
        if not (leaves.low > 0 and leaves.high < returns.low and returns.high < 24):
            raise SmarthomeError(
                "departure_hour must end before arrival_hour starts, both between 0 and 24"
            )
        if self.arrival_share.low < 0 or self.arrival_share.high > 1:
            raise SmarthomeError("arrival_share must stay between 0 and 1")

    def start(self, rng: np.random.Generator, homes: int, clock: Clock) -> tuple[State, Chance]:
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
        state = {"present": present[0], "soc_kwh": np.full(homes, float(self.start_kwh))}
        return state, {"present_next": present[1:], "arrival_kwh": arrival_kwh[day[:-1]]}

    def step_kw(self, state: State, power_kw: Array, now: Now, chance: Chance) -> Outcome:
        present, present_next = state["present"], chance["present_next"]
        room_kwh = self.capacity_kwh - state["soc_kwh"]
        kwh = np.minimum(power_kw * now.clock.step_hours, room_kwh) * present
        missing_kwh = room_kwh - kwh
        comfort = -self.penalty * np.square(missing_kwh) * (present > present_next)
        arrival_kwh = chance["arrival_kwh"]
        if now.clock.carries_over:
            arrival_kwh = np.maximum(arrival_kwh - missing_kwh, 0.0)
        soc_kwh = np.where(present < present_next, arrival_kwh, self.capacity_kwh - missing_kwh)
        return Outcome({"present": present_next, "soc_kwh": soc_kwh}, kwh, (comfort,))

    def rule(self, state: State, now: Now, net_kw: Array) -> Array:
        """Full power, except while a contract is metered."""
        return np.full(net_kw.shape, 0 if now.metered else self.setting_count - 1)

    def held_kwh(self, state: State, now: Now) -> Array:
        return state["soc_kwh"]

    def away(self, state: State) -> Array:
        return np.logical_not(state["present"])

    def sensors(self) -> dict[str, tuple[float, float]]:
        return {"present": (0, 1), "soc_kwh": (0, self.capacity_kwh)}

    def measures(self, states: State) -> dict[str, Array]:
        leaves = states["present"][:-1] > states["present"][1:]
        charge_pct = 100 * states["soc_kwh"][1:] / self.capacity_kwh
        with np.errstate(invalid="ignore"):  # an episode without a departure has no figure
            return {"departure_charge_pct": (charge_pct * leaves).sum(0) / leaves.sum(0)}

    def guides(self) -> dict[str, tuple[float, ...]]:
        return {"soc_kwh": (self.capacity_kwh,)}

    def grid(self, clock: Clock, points: int) -> Grid:
        """Counted down from full in parts of a setting, so that charging lands on a level.

        Its value is nearly linear in the charge, so a quarter of the points is enough.
        """
        setting_kwh = self.kw_per_setting * clock.step_hours
        spacing_kwh = setting_kwh / max(1, round(points / 4 * setting_kwh / self.capacity_kwh))
        levels_kwh = distinct_kwh(np.append(np.arange(self.capacity_kwh, 0, -spacing_kwh), 0))
        return Grid("soc_kwh", levels_kwh, "present", np.array([False, True]), dormant_mode=0)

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

    def _arrival_levels_kwh(self) -> Array:
        """The mean charge in each of several equally likely ranges."""
        shares = (np.arange(ARRIVAL_QUANTILES * 100) + 0.5) / (ARRIVAL_QUANTILES * 100)
        by_range = self.arrival_share.quantile(shares).reshape(ARRIVAL_QUANTILES, -1)
        return self.capacity_kwh * by_range.mean(1)

    def turning_steps(self, clock: Clock) -> tuple[int, ...]:
        return ()
