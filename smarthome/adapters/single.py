"""One home as a Gymnasium environment."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from smarthome.adapters.session import BoundedSession
from smarthome.agents.actions import ActionForm
from smarthome.errors import SmarthomeError
from smarthome.schema import Array


class HomeEnv(gymnasium.Env[Array, Any]):
    """Observations are in physical units unless `scaled`, and `features` names them.

    By default the action is one setting for each appliance; `agents.actions` has the other forms.
    An illegal setting is replaced by a legal one.
    The reward is the weighted sum, and `info["rewards"]` holds the unweighted channels, which
    `channels` names. With `vector_reward=True` those are the reward, as in MO-Gymnasium.
    Under strong enforcement `info["action_mask"]` is what `action_space.sample` takes.
    """

    def __init__(
        self,
        home: str = "heater_ev",
        overrides: Sequence[str] = (),
        days: str = "train",
        vector_reward: bool = False,
        render_mode: str | None = None,
        actions: ActionForm = "multi_discrete",
        scaled: bool = False,
    ) -> None:
        self.session = session = BoundedSession(home, overrides, days, actions, scaled)
        self.observation_space = session.observations.space
        self.action_space = session.actions.space
        self.reward_space, self.reward_dim = session.reward_space, len(session.channels)
        self.features, self.channels = session.features, session.channels
        self.vector_reward = vector_reward

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        return self.session.reset(self.np_random, 1)[0], self._with_mask({})

    def step(self, action: Any) -> tuple[Array, Any, bool, bool, dict[str, Any]]:
        observations, transition, weights, over = self.session.step(action)
        rewards, terminates = transition.rewards[0], self.session.home.terminates
        reward = rewards.astype(np.float32) if self.vector_reward else weights.dot(rewards).item()
        info = self._with_mask({"rewards": rewards})
        return observations[0], reward, over and terminates, over and not terminates, info

    def action_masks(self) -> Array:
        """The legal actions, end to end, as sb3-contrib's MaskablePPO reads them."""
        if (mask := self._mask()) is None:
            raise SmarthomeError("continuous actions have no mask")
        return np.hstack(mask).astype(bool)

    def _mask(self) -> Any:
        return self.session.actions.mask(self.session.legal()[0])

    def _with_mask(self, info: dict[str, Any]) -> dict[str, Any]:
        if self.session.home.enforcement == "strong" and (mask := self._mask()) is not None:
            info["action_mask"] = mask
        return info
