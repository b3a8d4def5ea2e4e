"""Scores a plain function as a run scores an agent."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pandas as pd

from smarthome.adapters.observations import Observations
from smarthome.agents.actions import ActionForm, Actions, actions_of
from smarthome.agents.base import Action, Agent, View
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.errors import SmarthomeError
from smarthome.homes.home import blaming
from smarthome.runner.scoring import evaluate
from smarthome.schema import Array
from smarthome.storage.folder import RunFolder


class Evaluation(NamedTuple):
    metrics: dict[str, Any]  # as a run's `metrics.json`
    episodes: pd.DataFrame
    trajectories: pd.DataFrame


class Function(Agent):
    def __init__(
        self, choose: Callable[[Array], Any], seen: Observations, actions: Actions, batched: bool
    ) -> None:
        self.choose, self.seen, self.actions, self.batched = choose, seen, actions, batched

    def act(self, view: View) -> Array | Action:
        rows = self.seen(view.observation)
        chosen = self.choose(rows) if self.batched else [self.choose(row) for row in rows]
        with blaming(f"at step {view.now.step}"):
            return self.actions.decode(chosen, len(rows))


def score_function(
    function: Callable[[Array], Any],
    overrides: Sequence[str] = (),
    *,
    actions: ActionForm = "multi_discrete",
    scaled: bool = False,
    batched: bool = False,
) -> Evaluation:
    """Score `function(observation) -> action` on the episodes of a run with these overrides.

    `actions` and `scaled` are those of the Gymnasium environments. If `batched`, the function gets
    [homes, features] and returns an action for each home. Episodes are played side by side, so
    a function cannot keep a memory from one call to the next unless it is batched.
    """
    if isinstance(overrides, str) or not callable(function):
        raise SmarthomeError('give a function and a list of overrides, such as ["env=heater"]')
    config = configure([*overrides, "agent=rule"])
    world, name = build_world(config), f"{getattr(function, '__name__', 'function')}()"
    agent = Function(
        function, Observations(world, scaled), actions_of(config.home, actions), batched
    )
    config = replace(config, plain=config.plain | {"agent": {"name": name}})
    with TemporaryDirectory() as scratch:
        folder = RunFolder(Path(scratch))
        metrics = evaluate(config, world, folder, {config.seed: agent})
        return Evaluation(metrics, *map(folder.read_table, ("episodes.csv", "trajectories.csv")))
