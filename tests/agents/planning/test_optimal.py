from dataclasses import replace

import numpy as np
import pytest

from smarthome.agents.base import AgentSettings
from smarthome.agents.planning.day_plan import DayPlanner
from smarthome.agents.planning.mpc import Mpc
from smarthome.agents.planning.settings import MpcSettings
from smarthome.agents.random import Random
from smarthome.agents.rule import Rule
from smarthome.config.compose import configure
from smarthome.errors import SmarthomeError
from smarthome.evaluation.play import play, view_of
from smarthome.homes.simulator import Simulator
from tests.agents.planning.dp_helpers import (
    AUGUST,
    Replay,
    needs_summer,
    optimal,
    problem_and_episodes,
    with_signals,
)


def test_heater_ev_earns_the_reference_return_and_what_was_planned():
    problem, episodes = problem_and_episodes(count=1000)
    # The outdoor temperature causes most of the spread, so it is laid out evenly.
    outdoor_c = np.broadcast_to(np.linspace(-9.99, 9.99, 1000), episodes.signals["outdoor_c"].shape)
    episodes = with_signals(episodes, outdoor_c=outdoor_c)
    agent = optimal(problem)
    record = play(agent, problem, episodes)
    planned = agent.action_values(view_of(Simulator(problem.home, episodes), problem))
    assert record.returns.mean() == pytest.approx(-344.2, rel=0.005)
    assert record.returns.mean() == pytest.approx(planned.max((1, 2)).mean(), rel=0.003)
    assert agent.statistics()["solves"] == 41  # -10 to 10 °C in halves, and none again


@needs_summer
def test_august_costs_match_the_reference_day_by_day():
    problem, episodes = problem_and_episodes(*AUGUST)
    record = play(optimal(problem), problem, episodes)
    cents = [210.27, 239.35, 208.35, 192.17, 201.05, 133.20, 94.25, 138.49, 163.44, 150.19]
    assert -record.returns == pytest.approx(cents, abs=0.02)
    by_appliance = -record.rewards[:, 0].sum(0).reshape(4, 2).sum(1)
    assert by_appliance == pytest.approx([156.35, 3.31, 64.15, -13.55], abs=0.02)


@needs_summer
@pytest.mark.parametrize(
    ("case", "cents"),
    [(11, 66.29), (12, 185.11), (21, 115.86), (22, 166.55), (31, 120.75), (32, 70.93)],
)
def test_variant_homes_match_the_reference(case, cents):
    problem, episodes = problem_and_episodes(*AUGUST, f"env.case={case}")
    returns = play(optimal(problem), problem, episodes).returns
    assert -returns.mean() == pytest.approx(cents, rel=0.002)


@pytest.mark.parametrize(
    "overrides",
    [
        "env=heater",
        "env=heater weights=random weather=synthetic",
        "env=heater_ev weights=random",
        "env=heater_ev weights=time_of_use prices=synthetic weather=synthetic",
        "env=nrel_home env.case=32",
    ],
)
def test_no_agent_beats_it_by_more_than_sampling_error(overrides):
    problem, episodes = problem_and_episodes(*overrides.split(), count=6)
    best = play(optimal(problem), problem, episodes).returns
    plain = AgentSettings()
    for agent in (Rule(plain, problem), Random(plain, problem, 0), Mpc(MpcSettings(), problem)):
        lead = play(agent, problem, episodes).returns - best
        assert lead.mean() <= 3 * lead.std(ddof=1) / np.sqrt(len(lead)) + 1e-9


def test_a_heater_that_only_saves_energy_stays_off_however_cold_it_gets():
    problem, episodes = problem_and_episodes(
        "weights=constant", "weights.objectives.comfort=0", "weather.range_c=[-30,-29]", count=3
    )
    record = play(optimal(problem), problem, episodes)
    assert record.kwh.sum() == 0
    assert record.states["heater"]["indoor_c"][-1].max() < -25


