"""An appliance's own `step` and `legal`, read off on its grid. Prices and weights stay out."""

from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from smarthome.homes.appliances.base import Appliance, Now, State, TransitionDistribution
from smarthome.homes.clock import Clock
from smarthome.schema import Array


class Moves(NamedTuple):
    """What each setting leads to."""

    mode: Array
    level: Array
    position: Array  # of that level among the grid's, with a fraction
    reward: Array
    kwh: Array
    legal: Array


class TransitionTable(NamedTuple):
    """Moves [steps, outcomes, modes, settings, levels] for a run of steps that behave alike.

    An array takes no memory along the axes that it does not depend on.
    """

    steps: range
    moves: Moves


class GriddedAppliance:
    """Its states are numbered mode by mode; a dormant mode has only one."""

    def __init__(self, appliance: Appliance, clock: Clock, points: int) -> None:
        grid = appliance.grid(clock, points)
        assert grid is not None
        self.appliance, self.clock, self.grid = appliance, clock, grid
        self.levels = grid.levels.astype(float)
        self._positions = np.arange(len(self.levels), dtype=float)
        self.awake = np.arange(len(grid.modes)) != grid.dormant_mode
        self.first_of_mode = np.append(0, np.where(self.awake, len(self.levels), 1).cumsum())
        self.size = int(self.first_of_mode[-1])
        certain = TransitionDistribution({}, np.ones((clock.steps, len(grid.modes), 1)))
        self.distribution = appliance.transition_distribution(clock) or certain

    @property
    def cells_per_step(self) -> int:
        """The numbers that a plan of its own keeps: values, and moves if the weather sets them."""
        moves = 3 * len(self.levels) * self.appliance.setting_count
        return self.size + moves * self.appliance.needs_weather

    def mode_of(self, state: State) -> Array:
        return np.asarray(state[self.grid.mode] if self.grid.mode else 0, dtype=np.int64)

    def level_of(self, state: State) -> Array:
        return np.asarray(state[self.grid.level], dtype=float)

    @cached_property
    def away_by_mode(self) -> Array | None:
        away = self.appliance.away(self._state(self.grid.modes, self.grid.levels[:1]))
        return None if away is None else away.astype(np.int64)

    def tables(self, outdoor_c: Array) -> list[TransitionTable]:
        """For a whole episode, whose outdoor temperature is [steps]."""
        if not self.appliance.needs_weather:
            return self._tables_for_any_day
        return [self._table(steps, outdoor_c[steps.start : steps.stop]) for steps in self._runs]

    def moves_from(self, state: State, now: Now) -> tuple[Moves, Array]:
        """Moves from states off the grid, with probabilities: [outcomes, settings, homes]."""
        probabilities = self.distribution.probabilities[now.step]
        possible = probabilities.any(0)
        chance = {
            key: draws[possible, None, None] for key, draws in self.distribution.draws.items()
        }
        state = {key: values[None] for key, values in state.items()}
        moves = self._moves(state, now, chance)
        return moves, probabilities[self.mode_of(state).ravel()][:, possible].T[:, None]

    def neighbours(self, moves: Moves) -> tuple[Array, Array, Array]:
        """The numbers of the states below and above each move's end, and the share of the upper."""
        place = self.first_of_mode[moves.mode] + moves.position * self.awake[moves.mode]
        lower = place.astype(np.int64)
        return lower, np.minimum(lower + 1, self.size - 1), place - lower

    @cached_property
    def _runs(self) -> list[range]:
        edges = {0, self.clock.steps, *map(int, self.appliance.turning_steps(self.clock))}
        return [range(start, stop) for start, stop in pairwise(sorted(edges))]

    @cached_property
    def _tables_for_any_day(self) -> list[TransitionTable]:
        return [self._table(steps, None) for steps in self._runs]

    def _table(self, steps: range, outdoor_c: Array | None) -> TransitionTable:
        signals = {}
        if outdoor_c is not None:
            is_constant = (outdoor_c == outdoor_c[0]).all()
            signals["outdoor_c"] = outdoor_c[: 1 if is_constant else None].reshape(-1, 1, 1, 1, 1)
        now = Now(self.clock, steps.start, self.clock.hour(steps.start), signals)
        state = self._state(self.grid.modes[:, None, None], self.grid.levels[None])
        chance = {key: draws[:, None, None, None] for key, draws in self.distribution.draws.items()}
        _, modes, outcomes = self.distribution.probabilities.shape
        shape = (len(steps), outcomes, modes, self.appliance.setting_count, len(self.levels))
        moves = self._moves(state, now, chance)
        return TransitionTable(steps, Moves(*(np.broadcast_to(array, shape) for array in moves)))

    def _state(self, mode: Array, level: Array) -> State:
        return {self.grid.level: level} | ({self.grid.mode: mode} if self.grid.mode else {})

    def _moves(self, state: State, now: Now, chance: Mapping[str, Array]) -> Moves:
        """The states leave their last axis but one to the settings."""
        settings = np.arange(self.appliance.setting_count)[:, None]
        outcome = self.appliance.step(state, settings, now, chance)
        legal = self.appliance.legal(state, now)
        level = self.level_of(outcome.state)
        return Moves(
            mode=self.mode_of(outcome.state),
            level=level,
            position=np.asarray(np.interp(level, self.levels, self._positions)),
            reward=np.asarray(outcome.rewards[0], dtype=float),
            kwh=np.asarray(outcome.kwh, dtype=float),
            legal=np.asarray(True) if legal is None else legal.swapaxes(-1, -3)[..., 0],
        )
