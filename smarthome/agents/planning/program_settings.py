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
class ProgramSettings(Settings):
    """The gap and the node limit stop the solver reproducibly; the time limit is a safety net."""

    gap: Share = 0.01  # relative, between the plan's cost and the solver's bound
    node_limit: Count = 200
    time_limit_s: Positive = 10.0  # for each plan
    pieces: Pieces = 8  # straight lines under each side of a squared cost
    horizon_hours: Positive = 24.0
    integer_hours: Positive = 2.0  # later steps of a plan may mix settings
    replan_hours: NonNegative = 1.0  # the longest that a plan is kept; 0 plans at every step


@dataclass(frozen=True, kw_only=True)
class ConvexSettings(AgentSettings):
    pieces: Pieces = 16
    time_limit_s: Positive = 10.0

    def check(self, home: Home) -> None:
        reasons = {
            "a contract": bool(home.contracts),
            "a car": any(isinstance(a, EvCharger) for a in home.appliances.values()),
        }
        if found := [reason for reason, applies in reasons.items() if applies]:
            raise SmarthomeError(
                f"agent=convex does not fit env={home.name}, which has {' and '.join(found)}: "
                "use env=heater, env=nrel_home or env=elastic, or agent=mpc"
            )