@pytest.mark.parametrize(("start_f", "runs"), [(100, 1), (50, 0)])
def test_an_air_conditioner_heads_for_its_band_from_far_outside(start_f, runs):
    problem, episodes = problem_and_episodes(
        "env=nrel_home", f"env.appliances.air_conditioner.start_f={start_f}", count=2
    )
    assert (play(optimal(problem), problem, episodes).settings[:12, :, 2] == runs).all()


def test_a_result_does_not_depend_on_the_rest_of_the_batch_or_on_earlier_batches():
    problem, episodes = problem_and_episodes(count=5)
    agent = optimal(problem)
    together = play(agent, problem, episodes).returns
    agent.most_homes = 2
    alone = [play(agent, problem, episodes.take([index])).returns[0] for index in range(5)]
    assert alone == pytest.approx(together, abs=1e-9)


@pytest.mark.parametrize(
    ("override", "reason"),
    [
        ("env.tariff.limit_kw=9", "power limit"),
        ("env.tariff.peak_cents_per_kw=5", "peak charge"),
        ("env.tariff={billing:net,settlement_minutes:60}", "settled over several steps"),
        ("env.carry_over=true", "contract couples.*env.carry_over=false"),
        ("env.clock.step_minutes=5", "50,000,000 states"),
    ],
)
def test_homes_that_it_cannot_solve_are_refused_with_what_does_work(override, reason):
    with pytest.raises(SmarthomeError, match=f"{reason}.*agent=mpc.*env=nrel_home"):
        configure(["agent=optimal", "prices=synthetic", override])
    with pytest.raises(SmarthomeError, match=f"{reason}.*agent.method=milp"):
        configure(["agent=mpc", "agent.method=dp", "prices=synthetic", override])
    config = configure(["agent=mpc", "prices=synthetic", override])
    assert config.agent.method_for(config.home) == "decomposition"


def test_two_cars_are_refused():
    problem, _ = problem_and_episodes(count=1)
    appliances = problem.home.appliances | {"van": problem.home.appliances["ev"]}
    with pytest.raises(SmarthomeError, match="more than one"):
        optimal(replace(problem, home=replace(problem.home, appliances=appliances)))


def test_a_days_schedule_is_legal_and_costs_what_the_planner_said():
    problem, episodes = problem_and_episodes("env=nrel_home", "weights=random", count=4)
    planner = DayPlanner(problem)
    schedules = [planner.plan(episodes, index).schedule() for index in range(4)]
    settings = np.stack([schedule.settings for schedule in schedules], axis=1)
    record = play(Replay(settings), problem, episodes)
    assert (record.settings == settings).all()
    assert record.returns == pytest.approx([s.planned_return for s in schedules], abs=0.15)
    best = play(optimal(problem), problem, episodes).returns
    assert record.returns == pytest.approx(best, abs=0.02)


def test_a_solved_day_gives_the_action_values_of_any_states_at_once():
    problem, episode = problem_and_episodes("env=nrel_home", count=1)
    record = play(Random(AgentSettings(), problem, 0), problem, episode)
    simulator, agent, expected = Simulator(problem.home, episode), optimal(problem), []
    for settings in record.settings:
        expected.append(agent.action_values(view_of(simulator, problem, agent))[0])
        simulator.step(settings)
    states = {
        name: {key: values[:-1, 0] for key, values in state.items()}
        for name, state in record.states.items()
    }
    plan = DayPlanner(problem).plan(episode)
    assert np.isinf(expected)[:, 2, 1].any()  # the air conditioner's pause was met
    np.testing.assert_allclose(plan.action_values(np.arange(144), states), expected, 1e-3, 0.05)
    with pytest.raises(SmarthomeError, match="outside the episode"):
        plan.action_values(np.arange(1, 145), states)


def test_a_coupled_home_has_no_plan_for_each_appliance():
    with pytest.raises(SmarthomeError, match="agent=optimal"):
        DayPlanner(problem_and_episodes(count=1)[0])
