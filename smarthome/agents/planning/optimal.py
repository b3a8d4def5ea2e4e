"""The best that a controller can do when it knows every price, but no draw of chance."""

from typing import ClassVar

from smarthome.agents.base import Problem
from smarthome.agents.planning.dp.planner import DynamicPlanner
from smarthome.agents.planning.settings import OptimalSettings


class Optimal(DynamicPlanner):
    knows_the_future: ClassVar[bool] = True

    def __init__(self, settings: OptimalSettings, problem: Problem, seed: int = 0) -> None:
        settings.check(problem.home)
        super().__init__(settings, problem)
