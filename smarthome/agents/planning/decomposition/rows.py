"""One charge on a home's net load over the coming steps, and the load that no plan of its moves."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from smarthome.agents.planning.decomposition.hinges import SUMMED
from smarthome.homes.home import Home
from smarthome.schema import Array

# Signals of a home in a district: the others' net load as they have planned it, and their sun.
NEIGHBOURS, NEIGHBOURS_SOLAR = "neighbours_kw", "neighbours_solar_kw"
UNIFORM_WIDTH = 12**0.5  # of an even spread whose standard deviation is 1

# The home's own net load; what its import meter bills, without solar that is sold apart; or the
# total of its feeder.
Counted = Literal["own", "bill", "feeder"]


class Hinge(NamedTuple):
    """One row of `Hinges`, before the load that is not planned is taken from its corner."""

    allowed_kwh: Array | float  # net, in each step
    rise: Array | float
    counts: Counted = "own"
    group: Array | None = None
    kind: int = SUMMED
    penalty: float = 0.0
    cautious: bool = False  # it keeps a margin for the forecast's error
    blur_kwh: Array | float = 0.0  # over which that error spreads its corner
    foreseen: bool = True  # a home that measures its load knows the corner before it acts


def is_shared(home: Home, counts: Counted) -> bool:
    return counts == "feeder" or (counts == "bill" and home.bills_together)


def passive_kwh(home: Home, signals: Mapping[str, Array], counts: Counted) -> Array | float:
    power_kw, shared = signals.get("passive_kw", 0.0), is_shared(home, counts)
    if shared:
        power_kw = power_kw + signals.get(NEIGHBOURS, 0.0)
    if counts == "bill" and home.tariff.sells_all:
        power_kw = power_kw + signals.get("solar_kw", 0.0)
        power_kw = power_kw + shared * signals.get(NEIGHBOURS_SOLAR, 0.0)
    return power_kw * home.clock.step_hours


def floor_kwh(home: Home, signals: Mapping[str, Array]) -> Array | float:
    """The appliances' load below which an export limit curtails, so the feeder sees no change."""
    if home.tariff.export_limit_kw is None or not home.generators:
        return -np.inf
    return -home.tariff.export_limit_kw * home.clock.step_hours - passive_kwh(home, signals, "own")


def deviation(kwh: Array | float) -> Array | float:
    """The standard deviation over the scenarios of [1 + scenarios, steps]."""
    return kwh[1:].std(0) if isinstance(kwh, np.ndarray) and len(kwh) > 1 else 0.0
