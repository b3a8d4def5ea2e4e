"""An appliance's own `step`, `step_kw` and `legal`, read off on its grid for the coming steps."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from smarthome.agents.planning.decomposition.kernels import PLACE, locate
from smarthome.agents.planning.decomposition.off_grid import OffGrid
from smarthome.agents.planning.decomposition.units import PlannedUnit, units_of
from smarthome.homes.appliances.base import (
    Now,
    Outcome,
    State,
    TransitionDistribution,
    is_continuous,
)
from smarthome.homes.appliances.battery import Battery
from smarthome.homes.clock import Clock, RunningClock
from smarthome.homes.derived import appliance_rate
from smarthome.homes.home import Home
from smarthome.schema import Array

POWERS = (9, 65)  # how many of a continuous appliance's are tried: in a table, and to act
AGED = 0.002  # the share of its capacity that a battery loses before its tables are read again
MOST_KEPT = 64  # tables that depend on the signals


class Tabulator:
    """Keeps the tables of steps that no signal and no other part of the state changes.

    The unit's home is on a clock that covers every step that a plan reaches.
    """

    def __init__(
        self, unit: PlannedUnit, points: int, grid_clock: Clock, powers: tuple[int, int] = POWERS
    ) -> None:
        self.unit, self.home, self.appliance = unit, unit.home, unit.appliance
        self.continuous, clock = unit.continuous, unit.home.clock
        grid = self.appliance.grid(grid_clock, points)
        assert grid is not None
        self.grid, self.levels = grid, grid.levels.astype(float)
        if len(self.levels) == 1:  # the kernels interpolate
            self.levels = self.levels + np.arange(2.0)
            self.grid = grid._replace(levels=grid.levels.repeat(2))
        self.actions, self.acting_actions = map(unit.spread, powers)
        self.nominal_kwh, self.widest_kwh = np.zeros(0), 0.0
        if self.continuous:
            self.nominal_kwh = unit.drawn_kw(self.actions) * clock.step_hours
            self.widest_kwh = 1.001 * np.diff(self.acting_actions).max() * clock.step_hours
        certain = TransitionDistribution({}, np.ones((clock.steps, len(grid.modes), 1)))
        self.draws, probabilities = self.appliance.transition_distribution(clock) or certain
        self.probabilities = np.ascontiguousarray(probabilities)
        self._edges = sorted({0, clock.steps, *unit.turning_steps()})
        # Between two powers, a kink in the last step's reward would be blurred. So the tables are
        # those of a longer episode, and end penalties become the values of the last state.
        self._table_clock = clock
        if self.continuous and not (clock.carries_over or self.draws or grid.mode):
            self._table_clock = replace(clock, episode_hours=clock.episode_hours + 1)
        # A battery's capacity fades too slowly to matter within a plan.
        self._ages, self._kept_for = isinstance(self.appliance, Battery), np.zeros(1)
        self._kept: dict[int, Array] = {}
        self._kept_by_probe: dict[tuple[int, bytes], Array] = {}
        self._channels = unit.channel_matrix()

    def weights(self, weights: Array, signals: Mapping[str, Array], pays: bool) -> Array:
        """From [n, channels]: its objectives', 1 for the state off its grid, and a kWh's price."""
        own = weights @ self._channels
        own[:, -2] = 1.0
        own[:, -1] *= appliance_rate(self.home, signals) if pays else 0.0
        return own

    def mode_and_level(self, state: State) -> tuple[Array | int, Array]:
        return state[self.grid.mode] if self.grid.mode else 0, state[self.grid.level]

    def rest_of(self, state: State) -> State:
        return {
            key: it for key, it in state.items() if key not in (self.grid.level, self.grid.mode)
        }

    def follows(self, rest: OffGrid) -> bool:
        """Whether the rest of its state matters. A room's tells which side of the band does."""
        matters = self.appliance.conditions_rooms or not (self.unit.is_on_grid or self._ages)
        return matters and bool(rest.keys) and not self.draws

    def on_grid(self, rest: State, levels: Array | slice = slice(None)) -> State:
        """Every mode and level, as [modes, 1, levels], with the rest of the state as given."""
        modes = {self.grid.mode: self.grid.modes[:, None, None]} if self.grid.mode else {}
        return rest | modes | {self.grid.level: self.grid.levels[levels]}

    def step(self, state: State, actions: Array, now: Now, axes: int) -> Outcome:
        step = self.appliance.step_kw if is_continuous(self.appliance) else self.appliance.step
        return step(state, actions, now, self.chance(axes))

    def chance(self, axes: int) -> dict[str, Array]:
        """The outcomes of its draws, on an axis that has so many after it."""
        return {key: draws.reshape(-1, *[1] * axes) for key, draws in self.draws.items()}

    def end_value(self, now: Now, rest: State, weights: Array) -> Array | float:
        """Of each level, under the last step's weights: the end penalties that its tables lack."""
        if self._table_clock is self.home.clock:
            return 0.0
        ending, going_on = (
            self.step(self.on_grid(rest), np.zeros(1), now._replace(clock=clock), 3)
            for clock in (self.home.clock, self._table_clock)
        )
        value = np.zeros(len(self.levels))
        for weight, due, usual in zip(weights, ending.rewards, going_on.rewards, strict=False):
            value += weight * (due - usual)
        return np.interp(self.levels, self.mode_and_level(ending.state)[1], value)

    def now_at(self, step: int, signals: Mapping[str, Array]) -> Now:
        home = self.home
        return Now(
            self._table_clock, step, home.clock.hour(step), signals, bool(home.contract_at[step])
        )

    def runs(self, steps: range) -> Iterator[tuple[int, slice]]:
        """The first step of each run of steps that behave alike, and its places among `steps`."""
        first, last = (bisect_right(self._edges, step) for step in (steps.start, steps[-1]))
        for start, stop in pairwise(self._edges[first - 1 : last + 1]):
            yield start, slice(max(start - steps.start, 0), stop - steps.start)

    def table(
        self, steps: range, signals: Mapping[str, Array], rest: OffGrid
    ) -> tuple[Array, Array]:
        """The kernels' table and each step's row in it. Signals are [steps]."""
        if self._ages and (abs(rest.course[0] - self._kept_for) > AGED * self._kept_for).any():
            self._kept, self._kept_for = {}, rest.course[0]
        parts: list[Array] = []
        places: Array | int
        row, count, kept = np.empty(len(steps), np.int64), 0, {}
        for start, ahead in self.runs(steps):
            if start in self._kept and rest.worth is None:
                rows, places = self._kept[start], 0
            else:
                rows, places = self._run_table(start, np.arange(len(steps))[ahead], signals, rest)
            if isinstance(places, int):
                kept[start] = rows
            row[ahead] = count + places
            parts.append(rows)
            count += len(rows)
        self._kept = kept if self.home.clock.carries_over else self._kept | kept
        table = parts[0] if len(parts) == 1 else np.concatenate(parts)
        return table.reshape(-1, *table.shape[3:]), row

    def _run_table(
        self, start: int, ahead: Array, signals: Mapping[str, Array], rest: OffGrid
    ) -> tuple[Array, Array | int]:
        """The rows of a run, and each step's among them; 0 if one row serves for good."""
        # Of at least two steps, so that a single row shows that what they differ in has no effect.
        tried, places = ahead if len(ahead) > 1 else ahead.repeat(2), np.arange(len(ahead))
        if not self.draws or rest.keys:
            rows = self._rows(start, tried, signals, rest)
            return (rows, 0) if len(rows) == 1 else (rows, places)
        # A table with draws is large. Steps that are alike at three of its levels share a row.
        probes = self._rows(start, tried, signals, rest, np.array([0, len(self.levels) // 2, -1]))
        if len(probes) == 1:
            return self._rows(start, tried[:2], signals, rest), 0
        if len(self._kept_by_probe) > MOST_KEPT:
            self._kept_by_probe.clear()
        found: dict[tuple[int, bytes], int] = {}
        for place, probe in enumerate(probes[: len(ahead)]):
            if (key := (start, probe.tobytes())) not in self._kept_by_probe:
                self._kept_by_probe[key] = self._rows(start, ahead[place, None], signals, rest)
            places[place] = found.setdefault(key, len(found))
        return np.concatenate([self._kept_by_probe[key] for key in found]), places

    def _rows(
        self, start: int, ahead: Array, signals: Mapping[str, Array], rest: OffGrid,
        levels: Array | slice = slice(None),
    ) -> Array:  # fmt: skip
        """[steps or 1, outcomes, modes, fields, actions × levels]."""
        by_step = ahead.reshape(-1, 1, 1, 1, 1)
        now = self.now_at(start, {name: values[by_step] for name, values in signals.items()})
        state = self.on_grid(
            rest.at(by_step[:1] if self._ages else by_step, self.levels[levels]), levels
        )
        fields = self._fields(self.step(state, self.actions[:, None], now, 3), rest, by_step)
        legal = None if self.continuous else self.appliance.legal(state, now)
        if legal is not None:
            legal = legal.reshape((1,) * (6 - legal.ndim) + legal.shape).swapaxes(3, 5)[..., 0]
            fields[PLACE] = np.where(legal, fields[PLACE], -1)
        count = max(np.shape(field)[0] if np.ndim(field) == 5 else 1 for field in fields)
        _, modes, outcomes = self.probabilities.shape
        shape = (len(fields), len(self.actions), len(self.levels[levels]))
        rows = np.empty((count, outcomes, modes, *shape))
        for index, field in enumerate(fields):
            rows[:, :, :, index] = field
        rows = rows.reshape(*rows.shape[:4], -1)
        locate(rows.reshape(-1, *rows.shape[3:]), self.levels[levels])
        return rows

    def _fields(self, outcome: Outcome, rest: OffGrid, steps: Array | int) -> list[Array | float]:
        """In the kernels' order, with the next mode where they have the place."""
        mode, level = self.mode_and_level(outcome.state)
        if rest.worth is None:
            return [outcome.kwh, level, mode, *outcome.rewards]
        level, value = rest.judged(level, outcome.state, steps)
        return [outcome.kwh, level, mode, *outcome.rewards, value]

    def present(self, now: Now) -> Now:
        """For a step from true states, whose end penalties are in the values after it."""
        return (
            now if self._table_clock is self.home.clock else now._replace(clock=self._table_clock)
        )

    def outcomes(
        self,
        state: State,
        outcome: Outcome,
        count: int,
        step: int,
        rests: list[tuple[OffGrid, int]],
    ) -> tuple[Array, Array]:
        """[homes, fields, outcomes, `count` actions], and the outcomes' probabilities.

        `outcome` is from true states. `rests` has each home's course, and its place on it.
        """
        mode, level = self.mode_and_level(state)
        fields = self._fields(outcome, *_side_by_side(rests))
        result = np.empty((len(level), len(fields), self.probabilities.shape[2], count))
        by_field = result.transpose(1, 2, 3, 0)
        for index, field in enumerate(fields):
            by_field[index] = field
        return result, self.probabilities[step].take(np.full(len(level), mode, int), 0)


def _side_by_side(rests: list[tuple[OffGrid, int]]) -> tuple[OffGrid, Array | int]:
    """One course whose steps are the homes."""
    first, place = rests[0]
    if len(rests) == 1 or first.worth is None:
        return first, place
    rows = [(it.course[t + 1], it.level[t + 1], it.worth[t + 1]) for it, t in rests]  # type: ignore[index]
    course, level, worth = map(np.array, zip(*rows, strict=True))
    return first._replace(course=course, level=level, worth=worth), np.arange(len(rests)) - 1


def tabulators_for(
    home: Home, clock: Clock, points: int, beyond_steps: int, powers: tuple[int, int] = POWERS
) -> list[Tabulator]:
    """Time that runs on has no last step, so they reach `beyond_steps` past such a clock's."""
    if isinstance(clock, RunningClock):
        clock = replace(clock, piece_ends=(clock.steps + beyond_steps,))
    return [Tabulator(unit, points, home.clock, powers) for unit in units_of(home.on(clock))]
