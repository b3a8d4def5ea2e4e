"""Puts a home's program together and solves it."""

import time
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from smarthome.agents.planning.program.builder import Program
from smarthome.agents.planning.program.grid import connect
from smarthome.agents.planning.program.months import pay_bill
from smarthome.agents.planning.program.outlook import Outlook
from smarthome.agents.planning.program_appliances import formulated
from smarthome.agents.planning.settings import SolverLimits
from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import Appliance, Use
from smarthome.schema import Array

LONG_STEPS = 2000  # beyond which cvxpy's faster compiler takes several times the memory
HIGHS_FEASIBLE = 2  # its `primal_solution_status` when it holds a plan
# On programs this small, plain rounding finds plans sooner than the heavier searches do.
HIGHS_OPTIONS = {
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_heuristic_run_zi_round": True,
    "mip_heuristic_run_shifting": True,
    "mip_allow_restart": False,
    "mip_detect_symmetry": False,
}


class Solution(NamedTuple):
    """A cost is minus a return. Where no plan was found, the arrays are None."""

    status: str  # optimal (to the gap asked for), node_limit, time_limit, or cvxpy's word
    seconds: float
    settings: Array | None = None  # [steps, appliances]; fractions in steps that are relaxed
    kwh: Array | None = None
    cost: float = np.inf
    least_cost: float = -np.inf  # the solver has proved that no plan costs less
    asked_kwh: Array | None = None

    @property
    def gap(self) -> float:
        return max(self.cost - self.least_cost, 0.0) / max(abs(self.cost), 1e-9)


class ProgramSolver:
    """HiGHS solves a program of straight lines; Clarabel solves one that keeps its squares."""

    def __init__(self, program: Program, limits: SolverLimits, optimistic: bool = False) -> None:
        parts = list(program.between_gaps())
        uses = {name: _over_gaps(name, parts) for name in program.outlook.home.appliances}
        if program.outlook.is_whole and program.outlook.settlement:
            _check_valued(program)
        pay_bill(uses, connect(uses, program, optimistic), program, optimistic)
        self.program, self.limits, self.uses = program, limits, list(uses.values())
        self.problem = cp.Problem(cp.Minimize(sum(program.costs)), program.constraints)

    def plan(self, home: int) -> Solution:
        """For one home of the program's batch."""
        started = time.perf_counter()
        self.program.select(home)
        try:
            with warnings.catch_warnings():
                # A stop at a limit is reported in the plan's status.
                warnings.filterwarnings("ignore", "Solution may be inaccurate")
                status, found, slack = self._run()
        except cp.SolverError:
            status, found, slack = cp.SOLVER_ERROR, False, np.inf
        if not found:
            return Solution(status, time.perf_counter() - started)
        settings = np.column_stack([np.asarray(use.setting.value) for use in self.uses])
        kwh = np.column_stack([np.asarray(use.kwh.value) for use in self.uses])
        asked = (use.kwh if use.asked_kwh is None else use.asked_kwh for use in self.uses)
        asked_kwh = np.column_stack([np.asarray(it.value) for it in asked])
        cost = float(np.asarray(self.problem.value))
        return Solution(
            status, time.perf_counter() - started, settings, kwh, cost, cost - slack, asked_kwh
        )

    def _run(self) -> tuple[str, bool, float]:
        """The status, whether there is a plan, and how much cheaper the best plan might be."""
        problem, limits = self.problem, self.limits
        # No warm start, so that a home's plan does not depend on the home before it.
        common: dict[str, Any] = {"warm_start": False, "time_limit": limits.time_limit_s}
        if self.program.steps > LONG_STEPS:
            common["canon_backend"] = cp.SCIPY_CANON_BACKEND
        if self.program.pieces is None:
            problem.solve(solver=cp.CLARABEL, **common)
            status = "time_limit" if problem.status == cp.USER_LIMIT else problem.status
            return status, status == cp.OPTIMAL, 0.0
        stops = {"mip_rel_gap": limits.gap, "mip_max_nodes": limits.node_limit}
        problem.solve(solver=cp.HIGHS, **common, **stops, **HIGHS_OPTIONS)
        info: Any = problem.solver_stats.extra_stats
        status = problem.status
        if status == cp.USER_LIMIT:
            status = "node_limit" if info.mip_node_count >= limits.node_limit else "time_limit"
        if not problem.is_mixed_integer():
            return status, status == cp.OPTIMAL, 0.0
        found = info.primal_solution_status == HIGHS_FEASIBLE
        return status, found, info.objective_function_value - info.mip_dual_bound


def solve_each(
    outlook: Outlook,
    integer_steps: int | None,
    pieces: int | None,
    limits: SolverLimits,
    optimistic: bool = False,
) -> Iterator[Solution]:
    """For each home of the batch. They share one program, unless each has months of its own."""
    apart = outlook.home.tariff.has_monthly_totals
    for part in map(outlook.of, range(outlook.homes)) if apart else [outlook]:
        solver = ProgramSolver(Program(part, integer_steps, pieces), limits, optimistic)
        yield from map(solver.plan, range(part.homes))


def _over_gaps(name: str, parts: list[Program]) -> Use:
    uses = [formulated(name, part) for part in parts]
    if len(uses) == 1:
        return uses[0]

    def joined(field: str) -> Any:
        each = [getattr(use, field) for use in uses]
        return None if each[0] is None else cp.hstack(each)

    expressions = {
        key: joined(key) for key in ("setting", "kwh", "billed_kwh", "yielding_kwh", "asked_kwh")
    }
    firm_kwh = [
        np.broadcast_to(use.most_unyielding_kwh, part.steps)
        for use, part in zip(uses, parts, strict=True)
    ]
    return Use(
        most_kwh=max(use.most_kwh for use in uses),
        least_kwh=min(use.least_kwh for use in uses),
        most_unyielding_kwh=np.concatenate(firm_kwh),
        **expressions,
    )


def _check_valued(program: Program) -> None:
    """Without its settlement, an appliance could beat the bound."""
    for name, appliance in program.outlook.home.appliances.items():
        if type(appliance).held_kwh is not Appliance.held_kwh and name not in program.valued:
            raise SmarthomeError(
                f"env.appliances.{name} has a held_kwh, so its equations must call program.hold"
            )


@dataclass
class SolverLog:
    statuses: Counter[str] = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)
    gaps: list[float] = field(default_factory=list)

    def record(self, plan: Solution) -> None:
        self.statuses[plan.status] += 1
        self.seconds.append(plan.seconds)
        if np.isfinite(plan.least_cost):
            self.gaps.append(plan.gap)

    def summary(self) -> dict[str, Any]:
        return {
            "plans": len(self.seconds),
            "solver_status": dict(self.statuses),
            "time_outs": self.statuses["time_limit"],
            "gap_mean": float(np.mean(self.gaps)) if self.gaps else None,
            "gap_max": max(self.gaps, default=None),
            "solver_seconds": sum(self.seconds),
            "longest_plan_seconds": max(self.seconds, default=None),
        }
