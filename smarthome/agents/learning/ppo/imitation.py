"""Imitation of a planner, from its action values, before PPO begins.

The policy plays, and the planner says what each setting would have cost in the states that the
policy reached. The policy then lowers its expected regret on the recent rounds' states.

From a planner that knew more than it does, the policy would learn to put things off, since waiting
one step costs little to someone who knows what is coming. So the teacher is `mpc`, on the same
forecasts. Where the exact planner applies it is quicker, and day-ahead prices come true instead.
"""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Agent, Problem, View
from smarthome.agents.learning.base import as_floats, round_rng
from smarthome.agents.learning.ppo.decision import Decision, logits_of
from smarthome.agents.learning.ppo.descent import Descent
from smarthome.agents.learning.ppo.dispatch import Dispatch
from smarthome.agents.learning.ppo.learner import SHARED_SEED, PpoLearner
from smarthome.agents.learning.ppo.losses import expected
from smarthome.agents.learning.ppo.memory import SampleMemory
from smarthome.agents.learning.ppo.rollout import draw_episodes, roll_out
from smarthome.agents.learning.ppo.settings import (
    ImitationSettings,
    inexact_teacher,
    labelled_steps,
)
from smarthome.agents.learning.stacked import StackedMlp
from smarthome.agents.planning.day_plan import DayPlanner
from smarthome.agents.planning.decomposition.planner import DecompositionPlanner
from smarthome.agents.planning.decomposition.present import Offers
from smarthome.agents.planning.dp.coupling import is_coupled
from smarthome.agents.planning.optimal import Optimal
from smarthome.agents.planning.settings import OptimalSettings
from smarthome.homes.appliances.base import State
from smarthome.homes.episodes import Episodes
from smarthome.homes.simulator import Simulator
from smarthome.schema import Array
from smarthome.weights.base import Situation

SUREST = 0.9999  # keeps the loss of a certain mistake finite
FIRST_ROUND = 2**31  # imitation takes its random numbers from rounds that PPO never reaches


class LabelledStates(NamedTuple):
    """Each is [seeds × heads, samples, ...]."""

    inputs: Tensor
    features: Tensor
    action_masks: Tensor
    regrets: Tensor


def regrets_of(action_values: Array) -> Array:
    """What each setting loses. An illegal one counts as the first legal one, which replaces it."""
    legal = np.isfinite(action_values)
    replacement = np.take_along_axis(action_values, legal.argmax(-1)[..., None], -1)
    return action_values.max(-1, keepdims=True) - np.where(legal, action_values, replacement)


def imitate(
    learner: PpoLearner,
    settings: ImitationSettings,
    advance: Callable[[int], None] = lambda n: None,
) -> Array:
    """Returns the regret [rounds, seeds] of an episode that the policy played in each round."""
    teacher, actor = Teacher(learner, settings), learner.network.actor
    descent, losses = Descent(actor, "adam", "policy"), []
    home = learner.problem.home
    sizes, is_exact = settings.sizes(home), not inexact_teacher(home)
    in_a_round = sizes.days * settings.plays * labelled_steps(home.clock)
    memory = SampleMemory(actor, in_a_round * min(settings.kept_rounds, settings.rounds))
    for index in range(settings.rounds):
        shared_rng = round_rng(SHARED_SEED, FIRST_ROUND + index)
        losses.append(teacher.label(FIRST_ROUND + index, shared_rng, memory))
        share = 1 - index / settings.rounds
        for _ in range(sizes.updates):
            batch = LabelledStates(*memory.batch(settings.batch_size, shared_rng))
            loss = _loss(actor, batch, share * settings.softness, is_exact)
            descent.step(loss, share * settings.learning_rate)
        advance(1)
    learner.take_over_from_teacher(sizes.fine_tune_share)
    return np.array(losses)


