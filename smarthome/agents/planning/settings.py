"""Settings of the planners, and the homes that each fits."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge, Le

from smarthome.agents.base import AgentSettings
from smarthome.agents.planning.coupling import JointSpace, is_coupled, obstacle
from smarthome.agents.planning.program_settings import ConvexSettings, ProgramSettings
from smarthome.agents.planning.tables import GriddedAppliance
from smarthome.errors import SmarthomeError
from smarthome.homes.home import Home
from smarthome.schema import NonNegative

__all__ = ["ConvexSettings", "GridSettings", "MpcSettings", "OptimalSettings"]

GridPoints = Annotated[int, Ge(8), Le(20_000)]
MOST_PLAN_CELLS = 50_000_000
HOMES_THAT_FIT = "env=heater, env=heater_ev or env=nrel_home"


@dataclass(frozen=True, kw_only=True)
class GridSettings(AgentSettings):
    """How finely dynamic programming divides a temperature or a charge."""

    grid_points: GridPoints = 256  # for an appliance that is planned alone
    coupled_grid_points: GridPoints = 96
    outdoor_spacing_c: NonNegative = 0.5  # coupled homes in constant weather this near share a plan

    def obstacle(self, home: Home) -> str | None:
        """Why dynamic programming cannot plan this home; None if it can."""
        if reason := obstacle(home):
            return reason
        if self.plan_cells(home) > MOST_PLAN_CELLS:
            return f"a plan on its grids would pass {MOST_PLAN_CELLS:,} states"
        return None

    def plan_cells(self, home: Home) -> int:
        """How many numbers one plan works out, over all its steps."""
        if is_coupled(home):
            return JointSpace(home, self.coupled_grid_points).total_states
        parts = [
            GriddedAppliance(a, home.clock, self.grid_points) for a in home.appliances.values()
        ]
        return home.clock.steps * sum(part.cells_per_step for part in parts)


@dataclass(frozen=True, kw_only=True)
class OptimalSettings(GridSettings):
    def check(self, home: Home) -> None:
        if reason := self.obstacle(home):
            raise SmarthomeError(f"{reason}; use agent=mpc, or {HOMES_THAT_FIT}")


@dataclass(frozen=True, kw_only=True)
class MpcSettings(GridSettings):
    method: Literal["auto", "dp", "milp"] = "auto"
    program: ProgramSettings = field(default_factory=ProgramSettings)

    def check(self, home: Home) -> None:
        if self.method == "dp" and (reason := self.obstacle(home)):
            raise SmarthomeError(
                f"agent.method=dp cannot plan it, since {reason}; "
                f"use agent.method=milp, or {HOMES_THAT_FIT}"
            )

    def method_for(self, home: Home) -> str:
        if self.method == "auto":
            return "milp" if self.obstacle(home) else "dp"
        return self.method
