"""Weights drawn afresh for each episode."""

from dataclasses import dataclass

from smarthome.homes.home import Home
from smarthome.weights.base import Schedule, Weights, normaliser


@dataclass(frozen=True, kw_only=True)
class RandomWeights(Weights):
    """U(0, 1) for each channel, scaled so that each appliance's weights sum to 1."""

    def schedule(self, home: Home, mean_price: float) -> Schedule:
        normalised = normaliser(home)
        return lambda situation: normalised(situation.tastes)
