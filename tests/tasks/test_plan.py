import json

import numpy as np
import pandas as pd
import pytest

import smarthome
from smarthome import SmarthomeError
from tests.scenarios.houses import BASE_LOAD, PARTS, home_file, hourly, measured_house, series_table

CHEAP_NIGHTS = hourly([10] * 6 + [40] * 18)
LOSSLESS = PARTS["battery"] | {"charge_efficiency": 1, "discharge_efficiency": 1}


def test_the_schedule_starts_from_the_given_moment_and_state(tmp_path, tiny_run):
    house = home_file(tmp_path, {"house": BASE_LOAD, "battery": LOSSLESS}, timezone="Europe/Berlin")
    given = ("task.now=2027-01-15T17:20", "task.state.battery.stored_kwh=3.2")
    run = tiny_run("task=plan", house, *CHEAP_NIGHTS, *given, "plots=true")
    table, saved = run.table("plan"), json.loads((run.path / "plan.json").read_text())
    assert table["time"].iloc[[0, -1]].tolist() == [
        "2027-01-15T17:00+01:00",
        "2027-01-16T16:00+01:00",
    ]
    assert table["battery.stored_kwh"][0] == 3.2
    # It empties the battery by midnight, and fills it by 06:00.
    assert table["battery.stored_kwh"][[7, 13]].tolist() == pytest.approx([0, 10], abs=0.05)
    assert table["cost_cents"][:13].sum() == pytest.approx(3.8 * 40 + 16 * 10, abs=3)
    bill = saved["bill"]
    assert saved["expected_bill_cents"] == pytest.approx(
        table["cost_cents"].sum() + bill["settlement_cents"]
    )
    assert [step["battery.kw"] for step in saved["steps"]] == pytest.approx(table["battery.kw"])
    assert (run.path / "plots/plan.png").exists()


def test_a_plan_follows_a_clock_change_and_the_windows(tmp_path):
    house = home_file(tmp_path, {"washer": PARTS["washer"]}, timezone="Europe/London")
    planner = smarthome.planner([house, *hourly([40] * 5 + [10] * 2 + [40] * 17)])
    table = planner.plan("2027-03-27T18:00").table
    assert table["time"][table["washer.kw"] > 0].tolist() == [
        "2027-03-28T05:00+01:00",
        "2027-03-28T06:00+01:00",
    ]
    assert planner.plan("2027-03-28T06:00", {"washer": {"done_steps": 1}}).power_kw == {"washer": 1}
    with pytest.raises(SmarthomeError, match="not one moment"):
        planner.plan("2027-10-31T01:30")


@pytest.fixture
def planner_on(tmp_path):
    parts = {name: PARTS[name] for name in ("heat_pump", "car", "battery")}
    return lambda table: smarthome.planner(measured_house(tmp_path, table, parts))


def test_records_after_the_moment_change_nothing(planner_on):
    table, now = series_table(20), "2024-01-15T17:00"
    cut = table[: 24 * 16].copy()  # tomorrow's prices are out
    cut.loc[24 * 14 + 18 :, ["load_kw", "pv_kw", "outdoor_c"]] = np.nan
    whole, live = (planner_on(rows).plan(now) for rows in (table, cut))
    pd.testing.assert_frame_equal(whole.table, live.table)
    assert whole.table["price_cents_per_kwh"].tolist() == pytest.approx(
        table["price"][24 * 14 + 17 :][:24]
    )
    assert planner_on(cut).plan(now, hours=0).power_kw == pytest.approx(live.power_kw)


def test_missing_prices_and_a_stale_history_are_named(planner_on):
    table = series_table(20)
    table.loc[24 * 10 :, "load_kw"] = np.nan
    planner = planner_on(table)
    assert planner.plan("2024-01-12T08:00").table.notna().all(axis=None)
    with pytest.raises(SmarthomeError, match="history of house is stale"):
        planner.plan("2024-01-15T08:00")
    assert planner.plan("2024-01-15T08:00", measured={"house": 2.5}).table["house.kw"][0] == 2.5
    assert len(planner.plan("2024-01-15T09:00", hours=2).table) == 2  # the reading was kept
    with pytest.raises(SmarthomeError, match="no price for 2024-01-21 00:00"):
        planner.plan("2024-01-21T00:10")


