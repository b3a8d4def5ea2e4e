"""The same weights at every step, used as they are given."""

from dataclasses import dataclass

from smarthome.homes.home import Home
from smarthome.weights.base import Schedule, Weights, WeightTable


@dataclass(frozen=True, kw_only=True)
class Constant(WeightTable, Weights):
    def schedule(self, home: Home, mean_price: float) -> Schedule:
        weights = self.vector(home)
        return lambda situation: weights
