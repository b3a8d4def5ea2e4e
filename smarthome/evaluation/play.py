"""The one evaluator: every agent meets the same episodes and sees only what it may know."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from smarthome.agents.base import Agent, Problem, View
from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import State
from smarthome.homes.episodes import Episodes
from smarthome.homes.simulator import Simulator
from smarthome.schema import Array
from smarthome.weights.base import Situation


@dataclass(frozen=True, kw_only=True)
class Record:
    """A batch of episodes as played. Arrays are [steps, episodes, ...]."""

    episodes: Episodes
    states: dict[str, State]  # one more row than steps
    settings: Array
    kwh: Array
    net_kwh: Array
    rewards: Array
    weights: Array
    contracts_failed: Array  # [contracts, episodes]
    decision_seconds: float

    @property
    def returns(self) -> Array:
        return (self.rewards * self.weights).sum((0, 2))


def view_of(simulator: Simulator, problem: Problem, knows_all_prices: bool = False) -> View:
    home, situation = simulator.home, Situation.of(simulator)
    known_steps = home.signal_steps if knows_all_prices else home.known_price_steps
    return View(
        now=simulator.now,
        observation=problem.observer.observe(simulator),
        legal=simulator.legal(),
        weights=np.broadcast_to(problem.schedule(situation), (simulator.homes, len(home.channels))),
        situation=situation,
        states=dict(simulator.states),
        metered_kwh=simulator.metered_kwh,
        metered_total_kwh=simulator.metered_total_kwh,
        peak_kw=simulator.peak_kw,
        forecast=partial(simulator.episodes.forecast, simulator.now.step, known_steps),
    )


def play(
    agent: Agent,
    problem: Problem,
    episodes: Episodes,
    advance: Callable[[int], None] = lambda decisions: None,
) -> Record:
    """Play all the episodes side by side in `problem`'s home, under its weights."""
    simulator = Simulator(problem.home, episodes)
    states, weights, transitions, decision_seconds = [dict(simulator.states)], [], [], 0.0
    while not simulator.done:
        view = view_of(simulator, problem, agent.knows_all_prices)
        started = time.perf_counter()
        settings = agent.act(view)
        decision_seconds += time.perf_counter() - started
        transitions.append(simulator.step(_checked(settings, view, problem)))
        states.append(dict(simulator.states))
        weights.append(view.weights)
        advance(len(episodes))
    failed = [step.contract_failed for step in transitions if step.contract_failed is not None]
    return Record(
        episodes=episodes,
        states={
            name: {key: np.array([step[name][key] for step in states]) for key in state}
            for name, state in states[0].items()
        },
        settings=np.array([step.settings for step in transitions]).transpose(0, 2, 1),
        kwh=_by_step([step.kwh for step in transitions]),
        net_kwh=np.array([step.net_kwh for step in transitions]),
        rewards=_by_step([step.rewards for step in transitions]),
        weights=_by_step(weights),
        contracts_failed=np.array(failed, dtype=bool).reshape(-1, len(episodes)),
        decision_seconds=decision_seconds,
    )


def _by_step(arrays: list[Array]) -> Array:
    """Stacks [episodes, ...] arrays in the simulator's own layout, which spares a transpose."""
    return np.array([array.T for array in arrays]).swapaxes(1, 2)


def _checked(settings: Array, view: View, problem: Problem) -> Array:
    settings, counts = np.asarray(settings), problem.home.setting_counts
    if (
        settings.shape != view.legal.shape[:2]
        or settings.dtype.kind not in "iu"
        or ((settings < 0) | (settings >= counts)).any()
    ):
        raise SmarthomeError(
            f"the agent must return whole numbers of shape {view.legal.shape[:2]}, "
            f"from 0 to below {list(counts)}"
        )
    return settings
