"""Scores a run's agents beside `rule` and the optimum, and saves the tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from smarthome.agents.base import Agent, AgentSettings, Problem
from smarthome.agents.rule import Rule
from smarthome.config.registries import AGENTS
from smarthome.config.schema import Config
from smarthome.config.world import World
from smarthome.evaluation.optimum import optimum
from smarthome.evaluation.statistics import NOT_MEASURES, summarise
from smarthome.evaluation.tables import score
from smarthome.homes.home import blaming
from smarthome.reporting.progress import progress
from smarthome.reporting.summary import for_terminal, summary_table, title
from smarthome.runner.jobs import caveats
from smarthome.storage.folder import TRAINING_COLUMNS, RunFolder


def untrained_agents(config: Config, problem: Problem) -> dict[int, Agent]:
    """One for each seed, or just one if the seed makes no difference."""
    build = AGENTS.builder(config.name("agent"))
    seeds = config.seed_list if getattr(build, "is_random", False) else [config.seed]
    return {seed: build(config.agent, problem, seed) for seed in seeds}


def evaluate(
    config: Config,
    world: World,
    folder: RunFolder,
    agents: Mapping[int, Agent],
    effort: dict[str, Any] | None = None,
) -> dict[str, Any]:
    """`agents` maps seeds to agents. `effort` is what training took, if there was any."""
    problem, episodes = world.problem, world.evaluation_episodes(config)
    district = problem.home.district
    decisions = len(agents) * len(episodes) * episodes.clock.steps
    with (
        progress("Evaluating", decisions, folder.verbose) as advance,
        blaming(f"agent={config.name('agent')}"),
    ):
        scores = {
            seed: score(agent, problem, episodes, config.eval.trajectories, advance)
            for seed, agent in agents.items()
        }
    by_episode = _with_seeds({seed: result.episodes for seed, result in scores.items()})
    ruled = next(iter(scores.values()))
    if config.name("agent") != "rule":
        ruled = score(Rule(AgentSettings(), problem), problem, episodes, int(bool(district)))
    baseline = _with_seeds({0: ruled.episodes})
    best = optimum(problem, episodes) if config.eval.optimum and not district else None
    if best:
        best.refuse_if_beaten(by_episode["return"].to_numpy(), config.name("agent"))
        best.refuse_if_beaten(baseline["return"].to_numpy(), "rule")
        by_episode["optimal_return"] = np.tile(best.returns, len(agents))
        baseline["optimal_return"] = best.returns

    folder.write_table("episodes.csv", by_episode)
    folder.write_table("rule_episodes.csv", baseline)
    by_step = _with_seeds({seed: result.trajectories for seed, result in scores.items()})
    folder.write_table("trajectories.csv", by_step)
    if len(ruled.bills):
        folder.write_table("bills.csv", _with_seeds({s: it.bills for s, it in scores.items()}))
        folder.write_table("rule_bills.csv", ruled.bills)
    if district:
        folder.write_table("homes.csv", _with_seeds({s: it.homes for s, it in scores.items()}))
        folder.write_table("feeder.csv", _feeder_table(by_step, ruled.trajectories))
    if effort is None:
        folder.write_table("training.csv", pd.DataFrame(columns=TRAINING_COLUMNS))

    seconds = float(np.mean([result.seconds_per_decision for result in scores.values()]))
    about_optimum = {"optimum_kind": best and best.kind, "optimum_note": best and best.note}
    metrics = {
        "agent": config.name("agent"),
        "env": config.name("env"),
        **caveats(config),
        "measures": [c for c in baseline if c not in NOT_MEASURES and not c.startswith("reward.")],
        "train": effort or {"seconds": 0.0, "env_steps": 0},
        "eval": summarise(by_episode, episodes.clock.carries_over) | about_optimum,
        "rule": summarise(baseline, episodes.clock.carries_over),
        "decisions": {"seconds_each": seconds} | next(iter(agents.values())).statistics(),
    }
    _close(metrics, folder)
    return metrics


def _feeder_table(steps: pd.DataFrame, ruled: pd.DataFrame) -> pd.DataFrame:
    table = steps.loc[steps["home"] == 1, ["seed", "episode", "hour", "time_local", "feeder_kw"]]
    rule_kw = ruled.loc[ruled["home"] == 1, "feeder_kw"]
    return table.assign(rule_feeder_kw=np.tile(rule_kw, table["seed"].nunique()))


def _with_seeds(tables: dict[int, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["seed"]).reset_index("seed").reset_index(drop=True)


def _close(metrics: dict[str, Any], folder: RunFolder) -> None:
    table = summary_table(metrics)
    folder.write_table("summary.csv", table)
    folder.say(for_terminal(table, title(metrics)))
    if note := metrics["eval"]["optimum_note"]:
        folder.say(f"Optimum: {note}")
    reported = {key: value for key, value in metrics["decisions"].items() if key != "seconds_each"}
    if reported:
        folder.say(
            ", ".join(
                f"{key}: {value:.4g}" if isinstance(value, float) else f"{key}: {value}"
                for key, value in reported.items()
            )
        )
