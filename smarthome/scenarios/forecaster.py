"""The one door to the future: what is known of each series at a step, and a guess at the rest."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Annotated, ClassVar, Literal

import numpy as np
from annotated_types import Le

from smarthome.homes.appliances.base import LOCAL_MINUTE
from smarthome.homes.clock import MINUTES_PER_DAY
from smarthome.homes.derived import Signals
from smarthome.homes.district import MEMBER
from smarthome.homes.episodes import TIMELINE_STEP, Episodes
from smarthome.homes.home import Home
from smarthome.scenarios.timeline import Timeline, read
from smarthome.schema import Array, HourOfDay, Positive, Settings
from smarthome.signals.sources import FileSource

PRICES = ("price", "export_price")
USUAL_PRICE = "usual_price"  # a signal of separate episodes: the mean of the week before each


def variation(name: str) -> tuple[str, str]:
    """The signals of a factor on a series and of a shift, by which training has varied its day."""
    return f"{name}.factor", f"{name}.shift"


@dataclass(frozen=True, kw_only=True)
class FromHistory(Settings):
    """Load, sun, weather and unpublished prices are learned from their own past."""

    day_ahead_hour: HourOfDay | None = 13.0  # when tomorrow's prices come out; None for always

    foresees: ClassVar[Literal["nothing", "all but prices", "all"]] = "nothing"


@dataclass(frozen=True, kw_only=True)
class AsPublished(FromHistory):
    """The published models' knowledge: true weather and load, and prices as they are released."""

    foresees = "all but prices"


@dataclass(frozen=True, kw_only=True)
class Perfect(FromHistory):
    foresees = "all"


@dataclass(frozen=True, kw_only=True)
class FromFile(FromHistory, FileSource):
    """The user's forecasts. `history` answers for other series, in gaps and further ahead."""

    columns: dict[str, str] = field(default_factory=dict)  # series or device -> its column
    units: dict[str, str] = field(default_factory=dict)
    lead_hours: Annotated[Positive, Le(744)] = 24.0  # how long before its time a value is known


@dataclass(frozen=True, kw_only=True, eq=False)
class Forecaster:
    """`home` is the model that turns forecast series into power and prices."""

    settings: FromHistory
    home: Home
    series: tuple[str, ...]  # the signals that are not derived
    timeline: Timeline | None = None
    live: bool = False  # the series stop where the records do, so what is known may be missing

    def forecast(
        self, episodes: Episodes, step: int, steps: int | None = None, scenarios: int = 0
    ) -> Signals:
        """[steps from `step` on, episodes], then an axis of `scenarios` if any are asked for.

        The first row is the present step, which is measured unless its reading is late. The last
        is at most the home's look-ahead away in time that runs on, and that far past the end of a
        separate episode.
        """
        most = len(episodes.signals[LOCAL_MINUTE]) - step
        if episodes.clock.carries_over:
            most = min(most, self.home.look_ahead_steps)
        moment = _Moment(self, episodes, step, min(steps or most, most), scenarios)
        return Signals(self.home, {name: partial(moment.series, name) for name in self.series})

    @cached_property
    def uncertain(self) -> frozenset[str]:
        learned = set(self.timeline.kinds if self.timeline else ())
        by_option = {"nothing": learned, "all but prices": learned & set(PRICES), "all": set()}
        prices = {"price", "day_ahead"} if self.settings.foresees != "all" else set()
        return frozenset(by_option[self.settings.foresees] | prices)


