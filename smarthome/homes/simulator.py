"""Steps a batch of homes through their episodes, all on the same clock."""

from typing import NamedTuple

import numpy as np

from smarthome.homes.appliances.base import TOLERANCE_KWH, Now, Outcome
from smarthome.homes.episodes import Episodes
from smarthome.homes.home import HOME, Home
from smarthome.schema import Array


class Transition(NamedTuple):
    """One step. The first axis runs over homes."""

    rewards: Array  # [homes, channels], unweighted
    kwh: Array  # [homes, appliances]
    settings: list[Array]  # for each appliance, as applied after enforcement
    net_kwh: Array  # across the meter, passive devices included
    contract_failed: Array | None  # None unless a contract ends in this step


class Simulator:
    metered_kwh: Array  # [appliances, homes], in the running contract
    metered_total_kwh: Array

    def __init__(self, home: Home, episodes: Episodes) -> None:
        self.home = home
        self.episodes = episodes
        self.homes = len(episodes)
        self.states = dict(episodes.starts)
        self.peak_kw = np.zeros(self.homes)
        self._clear_meter()
        self._enter(0)

    @property
    def done(self) -> bool:
        return self.now.step == self.home.clock.steps

    def legal(self) -> Array:
        """[homes, appliances, most settings]. Settings that an appliance lacks are illegal."""
        counts = self.home.setting_counts
        legal = np.zeros((len(counts), self.homes, max(counts)), dtype=bool)
        for index, allowed in enumerate(self.allowed):
            legal[index, :, : counts[index]] = True if allowed is None else allowed
        return legal.swapaxes(0, 1)  # each appliance's part stays together in memory

    def away(self) -> Array | None:
        """Whether nobody is in; None when no appliance can tell."""
        nobody = None
        for name, appliance in self.home.appliances.items():
            if (away := appliance.away(self.states[name])) is not None:
                nobody = away if nobody is None else nobody & away
        return nobody

    def step(self, requested: Array) -> Transition:
        """Apply settings [homes, appliances]. An illegal one becomes the first legal one."""
        home, now = self.home, self.now
        settings = list(map(_legalised, requested.T, self.allowed))
        outcomes = list(map(self._try, home.appliances, settings))
        kwh = np.array([outcome.kwh for outcome in outcomes])
        net_kwh = np.add.reduce(kwh)
        if home.passives:
            net_kwh += now.signals["passive_kw"] * home.clock.step_hours
        if home.tariff.limit_kw is not None:
            self._shed(settings, outcomes, kwh, net_kwh)

        rewards = np.zeros((len(home.channels), self.homes))
        for index, (name, rows) in enumerate(home.own_channels.items()):
            self.states[name], _, own_rewards = outcomes[index]
            for place, row in enumerate(rows):
                rewards[row] = own_rewards[place]
        self._bill(rewards, kwh, net_kwh)
        failed = self._meter(rewards, kwh, net_kwh) if now.metered else None
        self._enter(now.step + 1)
        return Transition(rewards.T, kwh.T, settings, net_kwh, failed)

    def _enter(self, step: int) -> None:
        home = self.home
        signals = {name: values[step] for name, values in self.episodes.signals.items()}
        metered = home.contract_at[step] is not None
        self.now = Now(home.clock, step, home.clock.hour(step), signals, metered)
        self.allowed = [
            appliance.legal(self.states[name], self.now)
            for name, appliance in home.appliances.items()
        ]

    def _try(self, name: str, setting: Array) -> Outcome:
        chance = {key: draws[self.now.step] for key, draws in self.episodes.chances[name].items()}
        return self.home.appliances[name].step(self.states[name], setting, self.now, chance)

    def _shed(
        self, settings: list[Array], outcomes: list[Outcome], kwh: Array, net_kwh: Array
    ) -> None:
        """Turn appliances down, the last listed first, until the import is within the limit."""
        assert self.home.tariff.limit_kw is not None
        limit_kwh = self.home.tariff.limit_kw * self.home.clock.step_hours + TOLERANCE_KWH
        for index, name in reversed(list(enumerate(self.home.appliances))):
            while (over := (net_kwh > limit_kwh) & (kwh[index] > 0)).any():
                lower = _legalised(settings[index] - over, self.allowed[index])
                if np.array_equal(lower, settings[index]):
                    break
                settings[index], outcomes[index] = lower, self._try(name, lower)
                net_kwh += outcomes[index].kwh - kwh[index]
                kwh[index] = outcomes[index].kwh

    def _bill(self, rewards: Array, kwh: Array, net_kwh: Array) -> None:
        home, tariff, price = self.home, self.home.tariff, self.now.signals.get("price")
        if tariff.billing == "net":
            assert price is not None
            rewards[home.channel_index[HOME, "energy"]] = -tariff.bill_cents(net_kwh, price)
        else:
            self._credit(rewards, "energy", kwh * -tariff.appliance_rate(price))
        if tariff.peak_cents_per_kw:
            peak_kw = np.maximum(self.peak_kw, net_kwh / home.clock.step_hours)
            charge = tariff.peak_cents_per_kw * (peak_kw - self.peak_kw)
            rewards[home.channel_index[HOME, "peak"]] = -charge
            self.peak_kw = peak_kw

    def _meter(self, rewards: Array, kwh: Array, net_kwh: Array) -> Array | None:
        self.metered_kwh = self.metered_kwh + kwh
        self.metered_total_kwh = self.metered_total_kwh + net_kwh
        if self.now.step not in self.home.settling_steps:
            return None
        contract = self.home.contract_at[self.now.step]
        assert contract is not None
        failed = contract.fails(self.metered_total_kwh)
        self._credit(
            rewards, "contract", contract.rewards(self.metered_kwh, self.metered_total_kwh)
        )
        self._clear_meter()
        return failed

    def _credit(self, rewards: Array, objective: str, by_appliance: Array) -> None:
        rewards[self.home.channels_of[objective]] = by_appliance

    def _clear_meter(self) -> None:
        self.metered_kwh = np.zeros((len(self.home.appliances), self.homes))
        self.metered_total_kwh = np.zeros(self.homes)


def _legalised(setting: Array, allowed: Array | None) -> Array:
    if allowed is None:
        return setting
    return np.where(allowed[np.arange(len(setting)), setting], setting, allowed.argmax(1))
