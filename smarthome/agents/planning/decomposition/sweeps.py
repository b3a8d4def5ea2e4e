"""Block coordinate descent: each appliance in turn plans its best answer to the others' load."""

from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np

from smarthome.agents.planning.decomposition.backward import back_up
from smarthome.agents.planning.decomposition.forward import roll_forward
from smarthome.agents.planning.decomposition.grid import Ramping, centre
from smarthome.agents.planning.decomposition.hinges import (
    ONCE,
    Hinges,
    cost,
    step_costs,
    updated_multipliers,
    with_peaks_set,
)
from smarthome.agents.planning.decomposition.kernels import KWH, Course, Dynamics, Partner, alone
from smarthome.agents.planning.decomposition.pairs import (
    is_countable,
    partner_near,
    partners_course,
)
from smarthome.schema import Array

SHARP = 0.0
MOST_RISE = 30.0  # usual prices; interpolation would smear a wall over levels that never meet it
LEAST_USUAL_KWH = 0.05
LEAST_GAIN_KWH = 1e-3  # at the usual price; less is no reason for another sweep
REACH = 2  # how many levels a job may stray from its course, in a joint answer
MOST_COLD_SWEEPS = 16


class Effort(NamedTuple):
    softnesses: Sequence[float]  # each sweep's ramps, as shares of what a unit usually draws
    joint_rounds: int
    sharp_sweeps: int


ONE_SWEEP, WARM = Effort((), 0, 1), Effort((0.4,), 1, 1)


class Descent:
    """The appliances' loads [appliances, steps], and what they have last planned.

    `caps` are the hinges that they answer: once the peaks are set, those are plain caps.
    """

    def __init__(
        self,
        dynamics: Sequence[Dynamics],
        hinges: Hinges,
        ramping: Ramping | None,
        kwh: Array,
        multipliers: Array,
    ) -> None:
        self.ramping = ramping
        self.dynamics, self.hinges, self.caps = dynamics, hinges, hinges
        self.kwh, self.load, self.multipliers = kwh, kwh.sum(0), multipliers
        self.courses: dict[int, Course] = {}
        self.values: dict[int, Array] = {}
        self._reach_kwh = [_reach_kwh(it) for it in dynamics]
        usual_kwh = sum(max(-low, high) for low, high in self._reach_kwh) / len(dynamics)
        self._usual_kwh = max(usual_kwh, LEAST_USUAL_KWH)

    def annealed(self, hinges: Hinges, effort: Effort) -> "Descent":
        """Another descent, which goes on from this one."""
        other = copy(self)
        other.kwh, other.values = self.kwh.copy(), {}
        if self.ramping:  # which moves these in place
            hinges = hinges._replace(corner=hinges.corner.copy())
            other.multipliers = self.multipliers.copy()
        other.hinges = other.caps = hinges
        other._anneal(effort)
        return other

    def refine_last(self, finer: Dynamics) -> None:
        """Let the last unit answer once more, on a finer grid."""
        last, self.dynamics = len(self.kwh) - 1, [*self.dynamics[:-1], finer]
        _, course, _ = self._solve(
            last, alone(len(self.load)), self.kwh[last], self._reach_kwh[last], SHARP
        )
        self._adopt({last: course})

    def cost(self, hinges: Hinges) -> float:
        cents = -sum(it.reward for it in self.courses.values())
        if self.ramping:
            hinges = hinges._replace(corner=hinges.corner.copy())
            self._centre(hinges)
            cents += self.ramping.slope_cents(hinges, self.load)
        return cents + cost(hinges, self.load)

    def _centre(self, hinges: Hinges) -> None:
        if self.ramping:
            centre(self.ramping, self.load, hinges.corner[0], hinges.rise[0], self.multipliers)

    def scenario_values(self, place: int, persistence: float) -> Array:
        """Of an appliance that answers each step's load and price as they turn out."""
        against = (self.caps, self.load, self.kwh[place], self.multipliers, SHARP, True)
        costs = step_costs(*against, self._reach_kwh[place], MOST_RISE * self.caps.usual_price)
        nobody = alone(len(self.load), len(costs.slope))
        return back_up(self.dynamics[place], costs, nobody, persistence).mean(1)

    def _anneal(self, effort: Effort) -> None:
        last = self.hinges, self.load, self.multipliers, SHARP
        for softness in effort.softnesses:
            for place in range(len(self.kwh)):
                self._answer(place, softness * self._usual_kwh)
            self._centre(self.hinges)
            last = self.hinges, self.load, self.multipliers, softness * self._usual_kwh
            self.multipliers = updated_multipliers(*last)
        self.caps = with_peaks_set(*last)
        if effort.joint_rounds:
            self._pair_up(effort.joint_rounds)
        for _ in range(effort.sharp_sweeps):
            if not sum(self._answer(place, SHARP) for place in range(len(self.kwh))):
                break

    def _pair_up(self, rounds: int) -> None:
        """Each job in turn, until none has anything to add."""
        last = self.dynamics[-1]
        if not (len(last.nominal_kwh) and last.probabilities[0].size == 1):
            return
        jobs = [place for place, it in enumerate(self.dynamics) if is_countable(it)]
        settled = 0
        for job in jobs * rounds:
            settled = 0 if self._answer_jointly(job) else settled + 1
            if settled == len(jobs):
                break

    def _answer(self, place: int, softness_kwh: float) -> bool:
        nobody = alone(len(self.load))
        values, course, _ = self._solve(
            place, nobody, self.kwh[place], self._reach_kwh[place], softness_kwh
        )
        self.values[place] = values[:, 0]
        return self._adopt({place: course}, softness_kwh > 0 or place not in self.courses)

    def _answer_jointly(self, job: int) -> bool:
        """With the last appliance, which is continuous, and a store if there is one."""
        last, partner = (
            len(self.kwh) - 1,
            partner_near(self.dynamics[job], self.courses[job], REACH),
        )
        low, high = np.add(self._reach_kwh[job], self._reach_kwh[last])
        _, course, actions = self._solve(
            last, partner, self.kwh[job] + self.kwh[last], (low, high), SHARP
        )
        return self._adopt(
            {last: course, job: partners_course(self.dynamics[job], partner, actions)}
        )

    def _solve(
        self,
        place: int,
        partner: Partner,
        own: Array,
        reach_kwh: tuple[float, float],
        softness_kwh: float,
    ) -> tuple[Array, Course, Array]:
        dynamics = self.dynamics[place]
        self._centre(self.caps)
        against = (self.caps, self.load, own, self.multipliers, softness_kwh, False, reach_kwh)
        costs = foreseen = step_costs(*against, np.inf)
        if len(dynamics.nominal_kwh) and not softness_kwh:
            foreseen = step_costs(*against, MOST_RISE * self.caps.usual_price)
        values = back_up(dynamics, foreseen, partner, 1.0)
        return values, *roll_forward(dynamics, costs, partner, values)

    def _adopt(self, courses: dict[int, Course], regardless: bool = False) -> bool:
        """Take them if they do better. Returns whether that changed much."""
        load, gain = self.load, np.inf
        for place, course in courses.items():
            load = load + (course.kwh - self.kwh[place])
        if not regardless:
            gain = sum(it.reward - self.courses[place].reward for place, it in courses.items())
            gain += cost(self.caps, self.load) - cost(self.caps, load)
        if gain > 1e-9:
            self.load, self.courses = load, self.courses | courses
            for place, course in courses.items():
                self.kwh[place] = course.kwh
        return gain > LEAST_GAIN_KWH * self.caps.usual_price


