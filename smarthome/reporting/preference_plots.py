"""Figures about preferences, each drawn from a saved table."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from smarthome.reporting.figures import COLOURS, GREY, figure
from smarthome.reporting.labels import in_words
from smarthome.storage.folder import RunFolder

MOST_COLUMNS = 3
MOST_SEEDS_NAMED = 5


def draw_front(folder: RunFolder, title: str, cost_unit: str, exact: str, against: str) -> None:
    front, volumes = folder.read_table("front.csv"), folder.read_table("hypervolume.csv")
    shares = dict(zip(volumes["policy"], volumes.get("of_exact_pct", []), strict=False))
    with figure(folder, "front", (7.0, 4.2)) as drawing:
        axes = drawing.subplots()
        for index, (name, rows) in enumerate(front.groupby("policy", sort=False)):
            style: dict[str, Any] = {"marker": "o", "markersize": 3.5, "linewidth": 0.8}
            if name == exact:
                style = {"color": "black", "marker": "x", "markersize": 4, "label": "exact front"}
            elif index < MOST_SEEDS_NAMED:
                share = f": {shares[name]:.1f}% of its hypervolume" if shares else ""
                style["label"] = f"{name}{share}"
            axes.plot(rows["cost"], rows["discomfort"], **style)
        if against == "comfort":
            _logarithmic(axes, "y", linear_below=1)
        axes.set(xlabel=f"Energy cost of an episode ({cost_unit})", title=title)
        penalty = "Discomfort" if against == "comfort" else in_words(against)
        axes.set_ylabel(f"{penalty} of an episode (unweighted penalty)")
        axes.legend()


def draw_response(folder: RunFolder, title: str) -> None:
    by_objective = folder.read_table("response.csv").groupby("objective", sort=False)
    with figure(folder, "response", _size(len(by_objective))) as drawing:
        drawing.suptitle(f"{title}: a line for each seed")
        drawing.supxlabel("The objective's own weight (all others are 1)", fontsize=9)
        drawing.supylabel("Its unweighted penalty in an episode", fontsize=9)
        for axes, (objective, rows) in zip(
            _panels(drawing, len(by_objective)), by_objective, strict=True
        ):
            for _, line in rows.groupby("policy", sort=False):
                axes.plot(line["weight"], line["penalty"], marker=".")
            axes.set_title(objective)
            _logarithmic(axes, "x")


def draw_votes(folder: RunFolder, title: str, unit: str) -> None:
    by_appliance = folder.read_table("votes.csv").groupby("appliance", sort=False)
    with figure(folder, "votes", _size(len(by_appliance), height=3.4)) as drawing:
        drawing.suptitle(title)
        drawing.supylabel(f"Vote ({unit})", fontsize=9)
        for axes, (name, rows) in zip(
            _panels(drawing, len(by_appliance)), by_appliance, strict=True
        ):
            votes = rows.pivot_table("vote", "setting", "advisor", sort=False)
            stacked = votes.cumsum(axis=1)
            for advisor in votes:
                bottom = stacked[advisor] - votes[advisor]
                axes.bar(votes.index, votes[advisor], bottom=bottom, label=advisor)
            chosen = rows.loc[rows["chosen"], "setting"].iloc[0]
            top = votes.loc[chosen].sum()
            axes.plot(chosen, top, "v", color="black", label="chosen", clip_on=False)
            axes.set(xlabel="Setting", title=name, ylim=(0, 1.5 * top or 1))
            axes.locator_params("x", integer=True)
            axes.legend(ncols=2, loc="upper center", fontsize=7)


def draw_fitted(folder: RunFolder, title: str, hidden: dict[str, float] | None) -> None:
    table = folder.read_table("weights.csv")
    reach = [table["weight"] - table["ci95_low"], table["ci95_high"] - table["weight"]]
    with figure(folder, "weights", (7.0, 1.6 + 0.3 * len(table))) as drawing:
        axes = drawing.subplots()
        label = "fitted, with 95% interval"
        axes.errorbar(table["weight"], table["objective"], xerr=reach, fmt="o", label=label)
        if hidden:
            logs = np.log(table["objective"].map(hidden))
            truth = np.exp(logs - logs.mean())
            axes.plot(truth, table["objective"], "x", color=COLOURS[1], label="hidden")
        axes.set(xlabel="Weight (the geometric mean is 1)", title=title)
        _logarithmic(axes, "x")
        axes.invert_yaxis()
        drawing.legend(loc="outside lower center", ncols=2)


def draw_arms(folder: RunFolder, title: str) -> None:
    """Regret under each of the random weights, and each unweighted objective, arm by arm."""
    episodes = folder.read_table("random_weights.csv")
    arms = episodes.groupby("arm", sort=False)
    with figure(folder, "regret", (7.5, 1.4 + 0.3 * len(arms)), pdf=True) as drawing:
        axes = drawing.subplots()
        _boxes(axes, {str(name): rows["regret_pct"].dropna() for name, rows in arms}, named=True)
        _logarithmic(axes, "x", linear_below=1)
        axes.set(xlabel="Regret (%), over weights and seeds", title=title)
    rewards = [name for name in episodes if name.startswith("reward.")]
    size = _size(len(rewards), height=0.9 + 0.2 * len(arms))
    with figure(folder, "objectives", size, pdf=True) as drawing:
        drawing.suptitle(title)
        drawing.supxlabel("Unweighted penalty in an episode", fontsize=9)
        for index, axes in enumerate(_panels(drawing, len(rewards))):
            penalties = {str(name): -rows[rewards[index]] for name, rows in arms}
            _boxes(axes, penalties, named=index % MOST_COLUMNS == 0)
            axes.set_title(rewards[index].removeprefix("reward."))
            if not rewards[index].endswith(".energy"):
                _logarithmic(axes, "x", linear_below=10)


def _logarithmic(axes: Any, name: str, linear_below: float | None = None) -> None:
    scale = {"value": "symlog", "linthresh": linear_below} if linear_below else {"value": "log"}
    getattr(axes, f"set_{name}scale")(**scale)
    if linear_below:
        getattr(axes, f"{name}axis").set_major_formatter(EngFormatter(sep=""))
    axes.autoscale(axis=name)


def _boxes(axes: Any, samples: dict[str, Any], named: bool) -> None:
    axes.boxplot(
        list(samples.values()),
        tick_labels=list(samples) if named else [""] * len(samples),
        orientation="horizontal",
        medianprops={"color": COLOURS[1]},
        flierprops={"marker": ".", "markersize": 3, "markeredgecolor": GREY},
    )
    axes.invert_yaxis()


def _size(panels: int, height: float = 2.2) -> tuple[float, float]:
    return 9.0 if panels > 2 else 7.5, 0.6 + height * math.ceil(panels / MOST_COLUMNS)


def _panels(drawing: Figure, count: int) -> list[Any]:
    rows, columns = math.ceil(count / MOST_COLUMNS), min(count, MOST_COLUMNS)
    return [drawing.add_subplot(rows, columns, index + 1) for index in range(count)]
