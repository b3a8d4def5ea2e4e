"""A home's coming schedule, from a given moment and state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd

from smarthome.agents.base import Problem
from smarthome.config.compose import configure
from smarthome.config.registries import AGENTS
from smarthome.config.schema import Config
from smarthome.config.series import read_series, require_real_series
from smarthome.config.world import assumptions_of, require_sun, series_timeline, settled_hourly
from smarthome.errors import SmarthomeError, suggest
from smarthome.evaluation.play import Record, play
from smarthome.evaluation.tables import bill_table, step_table
from smarthome.homes.derived import IMPORT_PRICE
from smarthome.homes.episodes import Episodes
from smarthome.homes.home import HORIZON_HOURS, Home
from smarthome.scenarios.coming import coming_episode
from smarthome.scenarios.days import StepGrid
from smarthome.scenarios.forecaster import PRICES
from smarthome.scenarios.scenario import Scenario
from smarthome.scenarios.timeline import Timeline
from smarthome.signals.undated import HourlyPrices
from smarthome.signals.zone_names import parse_timezone

HISTORY_DAYS = 90
STALE_HOURS = 72  # a meter's export is often a day or two behind
LEFT_OUT = r"(episode|step|elapsed_hours|hour|metered|weight\..*|reward\..*)$"


@dataclass(frozen=True)
class Schedule:
    """What the home will do if the forecast comes true. Only the first step is an order."""

    table: pd.DataFrame  # a row for each step, with the states at its start
    power_kw: dict[str, float]  # of each appliance, in the first step
    bill: dict[str, float]  # cents by part, with the settlement of what is then stored
    notes: list[str]


class HomePlanner:
    """What `smarthome.planner` returns. Build it once, and call `plan` at each step."""

    def __init__(self, overrides: Sequence[str] | Config = ()) -> None:
        if isinstance(overrides, str):
            raise SmarthomeError('give the overrides as a list, such as ["env=my_home.yaml"]')
        self.config = config = (
            overrides if isinstance(overrides, Config) else configure(["task=plan", *overrides])
        )
        require_real_series(config)
        self._measured: dict[str, dict[pd.Timestamp, float]] = {}
        self._load(date.today())
        self.zone = parse_timezone(self.timezone)
        self.problem = Problem(
            home=settled_hourly(config.home, self.series), weights=config.weights
        )
        self._agent: Any = None
        self._records: tuple[date, StepGrid, Timeline] | None = None  # with the fitted forecaster

    def plan(
        self,
        now: Any = None,
        state: Mapping[str, Mapping[str, Any]] | None = None,
        *,
        measured: Mapping[str, float | pd.Series] | None = None,
        hours: float = 24,
        peak_kw: float = 0.0,
        month_kwh: float = 0.0,
    ) -> Schedule:
        """The schedule for so many hours, from the step that `now` falls in.

        now: on the home's clock unless it has a zone; None for this moment.
        state: appliance -> state -> value. What is left out is as the home's file starts it.
        measured: series or device -> its value in this step, or a Series of steps. They are kept.
        hours: 0 gives only the first step, which is the quickest. It is the same for any length.
        peak_kw, month_kwh: the highest import and the imports so far in the billing month.
        """
        if not 0 <= hours <= HORIZON_HOURS:
            raise SmarthomeError(f"a plan lasts 0 to {HORIZON_HOURS} hours, not {hours}")
        moment, home = self._moment(now), self.problem.home
        if measured or not self._records or self._records[0] != moment.date():
            grid = self._grid(moment, measured or {})
            timeline, _ = series_timeline(self.config, grid, self.series, self.timezone)
            self._records = moment.date(), grid, timeline
        _, grid, timeline = self._records
        at = (moment - grid.origin) // grid.step
        start = (grid.origin + at * grid.step).tz_convert(self.zone)
        self._check_records(grid, at, start)
        scenario = Scenario(home=home, forecast=self.config.forecast, timeline=timeline)
        if isinstance(self.config.prices, HourlyPrices):
            scenario = replace(scenario, hourly_price=self.config.prices.cents_per_kwh)
        start_time = np.array([start.tz_convert(None)], dtype="datetime64[s]")
        episode = coming_episode(
            scenario, at, max(home.clock.steps_in(hours), 1), state or {}, start_time
        )
        days = start.day - 1 + (start.hour + start.minute / 60) / 24
        so_far = {"daily_kwh": month_kwh / days if days else 0.0, "peak_kw": peak_kw}
        episode = replace(episode, meter={key: np.array([value]) for key, value in so_far.items()})
        record = play(self._built(episode), self.problem, episode)
        notes = [*assumptions_of(self.config, home, timeline), *_assumed(episode, state or {})]
        return self._schedule(record, home.on(episode.clock), notes)

    def _load(self, day: date) -> None:
        """Synthetic series are made for a year at a time."""
        self._year = day.year
        days = date(day.year, 1, 1) - timedelta(HISTORY_DAYS), date(day.year + 1, 1, 7)
        self.series, self.timezone = read_series(self.config, covering=days)
        require_sun(self.config.home, self.series)

    def _moment(self, now: Any) -> pd.Timestamp:
        try:
            moment = pd.Timestamp.now("UTC") if now is None else pd.Timestamp(now)
            if moment.tzinfo is None:
                moment = moment.tz_localize(self.zone)
            if not 1901 < moment.year < 2199:
                raise ValueError("it is not between 1902 and 2198")
        except (ValueError, TypeError) as error:
            raise SmarthomeError(
                f"now={now} is not one moment on the clock of {self.timezone} ({error}); "
                "write it as 2027-01-15T17:20, or with its offset"
            ) from None
        return moment.tz_convert(self.zone)

    def _grid(self, moment: pd.Timestamp, measured: Mapping[str, float | pd.Series]) -> StepGrid:
        day, home = moment.date(), self.problem.home
        if day.year != self._year and any(signal.synthetic for signal in self.series.values()):
            self._load(day)
        first, last = day - timedelta(HISTORY_DAYS), day + timedelta(3)
        grid = StepGrid(home.clock, home.look_ahead_steps, self.series, self.zone, first, last)
        for name, given in measured.items():
            if name not in self.series:
                raise SmarthomeError(
                    f"measured: {name} is not a series of this home. {suggest(name, self.series)}"
                )
            pairs = given.items() if isinstance(given, pd.Series) else [(moment, given)]
            self._measured.setdefault(name, {}).update(
                (self._moment(t), float(v)) for t, v in pairs
            )
        for name, values in self._measured.items():
            self._measured[name] = values = {t: v for t, v in values.items() if t >= grid.origin}
            for step, value in (((t - grid.origin) // grid.step, v) for t, v in values.items()):
                grid.values[name][step : step + 1] = value
        return grid

    def _check_records(self, grid: StepGrid, at: int, start: pd.Timestamp) -> None:
        when = f"{start:%Y-%m-%d %H:%M} ({self.timezone})"
        for name, values in grid.values.items():
            source = self.series[name]
            ends = f"{source.name} ends at {source.end.tz_convert(self.zone):%Y-%m-%d %H:%M}"
            known = np.flatnonzero(~np.isnan(values[: at + 1]))
            if name in PRICES and np.isnan(values[at]):
                if name != "price" or np.isnan(grid.values.get("day_ahead", values)[at]):
                    raise SmarthomeError(
                        f"there is no {name} for {when}: {ends}; add the missing prices"
                    )
            elif name != "day_ahead" and not (
                len(known) and at - known[-1] <= grid.clock.steps_in(STALE_HOURS)
            ):
                raise SmarthomeError(
                    f"the history of {name} is stale: it has nothing in the {STALE_HOURS} hours "
                    f"before {when}, and {ends}; add newer readings"
                )

    def _built(self, episode: Episodes) -> Any:
        """Weights that follow the price measure it against the mean of the first forecast."""
        if self._agent is None:
            price = episode.signals.get(
                IMPORT_PRICE if self.problem.home.tariff.has_rates else "price"
            )
            self.problem = replace(
                self.problem, mean_price=1.0 if price is None else float(price.mean())
            )
            build = AGENTS.builder(self.config.name("agent"))
            self._agent = build(self.config.agent, self.problem, self.config.seed)
        return self._agent

    def _schedule(self, record: Record, home: Home, notes: list[str]) -> Schedule:
        table = step_table(record, home, 0, 1)
        table = table.loc[:, ~table.columns.str.match(LEFT_OUT)].drop(columns="time_local")
        times = pd.to_datetime(table.pop("time_utc"), utc=True).dt.tz_convert(self.zone)
        table.insert(0, "time", [time.isoformat(timespec="minutes") for time in times])
        bill = {}
        if home.priced:
            table["cost_cents"] = (record.cost_cents - record.settlement_cents)[:, 0]
            bill = bill_table(record).filter(like="_cents").sum().to_dict()
        power_kw = {name: float(table[f"{name}.kw"].iloc[0]) for name in home.appliances}
        return Schedule(table, power_kw, bill, notes)


def _assumed(episode: Episodes, given: Mapping[str, Mapping[str, Any]]) -> list[str]:
    values = [
        f"{name}.{key}={value[0]:g}"
        for name, state in episode.starts.items()
        for key, value in state.items()
        if key not in given.get(name, {})
    ]
    return [f"states that were not given are taken as {', '.join(values)}"] if values else []
