"""Settings of the planners, and the homes that each fits."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge, Le

from smarthome.agents.base import AgentSettings
from smarthome.agents.planning.dp.coupling import (
    JointSpace,
    is_coupled,
    is_open_ended,
    obstacle,
    shares_costs,
    without_grid,
)
from smarthome.agents.planning.dp.tables import GriddedAppliance
from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.ev_charger import EvCharger
from smarthome.homes.home import Home
from smarthome.schema import Count, NonNegative, Positive, Settings, Share
from smarthome.weights.base import Weights

GridPoints = Annotated[int, Ge(8), Le(20_000)]
MOST_PLAN_CELLS = 50_000_000
HOMES_THAT_FIT = "env=heater, env=heater_ev or env=nrel_home"
Pieces = Annotated[int, Ge(2), Le(200)]


@dataclass(frozen=True, kw_only=True)
class SolverLimits(Settings):
    """The gap and the node limit stop the solver reproducibly; the time limit is a safety net."""

    gap: Share = 0.01  # relative, between the plan's cost and the solver's bound
    node_limit: Count = 200
    time_limit_s: Positive = 10.0  # for each plan


@dataclass(frozen=True, kw_only=True)
class ProgramSettings(SolverLimits):
    pieces: Pieces = 8  # straight lines under each side of a squared cost
    horizon_hours: Positive = 24.0
    integer_hours: Positive = 2.0  # later steps of a plan may mix settings
    replan_hours: NonNegative = 1.0  # the longest that a plan is kept; 0 plans at every step


@dataclass(frozen=True, kw_only=True)
class ConvexSettings(AgentSettings):
    replan_hours: NonNegative = 1.0
    time_limit_s: Positive = 10.0

    def check(self, home: Home) -> None:
        tariff = home.tariff
        obstacles = {
            "a contract": bool(home.contracts),
            "a car": any(isinstance(one, EvCharger) for one in home.appliances.values()),
            "a power limit": tariff.limit_kw is not None,
        }
        if found := [name for name, present in obstacles.items() if present]:
            raise SmarthomeError(
                f"rounding a relaxed plan cannot respect {' or '.join(found)}; "
                "use env=heater, env=nrel_home or env=elastic, or agent=mpc"
            )
        if shares_costs(home) or not home.load_is_measured:
            raise SmarthomeError(
                "it needs a measured load, and no costs that env.district shares; use agent=mpc"
            )


@dataclass(frozen=True, kw_only=True)
class GridSettings(AgentSettings):
    """How finely dynamic programming divides a temperature or a charge."""

    grid_points: GridPoints = 256  # for an appliance that is planned alone
    coupled_grid_points: GridPoints = 96
    outdoor_spacing_c: NonNegative = 0.5  # coupled homes in constant weather this near share a plan

    def obstacle(self, home: Home, weights: Weights | None = None) -> str | None:
        """Why dynamic programming cannot plan this home; None if it can."""
        if reason := obstacle(home, weights):
            return reason
        if not is_open_ended(home) and self.plan_cells(home) > MOST_PLAN_CELLS:
            return f"a plan on its grids would pass {MOST_PLAN_CELLS:,} states"
        return None

    def plan_cells(self, home: Home) -> int:
        """How many numbers one plan works out, over all its steps."""
        if is_coupled(home) and not is_open_ended(home):
            return JointSpace(home, self.coupled_grid_points).total_states
        parts = [
            GriddedAppliance(a, home.clock, self.grid_points) for a in home.appliances.values()
        ]
        return home.clock.steps * sum(part.cells_per_step for part in parts)


@dataclass(frozen=True, kw_only=True)
class OptimalSettings(GridSettings):
    def check(self, home: Home, weights: Weights | None = None) -> None:
        if reason := self.obstacle(home, weights):
            raise SmarthomeError(f"{reason}; use agent=mpc, or {HOMES_THAT_FIT}")


def has_lone_store(home: Home) -> bool:
    """Whether a battery is all that it controls."""
    return len(home.appliances) == len(home.batteries) == 1


@dataclass(frozen=True, kw_only=True)
class DecompositionSettings(Settings):
    horizon_hours: Annotated[Positive, Le(744)] = 24.0
    replan_hours: NonNegative | None = None  # the longest that a plan is kept; 0 for one step
    scenarios: Annotated[int, Ge(0), Le(100)] | None = None  # 0 plans on the mean forecast alone
    grid_points: Annotated[int, Ge(8), Le(1000)] = 32

    def effort_for(self, home: Home) -> tuple[float, int]:
        """`replan_hours` and `scenarios`. A lone store's plan is one pass, and affords more."""
        hours, scenarios = (1.0, 24) if has_lone_store(home) else (2.0, 8)
        return (
            hours if self.replan_hours is None else self.replan_hours,
            scenarios if self.scenarios is None else self.scenarios,
        )


@dataclass(frozen=True, kw_only=True)
class MpcSettings(GridSettings):
    method: Literal["auto", "dp", "decomposition", "milp"] = "auto"
    fallback: Literal["decomposition", "milp"] = "decomposition"  # for auto, where dp is not exact
    decomposition: DecompositionSettings = field(default_factory=DecompositionSettings)
    program: ProgramSettings = field(default_factory=ProgramSettings)

    def check(self, home: Home) -> None:
        if self.method == "dp" and (reason := self.obstacle(home)):
            raise SmarthomeError(
                f"agent.method=dp cannot plan it, since {reason}; "
                f"use agent.method=auto or agent.method=milp, or {HOMES_THAT_FIT}"
            )
        if self.method == "decomposition" and (name := without_grid(home)):
            raise SmarthomeError(
                f"agent.method=decomposition cannot plan {name}, which has no grid of states; "
                "use agent.method=milp"
            )
        if shares_costs(home) and self.method_for(home) == "milp":
            raise SmarthomeError(
                "agent.method=milp plans one home, and those of env.district share costs; "
                "use agent.method=decomposition, with a grid of states for each appliance"
            )

    def method_for(self, home: Home) -> str:
        """Of appliances that nothing couples, the decomposition is dynamic programming too."""
        if self.method not in ("auto", "dp"):
            return self.method
        if not self.obstacle(home):
            return "decomposition" if is_open_ended(home) else "dp"
        return "milp" if without_grid(home) else self.fallback
