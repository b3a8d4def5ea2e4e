"""Proximal policy optimisation (Schulman and others, 2017), for all heads and seeds at once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Problem, per_step
from smarthome.agents.learning.base import Learner, Tensors, as_floats, round_rng
from smarthome.agents.learning.credit import MarginalBill, StoredWorth, shared_channels
from smarthome.agents.learning.ppo import losses
from smarthome.agents.learning.ppo.descent import Descent
from smarthome.agents.learning.ppo.network import ActorCritic, PpoPolicy
from smarthome.agents.learning.ppo.rollout import Rollout, draw_round, roll_out
from smarthome.agents.learning.ppo.settings import PpoSettings
from smarthome.agents.learning.ppo.shaping import potentials
from smarthome.homes.episodes import Episodes
from smarthome.homes.home import Home
from smarthome.scenarios.scenario import Scenario
from smarthome.schema import Array

SHARED_SEED = 2**32  # no run has it; it draws what all seeds of a round have in common
TRACE_HOURS = 3.0  # of GAE's λ
VALUE_KWH = 5.0  # a value of 1 is worth this much energy


class Samples(NamedTuple):
    """Each is [seeds × heads, samples, ...]."""

    inputs: Tensor
    action_masks: Tensor
    log_probs: Tensor
    actions: Tensor
    advantages: Tensor
    targets: Tensor  # for the value network, in its own scale


class PpoLearner(Learner):
    policy = staticmethod(PpoPolicy)

    def __init__(
        self,
        settings: PpoSettings,
        problem: Problem,
        scenario: Scenario,
        seeds: Sequence[int],
        device: str,
    ) -> None:
        self.settings, self.problem, self.scenario = settings, problem, scenario
        self.seeds, self.device = seeds, device
        self.network = ActorCritic(settings, problem, len(seeds), device)
        self.network.initialise(seeds)
        self.actor_descent = Descent(self.network.actor, settings.optimiser, "policy")
        self.critic_descent = Descent(self.network.critic, settings.optimiser, "value")
        clock = problem.home.clock
        self.discount = per_step(settings.discount, clock)
        self.gae_lambda = per_step(settings.gae_lambda, clock, TRACE_HOURS)
        self.value_scale = settings.value_scale or VALUE_KWH * problem.usual_reward
        heads = len(seeds) * self.network.heads.count
        self.kl_penalty = torch.full((heads, 1, 1), settings.kl_penalty, device=device)
        self.policy_rate_share = torch.ones(1, dtype=torch.float64)  # lowered after imitation
        samples = settings.homes * problem.home.clock.steps
        self.batches = max(samples // max(settings.batch_size, settings.twins), 1)

    @property
    def episodes_per_round(self) -> int:
        return self.settings.homes

    def networks(self) -> Tensors:
        return self.network.by_seed()

    def state(self) -> Tensors:
        state = {"kl_penalty": self.kl_penalty, "policy_rate_share": self.policy_rate_share}
        return self.networks() | state | self.actor_descent.moments | self.critic_descent.moments

    def train_round(self, round_index: int, rounds: int) -> dict[str, Array]:
        settings = self.settings
        shared_rng = round_rng(SHARED_SEED, round_index)
        rngs = [round_rng(seed, round_index) for seed in self.seeds]
        days = settings.homes // settings.twins
        problem, episodes = draw_round(
            settings, self.problem, self.scenario, shared_rng, rngs, days, settings.twins
        )
        rollout = roll_out(self.network, problem, episodes, rngs)
        samples = self._estimate_advantages(rollout, problem.home, episodes)

        share = 1 - round_index / rounds if settings.anneal else 1.0
        for descent in (self.actor_descent, self.critic_descent):
            descent.resume_after(round_index * settings.epochs * self.batches)
        for _ in range(settings.epochs):
            for batch in self._batches(samples, shared_rng):
                log_probs = self._improve_policy(batch, share)
                errors = self._improve_values(batch, share)

        divergence = losses.divergence(log_probs, batch.log_probs).mean(1)[:, None, None]
        self.kl_penalty[:] = losses.adapted_penalty(self.kl_penalty, divergence, settings.kl_target)
        earned = (rollout.rewards * rollout.weights).sum((0, 2))
        return {
            "return": earned.reshape(len(self.seeds), -1).mean(1),
            "loss": self._mean_by_seed(errors.square()),
            "entropy": self._mean_by_seed(-losses.expected(log_probs, log_probs)),
            "kl": self._mean_by_seed(divergence),
        }

    @torch.inference_mode()
    def _estimate_advantages(self, rollout: Rollout, home: Home, episodes: Episodes) -> Samples:
        """Each head's normalised advantages, and the targets of its value network."""
        settings, inputs = self.settings, rollout.inputs
        predicted = self.network.critic.forward(inputs.flatten(1, 2)).view(inputs.shape[:3])
        values = predicted.transpose(0, 1) * self.value_scale
        if home.terminates:  # a time limit is not the end of the world
            values[-1] = 0
        rewards = self._by_head(self._credited(rollout, home, episodes))
        if settings.shaping and not home.clock.carries_over:
            weights = np.concatenate([rollout.weights, rollout.weights[-1:]])
            by_channel = potentials(home, episodes, rollout.states) * weights
            potential = self._by_head(by_channel @ self.network.heads.answers_for)
            potential[-1] *= not home.terminates
            rewards -= potential[:-1]
            rewards += self.discount * potential[1:]
        estimates = losses.advantages(rewards, values, self.discount, self.gae_lambda)
        estimates = losses.against_twins(estimates, settings.twins).transpose(0, 1)
        targets = predicted[:, :-1] + estimates / self.value_scale
        centred = estimates - estimates.mean((1, 2), keepdim=True)
        scaled = centred / (centred.square().mean((1, 2), keepdim=True).sqrt() + 1e-8)
        columns = (tensor[..., None] for tensor in (rollout.actions, scaled, targets))
        tensors = (inputs[:, :-1], rollout.action_masks, rollout.log_probs, *columns)
        return Samples(*(tensor.flatten(1, 2).contiguous() for tensor in tensors))

    def _credited(self, rollout: Rollout, home: Home, episodes: Episodes) -> Array:
        """Weighted rewards [steps, seeds × homes, heads]."""
        heads, shared = self.network.heads, shared_channels(home)
        weighted = rollout.rewards * rollout.weights
        if self.settings.credit == "marginal" and shared and heads.joint is None:
            bill, weighted[..., shared] = MarginalBill(home, episodes), 0
            effects = np.array([bill.rewards(*step) for step in enumerate(rollout.transitions)])
            credited = weighted @ heads.answers_for
            credited += np.einsum("shac,shc->sha", effects, rollout.weights[..., shared])
        else:
            credited = weighted @ heads.answers_for
        if self.settings.shaping and home.clock.carries_over:
            worth = StoredWorth(home, episodes)
            gained = np.diff(worth.cents(rollout.states), axis=0)
            gained *= rollout.weights[..., worth.channels].mean(0)
            credited += gained if heads.joint is None else gained.sum(-1, keepdims=True)
        return credited

    def _batches(self, samples: Samples, rng: np.random.Generator) -> Iterator[Samples]:
        """One epoch. Twins stay side by side."""
        grouped = [tensor.unflatten(1, (-1, self.settings.twins)) for tensor in samples]
        order = torch.from_numpy(rng.permutation(grouped[0].shape[1])).to(self.device)
        for picks in order.tensor_split(self.batches):
            yield Samples(*(tensor.index_select(1, picks).flatten(1, 2) for tensor in grouped))

    def _improve_policy(self, batch: Samples, share: float) -> Tensor:
        settings = self.settings
        log_probs = (self.network.actor.forward(batch.inputs) + batch.action_masks).log_softmax(-1)
        loss = losses.clipped_loss(
            log_probs, batch.log_probs, batch.actions, batch.advantages, settings.clip
        )
        if settings.entropy_bonus:
            loss = loss + share * settings.entropy_bonus * losses.expected(log_probs, log_probs)
        if settings.kl_penalty:
            loss = loss + self.kl_penalty[..., 0] * losses.divergence(log_probs, batch.log_probs)
        rate = share * float(self.policy_rate_share) * settings.learning_rate
        self.actor_descent.step(loss, rate)
        return log_probs.detach()

    def _improve_values(self, batch: Samples, share: float) -> Tensor:
        twins = self.settings.twins
        errors = (self.network.critic.forward(batch.inputs) - batch.targets)[..., 0]
        # Advantages compare twins, so only differences between their values need to be learned.
        relative = losses.against_twins(errors, twins)
        self.critic_descent.step(errors * relative / 2, share * self.settings.learning_rate)
        return relative.detach()

    def _by_head(self, by_home: Array) -> Tensor:
        """[steps, seeds × homes, heads] -> [steps, seeds × heads, homes]."""
        by_head = as_floats(by_home).to(self.device)
        return (
            by_head.unflatten(1, (len(self.seeds), -1)).transpose(2, 3).flatten(1, 2).contiguous()
        )

    def _mean_by_seed(self, tensor: Tensor) -> Array:
        return tensor.reshape(len(self.seeds), -1).mean(1).cpu().numpy()
