"""A saved policy for use outside the simulator."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from smarthome.agents.base import Action, Agent
from smarthome.agents.learning.dqn.network import QPolicy
from smarthome.config.saved import SavedRun, policies
from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError, suggest
from smarthome.homes.observation import joint_settings
from smarthome.schema import Array
from smarthome.weights.base import Situation, from_matrix
from smarthome.weights.foresight import presence_sensors
from smarthome.weights.given import Given


class Controller:
    """What `smarthome.load_policy` returns. `features` and `appliances` name the columns."""

    def __init__(
        self, run_dir: str | Path, seed: int | None = None, config: Config | None = None
    ) -> None:
        """`config` may differ from the run's own in its weights and aggregation."""
        saved = SavedRun(run_dir)
        saved.refuse_unless_portable()
        trained, config = saved.trained, config or saved.config
        saved.refuse_if_unlike(config)
        self.problem = replace(saved.problem, home=config.home, weights=config.weights)
        self.seed = trained.seeds[0] if seed is None else seed
        if self.seed not in trained.seeds:
            raise SmarthomeError(f"the run has no seed {seed}. {suggest(seed, trained.seeds)}")
        one_seed = trained._replace(seeds=[self.seed], networks=trained.of_seed(self.seed))
        self.policy = policies(config, self.problem, one_seed)[self.seed]
        home = self.problem.home
        self.features = self.problem.observer.names
        self.appliances = list(home.appliances)
        self.channels = [str(channel) for channel in home.channels]
        self._exists = np.arange(max(home.setting_counts)) < np.array(home.setting_counts)[:, None]

    def act(
        self,
        observations: ArrayLike,
        weights: Any = None,
        legal: ArrayLike | None = None,
        powers: bool = False,
    ) -> Any:
        """Observations [n, features] in physical units -> settings [n, appliances].

        weights: constant [appliances, objectives] weights. By default the run's own schedule
            applies, read from the observations; `weights=random` gives equal weights.
        legal: [n, appliances, settings], for a policy trained under strong enforcement.
        powers: return an `Action`, with the kW that a run would ask of continuous appliances.
        """
        rows = self._rows(observations)
        action: Array | Action = np.zeros((0, len(self.appliances)), dtype=int)
        if len(rows):
            action = self.policy.action(
                rows, self._legal(rows, legal), self._weights(rows, weights)
            )
        if not isinstance(action, Action):
            action = Action(action, np.full(action.shape, np.nan))
        if np.ndim(observations) == 1 and len(rows):
            action = Action(action.settings[0], action.power_kw[0])
        return action if powers else action.settings

    def votes(
        self, observations: ArrayLike, weights: Any = None, legal: ArrayLike | None = None
    ) -> pd.DataFrame:
        """Why `act` chooses as it does: a row for each observation, advisor and setting.

        A vote is weighted, and counts from the setting that its advisor likes least. Where
        votes are scaled, the largest total of `unscaled_vote` wins among the settings that tie.
        """
        rows = self._rows(observations)
        if not len(rows):
            raise SmarthomeError("votes needs at least one observation")
        return self.vote_table(rows, self._legal(rows, legal), self._weights(rows, weights))

    def vote_table(self, rows: Array, legal: Array, weights: Array) -> pd.DataFrame:
        """`votes`, from the policy's own inputs."""
        policy = self.advised()
        advisors, votes = policy.network.advisors, policy.votes(rows, legal, weights)
        chosen = policy.decide(rows, legal, weights)
        if advisors.joint is not None:
            chosen = (chosen[:, None] == advisors.joint).all(-1).argmax(1, keepdims=True)
        row, advisor, setting = np.nonzero(~np.isnan(votes["vote"]))
        actor = advisors.actor_of[advisor]
        return pd.DataFrame(
            {
                "observation": row,
                "appliance": np.take(advisors.actors, actor),
                "advisor": np.take(advisors.names, advisor),
                "setting": setting,
                **{
                    name: (each - np.nanmin(each, -1, keepdims=True))[row, advisor, setting]
                    for name, each in votes.items()
                },
                "chosen": chosen[row, actor] == setting,
            }
        )

    def advised(self) -> QPolicy:
        if not isinstance(self.policy, QPolicy):
            raise SmarthomeError(
                "this policy has no advisors, so no votes; use a run of agent=adaptive_madrl "
                "or agent=madrl"
            )
        return self.policy

    def _weights(self, rows: Array, given: Any) -> Array:
        if given is None:
            return self._scheduled(rows)
        return np.tile(from_matrix(given, self.problem.home), (len(rows), 1))

    def _rows(self, observations: ArrayLike) -> Array:
        expected = f"[n, {len(self.features)}], in the order of policy.features"
        try:
            rows = np.atleast_2d(np.asarray(observations, dtype=np.float32))
        except (TypeError, ValueError):
            raise SmarthomeError(f"observations must be numbers of shape {expected}") from None
        if rows.ndim != 2 or rows.shape[1] != len(self.features):
            raise SmarthomeError(f"observations have shape {rows.shape}, but must be {expected}")
        for row, column in np.argwhere(~np.isfinite(rows)):
            raise SmarthomeError(f"observation {row} has no finite {self.features[column]}")
        return rows

    def _scheduled(self, rows: Array) -> Array:
        shape = (len(rows), len(self.channels))
        if not self.policy.uses_weights:
            return np.ones(shape)
        situation = self._situation(rows)
        weights = np.broadcast_to(self.problem.schedule(situation), shape)
        if isinstance(self.policy, QPolicy):
            return self.policy.foreseen(rows, situation, weights)
        return weights

    def _situation(self, rows: Array) -> Situation:
        home = self.problem.home
        seen = dict(zip(self.features, rows.T.astype(float), strict=True))
        needed = {
            "hour": ["hour"],
            "metered": ["contract.active"] if home.contracts else [],
            "away": presence_sensors(home),
            "price": ["price.in_0_min"],
        }
        for feature in (
            f for key in self.problem.weights.reads for f in needed[key] if f not in seen
        ):
            raise SmarthomeError(
                f"the run's weights depend on {feature}, which the policy does not observe; "
                "pass weights="
            )
        present = [seen[name] > 0.5 for name in needed["away"] if name in seen]
        return Situation(
            hour=seen.get("hour", 0.0),
            metered=seen.get("contract.active", 0.0) > 0.5,
            away=~np.any(present, axis=0) if present else None,
            price=seen.get("price.in_0_min"),
            tastes=np.ones(len(self.channels)),
        )

    def _legal(self, rows: Array, given: ArrayLike | None) -> Array:
        shape = (len(rows), *self._exists.shape)
        if given is not None:
            if np.shape(given) != shape:
                raise SmarthomeError(f"legal has shape {np.shape(given)}, but must have {shape}")
            return np.asarray(given, dtype=bool) & self._exists
        if "legal" not in self.problem.observer.sensors:
            return np.broadcast_to(self._exists, shape)
        joint = rows[:, [name.startswith("legal.") for name in self.features]]
        uses = joint_settings(self.problem.home.setting_counts)[..., None] == np.arange(shape[-1])
        return np.tensordot(joint, uses, 1) > 0.5


def source_policies(config: Config) -> dict[int, Agent]:
    """The source's policies, each of which follows the weights that an episode brings."""
    source = SavedRun.of_source(config)
    policies = source.policies(config, replace(source.problem, weights=Given()))
    if not all(policy.uses_weights for policy in policies.values()):
        raise SmarthomeError(
            f"the agent={config.name('agent')} of {source.folder.path} acts alike under all "
            "weights; give a run of agent=adaptive_madrl or agent=madrl"
        )
    return dict(policies)
