"""Judges a learner as it trains, on days that are taken from the training days."""

from dataclasses import replace
from typing import Any

import numpy as np

from smarthome.agents.base import Agent, AgentSettings, LearnerSettings, Problem
from smarthome.agents.learning.base import Tensors, Trained
from smarthome.agents.rule import Rule
from smarthome.config.saved import policies
from smarthome.config.schema import Config
from smarthome.evaluation.tables import score
from smarthome.homes.episodes import TIMELINE_STEP, Episodes
from smarthome.scenarios.scenario import Scenario

CHECKS = 8
SEED = 2**32  # no evaluation has it
SEPARATE_EPISODES = 128
SPAN_DRAWS = 6  # of the car's trips and the like; a batch costs little more than one
SHARE_OF_DAYS, FEWEST_DAYS, MOST_DAYS, MOST_STEPS = 1 / 7, 2, 14, 700
FEWEST_DAYS_TO_SPLIT = 14
SEASON_DAYS, MOST_SEASONS = 75, 3


def set_aside(scenario: Scenario) -> tuple[Scenario, Episodes]:
    """The days left to train on, and a span of a few days from the middle of each season of them.

    One season alone may have nothing to gain, and would then rank policies by their noise.
    Separate episodes, and a handful of days, are all trained on; only their draws are new.
    """
    clock, days = scenario.home.clock, scenario.whole_days
    if not clock.carries_over:
        return scenario, scenario.spread(SEED, SEPARATE_EPISODES)
    count = min(round(SHARE_OF_DAYS * len(days)), MOST_DAYS, MOST_STEPS // clock.steps_in(24))
    count = min(max(count, FEWEST_DAYS), len(days))
    seasons = max(min(len(days) // SEASON_DAYS, MOST_SEASONS, count // FEWEST_DAYS), 1)
    each = count // seasons
    blocks = [part[(len(part) - each) // 2 :][:each] for part in np.array_split(days, seasons)]
    assert scenario.span_start_time is not None
    later = (blocks[0][0, 0] - days[0, 0]) * np.timedelta64(clock.step_minutes, "m")
    first = scenario.span_start_time + later
    span = replace(scenario, whole_days=np.vstack(blocks), span_start_time=first)
    starts = scenario.signals[TIMELINE_STEP][0]
    clear = [(starts + clock.steps <= it[0, 0]) | (starts >= it[-1, 1]) for it in blocks]
    apart = np.all(clear, axis=0)
    if len(days) >= FEWEST_DAYS_TO_SPLIT and apart.any():
        signals = {name: values[:, apart] for name, values in scenario.signals.items()}
        scenario = replace(scenario, signals=signals, start_time=scenario.start_time[apart])
    if scenario.home.district:
        return scenario, span.spread(SEED)
    return scenario, Episodes.concatenate([span.spread(SEED + draw) for draw in range(SPAN_DRAWS)])


class Validation:
    """`kept` holds each seed's best networks so far, if the agent keeps its best."""

    def __init__(self, config: Config, problem: Problem, episodes: Episodes, rounds: int) -> None:
        assert isinstance(config.agent, LearnerSettings)
        self._config, self._problem, self._episodes = config, problem, episodes
        self._keeps_best = config.agent.keep == "best"
        rounds_due = np.linspace(0, rounds, CHECKS + 1).round() if self._keeps_best else [rounds]
        self.rounds_due = set(rounds_due) if rounds else set()
        self.rows: list[dict[str, Any]] = []
        self.kept: Tensors = {}

    def check(self, trained: Trained, episode: int) -> None:
        if self._keeps_best and not self.kept:
            self.kept = {name: it.detach().clone() for name, it in trained.networks.items()}
        by_seed = policies(self._config, self._problem, trained)
        for index, (seed, policy) in enumerate(by_seed.items()):
            self.rows.append({"seed": seed, "episode": episode, "return": self._return(policy)})
            if self._best(seed) is self.rows[-1]:
                for name, tensor in self.kept.items():
                    tensor[index] = trained.networks[name][index].detach()

    def summary(self) -> dict[str, Any]:
        """Lists run over the seeds. Returns are the mean of a day or an episode."""
        best = [self._best(seed) for seed in self._config.seed_list]
        ruled = self._return(Rule(AgentSettings(), self._problem))
        return {
            "kept_after_episodes": [row["episode"] for row in best],
            "return": [row["return"] for row in best],
            "rule_return": ruled,
            "seeds_below_rule": [
                row["seed"]
                for row in best
                if row["return"] < ruled and not np.isclose(row["return"], ruled)
            ],
        }

    def _best(self, seed: int) -> dict[str, Any]:
        """The latest of equals."""
        rows = (row for row in reversed(self.rows) if row["seed"] == seed)
        return max(rows, key=lambda row: row["return"])

    def _return(self, agent: Agent) -> float:
        played = score(agent, self._problem, self._episodes, trajectories=0)
        return float(played.episodes["return"].mean())
