"""The program against brute force, dynamic programming and the simulator, on random homes."""

from dataclasses import replace

import numpy as np
import pytest

from smarthome.agents.base import AgentSettings
from smarthome.agents.planning.program.bound import perfect_foresight_returns
from smarthome.agents.planning.program.convex import Convex
from smarthome.agents.planning.program.planner import ProgramPlanner, plan_episode
from smarthome.agents.planning.settings import ConvexSettings, ProgramSettings
from smarthome.agents.random import Random
from smarthome.agents.rule import Rule
from smarthome.evaluation.play import play
from tests.agents.planning.dp_helpers import Replay, every_sequence, optimal, with_signals
from tests.agents.planning.program_helpers import EXACT, KINDS, for_random_seeds, random_case

ROUNDING = 1e-4
WITHOUT_CHANCE = tuple(kind for kind in KINDS if kind != "car")
WITH_GRIDS = tuple(kind for kind in WITHOUT_CHANCE if kind != "water_heater")


@for_random_seeds(80)
def test_the_program_agrees_with_brute_force_within_its_stated_error(seed):
    problem, episode = random_case(seed)
    best_cost = -every_sequence(problem, episode).returns.max()
    plan = plan_episode(problem, episode, EXACT)
    assert plan.cost - ROUNDING <= best_cost <= plan.cost + plan.understated_cost + ROUNDING


@for_random_seeds(15)
def test_the_program_agrees_with_dynamic_programming(seed):
    problem, episode = random_case(seed, WITH_GRIDS, count=3, hours=6, coupled=False)
    cost = -play(optimal(problem, grid_points=2000), problem, episode).returns[0]
    plan, grid_error = plan_episode(problem, episode, EXACT), 0.02
    assert plan.cost - ROUNDING <= cost <= plan.cost + plan.understated_cost + grid_error


@for_random_seeds(12)
def test_a_replayed_plan_is_applied_unchanged_and_costs_what_the_planner_said(seed):
    problem, episode = random_case(seed, count=4, hours=28)  # two mornings
    plan = plan_episode(problem, episode, replace(EXACT, gap=0.5, node_limit=20, pieces=4))
    record = play(Replay(plan.settings[:, None]), problem, episode)
    np.testing.assert_array_equal(record.settings[:, 0], plan.settings)
    assert -record.returns[0] == pytest.approx(plan.cost + plan.understated_cost, abs=1e-3)


@for_random_seeds(30)
def test_no_sequence_of_settings_beats_the_bound(seed):
    problem, episodes = random_case(seed, episodes=2, linear=False)
    bounds = perfect_foresight_returns(problem, episodes)
    for index, bound in enumerate(bounds):
        assert every_sequence(problem, episodes.take([index])).returns.max() <= bound + ROUNDING


@for_random_seeds(3)
def test_no_agent_beats_the_bound_and_the_planner_always_has_a_plan(seed):
    problem, episodes = random_case(seed, count=4, hours=6, episodes=3, linear=False)
    bounds = perfect_foresight_returns(problem, episodes) + ROUNDING
    planner = ProgramPlanner(ProgramSettings(horizon_hours=3), problem)
    for agent in (Random(AgentSettings(), problem, seed), Rule(AgentSettings(), problem), planner):
        assert (play(agent, problem, episodes).returns <= bounds).all()
    assert planner.statistics()["fallback_steps"] == 0


@for_random_seeds(8)
def test_planning_again_at_every_step_stays_on_the_best_plan_when_all_is_known(seed):
    problem, episodes = random_case(seed, WITHOUT_CHANCE, episodes=2)
    episodes = with_signals(episodes, day_ahead=episodes.signals["price"])
    planner = ProgramPlanner(replace(EXACT, integer_hours=4, replan_hours=0, pieces=100), problem)
    best = [every_sequence(problem, episodes.take([index])).returns.max() for index in range(2)]
    assert play(planner, problem, episodes).returns == pytest.approx(best, rel=0.01, abs=0.1)


@for_random_seeds(8)
def test_the_convex_bound_holds_although_its_forecasts_are_wrong(seed):
    problem, episode = random_case(seed, WITHOUT_CHANCE, coupled=False)
    tariff = replace(problem.home.tariff, known_price_hours=1)
    problem = replace(problem, home=replace(problem.home, tariff=tariff))
    agent = Convex(ConvexSettings(), problem)
    play(agent, problem, episode)
    best = every_sequence(problem, episode).returns.max()
    assert best <= agent.statistics()["bound_return"] + 1e-3


@for_random_seeds(40)
def test_random_actions_break_no_constraint_and_energy_balances(seed):
    problem, episodes = random_case(seed, count=len(KINDS), hours=28, episodes=8)
    home, rng = problem.home, np.random.default_rng(seed)
    asked = rng.integers(home.setting_counts, size=(28, 8, len(KINDS)))  # illegal ones too
    record = play(Replay(asked), problem, episodes)
    passive_kwh = episodes.signals["passive_kw"][:28] if home.passives else 0
    np.testing.assert_allclose(
        record.net_kwh, record.kwh.sum(2) + passive_kwh + record.curtailed_kwh, atol=1e-9
    )
    firm_kwh = passive_kwh
    for column, (name, appliance) in enumerate(home.appliances.items()):
        kwh, states, kind = record.kwh[..., column], record.states[name], name.rpartition("_")[0]
        if kind == "battery":
            stored_kwh = states["stored_kwh"]
            gained_kwh = np.where(kwh > 0, 0.95 * kwh, kwh / 0.9)
            np.testing.assert_allclose(np.diff(stored_kwh, axis=0), gained_kwh, atol=1e-9)
            assert 0.5 - 1e-9 <= stored_kwh.min() <= stored_kwh.max() <= 5 + 1e-9
        elif kind == "water_heater":
            stored_kwh = states["stored_kwh"]
            litres = np.array(appliance.hourly_litres)[(5 + np.arange(28)) % 24, None]
            served_kwh = litres * 50 * 4.186 / 3600 - states["missing_kwh"][1:]
            kept_kwh = np.exp(-1 / 150) * stored_kwh[:-1]
            np.testing.assert_allclose(stored_kwh[1:], kept_kwh + kwh - served_kwh, atol=1e-9)
            assert 0 <= stored_kwh.min() <= stored_kwh.max() <= appliance.capacity_kwh + 1e-9
        elif kind == "car":
            assert states["soc_kwh"].max() <= 8 and not kwh[~states["present"][:-1]].any()
        elif kind == "uninterruptible":
            firm_kwh = firm_kwh + kwh * (states["done_steps"][:-1] > 0)
    assert (record.net_kwh <= np.maximum(home.tariff.limit_kw or np.inf, firm_kwh) + 1e-8).all()
