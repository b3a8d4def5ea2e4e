"""`forecast=history` against yesterday's values, and its speed.

    python -m benchmarks.forecast DATA_FOLDER [tuning | priors]

The folder may also be named by SMARTHOME_DATA. `tuning` scores the series that every choice was
made on, in place of the held-out ones, and `priors` fits the prior's coefficients to them.
"""

import os
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from smarthome.scenarios.history import History
from smarthome.scenarios.history_fit import daily_moments
from smarthome.scenarios.history_kernels import PEERS, running_mean
from smarthome.scenarios.history_priors import LEADS_HOURS, PRIORS
from smarthome.scenarios.history_tables import tabulate

UNIT = "RMSE"
SCENARIOS = 19  # so that their range should hold 90%, and the 2nd to the 18th 80%
CITYLEARN_START = "2016-07-31T23:00"
PEERS_HUNDREDTHS = 20  # the pooled fit sees each load alone


class Case(NamedTuple):
    name: str
    kind: str
    values: np.ndarray
    start: str
    step_minutes: int = 60
    first_day: int = 1  # the first that is scored

    @property
    def day(self) -> int:
        return 1440 // self.step_minutes

    def clock(self) -> np.ndarray:
        steps = np.arange(len(self.values) + 2 * self.day)
        return np.datetime64(self.start, "m") + steps * self.step_minutes


def citylearn(data: Path, phase: int, kind: str) -> Iterator[Case]:
    column = "Equipment Electric Power [kWh]" if kind == "load" else "Solar Generation [W/kW]"
    for home in range(5 * phase - 4, 5 * phase + 1):
        table = pd.read_csv(data / f"benchmarks/citylearn_2022/phase_{phase}/Building_{home}.csv")
        values = table[column].to_numpy() / (1 if kind == "load" else 1000)
        yield Case(f"CityLearn home {home}", kind, values, CITYLEARN_START)


def tuning_cases(data: Path) -> Iterator[Case]:
    def column(path: str, index: int, **options: object) -> np.ndarray:
        return pd.read_csv(data / path, **options).iloc[:, index].to_numpy(float)

    yield from citylearn(data, 1, "load")
    yield next(citylearn(data, 1, "solar"))
    fontana = column("benchmarks/citylearn_2022/phase_1/weather.csv", 0)
    yield Case("Fontana", "temperature", fontana, CITYLEARN_START)
    for place in ("toronto_cwec", "chicago_ohare_tmy3"):
        for kind, index, unit in (("temperature", 6, 1), ("solar", 13, 1000)):
            values = column(f"weather/{place}.epw", index, skiprows=8, header=None) / unit
            yield Case(place, kind, values, "2019-01-01")
    yield Case("NYISO, July", "price", column("summer_2019.csv", 1)[: 31 * 288], "2019-07-01", 5)
    yield Case("Ontario", "price", column("ontario_winter_2023.csv", 1), "2023-01-01")
    germany = column("exports/entsoe_day_ahead_2019.csv", 1) / 10
    yield Case("ENTSO-E", "price", germany[np.isfinite(germany)], "2019-01-01")
    comed = pd.read_csv(data / "comed/rtp_spring_2026.csv", index_col=0, parse_dates=True)
    yield Case("ComEd", "price", comed.asfreq("5min").to_numpy()[:, 0], "2026-04-18T17:40", 5)


def held_out_cases(data: Path) -> Iterator[Case]:
    yield from citylearn(data, 2, "load")
    sydney = pd.read_csv(data / "benchmarks/solar_home/data_2011-2012.csv")
    for kind, column in (("load", "GC"), ("solar", "GG")):
        yield Case(
            "Sydney, from 29 November", kind, sydney[column].to_numpy(), "2011-07-01", 30, 151
        )
    outdoors = pd.read_csv(data / "houses/darkgreybox.csv")
    start = str(pd.Timestamp(outdoors.iloc[0, 0]).tz_localize(None))
    yield Case("darkgreybox", "temperature", outdoors["Ta"].to_numpy(), start)
    prices = pd.read_csv(data / "summer_2019.csv")["rtp_cents_per_kwh"].to_numpy()
    yield Case("NYISO, August", "price", prices, "2019-07-01", 5, 31)


def history_of(*cases: Case) -> History:
    series = {case.name: case.values for case in cases}
    first = cases[0]
    kinds = dict.fromkeys(series, first.kind)
    return History(series, kinds, first.clock(), first.step_minutes, 2 * first.day)


