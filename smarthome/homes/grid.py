"""What homes do to the grid beyond their bills: carbon, and the ramps and peaks of their feeder."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from annotated_types import Ge, Le, Len

from smarthome.errors import SmarthomeError
from smarthome.homes.clock import Clock
from smarthome.schema import Array, NonNegative, Settings
from smarthome.signals.sources import FileSource

CARBON = "carbon_kg_per_kwh"
GRID_OBJECTIVES = ("carbon", "ramping", "feeder_peak")


@dataclass(frozen=True, kw_only=True)
class GridCosts(Settings):
    """Each price adds an objective. None of them is in the bill."""

    carbon_file: FileSource | None = None
    carbon_hourly_kg_per_kwh: Annotated[tuple[NonNegative, ...], Len(24, 24)] | None = None
    carbon_cents_per_kg: NonNegative = 5.0  # of what each home imports, if there is an intensity
    ramping_cents_per_kw: NonNegative = 0.0  # of each change in the feeder's load, up or down
    peak_cents_per_kw: NonNegative = 0.0  # of the feeder's highest load in each block
    peak_hours: Annotated[int, Ge(1), Le(8784)] = 730  # the length of a block

    def __post_init__(self) -> None:
        if self.carbon_file and self.carbon_hourly_kg_per_kwh:
            raise SmarthomeError("give carbon_file or carbon_hourly_kg_per_kwh, not both")

    @property
    def objectives(self) -> tuple[str, ...]:
        has_carbon = self.carbon_file or self.carbon_hourly_kg_per_kwh
        asked = (has_carbon, self.ramping_cents_per_kw, self.peak_cents_per_kw)
        return tuple(name for name, it in zip(GRID_OBJECTIVES, asked, strict=True) if it)


class FeederReading(NamedTuple):
    """The feeder's load, for each of its homes: the total over their number. Each is [homes]."""

    last_kw: Array  # in the step before
    peak_kw: Array  # in the present block so far


def feeder_mean(values: Array, size: int) -> Array:
    """For each home of [..., homes], the mean over the `size` consecutive ones of its feeder."""
    if size == 1:
        return values
    feeders = values.reshape(*values.shape[:-1], -1, size)
    return (feeders.mean(-1)[..., None] + 0 * feeders).reshape(values.shape)


def grid_cents(
    costs: GridCosts, before: FeederReading, feeder_kw: Array, net_kwh: Array, carbon: Array | float
) -> tuple[dict[str, Array], FeederReading]:
    """A step's cost in each objective, and the reading after it. Tensors serve as arrays too."""
    rise_kw = (feeder_kw - before.peak_kw).clip(min=0)
    cents = {
        "carbon": costs.carbon_cents_per_kg * carbon * net_kwh.clip(min=0),
        "ramping": costs.ramping_cents_per_kw * abs(feeder_kw - before.last_kw),
        "feeder_peak": costs.peak_cents_per_kw * rise_kw,
    }
    return cents, FeederReading(feeder_kw, before.peak_kw + rise_kw)


class Feeder:
    """Charges each home an equal share of its feeder's costs. Blocks count from the first step."""

    def __init__(self, costs: GridCosts, clock: Clock, size: int, opening: FeederReading) -> None:
        self._costs, self._size, self._hours = costs, size, clock.step_hours
        self._block_steps = clock.steps_in(costs.peak_hours)
        self.reading = FeederReading._make(feeder_mean(it, size) for it in opening)

    def charge(self, step: int, net_kwh: Array, carbon: Array | float) -> dict[str, Array]:
        """Call it once for each step, in order."""
        feeder_kw = feeder_mean(net_kwh, self._size) / self._hours
        cents, self.reading = grid_cents(self._costs, self.reading, feeder_kw, net_kwh, carbon)
        if (step + 1) % self._block_steps == 0:
            self.reading = self.reading._replace(peak_kw=np.zeros(len(net_kwh)))
        return cents
