"""REINFORCE, as a learner of your own. Importing this module registers `agent=reinforce`."""

from dataclasses import dataclass

import torch
from torch import nn

from smarthome.agents.base import LearnerSettings
from smarthome.agents.learning.base import Policy, as_floats
from smarthome.agents.learning.trainer import EachSeed, ScaleInputs, Trainer
from smarthome.agents.session import Session
from smarthome.config.registries import AGENTS
from smarthome.schema import Positive, Share


@dataclass(frozen=True, kw_only=True)
class ReinforceSettings(LearnerSettings):
    learning_rate: Positive
    discount: Share


class Softmax(Policy):
    def __init__(self, settings, problem):
        super().__init__()
        features, counts = len(problem.observer.names), problem.home.setting_counts
        layers = nn.Linear(features, 64), nn.Tanh(), nn.Linear(64, len(counts) * max(counts))
        self.net = nn.Sequential(ScaleInputs(problem), *layers, nn.Unflatten(1, (len(counts), -1)))

    def logits(self, observation, legal):
        return self.net(observation).masked_fill(~legal, -1e9)

    def forward(self, observation, legal, weights):
        return self.logits(observation, legal).argmax(-1)


class Reinforce(Trainer):
    policy_class, episodes_per_round = Softmax, 64

    def __init__(self, settings, problem, scenario, device):
        super().__init__(settings, problem, scenario, "cpu")
        self.optimiser = torch.optim.Adam(self.policy.parameters(), settings.learning_rate)

    def train_round(self, rng, progress):
        homes = Session(self.problem, self.scenario)
        observation, done = homes.reset(rng, self.episodes_per_round), False
        trace, loss, earned = 0.0, 0.0, 0.0
        while not done:
            logits = self.policy.logits(as_floats(observation), torch.tensor(homes.legal()))
            choice = torch.distributions.Categorical(logits=logits)
            step = homes.step((settings := choice.sample()).numpy())
            observation, done, reward = step.observation, step.done, as_floats(step.reward)
            # Each reward, less the homes' mean, is credited to the choices that came before it.
            trace = self.settings.discount * trace + choice.log_prob(settings).sum(1)
            loss -= (trace * (reward - reward.mean())).mean()
            earned += reward.mean().item()
        self.optimiser.zero_grad()
        loss.backward()
        self.optimiser.step()
        return {"return": earned}


AGENTS.register("reinforce", ReinforceSettings, EachSeed(Reinforce))
