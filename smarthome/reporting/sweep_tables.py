"""A sweep's tables: one row for each job, and one for each setting with its seeds pooled."""

from typing import Any

import pandas as pd

from smarthome.evaluation.statistics import mean_interval
from smarthome.reporting.labels import interval, label, number
from smarthome.reporting.summary import caveat_label, for_terminal
from smarthome.storage.folder import METRICS, STAMP, RunFolder
from smarthome.storage.job_list import job_folders, swept_values

POOLED_KEY, ARM = "seed", "arm"
AVERAGED = ("regret_pct", "cost_cents", "kwh", "training_seconds")
VALIDATION = "These are scores on validation days, taken from the training days."

Row = dict[str, Any]


def save_tables(folder: RunFolder) -> dict[str, Any]:
    """Write `jobs.csv`, `groups.csv` and `summary.csv`, show the last, and return the metrics."""
    every = swept_values(folder)
    places = job_folders(folder)
    rows = [row for n, values in enumerate(every) for row in _job_rows(places[n], n, values)]
    keys = [key for key in every[0] if key != POOLED_KEY]
    keys += [ARM] if any(ARM in row for row in rows) else []
    members: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        members.setdefault(tuple(row.get(key, "") for key in keys), []).append(row)
    groups = [dict(zip(keys, at, strict=True)) | _pooled(group) for at, group in members.items()]
    metrics: dict[str, Any] = {
        "jobs": len(every),
        "finished": len({row["job"] for row in rows if row["finished"]}),
        "swept": list(every[0]),
        "grouped_by": keys,
        "synthetic": sorted({group for row in rows for group in row.get("synthetic", ())}),
        "groups": groups,
        "notes": _notes(groups) + [VALIDATION] * bool(folder.read_json(STAMP).get("search")),
    }
    jobs = pd.DataFrame(rows).drop(columns=["by_seed", "synthetic", "over"], errors="ignore")
    folder.write_table("jobs.csv", jobs)
    folder.write_table("groups.csv", pd.DataFrame(groups).drop(columns="return_by_seed"))
    folder.write_table("summary.csv", summary := _as_text(groups, keys))
    folder.say(for_terminal(summary, sweep_title(metrics)))
    for note in metrics["notes"]:
        folder.say(note)
    return metrics


def _notes(groups: list[Row]) -> list[str]:
    kinds = {group["interval_over"] for group in groups if "interval_over" in group}
    if kinds - {"seeds"}:
        return ["Intervals are over seeds; * over episodes, as there is one seed or none differs."]
    return ["Intervals are over seeds."] if kinds else []


def sweep_title(metrics: dict[str, Any]) -> str:
    over = f" over {', '.join(metrics['swept'])}" if metrics["swept"] else ""
    return f"Sweep{over}{caveat_label(metrics)}"


def _job_rows(folder: RunFolder, job: int, values: dict[str, str]) -> list[Row]:
    """One row, or one for each arm if the job is a comparison."""
    row = {"job": job, **values, "finished": folder.finished}
    metrics = folder.read_json(METRICS) if folder.finished else {}
    if "arms" not in metrics and "eval" not in metrics:
        return [row]
    row["synthetic"] = metrics.get("synthetic", [])
    seeds = folder.read_json(STAMP)["seeds"]
    if metrics["task"] == "compare":
        return [row | {ARM: name} | _scores(arm, seeds) for name, arm in metrics["arms"].items()]
    return [row | _scores(metrics, seeds)] if "eval" in metrics else [row]


def _scores(metrics: dict[str, Any], seeds: list[int]) -> Row:
    scores = metrics["eval"] | {"training_seconds": metrics.get("train", {}).get("seconds") or None}
    returns = scores.get("return_by_seed", [scores["return_mean"]])
    low, high = scores["return_ci95"]
    return {
        "return_mean": scores["return_mean"],
        "return_low": low,
        "return_high": high,
        "over": scores.get("return_ci95_over", "episodes"),
        "by_seed": dict(enumerate(returns, seeds[0])),
    } | {name: scores[name] for name in AVERAGED if scores.get(name) is not None}


def _pooled(rows: list[Row]) -> Row:
    """A seed that two jobs share counts once."""
    scored = [row for row in rows if "by_seed" in row]
    returns = list({seed: r for row in scored for seed, r in row["by_seed"].items()}.values())
    pooled = {
        "jobs": len(rows),
        "finished": sum(row["finished"] for row in rows),
        "return_by_seed": returns,
    }
    if not returns:
        return pooled
    # An agent that no seed changes is as uncertain as one job says.
    if len(set(returns)) > 1:
        (low, high), over = mean_interval(returns), "seeds"
    else:
        low, high, over = (scored[0][key] for key in ("return_low", "return_high", "over"))
    pooled |= {"seeds": len(returns), "return_mean": sum(returns) / len(returns)}
    pooled |= {"return_low": low, "return_high": high, "interval_over": over}
    for name in AVERAGED:
        if values := [row[name] for row in scored if name in row]:
            pooled[name] = sum(values) / len(values)
    return pooled


def _as_text(groups: list[Row], keys: list[str]) -> pd.DataFrame:
    def line(group: Row) -> dict[str, str]:
        cells = {key.removeprefix("env.appliances."): group[key] for key in keys}
        cells["Jobs"] = str(group["jobs"])
        if group["finished"] < group["jobs"]:
            cells["Jobs"] = f"{group['finished']} of {group['jobs']}"
        if "return_mean" in group:
            ends = interval((group["return_low"], group["return_high"]))
            cells |= {"Seeds": str(group["seeds"]), "Return": number(group["return_mean"])}
            cells["95% interval"] = ends + ("" if group["interval_over"] == "seeds" else " *")
        return cells | {label(name): number(group[name]) for name in AVERAGED if name in group}

    return pd.DataFrame(map(line, groups)).fillna(number(None))
