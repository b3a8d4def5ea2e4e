"""Input scaling, which is saved with a policy and copied by a transfer."""

import torch
from torch import Tensor

from smarthome.agents.base import Problem


class InputScaling:
    """Maps each sensor's usual range to [−1, 1]. Its tensors are [seeds, 1, features]."""

    def __init__(self, problem: Problem, seeds: int, device: str = "cpu") -> None:
        low, high = torch.tensor(problem.usual_ranges.T, dtype=torch.float32, device=device)
        self.gain = (2 / (high - low)).repeat(seeds, 1, 1)
        self.offset = ((high + low) / (low - high)).repeat(seeds, 1, 1)

    def __call__(self, observation: Tensor) -> Tensor:
        return torch.addcmul(self.offset, observation, self.gain)

    def by_seed(self) -> dict[str, Tensor]:
        return {"input_gain": self.gain, "input_offset": self.offset}
