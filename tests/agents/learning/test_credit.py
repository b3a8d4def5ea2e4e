import numpy as np
import pytest

from smarthome.agents.base import per_step
from smarthome.agents.learning.credit import MarginalBill, StoredWorth, cheap_prices
from smarthome.agents.learning.dqn.claims import Claims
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
