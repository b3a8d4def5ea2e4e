"""A fitted zone's open-loop predictions against the log."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from smarthome.reporting.figures import COLOURS, GREY, figure
from smarthome.storage.folder import RunFolder


def draw_calibration(folder: RunFolder, metrics: dict[str, Any]) -> None:
    table = folder.read_table("predictions.csv")
    table.index = pd.DatetimeIndex(pd.to_datetime(table["time_utc"])).tz_convert(None)
    test = table[table["held_out"]]
    with figure(folder, "calibration", (11, 8)) as drawing:
        layout: Any = [["whole", "whole"], ["inputs", "inputs"], ["test", "lead"]]
        panels = drawing.subplot_mosaic(layout, width_ratios=[3, 1], height_ratios=[3, 2, 3])
        verdict = "A poor fit" if metrics["poor_fit"] else "Fitted zone"
        low, high = metrics["heat_loss_ci95"]
        drawing.suptitle(
            f"{verdict}: {metrics['structure']}. Heat loss {metrics['heat_loss_kw_per_c']:.3g} "
            f"kW/°C (95%: {low:.3g} to {high:.3g})"
        )
        whole = panels["whole"]
        whole.axvspan(test.index[0], test.index[-1], color=GREY, alpha=0.12, label="held out")
        _draw_temperatures(whole, table, metrics["horizon_hours"])
        whole.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
        panels["inputs"].sharex(whole)
        _draw_inputs(panels["inputs"], table)
        _draw_temperatures(panels["test"], test, metrics["horizon_hours"])
        panels["test"].set(
            title=f"Held out: an error of {metrics['test_rmse_c']:.2f} °C", xlabel="Time (UTC)"
        )
        _draw_error_by_lead(panels["lead"], table)


def _draw_temperatures(axes: Axes, table: pd.DataFrame, horizon_hours: float) -> None:
    axes.plot(table.index, table["indoor_c"], color="black", linewidth=0.9, label="measured")
    times = table.index.to_numpy()
    restarts = np.flatnonzero(table["lead_hours"].diff() <= 0)
    axes.plot(
        np.insert(times, restarts, times[restarts]),
        np.insert(table["predicted_c"].to_numpy(), restarts, np.nan),
        color=COLOURS[1],
        label=f"predicted, open-loop for {horizon_hours:g} hours at a time",
    )
    locator = AutoDateLocator()
    axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    axes.set(ylabel="Indoors (°C)", xmargin=0.01)


def _draw_inputs(axes: Axes, table: pd.DataFrame) -> None:
    style: dict[str, Any] = {"drawstyle": "steps-post", "linewidth": 0.8}
    lines = axes.plot(table.index, table["heat_kw"], color=COLOURS[0], label="heat", **style)
    if table["sun_kw"].any():
        lines += axes.plot(table.index, table["sun_kw"], color=COLOURS[4], label="sun", **style)
    outside = axes.twinx()
    lines += outside.plot(table.index, table["outdoor_c"], color=GREY, label="outdoors", **style)
    outside.set(ylabel="Outdoors (°C)", xmargin=0.01)
    outside.grid(False)
    axes.set(ylabel="Gained (kW)", xmargin=0.01)
    axes.legend(handles=lines, loc="lower left", bbox_to_anchor=(0, 1), ncols=3)


def _draw_error_by_lead(axes: Axes, table: pd.DataFrame) -> None:
    for held_out, part in table.groupby("held_out"):
        squares = (part["predicted_c"] - part["indoor_c"]) ** 2
        error_c = squares.groupby(np.ceil(part["lead_hours"])).mean() ** 0.5
        axes.plot(error_c, marker=".", label="held out" if held_out else "fitted")
    axes.set(xlabel="Hours ahead", ylabel="Root mean square error (°C)", ylim=(0, None))
    axes.legend()
