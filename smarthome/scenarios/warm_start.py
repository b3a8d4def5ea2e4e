"""States that a home is really found in, for training windows to start from."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from smarthome.homes.appliances.base import State
from smarthome.homes.episodes import Episodes
from smarthome.homes.home import Home
from smarthome.homes.simulator import Simulator

HOMES = 512
WAYWARD_SHARE = 0.5  # of the appliances, which hold a random setting for the day's last hours
WAYWARD_MEAN_HOURS = 1.5
PEAK_SKEW = 2  # good control keeps a month's peak low


class WarmStarts(NamedTuple):
    states: dict[str, State]
    meter: State

    def applied(self, episodes: Episodes, rng: np.random.Generator) -> Episodes:
        picks = rng.integers(HOMES, size=len(episodes))

        def picked(state: State) -> State:
            return {key: values[..., picks] for key, values in state.items()}

        starts = {name: picked(state) for name, state in self.states.items()}
        return replace(episodes, starts=starts, meter=picked(self.meter))


def after_a_day(home: Home, days: Episodes, rng: np.random.Generator) -> WarmStarts:
    """Mostly under each appliance's rule. The rest covers what a learner may leave behind."""
    simulator, clock = Simulator(home, days), days.clock
    shape = (len(home.appliances), len(days))
    wayward_hours = rng.exponential(WAYWARD_MEAN_HOURS, shape) * (rng.random(shape) < WAYWARD_SHARE)
    settings = rng.integers(np.array(home.setting_counts, dtype=int)[:, None], size=shape)
    imports_kw = []
    while not simulator.done:
        now = simulator.now
        passive_kw = now.signals.get("passive_kw", np.zeros(len(days)))
        ruled = [
            a.rule(simulator.states[name], now, passive_kw) for name, a in home.appliances.items()
        ]
        wayward = (clock.steps - now.step) * clock.step_hours <= wayward_hours
        step = simulator.step(np.where(wayward, settings, np.reshape(ruled, shape).astype(int)).T)
        imports_kw.append(step.net_kwh.clip(min=0) / clock.step_hours)
    # A month's peak so far lies anywhere from nothing to that of a home without control.
    mean_kw, peak_kw = np.mean(imports_kw, axis=0), np.max(imports_kw, axis=0)
    peak_kw = peak_kw * rng.random(len(days)) ** PEAK_SKEW
    meter = {"daily_kwh": 24 * mean_kw, "peak_kw": peak_kw}
    if home.tariff.net_metering:
        # Any rate may be in credit, and good control keeps the dear ones near their balance.
        rates = len(home.tariff.rates or ())
        meter["unnetted_shares"] = rng.uniform(-1, 1, (rates, len(days))) ** 3
    return WarmStarts(simulator.states, meter)
