"""Times the real Q-learner on homes of placeholder appliances."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from smarthome.agents.base import Problem
from smarthome.agents.learning.base import torch_threads
from smarthome.agents.learning.dqn.layout import Advisors
from smarthome.agents.learning.dqn.learner import QLearner
from smarthome.agents.learning.dqn.settings import QSettings
from smarthome.config.schema import Config
from smarthome.homes.appliances.base import Appliance, Chance, Now, Outcome, State
from smarthome.homes.clock import Clock
from smarthome.homes.home import Home
from smarthome.homes.simulator import Simulator
from smarthome.homes.tariffs.tariff import Tariff
from smarthome.reporting.progress import progress
from smarthome.scenarios.scenario import Scenario
from smarthome.schema import Array
from smarthome.storage.folder import RunFolder
from smarthome.studies import common
from smarthome.weights.constant import Constant

TIMES = "tables/times.csv"


@dataclass(frozen=True, kw_only=True)
class Placeholder(Appliance):
    """It has no sensors, so that the observation keeps its size as the home grows."""

    actions: int
    objectives: tuple[str, ...]  # type: ignore[misc]

    @property
    def setting_count(self) -> int:
        return self.actions

    def start(self, rng: np.random.Generator, homes: int, clock: Clock) -> tuple[State, Chance]:
        return {}, {}

    def step(self, state: State, setting: Array, now: Now, chance: Chance) -> Outcome:
        kwh = setting * now.clock.step_hours
        return Outcome(state, kwh, (kwh - 1,) * len(self.objectives))

    def rule(self, state: State, now: Now, net_kw: Array) -> Array:
        return np.zeros(len(net_kw), dtype=int)

    def sensors(self) -> dict[str, tuple[float, float]]:
        return {}


def placeholder_problem(appliances: int, objectives: int, actions: int, steps: int) -> Problem:
    own = tuple(f"aim_{number}" for number in range(1, objectives))  # the home adds `energy`
    home = Home(
        name="placeholders",
        clock=Clock(episode_hours=steps),
        appliances={
            f"a{n}": Placeholder(actions=actions, objectives=own) for n in range(appliances)
        },
        tariff=Tariff(billing="flat"),
    )
    return Problem(home=home, weights=Constant(objectives=dict.fromkeys((*own, "energy"), 1.0)))


class Stopwatch:
    """One learner on one home. The home's own time is measured apart, and taken off."""

    def __init__(self, settings: QSettings, problem: Problem, seed: int) -> None:
        self.settings, self.problem = settings, problem
        self.scenario = Scenario(home=problem.home)
        self.learner = QLearner(settings, problem, self.scenario, [seed], "cpu")
        self.laps_s: list[tuple[float, float]] = []

    def lap(self, turn: int, turns: int) -> None:
        started = time.process_time()
        self.learner.train_round(turn, turns)
        trained = time.process_time()
        self._idle_episode()
        self.laps_s.append((trained - started, time.process_time() - trained))

    def result(self) -> dict[str, Any]:
        """Medians over the laps: the first one also fills the replay and warms the caches."""
        home, laps_s = self.problem.home, np.array(self.laps_s)
        whole_ms, home_ms = 1000 * np.median(laps_s, axis=0) / home.clock.steps
        advisors = Advisors(home, self.settings.advisors)
        return {
            "action_values": sum(advisors.action_counts[actor] for actor in advisors.actor_of),
            "steps": len(laps_s) * home.clock.steps,
            "seconds": laps_s[:, 0].sum(),
            "home_ms": home_ms,
            "learner_ms": whole_ms - home_ms,
        }

    def _idle_episode(self) -> None:
        home, homes = self.problem.home, self.settings.homes
        simulator = Simulator(home, self.scenario.spread(seed=0, count=homes))
        idle = np.zeros((homes, len(home.appliances)), dtype=int)
        while not simulator.done:
            simulator.step(idle)
            self.problem.observer.observe(simulator)


def time_steps(config: Config, folder: RunFolder) -> pd.DataFrame:
    """One row for each seed, series and size. A resume skips the seeds that are saved."""
    options = config.task
    seeds, steps = config.seeds, options.steps
    if options.quick:
        seeds, steps = options.quick_size.seeds, options.quick_size.steps
    rows = folder.read_table(TIMES).to_dict("records") if folder.has(TIMES) else []
    done = len({row["seed"] for row in rows})
    with torch_threads(config.threads), progress("Timing", seeds, folder.verbose, done) as advance:
        for seed in range(config.seed + done, config.seed + seeds):
            rows += _time_seed(config, seed, turns=-(-steps // options.steps_in_turn))
            folder.write_table(TIMES, pd.DataFrame(rows))
            advance(1)
    return pd.DataFrame(rows)


def _time_seed(config: Config, seed: int, turns: int) -> list[dict[str, Any]]:
    options, other = config.task, config.task.other_size
    madrl = config.agent
    joint = common.with_agent(common.training_job(config), "centralized_dqn").agent

    def watch(settings: Any, appliances: int, objectives: int) -> Stopwatch:
        shape = (appliances, objectives, options.actions, options.steps_in_turn)
        return Stopwatch(settings, placeholder_problem(*shape), seed)

    watches = {
        **{("agents", size): watch(madrl, size, other) for size in options.sizes},
        **{("objectives", size): watch(madrl, other, size) for size in options.sizes},
        **{("joint", size): watch(joint, size, other) for size in options.joint_sizes},
    }
    # The sizes take turns, so that drift in the machine's speed affects all alike.
    for turn in range(turns):
        for stopwatch in watches.values():
            stopwatch.lap(turn, turns)
    return [
        {"seed": seed, "series": series, "size": size} | stopwatch.result()
        for (series, size), stopwatch in watches.items()
    ]
