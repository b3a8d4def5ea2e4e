"""The one evaluator: every agent meets the same episodes and sees only what it may know."""

import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from smarthome.agents.base import Action, Agent, Problem, View, checked_powers
from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import State
from smarthome.homes.episodes import Episodes
from smarthome.homes.grid import FeederReading
from smarthome.homes.home import Home
from smarthome.homes.simulator import Simulator
from smarthome.homes.tariffs.reading import Reading
from smarthome.schema import Array
from smarthome.weights.base import Situation

STEPS_STACKED = 512  # at a time, since a step's many small arrays take far more memory


@dataclass(frozen=True, kw_only=True)
class Record:
    """A batch of episodes as played. Arrays are [steps, episodes, ...]."""

    episodes: Episodes
    states: dict[str, State]  # one more row than steps
    settings: Array
    asked_kw: Array  # of the continuous appliances only
    kwh: Array
    net_kwh: Array
    curtailed_kwh: Array
    cost_cents: Array
    settlement_cents: Array
    rewards: Array
    weights: Array
    contracts_failed: Array  # NaN in the steps that end no contract
    bills: list[dict[str, list[Any]]]  # for each span, its months
    decision_seconds: float

    @property
    def returns(self) -> Array:
        return (self.rewards * self.weights).sum((0, 2))

    def by_day(self) -> Iterator[tuple[Array, "Record"]]:
        """The numbers of the days of each length, and those days as a batch of episodes."""
        starts, homes = self.episodes.clock.day_starts, len(self.episodes)
        if len(starts) == 1:
            yield np.arange(homes), self
            return
        lengths = np.diff(starts, append=len(self.net_kwh))
        for length in np.unique(lengths):
            days = np.flatnonzero(lengths == length)
            rows = starts[days] + np.arange(length + 1)[:, None]
            steps: dict[str, Any] = {
                name: _days_of(getattr(self, name), rows[:-1]) for name in BY_STEP
            }
            states = {
                name: {key: _days_of(values, rows) for key, values in state.items()}
                for name, state in self.states.items()
            }
            numbers = days[:, None] + len(starts) * np.arange(homes)
            yield numbers.ravel(), replace(self, states=states, **steps)


BY_STEP = (
    *("settings", "asked_kw", "kwh", "net_kwh", "curtailed_kwh", "cost_cents", "settlement_cents"),
    *("rewards", "weights", "contracts_failed"),
)


def _days_of(values: Array, rows: Array) -> Array:
    return values[rows].reshape(len(rows), rows.shape[1] * values.shape[1], *values.shape[2:])


def view_of(simulator: Simulator, problem: Problem, agent: Agent | None = None) -> View:
    """Its arrays are copies, so that no agent can alter the home or another agent's episodes."""
    home, episodes, now = simulator.home, simulator.episodes, simulator.now
    observes, knows_the_future = (
        (agent.observes, agent.knows_the_future) if agent else (True, False)
    )
    situation = Situation._make(
        [it.copy() if isinstance(it, np.ndarray) else it for it in Situation.of(simulator)]
    )
    weights = np.empty((len(home.channels), simulator.homes)).T
    weights[:] = problem.schedule(situation)
    meter, feeder = simulator.meter, simulator.feeder
    return View(
        now=now._replace(signals=_copied(now.signals)),
        observation=problem.observer.observe(simulator) if observes else weights[:, :0],
        legal=simulator.legal(),
        weights=weights,
        situation=situation,
        states={name: _copied(state) for name, state in simulator.states.items()},
        metered_kwh=simulator.metered_kwh.copy(),
        metered_total_kwh=simulator.metered_total_kwh.copy(),
        peak_kw=simulator.peak_kw.copy(),
        meter=Reading._make(map(np.ndarray.copy, meter.reading)) if meter else None,
        forecast=partial(episodes.truth if knows_the_future else episodes.forecast, now.step),
        feeder=FeederReading._make(map(np.ndarray.copy, feeder.reading)) if feeder else None,
        feeder_size=episodes.feeder_size,
    )


