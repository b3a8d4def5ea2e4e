"""What ties a home's appliances together: the bill, the peak charge, the limit and contracts."""

from collections.abc import Callable
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from smarthome.agents.planning.program.builder import Program, Use
from smarthome.homes.appliances.base import TOLERANCE_KWH
from smarthome.homes.contract import Contract
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE, appliance_rate
from smarthome.homes.home import HOME
from smarthome.schema import Array

# A contract fails at its threshold, so a plan keeps clear by more than the solver's tolerance.
CONTRACT_MARGIN_KWH = 1e-3


class Meter(NamedTuple):
    """The net import of each step, and how far it can go as [steps, homes]."""

    passive_kwh: Array
    kwh: cp.Expression
    least_kwh: Array
    most_kwh: Array


def connect(uses: dict[str, Use], program: Program, optimistic: bool) -> None:
    """`optimistic` settles every doubt in the plan's favour, as a bound must."""
    home, meter = program.outlook.home, _meter(uses, program)
    if home.tariff.limit_kw is not None:
        meter = _limit(home.tariff.limit_kw, uses, meter, program)
    if home.tariff.billing == "net":
        _net_bill(uses, meter, program)
    else:
        _appliance_bills(uses, program)
    if home.tariff.peak_cents_per_kw:
        _peak_charge(meter, program)
    for contract in home.contracts.values():
        for span in contract.spans(home.clock):
            _contract(contract, span, meter, program, optimistic)


def _meter(uses: dict[str, Use], program: Program) -> Meter:
    """net = passive + Σ kWh"""
    passive_kw = program.outlook.signals.get("passive_kw", np.zeros((program.steps, 1)))
    passive_kwh = passive_kw * program.clock.step_hours
    return Meter(
        passive_kwh=passive_kwh,
        kwh=program.given(passive_kwh) + sum(use.kwh for use in uses.values()),
        least_kwh=passive_kwh + sum(use.least_kwh for use in uses.values()),
        most_kwh=passive_kwh + sum(use.most_kwh for use in uses.values()),
    )


def _billed_kwh(use: Use) -> cp.Expression:
    return use.kwh if use.billed_kwh is None else use.billed_kwh


def _limit(limit_kw: float, uses: dict[str, Use], meter: Meter, program: Program) -> Meter:
    """net ≤ limit·Δt, unless everything that can be turned off is off"""
    limit_kwh = limit_kw * program.clock.step_hours
    unyielding_kwh = sum(use.most_unyielding_kwh for use in uses.values())
    excess_kwh = np.maximum(meter.passive_kwh + np.reshape(unyielding_kwh, (-1, 1)) - limit_kwh, 0)
    if excess_kwh.any():
        over = program.count(excess_kwh.any(1))
        program.require(meter.kwh <= limit_kwh + cp.multiply(program.given(excess_kwh), over))
        for use in uses.values():
            yielding_kwh = use.kwh if use.yielding_kwh is None else use.yielding_kwh
            program.require(yielding_kwh <= use.most_kwh * (1 - over))
    else:
        program.require(meter.kwh <= limit_kwh)
    return meter._replace(most_kwh=np.minimum(meter.most_kwh, limit_kwh + excess_kwh))


def _appliance_bills(uses: dict[str, Use], program: Program) -> None:
    """cost = rate·kWh, for each appliance"""
    outlook = program.outlook
    rate = appliance_rate(outlook.home, outlook.signals)
    for name, use in uses.items():
        program.pay(outlook.weight(name, "energy") * rate, _billed_kwh(use))


def _net_bill(uses: dict[str, Use], meter: Meter, program: Program) -> None:
    """cost = import price·bought − export price·sold,  net = bought − sold,  bought·sold = 0

    The last needs a whole number only in steps in which selling pays more than buying costs.
    """
    outlook, weight = program.outlook, program.outlook.weight(HOME, "energy")
    buying, selling = outlook.signals[IMPORT_PRICE], outlook.signals[EXPORT_PRICE]
    bought, sold = program.amount(), program.amount()
    drawn_kwh = sum(map(_billed_kwh, uses.values()))
    program.require(bought - sold == program.given(meter.passive_kwh) + drawn_kwh)
    if len(at := np.flatnonzero((selling > buying).any(1))):
        buys = program.count(at=at)
        most_bought = program.given(meter.most_kwh[at].clip(min=0))
        most_sold = program.given(-meter.least_kwh[at].clip(max=0))
        program.require(
            bought[at] <= cp.multiply(most_bought, buys),
            sold[at] <= cp.multiply(most_sold, 1 - buys),
        )
    program.pay(weight * buying, bought)
    program.pay(-weight * selling, sold)


def _peak_charge(meter: Meter, program: Program) -> None:
    """peak' = max(peak, net/Δt),  cost = rate·(peak' − peak)

    The maximum needs a whole number only if a later rise would weigh more than an earlier one.
    """
    outlook, step_hours = program.outlook, program.clock.step_hours
    rate = outlook.weight(HOME, "peak") * outlook.home.tariff.peak_cents_per_kw / step_hours
    start_kwh = np.asarray(outlook.peak_kw) * step_hours
    if np.allclose(rate, rate[0], rtol=1e-12, atol=0):
        rise = program.amount(size=1)
        program.require(meter.kwh <= program.given(start_kwh) + rise)
        program.pay(rate[:1], rise)
        return
    rise, peak_kwh = program.amount(), program.amount()
    program.require(peak_kwh == program.before(peak_kwh, start_kwh) + rise, peak_kwh >= meter.kwh)
    if (np.diff(rate, axis=0) > 0).any():
        rises, highest_kwh = program.count(), np.maximum(meter.most_kwh.max(0), start_kwh)
        room_kwh = program.given(highest_kwh - meter.least_kwh)
        program.require(
            rise <= program.given(highest_kwh - start_kwh) * rises,
            peak_kwh <= meter.kwh + cp.multiply(room_kwh, 1 - rises),
        )
    program.pay(rate, rise)


def _contract(
    contract: Contract, span: range, meter: Meter, program: Program, optimistic: bool
) -> None:
    """Σ net < threshold, or cost = penalty

    The penalty is shared out by energy, which is not linear. Where the appliances weigh it
    differently, a plan takes the highest of their weights and a bound the lowest.
    """
    outlook = program.outlook
    first, stop = span.start - outlook.first_step, span.stop - outlook.first_step
    if stop <= 0 or first >= program.steps:
        return
    steps = slice(max(first, 0), min(stop, program.steps))
    margin_kwh = TOLERANCE_KWH if optimistic else CONTRACT_MARGIN_KWH
    left_kwh = contract.threshold_kwh - margin_kwh - (outlook.metered_kwh if first < 0 else 0.0)
    excess_kwh = np.maximum(meter.most_kwh[steps].sum(0) - left_kwh, 0)
    spare_kwh = np.maximum(left_kwh - meter.least_kwh[steps].sum(0), 0)
    fails, over_kwh = program.switch(), cp.sum(meter.kwh[steps]) - program.given(left_kwh)
    program.require(
        over_kwh <= program.given(excess_kwh) * fails,
        # Or a search that stops early could count a penalty that is never charged.
        -over_kwh <= program.given(spare_kwh) * (1 - fails),
    )
    channels = [outlook.home.channel_index[name, "contract"] for name in outlook.home.appliances]
    pick: Callable[..., Array] = np.min if optimistic else np.max
    weight = pick(outlook.weights[steps.stop - 1][:, channels], axis=1)
    program.pay(contract.penalty * weight[None], fails)
