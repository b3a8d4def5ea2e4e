"""Imitation of the exact planner, from its action values, before PPO begins.

The policy plays, and the planner says what each setting would have cost in the states that the
policy reached. The policy then lowers its expected regret on the recent rounds' states.

Here the day-ahead prices come true. From a planner that knew more than it does, the policy would
learn to put things off, since waiting one step costs little to someone who knows what is coming.
"""

from collections import deque
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Problem, View
from smarthome.agents.learning.base import as_floats, round_rng
from smarthome.agents.learning.optimisers import Adam
from smarthome.agents.learning.ppo.learner import SHARED_SEED, PpoLearner
from smarthome.agents.learning.ppo.losses import expected_cost_gradient
from smarthome.agents.learning.ppo.rollout import draw_round, roll_out
from smarthome.agents.learning.ppo.settings import ImitationSettings
from smarthome.agents.learning.stacked import StackedMlp
from smarthome.agents.planning.day_plan import DayPlanner
from smarthome.agents.planning.dp.coupling import is_coupled, is_open_ended
from smarthome.agents.planning.optimal import Optimal
from smarthome.agents.planning.settings import OptimalSettings
from smarthome.homes.appliances.base import State
from smarthome.homes.episodes import Episodes
from smarthome.homes.simulator import Simulator
from smarthome.schema import Array
from smarthome.weights.base import Situation

FIRST_ROUND = 2**31  # imitation takes its random numbers from rounds that PPO never reaches


class LabelledStates(NamedTuple):
    """Each is [seeds × heads, samples, ...]."""

    inputs: Tensor
    action_masks: Tensor
    regrets: Tensor


def regrets_of(action_values: Array) -> Array:
    """What each setting loses. An illegal one counts as the first legal one, which replaces it."""
    legal = np.isfinite(action_values)
    replacement = np.take_along_axis(action_values, legal.argmax(-1)[..., None], -1)
    return action_values.max(-1, keepdims=True) - np.where(legal, action_values, replacement)


@torch.inference_mode()
def imitate(
    learner: PpoLearner,
    settings: ImitationSettings,
    advance: Callable[[int], None] = lambda n: None,
) -> Array:
    """Returns the regret [rounds, seeds] of an episode that the policy played in each round."""
    teacher, actor = Teacher(learner, settings), learner.network.actor
    adam, losses = Adam(actor), []
    kept: deque[LabelledStates] = deque(maxlen=settings.kept_rounds)
    for index in range(settings.rounds):
        shared_rng = round_rng(SHARED_SEED, FIRST_ROUND + index)
        labelled, lost = teacher.label(FIRST_ROUND + index, shared_rng)
        kept.append(labelled)
        losses.append(lost)
        share = 1 - index / settings.rounds
        for number, batch in enumerate(_batches(kept, settings, shared_rng), 1):
            _fit(actor, adam, batch, share * settings.softness)
            adam.step(index * settings.updates + number, share * settings.learning_rate)
        advance(1)
    learner.policy_rate_share[:] = settings.fine_tune_share
    return np.array(losses)


