"""A paired bootstrap: every arm meets the same resampled episodes, so their luck cancels."""

import numpy as np
from scipy.special import chdtri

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
    """`blocks` labels each episode; those with one label, such as a day, are resampled together.

    This is a multiplier bootstrap whose weights follow Student's t. Drawing from three seeds with
    replacement can never leave their range, and its "95%" interval covers three times in four.
    """

    def __init__(self, blocks: Array, resamples: int, seed: int) -> None:
        labels, self._block_of = np.unique(blocks, return_inverse=True)
        self.block_count, self._resamples, self._seed = len(labels), resamples, seed

    def means(self, values: Array, arm: int) -> Array:
        """[measures, seeds, episodes] -> [measures, 1 + resamples]: the plain mean comes first.

        Seeds are resampled too, and apart for each `arm`. NaN marks a value that is left out.
        """
        mean, shares = _shares(values)
        by_block = np.zeros((self.block_count, len(values)))
        np.add.at(by_block, self._block_of, shares.sum(1).T)
        return mean[:, None] + self._errors(by_block.T, 0) + self.seed_errors(values, arm)

    def seed_errors(self, values: Array, arm: int) -> Array:
        """The part of `means` that is the luck of the arm's seeds."""
        return self._errors(_shares(values)[1].sum(2), 1 + arm)

    def _errors(self, shares: Array, stream: int) -> Array:
        """[measures, units] -> [measures, 1 + resamples]: 0, then t times the standard error."""
        units, pairs = shares.shape[1], -(-self._resamples // 2)
        errors = np.zeros((len(shares), 1 + self._resamples))
        if units > 1:
            rng = np.random.default_rng([self._seed, stream])
            normal = np.array([shares @ rng.standard_normal(units) for _ in range(pairs)]).T
            # Evenly spread quantiles steady the far tails, on which the interval's ends rest.
            chi_square = chdtri(units - 1, (rng.permutation(pairs) + 0.5) / pairs)
            drawn = normal * np.sqrt(units / chi_square)
            errors[:, 1:] = np.hstack([drawn, -drawn])[:, : self._resamples]
        return errors


def _shares(values: Array) -> tuple[Array, Array]:
    """Each measure's mean, and what each value adds to that mean's error."""
    known = ~np.isnan(values)
    count = known.sum((1, 2))
    mean = np.nansum(values, (1, 2)) / np.where(count, count, np.nan)
    return mean, np.where(known, values - mean[:, None, None], 0) / count.clip(1)[:, None, None]


def estimate(means: Array) -> tuple[float, float, float]:
    """From a row of `PairedBootstrap.means`: the mean, and its 95% percentile interval."""
    resampled = means[1:][np.isfinite(means[1:])]
    low, high = np.percentile(resampled, [2.5, 97.5]) if len(resampled) else (np.nan, np.nan)
    return float(means[0]), float(low), float(high)
