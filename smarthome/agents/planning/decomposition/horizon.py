"""What one home knows as it plans, turned into each appliance's dynamics."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from smarthome.agents.base import Problem, View
from smarthome.agents.planning.decomposition.kernels import PLACE, Dynamics
from smarthome.agents.planning.decomposition.off_grid import NUDGE, OffGrid, linearised
from smarthome.agents.planning.decomposition.tables import Tabulator
from smarthome.agents.planning.weights_ahead import weights_ahead
from smarthome.homes.appliances.base import LOCAL_MINUTE, Now, State
from smarthome.homes.home import Home
from smarthome.schema import Array


class Intention(NamedTuple):
    """What an earlier plan had an appliance do in each of the coming steps."""

    actions: Array  # settings or powers
    modes: Array
    states: Array  # [steps, keys]: the level, then the rest
    slopes: Array  # what a unit of the level was worth in itself


@dataclass(frozen=True, kw_only=True, eq=False)
class Horizon:
    problem: Problem
    tabulators: Sequence[Tabulator]
    view: View
    index: int  # of the home in the batch
    steps: range
    signals: Mapping[str, Array]  # [steps]: the mean forecast

    @property
    def home(self) -> Home:
        return self.tabulators[0].home

    def state(self, it: Tabulator) -> State:
        return {
            key: values[self.index] for key, values in it.unit.state_in(self.view.states).items()
        }

    @cached_property
    def weights_at_home(self) -> Array:
        return self._weights(None if self.view.situation.away is None else False)

    @cached_property
    def weights(self) -> Array:
        """[steps, channels], as expected."""
        at_home = self.weights_at_home
        if self.view.situation.away is None or "away" not in self.problem.weights.reads:
            return at_home
        chances = [
            chance for chance in map(self._away_chance, self.tabulators) if chance is not None
        ]
        return at_home + np.prod(chances, axis=0)[:, None] * (self._weights(True) - at_home)

    def _weights(self, away: bool | None) -> Array:
        tastes = self.view.situation.tastes[self.index, None]
        price = self.signals.get("price")
        return weights_ahead(self.problem, self.home, self.steps, price, tastes, away)[0]

    def _away_chance(self, it: Tabulator) -> Array | None:
        """[steps]; None if the appliance cannot tell. Its mode does not depend on what it does."""
        state = self.state(it)
        if (away := it.appliance.away(it.on_grid(state))) is None:
            return None
        table, row = it.table(self.steps, self.signals, self.held(it))
        _, modes, outcomes = it.probabilities.shape
        places = table[:, PLACE, 0].reshape(-1, outcomes, modes)[row]
        leads_to = np.eye(modes)[places.astype(int) // len(it.levels)]
        probabilities = it.probabilities[self.steps.start : self.steps.stop]
        chance = [np.eye(modes)[int(it.mode_and_level(state)[0])]]
        for moves in np.einsum("tmo,tomn->tmn", probabilities, leads_to)[:-1]:
            chance.append(chance[-1] @ moves)
        return np.array(chance) @ np.broadcast_to(away, (modes, 1, len(it.levels)))[:, 0, 0]

    @cached_property
    def usual(self) -> Now:
        """The horizon's mean weather and prices, in which what is stored at its end is valued."""
        means = {name: values.sum() / len(values) for name, values in self.signals.items()}
        means[LOCAL_MINUTE] = self.signals[LOCAL_MINUTE][-1]
        return self.tabulators[0].now_at(self.steps[-1], means)

    def held(self, it: Tabulator) -> OffGrid:
        return OffGrid.held(it.rest_of(self.state(it)), len(self.steps))

    def left_alone(self, it: Tabulator) -> OffGrid:
        """The rest of a state that no action changes."""
        held = self.held(it)
        if not it.follows(held):
            return held
        idle, level = np.zeros(len(self.steps), int), self.state(it)[it.grid.level]
        states = np.column_stack([idle + level, held.course[1:]])
        rest = self.followed(it, Intention(idle, idle, states, 0.0 * idle), 0.0)
        return OffGrid(rest.keys, rest.course)

    def followed(self, it: Tabulator, intention: Intention, price: float) -> OffGrid:
        """The level and the rest of the state, if it does as intended. A kWh is worth `price`."""
        state = self.state(it)
        start = {it.grid.level: state[it.grid.level]} | it.rest_of(state)

        def step(states: State) -> State:
            after = {key: np.empty(values.shape) for key, values in states.items()}
            for first, ahead in it.runs(self.steps):
                own = {key: values[ahead] for key, values in states.items()}
                if it.grid.mode:
                    own[it.grid.mode] = it.grid.modes[intention.modes[ahead, None]]
                signals = {name: values[ahead, None] for name, values in self.signals.items()}
                outcome = it.step(own, intention.actions[ahead, None], it.now_at(first, signals), 2)
                for key, values in after.items():
                    values[ahead] = outcome.state[key]
            return after

        ends = intention.states[-1] + NUDGE * np.eye(len(start) + 1, len(start), -1)
        held_kwh = np.zeros(len(ends))
        held_kwh += it.appliance.held_kwh(state | dict(zip(start, ends.T, strict=True)), self.usual)
        final = price * (held_kwh[1:] - held_kwh[0]) / NUDGE
        return linearised(step, start, intention.states, intention.slopes, final)

    def dynamics(
        self, it: Tabulator, rest: OffGrid, pays: bool, price: float, end: Now
    ) -> Dynamics:
        """What it holds at the horizon is valued at `price`, in the conditions of `end`."""
        state = self.state(it)
        weights = self.weights if it.appliance.away(state) is None else self.weights_at_home
        own = it.weights(weights, self.signals, pays)
        final_values = np.zeros((len(it.grid.modes), 1, len(it.levels)))
        if self.steps.stop == self.home.clock.steps and not self.home.clock.carries_over:
            last = it.now_at(self.steps[-1], {name: row[-1] for name, row in self.signals.items()})
            final_values += it.end_value(last, rest.at(np.array(-2)), own[-1])
        if price:
            final_values += price * it.appliance.held_kwh(
                it.on_grid(rest.at(np.array(-1), it.levels)), end
            )
        return Dynamics(
            *it.table(self.steps, self.signals, rest),
            it.probabilities[self.steps.start : self.steps.stop],
            it.levels,
            own,
            final_values.ravel(),
            np.array(it.mode_and_level(state), float),
            it.nominal_kwh,
            -1 if it.grid.dormant_mode is None else it.grid.dormant_mode,
        )
