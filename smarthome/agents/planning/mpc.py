"""Model predictive control: plan to the episode's end at every step, on what is known then."""

from typing import Any

from smarthome.agents.base import Action, Agent, Problem, View
from smarthome.agents.planning.settings import MpcSettings
from smarthome.errors import SmarthomeError
from smarthome.schema import Array


class Mpc(Agent):
    """Plans by exact dynamic programming where that applies, and else by decomposition.

    An appliance without a grid of states leaves only the mixed-integer program.
    """

    observes = False

    def __init__(self, settings: MpcSettings, problem: Problem, seed: int = 0) -> None:
        settings.check(problem.home)
        self.home = problem.home
        self.method = settings.method_for(problem.home)
        self.planner: Any
        # Each method brings in a library that takes long to import.
        if self.method == "dp":
            from smarthome.agents.planning.dp.planner import DynamicPlanner

            self.planner = DynamicPlanner(settings, problem)
        elif self.method == "decomposition":
            from smarthome.agents.planning.decomposition.planner import DecompositionPlanner

            self.planner = DecompositionPlanner(settings.decomposition, problem)
        else:
            from smarthome.agents.planning.program.planner import ProgramPlanner

            self.planner = ProgramPlanner(settings.program, problem)
        self.most_homes = self.planner.most_homes

    def act(self, view: View) -> Array | Action:
        return self.planner.act(view)

    def action_values(self, view: View) -> Array:
        """As `DynamicPlanner.action_values`."""
        if self.method != "dp":
            raise SmarthomeError(
                f"mpc plans env={self.home.name} by a mixed-integer program, which gives no value "
                "for each setting; use method=dp on heater, heater_ev or nrel_home"
            )
        return self.planner.action_values(view)

    def statistics(self) -> dict[str, Any]:
        return {"method": self.method} | self.planner.statistics()
