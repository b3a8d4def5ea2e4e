"""Schedules an elastic home: the convex program of thesis equation 4.15."""

import warnings
from collections.abc import Iterator
from functools import singledispatch

import cvxpy as cp
import numpy as np

from smarthome.elastic.home import (
    ElasticAppliance,
    ElasticHome,
    FullMemory,
    Memoryless,
    PartialMemory,
    by_slot,
)
from smarthome.elastic.limits import Limit, refuse_conflicts
from smarthome.errors import SmarthomeError
from smarthome.homes.clock import Clock
from smarthome.schema import Array

# Clarabel's longest step now and then stalls at the edge of an exponential cone.
STEP_FRACTIONS = (0.99, 0.9, 0.7)

Formulation = tuple[cp.Expression, list[Limit], list[cp.Constraint]]


class Scheduler:
    """Prices are the only parameter, so the program is compiled once for any number of days."""

    def __init__(self, home: ElasticHome, time_limit_s: float) -> None:
        self.home, self.time_limit_s = home, time_limit_s
        self.kwh = {name: cp.Variable(home.clock.steps, nonneg=True) for name in home.appliances}
        self.price = cp.Parameter(home.clock.steps)
        total_kwh = cp.sum(cp.vstack(list(self.kwh.values())), axis=0)

        limits, physics = list(_cap(home, total_kwh)), []
        objective = -home.cost_weight * (self.price @ total_kwh)
        for name, appliance in home.appliances.items():
            service, own_limits, dynamics = _formulate(appliance, self.kwh[name], home.clock)
            own_limits += _energy_limits(appliance, self.kwh[name], home.clock)
            limits += [limit.under(f"env.appliances.{name}") for limit in own_limits]
            physics += dynamics
            if weight := home.utility_weights[name]:
                objective += weight * _utility(appliance, service)
        refuse_conflicts(limits, physics)

        # Only the ratios of the weights matter, and the solver's tolerances suit weights near 1.
        self._scale = max(home.cost_weight, *home.utility_weights.values())
        constraints = [*physics, *(limit.constraint() for limit in limits)]
        self.problem = cp.Problem(cp.Maximize(objective / self._scale), constraints)

    def schedule(self, price_cents_per_kwh: Array) -> dict[str, Array]:
        """Each appliance's energy [slots]. Anything short of a proved optimum is an error."""
        self.price.value = price_cents_per_kwh
        for step_fraction in STEP_FRACTIONS:
            status = self._solve(step_fraction)
            if status == cp.OPTIMAL:
                return {name: self._cleaned(name) for name in self.kwh}
            if status == cp.USER_LIMIT and self._ran_out_of_time:
                raise SmarthomeError(
                    f"the solver reached agent.time_limit_s={self.time_limit_s:g} before an "
                    "optimum; raise it"
                )
        raise SmarthomeError(
            f"the solver ended with the status '{status}', not 'optimal'; bring the weights, "
            "prices and limits of the home to more similar sizes"
        )

    @property
    def objective(self) -> float:
        """Of the last schedule, as the solver sees it."""
        return float(np.asarray(self.problem.value)) * self._scale

    @property
    def _ran_out_of_time(self) -> bool:
        return (self.problem.solver_stats.solve_time or 0.0) >= self.time_limit_s

    def _solve(self, step_fraction: float) -> str:
        options = {"time_limit": self.time_limit_s, "max_step_fraction": step_fraction}
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Solution may be inaccurate")  # see the status
                # No warm start, so that a day's schedule does not depend on the day before it.
                self.problem.solve(cp.CLARABEL, warm_start=False, enforce_dpp=True, **options)
        except cp.SolverError:
            return cp.SOLVER_ERROR
        return self.problem.status

    def _cleaned(self, name: str) -> Array:
        """An interior-point method misses its bounds by rounding error, on either side."""
        appliance, clock = self.home.appliances[name], self.home.clock
        bounds = (by_slot(appliance.min_kwh, clock), by_slot(appliance.max_kwh, clock))
        kwh, slots = np.zeros(clock.steps), appliance.open_slots(clock)
        kwh[slots] = np.asarray(self.kwh[name].value).clip(*bounds)[slots]
        return kwh


def _utility(appliance: ElasticAppliance, service: cp.Expression) -> cp.Expression:
    """U = Σ scale·log(1 + rate·service)   (4.16 to 4.18)"""
    return appliance.utility_scale * cp.sum(cp.log1p(appliance.utility_rate * service))


def _cap(home: ElasticHome, total_kwh: cp.Expression) -> Iterator[Limit]:
    """Σ_a x_a ≤ cap, in each slot   (4.4)"""
    if home.cap_kwh is not None:
        room_kwh = by_slot(home.cap_kwh, home.clock) - total_kwh
        yield Limit("env.cap_kwh", room_kwh, np.arange(home.clock.steps))


def _energy_limits(appliance: ElasticAppliance, kwh: cp.Variable, clock: Clock) -> Iterator[Limit]:
    """min ≤ x ≤ max inside the window (4.11), and x = 0 outside it (4.3)"""
    slots, min_kwh = appliance.open_slots(clock), by_slot(appliance.min_kwh, clock)
    if len(floored := slots[min_kwh[slots] > 0]):
        yield Limit("min_kwh", (kwh - min_kwh)[floored], floored)
    yield Limit("max_kwh", (by_slot(appliance.max_kwh, clock) - kwh)[slots], slots)
    if len(closed := np.setdiff1d(np.arange(clock.steps), slots)):
        yield Limit("window", kwh[closed], closed, is_equality=True)


@singledispatch
def _formulate(appliance: ElasticAppliance, kwh: cp.Variable, clock: Clock) -> Formulation:
    """The appliance's service, the limits on it, and the equations that define it."""
    raise NotImplementedError(type(appliance).__name__)


@_formulate.register
def _memoryless(appliance: Memoryless, kwh: cp.Variable, clock: Clock) -> Formulation:
    """U(x) ≥ R, in each slot of the window   (4.12)"""
    slots = appliance.open_slots(clock)
    return kwh[slots], [Limit("min_utility", kwh[slots] - appliance.min_service_kwh, slots)], []


@_formulate.register
def _full_memory(appliance: FullMemory, kwh: cp.Variable, clock: Clock) -> Formulation:
    """U(Σ x) ≥ R   (4.13)"""
    total_kwh = cp.sum(kwh)
    return total_kwh, [Limit("min_utility", total_kwh - appliance.min_service_kwh)], []


@_formulate.register
def _partial_memory(appliance: PartialMemory, kwh: cp.Variable, clock: Clock) -> Formulation:
    """θ' = ε·θ + (1 − ε)·(W + K·x) (4.7), and min ≤ θ' ≤ max inside the window (4.14)"""
    course_c, slots = cp.Variable(clock.steps + 1), appliance.open_slots(clock)
    gain_c = cp.multiply(by_slot(appliance.gain_c_per_kwh, clock), kwh)
    steady_c = by_slot(appliance.ambient_c, clock) + gain_c
    dynamics = [
        course_c[0] == appliance.start_c,
        course_c[1:] == appliance.inertia * course_c[:-1] + (1 - appliance.inertia) * steady_c,
    ]
    held_c = course_c[slots + 1]
    limits = [
        Limit("min_c", held_c - appliance.min_c, slots),
        Limit("max_c", appliance.max_c - held_c, slots),
    ]
    return held_c, limits, dynamics