class _Moment:
    def __init__(
        self, forecaster: Forecaster, episodes: Episodes, step: int, steps: int, scenarios: int
    ) -> None:
        self._forecaster, self._timeline = forecaster, forecaster.timeline
        self._signals, self._rows = episodes.signals, slice(step, step + steps)
        self._steps, self._scenarios = steps, scenarios
        self._ahead = np.arange(steps)[:, None]
        self._means: dict[str, Array] = {}

    def series(self, name: str, _: Signals) -> Array:
        truth = self._true(name)
        is_foreseen = name not in self._forecaster.uncertain
        if is_foreseen and not (self._forecaster.live and np.isnan(truth).any()):
            return self._for_each_scenario(truth)
        if name == "day_ahead":
            return self._for_each_scenario(self._day_ahead)
        known = self._known(name) | is_foreseen
        if self._forecaster.live:
            known = known & ~np.isnan(truth)
        if known.all():
            return self._for_each_scenario(truth)
        mean = np.where(known, truth, self._guess(name))
        if not (self._scenarios and self._timeline and name in self._timeline.kinds):
            return self._for_each_scenario(mean)
        errors = self._timeline.paths(name, self._at, self._homes, self._steps, self._scenarios)
        errors -= self._mean(name)[..., None]
        paths = mean[..., None] + np.where(known[..., None], 0.0, errors)
        return paths.clip(min=0) if self._timeline.kinds[name] == "solar" else paths

    def _true(self, name: str) -> Array:
        return self._signals[name][self._rows]

    def _known(self, name: str) -> Array:
        if self._timeline and name in self._timeline.late:
            return self._ahead < 0
        if name not in PRICES:
            return self._ahead == 0
        home = self._forecaster.home
        if home.tariff.known_price_hours is not None:
            return self._ahead < home.price_steps
        if self._timeline and self._timeline.prices_are_day_ahead:
            return self._published
        return self._ahead == 0

    def _guess(self, name: str) -> Array:
        if name == "price" and "day_ahead" in self._signals:
            return self._day_ahead
        return self._expected(name)

    @cached_property
    def _day_ahead(self) -> Array:
        """Day-ahead prices as far as they are out, and the expected price where they are not."""
        prices = self._true("day_ahead")
        if not (self._timeline and "price" in self._timeline.series):
            return prices  # a daily profile
        out = self._published & ("day_ahead" in self._timeline.series) & ~np.isnan(prices)
        return prices if out.all() else np.where(out, prices, self._expected("price"))

    @cached_property
    def _published(self) -> Array:
        """Today's prices are out, and from `day_ahead_hour` tomorrow's too."""
        if (hour := self._forecaster.settings.day_ahead_hour) is None:
            return self._ahead >= 0
        minutes = self._true(LOCAL_MINUTE)
        today, time_of_day = np.divmod(minutes[0], MINUTES_PER_DAY)
        return minutes // MINUTES_PER_DAY <= today + (time_of_day >= 60 * hour)

    def _expected(self, name: str) -> Array:
        settings, timeline = self._forecaster.settings, self._timeline
        if name == "price" and isinstance(settings, AsPublished) and USUAL_PRICE in self._signals:
            return self._true(USUAL_PRICE)
        assert timeline is not None
        if not (isinstance(settings, FromFile) and name in timeline.given):
            return self._varied(name, self._mean(name))
        given = read(timeline.given[name], self._at + self._ahead)
        usable = ~np.isnan(given) & (
            self._ahead * timeline.step_minutes <= 60 * settings.lead_hours
        )
        return self._varied(name, np.where(usable, given, self._mean(name)))

    def _varied(self, name: str, values: Array) -> Array:
        """The timeline holds the days as they were."""
        factor, shift = variation(name)
        values = values * self._signals[factor][0] if factor in self._signals else values
        return values + self._signals[shift][0] if shift in self._signals else values

    @property
    def _at(self) -> Array:
        return self._signals[TIMELINE_STEP][self._rows.start]

    @property
    def _homes(self) -> Array:
        return self._signals[MEMBER][0] if MEMBER in self._signals else self._at * 0

    def _mean(self, name: str) -> Array:
        assert self._timeline is not None
        if name not in self._means:
            self._means[name] = self._timeline.expected(name, self._at, self._homes, self._steps)
        return self._means[name]

    def _for_each_scenario(self, values: Array) -> Array:
        if not self._scenarios:
            return values
        return np.broadcast_to(values[..., None], (*values.shape, self._scenarios))
