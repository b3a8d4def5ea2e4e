"""The named limits of an elastic home, and which of them conflict."""

from contextlib import suppress
from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np

from smarthome.errors import SmarthomeError
from smarthome.schema import Array

TOLERANCE = 1e-8  # kWh or °C
SMALLEST_MULTIPLIER = 1e-11
MOST_LIMITS_LISTED = 10
MOST_SPANS_LISTED = 4


@dataclass(frozen=True, eq=False)
class Limit:
    """`margin` is affine and must be 0 or more. It has one entry for each of `slots`, if any."""

    key: str
    margin: cp.Expression
    slots: Array | None = None
    is_equality: bool = False

    def under(self, parent_key: str) -> "Limit":
        return replace(self, key=f"{parent_key}.{self.key}")

    def constraint(self, leeway: cp.Expression | float = 0.0) -> cp.Constraint:
        return self.margin == 0 if self.is_equality else self.margin + leeway >= 0


def refuse_conflicts(limits: list[Limit], physics: list[cp.Constraint]) -> None:
    """Name a set of limits that cannot all hold, if there is one. Prices play no part in it."""
    conflict = _conflict(limits, physics)
    if not conflict:
        return
    for spared in list(conflict)[::-1][:MOST_LIMITS_LISTED]:
        if spared in conflict:
            others = [limit for limit in conflict if limit is not spared]
            conflict = _conflict(others, physics) or conflict
    named = [_named(limit, involved) for limit, involved in conflict.items()]
    raise SmarthomeError(
        f"no schedule keeps all of these limits: {_listed(named, MOST_LIMITS_LISTED, '; ')}. "
        "Loosen one of them"
    )


def _conflict(limits: list[Limit], physics: list[cp.Constraint]) -> dict[Limit, Array]:
    """Limits that conflict, each with a mask of its slots that take part; empty if all can hold.

    The multipliers of the least leeway that makes the limits hold are a proof of the conflict,
    and the simplex method gives a sparse one.
    """
    leeway = cp.Variable(nonneg=True)
    loosened = [limit.constraint(leeway) for limit in limits]
    problem = cp.Problem(cp.Minimize(leeway), [*physics, *loosened])
    with suppress(cp.SolverError):  # its status then stays None
        problem.solve(cp.HIGHS, highs_options={"solver": "simplex"})
    if problem.status != cp.OPTIMAL:
        raise SmarthomeError(
            f"the check of the limits ended with the status '{problem.status or cp.SOLVER_ERROR}'; "
            "bring the limits of the home to more similar sizes"
        )
    if np.asarray(leeway.value) <= TOLERANCE:
        return {}
    masks = [np.abs(constraint.dual_value) > SMALLEST_MULTIPLIER for constraint in loosened]
    return {limit: mask for limit, mask in zip(limits, masks, strict=True) if mask.any()}


def _named(limit: Limit, involved: Array) -> str:
    """Slots count from 1, as in the thesis."""
    if limit.slots is None:
        return limit.key
    numbers = limit.slots[involved] + 1
    runs = np.split(numbers, np.flatnonzero(np.diff(numbers) > 1) + 1)
    spans = [f"{run[0]}-{run[-1]}" if len(run) > 1 else f"{run[0]}" for run in runs]
    noun = "slots" if len(numbers) > 1 else "slot"
    return f"{limit.key} ({noun} {_listed(spans, MOST_SPANS_LISTED, ', ')})"


def _listed(names: list[str], most: int, separator: str) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return separator.join(names[:most]) + more
