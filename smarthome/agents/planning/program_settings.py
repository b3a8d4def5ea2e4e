"""Settings of the planners that solve a linear or mixed-integer program."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Le

from smarthome.agents.base import AgentSettings
from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.ev_charger import EvCharger
from smarthome.homes.home import Home
from smarthome.schema import Count, NonNegative, Positive, Settings, Share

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
