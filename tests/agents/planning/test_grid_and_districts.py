"""Carbon, ramps, peaks, districts and late readings, against a linear program of the test's own."""

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

from smarthome.agents.planning.program.bound import perfect_foresight_returns
from smarthome.config.compose import configure
from smarthome.errors import SmarthomeError
from smarthome.evaluation.optimum import optimum
from tests.scenarios.houses import BASE_LOAD, PARTS, flat, home_file, hourly, played, span

DAYS, EFFICIENCY = 3, 0.95
PRICES = [20] * 16 + [35] * 5 + [20] * 3
INTENSITY = [0.5] * 6 + [0.2] * 10 + [0.4] * 8
BATTERY = {"kind": "battery", "capacity_kwh": 6, "start_kwh": 0, "charge_kw": 3, "discharge_kw": 3}
BATTERY |= {"charge_efficiency": EFFICIENCY, "discharge_efficiency": EFFICIENCY}
GRIDS = {
    "carbon": {"carbon_hourly_kg_per_kwh": INTENSITY, "carbon_cents_per_kg": 100},
    "ramping": {"ramping_cents_per_kw": 20},
    "feeder_peak": {"peak_cents_per_kw": 150, "peak_hours": 24},
}
GRIDS["all"] = GRIDS["carbon"] | GRIDS["ramping"] | GRIDS["feeder_peak"]
GRIDS["none"] = {}


def district(folder, load_kw, solar_kw, billing="apart", **keys):
    """Arrays are [hours, homes]. One home makes no district."""
    times = pd.date_range("2024-01-01", periods=len(load_kw), freq="h", tz="UTC")
    table = pd.DataFrame(np.hstack([load_kw, solar_kw]), times).add_prefix("meter_")
    table.to_csv(path := folder / "meters.csv", index_label="time")
    count = load_kw.shape[1]

    def device(column):
        return {"file": {"path": str(path), "column": f"meter_{column}", "unit": "kW"}}

    homes = [{"house": device(home), "pv": device(count + home)} for home in range(count)]
    appliances = {
        "house": {"kind": "fixed_load"} | device(0),
        "pv": {"kind": "solar_panels"} | device(count),
        "battery": BATTERY,
    }
    if count > 1:
        keys["district"] = {"homes": homes, "billing": billing}
    return home_file(folder, appliances, **keys)


def random_days(homes, days=DAYS):
    rng, hour = np.random.default_rng(homes), np.arange(24 * days)[:, None] % 24
    load_kw = 0.3 + 1.2 * (hour >= 17) * (hour < 22) + rng.random((len(hour), homes))
    sun = np.sin(np.pi * (hour - 6) / 12).clip(min=0)
    return load_kw.round(3), (
        sun * rng.uniform(2, 3, load_kw.shape) / np.arange(1, homes + 1)
    ).round(3)


def least_cents(net_kw, grid, together=False, idle=False):
    """The mean home's, as docs/districts.md defines them, with what is left settled."""
    (steps, homes), prices = net_kw.shape, np.tile(PRICES, DAYS)
    up, down = (cp.Variable(net_kw.shape, bounds=[0, 3 * (not idle)]) for _ in range(2))
    stored, net = cp.cumsum(EFFICIENCY * up - down / EFFICIENCY, axis=0), net_kw + up - down
    feeder, imports = cp.sum(net, axis=1) / homes, cp.sum(cp.pos(net), axis=1) / homes
    cents = prices @ (cp.pos(feeder) if together else imports)
    cents -= prices.mean() * EFFICIENCY * cp.sum(stored[-1]) / homes
    cents += grid.get("carbon_cents_per_kg", 0) * np.tile(INTENSITY, DAYS) @ imports
    ramps = cp.abs(feeder[0] - net_kw[0].mean()) + cp.norm1(cp.diff(feeder))
    cents += grid.get("ramping_cents_per_kw", 0) * ramps
    peaks = sum(cp.pos(cp.max(feeder[day : day + 24])) for day in range(0, steps, 24))
    cents += grid.get("peak_cents_per_kw", 0) * peaks
    return cp.Problem(cp.Minimize(cents), [stored >= 0, stored <= 6, up + down <= 3]).solve(
        cp.CLARABEL
    )


def share_of_the_gain(record, net_kw, grid, together=False):
    idle, best = (least_cents(net_kw, grid, together, it) for it in (True, False))
    return (idle + record.returns.mean()) / (idle - best)


@pytest.mark.parametrize("objective", ["carbon", "ramping", "feeder_peak", "all"])
def test_one_home_is_bounded_exactly_and_planned_well(tmp_path, objective):
    (load_kw, solar_kw), grid = random_days(1), GRIDS[objective]
    home = [district(tmp_path, load_kw, solar_kw, grid=grid), *hourly(PRICES), "forecast=perfect"]
    _, world, days = span(*home)
    (bound,) = perfect_foresight_returns(world.problem, days)
    assert -bound == pytest.approx(least_cents(load_kw - solar_kw, grid), rel=1e-3)
    for method in ("decomposition", "milp"):
        record = played(*home, "agent=mpc", f"agent.method={method}")
        # A controller does not know when the span ends, and the carbon in its last charge is lost.
        least = 0.75 if objective == "carbon" else 0.92
        assert least < share_of_the_gain(record, load_kw - solar_kw, grid) < 1.001


