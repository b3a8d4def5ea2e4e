"""The program planners on the built-in homes, and on cases small enough to work out."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy.stats import truncnorm

from smarthome.agents.planning.program import Use
from smarthome.agents.planning.program.bound import perfect_foresight_returns
from smarthome.agents.planning.program.convex import Convex
from smarthome.agents.planning.program.outlook import expected
from smarthome.agents.planning.program.planner import ProgramPlanner, plan_episode
from smarthome.agents.planning.program_appliances import formulate
from smarthome.agents.planning.settings import ConvexSettings, ProgramSettings
from smarthome.config.compose import configure
from smarthome.errors import SmarthomeError
from smarthome.evaluation.play import play, view_of
from smarthome.homes.appliances.base import Appliance, Outcome
from smarthome.homes.simulator import Simulator
from tests.agents.planning.dp_helpers import optimal, problem_and_episodes, with_signals
from tests.agents.planning.program_helpers import EXACT


def view_after(steps, problem, episodes):
    simulator = Simulator(problem.home, episodes)
    for _ in range(steps):
        simulator.step(np.zeros((len(episodes), len(problem.home.appliances)), int))
    return view_of(simulator, problem)


def first_action(problem, episodes):
    planner = ProgramPlanner(ProgramSettings(integer_hours=0.25), problem)
    return planner.act(view_after(0, problem, episodes)).tolist()


def test_only_the_prices_that_it_knows_change_its_action():
    problem, episodes = problem_and_episodes("env=nrel_home", count=1)

    def action_if_dear(steps):
        price = episodes.signals["price"].copy()
        price[steps] = 500
        return first_action(problem, with_signals(episodes, price=price))

    usual = first_action(problem, episodes)
    assert action_if_dear(slice(48, None)) == usual
    assert action_if_dear(slice(1, 48)) != action_if_dear(slice(0, 1))


def test_the_hidden_draws_of_the_car_do_not_change_its_action():
    problem, episodes = problem_and_episodes("env=heater_ev", count=2)
    swapped = replace(episodes, chances=episodes.take([1, 0]).chances)
    assert first_action(problem, swapped) == first_action(problem, episodes)


def test_it_expects_the_car_to_leave_by_the_distribution_given_that_it_is_still_here():
    problem, episodes = problem_and_episodes("env=heater_ev", count=40)
    view = view_after(8, problem, episodes)
    here = np.flatnonzero(view.states["ev"]["present"])[:1]
    outlook = expected(problem, view, here, 24)
    stays = truncnorm(-2, 3, loc=8).sf([8, 9, 10, 11]) / truncnorm(-2, 3, loc=8).sf(8)
    np.testing.assert_allclose(outlook.visits["ev"].leaves[:3, 0], -np.diff(stays))
    # The heater's comfort weighs 0.7 at home, and 0.2 / (0.2 + 0.2 + 0.1) away.
    np.testing.assert_allclose(outlook.weight("heater", "comfort")[:4, 0], 0.4 + 0.3 * stays)
    # It is 84% likely to be back at 19:00, and 98% at 20:00.
    assert np.flatnonzero(outlook.visits["ev"].arrives).tolist() == [19 - 8]


def test_on_heater_ev_it_keeps_the_contract_and_comes_near_dynamic_programming():
    problem, episodes = problem_and_episodes("env=heater_ev", "env.clock.episode_hours=24", count=2)
    record = play(ProgramPlanner(ProgramSettings(replan_hours=2), problem), problem, episodes)
    best = play(optimal(problem), problem, episodes).returns
    assert np.nansum(record.contracts_failed) == 0
    assert record.returns == pytest.approx(best, rel=0.03)


def test_a_time_out_is_counted_and_the_home_follows_its_rules():
    problem, episodes = problem_and_episodes("env=family_home", count=1)
    planner = ProgramPlanner(ProgramSettings(time_limit_s=1e-9), problem)
    view = view_after(0, problem, episodes)
    for planned, ruled in zip(planner.act(view), planner.rule.act(view), strict=True):
        np.testing.assert_array_equal(planned, ruled)
    statistics = planner.statistics()
    assert (statistics["time_outs"], statistics["fallback_steps"]) == (1, 1)


def test_a_freezing_house_is_heated_at_full_power():
    cold = "env.appliances.heater.start_c=[-5,-5]"
    assert first_action(*problem_and_episodes("env=heater", cold, count=1)) == [[49]]


def test_a_plan_is_kept_until_an_unforeseen_price_comes():
    overrides = ("env=nrel_home", "env.tariff.known_price_hours=0.25")
    problem, episodes = problem_and_episodes(*overrides, count=1)
    price = episodes.signals["day_ahead"].copy()
    price[5] += 1
    simulator = Simulator(problem.home, with_signals(episodes, price=price))
    planner, plans = ProgramPlanner(ProgramSettings(gap=0.2), problem), []
    for _ in range(7):
        simulator.step(planner.act(view_of(simulator, problem)))
        plans.append(planner.statistics()["plans"])
    assert plans == [1, 1, 1, 1, 1, 2, 2]


def test_a_window_that_outlasts_the_horizon_is_still_served():
    problem, episodes = problem_and_episodes(
        *("env=nrel_home", "env.clock.step_minutes=60", "env.appliances.air_conditioner=null"),
        *("env.appliances.interruptible.penalty=900", "env.appliances.uninterruptible.penalty=900"),
        "env.observation=full",
        count=1,
    )
    record = play(ProgramPlanner(ProgramSettings(horizon_hours=2), problem), problem, episodes)
    for load in ("interruptible", "uninterruptible"):
        assert not record.states[load]["missed_steps"].any()


@pytest.mark.parametrize("pieces", [2, 8])
def test_straight_lines_understate_a_square_by_no_more_than_stated(pieces):
    problem, episode = problem_and_episodes("env=heater", "weights=constant", count=1)
    plan = plan_episode(problem, episode, ProgramSettings(pieces=pieces, gap=0.05))
    simulator, errors_c = Simulator(problem.home, episode), 0.0
    for row in plan.settings:
        simulator.step(row[None])
        errors_c += abs(simulator.states["heater"]["indoor_c"][0] - 20)
    assert 0 < plan.understated_cost <= errors_c * 5 / pieces**2


@pytest.mark.parametrize(("env", "loss"), [("heater", 0.01), ("nrel_home", 0.15)])
def test_convex_bounds_the_optimum_and_plays_near_it(env, loss):
    problem, episodes = problem_and_episodes(f"env={env}", count=2)
    agent = Convex(ConvexSettings(), problem)
    played = play(agent, problem, episodes).returns.mean()
    best = play(optimal(problem), problem, episodes).returns.mean()
    assert best * (1 + loss) <= played <= agent.statistics()["bound_return"]
    assert best <= agent.statistics()["bound_return"] <= best * 0.95


def test_convex_refuses_a_home_with_a_car_and_names_those_that_fit():
    with pytest.raises(SmarthomeError, match=r"a contract or a car.*env=heater, env=nrel_home"):
        configure(["agent=convex", "env=heater_ev"])


@dataclass(frozen=True)
class Lamp(Appliance):
    """1 kW, and worth 2 for each step that it is on."""

    setting_count = 2

    def start(self, rng, homes, clock):
        return {}, {}

    def step(self, state, setting, now, chance):
        return Outcome({}, setting * now.clock.step_hours, (2.0 * setting,))

    def rule(self, state, now, net_kw):
        return np.ones(len(net_kw), int)

    def sensors(self):
        return {}


def test_an_outside_kind_is_refused_until_it_registers_its_equations():
    class OwnLamp(Lamp):
        pass

    problem, episode = problem_and_episodes("env=heater", "weights=constant", count=1)
    home = replace(problem.home, appliances={"lamp": OwnLamp()}, observation=None)
    problem = replace(problem, home=home)
    episode = replace(episode, starts={"lamp": {}}, chances={"lamp": {}})
    with pytest.raises(SmarthomeError, match=r"env\.appliances\.lamp: the kind OwnLamp.*register"):
        perfect_foresight_returns(problem, episode)

    @formulate.register
    def _lamp(lamp: OwnLamp, name, program):
        on = program.count()
        program.pay(-2 * program.outlook.weight(name, "comfort"), on)
        return Use(on, program.clock.step_hours * on, program.clock.step_hours)

    assert plan_episode(problem, episode, EXACT).cost == pytest.approx(24 * (1 - 2))
