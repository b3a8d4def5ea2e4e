"""The weights that a schedule gives to the steps of a plan."""

import numpy as np

from smarthome.agents.base import Problem
from smarthome.homes.home import Home
from smarthome.schema import Array
from smarthome.weights.base import Situation


def weights_ahead(
    problem: Problem,
    home: Home,
    steps: range,
    price: Array | None,
    tastes: Array,
    away: bool | None,
) -> Array:
    """[homes, steps, channels], from prices [homes, steps] and tastes [homes, channels].

    `home` is the problem's, on the clock that counts the steps. The schedule sees each step as one
    more home.
    """
    homes, contracts = len(tastes), home.contract_at[steps.start : steps.stop]
    hours = home.clock.hours_since_first_midnight(np.arange(steps.start, steps.stop)) % 24
    situation = Situation(
        hour=np.tile(hours, homes),
        metered=np.tile([contract is not None for contract in contracts], homes),
        away=None if away is None else np.full(homes * len(steps), away),
        price=None if price is None else price.ravel(),
        tastes=np.repeat(tastes, len(steps), axis=0),
    )
    weights = np.empty(situation.tastes.shape)
    weights[:] = problem.schedule(situation)
    return weights.reshape(homes, len(steps), -1)
