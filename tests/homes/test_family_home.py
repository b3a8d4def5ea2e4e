"""The parts of a real house, against values worked out by hand, and the example homes."""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from smarthome.agents.base import AgentSettings, Problem
from smarthome.agents.rule import Rule
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.errors import SmarthomeError
from smarthome.evaluation.play import play
from smarthome.homes.appliances.deferrable import InterruptibleLoad, UninterruptibleLoad
from smarthome.homes.appliances.heat_pump import HeatPump
from smarthome.homes.appliances.passive import FixedLoad, SolarPanels
from smarthome.homes.appliances.water_heater import WaterHeater
from smarthome.homes.clock import Clock, Window
from smarthome.homes.home import Home
from smarthome.homes.observation import MOST_JOINT_ACTIONS
from smarthome.homes.tariffs.tariff import Tariff
from smarthome.scenarios.scenario import Scenario
from smarthome.weights.constant import Constant
from tests.agents.planning.dp_helpers import Replay

MY_HOME = Path(__file__).parents[2] / "examples" / "my_home.yaml"
ONES = Constant(objectives=dict.fromkeys(("comfort", "energy", "peak"), 1))
LITRE_KWH = 50 * 4.186 / 3600  # from 10 to 60 °C


def played(appliances, settings=None, hours=None, signals=None, **parts):
    """One episode of hourly steps under these settings [steps, appliances], or else the rule."""
    clock = Clock(episode_hours=hours or len(settings))
    home = Home(name="test", clock=clock, appliances=appliances, priced=True, **parts)
    signals = {"price": 10.0, "day_ahead": 10.0} | (signals or {})
    columns = {name: np.resize(value, (home.signal_steps, 1)) for name, value in signals.items()}
    problem = Problem(home=home, weights=ONES)
    agent = Replay(np.array(settings)[:, None]) if settings else Rule(AgentSettings(), problem)
    record = play(agent, problem, Scenario(home=home, signals=columns).spread(0, 1))
    return record, dict(zip(map(str, home.channels), record.rewards[:, 0].T, strict=True))


def load(power_kw, hours=1, **more):
    return InterruptibleLoad(power_kw=power_kw, duration_minutes=60 * hours, penalty=7, **more)


def tank(**changes):
    sizes = {"power_kw": 2, "volume_litres": 100, "hourly_litres": (0,) * 24}
    return WaterHeater(**sizes | {"time_constant_hours": 1e12} | changes)


def heat_pump(**more):
    house = {"heat_loss_kw_per_c": 0.2, "time_constant_hours": 10, "start_c": (20, 20)}
    return HeatPump(max_kw=2, settings=2, **house, **more)


@pytest.mark.parametrize(("outdoor_c", "efficiency"), [(7, 3.5), (-3, 2.7), (-30, 1)])
def test_a_heat_pump_gives_less_heat_in_the_cold(outdoor_c, efficiency):
    record, _ = played({"pump": heat_pump()}, [[1]], signals={"outdoor_c": outdoor_c})
    steady_c = outdoor_c + efficiency * 2 / 0.2
    expected_c = steady_c + (20 - steady_c) * math.exp(-0.1)
    assert record.states["pump"]["indoor_c"][1, 0] == pytest.approx(expected_c)


def test_a_house_left_cold_pays_once_at_the_end():
    pump = heat_pump(penalty=0, end_penalty=50)
    _, rewards = played({"pump": pump}, [[0], [0]], signals={"outdoor_c": 0})
    assert rewards["pump.comfort"] == pytest.approx([0, -50 * 20 * (1 - math.exp(-0.2))])


def test_a_tank_runs_cold_and_pays_for_missing_water_and_for_ending_low():
    draws = (30, 40, 0, *(0,) * 21)
    record, rewards = played({"tank": tank(hourly_litres=draws, start_share=0.5)}, [[0], [0], [1]])
    stored_kwh = record.states["tank"]["stored_kwh"][:, 0]
    assert stored_kwh == pytest.approx([50 * LITRE_KWH, 20 * LITRE_KWH, 0, 2])
    missing, low = 200 * 20 * LITRE_KWH, 30 * (50 * LITRE_KWH - 2)
    assert rewards["tank.comfort"] == pytest.approx([0, -missing, -low])


