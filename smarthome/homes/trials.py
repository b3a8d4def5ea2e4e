"""What an appliance could do in the present step, read off its own `step` and `rule`."""

from typing import NamedTuple

import numpy as np

from smarthome.homes.appliances.base import Appliance, is_continuous
from smarthome.homes.clock import Clock
from smarthome.homes.simulator import Simulator
from smarthome.schema import Array

CONTINUOUS_PARTS = ("rule_kw", "at_least_kw", "at_most_kw")


class Tried(NamedTuple):
    rule: Array  # the setting that its rule would take
    urgency: Array | float  # the rewards that it would lose by idling in this step instead
    options: Array  # [`Trial.parts`, homes]


class Trial:
    """A continuous appliance's options are what its rule asks for, and what it draws at each limit.

    Another's are what each setting draws, and then whether each is legal.
    """

    def __init__(self, name: str, index: int, appliance: Appliance, clock: Clock) -> None:
        self._name, self._index = name, index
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
        if is_continuous(appliance):
            asked_kw = np.zeros((4, homes))
            asked_kw[1] = options[0] = appliance.rule_kw(state, now, passive_kw)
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
            return Tried(rule, appliance.comfort_at_risk(state, now), options)
        rewards = np.zeros((max(appliance.setting_count, 4), homes))[: len(outcome.kwh)]
        rewards += sum(outcome.rewards)
        return Tried(rule, np.maximum(rewards[ruled, np.arange(homes)] - rewards[0], 0.0), options)
