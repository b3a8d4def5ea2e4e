"""What the appliances' summed load costs, as a slope and hinges, and each appliance's view of it.

A hinge's rise applies to the load above its corner. Over a group of steps, such as a contract's,
it is their mean load that counts. To keep the appliances from stalling at a corner, the method of
multipliers turns each hinge into a ramp, placed so that its slope at the corner is the multiplier.
"""

from typing import NamedTuple

import numpy as np

from smarthome.agents.planning.compiling import compiled, inlined
from smarthome.agents.planning.decomposition.kernels import CORNER, RISE, START, WIDTH, StepCosts
from smarthome.schema import Array

SUMMED, HIGHEST, ONCE = range(3)  # a hinge charges every step, the highest, or a fixed penalty
SHARP_KWH = 1e-9
SLACK_KWH = 1e-7  # rounding error, which must not break a contract
EARLIER_IS_BETTER = 1e-5  # of a usual price, for each step: it settles ties


class Hinges(NamedTuple):
    """Weighted cents against the appliances' summed kWh. Scenario 0 is the mean forecast."""

    slope: Array  # [scenarios, steps], below every corner
    corner: Array  # [scenarios, hinges, steps]
    rise: Array  # [scenarios, hinges, steps]; 0 where a hinge does not apply
    blur: Array  # [hinges, steps]: the kWh over which the forecast's error spreads the corner
    group: Array  # [hinges, steps]: neighbours with the same number count together
    kind: Array  # [hinges]
    penalty: Array  # [hinges], for those that charge once
    foreseen: Array  # [hinges]: whether a scenario's corner is known before its step
    usual_price: float


@compiled()
def excess(hinges: Hinges, load: Array) -> Array:
    """[hinges, steps]: the load above each corner, as the mean of the step's group."""
    result = load - hinges.corner[0]
    for h in range(len(result)):
        first = 0
        for t in range(1, len(load) + 1):
            if t == len(load) or hinges.group[h, t] != hinges.group[h, first]:
                if t > first + 1:
                    result[h, first:t] = result[h, first:t].mean()
                first = t
    return result


@inlined
def _highest(hinges: Hinges, over: Array, h: int) -> float:
    highest = 0.0
    for t in range(over.shape[1]):
        highest = max(highest, over[h, t]) if hinges.rise[0, h, t] else highest
    return highest


@compiled()
def cost(hinges: Hinges, load: Array) -> float:
    over, cents = excess(hinges, load), 0.0
    for t in range(len(load)):
        cents += (hinges.slope[0, t] + EARLIER_IS_BETTER * hinges.usual_price * t) * load[t]
    for h in range(len(over)):
        if hinges.kind[h] == HIGHEST:
            cents += hinges.rise[0, h].max() * _highest(hinges, over, h)
        elif hinges.kind[h] == ONCE:
            cents += hinges.penalty[h] * (_highest(hinges, over, h) > SLACK_KWH)
        else:
            for t in range(len(load)):
                width = max(hinges.blur[h, t], SHARP_KWH)
                past = max(over[h, t] + width / 2, 0.0)
                on_ramp = min(past, width)
                cents += hinges.rise[0, h, t] * (past - on_ramp + on_ramp * on_ramp / (2 * width))
    return cents


@inlined
def _stiffness(rise: float, multiplier: float, usual_price: float, softness_kwh: float) -> float:
    """How fast the slope rises along a ramp, in cents/kWh². It grows while a corner is overrun."""
    return min(rise, 2 * usual_price + multiplier) / softness_kwh


@inlined
def _peak(hinges: Hinges, over: Array, h: int, multipliers: Array, softness_kwh: float) -> float:
    """The peak above its corner at which the steps' slopes add up to its price."""
    if not softness_kwh:
        return _highest(hinges, over, h)
    peak, price = 0.0, hinges.rise[0, h].max()
    for _ in range(over.shape[1]):  # Newton's method, from below
        slopes, stiffness = 0.0, 0.0
        for t in range(over.shape[1]):
            if hinges.rise[0, h, t]:
                its = _stiffness(
                    hinges.rise[0, h, t], multipliers[h, t], hinges.usual_price, softness_kwh
                )
                slope = max(multipliers[h, t] + its * (over[h, t] - peak), 0.0)
                slopes += slope
                stiffness += its * (slope > 0)
        if slopes <= price * (1 + 1e-9):
            break
        peak = peak + (slopes - price) / stiffness
    return peak


