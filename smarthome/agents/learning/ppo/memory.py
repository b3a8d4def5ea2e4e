"""Samples from several rounds or homes, kept by the network that is to learn from them."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.learning.stacked import StackedMlp


class SampleMemory:
    """The latest `capacity` samples of each network, which several appliances may share."""

    def __init__(self, networks: StackedMlp, capacity: int) -> None:
        self._shape, self._capacity = (networks.seeds, networks.members), capacity
        self._added = np.zeros(networks.members, dtype=int)
        self._columns: list[Tensor] = []

    def add(self, columns: Sequence[Tensor], members: list[int]) -> None:
        """Each column is [seeds × heads, samples, ...], and `members` has each head's network."""
        for it in () if self._columns else columns:  # what is never written takes no memory
            self._columns.append(it.new_empty(*self._shape, self._capacity, *it.shape[2:]))
            self._columns[-1][:, :, 0] = 0
        for head, member in enumerate(members):
            places = (self._added[member] + np.arange(columns[0].shape[1])) % self._capacity
            for kept, new in zip(self._columns, columns, strict=True):
                kept[:, member, places] = new[head :: len(members)]
            self._added[member] += len(places)

    def batch(self, size: int, rng: np.random.Generator) -> list[Tensor]:
        """[seeds × networks, size, ...]. A network without samples gets zeros."""
        picks = (self._added.clip(max=self._capacity)[:, None] * rng.random(size)).astype(int)
        firsts = self._capacity * np.arange(np.prod(self._shape)).reshape(*self._shape, 1)
        index = torch.from_numpy((firsts + picks).ravel()).to(self._columns[0].device)
        return [
            it.flatten(0, 2).index_select(0, index).unflatten(0, (-1, size)) for it in self._columns
        ]
