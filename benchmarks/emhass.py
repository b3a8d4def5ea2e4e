"""A day-ahead plan against EMHASS's, for solar panels, a battery and two deferrable loads.

Both sides get the same forecasts as data and have their default settings, on one thread. A time
covers building the planner and solving, not imports or compiling. One formula prices both plans.
"""

import json
import subprocess
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.peers import peer_command
from smarthome.agents.base import Problem
from smarthome.agents.planning.mpc import Mpc
from smarthome.agents.planning.settings import MpcSettings
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.evaluation.play import view_of
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE
from smarthome.homes.episodes import Episodes
from smarthome.homes.home import Home
from smarthome.homes.simulator import Simulator
from smarthome.schema import Array

REQUIREMENT = "emhass==0.18.7"
HERE = Path(__file__).parent
DAYS = 20
SEEDS = ("prices.seed=5", "weather.seed=5")  # no choice was made on these
REPEATS = 3
LOADS = ("pool_pump", "boiler")
EMHASS_GAP = 0.01


def rows() -> list[tuple[str, float, str, float]]:
    """The work with both mean costs, our mean seconds, the peer's name and its mean seconds."""
    world = build_world(
        configure([f"env={HERE / 'emhass_home.yaml'}", "agent=rule", "forecast=perfect", *SEEDS])
    )
    problem, episodes = world.problem, world.held_out.spread(seed=0, count=DAYS)
    days = [episodes.take(slice(index, index + 1)) for index in range(DAYS)]
    cents, seconds = [], []
    for day, theirs in zip(days, _emhass_plans(problem.home, days), strict=True):
        kwh, our_seconds = _our_plan(problem, day)
        their_kwh = np.array(theirs["drawn_w"]) / 1000 * problem.home.clock.step_hours
        cents.append([_cost_cents(problem.home, day, plan) for plan in (kwh, their_kwh)])
        seconds.append([our_seconds, theirs["seconds"]])
    ours, peer = np.transpose(cents)
    work = (
        f"plan a day with solar, a battery and two loads ({ours.mean():.2f} cents against "
        f"{peer.mean():.2f}; {((ours - peer) / np.abs(peer)).max():+.2%} on the worst of {DAYS})"
    )
    our_mean_s, peer_mean_s = np.mean(seconds, axis=0).tolist()
    return [(work, our_mean_s, "EMHASS", peer_mean_s)]


def _our_plan(problem: Problem, day: Episodes) -> tuple[Array, float]:
    """What the plan draws in the simulator, as [steps, appliances], and the time to make it."""
    seconds, simulator = [], Simulator(problem.home, day)
    view = view_of(simulator, problem)
    for _ in range(REPEATS):
        started = time.process_time()
        plan = Mpc(MpcSettings(), problem).schedule(view)
        actions = zip(plan.settings[:, None], plan.power_kw[:, None], strict=True)
        seconds.append(time.process_time() - started)
    return np.array([simulator.step(*action).kwh[0] for action in actions]), min(seconds)


def _cost_cents(home: Home, day: Episodes, kwh: Array) -> float:
    """The bill, once it is certain that the plan does both jobs and refills the battery."""
    clock, battery = home.clock, home.appliances["battery"]
    *load_kwh, battery_kwh = kwh.T
    for name, drawn_kwh in zip(LOADS, load_kwh, strict=True):
        load = home.appliances[name]
        assert np.isclose(drawn_kwh.sum(), load.power_kw * load.duration_minutes / 60), name
    factor = np.where(battery_kwh > 0, battery.charge_efficiency, 1 / battery.discharge_efficiency)
    stored_kwh = battery.start_kwh + (battery_kwh * factor).cumsum()
    assert battery.min_kwh - 1e-4 <= stored_kwh.min() <= stored_kwh.max()
    assert stored_kwh.max() <= battery.capacity_kwh + 1e-4
    signals = {name: values[: clock.steps, 0] for name, values in day.signals.items()}
    net_kwh = kwh.sum(1) + signals["passive_kw"] * clock.step_hours
    shortfall_cents = battery.penalty * battery.shortfall_kwh(stored_kwh[-1])
    prices = np.where(net_kwh > 0, signals[IMPORT_PRICE], signals[EXPORT_PRICE])
    return float(net_kwh @ prices + shortfall_cents)


def _emhass_plans(home: Home, days: list[Episodes]) -> list[dict[str, Any]]:
    job = {
        "config": _emhass_config(home),
        "days": [_emhass_forecast(home, day) for day in days],
        "repeats": REPEATS,
    }
    command = peer_command("emhass", REQUIREMENT)
    done = subprocess.run(
        command, input=json.dumps(job), stdout=subprocess.PIPE, text=True, check=True
    )
    plans = [json.loads(line) for line in done.stdout.splitlines()]
    assert all(plan["status"] == "Optimal" for plan in plans)
    return plans


def _emhass_forecast(home: Home, day: Episodes) -> dict[str, list[float]]:
    signals = {name: values[: home.clock.steps, 0] for name, values in day.signals.items()}
    return {
        "solar_w": (-1000 * signals["solar.kw"]).tolist(),
        "load_w": (1000 * signals["household.kw"]).tolist(),
        "buy": (signals[IMPORT_PRICE] / 100).tolist(),
        "sell": (signals[EXPORT_PRICE] / 100).tolist(),
    }


def _emhass_config(home: Home) -> dict[str, Any]:
    battery, loads = home.appliances["battery"], [home.appliances[name] for name in LOADS]
    return {
        "optimization_time_step": home.clock.step_minutes,
        "num_threads": 1,
        "lp_solver_mip_rel_gap": EMHASS_GAP,
        "set_use_pv": True,
        "set_use_battery": True,
        "set_nodischarge_to_grid": False,
        "maximum_power_from_grid": 20_000,  # never reached
        "maximum_power_to_grid": 20_000,
        "nominal_power_of_deferrable_loads": [1000 * load.power_kw for load in loads],
        "operating_hours_of_each_deferrable_load": [load.duration_minutes / 60 for load in loads],
        "battery_nominal_energy_capacity": 1000 * battery.capacity_kwh,
        "battery_charge_power_max": 1000 * battery.charge_kw,
        "battery_discharge_power_max": 1000 * battery.discharge_kw,
        "battery_charge_efficiency": battery.charge_efficiency,
        "battery_discharge_efficiency": battery.discharge_efficiency,
        "battery_minimum_state_of_charge": battery.min_kwh / battery.capacity_kwh,
        "battery_maximum_state_of_charge": 1.0,
        "battery_target_state_of_charge": battery.start_kwh / battery.capacity_kwh,
    }
