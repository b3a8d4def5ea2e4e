"""Schedules an elastic home on each held-out day, and saves the tables of a run."""

import time
from typing import Any

import numpy as np
import pandas as pd

from smarthome.elastic.scheduler import Scheduler
from smarthome.elastic.tables import schedule_tables
from smarthome.errors import SmarthomeError
from smarthome.evaluation.statistics import NOT_MEASURES, summarise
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
