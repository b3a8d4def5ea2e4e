"""Block coordinate descent: each appliance in turn plans its best answer to the others' load."""

from collections.abc import Sequence
from copy import copy

import numpy as np

from smarthome.agents.planning.decomposition.hinges import (
    ONCE,
    SLACK_KWH,
    Hinges,
    cost,
    excess,
    step_costs,
    updated_multipliers,
    with_peaks_set,
)
from smarthome.agents.planning.decomposition.kernels import (
    KWH,
    Course,
    Dynamics,
    back_up,
    roll_forward,
)
from smarthome.schema import Array

SHARP = 0.0
COLD_SOFTNESS = (2, 1.2, 0.7, 0.4, 0.25, 0.15)
WARM_SOFTNESS = (0.4,)
COLD_SHARP_SWEEPS = 2
WARM_SHARP_SWEEPS = 1
MOST_RISE = 30.0


class Descent:
    """The appliances' loads [appliances, steps], and what they have last planned."""

    def __init__(
        self, dynamics: Sequence[Dynamics], hinges: Hinges, kwh: Array, multipliers: Array
    ) -> None:
        self.dynamics, self.hinges, self.kwh, self.multipliers = dynamics, hinges, kwh, multipliers
        self.courses: dict[int, Course] = {}
        self.values: dict[int, Array] = {}
        self.load = kwh.sum(0)
        self.caps = hinges
        self._reach_kwh = [_reach_kwh(it) for it in dynamics]
        self._usual_kwh = sum(max(-low, high) for low, high in self._reach_kwh) / len(dynamics)

    def branch(self) -> "Descent":
        other = copy(self)
        other.kwh, other.courses, other.values = self.kwh.copy(), {**self.courses}, {**self.values}
        return other

    @property
    def cost(self) -> float:
        return cost(self.hinges, self.load) - sum(it.reward for it in self.courses.values())

    def anneal(self, softnesses: Sequence[float], sharp_sweeps: int) -> "Descent":
        self.caps = self.hinges
        for softness in softnesses:
            softness_kwh = softness * max(self._usual_kwh, 0.05)
            for index in range(len(self.kwh)):
                self._answer(index, softness_kwh)
            before = self.hinges, self.load, self.multipliers, softness_kwh
            self.multipliers = updated_multipliers(*before)
        if softnesses:
            self.caps = with_peaks_set(*before)
        for _ in range(sharp_sweeps):
            before = self.load
            for index in range(len(self.kwh)):
                self._answer(index, SHARP)
            if np.abs(self.load - before).max() < 1e-3:
                break
        return self

    def scenario_values(self, index: int, persistence: float) -> Array:
        """Of an appliance that answers each step's load and price as they turn out."""
        most_rise = MOST_RISE * self.hinges.usual_price
        costs = step_costs(
            self.caps,
            self.load,
            self.kwh[index],
            self.multipliers,
            SHARP,
            True,
            self._reach_kwh[index],
            most_rise,
        )
        return back_up(self.dynamics[index], costs, persistence)

    def _answer(self, index: int, softness_kwh: float) -> None:
        dynamics, own = self.dynamics[index], self.kwh[index]
        against = (
            self.caps,
            self.load,
            own,
            self.multipliers,
            softness_kwh,
            False,
            self._reach_kwh[index],
        )
        costs = foreseen = step_costs(*against, np.inf)
        if len(dynamics.powers_kwh) and not softness_kwh:
            # Interpolation would smear a wall's cost over the levels that never meet it.
            foreseen = step_costs(*against, MOST_RISE * self.hinges.usual_price)
        self.values[index] = values = back_up(dynamics, foreseen, 0.0)
        course = roll_forward(dynamics, costs, values)
        load = self.load + (course.kwh - own)
        if not softness_kwh and index in self.courses:
            gain = course.reward - self.courses[index].reward
            if cost(self.caps, load) - gain > cost(self.caps, self.load) - 1e-9:
                return
        self.courses[index], self.kwh[index], self.load = course, course.kwh, load


def descend(
    dynamics: Sequence[Dynamics], hinges: Hinges, start: tuple[Array, Array] | None
) -> Descent:
    """The best plan found, from nothing or from an earlier one's loads and multipliers."""
    kwh = start[0] if start else np.zeros((len(dynamics), hinges.slope.shape[1]))
    fresh = Descent(dynamics, hinges, kwh, start[1] if start else np.zeros(hinges.blur.shape))
    if len(dynamics) == 1 and not (hinges.kind.any() or (np.diff(hinges.group) == 0).any()):
        return fresh.anneal((), 1)
    effort = (WARM_SOFTNESS, WARM_SHARP_SWEEPS) if start else (COLD_SOFTNESS, COLD_SHARP_SWEEPS)
    best = fresh.branch().anneal(*effort)
    for h in np.flatnonzero(hinges.kind == ONCE).tolist():
        if excess(hinges, best.load)[h, hinges.rise[0, h] > 0].max(initial=-1) > -SLACK_KWH - 1e9:
            broken = fresh.branch()
            broken.hinges = _breaking(best.hinges, h)
            best = min(
                best,
                broken.anneal(*effort),
                key=lambda it: cost(hinges, it.load) - sum(c.reward for c in it.courses.values()),
            )
    return best


def _breaking(hinges: Hinges, h: int) -> Hinges:
    """Without a contract, whose penalty is then paid."""
    rise = hinges.rise.copy()
    rise[:, h] = 0
    return hinges._replace(rise=rise)


def _reach_kwh(dynamics: Dynamics) -> tuple[float, float]:
    kwh = dynamics.powers_kwh if len(dynamics.powers_kwh) else dynamics.table[:, KWH]
    return float(kwh.min()), float(kwh.max())
