"""Constant weights that differ by episode, so that many can be tried in one batch."""

from dataclasses import dataclass, replace

import numpy as np

from smarthome.homes.episodes import Episodes
from smarthome.homes.home import Home
from smarthome.schema import Array
from smarthome.weights.base import Schedule, Weights


@dataclass(frozen=True, kw_only=True)
class Given(Weights):
    """An episode's tastes are its weights, as they stand."""

    def schedule(self, home: Home, mean_price: float) -> Schedule:
        return lambda situation: situation.tastes


def under_each(weights: Array, episodes: Episodes) -> Episodes:
    """All the episodes under the first of `weights` [cases, channels], then under the next."""
    repeated = episodes.take(np.tile(np.arange(len(episodes)), len(weights)))
    return replace(repeated, tastes=weights.repeat(len(episodes), axis=0).T)
