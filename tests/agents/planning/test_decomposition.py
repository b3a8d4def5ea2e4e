"""`mpc` by decomposition, against values worked out by hand and against the other agents."""

import json
from dataclasses import replace

import numpy as np
import pytest

from smarthome.agents.base import AgentSettings
from smarthome.agents.planning.mpc import Mpc
from smarthome.agents.planning.program.bound import perfect_foresight_returns
from smarthome.agents.planning.settings import DecompositionSettings, MpcSettings
from smarthome.agents.rule import Rule
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.evaluation.play import play, view_of
from smarthome.homes.simulator import Simulator
from smarthome.scenarios.forecaster import Perfect
from tests.agents.planning.dp_helpers import Watched, every_sequence, optimal
from tests.agents.planning.program_helpers import (
    KINDS,
    for_random_seeds,
    random_case,
    random_dated_case,
)

CHEAP_NIGHTS = [7] * 6 + [28] * 18
EVENING_PEAK = [8] * 6 + [15] * 10 + [40] * 5 + [15] * 3
LOSSLESS = {"kind": "battery", "charge_efficiency": 1, "discharge_efficiency": 1, "start_kwh": 0}
TWO_MASSES = {"heat_loss_kw_per_c": 0.2, "time_constant_hours": 8}
TWO_MASSES |= {"mass_kwh_per_c": 12, "mass_coupling_kw_per_c": 1.5}
HEAT_PUMP = {"kind": "heat_pump", "max_kw": 4, "setpoint_c": 20, "max_c": 23}


def load(kw):
    return {"kind": "fixed_load", "hourly_kw": np.broadcast_to(kw, 24).tolist()}


def battery(capacity_kwh, kw):
    return LOSSLESS | {"capacity_kwh": capacity_kwh, "charge_kw": kw, "discharge_kw": kw}


def mpc(problem, **settings):
    chosen = MpcSettings(method="decomposition", decomposition=DecompositionSettings(**settings))
    return Mpc(chosen, problem)


def ruled(problem, episodes):
    return play(Rule(AgentSettings(), problem), problem, episodes)


@pytest.fixture
def home(tmp_path):
    def build(prices, *overrides, days=1, **keys):
        (path := tmp_path / "home.yaml").write_text(json.dumps(keys))
        hourly = ("prices=hourly", f"prices.cents_per_kwh={np.broadcast_to(prices, 24).tolist()}")
        world = build_world(configure([f"env={path}", "agent=rule", *hourly, *overrides]))
        return world.problem, world.held_out.spread(0, days)

    return build


@pytest.mark.parametrize("carry_over", [False, True])
def test_a_job_is_not_put_off_until_it_no_longer_fits(home, carry_over):
    dryer = {"kind": "uninterruptible_load", "profile_kw": [3.5], "minutes_per_value": 120}
    problem, day = home(
        [5] * 6 + [10] * 18,
        clock={"start_hour": 9},
        carry_over=carry_over,
        tariff={"limit_kw": 4},
        appliances={
            "house": load([0.8] * 9 + [0.3] * 8 + [0.8] * 7),
            "dryer": dryer | {"penalty": 500},
        },
    )
    house_cents = 0.8 * (6 * 5 + 10 * 10) + 0.3 * 8 * 10
    assert play(mpc(problem), problem, day).returns == pytest.approx(-house_cents - 3.5 * 2 * 10)


def test_no_charge_is_stranded_between_fixed_powers(home):
    """It buys 6 kWh at night, and the 5.7 that it stores cover 5 hours of the day."""
    store = {"kind": "battery", "charge_kw": 2, "discharge_kw": 2, "levels": 2, "capacity_kwh": 6}
    problem, day = home(
        CHEAP_NIGHTS,
        carry_over=False,
        tariff={"export_cents_per_kwh": 15},
        appliances={"house": load(1), "battery": store | {"start_kwh": 0}},
    )
    assert play(mpc(problem), problem, day).cost_cents.sum() == pytest.approx(12 * 7 + 13 * 28)


def test_a_battery_flattens_the_months_peak_to_the_mean_load(home):
    problem, days = home(
        10,
        days=4,
        tariff={"demand_charges": [{"cents_per_kw": 1500}]},
        appliances={"house": load([1] * 18 + [5] * 2 + [1] * 4), "battery": battery(12, 5)},
    )
    peak_kw = play(mpc(problem), problem, days).net_kwh.max()
    assert 32 / 24 <= peak_kw <= 1.6


def test_a_peak_that_is_already_paid_for_is_used(home):
    """The oven sets 6 kW, so the battery may fill at 5 kW in the one cheap hour."""
    problem, days = home(
        [20] * 3 + [5] + [20] * 20,
        days=3,
        tariff={"demand_charges": [{"cents_per_kw": 3000}]},
        appliances={"house": load([6] + [1] * 23), "battery": battery(5, 5)},
    )
    assert play(mpc(problem), problem, days).net_kwh[3] == pytest.approx(6)


