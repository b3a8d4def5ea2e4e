"""What `mpc` saves with a battery on measured houses.

    python -m benchmarks.real_houses DATA_FOLDER [tuning]

CityLearn's homes 6 to 10 are each billed alone, with `forecast=history` and nothing for exports.
`tuning` scores homes 1 to 5 in their place, on which every choice was made. The Fontana house has
`forecast=perfect`, against the year's linear program.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.forecast import CITYLEARN_START
from smarthome.agents.base import Agent, AgentSettings, Problem
from smarthome.agents.planning.mpc import Mpc
from smarthome.agents.planning.program.bound import perfect_foresight_returns
from smarthome.agents.planning.settings import DecompositionSettings, MpcSettings
from smarthome.agents.rule import Rule
from smarthome.agents.timer.agent import Timer
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.evaluation.bootstrap import day_blocks
from smarthome.evaluation.play import play
from smarthome.evaluation.statistics import mean_interval
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE
from smarthome.homes.episodes import Episodes

DAYS = 364
BATTERY = {"kind": "battery", "start_kwh": 0, "charge_kw": 5, "discharge_kw": 5}
CITYLEARN_BATTERY = {"capacity_kwh": 6.4, "charge_efficiency": 0.92, "discharge_efficiency": 0.92}


def year_of(table: pd.DataFrame, battery: dict, *overrides: str) -> tuple[Problem, Episodes]:
    """From the columns time, load_kw, pv_kw and price."""
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(data := Path(folder, "house.csv"), index=False)
        appliances = {
            name: {"kind": kind, "file": {"path": str(data), "column": f"{name}_kw", "unit": "kW"}}
            for name, kind in (("load", "fixed_load"), ("pv", "solar_panels"))
        }
        home = {"timezone": "UTC", "appliances": appliances | {"battery": BATTERY | battery}}
        (path := Path(folder, "house.yaml")).write_text(json.dumps(home))
        prices = ("prices=file", f"prices.path={data}", "prices.column=price")
        known = ("prices.unit=cents/kWh", "env.tariff.known_price_hours=48")  # a fixed tariff
        scored = ("agent=rule", "eval.held_out_share=1")
        world = build_world(configure([f"env={path}", *prices, *known, *scored, *overrides]))
    return world.problem, world.held_out.spread(0, DAYS)


def citylearn_year(data: Path, home: int) -> tuple[Problem, Episodes]:
    folder = data / f"benchmarks/citylearn_2022/phase_{(home + 4) // 5}"
    building = json.loads((folder / "schema.json").read_text())["buildings"][f"Building_{home}"]
    table = pd.read_csv(folder / f"Building_{home}.csv")
    columns = {
        "time": pd.date_range(CITYLEARN_START, periods=len(table), freq="h"),
        "load_kw": table["Equipment Electric Power [kWh]"],
        "pv_kw": table["Solar Generation [W/kW]"]
        / 1000
        * building["pv"]["attributes"]["nominal_power"],
        "price": 100 * pd.read_csv(folder / "pricing.csv").iloc[:, 0],
    }
    return year_of(pd.DataFrame(columns), CITYLEARN_BATTERY)


def fontana_year(data: Path, capacity_kwh: float) -> tuple[Problem, Episodes]:
    table = pd.read_csv(data / "houses/fontana_2016.csv")
    exports = "env.tariff.export_cents_per_kwh=5"
    return year_of(table, {"capacity_kwh": capacity_kwh}, exports, "forecast=perfect")


def weekly_dollars(agent: Agent, problem: Problem, year: Episodes) -> np.ndarray:
    by_day = play(agent, problem, year).cost_cents.reshape(DAYS, -1).sum(1)
    return np.bincount(day_blocks(DAYS), by_day) / 100


def idle_dollars(year: Episodes) -> float:
    signals = {name: values[: year.clock.steps] for name, values in year.signals.items()}
    kwh = signals["passive_kw"] * year.clock.step_hours
    return (
        float((kwh * np.where(kwh > 0, signals[IMPORT_PRICE], signals[EXPORT_PRICE])).sum()) / 100
    )


def score_citylearn(data: Path, homes: range) -> None:
    on_the_mean = MpcSettings(decomposition=DecompositionSettings(scenarios=0))
    bills: dict[str, list[np.ndarray]] = {}
    for home in homes:
        problem, year = citylearn_year(data, home)
        agents = {
            "mpc": Mpc(MpcSettings(), problem),
            "mpc on the mean": Mpc(on_the_mean, problem),
            "timer": Timer(AgentSettings(), problem),
            "rule": Rule(AgentSettings(), problem),
        }
        for name, agent in agents.items():
            bills.setdefault(name, []).append(weekly_dollars(agent, problem, year))
        figures = ", ".join(f"{name} {weeks[-1].sum():.0f}" for name, weeks in bills.items())
        print(f"home {home}, $ a year: no battery {idle_dollars(year):.0f}, {figures}")
    for name in list(bills)[1:]:
        saved = np.mean(bills[name], axis=0) - np.mean(bills["mpc"], axis=0)
        low, high = len(saved) * np.array(mean_interval(saved))
        print(
            f"mpc saves {saved.sum():.1f} against {name} (95% over weeks: {low:.1f} to {high:.1f})"
        )


def score_fontana(data: Path) -> None:
    for capacity_kwh in (5, 10, 15):
        problem, year = fontana_year(data, capacity_kwh)
        saved = (
            idle_dollars(year) - weekly_dollars(Mpc(MpcSettings(), problem), problem, year).sum()
        )
        ceiling = idle_dollars(year) + perfect_foresight_returns(problem, year)[0] / 100
        print(f"Fontana, {capacity_kwh} kWh: ${saved:.1f} of ${ceiling:.1f}, {saved / ceiling:.1%}")


if __name__ == "__main__":
    score_citylearn(Path(sys.argv[1]), range(1, 6) if "tuning" in sys.argv[2:] else range(6, 11))
    score_fontana(Path(sys.argv[1]))
