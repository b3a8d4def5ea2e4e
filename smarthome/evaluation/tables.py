"""Played episodes as tables in physical units."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from smarthome.agents.base import Agent, Problem
from smarthome.errors import SmarthomeError
from smarthome.evaluation.play import Record, play
from smarthome.homes.episodes import Episodes
from smarthome.homes.home import Home
from smarthome.schema import Array

# Larger records lose more to fresh memory than they save in calls.
MOST_VALUES_IN_A_BATCH = 4_000_000


class Score(NamedTuple):
    episodes: pd.DataFrame  # one row for each episode
    trajectories: pd.DataFrame  # one row for each step of the first episodes
    seconds_per_decision: float  # for one home, within a batch


def score(
    agent: Agent,
    problem: Problem,
    episodes: Episodes,
    trajectories: int = 1,
    advance: Callable[[int], None] = lambda decisions: None,
) -> Score:
    """Play the episodes, in as many batches as memory needs."""
    home = problem.home
    values_per_episode = home.clock.steps * len(home.channels)
    size = max(1, min(agent.most_homes, MOST_VALUES_IN_A_BATCH // values_per_episode))
    by_episode, by_step, seconds = [], [], 0.0
    for first in range(0, len(episodes), size):
        batch = episodes.take(slice(first, first + size))
        record = play(agent, problem, batch, advance)
        if not np.isfinite(record.rewards).all():
            raise SmarthomeError(f"the rewards of env={home.name} overflow; check its parameters")
        seconds += record.decision_seconds
        by_episode.append(episode_table(record, home, first))
        if first < trajectories:
            by_step.append(step_table(record, home, first, min(len(batch), trajectories - first)))
    return Score(
        pd.concat(by_episode, ignore_index=True),
        pd.concat(by_step, ignore_index=True),
        seconds / (len(episodes) * home.clock.steps),
    )


def episode_table(record: Record, home: Home, first: int = 0) -> pd.DataFrame:
    """`reward.*` columns are the unweighted channels."""
    columns: dict[str, Array] = {"episode": first + np.arange(len(record.episodes))}
    if not np.isnat(record.episodes.start_time).all():
        columns["start_utc"] = stamps(record.episodes.start_time)
    columns |= {"return": record.returns, "kwh": record.net_kwh.sum(0)}
    peak_kw = record.net_kwh.max(0).clip(min=0) / home.clock.step_hours
    if home.priced:
        price = record.episodes.signals["price"][: home.clock.steps]
        bill_cents = home.tariff.bill_cents(record.net_kwh, price).sum(0)
        columns["cost_cents"] = bill_cents + home.tariff.peak_cents_per_kw * peak_kw
    if home.tariff.peak_cents_per_kw or home.tariff.limit_kw:
        columns["peak_kw"] = peak_kw
    for name, appliance in home.appliances.items():
        for key, values in appliance.measures(record.states[name]).items():
            columns[f"{name}.{key}"] = values
    if home.contracts:
        columns["contracts_failed_pct"] = 100 * record.contracts_failed.mean(0)
    columns |= _named("reward.{}", home.channels, record.rewards.sum(0))
    return pd.DataFrame(columns)


def step_table(record: Record, home: Home, first: int, count: int) -> pd.DataFrame:
    """States are those at the start of each step."""
    clock, episodes = home.clock, record.episodes
    steps = np.arange(clock.steps)[:, None]
    columns: dict[str, Array] = {
        "episode": first + np.arange(count),
        "step": steps,
        "elapsed_hours": steps * clock.step_hours,
        "hour": clock.hours_since_first_midnight(steps) % 24,
    }
    if not np.isnat(episodes.start_time).all():
        offsets = steps * np.timedelta64(clock.step_minutes, "m")
        columns["time_utc"] = stamps(episodes.start_time[:count] + offsets)
    signal_names = {"outdoor_c": "outdoor_c", "price": "price_cents_per_kwh"}
    for signal, column in (signal_names | {name: f"{name}.kw" for name in home.passives}).items():
        if signal in episodes.signals:
            columns[column] = episodes.signals[signal]
    for name, state in record.states.items():
        columns |= {f"{name}.{key}": 1 * values for key, values in state.items()}
    columns |= _named("{}.setting", home.appliances, record.settings)
    columns |= _named("{}.kw", home.appliances, record.kwh / clock.step_hours)
    columns["net_kw"] = record.net_kwh / clock.step_hours
    if home.contracts:
        columns["metered"] = np.array([[int(c is not None)] for c in home.contract_at])
    columns |= _named("weight.{}", home.channels, record.weights)
    columns |= _named("reward.{}", home.channels, record.rewards)
    return pd.DataFrame(
        {
            name: np.broadcast_to(
                np.atleast_2d(values)[: clock.steps, :count], (clock.steps, count)
            ).T.ravel()
            for name, values in columns.items()
        }
    )


def _named(pattern: str, names: Iterable[object], values: Array) -> dict[str, Array]:
    return {pattern.format(name): values[..., index] for index, name in enumerate(names)}


def stamps(times: Array) -> Array:
    return np.datetime_as_string(times, unit="m", timezone="UTC")
