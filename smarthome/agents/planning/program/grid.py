"""What ties a home's appliances together at the meter: its limits, curtailment and contracts."""

from collections.abc import Callable
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from scipy import sparse

from smarthome.agents.planning.program.builder import Program
from smarthome.agents.planning.program.feeder import pay_grid
from smarthome.agents.planning.program.outlook import gaps
from smarthome.homes.appliances.base import TOLERANCE_KWH, Use
from smarthome.homes.contract import Contract
from smarthome.schema import Array

# A contract fails at its threshold, so a plan keeps clear by more than the solver's tolerance.
CONTRACT_MARGIN_KWH = 1e-3


class NetImport(NamedTuple):
    """For each step, with how far it can go as [steps, homes]."""

    kwh: cp.Expression
    billed_kwh: cp.Expression  # its mean, if an appliance may be absent
    least_kwh: Array
    most_kwh: Array
    solar_kwh: cp.Expression  # the output that is not curtailed


def connect(uses: dict[str, Use], program: Program, optimistic: bool) -> NetImport:
    """net = passive + Σ kWh + curtailed, as the import meter sees it.

    `optimistic` settles every doubt in the plan's favour, as a bound must.
    """
    home = program.outlook.home
    passive_kwh, solar_kwh = _step_kwh("passive_kw", program), _step_kwh("solar_kw", program)
    net = NetImport(
        kwh=program.given(passive_kwh) + sum(use.kwh for use in uses.values()),
        billed_kwh=program.given(passive_kwh) + sum(use.mean_kwh for use in uses.values()),
        least_kwh=passive_kwh + sum(use.least_kwh for use in uses.values()),
        most_kwh=passive_kwh + sum(use.most_kwh for use in uses.values()),
        solar_kwh=program.given(solar_kwh),
    )
    if home.tariff.limit_kw is not None:
        net = _limit(home.tariff.limit_kw, uses, net, program)
    curtailed = _curtail(net, program) if "export_room_kw" in program.outlook.signals else net
    for contract in home.contracts.values():
        _contract(contract, curtailed, program, optimistic)
    pay_grid(curtailed.kwh, program, optimistic)
    if not home.tariff.sells_all:
        return curtailed
    own = [kwh + net.solar_kwh for kwh in (net.kwh, net.billed_kwh)]
    return NetImport(
        own[0], own[1], net.least_kwh + solar_kwh, net.most_kwh + solar_kwh, curtailed.solar_kwh
    )


def summing(group: Array, groups: int) -> sparse.csr_array:
    """The matrix that adds up each group's entries. Those of group −1 are left out."""
    entries = np.flatnonzero(group >= 0)
    return sparse.csr_array(
        (np.ones(len(entries)), (group[entries], entries)), (groups, len(group))
    )


def _step_kwh(signal: str, program: Program) -> Array:
    power_kw = program.outlook.signals.get(signal, np.zeros((program.steps, 1)))
    return power_kw * program.clock.step_hours


def _limit(limit_kw: float, uses: dict[str, Use], net: NetImport, program: Program) -> NetImport:
    """net ≤ limit·Δt, unless everything that can be turned off is off"""
    limit_kwh = limit_kw * program.clock.step_hours
    unyielding_kwh = np.reshape(sum(use.most_unyielding_kwh for use in uses.values()), (-1, 1))
    excess_kwh = np.maximum(_step_kwh("passive_kw", program) + unyielding_kwh - limit_kwh, 0)
    if excess_kwh.any():
        over = program.count(excess_kwh.any(1))
        program.require(net.kwh <= limit_kwh + cp.multiply(program.given(excess_kwh), over))
        for use in uses.values():
            yielding_kwh = use.kwh if use.yielding_kwh is None else use.yielding_kwh
            program.require(yielding_kwh <= use.most_kwh * (1 - over))
    else:
        program.require(net.kwh <= limit_kwh)
    if program.integer_steps:
        _fit_whole(limit_kwh - _step_kwh("passive_kw", program), uses, program)
    return net._replace(most_kwh=np.minimum(net.most_kwh, limit_kwh + excess_kwh))


def _fit_whole(room_kwh: Array, uses: dict[str, Use], program: Program) -> None:
    """On-off appliances stay whole however far ahead, in steps without room for them all.

    Or a plan would put a job off to hours in which only a fraction of it fits.
    """
    appliances = program.outlook.home.appliances
    on_off = [use for name, use in uses.items() if appliances[name].setting_count == 2]
    crowded = np.flatnonzero((sum(use.most_kwh for use in on_off) > room_kwh).any(1))
    if len(at := crowded[crowded >= (program.integer_steps or 0)]):
        program.require(*(use.setting[at] == program.switch(len(at)) for use in on_off))


