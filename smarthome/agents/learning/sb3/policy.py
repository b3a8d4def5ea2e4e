"""The part of a Stable-Baselines3 model that acts, as plain layers that need no such library."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from smarthome.agents.actions import joint_action_count
from smarthome.agents.base import Problem
from smarthome.agents.learning.base import Policy
from smarthome.agents.learning.sb3.settings import Sb3Settings
from smarthome.agents.learning.trainer import ScaleInputs
from smarthome.homes.observation import joint_settings


class Sb3Policy(Policy):
    """Chooses as the model's `predict(deterministic=True)` does."""

    def __init__(self, settings: Sb3Settings, problem: Problem) -> None:
        super().__init__()
        self.algorithm, self.counts = settings.algorithm, list(problem.home.setting_counts)
        outputs = sum(self.counts) if self.algorithm == "ppo" else len(self.counts)
        if self.algorithm == "dqn":
            outputs = joint_action_count(problem.home)
            self.joint = torch.tensor(joint_settings(problem.home.setting_counts))
        sizes = (len(problem.observer.names), *settings.hidden, outputs)
        self.scale = ScaleInputs(problem)
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(sizes))

    def forward(self, observation: Tensor, legal: Tensor, weights: Tensor) -> Tensor:
        *hidden, last = self.layers
        values = self.scale(observation)
        for layer in hidden:
            values = layer(values).tanh() if self.algorithm == "ppo" else layer(values).relu()
        values = last(values)
        if self.algorithm == "ppo":
            return torch.stack([logits.argmax(1) for logits in values.split(self.counts, 1)], 1)
        if self.algorithm == "dqn":
            return self.joint[values.argmax(1)]
        counts = torch.tensor(self.counts)
        return torch.minimum(((values.tanh() + 1) / 2 * counts).long(), counts - 1)
