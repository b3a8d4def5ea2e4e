"""Pairs of days for a household to choose between, and simulated households that answer."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from smarthome.agents.base import Agent
from smarthome.config.schema import Config
from smarthome.config.world import World
from smarthome.errors import SmarthomeError
from smarthome.evaluation.statistics import regret
from smarthome.reporting.summary import for_terminal
from smarthome.runner.jobs import open_world, synthetic_groups
from smarthome.runner.reweighing import exact_planner, outcomes, source_policies
from smarthome.schema import Array
from smarthome.storage.folder import RunFolder
from smarthome.weights.base import normaliser
from smarthome.weights.choices_file import choices_table
from smarthome.weights.fitting import Choices, fit_weights, simulated_choices
from smarthome.weights.given import under_each

CANDIDATES_EACH = 3
LOG_WEIGHT_DEVIATION = 1.5  # of the weights that the days are played under
EXACT = "optimal"


def ask(config: Config, folder: RunFolder, file_name: str) -> dict[str, Any]:
    """Save the pairs: blank, or with the first simulated household's answers."""
    options, channels = config.task, config.home.channels
    world, rng = open_world(config, folder), np.random.default_rng(config.seed)
    agents = _agents(config, world)
    a, b = _pairs(next(iter(agents.values())), world, options.pairs, rng)
    metrics: dict[str, Any] = {"synthetic": synthetic_groups(config), "pairs": options.pairs}
    answers = [Choices(a, b, np.full(len(a), np.nan))]
    if options.simulated_households:
        hidden = normaliser(config.home)(rng.random((options.simulated_households, len(channels))))
        answers = [simulated_choices(a, b, weights, options.noise, rng) for weights in hidden]
        metrics["hidden"] = dict(zip(map(str, channels), hidden[0].tolist(), strict=True))
        metrics["households"] = _report(_scores(config, world, agents, hidden, answers), folder)
    folder.write_table(file_name, choices_table(answers[0], channels))
    return metrics


def _agents(config: Config, world: World) -> dict[str, Agent]:
    """The source's policy, if there is one, then the exact planner, if there is one."""
    agents = {}
    if config.source:
        agents[config.name("agent")] = next(iter(source_policies(config).values()))
    if planner := exact_planner(world.problem):
        agents[EXACT] = planner
    if not agents:
        raise SmarthomeError(
            f"env={config.home.name} has no exact planner to make the days; add source=DIR, "
            "a run of agent=adaptive_madrl"
        )
    return agents


def _pairs(agent: Agent, world: World, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """One training day, played twice with other weights for one owner. Dilemmas come first."""
    channels, drawn = world.problem.home.channels, count * CANDIDATES_EACH
    owners = np.unique([channel.owner for channel in channels], return_inverse=True)[1]
    differs = owners == np.arange(drawn)[:, None] % (owners.max() + 1)
    days = world.training.draw(rng, drawn)
    played = []
    for _ in "ab":
        weights = np.exp(LOG_WEIGHT_DEVIATION * rng.standard_normal(differs.shape) * differs)
        played.append(outcomes(agent, world.problem, replace(days, tastes=weights.T)))
    a, b = played
    is_dilemma = (a > b).any(1) & (a < b).any(1)
    kept = np.argsort(~is_dilemma, kind="stable")[:count]
    return a[kept], b[kept]


def _scores(
    config: Config, world: World, agents: dict[str, Agent], hidden: Array, answers: list[Choices]
) -> pd.DataFrame:
    """For each household, the regret under its hidden weights of following the fitted ones."""
    days = world.held_out.spread(config.eval.seed, config.task.episodes)

    def returns(agent: Agent, followed: Array) -> Array:
        rewards = outcomes(agent, world.problem, under_each(followed, days))
        return (rewards.reshape(len(hidden), len(days), -1) * hidden[:, None]).sum(-1)

    # Without an exact planner, the yardstick is the policy that is told the hidden weights.
    yardstick = list(agents)[-1]
    best = returns(agents[yardstick], hidden)
    fitted = np.array([fit_weights(choices).weights for choices in answers])
    trials = {f"{name}, fitted weights": (agent, fitted) for name, agent in agents.items()}
    trials[f"{yardstick}, equal weights"] = (agents[yardstick], np.ones_like(hidden))
    table = {
        "wrong answers": [
            100 * np.mean(((one.a - one.b) @ weights > 0) != one.chose_a)
            for one, weights in zip(answers, hidden, strict=True)
        ]
    }
    for name, trial in trials.items():
        pairs = zip(returns(*trial), best, strict=True)
        table[f"regret of {name}"] = [regret(*pair)["regret_pct"] for pair in pairs]
    return pd.DataFrame(table, dtype=float)


def _report(scores: pd.DataFrame, folder: RunFolder) -> dict[str, Any]:
    folder.write_table("households.csv", scores.rename_axis("household").reset_index())
    summary = scores.dropna(axis=1, how="all").quantile([0.5, 0.9, 1.0]).T
    summary.columns = pd.Index(["median", "p90", "worst"])
    heading = f"{len(scores)} simulated households (%)"
    folder.say(for_terminal(summary.rename_axis("").reset_index(), heading))
    return dict(summary.to_dict("index"))
