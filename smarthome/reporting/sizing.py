"""A sweep of `task=savings`: each job's annual bills, and over a size, the sizing curve."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from smarthome.evaluation.savings import COMFORT_LOST, NO_BATTERY, NOT_BOUGHT
from smarthome.reporting.currency import money, with_currency
from smarthome.reporting.figures import figure
from smarthome.reporting.labels import in_words, label, number
from smarthome.reporting.savings_basis import knowledge, period, warnings
from smarthome.reporting.savings_plots import BASELINE_COLOURS
from smarthome.reporting.savings_text import arm_name, comfort_words
from smarthome.reporting.summary import caveat_label, for_terminal
from smarthome.storage.folder import METRICS, RunFolder
from smarthome.storage.job_list import job_folders, swept_values

SIZING = "sizing.csv"
SIZE_KEYS = (".capacity_kwh", ".peak_kw", ".scale")
APPLIANCES = "env.appliances."
BILL = "bill_cents."  # then the arm


def finished_savings(folder: RunFolder) -> dict[int, dict[str, Any]]:
    """The metrics of the finished jobs, by number; none unless all are of `task=savings`."""
    places = enumerate(job_folders(folder))
    jobs = {number: job.read_json(METRICS) for number, job in places if job.finished}
    return jobs if all(job["task"] == "savings" for job in jobs.values()) else {}


def save_sizing(folder: RunFolder, jobs: dict[int, dict[str, Any]]) -> dict[str, Any]:
    """Write, show and draw the table, and return the sweep's metrics."""
    every, each = swept_values(folder), list(jobs.values())
    table = pd.DataFrame([every[number] | _figures(job) for number, job in jobs.items()])
    fullest = max(each, key=lambda job: len(job["annual"]))
    arms = [arm for job in (fullest, *each) for arm in job["annual"] if arm != NOT_BOUGHT]
    metrics = {
        **{key: fullest[key] for key in ("env", "currency", "synthetic", "forecast", "sources")},
        "jobs": len(every),
        "finished": len(jobs),
        "swept": list(every[0]),
        "arms": list(dict.fromkeys(arms)),
        "controllers": list(dict.fromkeys(j["agent"] for j in each if "timer" in j["annual"])),
        "sizing": table.astype(object).where(table.notna(), None).to_dict("records"),
        "periods": list(dict.fromkeys(map(period, each))),
        "warnings": list(dict.fromkeys(line for job in each for line in warnings(job))),
        "knowledge": {
            arm_name(arm): knowledge(arm, job) for job in (fullest, *each) for arm in job["annual"]
        },
    }
    if len(jobs) < len(every):
        metrics["warnings"].append(f"Only {len(jobs)} of the {len(every)} options are finished.")
    folder.write_table(SIZING, table)
    folder.write_table("summary.csv", summary := _as_text(table, metrics))
    folder.say(for_terminal(summary, sizing_title(metrics)))
    for line in (*metrics["periods"], *metrics["warnings"]):
        folder.say(line)
    _draw(folder, table, metrics, fullest["agent"])
    return metrics


def _figures(job: dict[str, Any]) -> dict[str, Any]:
    own, payback = job["annual"][job["agent"]], job["payback"]
    row = {"controller": job["agent"], "days": job["days"], "bill_cents": own["total_cents"]}
    row |= {BILL + arm: it["total_cents"] for arm, it in job["annual"].items()}
    row |= {key: own.get(key) for key in ("self_consumption_pct", "peak_kw")}
    row[COMFORT_LOST] = job["savings"].get("rule", {}).get(COMFORT_LOST, 0.0)
    row["comfort"] = comfort_words(job, "rule")
    if against := payback["against"] if payback else NO_BATTERY * (NO_BATTERY in job["savings"]):
        row["saved_cents"] = job["savings"][against]["saved_cents"]
    if payback:
        row |= {"price_cents": payback["price_cents"], "payback_years": payback["years"]}
    return row


def _key_name(key: str) -> str:
    return in_words(label(key.removeprefix(APPLIANCES))) if key.startswith(APPLIANCES) else key


def sizing_title(metrics: dict[str, Any]) -> str:
    return f"Options for {metrics['env']}{caveat_label(metrics)}"


