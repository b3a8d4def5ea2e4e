"""What a transfer is worth, from the learning curves of both arms, and how to draw them."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from smarthome.evaluation.statistics import mean_interval
from smarthome.schema import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GAINS = {
    "jumpstart": "Jumpstart",
    "final_gain": "Final gain",
    "time_to_threshold_pct": "Time to threshold (% of training)",
}


def gains(scratch: pd.DataFrame, transfer: pd.DataFrame) -> pd.DataFrame:
    """One row for each trial, from two `probes` tables.

    The threshold is scratch's mean final return. A trial that never reaches it counts as 100%.
    """
    alone, helped = (
        probes.pivot(index="episode", columns="seed", values="return")
        for probes in (scratch, transfer)
    )
    threshold, episodes = alone.iloc[-1].mean(), helped.index.to_numpy()
    scratch_pct, transfer_pct = (
        [100 * share_to_reach(episodes, arm[seed].to_numpy(), threshold) for seed in arm]
        for arm in (alone, helped)
    )
    columns = {
        "jumpstart": helped.iloc[0] - alone.iloc[0],
        "final_gain": helped.iloc[-1] - alone.iloc[-1],
        "time_to_threshold_pct": transfer_pct,
        "scratch_time_to_threshold_pct": scratch_pct,
        "reached": helped.max() >= threshold,
        "scratch_final": alone.iloc[-1],
        "transfer_start": helped.iloc[0],
        "transfer_final": helped.iloc[-1],
    }
    return pd.DataFrame(columns).reset_index()


def share_to_reach(episodes: Array, returns: Array, threshold: float) -> float:
    """Of the whole training, until the line through the probes first meets the threshold."""
    reached = returns >= threshold
    if reached[0] or not reached.any():
        return float(not reached[0])
    pair = slice(reached.argmax() - 1, reached.argmax() + 1)
    return float(np.interp(threshold, returns[pair], episodes[pair]) / episodes[-1])


def summarise_gains(trials: pd.DataFrame) -> dict[str, Any]:
    """Means, with 95% intervals over the trials."""
    summary: dict[str, Any] = {"trials": len(trials), "reached": int(trials["reached"].sum())}
    for name in GAINS:
        ends = np.array(mean_interval(trials[name]))
        ends = ends.clip(0, 100) if name.endswith("_pct") else ends
        summary |= {name: float(trials[name].mean()), f"{name}_ci95": ends.tolist()}
    return summary


def stacked(tables: dict[str, pd.DataFrame], column: str) -> pd.DataFrame:
    """The tables one below the other, each with its name in `column`."""
    return pd.concat(tables, names=[column]).reset_index(column).reset_index(drop=True)


def draw_curves(axes: "Axes", curves: pd.DataFrame, unit: str = "Return") -> None:
    """Each `arm`'s mean and standard deviation over trials.

    An untrained policy can be a hundred times worse than a trained one, so it may lie off the axis.
    """
    for arm, rows in curves.groupby("arm", sort=False):
        returns = rows.groupby("episode")["return"]
        mean, spread = returns.mean(), returns.std().fillna(0)
        axes.plot(mean.index, mean, label=arm, marker=".")
        axes.fill_between(mean.index, mean - spread, mean + spread, alpha=0.2, linewidth=0)
    means = curves.groupby(["arm", "episode"])["return"].mean()
    trained = means[means.index.get_level_values("episode") > 0]
    low, high = trained.min(), means.max()
    if high > low:
        axes.set_ylim(low - 0.4 * (high - low), high + 0.25 * (high - low))
    axes.set(xlabel="Training episodes", ylabel=unit)
