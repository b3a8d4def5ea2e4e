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

    def forward(self, observation: Tensor, legal: Tensor, weights: Tensor) -> Tensor:
        network = self.network
        logits = network.outputs(network.actor, network.inputs(observation[None], weights[None]))
        added = network.with_prior(network.heads.action_mask(legal[None]), observation[None])
        return network.heads.settings((logits + added).argmax(-1))
