"""A paired bootstrap: every arm meets the same resampled episodes, so their luck cancels."""

import numpy as np

from smarthome.schema import Array

LONGEST_BLOCK_DAYS = 7
FEWEST_BLOCKS = 8


def day_blocks(days: int) -> Array:
    """A label for each day of a span. Neighbouring days share their weather and stored energy, so
    they are resampled together: by the week, or in shorter blocks if the weeks would be too few.
    """
    blocks = min(max(days // LONGEST_BLOCK_DAYS, FEWEST_BLOCKS), days)
    return np.arange(days) * blocks // days


class PairedBootstrap:
    """`blocks` labels each episode; those with one label, such as a day, are resampled together."""

    def __init__(self, blocks: Array, resamples: int, seed: int) -> None:
        labels, self._block_of = np.unique(blocks, return_inverse=True)
        self.block_count, self._resamples, self._seed = len(labels), resamples, seed

    def means(self, values: Array, arm: int) -> Array:
        """[measures, seeds, episodes] -> [measures, 1 + resamples]: the plain mean comes first.

        Seeds are resampled too, and apart for each `arm`. NaN marks a value that is left out.
        """
        known = ~np.isnan(values)
        by_block = np.zeros((self.block_count, 2, *values.shape[:2]))
        totals = np.array([np.where(known, values, 0), known])
        np.add.at(by_block, self._block_of, np.moveaxis(totals, -1, 0))
        blocks = np.random.default_rng([self._seed, 0])
        seeds = np.random.default_rng([self._seed, 1 + arm])
        sums = [by_block.sum((0, 3))]
        for _ in range(self._resamples):
            drawn = np.tensordot(_counts(blocks, self.block_count), by_block, 1)
            sums.append(drawn @ _counts(seeds, values.shape[1]))
        total, count = np.moveaxis(np.array(sums), 0, -1)
        return np.divide(total, count, out=np.full_like(total, np.nan), where=count > 0)


def _counts(rng: np.random.Generator, size: int) -> Array:
    """How often each of `size` things is drawn in `size` draws."""
    return np.bincount(rng.integers(size, size=size), minlength=size).astype(float)


def estimate(means: Array) -> tuple[float, float, float]:
    """From a row of `PairedBootstrap.means`: the mean, and its 95% percentile interval."""
    resampled = means[1:][np.isfinite(means[1:])]
    low, high = np.percentile(resampled, [2.5, 97.5]) if len(resampled) else (np.nan, np.nan)
    return float(means[0]), float(low), float(high)
