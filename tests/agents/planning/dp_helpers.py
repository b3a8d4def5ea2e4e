"""Homes and players that the tests of dynamic programming share."""

import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from smarthome.agents.base import Agent
from smarthome.agents.planning.optimal import Optimal
from smarthome.agents.planning.settings import OptimalSettings
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.evaluation.play import play
from smarthome.homes.derived import Signals

SUMMER = Path(__file__).parents[4] / "shared" / "data" / "summer_2019.csv"
AUGUST = (
    *("env=nrel_home", "eval.first_day=2019-08-01", "eval.last_day=2019-08-10"),
    *("prices=file", f"prices.path={SUMMER}", "prices.column=rtp_cents_per_kwh"),
    "prices.day_ahead_column=dap_cents_per_kwh",
    *("weather=file", f"weather.path={SUMMER}", "weather.column=outdoor_c"),
)
needs_summer = pytest.mark.skipif(not SUMMER.exists(), reason="the summer data is absent")


def problem_and_episodes(*overrides, count=None, seed=1):
    world = build_world(configure(["agent=rule", *overrides]))
    return world.problem, world.held_out.spread(seed, count)


def optimal(problem, **settings):
    return Optimal(OptimalSettings(**settings), problem, 0)


def with_signals(episodes, **changed):
    """Other series, with all that the home derives from them."""
    forecaster, signals = episodes.forecaster, episodes.signals | changed
    derived = Signals.of(forecaster.home, {name: signals[name] for name in forecaster.series})
    return replace(episodes, signals=signals | dict(derived))


class Replay(Agent):
    def __init__(self, settings):
        self.settings = settings  # [steps, homes, appliances]

    def act(self, view):
        return self.settings[view.now.step]


class Watched(Agent):
    """Plays as `agent` does, and keeps each view with its action values."""

    def __init__(self, agent):
        self.agent, self.views, self.values = agent, [], []
        self.knows_the_future = agent.knows_the_future

    def act(self, view):
        self.views.append(view)
        self.values.append(self.agent.action_values(view))
        return self.agent.act(view)


def every_sequence(problem, episode):
    """The record of one episode under every sequence of settings."""
    home = problem.home
    ranges = [range(count) for count in home.setting_counts] * home.clock.steps
    settings = np.array(list(itertools.product(*ranges)))
    settings = settings.reshape(len(settings), home.clock.steps, -1).swapaxes(0, 1)
    return play(Replay(settings), problem, episode.take(np.zeros(settings.shape[1], int)))