@pytest.mark.parametrize(
    ("objective", "billing"),
    [("none", "together"), ("ramping", "apart"), ("feeder_peak", "apart"), ("all", "together")],
)
def test_a_district_is_planned_as_a_whole(tmp_path, objective, billing):
    (load_kw, solar_kw), grid = random_days(3), GRIDS[objective]
    home = district(tmp_path, load_kw, solar_kw, billing, grid=grid)
    record = played(home, *hourly(PRICES), "forecast=perfect", "agent=mpc")
    share = share_of_the_gain(record, load_kw - solar_kw, grid, billing == "together")
    assert 0.94 < share < 1.001


def test_curtailed_sun_is_no_ramp(tmp_path):
    load_kw, solar_kw = random_days(1)
    limited = {"grid": GRIDS["ramping"], "tariff": {"export_limit_kw": 0}}
    home = [district(tmp_path, load_kw, 2 * solar_kw, **limited), *hourly(PRICES)]
    _, world, days = span(*home)
    (bound,), (ruled,) = perfect_foresight_returns(world.problem, days), played(*home).returns
    (planned,) = played(*home, "agent=mpc", "forecast=perfect").returns
    assert ruled + 0.88 * (bound - ruled) < planned <= bound


@pytest.mark.parametrize(("peak_cents", "delivered_kw"), [(15, (0.4, 0.9)), (100, (2.0, 2.6))])
def test_an_unknown_load_is_met_as_a_newsvendor_would(tmp_path, peak_cents, delivered_kw):
    """A kWh costs about 11 cents, so it is worth delivering if its chance of use is 11 / price."""
    load_kw = np.random.default_rng(0).uniform(0, 2.6, (24 * 60, 1))
    home = district(tmp_path, load_kw, 0 * load_kw, load_is_measured=False)
    prices = hourly([10] * 18 + [peak_cents] + [10] * 5)
    record = played(home, *prices, "agent=mpc", "eval.first_day=2024-02-15")
    assert delivered_kw[0] < -record.kwh[18::24].mean() < delivered_kw[1]


@pytest.mark.parametrize("method", ["decomposition", "milp"])
def test_a_late_reading_is_not_taken_for_the_present_one(tmp_path, method):
    load_kw = np.tile([[0.2], [1.0]], (12 * DAYS, 1))
    home = district(tmp_path, load_kw, 0 * load_kw, load_is_measured=False)
    record = played(
        home, *hourly(PRICES), "forecast=perfect", "agent=mpc", f"agent.method={method}"
    )
    assert record.net_kwh.reshape(DAYS, 24)[:, 16:21] == pytest.approx(0, abs=1e-4)


def test_no_action_depends_on_the_load_of_its_own_step(tmp_path):
    load_kw, solar_kw = random_days(2)
    keys, asked_kw = {"grid": GRIDS["all"], "load_is_measured": False}, []
    for later_kw in (0, 2):
        changed_kw = load_kw + later_kw * (np.arange(len(load_kw)) >= 42)[:, None]
        home = district(tmp_path, changed_kw, solar_kw, "together", **keys)
        asked_kw.append(played(home, *hourly(PRICES), "agent=mpc").asked_kw)
    assert np.flatnonzero((asked_kw[0] != asked_kw[1]).any((1, 2)))[0] == 43


def test_a_peak_that_is_only_forecast_is_not_set_by_charging(tmp_path):
    """The first evening's load does not come again, and the battery has all day to fill."""
    load_kw = np.full((48, 1), 1.0) + 0.1 * np.random.default_rng(0).random((48, 1))
    load_kw[18:22, 0] = [4, 6, 5, 4]
    tariff = {"demand_charges": [{"cents_per_kw": 1000}]}
    home = district(tmp_path, load_kw, 0 * load_kw, tariff=tariff)
    larger = "env.appliances.battery={capacity_kwh:10,start_kwh:10,charge_kw:5,discharge_kw:5}"
    net_kwh = played(home, *flat(5), "agent=mpc", larger).net_kwh
    assert net_kwh[24:].max() <= net_kwh[:24].max() + 0.1


def test_jobs_of_a_district_take_turns(tmp_path):
    keys = {"district": {"size": 4}, "grid": GRIDS["feeder_peak"] | {"peak_hours": 48}}
    home = home_file(tmp_path, {"house": BASE_LOAD, "washer": PARTS["washer"]}, **keys)
    record = played(home, *flat(), "agent=mpc", "eval.episodes=2")
    assert record.kwh.sum((0, 2)).min() >= 3
    assert record.kwh.sum(1).max() <= 3  # alone, all four would start at once and draw 8


@pytest.mark.parametrize(
    ("keys", "agent", "message"),
    [
        ({"grid": GRIDS["carbon"]}, ["agent=optimal"], "carbon"),
        ({"grid": GRIDS["ramping"]}, ["agent=mpc", "agent.method=dp"], "ramping"),
        ({"district": {"size": 2, "billing": "together"}}, ["agent=optimal"], "share a bill"),
        ({"district": {"size": 2}, "grid": GRIDS["ramping"]}, ["agent=convex"], "env.district"),
        ({"load_is_measured": False}, ["agent=convex"], "measured load"),
        (
            {"district": {"size": 2, "billing": "together"}},
            ["agent=mpc", "agent.method=milp"],
            "env.district",
        ),
    ],
)
def test_a_method_refuses_what_it_does_not_model(tmp_path, keys, agent, message):
    home = home_file(tmp_path, {"house": BASE_LOAD, "washer": PARTS["washer"]}, **keys)
    with pytest.raises(SmarthomeError, match=message):
        configure([home, *flat(), *agent])


def test_homes_that_share_costs_get_no_bound(tmp_path):
    home = district(tmp_path, *random_days(2), grid=GRIDS["ramping"])
    _, world, days = span(home, *flat())
    best = optimum(world.problem, days)
    assert np.isnan(best.returns).all()
    assert "env.district" in best.note
