"""From the episode table to the figures in `metrics.json`."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from smarthome.evaluation.bootstrap import PairedBootstrap, day_blocks, estimate

NOT_MEASURES = ("seed", "episode", "start_utc", "return", "optimal_return")
RESAMPLES = 1000
SMALLEST_REGRET_BASE = 0.01  # of the mean size of the optimal returns


def mean_interval(samples: ArrayLike) -> tuple[float, float]:
    """Student's 95% interval of the mean. One sample gives itself at both ends."""
    values = np.asarray(samples, dtype=float)
    mean, count = float(values.mean()), len(values)
    if count < 2:
        return mean, mean
    half_width = float(stdtrit(count - 1, 0.975) * values.std(ddof=1) / np.sqrt(count))
    return mean - half_width, mean + half_width


def regret(returns: ArrayLike, optimal_returns: ArrayLike) -> dict[str, float | None]:
    """Both means are taken on the episodes that have an optimum."""
    optimal = np.asarray(optimal_returns, dtype=float)
    known = ~np.isnan(optimal)
    if not known.any():
        return {"optimal_return": None, "regret": None, "regret_pct": None}
    best = float(optimal[known].mean())
    gap = best - float(np.asarray(returns)[known].mean())
    near_zero = abs(best) <= max(1e-6, SMALLEST_REGRET_BASE * np.abs(optimal[known]).mean())
    percent = None if near_zero else 100 * gap / abs(best)
    return {"optimal_return": best, "regret": gap, "regret_pct": percent}


def summarise(episodes: pd.DataFrame, one_span: bool = False) -> dict[str, Any]:
    """Means over seeds. The interval is over seeds if there are several, else over episodes.

    The episodes of `one_span` are its days, which are resampled in blocks.
    """
    returns = episodes["return"].to_numpy()
    by_seed = returns.reshape(episodes["seed"].nunique(), -1)
    several = len(by_seed) > 1
    optimal = episodes.get("optimal_return", np.full(len(returns), np.nan))
    measures = {name: episodes[name].mean() for name in episodes if name not in NOT_MEASURES}
    interval, over = mean_interval(returns), "episodes"
    if several:
        interval, over = mean_interval(by_seed.mean(1)), "seeds"
    elif one_span:
        resampled = PairedBootstrap(day_blocks(len(returns)), RESAMPLES, seed=0)
        interval, over = estimate(resampled.means(by_seed[None], 0)[0])[1:], "blocks of days"
    if one_span:
        measures["days"] = by_seed.shape[1]
    if one_span and "cost_cents" in measures:
        measures["bill_cents"] = measures["cost_cents"] * measures["days"]
    return {
        "episodes": by_seed.shape[1],
        "seeds": len(by_seed),
        "return_mean": float(returns.mean()),
        "return_ci95": list(interval),
        "return_ci95_over": over,
        "return_by_seed": by_seed.mean(1).tolist(),
        **regret(returns, optimal),
        "optimum_episodes": int(np.isfinite(optimal).sum()) // len(by_seed),
        **{name: None if np.isnan(mean) else float(mean) for name, mean in measures.items()},
    }
