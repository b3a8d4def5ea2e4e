"""Many homes as a Gymnasium vector environment, on the batched simulator."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from smarthome.adapters.session import BoundedSession
from smarthome.agents.actions import ActionForm
from smarthome.errors import SmarthomeError
from smarthome.schema import Array


class VectorHomeEnv(VectorEnv[Array, Array, Array]):
    """As `HomeEnv`, with a first axis over homes. All of their episodes end together.

    By default the step after an episode's end only resets, as is usual in Gymnasium, and must not
    be learned from. With `autoreset_mode="SameStep"` there is no such step, and the last
    observation is in `info["final_obs"]`. One seed seeds the whole batch; with a list of them,
    each home meets the episodes that a `HomeEnv` with its seed would.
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
        actions: ActionForm = "multi_discrete",
        scaled: bool = False,
        max_episode_steps: int | None = None,
    ) -> None:
        if max_episode_steps is not None and max_episode_steps < 1:
            raise SmarthomeError(f"max_episode_steps={max_episode_steps} must be at least 1")
        self.session = session = BoundedSession(home, overrides, days, actions, scaled)
        self.num_envs, self.vector_reward = num_envs, vector_reward
        self._mode = AutoresetMode(autoreset_mode)
        self.metadata = {"autoreset_mode": self._mode}
        self.single_observation_space = session.observations.space
        self.single_action_space = session.actions.space
        self.observation_space = batch_space(session.observations.space, num_envs)
        self.action_space = batch_space(session.actions.space, num_envs)
        self.reward_space, self.reward_dim = session.reward_space, len(session.channels)
        self.features, self.channels = session.features, session.channels
        self._over, self._most_steps = False, max_episode_steps
        self._own_rngs: list[np.random.Generator] = []
        self._flags = {value: np.full(num_envs, value) for value in (False, True)}

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        if not np.all((options or {}).get("reset_mask", True)):
            raise SmarthomeError("these homes share one clock, so they can only be reset together")
        if isinstance(seed, int | np.integer):
            super().reset(seed=int(seed))
            self._own_rngs = []
        elif seed is not None:
            self._seed_each(seed)
        self._over = False
        if self._own_rngs:
            return self.session.reset_each(self._own_rngs), self._info({})
        return self.session.reset(self.np_random, self.num_envs), self._info({})

    def _seed_each(self, seeds: Sequence[int | None]) -> None:
        if len(seeds) != self.num_envs:
            raise SmarthomeError(f"{self.num_envs} homes need as many seeds, not {len(seeds)}")
        rngs = self._own_rngs or self.np_random.spawn(self.num_envs)
        self._own_rngs = [
            rng if seed is None else np.random.default_rng(seed)
            for seed, rng in zip(seeds, rngs, strict=True)
        ]

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if self._over and self._mode is AutoresetMode.NEXT_STEP:
            observations, info = self.reset()
            nothing = np.zeros((self.num_envs, self.reward_dim), np.float32)
            reward = nothing if self.vector_reward else np.zeros(self.num_envs)
            return observations, reward, self._all(False), self._all(False), info
        stepped, session = self.session.step(actions), self.session
        observations, rewards = stepped.observation, stepped.transition.rewards
        terminated = stepped.done and session.home.terminates
        truncated = (stepped.done and not terminated) or (
            session.simulator.now.step == self._most_steps
        )
        self._over = terminated or truncated
        reward = rewards.astype(np.float32) if self.vector_reward else stepped.reward
        info = self._info({"rewards": rewards})
        if self._over and self._mode is AutoresetMode.SAME_STEP:
            final = {"rewards": rewards, "final_obs": observations, "final_info": info}
            observations, info = self.reset()[0], self._info(final)
        return observations, reward, self._all(terminated), self._all(truncated), info

    def _masks(self) -> dict[str, Array]:
        """One for each home, as `single_action_space.sample` takes it."""
        masks = map(self.session.actions.mask, self.session.legal())
        by_home = np.fromiter(masks, object, self.num_envs)
        if by_home[0] is None:
            return {}
        return {"action_mask": by_home if isinstance(by_home[0], tuple) else np.array([*by_home])}

    def _all(self, value: bool) -> Array:
        return self._flags[value].copy()

    def _info(self, entries: dict[str, Any]) -> dict[str, Any]:
        """Gymnasium pairs each entry with a mask of the environments that have it."""
        if self.session.home.enforcement == "strong":
            entries |= self._masks()
        return entries | {f"_{key}": self._all(True) for key in entries}
