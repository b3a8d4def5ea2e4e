"""Gives a learner its first networks, as the `transfer` group says."""

from pathlib import Path
from typing import Any

from smarthome.agents.learning.base import Learner
from smarthome.agents.learning.ppo.learner import PpoLearner
from smarthome.agents.learning.ppo.policy import actor_critic
from smarthome.agents.learning.ppo.settings import PpoNetworkSettings, PpoSettings, inexact_teacher
from smarthome.agents.planning.dp.coupling import without_grid
from smarthome.config.saved import SavedRun
from smarthome.config.schema import Config
from smarthome.config.transfer import FromNearest, FromPlanner, FromRun
from smarthome.config.world import World
from smarthome.errors import SmarthomeError
from smarthome.reporting.progress import progress
from smarthome.storage.folder import POLICY, RunFolder
from smarthome.training.growth import grow_from
from smarthome.training.library import nearest_run


def warm_start(config: Config, world: World, learner: Learner, folder: RunFolder) -> dict[str, Any]:
    """Returns what to record about the transfer."""
    transfer = config.transfer
    if isinstance(transfer, FromRun):
        start_from = grow_from if transfer.grow else copy_from
        return start_from(SavedRun(transfer.path), config, learner, folder)
    if isinstance(transfer, FromNearest):
        choice = nearest_run(Path(transfer.library), config)
        folder.say(choice.reason)
        facts = {"distance": choice.distance, "reason": choice.reason}
        return copy_from(choice.source, config, learner, folder) | facts
    if isinstance(transfer, FromPlanner):
        return learn_from_planner(transfer, config, learner, folder)
    return {}


def copy_from(
    source: SavedRun, config: Config, learner: Learner, folder: RunFolder
) -> dict[str, Any]:
    like = learner.networks()
    if _by_kind(config) and _by_kind(config) == _by_kind(source.config):  # they fit any home
        assert isinstance(config.agent, PpoSettings)
        like = actor_critic(config.agent, source.problem, 1, "cpu").by_seed()
    else:
        source.refuse_if_unlike(config)
    trained = source.trained
    saved, wanted = (
        {name: tensor.shape[1:] for name, tensor in networks.items()}
        for networks in (trained.networks, like)
    )
    if saved != wanted:
        raise SmarthomeError(
            f"{source.folder.path / POLICY} does not hold the networks that the config beside it "
            "describes; use another run"
        )
    learner.start_from(trained.for_seeds(config.seeds))
    folder.say(f"Starting from the networks of {source.folder.path}.")
    return {"source": str(source.folder.path)}


def _by_kind(config: Config) -> PpoNetworkSettings | None:
    agent = config.agent
    return (
        agent.network if isinstance(agent, PpoSettings) and agent.network.heads == "kind" else None
    )


def learn_from_planner(
    lessons: FromPlanner, config: Config, learner: Learner, folder: RunFolder
) -> dict[str, Any]:
    if not isinstance(learner, PpoLearner):
        raise SmarthomeError(
            f"transfer=planner teaches a policy network, which agent={config.name('agent')} "
            "lacks; use agent=ppo"
        )
    if inexact_teacher(config.home) and (name := without_grid(config.home)):
        raise SmarthomeError(
            f"transfer=planner needs a planner's values, but {name} has no grid of states to plan "
            "on; use transfer=none or transfer=run"
        )
    from smarthome.agents.learning.ppo.imitation import imitate  # brings in numba

    with progress("Teaching", lessons.rounds, folder.verbose) as advance:
        regrets = imitate(learner, lessons, advance).mean(1)
    folder.say(
        f"The planner's lessons took the regret of an episode from {regrets[0]:.4g} "
        f"to {regrets[-1]:.4g}."
    )
    return {
        "source": "planner",
        "episodes": lessons.rounds * lessons.sizes(config.home).days * lessons.plays,
        "regret_by_round": regrets.tolist(),
    }