def test_a_tank_cannot_be_overheated():
    record, _ = played({"tank": tank(start_share=0.5)}, [[1], [1]])  # room for 2.9 kWh
    assert record.kwh.ravel().tolist() == [2, 0]


@pytest.mark.parametrize(
    ("change", "cause"), [({"hot_c": 5}, "above cold_c"), ({"volume_litres": 10}, "overheat")]
)
def test_an_impossible_tank_is_refused(change, cause):
    with pytest.raises(SmarthomeError, match=cause):
        played({"tank": tank(**change)}, [[0]])


def test_the_bill_prices_imports_and_exports_of_the_whole_home():
    _, rewards = played(
        {"pump": load(3, hours=2)},
        [[1], [0], [0], [1]],
        passives={"base": FixedLoad(hourly_kw=(1,) * 24), "roof": SolarPanels(peak_kw=4)},
        signals={"price": [10, 20, -10, -10], "sun_kw_per_m2": [0.5, 1, 1, 0]},
        tariff=Tariff(
            import_fee_cents_per_kwh=5, export_share=0.5, export_cents_per_kwh=1, curtail=False
        ),
    )
    # The panels give 4 × 0.85 = 3.4 kW in full sun.
    assert -rewards["home.energy"] == pytest.approx([2.3 * 15, -2.4 * 11, -2.4 * -4, 4 * -5])


def test_the_peak_is_charged_as_it_rises():
    loads = {"small": load(2, hours=4), "large": load(5, hours=4)}
    settings = [[1, 0], [0, 1], [1, 0], [1, 1]]
    _, rewards = played(loads, settings, tariff=Tariff(peak_cents_per_kw=10))
    assert -rewards["home.peak"] == pytest.approx([20, 30, 0, 20])


def test_the_limit_turns_down_the_last_listed_but_not_a_running_programme():
    washer = UninterruptibleLoad(profile_kw=(2, 2), minutes_per_value=60, penalty=1)
    loads = {"pump": load(3, hours=4), "washer": washer}
    record, _ = played(loads, [[1, 1], [0, 1], [1, 1], [1, 0]], tariff=Tariff(limit_kw=4))
    assert record.kwh[:, 0].tolist() == [[3, 0], [0, 2], [0, 2], [3, 0]]


def test_a_job_comes_up_in_each_whole_window_of_several_days():
    overnight = {"pump": load(1, hours=2, window=Window(start_hour=23, end_hour=3))}
    record, _ = played(overnight, hours=72)  # the third night runs past the end
    assert np.flatnonzero(record.kwh).tolist() == [23, 24, 47, 48]
    _, rewards = played(overnight, [[0]] * 72)
    assert {step: r for step, r in enumerate(rewards["pump.comfort"]) if r} == {26: -14, 50: -14}


def test_load_and_solar_come_from_files(tmp_path):
    times = pd.date_range("2024-03-01", periods=24 * 12, freq="h", tz="UTC")
    table = pd.DataFrame({"time": times, "use": 100 + 10 * times.hour, "sun": 40 * times.hour})
    table.to_csv(path := tmp_path / "meter.csv", index=False)
    files = [
        f"env.appliances.{name}.file.{key}={value}"
        for name, column in (("household", "use"), ("balcony", "sun"))
        for key, value in (("path", path), ("column", column), ("unit", "W"))
    ]
    made_up = ("prices=synthetic", "weather=synthetic")
    world = build_world(configure([f"env={MY_HOME}", "agent=rule", *made_up, *files]))
    passive_kw = world.held_out.spread(0, 1).signals["passive_kw"][12:16, 0]
    assert passive_kw == pytest.approx([0.16 - 0.24] * 2 + [0.17 - 0.28] * 2)  # from 06:00


def test_the_family_home_suits_every_learner():
    home = configure(["env=family_home", "agent=centralized_dqn"]).home
    assert math.prod(home.setting_counts) <= MOST_JOINT_ACTIONS
