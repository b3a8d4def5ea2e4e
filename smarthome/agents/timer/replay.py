"""Tries timer settings on the days gone by, under the tariff of the present month."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from smarthome.agents.base import Problem, View
from smarthome.agents.timer.switches import Switchboard, step_of_day
from smarthome.homes.appliances.base import LOCAL_MINUTE
from smarthome.homes.clock import MINUTES_PER_DAY
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE, appliance_rate
from smarthome.homes.episodes import Episodes
from smarthome.homes.home import HOME, MONEY_OBJECTIVES
from smarthome.homes.simulator import Simulator, Transition
from smarthome.homes.tariffs import dates
from smarthome.homes.tariffs.meter import Meter
from smarthome.homes.tariffs.reading import Reading
from smarthome.homes.tariffs.tariff import Tariff
from smarthome.schema import Array
from smarthome.weights.base import Situation

REPLAYED_DAYS = 28  # a demand charge is set by the worst day of a month
REPLAYED_EPISODES = 8  # of a separate episode with chance in it
PRICES = (IMPORT_PRICE, EXPORT_PRICE)

# Signals [steps of the day, homes]. The prices are only the part that the tariff does not fix.
Day = dict[str, Array]
# Switches for a week: [7, steps of the day, homes]. What is left out follows its rule.
Programme = Mapping[str, Array]


def weekday(minutes: Array) -> Array:
    return (minutes // MINUTES_PER_DAY + 3) % 7


def tariff_prices(tariff: Tariff, minutes: Array) -> dict[str, Array]:
    return dict(zip(PRICES, tariff.prices(minutes.view("datetime64[m]")), strict=True))


class Backtest:
    """The days run side by side, each after the day before it, and are then billed as one month.

    A separate episode is replayed whole. Chance is drawn anew from the home's description.
    """

    def __init__(self, problem: Problem, view: View, past: Sequence[Day]) -> None:
        self._problem, self._view, self._home = problem, view, problem.home
        self._tariff, clock = problem.home.tariff, problem.home.clock
        self._day_steps, self._homes = clock.steps_in(24), len(view.legal)
        now = view.now.signals[LOCAL_MINUTE]
        month = dates.minutes(dates.month_start(dates.months(now.view("datetime64[m]"))))
        self._first_minute = month + 60 * clock.start_hour
        if clock.carries_over:
            kept = ("billing", "penalty_per_kwh", "limit_kw", "export_limit_kw")
            by_step = Tariff(**{key: getattr(self._tariff, key) for key in kept})
            self._home = replace(self._home, clock=replace(clock, episode_hours=48), tariff=by_step)
            self._first_scored, eves = self._day_steps, np.arange(REPLAYED_DAYS)[:, None] - 1
            starts = self._first_minute + eves * MINUTES_PER_DAY
        else:
            random = any(it.is_random for it in self._home.appliances.values())
            self._first_scored, starts = 0, np.tile(now, (REPLAYED_EPISODES if random else 1, 1))
        self._signals, self._days = self._laid_on(starts, past), len(starts)
        rng = np.random.default_rng(0)
        self._chances = {
            name: it.start(rng, self._days, self._home.clock)[1]
            for name, it in self._home.appliances.items()
        }

    @property
    def week(self) -> Array:
        """The local minutes [7, steps of the day, homes] of a week in this month, from Monday."""
        clock, midnight = self._home.clock, self._first_minute // MINUTES_PER_DAY * MINUTES_PER_DAY
        days = (np.arange(7)[:, None, None] - weekday(midnight)) % 7
        minutes = self._first_minute + clock.step_minutes * np.arange(self._day_steps)[:, None]
        return midnight + days * MINUTES_PER_DAY + minutes % MINUTES_PER_DAY

    def _laid_on(self, starts: Array, past: Sequence[Day]) -> dict[str, Array]:
        """Signals [steps, days, homes]. After four weeks, each day keeps its weekday."""
        steps = np.arange(self._home.clock.steps + self._home.price_steps)[:, None, None]
        minutes = starts + steps * self._home.clock.step_minutes
        day = (minutes - self._view.now.signals[LOCAL_MINUTE]) // MINUTES_PER_DAY
        back = (day % REPLAYED_DAYS - REPLAYED_DAYS) % len(past)
        place = (back, steps % self._day_steps, np.arange(self._homes))
        signals = {name: np.array([it[name] for it in past])[place] for name in past[0]}
        for name, cents in tariff_prices(self._tariff, minutes).items():
            signals[name] = signals[name] + cents
        return signals | {LOCAL_MINUTE: minutes}

    def score(self, board: Switchboard, options: Sequence[Programme]) -> tuple[Array, Array]:
        """Each option's mean return for a day, and the part that is not money: [options, homes]."""
        shape = (len(options), self._days, self._homes)
        simulator = Simulator(self._home, self._episodes(shape))
        turns = self._play(simulator, board, options)
        for _ in range(self._first_scored):
            next(turns)
        opening_kwh = self._held_kwh(simulator)
        steps, by_step = zip(*turns, strict=True)
        weights, channels = np.array(by_step), self._home.channels
        rewards = (np.array([it.rewards for it in steps]) * weights[..., : len(channels)]).sum(0)
        objective = np.array([channel.objective for channel in channels])
        is_energy = objective == "energy"
        comfort = rewards[:, ~np.isin(objective, MONEY_OBJECTIVES)].sum(1).reshape(shape).mean(1)
        if not self._first_scored:
            return rewards.sum(1).reshape(shape).mean(1), comfort
        weight = weights[..., np.flatnonzero(is_energy)].mean((0, 2))
        rate = np.mean(appliance_rate(self._home, simulator.episodes.signals), axis=0)
        money = weight * rate * (self._held_kwh(simulator) - opening_kwh)
        money += rewards[:, objective == "wear"].sum(1)
        if self._tariff.billing != "net":
            money += rewards[:, is_energy].sum(1)
        return comfort + money.reshape(shape).mean(1) - self._bill(steps, weights, shape), comfort

    def _play(
        self, simulator: Simulator, board: Switchboard, options: Sequence[Programme]
    ) -> Iterator[tuple[Transition, Array]]:
        option, _, home = np.indices((len(options), self._days, self._homes)).reshape(3, -1)
        tables = {key: np.array([it[key] for it in options]) for key in options[0]}
        while not simulator.done:
            view = self._view_of(simulator)
            place = (option, view.now.weekday, step_of_day(view.now), home)
            action = board.act(view, {key: table[place] for key, table in tables.items()})
            yield simulator.step(*action), view.weights

    def _bill(
        self, steps: Sequence[Transition], weights: Array, shape: tuple[int, int, int]
    ) -> Array:
        """The weighted cents of a day, from the tariff's own meter: [options, homes]."""

        def in_a_row(values: Any) -> Array:
            """[steps, options × days × homes] -> [days × steps, options × homes]."""
            by_day = np.reshape(values, (self._day_steps, -1, *shape[1:]))
            by_day = np.broadcast_to(by_day, (self._day_steps, *shape)).transpose(2, 0, 1, 3)
            return by_day.reshape(self._days * self._day_steps, -1)

        scored, clock = slice(self._first_scored, self._home.clock.steps), self._home.clock
        names = (LOCAL_MINUTE, *PRICES)
        minutes, bought, sold = (in_a_row(self._signals[name][scored]) for name in names)
        net_kwh = in_a_row([step.net_kwh for step in steps])
        solar_kwh = -in_a_row([step.curtailed_kwh for step in steps])
        if "solar_kw" in self._signals:
            solar_kwh += in_a_row(self._signals["solar_kw"][scored]) * clock.step_hours
        day_ends = np.arange(1, len(minutes) + 1) % self._day_steps == 0
        times, homes, opening = (
            minutes.view("datetime64[m]"),
            len(net_kwh.T),
            self._opening(shape[0]),
        )
        meter = Meter(
            self._tariff, times, bought, sold, clock.step_minutes, homes, day_ends, opening
        )
        cents = np.array([meter.charge(n, net_kwh[n], solar_kwh[n]) for n in range(len(minutes))])
        total, index = np.zeros(homes), self._problem.home.channel_index
        for part, channel in enumerate([(HOME, "energy"), (HOME, "peak")]):
            if channel in index:
                weight = in_a_row(weights[..., index[channel]])
                total += (cents[:, part] * weight).sum(0)
        return total.reshape(shape[0], -1) / self._days

    def _opening(self, options: int) -> Reading:
        """A new month, with the credit that net metering has carried so far."""
        assert self._view.meter is not None
        credit_kwh = np.tile(self._view.meter.credit_kwh, options)
        return self._tariff.blank_reading(options * self._homes)._replace(netted_kwh=-credit_kwh)

    def _held_kwh(self, simulator: Simulator) -> Array | float:
        appliances = self._home.appliances.items()
        return sum(it.held_kwh(simulator.states[name], simulator.now) for name, it in appliances)

    def _episodes(self, shape: tuple[int, int, int]) -> Episodes:
        _, day, home = np.indices(shape).reshape(3, -1)
        return Episodes(
            clock=self._home.clock,
            forecaster=self,
            signals={name: values[:, day, home] for name, values in self._signals.items()},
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