def descend(
    dynamics: Sequence[Dynamics],
    hinges: Hinges,
    ramping: Ramping | None,
    start: tuple[Array, Array] | None,
    same_end: bool,
) -> Descent:
    """The best plan found, from nothing or from an earlier one's loads and multipliers."""
    nothing = np.zeros((len(dynamics), hinges.slope.shape[1])), np.zeros(hinges.blur.shape)
    first = Descent(dynamics, hinges, ramping, *(start or nothing))
    links_steps = hinges.kind.any() or (hinges.group[:, 1:] == hinges.group[:, :-1]).any()
    links_steps = links_steps or ramping is not None
    if not links_steps and (len(dynamics) == 1 or not hinges.rise.any()):
        return first.annealed(hinges, ONE_SWEEP)
    # A peak or a contract takes more sweeps to find its price.
    sweeps = min(max(3 * len(dynamics) - 7, 2) + 10 * links_steps, MOST_COLD_SWEEPS)
    effort = WARM if start else Effort([3 * 30 ** -(k / (sweeps - 1)) for k in range(sweeps)], 4, 3)
    best = first.annealed(hinges, effort)
    if start and same_end:  # the earlier plan is a whole one, and may still be the better
        best = min(first.annealed(hinges, ONE_SWEEP), best, key=lambda it: it.cost(hinges))
    for h in np.flatnonzero(hinges.kind == ONCE).tolist():
        broken = first.annealed(_breaking(best.hinges, h), effort)  # its penalty may be cheaper
        best = min(best, broken, key=lambda it: it.cost(hinges))
    return best


def _breaking(hinges: Hinges, h: int) -> Hinges:
    rise = hinges.rise.copy()
    rise[:, h] = 0
    return hinges._replace(rise=rise)


def _reach_kwh(dynamics: Dynamics) -> tuple[float, float]:
    kwh = dynamics.nominal_kwh if len(dynamics.nominal_kwh) else dynamics.table[:, KWH]
    return float(kwh.min()), float(kwh.max())
