"""Carbon, ramping and the feeder's peak, for a home that has a feeder to itself."""

import cvxpy as cp
import numpy as np

from smarthome.agents.planning.dp.coupling import shares_costs
from smarthome.agents.planning.program.builder import Program
from smarthome.errors import SmarthomeError
from smarthome.homes.grid import CARBON
from smarthome.homes.home import HOME


def pay_grid(net_kwh: cp.Expression, program: Program, optimistic: bool) -> None:
    home = program.outlook.home
    if shares_costs(home):
        raise SmarthomeError("a program states one home, and those of env.district share costs")
    if "carbon" in home.grid.objectives:
        _carbon(net_kwh, program)
    if "ramping" in home.grid.objectives:
        _ramping(net_kwh / program.clock.step_hours, program)
    if "feeder_peak" in home.grid.objectives:
        _peaks(net_kwh / program.clock.step_hours, program, optimistic)


def _carbon(net_kwh: cp.Expression, program: Program) -> None:
    """cost = price·intensity·max(net, 0)"""
    outlook, imported_kwh = program.outlook, program.amount()
    program.require(imported_kwh >= net_kwh)
    cents = outlook.home.grid.carbon_cents_per_kg * outlook.signals[CARBON]
    program.pay(outlook.weight(HOME, "carbon") * cents, imported_kwh)


def _ramping(net_kw: cp.Expression, program: Program) -> None:
    """cost = price·|net − net of the step before|"""
    outlook, up_kw, down_kw = program.outlook, program.amount(), program.amount()
    assert outlook.feeder is not None
    program.require(up_kw - down_kw == net_kw - program.before(net_kw, outlook.feeder.last_kw))
    cents = outlook.home.grid.ramping_cents_per_kw
    program.pay(outlook.weight(HOME, "ramping") * cents, up_kw + down_kw)


def _peaks(net_kw: cp.Expression, program: Program, optimistic: bool) -> None:
    """net ≤ reached + rise in each block,  cost = price·rise

    Where the weight changes within a block, a bound takes the lowest. A plan that ends within a
    block pays the share of it that has passed by then, as the decomposition does.
    """
    outlook, costs = program.outlook, program.outlook.home.grid
    assert outlook.feeder is not None
    length, steps = program.clock.steps_in(costs.peak_hours), np.arange(program.steps)
    block = (outlook.first_step + steps) // length - outlook.first_step // length
    rise_kw = program.amount(size=block[-1] + 1)
    reached_kw = program.given((block == 0)[:, None] * outlook.feeder.peak_kw)
    program.require(net_kw <= reached_kw + rise_kw[block])
    by_block = np.split(outlook.weight(HOME, "feeder_peak"), np.flatnonzero(np.diff(block)) + 1)
    weight = np.array([it.min(0) if optimistic else it.mean(0) for it in by_block])
    if not outlook.is_whole and program.clock.carries_over:
        weight[-1] *= ((outlook.span.stop - 1) % length + 1) / length
    program.pay(costs.peak_cents_per_kw * weight, rise_kw)
