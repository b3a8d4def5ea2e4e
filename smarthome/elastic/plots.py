"""The plots of an elastic home's schedules, drawn from saved tables."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from smarthome.elastic.home import ElasticHome, by_slot
from smarthome.reporting.figures import COLOURS, GREY, figure
from smarthome.schema import Array
from smarthome.storage.folder import RunFolder

MOST_NAMED = len(COLOURS) - 1
TIME_LABEL = "Hours since midnight"
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}


def draw_elastic_run(folder: RunFolder, home: ElasticHome, heading: str) -> None:
    episodes, steps = folder.read_table("episodes.csv"), folder.read_table("trajectories.csv")
    first = steps[steps["episode"] == 0]
    when = f", from {first['time_utc'].iloc[0]}" if "time_utc" in first else ""
    with figure(folder, "schedule", (8, 6.5)) as drawing:
        draw_schedule(drawing, first, home)
        drawing.suptitle(f"Schedule{when}: {heading}")
    if "start_utc" in episodes and len(episodes) > 1:
        with figure(folder, "days", (8, 4.5)) as drawing:
            _draw_days(drawing, episodes)
            drawing.suptitle(f"Held-out days: {heading}")


def draw_schedule(drawing: Figure, slots: pd.DataFrame, home: ElasticHome) -> None:
    """One day: the prices, each appliance's energy, and the temperatures."""
    heights = [1, 2, 1.5] if home.rooms else [1, 2]
    panels = drawing.subplots(len(heights), sharex=True, height_ratios=heights)
    draw_prices(panels[0], slots, home)
    _draw_energy(panels[1], slots, home)
    if home.rooms:
        _draw_temperatures(panels[2], slots, home)
    panels[0].set_xlabel("")
    panels[-1].set_xlabel(TIME_LABEL)


def draw_prices(axes: Axes, slots: pd.DataFrame, home: ElasticHome) -> None:
    edges = _edges(home)
    axes.stairs(slots["price_cents_per_kwh"], edges, baseline=None, color="black", linewidth=1.3)
    axes.update_datalim([(edges[0], 0)])
    axes.xaxis.set_major_locator(MaxNLocator(steps=[1, 2, 3, 6, 10], integer=True))
    axes.set(xlabel=TIME_LABEL, ylabel="Price (cents/kWh)", xlim=edges[[0, -1]])


def _draw_energy(axes: Axes, slots: pd.DataFrame, home: ElasticHome) -> None:
    kwh = pd.DataFrame({name: slots[f"{name}.kwh"] for name in home.appliances})
    if len(rest := kwh.columns[MOST_NAMED:]) > 1:
        kwh = kwh.drop(columns=rest).assign(**{f"{len(rest)} others": kwh[rest].sum(axis=1)})
    edges, tops = _edges(home), kwh.cumsum(axis=1)
    for name in kwh:
        bottom = (tops[name] - kwh[name]).to_numpy()
        axes.stairs(tops[name], edges, baseline=bottom, fill=True, alpha=0.85, label=str(name))
    if home.cap_kwh is not None:
        cap_kwh = by_slot(home.cap_kwh, home.clock)
        axes.stairs(cap_kwh, edges, baseline=None, color="black", linestyle=":", label="cap")
    axes.set_ylabel("Energy in the slot (kWh)")
    axes.legend(reverse=True, **BESIDE)


def _draw_temperatures(axes: Axes, slots: pd.DataFrame, home: ElasticHome) -> None:
    rooms = list(home.rooms.items())[:MOST_NAMED]
    for name, room in rooms:
        place = list(home.appliances).index(name)
        colour = COLOURS[min(place, MOST_NAMED)]  # that of its energy
        axes.plot(_edges(home), [room.start_c, *slots[f"{name}.end_c"]], color=colour, label=name)
    limits_c = sorted({limit for _, room in rooms for limit in (room.min_c, room.max_c)})
    axes.hlines(limits_c, *_edges(home)[[0, -1]], color=GREY, linestyle=":", label="limits")
    axes.set_ylabel("Temperature (°C)")
    axes.legend(**BESIDE)


def _draw_days(drawing: Figure, episodes: pd.DataFrame) -> None:
    starts = pd.to_datetime(episodes["start_utc"])
    top, bottom = drawing.subplots(2, sharex=True)
    top.plot(starts, episodes["return"], ".")
    top.set_ylabel("Return (objective)")
    bottom.plot(starts, episodes["cost_cents"], ".")
    bottom.set(xlabel="Start of the day (UTC)", ylabel="Cost (cents)")
    bottom.tick_params(axis="x", rotation=30)


def _edges(home: ElasticHome) -> Array:
    return home.clock.hours_since_first_midnight(np.arange(home.clock.steps + 1))
