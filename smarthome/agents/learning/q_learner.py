"""DQN for every advisor of every seed at once: one batched update a step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Problem
from smarthome.agents.learning import q_values
from smarthome.agents.learning.base import Learner, Tensors, as_floats, round_rng
from smarthome.agents.learning.q_network import QNetwork, QPolicy
from smarthome.agents.learning.q_settings import QSettings
from smarthome.agents.learning.replay import Batch, Replay
from smarthome.agents.learning.stacked import Adam
from smarthome.homes.episodes import Episodes
from smarthome.homes.scenario import Scenario
from smarthome.homes.simulator import Simulator
from smarthome.schema import Array
from smarthome.weights.base import Situation


class Sight(NamedTuple):
    """What the learner sees of its homes, each [seeds × homes, ...]."""

    observation: Array
    weights: Array
    legal: Array


class QLearner(Learner):
    policy = staticmethod(QPolicy)

    def __init__(
        self,
        settings: QSettings,
        problem: Problem,
        scenario: Scenario,
        seeds: Sequence[int],
        device: str,
    ) -> None:
        self.settings, self.problem, self.scenario = settings, problem, scenario
        self.seeds, self.device = seeds, device
        self.network = network = QNetwork(settings, problem, len(seeds), device)
        network.online.initialise(seeds)
        self.target = network.online.zeros_like()
        self.target.flat.copy_(network.online.flat)
        self.adam = Adam(network.online)

        counts = problem.home.setting_counts
        self._legal_shape = (len(counts), max(counts))
        seen = [len(problem.observer.names), len(problem.home.channels)]
        legal = len(counts) * max(counts) if network.masks_illegal else 0
        widths = [*seen, network.count, len(network.claim_channel), *seen, legal, 1]
        self.replay = Replay(
            len(seeds), settings.homes, settings.replay_size, settings.batch_size, widths, device
        )
        self._idle_steps = (settings.batch_size - 1) // settings.homes  # until one batch is stored

    @property
    def episodes_per_round(self) -> int:
        return self.settings.homes

    def networks(self) -> Tensors:
        return self.network.by_seed()

    def state(self) -> Tensors:
        return self.networks() | {
            "target": self.target.flat,
            "adam_mean": self.adam.mean,
            "adam_mean_square": self.adam.mean_square,
            "replay": self.replay.rows,
        }

    def start_from(self, networks: Tensors) -> None:
        super().start_from(networks)
        self.target.flat.copy_(self.network.online.flat)

    @torch.inference_mode()
    def train_round(self, round_index: int, rounds: int) -> dict[str, Array]:
        settings, home, advisors = self.settings, self.problem.home, self.network.advisors
        steps = round_index * home.clock.steps + np.arange(home.clock.steps)
        rngs = [round_rng(seed, round_index) for seed in self.seeds]
        episodes = Episodes.concatenate([self.scenario.draw(rng, settings.homes) for rng in rngs])
        shape = (2, len(steps), settings.homes, len(advisors.action_counts))
        chances, choices = np.concatenate([rng.random(shape) for rng in rngs], axis=2)
        epsilon = exploration_rate(settings, steps)
        explores = chances < epsilon[:, None, None]
        shares = np.stack([rng.random((len(steps), settings.batch_size)) for rng in rngs], axis=1)
        picks = self.replay.picks(shares, steps).unbind()
        discounts = np.full((len(steps), len(episodes), 1), settings.discount)
        discounts[-1] *= not home.terminates  # a time limit is not the end of the world

        simulator = Simulator(home, episodes)
        sight, earned = self._look(simulator), np.zeros((len(episodes), len(home.channels)))
        errors = torch.zeros(len(self.seeds), 1)
        for index, step in enumerate(steps.tolist()):
            actions = self._act(sight, explores[index], choices[index])
            transition = simulator.step(advisors.settings(actions))
            earned += transition.rewards * sight.weights
            before, sight = sight, self._look(simulator)
            done = [actions[:, advisors.actor_of], advisors.claims(transition)]
            self.replay.add(step, [*before[:2], *done, *sight, discounts[index]])
            if step >= self._idle_steps:
                errors = self.learn(self.replay.sample(picks[index]), step - self._idle_steps + 1)
        return {
            "return": earned.reshape(len(self.seeds), -1).sum(1) / settings.homes,
            "loss": errors.square().flatten(1).mean(1).cpu().numpy(),
            "epsilon": np.full(len(self.seeds), epsilon[-1]),
        }

    def learn(self, batch: Batch, update: int) -> Tensor:
        """One gradient step for every advisor. `update` counts from 1."""
        settings, network = self.settings, self.network
        discount = batch.discount.unsqueeze(1)
        targets = torch.addcmul(self._rewards(batch), discount, self._next_values(batch))
        inputs = network.inputs(batch.observation, batch.weights)
        actions = batch.actions.mT.unsqueeze(-1).long()
        errors = network.fit(inputs, actions, targets, self.adam.gradient)
        if settings.l2:
            self.adam.gradient.flat_weights.add_(network.online.flat_weights, alpha=settings.l2)
        self.adam.step(update, settings.learning_rate)
        if update % settings.target_every_steps == 0:
            self.target.flat.lerp_(network.online.flat, settings.target_smoothing)
        return errors

    def _rewards(self, batch: Batch) -> Tensor:
        rewards = batch.claims.mT.unsqueeze(-1)
        if self.settings.weighted_rewards:
            rewards = rewards * self.network.claim_weights(batch.weights)
        if self.settings.advisors != "objective":
            rewards = self.network.sum_by_actor(rewards)
        return rewards

    def _next_values(self, batch: Batch) -> Tensor:
        """What each advisor bootstraps on: [seeds, advisors, batch, 1]."""
        settings, network = self.settings, self.network
        inputs = network.inputs(batch.next_observation, batch.next_weights)
        values = network.values(self.target, inputs)
        blocked = self._blocked(batch.next_legal)
        if settings.bootstrap == "agnostic":
            return q_values.mean_value(values, network.for_advisors(blocked))
        judged = network.values(network.online, inputs) if settings.double else values
        if settings.bootstrap == "egocentric":
            return values.gather(-1, q_values.best_action(judged, network.for_advisors(blocked)))
        chosen = network.choose(judged, batch.next_weights, blocked)
        return values.gather(-1, chosen.index_select(1, network.actor_of))

    def _blocked(self, flat_legal: Tensor | None) -> Tensor | None:
        if flat_legal is None or not self.network.masks_illegal:
            return self.network.blocked(None)
        return self.network.blocked(flat_legal.unflatten(-1, self._legal_shape).bool())

    def _look(self, simulator: Simulator) -> Sight:
        homes = simulator.homes
        weights = np.empty((homes, len(simulator.home.channels)))
        weights[:] = self.problem.schedule(Situation.of(simulator))
        masks = self.network.masks_illegal
        legal = simulator.legal().reshape(homes, -1) if masks else weights[:, :0]
        return Sight(self.problem.observer.observe(simulator), weights, legal)

    def _act(self, sight: Sight, explores: Array, choices: Array) -> Array:
        """[seeds × homes, actors]: the greedy action, or a random one where `explores`."""
        observation, weights = self._by_seed(sight.observation), self._by_seed(sight.weights)
        blocked = self._blocked(self._by_seed(sight.legal) if sight.legal.size else None)
        greedy = self.network.greedy(observation, weights, blocked).cpu().numpy()
        actions = greedy.swapaxes(1, 2).reshape(explores.shape)
        if not explores.any():
            return actions
        if blocked is None:
            return np.where(explores, (choices * self.network.actions).astype(int), actions)
        open_so_far = (~blocked).cumsum(-1).expand(*greedy.shape[:3], -1).cpu().numpy()
        open_so_far = open_so_far.swapaxes(1, 2).reshape(*explores.shape, -1)
        drawn = (open_so_far > (choices * open_so_far[..., -1])[..., None]).argmax(-1)
        return np.where(explores, drawn, actions)

    def _by_seed(self, array: Array) -> Tensor:
        return as_floats(array.reshape(len(self.seeds), self.settings.homes, -1)).to(self.device)


def exploration_rate(settings: QSettings, steps: Array) -> Array:
    epsilon = settings.epsilon
    return np.maximum(epsilon.start * epsilon.decay**steps, epsilon.end)
