"""Schedules an elastic home on each held-out day, and saves the tables of a run."""

import time
from typing import Any

import numpy as np
import pandas as pd

from smarthome.agents.planning.settings import ConvexSettings
from smarthome.config.schema import Config
from smarthome.config.world import PricedDays, build_priced_days
from smarthome.elastic.home import ElasticHome
from smarthome.elastic.scheduler import Scheduler
from smarthome.elastic.tables import schedule_tables
from smarthome.errors import SmarthomeError
from smarthome.evaluation.statistics import NOT_MEASURES, summarise
from smarthome.reporting.progress import progress
from smarthome.reporting.summary import for_terminal, summary_table, title
from smarthome.runner.jobs import note_inputs, synthetic_groups
from smarthome.schema import Array
from smarthome.storage.folder import TRAINING_COLUMNS, RunFolder


def schedule_days(config: Config, home: ElasticHome, folder: RunFolder) -> dict[str, Any]:
    assert isinstance(config.agent, ConvexSettings)
    days = build_priced_days(config)
    note_inputs(days, folder)
    scheduler = Scheduler(home, config.agent.time_limit_s)
    started = time.perf_counter()
    schedules = _solve_each(scheduler, days, folder)
    seconds_each = (time.perf_counter() - started) / days.prices.size

    episodes, steps = schedule_tables(home, schedules, days.prices, days.start_time)
    if config.eval.optimum:
        episodes["optimal_return"] = episodes["return"]
    for table in (episodes, steps):
        table.insert(0, "seed", config.seed)
    folder.write_table("episodes.csv", episodes)
    folder.write_table("trajectories.csv", steps[steps["episode"] < config.eval.trajectories])
    folder.write_table("training.csv", pd.DataFrame(columns=TRAINING_COLUMNS))

    about_optimum = {"optimum_kind": "optimal", "optimum_note": "the solver proved it optimal"}
    metrics = {
        "agent": config.name("agent"),
        "env": config.name("env"),
        "synthetic": synthetic_groups(config),
        "measures": [column for column in episodes if column not in NOT_MEASURES],
        "train": {"seconds": 0.0, "env_steps": 0},
        "eval": summarise(episodes) | about_optimum,
        "decisions": {"seconds_each": seconds_each},
    }
    summary = summary_table(metrics)
    folder.write_table("summary.csv", summary)
    folder.say(for_terminal(summary, title(metrics)))
    return metrics


def _solve_each(
    scheduler: Scheduler, days: PricedDays, folder: RunFolder
) -> list[dict[str, Array]]:
    solved: dict[bytes, dict[str, Array]] = {}  # `eval.episodes` may repeat a day
    with progress("Scheduling", len(days.start_time), folder.verbose) as advance:
        for prices, start_time in zip(days.prices.T, days.start_time, strict=True):
            try:
                if prices.tobytes() not in solved:
                    solved[prices.tobytes()] = scheduler.schedule(prices)
            except SmarthomeError as error:
                when = "" if np.isnat(start_time) else f"on the day from {start_time} UTC, "
                raise SmarthomeError(f"{when}{error}") from None
            advance(1)
    return [solved[prices.tobytes()] for prices in days.prices.T]
