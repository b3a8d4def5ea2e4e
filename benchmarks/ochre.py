"""Our planner in a house that we did not write: NREL's OCHRE, with panels and a battery added.

Four weeks of its log give `task=calibrate` a home, and `task=savings` a prediction. Through the
next four, `smarthome.planner` sets the thermostat and the battery, knowing only the steps gone by.
The baseline is OCHRE's own control: the thermostat at the band's bottom, and self-consumption.
"""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import yaml

import smarthome
from benchmarks.peers import peer_command
from smarthome.homes.tariffs.meter import Meter

REQUIREMENTS = ("ochre-nrel==0.9.2", "pyarrow<21")
UNIT = "in 28 days"
TEST_START = pd.Timestamp("2018-02-01T00:00-07:00")  # OCHRE keeps standard time all year
MONTH = pd.Timedelta(days=28)
STEP_MINUTES = 15
STEP, STEP_HOURS = pd.Timedelta(minutes=STEP_MINUTES), STEP_MINUTES / 60
LOW_C, HIGH_C = 20.0, 24.0
OVERSHOOT_C = 0.5  # room for the sun, and for a thermostat that lands above its set-point
BATTERY_KWH, BATTERY_KW, LEAST_SHARE, MOST_SHARE = 10.0, 5.0, 0.15, 0.95
EQUIPMENT = {
    "PV": {"capacity": 5, "tilt": 30, "azimuth": 0},
    "Battery": {
        "capacity_kwh": BATTERY_KWH,
        "capacity": BATTERY_KW,
        "soc_init": LEAST_SHARE,
        "soc_min": LEAST_SHARE,
        "soc_max": MOST_SHARE,
        "self_consumption_mode": True,
    },
}
TARIFF = {
    "rates": [
        {"cents_per_kwh": 36, "when": [{"start_hour": 16, "end_hour": 21}]},
        {"cents_per_kwh": 12},
    ],
    "export_cents_per_kwh": 4,
}
BALANCED_KW = 0.05  # a plan with less at the meter has the battery follow the load

Readings = dict[str, float]
Controller = Callable[[pd.Timestamp, Readings], dict[str, Any]]


def rows(start: pd.Timestamp = TEST_START) -> list[tuple[str, float, str, float]]:
    with TemporaryDirectory() as scratch:
        home = calibrated_home(run_house(start - MONTH, restless_owner()), Path(scratch))
        predicted = predicted_saving_dollars(home)
        theirs = run_house(start, lambda now, readings: thermostat_at(LOW_C))
        hindcast = predicted_saving_dollars(with_series(home, theirs, Path(scratch) / "test"))
        ours = run_house(start, planning(home))
        our_bill, their_bill = (bill_dollars(log, home) for log in (ours, theirs))
    own, saved = "OCHRE's own control", their_bill - our_bill
    return [
        ("the bill, in dollars", our_bill, own, their_bill),
        ("°C·h outside the band", degree_hours(ours), own, degree_hours(theirs)),
        ("dollars saved, as predicted from the month before", predicted, "in OCHRE", saved),
        ("dollars saved, as predicted from that month's weather", hindcast, "in OCHRE", saved),
    ]


