"""Random devices of every registered kind, with and without their optional parts."""

from dataclasses import MISSING, fields

import numpy as np

from smarthome.agents.base import Action, Agent, Problem
from smarthome.config.home import parse_home
from smarthome.config.registries import APPLIANCES
from smarthome.homes.appliances.base import LOCAL_MINUTE
from smarthome.homes.appliances.sun import sun_position
from smarthome.scenarios.scenario import UNDATED_MIDNIGHT, Scenario
from smarthome.weights.constant import Constant

ONES = Constant(objectives=dict.fromkeys(("comfort", "energy", "peak"), 1))


def pick(rng, *options):
    return options[rng.integers(len(options))]


def some(rng, **optional):
    return {key: value for key, value in optional.items() if rng.random() < 0.5}


def between(low, high):
    return {"mean": (low + high) / 2, "deviation": high - low, "low": low, "high": high}


def zone(rng):
    mass = {"mass_kwh_per_c": rng.uniform(2, 15), "mass_coupling_kw_per_c": rng.uniform(0.5, 2)}
    mass |= some(rng, mass_loss_share=rng.random(), mass_sun_share=rng.random())
    return (
        {"heat_loss_kw_per_c": rng.uniform(0.1, 0.3), "time_constant_hours": rng.uniform(8, 40)}
        | some(rng, heat_lag_hours=rng.uniform(0.1, 1), sun_aperture_m2=4, gains_kw=0.5)
        | pick(rng, {}, mass)
    )


def heater(rng, **modes):
    night = [{"start_hour": 22, "end_hour": 7, "days": "weekdays", "min_c": 17}]
    return (
        {"max_kw": rng.uniform(2, 6), "setpoint_c": rng.uniform(18, 21), "penalty": 5}
        | some(rng, schedule=night, start_c=[15, 27], max_c=23, end_penalty=9)
        | pick(rng, {"settings": 3}, some(rng, **modes))
    )


def car(rng):
    return (
        {"max_kw": rng.uniform(3, 7), "capacity_kwh": 20, "start_kwh": rng.uniform(0, 22)}
        | {"departure_hour": between(6, 9), "arrival_hour": between(11, 19), "penalty": 5}
        | {"arrival_share": between(0.2, 0.9)}
        | some(rng, target_kwh=15, min_kw=1.4, charge_efficiency=0.9)
        | some(rng, days_at_home=pick(rng, ["tue"], ["wed", "weekends"]))
        | pick(rng, {}, {"settings": 3}, {"discharge_kw": 3, "min_kwh": 6})
    )


def battery(rng):
    curves = some(
        rng,
        efficiency_by_load=[[0, 0.8], [0.4, 1], [1, 0.93]],
        charge_power_by_charge=[[0.6, 1], [1, 0.2]],
        discharge_power_by_charge=[[0, 0.1], [0.2, 0.2], [0.4, 1]],
        shares_inverter_with="roof",
    )
    return (
        {"charge_kw": rng.uniform(1, 3), "discharge_kw": rng.uniform(1, 3), "capacity_kwh": 6}
        | {"min_kwh": 1.5, "start_kwh": rng.uniform(0, 7)}
        | some(rng, wear_cents_per_kwh=3, fade_per_cycle=0.05, fade_per_year=0.3)
        | pick(rng, {"levels": 2}, curves, curves)
    )


JOB = {"penalty": 30, "window": {"start_hour": 6, "end_hour": 12}}
RECIPES = {
    "heater": heater,
    "heat_pump": lambda rng: heater(rng, reversible=True, capacity_per_c=0.04),
    "cooler": lambda rng: {"max_kw": 2, "penalty": 5} | some(rng, settings=3, efficiency_per_c=0.1),
    "air_conditioner": lambda rng: {"power_kw": 1.5, "band_f": [72, 77], "penalty": 2},
    "ev_charger": car,
    "battery": battery,
    "water_heater": lambda rng: (
        {"power_kw": 2, "volume_litres": 80, "start_share": rng.uniform(0, 1.3)}
        | {"hourly_litres": (rng.uniform(0, 40, 24) * rng.integers(2, size=24)).tolist()}
    ),
    "interruptible_load": lambda rng: JOB | {"power_kw": 2, "duration_minutes": 100},
    "uninterruptible_load": lambda rng: JOB | {"profile_kw": [2, 0.3, 1], "minutes_per_value": 45},
    "fixed_load": lambda rng: {"hourly_kw": rng.uniform(0, 2, 24).tolist()},
    "solar_panels": lambda rng: (
        {"peak_kw": 4, "azimuth_deg": rng.uniform(0, 360)} | some(rng, tilt_deg=40, inverter_kw=2)
    ),
}


def entry(rng, kind):
    """A kind without a recipe, such as a plug-in's, gets 2 for whatever it needs."""
    if kind in RECIPES:
        return {"kind": kind} | RECIPES[kind](rng)
    needed = fields(APPLIANCES.schema(kind, "kind"))
    return {"kind": kind} | {it.name: 2 for it in needed if it.default is MISSING}


def random_case(seed, kinds, hours=30, homes=3):
    """A home with these kinds in one zone, beside panels, and its episodes in any weather."""
    rng = np.random.default_rng(seed)
    roof = {"kind": "solar_panels", "peak_kw": 5, "inverter_kw": 2.5}
    node = {
        "name": "random",
        "carry_over": pick(rng, True, False),
        "clock": {"step_minutes": pick(rng, 30, 60), "episode_hours": hours, "start_hour": 5},
        "tariff": {"export_share": rng.random()} | some(rng, limit_kw=5, export_limit_kw=1.5),
        "zones": {"house": zone(rng)},
        "appliances": {"roof": roof} | {kind: entry(rng, kind) for kind in kinds},
    }
    home, _ = parse_home(node, priced=True)
    shape = (home.signal_steps, homes)
    minutes = 300 + home.clock.step_minutes * np.arange(shape[0])[:, None]
    minutes = UNDATED_MIDNIGHT + minutes + 1440 * np.arange(homes)
    sky = sun_position(minutes.ravel().view("datetime64[m]"), 45, 0)
    signals = {name: values.reshape(shape) for name, values in sky.items()} | {
        LOCAL_MINUTE: minutes,
        "price": rng.uniform(-5, 30, shape),
        "day_ahead": rng.uniform(0, 20, shape),
        "outdoor_c": rng.uniform(-15, 35, homes) + rng.uniform(-3, 3, shape),
        "sun_kw_per_m2": rng.uniform(0, 1, shape) ** 2,
    }
    days = np.arange(homes).astype("datetime64[D]")
    scenario = Scenario(home=home, signals=signals, start_time=days)
    return Problem(home=home, weights=ONES), scenario._cold(rng, np.arange(homes), home.clock)


class Reckless(Agent):
    """Any setting, legal or not, and powers beyond every limit."""

    def __init__(self, home, seed):
        self.home, self.rng = home, np.random.default_rng(seed)

    def act(self, view):
        shape = view.legal.shape[:2]
        by_power = np.array(self.home.continuous, bool) & (self.rng.random(shape) < 0.7)
        power_kw = np.where(by_power, self.rng.uniform(-9, 9, shape), np.nan)
        return Action(
            self.rng.integers(np.array(self.home.setting_counts, int), size=shape), power_kw
        )
