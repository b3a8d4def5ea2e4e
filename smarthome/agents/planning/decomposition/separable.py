"""The optimum of a home whose bill is linear, with continuous power and in time that runs on.

Nothing couples the appliances, so the dynamic programming of each is exact, up to its grid.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from smarthome.agents.base import Action, Agent, Problem, View
from smarthome.agents.planning.decomposition.backward import back_up
from smarthome.agents.planning.decomposition.dispatch import appraise
from smarthome.agents.planning.decomposition.horizon import Horizon
from smarthome.agents.planning.decomposition.kernels import StepCosts, alone
from smarthome.agents.planning.decomposition.off_grid import OffGrid
from smarthome.agents.planning.decomposition.tables import Tabulator, tabulators_for
from smarthome.homes.appliances.base import Now, Outcome
from smarthome.homes.clock import Clock
from smarthome.homes.settlement import mean_conditions
from smarthome.schema import Array

HORIZON_HOURS = 24 * 8  # of a span, of which the first half is used
POWERS = 33
ACTING_POWERS = 513
MOST_STORED_VALUES = 2**25


class SeparablePlanner(Agent):
    """Its forecast must be the truth. Homes with the same signals and tastes share a plan."""

    observes = False

    def __init__(self, points: int, problem: Problem) -> None:
        self.problem, self._points, home = problem, points, problem.home
        self._horizon_steps = (
            home.clock.steps_in(HORIZON_HOURS) if home.clock.carries_over else home.clock.steps
        )
        values = 4 * points * self._horizon_steps * max(len(home.appliances), 1)
        self.most_homes = int(np.clip(MOST_STORED_VALUES // values, 1, 2000))
        self._clock: Clock | None = None
        self._tabulators: list[Tabulator] = []
        self._steps, self._kept_until, self._last_step = range(0), 0, -1
        self._tastes, self._solves = np.zeros(0), 0

    def statistics(self) -> dict[str, Any]:
        return {"method": "dp", "solves": self._solves}

    def act(self, view: View) -> Action:
        self._keep_up(view)
        action = Action(np.zeros(view.legal.shape[:2], int), np.full(view.legal.shape[:2], np.nan))
        for place, it in enumerate(self._tabulators):
            ((name, column),), count = it.unit.columns.items(), len(it.acting_actions)
            outcome = it.step(
                view.states[name], it.acting_actions[:, None], it.present(view.now), 2
            )
            worth = self._worth(place, view, outcome, count)
            if it.continuous:
                # Of powers that do equally well, the least.
                worth -= 1e-9 * np.abs(it.acting_actions)
                action.power_kw[:, column] = it.acting_actions[worth.argmax(1)]
            else:
                legal = view.legal[:, column, : worth.shape[1]]
                action.settings[:, column] = np.where(legal, worth, -np.inf).argmax(1)
        return action

    def action_values(self, view: View) -> Array:
        """[homes, appliances, most settings]: each appliance's own return from here on."""
        self._keep_up(view)
        values = np.full(view.legal.shape, -np.inf)
        for place, it in enumerate(self._tabulators):
            ((name, column),), count = it.unit.columns.items(), it.appliance.setting_count
            settings, now = np.arange(count)[:, None], it.present(view.now)
            outcome = it.appliance.step(view.states[name], settings, now, it.chance(2))
            values[:, column, :count] = self._worth(place, view, outcome, count)
        return np.where(view.legal, values, -np.inf)

    def _worth(self, place: int, view: View, outcome: Outcome, count: int) -> Array:
        it, t = self._tabulators[place], view.now.step - self._steps.start
        kwh, worth = np.empty((2, len(view.legal), count))
        rest = OffGrid((), np.zeros(0))
        outcomes = it.outcomes(
            it.unit.state_in(view.states), outcome, count, view.now.step, [(rest, t)]
        )
        weights, later = (
            self._weights[place][self._plan_of, t],
            self._values[place][self._plan_of, t + 1],
        )
        appraise(*outcomes, weights, it.levels, later, kwh, worth)
        return worth

    def _keep_up(self, view: View) -> None:
        step, clock, tastes = view.now.step, view.now.clock, view.situation.tastes
        home, goes_on = self.problem.home, step > 0 and 0 <= step - self._last_step <= 1
        if clock is not self._clock and clock != self._clock:
            self._clock, goes_on = clock, False
            beyond_steps, powers = home.look_ahead_steps, (POWERS, ACTING_POWERS)
            self._tabulators = tabulators_for(home, clock, self._points, beyond_steps, powers)
        if not goes_on:
            truth = view.forecast()
            self._mean = mean_conditions(
                clock, {k: it[: clock.steps - step] for k, it in truth.items()}
            )
        if not (goes_on and step < self._kept_until and np.array_equal(tastes, self._tastes)):
            self._plan(view)
        self._last_step, self._tastes = step, tastes.copy()

    def _plan(self, view: View) -> None:
        """To where a span is settled, or a window's signals end, or else to the horizon."""
        step, clock = view.now.step, view.now.clock
        ends = [end for end in getattr(clock, "piece_ends", ()) if end > step]
        end = (
            ends[0]
            if ends
            else clock.steps + self.problem.home.look_ahead_steps * clock.carries_over
        )
        self._steps = range(step, min(step + self._horizon_steps, end))
        self._kept_until = end if self._steps.stop == end else step + len(self._steps) // 2
        truth = view.forecast(len(self._steps))
        plans: dict[bytes, int] = {}
        rows = np.vstack([*truth.values(), *self._mean.signals.values(), view.situation.tastes.T]).T
        self._plan_of = np.array([plans.setdefault(row.tobytes(), len(plans)) for row in rows])
        firsts = np.unique(self._plan_of, return_index=True)[1]
        solved = [self._solve(view, truth, index) for index in firsts]
        self._values, self._weights = (
            [
                np.array([plan[place][part] for plan in solved])
                for place in range(len(self._tabulators))
            ]
            for part in (0, 1)
        )
        self._solves += len(solved)

    def _solve(
        self, view: View, truth: Mapping[str, Array], index: int
    ) -> list[tuple[Array, Array]]:
        """Each appliance's values and weights."""
        horizon = Horizon(
            problem=self.problem,
            tabulators=self._tabulators,
            view=view,
            index=index,
            steps=self._steps,
            signals={name: values[:, index] for name, values in truth.items()},
        )
        mean: Now = self._mean._replace(
            signals={k: it[index] for k, it in self._mean.signals.items()}
        )
        free = StepCosts(np.zeros((1, len(self._steps))), np.zeros((1, len(self._steps), 0, 4)))
        solved = []
        for it in self._tabulators:
            price = (
                it.weights(horizon.weights[-1:], mean.signals, True)[0, -1]
                * mean.clock.carries_over
            )
            dynamics = horizon.dynamics(it, horizon.left_alone(it), True, price, mean)
            solved.append(
                (back_up(dynamics, free, alone(len(self._steps)), 1.0)[:, 0], dynamics.weights)
            )
        return solved
