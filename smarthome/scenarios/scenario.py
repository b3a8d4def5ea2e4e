"""Draws episodes for a home from a pool of days."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from smarthome.errors import SmarthomeError
from smarthome.homes.episodes import Episodes
from smarthome.homes.home import Home
from smarthome.schema import Array

USUAL_EVALUATION_EPISODES = 300
MOST_BYTES = 8 * 2**30


@dataclass(frozen=True, kw_only=True, eq=False)
class Scenario:
    """A home with the days that it may meet.

    signals: [signal steps, days], one column for each day on which an episode may start.
    start_time: UTC, for each of those days; a single NaT when the signals have no dates.
    outdoor_range_c: if given, each episode draws one constant outdoor temperature from it.
    """

    home: Home
    signals: dict[str, Array] = field(default_factory=dict)
    start_time: Array = field(default_factory=lambda: np.array(["NaT"], dtype="datetime64[s]"))
    outdoor_range_c: tuple[float, float] | None = None

    @property
    def days(self) -> int:
        return len(self.start_time)

    @cached_property
    def mean_price(self) -> float:
        """Over the steps of these days, each counted once; 1 without prices."""
        if "price" not in self.signals:
            return 1.0
        clock = self.home.clock
        prices = self.signals["price"][: clock.steps]
        if self.days == 1:
            return float(prices.mean())
        offsets = np.arange(clock.steps)[:, None] * np.timedelta64(clock.step_minutes, "m")
        _, first_seen = np.unique(self.start_time + offsets, return_index=True)
        return float(prices.ravel()[first_seen].mean())

    def draw(self, rng: np.random.Generator, count: int) -> Episodes:
        """Episodes on days picked at random."""
        return self.on_days(rng, rng.integers(self.days, size=count))

    def spread(self, seed: int, count: int | None = None) -> Episodes:
        """Episodes that cover the days evenly. By default every day has the same number."""
        if count is None:
            repeats = -(-USUAL_EVALUATION_EPISODES // self.days) if self._is_random else 1
            count = repeats * self.days
        index = np.arange(count)
        days = index % self.days if count >= self.days else index * self.days // count
        return self.on_days(np.random.default_rng(seed), days)

    def on_days(self, rng: np.random.Generator, days: Array) -> Episodes:
        home, shape = self.home, (self.home.signal_steps, len(days))
        self._check_size(len(days))
        signals = {
            name: values if self.days == 1 else values[:, days]
            for name, values in self.signals.items()
        }
        if self.outdoor_range_c is not None:
            signals["outdoor_c"] = rng.uniform(*self.outdoor_range_c, len(days))
        for name, passive in home.passives.items():
            power_kw = (
                signals[name]
                if passive.file
                else passive.modelled_kw(signals, home.clock, shape[0])
            )
            signals[name] = passive.sign * power_kw
            signals["passive_kw"] = signals.get("passive_kw", 0.0) + signals[name]
        drawn = {
            name: appliance.start(rng, len(days), home.clock)
            for name, appliance in home.appliances.items()
        }
        return Episodes(
            signals={name: np.broadcast_to(values, shape) for name, values in signals.items()},
            starts={name: state for name, (state, _) in drawn.items()},
            chances={name: chance for name, (_, chance) in drawn.items()},
            tastes=rng.random((len(home.channels), len(days))),
            start_time=self.start_time[days],
        )

    def _check_size(self, count: int) -> None:
        drawing = sum(appliance.is_random for appliance in self.home.appliances.values())
        series = 1 + len(self.signals) + len(self.home.passives) + 2 * drawing
        if (needed := 8 * count * self.home.signal_steps * series) > MOST_BYTES:
            raise SmarthomeError(
                f"{count:,} episodes of this home at once would take {needed / 2**30:.0f} GiB and "
                f"the limit is {MOST_BYTES // 2**30}; use fewer or shorter episodes"
            )

    @property
    def _is_random(self) -> bool:
        return self.outdoor_range_c is not None or any(
            appliance.is_random for appliance in self.home.appliances.values()
        )
