"""The program in time that runs on, and under every kind of tariff."""

import tracemalloc
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from smarthome.agents.base import Action, AgentSettings
from smarthome.agents.planning.program import bound
from smarthome.agents.planning.program.bound import perfect_foresight_returns
from smarthome.agents.planning.program.convex import Convex
from smarthome.agents.planning.program.planner import ProgramPlanner, plan_episode
from smarthome.agents.planning.settings import ConvexSettings, ProgramSettings
from smarthome.agents.random import Random
from smarthome.agents.rule import Rule
from smarthome.errors import SmarthomeError
from smarthome.evaluation.play import play
from smarthome.homes.appliances.heater import Heater
from tests.agents.planning.dp_helpers import Replay, problem_and_episodes
from tests.agents.planning.program_helpers import EXACT, for_random_seeds, random_dated_case

MY_HOME = Path(__file__).parents[3] / "examples" / "my_home.yaml"
ROUNDING = 1e-3
ROUGH = replace(EXACT, gap=0.002, node_limit=10, pieces=24)


def replayed(plan, problem, episode):
    steps = zip(plan.settings[:, None], plan.power_kw[:, None], strict=True)
    return play(Replay([Action(*step) for step in steps]), problem, episode)


def ruled(problem, episodes):
    return play(Rule(AgentSettings(), problem), problem, episodes)


@for_random_seeds(20)
def test_a_replayed_plan_costs_what_the_planner_said(seed):
    problem, episode = random_dated_case(seed, exact=True)
    plan = plan_episode(problem, episode, ROUGH)
    cost = -replayed(plan, problem, episode).returns[0]
    assert plan.least_cost - ROUNDING <= cost <= plan.cost + plan.understated_cost + ROUNDING


@for_random_seeds(20)
def test_no_controller_beats_the_bound(seed):
    problem, episode = random_dated_case(seed)
    most = perfect_foresight_returns(problem, episode)[0] + ROUNDING
    many = episode.take(np.zeros(50, int))
    assert play(Random(AgentSettings(), problem, seed), problem, many).returns.max() <= most
    assert ruled(problem, episode).returns[0] <= most
    assert replayed(plan_episode(problem, episode, ROUGH), problem, episode).returns[0] <= most


@for_random_seeds(3)
def test_the_planner_always_has_a_plan(seed):
    problem, episode = random_dated_case(seed)
    planner = ProgramPlanner(ProgramSettings(horizon_hours=6, replan_hours=2), problem)
    returns = play(planner, problem, episode).returns
    assert returns <= perfect_foresight_returns(problem, episode) + ROUNDING
    assert planner.statistics()["fallback_steps"] == 0


@pytest.mark.parametrize("env", ["family_home", MY_HOME], ids=["family_home", "my_home"])
def test_the_planner_beats_the_rule_and_misses_no_job(env):
    problem, span = problem_and_episodes(f"env={env}", count=1)
    record = play(ProgramPlanner(ProgramSettings(replan_hours=2), problem), problem, span)
    assert ruled(problem, span).returns < record.returns < perfect_foresight_returns(problem, span)
    assert not any(np.any(states.get("missed_steps")) for states in record.states.values())


def home_file(tmp_path, text):
    (path := tmp_path / "home.yaml").write_text(text)
    return f"env={path}"


def hourly(cents):
    return "prices=hourly", f"prices.cents_per_kwh={cents}"


BATTERY_HOME = f"""
appliances:
  house: {{kind: fixed_load, hourly_kw: {[1] * 24}}}
  battery: {{kind: battery, capacity_kwh: 9, start_kwh: 0, charge_kw: 3, discharge_kw: 3,
            charge_efficiency: 1, discharge_efficiency: 1}}
"""


def test_the_bound_of_a_span_settles_the_store_at_the_mean_price(tmp_path):
    prices = hourly([10] * 3 + [30] * 18 + [10] * 3)
    problem, span = problem_and_episodes(home_file(tmp_path, BATTERY_HOME), *prices, count=2)
    # Two days move 9 kWh each from 30 cents to 10. A last 9 kWh are bought at 10 and left at 25.
    cents = 2 * (6 * 10 + 18 * 30) - 2 * 9 * 20 - 9 * 15
    weight = ruled(problem, span).weights[0, 0, -1]
    assert perfect_foresight_returns(problem, span) == pytest.approx(-weight * cents)
    agent = Convex(ConvexSettings(), problem)
    play(agent, problem, span)
    assert agent.statistics()["bound_return"] == pytest.approx(-weight * cents / 2)


