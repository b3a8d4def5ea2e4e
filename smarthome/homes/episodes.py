"""Everything that happens to a batch of homes, whatever their controller does."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np

from smarthome.homes.appliances.base import Chance, State
from smarthome.homes.clock import Clock
from smarthome.schema import Array

TIMELINE_STEP = "timeline_step"  # the signal that tells where in the dated series each step lies
ARRAYS = ("signals", "readings", "starts", "chances", "meter", "tastes", "start_time")


class Predictor(Protocol):
    """The only way to the future; `scenarios.forecaster.Forecaster` describes it."""

    def forecast(
        self, episodes: "Episodes", step: int, steps: int | None = None, scenarios: int = 0
    ) -> Mapping[str, Array]: ...


@dataclass(frozen=True, kw_only=True)
class Episodes:
    """The last axis of every array runs over episodes.

    signals: [signal steps, episodes]: the true series, and what `derived.Signals` makes of them.
    readings: what a controller sees in place of those signals that reach it a step late.
    starts, chances: each appliance's first state and hidden draws.
    meter: for a window that starts in mid-month, the `daily_kwh` and `peak_kw` so far.
    tastes: U(0, 1) for each channel, from which random weights are made.
    start_time: UTC; NaT when the signals have no dates.
    feeder_size: so many consecutive episodes are the homes of one district. In a part of a batch,
    each home stands alone.
    """

    clock: Clock
    forecaster: Predictor
    signals: dict[str, Array]
    readings: dict[str, Array] = field(default_factory=dict)
    starts: dict[str, State]
    chances: dict[str, Chance]
    meter: State = field(default_factory=dict)
    tastes: Array
    start_time: Array
    feeder_size: int = 1

    def __len__(self) -> int:
        return len(self.start_time)

    def take(self, index: Array | slice) -> "Episodes":
        return replace(_map_episodes(lambda array: array[..., index], [self]), feeder_size=1)

    @staticmethod
    def concatenate(batches: Sequence["Episodes"]) -> "Episodes":
        if len(batches) == 1:
            return batches[0]
        return _map_episodes(lambda *arrays: np.concatenate(arrays, axis=-1), batches)

    def forecast(
        self, step: int, steps: int | None = None, scenarios: int = 0
    ) -> Mapping[str, Array]:
        """The signals from `step` on, as a controller knows them at that step."""
        return self.forecaster.forecast(self, step, steps, scenarios)

    def truth(self, step: int, steps: int | None = None, scenarios: int = 0) -> Mapping[str, Array]:
        """The same as they will be, which only the optimum and its bound may know."""
        return {name: values[step:][:steps] for name, values in self.signals.items()}


def _map_episodes(function: Callable[..., Array], batches: Sequence[Episodes]) -> Episodes:
    def over(trees: list[Any]) -> Any:
        if isinstance(trees[0], Mapping):
            return {key: over([tree[key] for tree in trees]) for key in trees[0]}
        return function(*trees)

    arrays = {name: over([getattr(batch, name) for batch in batches]) for name in ARRAYS}
    return replace(batches[0], **arrays)
