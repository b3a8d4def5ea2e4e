"""Everything that happens to a batch of homes, whatever their controller does."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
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
    twins: so many consecutive episodes are copies of one, and so need only one forecast.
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
    twins: int = 1

    def __len__(self) -> int:
        return len(self.start_time)

    def take(self, index: Array | slice) -> "Episodes":
        taken = _map_episodes(lambda array: array[..., index], [self])
        return replace(taken, feeder_size=1, twins=1)

    def twinned(self, twins: int) -> "Episodes":
        copies = _map_episodes(lambda array: array.repeat(twins, axis=-1), [self])
        return replace(copies, feeder_size=1, twins=twins)

    @cached_property
    def _distinct(self) -> "Episodes":
        return self.take(slice(None, None, self.twins))

    @staticmethod
    def concatenate(batches: Sequence["Episodes"]) -> "Episodes":
        if len(batches) == 1:
            return batches[0]
        return _map_episodes(lambda *arrays: np.concatenate(arrays, axis=-1), batches)

    def forecast(
        self, step: int, steps: int | None = None, scenarios: int = 0
    ) -> Mapping[str, Array]:
        """The signals from `step` on, as a controller knows them at that step."""
        if self.twins > 1:
            return _Repeated(self._distinct.forecast(step, steps, scenarios), self.twins)
        return self.forecaster.forecast(self, step, steps, scenarios)

    def truth(self, step: int, steps: int | None = None, scenarios: int = 0) -> Mapping[str, Array]:
        """The same as they will be, which only the optimum and its bound may know."""
        return {name: values[step:][:steps] for name, values in self.signals.items()}


class _Repeated(Mapping[str, Array]):
    """Signals [steps, episodes, ...], each worked out and repeated when it is first read."""

    def __init__(self, signals: Mapping[str, Array], twins: int) -> None:
        self._signals, self._twins = signals, twins
        self._made: dict[str, Array] = {}

    def __getitem__(self, name: str) -> Array:
        if name not in self._made:
            self._made[name] = self._signals[name].repeat(self._twins, axis=1)
        return self._made[name]

    def __contains__(self, name: object) -> bool:
        return name in self._signals

    def __iter__(self) -> Iterator[str]:
        return iter(self._signals)

    def __len__(self) -> int:
        return len(self._signals)


def _map_episodes(function: Callable[..., Array], batches: Sequence[Episodes]) -> Episodes:
    def over(trees: list[Any]) -> Any:
        if isinstance(trees[0], Mapping):
            return {key: over([tree[key] for tree in trees]) for key in trees[0]}
        return function(*trees)

    arrays = {name: over([getattr(batch, name) for batch in batches]) for name in ARRAYS}
    return replace(batches[0], **arrays)
