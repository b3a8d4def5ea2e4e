"""Steps a batch of homes through their episodes, all on the same clock."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from smarthome.homes.appliances.base import LOCAL_MINUTE, TOLERANCE_KWH, Now, Outcome, is_continuous
from smarthome.homes.clock import RunningClock
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE, appliance_rate
from smarthome.homes.episodes import Episodes
from smarthome.homes.grid import CARBON, Feeder, FeederReading, feeder_mean
from smarthome.homes.home import HOME, Home
from smarthome.homes.settlement import StoredEnergy
from smarthome.homes.sharing import SharedZone
from smarthome.homes.tariffs.meter import Meter, typical_reading
from smarthome.schema import Array

BY_POWER = -1  # the setting that is recorded where a power was asked for


class Transition(NamedTuple):
    """One step. The first axis runs over homes."""

    rewards: Array  # [homes, channels], unweighted
    kwh: Array  # [homes, appliances]
    settings: list[Array]  # for each appliance, as applied after enforcement
    asked_kw: list[Array | None]  # of each continuous appliance, likewise
    net_kwh: Array  # across the meter, passive devices included
    curtailed_kwh: Array
    cost_cents: Array  # what the bill rose by, the settlement included
    settlement_cents: Array
    contract_failed: Array | None  # None unless a contract ends in this step


class _Draft:
    """A step while enforcement may still change it."""

    def __init__(self, settings: list[Array], homes: int) -> None:
        self.settings = settings
        self.outcomes: list[Any] = [None] * len(settings)
        self.asked_kw: list[Any] = [None] * len(settings)
        self.kwh = np.zeros((len(settings), homes))
        self.net_kwh = np.zeros(homes)

    def revise(self, index: int, outcome: Outcome) -> None:
        self.net_kwh += outcome.kwh - self.kwh[index]
        self.outcomes[index], self.kwh[index] = outcome, outcome.kwh


class Simulator:
    now: Now  # as a controller knows it
    metered_kwh: Array  # [appliances, homes], in the running contract
    metered_total_kwh: Array

    def __init__(self, home: Home, episodes: Episodes, itemise: bool = False) -> None:
        """`itemise` keeps the parts of each month's bill."""
        self.home = home = home.on(episodes.clock)
        self.episodes = episodes
        self.homes = len(episodes)
        self.states = dict(episodes.starts)
        self.meter = meter_for(home, episodes, itemise) if home.priced else None
        self.feeder = feeder_for(home, episodes) if home.grid.objectives else None
        self._appliances: list[tuple[str, Any]] = list(home.appliances.items())
        # A store that can follow the load goes last, since it answers what the others draw.
        follows = [is_continuous(it) and it.stores_energy for _, it in self._appliances]
        self._followers = [index for index, last in enumerate(follows) if last]
        self._others = [index for index, last in enumerate(follows) if not last]
        self._piece_ends = frozenset(
            home.clock.piece_ends if isinstance(home.clock, RunningClock) else ()
        )
        self._nothing = np.zeros(self.homes)
        self._clear_contract()
        self._enter(0)

    @property
    def done(self) -> bool:
        return self.now.step == self.home.clock.steps

    @property
    def peak_kw(self) -> Array:
        """The highest import that a demand charge has seen in its present period."""
        return self.meter.reading.peak_kw if self.meter else self._nothing

    def legal(self) -> Array:
        """[homes, appliances, most settings]. Settings that an appliance lacks are illegal."""
        legal = self._existing.copy()
        for index, allowed in enumerate(self.allowed):
            if allowed is not None:
                legal[index, :, : allowed.shape[-1]] = allowed
        return legal.swapaxes(0, 1)  # each appliance's part stays together in memory

    def away(self) -> Array | None:
        """Whether nobody is in; None when no appliance can tell."""
        nobody = None
        for name, appliance in self._appliances:
            if (away := appliance.away(self.states[name])) is not None:
                nobody = away if nobody is None else nobody & away
        return nobody

    def step(self, requested: Array, power_kw: Array | None = None) -> Transition:
        """Apply settings [homes, appliances]. An illegal one becomes the first legal one.

        Where `power_kw` is not NaN, a continuous appliance is asked for that instead.
        """
        home, now = self.home, self._actual
        draft = self._draft(requested, power_kw)
        if home.tariff.limit_kw is not None:
            self._shed(draft, home.tariff.limit_kw)
        curtailed_kwh = self._curtail(draft) if "export_room_kw" in now.signals else self._nothing
        for zone in home.shared_zones:
            self._share(zone, draft)

        rewards = np.zeros((len(home.channels), self.homes))
        for index, (name, rows) in enumerate(home.own_channels.items()):
            self.states[name], _, own_rewards = draft.outcomes[index]
            for place, row in enumerate(rows):
                rewards[row] = own_rewards[place]
        cost_cents = self._bill(rewards, draft, curtailed_kwh)
        if self.feeder:
            cents = self.feeder.charge(now.step, draft.net_kwh, now.signals.get(CARBON, 0.0))
            for objective in home.grid.objectives:
                rewards[home.channel_index[HOME, objective]] = -cents[objective]
        failed = self._meter_contract(rewards, draft) if now.metered else None
        settlement_cents = self._nothing
        if now.step + 1 in self._piece_ends:
            settlement_cents = self._settle(rewards)
            cost_cents = cost_cents + settlement_cents
        self._enter(now.step + 1)
        return Transition(
            *(rewards.T, draft.kwh.T, draft.settings, draft.asked_kw, draft.net_kwh, curtailed_kwh),
            *(cost_cents, settlement_cents, failed),
        )

    @cached_property
    def _existing(self) -> Array:
        counts = np.array(self.home.setting_counts, dtype=int)
        exists = np.arange(counts.max(initial=1)) < counts[:, None, None]
        return exists.repeat(self.homes, axis=1)

    def _enter(self, step: int) -> None:
        home = self.home
        signals = {name: values[step] for name, values in self.episodes.signals.items()}
        metered = home.contract_at[step] is not None
        self._actual = now = Now(home.clock, step, home.clock.hour(step), signals, metered)
        if late := self.episodes.readings:
            now = now._replace(signals=signals | {name: it[step] for name, it in late.items()})
        self.now = now
        self.allowed = [it.legal(self.states[name], now) for name, it in self._appliances]

    def _draft(self, requested: Array, power_kw: Array | None) -> _Draft:
        draft = _Draft(list(map(_legalised, requested.T, self.allowed)), self.homes)
        for index in self._others:
            draft.outcomes[index] = outcome = self._ask(draft, index, power_kw)
            draft.kwh[index] = outcome.kwh
        draft.net_kwh = np.add.reduce(draft.kwh)
        if self.home.passives:
            draft.net_kwh += self._actual.signals["passive_kw"] * self.home.clock.step_hours
        for index in self._followers:
            draft.revise(index, self._ask(draft, index, power_kw))
        return draft

    def _ask(self, draft: _Draft, index: int, power_kw: Array | None) -> Outcome:
        setting = draft.settings[index]
        if not self.home.continuous[index]:
            return self._try(index, setting)
        rest_kw = draft.net_kwh / self.home.clock.step_hours
        if self.home.passives and self.episodes.readings:
            rest_kw += self.now.signals["passive_kw"] - self._actual.signals["passive_kw"]
        asked_kw = self._appliances[index][1].requested_kw(setting, rest_kw)
        if power_kw is not None:
            by_setting = np.isnan(power_kw[:, index])
            asked_kw = np.where(by_setting, asked_kw, power_kw[:, index])
            draft.settings[index] = np.where(by_setting, setting, BY_POWER)
        draft.asked_kw[index] = asked_kw
        return self._try_kw(index, asked_kw)

    def _turn_to(self, draft: _Draft, index: int, kwh: Array) -> None:
        """Have a continuous appliance do less of what it was asked for."""
        drawn_kw, appliance = kwh / self.home.clock.step_hours, self._appliances[index][1]
        asked_kw = appliance.asking_for(drawn_kw, draft.asked_kw[index])
        asked_kw = np.where(kwh == draft.kwh[index], draft.asked_kw[index], asked_kw)
        draft.asked_kw[index] = asked_kw
        draft.revise(index, self._try_kw(index, asked_kw))

    def _share(self, zone: SharedZone, draft: _Draft) -> None:
        places = {name: index for index, (name, _) in enumerate(self._appliances)}
        alone = {name: draft.outcomes[places[name]] for name in zone.members}
        state = self.states[next(iter(alone))]
        for name, outcome in zone.together(state, alone, self._actual).items():
            draft.outcomes[places[name]] = outcome

    def _try(self, index: int, setting: Array) -> Outcome:
        name, appliance = self._appliances[index]
        outcome: Outcome = appliance.step(
            self.states[name], setting, self._actual, self._chance(name)
        )
        return outcome

    def _try_kw(self, index: int, power_kw: Array) -> Outcome:
        name, appliance = self._appliances[index]
        least_kw, most_kw = appliance.power_limits_kw()
        power_kw = np.minimum(np.maximum(power_kw, least_kw), most_kw)
        outcome: Outcome = appliance.step_kw(
            self.states[name], power_kw, self._actual, self._chance(name)
        )
        return outcome

    def _chance(self, name: str) -> dict[str, Array]:
        return {key: draws[self.now.step] for key, draws in self.episodes.chances[name].items()}

    def _shed(self, draft: _Draft, limit_kw: float) -> None:
        """Turn appliances down, the last listed first, until the import is within the limit."""
        hours = self.home.clock.step_hours
        limit_kwh = limit_kw * hours + TOLERANCE_KWH
        for index in reversed(range(len(self._appliances))):
            if draft.net_kwh.max() <= limit_kwh:
                return
            if self.home.continuous[index]:
                kwh = draft.kwh[index]
                cut_kwh = (draft.net_kwh - limit_kw * hours).clip(0, kwh.clip(min=0))
                self._turn_to(draft, index, kwh - cut_kwh)
                continue
            while (over := (draft.net_kwh > limit_kwh) & (draft.kwh[index] > 0)).any():
                lower = _legalised(draft.settings[index] - over, self.allowed[index])
                if np.array_equal(lower, draft.settings[index]):
                    break
                draft.settings[index] = lower
                draft.revise(index, self._try(index, lower))

    def _curtail(self, draft: _Draft) -> Array:
        """Hold exports to the room that there is for them. Returns the solar output given up."""
        signals, hours = self._actual.signals, self.home.clock.step_hours
        room_kwh = signals["export_room_kw"] * hours
        if (draft.net_kwh + room_kwh).min() >= 0:
            return self._nothing
        solar_kwh = signals.get("solar_kw", self._nothing) * hours
        if (limit_kw := self.home.tariff.export_limit_kw) is not None:
            self._hold_back_stores(draft, limit_kw * hours, solar_kwh)
        curtailed_kwh = (-draft.net_kwh - room_kwh).clip(0, solar_kwh)
        draft.net_kwh += curtailed_kwh
        return curtailed_kwh

    def _hold_back_stores(self, draft: _Draft, limit_kwh: float, solar_kwh: Array) -> None:
        """One with fixed powers stops only if giving up all the sun would not be enough."""
        for index in reversed(range(len(self._appliances))):
            kwh, excess_kwh = draft.kwh[index], -draft.net_kwh - limit_kwh
            if self.home.continuous[index]:
                self._turn_to(draft, index, kwh + excess_kwh.clip(0, (-kwh).clip(min=0)))
            elif (over := (excess_kwh > solar_kwh + TOLERANCE_KWH) & (kwh < 0)).any():
                draft.settings[index] = _legalised(
                    draft.settings[index] * ~over, self.allowed[index]
                )
                draft.revise(index, self._try(index, draft.settings[index]))

    def _bill(self, rewards: Array, draft: _Draft, curtailed_kwh: Array) -> Array:
        home, cost_cents = self.home, self._nothing
        if self.meter:
            solar_kwh = None
            if home.tariff.sells_all:
                solar_kw = self._actual.signals.get("solar_kw", self._nothing)
                solar_kwh = solar_kw * home.clock.step_hours - curtailed_kwh
                solar_kwh = self._billed(solar_kwh)
            net_kwh = self._billed(draft.net_kwh)
            energy_cents, demand_cents = self.meter.charge(self.now.step, net_kwh, solar_kwh)
            cost_cents = energy_cents + demand_cents
            if home.tariff.billing == "net":
                rewards[home.channel_index[HOME, "energy"]] = -energy_cents
            if home.tariff.has_demand_charge:
                rewards[home.channel_index[HOME, "peak"]] = -demand_cents
        if home.tariff.billing != "net" and home.appliances:
            rewards[home.channels_of["energy"]] = draft.kwh * -appliance_rate(
                home, self.now.signals
            )
        return cost_cents

    def _billed(self, kwh: Array) -> Array:
        return feeder_mean(kwh, self.episodes.feeder_size) if self.home.bills_together else kwh

    @cached_property
    def _settlement(self) -> StoredEnergy:
        return StoredEnergy(self.home, self.episodes)

    def _settle(self, rewards: Array) -> Array:
        """Close a piece of the span. After a gap in the data, the home starts as it first did."""
        cents = self._settlement.credit(rewards, self.states)
        if self.now.step + 1 < self.home.clock.steps:
            self.states = dict(self.episodes.starts)
            self._clear_contract()
        return cents

    def _meter_contract(self, rewards: Array, draft: _Draft) -> Array | None:
        self.metered_kwh = self.metered_kwh + draft.kwh
        self.metered_total_kwh = self.metered_total_kwh + draft.net_kwh
        if self.now.step not in self.home.settling_steps:
            return None
        contract = self.home.contract_at[self.now.step]
        assert contract is not None
        failed = contract.fails(self.metered_total_kwh)
        if self.home.appliances:
            shares = contract.rewards(self.metered_kwh, self.metered_total_kwh)
            rewards[self.home.channels_of["contract"]] = shares
        self._clear_contract()
        return failed

    def _clear_contract(self) -> None:
        self.metered_kwh = np.zeros((len(self.home.appliances), self.homes))
        self.metered_total_kwh = np.zeros(self.homes)


def meter_for(home: Home, episodes: Episodes, itemise: bool) -> Meter:
    clock, signals, so_far = home.clock, episodes.signals, episodes.meter
    times = signals[LOCAL_MINUTE][: clock.steps].view("datetime64[m]")
    return Meter(
        home.tariff,
        times,
        signals[IMPORT_PRICE][: clock.steps],
        signals[EXPORT_PRICE][: clock.steps],
        clock.step_minutes,
        len(episodes),
        clock.day_ends(np.arange(clock.steps)),
        typical_reading(home.tariff, times[0], **so_far) if so_far else None,
        itemise=itemise,
    )


def feeder_for(home: Home, episodes: Episodes) -> Feeder:
    """Before the first step, the load is taken to have been that of the passive devices."""
    nothing = np.zeros(len(episodes))
    last_kw = (episodes.signals | episodes.readings).get("passive_kw", nothing[None])[0]
    opening = FeederReading(last_kw, episodes.meter.get("peak_kw", nothing))
    return Feeder(home.grid, home.clock, episodes.feeder_size, opening)


def _legalised(setting: Array, allowed: Array | None) -> Array:
    if allowed is None:
        return setting
    return np.where(allowed[np.arange(len(setting)), setting], setting, allowed.argmax(1))
