"""One phase of the challenge: its folder as series, and the score of what its homes import."""

import io
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from smarthome.errors import SmarthomeError
from smarthome.schema import Array
from smarthome.signals.reading.files import naming
from smarthome.signals.reading.unpacking import read_bytes

FIRST_HOUR = pd.Timestamp("2016-07-31 23:00")  # the files have no dates
BLOCK_HOURS, FEWEST_ROWS = 730, 49
HOUR, LOAD, SOLAR = "Hour", "Equipment Electric Power [kWh]", "Solar Generation [W/kW]"
PRICE, CARBON = "Electricity Pricing [$]", "kg_CO2/kWh"
PRICE_IN_24_H = f"24h Prediction {PRICE}"
BATTERY_KEYS = ("capacity", "nominal_power", "capacity_loss_coefficient")


@dataclass(frozen=True, kw_only=True, eq=False)
class Phase:
    """Arrays have a row for each hour. No battery acts in the first."""

    names: list[str]
    load_kwh: Array  # [rows, homes]
    solar_kwh: Array
    price: Array  # [rows], $/kWh
    price_in_24_h: Array
    carbon_kg_per_kwh: Array
    battery: dict[str, float]  # the settings of `citylearn_battery`

    @property
    def homes(self) -> int:
        return self.load_kwh.shape[1]

    @property
    def days(self) -> int:
        return -(-(len(self.price) - 1) // 24)

    def dated(self) -> pd.DataFrame:
        """As a meter would export it, with the last row repeated to the end of its day.

        The price is the one that was announced a day before, so that none is seen any earlier.
        """
        rows = np.minimum(np.arange(1 + 24 * self.days), len(self.price) - 1)
        announced = np.append(np.full(24, self.price[0]), self.price_in_24_h)[: len(rows)]
        columns = {
            "time": pd.date_range(FIRST_HOUR, periods=len(rows), freq="h"),
            "price_cents_per_kwh": 100 * announced,
            "carbon_kg_per_kwh": self.carbon_kg_per_kwh[rows],
        }
        for home in range(self.homes):
            columns[f"load_{home + 1}_kw"] = self.load_kwh[rows, home]
            columns[f"solar_{home + 1}_kw"] = self.solar_kwh[rows, home]
        return pd.DataFrame(columns)

    def net_kwh(self, battery_kwh: Array) -> Array:
        """[rows, homes], from what the batteries draw from the second row on."""
        passive_kwh = self.load_kwh - self.solar_kwh
        return passive_kwh + np.vstack([0 * battery_kwh[:1], battery_kwh])[: len(passive_kwh)]

    def score(self, net_kwh: Array) -> dict[str, float]:
        """Each term as a share of what it is without batteries. Lower is better."""
        without = self._terms(self.load_kwh - self.solar_kwh)
        terms = {name: value / without[name] for name, value in self._terms(net_kwh).items()}
        grid = (terms["ramping"] + terms["load_factor"]) / 2
        return {"score": (terms["cost"] + terms["carbon"] + grid) / 3, **terms}

    def _terms(self, net_kwh: Array) -> dict[str, float]:
        feeder_kwh = net_kwh.sum(1)
        blocks = np.split(feeder_kwh, range(BLOCK_HOURS, len(feeder_kwh), BLOCK_HOURS))
        return {
            "cost": float(self.price @ feeder_kwh.clip(min=0)),
            "carbon": float(self.carbon_kg_per_kwh @ net_kwh.clip(min=0).sum(1)),
            "ramping": float(np.abs(np.diff(feeder_kwh)).sum()),
            "load_factor": float(np.mean([1 - it.mean() / it.max() for it in blocks])),
        }


def read_phase(folder: Path) -> Phase:
    rows, homes = _read_schema(folder / "schema.json")
    first = next(iter(homes.values()))
    loads, solars = [], []
    for name, home in homes.items():
        for key in (key for key in ("battery", "prices", "carbon") if home[key] != first[key]):
            raise SmarthomeError(f"{folder}: {name} differs from the first home in its {key}")
        hour, load, solar = _columns(folder / home["file"], rows, HOUR, LOAD, SOLAR)
        for row in np.flatnonzero(hour != (np.arange(rows) + 23) % 24 + 1)[:1]:
            raise SmarthomeError(f"{folder / home['file']}: row {row + 1} is not the next hour")
        loads.append(load)
        solars.append(solar * home["panels_kw"] / 1000)
    price, price_in_24_h = _columns(folder / first["prices"], rows, PRICE, PRICE_IN_24_H)
    capacity_kwh, power_kw, fade = first["battery"]
    return Phase(
        names=list(homes),
        load_kwh=np.column_stack(loads),
        solar_kwh=np.column_stack(solars),
        price=price,
        price_in_24_h=price_in_24_h,
        carbon_kg_per_kwh=_columns(folder / first["carbon"], rows, CARBON)[0],
        battery={"capacity_kwh": capacity_kwh, "fade_per_cycle": fade}
        | dict.fromkeys(("charge_kw", "discharge_kw"), power_kw),
    )


def _read_schema(file: Path) -> tuple[int, dict[str, dict[str, Any]]]:
    with naming(str(file)):
        try:
            schema = json.loads(read_bytes(file))
            rows = int(schema["simulation_end_time_step"]) + 1
            homes = {
                name: _home(it)
                for name, it in schema["buildings"].items()
                if it.get("include", True)
            }
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise SmarthomeError(f"is not a schema of the challenge: {error!r}") from None
        if not homes or rows < FEWEST_ROWS:
            raise SmarthomeError(f"needs a building and at least {FEWEST_ROWS} hours")
    return rows, homes


def _home(building: dict[str, Any]) -> dict[str, Any]:
    battery = building["electrical_storage"]["attributes"]
    return {
        "file": str(building["energy_simulation"]),
        "prices": str(building["pricing"]),
        "carbon": str(building["carbon_intensity"]),
        "panels_kw": float(building["pv"]["attributes"]["nominal_power"]),
        "battery": [float(battery[key]) for key in BATTERY_KEYS],
    }


def _columns(file: Path, rows: int, *names: str) -> list[Array]:
    with naming(str(file)):
        try:
            table = pd.read_csv(io.BytesIO(read_bytes(file)), index_col=False).dropna(how="all")
        except ValueError as error:
            raise SmarthomeError(f"is not a CSV file as the challenge has them: {error}") from None
        for name in (name for name in names if name not in table):
            raise SmarthomeError(f"has no column '{name}' in its first row, between commas")
        if len(table) != rows:
            raise SmarthomeError(f"has {len(table):,} rows, and the schema needs {rows:,}")
        numbers = table[list(names)].apply(pd.to_numeric, errors="coerce").to_numpy(float)
        for row, column in np.argwhere(~np.isfinite(numbers))[:1]:
            raise SmarthomeError(f"row {row + 1} has no number under '{names[column]}'")
        return list(numbers.T)
