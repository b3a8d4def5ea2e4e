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
LONG_LIMITS = SolverLimits(time_limit_s=600)
MOST_SEARCHED_SETTINGS = 2500  # steps × appliances
CONVEX_TOLERANCE = 1e-7  # relative; Clarabel stops within a tenth of it


def perfect_foresight_returns(problem: Problem, episodes: Episodes) -> Array:
    """An upper bound on the return of each episode or span.

    The program knows every price and draw, and may mix settings. A short one understates squared
    costs, and searches over the few decisions that belong to no step; what is reported is the
    solver's proven bound, so stopping early stays valid. A long one relaxes those decisions too,
    and an interior-point method solves it in time linear in the steps.
    """
    outlook = foreseen(problem, episodes)
    if outlook.steps * len(problem.home.appliances) <= MOST_SEARCHED_SETTINGS:
        plans, slack = list(solve_each(outlook, 0, PIECES, LIMITS, optimistic=True)), 0.0
    else:
        plans = list(solve_each(outlook, None, None, LONG_LIMITS, optimistic=True))
        slack = CONVEX_TOLERANCE
    for plan in plans:
        if not np.isfinite(plan.least_cost):
            raise SmarthomeError(f"the solver proved no bound ({plan.status})")
    return np.array([slack * abs(plan.least_cost) - plan.least_cost for plan in plans])
