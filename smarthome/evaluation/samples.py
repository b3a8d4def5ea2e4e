"""A spread of the inputs that a policy can meet."""

import numpy as np

from smarthome.agents.base import AgentSettings, Problem
from smarthome.agents.learning.base import Policy
from smarthome.agents.random import Random
from smarthome.evaluation.play import view_of
from smarthome.homes.simulator import Simulator
from smarthome.scenarios.scenario import Scenario
from smarthome.schema import Array
from smarthome.weights.base import normaliser


def sample_inputs(agent: Policy, problem: Problem, days: Scenario, count: int) -> dict[str, Array]:
    """`observation`, `legal` and `weights` for `count` states.

    Homes range from following the agent to acting at random, and half have random weights.
    """
    rng, home = np.random.default_rng(0), problem.home
    homes = -(-count // home.clock.steps)
    simulator = Simulator(home, days.draw(rng, homes))
    explorer, wildness = Random(AgentSettings(), problem, 0), np.linspace(0, 1, homes) ** 2
    views = []
    while not simulator.done:
        views.append(view := view_of(simulator, problem))
        explores = (rng.random(homes) < wildness)[:, None]
        chosen = agent.decide(view.observation, view.legal, agent.weights_seen(view))
        simulator.step(np.where(explores, explorer.act(view), chosen))
    weights = np.concatenate([agent.weights_seen(view) for view in views], dtype=np.float32)[:count]
    drawn = normaliser(home)(rng.random((len(weights[::2]), len(home.channels))))
    weights[::2] = np.tile(drawn, len(agent.weight_sets))
    return {
        "observation": np.concatenate([view.observation for view in views])[:count],
        "legal": np.concatenate([view.legal for view in views])[:count],
        "weights": weights,
    }
