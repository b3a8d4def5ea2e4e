"""Trains MORL-Baselines' Envelope on heater_ev for a given time, and prints its returns.

It gets what helps our agent and fits its interface: scaled sensors, a one-hot hour, scaled
rewards, and training weights drawn as the test's are. Its logging is off.
"""

import json
import sys
import time

import gymnasium
import numpy as np
import torch
from morl_baselines.multi_policy.envelope.envelope import Envelope

from smarthome.adapters.single import HomeEnv
from smarthome.agents.base import Agent, Problem, View
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.evaluation.play import play
from smarthome.homes.observation import joint_settings
from smarthome.schema import Array
from smarthome.weights.base import normaliser

REWARD_SCALE = 0.02
SETTINGS = {
    "net_arch": [128, 128],
    "batch_size": 64,
    "num_sample_w": 4,
    "learning_rate": 1e-3,
    "gamma": 0.95,
    "initial_epsilon": 1.0,
    "final_epsilon": 0.05,
    "epsilon_decay_steps": 5000,
    "buffer_size": 100_000,
}


def encoded(observation: Array, problem: Problem) -> Array:
    low, high = problem.usual_ranges.T
    hour = observation[..., problem.observer.names.index("hour")].astype(int)
    scaled = 2 * (observation - low) / (high - low) - 1
    return np.concatenate([scaled, np.eye(24)[hour]], -1, dtype=np.float32)


class JointActions(gymnasium.Wrapper):
    def __init__(self, problem: Problem) -> None:
        super().__init__(HomeEnv(vector_reward=True))
        self.problem, self.joint = problem, joint_settings(problem.home.setting_counts)
        self.action_space = gymnasium.spaces.Discrete(len(self.joint))
        width = len(problem.observer.names) + 24
        self.observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (width,))

    def reset(self, **options):
        observation, info = self.env.reset(**options)
        return encoded(observation, self.problem), info

    def step(self, action):
        observation, rewards, *rest = self.env.step(self.joint[action])
        return encoded(observation, self.problem), REWARD_SCALE * rewards, *rest


class Trained(Agent):
    def __init__(self, envelope: Envelope, env: JointActions) -> None:
        self.envelope, self.env = envelope, env

    def act(self, view: View) -> Array:
        pairs = zip(encoded(view.observation, self.env.problem), view.weights, strict=True)
        return self.env.joint[[self.envelope.eval(seen, w / w.sum()) for seen, w in pairs]]


def main(job: dict) -> None:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    np.random.seed(0)  # noqa: NPY002, for its replay memory
    config = configure(job["overrides"])
    world = build_world(config)
    home, env, rng = world.problem.home, JointActions(world.problem), np.random.default_rng(0)
    env.reset(seed=0)
    env.action_space.seed(0)
    settings = SETTINGS | job.get("settings", {})
    envelope = Envelope(env, log=False, seed=0, device="cpu", **settings)
    # Its first call lays out weights for an evaluation that is off, so that one is not timed.
    spent = 0.0
    while spent < job["seconds"]:
        weights = normaliser(home)(rng.random(len(home.channels)))
        started = time.process_time()
        envelope.train(home.clock.steps, weight=weights / weights.sum(), reset_num_timesteps=False)
        spent += (time.process_time() - started) * (envelope.global_step > home.clock.steps)
    print(f"Envelope took {envelope.global_step} steps.", file=sys.stderr)
    record = play(Trained(envelope, env), world.problem, world.evaluation_episodes(config))
    print(json.dumps(record.returns.tolist()))


if __name__ == "__main__":
    main(json.loads(sys.argv[1]))
