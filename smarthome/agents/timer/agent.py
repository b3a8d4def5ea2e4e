"""The agent: it notes each day as it passes, and now and then sets its timers again."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from smarthome.agents.base import Action, Agent, AgentSettings, Problem, View
from smarthome.agents.rule import Rule
from smarthome.agents.timer.habits import Habits, habits_of
from smarthome.agents.timer.options import Options
from smarthome.agents.timer.replay import (
    PRICES,
    REPLAYED_DAYS,
    Backtest,
    Day,
    Programme,
    tariff_prices,
)
from smarthome.agents.timer.switches import Switchboard, step_of_day
from smarthome.homes.appliances.base import LOCAL_MINUTE
from smarthome.homes.clock import MINUTES_PER_DAY
from smarthome.homes.derived import Signals, measured
from smarthome.homes.episodes import TIMELINE_STEP
from smarthome.schema import Array

FIRST_REFITS = (1, 4, 14)  # days gone by; after those, each month
LEAST_GAIN = 0.05  # in a day's return, for which a setting is changed


class Timer(Agent):
    """Appliances that can wait run in fixed hours, under a fixed import limit.

    The prior is a first day with its prices as they are known at the start, no sun, and measured
    loads and weather as they are then. Settings are tried one device at a time on the last four
    weeks. One is kept if it gains, and costs no comfort against `rule`.
    """

    observes = False
    most_homes = 32  # each is replayed some hundred times

    def __init__(self, settings: AgentSettings, problem: Problem, seed: int = 0) -> None:
        self._problem, self._home = problem, problem.home
        self._rule = Rule(settings, problem)
        self._habits: dict[str, Habits] = {}

    def act(self, view: View) -> Array | Action:
        if not (self._home.priced and self._home.appliances):
            return self._rule.act(view)
        if view.now.step == 0:
            self._begin(view)
        if self._home.clock.carries_over:
            self._note(view)
        if not self._programme:
            return self._rule.act(view)
        place = (view.now.weekday, step_of_day(view.now), np.arange(len(view.legal)))
        return self._board.act(view, {key: it[place] for key, it in self._programme.items()})

    def _begin(self, view: View) -> None:
        self._today, self._date, self._days_gone = self._prior(view), self._date_of(view), 0
        self._past: deque[Day] = deque(maxlen=REPLAYED_DAYS)
        self._refit(view, [self._without_tariff(self._today)])

    def _prior(self, view: View) -> Day:
        home, steps = self._home, view.now.clock.steps_in(24)
        day = {name: np.tile(values, (steps, 1)) for name, values in view.now.signals.items()}
        known = view.forecast(steps)
        for name in (LOCAL_MINUTE, *PRICES):
            day[name][: len(known[name])] = known[name]
        for name in day.keys() & {"sun_kw_per_m2", *map(measured, home.generators)}:
            day[name] *= 0
        derived = day.keys() & {"passive_kw", "solar_kw", *(f"{n}.kw" for n in home.passives)}
        signals = Signals.of(home, {name: day[name] for name in day.keys() - derived})
        return day | {name: signals[name].copy() for name in derived}

    def _note(self, view: View) -> None:
        if (date := self._date_of(view)) > self._date:
            self._past.append(self._without_tariff(self._today))
            self._days_gone += 1
            new_month = date.astype("datetime64[M]") != self._date.astype("datetime64[M]")
            if new_month or self._days_gone in FIRST_REFITS:
                self._refit(view, list(self._past))
            self._date = date
        step = step_of_day(view.now)
        for name, values in view.now.signals.items():
            self._today[name][step] = values

    @staticmethod
    def _date_of(view: View) -> np.datetime64:
        minutes = view.now.signals[LOCAL_MINUTE][0] - 60 * view.now.clock.start_hour
        return np.datetime64(int(minutes // MINUTES_PER_DAY), "D")

    def _without_tariff(self, day: Day) -> Day:
        fixed = tariff_prices(self._home.tariff, day[LOCAL_MINUTE])
        names = day.keys() - {LOCAL_MINUTE, TIMELINE_STEP}
        return {name: day[name] - fixed.get(name, 0.0) for name in names}

    def _refit(self, view: View, past: list[Day]) -> None:
        replay = Backtest(self._problem, view, past)
        options = Options(self._home, replay, past)
        self._programme: Programme = {}
        if not options.timing_matters:
            return
        if not self._habits:
            self._habits = {n: habits_of(it, view.now) for n, it in self._home.appliances.items()}
            self._board = Switchboard(self._rule, self._habits)
        timed = {name: it for name, it in self._habits.items() if it.waits or it.is_store}
        search = _Search(replay, self._board, options.untimed(timed))
        search.improve(options.limits())
        for name in sorted(timed, key=lambda name: (timed[name].is_store, -timed[name].full_kwh)):
            if not timed[name].is_store:
                search.improve(options.hours(name))
            elif self._days_gone or not self._home.generators:  # else the sun may yet fill it
                search.improve([*options.charging(name), *options.shaving(name)])
                search.improve(options.discharging(name, search.best[name]))
        search.improve(options.limits())
        self._programme = search.best


class _Search:
    def __init__(self, replay: Backtest, board: Switchboard, untimed: Programme) -> None:
        self._replay, self._board, self.best = replay, board, untimed
        self._least_comfort: Array | None = None

    def improve(self, changes: Iterable[Programme]) -> None:
        """Each home takes the change that gains it most, if any does."""
        tried = [self.best, *({**self.best, **change} for change in changes)]
        if len(tried) == 1:
            return
        returns, comfort = self._replay.score(self._board, tried)
        if self._least_comfort is None:
            self._least_comfort = comfort[0] - 1e-6
        returns[0] += LEAST_GAIN
        chosen = np.where(comfort >= self._least_comfort, returns, -np.inf).argmax(0)
        self.best = {
            key: np.stack([tried[it][key][..., home] for home, it in enumerate(chosen)], axis=-1)
            for key in self.best
        }