def _copied(arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {name: array.copy() for name, array in arrays.items()}


def play(
    agent: Agent,
    problem: Problem,
    episodes: Episodes,
    advance: Callable[[int], None] = lambda decisions: None,
) -> Record:
    """Play all the episodes side by side in `problem`'s home, under its weights."""
    for series in episodes.signals.values():
        series.flags.writeable = False  # forecasts are slices of these, too long to copy each step
    simulator = Simulator(problem.home, episodes, itemise=episodes.clock.carries_over)
    keys = [(name, key) for name, state in simulator.states.items() for key in state]
    steps, states, decision_seconds = _Stack(), _Stack(), 0.0
    no_contract = np.full(len(episodes), np.nan)
    states.add([simulator.states[name][key] for name, key in keys])
    while not simulator.done:
        view = view_of(simulator, problem, agent)
        weights = view.weights.T.copy()
        started = time.perf_counter()
        action = agent.act(view)
        decision_seconds += time.perf_counter() - started
        step = simulator.step(*_checked(action, simulator, agent))
        failed = no_contract if step.contract_failed is None else step.contract_failed
        asked_kw = np.reshape([it for it in step.asked_kw if it is not None], (-1, len(episodes)))
        # In the simulator's own layout, with homes last, which spares a transpose.
        steps.add(
            [
                *(np.reshape(step.settings, step.kwh.T.shape), asked_kw, step.kwh.T, step.net_kwh),
                *(step.curtailed_kwh, step.cost_cents, step.settlement_cents),
                *(step.rewards.T, weights, failed),
            ]
        )
        states.add([simulator.states[name][key] for name, key in keys])
        advance(len(episodes))
    by_name: dict[str, State] = {name: {} for name in simulator.states}
    for (name, key), values in zip(keys, states.arrays(), strict=True):
        by_name[name][key] = values
    meter = simulator.meter if episodes.clock.carries_over else None
    return Record(
        episodes=episodes,
        states=by_name,
        bills=[meter.bills(home) for home in range(len(episodes))] if meter else [],
        decision_seconds=decision_seconds,
        **{name: np.moveaxis(a, -1, 1) for name, a in zip(BY_STEP, steps.arrays(), strict=True)},
    )


class _Stack:
    """Collects the same few arrays from each step."""

    def __init__(self) -> None:
        self._rows: list[list[Array]] = []
        self._stacked: list[list[Array]] = []

    def add(self, row: list[Array]) -> None:
        if len(self._rows) == STEPS_STACKED:
            self._stack()
        self._rows.append(row)

    def arrays(self) -> list[Array]:
        self._stack()
        if len(self._stacked) == 1:
            return self._stacked[0]
        return [np.concatenate(parts) for parts in zip(*self._stacked, strict=True)]

    def _stack(self) -> None:
        self._stacked.append([np.array(column) for column in zip(*self._rows, strict=True)])
        self._rows = []


def _checked(
    action: Array | Action, simulator: Simulator, agent: Agent
) -> tuple[Array, Array | None]:
    settings, power_kw = action if isinstance(action, Action) else (action, None)
    try:
        settings = _checked_settings(_numbers(settings, "settings", simulator), simulator.home)
        if power_kw is not None:
            power_kw = checked_powers(_numbers(power_kw, "powers", simulator), simulator.home)
    except SmarthomeError as error:
        name, step = type(agent).__name__, simulator.now.step
        raise SmarthomeError(f"at step {step}, {name}.act returned {error}") from None
    return settings, power_kw


def _numbers(given: Any, what: str, simulator: Simulator) -> Array:
    shape = (simulator.homes, len(simulator.home.appliances))
    try:
        array = np.asarray(given)
    except (ValueError, TypeError, RuntimeError):  # ragged rows, or a tensor with a gradient
        array = np.array(None)
    if array.shape == shape and array.dtype.kind in "iubf":
        return array
    found = f"shape {array.shape}" if array.dtype.kind in "iubf" else f"a {type(given).__name__}"
    raise SmarthomeError(f"{found}, but {what} are numbers of shape {shape}: [homes, appliances]")


def _checked_settings(settings: Array, home: Home) -> Array:
    known = (settings >= 0) & (settings < home.setting_counts)
    if not known.all():
        row, column = np.argwhere(~known)[0]
        raise SmarthomeError(
            f"{settings[row, column]} for {list(home.appliances)[column]}, "
            f"whose settings are 0 to {home.setting_counts[column] - 1}"
        )
    if settings.dtype.kind not in "iu":
        raise SmarthomeError(f"{settings.dtype} values, but settings are integers")
    return settings.astype(int, copy=False)
