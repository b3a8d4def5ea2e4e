"""Tries timer settings on the days gone by, under the tariff of the present month."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from smarthome.agents.base import Problem, View
from smarthome.agents.timer.switches import Switchboard, step_of_day
from smarthome.homes.appliances.base import LOCAL_MINUTE
from smarthome.homes.clock import MINUTES_PER_DAY
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE, appliance_rate
from smarthome.homes.episodes import Episodes
from smarthome.homes.home import HOME
from smarthome.homes.simulator import Simulator
from smarthome.homes.tariffs import dates
from smarthome.homes.tariffs.tariff import Tariff
from smarthome.schema import Array
from smarthome.weights.base import Situation

REPLAYED_DAYS = 28  # a demand charge is set by the worst day of a month
REPLAYED_EPISODES = 8  # of a separate episode with chance in it
DAYS_PER_MONTH = 365.25 / 12
PRICES = (IMPORT_PRICE, EXPORT_PRICE)

# Signals [steps of the day, homes]. The prices are only the part that the tariff does not fix.
Day = dict[str, Array]
# Switches for a week: [7, steps of the day, homes]. What is left out follows its rule.
Programme = Mapping[str, Array]


def weekday(minutes: Array) -> Array:
    return (minutes // MINUTES_PER_DAY + 3) % 7


def tariff_prices(tariff: Tariff, minutes: Array) -> dict[str, Array]:
    return dict(zip(PRICES, tariff.prices(minutes.view("datetime64[m]")), strict=True))


class Replay:
    """The days run side by side, each after the day before it, which is not scored.

    A separate episode is replayed whole. Chance is drawn anew from the home's description.
    """

    def __init__(self, problem: Problem, view: View, past: Sequence[Day]) -> None:
        self._problem, self._view, self._tariff = problem, view, problem.home.tariff
        clock, appliances = problem.home.clock, problem.home.appliances
        self._day_steps, self._homes = clock.steps_in(24), len(view.legal)
        random = any(it.is_random for it in appliances.values())
        self._days = REPLAYED_EPISODES if random else 1
        self._first_scored = 0
        if clock.carries_over:
            clock = replace(clock, episode_hours=48)
            self._days, self._first_scored = REPLAYED_DAYS, self._day_steps
        kept = ("billing", "penalty_per_kwh", "limit_kw", "export_limit_kw")
        by_step = Tariff(**{key: getattr(self._tariff, key) for key in kept})
        self._home = replace(problem.home, clock=clock, tariff=by_step)
        self.signals = self._signals(past)  # [steps, days, homes]
        rng = np.random.default_rng(0)
        self._chances = {
            name: it.start(rng, self._days, clock)[1] for name, it in appliances.items()
        }

    @property
    def week(self) -> Array:
        """The local minutes [7, steps of the day, homes] of a week in this month, from Monday."""
        clock, month = self._home.clock, self._month_start
        days = (np.arange(7)[:, None, None] - weekday(month)) % 7
        minutes = 60 * clock.start_hour + clock.step_minutes * np.arange(self._day_steps)
        return month + days * MINUTES_PER_DAY + minutes[:, None] % MINUTES_PER_DAY

    @property
    def _month_start(self) -> Array:
        today = self._view.now.signals[LOCAL_MINUTE].view("datetime64[m]")
        return dates.minutes(today.astype("datetime64[M]").astype("datetime64[m]"))

    def _signals(self, past: Sequence[Day]) -> dict[str, Array]:
        clock = self._home.clock
        day, step = np.divmod(np.arange(clock.steps + self._home.price_steps), self._day_steps)
        day, step = day[:, None] + np.arange(self._days) - bool(self._first_scored), step[:, None]
        signals = {
            name: np.array([it[name] for it in past])[(day - self._days) % len(past), step]
            for name in past[0]
        }
        later = day + (60 * clock.start_hour + step * clock.step_minutes) // MINUTES_PER_DAY
        days = self._view.now.weekday + later[..., None]
        minutes = self.week[days % 7, step[..., None], np.arange(self._homes)]
        for name, cents in tariff_prices(self._tariff, minutes).items():
            signals[name] = signals[name] + cents
        return signals | {LOCAL_MINUTE: minutes}

    def score(self, board: Switchboard, options: Sequence[Programme]) -> tuple[Array, Array]:
        """Each option's mean return for a day, and the part that is not money: [options, homes]."""
        shape = (len(options), self._days, self._homes)
        option, _, home = np.indices(shape).reshape(3, -1)
        tables = {key: np.array([it[key] for it in options]) for key in options[0]}
        simulator = Simulator(self._home, self._episodes(shape))
        rewards, net_kwh = np.zeros((len(home), len(self._home.channels))), []
        while not simulator.done:
            view = self._view_of(simulator)
            if view.now.step == self._first_scored:
                opening_kwh = self._held_kwh(simulator)
            place = (option, view.now.weekday, step_of_day(view.now), home)
            step = simulator.step(*board.act(view, {k: v[place] for k, v in tables.items()}))
            if view.now.step >= self._first_scored:
                rewards += step.rewards * view.weights[:, : rewards.shape[1]]
                net_kwh.append(step.net_kwh)
        is_money = [channel.objective in ("energy", "wear") for channel in self._home.channels]
        returns = rewards.sum(1)
        if self._first_scored:
            rate = np.mean(appliance_rate(self._home, simulator.episodes.signals), axis=0)
            weight = view.weights[:, : len(is_money)][:, is_money].mean(1)
            returns += weight * rate * (self._held_kwh(simulator) - opening_kwh)
        comfort = rewards[:, np.logical_not(is_money)].sum(1).reshape(shape).mean(1)
        net_kw = np.reshape(net_kwh, (-1, *shape)) / self._home.clock.step_hours
        return returns.reshape(shape).mean(1) - self._demand_cost(net_kw), comfort

    def _demand_cost(self, net_kw: Array) -> Array | float:
        """For a day, from imports [steps, options, days, homes], as if those days were a month."""
        tariff, steps = self._tariff, slice(self._first_scored, self._home.clock.steps)
        if not tariff.has_demand_charge:
            return 0.0
        times = self.signals[LOCAL_MINUTE][steps, None].view("datetime64[m]")
        cents = tariff.peak_cents_per_kw * net_kw.max(0).clip(min=0).mean(1)
        for charge in tariff.demand_charges or ():
            peak_kw = (net_kw * dates.look_up(charge.times, times)).max((0, 2))
            above_kw = np.maximum(peak_kw[..., None] - charge.above_kw, 0)
            cents += above_kw @ np.diff(charge.tier_cents_per_kw, prepend=0) / DAYS_PER_MONTH
        weight = self._view.weights[:, self._problem.home.channel_index[HOME, "peak"]]
        return cents * tariff.tax_factor * weight

    def _held_kwh(self, simulator: Simulator) -> Array | float:
        appliances = self._home.appliances.items()
        return sum(it.held_kwh(simulator.states[name], simulator.now) for name, it in appliances)

    def _episodes(self, shape: tuple[int, int, int]) -> Episodes:
        _, day, home = np.indices(shape).reshape(3, -1)
        return Episodes(
            clock=self._home.clock,
            forecaster=self,
            signals={name: values[:, day, home] for name, values in self.signals.items()},
            starts={
                name: {key: values[home] for key, values in state.items()}
                for name, state in self._view.states.items()
            },
            chances={
                name: {key: draws[:, day] for key, draws in chance.items()}
                for name, chance in self._chances.items()
            },
            tastes=self._view.situation.tastes[home].T,
            start_time=np.full(len(home), "NaT", dtype="datetime64[s]"),
        )

    def forecast(
        self, episodes: Episodes, step: int, steps: int | None = None, scenarios: int = 0
    ) -> Mapping[str, Array]:
        """The replayed days are over, so all of them is known."""
        return episodes.truth(step, steps)

    def _view_of(self, simulator: Simulator) -> View:
        situation = Situation.of(simulator)
        shape = (simulator.homes, len(self._problem.home.channels))
        return replace(
            self._view,
            now=simulator.now,
            legal=simulator.legal(),
            weights=np.broadcast_to(self._problem.schedule(situation), shape),
            states=simulator.states,
            metered_total_kwh=simulator.metered_total_kwh,
            forecast=partial(simulator.episodes.forecast, simulator.now.step),
        )
