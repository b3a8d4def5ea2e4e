"""Potentials that pay for stored energy and finished work when it is done, not hours later.

Adding a potential's change to the reward leaves the best policy as it is (Ng, Harada and Russell,
1999). It may use the true prices, since only training sees it.
"""

import numpy as np

from smarthome.agents.learning.credit import energy_channels
from smarthome.homes.appliances.base import State
from smarthome.homes.derived import IMPORT_PRICE
from smarthome.homes.episodes import Episodes
from smarthome.homes.home import Home
from smarthome.schema import Array

SPIKE_RATIO = 1.3  # to the median price; a flexible load avoids steps that are dearer


def potentials(home: Home, episodes: Episodes, states: dict[str, State]) -> Array:
    """[steps + 1, episodes, channels], in the energy channels of separate episodes."""
    steps = home.clock.steps
    cents = np.zeros((steps + 1, len(episodes), len(home.channels)))
    if home.tariff.billing == "flat":
        return cents
    price = episodes.signals[IMPORT_PRICE][:steps]
    usual = np.minimum(price, SPIKE_RATIO * np.median(np.abs(price), axis=0))
    mean_to_end = usual[::-1].cumsum(0)[::-1] / np.arange(steps, 0, -1)[:, None]
    mean_to_end = np.vstack([mean_to_end, mean_to_end[-1]])
    for (name, appliance), channel in zip(
        home.appliances.items(), energy_channels(home), strict=True
    ):
        cents[..., channel] += appliance.potential_cents(states[name], mean_to_end, home.clock)
    return cents
