"""How energy turns into money and rewards."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from smarthome.schema import Array, NonNegative, Positive, Settings, Share


@dataclass(frozen=True, kw_only=True)
class Tariff(Settings):
    """`billing` says what the `energy` objective is.

    flat: each appliance pays `penalty_per_kwh`, whatever the price.
    appliance: each appliance pays the import price for what it draws, and earns it on delivery.
    net: the home pays one bill for what crosses its meter.
    """

    billing: Literal["flat", "appliance", "net"] = "net"
    penalty_per_kwh: NonNegative = 1.0
    import_fee_cents_per_kwh: NonNegative = 0.0  # network charges and taxes, on top of the price
    export_share: Share = 1.0  # of the price
    export_cents_per_kwh: NonNegative = 0.0  # on top of that share
    peak_cents_per_kw: NonNegative = 0.0  # on the highest import of an episode
    limit_kw: Positive | None = None
    known_price_hours: Positive = 12.0  # how far ahead a controller knows the true price

    def import_price(self, price: Array) -> Array:
        return price + self.import_fee_cents_per_kwh

    def export_price(self, price: Array) -> Array:
        return price * self.export_share + self.export_cents_per_kwh

    def bill_cents(self, net_kwh: Array, price: Array) -> Array:
        return net_kwh * np.where(net_kwh > 0, self.import_price(price), self.export_price(price))

    def appliance_rate(self, price: Array | None) -> Array | float:
        """What one kWh takes from an appliance's own `energy` objective."""
        if self.billing == "flat":
            return self.penalty_per_kwh
        assert price is not None
        return self.import_price(price)
