"""What each appliance is credited with in training. No reported return holds any of it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from smarthome.homes.appliances.base import LOCAL_MINUTE, State
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE, appliance_rate
from smarthome.homes.episodes import Episodes
from smarthome.homes.grid import CARBON
from smarthome.homes.home import HOME, Home
from smarthome.homes.outlook_sensors import draw_price, export_worth
from smarthome.homes.settlement import StoredEnergy
from smarthome.homes.simulator import Transition, feeder_for, meter_for
from smarthome.schema import Array

# A higher peak is paid for once and is of use all month, of which a window sees little.
MONTHLY_PEAK_SHARE = 0.1
CHEAP_SHARE = 0.25  # of a window's steps
BILLED_ON = (LOCAL_MINUTE, IMPORT_PRICE, EXPORT_PRICE)


def shared_channels(home: Home) -> list[int]:
    return [index for index, channel in enumerate(home.channels) if channel.owner == HOME]


def energy_channels(home: Home) -> list[int]:
    """The channel in which each appliance's energy is paid for."""
    payers = [HOME if home.tariff.billing == "net" else name for name in home.appliances]
    return [home.channel_index[payer, "energy"] for payer in payers]


class MarginalBill:
    """Difference rewards (Wolpert and Tumer, 2001): the bill, less the bill without an appliance.

    Loads are billed as if there were no battery, which would hide their cost by covering them.
    Net metering's credit outlasts a window, so it is valued as `mpc` values it: an import always
    has its price, and an export only while the home has imports left for it to cancel.
    """

    def __init__(self, home: Home, episodes: Episodes) -> None:
        self._home, self._signals = home, episodes.signals
        self._is_battery = np.array([name in home.batteries for name in home.appliances])
        # One meter for the home without each appliance, then without batteries, then as it is.
        read = {key: self._signals[key] for key in BILLED_ON}
        copies = np.tile(np.arange(len(episodes)), len(home.appliances) + 2)
        billed = replace(episodes, signals=read, starts={}, chances={}).take(copies)
        self._meter = meter_for(home, billed, itemise=False)
        self._feeder = feeder_for(home, billed) if home.grid.objectives else None
        self._objectives = [home.channels[c].objective for c in shared_channels(home)]
        self._peak_share = MONTHLY_PEAK_SHARE if home.tariff.demand_charges else 1.0

    def rewards(self, step: int, transition: Transition) -> Array:
        """[homes, appliances, shared channels]. Call it once for each step, in order."""
        hours, kwh = self._home.clock.step_hours, transition.kwh.T
        whole_kwh = transition.net_kwh - transition.curtailed_kwh
        loads_kwh = whole_kwh - kwh[self._is_battery].sum(0)
        without_kwh = np.where(self._is_battery[:, None], whole_kwh, loads_kwh) - kwh
        net_kwh = np.vstack([without_kwh, loads_kwh, whole_kwh])
        solar_kwh = np.zeros(net_kwh.shape)
        if "solar_kw" in self._signals:
            solar_kwh += self._signals["solar_kw"][step] * hours
        if "export_room_kw" in self._signals:
            room_kwh = self._signals["export_room_kw"][step] * hours
            kept_kwh = np.maximum(net_kwh, -room_kwh)
            net_kwh, solar_kwh = kept_kwh, np.maximum(solar_kwh - kept_kwh + net_kwh, 0)
        netted = self._netted_cents(step, net_kwh) if self._home.tariff.net_metering else None
        energy, demand = self._meter.charge(step, net_kwh.ravel(), solar_kwh.ravel())
        energy = energy if netted is None else netted.ravel()
        parts = {"energy": energy, "peak": demand * self._peak_share}
        if self._feeder:
            carbon = self._signals[CARBON][step] if CARBON in self._signals else 0.0
            parts |= self._feeder.charge(step, net_kwh.ravel(), (carbon + 0 * net_kwh).ravel())
        cents = np.array([parts[name] for name in self._objectives]).reshape(-1, *net_kwh.shape)
        with_it = np.where(self._is_battery[:, None], cents[:, -1:], cents[:, -2:-1])
        return (cents[:, :-2] - with_it).T

    def _netted_cents(self, step: int, net_kwh: Array) -> Array:
        now = {key: self._signals[key][step] for key in BILLED_ON}
        copies = {key: np.tile(values, len(net_kwh)) for key, values in now.items()}
        worth = export_worth(self._meter, copies).reshape(net_kwh.shape)[-1]
        return net_kwh * np.where(net_kwh > 0, now[IMPORT_PRICE], worth)


def cheap_prices(home: Home, signals: Mapping[str, Array]) -> Array:
    """[windows, appliances]: the mean price of a window's cheapest steps, solar surplus included.

    What is not stored can be bought then, so a higher worth would pay a learner to hoard. A room's
    is 0: whether warmth or coolness counts hangs on a season that no network sees.
    """
    steps, price = home.clock.steps, appliance_rate(home, signals)
    if home.tariff.billing == "net":
        price = draw_price(signals, signals[EXPORT_PRICE])
    price = np.broadcast_to(price, signals[LOCAL_MINUTE].shape)[:steps]
    cheap = np.sort(price, axis=0)[: max(int(CHEAP_SHARE * steps), 1)].mean(0).clip(min=0)
    return cheap[:, None] * [not it.conditions_rooms for it in home.appliances.values()]


class StoredWorth:
    """What each appliance holds, at a price: a potential for time that runs on.

    Its change is added undiscounted. Buying early then costs only the difference from that
    price, so a discount no longer pays a learner to put off what it must buy in any case.
    """

    def __init__(self, home: Home, episodes: Episodes, cents_per_kwh: Array) -> None:
        self._appliances, self._now = home.appliances, StoredEnergy(home, episodes).now
        self._cents_per_kwh = cents_per_kwh
        self.channels = energy_channels(home)
        # Counted from a usual state, so that a change of weights moves it little.
        rng = np.random.default_rng(0)
        usual = {n: it.start(rng, 1, home.clock)[0] for n, it in home.appliances.items()}
        self._usual_kwh = self._held_kwh(usual)

    def cents(self, states: dict[str, State]) -> Array:
        """[..., homes, appliances], from states [..., homes]."""
        return (self._held_kwh(states) - self._usual_kwh) * self._cents_per_kwh

    def _held_kwh(self, states: dict[str, State]) -> Array:
        held = [it.held_kwh(states[name], self._now) for name, it in self._appliances.items()]
        shape = np.broadcast_shapes(*(v.shape for it in states.values() for v in it.values()))
        return np.stack(np.broadcast_arrays(np.empty(shape), *held)[1:], -1)