def _curtail(net: NetImport, program: Program) -> NetImport:
    """curtailed = clip(−net − room, 0, solar),  net + curtailed ≥ −export limit·Δt"""
    room_kwh = np.minimum(_step_kwh("export_room_kw", program), -net.least_kwh)
    surplus_kwh, solar_kwh = -net.least_kwh - room_kwh, _step_kwh("solar_kw", program)
    if not len(at := np.flatnonzero(surplus_kwh.any(1))):
        return net
    curtailed, some, all_of_it = program.amount(size=len(at)), *map(program.count, (1, 1), (at, at))
    spare_kwh = net.kwh[at] + curtailed + program.given(room_kwh[at])
    most_kwh = np.minimum(solar_kwh, surplus_kwh)
    beyond_kwh = surplus_kwh - most_kwh  # what stores can export once all the sun is given up
    if (limit_kw := program.outlook.home.tariff.export_limit_kw) is not None:
        unavoidable_kwh = -_step_kwh("passive_kw", program) - solar_kwh
        allowed_kwh = np.maximum(limit_kw * program.clock.step_hours, unavoidable_kwh)
        beyond_kwh = np.minimum(beyond_kwh, allowed_kwh - room_kwh)
    highest_kwh = np.maximum(net.most_kwh, -room_kwh)
    program.require(
        curtailed <= cp.multiply(program.given(most_kwh[at]), some),
        curtailed >= cp.multiply(program.given(most_kwh[at]), all_of_it),
        spare_kwh <= cp.multiply(program.given((highest_kwh + room_kwh)[at]), 1 - some),
        spare_kwh >= -cp.multiply(program.given(beyond_kwh[at]), all_of_it),
    )
    kwh = summing(at, program.steps) @ curtailed
    return NetImport(
        net.kwh + kwh,
        net.billed_kwh + kwh,
        -room_kwh - beyond_kwh,
        highest_kwh,
        net.solar_kwh - kwh,
    )


def _contract(contract: Contract, net: NetImport, program: Program, optimistic: bool) -> None:
    """Σ net < threshold in each window, or cost = penalty

    The penalty is shared out by energy, which is not linear. Where the appliances weigh it
    differently, a plan takes the highest of their weights and a bound the lowest.
    """
    outlook, spans = program.outlook, _metered_spans(contract, program)
    if not spans:
        return
    window = np.full(program.steps, -1)
    for index, span in enumerate(spans):
        window[max(span.start, 0) : span.stop] = index
    total = summing(window, len(spans))
    begun_kwh = np.array([[span.start < 0] for span in spans]) * outlook.metered_kwh
    margin_kwh = TOLERANCE_KWH if optimistic else CONTRACT_MARGIN_KWH
    left_kwh = contract.threshold_kwh - margin_kwh - begun_kwh
    excess_kwh = np.maximum(total @ net.most_kwh - left_kwh, 0)
    spare_kwh = np.maximum(left_kwh - total @ net.least_kwh, 0)
    fails, over_kwh = program.switch(len(spans)), total @ net.kwh - program.given(left_kwh)
    program.require(
        over_kwh <= cp.multiply(program.given(excess_kwh), fails),
        # Or a search that stops early could count a penalty that is never charged.
        -over_kwh <= cp.multiply(program.given(spare_kwh), 1 - fails),
    )
    channels = [outlook.home.channel_index[name, "contract"] for name in outlook.home.appliances]
    pick: Callable[..., Array] = np.min if optimistic else np.max
    weights = outlook.weights[[span[-1] for span in spans]][..., channels]
    program.pay(contract.penalty * pick(weights, axis=-1), fails)


def _metered_spans(contract: Contract, program: Program) -> list[range]:
    """Counted from the plan's first step. A gap in the data starts the count again."""
    outlook, spans = program.outlook, []
    restarts = gaps(program.clock) if outlook.is_whole else ()
    for span in contract.spans(program.clock):
        first = max([span.start, *(step for step in restarts if step in span)]) - outlook.first_step
        stop = span.stop - outlook.first_step
        if stop > 0 and first < program.steps and (stop <= program.steps or not outlook.is_whole):
            spans.append(range(first, min(stop, program.steps)))
    return spans
