"""`task=evaluate source=DIR`: score a saved run. Its config is the base for the overrides."""

from dataclasses import dataclass, replace
from typing import Any

from smarthome.config.saved import SavedRun
from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.runner.jobs import open_world
from smarthome.schema import Settings
from smarthome.storage.folder import RunFolder
from smarthome.tasks import train
from smarthome.tasks.train import draw

__all__ = ["EvaluateOptions", "draw", "run"]


@dataclass(frozen=True)
class EvaluateOptions(Settings):
    pass


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    source = SavedRun.of_source(config)
    if not config.learns:
        return train.run(config, folder)  # with nothing to train, that only evaluates

    from smarthome.agents.learning.base import torch_threads
    from smarthome.runner.scoring import evaluate

    world = open_world(config, folder)
    # Prices are still measured against the mean of the days that the source trained on.
    world = replace(world, problem=replace(world.problem, mean_price=source.trained.mean_price))
    saved = source.policies(config, world.problem)
    if not set(config.seed_list) <= set(saved):
        raise SmarthomeError(
            f"seed={config.seed} seeds={config.seeds} asks for policies that the source lacks: it "
            f"has seeds {min(saved)} to {max(saved)}. For other episodes, set eval.seed"
        )
    agents = {seed: saved[seed] for seed in config.seed_list}
    with torch_threads(config.threads):
        return evaluate(config, world, folder, agents)
