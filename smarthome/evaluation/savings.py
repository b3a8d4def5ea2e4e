"""Played spans as a year's bills, savings and comfort, and the week that is most like the rest."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from smarthome.evaluation.bootstrap import PairedBootstrap, day_blocks, estimate
from smarthome.evaluation.statistics import RESAMPLES
from smarthome.homes.home import MONEY_OBJECTIVES, Home
from smarthome.schema import Array

NO_BATTERY, NOT_BOUGHT = "no_battery", "not_bought"
DAYS_PER_YEAR, WEEK_DAYS = 365, 7
COMFORT_LOST = "comfort_lost_cents"
ADDED_UP = ("_steps", "_litres", "_kwh", "_hours")  # measures that are counted, not averaged


class Played(NamedTuple):
    """One arm's tables, each with a `seed` column."""

    days: pd.DataFrame
    months: pd.DataFrame
    steps: pd.DataFrame


def monthly_table(arms: Mapping[str, Played]) -> pd.DataFrame:
    """Means over seeds."""
    tables = {
        name: arm.months.drop(columns="seed").groupby("month").mean() for name, arm in arms.items()
    }
    return pd.concat(tables, names=["arm"]).reset_index()


def annual_table(arms: Mapping[str, Played], home: Home) -> pd.DataFrame:
    """A row for each arm. Sums are scaled to 365 days, and all are means over seeds."""
    return pd.DataFrame([{"arm": name} | _year(arm, home) for name, arm in arms.items()])


def _year(arm: Played, home: Home) -> dict[str, float]:
    per_year = DAYS_PER_YEAR / len(arm.days)
    summed = [name for name in arm.months if name.endswith(("_cents", "_kwh"))]
    row = (arm.months[summed].sum() * per_year).to_dict()
    row["peak_kw"] = arm.months.groupby("seed")["peak_kw"].max().mean()
    if home.generators:
        row |= _solar(arm.steps, home, per_year * home.clock.step_hours)
    row[COMFORT_LOST] = comfort_lost(arm.days).mean() * DAYS_PER_YEAR
    if wear := [name for name in arm.days if name.startswith("reward.") and name.endswith(".wear")]:
        row["wear_cents"] = -arm.days[wear].to_numpy().sum() * per_year
    for name in comfort_measures(arm.days):
        row[name] = arm.days[name].mean() * (DAYS_PER_YEAR if name.endswith(ADDED_UP) else 1)
    return {str(name): float(value) for name, value in row.items()}


def _solar(steps: pd.DataFrame, home: Home, kwh_per_kw: float) -> dict[str, float]:
    """A step's exports count as the sun's, as far as the panels delivered that much."""
    solar_kw = -steps[[f"{name}.kw" for name in home.generators]].sum(axis=1).clip(upper=0)
    curtailed_kw = steps.get("curtailed_kw", 0.0 * solar_kw)
    used_kw = (solar_kw - curtailed_kw + steps["net_kw"].clip(upper=0)).clip(lower=0)
    return {
        "solar_kwh": solar_kw.sum() * kwh_per_kw,
        "curtailed_kwh": curtailed_kw.sum() * kwh_per_kw,
        "self_consumption_pct": 100 * used_kw.sum() / solar_kw.sum() if solar_kw.any() else np.nan,
    }


def comfort_lost(days: pd.DataFrame) -> Array:
    """Each day's unweighted penalties: every reward that is not money."""
    rewards = [name for name in days if name.startswith("reward.")]
    penalties = [name for name in rewards if name.rpartition(".")[2] not in MONEY_OBJECTIVES]
    return 0.0 - days[penalties].to_numpy(float).sum(1)


def comfort_measures(table: pd.DataFrame) -> list[str]:
    """The appliances' own measures, but for the state in which a store ends."""
    own = [name for name in table if "." in name and not name.startswith("reward.")]
    own = [name for name in own if not name.endswith((".final_charge_pct", ".capacity_pct"))]
    return own + [name for name in table if name == "contracts_failed_pct"]


def savings_table(arms: Mapping[str, Played], controller: str, seed: int) -> pd.DataFrame:
    """A year of the controller against each other arm. The interval is paired, over weeks."""
    days = arms[controller].days["episode"].nunique()
    bootstrap, means = PairedBootstrap(day_blocks(days), RESAMPLES, seed), {}
    for index, (name, arm) in enumerate(arms.items()):
        values = np.reshape([arm.days["cost_cents"], comfort_lost(arm.days)], (2, -1, days))
        means[name] = DAYS_PER_YEAR * bootstrap.means(values, index)
    own_bill, own_lost = means.pop(controller)
    rows = [
        (
            *(name, *estimate(bill - own_bill)),
            100 * (1 - own_bill[0] / bill[0]) if bill[0] > 0 else np.nan,
            own_lost[0] - lost[0],
        )
        for name, (bill, lost) in means.items()
    ]
    saved = ("saved_cents", "saved_cents_low", "saved_cents_high", "saved_pct")
    return pd.DataFrame(rows, columns=["against", *saved, COMFORT_LOST])


def typical_week(arms: Mapping[str, Played], controller: str) -> pd.DataFrame:
    """Every arm's steps in the week whose bills lie nearest their medians, for the first seed."""
    first = {name: _first_seed(arm.days) for name, arm in arms.items()}
    length = min(WEEK_DAYS, len(first[controller]))
    steps = _first_seed(arms[controller].steps)
    dates = pd.DatetimeIndex(steps.loc[steps["step"] == 0, "time_local"]).normalize()
    starts = np.arange(len(dates) - length + 1)
    for wanted in (
        (dates[starts + length - 1] - dates[starts]).days == length - 1,  # no gap
        dates[starts].day_of_week == 0,
    ):
        if wanted[starts].any():
            starts = starts[wanted[starts]]
    costs = np.array([days["cost_cents"] for days in first.values()])
    bills = costs[:, starts[:, None] + np.arange(length)].sum(2)
    start = starts[np.abs(bills - np.median(bills, axis=1, keepdims=True)).sum(0).argmin()]
    weeks = {name: _days(_first_seed(arm.steps), start, length) for name, arm in arms.items()}
    return pd.concat(weeks, names=["arm"]).reset_index("arm")


def _first_seed(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["seed"] == table["seed"].iloc[0]]


def _days(steps: pd.DataFrame, start: int, length: int) -> pd.DataFrame:
    physical = [name for name in steps if not name.startswith(("reward.", "weight."))]
    return steps.loc[steps["episode"].between(start, start + length - 1), physical]