def test_it_buys_at_the_tier_in_which_the_month_will_end(home):
    """At 10 and 14 cents, a 20% loss leaves a gain. With a tier's 20 cents on both, it does not."""
    store = battery(4, 4) | {"discharge_efficiency": 0.8}

    def charged_kwh(above_kwh_per_day):
        tiers = [{"above_kwh_per_day": above_kwh_per_day, "cents_per_kwh": 20}]
        problem, days = home(
            [10] * 6 + [14] * 18,
            days=3,
            tariff={"rates": [{"cents_per_kwh": 0, "tiers": tiers}]},
            appliances={"house": load(1), "battery": store},
        )
        return play(mpc(problem), problem, days).kwh.clip(min=0).sum()

    assert charged_kwh(100) == pytest.approx(12, abs=0.01)
    assert charged_kwh(10) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize(("penalty", "kept"), [(100, True), (5, False)])
def test_a_contract_is_kept_only_if_that_is_worth_it(home, penalty, kept):
    """Keeping it moves 2 kWh from 5 cents to 10."""
    pump = {"kind": "interruptible_load", "power_kw": 2, "duration_minutes": 120, "penalty": 500}
    contract = {"start_hour": 12, "end_hour": 14, "threshold_kwh": 4, "penalty": penalty}
    problem, days = home(
        [10] * 12 + [5] * 2 + [10] * 10,
        days=2,
        contracts={"noon": contract},
        appliances={"house": load(0.5), "pump": pump},
    )
    record = play(mpc(problem), problem, days)
    assert np.nansum(record.contracts_failed) == (0 if kept else 2)
    assert record.returns == pytest.approx(-2 * (115 + (30 if kept else 20 + penalty)))


def test_a_job_and_a_store_move_together(home):
    """Under the limit, the boiler fits only while the battery delivers."""
    boiler = {"kind": "interruptible_load", "power_kw": 3, "duration_minutes": 60, "penalty": 900}
    problem, day = home(
        10,
        carry_over=False,
        tariff={"limit_kw": 2},
        appliances={"house": load(1), "boiler": boiler, "battery": battery(2, 2)},
    )
    record = play(mpc(problem), problem, day)
    assert record.returns == pytest.approx(-10 * (24 + 3))
    assert record.net_kwh.max() <= 2 + 1e-6


def test_the_span_s_end_changes_no_action():
    world = build_world(configure(["env=family_home", "agent=mpc"]))
    short, long = (
        play(mpc(world.problem), world.problem, world.held_out.spread(0, days)) for days in (1, 2)
    )
    assert long.kwh[: len(short.kwh)] == pytest.approx(short.kwh, abs=1e-6)


def test_homes_in_a_batch_act_as_they_do_alone():
    overrides = ["env=family_home", "agent=rule", "env.clock.episode_hours=6"]
    world = build_world(configure(overrides))
    problem, windows = world.problem, world.training.draw(np.random.default_rng(0), 2)
    alone = [play(mpc(problem), problem, windows.take([index])).returns[0] for index in range(2)]
    assert play(mpc(problem), problem, windows).returns == pytest.approx(alone)


@pytest.mark.parametrize(
    ("zone", "others", "outdoor_c"),
    [
        ({}, {}, 2),
        ({"heat_lag_hours": 1}, {}, 2),
        ({"heat_lag_hours": 2, "time_constant_hours": 2}, {}, 2),
        ({}, {"backup": {"kind": "heater", "max_kw": 5, "setpoint_c": 19}}, 2),
        ({}, {"hp": HEAT_PUMP | {"reversible": True}}, 29),
        ({}, {"cooler": {"kind": "cooler", "max_kw": 3, "setpoint_c": 24}}, 29),
    ],
)
def test_a_house_s_masses_store_heat(home, zone, others, outdoor_c):
    """It gets most of what the bound saves against the thermostat."""
    problem, days = home(
        EVENING_PEAK,
        *("weather=synthetic", f"weather.mean_c={outdoor_c}", "forecast=perfect"),
        days=7,
        zones={"house": TWO_MASSES | zone},
        appliances={"hp": HEAT_PUMP} | others,
    )
    thermostat = ruled(problem, days).returns[0]
    most = perfect_foresight_returns(problem, days)[0] - thermostat
    assert 0.6 * most <= play(mpc(problem), problem, days).returns[0] - thermostat <= most