def _bills(table: pd.DataFrame, arm: str) -> pd.Series:
    """A home with nothing to control has one bill, whoever controls it."""
    alone = table.filter(like=BILL).drop(columns=BILL + NOT_BOUGHT, errors="ignore").count(axis=1)
    return table[BILL + arm].fillna(table["bill_cents"].where(alone == 1))


def _as_text(table: pd.DataFrame, metrics: dict[str, Any]) -> pd.DataFrame:
    amount = partial(money, currency=metrics["currency"])
    columns = {_key_name(key): table[key].map(_file_name) for key in metrics["swept"]}
    for arm in (arm for arm in metrics["arms"] if arm != NO_BATTERY):
        columns[f"Bill: {arm_name(arm)}"] = _bills(table, arm).map(amount)
    if "saved_cents" in table:
        saver = (
            "by the purchase" if "price_cents" in table else "against standard control, no battery"
        )
        columns[f"Saved {saver}"] = table["saved_cents"].map(amount)
    columns["Comfort"] = table["comfort"]
    if "price_cents" in table:
        columns["Price"] = table["price_cents"].map(amount)
        never = table["price_cents"].notna() & table["payback_years"].isna()
        columns["Payback (years)"] = table["payback_years"].map(_tenths).mask(never, "never")
    if table["self_consumption_pct"].notna().any():
        columns["Solar used at home (%)"] = table["self_consumption_pct"].map(_tenths)
    return pd.DataFrame(columns | {"Peak import (kW)": table["peak_kw"].map(_tenths)})


def _file_name(value: str) -> str:
    """A client's page shows no folders."""
    return Path(value).name if Path(value).suffix.strip(".").isalpha() else value


def _tenths(value: float | None) -> str:
    return number(None) if pd.isna(value) else f"{value:,.1f}"


def _draw(folder: RunFolder, table: pd.DataFrame, metrics: dict[str, Any], controller: str) -> None:
    """Over the size with the most values: a curve for each arm, or for each other setting."""
    sizes = [key for key in metrics["swept"] if key.endswith(SIZE_KEYS)]
    if not sizes:
        return
    across = max(sizes, key=lambda key: table[key].nunique())
    others = [key for key in metrics["swept"] if key != across]
    table = table.assign(size=table[across].astype(float)).sort_values("size")
    priced = "payback_years" in table and table["payback_years"].notna().any()
    with figure(folder, "sizing", (9, 3.6)) as drawing:
        bills, *payback = drawing.subplots(1, 1 + priced, sharex=True, squeeze=False)[0]
        for values, curve in table.groupby(others, sort=False) if others else [((), table)]:
            name = ", ".join(map(_file_name, values)) or arm_name(controller)
            bills.plot(curve["size"], curve["bill_cents"] / 100, "o-", label=name, zorder=3)
            for axes in payback:
                axes.plot(curve["size"], curve["payback_years"].astype(float), "o-")
        if not others:
            _draw_baselines(bills, table, metrics["arms"], controller)
        bills.legend(title=", ".join(map(_key_name, others)))
        bill = with_currency("Annual bill", metrics["currency"])
        bills.set(xlabel=_key_name(across), ylabel=bill)
        for axes in payback:
            axes.set(xlabel=_key_name(across), ylabel="Simple payback (years)")
        for axes in drawing.axes:
            axes.update_datalim([(table["size"].iloc[0], 0)])


def _draw_baselines(axes: Axes, table: pd.DataFrame, arms: list[str], controller: str) -> None:
    for arm in (arm for arm in arms if arm != controller and arm in BASELINE_COLOURS):
        style: Any = {"color": BASELINE_COLOURS[arm], "label": arm_name(arm)}
        axes.plot(table["size"], _bills(table, arm) / 100, ".--", **style)


def page_parts(folder: RunFolder, metrics: dict[str, Any]) -> dict[str, Any]:
    return {
        "title": sizing_title(metrics),
        "period": " ".join(metrics["periods"]),
        "options": folder.read_table("summary.csv", as_text=True),
        "controllers": " or ".join(map(arm_name, metrics["controllers"])).lower(),
        "priced": any("price_cents" in row for row in metrics["sizing"]),
        **{key: metrics[key] for key in ("warnings", "knowledge", "currency", "sources")},
    }
