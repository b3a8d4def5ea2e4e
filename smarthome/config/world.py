"""Config -> signals -> the home's training and held-out scenarios."""

from dataclasses import dataclass, field, replace
from datetime import UTC, tzinfo
from typing import TYPE_CHECKING, Any

import numpy as np

from smarthome.agents.base import Problem
from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.homes.episodes import Episodes
from smarthome.homes.home import Home
from smarthome.scenarios.scenario import Scenario
from smarthome.schema import Array
from smarthome.signals.sources import SyntheticDays
from smarthome.signals.undated import ConstantWeather, HourlyPrices, NoPrices
from smarthome.signals.zone_names import parse_timezone

if TYPE_CHECKING:
    from smarthome.scenarios.days import Calendar, DayPool
    from smarthome.signals.signal import Signal

MOST_DAYS_LISTED = 12


@dataclass(frozen=True, kw_only=True, eq=False)
class Inputs:
    """`data` says what was read and how it was split, as plain data for the run folder."""

    series: dict[str, "Signal"] = field(default_factory=dict)
    timezone: str = "UTC"
    data: dict[str, Any] = field(default_factory=dict)

    def notes(self) -> list[str]:
        """The lines that every run prints about its data."""
        lines = [f"{name}: {signal.describe()}" for name, signal in self.series.items()]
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
            listed = ", ".join(left_out[:MOST_DAYS_LISTED])
            lines.append(f"{len(left_out)} days left out for longer gaps: {listed}{more}")
        return lines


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
        _, _, pool, data = _split(config, series, timezone)
        days = PricedDays(
            prices=pool.signals["price"],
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
    undated: dict[str, Array] = {}
    if isinstance(config.prices, HourlyPrices):
        prices = home.clock.by_step(config.prices.cents_per_kwh, home.signal_steps)[:, None]
        undated = {"price": prices, "day_ahead": prices}
    outdoor_range_c = None
    if isinstance(config.weather, ConstantWeather) and home.needs_weather:
        outdoor_range_c = config.weather.range_c
    blank = Scenario(home=home, signals=undated, outdoor_range_c=outdoor_range_c)

    if _dated_sources(config):
        world = _dated_world(config, blank)
    else:
        _refuse_dates(config)
        problem = Problem(home=home, weights=config.weights, mean_price=blank.mean_price)
        world = World(problem=problem, training_days=blank, held_out=blank)
    for name in home.driven_by_sun:
        if "sun_kw_per_m2" not in world.series:
            raise SmarthomeError(
                f"env.appliances.{name} needs sunshine: use weather=synthetic or an EPW file, "
                f"or give its output with env.appliances.{name}.file.path"
            )
    return world


def _refuse_dates(config: Config) -> None:
    for key, days in (("train", config.train), ("eval", config.eval)):
        if days.first_day or days.last_day:
            raise SmarthomeError(
                f"{key}.first_day and {key}.last_day need dated input: "
                "add prices=file or weather=file (or synthetic)"
            )


def _dated_sources(config: Config) -> dict[str, Any]:
    sources = {"prices": config.prices, "weather": config.weather}
    passives = config.env.passives if isinstance(config.env, Home) else {}
    sources |= {f"appliance {name}": p.file for name, p in passives.items() if p.file}
    return {
        key: source
        for key, source in sources.items()
        if not isinstance(source, NoPrices | HourlyPrices | ConstantWeather)
    }


def read_series(config: Config) -> tuple[dict[str, "Signal"], str]:
    """Every dated series that the config names, and the home's time zone."""
    # These bring in pandas, which a home without dated input starts faster without.
    from smarthome.scenarios.days import common_days

    sources = _dated_sources(config)
    real = {key: s for key, s in sources.items() if not isinstance(s, SyntheticDays)}
    options = [getattr(source, "timezone", None) for source in real.values()]
    local = [name for name in options if name and parse_timezone(name) is not UTC]
    given_zone = config.plain["env"].get("timezone") or next(iter(local), None)
    series = _load(real, given_zone or "UTC")
    stated = [signal.timezone for signal in series.values() if signal.timezone]
    timezone = given_zone or next(iter(stated), "UTC")
    if timezone != (given_zone or "UTC") and len(stated) < len(series):
        series = _load(real, timezone)  # times without a zone are on the home's clock
    zone: tzinfo = parse_timezone(timezone)

    synthetic = {key: source for key, source in sources.items() if key not in real}
    if any(not signal.typical_year for signal in series.values()):
        first, last = common_days(series, zone)
        days = {"first_day": first, "days": (last - first).days + 1}
        synthetic = {key: replace(source, **days) for key, source in synthetic.items()}
    return series | _load(synthetic, timezone), timezone


def _load(sources: dict[str, Any], timezone: str) -> dict[str, "Signal"]:
    from smarthome.signals.load import load_power, load_prices, load_weather

    series: dict[str, Signal] = {}
    for key, source in sources.items():
        if key == "prices":
            series |= load_prices(source, timezone)
        elif key == "weather":
            series |= load_weather(source, timezone)
        else:
            series[key.removeprefix("appliance ")] = load_power(source, timezone)
    return series


def _split(
    config: Config, series: dict[str, "Signal"], timezone: str
) -> tuple["Calendar", "DayPool", "DayPool", dict[str, Any]]:
    """The calendar, its training and held-out days, and the `data` that describes them."""
    from smarthome.scenarios.days import Calendar, DayRange

    training, scoring = (DayRange(d.first_day, d.last_day) for d in (config.train, config.eval))
    years = [day.year for day in (*training, *scoring) if day]
    calendar = Calendar(config.env, series, parse_timezone(timezone), years)
    train, held_out = calendar.split(training, scoring, config.eval.held_out_share)
    data = {
        "timezone": timezone,
        "sha256": {name: signal.sha256 for name, signal in series.items()},
        "synthetic": [name for name, signal in series.items() if signal.synthetic],
        "filled_steps": calendar.filled_steps,
        "days_left_out": [str(day) for day in calendar.days_left_out],
        "train": train.summary(),
        "eval": held_out.summary(),
    }
    return calendar, train, held_out, data


def _dated_world(config: Config, blank: Scenario) -> World:
    series, timezone = read_series(config)
    if not blank.home.driven_by_sun:
        series.pop("sun_kw_per_m2", None)
    calendar, train, held_out, data = _split(config, series, timezone)

    def scenario(pool: "DayPool") -> Scenario:
        days = len(pool.start_time)
        undated = {name: np.repeat(values, days, axis=1) for name, values in blank.signals.items()}
        return replace(blank, signals=undated | pool.signals, start_time=pool.start_time)

    training = scenario(train) if len(train.start_time) else None
    evaluation = scenario(held_out)
    mean_price = (training or evaluation).mean_price
    return World(
        problem=Problem(home=blank.home, weights=config.weights, mean_price=mean_price),
        training_days=training or calendar.too_short("train", train),
        held_out=evaluation,
        series=series,
        timezone=timezone,
        data=data,
    )
