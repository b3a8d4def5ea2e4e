"""Districts, the grid's objectives and late readings, against values worked out by hand."""

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

import smarthome
from smarthome import SmarthomeError
from smarthome.agents.base import Agent
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.evaluation.play import play
from smarthome.homes.appliances.base import Now
from smarthome.homes.appliances.citylearn_battery import CityLearnBattery
from smarthome.homes.clock import Clock
from smarthome.homes.grid import Feeder, FeederReading, GridCosts
from smarthome.signals.load import load_column
from smarthome.signals.sources import FileSource

DAYS = 6
BATTERY = {"kind": "battery", "capacity_kwh": 50, "start_kwh": 25, "charge_kw": 9}
BATTERY |= {"discharge_kw": 9, "charge_efficiency": 1, "discharge_efficiency": 1}


@pytest.fixture
def street(tmp_path):
    """Home a draws 1 kW, and 3 at noon. Home b draws nothing, and exports 2 kW at noon."""

    def write(battery=False, a=None, **env):
        times = pd.date_range("2023-05-01", periods=24 * DAYS, freq="h")
        noon = times.hour == 12
        table = {"time": times, "a": 1.0 + 2 * noon if a is None else a, "b": 0.0}
        table |= {"none": 0.0, "sun": 1.0 * noon, "gCO2/kWh": 200.0}
        pd.DataFrame(table).to_csv(tmp_path / "street.csv", index=False)
        file = {"path": "street.csv", "unit": "kW"}
        home = {
            "tariff": {"export_cents_per_kwh": 0, "export_share": 0},
            "appliances": {
                "load": {"kind": "fixed_load", "file": file | {"column": "a"}},
                "solar": {"kind": "solar_panels", "file": file | {"column": "sun"}, "scale": 0},
                **({"battery": BATTERY} if battery else {}),
            },
            "district": {"homes": [{}, {"load": {"file": {"column": "b"}}, "solar": {"scale": 2}}]},
        }
        (tmp_path / "street.yaml").write_text(yaml.safe_dump(home | env))
        prices = ["prices=hourly", f"prices.cents_per_kwh={[10] * 24}"]
        return [f"env={tmp_path / 'street.yaml'}", "agent=rule", "eval.held_out_share=1", *prices]

    return write


def test_each_home_has_its_own_meter(street, tiny_run):
    run = tiny_run(*street(), "plots=true")
    assert run.table("homes")["cost_cents"].tolist() == pytest.approx([260, 0])
    assert run["eval"]["bill_cents"] == pytest.approx(130 * DAYS)
    assert run.table("bills")["total_cents"].sum() == pytest.approx(130 * DAYS)
    assert set(run.table("feeder")["feeder_kw"]) == {1}  # b's surplus meets a's noon
    assert (run.path / "plots/feeder.png").exists()


def test_billed_together_one_homes_surplus_covers_anothers_load(street, tiny_run):
    run = tiny_run(*street(), "env.district.billing=together")
    assert run.table("homes")["cost_cents"].tolist() == pytest.approx([120, 120])


def test_listed_homes_repeat(street, tiny_run):
    run = tiny_run(*street(), "env.district.size=3")
    assert run.table("homes")["kwh"].tolist() == pytest.approx([26, -2, 26])
    assert run["eval"]["feeder_peak_kw"] == pytest.approx(4)


def test_the_grids_objectives(street, tiny_run):
    grid = {"carbon_file": {"path": "street.csv", "column": "gCO2/kWh"}, "carbon_cents_per_kg": 10}
    grid |= {"ramping_cents_per_kw": 7, "peak_cents_per_kw": 30, "peak_hours": 48}
    mean = tiny_run(*street(grid=grid), "env.district.size=3", "weights.objectives.carbon=2")[
        "eval"
    ]
    assert mean["carbon_kg"] == pytest.approx(0.2 * 52 / 3)
    # The feeder goes from 2 kW to 4 and back each day, and three homes share it.
    assert mean["reward.home.ramping"] == pytest.approx(-7 * 4 / 3)
    assert mean["reward.home.feeder_peak"] == pytest.approx(-30 * 4 / 3 / 2)
    assert mean["return_mean"] == pytest.approx(-(520 + 2 * 104 + 28 + 60) / 3)
    assert mean["cost_cents"] == pytest.approx(520 / 3)


@given(st.integers(0, 99), st.integers(1, 4), st.integers(1, 9))
def test_a_feeders_steps_add_up_to_its_ramps_and_peaks(seed, size, block):
    net_kwh = np.random.default_rng(seed).normal(size=(20, 2 * size))
    costs = GridCosts(ramping_cents_per_kw=2, peak_cents_per_kw=3, peak_hours=block)
    feeder = Feeder(costs, Clock(), size, FeederReading(net_kwh[0], 0 * net_kwh[0]))
    steps = [feeder.charge(step, kwh, 0.0) for step, kwh in enumerate(net_kwh)]
    total = net_kwh[:, size:].sum(1)
    peaks = sum(max(*total[first : first + block], 0) for first in range(0, 20, block))
    assert sum(it["feeder_peak"][size:].sum() for it in steps) == pytest.approx(3 * peaks)
    ramps = np.abs(np.diff(total)).sum()
    assert sum(it["ramping"][size:].sum() for it in steps) == pytest.approx(2 * ramps)


