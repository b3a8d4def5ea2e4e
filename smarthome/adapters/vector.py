"""Many homes as a Gymnasium vector environment, on the batched simulator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from smarthome.adapters.session import Session
from smarthome.errors import SmarthomeError
from smarthome.schema import Array


class VectorHomeEnv(VectorEnv[Array, Array, Array]):
    """As `HomeEnv`, with a first axis over homes. All of their episodes end together.

    By default the step after an episode's end only resets, as is usual in Gymnasium, and must not
    be learned from. With `autoreset_mode="SameStep"` there is no such step, and the last
    observation is in `info["final_obs"]`.
    """

    def __init__(
        self,
        num_envs: int = 1,
        home: str = "heater_ev",
        overrides: Sequence[str] = (),
        days: str = "train",
        vector_reward: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
    ) -> None:
        self.session = session = Session(home, overrides, days)
        self.num_envs, self.vector_reward = num_envs, vector_reward
        self._mode = AutoresetMode(autoreset_mode)
        self.metadata = {"autoreset_mode": self._mode}
        self.single_observation_space = session.observation_space
        self.single_action_space = session.action_space
        self.observation_space = batch_space(session.observation_space, num_envs)
        self.action_space = batch_space(session.action_space, num_envs)
        self.reward_space, self.reward_dim = session.reward_space, len(session.channels)
        self.features, self.channels = session.features, session.channels
        self._over = False
        self._flags = {value: np.full(num_envs, value) for value in (False, True)}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if not np.all((options or {}).get("reset_mask", True)):
            raise SmarthomeError("these homes share one clock, so they can only be reset together")
        super().reset(seed=seed)
        self._over = False
        return self.session.reset(self.np_random, self.num_envs), self._info({})

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if self._over and self._mode is AutoresetMode.NEXT_STEP:
            observations, info = self.reset()
            shape = (self.num_envs, self.reward_dim) if self.vector_reward else self.num_envs
            return observations, np.zeros(shape), self._all(False), self._all(False), info
        observations, transition, weights, over = self.session.step(actions)
        self._over, rewards = over, transition.rewards
        reward = (
            rewards.astype(np.float32)
            if self.vector_reward
            else np.einsum("...c,...c->...", rewards, weights)
        )
        info = self._info({"rewards": rewards})
        if over and self._mode is AutoresetMode.SAME_STEP:
            final = {"rewards": rewards, "final_obs": observations, "final_info": info}
            observations, info = self.reset()[0], self._info(final)
        terminates = self.session.home.terminates
        ends = self._all(over and terminates), self._all(over and not terminates)
        return observations, reward, *ends, info

    def _all(self, value: bool) -> Array:
        return self._flags[value].copy()

    def _info(self, entries: dict[str, Any]) -> dict[str, Any]:
        """Gymnasium pairs each entry with a mask of the environments that have it."""
        if self.session.home.enforcement == "strong":
            entries["action_mask"] = self.session.legal()
        return entries | {f"_{key}": self._all(True) for key in entries}
