"""A return that no controller can beat, for homes too large for dynamic programming."""

import numpy as np

from smarthome.agents.base import Problem
from smarthome.agents.planning.program.outlook import foreseen
from smarthome.agents.planning.program.solver import solve_each
from smarthome.agents.planning.settings import SolverLimits
from smarthome.errors import SmarthomeError
from smarthome.homes.episodes import Episodes
from smarthome.schema import Array

PIECES = 24
LIMITS = SolverLimits(gap=1e-4, node_limit=100, time_limit_s=60)


def perfect_foresight_returns(problem: Problem, episodes: Episodes) -> Array:
    """An upper bound on each episode's return.

    The program knows every price and draw, may mix settings and understates squared costs. What
    is reported is the solver's proven bound, not its best plan, so stopping early stays valid.
    """
    plans = list(solve_each(foreseen(problem, episodes), 0, PIECES, LIMITS, optimistic=True))
    for plan in plans:
        if not np.isfinite(plan.least_cost):
            raise SmarthomeError(
                f"the solver proved no bound ({plan.status}); shorten env.clock.episode_hours"
            )
    return -np.array([plan.least_cost for plan in plans])
