"""A home's coming schedule, from a given moment and state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from smarthome.agents.base import Problem
from smarthome.config.compose import configure
from smarthome.config.registries import AGENTS
from smarthome.config.schema import Config
from smarthome.config.series import require_real_series
from smarthome.config.world import assumptions_of
from smarthome.deploy.records import Records
from smarthome.deploy.thermostats import HiddenStates, conditioners, setpoints_c
from smarthome.errors import SmarthomeError
from smarthome.evaluation.play import Record, play
from smarthome.evaluation.tables import bill_table, step_table
from smarthome.homes.appliances.conditioner import OUTSIDE
from smarthome.homes.appliances.room import UNCONDITIONED
from smarthome.homes.derived import IMPORT_PRICE
from smarthome.homes.episodes import Episodes
from smarthome.homes.home import HORIZON_HOURS, Home
from smarthome.scenarios.coming import coming_episode
from smarthome.scenarios.scenario import Scenario
from smarthome.schema import Array
from smarthome.signals.undated import HourlyPrices

LEFT_OUT = r"(episode|step|elapsed_hours|hour|metered|weight\..*|reward\..*)$"


@dataclass(frozen=True)
class HomeSchedule:
    """What the home will do if the forecast comes true. Only the first step is an order."""

    table: pd.DataFrame  # a row for each step, with the states at its start
    power_kw: dict[str, float]  # of each appliance, in the first step
    heat_to_c: dict[str, float]  # the first step's set-point, for each heater's thermostat
    cool_to_c: dict[str, float]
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
        self._records = records = Records(config)
        self.timezone, self.zone = records.timezone, records.zone
        self.problem = Problem(home=records.home, weights=config.weights)
        self._agent: Any = None
        self._hidden = HiddenStates(self.problem.home)

    def plan(
        self,
        now: Any = None,
        state: Mapping[str, Mapping[str, Any]] | None = None,
        *,
        measured: Mapping[str, float | pd.Series] | None = None,
        hours: float = 24,
        peak_kw: float = 0.0,
        month_kwh: float = 0.0,
    ) -> HomeSchedule:
        """The schedule for so many hours, from the step that `now` falls in.

        now: on the home's clock unless it has a zone; None for this moment.
        state: appliance -> state -> value. What is left out is as the home's file starts it.
        measured: series or device -> its value in this step, or a Series of steps. They are kept.
        hours: 0 gives only the first step, which is the quickest. It is the same for any length.
        peak_kw, month_kwh: the highest import and the imports so far in the billing month.
        """
        if not 0 <= hours <= HORIZON_HOURS:
            raise SmarthomeError(f"a plan lasts 0 to {HORIZON_HOURS} hours, not {hours}")
        moment, home = self._records.moment(now), self.problem.home
        grid, timeline = self._records.at(moment, measured or {})
        at = (moment - grid.origin) // grid.step
        start = (grid.origin + at * grid.step).tz_convert(self.zone)
        self._records.check(at, start)
        scenario = Scenario(home=home, forecast=self.config.forecast, timeline=timeline)
        if isinstance(self.config.prices, HourlyPrices):
            scenario = replace(scenario, hourly_price=self.config.prices.cents_per_kwh)
        start_time = np.array([start.tz_convert(None)], dtype="datetime64[s]")
        known = self._hidden.added_to(state or {}, start, grid)
        episode = coming_episode(
            scenario, at, max(home.clock.steps_in(hours), 1), known, start_time
        )
        days = start.day - 1 + (start.hour + start.minute / 60) / 24
        so_far = {"daily_kwh": month_kwh / days if days else 0.0, "peak_kw": peak_kw}
        episode = replace(episode, meter={key: np.array([value]) for key, value in so_far.items()})
        record = play(self._built(episode), self.problem, episode)
        self._hidden.keep(start, record)
        notes = [
            *assumptions_of(self.config, home, timeline),
            *_assumed(home, episode, state or {}),
        ]
        return self._schedule(record, home.on(episode.clock), notes)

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

    def _schedule(self, record: Record, home: Home, notes: list[str]) -> HomeSchedule:
        table = step_table(record, home, 0, 1)
        table = table.loc[:, ~table.columns.str.match(LEFT_OUT)].drop(columns="time_local")
        times = pd.to_datetime(table.pop("time_utc"), utc=True).dt.tz_convert(self.zone)
        table.insert(0, "time", [time.isoformat(timespec="minutes") for time in times])
        bill = {}
        if home.priced:
            table["cost_cents"] = (record.cost_cents - record.settlement_cents)[:, 0]
            bill = bill_table(record).filter(like="_cents").sum().to_dict()
        power_kw = {name: float(table[f"{name}.kw"].iloc[0]) for name in home.appliances}
        heat_to_c, cool_to_c = (setpoints_c(home, record, cooling) for cooling in (False, True))
        for key, setpoints in (("heat_to_c", heat_to_c), ("cool_to_c", cool_to_c)):
            table = table.assign(**{f"{name}.{key}": it for name, it in setpoints.items()})
        return HomeSchedule(table, power_kw, _first(heat_to_c), _first(cool_to_c), bill, notes)


def _first(by_step: Mapping[str, Array]) -> dict[str, float]:
    return {name: float(values[0]) for name, values in by_step.items()}


def _assumed(home: Home, episode: Episodes, given: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """A zone's states are named once, and the simulator's own book-keeping not at all."""
    owners: dict[str, object] = {name: it.room for name, it in conditioners(home).items()}
    named = {(owners.get(name, name), key) for name, state in given.items() for key in state}
    values = []
    for name, state in episode.starts.items():
        for key, value in state.items():
            place = owners.get(name, name), key
            if place not in named and not key.startswith((UNCONDITIONED, OUTSIDE)):
                named.add(place)
                values.append(f"{name}.{key}={value[0]:g}")
    return [f"states that were not given are taken as {', '.join(values)}"] if values else []
