from dataclasses import replace

import numpy as np
import pytest
import yaml
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from smarthome.agents.base import AgentSettings
from smarthome.agents.rule import Rule
from smarthome.agents.timer.agent import Timer
from smarthome.evaluation.play import play

HOUSE = {"kind": "fixed_load", "hourly_kw": [1] * 24}
BATTERY = {
    **{"kind": "battery", "capacity_kwh": 6, "start_kwh": 0, "charge_kw": 2, "discharge_kw": 2},
    **{"charge_efficiency": 1, "discharge_efficiency": 0.8},
}
CAR = {
    **{"kind": "ev_charger", "max_kw": 7, "capacity_kwh": 40, "start_kwh": 40},
    "departure_hour": {"mean": 7.5, "deviation": 0.5, "low": 6, "high": 9},
    "arrival_hour": {"mean": 17.5, "deviation": 1, "low": 15, "high": 21},
    "arrival_share": {"mean": 0.7, "deviation": 0.05, "low": 0.5, "high": 0.9},
}
WASHER = {
    **{"kind": "uninterruptible_load", "profile_kw": [2], "minutes_per_value": 120, "penalty": 100},
    "window": {"start_hour": 18, "end_hour": 8},
}


def night(cheap, dear):
    return {
        "rates": [
            {"cents_per_kwh": cheap, "when": [{"start_hour": 0, "end_hour": 6}]},
            {"cents_per_kwh": dear, "when": [{"start_hour": 6, "end_hour": 24}]},
        ]
    }


def both(world, count=None):
    episodes = world.held_out.spread(1, count)
    agents = (kind(AgentSettings(), world.problem) for kind in (Rule, Timer))
    return [play(agent, world.problem, episodes) for agent in agents]


@pytest.fixture
def home(tmp_path, world_of):
    def build(tariff, days=3, **appliances):
        path = tmp_path / "home.yaml"
        path.write_text(yaml.safe_dump({"tariff": tariff, "appliances": appliances}))
        scored = ("eval.held_out_share=1", f"eval.episodes={days}")
        return world_of(f"env={path}", "prices=none", *scored)

    return build


def test_a_battery_fills_in_the_night_where_the_spread_pays(home):
    _, timed = both(home(night(10, 30), house=HOUSE, battery=BATTERY), 3)
    # Each night buys 6 kWh for the house and 6 for the battery, which gives 4.8 back.
    assert timed.cost_cents.sum() == pytest.approx(3 * (12 * 10 + (18 - 4.8) * 30))


@pytest.mark.parametrize(("cheap", "wear"), [(25, 0), (10, 18)])
def test_a_battery_stays_idle_where_its_losses_or_wear_eat_the_spread(home, cheap, wear):
    battery = BATTERY | {"wear_cents_per_kwh": wear}
    _, timed = both(home(night(cheap, 30), house=HOUSE, battery=battery), 3)
    assert not timed.kwh.any()


@pytest.mark.parametrize("kind", [{}, {"target_kwh": 32, "min_kw": 1.4, "days_at_home": "sat"}])
def test_a_car_and_a_job_wait_for_the_night_and_are_done_in_time(home, kind):
    ruled, timed = both(home(night(10, 30), 7, car=CAR | kind, washer=WASHER), 7)
    hour = np.arange(len(timed.net_kwh)) % 24
    assert ruled.net_kwh[hour >= 6].sum() > 50
    assert timed.net_kwh[hour >= 6].sum() == pytest.approx(0, abs=1e-6)
    assert timed.rewards[..., :2] == pytest.approx(0, abs=1e-6)


def test_a_car_that_comes_home_emptier_than_ever_still_leaves_full(home):
    world = home(night(10, 30), car=CAR | {"max_kw": 4})
    episodes = world.held_out.spread(1, 3)
    car = episodes.chances["car"]
    empty = car | {"arrival_kwh": np.full_like(car["arrival_kwh"], 5.0)}
    episodes = replace(episodes, chances={"car": empty})
    timed = play(Timer(AgentSettings(), world.problem), world.problem, episodes)
    assert timed.kwh.sum() > 70
    assert timed.rewards[..., 0] == pytest.approx(0, abs=1e-6)


def test_a_demand_charge_brings_a_limit(home):
    tariff = night(20, 20) | {"demand_charges": [{"cents_per_kw": 1000}]}
    ruled, timed = both(home(tariff, 7, house=HOUSE, car=CAR), 7)
    assert ruled.net_kwh.max() == pytest.approx(8)
    assert timed.net_kwh.max() < 4
    assert timed.rewards[..., 0] == pytest.approx(0, abs=1e-6)


def test_a_battery_covers_a_peak_that_following_the_load_would_meet_empty(home):
    house = HOUSE | {"hourly_kw": [1] * 19 + [3] + [1] * 4}
    tariff = night(20, 20) | {"demand_charges": [{"cents_per_kw": 1000}]}
    ruled, timed = both(home(tariff, house=house, battery=BATTERY), 3)
    assert ruled.net_kwh.max() == 3 and timed.net_kwh.max() < 1.4


def test_it_earns_no_credit_that_net_metering_will_never_pay(home):
    """By day there is no load, so exports at the day's rate have nothing to cancel."""
    house = HOUSE | {"hourly_kw": [1] * 6 + [0] * 18}
    tariff = night(10, 30) | {"metering": "net_metering"}
    _, timed = both(home(tariff, house=house, battery=BATTERY), 3)
    assert timed.cost_cents.sum() == pytest.approx(3 * 6 * 10)


def test_a_flat_price_leaves_the_rule(home):
    ruled, timed = both(home(night(20, 20), house=HOUSE, car=CAR, battery=BATTERY), 3)
    assert np.array_equal(ruled.kwh, timed.kwh)


@pytest.mark.parametrize("env", ["heater", "heater_ev", "nrel_home", "family_home"])
def test_it_is_no_worse_than_the_rule_on_the_shipped_homes(world_of, env):
    ruled, timed = both(world_of(f"env={env}", "prices=synthetic"), 3)
    assert timed.returns.mean() >= ruled.returns.mean()


@settings(max_examples=3, phases=[Phase.generate])
@given(step=st.integers(1, 47), factor=st.floats(0.1, 5))
def test_changing_the_future_changes_no_earlier_action(world_of, step, factor):
    world = world_of(
        *("env=family_home", "env.clock.step_minutes=60", "eval.episodes=2"),
        *(f"env.appliances.{name}=null" for name in ("dishwasher", "washer_dryer", "dehumidifier")),
    )
    episodes = world.held_out.spread(0, 2)
    later = np.arange(len(episodes.signals["price"]))[:, None] >= step
    signals = {
        name: np.where(later, values * factor + 1, values)
        for name, values in episodes.signals.items()
        if values.dtype.kind == "f" and name != "day_ahead"
    }
    first, second = (
        play(Timer(AgentSettings(), world.problem), world.problem, it)
        for it in (episodes, replace(episodes, signals=episodes.signals | signals))
    )
    assert np.array_equal(first.kwh[:step], second.kwh[:step])
    assert not np.array_equal(first.cost_cents[step:], second.cost_cents[step:])
