"""Appliances that choose in turn, in a home with a 1 kW load, a 2 kW tank and a 4 kW battery."""

from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from smarthome.agents.learning.base import as_floats
from smarthome.agents.learning.ppo.dispatch import FEATURES, Dispatch
from smarthome.agents.learning.ppo.learner import PpoLearner
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.evaluation.play import play
from smarthome.homes.appliances.base import Now
from smarthome.homes.simulator import Simulator

CHARGE, FOLLOW = 1, 3
PEAK = "env.tariff.demand_charges=[{cents_per_kw:400}]"


def dispatched(problem, simulator, choose, readings=()):
    seen, legal = as_floats(problem.observer.observe(simulator)), torch.tensor(simulator.legal())
    for name, value in dict(readings).items():
        seen[:, problem.observer.names.index(name)] = value
    return Dispatch(problem, "cpu").decide(
        seen, legal, lambda index, turn: (choose(index, turn), 0 * turn.lost_kw)
    )


def sensor(world, simulator, name):
    observer = world.problem.observer
    return observer.observe(simulator)[:, observer.names.index(name)]


def test_a_battery_is_offered_what_meets_the_load_and_the_peak_after_the_tank(opened):
    _, world, simulator = opened(PEAK)
    assert sensor(world, simulator, "grid.peak_room_kw").tolist() == [2, 2]
    room = {"grid.peak_room_kw": 2.5}
    done = dispatched(world.problem, simulator, lambda index, _: torch.tensor([1 - index, 0]), room)
    assert done.drawn_kw.tolist() == [[2, 0], [0, 0]]
    with_tank, without = (set(row[~row.isnan()].tolist()) for row in done.offered[:, 1])
    quarters = {-4, -3, -2, -1, 0, 1, 2, 3, 4}
    assert (with_tank, without) == (quarters | {-0.5}, quarters | {1.5})
    features = dict(zip(FEATURES, done.features[1, 1][done.offered[1, 1] == 2][0], strict=True))
    assert (features["power"], features["part_power"], features["is_the_rules"]) == (1, 1, 0)
    assert features["below_peak"] == pytest.approx(-np.log(1 + 0.5 / 0.25))


def test_an_urgent_car_is_counted_before_a_job_chooses():
    family = family_world()
    simulator = Simulator(family.problem.home, family.training.draw(np.random.default_rng(0), 1))
    tank, below_peak = list(family.problem.home.appliances).index("water_heater"), []
    for urgency in (0.0, 1e4):
        readings = {"passive_kw.now": 0, "grid.peak_room_kw": 9, "heat_pump.urgency": 0}
        readings |= {"car.options.rule_kw": 7, "car.options.at_most_kw": 7, "car.urgency": urgency}
        readings |= {"water_heater.options.1_kw": 3}
        done = dispatched(family.problem, simulator, lambda *_: torch.tensor([0]), readings)
        below_peak.append(float(done.features[0, tank, 1, FEATURES.index("below_peak")]))
    assert below_peak[0] == 0 and below_peak[1] <= -np.log(1 + 1 / 0.25) + 1e-6


def test_surplus_counts_by_what_an_export_would_lose(opened):
    _, world, simulator = opened()
    surplus = {"passive_kw.now": -0.5}
    done = dispatched(world.problem, simulator, lambda *_: torch.tensor([0, 0]), surplus)
    # The tank uses 0.5 of its 2 kW, and an export earns 3 cents of the 10.
    used = done.features[0, 0, :2, FEATURES.index("surplus_used")]
    assert used.tolist() == pytest.approx([0, 0.25 * 0.7])


@cache
def family_world():
    days = ["prices.days=12", "weather.days=12", "env.tariff.limit_kw=null"]
    return build_world(configure(["env=family_home", *days, "env.appliances.car.discharge_kw=3"]))


@settings(max_examples=8, deadline=None)
@given(seed=st.integers(0, 2**32 - 1))
def test_every_option_draws_what_the_later_appliances_were_told(seed):
    family, rng = family_world(), np.random.default_rng(seed)
    simulator = Simulator(family.problem.home, family.training.draw(rng, 16))

    def at_random(_, turn):
        return (as_floats(rng.random(turn.exists.shape)) + turn.exists).argmax(1)

    for _ in range(24):
        done = dispatched(family.problem, simulator, at_random)
        step = simulator.step(done.settings.numpy(), done.power_kw.numpy())
        np.testing.assert_allclose(2 * step.kwh, done.drawn_kw, atol=1e-3)


