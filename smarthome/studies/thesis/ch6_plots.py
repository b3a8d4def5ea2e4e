"""Figures 6.4 to 6.24 of the thesis, each from the table of its own name."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from smarthome.config.schema import Config
from smarthome.evaluation.statistics import mean_interval
from smarthome.homes.home import Home
from smarthome.reporting.figures import COLOURS, GREY
from smarthome.reporting.labels import label
from smarthome.storage.folder import RunFolder
from smarthome.studies.common import thesis_figure
from smarthome.studies.thesis import ch6_tables as tables
from smarthome.studies.thesis.ch6_options import AGENTS
from smarthome.studies.thesis.plots import (
    box_table,
    draw_boxes,
    draw_episodes,
    legend_below,
    mark_target,
    shade,
)

RETURN = "Return (weighted reward)"
LINEAR_RETURNS = 100  # the axis of a training curve is logarithmic beyond this
STATES = {tables.INDOOR: "indoor temperature", tables.CHARGE: "the car's charge"}

Painter = Callable[[Figure, pd.DataFrame], None]


def draw_chapter(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    for name, (title, paint) in _figures(config, metrics["eval"]["seeds"]).items():
        size = (8.5, 5.5) if name == "objectives" else (7.5, 3.8)
        with thesis_figure(folder, metrics, name, title, size) as (drawing, table):
            paint(drawing, table)


def _figures(config: Config, seeds: int) -> dict[str, tuple[str, Painter]]:
    home, one, every = config.home, f"(seed {config.seed})", f"({seeds} seeds)"
    mean = f"{config.task.running_mean_episodes}-episode mean"
    figures: dict[str, tuple[str, Painter]] = {
        "fig_6_7": (f"The second half of training: {mean} {every}", _late_curves),
        "fig_6_8": (f"Returns in the second half of training {every}", _returns),
        "fig_6_21": (f"Charge at departure and contracts failed {every}", _charge_and_contracts),
        "fig_6_22": (f"Returns under random weights {every}", _returns_with_outliers),
        "fig_6_23": (f"Returns under random weights, without outliers {every}", _returns_zoomed),
        "fig_6_24": (f"madrl's worst episodes under random weights {one}", partial(_worst, home)),
        "objectives": (
            f"Unweighted rewards of an episode under random weights {every}",
            _objectives,
        ),
    }
    for place, agent in enumerate(AGENTS):
        figures[f"fig_6_{tables.CURVES + place}"] = (f"Training of {agent}", partial(_curve, mean))
        for column, state in STATES.items():
            figures[f"fig_6_{tables.EPISODES[column] + place}"] = (
                f"Seven episodes of {state}: {agent} {one}",
                partial(_episodes, home, column),
            )
            figures[f"fig_6_{tables.HOURLY_BOXES[column] + place}"] = (
                f"{state.capitalize()} by the hour: {agent} {every}",
                partial(_hourly_boxes, home, column),
            )
    return figures


def _curve(mean: str, drawing: Figure, table: pd.DataFrame) -> None:
    axes = drawing.subplots()
    first = table[table["seed"] == table["seed"].iloc[0]]
    seed = f"seed {first['seed'].iloc[0]}"
    axes.plot(first["episode"], first["return"], linewidth=0.5, alpha=0.7, label=f"return, {seed}")
    axes.plot(first["episode"], first["running_mean"], color=COLOURS[1], label=f"{mean}, {seed}")
    means = table.groupby("episode")["running_mean"].agg(["min", "max"])
    band: dict[str, Any] = {"color": COLOURS[1], "alpha": 0.2, "linewidth": 0}
    axes.fill_between(means.index, means["min"], means["max"], label="its range over seeds", **band)
    axes.set_yscale("symlog", linthresh=LINEAR_RETURNS, subs=range(2, 10))
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.set(xlabel="Training episode", ylabel=f"{RETURN}, log scale")
    axes.set_ylim(1.2 * table["return"].min(), max(-LINEAR_RETURNS, table["return"].max()))
    legend_below(axes)


def _late_curves(drawing: Figure, table: pd.DataFrame) -> None:
    axes = drawing.subplots()
    for agent, colour in zip(AGENTS, COLOURS, strict=False):
        means = table[table["agent"] == agent].groupby("episode")["running_mean"]
        low, middle, high = (means.quantile(share) for share in (0.25, 0.5, 0.75))
        axes.plot(middle, color=colour, label=agent)
        axes.fill_between(middle.index, low, high, color=colour, alpha=0.2, linewidth=0)
    axes.set(xlabel="Training episode", ylabel=f"{RETURN}:\nmedian and quartiles over seeds")
    legend_below(axes)


def _by_agent(axes: Axes, boxes: pd.DataFrame, extremes: bool) -> None:
    if not extremes:
        boxes = boxes.assign(lowest=boxes["low_whisker"], highest=boxes["high_whisker"])
    draw_boxes(axes, boxes, range(len(boxes)), width=0.5)
    _name_agents(axes)


def _name_agents(axes: Axes) -> None:
    axes.set_xticks(range(len(AGENTS)), [agent.replace("_", "\n") for agent in AGENTS])
    axes.set(xlim=(-0.5, len(AGENTS) - 0.5), xlabel="Agent")
    axes.grid(False, axis="x")


def _returns(drawing: Figure, boxes: pd.DataFrame) -> None:
    whole, near = drawing.subplots(1, 2)
    _by_agent(whole, boxes, extremes=True)
    _by_agent(near, boxes, extremes=False)
    whole.set(ylabel=RETURN, title="With the extremes (+)")
    near.set(ylabel=RETURN, title="Without outliers")


def _returns_zoomed(drawing: Figure, boxes: pd.DataFrame) -> None:
    axes = drawing.subplots()
    _by_agent(axes, boxes, extremes=False)
    axes.set_ylabel(RETURN)


def _returns_with_outliers(drawing: Figure, episodes: pd.DataFrame) -> None:
    boxes = box_table(episodes, "agent", "return")
    _returns_zoomed(drawing, boxes)
    for place, box in boxes.iterrows():
        returns = episodes.loc[episodes["agent"] == box["agent"], "return"]
        outliers = returns[~returns.between(box["low_whisker"], box["high_whisker"])]
        across = place + np.linspace(-0.2, 0.2, len(outliers))  # the seeds, from left to right
        drawing.axes[0].plot(across, outliers, "+", color=GREY, markersize=3, alpha=0.6)


def _objectives(drawing: Figure, seeds: pd.DataFrame) -> None:
    columns = seeds.columns.drop(["agent", "seed"])
    panels = drawing.subplots(-(-len(columns) // 3), 3).ravel()
    for axes, column in zip(panels, columns, strict=False):
        _bars(axes, seeds, column)
        axes.set(ylabel=label(column), xlabel="")
        axes.tick_params(axis="x", labelsize=7)
    _explain_bars(drawing)


def _episodes(home: Home, column: str, drawing: Figure, steps: pd.DataFrame) -> None:
    axes = drawing.subplots()
    draw_episodes(axes, steps, column, home)
    legend_below(axes, columns=3)


def _worst(home: Home, drawing: Figure, steps: pd.DataFrame) -> None:
    facts = steps[["return", *tables.HEATER_WEIGHTS]].to_numpy()
    names = ["{:,.0f}: comfort {:.2f}, energy {:.2f}".format(*row) for row in facts]
    _episodes(home, tables.INDOOR, drawing, steps.assign(label=names))
    drawing.legends[0].set_title("Return: the heater's weights")


def _hourly_boxes(home: Home, column: str, drawing: Figure, boxes: pd.DataFrame) -> None:
    axes = drawing.subplots()
    draw_boxes(axes, boxes, boxes["hour"], width=0.6 * home.clock.step_hours)
    shade(axes, [(c.start_hour, c.end_hour) for c in home.contracts.values()], "contract")
    mark_target(axes, column, home)
    axes.plot([], [], "+", color=GREY, label="lowest and highest outlier")
    axes.set(xlabel="Hour of the day", xlim=(-0.7, 23.7), xticks=range(0, 24, 2))
    legend_below(axes)


def _charge_and_contracts(drawing: Figure, seeds: pd.DataFrame) -> None:
    panels = drawing.subplots(1, 2)
    for axes, column in zip(panels, (tables.DEPARTURE, tables.FAILED), strict=True):
        _bars(axes, seeds, column)
        for place, mean in enumerate(seeds.groupby("agent", sort=False)[column].mean()):
            axes.text(place, 106, f"{mean:.1f}", horizontalalignment="center")
        axes.set(ylabel=label(column.rpartition(".")[2]), ylim=(0, 112), yticks=range(0, 101, 20))
    _explain_bars(drawing)


def _bars(axes: Axes, seeds: pd.DataFrame, column: str) -> None:
    for place, agent in enumerate(AGENTS):
        values = seeds.loc[seeds["agent"] == agent, column]
        mean, high = values.mean(), mean_interval(values)[1]
        axes.bar(place, mean, 0.6, color=COLOURS[place], alpha=0.7)
        axes.errorbar(place, mean, high - mean, color="black", capsize=4)
        across = place + np.linspace(-0.25, 0.25, len(values))
        axes.plot(across, values, ".", color=GREY, markersize=4, clip_on=False)
    _name_agents(axes)


def _explain_bars(drawing: Figure) -> None:
    text = "Bars: the mean, with its 95% interval. Dots: the seeds."
    drawing.supxlabel(text, fontsize=8)
