"""What the two kinds of backward induction have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from smarthome.agents.base import View
from smarthome.agents.planning.dp.outlook import OUTDOOR_C
from smarthome.agents.planning.dp.tables import GriddedAppliance, TransitionTable
from smarthome.homes.home import Home
from smarthome.schema import Array

# From the numbers [homes, n] of states in the next step to their values, each in its home's plan.
ReadValues = Callable[[Array], Array]


class Plan(NamedTuple):
    """One outlook, solved. Both it and the values run from some step to the episode's end."""

    outlook: Array  # [steps, columns]
    tables: list[list[TransitionTable]]  # for each appliance
    values: list[Array]  # after each of those steps


class Choice(NamedTuple):
    action_values: Array  # [homes, appliances, most settings]
    settings: Array  # [homes, appliances]


class Solver(ABC):
    home: Home
    parts: list[GriddedAppliance]
    final_values: Array
    plan_bytes: int

    @abstractmethod
    def back_up(
        self, tables: list[list[TransitionTable]], steps: range, outlook: Array, later: Array
    ) -> list[Array]:
        """The values before each of these steps, given their outlook and the values after them."""

    @abstractmethod
    def look_ahead(self, view: View, outlook: Array, read: ReadValues) -> Choice:
        """Try every setting from the true states. `outlook` is this step's, [homes, columns]."""

    def simplified(self, outlook: Array) -> Array:
        """An outlook [homes, steps, columns] that more homes may share."""
        return outlook

    def tables(self, outlook: Array) -> list[list[TransitionTable]]:
        outdoor_c = outlook[:, OUTDOOR_C]
        past_c = np.full(self.home.clock.steps - len(outlook), outdoor_c[0])
        return [part.tables(np.append(past_c, outdoor_c)) for part in self.parts]

    def solve(self, outlook: Array, earlier: Plan | None = None) -> Plan:
        """Plan from the outlook's first step, keeping all of an earlier plan that still holds."""
        steps = len(outlook)
        if earlier is None or (earlier.outlook[-steps:] != outlook)[:, OUTDOOR_C].any():
            tables, kept, last_changed = self.tables(outlook), [self.final_values], steps - 1
        else:
            changed = np.flatnonzero((earlier.outlook[-steps:] != outlook).any(1))
            last_changed = changed.max(initial=0)
            tables, kept = earlier.tables, earlier.values[last_changed - steps :]
        second = self.home.clock.steps - steps + 1
        redone = range(second, second + last_changed)
        values = self.back_up(tables, redone, outlook[1 : last_changed + 1], kept[0])
        return Plan(outlook.copy(), tables, values + kept)