def origins(case: Case) -> np.ndarray:
    return np.arange(case.first_day * case.day, len(case.values) - case.day, case.day // 24)


def errors(case: Case, history: History) -> np.ndarray:
    """The RMSE over the next 24 hours, from every hour: ours, yesterday's, and a running mean's."""
    at = origins(case)
    later = at + np.arange(1, case.day + 1)[:, None]
    ours = history.mean(at, case.day + 1)[case.name][1:] - case.values[later]
    yesterdays = case.values[later - case.day] - case.values[later]
    usual = running_mean(case.values, 0.1, case.day)[later - case.day] - case.values[later]
    known = np.isfinite(yesterdays)
    return np.sqrt([np.mean(each[known] ** 2) for each in (ours, yesterdays, usual)])


def coverage(case: Case, history: History) -> list[float]:
    """The shares of the next day's values within the scenarios' 50%, 80% and 90% bands."""
    at = origins(case)[::5]
    paths = np.sort([history.scenarios(t, case.day + 1, SCENARIOS)[case.name][1:] for t in at])
    truth = case.values[at[:, None] + np.arange(1, case.day + 1)]
    counted = np.isfinite(truth)
    if case.kind == "solar":  # by day
        counted &= paths.mean(2) > 0.05 * np.nanmax(case.values)
    inside = [(paths[..., i] <= truth) & (truth <= paths[..., -1 - i]) for i in (4, 1, 0)]
    return [each[counted].mean() for each in inside]


def print_accuracy(cases: list[Case]) -> None:
    print("| Series | Kind | RMSE | Yesterday's | Less by | Running mean | 50%, 80%, 90% bands |")
    print("|---|---|---|---|---|---|---|")

    def line(name: str, kind: str, rmse: np.ndarray, bands: list[float]) -> None:
        less = 1 - rmse / rmse[1]
        figures = f"{rmse[0]:.3f} | {rmse[1]:.3f} | {less[0]:.1%} | {less[2]:.1%}"
        print(f"| {name} | {kind} | {figures} | {', '.join(f'{b:.0%}' for b in bands)} |")

    scores = []
    for case in cases:
        history = history_of(case)
        scores.append((errors(case, history), coverage(case, history)))
        line(case.name, case.kind, *scores[-1])
    homes, together = cases[:5], history_of(*cases[:5])
    jointly = [(errors(home, together), coverage(home, together)) for home in homes]
    for name, five in (("each alone", scores[:5]), ("forecast together", jointly)):
        rmse, bands = (np.array(part) for part in zip(*five, strict=True))
        line(f"The five homes, {name}", "load", np.sqrt(np.mean(rmse**2, 0)), bands.mean(0))


def print_speed() -> None:
    values = np.random.default_rng(0).random(365 * 48)
    clock = Case("", "", values, "2021-01-01", 30).clock()
    scattered = np.random.default_rng(0).integers(len(values), size=512)

    def fitted() -> History:
        history = History(dict.fromkeys(PRIORS, values), {k: k for k in PRIORS}, clock, 30, 96)
        history.scenarios(0, 96, 1)
        return history

    history = fitted()
    works: dict[str, tuple[int, Callable[[int], object]]] = {
        "Fit a year": (2, lambda _: fitted()),
        "A mean": (2000, lambda t: history.mean(np.array([t]), 96)),
        "512 means": (20, lambda _: history.mean(scattered, 96)),
        "8 scenarios": (2000, lambda t: history.scenarios(t, 96, 8)),
        "16 scenarios": (2000, lambda t: history.scenarios(t, 96, 16)),
    }
    print("\nCPU time for four series, 48 hours ahead at 30-minute steps:")
    for name, (repeats, work) in works.items():
        work(5000)
        started = time.process_time()
        for t in range(5000, 5000 + repeats):
            work(t)
        print(f"{name}: {(time.process_time() - started) / repeats * 1e3:.3g} ms")


def prior_coefficients(cases: list[Case]) -> np.ndarray:
    """One ridge fit for each lead, in hundredths. A series of under 200 days counts for less."""
    pooled = 0.0
    for case in cases:
        minutes = case.clock().astype(np.int64)
        tables = tabulate(case.values, PRIORS[case.kind], minutes, case.step_minutes)
        sums = np.array([daily_moments(tables, h * case.day // 24).sum(0) for h in LEADS_HOURS[1:]])
        pooled = pooled + sums / sums[:, -1:, -1:] * min(1, len(case.values) / case.day / 200)
    left = pooled[:, :-1, :-1] + 0.01 * np.eye(pooled.shape[1] - 1)
    table = np.rint(100 * np.linalg.solve(left, pooled[:, :-1, -1:])[..., 0]).astype(int)
    table[:, PEERS] = PEERS_HUNDREDTHS if cases[0].kind == "load" else 0
    return table


def rows() -> list[tuple[str, float, str, float]]:
    """For each held-out series: its name, our error, the peer's name and its error."""
    if "SMARTHOME_DATA" not in os.environ:
        print("forecast: skipped, because SMARTHOME_DATA names no data folder", file=sys.stderr)
        return []
    results = []
    for case in held_out_cases(Path(os.environ["SMARTHOME_DATA"])):
        ours, yesterdays, _ = errors(case, history_of(case))
        results.append((f"Next day's {case.kind}: {case.name}", ours, "yesterday", yesterdays))
    return results


def main(folder: str | None = os.environ.get("SMARTHOME_DATA"), what: str = "held-out") -> None:
    if folder is None:
        print("Accuracy is skipped, because no data folder is named.")
    elif what == "priors":
        cases = list(tuning_cases(Path(folder)))
        for kind in PRIORS:
            print(kind)
            np.savetxt(sys.stdout, prior_coefficients([c for c in cases if c.kind == kind]), "%3d")
        return
    else:
        cases_in = {"tuning": tuning_cases, "held-out": held_out_cases}[what]
        print_accuracy(list(cases_in(Path(folder))))
    print_speed()


if __name__ == "__main__":
    main(*sys.argv[1:])
