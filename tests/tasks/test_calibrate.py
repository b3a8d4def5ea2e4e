"""Logs come from a house that is integrated here, without the product's zone."""

from itertools import count

import numpy as np
import pandas as pd
import pytest
import yaml

import smarthome
from smarthome import SmarthomeError
from smarthome.config.compose import configure
from smarthome.homes.calibration import home_file as written
from smarthome.homes.calibration.home_file import home_file
from smarthome.homes.simulator import Simulator
from smarthome.homes.zone import Zone
from smarthome.scenarios.scenario import Scenario

# 0.9 kW/°C to the walls and 0.1 from them, in series, is 0.09; the windows lose 0.11.
TRUE = {
    "heat_loss_kw_per_c": 0.2,
    "time_constant_hours": 10,
    "mass_kwh_per_c": 12,
    "mass_coupling_kw_per_c": 0.9,
    "sun_aperture_m2": 4,
}


def house_log(days=12, seed=0, walls=0.9, lag_hours=0.0, pump=False, summer=False, gusts_kw=0.0):
    """Half-hourly rows. The power is drawn anew every three hours, and the thermometer is noisy."""
    rng, hours = np.random.default_rng(seed), np.arange(48 * days) / 2
    weather = np.interp(hours, 24 * np.arange(days + 1), rng.normal(0, 4, days + 1))
    outdoor = (30 if summer else 2) + 4 * np.sin((hours - 9) * np.pi / 12) + weather
    sun = np.maximum(np.sin((hours - 6) * np.pi / 12), 0) * rng.uniform(0.1, 0.5, days).repeat(48)
    first, second = rng.uniform(0, 1, (2, 8 * days)).repeat(6, axis=1)
    powers = {"power_kw": (1.5 if summer else 5) * first}
    heat = powers["power_kw"] * (-3 if summer else 1)
    if pump:
        powers = {"a_kw": 1.5 * first, "b_kw": 4.0 * (second > 0.8)}
        if pump == "with backup":  # at most 3.6 kW of heat at 7 °C, and 4% less for each °C below
            most_kw = 1.2 * np.minimum((1 + 0.04 * (outdoor - 7)) / (1 + 0.02 * (outdoor - 7)), 1)
            powers["a_kw"] = most_kw * np.where(powers["b_kw"], 1, first)
        heat = (3 + 0.06 * (outdoor - 7)) * powers["a_kw"] + powers["b_kw"]
    gains = 0.4 + gusts_kw * rng.normal(size=4 * days).repeat(12)
    air, mass, radiators, indoor = 20.0, 18.0, 0.0, []
    for out, asked, sunshine, gain in zip(outdoor, heat, sun, gains, strict=True):
        indoor.append(air + rng.normal(0, 0.05))
        for _ in range(60):
            radiators += (asked - radiators) / (120 * lag_hours or 1)
            to_walls, windows = walls * (air - mass), (0.11 if walls else 0.2) * (air - out)
            air += (radiators + 4 * sunshine + gain - windows - to_walls) / 2 / 120
            mass += (to_walls - 0.1 * (mass - out)) / 12 / 120
    times = pd.date_range("2023-01-09", periods=len(hours), freq="30min")
    columns = {"indoor_c": indoor, "outdoor_c": outdoor, "GHI (W/m2)": 1000 * sun} | powers
    return pd.DataFrame({"time": times} | columns)


@pytest.fixture
def calibrate(tmp_path):
    numbers = count()

    def run(log, *overrides):
        path = tmp_path / f"log_{next(numbers)}.csv"
        log.to_csv(path, index=False)
        _, indoor, outdoor, _, *powers = log.columns
        command = [
            *("task=calibrate", f"task.path={path}", f"hydra.run.dir={path.with_suffix('')}"),
            *(f"task.indoor_column={indoor}", f"task.outdoor_column={outdoor}"),
            *(f"task.power_columns=[{','.join(powers)}]", "plots=false"),
        ]
        return smarthome.run([*command, *overrides], verbose=False)

    return run


def home_of(results):
    return yaml.safe_load((results.path / "home.yaml").read_text())


