"""The kinds of plot that the thesis repeats."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cbook import boxplot_stats
from matplotlib.ticker import MultipleLocator

from smarthome.homes.home import Home
from smarthome.reporting.figures import COLOURS, GREY
from smarthome.reporting.labels import label

BOX_STATISTICS = {
    "whislo": "low_whisker",
    "q1": "lower_quartile",
    "med": "median",
    "q3": "upper_quartile",
    "whishi": "high_whisker",
}


def draw_episodes(axes: Axes, steps: pd.DataFrame, column: str, home: Home) -> None:
    """A line for each episode, named by its `label` column if it has one."""
    for _, episode in steps.groupby("episode", sort=False):
        name = episode["label"].iloc[0] if "label" in episode else None
        axes.plot(episode["elapsed_hours"], episode[column], linewidth=1, label=name)
    for contract in home.contracts.values():
        spans = np.array([(span.start, span.stop) for span in contract.spans(home.clock)])
        shade(axes, spans * home.clock.step_hours, "contract")
    axes.xaxis.set_major_locator(MultipleLocator(2 if home.clock.episode_hours <= 24 else 6))
    axes.set(xlabel="Hours since the episode began", xlim=(0, home.clock.episode_hours))
    mark_target(axes, column, home)


def shade(axes: Axes, spans: Iterable[Iterable[float]], name: str) -> None:
    for index, (start, end) in enumerate(spans):
        legend = None if index else name
        axes.axvspan(start, end, color=COLOURS[4], alpha=0.15, linewidth=0, label=legend)


def mark_target(axes: Axes, column: str, home: Home) -> None:
    """Name the y axis after a state, and mark its set-point or capacity."""
    owner, _, state = column.partition(".")
    for level in home.appliances[owner].guides()[state]:
        name = "set-point" if state.endswith("_c") else "full"
        axes.axhline(level, color=GREY, linestyle=":", linewidth=1, label=name)
    axes.set_ylabel(label(state))


def legend_below(axes: Axes, columns: int = 5) -> None:
    assert axes.figure is not None
    axes.figure.legend(loc="outside lower center", ncols=columns)


def box_table(table: pd.DataFrame, by: str, column: str) -> pd.DataFrame:
    """Tukey's boxes: whiskers reach the last value within 1.5 interquartile ranges."""
    rows = []
    for group, values in table.groupby(by, sort=False)[column]:
        (box,) = boxplot_stats(values.to_numpy())
        rows.append(
            {by: group, "count": len(values), "lowest": values.min(), "highest": values.max()}
            | {name: box[key] for key, name in BOX_STATISTICS.items()}
        )
    return pd.DataFrame(rows)


def draw_boxes(axes: Axes, boxes: pd.DataFrame, positions: Iterable[float], width: float) -> None:
    """From `box_table`. Of the outliers, only the lowest and the highest are marked."""
    statistics = [
        {key: box[name] for key, name in BOX_STATISTICS.items()}
        | {
            "fliers": list(
                {box["lowest"], box["highest"]} - {box["low_whisker"], box["high_whisker"]}
            )
        }
        for _, box in boxes.iterrows()
    ]
    axes.bxp(
        statistics,
        positions=list(positions),
        widths=width,
        manage_ticks=False,
        boxprops={"color": COLOURS[0]},
        medianprops={"color": COLOURS[1], "linewidth": 1.5},
        flierprops={"marker": "+", "markersize": 4, "markeredgecolor": GREY},
    )
