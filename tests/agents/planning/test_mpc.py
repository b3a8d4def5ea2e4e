import numpy as np
import pytest

from smarthome.agents.planning.mpc import Mpc
from smarthome.agents.planning.settings import MpcSettings
from smarthome.errors import SmarthomeError
from smarthome.evaluation.play import play, view_of
from smarthome.homes.simulator import Simulator
from tests.agents.planning.dp_helpers import (
    AUGUST,
    Watched,
    needs_summer,
    optimal,
    problem_and_episodes,
    with_signals,
)


def mpc(problem, **settings):
    return Mpc(MpcSettings(**settings), problem, 0)


@needs_summer
def test_august_costs_match_the_reference():
    problem, episodes = problem_and_episodes(*AUGUST)
    costs = -play(mpc(problem), problem, episodes).returns
    cents = [210.40, 240.04, 210.33, 192.19, 201.12, 142.21, 96.48, 141.52, 166.72, 150.34]
    assert costs == pytest.approx(cents, abs=0.5)  # ties move it by a few tenths
    assert costs.mean() <= 176


def test_prices_beyond_the_four_hour_window_change_nothing_until_they_enter_it():
    problem, episode = problem_and_episodes("env=nrel_home", count=1)
    twins = episode.take([0, 0])
    price = twins.signals["price"].copy()
    price[70:, 1] += 200
    twins = with_signals(twins, price=price)
    agent = Watched(mpc(problem))
    settings, values = play(agent, problem, twins).settings, np.array(agent.values)
    first_known = 70 - 47
    assert (settings[:first_known, 0] == settings[:first_known, 1]).all()
    assert (values[:first_known, 0] == values[:first_known, 1]).all()
    assert (values[first_known, 0] != values[first_known, 1]).any()
    assert (settings[first_known:, 0] != settings[first_known:, 1]).any()

    informed = play(optimal(problem), problem, twins).settings
    assert (informed[:first_known, 0] != informed[:first_known, 1]).any()


@pytest.mark.parametrize(
    "overrides",
    ["env=nrel_home", "env=heater_ev weights=time_of_use prices=synthetic weather=synthetic"],
)
def test_an_updated_plan_equals_one_made_from_nothing(overrides):
    problem, episodes = problem_and_episodes(*overrides.split(), count=2)
    agent = Watched(mpc(problem))
    play(agent, problem, episodes)
    for step in (1, 18, 43, len(agent.views) - 1):
        fresh = mpc(problem).action_values(agent.views[step])
        np.testing.assert_allclose(agent.values[step], fresh, rtol=1e-9)


def test_with_a_perfect_forecast_it_plans_once_and_equals_optimal():
    problem, episodes = problem_and_episodes("env=nrel_home", count=2)
    episodes = with_signals(episodes, day_ahead=episodes.signals["price"])
    agent = mpc(problem)
    best = play(optimal(problem), problem, episodes)
    assert (play(agent, problem, episodes).settings == best.settings).all()
    assert agent.statistics()["method"] == "dp"
    assert agent.statistics()["solves"] == 2


def test_it_can_be_told_to_use_the_program_which_has_no_action_values():
    problem, episode = problem_and_episodes("env=nrel_home", count=1)
    agent = mpc(problem, method="milp")
    assert agent.statistics()["method"] == "milp"
    with pytest.raises(SmarthomeError, match="method=auto"):
        agent.action_values(view_of(Simulator(problem.home, episode), problem))
