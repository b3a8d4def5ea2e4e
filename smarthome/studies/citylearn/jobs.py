"""A phase of the challenge as an ordinary district, and a run on it as the challenge's actions."""

from typing import Any

import pandas as pd

from smarthome.config.trees import merged
from smarthome.schema import Array
from smarthome.studies.citylearn.phase import Phase


def on_phase(config: dict[str, Any], phase: Phase, path: str) -> dict[str, Any]:
    """The config with the series of `phase.dated()`, which is saved at `path`."""

    def file(column: str, unit: str) -> dict[str, Any]:
        return {"path": path, "column": column, "unit": unit, "cumulative": False}

    homes = [
        {
            "household": {"file": file(f"load_{home + 1}_kw", "kW")},
            "solar": {"file": file(f"solar_{home + 1}_kw", "kW")},
        }
        for home in range(phase.homes)
    ]
    env = {
        "timezone": "UTC",
        "appliances": homes[0] | {"battery": phase.battery},
        "district": {"homes": homes, "size": None},
        "grid": {
            "carbon_file": file("carbon_kg_per_kwh", "kg/kWh"),
            "carbon_hourly_kg_per_kwh": None,
        },
    }
    return config | {
        "env": merged(config["env"], env),
        "prices": {"name": "file", **file("price_cents_per_kwh", "cents/kWh")},
        "weather": {"name": "constant", "range_c": [20, 20]},
        "defaulted": [],
        "eval": config["eval"] | {"trajectories": phase.homes, "optimum": False},
    }


def by_home(steps: pd.DataFrame, column: str, phase: Phase) -> Array:
    """[rows less one, homes], from one seed's trajectories."""
    return steps[column].to_numpy().reshape(phase.homes, -1).T[: len(phase.price) - 1]


def actions_of(steps: pd.DataFrame, phase: Phase) -> Array:
    """In shares of the present capacity."""
    asked_kw, capacity_kwh = (
        by_home(steps, f"battery.{name}", phase) for name in ("asked_kw", "capacity_kwh")
    )
    return (asked_kw / capacity_kwh).clip(-1, 1)