def test_it_recovers_a_two_mass_house_through_sensor_noise(calibrate):
    log = house_log(days=20)
    results = calibrate(log, "plots=true")
    home = home_of(results)
    zone = Zone(**home["zones"]["house"])
    assert {key: getattr(zone, key) for key in TRUE} == pytest.approx(TRUE, rel=0.08)
    assert (zone.mass_loss_share, zone.gains_kw) == pytest.approx((0.45, 0.4), abs=0.04)
    assert results["structure"] == "two masses, sun"
    assert results["heat_loss_kw_per_c"] == pytest.approx(0.2, rel=0.01)
    assert 0.04 < results["test_rmse_c"] < 0.06
    assert (results["test_hours"], results["poor_fit"]) == (120, [])
    heater = home["appliances"]["power"]
    assert (heater["kind"], heater["zone"], heater["efficiency"]) == ("heater", "house", 1)
    assert heater["max_kw"] == pytest.approx(log["power_kw"].max(), rel=1e-3)
    assert (results.path / "plots" / "calibration.png").exists()


@pytest.mark.parametrize(
    ("lag_hours", "structure"), [(0, "one mass, sun"), (1, "one mass, lag, sun")]
)
def test_it_takes_no_more_structure_than_the_house_has(calibrate, lag_hours, structure):
    results = calibrate(house_log(walls=0, lag_hours=lag_hours))
    assert results["structure"] == structure
    zone = Zone(**home_of(results)["zones"]["house"])
    assert (zone.time_constant_hours, zone.heat_lag_hours) == pytest.approx((10, lag_hours), 0.03)


def test_a_heater_sets_the_scale_for_a_heat_pump_whatever_their_names(calibrate):
    results = calibrate(house_log(pump=True))
    pump, heater = home_of(results)["appliances"].values()
    assert (pump["kind"], heater["kind"], heater["efficiency"]) == ("heat_pump", "heater", 1)
    assert pump["efficiency"] == pytest.approx(3, rel=0.03)
    assert pump["efficiency_per_c"] == pytest.approx(0.06, abs=0.01)
    assert "capacity_per_c" not in pump  # this heater runs whatever the pump does
    assert results["heat_loss_kw_per_c"] == pytest.approx(0.2, rel=0.03)


def test_cooling_is_recognised_and_a_known_efficiency_scales_the_house(calibrate):
    log = house_log(summer=True)
    assumed, given = calibrate(log), calibrate(log, "task.efficiencies=[6]")
    assert assumed["power_columns"]["power_kw"] == {
        "kind": "cooler",
        "efficiency": 3,
        "from": "assumed",
    }
    assert assumed["heat_loss_kw_per_c"] == pytest.approx(0.2, rel=0.03)
    assert given["heat_loss_kw_per_c"] == pytest.approx(0.4, rel=0.03)


def test_held_out_readings_reach_neither_the_fit_nor_their_own_window(calibrate):
    log = house_log(days=8)
    changed = log.assign(indoor_c=log["indoor_c"] + 3 * (log.index >= 6 * 48))
    first, second = calibrate(log), calibrate(changed)
    assert first["parameters"] == second["parameters"]
    before, after = (it.table("predictions").query("held_out") for it in (first, second))
    assert before["lead_hours"].tolist() == 2 * [step / 2 for step in range(1, 49)]
    assert before["predicted_c"][:48].tolist() == after["predicted_c"][:48].tolist()
    errors_c = after["predicted_c"] - changed["indoor_c"][6 * 48 :]
    assert second["test_rmse_c"] == pytest.approx((errors_c**2).mean() ** 0.5)
    assert "over 1 °C" in second["poor_fit"][0]


def test_unmeasured_gains_widen_the_interval_around_the_truth(calibrate):
    low, high = calibrate(house_log(gusts_kw=0.3))["heat_loss_ci95"]
    assert 0.1 < low < 0.19 < 0.21 < high < 0.4


def test_gaps_other_units_and_stamps_at_the_end_give_the_same_house(calibrate):
    log = house_log(days=16)
    log.columns = ["time", "Ti", "Ta", "sun", "P"]
    log[["Ti", "Ta"]] = log[["Ti", "Ta"]] * 1.8 + 32
    log["sun"] = log["sun"].where(log["sun"] > 1) / 1000  # silent at night
    log.loc[[250, 700], "Ti"] = 32  # a sensor's glitch
    log[["Ta", "sun", "P"]] = log[["Ta", "sun", "P"]].shift()
    log.loc[300:330, "Ti"] = log.loc[400:410, "P"] = np.nan
    log = log.drop(index=[*range(100, 160), *range(650, 670)])
    with pytest.raises(SmarthomeError, match=r"probably °F.*task\.temperature_unit"):
        calibrate(log)
    results = calibrate(log, "task.temperature_unit=F")
    assert {key: results["parameters"][key]["value"] for key in TRUE} == pytest.approx(TRUE, 0.05)
    assert results["test_rmse_c"] < 0.15


