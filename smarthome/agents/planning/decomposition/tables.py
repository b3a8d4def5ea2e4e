"""An appliance's own `step`, `step_kw` and `legal`, read off on its grid for the coming steps."""

from bisect import bisect_right
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from smarthome.agents.planning.decomposition.kernels import (
    FIRST_REWARD,
    KWH,
    LEVEL,
    PLACE,
    locate,
)
from smarthome.homes.appliances.base import (
    Appliance,
    Chance,
    Grid,
    Now,
    State,
    TransitionDistribution,
    is_continuous,
)
from smarthome.homes.clock import Clock
from smarthome.schema import Array

TABLE_POWERS = 9
ACTING_POWERS = 65


class Tabulator:
    """Keeps the tables of steps that no signal and no other part of the state changes.

    `clock` must cover every step that a plan reaches.
    """

    def __init__(self, appliance: Appliance, grid: Grid, clock: Clock) -> None:
        self.appliance, self.grid, self.clock = appliance, grid, clock
        self.levels = grid.levels.astype(float)
        self.continuous = is_continuous(appliance)
        self.actions, self.acting_actions = self._spread(TABLE_POWERS), self._spread(ACTING_POWERS)
        certain = TransitionDistribution({}, np.ones((clock.steps, len(grid.modes), 1)))
        self.draws, self.probabilities = appliance.transition_distribution(clock) or certain
        self._edges = sorted({0, clock.steps, *map(int, appliance.turning_steps(clock))})
        self._draws_by_home = {key: draws[:, None, None] for key, draws in self.draws.items()}
        self.widest_kwh = 1.001 * np.diff(self.acting_actions).max(initial=0) * clock.step_hours
        self.powers_kwh = self.actions * clock.step_hours if self.continuous else np.zeros(0)
        self._kept: dict[int, Array] = {}

    def _spread(self, count: int) -> Array:
        """Its settings, or so many powers, of which one is 0."""
        if not is_continuous(self.appliance):
            return np.arange(self.appliance.setting_count)
        least_kw, most_kw = self.appliance.power_limits_kw()
        if not least_kw < 0 < most_kw:
            return np.linspace(least_kw, most_kw, count)
        shares = np.linspace(-1, 1, count)
        return shares * np.where(shares < 0, -least_kw, most_kw)

    def mode_and_level(self, state: State) -> tuple[Array | int, Array]:
        return state[self.grid.mode] if self.grid.mode else 0, state[self.grid.level]

    def on_grid(self, rest: State) -> State:
        """Every mode and level, as [modes, 1, levels], with the rest of the state as given."""
        modes = {self.grid.mode: self.grid.modes[:, None, None]} if self.grid.mode else {}
        return rest | modes | {self.grid.level: self.grid.levels}

    def table(self, steps: range, signals: Mapping[str, Array], rest: State) -> tuple[Array, Array]:
        """The kernels' table and each step's row in it. Signals and `rest` are [steps]."""
        first = bisect_right(self._edges, steps.start) - 1
        edges = self._edges[first : bisect_right(self._edges, steps.stop - 1) + 1]
        if self.clock.carries_over:
            self._kept = {start: rows for start, rows in self._kept.items() if start >= edges[0]}
        parts: list[Array] = []
        row: list[int] = []
        for start, stop in pairwise(edges):
            ahead = np.arange(max(start, steps.start), min(stop, steps.stop)) - steps.start
            rows = self._kept.get(start)
            if rows is None:
                rows = self._rows(start, ahead, signals, rest)
            offset = row[-1] + 1 if row else 0
            row += [offset] * len(ahead) if len(rows) == 1 else range(offset, offset + len(ahead))
            parts.append(rows[: len(ahead)])
        table = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return table.reshape(-1, *table.shape[3:]), np.array(row)

    def _rows(self, start: int, ahead: Array, signals: Mapping[str, Array], rest: State) -> Array:
        """[rows, outcomes, modes, fields, actions × levels], for steps that behave alike."""
        # Of at least two steps, so that a single row shows that what they differ in has no effect.
        by_step = (ahead if len(ahead) > 1 else ahead.repeat(2)).reshape(-1, 1, 1, 1, 1)
        signals = {name: values[by_step] for name, values in signals.items()}
        now = Now(self.clock, start, self.clock.hour(start), signals)
        state = self.on_grid({key: values[by_step] for key, values in rest.items()})
        chance = {key: draws[:, None, None, None] for key, draws in self.draws.items()}
        fields = self.fields(state, self.actions[:, None], now, chance)
        legal = None if self.continuous else self.appliance.legal(state, now)
        if legal is not None:
            legal = legal.reshape((1,) * (6 - legal.ndim) + legal.shape).swapaxes(3, 5)[..., 0]
            fields[PLACE] = np.where(legal, fields[PLACE], -1)
        count = max(np.shape(field)[0] if np.ndim(field) == 5 else 1 for field in fields)
        _, modes, outcomes = self.probabilities.shape
        rows = np.empty((count, outcomes, modes, len(fields), len(self.actions), len(self.levels)))
        for index, field in enumerate(fields):
            rows[:, :, :, index] = field
        rows = rows.reshape(*rows.shape[:4], -1)
        locate(rows.reshape(-1, *rows.shape[3:]), self.levels)
        if count == 1:
            self._kept[start] = rows
        return rows

    def outcomes(self, state: State, now: Now) -> tuple[Array, Array]:
        """From true states: [homes, fields, outcomes, actions], and the outcomes' probabilities."""
        mode, level = self.mode_and_level(state)
        probabilities = self.probabilities[now.step, np.full(len(level), mode, int)]
        fields = self.fields(state, self.acting_actions[:, None], now, self._draws_by_home)
        result = np.empty(
            (len(level), len(fields), probabilities.shape[1], len(self.acting_actions))
        )
        by_field = result.transpose(1, 2, 3, 0)
        for index, field in enumerate(fields):
            by_field[index] = field
        return result, probabilities

    def fields(self, state: State, actions: Array, now: Now, chance: Chance) -> list[Array | float]:
        """What the actions lead to, with the next mode where the kernels have the place."""
        step = self.appliance.step_kw if is_continuous(self.appliance) else self.appliance.step
        outcome = step(state, actions, now, chance)
        fields: list[Array | float] = [*[0.0] * FIRST_REWARD, *outcome.rewards]
        fields[KWH] = outcome.kwh
        fields[PLACE], fields[LEVEL] = self.mode_and_level(outcome.state)
        return fields