@pytest.mark.parametrize(("measured", "answered"), [(True, 12), (False, 13)])
def test_a_battery_follows_the_last_reading(street, tiny_run, measured, answered):
    steps = tiny_run(*street(battery=True, load_is_measured=measured)).table("trajectories")
    day = steps.query("home == 1 and episode == 0").set_index("hour")["battery.kw"]
    assert day.index[day == -3].tolist() == [answered]


class Spy(Agent):
    def __init__(self):
        self.seen = []

    def act(self, view):
        forecasts = (view.forecast()["passive_kw"], view.forecast(5, 3)["passive_kw"])
        parts = (view.observation, *view.now.signals.values(), *view.feeder, *forecasts)
        self.seen.append(np.concatenate([np.ravel(part) for part in parts]))
        return np.full((len(view.legal), 1), 3)


@pytest.mark.parametrize("first_changed", [0, 1, 70])
def test_nothing_shows_a_load_before_its_step_is_over(street, first_changed):
    def seen(added_kw):
        load = np.random.default_rng(0).random(24 * DAYS)
        load[first_changed:] += added_kw
        env = {"load_is_measured": False, "grid": {"ramping_cents_per_kw": 1}}
        config = configure(street(battery=True, a=load, **env))
        world = build_world(config)
        play(spy := Spy(), world.problem, world.evaluation_episodes(config))
        return spy.seen

    same = [np.array_equal(*pair) for pair in zip(seen(0), seen(2), strict=True)]
    assert same.index(False) == first_changed + 1


@pytest.mark.parametrize("agent", ["ppo", "adaptive_madrl", "timer", "random"])
def test_other_agents_run_a_district(tiny_run, agent):
    run = tiny_run("env=citylearn", f"agent={agent}", "weather.days=20", "eval.episodes=2")
    assert run.table("homes")["home"].tolist() == [1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("override", "words"),
    [
        (
            "env.district.homes=[{battery:{capacity_kwh:3}}]",
            "may differ only in the file and scale",
        ),
        ("env.district.homes=[{solar:{file:{path:a.csv}}}]", "must have a file if any home has"),
        ("env.district.size=10001", "10000"),
        ("env.carry_over=false", "need env.carry_over"),
        ("task=savings", "is for one home"),
        ("env.appliances.battery.min_kwh=1", "use kind=battery"),
    ],
)
def test_bad_districts_are_refused(override, words):
    with pytest.raises(SmarthomeError, match=words):
        configure(["env=citylearn", "agent=rule", override])


@pytest.mark.parametrize(
    ("stored_kwh", "asked_kw", "drawn_kwh", "after_kwh"),
    [
        (0, 1, 1, 0.83**0.5),
        (1, -3.75, -(0.9**0.5), 0),  # at the efficiency of 3.75 kW, though less can flow
        (5.76, -5, -3, 5.76 - 3 / 0.8825**0.5),  # at 90% the power is down to 60%
    ],
)
def test_citylearns_battery(stored_kwh, asked_kw, drawn_kwh, after_kwh):
    battery = CityLearnBattery(capacity_kwh=6.4, charge_kw=5, discharge_kw=5)
    state = {"stored_kwh": np.array([stored_kwh]), "capacity_kwh": np.array([6.4])}
    after, kwh, _ = battery.step_kw(state, np.array([asked_kw]), Now(Clock(), 0, 0, {}), {})
    assert (kwh[0], after["stored_kwh"][0]) == pytest.approx((drawn_kwh, after_kwh))
    assert 6.4 - after["capacity_kwh"][0] == pytest.approx(abs(drawn_kwh) * 5e-6)


def test_cost_is_traded_against_carbon(tiny_run, tmp_path):
    home = ["env=citylearn", "env.district=null", "weather.days=12", "eval.episodes=2"]
    source = tiny_run(*home, "agent=adaptive_madrl", "weights=schedule")
    command = ["task=tradeoff", f"source={source.path}", "task.points=2", "task.episodes=2"]
    traded = smarthome.run([*command, "task.against=carbon", f"hydra.run.dir={tmp_path}/t"], False)
    assert traded.table("front")["discomfort"].min() > 0  # a battery has no comfort to lose
    assert {"home.carbon", "home.ramping"} < set(traded.table("response")["objective"])
    with pytest.raises(SmarthomeError, match="has no carbn to trade"):
        smarthome.run([*command, "task.against=carbn"])


@pytest.mark.parametrize(
    ("heading", "value"),
    [("gCO2eq/kWh", 250), ("Intensity (kg/MWh)", 250), ("lbs CO2/MWh", 551.156), ("t/MWh", 0.25)],
)
def test_the_units_of_carbon(tmp_path, heading, value):
    times = pd.date_range("2023-05-01", periods=48, freq="h")
    pd.DataFrame({"time": times, heading: value}).to_csv(tmp_path / "carbon.csv", index=False)
    signal = load_column(FileSource(path=str(tmp_path / "carbon.csv")), "carbon intensity", "UTC")
    assert signal.values.to_numpy() == pytest.approx(0.25, rel=1e-5)
