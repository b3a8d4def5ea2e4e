from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from smarthome.agents.base import AgentSettings
from smarthome.agents.random import Random
from smarthome.agents.rule import Rule
from smarthome.evaluation.play import play
from smarthome.homes.appliances.ev_charger import TruncatedNormal
from smarthome.homes.simulator import Simulator

HEATER_COMFORT, HEATER_ENERGY, HEATER_CONTRACT, EV_COMFORT, EV_ENERGY, EV_CONTRACT = range(6)


def one_home(world, departure=8.5, arrival=15.5, arrival_kwh=10.0):
    """A simulator whose car keeps the same hours every day."""
    episodes = world.held_out.spread(0, 1)
    hours = np.arange(1, 73)[:, None] % 24
    chance = {
        "present_next": (hours < departure) | (hours > arrival),
        "arrival_kwh": np.full((72, 1), arrival_kwh),
    }
    return Simulator(world.problem.home, replace(episodes, chances={"heater": {}, "ev": chance}))


def steps(simulator, *settings):
    return [simulator.step(np.array([setting])) for setting in settings]


def test_one_heater_step(world_of):
    start = ("env.appliances.heater.start_c=[20,20]", "weather.range_c=[0,0]")
    world = world_of("env=heater", *start)
    simulator = Simulator(world.problem.home, world.held_out.spread(0, 1))
    (step,) = steps(simulator, [25])
    assert simulator.states["heater"]["indoor_c"] == pytest.approx([20.475768])
    assert step.rewards[0] == pytest.approx([-(0.475768**2), -2.5], abs=1e-6)
    assert world.problem.observer.observe(simulator)[0] == pytest.approx([20.475768, 0, 1, 20])


def test_the_heater_home_is_milder_than_heater_ev(world_of):
    for home, (low, high) in {"heater": (5, 15), "heater_ev": (-10, 10)}.items():
        outdoor_c = world_of(f"env={home}").held_out.spread(0, 2000).signals["outdoor_c"]
        assert np.ptp(outdoor_c, axis=0).max() == 0
        assert (outdoor_c.min(), outdoor_c.max()) == pytest.approx((low, high), abs=0.1)


def test_the_car_pays_for_what_it_lacks_in_the_step_in_which_it_leaves(world_of):
    simulator = one_home(world_of())
    played = steps(simulator, *[[0, 1]] * 16)
    # Nine steps start at home (0:00 to 8:00), so it leaves with 21 of 24 kWh.
    assert [step.rewards[0, EV_COMFORT] for step in played] == [0] * 8 + [-90] + [0] * 7
    assert [step.rewards[0, EV_ENERGY] for step in played] == [-10] * 9 + [0] * 7
    assert simulator.states["ev"]["soc_kwh"] == [10]


def test_the_charger_stops_at_full(world_of):
    simulator = one_home(world_of("env.appliances.ev.start_kwh=18.5"))
    assert [step.kwh[0, 1] for step in steps(simulator, *[[0, 4]] * 3)] == [4, 1.5, 0]


@pytest.mark.parametrize(
    ("metered", "penalties"),
    [
        ([[1, 0], [1, 0], [1, 0]], [0, 0]),
        ([[0, 1], [0, 1], [0, 2]], [0, -100]),  # exactly the threshold fails
        ([[2, 0], [0, 3], [2, 0]], [-62.5, -37.5]),
    ],
)
def test_the_contract_meters_17_18_and_19(world_of, metered, penalties):
    played = steps(one_home(world_of()), *[[4, 0]] * 17, *metered, [4, 4])
    contract = np.array([step.rewards[0, [HEATER_CONTRACT, EV_CONTRACT]] for step in played])
    assert contract[19] == pytest.approx(penalties, abs=1e-6)
    assert not np.delete(contract, 19, axis=0).any()


def test_the_observation_inside_and_after_a_contract(world_of):
    world = world_of("weather.range_c=[3,3]")
    simulator = one_home(world)
    steps(simulator, *[[0, 0]] * 17, [1, 2])
    inside = world.problem.observer.observe(simulator)[0]
    assert inside[1:].tolist() == [3, 20, 1, 12, 1, 4, 1.25, 2, 3.25, 20, 18]
    steps(simulator, [0, 0], [0, 0])
    assert world.problem.observer.observe(simulator)[0, 5:].tolist() == [0, 0, 0, 0, 0, 0, 20]


@pytest.mark.parametrize(
    ("agent", "expected", "tolerance", "failed"),
    [(Random, -4648, 45, 0.949), (Rule, -393.2, 2.0, 0.0)],
)
def test_reference_returns(world_of, agent, expected, tolerance, failed):
    world = world_of()
    episodes = world.held_out.spread(1, 20_000)
    record = play(agent(AgentSettings(), world.problem, 0), world.problem, episodes)
    assert record.returns.mean() == pytest.approx(expected, abs=tolerance)
    assert np.nanmean(record.contracts_failed) == pytest.approx(failed, abs=0.004 if failed else 0)


@given(share=st.floats(0, 1), mean=st.floats(6, 11), deviation=st.floats(0.3, 5))
def test_truncated_normal_agrees_with_scipy(share, mean, deviation):
    ours = TruncatedNormal(mean=mean, deviation=deviation, low=6, high=11)
    theirs = stats.truncnorm((6 - mean) / deviation, (11 - mean) / deviation, mean, deviation)
    assert theirs.cdf(ours.quantile(share)) == pytest.approx(share, abs=1e-9)
    assert 6 <= ours.quantile(share) <= 11


@given(seed=st.integers(0, 2**32 - 1), home=st.integers(0, 4))
def test_a_home_is_not_affected_by_its_batch(world_of_heater_ev, seed, home):
    rng, world = np.random.default_rng(seed), world_of_heater_ev
    episodes, settings = world.training.draw(rng, 5), rng.integers(5, size=(24, 5, 2))
    together = Simulator(world.problem.home, episodes)
    alone = Simulator(world.problem.home, episodes.take(np.array([home])))
    for setting in settings:
        assert together.step(setting).rewards[home] == pytest.approx(
            alone.step(setting[[home]]).rewards[0]
        )
        assert 0 <= alone.states["ev"]["soc_kwh"][0] <= 24


@pytest.fixture(scope="module")
def world_of_heater_ev(world_of):
    return world_of()