def test_an_idle_backup_and_unwanted_sunshine_are_left_out(calibrate):
    results = calibrate(house_log(days=6).assign(backup_kw=0), "task.use_sun=false")
    assert "sun" not in results["structure"]
    assert list(home_of(results)["appliances"]) == ["power"]


def test_power_that_explains_nothing_is_a_poor_fit(calibrate):
    results = calibrate(house_log().assign(power_kw=house_log(seed=1)["power_kw"]))
    assert results["poor_fit"]
    assert "The fit is poor" in (results.path / "run.log").read_text()


@pytest.mark.parametrize(
    ("change", "overrides", "message"),
    [
        (lambda log: log[:96], [], "too short: it has 48 hours.*needs 72"),
        (lambda log: log[:1], [], "too short"),
        (lambda log: log, ["task.test_hours=1000"], "too short"),
        (lambda log: log, ["task.test_hours=12"], "too short for task.horizon_hours=24"),
        (lambda log: log[(log.index % 16 < 13) | (log.index > 220)], [], "too many gaps"),
        (lambda log: log[::12], [], "a value every 6 hours"),
        (lambda log: log.assign(power_kw=2), [], "heating never varies.*'power_kw' stays near 2"),
        (lambda log: log.assign(power_kw=0), [], "heating never varies"),
        (lambda log: log.assign(indoor_c=21), [], "indoor temperature never varies"),
        (lambda log: log, ["task.outdoor_column=indoor_c"], "'indoor_c' is named twice"),
        (lambda log: log, ["task.sun_column=cloud"], "no column 'cloud' for sun_column"),
        (lambda log: log, ["task.efficiencies=[1,3]"], "an entry for each of the 1"),
    ],
)
def test_a_log_that_cannot_be_fitted_is_refused(calibrate, change, overrides, message):
    with pytest.raises(SmarthomeError, match=message):
        calibrate(change(house_log(days=6)), *overrides)


@pytest.mark.parametrize("house", [{"pump": True, "lag_hours": 1.0}, {"summer": True}])
def test_the_simulator_reproduces_the_fitted_model(calibrate, monkeypatch, house):
    fits = []
    monkeypatch.setattr(written, "home_file", lambda *it: fits.append(it) or home_file(*it))
    path = calibrate(house_log(**house)).path / "home.yaml"
    ((fit, log),), steps = fits, 96
    clock = ("env.clock.step_minutes=30", "env.clock.episode_hours=48", "env.carry_over=false")
    home = configure(
        [f"env={path}", "agent=rule", "env.tariff.billing=flat", "prices=none", *clock]
    ).home
    series = {"outdoor_c": log.outdoor_c, "sun_kw_per_m2": log.sun_kw_per_m2}
    signals = {name: values[: home.signal_steps, None] for name, values in series.items()}
    simulator = Simulator(home, Scenario(home=home, signals=signals).spread(0, 1))
    first = next(iter(home.appliances))
    keys, a, b = fit.model.zone.discrete(0.5)
    state = np.array([simulator.states[first][key][0] for key in keys])
    inputs = np.column_stack([log.outdoor_c, fit.model.heat_kw(log), log.sun_kw_per_m2])
    for row in range(steps):
        state = a @ state + b @ [*inputs[row], 1]
        simulator.step(np.zeros((1, len(home.appliances)), int), log.power_kw[None, :, row])
        assert simulator.states[first]["indoor_c"][0] == pytest.approx(state[0], abs=0.01)
    runs = ["agent=rule", "eval.episodes=2", "eval.optimum=false", "plots=false"]
    results = smarthome.run(
        [f"env={path}", *runs, f"hydra.run.dir={path.parent}_run"], verbose=False
    )
    assert results.table("episodes")[f"reward.{first}.comfort"].iloc[-1] > -50


def test_a_backup_heater_shows_the_heat_pump_s_capacity(calibrate):
    pump, _ = home_of(calibrate(house_log(pump="with backup")))["appliances"].values()
    assert (pump["max_kw"], pump["capacity_per_c"]) == pytest.approx((1.2, 0.04), rel=0.05)
