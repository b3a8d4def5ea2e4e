"""Time that runs on: the calendar, what is stored at the end, and what enforcement does."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smarthome import SmarthomeError
from smarthome.agents.base import Action, Agent
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.evaluation.bootstrap import day_blocks
from smarthome.homes.simulator import Simulator
from tests.scenarios.houses import (
    BASE_LOAD,
    PARTS,
    flat,
    home_file,
    hourly,
    measured_house,
    played,
    series_table,
)

SCORE_ALL = ("agent=rule", "eval.held_out_share=1", "eval.episodes=null")
BATTERY = {"house": BASE_LOAD, "battery": PARTS["battery"]}


class Always(Agent):
    def __init__(self, *settings, power_kw=None):
        self.settings, self.power_kw = np.array([settings]), power_kw

    def act(self, view):
        if self.power_kw is None:
            return self.settings
        return Action(self.settings, np.array([self.power_kw], dtype=float))


def test_a_battery_is_not_refilled_at_midnight_and_its_charge_is_paid_for(tmp_path, tiny_run):
    run = tiny_run(home_file(tmp_path, BATTERY), *flat(), *SCORE_ALL, "eval.episodes=3")
    steps, days, bills = (run.table(name) for name in ("trajectories", "episodes", "bills"))
    # Its 8 kWh deliver 7.2, which cover the load for 7 hours and a fifth of the eighth.
    assert steps["net_kw"].tolist() == pytest.approx([0] * 7 + [0.8] + [1] * 64)
    assert days["settlement_cents"].tolist() == pytest.approx([0, 0, 7.2 * 30])
    assert (run["eval"]["bill_cents"], run["eval"]["days"]) == pytest.approx((72 * 30, 3))
    assert (run["eval"]["cost_cents"], run["eval"]["return_mean"]) == pytest.approx((720, -720))
    assert bills[["energy_cents", "settlement_cents", "total_cents"]].iloc[0].tolist() == (
        pytest.approx([64.8 * 30, 7.2 * 30, 72 * 30])
    )


def test_a_home_with_nothing_to_control_is_billed(tmp_path, tiny_run):
    house = home_file(tmp_path, {"house": BASE_LOAD})
    assert tiny_run(house, *flat(), "agent=rule", "plots=true")["eval"]["bill_cents"] == 6 * 720
    with pytest.raises(SmarthomeError, match="nothing to control"):
        tiny_run(house, *flat(), "agent=ppo")


def test_a_car_that_leaves_short_comes_back_shorter(tmp_path):
    house = home_file(tmp_path, {"car": PARTS["car"] | {"start_kwh": 38}})
    full, idle = (played(house, *flat(), "eval.episodes=1", agent=Always(s)) for s in (4, 0))
    back = 7 + np.argmax(np.diff(full.states["car"]["present"][6:, 0] * 1) > 0)
    assert full.states["car"]["soc_kwh"][back] - idle.states["car"]["soc_kwh"][
        back
    ] == pytest.approx(2)
    assert idle.cost_cents.sum() == pytest.approx(full.cost_cents.sum())


@settings(max_examples=8)
@given(
    names=st.sets(st.sampled_from(sorted(PARTS)), min_size=1, max_size=2),
    start_hour=st.integers(0, 23),
    seed=st.integers(0, 99),
)
@pytest.mark.parametrize("agent", ["mpc", "timer"])
def test_at_a_flat_price_timing_saves_nothing(tmp_path_factory, agent, names, start_hour, seed):
    parts = {name: PARTS[name] for name in sorted(names - {"heater"} or names)}
    house = home_file(tmp_path_factory.mktemp("flat"), parts, clock={"start_hour": start_hour})
    # In even weather no hour is more efficient than another.
    common = (house, *flat(), "weather=constant", "weather.range_c=[2,2]")
    common += ("eval.episodes=7", f"eval.seed={seed}")
    rule, other = (played(*common, f"agent={name}").cost_cents.sum() for name in ("rule", agent))
    assert other >= rule - 0.03 * abs(rule) - 1e-6


def test_a_job_that_the_span_cuts_off_is_still_owed(tmp_path):
    house = home_file(tmp_path, {"washer": PARTS["washer"]})
    record = played(house, *flat(), "eval.episodes=2")
    assert np.flatnonzero(record.kwh).tolist() == [20, 21, 44, 45]
    never = played(house, *flat(), "eval.episodes=1", agent=Always(0))
    assert never.cost_cents.sum() == pytest.approx(3 * 30)
    assert never.rewards[..., 0].sum() == 0  # its window is still open


@pytest.mark.parametrize(("day", "hours", "utc"), [("2024-03-31", 23, 15), ("2024-10-27", 25, 16)])
def test_windows_and_prices_follow_a_clock_change(tmp_path, tiny_run, day, hours, utc):
    job = {"kind": "interruptible_load", "power_kw": 2, "duration_minutes": 60, "penalty": 99}
    job["window"] = {"start_hour": 16, "end_hour": 17}
    house = home_file(tmp_path, {"job": job}, timezone="Europe/London", clock={"step_minutes": 30})
    first = pd.Timestamp(day) - pd.Timedelta(days=1)
    run = tiny_run(
        *(house, *hourly(range(24)), "agent=rule", "weather=constant", "eval.episodes=3"),
        f"eval.first_day={first.date()}",
    )
    steps = run.table("trajectories")
    assert steps.groupby("episode").size().tolist() == [48, 2 * hours, 48]
    running = steps[(steps["job.kw"] > 0) & (steps["episode"] == 1)]
    assert running["time_local"].tolist() == [f"{day}T16:00", f"{day}T16:30"]
    assert running["time_utc"].iloc[0] == f"{day}T{utc}:00Z"
    assert run.table("episodes")["cost_cents"].tolist() == [32, 32, 32]


def test_a_gap_splits_the_span(tmp_path, tiny_run):
    table = series_table(10)
    parts = {"battery": PARTS["battery"]}

    def steps_and_run(rows):
        run = tiny_run(*measured_house(tmp_path, rows, parts), *SCORE_ALL)
        return run.table("trajectories"), run

    steps, run = steps_and_run(table.drop(index=range(100, 104)))
    (before, _), (after, _) = steps_and_run(table[:96]), steps_and_run(table[120:])
    assert steps["net_kw"].tolist() == pytest.approx([*before["net_kw"], *after["net_kw"]])
    assert steps["time_utc"].tolist() == [*before["time_utc"], *after["time_utc"]]
    assert run["eval"]["days"] == run.table("bills")["days"].sum() == 9
    assert np.flatnonzero(run.table("episodes")["settlement_cents"]).tolist() == [3, 8]


def test_the_first_days_do_not_depend_on_how_many_follow():
    few, more = (played("env=family_home", f"eval.episodes={days}") for days in (2, 4))
    assert np.array_equal(few.kwh, more.kwh[:96])


def test_a_monthly_demand_charge_is_paid_on_the_months_own_peak(tmp_path, tiny_run):
    table = series_table(60).assign(load_kw=1.0, pv_kw=0.0, price=10.0)
    table.loc[[500, 1000], "load_kw"] = 6, 4
    tariff = {"demand_charges": [{"cents_per_kw": 900}]}
    run = tiny_run(*measured_house(tmp_path, table, {}, tariff=tariff), *SCORE_ALL)
    assert run.table("bills")["demand_cents"].tolist() == pytest.approx([5400, 3600])
    assert run["eval"]["bill_cents"] == pytest.approx(9000 + 10 * (1440 + 8))
    assert run.table("episodes")["cost_cents"][0] == pytest.approx(240 + 5400 / 31)


def test_a_utility_record_needs_no_price_series(tmp_path, tiny_run):
    weekday, weekend = [[0] * 16 + [1] * 4 + [0] * 4] * 12, [[0] * 24] * 12
    record = {"energyratestructure": [[{"rate": 0.1}], [{"rate": 0.4}]]}
    record |= {"energyweekdayschedule": weekday, "energyweekendschedule": weekend}
    (path := tmp_path / "rate.json").write_text(json.dumps(record))
    house = home_file(tmp_path, BATTERY | {"battery": PARTS["battery"] | {"start_kwh": 0}})
    common = (house, "prices=none", f"env.tariff.file={path}", "weather=constant")
    run = tiny_run(*common, *SCORE_ALL)
    assert run["eval"]["bill_cents"] == pytest.approx(365 * 240 + 261 * 4 * 30)  # weekdays of 2019
    assert tiny_run(*common, "agent=ppo", "agent.homes=8")["eval"]["days"] == 6


@pytest.mark.parametrize(
    ("tariff", "price", "exported_kw"),
    [
        ({}, 20, 3),
        ({"export_limit_kw": 1}, 20, 1),
        ({"export_share": 1}, -20, 0),
        ({}, -20, 0),
        ({"export_cents_per_kwh": 5}, -20, 3),
        ({"export_share": 1, "curtail": False}, -20, 3),
    ],
)
def test_solar_output_is_curtailed_rather_than_sold_at_a_loss(tmp_path, tariff, price, exported_kw):
    table = series_table(2).assign(load_kw=1.0, price=float(price))
    table["pv_kw"] = 4.0 * (table["time"].dt.hour == 12)
    record = played(*measured_house(tmp_path, table, {}, tariff=tariff))
    assert (record.net_kwh[12, 0], record.curtailed_kwh[12, 0]) == (-exported_kw, 3 - exported_kw)


def test_exports_earn_only_what_is_stated(tmp_path):
    table = series_table(2).assign(load_kw=1.0, price=30.0, export=8.0)
    table["pv_kw"] = 4.0 * (table["time"].dt.hour == 12)
    house = measured_house(tmp_path, table, {})
    assert played(*house).cost_cents[12, 0] == 0
    assert played(*house, "prices.export_column=export").cost_cents[12, 0] == -24


def test_five_minute_prices_are_billed_by_each_hours_mean(tmp_path):
    table = series_table(1, minutes=5).assign(pv_kw=0.0)
    table["price"], table["load_kw"] = (
        np.resize([70.0] + [10.0] * 11, 288),
        np.resize([12.0] + [0] * 11, 288),
    )
    house = measured_house(tmp_path, table, {}, clock={"step_minutes": 5})
    assert played(*house).cost_cents.sum() == pytest.approx(24 * 15)
    by_step = played(*house, "env.tariff.settlement_minutes=5")
    assert by_step.cost_cents.sum() == pytest.approx(24 * 70)


def test_powers_are_held_to_the_device_and_the_limits(tmp_path):
    parts = BATTERY | {"car": PARTS["car"] | {"start_kwh": 0}}
    house = home_file(tmp_path, parts, tariff={"limit_kw": 6, "export_limit_kw": 2})

    def first_step(*power_kw):
        agent = Always(0, 0, power_kw=power_kw)
        return played(house, *flat(), "eval.episodes=1", agent=agent).kwh[0, 0].tolist()

    assert first_step(1.234, 0.5) == [1.234, 0.5]
    assert first_step(1, 99) == pytest.approx([1, 4])
    assert first_step(99, np.nan) == pytest.approx([2 / 0.95, 0])
    assert first_step(-5, 0.5) == pytest.approx([-3.5, 0.5])


def test_a_power_for_fixed_settings_is_refused(tmp_path):
    house = home_file(tmp_path, {"tank": PARTS["tank"]})
    with pytest.raises(SmarthomeError, match="takes only its settings"):
        played(house, *flat(), agent=Always(0, power_kw=[1.0]))


@pytest.mark.parametrize("name", ["passive_kw", "solar_kw", "local_minute", "import_cents_per_kwh"])
def test_a_device_may_have_the_name_of_a_signal(tmp_path, name):
    house = home_file(tmp_path, {name: BASE_LOAD, "other": BASE_LOAD})
    assert played(house, *flat(), "eval.episodes=1").cost_cents.sum() == 2 * 24 * 30


@pytest.mark.parametrize("name", ["weight", "reward", "export_price"])
def test_a_name_that_a_table_uses_is_refused(tmp_path, name):
    with pytest.raises(SmarthomeError, match="is none of"):
        configure([home_file(tmp_path, {name: PARTS["heater"]})])


def test_training_windows_start_from_varied_states_and_have_no_edge():
    world = build_world(configure(["env=family_home", "env.terminates=true"]))
    home, windows = world.problem.home, world.training.draw(np.random.default_rng(0), 400)
    stored_kwh, indoor_c = (
        windows.starts["battery"]["stored_kwh"],
        windows.starts["heat_pump"]["indoor_c"],
    )
    assert stored_kwh.min() < 1.1 and stored_kwh.max() > 8
    assert 20.2 < np.median(indoor_c) < 24.5
    simulator = Simulator(home, windows)
    while not simulator.done:
        assert not simulator.now.is_last
        assert not simulator.step(np.zeros((400, len(home.appliances)), int)).settlement_cents.any()
    assert not home.terminates


def test_days_are_resampled_by_the_week():
    assert np.bincount(day_blocks(364)).tolist() == [7] * 52
    assert np.bincount(day_blocks(24)).tolist() == [3] * 8
    assert day_blocks(3).tolist() == [0, 1, 2]


@pytest.mark.parametrize("method", ["auto", "milp"])
def test_a_planner_does_not_buy_credit_that_net_metering_never_pays(tmp_path, method):
    peak = {"cents_per_kwh": 30, "when": [{"start_hour": 16, "end_hour": 18}]}
    tariff = {"rates": [peak, {"cents_per_kwh": 10}], "metering": "net_metering"}
    lossless = {"start_kwh": 0, "charge_efficiency": 1, "discharge_efficiency": 1}
    parts = {"house": BASE_LOAD, "battery": PARTS["battery"] | lossless}
    house = (home_file(tmp_path, parts, tariff=tariff), "eval.episodes=2")
    record = played(*house, "agent=mpc", f"agent.method={method}")
    metered_cents = (record.cost_cents - record.settlement_cents).sum()
    # The best is all of the load at the cheap rate. Exports at the peak would cancel nothing.
    assert metered_cents - 10 * record.states["battery"]["stored_kwh"][-1, 0] == pytest.approx(
        480, abs=1
    )
