"""Where a learner's first weights come from."""

from dataclasses import dataclass

from smarthome.agents.learning.ppo.settings import ImitationSettings
from smarthome.schema import Settings


@dataclass(frozen=True, kw_only=True)
class NoTransfer(Settings):
    """Train from scratch."""


@dataclass(frozen=True, kw_only=True)
class FromRun(Settings):
    path: str
    grow: bool = False  # allow a home with more appliances, objectives or sensors


@dataclass(frozen=True, kw_only=True)
class FromNearest(Settings):
    library: str  # a folder with runs in it, at any depth


@dataclass(frozen=True, kw_only=True)
class FromPlanner(ImitationSettings):
    """Start from a policy that a planner has taught."""
