"""The thesis's weights, with the energy weight following the price."""

from dataclasses import dataclass

import numpy as np

from smarthome.errors import SmarthomeError
from smarthome.homes.home import Home
from smarthome.schema import Array
from smarthome.weights.base import Schedule, Situation, normaliser, objective_mask
from smarthome.weights.presence_contract import PresenceContract, pick_case


@dataclass(frozen=True, kw_only=True)
class TimeOfUse(PresenceContract):
    """Each energy weight is first multiplied by max(price, 0) / the training days' mean price."""

    reads = ("away", "metered", "price")

    def schedule(self, home: Home, mean_price: float) -> Schedule:
        if not home.priced:
            raise SmarthomeError(
                "weights=time_of_use needs prices: add prices=file, prices=hourly or "
                "prices=synthetic"
            )
        if mean_price <= 0:
            raise SmarthomeError(
                f"weights=time_of_use needs a mean price above 0, not {mean_price:.3g}"
            )
        unscaled, normalised = pick_case(self.unscaled_cases(home)), normaliser(home)
        energy = objective_mask(home, "energy")

        def weights(situation: Situation) -> Array:
            assert situation.price is not None
            dearness = np.maximum(situation.price, 0)[..., None] / mean_price
            return normalised(unscaled(situation) * np.where(energy, dearness, 1.0))

        return weights
