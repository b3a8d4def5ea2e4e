"""Config -> signals -> the home's training and held-out scenarios."""

import math
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from smarthome.agents.base import Problem
from smarthome.config.schema import Config
from smarthome.config.series import (
    dated_sources,
    own_files,
    read_forecasts,
    read_series,
    require_real_series,
    solar_warnings,
)
from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.sun import sun_position
from smarthome.homes.derived import measured
from smarthome.homes.district import own_series
from smarthome.homes.episodes import Episodes
from smarthome.homes.grid import CARBON
from smarthome.homes.home import Home
from smarthome.homes.sharing import zone_notes
from smarthome.scenarios.forecaster import FromFile, Perfect
from smarthome.scenarios.scenario import Scenario
from smarthome.scenarios.timeline import Timeline
from smarthome.schema import Array
from smarthome.signals.sources import MOST_DAYS
from smarthome.signals.undated import ConstantWeather, HourlyPrices
from smarthome.signals.zone_names import parse_timezone

if TYPE_CHECKING:
    from smarthome.scenarios.days import Calendar, DayPool, StepGrid
    from smarthome.signals.signal import Signal

MOST_DAYS_LISTED = MOST_SERIES_LISTED = 12
UNDATED_SCORED_DAYS = 28
SERIES_KINDS = {
    "price": "price",
    "export_price": "price",
    "outdoor_c": "temperature",
    "sun_kw_per_m2": "solar",
    CARBON: "price",  # it too follows the market's day, and has spikes
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Inputs:
    """`data` says what was read and how it was split, as plain data for the run folder."""

    series: dict[str, "Signal"] = field(default_factory=dict)
    timezone: str = "UTC"
    data: dict[str, Any] = field(default_factory=dict)
    assumptions: list[str] = field(default_factory=list)

    def notes(self) -> list[str]:
        """The lines that every run prints about its data."""
        listed = list(self.series.items())[:MOST_SERIES_LISTED]
        lines = [f"{name}: {signal.describe()}" for name, signal in listed]
        if others := len(self.series) - len(listed):
            lines.append(f"and {others} more series")
        if not self.series:
            return lines
        ranges = [
            f"{label} {days['first_day']} to {days['last_day']}"
            for label, days in (("training", self.data["train"]), ("held out", self.data["eval"]))
            if days["start_days"]
        ]
        advice = "; set env.timezone if the home keeps another clock" * (self.timezone == "UTC")
        lines.append(f"days ({self.timezone}{advice}): {'; '.join(ranges)}")
        if filled := {name: n for name, n in self.data["filled_steps"].items() if n}:
            counts = ", ".join(f"{name} {steps}" for name, steps in filled.items())
            lines.append(f"steps filled in gaps of up to an hour: {counts}")
        if left_out := self.data["days_left_out"]:
            more = ", and more in run.json" if len(left_out) > MOST_DAYS_LISTED else ""
            days = ", ".join(left_out[:MOST_DAYS_LISTED])
            lines.append(f"{len(left_out)} days left out for longer gaps: {days}{more}")
        return lines + self.assumptions


@dataclass(frozen=True, kw_only=True, eq=False)
class World(Inputs):
    problem: Problem
    training_days: Scenario | str  # or why there are none
    held_out: Scenario

    @property
    def training(self) -> Scenario:
        if isinstance(self.training_days, str):
            raise SmarthomeError(self.training_days)
        return self.training_days

    def evaluation_episodes(self, config: Config) -> Episodes:
        return self.held_out.spread(config.eval.seed, config.eval.episodes)


@dataclass(frozen=True, kw_only=True, eq=False)
class PricedDays(Inputs):
    """All that an elastic home meets."""

    prices: Array  # [slots, days]
    start_time: Array  # UTC; NaT when the prices have no dates


def build_priced_days(config: Config) -> PricedDays:
    """The held-out days, or `eval.episodes` spread evenly over them."""
    if isinstance(config.prices, HourlyPrices):
        _refuse_dates(config)
        clock = config.env.clock
        prices = clock.by_step(config.prices.cents_per_kwh, clock.steps)[:, None]
        days = PricedDays(prices=prices, start_time=np.array(["NaT"], dtype="datetime64[s]"))
    else:
        series, timezone = read_series(config)
        calendar = _calendar(config, series, timezone)
        _, pool, data = _split(config, calendar, calendar.timeline(), series, timezone)
        days = PricedDays(
            prices=pool.signals["price"][: config.env.clock.steps],
            start_time=pool.start_time,
            series=series,
            timezone=timezone,
            data=data,
        )
    count = config.eval.episodes or len(days.start_time)
    chosen = np.arange(count) * len(days.start_time) // count
    return replace(days, prices=days.prices[:, chosen], start_time=days.start_time[chosen])


def build_world(config: Config) -> World:
    home = config.home
    require_real_series(config)
    blank = Scenario(home=home, forecast=config.forecast)
    if isinstance(config.prices, HourlyPrices):
        blank = replace(blank, hourly_price=config.prices.cents_per_kwh)
    if isinstance(config.weather, ConstantWeather) and home.needs_weather:
        blank = replace(blank, outdoor_range_c=config.weather.range_c)
    needs_dates = home.clock.carries_over or home.tariff.needs_calendar
    dated = dated_sources(config) or needs_dates or isinstance(config.forecast, FromFile)
    series, timezone = read_series(config) if dated else ({}, "UTC")
    require_sun(home, series)
    if dated:
        return _dated_world(config, blank, series, timezone)
    _refuse_dates(config)
    problem = Problem(home=home, weights=config.weights, mean_price=blank.mean_price)
    return World(problem=problem, training_days=blank, held_out=blank)


def require_sun(home: Home, series: dict[str, "Signal"]) -> None:
    for name in home.driven_by_sun:
        if "sun_kw_per_m2" not in series:
            raise SmarthomeError(
                f"env.appliances.{name} needs sunshine: use weather=synthetic, an EPW file or "
                "weather.sun_column, or "
                + (
                    f"give its output with env.appliances.{name}.file.path"
                    if name in home.passives
                    else "set its zone's sun_aperture_m2 to 0"
                )
            )


def _refuse_dates(config: Config) -> None:
    for key, days in (("train", config.train), ("eval", config.eval)):
        if days.first_day or days.last_day:
            raise SmarthomeError(
                f"{key}.first_day and {key}.last_day need dated input: "
                "add prices=file or weather=file (or synthetic)"
            )


def _calendar(config: Config, series: dict[str, "Signal"], timezone: str) -> "Calendar":
    from smarthome.scenarios.days import TYPICAL_YEAR, Calendar, DayRange

    home, ranges = config.env, (config.train, config.eval)
    years = [day.year for days in ranges for day in (days.first_day, days.last_day) if day]
    first = date(min(years, default=TYPICAL_YEAR), 1, 1)
    last = date(max(years, default=TYPICAL_YEAR), 12, 31)
    if isinstance(home, Home) and not (series or years):
        # Where every day is like every other, a whole year would only take longer.
        scored = config.eval.episodes or (0 if home.tariff.needs_calendar else UNDATED_SCORED_DAYS)
        days = scored + (home.clock.start_hour > 0) if scored else 0
        days = math.ceil(days / max(config.eval.held_out_share, 0.05))
        days = max(days, 365 if home.tariff.needs_calendar else 0)
        if config.eval.held_out_share < 1:
            days = max(days, scored + 2 + home.clock.calendar_days)
        last = first + timedelta(days=min(days, MOST_DAYS) - 1)
    look_ahead_steps = home.look_ahead_steps if isinstance(home, Home) else 1
    return Calendar(
        home.clock, look_ahead_steps, series, parse_timezone(timezone), DayRange(first, last)
    )


def _split(
    config: Config,
    calendar: "Calendar",
    timeline: Timeline,
    series: dict[str, "Signal"],
    timezone: str,
) -> tuple["DayPool", "DayPool", dict[str, Any]]:
    """The training and held-out days, and the `data` that describes them."""
    from smarthome.scenarios.days import DayRange

    training, scoring = (DayRange(d.first_day, d.last_day) for d in (config.train, config.eval))
    train, held_out = calendar.split(timeline, training, scoring, config.eval.held_out_share)
    data = {
        "timezone": timezone,
        "sha256": {name: signal.sha256 for name, signal in series.items()},
        "synthetic": [name for name, signal in series.items() if signal.synthetic],
        "filled_steps": calendar.filled_steps,
        "days_left_out": [str(day) for day in calendar.days_left_out],
        "train": train.summary(),
        "eval": held_out.summary(),
    }
    return train, held_out, data


def _dated_world(
    config: Config, blank: Scenario, series: dict[str, "Signal"], timezone: str
) -> World:
    if not blank.home.driven_by_sun:
        series.pop("sun_kw_per_m2", None)
    home = settled_hourly(blank.home, series)
    calendar = _calendar(config, series, timezone)
    timeline, forecasts = series_timeline(config, calendar, series, timezone)
    if home.clock.carries_over:
        blank = replace(blank, outdoor_range_c=None)
    train, held_out, data = _split(config, calendar, timeline, series | forecasts, timezone)

    def scenario(pool: "DayPool") -> Scenario:
        parts = ("signals", "start_time", "timeline", "whole_days", "span_start_time")
        return replace(blank, home=home, **{name: getattr(pool, name) for name in parts})

    training, evaluation = scenario(train) if len(train.start_time) else None, scenario(held_out)
    no_training = calendar.too_short("train", train)
    if config.eval.held_out_share == 1:
        no_training = "eval.held_out_share=1 leaves no days to train on; lower it"
    return World(
        problem=Problem(
            home=home, weights=config.weights, mean_price=(training or evaluation).mean_price
        ),
        training_days=training or no_training,
        held_out=evaluation,
        series=series | forecasts,
        timezone=timezone,
        data=data,
        assumptions=assumptions_of(config, home, timeline)
        + solar_warnings(config, series, timezone),
    )


def _place(home: Home, series: dict[str, "Signal"], panels: str) -> tuple[float, float]:
    """Made-up sunshine has a noon of its own, which the panels must keep."""
    sun = series["sun_kw_per_m2"]
    if home.place and not sun.synthetic:
        return home.place.latitude_deg, home.place.longitude_deg
    if place := sun.place or series["outdoor_c"].place:
        return place
    raise SmarthomeError(
        f"env.appliances.{panels} face a direction, and the weather does not say where it is from: "
        "give env.place.latitude_deg and env.place.longitude_deg"
    )


def _is_real_time(price: "Signal") -> bool:
    """No day-ahead market has steps shorter than a quarter of an hour."""
    return bool(np.median(price.lengths_s) < 15 * 60)


def settled_hourly(home: Home, series: dict[str, "Signal"]) -> Home:
    """Households pay five-minute prices by each hour's mean, unless their tariff says otherwise."""
    price, tariff = series.get("price"), home.tariff
    if not (home.clock.carries_over and price and _is_real_time(price) and not price.synthetic):
        return home
    if tariff.settlement_minutes or tariff.sells_all or home.clock.step_minutes == 60:
        return home
    return replace(home, tariff=replace(tariff, settlement_minutes=60))


def series_timeline(
    config: Config, calendar: "StepGrid", series: dict[str, "Signal"], timezone: str
) -> tuple[Timeline, dict[str, "Signal"]]:
    """The series by signal name, with the user's forecasts of them."""
    passives = config.home.passives
    values = dict(calendar.values)
    for name in passives:
        if own := own_files(config.home, name):
            columns = [values.pop(own_series(name, n)) for n in range(len(own))]
            values[name] = np.column_stack(columns)
    keys = {name: measured(name) if name in passives else name for name in values}
    kinds = SERIES_KINDS | {
        name: "solar" if it.sign < 0 else "load" for name, it in passives.items()
    }
    learned = [name for name in values if name in kinds]
    late = [name for name in learned if name == CARBON or kinds[name] in ("load", "solar")]
    forecasts = {}
    if isinstance(config.forecast, FromFile):
        forecasts = read_forecasts(config.forecast, learned, timezone)
    price = series.get("price")
    timeline = replace(
        calendar.timeline(),
        series={keys[name]: it for name, it in values.items()},
        late=() if config.home.load_is_measured else tuple(keys[name] for name in late),
        kinds={keys[name]: kinds[name] for name in learned},
        given={keys[name]: calendar.on_grid(signal) for name, signal in forecasts.items()},
        prices_are_day_ahead=bool(price and "day_ahead" not in series and not _is_real_time(price)),
    )
    home = config.home
    if (
        isinstance(config.weather, ConstantWeather)
        and home.needs_weather
        and home.clock.carries_over
    ):
        timeline = timeline.with_daily_temperature(config.weather.range_c)
    if tilted := [name for name, it in passives.items() if it.needs_sun_position]:
        times = calendar.midpoints(len(timeline.local_minute))
        timeline = replace(timeline, sky=sun_position(times, *_place(home, series, tilted[0])))
    for name in (name for name in forecasts if np.isnan(timeline.given[keys[name]]).all()):
        raise SmarthomeError(f"forecast=file: the forecasts of {name} share no day with the data")
    return timeline, {f"forecast of {name}": signal for name, signal in forecasts.items()}


def assumptions_of(config: Config, home: Home, timeline: Timeline) -> list[str]:
    """What flatters a result, or was taken from the look of the prices."""
    lines = zone_notes(home.appliances)
    if isinstance(config.forecast, Perfect):
        lines.append("forecast=perfect: controllers know every series ahead, as none really can")
    elif timeline.prices_are_day_ahead and home.tariff.known_price_hours is None:
        lines.append(
            "prices are taken as day-ahead prices, known from their publication; for real-time "
            "prices set env.tariff.known_price_hours=0"
        )
    if home.tariff.has_rates and ("price" in timeline.series or config.name("prices") == "hourly"):
        lines.append("the tariff's rates are added to the prices; prices=none leaves only them")
    if home is not config.home:
        lines.append(
            "each hour is billed at its mean price; env.tariff.settlement_minutes changes that"
        )
    return lines
