"""The one evaluator: every agent meets the same episodes and sees only what it may know."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from smarthome.agents.base import Action, Agent, Problem, View
from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import State
from smarthome.homes.episodes import Episodes
from smarthome.homes.simulator import Simulator
from smarthome.schema import Array
from smarthome.weights.base import Situation

STEPS_STACKED = 512  # at a time, since a step's many small arrays take far more memory


@dataclass(frozen=True, kw_only=True)
class Record:
    """A batch of episodes as played. Arrays are [steps, episodes, ...]."""

    episodes: Episodes
    states: dict[str, State]  # one more row than steps
    settings: Array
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
    *("settings", "kwh", "net_kwh", "curtailed_kwh", "cost_cents", "settlement_cents"),
    *("rewards", "weights", "contracts_failed"),
)


def _days_of(values: Array, rows: Array) -> Array:
    return values[rows].reshape(len(rows), rows.shape[1] * values.shape[1], *values.shape[2:])


def view_of(simulator: Simulator, problem: Problem, agent: Agent | None = None) -> View:
    home, situation, episodes = simulator.home, Situation.of(simulator), simulator.episodes
    observes, knows_the_future = (
        (agent.observes, agent.knows_the_future) if agent else (True, False)
    )
    weights = np.empty((len(home.channels), simulator.homes)).T
    weights[:] = problem.schedule(situation)
    return View(
        now=simulator.now,
        observation=problem.observer.observe(simulator) if observes else weights[:, :0],
        legal=simulator.legal(),
        weights=weights,
        situation=situation,
        states=dict(simulator.states),
        metered_kwh=simulator.metered_kwh,
        metered_total_kwh=simulator.metered_total_kwh,
        peak_kw=simulator.peak_kw,
        meter=simulator.meter.reading if simulator.meter else None,
        forecast=partial(
            episodes.truth if knows_the_future else episodes.forecast, simulator.now.step
        ),
    )


def play(
    agent: Agent,
    problem: Problem,
    episodes: Episodes,
    advance: Callable[[int], None] = lambda decisions: None,
) -> Record:
    """Play all the episodes side by side in `problem`'s home, under its weights."""
    simulator = Simulator(problem.home, episodes, itemise=episodes.clock.carries_over)
    keys = [(name, key) for name, state in simulator.states.items() for key in state]
    steps, states, decision_seconds = _Stack(), _Stack(), 0.0
    no_contract = np.full(len(episodes), np.nan)
    states.add([simulator.states[name][key] for name, key in keys])
    while not simulator.done:
        view = view_of(simulator, problem, agent)
        started = time.perf_counter()
        action = agent.act(view)
        decision_seconds += time.perf_counter() - started
        step = simulator.step(*_checked(action, simulator))
        failed = no_contract if step.contract_failed is None else step.contract_failed
        # In the simulator's own layout, with homes last, which spares a transpose.
        steps.add(
            [
                *(np.reshape(step.settings, step.kwh.T.shape), step.kwh.T, step.net_kwh),
                *(step.curtailed_kwh, step.cost_cents, step.settlement_cents),
                *(step.rewards.T, view.weights.T, failed),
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


def _checked(action: Array | Action, simulator: Simulator) -> tuple[Array, Array | None]:
    home, shape = simulator.home, (simulator.homes, len(simulator.home.appliances))
    settings, power_kw = action if isinstance(action, Action) else (action, None)
    settings, counts = np.asarray(settings), home.setting_counts
    if (
        settings.shape != shape
        or settings.dtype.kind not in "iu"
        or ((settings < 0) | (settings >= counts)).any()
    ):
        raise SmarthomeError(
            f"the agent must return integers of shape {shape}, from 0 to below {list(counts)}"
        )
    if power_kw is not None and (
        power_kw.shape != shape or not (np.isnan(power_kw) | home.continuous).all()
    ):
        raise SmarthomeError(
            f"the agent's powers must have shape {shape}, and be NaN for an appliance that has "
            "only fixed settings"
        )
    return settings, power_kw
