"""The thesis's weights: comfort matters less in an empty home, and a contract most of all."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from smarthome.homes.home import Home
from smarthome.schema import Array, NonNegative
from smarthome.weights.base import (
    Schedule,
    Situation,
    Weights,
    WeightTable,
    normaliser,
    objective_mask,
)


@dataclass(frozen=True, kw_only=True)
class PresenceContract(WeightTable, Weights):
    """After the two replacements, each appliance's weights are scaled to sum to 1."""

    away_comfort: NonNegative
    metered_contract: NonNegative

    reads: ClassVar[tuple[str, ...]] = ("away", "metered")

    def unscaled_cases(self, home: Home) -> Array:
        """[4, channels]: at home or away, outside and then inside a contract."""
        rooms = [name for name, appliance in home.appliances.items() if appliance.conditions_rooms]
        room_comfort = objective_mask(home, "comfort") & [c.owner in rooms for c in home.channels]
        cases = np.tile(self.vector(home), (4, 1))
        cases[1::2, room_comfort] = self.away_comfort
        cases[2:, objective_mask(home, "contract")] = self.metered_contract
        return cases

    def schedule(self, home: Home, mean_price: float) -> Schedule:
        return pick_case(normaliser(home)(self.unscaled_cases(home)))


def pick_case(cases: Array) -> Callable[[Situation], Array]:
    by_channel = np.ascontiguousarray(cases.T)  # as the simulator lays out its rewards

    def weights(situation: Situation) -> Array:
        away = 0 if situation.away is None else situation.away
        return by_channel.take(2 * situation.metered + away, axis=1).T

    return weights
