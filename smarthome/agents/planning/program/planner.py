"""Model-predictive control by mixed-integer program, for homes whose appliances are coupled."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from smarthome.agents.base import Action, Agent, AgentSettings, Problem, View
from smarthome.agents.planning.program.builder import Program
from smarthome.agents.planning.program.outlook import Outlook, expected, foreseen, gaps
from smarthome.agents.planning.program.solver import ProgramSolver, Solution, SolverLog, solve_each
from smarthome.agents.planning.settings import ProgramSettings
from smarthome.agents.rule import Rule
from smarthome.errors import SmarthomeError
from smarthome.homes.episodes import Episodes
from smarthome.homes.home import Home
from smarthome.schema import Array

FEW_CHOICES = 100  # steps × settings other than idle; so small a plan mixes no settings
BALANCED_KWH = 1e-4  # a planned net import this small means that a store meets the rest of the home


class ProgramPlanner(Agent):
    """Follows a plan until it is `replan_hours` old or something that it assumed proves wrong.

    Where the solver finds no plan in time, the home follows its rules for that step.
    """

    def __init__(self, settings: ProgramSettings, problem: Problem) -> None:
        self.settings, self.problem, self.home = settings, problem, problem.home
        steps_in = self.home.clock.steps_in
        self.horizon_steps = max(steps_in(settings.horizon_hours), 1)
        self.integer_steps = max(steps_in(settings.integer_hours), 1)
        self.kept_steps = max(steps_in(settings.replan_hours), 1)
        self.rule, self.log = Rule(AgentSettings(), problem), SolverLog()
        self.fallback_steps = 0
        self._next_step: int | None = None

    def act(self, view: View) -> Array | Action:
        step = view.now.step
        if step != self._next_step:
            self.home = self.home.on(view.now.clock)
            self._forget(len(view.legal))
        self._next_step = step + 1
        if len(stale := np.flatnonzero(self._is_stale(view))):
            self._replan(view, stale)
        settings, power_kw = self._follow(view), self._power_kw(view)
        # Even a new plan can be illegal, as the solver's tolerance is wider than the simulator's.
        unplanned = (self._valid_until <= step) | ~self._is_legal(settings, view)
        if unplanned.any():
            self.fallback_steps += int(unplanned.sum())
            self._valid_until[unplanned] = 0
            ruled = self.rule.act(view)
            if isinstance(ruled, Action):
                power_kw[unplanned] = ruled.power_kw[unplanned]
                ruled = ruled.settings
            settings = np.where(unplanned[:, None], ruled, settings)
        return Action(settings, power_kw) if any(self.home.continuous) else settings

    def statistics(self) -> dict[str, Any]:
        return self.log.summary() | {"fallback_steps": self.fallback_steps}

    def _forget(self, homes: int) -> None:
        shape = (homes, self.home.signal_steps, len(self.home.appliances))
        self._settings, self._kwh, self._asked_kwh = np.zeros((3, *shape))
        self._prices, self._passive_kwh = np.zeros((2, *shape[:2]))
        self._valid_until = np.zeros(homes, dtype=int)
        self._away: dict[str, Array] = {}

    def _is_stale(self, view: View) -> Array:
        stale = (self._valid_until <= view.now.step) | (view.now.step in gaps(view.now.clock))
        if "price" in view.now.signals:
            stale |= view.now.signals["price"] != self._prices[:, view.now.step]
        for name, appliance in self.home.appliances.items():
            if (away := appliance.away(view.states[name])) is not None:
                stale |= away != self._away.get(name, away)
                self._away[name] = away
        return stale | ~self._is_legal(self._follow(view), view)

    def _replan(self, view: View, homes: Array) -> None:
        outlook = expected(self.problem, view, homes, self.horizon_steps)
        if "price" in outlook.signals:
            self._prices[homes, outlook.span] = outlook.signals["price"].T
        self._passive_kwh[homes, outlook.span] = self._passive(outlook.signals).T
        self._valid_until[homes] = 0
        for home, plan in zip(homes, self._plans(outlook), strict=True):
            self.log.record(plan)
            if plan.settings is not None:
                self._settings[home, outlook.span] = plan.settings
                self._kwh[home, outlook.span] = plan.kwh
                self._asked_kwh[home, outlook.span] = plan.asked_kwh
                usable_steps = min(self.kept_steps, self.integer_steps, outlook.steps)
                self._valid_until[home] = outlook.first_step + usable_steps

    def _plans(self, outlook: Outlook) -> Iterator[Solution]:
        choices = outlook.steps * sum(count - 1 for count in self.home.setting_counts)
        integer_steps = outlook.steps if choices <= FEW_CHOICES else self.integer_steps
        return solve_each(outlook, integer_steps, self.settings.pieces, self.settings)

    def _follow(self, view: View) -> Array:
        return np.rint(self._settings[:, view.now.step]).astype(int)

    def _passive(self, signals: Mapping[str, Array]) -> Array:
        return np.asarray(signals.get("passive_kw", 0.0) * self.home.clock.step_hours)

    def _power_kw(self, view: View) -> Array:
        """As planned, but a store that was to meet the rest of the home meets what is measured."""
        kwh, net_kwh = self._asked_kwh[:, view.now.step].copy(), self._kwh[:, view.now.step].sum(1)
        stores = np.flatnonzero([it.stores_energy for it in self.home.appliances.values()])
        followers = [index for index in stores if self.home.continuous[index]]
        for store in followers[-1:] if self.home.load_is_measured else ():
            assumed_kwh = self._passive_kwh[:, view.now.step]
            balanced = np.abs(net_kwh + assumed_kwh) < BALANCED_KWH
            kwh[:, store] -= balanced * (self._passive(view.now.signals) - assumed_kwh)
        return _continuous_kw(self.home, kwh)

    @staticmethod
    def _is_legal(settings: Array, view: View) -> Array:
        return np.take_along_axis(view.legal, settings[..., None], -1).min((1, 2))


def _continuous_kw(home: Home, kwh: Array) -> Array:
    return np.where(home.continuous, kwh / home.clock.step_hours, np.nan)


class EpisodePlan(NamedTuple):
    settings: Array  # [steps, appliances]
    cost: float  # minus the return, with squared costs as straight lines
    understated_cost: float  # what the true squares add to it
    least_cost: float  # no plan costs less
    status: str
    power_kw: Array  # [steps, appliances], to play in an `Action`; NaN where the setting applies


def plan_episode(problem: Problem, episode: Episodes, settings: ProgramSettings) -> EpisodePlan:
    """A setting or a power for every step of one episode or span, knowing its prices and draws."""
    program = Program(foreseen(problem, episode), episode.clock.steps, settings.pieces)
    plan = ProgramSolver(program, settings).plan(0)
    if plan.settings is None or plan.asked_kwh is None:
        raise SmarthomeError(
            f"HiGHS found no plan ({plan.status}): raise time_limit_s or node_limit"
        )
    whole, power_kw = (
        np.rint(plan.settings).astype(int),
        _continuous_kw(problem.home, plan.asked_kwh),
    )
    costs = (plan.cost, program.understated_cost(), plan.least_cost)
    return EpisodePlan(whole, *costs, plan.status, power_kw)
