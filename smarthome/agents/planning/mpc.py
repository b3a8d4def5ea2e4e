"""Model predictive control: plan ahead on what is known, act, and plan again."""

from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from smarthome.agents.base import Action, Agent, Problem, View
from smarthome.agents.planning.settings import MpcSettings
from smarthome.errors import SmarthomeError
from smarthome.schema import Array

if TYPE_CHECKING:
    from smarthome.agents.planning.decomposition.planner import DecompositionPlanner
    from smarthome.agents.planning.decomposition.schedule import ComingSchedule


class Mpc(Agent):
    """Plans by exact dynamic programming where that applies, and else by decomposition.

    An appliance without a grid of states leaves only the mixed-integer program.
    """

    observes = False

    def __init__(self, settings: MpcSettings, problem: Problem, seed: int = 0) -> None:
        settings.check(problem.home)
        self.settings, self.problem = settings, problem
        self.method = settings.method_for(problem.home)
        self.planner: Any
        # Each method brings in a library that takes long to import.
        if self.method == "dp":
            from smarthome.agents.planning.dp.planner import DynamicPlanner

            self.planner = DynamicPlanner(settings, problem)
        elif self.method == "decomposition":
            self.planner = self._decomposition
        else:
            from smarthome.agents.planning.program.planner import ProgramPlanner

            self.planner = ProgramPlanner(settings.program, problem)
        self.most_homes = self.planner.most_homes

    def act(self, view: View) -> Array | Action:
        return self.planner.act(view)

    def action_values(self, view: View) -> Array:
        """[homes, appliances, most settings], with -inf where illegal; see each planner's."""
        if self.method == "milp":
            raise SmarthomeError(
                f"mpc plans env={self.problem.home.name} by a mixed-integer program, which gives "
                "no value for each setting; use agent.method=auto, and give each appliance a grid"
            )
        return self.planner.action_values(view)

    def schedule(self, view: View, index: int = 0) -> "ComingSchedule":
        """A fresh plan for one home of the batch, by decomposition whatever the method."""
        return self._decomposition.schedule(view, index)

    @cached_property
    def _decomposition(self) -> "DecompositionPlanner":
        from smarthome.agents.planning.decomposition.planner import DecompositionPlanner

        if self.method != "decomposition":
            replace(self.settings, method="decomposition").check(self.problem.home)
        return DecompositionPlanner(self.settings.decomposition, self.problem)

    def statistics(self) -> dict[str, Any]:
        return {"method": self.method} | self.planner.statistics()
