from dataclasses import replace

import numpy as np
import pytest

from smarthome.homes.appliances.air_conditioner import warmth_worth_holding
from smarthome.homes.appliances.battery import charge_worth_holding
from smarthome.homes.simulator import Simulator
from smarthome.scenarios.variety import Augmentation


@pytest.fixture(scope="module")
def world(world_of):
    return world_of("env=nrel_home")


def first_observation(world, price, day_ahead=None):
    episode = world.held_out.spread(0, 1)
    prices = {"price": price, "day_ahead": price if day_ahead is None else day_ahead}
    signals = episode.signals | {name: values[:, None] for name, values in prices.items()}
    simulator = Simulator(world.problem.home, replace(episode, signals=signals))
    observer = world.problem.observer
    return dict(zip(observer.names, observer.observe(simulator)[0], strict=True))


def test_the_unknown_future_changes_nothing(world):
    day_ahead = np.linspace(2, 5, 192)
    hidden, known = day_ahead.copy(), day_ahead.copy()
    hidden[48:] = known[47:] = -50
    usual = first_observation(world, day_ahead)
    assert first_observation(world, hidden, day_ahead) == usual
    seen = first_observation(world, known, day_ahead)
    assert seen["battery.prospects.below_mean"] != usual["battery.prospects.below_mean"]


@pytest.mark.parametrize(("cheaper_steps", "sign"), [(71, 1), (72, -1)])
def test_a_job_of_72_steps_runs_unless_72_later_ones_are_cheaper(world, cheaper_steps, sign):
    price = np.full(192, 4.0)
    price[0], price[60 : 60 + cheaper_steps] = 3, 2
    seen = first_observation(world, price)
    assert np.sign(seen["interruptible.prospects.below_kth_cheapest"]) == sign


@pytest.mark.parametrize(("gradient", "sign"), [(0.01, 1), (-0.01, -1)])
def test_a_fixed_profile_starts_now_if_prices_rise(world, gradient, sign):
    seen = first_observation(world, 4 + gradient * np.arange(192))
    assert np.sign(seen["uninterruptible.prospects.below_best_later"]) == sign


def test_the_charge_worth_holding_by_hand():
    # From 5 kWh at the end, backwards: two sales of 2 are capped at 8, then one purchase of 1.
    prices, worths = np.array([[1.0], [9.0], [9.0], [3.0]]), np.array([[3.0]])
    held = charge_worth_holding(
        np.array([[5.0]]), worths, prices, 0.9, 0.9, 1.0, 2.0, 0.0, 8.0, 0.0
    )
    assert held.item() == 7


def test_the_warmth_worth_holding_by_hand():
    # Two dear steps warm the room by 1 °F each; a cheap one before them nets 0.5 °F of cooling.
    prices, warming_f = np.array([[1.0], [9.0], [9.0]]), np.ones((3, 1))
    assert warmth_worth_holding(np.array([[3.0]]), prices, warming_f, 1.0, 1.5, 70.0, 76.0) == 74.5


@pytest.mark.parametrize("price", [0.0, -5.0, 1e4])
def test_odd_prices_give_finite_sensors(world, price):
    assert np.isfinite(list(first_observation(world, np.full(192, price)).values())).all()


def test_added_spikes_are_not_in_the_day_ahead_prices(world):
    episodes = world.held_out.spread(0, 300)
    varied = Augmentation(spikes=2).applied(episodes, np.random.default_rng(0))
    spiked_steps = (varied.signals["price"] != episodes.signals["price"]).sum(0).mean()
    assert spiked_steps == pytest.approx(2 * 2.2, rel=0.15)
    assert np.array_equal(varied.signals["day_ahead"], episodes.signals["day_ahead"])
