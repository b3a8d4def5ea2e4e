"""All that a plan depends on, as one row of numbers for each step.

Homes with equal rows share a plan, and a plan stays valid after the last row that changes.
"""

from collections.abc import Mapping

import numpy as np

from smarthome.agents.base import Problem
from smarthome.agents.planning.weights_ahead import weights_ahead
from smarthome.homes.derived import IMPORT_PRICE, appliance_rate
from smarthome.homes.home import HOME, Home
from smarthome.schema import Array

# The first columns. FIXED_KWH is what passive devices add to a contract, in its last step's row.
OUTDOOR_C, FIXED_KWH, FIRST_WORTH = range(3)
# What one unit is worth to an appliance, weights and prices included.
OWN_REWARD, KWH, CONTRACT_REWARD = range(3)


def worth(outlook: Array, home: Home) -> Array:
    """[..., cases, appliances, 3]. A home with a car has a second case, for when it is away."""
    return outlook[..., FIRST_WORTH:].reshape(*outlook.shape[:-1], -1, len(home.appliances), 3)


def outlook_from(
    problem: Problem,
    step: int,
    forecast: Mapping[str, Array],
    tastes: Array,
    knows_presence: bool = False,
    fixed_kwh_so_far: Array | float = 0.0,
) -> Array:
    """[homes, steps from `step` on, columns], from a forecast [steps from `step` on, homes]."""
    home = problem.home
    signals = {name: values[: home.clock.steps - step].T for name, values in forecast.items()}
    shape = (len(tastes), home.clock.steps - step)
    cases = (False, True) if knows_presence else (None,)
    outlook = np.zeros((*shape, FIRST_WORTH + len(cases) * len(home.appliances) * 3))
    if home.needs_weather:
        outlook[..., OUTDOOR_C] = signals["outdoor_c"]
    if home.passives:
        passive_kwh = signals["passive_kw"] * home.clock.step_hours
        outlook[..., FIXED_KWH] = _fixed_kwh(home, step, passive_kwh, fixed_kwh_so_far)
    by_case = [_worth(problem, step, signals, tastes, away) for away in cases]
    outlook[..., FIRST_WORTH:] = np.concatenate(by_case, axis=1).reshape(*shape, -1)
    return outlook


def _fixed_kwh(home: Home, step: int, passive_kwh: Array, so_far_kwh: Array | float) -> Array:
    fixed_kwh = np.zeros_like(passive_kwh)
    for contract in home.contracts.values():
        for span in (span for span in contract.spans(home.clock) if span.stop > step):
            to_come_kwh = passive_kwh[:, max(span.start - step, 0) : span.stop - step].sum(1)
            fixed_kwh[:, span[-1] - step] = to_come_kwh + so_far_kwh * (step in span)
    return fixed_kwh


def _worth(
    problem: Problem, step: int, signals: Mapping[str, Array], tastes: Array, away: bool | None
) -> Array:
    """[homes × steps, appliances, 3]."""
    home = problem.home
    signals = {name: signals[name].ravel() for name in ("price", IMPORT_PRICE) if name in signals}
    steps = range(step, home.clock.steps)
    weights = weights_ahead(problem, home, steps, signals.get("price"), tastes, away)
    weights = weights.reshape(-1, len(home.channels))
    value = np.zeros((len(weights), len(home.appliances), 3))
    rate = appliance_rate(home, signals)
    for column, (name, appliance) in enumerate(home.appliances.items()):
        payer = HOME if home.tariff.billing == "net" else name
        value[:, column, OWN_REWARD] = weights[:, home.channel_index[name, appliance.objectives[0]]]
        value[:, column, KWH] = -rate * weights[:, home.channel_index[payer, "energy"]]
        if home.contracts:
            value[:, column, CONTRACT_REWARD] = weights[:, home.channel_index[name, "contract"]]
    return value