def test_urgency_is_the_comfort_that_idling_would_lose(opened):
    _, world, simulator = opened()
    missing_kwh = 10 * 50 * 4.186 / 3600
    assert sensor(world, simulator, "tank.urgency") == pytest.approx(200 * missing_kwh)


@pytest.mark.parametrize(
    ("hour", "weekday", "short_kwh", "lost"),
    [
        (7, 0, 3, 0.5 * 9),  # it leaves in this step or the next, and one step would do
        (7, 0, 6, 0.5 * (36 - 4) + 0.5 * 4),
        (8, 0, 3, 9),
        (6, 0, 3, 0),
        (23, 3, 34, 0.5 * 4),  # it has 8 steps after this one, or 9
        (23, 4, 34, 0),  # on a Friday night
    ],
)
def test_a_cars_urgency_is_its_mean_loss_at_departure(hour, weekday, short_kwh, lost):
    car = "max_kw=4 charge_efficiency=1 penalty=1 departure_hour={mean:8,deviation:1,low:7,high:9}"
    keys = (f"env.appliances.car.{key}" for key in car.split())
    config = configure(["env=family_home", "env.clock.step_minutes=60", *keys])
    minute = np.full(2, (weekday + 4) * 1440 + 60 * hour)
    now = Now(config.home.clock, hour, float(hour), {"local_minute": minute})
    state = {"present": np.array([True, False]), "soc_kwh": np.full(2, 48.0 - short_kwh)}
    risk = config.home.appliances["car"].comfort_at_risk(state, now)
    assert risk == pytest.approx([lost, 0])


def test_an_untrained_policy_follows_the_rules_and_no_network_lets_a_tank_run_cold(opened):
    config, world, simulator = opened("agent=ppo")
    learner = PpoLearner(config.agent, world.problem, world.training, [0], "cpu")

    def played():
        policy = learner.policy(config.agent, world.problem, learner.networks())
        return play(policy, world.problem, simulator.episodes)

    assert played().kwh[:4, 0].tolist() == [[2, -3], [2, -2], [2, 0], [2, 0]]
    learner.network.actor.biases[-1].detach()[0, 0, 0] = -3  # the tank would rather stay off
    reluctant = played()
    assert reluctant.states["tank"]["stored_kwh"].max() < 2.5
    assert reluctant.states["tank"]["missing_kwh"].max() < 0.05


@pytest.mark.parametrize(("comfort", "heats"), [(1, True), (0.01, False)])
def test_the_guard_overrules_a_network_unless_comfort_counts_for_little(opened, comfort, heats):
    config, world, simulator = opened("agent=ppo", f"weights.objectives.comfort={comfort}")
    learner = PpoLearner(config.agent, world.problem, world.training, [0], "cpu")
    # Idling loses 116 cents and heating costs 20: a logit of 3 × 5.8 + 50 × 4.8 against this -100.
    learner.network.actor.biases[-1].detach()[0, 0, 0] = -50
    policy = learner.policy(config.agent, world.problem, learner.networks())
    seen = world.problem.observer.observe(simulator)
    assert policy.decide(seen, simulator.legal(), np.ones((2, 3)))[0, 0] == heats


def test_ppo_starts_from_a_quarter_of_what_one_home_has_taught(opened):
    config, world, _ = opened("agent=ppo", "agent.homes=8")
    learner = PpoLearner(config.agent, world.problem, world.training, [0], "cpu")
    actor = learner.network.actor
    inputs = torch.rand(2, 3, actor.sizes[0], generator=torch.Generator().manual_seed(0))
    actor.biases[-1].detach().fill_(8)
    taught = actor.forward(inputs)
    learner.take_over_from_teacher(0.0)
    torch.testing.assert_close(actor.forward(inputs), taught)  # as validation first scores it
    for index in range(2):
        learner.train_round(index, 2)
    torch.testing.assert_close(actor.forward(inputs), taught / 4)


def test_the_one_policy_ends_halfway_between_its_lessons_and_where_ppo_took_it(opened):
    config, world, _ = opened("agent=one_policy", "agent.homes=8", "agent.drawn_homes=1")
    plain, taught = (
        PpoLearner(config.agent, world.problem, world.training, [0], "cpu") for _ in range(2)
    )
    first = taught.network.actor.flat.clone()
    taught.take_over_from_teacher(1.0)
    for learner in (plain, taught):
        for index in range(2):
            learner.train_round(index, 2)
    assert not torch.equal(plain.network.actor.flat, first)
    torch.testing.assert_close(taught.network.actor.flat, (first + plain.network.actor.flat) / 2)
