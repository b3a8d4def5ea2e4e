import numpy as np
import pytest
import torch
import yaml

from smarthome.agents.base import Problem, per_step
from smarthome.agents.learning.base import Trained, as_floats
from smarthome.agents.learning.credit import MarginalBill, StoredWorth
from smarthome.agents.learning.dqn.claims import Claims, stored_prices
from smarthome.agents.learning.dqn.learner import QLearner
from smarthome.agents.learning.dqn.prior import RulePrior
from smarthome.agents.learning.dqn.round import Round
from smarthome.agents.learning.ppo.learner import PpoLearner
from smarthome.config.compose import configure
from smarthome.config.saved import policies
from smarthome.config.world import build_world
from smarthome.evaluation.play import play
from smarthome.homes import outlook_sensors
from smarthome.homes.clock import Clock
from smarthome.homes.simulator import Simulator

HOLD, CHARGE, DELIVER = range(3)
DEVICES = {
    "house": {"kind": "fixed_load", "hourly_kw": [1] * 24},
    "tank": {"kind": "water_heater", "power_kw": 2, "volume_litres": 200}
    | {"hourly_litres": [10] * 24},
    "battery": {"kind": "battery", "capacity_kwh": 10, "start_kwh": 5}
    | {"charge_kw": 4, "discharge_kw": 4, "charge_efficiency": 1, "discharge_efficiency": 1},
}
EMPTY_TANK = {"stored_kwh": np.zeros(2), "missing_kwh": np.zeros(2)}


@pytest.fixture
def opened(tmp_path):
    """Two hourly windows with an empty tank; imports cost 10 cents and exports earn 3."""

    def open_with(*overrides):
        home = {"tariff": {"export_cents_per_kwh": 3}, "appliances": DEVICES}
        (tmp_path / "home.yaml").write_text(yaml.safe_dump(home, sort_keys=False))
        prices = ("prices=hourly", f"prices.cents_per_kwh={[10] * 24}".replace(" ", ""))
        config = configure([f"env={tmp_path / 'home.yaml'}", *prices, *overrides])
        world = build_world(config)
        episodes = world.training.draw(np.random.default_rng(0), 2)
        episodes.starts.update(tank=EMPTY_TANK, battery={"stored_kwh": np.full(2, 5.0)})
        episodes.meter["peak_kw"] = np.full(2, 2.0)
        return config, world, Simulator(world.problem.home, episodes)

    return open_with


def test_each_appliance_answers_for_its_effect_on_the_bill(opened):
    *_, simulator = opened("env.tariff.demand_charges=[{cents_per_kw:400}]")
    bill = MarginalBill(simulator.home, simulator.episodes)
    effects = bill.rewards(0, simulator.step(np.array([[1, DELIVER], [0, CHARGE]])))
    # The tank takes the home from 1 kW to 3, whatever the battery does. The peak was 2 kW, and a
    # window answers for a quarter of its rise.
    assert effects[0].tolist() == [[-20, -100], [3 * 10 + 1 * 3, 100]]
    assert effects[1].tolist() == [[0, 0], [-40, -300]]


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


def test_storing_at_the_mean_price_is_free_once_shaped(opened):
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
    worth = StoredWorth(simulator.home, simulator.episodes)
    assert worth.cents(states)[:, 1] == pytest.approx([0, 20])


def test_an_untrained_policy_follows_the_rules_and_no_network_lets_a_tank_run_cold(opened):
    config, world, simulator = opened("agent=ppo")
    learner = PpoLearner(config.agent, world.problem, world.training, [0], "cpu")

    def played():
        policy = policies(config, world.problem, Trained([0], learner.networks(), 10.0))[0]
        return play(policy, world.problem, simulator.episodes)

    assert (played().settings[..., 1] == 3).all()
    learner.network.actor.biases[-1].detach()[0, 0, 0] = 5  # the tank would rather stay off
    reluctant = played()
    assert reluctant.states["tank"]["stored_kwh"].max() < 2.5
    assert reluctant.states["tank"]["missing_kwh"].max() < 0.05


def test_urgency_is_the_comfort_that_idling_would_lose(opened):
    *_, simulator = opened()
    missing_kwh = 10 * 50 * 4.186 / 3600
    assert outlook_sensors.urgency(simulator, "tank", None) == pytest.approx(200 * missing_kwh)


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
    simulator.states["tank"] = EMPTY_TANK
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


def test_a_stored_kwh_is_worth_the_same_to_advisors_in_every_window():
    config = configure(["env=family_home", "agent=adaptive_madrl"])
    problem = Problem(home=config.home, weights=config.weights, mean_price=4.0)
    prices = dict(zip(config.home.appliances, stored_prices(problem), strict=True))
    assert (prices["heat_pump"], prices["car"], prices["battery"]) == (0, 4 + 8, 4 + 8)
    prior = RulePrior(config.agent, problem, config.agent.layout(config.home).advisors, "cpu")
    widths = zip(config.home.appliances, prior.error_widths, strict=True)
    assert [name for name, width in widths if width > 1] == ["car"]