class Teacher:
    def __init__(self, learner: PpoLearner, settings: ImitationSettings) -> None:
        self.learner, self.settings = learner, settings
        # It keeps the plans of one home, which later rounds may share.
        self._joint_planner = lru_cache(1)(partial(Optimal, OptimalSettings()))

    def label(
        self, round_index: int, shared_rng: np.random.Generator, memory: SampleMemory
    ) -> Array:
        """Returns each seed's regret in an episode."""
        learner, settings, seeds = self.learner, self.settings, len(self.learner.seeds)
        rngs = [round_rng(seed, round_index) for seed in learner.seeds]
        problem, scenario = learner.draw_home(shared_rng)
        days = settings.sizes(problem.home).days
        episodes = draw_episodes(learner.settings, scenario, rngs, days, settings.plays)
        network = learner.network.for_home(problem)
        inexact, dispatch = inexact_teacher(problem.home), network.heads.dispatch
        if "price" in episodes.signals and not inexact:
            episodes.signals["day_ahead"] = episodes.signals["price"]
        # Each day's first play is greedy, as the policy will be when it is used.
        greedy = torch.arange(len(episodes) // seeds, device=learner.device) % settings.plays == 0
        if inexact or is_coupled(problem.home):
            planner: Any = (
                DecompositionPlanner(inexact, problem) if inexact else self._joint_planner(problem)
            )
            by_step = []

            def ask(simulator: Simulator, decision: Decision) -> None:
                view = _planners_view(simulator, problem, planner)
                offers = [_offers(decision, dispatch, problem)] if dispatch else []
                by_step.append(planner.action_values(view, *offers))

            steps = labelled_steps(problem.home.clock)
            rollout = roll_out(network, problem, episodes, rngs, greedy, ask, steps)
            values = np.array(by_step)
        else:
            rollout = roll_out(network, problem, episodes, rngs, greedy)
            values = _values_day_by_day(problem, episodes, rollout.states, settings.plays)
        by_seed = as_floats(regrets_of(values)).unflatten(1, (seeds, -1)).transpose(0, 1)
        regrets = by_seed.flatten(1, 2).to(learner.device)
        regrets = regrets.transpose(1, 2) if dispatch else network.heads.by_action(regrets)
        regrets = regrets.flatten(0, 1).contiguous()
        lost = regrets.gather(-1, rollout.actions.flatten(1)[..., None]).reshape(seeds, -1).sum(1)
        seen = (it.flatten(1, 2) for it in (rollout.inputs[:, :-1], *rollout[1:3]))
        memory.add([*seen, regrets / problem.usual_reward], network.heads.members)
        return lost.cpu().numpy() * seeds / len(episodes)


def _offers(decision: Decision, dispatch: Dispatch, problem: Problem) -> Offers:
    done = decision.dispatched
    assert done is not None
    asked, drawn_kw = (it.cpu().numpy().astype(float) for it in (done.offered, done.drawn_kw))
    return Offers(asked, dispatch.order, drawn_kw * problem.home.clock.step_hours)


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


def _planners_view(simulator: Simulator, problem: Problem, planner: Agent) -> View:
    """Without the observation, which is costly and which no planner reads."""
    episodes, situation = simulator.episodes, Situation.of(simulator)
    shape = (simulator.homes, len(problem.home.channels))
    future = episodes.truth if planner.knows_the_future else episodes.forecast
    return View(
        now=simulator.now,
        observation=np.empty((simulator.homes, 0)),
        legal=simulator.legal(),
        weights=np.broadcast_to(problem.schedule(situation), shape),
        situation=situation,
        states=simulator.states,
        metered_kwh=simulator.metered_kwh,
        metered_total_kwh=simulator.metered_total_kwh,
        peak_kw=simulator.peak_kw,
        meter=simulator.meter.reading if simulator.meter else None,
        forecast=partial(future, simulator.now.step),
        feeder=simulator.feeder.reading if simulator.feeder else None,
    )


def _loss(actor: StackedMlp, batch: LabelledStates, softness: float, is_exact: bool) -> Tensor:
    logits = logits_of(actor.forward(batch.inputs), batch.features)
    log_probs = (logits + batch.action_masks).log_softmax(-1)
    stakes = batch.regrets.mean((1, 2), keepdim=True)  # one appliance's may be 100 times another's
    entropy_costs = softness * stakes * log_probs
    if is_exact:
        return expected(log_probs, batch.regrets + entropy_costs)
    # From few labels a mistake can become certain, where the expected regret has no gradient.
    lost = -(torch.log1p(-SUREST * log_probs.exp()) * batch.regrets).sum(-1)
    return lost + expected(log_probs, entropy_costs)
