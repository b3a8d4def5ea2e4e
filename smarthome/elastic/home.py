"""A home of elastic appliances, whose energy is continuous (thesis chapter 4).

It has no settings to step through: one program schedules all its slots at once.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Le
from pydantic import Discriminator, Tag

from smarthome.errors import SmarthomeError
from smarthome.homes.clock import Clock, Window
from smarthome.homes.home import blaming, check_names
from smarthome.schema import Array, NonNegative, Positive, Settings, Share

Celsius = Annotated[float, Ge(-100), Le(200)]
# One value for every slot, or a list with one for each. An error is about the form that was given.
_ONE, _LIST = Tag(""), Tag("entry")
_FORM = Discriminator(lambda value: _LIST.tag if isinstance(value, list | tuple) else _ONE.tag)
KwhBySlot = Annotated[
    Annotated[NonNegative, _ONE] | Annotated[tuple[NonNegative, ...], _LIST], _FORM
]
CelsiusBySlot = Annotated[Annotated[Celsius, _ONE] | Annotated[tuple[Celsius, ...], _LIST], _FORM]


def by_slot(value: float | tuple[float, ...], clock: Clock) -> Array:
    return np.broadcast_to(np.asarray(value, dtype=float), clock.steps)


@dataclass(frozen=True, kw_only=True)
class ElasticAppliance(Settings, ABC):
    """Its utility is Σ utility_scale × log(1 + utility_rate × service).

    The kinds differ in what the service is. Outside `window` it draws nothing and no limit applies.
    """

    max_kwh: KwhBySlot
    min_kwh: KwhBySlot = 0.0
    window: Window | None = None  # None: every slot
    utility_scale: Positive = 1.0
    utility_rate: Positive = 1.0
    importance: NonNegative = 1.0

    @abstractmethod
    def service(self, kwh: Array, clock: Clock) -> Array:
        """What the owner values, given the energy [slots]."""

    def utility(self, kwh: Array, clock: Clock) -> float:
        service = self.service(kwh, clock)
        return float(self.utility_scale * np.log1p(self.utility_rate * service).sum())

    def open_slots(self, clock: Clock) -> Array:
        """The slots that start inside the window."""
        slots = np.arange(clock.steps)
        if self.window is None:
            return slots
        hours_open = (clock.hours_since_first_midnight(slots) - self.window.start_hour) % 24
        return slots[hours_open < self.window.length_hours]

    def check(self, clock: Clock) -> None:
        _check_lengths(self, clock)
        if not len(self.open_slots(clock)):
            raise SmarthomeError("no slot starts inside its window; widen the window")


@dataclass(frozen=True, kw_only=True)
class WithMinimumUtility(ElasticAppliance):
    min_utility: NonNegative = 0.0

    @property
    def min_service_kwh(self) -> float:
        """Utility rises with the service, so its minimum is a linear limit."""
        # No energy that a solver can represent earns more, and the exponential would overflow.
        exponent = min(self.min_utility / self.utility_scale, 30.0)
        return float(np.expm1(exponent)) / self.utility_rate


@dataclass(frozen=True, kw_only=True)
class Memoryless(WithMinimumUtility):
    """Such as a dimmable light. Each slot's energy has a utility, and a minimum, of its own."""

    def service(self, kwh: Array, clock: Clock) -> Array:
        return kwh[self.open_slots(clock)]


@dataclass(frozen=True, kw_only=True)
class FullMemory(WithMinimumUtility):
    """Such as a charger. Only the total energy counts."""

    def service(self, kwh: Array, clock: Clock) -> Array:
        return kwh.sum(keepdims=True)


@dataclass(frozen=True, kw_only=True)
class PartialMemory(ElasticAppliance):
    """Such as a heater. The service is the temperature at the end of each slot of the window:

    θ' = inertia × θ + (1 − inertia) × (ambient_c + gain_c_per_kwh × kWh)
    """

    inertia: Share
    ambient_c: CelsiusBySlot
    gain_c_per_kwh: CelsiusBySlot
    start_c: Celsius
    min_c: Celsius
    max_c: Celsius

    def __post_init__(self) -> None:
        if self.min_c > self.max_c:
            raise SmarthomeError(f"min_c={self.min_c:g} is above max_c={self.max_c:g}; lower it")
        if 1 + self.utility_rate * self.min_c <= 0:
            raise SmarthomeError(
                f"min_c={self.min_c:g} leaves the logarithm of its utility undefined; "
                f"raise it above {-1 / self.utility_rate:g} or lower utility_rate"
            )

    def temperatures_c(self, kwh: Array, clock: Clock) -> Array:
        """At the end of every slot: the room goes on cooling outside the window."""
        steady_c = by_slot(self.ambient_c, clock) + by_slot(self.gain_c_per_kwh, clock) * kwh
        course_c = [self.start_c]
        for target_c in steady_c:
            course_c.append(self.inertia * course_c[-1] + (1 - self.inertia) * target_c)
        return np.array(course_c[1:])

    def service(self, kwh: Array, clock: Clock) -> Array:
        return self.temperatures_c(kwh, clock)[self.open_slots(clock)]


@dataclass(frozen=True, kw_only=True, eq=False)
class ElasticHome:
    """Maximise utility_weight × Σ importance × utility − cost_weight × cost."""

    name: str
    appliances: dict[str, ElasticAppliance]
    clock: Clock = field(default_factory=Clock)
    cap_kwh: KwhBySlot | None = None  # on all appliances together, in each slot
    utility_weight: float = 1.0
    cost_weight: float = 1.0

    def __post_init__(self) -> None:
        check_names(self.appliances)
        with blaming("env"):
            _check_lengths(self, self.clock)
        for name, appliance in self.appliances.items():
            with blaming(f"env.appliances.{name}"):
                appliance.check(self.clock)
        if not self.cost_weight and not any(self.utility_weights.values()):
            raise SmarthomeError(
                "with these weights every schedule is as good as any other; raise "
                "env.cost_weight, or env.utility_weight and an appliance's importance"
            )

    @property
    def utility_weights(self) -> dict[str, float]:
        return {name: self.utility_weight * a.importance for name, a in self.appliances.items()}

    @property
    def rooms(self) -> dict[str, PartialMemory]:
        """The appliances that hold a temperature."""
        return {name: a for name, a in self.appliances.items() if isinstance(a, PartialMemory)}


def _check_lengths(settings: Any, clock: Clock) -> None:
    for key in (entry.name for entry in fields(settings)):
        if isinstance(value := getattr(settings, key), tuple) and len(value) != clock.steps:
            raise SmarthomeError(
                f"{key} has {len(value)} values; give one number, or one for each of the "
                f"{clock.steps} slots"
            )
