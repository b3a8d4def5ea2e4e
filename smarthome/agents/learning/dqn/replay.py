"""A ring of recent transitions for each seed, in one tensor."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from smarthome.errors import SmarthomeError
from smarthome.schema import Array

MOST_BYTES = 16 * 2**30


class Stacked(NamedTuple):
    """Views of a batch as [seeds, columns, batch, 1]. Each costs a call, so they are kept."""

    actions: Tensor
    claims: Tensor
    discount: Tensor


@dataclass
class Batch:
    """Each is [seeds, batch, ...]."""

    observation: Tensor  # as the network's columns
    weights: Tensor
    actions: Tensor  # for each advisor
    claims: Tensor  # unweighted
    next_observation: Tensor
    next_weights: Tensor
    next_legal: Tensor  # flattened; empty unless enforcement is strong
    discount: Tensor  # 0 where the episode truly ended
    counts: Tensor  # for each actor, 1 or 0; empty when all do

    @cached_property
    def stacked(self) -> Stacked:
        return Stacked(*(p.mT.unsqueeze(-1) for p in (self.actions, self.claims, self.discount)))


class Replay:
    def __init__(
        self, seeds: int, homes: int, size: int, batch_size: int, widths: list[int], device: str
    ) -> None:
        self.homes, self.size = homes, size - size % homes
        shape = (seeds, self.size, sum(widths))
        if (needed := 4 * np.prod(shape, dtype=float)) > MOST_BYTES:
            raise SmarthomeError(
                f"the replay memory would take {needed / 2**30:.0f} GiB and the limit is "
                f"{MOST_BYTES // 2**30}; lower seeds or agent.replay_size"
            )
        self.rows = torch.zeros(shape, device=device)
        self._all_rows = self.rows.view(-1, shape[-1])
        self._newest = np.zeros((seeds * homes, shape[-1]), dtype=np.float32)
        self._newest_by_seed = torch.from_numpy(self._newest).view(seeds, homes, -1)
        self._sampled = torch.zeros(seeds * batch_size, shape[-1], device=device)
        self._batch = Batch(*self._sampled.view(seeds, batch_size, -1).split(widths, -1))

    def add(self, step: int, columns: list[Array]) -> None:
        """`step` counts from the start of training. Columns are [seeds × homes, ...]."""
        np.concatenate(columns, axis=1, out=self._newest)
        self.rows.narrow(1, step * self.homes % self.size, self.homes).copy_(self._newest_by_seed)

    def picks(self, shares: Array, steps: Array, twins: int = 1) -> Tensor:
        """Rows to sample after each of `steps`, from U(0, 1) draws [steps, seeds, batch]."""
        filled = np.minimum((steps + 1) * self.homes, self.size)[:, None, None]
        rows = (shares * filled).astype(np.int64) + self.size * np.arange(len(self.rows))[:, None]
        if twins > 1:  # a draw brings the whole group of its row
            rows = (rows - rows % twins)[..., None] + np.arange(twins)
        return torch.from_numpy(rows).flatten(1).to(self.rows.device)

    def sample(self, picks: Tensor) -> Batch:
        """The batch is overwritten by the next call."""
        torch.index_select(self._all_rows, 0, picks, out=self._sampled)
        return self._batch
