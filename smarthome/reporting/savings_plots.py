"""The plots of `task=savings`, drawn from its saved tables."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from smarthome.evaluation.savings import NO_BATTERY, NOT_BOUGHT
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE
from smarthome.homes.home import Home
from smarthome.reporting.currency import with_currency
from smarthome.reporting.figures import COLOURS, GREY, figure
from smarthome.reporting.labels import day, in_words, label
from smarthome.reporting.savings_text import arm_name
from smarthome.reporting.summary import caveat_label
from smarthome.storage.folder import RunFolder

BLUE, RED, GREEN, _, AMBER, SKY = COLOURS[:6]
BASELINE_COLOURS = {NO_BATTERY: "#c4c4c4", NOT_BOUGHT: AMBER, "rule": GREY, "timer": SKY}
FEWEST_MONTHS_WIDE, MOST_MONTHS_AS_BARS = 5, 26
MOST_STATES_DRAWN = 4
LEGEND: Any = {"loc": "lower right", "bbox_to_anchor": (1, 0.97), "ncols": 5, "borderaxespad": 0}


def arm_colour(arm: str, controller: str) -> str:
    return BLUE if arm == controller else BASELINE_COLOURS[arm]


def draw_savings(folder: RunFolder, metrics: dict[str, Any], home: Home) -> None:
    with figure(folder, "months", (9, 3.2)) as drawing:
        _draw_months(drawing.subplots(), folder.read_table("monthly.csv"), metrics)
    week = Week(folder.read_table("week.csv"), metrics, home)
    panels = week.panels()
    with figure(folder, "week", (9, 1.4 + 1.25 * len(panels))) as drawing:
        heights = [1.8] + [1] * (len(panels) - 1)
        column = drawing.subplots(len(panels), sharex=True, height_ratios=heights)
        for axes, draw in zip(column, panels, strict=True):
            draw(axes)
        week.mark_days(column[-1])
        drawing.suptitle(week.dates + caveat_label(metrics))


def _draw_months(axes: Axes, monthly: pd.DataFrame, metrics: dict[str, Any]) -> None:
    arms = monthly.groupby("arm", sort=False)
    months = monthly.drop_duplicates("month")
    places, width = np.arange(len(months)), 0.8 / len(arms)
    for index, (arm, own) in enumerate(arms):
        style: Any = {"color": arm_colour(str(arm), metrics["agent"]), "label": arm_name(str(arm))}
        if len(months) > MOST_MONTHS_AS_BARS:
            axes.plot(places, own["total_cents"] / 100, **style)
        else:
            shift = (index - (len(arms) - 1) / 2) * width
            axes.bar(places + shift, own["total_cents"] / 100, width, **style)
    whole = pd.DatetimeIndex(months["month"]).days_in_month
    names = [
        day(month).replace(" ", "\n") + f"\n({days:.3g} of {length} days)" * (round(days) < length)
        for month, days, length in zip(months["month"], months["days"], whole, strict=True)
    ]
    every = 1 + len(months) // 14
    axes.set_xticks(places[::every], names[::every])
    axes.xaxis.grid(False)
    margin = 0.6 + max(FEWEST_MONTHS_WIDE - len(months), 0) / 2
    axes.set_xlim(-margin, places[-1] + margin)
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set_ylabel(with_currency("Monthly bill", metrics["currency"]))
    axes.legend(**LEGEND)


class Week:
    """Steps are drawn evenly and named by their local time, so a clock change folds nothing."""

    def __init__(self, table: pd.DataFrame, metrics: dict[str, Any], home: Home) -> None:
        self._home, self._currency, controller = home, metrics["currency"], metrics["agent"]
        arms = dict(list(table.groupby("arm", sort=False)))
        self._own, self._name = arms.pop(controller), arm_name(controller)
        baseline = next((arm for arm in ("rule", NO_BATTERY, NOT_BOUGHT) if arm in arms), None)
        self._baseline = (arm_name(baseline), arms[baseline]) if baseline else None
        self._edges = np.arange(len(self._own) + 1)
        self._times = pd.DatetimeIndex(self._own["time_local"])
        first, last = (day(str(time.date())) for time in self._times[[0, -1]])
        self.dates = f"{first} to {last}, local time ({metrics['timezone']})"

    def panels(self) -> list[Callable[[Axes], None]]:
        states = list(self._home.guides)
        states.sort(key=lambda state: state.partition(".")[0] not in self._home.batteries)
        panels = [self._grid, self._prices, *[self._load_and_sun] * bool(self._home.passives)]
        return [*panels, *(partial(self._state, name) for name in states[:MOST_STATES_DRAWN])]

    def mark_days(self, axes: Axes) -> None:
        dates = self._times.normalize()
        starts = np.flatnonzero(np.append(True, dates[1:] != dates[:-1]))
        noons = np.flatnonzero((self._times.hour == 12) & (self._times.minute == 0))
        axes.set_xticks([*starts, self._edges[-1]], [])
        names = [f"{time:%a} {time.day}\nnoon" for time in self._times[noons]]
        axes.set_xticks(noons, names, minor=True)
        axes.set_xlim(0, self._edges[-1])

    def _steps(self, axes: Axes, values: Any, name: str, colour: str, fill: bool = False) -> None:
        style: Any = {"alpha": 0.35, "linewidth": 0} if fill else {"baseline": None}
        axes.stairs(values, self._edges, color=colour, label=name, fill=fill, **style)

    def _name_panel(self, axes: Axes, title: str) -> None:
        axes.set_title(title, loc="left", fontsize=9, fontweight="bold")
        axes.legend(**LEGEND)

    def _grid(self, axes: Axes) -> None:
        if self._baseline:
            self._steps(axes, self._baseline[1]["net_kw"], self._baseline[0], GREY, fill=True)
        self._steps(axes, self._own["net_kw"], self._name, BLUE)
        exports = "; below zero is export" * bool(self._own["net_kw"].min() < -1e-6)
        self._name_panel(axes, f"Grid import (kW{exports})")

    def _prices(self, axes: Axes) -> None:
        self._steps(axes, self._own[IMPORT_PRICE] / 100, "Import", RED)
        if self._own[EXPORT_PRICE].any():
            self._steps(axes, self._own[EXPORT_PRICE] / 100, "Export", GREEN)
        axes.update_datalim([(0, 0)])
        self._name_panel(axes, with_currency("Price of a kWh", self._currency))

    def _load_and_sun(self, axes: Axes) -> None:
        home, own = self._home, self._own
        if home.generators:
            solar_kw = -own[[f"{name}.kw" for name in home.generators]].sum(axis=1)
            self._steps(axes, solar_kw, "Solar output", AMBER, fill=True)
        if loads := [f"{name}.kw" for name in home.passives if name not in home.generators]:
            self._steps(axes, own[loads].sum(axis=1), "Uncontrolled load", "black")
        self._name_panel(axes, "In the home (kW)")

    def _state(self, name: str, axes: Axes) -> None:
        if self._baseline and self._baseline[1][name].notna().any():
            axes.plot(self._edges[:-1], self._baseline[1][name], GREY, label=self._baseline[0])
        axes.plot(self._edges[:-1], self._own[name], BLUE, label=self._name)
        if name.endswith(("_c", "_f")):  # else a hundredth of a degree fills the panel
            axes.update_datalim([(0, self._own[name].mean() + reach) for reach in (-1, 1)])
        self._name_panel(axes, in_words(label(name)))
