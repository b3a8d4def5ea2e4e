"""The coming day in a few numbers, which mean the same for every appliance, tariff and step."""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from smarthome.homes.appliances.base import LOCAL_MINUTE
from smarthome.homes.clock import Clock
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE
from smarthome.homes.tariffs.meter import Meter
from smarthome.schema import Array

HOURS = 24
USUAL_DRAW_KW = 2.0
PRICE_EDGES = (0, 1, 2, 3, 4, 6, 8, 12, 16, HOURS)
LOAD_EDGES = (0, 2, 4, 8, 12, HOURS)
RANK_HOURS = (2, 4, 8, 12, HOURS)
EXTREME_HOURS = (4, 12)

RISES = (
    *(f"in_{start}_to_{end}_h" for start, end in pairwise(PRICE_EDGES)),
    *(f"to_{end}_in_{hours}_h" for hours in EXTREME_HOURS for end in ("lowest", "highest")),
)
RANKS = tuple(f"in_{hours}_h" for hours in RANK_HOURS)
LATER = tuple(f"in_{start}_to_{end}_h" for start, end in pairwise(LOAD_EDGES))
LOADS = ("now", *LATER)
CYCLES = ("sin_24_h", "cos_24_h", "sin_12_h", "cos_12_h")


def export_worth(meter: Meter | None, signals: Mapping[str, Array]) -> Array:
    """The export price [..., homes], as far as the meter's reading lets one count on it."""
    if meter is None or not meter.tariff.net_metering:
        return signals[EXPORT_PRICE]
    times, reading = signals[LOCAL_MINUTE].view("datetime64[m]"), meter.reading
    homes = np.arange(len(reading.month_kwh))
    return meter.tariff.export_worth(times, signals[EXPORT_PRICE], reading, homes)


def draw_price(signals: Mapping[str, Array], export_price: Array) -> Array:
    """What a kWh of a usual appliance costs: the export price as far as a surplus covers it."""
    if "solar_kw" not in signals:
        return signals[IMPORT_PRICE]
    covered = (signals["passive_kw"] / -USUAL_DRAW_KW).clip(0, 1)
    return signals[IMPORT_PRICE] + covered * (export_price - signals[IMPORT_PRICE])


def rises(price: Array, clock: Clock) -> Array:
    """[RISES, homes], from the present price and those of the next `HOURS`: [steps, homes]."""
    later = price[1:] - price[0]
    parts = [later[: clock.steps_in(hours)] for hours in EXTREME_HOURS]
    extremes = [extreme for part in parts for extreme in (part.min(0), part.max(0))]
    return np.vstack([_means(later, PRICE_EDGES, clock), extremes])


def ranks(price: Array, clock: Clock) -> Array:
    """[RANKS, homes]: the share of later steps that are cheaper, less the share that are dearer."""
    steps = np.array([clock.steps_in(hours) for hours in RANK_HOURS])
    return np.sign((price[0] - price[1:]).round(6)).cumsum(0)[steps - 1] / steps[:, None]


def loads(passive_kw: Array, clock: Clock) -> Array:
    return np.vstack([passive_kw[:1], _means(passive_kw[1:], LOAD_EDGES, clock)])


def changes(values: Array, clock: Clock) -> Array:
    """[LATER, homes]."""
    return _means(values[1:] - values[0], LOAD_EDGES, clock)


def cycles(hour: float) -> Array:
    angles = 2 * np.pi * hour / np.array([24, 12])
    return np.column_stack([np.sin(angles), np.cos(angles)]).reshape(-1, 1)


def _means(later: Array, edges_hours: tuple[int, ...], clock: Clock) -> Array:
    edges = np.array([clock.steps_in(hours) for hours in edges_hours])
    return np.add.reduceat(later, edges[:-1]) / np.diff(edges)[:, None]
