"""Everything that happens to a batch of homes, whatever their controller does."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from smarthome.homes.appliances.base import Chance, State
from smarthome.schema import Array


@dataclass(frozen=True, kw_only=True)
class Episodes:
    """The last axis of every array runs over episodes.

    signals: [signal steps, episodes]: `outdoor_c`, `price` and `day_ahead` where the home has
        them, each passive device's signed kW under its name, and their sum as `passive_kw`.
    starts, chances: each appliance's first state and hidden draws.
    tastes: U(0, 1) for each channel, from which random weights are made.
    start_time: UTC; NaT when the signals have no dates.
    """

    signals: dict[str, Array]
    starts: dict[str, State]
    chances: dict[str, Chance]
    tastes: Array
    start_time: Array

    def __len__(self) -> int:
        return len(self.start_time)

    def take(self, index: Array | slice) -> "Episodes":
        return _map_episodes(lambda array: array[..., index], [self])

    @staticmethod
    def concatenate(batches: Sequence["Episodes"]) -> "Episodes":
        if len(batches) == 1:
            return batches[0]
        return _map_episodes(lambda *arrays: np.concatenate(arrays, axis=-1), batches)

    def forecast(self, step: int, known_price_steps: int) -> dict[str, Array]:
        """The signals from `step` on, as a controller knows them at that step.

        True prices give way to day-ahead ones after `known_price_steps`.
        """
        known = {name: values[step:] for name, values in self.signals.items()}
        if "price" in known:
            known["price"] = np.concatenate(
                [known["price"][:known_price_steps], known["day_ahead"][known_price_steps:]]
            )
        return known


def _map_episodes(function: Callable[..., Array], batches: Sequence[Episodes]) -> Episodes:
    def over(trees: list[Any]) -> Any:
        if isinstance(trees[0], Mapping):
            return {key: over([tree[key] for tree in trees]) for key in trees[0]}
        return function(*trees)

    names = [field.name for field in fields(Episodes)]
    return Episodes(**{name: over([getattr(batch, name) for batch in batches]) for name in names})
