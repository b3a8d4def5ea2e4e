import math

import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smarthome.config.compose import configure
from smarthome.elastic.home import ElasticHome, FullMemory, Memoryless, PartialMemory
from smarthome.elastic.run import measures
from smarthome.elastic.scheduler import Scheduler
from smarthome.errors import SmarthomeError
from smarthome.homes.clock import Clock, Window

THESIS_PRICES = np.repeat([0.6, 1.5, 4.0, 0.6], [8, 4, 10, 2])


def thesis_home(*overrides):
    return configure(["env=elastic", *overrides]).env


def solved(home, prices, time_limit_s=10):
    return Scheduler(home, time_limit_s).schedule(np.asarray(prices, dtype=float))


def small_home(slots, cap_kwh=None, **appliances):
    clock = Clock(episode_hours=slots)
    return ElasticHome(name="small", clock=clock, appliances=appliances, cap_kwh=cap_kwh)


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ([], (125.047, 68.52, 60.45, 68.21, 72.13, 20.19)),
        (["env.cost_weight=0"], (238.883, 83.18, 85.00, 70.71, 208.00, 22.55)),
        (["env.utility_weight=0"], (-65.351, 48.00, 60.00, 68.22, 65.35, 20.21)),
        (["env.appliances.heater.importance=100"], (7096.783, 49.73, 60.00, 71.95, 208.00, 23.81)),
    ],
)
def test_the_four_cases_of_the_thesis(overrides, expected):
    home = thesis_home(*overrides)
    found = measures(home, solved(home, THESIS_PRICES), THESIS_PRICES)
    utilities = ("light.utility", "charger.utility", "heater.utility")
    keys = ("return", *utilities, "cost_cents", "heater.mean_temperature_c")
    assert [found[key] for key in keys] == pytest.approx(expected, abs=0.01)


def test_a_light_burns_until_its_marginal_utility_meets_the_price():
    # 6 / (1 + x) = price, within 0 and the slot's own maximum.
    home = small_home(4, light=Memoryless(max_kwh=(9, 9, 9, 4), utility_scale=6))
    assert solved(home, [2, 3, 8, -1])["light"] == pytest.approx([2, 1, 0, 4], abs=1e-3)


def test_importance_shares_out_a_cap_that_varies():
    # With free energy, (1 + x_b) = 3 (1 + x_a) and x_a + x_b = cap.
    lights = {"a": Memoryless(max_kwh=20), "b": Memoryless(max_kwh=20, importance=3)}
    kwh = solved(small_home(2, cap_kwh=(6, 10), **lights), [0, 0])
    assert [*kwh["a"], *kwh["b"]] == pytest.approx([1, 2, 5, 8], abs=1e-3)


def test_a_window_may_run_past_midnight():
    night = Window(start_hour=22, end_hour=2)
    home = small_home(24, car=FullMemory(max_kwh=1, window=night, utility_scale=100))
    assert np.flatnonzero(solved(home, np.ones(24))["car"]).tolist() == [0, 1, 22, 23]


def test_a_room_follows_coefficients_that_vary_and_has_no_limits_outside_its_window():
    # Slot 1 falls to 10. Slot 2 needs 0.5·10 + 0.5·(10 + 4x) = 20, and heat is dear.
    room = PartialMemory(
        max_kwh=9,
        window=Window(start_hour=1, end_hour=2),
        inertia=0.5,
        ambient_c=(0, 10),
        gain_c_per_kwh=(1, 4),
        start_c=20,
        min_c=20,
        max_c=25,
    )
    home = small_home(2, room=room)
    kwh = solved(home, [0, 50])["room"]
    assert kwh == pytest.approx([0, 5], abs=1e-4)
    assert room.temperatures_c(kwh, home.clock) == pytest.approx([10, 20], abs=1e-4)
    assert room.utility(kwh, home.clock) == pytest.approx(math.log(21), abs=1e-4)


@pytest.fixture(scope="module")
def scheduler():
    return Scheduler(thesis_home(), time_limit_s=10)


