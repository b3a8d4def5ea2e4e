"""Draws episodes for a home from a pool of days: apart, or as one unbroken span."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import LOCAL_MINUTE, by_hour
from smarthome.homes.clock import Clock
from smarthome.homes.derived import IMPORT_PRICE, Signals, scale_signal
from smarthome.homes.district import MEMBER
from smarthome.homes.episodes import TIMELINE_STEP, Episodes
from smarthome.homes.home import Home
from smarthome.scenarios import warm_start
from smarthome.scenarios.forecaster import USUAL_PRICE, AsPublished, Forecaster, FromHistory
from smarthome.scenarios.timeline import Timeline, read
from smarthome.schema import Array

USUAL_EVALUATION_EPISODES = 300
UNDATED_MIDNIGHT = np.datetime64("2019-01-01", "m").astype(np.int64)
DERIVED_SIGNALS = 4
MOST_BYTES = 8 * 2**30


@dataclass(frozen=True, kw_only=True, eq=False)
class Scenario:
    """A home with the days that it may meet.

    signals: the series [signal steps, days], one column for each day on which an episode may start.
    Those of a district's own homes have one more axis.
    start_time: UTC, for each of those days; a single NaT when the signals have no dates.
    outdoor_range_c: if given, each episode draws one constant outdoor temperature from it.
    hourly_price: the same 24 prices for every day, in place of a series.
    whole_days: for time that runs on, the first and end step in `timeline` of each day to score.
    believed: the model of the home that forecasts use, if it is not `home` itself.
    """

    home: Home
    signals: dict[str, Array] = field(default_factory=dict)
    start_time: Array = field(default_factory=lambda: np.array(["NaT"], dtype="datetime64[s]"))
    outdoor_range_c: tuple[float, float] | None = None
    hourly_price: tuple[float, ...] | None = None
    forecast: FromHistory = field(default_factory=AsPublished)
    timeline: Timeline | None = None
    whole_days: Array = field(default_factory=lambda: np.zeros((0, 2), dtype=int))
    span_start_time: Array | None = None
    believed: Home | None = None

    @property
    def days(self) -> int:
        return len(self.start_time)

    @property
    def feeder_size(self) -> int:
        return self.home.district.size if self.home.district else 1

    @cached_property
    def mean_price(self) -> float:
        """Over the steps of these days, each counted once; 1 without prices."""
        if not self.home.priced:
            return 1.0
        clock = self.home.clock
        signals = Signals.of(self.home, self._series if self.days else self._span(None)[1])
        prices = signals[IMPORT_PRICE if self.home.tariff.has_rates else "price"]
        if not self.days:
            return float(prices.mean())
        prices = np.broadcast_to(prices[: clock.steps], (clock.steps, self.days))
        if self.days == 1:
            return float(prices.mean())
        offsets = np.arange(clock.steps)[:, None] * np.timedelta64(clock.step_minutes, "m")
        _, first_seen = np.unique(self.start_time + offsets, return_index=True)
        return float(prices.ravel()[first_seen].mean())

    @property
    def signals_by_day(self) -> Signals:
        """[signal steps, days]: all that an episode can meet, chance apart."""
        return Signals.of(self.home, self._of_homes(self._series, np.zeros(self.days, int)))

    def draw(self, rng: np.random.Generator, count: int) -> Episodes:
        """Episodes on days picked at random. Of a district, each is one of its homes, alone."""
        return self.on_days(rng, rng.integers(self.days, size=count))

    def spread(self, seed: int, count: int | None = None) -> Episodes:
        """Episodes that cover the days evenly. By default every day has the same number.

        Where state carries over, it is one span: of the first `count` days, or of all.
        """
        if self.home.clock.carries_over:
            assert self.span_start_time is not None
            (clock, series), homes = self._span(count), np.arange(self.feeder_size)
            self._check_size(len(homes), clock.steps + self.home.look_ahead_steps)
            start_time = self.span_start_time.repeat(len(homes))
            span = self._episodes(np.random.default_rng(seed), clock, series, start_time, homes)
            return replace(span, feeder_size=len(homes))
        if count is None:
            repeats = -(-USUAL_EVALUATION_EPISODES // self.days) if self._is_random else 1
            count = repeats * self.days
        index = np.arange(count)
        days = index % self.days if count >= self.days else index * self.days // count
        return self.on_days(np.random.default_rng(seed), days)

    def on_days(self, rng: np.random.Generator, days: Array) -> Episodes:
        """Separate episodes; where state carries over, windows that start from realistic states."""
        episodes = self._cold(rng, days, self.home.clock)
        return (
            self._warm_starts.applied(episodes, rng) if self.home.clock.carries_over else episodes
        )

    def _cold(self, rng: np.random.Generator, days: Array, clock: Clock) -> Episodes:
        self._check_size(len(days), self.home.signal_steps)
        homes = rng.integers(self.feeder_size, size=len(days)) if self.home.district else 0 * days
        series = {name: v if v.shape[1] == 1 else v[:, days] for name, v in self._series.items()}
        if self.outdoor_range_c is not None:
            series["outdoor_c"] = rng.uniform(*self.outdoor_range_c, len(days))
        return self._episodes(rng, clock, series, self.start_time[days], homes)

    @cached_property
    def _warm_starts(self) -> warm_start.WarmStarts:
        rng, clock = np.random.default_rng(0), replace(self.home.clock, episode_hours=24)
        days = self._cold(rng, rng.integers(self.days, size=warm_start.HOMES), clock)
        return warm_start.after_a_day(self.home, days, rng)

    @cached_property
    def _series(self) -> dict[str, Array]:
        clock, steps = self.home.clock, np.arange(self.home.signal_steps)[:, None]
        minutes = UNDATED_MIDNIGHT + 60 * clock.start_hour + clock.step_minutes * steps
        return self.with_hourly_price({LOCAL_MINUTE: minutes} | self.signals)

    def _span(self, count: int | None) -> tuple[Clock, dict[str, Array]]:
        assert self.timeline is not None
        home = self.home
        clock, series = self.timeline.span(
            self.whole_days[:count], home.clock, home.look_ahead_steps
        )
        return clock, self.with_hourly_price(series)

    def with_hourly_price(self, series: dict[str, Array]) -> dict[str, Array]:
        if self.hourly_price is None:
            return series
        return series | dict.fromkeys(("price", "day_ahead"), by_hour(self.hourly_price, series))

    def _of_homes(self, series: dict[str, Array], homes: Array) -> dict[str, Array]:
        """Each episode's own series, and the scales of its devices."""
        if not (district := self.home.district):
            return series
        listed, own = homes % len(district.homes), {MEMBER: homes[None]}
        for name, values in series.items():
            if values.ndim == 3:
                own[name] = values[:, np.arange(len(homes)) % values.shape[1], listed]
        for name, passive in self.home.passives.items():
            scales = np.array([it[name].scale for it in district.homes])
            if (scales != passive.scale).any():
                own[scale_signal(name)] = scales[None, listed]
        return series | own

    def _readings(self, series: dict[str, Array], homes: Array) -> dict[str, Array]:
        """The late series as they were a step before, and the power that follows from them."""
        if not (self.timeline and self.timeline.late):
            return {}
        late = {
            name: np.nan_to_num(read(self.timeline.series[name], series[TIMELINE_STEP] - 1))
            for name in self.timeline.late
        }
        seen = Signals.of(self.home, self._of_homes(series | late, homes))
        return {name: seen[name] for name in seen if name in late or name.endswith("kw")}

    def _episodes(
        self,
        rng: np.random.Generator,
        clock: Clock,
        series: dict[str, Array],
        start_time: Array,
        homes: Array,
    ) -> Episodes:
        home, count = self.home, len(start_time)
        shape = (len(series[LOCAL_MINUTE]), count)
        # With a generator for each, a span's first days do not depend on its length.
        parts = len(home.appliances) + 1
        *rngs, for_tastes = rng.spawn(parts) if clock.carries_over else [rng] * parts
        # Batteries take theirs last, so that the home without them meets the same draws.
        rng_of = dict(zip(sorted(home.appliances, key=home.batteries.count), rngs, strict=True))
        drawn = {name: it.start(rng_of[name], count, clock) for name, it in home.appliances.items()}
        starts = {name: state for name, (state, _) in drawn.items()}
        for zone in home.shared_zones:
            starts |= zone.agreed(starts, clock)
        readings, series = self._readings(series, homes), self._of_homes(series, homes)
        signals = Signals.of(home, series)
        return Episodes(
            clock=clock,
            forecaster=Forecaster(
                settings=self.forecast,
                home=self.believed or home,
                series=tuple(name for name in series if name not in (TIMELINE_STEP, USUAL_PRICE)),
                timeline=self.timeline,
            ),
            signals={name: np.broadcast_to(values, shape) for name, values in signals.items()},
            readings={name: np.broadcast_to(values, shape) for name, values in readings.items()},
            starts=starts,
            chances={name: chance for name, (_, chance) in drawn.items()},
            tastes=for_tastes.random((len(home.channels), count)),
            start_time=start_time,
        )

    def _check_size(self, count: int, steps: int) -> None:
        drawing = sum(appliance.is_random for appliance in self.home.appliances.values())
        series = 1 + len(self.signals) + len(self.home.passives) + 2 * drawing + DERIVED_SIGNALS
        if (needed := 8 * count * steps * series) > MOST_BYTES:
            raise SmarthomeError(
                f"{count:,} episodes of this home at once would take {needed / 2**30:.0f} GiB and "
                f"the limit is {MOST_BYTES // 2**30}; use fewer or shorter episodes"
            )

    @property
    def _is_random(self) -> bool:
        return self.outdoor_range_c is not None or any(
            appliance.is_random for appliance in self.home.appliances.values()
        )
