"""Plays a round's episodes, for all seeds at once, with actions drawn from the policy."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Problem
from smarthome.agents.learning.base import as_floats
from smarthome.agents.learning.ppo.decision import Decision
from smarthome.agents.learning.ppo.network import ActorCritic
from smarthome.agents.learning.ppo.settings import PpoSettings
from smarthome.homes.appliances.base import State
from smarthome.homes.episodes import Episodes
from smarthome.homes.simulator import Simulator, Transition
from smarthome.scenarios.scenario import Scenario
from smarthome.scenarios.variety import usual_augmentation
from smarthome.schema import Array
from smarthome.weights.base import Situation


class Rollout(NamedTuple):
    """Tensors are [seeds × heads, steps, homes, ...]; arrays [steps, seeds × homes, channels]."""

    inputs: Tensor  # one more step, for the end
    features: Tensor
    action_masks: Tensor
    log_probs: Tensor
    actions: Tensor
    rewards: Array
    weights: Array
    states: dict[str, State]  # [steps + 1, seeds × homes]
    transitions: list[Transition]


def draw_episodes(
    settings: PpoSettings,
    scenario: Scenario,
    rngs: Sequence[np.random.Generator],
    days: int,
    twins: int,
) -> Episodes:
    """`days` × `twins` episodes for each seed."""
    variety = settings.variety or usual_augmentation(scenario)
    drawn = [variety.applied(scenario.draw(rng, days), rng) for rng in rngs]
    return Episodes.concatenate(drawn).twinned(twins)


@torch.inference_mode()
def roll_out(
    network: ActorCritic,
    problem: Problem,
    episodes: Episodes,
    rngs: Sequence[np.random.Generator],
    greedy: Tensor | None = None,
    before_step: Callable[[Simulator, Decision], None] = lambda simulator, decision: None,
    most_steps: int | None = None,
) -> Rollout:
    """The homes of each seed that `greedy` marks take the most likely action instead."""
    heads, device = network.heads, network.actor.flat.device
    by_seed = (len(rngs), len(episodes) // len(rngs))
    shape = (problem.home.clock.steps, heads.count, by_seed[1], 1)
    chances = as_floats(np.concatenate([rng.random(shape) for rng in rngs], axis=1)).to(device)
    if greedy is not None:
        chances.masked_fill_(greedy[:, None], -1.0)
    simulator = Simulator(problem.home, episodes)

    def look() -> tuple[Tensor, Tensor, Array]:
        weights = np.empty((len(episodes), len(problem.home.channels)), dtype=np.float32)
        weights[:] = problem.schedule(Situation.of(simulator))
        seen = (problem.observer.observe(simulator), weights)
        tensors = [torch.from_numpy(array).unflatten(0, by_seed).to(device) for array in seen]
        return tensors[0], tensors[1], weights

    steps: list[tuple[Tensor, ...]] = []
    transitions, weights, states = [], [], []
    for chance in chances[:most_steps]:
        observation, seen_weights, weight = look()
        legal = torch.from_numpy(simulator.legal()).unflatten(0, by_seed).to(device)
        inputs, decision = network.decide(observation, legal, seen_weights, chance)
        before_step(simulator, decision)
        steps.append((inputs, *decision[:4]))
        weights.append(weight)
        states.append(dict(simulator.states))
        power_kw = decision.dispatched.power_kw.cpu().numpy() if decision.dispatched else None
        transitions.append(simulator.step(decision.settings.cpu().numpy(), power_kw))
    states.append(dict(simulator.states))
    seen, *others = zip(*steps, strict=True)
    tensors = (torch.stack(t, 1) for t in [(*seen, network.inputs(*look()[:2])), *others])
    by_step = {
        name: {key: np.array([step[name][key] for step in states]) for key in state}
        for name, state in states[0].items()
    }
    rewards = np.array([transition.rewards for transition in transitions])
    return Rollout._make([*tensors, rewards, np.array(weights), by_step, transitions])