@settings(max_examples=25)
@given(st.lists(st.floats(-20, 200), min_size=24, max_size=24).map(np.array))
def test_any_prices_keep_the_limits_and_score_as_the_solver_says(scheduler, prices):
    home, kwh = scheduler.home, scheduler.schedule(prices)
    found = measures(home, kwh, prices)
    assert found["return"] == pytest.approx(scheduler.objective, abs=1e-3)
    assert sum(kwh.values()).max() <= 4 + 1e-5
    assert (5 * np.log1p(kwh["light"])).min() >= 2 - 1e-5
    assert found["charger.utility"] >= 60 - 1e-4
    assert not kwh["charger"][:8].any()
    course_c = home.rooms["heater"].temperatures_c(kwh["heater"], home.clock)
    assert 20 - 1e-5 <= course_c.min() <= course_c.max() <= 25 + 1e-5


def test_a_schedule_does_not_depend_on_the_day_before(scheduler):
    scheduler.schedule(THESIS_PRICES[::-1])
    again, fresh = scheduler.schedule(THESIS_PRICES), solved(scheduler.home, THESIS_PRICES)
    assert all(np.array_equal(again[name], fresh[name]) for name in fresh)


@pytest.mark.parametrize(
    ("override", "conflict"),
    [
        # 16 slots of 1 kWh give 30·log(17) = 85.
        (
            "charger.min_utility=86",
            "env.appliances.charger.min_utility; env.appliances.charger.max_kwh (slots 9-24); "
            "env.appliances.charger.window (slots 1-8)",
        ),
        # From 10 °C, 3 kWh reach only 14.05 °C.
        (
            "heater={start_c:10,max_kwh:3}",
            "env.appliances.heater.min_c (slot 1); env.appliances.heater.max_kwh (slot 1)",
        ),
        (
            f"light.max_kwh={[1] * 6 + [0.4] + [1] * 17}",
            "env.appliances.light.min_utility (slot 7); env.appliances.light.max_kwh (slot 7)",
        ),
    ],
)
def test_an_infeasible_home_names_the_limits_that_conflict_and_no_others(override, conflict):
    home = thesis_home("env.cap_kwh=null", f"env.appliances.{override}")
    with pytest.raises(SmarthomeError) as raised:
        solved(home, THESIS_PRICES)
    assert f"limits: {conflict}. Loosen" in str(raised.value)


def test_a_conflict_between_appliances_names_the_cap():
    lights = {name: Memoryless(max_kwh=2, min_kwh=1) for name in "ab"}
    with pytest.raises(SmarthomeError) as raised:
        solved(small_home(3, cap_kwh=(2, 1.9, 2), **lights), np.ones(3))
    named = "env.cap_kwh (slot 2); env.appliances.a.min_kwh (slot 2); env.appliances.b.min_kwh"
    assert named in str(raised.value)


def test_a_conflict_is_cut_down_to_limits_that_are_each_needed():
    # A cap of 0 starves all three appliances, and any one of them is conflict enough.
    with pytest.raises(SmarthomeError, match=r"limits: env\.cap_kwh [^;]*; [^;]*$"):
        solved(thesis_home("env.cap_kwh=0"), THESIS_PRICES)


def test_limits_that_leave_one_schedule_are_feasible():
    lights = {name: Memoryless(max_kwh=2, min_kwh=1) for name in "ab"}
    assert solved(small_home(1, cap_kwh=2, **lights), [1])["a"] == pytest.approx([1], abs=1e-6)


def test_a_time_limit_is_not_passed_off_as_a_result():
    with pytest.raises(SmarthomeError, match=r"agent\.time_limit_s"):
        solved(thesis_home(), THESIS_PRICES, time_limit_s=1e-9)


def test_an_inaccurate_solution_is_not_passed_off_as_a_result(scheduler, monkeypatch):
    monkeypatch.setattr(cp.Problem, "status", cp.OPTIMAL_INACCURATE)
    with pytest.raises(SmarthomeError, match="status 'optimal_inaccurate'"):
        scheduler.schedule(THESIS_PRICES)