class Teacher:
    def __init__(self, learner: PpoLearner, settings: ImitationSettings) -> None:
        self.learner, self.settings = learner, settings
        # It keeps the plans of one home, which later rounds may share.
        self._joint_planner = lru_cache(1)(partial(Optimal, OptimalSettings()))

    def label(
        self, round_index: int, shared_rng: np.random.Generator
    ) -> tuple[LabelledStates, Array]:
        learner, settings, seeds = self.learner, self.settings, len(self.learner.seeds)
        rngs = [round_rng(seed, round_index) for seed in learner.seeds]
        problem, episodes = draw_round(
            learner.settings, learner.problem, learner.scenario, shared_rng, rngs,
            settings.days, settings.plays,
        )  # fmt: skip
        if "price" in episodes.signals:
            episodes.signals["day_ahead"] = episodes.signals["price"]
        # Each day's first play is greedy, as the policy will be when it is used.
        greedy = torch.arange(len(episodes) // seeds, device=learner.device) % settings.plays == 0
        if is_coupled(problem.home) or is_open_ended(problem.home):
            planner, by_step = self._joint_planner(problem), []

            def ask(simulator: Simulator) -> None:
                by_step.append(planner.action_values(_planners_view(simulator)))

            rollout = roll_out(learner.network, problem, episodes, rngs, greedy, ask)
            values = np.array(by_step)
        else:
            rollout = roll_out(learner.network, problem, episodes, rngs, greedy)
            values = _values_day_by_day(problem, episodes, rollout.states, settings.plays)
        by_seed = as_floats(regrets_of(values)).unflatten(1, (seeds, -1)).transpose(0, 1)
        regrets = learner.network.heads.by_action(by_seed.flatten(1, 2).to(learner.device))
        regrets = regrets.flatten(0, 1).contiguous()
        lost = regrets.gather(-1, rollout.actions.flatten(1)[..., None]).reshape(seeds, -1).sum(1)
        labelled = LabelledStates(
            rollout.inputs[:, :-1].flatten(1, 2), rollout.action_masks.flatten(1, 2), regrets
        )
        return labelled, lost.cpu().numpy() * seeds / len(episodes)


def _values_day_by_day(
    problem: Problem, episodes: Episodes, states: dict[str, State], plays: int
) -> Array:
    """[steps, episodes, appliances, settings]. One plan at a time serves all of a day's states."""
    planner, steps, by_day = DayPlanner(problem), problem.home.clock.steps, []
    for first in range(0, len(episodes), plays):
        reached = {
            name: {key: rows[:steps, first : first + plays].ravel() for key, rows in state.items()}
            for name, state in states.items()
        }
        values = planner.plan(episodes, first).action_values(
            np.arange(steps).repeat(plays), reached
        )
        by_day.append(values.reshape(steps, plays, *values.shape[1:]))
    return np.concatenate(by_day, axis=1)


def _planners_view(simulator: Simulator) -> View:
    """With all prices, and without the observation, which is costly and which no planner reads."""
    unread = np.empty((simulator.homes, 0))
    return View(
        now=simulator.now,
        observation=unread,
        legal=simulator.legal(),
        weights=unread,
        situation=Situation.of(simulator),
        states=simulator.states,
        metered_kwh=simulator.metered_kwh,
        metered_total_kwh=simulator.metered_total_kwh,
        peak_kw=simulator.peak_kw,
        meter=None,
        forecast=partial(simulator.episodes.truth, simulator.now.step),
    )


def _batches(
    kept: deque[LabelledStates], settings: ImitationSettings, rng: np.random.Generator
) -> list[LabelledStates]:
    """Each batch takes as many samples from every round, so from every home of a fleet."""
    shape = (settings.updates, -(-settings.batch_size // len(kept)))
    parts = []
    for labelled in kept:
        picks = torch.from_numpy(rng.integers(labelled.inputs.shape[1], size=shape).ravel())
        parts.append([t.index_select(1, picks.to(t.device)).unflatten(1, shape) for t in labelled])
    columns = [torch.cat(tensors, 2).unbind(1) for tensors in zip(*parts, strict=True)]
    return [LabelledStates(*batch) for batch in zip(*columns, strict=True)]


def _fit(actor: StackedMlp, adam: Adam, batch: LabelledStates, softness: float) -> None:
    layer_inputs: list[Tensor] = []
    log_probs = actor.forward(batch.inputs, layer_inputs).add_(batch.action_masks).log_softmax(-1)
    stakes = batch.regrets.mean((1, 2), keepdim=True)  # one appliance's may be 100 times another's
    gradient = expected_cost_gradient(log_probs, batch.regrets + softness * stakes * log_probs)
    actor.backward(layer_inputs, gradient.div_(gradient.shape[1]), adam.gradient)
