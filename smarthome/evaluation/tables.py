"""Played episodes as tables in physical units."""

from collections.abc import Callable, Iterable
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from smarthome.agents.base import Agent, Problem
from smarthome.errors import SmarthomeError
from smarthome.evaluation.play import Record, play
from smarthome.homes.appliances.base import LOCAL_MINUTE
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE
from smarthome.homes.episodes import TIMELINE_STEP, Episodes
from smarthome.homes.grid import CARBON, feeder_mean
from smarthome.homes.home import HOME, Home
from smarthome.schema import Array

# Larger records lose more to fresh memory than they save in calls.
MOST_VALUES_IN_A_BATCH = 4_000_000


class Score(NamedTuple):
    episodes: pd.DataFrame  # one row for each episode, or for each day of a span
    trajectories: pd.DataFrame  # one row for each step of the first episodes, or of a span
    bills: pd.DataFrame  # one row for each month of a span; else empty
    seconds_per_decision: float  # for one home, within a batch
    homes: pd.DataFrame | None = None  # one row for each home of a district


def score(
    agent: Agent,
    problem: Problem,
    episodes: Episodes,
    trajectories: int = 1,
    advance: Callable[[int], None] = lambda decisions: None,
) -> Score:
    """Play the episodes, in as many batches as memory needs."""
    home = problem.home.on(episodes.clock)
    if home.district:
        return _district_score(_played(agent, problem, episodes, advance), home, trajectories)
    values_per_episode = home.clock.steps * max(len(home.channels), 1)
    size = max(1, min(agent.most_homes, MOST_VALUES_IN_A_BATCH // values_per_episode))
    by_episode, by_step, seconds, bills = [], [], 0.0, pd.DataFrame()
    for first in range(0, len(episodes), size):
        batch = episodes.take(slice(first, first + size))
        record = _played(agent, problem, batch, advance)
        seconds += record.decision_seconds
        by_episode.append(episode_table(record, home, first))
        if first == 0 and record.bills:
            bills = bill_table(record)
        if first < trajectories:
            by_step.append(step_table(record, home, first, min(len(batch), trajectories - first)))
    return Score(
        pd.concat(by_episode, ignore_index=True),
        pd.concat(by_step or [pd.DataFrame()], ignore_index=True),
        bills,
        seconds / (len(episodes) * home.clock.steps),
    )


def _played(
    agent: Agent, problem: Problem, episodes: Episodes, advance: Callable[[int], None]
) -> Record:
    record = play(agent, problem, episodes, advance)
    if not np.isfinite(record.rewards).all():
        name = problem.home.name
        raise SmarthomeError(f"the rewards of env={name} overflow; check its parameters")
    return record


def _district_score(record: Record, home: Home, trajectories: int) -> Score:
    """Days and months are those of the mean home. Steps are those of the first homes."""
    homes, days = len(record.episodes), len(home.clock.day_starts)
    each = episode_table(record, home)
    by_day = each.drop(columns=["episode", "start_utc"], errors="ignore")
    mean = each[:days].assign(**by_day.groupby(each["episode"] % days).mean())
    by_home = by_day.groupby(each["episode"] // days + 1).mean().rename_axis("home").reset_index()
    feeder_kw = record.net_kwh.sum(1) / home.clock.step_hours
    peak_kw = np.maximum.reduceat(feeder_kw, home.clock.day_starts)
    mean.insert(mean.columns.get_loc("kwh") + 1, "feeder_peak_kw", peak_kw)
    steps = pd.DataFrame()
    if shown := min(trajectories, homes):
        steps = step_table(record, home, 0, shown).assign(feeder_kw=np.tile(feeder_kw, shown))
        steps.insert(0, "home", steps["episode"] // days + 1)
        steps["episode"] %= days
    bills = bill_table(record) if record.bills else pd.DataFrame()
    return Score(mean, steps, bills, record.decision_seconds / record.net_kwh.size, by_home)


def episode_table(record: Record, home: Home, first: int = 0) -> pd.DataFrame:
    """`reward.*` columns are the unweighted channels."""
    starts = record.episodes.clock.day_starts
    table = pd.concat(pd.DataFrame(_measures(days, home), index) for index, days in record.by_day())
    table = table.sort_index().reset_index(drop=True)
    for name, by_step in _grid_measures(record, home).items():
        by_day = np.add.reduceat(by_step, starts).T.ravel()
        table.insert(table.columns.get_loc("kwh") + 1, name, by_day)
    if home.clock.carries_over and home.tariff.demand_charges:
        table = _demand_spread(table, record, home)
    table.insert(0, "episode", first * len(starts) + table.index)
    if not np.isnat(record.episodes.start_time).all():
        table.insert(1, "start_utc", stamps(_times(record.episodes, starts[:, None]).T.ravel()))
    return table


def _grid_measures(record: Record, home: Home) -> dict[str, Array]:
    """[steps, episodes]. Ramping is each home's share of its feeder's."""
    measures, episodes = {}, record.episodes
    if home.district or home.grid.ramping_cents_per_kw:
        feeder_kw = feeder_mean(record.net_kwh, episodes.feeder_size) / home.clock.step_hours
        measures["ramping_kw"] = np.abs(np.diff(feeder_kw, axis=0, prepend=feeder_kw[:1]))
    if CARBON in episodes.signals:
        intensity = episodes.signals[CARBON][: home.clock.steps]
        measures["carbon_kg"] = intensity * record.net_kwh.clip(min=0)
    return measures


def _demand_spread(days: pd.DataFrame, record: Record, home: Home) -> pd.DataFrame:
    """A month's days share its demand charge, most of which the meter books on the first."""
    starts, channel = home.clock.day_starts, home.channel_index[HOME, "peak"]
    rewards = record.rewards[..., channel]
    month = _months(record.episodes)[starts]

    def moved(by_step: Array) -> Array:
        by_day = pd.DataFrame(np.add.reduceat(by_step, starts))
        return (by_day.groupby(month).transform("mean") - by_day).to_numpy().T.ravel()

    days[f"reward.{home.channels[channel]}"] += moved(rewards)
    days["cost_cents"] -= moved(rewards)
    days["return"] += moved(rewards * record.weights[..., channel])
    return days


def _months(episodes: Episodes) -> Array:
    """The month of each step of a span, counted from its first."""
    times = episodes.signals[LOCAL_MINUTE][: episodes.clock.steps, 0].view("datetime64[m]")
    return np.unique(times.astype("datetime64[M]"), return_inverse=True)[1]


def _measures(record: Record, home: Home) -> dict[str, Array]:
    columns = {"return": record.returns, "kwh": record.net_kwh.sum(0)}
    if home.priced:
        columns["cost_cents"] = record.cost_cents.sum(0)
    if home.priced and home.clock.carries_over:
        columns["settlement_cents"] = record.settlement_cents.sum(0)
    if home.tariff.has_demand_charge or home.tariff.limit_kw:
        columns["peak_kw"] = record.net_kwh.max(0).clip(min=0) / home.clock.step_hours
    if home.generators and home.tariff.curtail:
        columns["curtailed_kwh"] = record.curtailed_kwh.sum(0)
    for name, appliance in home.appliances.items():
        for key, values in appliance.measures(record.states[name]).items():
            columns[f"{name}.{key}"] = values
    if home.contracts:
        failed = np.ma.masked_invalid(record.contracts_failed.astype(float))
        columns["contracts_failed_pct"] = 100 * failed.mean(0).filled(np.nan)
    return columns | _named("reward.{}", home.channels, record.rewards.sum(0))


def bill_table(record: Record) -> pd.DataFrame:
    """The months of the first feeder's mean home. A settlement stands in the month of its day."""
    homes, table = record.episodes.feeder_size, pd.DataFrame(record.bills[0])
    for name in table.columns.drop("month"):
        table[name] = np.mean([bills[name] for bills in record.bills[:homes]], axis=0)
    settled_cents = record.settlement_cents[:, :homes].mean(1)
    settlement_cents = np.bincount(_months(record.episodes), settled_cents)
    table.insert(table.columns.get_loc("total_cents"), "settlement_cents", settlement_cents)
    return table.assign(total_cents=table["total_cents"] + settlement_cents)


def step_table(record: Record, home: Home, first: int, count: int) -> pd.DataFrame:
    """States are those at the start of each step."""
    clock, episodes = home.clock, record.episodes
    steps, starts = np.arange(clock.steps)[:, None], clock.day_starts
    day = np.searchsorted(starts, steps, side="right") - 1
    columns: dict[str, Array] = {
        "episode": (first + np.arange(count)) * len(starts) + day,
        "step": steps - starts[day],
        "elapsed_hours": (steps - starts[day]) * clock.step_hours,
        "hour": clock.hours_since_first_midnight(steps) % 24,
    }
    if not np.isnat(episodes.start_time).all():
        columns["time_utc"] = stamps(_times(episodes, steps)[:, :count])
    if clock.carries_over:
        local = episodes.signals[LOCAL_MINUTE][: clock.steps, :count].view("datetime64[m]")
        columns["time_local"] = np.datetime_as_string(local)
    signals = {"outdoor_c": "outdoor_c", "price": "price_cents_per_kwh"}
    for name in (IMPORT_PRICE, EXPORT_PRICE, CARBON, *(f"{name}.kw" for name in home.passives)):
        signals[name] = name
    columns |= {
        to: episodes.signals[name] for name, to in signals.items() if name in episodes.signals
    }
    for name, state in record.states.items():
        columns |= {f"{name}.{key}": 1 * values for key, values in state.items()}
    columns |= _named("{}.setting", home.appliances, record.settings)
    columns |= _named("{}.asked_kw", compress(home.appliances, home.continuous), record.asked_kw)
    columns |= _named("{}.kw", home.appliances, record.kwh / clock.step_hours)
    if home.generators and home.tariff.curtail:
        columns["curtailed_kw"] = record.curtailed_kwh / clock.step_hours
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


def _times(episodes: Episodes, steps: Array) -> Array:
    """UTC [steps, episodes], from steps [steps, 1]. A span passes over the gaps in its data."""
    if (place := episodes.signals.get(TIMELINE_STEP)) is not None:
        steps = place[steps[:, 0]] - place[0]
    return episodes.start_time + steps * np.timedelta64(episodes.clock.step_minutes, "m")


def _named(pattern: str, names: Iterable[object], values: Array) -> dict[str, Array]:
    return {pattern.format(name): values[..., index] for index, name in enumerate(names)}


def stamps(times: Array) -> Array:
    return np.datetime_as_string(times, unit="m", timezone="UTC")
