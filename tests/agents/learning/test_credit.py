import numpy as np
import pytest
import torch

from smarthome.agents.base import per_step
from smarthome.agents.learning.base import as_floats
from smarthome.agents.learning.credit import MarginalBill, StoredWorth, cheap_prices
from smarthome.agents.learning.dqn.claims import Claims
from smarthome.agents.learning.dqn.learner import QLearner
from smarthome.agents.learning.dqn.round import Round
from smarthome.config.compose import configure
from smarthome.homes import outlook_sensors
from smarthome.homes.clock import Clock
from smarthome.homes.simulator import Simulator

HOLD, CHARGE, DELIVER = range(3)


def test_each_appliance_answers_for_its_effect_on_the_bill(opened):
    *_, simulator = opened("env.tariff.demand_charges=[{cents_per_kw:400}]")
    bill = MarginalBill(simulator.home, simulator.episodes)
    effects = bill.rewards(0, simulator.step(np.array([[1, DELIVER], [0, CHARGE]])))
    # The tank takes the home from 1 kW to 3, whatever the battery does. The peak was 2 kW, and a
    # window answers for a tenth of its rise.
    assert effects[0].tolist() == [[-20, -40], [3 * 10 + 1 * 3, 40]]
    assert effects[1].tolist() == [[0, 0], [-40, -120]]


def test_net_metering_pays_for_an_export_only_while_there_are_imports_to_cancel(opened):
    tariff = ("metering=net_metering", "export_cents_per_kwh=0", "true_up_cents_per_kwh=2")
    tariff += ("rates=[{cents_per_kwh:20}]",)
    no_series = f"prices.cents_per_kwh=[{','.join('0' * 24)}]"
    _, world, windows = opened(*(f"env.tariff.{key}" for key in tariff), no_series)
    drawn = world.training.draw(np.random.default_rng(0), 100).meter["unnetted_shares"]
    assert 25 < (drawn < 0).sum() < 75
    episodes = windows.episodes
    episodes.meter.update(daily_kwh=np.full(2, 1e4), unnetted_shares=np.array([[1, -1]]))
    simulator, observer = Simulator(windows.home, episodes), world.problem.observer
    seen = observer.observe(simulator)[:, observer.names.index("export_cents_per_kwh")]
    assert seen.tolist() == [20, 2]
    step = simulator.step(np.array([[1, DELIVER]] * 2))
    # The tank's 2 kWh have their price even in credit. The battery covers 3 kWh and exports 1.
    effects = MarginalBill(simulator.home, episodes).rewards(0, step)
    assert effects[..., 0].tolist() == [[-40, 60 + 20], [-40, 60 + 2]]


def test_storing_at_the_cheap_price_is_free_once_shaped(opened):
    config, world, simulator = opened("agent=adaptive_madrl")
    advisors = config.agent.layout(simulator.home).advisors
    claims = Claims(config.agent, world.problem, advisors, simulator)
    weights = np.full((2, 3), 0.5)
    step = simulator.step(np.array([[0, CHARGE], [0, DELIVER]]))
    of_battery = claims.of(step, weights, weights)[:, advisors.names.index("battery.energy")]
    assert of_battery == pytest.approx([0, 0.5 * (1 * 10 + 3 * 3 - 4 * 10)])


def test_what_is_stored_is_counted_from_the_start(opened):
    *_, simulator = opened()
    states = simulator.states | {"battery": {"stored_kwh": np.array([5.0, 7.0])}}
    worth = StoredWorth(simulator.home, simulator.episodes, np.full(2, 10))
    assert worth.cents(states)[:, 1] == pytest.approx([0, 20])


def test_a_stored_kwh_is_worth_the_cheapest_quarter_of_its_window_and_a_room_nothing():
    config = configure(["env=family_home", "env.appliances.solar=null"])
    prices = np.tile(np.arange(97.0)[::-1, None], (1, 2)) * [1, -1]
    signals = dict.fromkeys(
        ["import_cents_per_kwh", "export_cents_per_kwh", "local_minute"], prices
    )
    worth = dict(zip(config.home.appliances, cheap_prices(config.home, signals).T, strict=True))
    assert worth["car"].tolist() == worth["battery"].tolist() == [np.mean(range(1, 25)), 0]
    assert not worth["heat_pump"].any()


