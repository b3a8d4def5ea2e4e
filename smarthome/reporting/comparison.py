"""A comparison's tables. Arms are measured against `rule`, the first, and against `timer`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from smarthome.evaluation.bootstrap import PairedBootstrap, day_blocks, estimate
from smarthome.evaluation.robust import interquartile_mean
from smarthome.evaluation.savings import comfort_lost
from smarthome.evaluation.statistics import NOT_MEASURES, regret
from smarthome.reporting.labels import interval, label, number
from smarthome.reporting.pairs import PAIRS, pair_table, with_interval
from smarthome.reporting.summary import caveat_label, for_terminal
from smarthome.schema import Array
from smarthome.storage.folder import RunFolder

FEWEST_DAYS_RESAMPLED = 10
OBJECTIVE = "objective."
HEADLINES = {
    "return": "Return",
    "return_iqm": "Interquartile mean",
    "gain_over_rule": "Gain over rule",
    "gain_over_timer": "Gain over timer",
    "wrong_model_cost": "Lost to the wrong model",
    "forecast_cost": "Lost to forecast error",
    "regret": "Regret",
    "regret_pct": "Regret (%)",
    "cost_cents": "Cost (cents)",
    "saved_cents": "Saved against rule (cents)",
    "saved_pct": "Saved against rule (%)",
    "comfort_lost": "Comfort lost against rule",
    "saved_vs_timer_cents": "Saved against timer (cents)",
    "saved_vs_timer_pct": "Saved against timer (%)",
    "comfort_lost_vs_timer": "Comfort lost against timer",
}
BASELINES = {"rule": "", "timer": "_vs_timer"}  # what each adds to a measure's name
PENALTIES = "penalties"

# For an arm, each of its losses, with the arm of the same agent that is spared that handicap.
Counterparts = Mapping[str, Mapping[str, str]]
Means = dict[str, Array]  # for each measure, a row of `PairedBootstrap.means`


def save_comparison(
    folder: RunFolder,
    metrics: dict[str, Any],
    tables: Mapping[str, pd.DataFrame],
    counterparts: Counterparts,
    resamples: int,
    seed: int,
) -> dict[str, Any]:
    """Write and show the tables, and return more metrics. `tables` has each arm's episodes."""
    baseline = next(iter(tables.values()))
    arms = metrics["arms"].values()
    is_span = "days" in next(iter(arms))["eval"]
    blocks, unit = (day_blocks(len(baseline)), "blocks of days") if is_span else _blocks(baseline)
    bootstrap = PairedBootstrap(blocks, resamples, seed)
    table = compare(tables, counterparts, bootstrap)
    table.insert(1, "agent", [arm["agent"] for arm in arms])
    table.insert(2, "seeds", [arm["eval"]["seeds"] for arm in arms])
    table["training_episodes"] = [arm["train"].get("episodes", 0) for arm in arms]
    table["training_steps"] = [arm["train"]["env_steps"] for arm in arms] // table["seeds"]
    table["training_seconds"] = [arm["train"]["seconds"] for arm in arms]
    table["decision_seconds"] = [arm["decisions"]["seconds_each"] for arm in arms]
    folder.write_table("comparison.csv", table)
    if len(tables) > 1:
        folder.write_table(PAIRS, pair_table(tables, bootstrap))
    episodes = pd.concat(tables, names=["arm"]).reset_index("arm")
    folder.write_table("episodes.csv", episodes.drop(columns="optimal_return", errors="ignore"))
    scored = f"{len(baseline)} {'days' if is_span else 'episodes'}"
    folder.write_table("summary.csv", summary := _as_text(table, scored))
    folder.say(for_terminal(summary, comparison_title(metrics)))
    notes = _notes(metrics, table, f"{bootstrap.block_count} {unit}")
    for note in notes:
        folder.say(note)
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    return {"comparison": rows, "notes": notes}


def compare(
    tables: Mapping[str, pd.DataFrame], counterparts: Counterparts, bootstrap: PairedBootstrap
) -> pd.DataFrame:
    """A row for each arm, with MEASURE, MEASURE_low and MEASURE_high for each measure."""
    baseline = next(iter(tables.values()))
    optimal = baseline["optimal_return"].to_numpy(float) if "optimal_return" in baseline else None
    means = {
        name: _means(table, optimal, bootstrap, arm)
        for arm, (name, table) in enumerate(tables.items())
    }
    rows = []
    for name, own in means.items():
        measures = {key: values for key, values in own.items() if key != PENALTIES}
        for other in (
            other for other in BASELINES if other in means and name not in ("rule", other)
        ):
            measures |= _against(own, means[other], other)
        for loss, spared in counterparts.get(name, {}).items():
            measures[loss] = means[spared]["return"] - own["return"]
        row: dict[str, Any] = {"arm": name}
        for measure, values in measures.items():
            row |= with_interval(measure, estimate(values))
        rows.append(row)
    table = pd.DataFrame(rows)
    first = ["arm", *(c for measure in HEADLINES if measure in table for c in _columns(measure))]
    return table[first + [column for column in table if column not in first]]


def _columns(measure: str) -> tuple[str, str, str]:
    return measure, f"{measure}_low", f"{measure}_high"