@pytest.mark.parametrize(
    "state",
    [
        {"battery": {"stored_kwh": 11}, "heat_pump": {"indoor_c": 5}},
        {"battery": {"stored_kwh": -0.1}, "car": {"present": True, "soc_kwh": 45}},
        {"car": {"present": False}, "heat_pump": {"indoor_c": 35}},
    ],
)
def test_any_state_has_a_plan(planner_on, state):
    table = planner_on(series_table(20)).plan("2024-01-15T19:00", state, hours=3).table
    for name, values in state.items():
        assert {key: table[f"{name}.{key}"][0] for key in values} == values
    assert table["heat_pump.kw"].between(0, 4).all() and table["car.kw"].between(0, 7).all()


def test_one_temperature_holds_for_all_of_a_zone(tmp_path):
    parts = {
        "heat": PARTS["heat_pump"],
        "cool": {"kind": "air_conditioner", "power_kw": 3, "band_f": [68, 77]},
    }
    planner = smarthome.planner([home_file(tmp_path, parts), *CHEAP_NIGHTS, "agent=rule"])
    for state in ({"heat": {"indoor_c": 15}}, {"cool": {"indoor_f": 59}}):
        first = planner.plan("2027-01-15T17:00", state, hours=0).table.iloc[0]
        assert first[["heat.indoor_c", "cool.indoor_f", "heat.kw"]].tolist() == pytest.approx(
            [15, 59, 4]
        )


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ({"batery": {}}, "Did you mean 'battery'"),
        ({"battery": {"stored": 1}}, "Did you mean 'stored_kwh'"),
        ({"battery": {"stored_kwh": "full"}}, "should be a number"),
        ({"battery": {"stored_kwh": float("nan")}}, "should be a number"),
        ({"car": {"present": 0.5}}, "true or false"),
    ],
)
def test_a_state_that_is_none_is_refused(planner_on, state, message):
    with pytest.raises(SmarthomeError, match=message):
        planner_on(series_table(20)).plan("2024-01-15T19:00", state)


def test_a_planner_that_runs_on_plans_as_a_new_one_would(planner_on):
    table, times = series_table(20), pd.date_range("2024-01-01", periods=480, freq="h")
    cut = table.copy()
    cut.loc[24 * 14 - 3 :, ["load_kw", "outdoor_c"]] = np.nan
    running, series = planner_on(cut), {"house": "load_kw", "outdoor_c": "outdoor_c"}
    # Each reading comes an hour late, and at 03:00 one of an earlier day is corrected.
    for row in range(24 * 14 - 2, 24 * 14 + 5):
        rows = [row - 1]
        if row == 24 * 14 + 3:
            table.loc[row - 40, "load_kw"] += 3
            rows.append(row - 40)
        cut.loc[rows] = table.loc[rows]
        new = {name: table.loc[rows, key].set_axis(times[rows]) for name, key in series.items()}
        ours = running.plan(times[row], measured=new, hours=4).table
        pd.testing.assert_frame_equal(ours, planner_on(cut).plan(times[row], hours=4).table)
    with pytest.raises(SmarthomeError, match="house should be numbers"):
        running.plan(times[row], measured={"house": "unavailable"})


TWO_MASSES = {"heat_loss_kw_per_c": 0.2, "time_constant_hours": 5, "mass_kwh_per_c": 6}
TWO_MASSES |= {"mass_coupling_kw_per_c": 1, "mass_loss_share": 1}  # so G is 0.25 kW/°C
HEATER = {"kind": "heater", "zone": "house", "max_kw": 12, "setpoint_c": 20, "max_c": 23}
FREEZING = ("weather=constant", "weather.range_c=[0,0]")


