"""The tables behind the figures and claims of thesis chapter 6."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from smarthome.agents.learning.base import torch_threads
from smarthome.config.saved import SavedRun
from smarthome.config.world import build_world
from smarthome.evaluation.tables import score
from smarthome.reporting.labels import label
from smarthome.runner.jobs import Results
from smarthome.studies.common import EPISODES_SHOWN
from smarthome.studies.thesis.ch6_options import AGENTS
from smarthome.studies.thesis.plots import box_table

INDOOR, CHARGE, COMFORT_WEIGHT = "heater.indoor_c", "ev.soc_kwh", "weight.heater.comfort"
HEATER_WEIGHTS = (COMFORT_WEIGHT, "weight.heater.energy")
ERROR, DEPARTURE, FAILED = (
    "heater.temperature_error_c",
    "ev.departure_charge_pct",
    "contracts_failed_pct",
)
# The number of the first of three figures, one for each of `AGENTS`.
CURVES = 4
EPISODES = {INDOOR: 9, CHARGE: 15}
HOURLY_BOXES = {INDOOR: 12, CHARGE: 18}


class StudyTables(NamedTuple):
    """Each table holds every seed. All but `worst` have an `agent` column."""

    training: pd.DataFrame
    episodes: pd.DataFrame
    steps: pd.DataFrame
    random_episodes: pd.DataFrame
    worst: pd.DataFrame  # the steps of madrl's worst episodes under random weights

    @property
    def late_training(self) -> pd.DataFrame:
        return second_half(self.training)


def read_records(trained: Mapping[str, Results], reweighted: Mapping[str, Results]) -> StudyTables:
    def stacked(runs: Mapping[str, Results], name: str) -> pd.DataFrame:
        tables = {agent: run.table(name) for agent, run in runs.items()}
        return pd.concat(tables, names=["agent"]).reset_index("agent").reset_index(drop=True)

    return StudyTables(
        training=stacked(trained, "training"),
        episodes=stacked(trained, "episodes"),
        steps=stacked(trained, "trajectories"),
        random_episodes=stacked(reweighted, "episodes"),
        worst=_replay_worst(SavedRun(trained["madrl"].path), reweighted["madrl"]),
    )


def _replay_worst(source: SavedRun, run: Results) -> pd.DataFrame:
    """Playing a few episodes again is far cheaper than saving the steps of all of them."""
    config = SavedRun(run.path).config
    world = build_world(config)
    episodes, scored = world.evaluation_episodes(config), run.table("episodes")
    tables = []
    with torch_threads(config.threads):
        for seed, policy in source.policies(config, world.problem).items():
            worst = scored[scored["seed"] == seed].nsmallest(EPISODES_SHOWN, "return")
            numbers = worst["episode"].to_numpy()
            replay = score(policy, world.problem, episodes.take(numbers), len(numbers))
            steps, places = replay.trajectories, replay.trajectories["episode"].to_numpy()
            returns = replay.episodes["return"].to_numpy()[places]
            tables.append(steps.assign(seed=seed, episode=numbers[places], **{"return": returns}))
    return pd.concat(tables, ignore_index=True)


def second_half(training: pd.DataFrame) -> pd.DataFrame:
    return training[training["episode"] >= training["episode"].max() / 2]


def figure_tables(records: StudyTables, running_mean_episodes: int) -> dict[str, pd.DataFrame]:
    curves = _with_running_mean(records.training, running_mean_episodes)
    first_seed = records.steps["seed"].iloc[0]
    shown = records.steps.query(f"seed == {first_seed} and episode < {EPISODES_SHOWN}")
    tables = {}
    for place, agent in enumerate(AGENTS):
        tables[f"fig_6_{CURVES + place}"] = curves[curves["agent"] == agent]
        for column, first in EPISODES.items():
            own = shown[shown["agent"] == agent]
            tables[f"fig_6_{first + place}"] = own[["episode", "elapsed_hours", column]]
        for column, first in HOURLY_BOXES.items():
            own = records.steps[records.steps["agent"] == agent]
            tables[f"fig_6_{first + place}"] = box_table(own, "hour", column)
    at_random = records.random_episodes
    worst = records.worst[records.worst["seed"] == first_seed]
    rewards = [column for column in at_random if column.startswith("reward.")]
    return tables | {
        "fig_6_7": second_half(curves).drop(columns="return"),
        "fig_6_8": box_table(records.late_training, "agent", "return"),
        "fig_6_21": _seed_means(records.episodes, [DEPARTURE, FAILED]).reset_index(),
        "fig_6_22": at_random[["agent", "seed", "episode", "return"]],
        "fig_6_23": box_table(at_random, "agent", "return"),
        "fig_6_24": worst[["episode", "elapsed_hours", INDOOR, *HEATER_WEIGHTS, "return"]],
        "objectives": _seed_means(at_random, rewards).reset_index(),
    }


def _with_running_mean(training: pd.DataFrame, episodes: int) -> pd.DataFrame:
    rounds = max(1, episodes // training["episode"].iloc[0])
    returns = training.groupby(["agent", "seed"])["return"]
    running_mean = returns.transform(lambda own: own.rolling(rounds, min_periods=1).mean())
    return training[["agent", "seed", "episode", "return"]].assign(running_mean=running_mean)


def by_seed(records: StudyTables) -> pd.DataFrame:
    """One row for each agent and seed. Columns that start with `random.` had random weights."""
    rewards = [column for column in records.episodes if column.startswith("reward.")]
    measures = ["return", "optimal_return", ERROR, DEPARTURE, FAILED]
    trained = _seed_means(records.episodes, [c for c in measures if c in records.episodes])
    trained["late_training_return"] = _seed_means(records.late_training, ["return"])
    returns = records.random_episodes.groupby(["agent", "seed"], sort=False)["return"]
    spread = returns.agg(median_return="median", return_deviation="std")
    at_random = spread.join(_seed_means(records.random_episodes, rewards))
    return trained.join(at_random.add_prefix("random."))


def agent_table(seeds: pd.DataFrame) -> pd.DataFrame:
    means = seeds.groupby("agent", sort=False).mean().T
    names = [label(column.removeprefix("random.")) for column in means.index]
    weights = np.where(means.index.str.startswith("random."), " (random weights)", "")
    return means.set_axis(np.char.add(names, weights)).reset_index(names="measure")


def _seed_means(table: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return table.groupby(["agent", "seed"], sort=False)[columns].mean()
