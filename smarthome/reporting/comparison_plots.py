"""A comparison's plots, drawn from its saved tables."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from smarthome.reporting.comparison import OBJECTIVE, comparison_title, measure_label
from smarthome.reporting.figures import COLOURS, GREY, figure
from smarthome.reporting.learning_curves import CURVES, draw_learning_curves
from smarthome.storage.folder import RunFolder

GAINS = ("gain_over_rule", "gain_over_timer", "wrong_model_cost", "forecast_cost", "regret")
SAVINGS = ("saved_cents", "saved_vs_timer_cents", "comfort_lost")
IN_REWARD = ("return", "return_iqm", *GAINS)
PANELS = (*IN_REWARD, "cost_cents", *SAVINGS)


def draw_comparison(folder: RunFolder, metrics: dict[str, Any]) -> None:
    table, heading = folder.read_table("comparison.csv"), comparison_title(metrics)
    table["arm"] = list(metrics["arms"])  # a name that looks like a number stays as it is
    objectives = [c for c in table if c.startswith(OBJECTIVE) and f"{c}_low" in table]
    _draw_panels(folder, "comparison", table, [name for name in PANELS if name in table], heading)
    _draw_panels(folder, "objectives", table, objectives, heading)
    with figure(folder, "returns") as drawing:
        _draw_returns(drawing.subplots(), folder.read_table("episodes.csv"), list(table["arm"]))
        drawing.suptitle(heading, wrap=True)
    if folder.has(CURVES):
        colours = {name: _colour(arm) for arm, name in enumerate(table["arm"])}
        draw_learning_curves(folder, table, colours, heading)


def _colour(arm: int) -> str:
    return COLOURS[(arm - 1) % len(COLOURS)] if arm else GREY


def _draw_panels(
    folder: RunFolder, name: str, table: pd.DataFrame, measures: list[str], heading: str
) -> None:
    columns = min(len(measures), 2 if len(measures) == 4 else 3)
    rows = -(-len(measures) // columns)
    with figure(folder, name, (10, 0.7 + rows * (1.0 + 0.3 * len(table)))) as drawing:
        panels = drawing.subplots(rows, columns, sharey=True, squeeze=False).ravel()
        for axes, measure in zip(panels, measures, strict=False):
            _draw_intervals(axes, table, measure)
        for axes in panels[len(measures) :]:
            axes.remove()
        drawing.suptitle(f"{heading}\nMeans for an episode, with 95% intervals", wrap=True)


def _draw_intervals(axes: Axes, table: pd.DataFrame, measure: str) -> None:
    rows, colours = np.arange(len(table)), [_colour(arm) for arm in range(len(table))]
    axes.hlines(rows, table[f"{measure}_low"], table[f"{measure}_high"], colors=colours)
    axes.scatter(table[measure], rows, c=colours, s=25, zorder=3)
    if measure in (*GAINS, *SAVINGS):
        axes.axvline(0, color=GREY, linestyle=":", linewidth=1)
    axes.set_yticks(rows, table["arm"])
    axes.locator_params("x", nbins=5)
    unit = "\n(weighted reward)" if measure in IN_REWARD else ""
    axes.set(xlabel=measure_label(measure) + unit, ylim=(len(table) - 0.5, -0.5))


def _draw_returns(axes: Axes, episodes: pd.DataFrame, names: list[str]) -> None:
    lines = [
        axes.ecdf(own["return"], color=_colour(arm), linestyle="-" if arm else "--")
        for arm, (_, own) in enumerate(episodes.groupby("arm", sort=False))
    ]
    axes.legend(lines, names)
    axes.set(xlabel="Return (weighted reward)", ylabel="Share of episodes at or below")