def run_house(start: pd.Timestamp, control: Controller, span: pd.Timedelta = MONTH) -> pd.DataFrame:
    """A row for each step: its mean powers and weather, and the temperature at both ends."""
    command, log = peer_command("ochre", *REQUIREMENTS), {}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:

        def ask(message: dict[str, Any]) -> Readings:
            assert peer.stdin and peer.stdout
            print(json.dumps(message), file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        job = {"start": f"{start:%Y-%m-%d}", "days": span.days, "step_minutes": STEP_MINUTES}
        readings = ask(job | {"equipment": EQUIPMENT})
        for now in pd.date_range(start, start + span, freq=STEP, inclusive="left"):
            before_c, readings = readings["indoor_c"], ask(control(now, readings))
            log[now] = readings | {"indoor_c": before_c, "end_c": readings["indoor_c"]}
    return pd.DataFrame.from_dict(log, orient="index").rename_axis("time")


def thermostat_at(setpoint_c: float) -> dict[str, Any]:
    """In heating mode, so the house is never cooled."""
    return {"HVAC Heating": {"Setpoint": setpoint_c}, "HVAC Cooling": {"Setpoint": 50}}


def restless_owner() -> Controller:
    """Draws a set-point every four hours: a house at one temperature hides its heat capacity."""
    setpoints_c = np.random.default_rng(0).uniform(LOW_C - 1, HIGH_C - 1, (32, 6))
    return lambda now, readings: thermostat_at(setpoints_c[now.day, now.hour // 4])


def calibrated_home(log: pd.DataFrame, folder: Path) -> list[str]:
    """The overrides for the fitted zone, with what an owner knows: band, battery and tariff."""
    log.to_csv(folder / "log.csv")
    columns = ["task.indoor_column=indoor_c", "task.outdoor_column=outdoor_c"]
    columns += ["task.power_columns=[heat_pump_kw,backup_heater_kw]"]
    fit = _run("task=calibrate", f"task.path={folder / 'log.csv'}", *columns, folder=folder / "fit")
    home = yaml.safe_load((fit.path / "home.yaml").read_text())
    for heater in home["appliances"].values():
        heater |= {"setpoint_c": LOW_C, "max_c": HIGH_C - OVERSHOOT_C}
    home["appliances"] |= {
        "household": {"kind": "fixed_load", "file": {"column": "household_kw"}},
        "solar": {"kind": "solar_panels", "file": {"column": "solar_kw"}},
        "battery": {
            "kind": "battery",
            "capacity_kwh": MOST_SHARE * BATTERY_KWH,
            **dict.fromkeys(("min_kwh", "start_kwh"), LEAST_SHARE * BATTERY_KWH),
            **dict.fromkeys(("charge_kw", "discharge_kw"), BATTERY_KW),
            **dict.fromkeys(("charge_efficiency", "discharge_efficiency"), 0.96),
        },
    }
    home |= {"timezone": "-07:00", "clock": {"step_minutes": STEP_MINUTES}, "tariff": TARIFF}
    (folder / "home.yaml").write_text(yaml.safe_dump(home, sort_keys=False))
    overrides = [f"env={folder / 'home.yaml'}", "prices=none", "weather=file"]
    return with_series([*overrides, "weather.column=outdoor_c"], log, folder / "series")


def with_series(home: list[str], log: pd.DataFrame, stem: Path) -> list[str]:
    """The home with this log's weather, load and solar output."""
    log.to_csv(path := stem.with_suffix(".csv"))
    keys = ("weather", "env.appliances.household.file", "env.appliances.solar.file")
    return [*home, *(f"{key}.path={path}" for key in keys)]


def predicted_saving_dollars(home: list[str]) -> float:
    with TemporaryDirectory() as scratch:
        run = _run("task=savings", *home, folder=Path(scratch) / "savings")
        return run["savings"]["rule"]["saved_cents"] / 100 * MONTH.days / 365


def planning(home: list[str]) -> Controller:
    planner = smarthome.planner(home)
    series = {"outdoor_c": "outdoor_c", "household": "household_kw", "solar": "solar_kw"}

    def control(now: pd.Timestamp, readings: Readings) -> dict[str, Any]:
        last_step = {}
        if "net_kw" in readings:
            last_step = {name: readings[column] for name, column in series.items()}
            last_step["sun_kw_per_m2"] = readings["GHI (W/m2)"] / 1000
        measured = {name: pd.Series({now - STEP: value}) for name, value in last_step.items()}
        state = {
            "heat_pump": {"indoor_c": readings["indoor_c"]},
            "battery": {"stored_kwh": readings["battery_share"] * BATTERY_KWH},
        }
        plan = planner.plan(now, state, measured=measured, hours=0)
        signal = thermostat_at(max(plan.heat_to_c.values()))  # one thermostat for both heaters
        if abs(plan.table["net_kw"][0]) > BALANCED_KW:
            signal["Battery"] = {"P Setpoint": plan.power_kw["battery"]}
        return signal

    return control


def bill_dollars(log: pd.DataFrame, home: list[str]) -> float:
    """The battery starts empty, and what it holds at the end earns nothing."""
    tariff = smarthome.planner(home).config.home.tariff
    local = log.index.tz_localize(None).to_numpy().astype("datetime64[m]")[:, None]
    day_ends = (log.index + STEP).day != log.index.day
    meter = Meter(tariff, local, *tariff.prices(local), STEP_MINUTES, 1, day_ends, itemise=True)
    for step, net_kw in enumerate(log["net_kw"]):
        meter.charge(step, np.array([net_kw * STEP_HOURS]))
    return float(np.sum(meter.bills()["total_cents"])) / 100


def degree_hours(log: pd.DataFrame) -> float:
    return (log["end_c"] - log["end_c"].clip(LOW_C, HIGH_C)).abs().sum() * STEP_HOURS


def _run(*overrides: str, folder: Path) -> Any:
    return smarthome.run([*overrides, f"hydra.run.dir={folder}", "plots=false"], verbose=False)
