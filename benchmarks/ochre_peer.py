"""OCHRE's house, a step at a time. It runs in OCHRE's own environment: JSON in, JSON out.

The first line in describes the run, and each later one is a step's control signal. A line out has
what the meters saw in the step just run, and the temperature and charge at its end.
"""

import csv
import datetime as dt
import json
import sys
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

OUTDOOR, SUN = "Ambient Dry Bulb (C)", "GHI (W/m^2)"


def build(job: dict, scratch: str):
    from ochre import Dwelling
    from ochre.utils import default_input_path

    inputs = Path(default_input_path)
    return Dwelling(
        name="house",
        start_time=dt.datetime.fromisoformat(job["start"]),
        time_res=dt.timedelta(minutes=job["step_minutes"]),
        duration=dt.timedelta(days=job["days"]),
        initialization_time=dt.timedelta(days=2),
        hpxml_file=str(inputs / "Input Files/bldg0112631-up11.xml"),
        hpxml_schedule_file=str(inputs / "Input Files/bldg0112631_schedule.csv"),
        weather_file=str(inputs / "Weather/USA_CO_Denver.Intl.AP.725650_TMY3.epw"),
        Equipment=job["equipment"],
        seed=1,
        verbosity=6,
        save_results=False,
        save_schedule_columns=[OUTDOOR, SUN],
        output_path=scratch,
    )


def stores(house) -> dict[str, float]:
    battery = house.get_equipment_by_end_use("Battery")
    return {"indoor_c": house.envelope.indoor_zone.temperature, "battery_share": battery.soc}


def meters(house, results: dict, weather: dict) -> dict[str, float]:
    heating = house.get_equipment_by_end_use("HVAC Heating")
    backup_kw = heating.er_capacity * heating.er_eir_rated / 1000
    battery_kw, pv_kw = (results[f"{use} Electric Power (kW)"] for use in ("Battery", "PV"))
    net_kw = results["Total Electric Power (kW)"]
    return {
        "outdoor_c": float(weather[OUTDOOR]),
        "GHI (W/m2)": float(weather[SUN]),
        "heat_pump_kw": heating.electric_kw - backup_kw,
        "backup_heater_kw": backup_kw,
        "household_kw": net_kw - heating.electric_kw - battery_kw - pv_kw,
        "solar_kw": -pv_kw,
        "battery_kw": battery_kw,
        "net_kw": net_kw,
    }


def main() -> None:
    answer = partial(print, file=sys.stdout, flush=True)
    with TemporaryDirectory() as scratch, redirect_stdout(StringIO()):
        job = json.loads(sys.stdin.readline())
        house = build(job, scratch)
        weather = csv.DictReader((Path(scratch) / "house_schedule.csv").read_text().splitlines())
        answer(json.dumps(stores(house)))
        for line, row in zip(sys.stdin, weather, strict=False):
            results = house.update(json.loads(line))
            assert row["Time"] == str(results["Time"])
            answer(json.dumps(meters(house, results, row) | stores(house)))


if __name__ == "__main__":
    main()
