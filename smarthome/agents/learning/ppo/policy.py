"""The networks that PPO's settings ask for, and one seed's policy on them."""

from torch import Tensor

from smarthome.agents.base import Problem
from smarthome.agents.learning.base import Policy, Tensors
from smarthome.agents.learning.ppo.kinds import KindActorCritic
from smarthome.agents.learning.ppo.network import ActorCritic
from smarthome.agents.learning.ppo.settings import PpoSettings


def actor_critic(settings: PpoSettings, problem: Problem, seeds: int, device: str) -> ActorCritic:
    build = KindActorCritic if settings.network.heads == "kind" else ActorCritic
    return build(settings, problem, seeds, device)


class PpoPolicy(Policy):
    """Takes each head's most likely action."""

    def __init__(self, settings: PpoSettings, problem: Problem, networks: Tensors) -> None:
        super().__init__()
        self.network = actor_critic(settings, problem, 1, "cpu")
        self.network.load(networks)
        self.uses_weights = settings.network.preferences_input
        self.gives_powers = bool(self.network.heads.dispatch) and any(problem.home.continuous)

    def forward(self, observation: Tensor, legal: Tensor, weights: Tensor) -> Tensor:
        return self.outputs(observation, legal, weights)[0]

    def outputs(self, observation: Tensor, legal: Tensor, weights: Tensor) -> tuple[Tensor, ...]:
        _, decision = self.network.decide(observation[None], legal[None], weights[None])
        if self.gives_powers and decision.dispatched:
            return decision.settings, decision.dispatched.power_kw
        return (decision.settings,)
