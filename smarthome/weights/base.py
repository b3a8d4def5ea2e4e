"""What a weight schedule is, and the table of weights that most of them start from."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

from smarthome.errors import SmarthomeError, suggest
from smarthome.homes.grid import GRID_OBJECTIVES
from smarthome.homes.home import Home
from smarthome.homes.simulator import Simulator
from smarthome.schema import Array, NonNegative, Settings

BUILT_IN_OBJECTIVES = ("comfort", "energy", "contract", "peak", "wear", *GRID_OBJECTIVES)


class Situation(NamedTuple):
    """What weights may depend on, at the start of a step. Each is a scalar or one for each home."""

    hour: Array | float
    metered: Array | bool
    away: Array | None  # None when the home cannot tell
    price: Array | None
    tastes: Array  # [homes, channels]

    @staticmethod
    def of(simulator: Simulator) -> "Situation":
        now = simulator.now
        tastes = simulator.episodes.tastes.T
        return Situation(now.hour, now.metered, simulator.away(), now.signals.get("price"), tastes)


# Gives weights that broadcast to [homes, channels].
Schedule: TypeAlias = Callable[[Situation], Array]


class Weights(Settings, ABC):
    """The settings of one `weights=` option."""

    reads: ClassVar[tuple[str, ...]] = ()  # the fields of `Situation` that a home must measure

    @abstractmethod
    def schedule(self, home: Home, mean_price: float) -> Schedule:
        """`mean_price` is that of the training days."""


@dataclass(frozen=True, kw_only=True)
class WeightTable(Settings):
    """A weight for each objective, with exceptions for named appliances (or `home`)."""

    objectives: dict[str, NonNegative]
    appliances: dict[str, dict[str, NonNegative]] = field(default_factory=dict)

    def vector(self, home: Home) -> Array:
        """One weight for each of the home's channels."""
        self._check_names(home)
        weights = []
        for owner, objective in home.channels:
            given = self.objectives | self.appliances.get(owner, {})
            if objective in ("wear", *GRID_OBJECTIVES) and "energy" in given:  # they are in cents
                given.setdefault(objective, given["energy"])
            if objective not in given:
                raise SmarthomeError(f"weights.objectives has no weight for '{objective}'")
            weights.append(given[objective])
        return checked(np.array(weights, dtype=float), home)

    def _check_names(self, home: Home) -> None:
        objectives = dict.fromkeys([*(c.objective for c in home.channels), *BUILT_IN_OBJECTIVES])
        for objective in self.objectives.keys() - objectives:
            raise SmarthomeError(
                f"weights.objectives.{objective} is not an objective. "
                + suggest(objective, objectives)
            )
        for owner, weights in self.appliances.items():
            for name in (f"{owner}.{key}" for key in weights):
                if name not in map(str, home.channels):
                    raise SmarthomeError(
                        f"weights.appliances.{name} is not an objective of env={home.name}. "
                        + suggest(name, home.channels)
                    )


def checked(weights: Array, home: Home) -> Array:
    """Refuse weights [..., channels] that are negative, or leave an appliance without an aim."""
    for index in np.nonzero(~(np.isfinite(weights) & (weights >= 0)))[-1]:
        raise SmarthomeError(f"the weight of {home.channels[index]} must be finite and 0 or more")
    for name in home.appliances:
        # An appliance also answers for the home's own channels.
        its = [owner == name or owner not in home.appliances for owner, _ in home.channels]
        if not weights[..., its].any(-1).all():
            raise SmarthomeError(f"the weights of {name} are all zero; raise at least one")
    return weights


def from_matrix(matrix: object, home: Home) -> Array:
    """Weights given as [appliances, objectives], or one for each channel, as [channels]."""
    channels, appliances = len(home.channels), len(home.appliances)
    shapes: list[tuple[int, ...]] = [(channels,)]
    owners = [channel.owner for channel in home.channels]
    if all(owners.count(name) * appliances == channels for name in home.appliances):
        shapes.insert(0, (appliances, channels // appliances))
    expected = f"shape {' or '.join(map(str, shapes))}, for {', '.join(map(str, home.channels))}"
    try:
        weights = np.asarray(matrix, dtype=float)
    except (TypeError, ValueError):
        raise SmarthomeError(f"weights must be numbers of {expected}") from None
    if weights.shape not in shapes:
        raise SmarthomeError(f"weights have shape {weights.shape}, but must have {expected}")
    return checked(weights.reshape(channels), home)


def normaliser(home: Home) -> Callable[[Array], Array]:
    """A function that scales each owner's weights [..., channels] to sum to 1."""
    _, first, owner_of = np.unique(
        [channel.owner for channel in home.channels], return_index=True, return_inverse=True
    )
    starts, place = np.sort(first), np.argsort(np.argsort(first))[owner_of]

    def normalised(weights: Array) -> Array:
        totals = np.add.reduceat(weights, starts, axis=-1)[..., place]
        return weights / np.where(totals > 0, totals, 1.0)

    return normalised


def objective_mask(home: Home, objective: str) -> Array:
    return np.array([channel.objective == objective for channel in home.channels])