@pytest.mark.parametrize("minutes", [5, 30, 60])
def test_the_outlook_and_the_discount_mean_the_same_at_any_step(minutes):
    clock = Clock(step_minutes=minutes)
    hourly = np.array([5.0, 8.0, *[11.0] * 22])
    price = np.append(8.0, hourly.repeat(60 // minutes))[:, None]
    assert outlook_sensors.rises(price, clock).ravel() == pytest.approx(
        [-3, 0, *[3] * 7, -3, 3, -3, 3]
    )
    assert outlook_sensors.ranks(price, clock).ravel() == pytest.approx(
        [1 / 2, -1 / 4, -5 / 8, -9 / 12, -21 / 24]
    )
    assert per_step(None, clock) ** clock.steps_in(24) == pytest.approx(1 / np.e)


def test_a_home_file_gets_the_same_learners_as_the_family_home():
    for agent in ("ppo", "adaptive_madrl", "madrl"):
        family, own = (
            configure([f"agent={agent}", f"env={env}"])
            for env in ("family_home", "examples/my_home.yaml")
        )
        assert family.agent == own.agent
        assert family.training_episodes < own.training_episodes  # it has more appliances


def q_policy(config, world):
    learner = QLearner(config.agent, world.problem, world.training, [0], "cpu")
    learner.network.online.flat.zero_()
    return learner, lambda: learner.policy(config.agent, world.problem, learner.networks())


def test_advisors_leave_the_rule_only_for_more_than_the_margin(opened):
    config, world, simulator = opened("agent=adaptive_madrl", "agent.rule_margin_kw=0.2")
    learner, policy = q_policy(config, world)
    seen, legal = world.problem.observer.observe(simulator), simulator.legal()
    # 0.2 kW for an hour at 10 cents, on the battery's first advisor.
    first = learner.network.advisors.names.index("battery.comfort")
    votes = policy().votes(seen, legal, np.full((2, 3), 5.0))["vote"]
    assert votes[0, first].tolist() == pytest.approx([0, 0, 0, 5 * 2])
    # A value is an output times 1.5 + 0.05, in units of 3 kWh and of the total weight, 2.
    for cents, setting in [(1.9, 3), (2.1, CHARGE)]:
        learner.network.online.biases[-1][1, 0, CHARGE] = cents / (1.55 * 30 * 2)
        assert policy().decide(seen, legal, np.ones((2, 3)))[0, 1] == setting


def test_urgency_fills_a_cold_tank_only_for_those_who_mind(opened):
    config, world, simulator = opened("agent=adaptive_madrl")
    learner, policy = q_policy(config, world)
    learner.network.online.biases[-1][0, 0, 5] = 0.02  # its energy advisor would rather stay off
    seen, weights = world.problem.observer.observe(simulator), np.array([[1, 1, 1], [0, 1, 1.0]])
    assert policy().decide(seen, simulator.legal(), weights)[:, 0].tolist() == [1, 0]


def test_near_ties_are_explored_as_a_softmax_at_the_margin(opened):
    config, world, simulator = opened("agent=adaptive_madrl", "agent.homes=4096")
    learner, _ = q_policy(config, world)
    network, plan = learner.network, Round(config.agent, world.training, [0], 0, 2, True)
    seen = as_floats(world.problem.observer.observe(simulator)[:1]).expand(1, 4096, -1)
    weights = torch.ones(1, 4096, 3 * len(network.layout.foresight.names))
    columns, gumbel = network.encoder.columns(seen, weights), as_floats(plan.gumbel(4))
    of_battery = network.greedy(columns, weights, network.blocked(None), gumbel)[0, 1]
    lead = np.exp(0.5)  # comfort has half of the weight
    assert (of_battery == 3).float().mean() == pytest.approx(lead / (lead + 3), abs=0.03)
    assert plan.epsilon[0] == 0.1
