"""Potentials that pay for stored energy and finished work when it is done, not hours later.

Adding a potential's change to the reward leaves the best policy as it is (Ng, Harada and Russell,
1999). It may use the true prices, since only training sees it.
"""

import numpy as np

from smarthome.homes.appliances.air_conditioner import AirConditioner
from smarthome.homes.appliances.base import Appliance, State
from smarthome.homes.appliances.battery import Battery
from smarthome.homes.appliances.deferrable import DeferrableLoad
from smarthome.homes.clock import Clock, steps_left
from smarthome.homes.derived import IMPORT_PRICE
from smarthome.homes.episodes import Episodes
from smarthome.homes.home import HOME, Home
from smarthome.homes.settlement import StoredEnergy
from smarthome.schema import Array

SPIKE_RATIO = 1.3  # to the median price; a flexible load avoids steps that are dearer


def potentials(home: Home, episodes: Episodes, states: dict[str, State]) -> Array:
    """[steps + 1, episodes, channels], in the energy channels."""
    steps = home.clock.steps
    cents = np.zeros((steps + 1, len(episodes), len(home.channels)))
    if home.tariff.billing == "flat":
        return cents
    price = episodes.signals[IMPORT_PRICE][:steps]
    usual = np.minimum(price, SPIKE_RATIO * np.median(np.abs(price), axis=0))
    mean_to_end = usual[::-1].cumsum(0)[::-1] / np.arange(steps, 0, -1)[:, None]
    mean_to_end = np.vstack([mean_to_end, mean_to_end[-1]])
    now = StoredEnergy(home, episodes).now
    for name, appliance in home.appliances.items():
        channel = home.channel_index[HOME if home.tariff.billing == "net" else name, "energy"]
        if home.clock.carries_over:  # as in the settlement, since no edge may matter
            cents[..., channel] += appliance.held_kwh(states[name], now) * usual.mean(0)
        else:
            cents[..., channel] += _worth_cents(appliance, states[name], mean_to_end, home.clock)
    return cents


def _worth_cents(appliance: Appliance, state: State, price: Array, clock: Clock) -> Array | float:
    if isinstance(appliance, DeferrableLoad):
        job_kwh, done_steps = appliance.job_kw(clock) * clock.step_hours, state["done_steps"]
        to_do_kwh = np.append(job_kwh[::-1].cumsum()[::-1], 0)[done_steps]
        open_steps = np.array(steps_left(appliance.window, clock)[: clock.steps + 1])[:, None]
        to_do_steps = len(job_kwh) - done_steps
        lost_steps = np.maximum(to_do_steps - open_steps, 0)
        doable_cents = np.minimum(to_do_kwh * price / np.maximum(to_do_steps, 1), appliance.penalty)
        cents = appliance.penalty * lost_steps + doable_cents * (to_do_steps - lost_steps)
        return -cents * (open_steps > 0)
    if isinstance(appliance, Battery):
        return (state["stored_kwh"] - appliance.reserve_share * appliance.start_kwh) * price
    if isinstance(appliance, AirConditioner):
        f_per_kwh = appliance.cooling_f_per_kw / appliance.time_constant_hours
        return (appliance.band_f[1] - state["indoor_f"]) / f_per_kwh * price
    return 0.0