def test_a_battery_that_was_to_meet_the_load_meets_the_measured_one(tmp_path):
    full = BATTERY_HOME.replace("start_kwh: 0", "start_kwh: 9")
    prices = hourly([30] * 4 + [10] * 20)
    problem, span = problem_and_episodes(home_file(tmp_path, full), *prices, count=1)
    load_kw = span.signals["passive_kw"].copy()
    load_kw[1] = 1.7  # which the forecast, made from the hourly profile, does not show
    span = replace(span, signals=span.signals | {"passive_kw": load_kw})
    record = play(ProgramPlanner(ProgramSettings(replan_hours=2), problem), problem, span)
    assert record.kwh[:2, 0, 0] == pytest.approx([-1, -1.7])


def test_a_subclass_with_its_own_physics_is_refused():
    @dataclass(frozen=True, kw_only=True)
    class Renamed(Heater):
        pass

    class Free(Renamed):
        def step_kw(self, state, power_kw, now, chance):
            return super().step_kw(state, power_kw, now, chance)._replace(kwh=0 * power_kw)

    problem, episode = problem_and_episodes("env=heater", count=1)

    def bound_of(kind):
        heater = kind(max_kw=5, heat_loss_kw_per_c=0.2, time_constant_hours=10)
        home = replace(problem.home, appliances={"heater": heater})
        return perfect_foresight_returns(replace(problem, home=home), episode)

    assert bound_of(Renamed) == bound_of(Heater)
    with pytest.raises(SmarthomeError, match=r"the kind Free.*register"):
        bound_of(Free)


def test_the_memory_of_a_job_is_linear_in_the_steps(tmp_path):
    text = """
clock: {step_minutes: 5}
appliances:
  dryer: {kind: uninterruptible_load, profile_kw: [2], minutes_per_value: 30, penalty: 50}
"""
    problem, span = problem_and_episodes(home_file(tmp_path, text), *hourly([9] * 24), count=14)
    tracemalloc.start()
    perfect_foresight_returns(problem, span)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 2 * span.clock.steps**2  # a quarter of one square matrix


def planned(problem, episodes, **settings):
    return play(ProgramPlanner(ProgramSettings(**settings), problem), problem, episodes)


def test_a_job_is_not_put_off_to_cheap_hours_in_which_it_does_not_fit(tmp_path):
    text = f"""
clock: {{step_minutes: 10}}
tariff: {{limit_kw: 4}}
appliances:
  house: {{kind: fixed_load, hourly_kw: {[0.2] * 3 + [1] * 21}}}
  dryer: {{kind: uninterruptible_load, profile_kw: [3.5], minutes_per_value: 60, penalty: 500}}
"""
    prices = hourly([30] * 3 + [5] * 21)
    problem, span = problem_and_episodes(home_file(tmp_path, text), *prices, count=1)
    record = planned(problem, span, integer_hours=1)
    assert record.kwh.sum() == pytest.approx(3.5)


def test_a_battery_stores_the_surplus_that_is_there_before_one_that_is_forecast(tmp_path):
    text = BATTERY_HOME + "  panels: {kind: solar_panels, peak_kw: 30}\n"
    overrides = (home_file(tmp_path, text), *hourly([20] * 24), "weather=synthetic")
    problem, span = problem_and_episodes(*overrides, "env.tariff.export_cents_per_kwh=5", count=1)
    np.testing.assert_allclose(
        planned(problem, span).kwh[:12], ruled(problem, span).kwh[:12], atol=1e-4
    )


@for_random_seeds(10)
def test_the_bound_of_a_long_span_holds_too(seed):
    problem, episode = random_dated_case(seed)
    with mock.patch.object(bound, "MOST_SEARCHED_SETTINGS", 0):
        relaxed = perfect_foresight_returns(problem, episode)
    plan = plan_episode(problem, episode, ROUGH)
    assert replayed(plan, problem, episode).returns <= relaxed + ROUNDING


def test_monthly_totals_are_each_episodes_own():
    tariff = "env.tariff.demand_charges=[{cents_per_kw: 900, when: [{days: weekdays}]}]"
    problem, episodes = problem_and_episodes("env=nrel_home", tariff, count=7)
    alone = [perfect_foresight_returns(problem, episodes.take([day]))[0] for day in (0, 3, 6)]
    assert perfect_foresight_returns(problem, episodes)[::3] == pytest.approx(alone)
