"""A Stable-Baselines3 model on the batched simulator, trained a round at a time."""

import inspect
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import VecEnv, VecNormalize
from torch import nn

from smarthome.agents.base import Problem
from smarthome.agents.learning.base import as_floats
from smarthome.agents.learning.sb3.settings import Sb3Settings
from smarthome.agents.learning.trainer import INPUT_LIMIT, ScaleInputs
from smarthome.agents.session import Session
from smarthome.errors import SmarthomeError, suggest
from smarthome.scenarios.scenario import Scenario
from smarthome.schema import Array

# The class, its form of actions, and where our defaults differ from the library's.
ALGORITHMS: dict[str, Any] = {
    "ppo": (PPO, "multi_discrete", {}),
    "dqn": (DQN, "flat", {"train_freq": 1, "target_update_interval": 2000}),
    "sac": (SAC, "binned", {"train_freq": 1}),
}
NOT_OPTIONS = (
    *("learning_rate", "gamma", "batch_size", "n_steps", "train_freq", "seed", "verbose"),
    *("use_sde", "sde_sample_freq", "use_sde_at_warmup", "optimize_memory_usage"),
)
AT_LEAST_ONE = ("n_epochs", "buffer_size", "target_update_interval")
REPLAY = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


class Sb3Homes(VecEnv):
    """Scaled observations, and episodes that are drawn from `rng`."""

    def __init__(self, session: Session, homes: int, scale: ScaleInputs) -> None:
        self.session, self.scale, self.rng = session, scale, np.random.default_rng(0)
        self.returns = np.zeros(homes)
        space = spaces.Box(-INPUT_LIMIT, INPUT_LIMIT, scale.gain.shape, np.float32)
        super().__init__(homes, space, session.actions.space)

    def reset(self) -> Array:
        self.returns = np.zeros(self.num_envs)
        return self._scaled(self.session.reset(self.rng, self.num_envs))

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        stepped = self.session.step(self._actions)
        observation, reward = self._scaled(stepped.observation), stepped.reward
        self.returns += reward
        infos: list[dict[str, Any]] = [{} for _ in observation]
        if stepped.done:  # the round ends here too, and the next one begins with a reset
            truncated = not self.session.home.terminates
            for info, last in zip(infos, observation, strict=True):
                info.update({"terminal_observation": last, "TimeLimit.truncated": truncated})
        return observation, reward, np.full(self.num_envs, stepped.done), infos

    def _scaled(self, observation: Array) -> Array:
        scaled: Array = self.scale(as_floats(observation)).numpy()
        return scaled

    def get_attr(self, attr_name: str, indices: Any = None) -> list[None]:
        return [None] * self.num_envs  # the library asks only for `render_mode`

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False] * self.num_envs

    def set_attr(self, *_: Any, **__: Any) -> Any:
        raise AttributeError("a batch of homes has no separate environments")

    env_method = set_attr

    def close(self) -> None:
        """Nothing is held open."""


