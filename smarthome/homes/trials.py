"""What an appliance could do in the present step, read off its own `step` and `rule`."""

from typing import Any, NamedTuple

import numpy as np

from smarthome.homes.appliances.base import is_continuous
from smarthome.homes.home import Home
from smarthome.homes.simulator import Simulator
from smarthome.schema import Array

CONTINUOUS_PARTS = ("rule_kw", "at_least_kw", "at_most_kw")
TIGHT_SHARE = 0.8  # of the room below the peak; other appliances need some of it too


class Tried(NamedTuple):
    rule: Array  # the setting that its rule would take
    urgency: Array | float  # the rewards that it would lose by idling in this step instead
    options: Array  # [`Trial.parts`, homes]


class Trial:
    """A continuous appliance's options are what its rule asks for, and what it draws at each limit.

    Another's are what each setting draws, and then whether each is legal.
    """

    def __init__(self, name: str, home: Home) -> None:
        appliance, clock = home.appliances[name], home.clock
        self._name, self._index = name, list(home.appliances).index(name)
        # What a step draws never depends on its hidden draws, so any serve. Its rewards do.
        _, chance = appliance.start(np.random.default_rng(0), 1, clock)
        self._chance = {key: draws[0] for key, draws in chance.items()}
        self._has_urgency = not (chance or appliance.stores_energy)
        settings = range(appliance.setting_count)
        self.parts: tuple[str, ...] = (
            CONTINUOUS_PARTS
            if is_continuous(appliance)
            else (*(f"{it}_kw" for it in settings), *(f"{it}_is_legal" for it in settings))
        )

    def of(self, simulator: Simulator) -> Tried:
        appliance, homes = simulator.home.appliances[self._name], simulator.homes
        state, now = simulator.states[self._name], simulator.now
        passive_kw = now.signals.get("passive_kw", np.zeros(homes))
        rule, options = appliance.rule(state, now, passive_kw), np.empty((len(self.parts), homes))
        at_risk = appliance.comfort_at_risk(state, now)
        if is_continuous(appliance):
            asked_kw = np.zeros((4, homes))
            asked_kw[1] = appliance.rule_kw(state, now, passive_kw)
            if paced := self._pace(simulator, appliance, passive_kw):
                pace_kw, peak_cents = paced
                menu_kw = appliance.requested_kw(np.arange(appliance.setting_count), 0.0)[:, None]
                setting = np.where(menu_kw >= pace_kw, menu_kw, np.inf).argmin(0)
                rule = np.where(peak_cents > 0, setting, rule)
                asked_kw[1] = np.where(peak_cents > 0, pace_kw, asked_kw[1])
                at_risk = at_risk + peak_cents
            options[0] = asked_kw[1]
            asked_kw[2], asked_kw[3] = appliance.power_limits_kw()
            outcome = appliance.step_kw(state, asked_kw, now, self._chance)
            ruled = np.ones(homes, dtype=int)
            options[1:] = outcome.kwh[2:] / now.clock.step_hours
        else:
            count, allowed = appliance.setting_count, simulator.allowed[self._index]
            outcome = appliance.step(state, np.arange(count)[:, None], now, self._chance)
            options[:count], ruled = outcome.kwh / now.clock.step_hours, rule
            options[count:].T[:] = True if allowed is None else allowed
        if not self._has_urgency:
            return Tried(rule, at_risk, options)
        rewards = np.zeros((max(appliance.setting_count, 4), homes))[: len(outcome.kwh)]
        rewards += sum(outcome.rewards)
        lost_now = rewards[ruled, np.arange(homes)] - rewards[0]
        return Tried(rule, np.maximum(lost_now, at_risk), options)

    def _pace(
        self, simulator: Simulator, appliance: Any, passive_kw: Array
    ) -> tuple[Array, Array] | None:
        """The even power that meets what is due, and the demand charge that idling would add.

        That is 0 while there is time to spare below the month's peak. A learner that misjudges
        this once catches up at full power, and pays for it all month.
        """
        charges, now = simulator.home.tariff.demand_charges or (), simulator.now
        all_day = [index for index, charge in enumerate(charges) if charge.is_all_day]
        if not (all_day and (due := appliance.due(simulator.states[self._name], now))):
            return None
        assert simulator.meter is not None
        (due_kwh, hours), least_kw = due, appliance.least_running_kw
        room_kw = simulator.meter.reading.peaks_kw[all_day].max(0) - passive_kw.clip(min=0)
        is_tight = due_kwh / hours > np.maximum(TIGHT_SHARE * room_kw, least_kw)
        pace_kw = (due_kwh / hours).clip(least_kw, appliance.power_limits_kw()[1])
        cents_per_kw = max(charges[index].tier_cents_per_kw.max() for index in all_day)
        return pace_kw, is_tight * cents_per_kw * pace_kw * now.clock.step_hours / hours
