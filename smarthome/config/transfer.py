"""Where a learner's first weights come from."""

from dataclasses import dataclass

from smarthome.schema import Settings


@dataclass(frozen=True, kw_only=True)
class NoTransfer(Settings):
    """Train from scratch."""


@dataclass(frozen=True, kw_only=True)
class FromRun(Settings):
    path: str
    grow: bool = False  # allow a home with more appliances, objectives or sensors
