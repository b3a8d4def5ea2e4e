"""A different household in each training episode, so that one policy learns to serve them all."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # loads its submodules on first use

from smarthome.errors import SmarthomeError
from smarthome.homes.home import Home
from smarthome.schema import Array, Settings, Share
from smarthome.weights.base import Schedule, Situation, normaliser, objective_mask

EDGE_SHARE, EDGE_POWER = 0.3, 3  # these households' tastes are raised to it, so are more extreme
INDIFFERENT_SHARE = 0.04  # of weights are all but zero
SMALLEST_TASTE = 1e-6
LOG_FACTOR_DEVIATIONS = (1.0, 1.3, 2.0)  # of what absence, a contract and a period multiply by
LOG_OWNER_DEVIATION = 0.7  # of an appliance's weights against those of the home's own costs
LONGEST_PERIOD_HOURS = 12


@dataclass(frozen=True, kw_only=True)
class WeightVariety(Settings):
    """Shares of the training episodes. The rest have random weights that stay constant."""

    own: Share  # under the run's own weights
    scheduled: Share  # under a random schedule on presence, contracts, hours and prices

    def __post_init__(self) -> None:
        if self.own + self.scheduled > 1:
            raise SmarthomeError("own and scheduled must add up to 1 or less")


class Households:
    """Draws schedules for a batch of homes, `homes` for each generator."""

    def __init__(
        self, variety: WeightVariety, home: Home, own: Schedule, mean_price: float
    ) -> None:
        self._variety, self._own, self._mean_price = variety, own, mean_price
        self._normalised, self._is_energy = normaliser(home), objective_mask(home, "energy")
        self._owner = np.unique([c.owner for c in home.channels], return_inverse=True)[1]

    def draw(self, rngs: Sequence[np.random.Generator], homes: int, copies: int = 1) -> Schedule:
        shares = np.concatenate([rng.random((homes, 14, len(self._owner))) for rng in rngs])
        return self._schedule(shares.repeat(copies, axis=0))

    def _schedule(self, shares: Array) -> Schedule:
        """From U(0, 1) draws [homes, draws, channels]."""
        tastes, cares, sizes, *factor_shares = shares[:, :6].swapaxes(0, 1)
        kind, edge, opens, length, *coins = shares[:, 6:, :1].swapaxes(0, 1)
        is_own, is_scheduled = kind < self._variety.own, kind >= 1 - self._variety.scheduled
        tastes = tastes ** np.where(edge < EDGE_SHARE, EDGE_POWER, 1) * (cares > INDIFFERENT_SHARE)
        sizes = np.exp(LOG_OWNER_DEVIATION * scipy.special.ndtri(sizes))[:, self._owner]
        *varies, follows_price = (is_scheduled & (coin < 0.5) for coin in coins)
        when_away, when_metered, in_period = (
            np.exp(deviation * scipy.special.ndtri(share) * active)
            for deviation, share, active in zip(
                LOG_FACTOR_DEVIATIONS, factor_shares, varies, strict=True
            )
        )

        def weights(situation: Situation) -> Array:
            since_opening = (_column(situation.hour) - np.floor(24 * opens)) % 24
            is_open = since_opening < np.ceil(LONGEST_PERIOD_HOURS * length)
            drawn = tastes * np.where(is_open, in_period, 1.0)
            drawn *= np.where(_column(situation.metered), when_metered, 1.0)
            if situation.away is not None:
                drawn *= np.where(_column(situation.away), when_away, 1.0)
            if situation.price is not None and self._mean_price > 0:
                dearness = _column(np.maximum(situation.price, 0)) / self._mean_price
                drawn *= np.where(follows_price & self._is_energy, dearness, 1.0)
            drawn = sizes * self._normalised(drawn + SMALLEST_TASTE)
            return np.where(is_own, self._own(situation), drawn)

        return weights


def _column(values: Array | float) -> Array:
    return np.reshape(values, (-1, 1))
