"""The best that a controller can do when it knows every price, but no draw of chance."""

from typing import Any, ClassVar

from smarthome.agents.base import Action, Agent, Problem, View
from smarthome.agents.planning.decomposition.separable import SeparablePlanner
from smarthome.agents.planning.dp.coupling import is_open_ended
from smarthome.agents.planning.dp.planner import DynamicPlanner
from smarthome.agents.planning.settings import OptimalSettings
from smarthome.schema import Array


class Optimal(Agent):
    knows_the_future: ClassVar[bool] = True
    observes: ClassVar[bool] = False

    def __init__(self, settings: OptimalSettings, problem: Problem, seed: int = 0) -> None:
        settings.check(problem.home, problem.weights)
        self.planner = (
            SeparablePlanner(settings.grid_points, problem)
            if is_open_ended(problem.home)
            else DynamicPlanner(settings, problem)
        )
        self.most_homes = self.planner.most_homes

    def act(self, view: View) -> Array | Action:
        return self.planner.act(view)

    def action_values(self, view: View) -> Array:
        """As `DynamicPlanner.action_values`."""
        return self.planner.action_values(view)

    def statistics(self) -> dict[str, Any]:
        return self.planner.statistics()
