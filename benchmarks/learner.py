"""`madrl` against six DQNs of Stable-Baselines3 and of rejax.

All have 3 × 16 networks with one output for each action, batch 32 and one update a step. Our time
includes the simulator; the peers' environments cost next to nothing.
"""

import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import gymnasium
import numpy as np
import torch
from stable_baselines3 import DQN

import smarthome
from smarthome.agents.learning.base import torch_threads
from smarthome.agents.learning.dqn.learner import QLearner
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.homes.simulator import Simulator

ADVISORS, FEATURES, ACTIONS, EPISODE_STEPS = 6, 12, 5, 72
FULL_EPISODES = 1000  # the thesis's budget, over which rejax's compile time is spread
STACKED_EPISODES = 250


class Noise(gymnasium.Env):
    observation_space = gymnasium.spaces.Box(0, 1, (FEATURES,), np.float32)
    action_space = gymnasium.spaces.Discrete(ACTIONS)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return np.zeros(FEATURES, np.float32), {}

    def step(self, action):
        observation = self.np_random.random(FEATURES, np.float32)
        return observation, float(observation[action]), False, False, {}


def ours(seeds: int, episodes: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        overrides = [f"seeds={seeds}", f"train.episodes={episodes}", f"hydra.run.dir={folder}"]
        quiet = ["eval.episodes=1", "eval.optimum=false", "plots=false"]
        seconds = smarthome.run([*overrides, *quiet], verbose=False)["train"]["seconds"]
    return seconds / (episodes * EPISODE_STEPS)


def simulator_alone(episodes: int = 100) -> float:
    """A step and its observation, for one home."""
    world = build_world(configure([]))
    home, observer, setting = world.problem.home, world.problem.observer, np.ones((1, 2), int)
    drawn, passes = world.training.spread(0, 1), []
    for _ in range(episodes):
        simulator, started = Simulator(home, drawn), time.perf_counter()
        while not simulator.done:
            simulator.step(setting)
            observer.observe(simulator)
        passes.append((time.perf_counter() - started) / EPISODE_STEPS)
    return min(passes)


def gradient_steps() -> tuple[float, float]:
    """From given targets: written out, and by autograd with the fused Adam of `torch.optim`."""
    config = configure([])
    world = build_world(config)
    written, auto = (
        QLearner(config.agent, world.problem, world.training, [0], "cpu") for _ in range(2)
    )
    given = written.network.encoder.inputs(torch.randn(1, 32, FEATURES))
    actions, targets = torch.randint(ACTIONS, (1, ADVISORS, 32, 1)), torch.randn(1, ADVISORS, 32, 1)
    mlp = auto.network.online
    mlp.weights, mlp.biases = (
        [tensor.clone().requires_grad_() for tensor in part] for part in (mlp.weights, mlp.biases)
    )
    adam = torch.optim.Adam([*mlp.weights, *mlp.biases], fused=True)

    def by_hand() -> None:
        with torch.inference_mode():
            written.network.fit(given, actions, targets, written.optimiser.gradient)
            written.optimiser.step(1000, 0.001)

    def by_autograd() -> None:
        adam.zero_grad()
        values = auto.network.values(mlp, given).gather(-1, actions)
        torch.nn.functional.mse_loss(values, targets).backward()
        adam.step()

    with torch_threads(1):
        laps = [[timeit.timeit(f, number=50) for f in (by_hand, by_autograd)] for _ in range(60)]
    return tuple(np.min(laps, axis=0) / 50)


def six_dqns() -> list[DQN]:
    return [
        DQN(
            "MlpPolicy",
            Noise(),
            policy_kwargs={"net_arch": [16, 16, 16]},
            buffer_size=10_000,
            learning_starts=32,
            batch_size=32,
            train_freq=1,
            target_update_interval=10,
            exploration_fraction=0.01,
            seed=seed,
        )
        for seed in range(ADVISORS)
    ]


def stable_baselines(steps: int = 1500) -> float:
    torch.set_num_threads(1)  # faster than two for networks this small
    learners = six_dqns()
    started = time.perf_counter()
    for learner in learners:
        learner.learn(steps)
    return (time.perf_counter() - started) / steps


def rejax(seeds: int, episodes: int) -> float:
    steps = episodes * EPISODE_STEPS
    script = Path(__file__).with_name("rejax_peer.py")
    command = [sys.executable, str(script), str(seeds * ADVISORS), str(steps)]
    return float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout) / steps


def rows() -> list[tuple[str, float, str, float]]:
    one_seed, peer = ours(1, FULL_EPISODES), rejax(1, FULL_EPISODES)
    by_hand, by_autograd = gradient_steps()
    return [
        ("A gradient step", by_hand, "autograd and torch.optim", by_autograd),
        ("A step of six DQNs", one_seed, "Stable-Baselines3", stable_baselines()),
        ("A step of six DQNs", one_seed, "rejax", peer),
        ("The same, less our simulator", one_seed - simulator_alone(), "rejax", peer),
        ("A step of 16 seeds", ours(16, STACKED_EPISODES), "rejax", rejax(16, STACKED_EPISODES)),
    ]
