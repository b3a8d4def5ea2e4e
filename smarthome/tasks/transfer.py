"""Gives a learner its first networks, as the `transfer` group says."""

from typing import Any

import torch

from smarthome.agents.learning.base import Learner
from smarthome.config.schema import Config
from smarthome.config.transfer import FromRun
from smarthome.config.world import World
from smarthome.results.folder import RunFolder
from smarthome.tasks.saved import SavedRun


def warm_start(config: Config, world: World, learner: Learner, folder: RunFolder) -> dict[str, Any]:
    """Returns what to record about the transfer."""
    if isinstance(config.transfer, FromRun):
        return copy_from(SavedRun(config.transfer.path), config, learner, folder)
    return {}


def copy_from(
    source: SavedRun, config: Config, learner: Learner, folder: RunFolder
) -> dict[str, Any]:
    """Seeds are paired in order; a source with fewer seeds is used again from its first."""
    source.refuse_if_unlike(config)
    trained = source.trained
    index = torch.arange(config.seeds) % len(trained.seeds)
    learner.start_from({name: tensor[index] for name, tensor in trained.networks.items()})
    folder.say(f"Starting from the networks of {source.folder.path}.")
    return {"source": str(source.folder.path)}