@compiled()
def headroom_excess(hinges: Hinges, load: Array, multipliers: Array, softness_kwh: float) -> Array:
    """`excess`, with the corner of each demand charge moved up to the peak that this load needs."""
    over = excess(hinges, load)
    for h in range(len(over)):
        if hinges.kind[h] == HIGHEST:
            over[h] -= _peak(hinges, over, h, multipliers, softness_kwh)
    return over


@compiled()
def updated_multipliers(
    hinges: Hinges, load: Array, multipliers: Array, softness_kwh: float
) -> Array:
    over = headroom_excess(hinges, load, multipliers, softness_kwh)
    result = np.zeros_like(multipliers)
    for h in range(len(over)):
        for t in range(len(load)):
            if hinges.rise[0, h, t] > 0:
                slope = (
                    multipliers[h, t]
                    + _stiffness(
                        hinges.rise[0, h, t], multipliers[h, t], hinges.usual_price, softness_kwh
                    )
                    * over[h, t]
                )
                result[h, t] = min(max(slope, 0.0), hinges.rise[0, h, t])
    return result


@inlined
def _gather_slack(hinges: Hinges, over: Array, own: Array, most_kwh: float) -> None:
    """Give what a group has to spare to its cheapest steps, since a share may fit no setting."""
    prices = hinges.slope[0] + ((over >= 0) * hinges.rise[0]).sum(0)
    for h in range(len(over)):
        first = 0
        for t in range(1, len(own) + 1):
            if t < len(own) and hinges.group[h, t] == hinges.group[h, first]:
                continue
            if t > first + 1 and over[h, first] < 0 < hinges.rise[0, h, first]:
                spare_kwh = -over[h, first] * (t - first)
                for step in first + np.argsort(prices[first:t], kind="mergesort"):
                    given_kwh = min(spare_kwh, max(most_kwh - own[step], 0.0))
                    over[h, step], spare_kwh = -given_kwh, spare_kwh - given_kwh
                for step in range(first, t):
                    over[h, step] -= spare_kwh / (t - first)
            first = t


@compiled()
def step_costs(
    hinges: Hinges, load: Array, own: Array, multipliers: Array, softness_kwh: float,
    by_scenario: bool, reach_kwh: tuple[float, float], most_rise: float,
) -> StepCosts:  # fmt: skip
    """For the appliance that draws `own` of the load. A softness of 0 leaves the hinges sharp.

    Only the ramps within its reach are kept.
    """
    over = headroom_excess(hinges, load, multipliers, softness_kwh)
    if not (softness_kwh or by_scenario):
        _gather_slack(hinges, over, own, reach_kwh[1])
    first, scenarios = (1, len(hinges.slope) - 1) if by_scenario else (0, 1)
    slope, ramps = np.empty((scenarios, len(load))), np.zeros((scenarios, len(load), len(over), 4))
    ramps[..., WIDTH] = 1.0
    for s in range(scenarios):
        for t in range(len(load)):
            slope[s, t] = hinges.slope[first + s, t] + EARLIER_IS_BETTER * hinges.usual_price * t
            for h in range(len(over)):
                rise = min(hinges.rise[first + s, h, t], most_rise)
                corner, width = own[t] - over[h, t], max(hinges.blur[h, t], SHARP_KWH)
                if by_scenario and hinges.foreseen[h]:
                    corner += hinges.corner[first + s, h, t] - hinges.corner[0, h, t]
                    width = SHARP_KWH
                start = corner - width / 2
                if softness_kwh and rise > 0:
                    stiffness = _stiffness(
                        rise, multipliers[h, t], hinges.usual_price, softness_kwh
                    )
                    if rise / stiffness > width:
                        start, width = corner - multipliers[h, t] / stiffness, rise / stiffness
                if start + width < reach_kwh[0]:
                    slope[s, t] += rise
                elif start < reach_kwh[1]:
                    ramps[s, t, h, START], ramps[s, t, h, WIDTH] = start, width
                    ramps[s, t, h, RISE], ramps[s, t, h, CORNER] = rise, corner
    return StepCosts(slope, ramps)


@compiled()
def with_peaks_set(hinges: Hinges, load: Array, multipliers: Array, softness_kwh: float) -> Hinges:
    """Every hinge becomes a cap that each step pays for: a demand charge's at the peak found."""
    raised = excess(hinges, load) - headroom_excess(hinges, load, multipliers, softness_kwh)
    kind = np.full_like(hinges.kind, SUMMED)
    slope, corner, rise, blur, group, _, penalty, foreseen, usual_price = hinges
    return Hinges(slope, corner + raised, rise, blur, group, kind, penalty, foreseen, usual_price)
