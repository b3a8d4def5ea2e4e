"""Schedules an elastic home on each day, and saves tables scored afresh, not by the solver."""

import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from smarthome.elastic.home import ElasticHome
from smarthome.elastic.scheduler import Scheduler
from smarthome.errors import SmarthomeError
from smarthome.evaluation.statistics import NOT_MEASURES, summarise
from smarthome.evaluation.tables import stamps
from smarthome.reporting.progress import progress
from smarthome.schema import Array
from smarthome.storage.folder import TRAINING_COLUMNS, RunFolder


def schedule_days(
    scheduler: Scheduler,
    prices: Array,
    start_time: Array,
    folder: RunFolder,
    *,
    seed: int,
    trajectories: int,
    optimum: bool,
) -> dict[str, Any]:
    """The run's metrics. `prices` is [slots, days]."""
    started = time.perf_counter()
    schedules = _solve_each(scheduler, prices, start_time, folder.verbose)
    seconds_each = (time.perf_counter() - started) / prices.size

    episodes, steps = schedule_tables(scheduler.home, schedules, prices, start_time)
    if optimum:
        episodes["optimal_return"] = episodes["return"]
    for table in (episodes, steps):
        table.insert(0, "seed", seed)
    folder.write_table("episodes.csv", episodes)
    folder.write_table("trajectories.csv", steps[steps["episode"] < trajectories])
    folder.write_table("training.csv", pd.DataFrame(columns=TRAINING_COLUMNS))

    about_optimum = {"optimum_kind": "optimal", "optimum_note": "the solver proved it optimal"}
    return {
        "measures": [column for column in episodes if column not in NOT_MEASURES],
        "train": {"seconds": 0.0, "env_steps": 0},
        "eval": summarise(episodes) | about_optimum,
        "decisions": {"seconds_each": seconds_each},
    }


def _solve_each(
    scheduler: Scheduler, prices: Array, start_time: Array, verbose: bool
) -> list[dict[str, Array]]:
    solved: dict[bytes, dict[str, Array]] = {}  # `eval.episodes` may repeat a day
    with progress("Scheduling", len(start_time), verbose) as advance:
        for day, start in zip(prices.T, start_time, strict=True):
            try:
                if day.tobytes() not in solved:
                    solved[day.tobytes()] = scheduler.schedule(day)
            except SmarthomeError as error:
                when = "" if np.isnat(start) else f"on the day from {start} UTC, "
                raise SmarthomeError(f"{when}{error}") from None
            advance(1)
    return [solved[day.tobytes()] for day in prices.T]


def schedule_tables(
    home: ElasticHome, schedules: Sequence[Mapping[str, Array]], prices: Array, start_time: Array
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One row for each day, and one for each slot. `prices` is [slots, days]."""
    days = list(zip(schedules, prices.T, strict=True))
    episodes = pd.DataFrame([measures(home, *day) for day in days])
    steps = pd.concat([_slot_table(home, *day) for day in days], ignore_index=True)
    episodes.insert(0, "episode", np.arange(len(days)))
    steps.insert(0, "episode", np.repeat(np.arange(len(days)), home.clock.steps))
    if not np.isnat(start_time).all():
        offsets = np.arange(home.clock.steps) * np.timedelta64(home.clock.step_minutes, "m")
        episodes.insert(1, "start_utc", stamps(start_time))
        steps.insert(2, "time_utc", stamps(start_time[:, None] + offsets).ravel())
    return episodes, steps


def measures(home: ElasticHome, kwh: Mapping[str, Array], price: Array) -> dict[str, float]:
    """The return is the objective, thesis equation 4.10."""
    total_kwh = np.sum(list(kwh.values()), axis=0)
    cost_cents = float(price @ total_kwh)
    utilities = {name: a.utility(kwh[name], home.clock) for name, a in home.appliances.items()}
    weighted = sum(weight * utilities[name] for name, weight in home.utility_weights.items())
    return {
        "return": weighted - home.cost_weight * cost_cents,
        "kwh": float(total_kwh.sum()),
        "cost_cents": cost_cents,
        **{f"{name}.utility": utility for name, utility in utilities.items()},
        **{
            f"{name}.mean_temperature_c": float(room.service(kwh[name], home.clock).mean())
            for name, room in home.rooms.items()
        },
    }


def _slot_table(home: ElasticHome, kwh: Mapping[str, Array], price: Array) -> pd.DataFrame:
    """A temperature is the one at the slot's end, which its limits apply to."""
    clock, steps = home.clock, np.arange(home.clock.steps)
    return pd.DataFrame(
        {
            "step": steps,
            "elapsed_hours": steps * clock.step_hours,
            "hour": clock.hours_since_first_midnight(steps) % 24,
            "price_cents_per_kwh": price,
            **{f"{name}.kwh": values for name, values in kwh.items()},
            "total_kwh": np.sum(list(kwh.values()), axis=0),
            **{
                f"{name}.end_c": room.temperatures_c(kwh[name], clock)
                for name, room in home.rooms.items()
            },
        }
    )
