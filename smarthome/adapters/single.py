"""One home as a Gymnasium environment."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from smarthome.adapters.session import Session
from smarthome.schema import Array


class HomeEnv(gymnasium.Env[Array, Array]):
    """Observations are in physical units, and `features` names them.

    The action is one setting for each appliance; an illegal setting is replaced by a legal one.
    The reward is the weighted sum, and `info["rewards"]` holds the unweighted channels, which
    `channels` names. With `vector_reward=True` those are the reward, as in MO-Gymnasium.
    Under strong enforcement `info["action_mask"]` is [appliances, most settings].
    """

    def __init__(
        self,
        home: str = "heater_ev",
        overrides: Sequence[str] = (),
        days: str = "train",
        vector_reward: bool = False,
        render_mode: str | None = None,
    ) -> None:
        self.session = session = Session(home, overrides, days)
        self.observation_space, self.action_space = session.observation_space, session.action_space
        self.reward_space, self.reward_dim = session.reward_space, len(session.channels)
        self.features, self.channels = session.features, session.channels
        self.vector_reward = vector_reward

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        return self.session.reset(self.np_random, 1)[0], self._with_mask({})

    def step(self, action: Array) -> tuple[Array, Any, bool, bool, dict[str, Any]]:
        observations, transition, weights, over = self.session.step(action)
        rewards, terminates = transition.rewards[0], self.session.home.terminates
        reward = rewards.astype(np.float32) if self.vector_reward else weights.dot(rewards).item()
        info = self._with_mask({"rewards": rewards})
        return observations[0], reward, over and terminates, over and not terminates, info

    def action_masks(self) -> Array:
        """Each appliance's legal settings, end to end, as sb3-contrib's MaskablePPO reads them."""
        counts = self.session.home.setting_counts
        legal = self.session.legal()[0]
        return np.concatenate([row[:count] for row, count in zip(legal, counts, strict=True)])

    def _with_mask(self, info: dict[str, Any]) -> dict[str, Any]:
        if self.session.home.enforcement == "strong":
            info["action_mask"] = self.session.legal()[0]
        return info
