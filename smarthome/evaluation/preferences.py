"""One controller under many weights: its outcomes, pairs of days to choose between, and regret."""

from dataclasses import replace

import numpy as np
import pandas as pd

from smarthome.agents.base import Agent, Problem
from smarthome.agents.planning.settings import OptimalSettings
from smarthome.evaluation.statistics import regret
from smarthome.evaluation.tables import score
from smarthome.homes.episodes import Episodes
from smarthome.scenarios.scenario import Scenario
from smarthome.schema import Array
from smarthome.weights.fitting import Choices, fit_weights
from smarthome.weights.given import Given, under_each

CANDIDATES_EACH = 3
LOG_WEIGHT_DEVIATION = 1.5  # of the weights that a pair's days are played under


def exact_planner(problem: Problem) -> Agent | None:
    """None where dynamic programming does not apply."""
    if OptimalSettings().obstacle(problem.home):
        return None
    from smarthome.agents.planning.optimal import Optimal  # brings in numba

    return Optimal(OptimalSettings(), replace(problem, weights=Given()))


def outcomes(agent: Agent, problem: Problem, episodes: Episodes) -> Array:
    """[episodes, channels]: the unweighted rewards, when each episode's tastes are its weights."""
    table = score(agent, replace(problem, weights=Given()), episodes).episodes
    by_day = table[[f"reward.{channel}" for channel in problem.home.channels]].to_numpy()
    return by_day.reshape(len(episodes), -1, by_day.shape[1]).mean(1)  # a span's mean day


def day_pairs(
    agent: Agent, problem: Problem, training: Scenario, count: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """One training day, played twice with other weights for one owner. Dilemmas come first."""
    channels, drawn = problem.home.channels, count * CANDIDATES_EACH
    owners = np.unique([channel.owner for channel in channels], return_inverse=True)[1]
    differs = owners == np.arange(drawn)[:, None] % (owners.max() + 1)
    days = training.draw(rng, drawn)
    played = []
    for _ in "ab":
        weights = np.exp(LOG_WEIGHT_DEVIATION * rng.standard_normal(differs.shape) * differs)
        played.append(outcomes(agent, problem, replace(days, tastes=weights.T)))
    a, b = played
    is_dilemma = (a > b).any(1) & (a < b).any(1)
    kept = np.argsort(~is_dilemma, kind="stable")[:count]
    return a[kept], b[kept]


def household_regrets(
    agents: dict[str, Agent],
    problem: Problem,
    days: Episodes,
    hidden: Array,
    answers: list[Choices],
) -> pd.DataFrame:
    """For each household, the regret under its hidden weights of following the fitted ones."""

    def returns(agent: Agent, followed: Array) -> Array:
        rewards = outcomes(agent, problem, under_each(followed, days))
        return (rewards.reshape(len(hidden), len(days), -1) * hidden[:, None]).sum(-1)

    # Without an exact planner, the reference is the policy that is told the hidden weights.
    reference = list(agents)[-1]
    best = returns(agents[reference], hidden)
    fitted = np.array([fit_weights(choices).weights for choices in answers])
    trials = {f"{name}, fitted weights": (agent, fitted) for name, agent in agents.items()}
    trials[f"{reference}, equal weights"] = (agents[reference], np.ones_like(hidden))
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
