"""The building blocks from which appliances and the tariff write their part of a program."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from smarthome.agents.planning.program.outlook import Outlook
from smarthome.homes.appliances.base import TOLERANCE_KWH, State
from smarthome.homes.derived import appliance_rate
from smarthome.homes.home import HOME
from smarthome.schema import Array

FAR_TANGENTS = 1.4 ** np.arange(1, 8)  # for a house that cannot keep up with the weather


class _Square(NamedTuple):
    rate: cp.Expression
    excesses: tuple[cp.Expression, ...]
    stand_in: cp.Expression


class Program:
    """Constraints and costs over an outlook's steps, written once for a whole batch of homes.

    Data that differs between homes becomes a cvxpy parameter, so the program is compiled once
    and solved for each home. Such data is passed as arrays whose last axis runs over homes.

    integer_steps: the first steps, in which settings are whole numbers. None also relaxes the
        decisions that belong to no step, which leaves a convex program.
    pieces: straight lines under each side of a squared cost. None keeps the square.
    """

    def __init__(self, outlook: Outlook, integer_steps: int | None, pieces: int | None) -> None:
        self.outlook = outlook
        self.clock = outlook.home.clock
        self.steps = outlook.steps
        self.integer_steps = None if integer_steps is None else min(integer_steps, self.steps)
        self.pieces = pieces
        self.constraints: list[cp.Constraint] = []
        self.costs: list[cp.Expression] = []
        self.valued: set[str] = set()  # the appliances that have said what they hold
        self.shared: dict[Any, Any] = {}  # for appliances that write one part together
        self._parameters: list[tuple[cp.Parameter, Array]] = []
        self._squares: list[_Square] = []

    def between_gaps(self) -> Iterator["Program"]:
        """A view of each of the outlook's pieces. What is written there is written here."""
        for outlook in self.outlook.pieces():
            part = copy.copy(self)
            part.outlook, part.steps = outlook, outlook.steps
            if self.integer_steps:
                part.integer_steps = self.integer_steps - (
                    outlook.first_step - self.outlook.first_step
                )
            yield part

    def given(self, values: Array | float, nonneg: bool = False) -> cp.Expression:
        """Data [..., homes], as each home will see it."""
        values = np.atleast_1d(np.asarray(values, dtype=float))
        if (values == values[..., :1]).all():
            return cp.Constant(values[..., 0])
        parameter = cp.Parameter(values.shape[:-1], nonneg=nonneg)
        self._parameters.append((parameter, values))
        return parameter

    def select(self, home: int) -> None:
        """Put one home's data into the program."""
        for parameter, values in self._parameters:
            parameter.value = values[..., home]

    def require(self, *constraints: cp.Constraint) -> None:
        self.constraints += constraints

    def amount(self, most: Array | float = np.inf, size: int | None = None) -> cp.Variable:
        """A quantity from 0 to `most` for each step, or `size` of them."""
        return _variable(self.steps if size is None else size, most)

    def level(self, least: float = -np.inf, most: float = np.inf) -> cp.Variable:
        """A state for each step, which may be negative."""
        return cp.Variable(self.steps, bounds=[least, most])

    def times(self, values: Array | float, amounts: cp.Expression) -> cp.Expression:
        """Data [..., homes] times amounts, entry by entry."""
        return cp.multiply(self.given(values), amounts)

    def keep_below(self, level: cp.Expression, limit: float, most: float, use: Any) -> None:
        """A level that starts above its limit, at up to `most`, is below it wherever `use` > 0.

        `use` runs from 0 to 1.
        """
        if most > limit + TOLERANCE_KWH:
            used = self.count()
            self.require(use <= used, level <= most - (most - limit) * used)

    def count(self, most: Array | float = 1, at: Array | None = None) -> cp.Expression:
        """A whole number from 0 to `most` for each step, or for the ascending steps `at`."""
        at = np.arange(self.steps) if at is None else at
        most, whole = np.broadcast_to(most, at.shape), at < (self.integer_steps or 0)
        parts = [
            _variable(int(part.sum()), most[part], integer)
            for part, integer in ((whole, True), (~whole, False))
            if part.any()
        ]
        return parts[0] if len(parts) == 1 else cp.hstack(parts)

    def switch(self, size: int = 1) -> cp.Variable:
        """Yes-or-no decisions that stay whole however far ahead they lie."""
        return _variable(size, 1, integer=self.integer_steps is not None)

    def positive_part(
        self, values: cp.Expression, most_below: Array | float, most_above: Array | float
    ) -> cp.Variable:
        """max(0, values) exactly, for values from −`most_below` to `most_above`."""
        part, is_positive = self.amount(most_above, values.size), self.switch(values.size)
        self.require(
            part >= values,
            part <= cp.multiply(most_above, is_positive),
            part <= values + cp.multiply(most_below, 1 - is_positive),
        )
        return part

    def between(self, knots: Array, value: cp.Expression, costs: Array) -> cp.Variable:
        """Shares of ascending knots that add up to one value, to pay `costs` [knots, homes] on.

        Where the costs are not convex, only two neighbours may have a share.
        """
        shares = self.amount(1, len(knots))
        self.require(cp.sum(shares) == 1, knots @ shares == value)
        if (np.diff(np.diff(costs, axis=0) / np.diff(knots)[:, None], axis=0) < -1e-9).any():
            stretch, ends = self.switch(len(knots) - 1), (len(knots), len(knots) - 1)
            touched = (np.eye(*ends) + np.eye(*ends, k=-1)) @ stretch
            self.require(cp.sum(stretch) == 1, shares <= touched)
        return shares

    def before(self, values: cp.Expression, start: Array | float) -> cp.Expression:
        """The values one step earlier, with `start` [homes] for the first step."""
        first = np.eye(self.steps, 1) * start
        return sparse.eye_array(self.steps, k=-1, format="csc") @ values + self.given(first)

    def pay(self, rate: Array, amounts: cp.Expression) -> None:
        """Add Σ rate × amount to the cost; `rate` is [amounts, homes] and includes the weight."""
        if not np.any(rate):
            return
        if amounts.parameters():  # a parameter times a parameter would be compiled for each home
            stand_in = cp.Variable(amounts.shape)
            self.require(stand_in == amounts)
            amounts = stand_in
        self.costs.append(self.given(rate) @ amounts)

    def pay_shortfall(self, rate: Array, level: cp.Expression, target: float) -> None:
        """Add rate × max(0, target − level) in the plan's last step, unless time runs on."""
        if np.any(rate[-1]) and not self.clock.carries_over:
            shortfall = self.amount(size=1)
            self.require(shortfall >= target - level[-1:])
            self.pay(rate[-1:], shortfall)

    def hold(self, name: str, held_kwh: cp.Expression) -> None:
        """Settle an appliance's `held_kwh` after the last step against that of its first state."""
        self.valued.add(name)
        if self.outlook.settlement is not None:
            start_kwh = self._held_kwh(name, {}) * np.ones((1, 1))
            self.pay(self._settlement_rate(name), self.given(start_kwh) - held_kwh)

    def hold_level(
        self, name: str, key: str | Sequence[str], level: cp.Expression, knots: Sequence[float]
    ) -> None:
        """`hold`, where `held_kwh` is linear in the state `key` from each knot to the next.

        The knots must span every level. Of several keys, `level` is the mean that `held_kwh` takes.
        """
        self.valued.add(name)
        if self.outlook.settlement is not None:
            levels = np.array(knots, dtype=float)
            at_knots = dict.fromkeys([key] if isinstance(key, str) else key, levels[:, None])
            lost_kwh = self._held_kwh(name, {}) - self._held_kwh(name, at_knots)
            costs = self._settlement_rate(name) * lost_kwh * np.ones((len(levels), 1))
            self.pay(costs, self.between(levels, level[-1], costs))

    def _held_kwh(self, name: str, changes: State) -> Array | float:
        outlook = self.outlook
        assert outlook.settlement is not None
        appliance = outlook.home.appliances[name]
        return appliance.held_kwh(outlook.states[name] | changes, outlook.settlement)

    def _settlement_rate(self, name: str) -> Array:
        outlook, home = self.outlook, self.outlook.home
        assert outlook.settlement is not None
        weight = outlook.weight(HOME if home.tariff.billing == "net" else name, "energy")
        return weight[-1:] * appliance_rate(home, outlook.settlement.signals)

    def pay_square(self, rate: Array, *excesses: cp.Expression, reach: float) -> None:
        """Add Σ rate × e², where e = max(0, *excesses).

        With n pieces, e² gives way to its tangents at reach·(k/n)², k = 0…n. They lie below it
        by at most e·reach/n² up to `reach`. A few more keep within 3% of it up to ten times that.
        """
        if self.pieces is None:
            excess: cp.Expression = self.amount(size=len(rate))
            self.costs.append(self.given(rate, nonneg=True) @ cp.square(excess))
        else:
            touching = reach * np.append(np.linspace(0, 1, self.pieces + 1) ** 2, FAR_TANGENTS)
            widths = np.diff([0, *(touching[:-1] + touching[1:]) / 2, np.inf])
            # One bounded column for each piece solves much faster than one row for each.
            parts = self.amount(np.tile(widths, len(rate)), len(rate) * len(widths))
            each_step = sparse.eye_array(len(rate))
            excess = sparse.kron(each_step, [np.ones_like(widths)], "csc") @ parts
            stand_in = sparse.kron(each_step, [2 * touching], "csc") @ parts
            square = _Square(self.given(rate), excesses, stand_in)
            self._squares.append(square)
            self.costs.append(square.rate @ stand_in)
        self.require(*(excess >= one for one in excesses))

    def understated_cost(self) -> float:
        """By how much the straight lines fall short of the squares, in the last solution."""
        total = 0.0
        for rate, excesses, stand_in in self._squares:
            excess = np.max([np.asarray(one.value) for one in excesses], axis=0).clip(min=0)
            total += float(np.asarray(rate.value) @ (excess**2 - np.asarray(stand_in.value)))
        return total


def _variable(size: int, most: Array | float, integer: bool = False) -> cp.Variable:
    upper = np.broadcast_to(most, size).astype(float)
    return cp.Variable(size, integer=integer, bounds=[np.zeros(size), upper])
