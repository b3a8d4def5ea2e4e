"""A sweep's plot: the return of each setting, with its interval and its seeds."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from smarthome.reporting.figures import COLOURS, GREY, figure
from smarthome.reporting.sweep_tables import sweep_title
from smarthome.storage.folder import RunFolder

RETURN = "Return (weighted reward): mean and 95% interval"
MOST_ROWS = 60
LONGEST_LABEL = 60
LOG_SCALE_RATIO = 50


def draw_sweep(folder: RunFolder, metrics: dict[str, Any]) -> None:
    """Curves over a swept number if there is one, else a row for each setting."""
    groups = pd.DataFrame([group for group in metrics["groups"] if "return_mean" in group])
    if groups.empty:
        return
    keys = metrics["grouped_by"]
    across = _numeric_key(groups, keys)
    height = 4.2 if across else 1.8 + 0.28 * min(len(groups), MOST_ROWS)
    with figure(folder, "sweep", (7.5, height)) as drawing:
        if across:
            _draw_curves(drawing.subplots(), groups, across, [k for k in keys if k != across])
        else:
            _draw_rows(drawing.subplots(), groups, keys)
        drawing.suptitle(sweep_title(metrics), wrap=True)


def _numeric_key(groups: pd.DataFrame, keys: list[str]) -> str | None:
    """The key with the most numbers, if the others leave each curve a colour of its own."""
    counts = {
        key: groups[key].nunique()
        for key in keys
        if key != "env.case" and np.isfinite(pd.to_numeric(groups[key], errors="coerce")).all()
    }
    key = max(counts, key=counts.__getitem__, default=None)
    return key if key and counts[key] > 2 and len(groups) <= counts[key] * len(COLOURS) else None


def _draw_curves(axes: Axes, groups: pd.DataFrame, across: str, others: list[str]) -> None:
    groups = groups.assign(x=pd.to_numeric(groups[across]), curve=_names(groups, others))
    for name, curve in groups.groupby("curve", sort=False):
        curve = curve.sort_values("x")
        style: Any = {"marker": "o", "markersize": 4, "capsize": 3, "label": name}
        axes.errorbar(curve["x"], curve["return_mean"], _spans(curve), **style)
    if groups["x"].min() > 0 and groups["x"].max() >= LOG_SCALE_RATIO * groups["x"].min():
        axes.set_xscale("log")
    axes.set(xlabel=across, ylabel=RETURN)
    if others:
        axes.legend(title=", ".join(others))


def _draw_rows(axes: Axes, groups: pd.DataFrame, keys: list[str]) -> None:
    what = ", ".join(keys)
    if len(groups) > MOST_ROWS:
        what += f" (the best {MOST_ROWS} of {len(groups)})"
        groups = groups.nlargest(MOST_ROWS, "return_mean")
    rows = np.arange(len(groups))
    axes.errorbar(groups["return_mean"], rows, xerr=_spans(groups), fmt="o", capsize=3)
    counts = groups["return_by_seed"].map(len)
    if counts.max() > 1:
        seeds = np.concatenate(groups["return_by_seed"].tolist())
        axes.plot(seeds, rows.repeat(counts) + 0.25, "|", color=GREY, label="one seed")
        axes.legend(frameon=True)
    axes.set_yticks(rows, _names(groups, keys))
    axes.set(xlabel=RETURN, ylabel=what, ylim=(len(groups) - 0.4, -0.6))


def _names(groups: pd.DataFrame, keys: list[str]) -> list[str]:
    names = [", ".join(row[key] for key in keys) or "all" for row in groups.to_dict("records")]
    return [n if len(n) <= LONGEST_LABEL else f"…{n[-LONGEST_LABEL:]}" for n in names]


def _spans(groups: pd.DataFrame) -> Any:
    mean = groups["return_mean"]
    return np.abs([mean - groups["return_low"], groups["return_high"] - mean])
