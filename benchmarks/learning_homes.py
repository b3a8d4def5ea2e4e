"""Homes with different appliances, tariffs and steps, drawn at random on real series."""

from pathlib import Path
from typing import Any

import numpy as np
from omegaconf import OmegaConf

FAMILY_HOME = Path(__file__).parents[1] / "conf/env/family_home.yaml"
JOBS = ("dishwasher", "washer_dryer", "dehumidifier")


def _file(group: str, path: Path, **options: str) -> list[str]:
    keys = {"path": path, **options}
    return [f"{group}=file", *(f"{group}.{key}={value}" for key, value in keys.items())]


def places(data: Path) -> dict[str, list[str]]:
    """The command's series. The last two take their prices from a utility's record."""
    toronto = _file("weather", data / "weather/toronto_cwec.epw")
    chicago = _file("weather", data / "weather/chicago_ohare_tmy3.epw")
    real_time = {"column": "rtp_cents_per_kwh", "day_ahead_column": "dap_cents_per_kwh"}
    entsoe = _file("prices", data / "exports/entsoe_day_ahead_2019.csv")
    return {
        "ontario": [*_file("prices", data / "ontario_winter_2023.csv"), *toronto],
        "new_york": [*_file("prices", data / "summer_2019.csv", **real_time), *chicago],
        "entsoe": [*entsoe, *toronto],
        "comed": [*_file("prices", data / "comed/rtp_spring_2026.csv"), *chicago],
        "aps_et2_seasonal_tou": ["prices=none", *chicago],
        "aps_r2_tou_demand": ["prices=none", *chicago],
    }


def draw_home(seed: int, data: Path) -> tuple[str, dict[str, Any], list[str]]:
    """The place, the home's file and the rest of the command. Seeds take the places in turn."""
    rng = np.random.default_rng(seed)
    place, series = list(places(data).items())[seed % len(places(data))]
    tariff: dict[str, Any] = {"file": str(data / f"tariffs/{place}.json")}
    if "prices=none" not in series:
        tariff = {
            "import_fee_cents_per_kwh": int(rng.integers(2, 10)),
            "export_share": float(rng.choice([0, 0.8, 1])),
        }
        if rng.random() < 0.3:
            tariff["demand_charges"] = [{"cents_per_kw": int(rng.integers(300, 900))}]
    family: Any = OmegaConf.to_container(OmegaConf.load(FAMILY_HOME))
    family["zones"]["house"]["heat_loss_kw_per_c"] = round(rng.uniform(0.1, 0.2), 2)
    appliances = _some_of(family["appliances"], rng)
    home = {
        "zones": family["zones"] if "heat_pump" in appliances else {},
        "timezone": {"entsoe": "Europe/Berlin", "ontario": "America/Toronto"}.get(
            place, "America/Chicago"
        ),
        "clock": {"step_minutes": int(rng.choice([15, 30, 30, 60]))},
        "tariff": tariff,
        "appliances": appliances,
    }
    return place, home, series


def _some_of(all_of: dict[str, Any], rng: np.random.Generator) -> dict[str, Any]:
    """Two or more of the large appliances and any of the rest, in other sizes."""

    def between(low: float, high: float) -> float:
        return round(rng.uniform(low, high), 2)

    all_of["solar"]["peak_kw"] = between(3, 9)
    all_of["heat_pump"] |= {"max_kw": between(3, 5), "penalty": int(rng.choice([10, 50]))}
    all_of["water_heater"] |= {"power_kw": between(2, 3.5), "volume_litres": between(180, 300)}
    all_of["car"]["max_kw"] = between(3.6, 11)
    power_kw = between(2.5, 5)
    all_of["battery"] |= {"charge_kw": power_kw, "discharge_kw": power_kw}
    all_of["battery"]["capacity_kwh"] = between(5, 14)
    large = ["water_heater", "car", "battery", "heat_pump"]
    kept = {"household", *rng.choice(large, rng.integers(2, len(large) + 1), replace=False)}
    kept |= {name for name in ("solar", *JOBS) if rng.random() < 0.5}
    return {name: appliance for name, appliance in all_of.items() if name in kept}
