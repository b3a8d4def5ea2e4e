"""A plan's prices, powers and states over the coming hours, in local time."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE
from smarthome.homes.home import Home
from smarthome.reporting.figures import GREY, figure
from smarthome.reporting.labels import label
from smarthome.reporting.summary import title
from smarthome.storage.folder import RunFolder

MOST_STATES = 6
MOST_TICKS = 12


def draw_plan(folder: RunFolder, home: Home, metrics: dict[str, Any]) -> None:
    table = folder.read_table("plan.csv")
    guides = home.guides
    states = list(guides)[:MOST_STATES]
    heights = [1.4] * home.priced + [3] + [1] * len(states)
    with figure(folder, "plan", (9.5, 1 + 1.1 * sum(heights))) as drawing:
        panels = list(
            drawing.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
        )
        _label_time(panels[-1], table["time"], metrics["timezone"])
        if home.priced:
            _draw_prices(panels.pop(0), table)
        _draw_powers(panels.pop(0), table, [*home.passives, *home.appliances])
        for axes, column in zip(panels, states, strict=True):
            axes.plot(table[column].to_numpy())
            axes.set_ylabel(label(column).replace(": ", "\n").replace(" (", "\n("))
            for level in guides[column]:
                axes.axhline(level, color=GREY, linestyle=":", linewidth=1)
        drawing.suptitle(f"Plan from {metrics['start'][:16].replace('T', ' ')}: {title(metrics)}")


def _draw_prices(axes: Axes, table: pd.DataFrame) -> None:
    for column, name in ((IMPORT_PRICE, "import"), (EXPORT_PRICE, "export")):
        axes.stairs(table[column], baseline=None, label=name, linewidth=1.3)
    axes.set_ylabel("Price\n(cents/kWh)")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _draw_powers(axes: Axes, table: pd.DataFrame, devices: list[str]) -> None:
    """What draws is stacked upwards, and what delivers downwards."""
    above, below, steps = np.zeros(len(table)), np.zeros(len(table)), np.arange(len(table))
    for index, name in enumerate(devices):
        power_kw = table[f"{name}.kw"].to_numpy()
        bottom = np.where(power_kw > 0, above, below)
        style = {"width": 1, "align": "edge", "alpha": 0.75, "hatch": "//" * (index // 8)}
        axes.bar(steps, power_kw, bottom=bottom, label=name, **style)  # type: ignore[arg-type]
        above, below = above + power_kw.clip(min=0), below + power_kw.clip(max=0)
    axes.stairs(table["net_kw"], baseline=None, color="black", linewidth=1.5, label="grid import")
    axes.use_sticky_edges = False
    axes.set_ylabel("Power (kW)")
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _label_time(axes: Axes, times: pd.Series, timezone: str) -> None:
    on_the_hour = np.flatnonzero(times.str[14:16] == "00")
    ticks = on_the_hour[:: -(-len(on_the_hour) // MOST_TICKS) or 1]
    axes.set_xticks(ticks, times.str[11:16].iloc[ticks])
    axes.set(xlim=(0, len(times)), xlabel=f"Local time ({timezone})")