class Sb3Model:
    def __init__(
        self,
        settings: Sb3Settings,
        problem: Problem,
        scenario: Scenario,
        scale: ScaleInputs,
        device: str,
    ) -> None:
        kind, actions, ours = ALGORITHMS[settings.algorithm]
        self.steps = problem.home.clock.steps
        self.homes = Sb3Homes(Session(problem, scenario, actions), settings.homes, scale)
        self.env = VecNormalize(
            self.homes, norm_obs=False, clip_reward=np.inf, gamma=settings.discount
        )
        arguments = ours | {"batch_size": settings.batch_size} | _checked_options(settings, kind)
        if kind is PPO:
            arguments |= {"n_steps": self.steps, "batch_size": self._even_batch(settings)}
        self.model = kind(
            "MlpPolicy",
            self.env,
            learning_rate=settings.learning_rate,
            gamma=settings.discount,
            policy_kwargs={"net_arch": list(settings.hidden)},
            device=device,
            **arguments,
        )
        self.model.set_logger(Logger(None, []))  # its own makes a folder for each call of `learn`
        self._exploration: Any = getattr(self.model, "exploration_schedule", None)

    def _even_batch(self, settings: Sb3Settings) -> int:
        """The size nearest to the one asked for that leaves no short batch over."""
        samples = self.steps * settings.homes
        sizes = (size for size in range(2, samples + 1) if samples % size == 0)
        return min(sizes, key=lambda size: abs(size - settings.batch_size), default=2)

    def learn_round(self, rng: np.random.Generator, progress: float) -> float:
        """One episode in each home. Returns their mean return."""
        model = self.model
        self.homes.rng = rng
        model.action_space.seed(int(rng.integers(2**32)))
        if self._exploration:  # the library would take each round for the whole of training
            model.exploration_rate = rate = self._exploration(1 - progress)
            model.exploration_schedule = lambda _: rate
        model.set_env(self.env, force_reset=True)
        model.learn(self.steps * self.env.num_envs, reset_num_timesteps=False)
        return float(self.homes.returns.mean())

    def acting_layers(self) -> nn.ModuleList:
        policy = self.model.policy
        if isinstance(self.model, PPO):
            layers = [*policy.mlp_extractor.policy_net, policy.action_net]
        elif isinstance(self.model, DQN):
            layers = list(policy.q_net.q_net)
        else:
            layers = [*policy.actor.latent_pi, policy.actor.mu]
        return nn.ModuleList(layer for layer in layers if isinstance(layer, nn.Linear))

    def start_from(self, layers: nn.ModuleList) -> None:
        self.acting_layers().load_state_dict(layers.state_dict())
        if isinstance(self.model, DQN):
            self.model.q_net_target.load_state_dict(self.model.q_net.state_dict())

    def state_dict(self) -> dict[str, Any]:
        model = self.model
        state = {
            "parameters": model.get_parameters(),
            "steps": model.num_timesteps,
            "return_statistics": vars(self.env.ret_rms),
            "log_entropy_weight": getattr(model, "log_ent_coef", None),
        }
        if replay := getattr(model, "replay_buffer", None):
            state["replay"] = {name: getattr(replay, name)[: replay.size()] for name in REPLAY}
            state["replay_place"] = (replay.pos, replay.full)
        return state

    def load_state_dict(self, state: dict[str, Any]) -> None:
        model = self.model
        model.set_parameters(state["parameters"])
        model.num_timesteps = state["steps"]
        vars(self.env.ret_rms).update(state["return_statistics"])
        if isinstance(saved := state["log_entropy_weight"], torch.Tensor):
            model.log_ent_coef.detach().copy_(saved)
        if isinstance(model, DQN):  # it times the target's updates by this count
            model._n_calls = model.num_timesteps // model.n_envs
        if "replay" in state:
            model.replay_buffer.pos, model.replay_buffer.full = state["replay_place"]
            for name, rows in state["replay"].items():
                getattr(model.replay_buffer, name)[: len(rows)] = rows


def _checked_options(settings: Sb3Settings, kind: type) -> dict[str, Any]:
    defaults = {
        name: parameter.default
        for name, parameter in inspect.signature(kind).parameters.items()
        if (isinstance(parameter.default, int | float) or "float" in str(parameter.annotation))
        and name not in NOT_OPTIONS
        and not name.startswith("_")
    }
    for name, value in settings.options.items():
        if name not in defaults:
            raise SmarthomeError(
                f"agent.options.{name} is not an option of {kind.__name__}. "
                + suggest(name, defaults)
            )
        whole = type(defaults[name]) is int and name != "max_grad_norm"
        if (whole and not isinstance(value, int)) or (value < 1 and name in AT_LEAST_ONE):
            raise SmarthomeError(f"agent.options.{name}={value} must be a positive whole number")
        if value < 0 and name not in ("gradient_steps", "target_entropy"):
            raise SmarthomeError(f"agent.options.{name}={value} must not be negative")
    return settings.options
