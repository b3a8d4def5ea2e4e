"""Proximal policy optimisation (Schulman and others, 2017), for all heads and seeds at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import HORIZON_HOURS, Problem, per_step
from smarthome.agents.learning.base import Learner, Tensors, as_floats, round_rng
from smarthome.agents.learning.credit import (
    MarginalBill,
    StoredWorth,
    cheap_prices,
    shared_channels,
)
from smarthome.agents.learning.ppo import losses
from smarthome.agents.learning.ppo.decision import logits_of
from smarthome.agents.learning.ppo.descent import Descent
from smarthome.agents.learning.ppo.memory import SampleMemory
from smarthome.agents.learning.ppo.network import ActorCritic, Heads
from smarthome.agents.learning.ppo.policy import PpoPolicy, actor_critic
from smarthome.agents.learning.ppo.rollout import Rollout, draw_episodes, roll_out
from smarthome.agents.learning.ppo.settings import PpoSettings
from smarthome.agents.learning.ppo.shaping import potentials
from smarthome.homes.episodes import Episodes
from smarthome.homes.fleet import changed, draw_changes
from smarthome.homes.home import HOME, Home
from smarthome.scenarios.scenario import Scenario
from smarthome.schema import Array

SHARED_SEED = 2**32  # no run has it; it draws what all seeds of a round have in common
# Of the discount and of GAE's λ, without and with the shaping of time that runs on.
HOURS, SHAPED_HOURS = (HORIZON_HOURS, 3.0), (100.0, 5.0)
PEAK_SHARE = 0.15  # of the rise of a peak, which is paid for once and is of use all month
# After lessons in many homes, imitation and PPO err in different places, and the mean of their
# weights tends to beat both (Wortsman and others, 2022).
TAUGHT_SHARE = 0.5
# The few lessons in one home leave a policy sure of its mistakes, so that PPO would never try
# anything else. It starts from this share of the network's outputs.
SOFTENED_SHARE = 0.25
VALUE_KWH = 5.0  # a value of 1 is worth this much energy


class Samples(NamedTuple):
    """Each is [seeds × heads, samples, ...]."""

    inputs: Tensor
    features: Tensor
    action_masks: Tensor
    log_probs: Tensor
    actions: Tensor
    advantages: Tensor
    targets: Tensor  # for the value network, in its own scale
    counted: Tensor  # 1, or 0 in the batch of a kind that no home of the round has


class Played(NamedTuple):
    """The episodes of one home."""

    twins: list[Tensor]  # `Samples`, each as [seeds × heads, samples, twins, ...]
    members: list[int]  # each head's network
    returns: Array  # [seeds]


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
        self.network = actor_critic(settings, problem, len(seeds), device)
        self.network.initialise(seeds)
        self.actor_descent = Descent(self.network.actor, settings.optimiser, "policy")
        self.critic_descent = Descent(self.network.critic, settings.optimiser, "value")
        # Gives each round's home, which all seeds share.
        self.draw_home: Callable[[np.random.Generator], tuple[Problem, Scenario]] = self._of_fleet
        stacked = len(seeds) * self.network.actor.members
        self.kl_penalty = torch.full((stacked, 1, 1), settings.kl_penalty, device=device)
        self.policy_rate_share = torch.ones(1, dtype=torch.float64)  # lowered after imitation
        self._taught, self._taught_share = self.network.actor.zeros_like(), torch.zeros(1)
        self._softens = False  # in the first round, before which there is no checkpoint
        samples = self.episodes_per_round * problem.home.clock.steps
        self.batches = max(samples // max(settings.batch_size, settings.twins), 1)

    @property
    def episodes_per_round(self) -> int:
        return self.settings.homes * max(self.settings.drawn_homes, 1)

    def networks(self) -> Tensors:
        return self.network.by_seed()

    def start_from(self, networks: Tensors) -> None:
        self.network.load(networks)

    def take_over_from_teacher(self, rate_share: float) -> None:
        self.policy_rate_share[:] = rate_share
        if self.settings.drawn_homes:
            self._taught.flat.copy_(self.network.actor.flat.detach())
            self._taught_share[:] = TAUGHT_SHARE
        else:
            self._softens = self.problem.home.clock.carries_over

    def state(self) -> Tensors:
        state = {"kl_penalty": self.kl_penalty, "policy_rate_share": self.policy_rate_share}
        if self.settings.drawn_homes:
            state |= {"taught": self._taught.flat, "taught_share": self._taught_share}
        return self.networks() | state | self.actor_descent.moments | self.critic_descent.moments

    def train_round(self, round_index: int, rounds: int) -> dict[str, Array]:
        settings, actor = self.settings, self.network.actor
        if round_index == 0 and self._softens:
            for tensor in (actor.weights[-1], actor.biases[-1]):
                tensor.detach().mul_(SOFTENED_SHARE)
        shared_rng = round_rng(SHARED_SEED, round_index)
        rngs = [round_rng(seed, round_index) for seed in self.seeds]
        played = [self._play(shared_rng, rngs) for _ in range(settings.drawn_homes or 1)]
        returns = np.mean([it.returns for it in played], axis=0)

        share = 1 - round_index / rounds if settings.anneal else 1.0
        for descent in (self.actor_descent, self.critic_descent):
            descent.resume_after(round_index * settings.epochs * self.batches)
        for batch in self._batches(played, shared_rng):
            log_probs = self._improve_policy(batch, share)
            errors = self._improve_values(batch, share)
        if round_index == rounds - 1 and self._taught_share:
            actor.flat.detach().lerp_(self._taught.flat, float(self._taught_share))

        by_sample = losses.divergence(log_probs, batch.log_probs) * batch.counted
        divergence = by_sample.mean(1)[:, None, None]
        self.kl_penalty[:] = losses.adapted_penalty(self.kl_penalty, divergence, settings.kl_target)
        return {
            "return": returns,
            "loss": self._mean_by_seed(errors.square()),
            "entropy": self._mean_by_seed(-losses.expected(log_probs, log_probs)),
            "kl": self._mean_by_seed(divergence),
        }

    def _play(self, shared_rng: np.random.Generator, rngs: list[np.random.Generator]) -> Played:
        settings = self.settings
        problem, scenario = self.draw_home(shared_rng)
        days, network = settings.homes // settings.twins, self.network.for_home(problem)
        episodes = draw_episodes(settings, scenario, rngs, days, settings.twins)
        rollout = roll_out(network, problem, episodes, rngs)
        samples = self._estimate_advantages(network, rollout, problem, episodes)
        earned = (rollout.rewards * rollout.weights).sum((0, 2))
        grouped = [tensor.unflatten(1, (-1, settings.twins)) for tensor in samples]
        return Played(grouped, network.heads.members, earned.reshape(len(rngs), -1).mean(1))

    def _of_fleet(self, rng: np.random.Generator) -> tuple[Problem, Scenario]:
        if not self.settings.fleet:
            return self.problem, self.scenario
        home = changed(self.problem.home, draw_changes(self.problem.home, self.settings.fleet, rng))
        return replace(self.problem, home=home), replace(self.scenario, home=home)

    @torch.inference_mode()
    def _estimate_advantages(
        self, network: ActorCritic, rollout: Rollout, problem: Problem, episodes: Episodes
    ) -> Samples:
        """Each head's normalised advantages, and the targets of its value network."""
        settings, inputs, home = self.settings, rollout.inputs, problem.home
        hours = SHAPED_HOURS if settings.shaping and home.clock.carries_over else HOURS
        discount = per_step(settings.discount, home.clock, hours[0])
        gae_lambda = per_step(settings.gae_lambda, home.clock, hours[1])
        value_scale = settings.value_scale or VALUE_KWH * problem.usual_reward
        predicted = network.outputs(network.critic, inputs.flatten(1, 2)).view(inputs.shape[:3])
        values = predicted.transpose(0, 1) * value_scale
        if home.terminates:  # a time limit is not the end of the world
            values[-1] = 0
        rewards = self._by_head(self._credited(network.heads, rollout, home, episodes))
        if settings.shaping and not home.clock.carries_over:
            weights = np.concatenate([rollout.weights, rollout.weights[-1:]])
            by_channel = potentials(home, episodes, rollout.states) * weights
            potential = self._by_head(by_channel @ network.heads.answers_for)
            potential[-1] *= not home.terminates
            rewards -= potential[:-1]
            rewards += discount * potential[1:]
        estimates = losses.advantages(rewards, values, discount, gae_lambda)
        estimates = losses.against_twins(estimates, settings.twins).transpose(0, 1)
        targets = predicted[:, :-1] + estimates / value_scale
        centred = estimates - estimates.mean((1, 2), keepdim=True)
        scaled = centred / (centred.square().mean((1, 2), keepdim=True).sqrt() + 1e-8)
        columns = (tensor[..., None] for tensor in (rollout.actions, scaled, targets))
        tensors = (
            inputs[:, :-1],
            rollout.features,
            rollout.action_masks,
            rollout.log_probs,
            *columns,
            torch.ones_like(scaled),
        )
        return Samples(*(tensor.flatten(1, 2).contiguous() for tensor in tensors))

    def _credited(self, heads: Heads, rollout: Rollout, home: Home, episodes: Episodes) -> Array:
        """Weighted rewards [steps, seeds × homes, heads]."""
        shared = shared_channels(home)
        weighted = rollout.rewards * rollout.weights
        if self.settings.credit == "marginal" and shared and heads.joint is None:
            bill, weighted[..., shared] = MarginalBill(home, episodes), 0
            effects = np.array([bill.rewards(*step) for step in enumerate(rollout.transitions)])
            if home.tariff.demand_charges:  # all answer for it, since any may keep it down
                peak = home.channel_index[HOME, "peak"]
                effects[..., shared.index(peak)] = PEAK_SHARE * rollout.rewards[..., peak, None]
            credited = weighted @ heads.answers_for
            credited += np.einsum("shac,shc->sha", effects, rollout.weights[..., shared])
        else:
            credited = weighted @ heads.answers_for
        if self.settings.shaping and home.clock.carries_over:
            worth = StoredWorth(home, episodes, cheap_prices(home, episodes.signals))
            gained = np.diff(worth.cents(rollout.states), axis=0)
            gained *= rollout.weights[..., worth.channels].mean(0)
            credited += gained if heads.joint is None else gained.sum(-1, keepdims=True)
        return credited

    def _batches(self, played: list[Played], rng: np.random.Generator) -> Iterator[Samples]:
        """Those of every epoch. Twins stay side by side."""
        settings, twins = self.settings, played[0].twins
        if settings.network.heads == "kind":  # a network's samples come from any number of heads
            most = np.bincount(
                [member for it in played for member in it.members],
                [it.twins[0].shape[1] for it in played for _ in it.members],
            ).max()
            memory = SampleMemory(self.network.actor, int(most))
            while played:  # each is let go once it is copied
                memory.add(*played.pop()[:2])
            for _ in range(settings.epochs * self.batches):
                batch = memory.batch(max(settings.batch_size // settings.twins, 1), rng)
                yield Samples(*(tensor.flatten(1, 2) for tensor in batch))
            return
        for _ in range(settings.epochs):
            order = torch.from_numpy(rng.permutation(twins[0].shape[1])).to(self.device)
            for picks in order.tensor_split(self.batches):
                yield Samples(*(tensor.index_select(1, picks).flatten(1, 2) for tensor in twins))

    def _improve_policy(self, batch: Samples, share: float) -> Tensor:
        settings = self.settings
        logits = logits_of(self.network.actor.forward(batch.inputs), batch.features)
        log_probs = (logits + batch.action_masks).log_softmax(-1)
        loss = losses.clipped_loss(
            log_probs, batch.log_probs, batch.actions, batch.advantages, settings.clip
        )
        if settings.entropy_bonus:
            loss = loss + share * settings.entropy_bonus * losses.expected(log_probs, log_probs)
        if settings.kl_penalty:
            loss = loss + self.kl_penalty[..., 0] * losses.divergence(log_probs, batch.log_probs)
        rate = share * float(self.policy_rate_share) * settings.learning_rate
        self.actor_descent.step(loss * batch.counted, rate)
        return log_probs.detach()

    def _improve_values(self, batch: Samples, share: float) -> Tensor:
        twins = self.settings.twins
        errors = (self.network.critic.forward(batch.inputs) - batch.targets)[..., 0]
        # Advantages compare twins, so only differences between their values need to be learned.
        relative = losses.against_twins(errors, twins) * batch.counted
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