def test_a_schedule_is_what_the_simulator_then_does(home):
    pump = {"kind": "interruptible_load", "power_kw": 2, "duration_minutes": 180, "penalty": 500}
    problem, days = home(
        EVENING_PEAK,
        *("weather=synthetic", "weather.mean_c=2", "forecast=perfect"),
        days=2,
        tariff={"peak_cents_per_kw": 30},
        zones={"house": TWO_MASSES},
        appliances={
            "pump": pump,
            "hp": HEAT_PUMP,
            "backup": {"kind": "heater", "max_kw": 2},
            "house": load(0.5),
            "battery": battery(6, 3),
        },
    )
    simulator = Simulator(problem.home, days)
    schedule = mpc(problem).schedule(view_of(simulator, problem))
    actions = zip(schedule.settings[:, None], schedule.power_kw[:, None], strict=True)
    steps = [simulator.step(*action) for action in actions]
    assert len(steps) == 24
    assert schedule.kwh == pytest.approx(np.array([step.kwh[0] for step in steps]), abs=1e-6)
    assert schedule.cost_cents == pytest.approx([step.cost_cents[0] for step in steps], abs=1e-4)
    for name, key in (("hp", "indoor_c"), ("backup", "mass_c"), ("battery", "stored_kwh")):
        assert schedule.states[name][key][-1] == pytest.approx(simulator.states[name][key][0])


def test_it_acts_from_a_state_beyond_every_grid_at_any_step():
    world = build_world(configure(["env=family_home", "agent=rule"]))
    problem, simulator = world.problem, Simulator(world.problem.home, world.held_out.spread(0, 1))
    for _ in range(5):
        simulator.step(np.zeros((1, len(problem.home.appliances)), int))
    changes = {"battery": ("stored_kwh", 19.0), "heat_pump": ("indoor_c", 5.0)}
    for name, (key, value) in changes.items():
        simulator.states[name] = simulator.states[name] | {key: np.array([value])}
    kwh = simulator.step(*mpc(problem).act(view_of(simulator, problem))).kwh[0]
    drawn = dict(zip(problem.home.appliances, kwh, strict=True))
    assert drawn["battery"] <= 0 < drawn["heat_pump"]


def test_action_values_are_what_each_setting_costs(home):
    """At 03:00, the pump's one hour costs 2 × 12 now and 2 × 9 at best later."""
    pump = {"kind": "interruptible_load", "power_kw": 2, "duration_minutes": 60, "penalty": 500}
    problem, day = home(
        [12] * 5 + [9] + [30] * 18, tariff={"limit_kw": 9}, appliances={"pump": pump}
    )
    watched = Watched(mpc(problem))
    play(watched, problem, day)
    idle, running = watched.values[3][0, 0]
    assert idle - running == pytest.approx(6, abs=0.01)
    assert watched.values[7][0, 0, 1] == -np.inf


def test_the_members_of_a_zone_have_action_values_of_their_own(home):
    problem, day = home(
        15,
        *("weather=synthetic", "weather.mean_c=5"),
        zones={"house": TWO_MASSES},
        appliances={"backup": {"kind": "heater", "max_kw": 4}, "hp": HEAT_PUMP},
    )
    values = mpc(problem).action_values(view_of(Simulator(problem.home, day), problem))[0]
    assert (np.diff(values[0]) < 0).all()
    assert values[1].argmax() in (1, 2, 3)


def test_most_small_homes_get_the_best_of_every_sequence_of_settings():
    """A descent can stall where two discrete appliances would have to move at once."""
    kinds, best = tuple(kind for kind in KINDS if kind != "car"), []
    for seed in range(200, 240):
        problem, episode = random_case(seed, kinds, hours=4)
        returns = every_sequence(problem, episode).returns
        episode = replace(episode, forecaster=replace(episode.forecaster, settings=Perfect()))
        lost = returns.max() - play(mpc(problem), problem, episode).returns[0]
        best.append(lost <= 0.05 * (returns.max() - np.median(returns)) + 1e-6)
    assert np.mean(best) >= 0.8


@for_random_seeds(15)
def test_under_any_tariff_it_acts_legally_and_stays_below_the_bound(seed):
    problem, episode = random_dated_case(seed)
    watched = Watched(mpc(problem))
    record = play(watched, problem, episode)
    for view, values, settings in zip(watched.views, watched.values, record.settings, strict=True):
        assert np.array_equal(np.isfinite(values), view.legal)
        assert all(
            setting < 0 or view.legal[0, i, setting] for i, setting in enumerate(settings[0])
        )
    assert record.returns[0] <= perfect_foresight_returns(problem, episode)[0] + 1e-3


def test_the_optimum_of_a_span_trades_each_day_and_is_settled(home):
    """Each day it buys 4 kWh at 7 and sells them at 28."""
    problem, days = home(
        CHEAP_NIGHTS, days=10, tariff={"export_share": 1}, appliances={"battery": battery(4, 1)}
    )
    assert play(optimal(problem), problem, days).returns == pytest.approx(10 * 4 * 21)


def test_the_optimum_of_a_span_lies_between_mpc_and_the_bound(home):
    heater = {"kind": "heater", "max_kw": 8, "heat_loss_kw_per_c": 0.2, "time_constant_hours": 30}
    problem, days = home(
        EVENING_PEAK, "weather=synthetic", "weather.mean_c=2", days=10, appliances={"a": heater}
    )
    best = play(optimal(problem), problem, days).returns[0]
    assert play(mpc(problem), problem, days).returns[0] < best
    assert best == pytest.approx(perfect_foresight_returns(problem, days)[0], rel=0.01)
