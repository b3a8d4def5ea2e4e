"""Two summaries that one bad seed cannot move (Agarwal and others, 2021), with 95% intervals.

Returns are [seeds, episodes], and `arm` numbers an arm's seeds as in `PairedBootstrap.means`.
"""

import numpy as np
from scipy.stats import rankdata, trim_mean

from smarthome.evaluation.bootstrap import PairedBootstrap, estimate
from smarthome.schema import Array

IQM_SPREAD = 1.093  # the standard error of an interquartile mean of normal values, over the mean's
Z_SQUARED = 1.96**2


def interquartile_mean(returns: Array, bootstrap: PairedBootstrap, arm: int) -> Array:
    """The mean of the middle half of all the returns, as a row of `PairedBootstrap.means`."""
    # Its error is that of the mean of the returns clipped to their quartiles, over the share kept.
    influence = 2 * returns.clip(*np.quantile(returns, [0.25, 0.75])).mean(0)
    of_episodes = bootstrap.means(influence[None, None], arm)[0] - influence.mean()
    of_seeds = bootstrap.seed_errors(trim_mean(returns, 0.25, axis=1)[None, :, None], arm)[0]
    return trim_mean(returns, 0.25, axis=None) + of_episodes + IQM_SPREAD * of_seeds


def probability_of_improvement(
    returns: Array, others: Array, bootstrap: PairedBootstrap, arms: tuple[int, int]
) -> tuple[float, float, float]:
    """That a seed of one arm beats a seed of the other on the same episode; a tie counts half.

    A few seeds may all win by luck, and resampling them would then show no doubt at all. So the
    seeds' part of the interval is what the probability becomes when all the returns are moved to
    either end of the interval of the seeds' luck.
    """
    wins = _wins(returns, others)
    chance, low, high = estimate(bootstrap.means(wins[None, None], arms[0])[0])
    by_episodes = _wilson(chance, (high - low) / 2, bootstrap.block_count)
    ours, theirs = (
        bootstrap.seed_errors(values[None], arm)[0]
        for values, arm in zip((returns, others), arms, strict=True)
    )
    by_seeds = [_wins(returns + luck, others).mean() for luck in estimate(ours - theirs)[1:]]
    below, above = np.hypot(by_episodes - chance, np.subtract(by_seeds, chance))
    return chance, max(chance - below, 0.0), min(chance + above, 1.0)


def _wins(returns: Array, others: Array) -> Array:
    """For each episode, Mann and Whitney's share of the pairs of seeds."""
    count = len(returns)
    ranks = rankdata(np.vstack([returns, others]), axis=0)[:count]
    wins: Array = (ranks.mean(0) - (count + 1) / 2) / len(others)
    return wins


def _wilson(share: float, half_width: float, blocks: int) -> Array:
    """Wilson's interval, for the number of trials at which Wald's would have this half width."""
    variance = share * (1 - share)
    k = half_width**2 / variance if variance else Z_SQUARED / blocks
    ends: Array = share + k / 2 + np.array([-1, 1]) * np.sqrt(k * variance + k**2 / 4)
    return ends / (1 + k)
