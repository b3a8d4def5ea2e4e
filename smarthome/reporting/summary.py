"""The table that closes a run."""

from typing import Any

import pandas as pd
from rich import box
from rich.table import Table
from rich.text import Text

from smarthome.reporting.labels import interval, label, number

OPTIMUM_NAMES = {"optimal": "Optimal return", "perfect_foresight_bound": "Perfect-foresight bound"}


def title(metrics: dict[str, Any]) -> str:
    return f"{metrics['agent']} on {metrics['env']}{caveat_label(metrics)}"


def caveat_label(metrics: dict[str, Any]) -> str:
    """Goes after any title, so that made-up data or foresight is never mistaken for the real."""
    groups = metrics.get("synthetic")
    labels = [f"synthetic {' and '.join(groups)}"] if groups else []
    labels += ["perfect forecasts"] * (metrics.get("forecast") == "perfect")
    return f" ({'; '.join(labels)})" if labels else ""


def summary_table(metrics: dict[str, Any]) -> pd.DataFrame:
    """Means for each episode, as text: the agent, with `rule` beside it."""
    scores = {metrics["agent"]: metrics["eval"]}
    if metrics["agent"] != "rule" and "rule" in metrics:
        scores["rule"] = metrics["rule"]
    first = metrics["eval"]
    rows = {"Return": "return_mean"}
    for over in (score["return_ci95_over"] for score in scores.values()):
        rows[f"  95% over {over}"] = over
    if first["optimal_return"] is not None:
        optimum = OPTIMUM_NAMES[first["optimum_kind"]]
        if (some := first.get("optimum_episodes", first["episodes"])) < first["episodes"]:
            rows[f"Return, on {some} of the episodes"] = "return_there"
            optimum += f", on those {some}"
        rows |= {optimum: "optimal_return", "  Regret": "regret", "  Regret (%)": "regret_pct"}
    rows |= {label(name): name for name in metrics["measures"]}
    if "bill_cents" in first:
        rows["Bill for all the days (cents)"] = "bill_cents"

    def cell(score: dict[str, Any], key: str) -> str:
        if key in ("seeds", "episodes", "blocks of days"):
            return interval(score["return_ci95"]) if score["return_ci95_over"] == key else ""
        if key == "return_there":
            return number(score["optimal_return"] - score["regret"])
        return number(score[key])

    columns = {name: [cell(score, key) for key in rows.values()] for name, score in scores.items()}
    unit = "days" if "days" in first else "episodes"
    table = pd.DataFrame({f"Mean of {first['episodes']} {unit}": list(rows)} | columns)
    validation = metrics.get("train", {}).get("validation", {})
    if below := validation.get("seeds_below_rule"):
        seeds = f"{len(below)} of {len(validation['return'])} seeds"
        table.loc[len(table)] = ["Below rule on validation days", seeds, *[""] * (len(columns) - 1)]
    return table


def for_terminal(table: pd.DataFrame, heading: str, text: bool = False) -> Table:
    """Columns after the first are aligned as numbers, unless they hold `text`."""
    shown = Table(title=Text(heading), box=box.SIMPLE_HEAD, title_justify="left")
    for index, name in enumerate(table.columns):
        numbers = index and not text
        shown.add_column(Text(str(name)), justify="right" if numbers else "left", overflow="fold")
    for row in table.itertuples(index=False):
        shown.add_row(*(Text(number(c) if isinstance(c, float) else str(c)) for c in row))
    return shown