def test_the_second_mass_is_carried_from_call_to_call(tmp_path):
    house = home_file(tmp_path, {"heat": HEATER}, zones={"house": TWO_MASSES})
    weather = tmp_path / "weather.csv"
    series_table(20).assign(outdoor_c=5.0)[["time", "outdoor_c"]].to_csv(weather, index=False)
    planner = smarthome.planner([house, *CHEAP_NIGHTS, "weather=file", f"weather.path={weather}"])

    def mass_c(time, **state):
        return planner.plan(f"2024-01-15T{time}", {"heat": state}, hours=0).table["heat.mass_c"][0]

    # Settled, it is (K·20 + G·5) / (K + G); its time constant is 6 / 1.25 = 4.8 hours.
    assert mass_c("08:00", indoor_c=20) == pytest.approx(17)
    assert mass_c("09:00", indoor_c=25, mass_c=10) == 10
    assert mass_c("09:30", indoor_c=25) == pytest.approx(10)  # the same step
    assert mass_c("12:00", indoor_c=25) == pytest.approx(21 - 11 * np.exp(-3 / 4.8))
    assert mass_c("07:00", indoor_c=20) == pytest.approx(17)  # an earlier time starts afresh


def test_lagged_heat_is_carried_and_each_assumed_state_is_named_once(tmp_path):
    zone = {"heat_loss_kw_per_c": 0.2, "time_constant_hours": 30, "heat_lag_hours": 2}
    house = home_file(tmp_path, {"heat": HEATER, "spare": HEATER}, zones={"house": zone})
    planner = smarthome.planner([house, *CHEAP_NIGHTS, *FREEZING, "agent=rule"])
    state = {"spare": {"indoor_c": 5}}
    first = planner.plan("2027-01-15T08:00", state, hours=0)
    assert first.power_kw == {"heat": 12, "spare": 12}
    assert first.notes[-1].endswith("taken as heat.lagged_heat_kw=0")
    second = planner.plan("2027-01-15T09:00", state, hours=0).table
    assert second["spare.lagged_heat_kw"][0] == pytest.approx(24 * (1 - np.exp(-0.5)))


def test_set_points_follow_the_plan_and_guard_the_band(tmp_path):
    zone = {"heat_loss_kw_per_c": 0.2, "time_constant_hours": 30}
    house = home_file(tmp_path, {"heat": HEATER}, zones={"house": zone})
    planner = smarthome.planner([house, *CHEAP_NIGHTS, *FREEZING])
    plan = planner.plan("2027-01-15T05:00", {"heat": {"indoor_c": 22}}, hours=6)
    setpoints, indoor = plan.table["heat.heat_to_c"], plan.table["heat.indoor_c"]
    assert plan.heat_to_c == {"heat": setpoints[0]} and not plan.cool_to_c
    assert setpoints[0] == pytest.approx(min(indoor[1], 23)) and setpoints[0] > 22.5  # pre-heating
    assert setpoints.between(20, 23).all()
    assert planner.plan("2027-01-15T12:00", {"heat": {"indoor_c": 30}}).heat_to_c == {"heat": 20}


@pytest.mark.parametrize("indoor_c", [10, 35])
def test_a_reversible_heat_pump_has_two_set_points(tmp_path, indoor_c):
    pump = PARTS["heat_pump"] | {"reversible": True, "setpoint_c": 20, "max_c": 24}
    planner = smarthome.planner([home_file(tmp_path, {"pump": pump}), *CHEAP_NIGHTS, *FREEZING])
    plan = planner.plan("2027-01-15T12:00", {"pump": {"indoor_c": indoor_c}}, hours=0)
    assert plan.power_kw["pump"] > 0
    assert (plan.heat_to_c, plan.cool_to_c) == ({"pump": 20}, {"pump": 24})
