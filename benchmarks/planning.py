"""A full-day plan for `nrel_home` by dynamic programming, against HiGHS reaching a 1% gap."""

import time
from collections.abc import Callable
from functools import partial
from unittest.mock import patch

from smarthome.agents.base import Problem
from smarthome.agents.planning.day_plan import DayPlanner
from smarthome.agents.planning.program.planner import plan_episode
from smarthome.agents.planning.program.solver import HIGHS_OPTIONS
from smarthome.agents.planning.settings import ProgramSettings
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.homes.episodes import Episodes
from smarthome.homes.simulator import Simulator
from smarthome.schema import Array

DAYS = 5
REPEATS = 10  # of our plan, which is too quick to time once
PEER = "HiGHS through cvxpy, 1% gap"
PEER_SETTINGS = ProgramSettings(gap=0.01, node_limit=10**7, time_limit_s=60)


def rows() -> list[tuple[str, float, str, float]]:
    """The work, our mean seconds for a day, the peer's name and its mean seconds."""
    world = build_world(configure(["env=nrel_home", "agent=optimal"]))
    problem, days = world.problem, world.training.spread(0, DAYS)
    planner = DayPlanner(problem)
    planner.plan(days).schedule()  # makes the tables that no day changes

    def our_plan(day: Episodes) -> Array:
        return planner.plan(day).schedule().settings

    def peer_plan(day: Episodes) -> Array:
        return plan_episode(problem, day, PEER_SETTINGS).settings

    our_seconds = peer_seconds = 0.0
    for index in range(DAYS):
        day = days.take([index])
        ours, seconds = timed(partial(our_plan, day), REPEATS)
        our_seconds += seconds / DAYS
        with_our_options = timed(partial(peer_plan, day), 1)
        with patch.dict(HIGHS_OPTIONS, clear=True):
            with_its_defaults = timed(partial(peer_plan, day), 1)
        peers, seconds = min(with_our_options, with_its_defaults, key=lambda result: result[1])
        peer_seconds += seconds / DAYS
        our_cents, peer_cents = (cost_cents(problem, day, plan) for plan in (ours, peers))
        if our_cents > peer_cents + 1e-6:
            raise RuntimeError(
                f"on day {index} our plan costs {our_cents:.4f} cents and HiGHS's {peer_cents:.4f}"
            )
    return [("plan a day of nrel_home", our_seconds, PEER, peer_seconds)]


def timed(plan: Callable[[], Array], repeats: int) -> tuple[Array, float]:
    """The plan, and its mean CPU seconds."""
    started = time.process_time()
    plans = [plan() for _ in range(repeats)]
    return plans[0], (time.process_time() - started) / repeats


def cost_cents(problem: Problem, day: Episodes, settings: Array) -> float:
    """In the simulator, where every weight of this home is 1."""
    simulator = Simulator(problem.home, day)
    return -sum(float(simulator.step(setting[None]).rewards.sum()) for setting in settings)
