"""Small homes of a user's kind, and series for them."""

import numpy as np
import pandas as pd
import yaml

from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.evaluation.play import play
from smarthome.runner.scoring import untrained_agents

BASE_LOAD = {"kind": "fixed_load", "hourly_kw": [1] * 24}
PARTS = {
    "battery": {"kind": "battery", "capacity_kwh": 10, "start_kwh": 8}
    | {"charge_kw": 5, "discharge_kw": 5},
    "heater": {"kind": "heater", "max_kw": 8, "heat_loss_kw_per_c": 0.15}
    | {"time_constant_hours": 40},
    "heat_pump": {"kind": "heat_pump", "max_kw": 4, "heat_loss_kw_per_c": 0.18}
    | {"time_constant_hours": 40},
    "car": {"kind": "ev_charger", "max_kw": 7, "capacity_kwh": 40, "start_kwh": 40}
    | {
        "departure_hour": {"mean": 7.5, "deviation": 0.5, "low": 6, "high": 9},
        "arrival_hour": {"mean": 17.5, "deviation": 1, "low": 15, "high": 21},
        "arrival_share": {"mean": 0.7, "deviation": 0.08, "low": 0.5, "high": 0.9},
    },
    "washer": {"kind": "uninterruptible_load", "profile_kw": [2, 1], "minutes_per_value": 60}
    | {"window": {"start_hour": 20, "end_hour": 7}, "penalty": 500},
    "tank": {"kind": "water_heater", "power_kw": 2, "volume_litres": 200}
    | {"hourly_litres": [0] * 7 + [40] + [0] * 11 + [60] + [0] * 4, "time_constant_hours": 1e6},
}


def flat(cents=30):
    return hourly([cents] * 24)


def hourly(cents):
    return ["prices=hourly", f"prices.cents_per_kwh={list(cents)}"]


def home_file(folder, appliances, **keys):
    path = folder / "house.yaml"
    path.write_text(yaml.safe_dump({"appliances": appliances, **keys}, sort_keys=False))
    return f"env={path}"


def series_table(days, start="2024-01-01", minutes=60, seed=0):
    """Load, sun, weather and prices with daily shapes and noise, in UTC."""
    rng = np.random.default_rng(seed)
    times = pd.date_range(start, periods=days * 1440 // minutes, freq=f"{minutes}min", tz="UTC")
    hours, noise = times.hour.to_numpy(), rng.random((5, len(times)))
    day_ahead = 12 + 15 * ((hours >= 16) & (hours < 21)) + 4 * noise[0]
    return pd.DataFrame(
        {
            "time": times,
            "load_kw": 0.3 + (hours >= 17) + noise[1],
            "pv_kw": 4
            * noise[2]
            * np.maximum(np.cos((hours - 12) * np.pi / 10), 0)
            * (abs(hours - 12) < 5),
            "outdoor_c": 4 + 4 * np.cos((hours - 15) * np.pi / 12) + 2 * noise[3],
            "day_ahead": day_ahead,
            "price": day_ahead + 6 * noise[4] - 3,
        }
    )


def measured_house(folder, table, appliances, **keys):
    """The overrides for a home whose load, panels, weather and prices are those of the table."""
    table.to_csv(path := folder / "series.csv", index=False)
    passives = {
        name: {"kind": kind, "file": {"path": str(path), "column": column, "unit": "kW"}}
        for name, kind, column in (
            ("house", "fixed_load", "load_kw"),
            ("pv", "solar_panels", "pv_kw"),
        )
    }
    return [
        home_file(folder, passives | appliances, **keys),
        *("prices=file", f"prices.path={path}", "prices.column=price", "prices.unit=cents/kWh"),
        *("weather=file", f"weather.path={path}", "weather.column=outdoor_c", "weather.unit=C"),
    ]


def span(*overrides):
    """The config, its world, and all of the data as one span."""
    config = configure(["agent=rule", "eval.held_out_share=1", *overrides])
    world = build_world(config)
    return config, world, world.evaluation_episodes(config)


def played(*overrides, agent=None):
    config, world, episodes = span(*overrides)
    return play(agent or untrained_agents(config, world.problem)[0], world.problem, episodes)
