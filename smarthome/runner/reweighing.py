"""What the tasks that try many weights on one controller share."""

from dataclasses import replace

from smarthome.agents.base import Agent, Problem
from smarthome.agents.planning.settings import OptimalSettings
from smarthome.config.saved import SavedRun
from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.evaluation.tables import score
from smarthome.homes.episodes import Episodes
from smarthome.schema import Array
from smarthome.weights.given import Given


def with_given_weights(problem: Problem) -> Problem:
    return replace(problem, weights=Given())


def source_policies(config: Config) -> dict[int, Agent]:
    """The source's policies, each of which follows the weights that an episode brings."""
    source = SavedRun.of_source(config)
    policies = source.policies(config, with_given_weights(source.problem))
    if not all(policy.uses_weights for policy in policies.values()):
        raise SmarthomeError(
            f"the agent={config.name('agent')} of {source.folder.path} acts alike under all "
            "weights; give a run of agent=adaptive_madrl or agent=madrl"
        )
    return dict(policies)


def exact_planner(problem: Problem) -> Agent | None:
    """None where dynamic programming does not apply."""
    if OptimalSettings().obstacle(problem.home):
        return None
    from smarthome.agents.planning.optimal import Optimal  # brings in numba

    return Optimal(OptimalSettings(), with_given_weights(problem))


def outcomes(agent: Agent, problem: Problem, episodes: Episodes) -> Array:
    """[episodes, channels]: the unweighted rewards, when each episode's tastes are its weights."""
    table = score(agent, with_given_weights(problem), episodes).episodes
    return table[[f"reward.{channel}" for channel in problem.home.channels]].to_numpy()
