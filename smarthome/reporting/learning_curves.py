"""`curves.csv` and its plot: how a comparison's learners improve, by steps and by seconds."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from smarthome.evaluation.statistics import mean_interval
from smarthome.reporting.figures import GREY, figure
from smarthome.storage.folder import METRICS, RunFolder

CURVES, PROBES = "curves.csv", "probes.csv"
MOST_POINTS = 40
Y_LABELS = {
    "held out": "Return on held-out episodes",
    "training": "Return of training episodes, with exploration",
}


def save_curves(folder: RunFolder, runs: Mapping[str, RunFolder]) -> None:
    """`runs` are where the arms trained. All get the same kind of curve, so that they compare."""
    probed = all(run.has(PROBES) for run in runs.values())
    if curves := {name: _curve(run, probed) for name, run in runs.items()}:
        table = pd.concat(curves, names=["arm"]).reset_index("arm")
        folder.write_table(CURVES, table.assign(scored_on="held out" if probed else "training"))


def _curve(run: RunFolder, probed: bool) -> pd.DataFrame:
    """Steps and seconds are those of one seed. Many rounds are averaged into fewer points."""
    effort, table = (
        run.read_json(METRICS)["train"],
        run.read_table(PROBES if probed else "training.csv"),
    )
    by_round = table.pivot(index="episode", columns="seed", values="return").reset_index()
    rounds, seeds = len(by_round), table["seed"].nunique()
    points = by_round.groupby(np.arange(rounds) * min(rounds, MOST_POINTS) // rounds)
    episode, returns = points["episode"].max(), points.mean().drop(columns="episode").to_numpy()
    clock = effort.get("seconds_by_episode", [(0, 0), (effort["episodes"], effort["seconds"])])
    ends = [mean_interval(row) if seeds > 1 else (np.nan, np.nan) for row in returns]
    return pd.DataFrame(
        {
            "seeds": seeds,
            "episode": episode,
            "env_steps": episode * effort["env_steps"] // (effort["episodes"] * seeds),
            "seconds": np.interp(episode, *np.transpose(clock)) / seeds,
            "return": returns.mean(1),
            **dict(zip(("return_low", "return_high"), np.transpose(ends), strict=True)),
        }
    )


def draw_learning_curves(
    folder: RunFolder, comparison: pd.DataFrame, colours: Mapping[str, str], heading: str
) -> None:
    """Arms that do not train are level lines, where the curves are on the same episodes."""
    curves = folder.read_table(CURVES).assign(arm=folder.read_table(CURVES, as_text=True)["arm"])
    scored_on = curves["scored_on"].iloc[0]
    levels = comparison[~comparison["arm"].isin(curves["arm"])].set_index("arm")["return"]
    levels = levels if scored_on == "held out" else levels[:0]
    with figure(folder, "curves", (10, 4.2), pdf=True) as drawing:
        panels = drawing.subplots(1, 2, sharey=True)
        for axes, x in zip(panels, ("env_steps", "seconds"), strict=True):
            lines = {
                name: axes.axhline(level, color=colours.get(name, GREY), linestyle="--")
                for name, level in levels.items()
            } | {
                name: _draw_curve(axes, own, x, colours[name])
                for name, own in curves.groupby("arm", sort=False)
            }
        panels[0].xaxis.set_major_formatter("{x:,.0f}")
        panels[0].locator_params("x", nbins=5)
        panels[0].set(xlabel="Environment steps of a seed", ylabel=Y_LABELS[scored_on])
        panels[1].set(xlabel="Seconds of training, over the number of seeds")
        _frame(panels[0], curves, levels)
        drawing.legend(list(lines.values()), list(lines), loc="outside right center")
        bands = ", with 95% intervals over seeds" if curves["seeds"].max() > 1 else " of one seed"
        drawing.suptitle(f"{heading}\nLearning curves{bands}", wrap=True)


def _draw_curve(axes: Axes, curve: pd.DataFrame, x: str, colour: str) -> Any:
    ends = curve["return_low"], curve["return_high"]
    axes.fill_between(curve[x], *ends, color=colour, alpha=0.15, linewidth=0)
    return axes.plot(curve[x], curve["return"], color=colour, marker=".", markersize=4)[0]


def _frame(axes: Axes, curves: pd.DataFrame, levels: pd.Series) -> None:
    """An untrained policy can be a hundred times worse than a trained one: it lies off the axis."""
    late = curves["episode"] >= curves.groupby("arm")["episode"].transform("max") / 2
    low, high = (end([*curves["return"][late], *levels]) for end in (min, max))
    high = max(high, curves["return"].max())
    if spread := max(high - low, 0.1 * abs(high)):
        axes.set_ylim(low - spread, high + spread / 3)
