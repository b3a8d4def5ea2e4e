"""A spread of the inputs that a policy can meet."""

import numpy as np

from smarthome.agents.base import Agent, AgentSettings, Problem
from smarthome.agents.random import Random
from smarthome.evaluation.play import view_of
from smarthome.homes.scenario import Scenario
from smarthome.homes.simulator import Simulator
from smarthome.schema import Array
from smarthome.weights.base import normaliser


def sample_inputs(agent: Agent, problem: Problem, days: Scenario, count: int) -> dict[str, Array]:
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
        simulator.step(np.where(explores, explorer.act(view), agent.act(view)))
    inputs = {
        name: np.concatenate([getattr(view, name) for view in views])[:count]
        for name in ("observation", "legal", "weights")
    }
    weights = inputs["weights"].astype(np.float32)
    weights[::2] = normaliser(home)(rng.random(weights[::2].shape))
    return inputs | {"weights": weights}