def _blocks(baseline: pd.DataFrame) -> tuple[Array, str]:
    """Episodes of one day share its prices and weather, so they are not separate evidence."""
    if "start_utc" in baseline and baseline["start_utc"].nunique() >= FEWEST_DAYS_RESAMPLED:
        return baseline["start_utc"].to_numpy(str), "days"
    return baseline["episode"].to_numpy(), "episodes"


def _means(
    table: pd.DataFrame, optimal: Array | None, bootstrap: PairedBootstrap, arm: int
) -> Means:
    seeds = table["seed"].nunique()
    columns = {"return": table["return"].to_numpy(float), PENALTIES: comfort_lost(table)}
    for name in table.columns.difference(NOT_MEASURES, sort=False):
        key = OBJECTIVE + name.split(".", 2)[2] if name.startswith("reward.") else name
        columns[key] = columns.get(key, 0) + table[name].to_numpy(float)
    if optimal is not None:
        columns["optimal_return"] = np.tile(optimal, seeds)
        columns["regret"] = columns["optimal_return"] - columns["return"]
    values = np.array(list(columns.values())).reshape(len(columns), seeds, -1)
    means = dict(zip(columns, bootstrap.means(values, arm), strict=True))
    means["return_iqm"] = interquartile_mean(values[0], bootstrap, arm)
    if optimal is not None:
        best = means.pop("optimal_return")
        if regret(columns["return"], columns["optimal_return"])["regret_pct"] is not None:
            means["regret_pct"] = _percent(means["regret"], best)
    return means


def _against(own: Means, baseline: Means, name: str) -> Means:
    measures, suffix = {f"gain_over_{name}": own["return"] - baseline["return"]}, BASELINES[name]
    if "cost_cents" in baseline:
        measures[f"saved{suffix}_cents"] = saved = baseline["cost_cents"] - own["cost_cents"]
        measures[f"saved{suffix}_pct"] = _percent(saved, baseline["cost_cents"])
        measures[f"comfort_lost{suffix}"] = own[PENALTIES] - baseline[PENALTIES]
    return measures


def _percent(part: Array, whole: Array) -> Array:
    return 100 * np.divide(part, np.abs(whole), out=np.full_like(part, np.nan), where=whole != 0)


def comparison_title(metrics: dict[str, Any]) -> str:
    changed = ", changed from the agents' model" if metrics["wrong_model"] else ""
    return f"Comparison on {metrics['env']}{changed}{caveat_label(metrics)}"


def measure_label(measure: str) -> str:
    if measure.startswith(OBJECTIVE):
        return f"Unweighted {measure.removeprefix(OBJECTIVE)} reward"
    return HEADLINES.get(measure) or label(measure)


def _as_text(table: pd.DataFrame, scored: str) -> pd.DataFrame:
    """Arms side by side. Headline measures come with their intervals."""
    measures = [name for name in table if f"{name}_low" in table and name not in HEADLINES]
    rows = []
    for measure in (measure for measure in HEADLINES if measure in table):
        mean, low, high = (table[column] for column in _columns(measure))
        ends = ["" if np.isnan(pair[0]) else interval(pair) for pair in zip(low, high, strict=True)]
        rows += [[HEADLINES[measure], *map(number, mean)], ["  95% interval", *ends]]
    for measure in sorted(measures, key=lambda name: not name.startswith(OBJECTIVE)):
        rows.append([measure_label(measure), *map(number, table[measure])])
    rows.append(["Seeds", *map(str, table["seeds"])])
    for unit in ("episodes", "steps"):
        counts = table[f"training_{unit}"]
        rows.append([f"Training {unit} a seed", *(f"{n:,}" if n else number(None) for n in counts)])
    rows.append(["Training (s)", *(number(s or None) for s in table["training_seconds"])])
    rows.append(["Decision (µs)", *(number(1e6 * s) for s in table["decision_seconds"])])
    return pd.DataFrame(rows, columns=[f"Mean of {scored}", *table["arm"]])


def _notes(metrics: dict[str, Any], table: pd.DataFrame, resampled: str) -> list[str]:
    seeds = ", and each arm's seeds" if table["seeds"].max() > 1 else ""
    notes = [f"Intervals: a paired bootstrap over {resampled}{seeds}."]
    if ((table["training_seconds"] > 0) & (table["seeds"] == 1)).any():
        notes.append("With one seed, an interval leaves out the luck of training; see seeds=.")
    if helped := [name for name, arm in metrics["arms"].items() if "transfer" in arm["train"]]:
        notes.append(f"Episodes and steps leave out what the transfer took: {', '.join(helped)}.")
    if note := next(iter(metrics["arms"].values()))["eval"]["optimum_note"]:
        notes.append(f"Regret is against: {note}.")
    if "saved_cents" in table:
        frugal = table["arm"][(table["saved_cents"] > 0) & (table["gain_over_rule"] < 0)]
        if len(frugal):
            notes.append(
                f"A smaller bill but a lower mean return than rule's: {', '.join(frugal)}. "
                "That saving is paid for in the other objectives."
            )
        notes.append("Comfort lost: the rise in every unweighted penalty that is not money.")
    if "forecast_cost" in table:
        notes.append("Perfect forecasts: the same agent, told the future but for the car's trips.")
    if "wrong_model_cost" in table:
        notes.append("Right model: the same agent, trained or planned on the home that is scored.")
    return notes
