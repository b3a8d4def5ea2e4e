"""Backward induction against enumeration in the simulator, on homes small enough for that."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smarthome.agents.base import Problem
from smarthome.evaluation.play import play
from smarthome.homes.appliances.air_conditioner import AirConditioner
from smarthome.homes.appliances.battery import Battery
from smarthome.homes.appliances.deferrable import InterruptibleLoad, UninterruptibleLoad
from smarthome.homes.appliances.ev_charger import EvCharger, TruncatedNormal
from smarthome.homes.appliances.heater import Heater
from smarthome.homes.appliances.passive import FixedLoad
from smarthome.homes.clock import Clock, Window
from smarthome.homes.contract import Contract
from smarthome.homes.home import Home
from smarthome.homes.tariffs.tariff import Tariff
from smarthome.scenarios.scenario import Scenario
from smarthome.weights.random import RandomWeights
from smarthome.weights.time_of_use import TimeOfUse
from tests.agents.planning.dp_helpers import Watched, every_sequence, optimal, problem_and_episodes

SEEDS = st.integers(0, 2**32)
quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)
FOUR_HOURS = Clock(episode_hours=4)
BY_PRESENCE = TimeOfUse(
    objectives={"comfort": 0.7, "energy": 0.2, "contract": 0.1},
    away_comfort=0.05,
    metered_contract=1,
)


def narrow(value):
    return TruncatedNormal(mean=value, deviation=1, low=value - 1e-7, high=value + 1e-7)


def random_appliances(rng):
    power_kw, penalty = rng.uniform(1, 3, 4), rng.uniform(1, 20, 3)
    window = Window(start_hour=1, end_hour=3) if rng.random() < 0.5 else None
    return {
        "pump": InterruptibleLoad(
            power_kw=power_kw[0], duration_minutes=90, penalty=penalty[0], window=window
        ),
        "washer": UninterruptibleLoad(
            profile_kw=(power_kw[1], 0.5), minutes_per_value=60, penalty=penalty[1]
        ),
        "battery": Battery(
            charge_kw=power_kw[2],
            levels=1,
            discharge_kw=power_kw[3],
            capacity_kwh=5,
            start_kwh=rng.uniform(0, 5),
            penalty=penalty[2],
        ),
        "cooler": AirConditioner(
            zone="loft", power_kw=1.5, band_f=(73, 76), start_f=rng.uniform(70, 80)
        ),
    }


def one_episode(rng, appliances, weights, outdoor_c, contract=False, billing="appliance"):
    threshold_kwh, penalty = rng.uniform(1, 6), rng.uniform(5, 60)
    peak = Contract(start_hour=1, end_hour=4, threshold_kwh=threshold_kwh, penalty=penalty)
    home = Home(
        name="small",
        clock=FOUR_HOURS,
        appliances=appliances,
        passives={"lights": FixedLoad(hourly_kw=tuple(rng.uniform(0, 0.5, 24)))},
        contracts={"peak": peak} if contract else {},
        tariff=Tariff(billing=billing, export_share=1, known_price_hours=1),
        priced=True,
    )
    price = rng.uniform(-2, 10, (home.signal_steps, 1))
    signals = {
        "price": price,
        "day_ahead": price,
        "outdoor_c": rng.uniform(*outdoor_c, price.shape),
    }
    episode = Scenario(home=home, signals=signals).draw(rng, 1)
    return Problem(home=home, weights=weights, mean_price=4), episode


@quick
@given(SEEDS, st.booleans(), st.sampled_from(["appliance", "net"]))
def test_any_pair_of_appliances_earns_what_the_best_sequence_earns(seed, contract, billing):
    rng = np.random.default_rng(seed)
    kinds = random_appliances(rng)
    pair = {str(name): kinds[name] for name in rng.choice(list(kinds), 2, replace=False)}
    problem, episode = one_episode(rng, pair, RandomWeights(), (18, 26), contract, billing)
    agent = optimal(problem, grid_points=1000, coupled_grid_points=1000)
    best = every_sequence(problem, episode).returns.max()
    assert play(agent, problem, episode).returns[0] == pytest.approx(best, abs=0.01)


@quick
@given(SEEDS, st.booleans(), st.sampled_from([(0.5, 1.5), (1.5, 2.5), (1.5, 9), (2.2, 2.8)]))
def test_values_of_first_settings_match_enumeration_with_a_punctual_car(seed, contract, hours):
    rng = np.random.default_rng(seed)
    heater = Heater(max_kw=2, heat_loss_kw_per_c=0.1, time_constant_hours=8, settings=2)
    car = EvCharger(
        max_kw=2,
        settings=3,
        capacity_kwh=6,
        start_kwh=int(rng.integers(7)),
        departure_hour=narrow(hours[0]),
        arrival_hour=narrow(hours[1]),
        arrival_share=narrow(0.5),
        penalty=rng.uniform(0, 3),
    )
    appliances = {"heater": heater, "car": car}
    problem, episode = one_episode(rng, appliances, BY_PRESENCE, (5, 15), contract)
    agent = Watched(optimal(problem, coupled_grid_points=400))
    played = play(agent, problem, episode).returns[0]

    record = every_sequence(problem, episode)
    assert played == pytest.approx(record.returns.max(), abs=0.02)
    for column, count in enumerate(problem.home.setting_counts):
        best = [record.returns[record.settings[0, :, column] == s].max() for s in range(count)]
        assert agent.values[0][0, column, :count] == pytest.approx(best, abs=0.05, rel=0.003)
    assert agent.values[0][0, 0, 2] == -np.inf


@settings(quick, max_examples=5)
@given(SEEDS)
def test_three_appliances_under_one_contract(seed):
    rng = np.random.default_rng(seed)
    appliances = {name: a for name, a in random_appliances(rng).items() if name != "cooler"}
    problem, episode = one_episode(rng, appliances, RandomWeights(), (0, 1), contract=True)
    agent = Watched(optimal(problem))
    best = every_sequence(problem, episode).returns.max()
    assert play(agent, problem, episode).returns[0] == pytest.approx(best, abs=1e-3)
    assert agent.values[0].max() == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("clock", ["env.clock.start_hour=0", "env.clock.step_minutes=30"])
def test_the_cars_probabilities_are_those_of_its_draws(clock):
    problem, _ = problem_and_episodes(clock, count=1)
    car, clock = problem.home.appliances["ev"], problem.home.clock
    state, chance = car.start(np.random.default_rng(0), 20_000, clock)
    distribution = car.transition_distribution(clock)
    assert distribution.probabilities.sum(2) == pytest.approx(1)

    at_home = float(state["present"].mean())
    for probabilities, drawn in zip(
        distribution.probabilities, chance["present_next"], strict=True
    ):
        at_home = [1 - at_home, at_home] @ probabilities @ distribution.draws["present_next"]
        assert at_home == pytest.approx(drawn.mean(), abs=0.012)
    arrival_kwh = distribution.draws["arrival_kwh"][2:]
    assert arrival_kwh.mean() == pytest.approx(12)
    assert arrival_kwh.std() == pytest.approx(chance["arrival_kwh"].std(), rel=0.04)
