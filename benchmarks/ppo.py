"""CPU time until the greedy policy reaches a return of −355 on `heater_ev`, against SB3's PPO.

Both train on the same batched simulator and are scored on the same episodes, off the clock.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from smarthome.agents.base import Agent, View
from smarthome.agents.learning.base import Trained, torch_threads
from smarthome.agents.learning.ppo.learner import PpoLearner
from smarthome.config.compose import configure
from smarthome.config.saved import policies
from smarthome.config.world import build_world
from smarthome.evaluation.play import play
from smarthome.schema import Array

TARGET_RETURN = -355.0
OUR_SEEDS, PEER_SEEDS = range(5), range(1)
PEER_HOMES = 64
PEER_SETTINGS: dict[str, Any] = {
    "gamma": 0.95,
    "learning_rate": 0.001,
    "batch_size": 512,
    "n_steps": 72,  # one episode; with the default of 2,048 an update takes 131,072 steps
}
PEER_LIMIT_SECONDS = 300

# Trains a little more, and gives the policy as it then is.
Stage = Callable[[], Agent]


def rows(
    our_seeds: range = OUR_SEEDS, peer_seeds: range = PEER_SEEDS
) -> list[tuple[str, float, str, float]]:
    with torch_threads(1):
        ours = [seconds_to_target(our_stages(seed)) for seed in our_seeds]
        theirs = [seconds_to_target(peer_stages(seed)) for seed in peer_seeds]
    peer = f"Stable-Baselines3, {PEER_HOMES} batched homes"
    if statistics.median(theirs) > PEER_LIMIT_SECONDS:
        peer += " (stopped short of it)"
    capped = min(statistics.median(theirs), PEER_LIMIT_SECONDS)
    return [(f"reach {TARGET_RETURN:g} on heater_ev", statistics.median(ours), peer, capped)]


def seconds_to_target(stages: Iterator[Stage]) -> float:
    """Infinite if training ends, or runs out of time, before that."""
    config = configure(["env=heater_ev", "agent=ppo"])
    world, seconds = build_world(config), 0.0
    episodes = world.evaluation_episodes(config)
    for stage in stages:
        started = time.process_time()
        agent = stage()
        seconds += time.process_time() - started
        if play(agent, world.problem, episodes).returns.mean() >= TARGET_RETURN:
            return seconds
        if seconds > PEER_LIMIT_SECONDS:
            break
    return np.inf


def our_stages(seed: int) -> Iterator[Stage]:
    """The rounds of `smarthome-run agent=ppo env=heater_ev`."""
    config = configure(["env=heater_ev", "agent=ppo"])
    world = build_world(config)
    learner = PpoLearner(config.agent, world.problem, world.training, [seed], "cpu")
    rounds = -(-config.training_episodes // learner.episodes_per_round)
    for index in range(rounds):

        def stage(index: int = index) -> Agent:
            learner.train_round(index, rounds)
            return policies(config, world.problem, Trained([seed], learner.networks(), 1.0))[seed]

        yield stage


def peer_stages(seed: int) -> Iterator[Stage]:
    homes = VecNormalize(PeerHomes(seed), gamma=PEER_SETTINGS["gamma"])
    model = PPO("MlpPolicy", homes, seed=seed, device="cpu", **PEER_SETTINGS)

    def stage() -> Agent:
        model.learn(PEER_HOMES * model.n_steps, reset_num_timesteps=False)
        return PeerPolicy(model, homes)

    while True:
        yield stage


class PeerPolicy(Agent):
    def __init__(self, model: PPO, homes: VecNormalize) -> None:
        self.model, self.homes = model, homes

    def act(self, view: View) -> Array:
        with torch.no_grad():
            seen = self.homes.normalize_obs(view.observation)
            return self.model.predict(seen, deterministic=True)[0]


class PeerHomes(VecEnv):
    """Our Gymnasium vector environment behind SB3's own interface."""

    def __init__(self, seed: int) -> None:
        self.homes = gymnasium.make_vec(
            "smarthome/HeaterEV-v0", PEER_HOMES, autoreset_mode="SameStep"
        )
        self.first_seed = seed
        spaces = self.homes.single_observation_space, self.homes.single_action_space
        super().__init__(PEER_HOMES, *spaces)

    def reset(self) -> Array:
        return self.homes.reset(seed=self.first_seed)[0]

    def step_async(self, actions: Array) -> None:
        self.actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        observations, rewards, _, truncated, info = self.homes.step(self.actions)
        infos: list[dict[str, Any]] = [{} for _ in truncated]
        if truncated.all():
            infos = [
                {"terminal_observation": last, "TimeLimit.truncated": True}
                for last in info["final_obs"]
            ]
        return observations, rewards, truncated, infos

    def get_attr(self, attr_name: str, indices: Any = None) -> list[None]:
        return [None] * self.num_envs

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def set_attr(self, *_: Any, **__: Any) -> None:
        raise NotImplementedError("the homes are one batch")

    env_method = set_attr

    def close(self) -> None:
        self.homes.close()
