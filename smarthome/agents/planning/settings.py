"""Settings of the planners, and the homes that each fits."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge, Le

from smarthome.agents.base import AgentSettings
from smarthome.agents.planning.coupling import obstacle
from smarthome.agents.planning.program_settings import ConvexSettings, ProgramSettings
from smarthome.errors import SmarthomeError
from smarthome.homes.home import Home
from smarthome.schema import NonNegative

__all__ = ["ConvexSettings", "GridSettings", "MpcSettings", "OptimalSettings"]

GridPoints = Annotated[int, Ge(8), Le(20_000)]
HOMES_THAT_FIT = "env=heater, env=heater_ev or env=nrel_home"


@dataclass(frozen=True, kw_only=True)
class GridSettings(AgentSettings):
    """How finely dynamic programming divides a temperature or a charge."""

    grid_points: GridPoints = 400  # for an appliance that is planned alone
    coupled_grid_points: GridPoints = 96
    outdoor_spacing_c: NonNegative = 0.5  # coupled homes in constant weather this near share a plan

    def obstacle(self, home: Home) -> str | None:
        return obstacle(home, self.coupled_grid_points)


@dataclass(frozen=True, kw_only=True)
class OptimalSettings(GridSettings):
    def check(self, home: Home) -> None:
        if reason := self.obstacle(home):
            raise SmarthomeError(
                f"agent=optimal does not fit env={home.name}, since {reason}: "
                f"use agent=mpc, or {HOMES_THAT_FIT}"
            )


@dataclass(frozen=True, kw_only=True)
class MpcSettings(GridSettings):
    method: Literal["auto", "dp", "milp"] = "auto"
    program: ProgramSettings = field(default_factory=ProgramSettings)

    def check(self, home: Home) -> None:
        if self.method == "dp" and (reason := self.obstacle(home)):
            raise SmarthomeError(
                f"agent.method=dp does not fit env={home.name}, since {reason}: "
                f"use agent.method=milp, or {HOMES_THAT_FIT}"
            )

    def method_for(self, home: Home) -> str:
        if self.method == "auto":
            return "milp" if self.obstacle(home) else "dp"
        return self.method
