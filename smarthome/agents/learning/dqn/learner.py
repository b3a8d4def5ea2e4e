"""DQN for every advisor of every seed at once: each update is one batched step."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Problem
from smarthome.agents.learning.base import Learner, Tensors, as_floats
from smarthome.agents.learning.dqn import values as q_values
from smarthome.agents.learning.dqn.claims import Claims, is_shaped
from smarthome.agents.learning.dqn.network import QNetwork, QPolicy
from smarthome.agents.learning.dqn.replay import Batch, Replay
from smarthome.agents.learning.dqn.round import Round, learning_rate
from smarthome.agents.learning.dqn.settings import QSettings
from smarthome.agents.learning.optimisers import Adam, Soap
from smarthome.homes.simulator import Simulator
from smarthome.scenarios.scenario import Scenario
from smarthome.schema import Array
from smarthome.weights.base import Schedule, Situation

FIRST_OUTPUT_GAIN = 0.01


class Observed(NamedTuple):
    """What the learner sees of its homes, each [seeds × homes, ...]."""

    columns: Array
    weights: Array  # then each actor's total, if the advisors work in shares of it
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
        if network.encoder.prior:  # so that it starts as the rule
            network.online.weights[-1].mul_(FIRST_OUTPUT_GAIN)
            network.online.biases[-1].zero_()
        self.target = network.online.zeros_like()
        self.target.flat.copy_(network.online.flat)
        self.optimiser = (Soap if settings.optimiser == "soap" else Adam)(network.online)

        self._weighs_claims = settings.weighted_rewards and not is_shaped(settings, problem.home)
        counts = problem.home.setting_counts
        self._legal_shape = (len(counts), max(counts))
        actors = len(network.advisors.actors)
        state = [network.encoder.width, network.channels + actors * network.encoder.in_shares]
        legal = len(counts) * max(counts) if network.masks_illegal else 0
        done = [network.count, len(network.claim_channel)]
        widths = [*state, *done, *state, legal, 1, actors * settings.skip_disturbed]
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
        memory = {"target": self.target.flat, "replay": self.replay.rows}
        return self.networks() | self.optimiser.state() | memory

    def start_from(self, networks: Tensors) -> None:
        super().start_from(networks)
        self.target.flat.copy_(self.network.online.flat)

    @torch.inference_mode()
    def train_round(self, round_index: int, rounds: int) -> dict[str, Array]:
        settings, home, advisors = self.settings, self.problem.home, self.network.advisors
        actors, has_prior = len(advisors.actors), self.network.encoder.prior is not None
        plan = Round(settings, self.scenario, self.seeds, round_index, actors, has_prior)
        each = settings.updates_per_step
        picks = self.replay.picks(plan.replay_shares, plan.steps.repeat(each), settings.twins)
        rows = iter(picks.unbind())
        rates = learning_rate(settings, plan.steps / (max(rounds, 1) * len(plan.steps))).tolist()

        simulator, schedule = Simulator(home, plan.episodes), plan.schedule(self.problem)
        claims = Claims(settings, self.problem, advisors, simulator)
        earned = np.zeros((simulator.homes, len(home.channels)))
        errors = torch.zeros(len(self.seeds), 1)
        seen = self._observe(simulator, schedule)
        for index in range(len(plan.steps)):
            actions = self._act(seen, plan, index)
            transition = simulator.step(advisors.settings(actions))
            earned += transition.rewards * seen.weights[:, : earned.shape[1]]
            before, seen = seen, self._observe(simulator, schedule)
            claimed = claims.of(transition, before.weights, seen.weights)
            done = [actions.take(advisors.actor_of, 1), claimed]
            step, marks = int(plan.steps[index]), [plan.discounts[index], plan.counts[index]]
            self.replay.add(step, [*before[:2], *done, *seen, *marks])
            first = (step - self._idle_steps) * each + 1
            for update, picked in zip(range(first, first + each), rows, strict=False):
                if update > 0:
                    errors = self.learn(self.replay.sample(picked), update, rates[index])
        return {
            "return": earned.reshape(len(self.seeds), -1).sum(1) / settings.homes,
            "loss": errors.square().flatten(1).mean(1).cpu().numpy(),
            "epsilon": np.full(len(self.seeds), plan.epsilon[-1]),
        }

    def learn(self, batch: Batch, update: int, rate: float | None = None) -> Tensor:
        """One gradient step for every advisor. `update` counts from 1."""
        settings, network = self.settings, self.network
        targets = self._targets(batch)
        inputs = network.encoder.inputs(batch.observation)
        actions = batch.stacked.actions.long()
        counts = None
        if settings.skip_disturbed:
            counts = network.for_advisors(batch.counts.mT.unsqueeze(-1))
        errors = network.fit(inputs, actions, targets, self.optimiser.gradient, counts)
        if settings.l2:
            self.optimiser.gradient.flat_weights.add_(
                network.online.flat_weights, alpha=settings.l2
            )
        self.optimiser.step(update, settings.learning_rate if rate is None else rate)
        if update % settings.target_every_steps == 0:
            self.target.flat.lerp_(network.online.flat, settings.target_smoothing)
        return errors

    def _targets(self, batch: Batch) -> Tensor:
        network = self.network
        rewards, discount = self._rewards(batch), batch.stacked.discount
        if network.encoder.in_shares:
            total, next_total = (
                weights.mT.index_select(1, network.channels + network.actor_of).unsqueeze(-1)
                for weights in (batch.weights, batch.next_weights)
            )
            rewards, discount = rewards / total, discount * next_total / total
        if self.settings.centres_rewards:
            rewards = q_values.centred(rewards, self.settings.twins)
        return torch.addcmul(rewards, discount, self._next_values(batch))

    def _rewards(self, batch: Batch) -> Tensor:
        rewards = batch.stacked.claims
        if self._weighs_claims:
            rewards = rewards * self.network.claim_weights(batch.weights)
        if self.settings.advisors != "objective":
            rewards = self.network.sum_by_actor(rewards)
        scale = self.network.reward_scale
        return rewards if scale == 1 else rewards * scale

    def _next_values(self, batch: Batch) -> Tensor:
        """What each advisor bootstraps on: [seeds, advisors, batch, 1]."""
        settings, network = self.settings, self.network
        inputs = network.encoder.inputs(batch.next_observation)
        values = network.values(self.target, inputs)
        blocked = self._blocked(batch.next_legal)
        if settings.bootstrap == "agnostic":
            return q_values.mean_value(values, network.for_advisors(blocked))
        judged = network.values(network.online, inputs) if settings.double else values
        judged = network.encoder.favoured(judged, batch.next_observation)
        if settings.bootstrap == "egocentric":
            return values.gather(-1, q_values.best_action(judged, network.for_advisors(blocked)))
        chosen = network.choose(judged, batch.next_weights, blocked)
        return values.gather(-1, chosen.index_select(1, network.actor_of))

    def _blocked(self, flat_legal: Tensor | None) -> Tensor | None:
        if flat_legal is None or not self.network.masks_illegal:
            return self.network.blocked(None)
        return self.network.blocked(flat_legal.unflatten(-1, self._legal_shape).bool())

    def _observe(self, simulator: Simulator, schedule: Schedule) -> Observed:
        observation = self.problem.observer.observe(simulator)
        weights = self.network.layout.foresight(schedule, Situation.of(simulator), observation)
        masks = self.network.masks_illegal
        legal = simulator.legal().reshape(simulator.homes, -1) if masks else weights[:, :0]
        encoder = self.network.encoder
        if encoder.changes_nothing:
            return Observed(observation, weights, legal)
        foreseen, weights = self._by_seed(weights), weights[:, : self.network.channels]
        columns = encoder.columns(self._by_seed(observation), foreseen)
        if encoder.in_shares:
            weights = np.hstack([weights, _by_home(encoder.total_weights(foreseen).mT)])
        return Observed(_by_home(columns), weights, legal)

    def _act(self, seen: Observed, plan: Round, index: int) -> Array:
        """[seeds × homes, actors]: the vote's action, or a random one where the plan explores."""
        explores, choices, gumbel = plan.explores[index], plan.choices[index], None
        if self.network.encoder.prior:
            gumbel = as_floats(plan.gumbel(self.network.actions)).to(self.device)
        columns, weights = self._by_seed(seen.columns), self._by_seed(seen.weights)
        blocked = self._blocked(self._by_seed(seen.legal) if seen.legal.size else None)
        greedy = self.network.greedy(columns, weights, blocked, gumbel).cpu().numpy()
        actions = greedy.swapaxes(1, 2).reshape(explores.shape)
        if not explores.any():
            return actions
        if blocked is None:
            return np.where(explores, (choices * self.network.actions).astype(int), actions)
        legal_so_far = (~blocked).cumsum(-1).expand(*greedy.shape[:3], -1).cpu().numpy()
        legal_so_far = legal_so_far.swapaxes(1, 2).reshape(*explores.shape, -1)
        drawn = (legal_so_far > (choices * legal_so_far[..., -1])[..., None]).argmax(-1)
        return np.where(explores, drawn, actions)

    def _by_seed(self, array: Array) -> Tensor:
        by_seed = as_floats(array.reshape(len(self.seeds), self.settings.homes, -1))
        return by_seed if self.device == "cpu" else by_seed.to(self.device)


def _by_home(by_seed: Tensor) -> Array:
    return by_seed.flatten(0, 1).cpu().numpy()
