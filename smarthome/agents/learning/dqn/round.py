"""All that chance and the calendar decide about one round of Q-learning, before it starts."""

from collections.abc import Sequence

import numpy as np

from smarthome.agents.base import Problem, per_step
from smarthome.agents.learning.base import round_rng
from smarthome.agents.learning.dqn.settings import QSettings
from smarthome.homes.episodes import Episodes
from smarthome.homes.home import Home
from smarthome.scenarios.scenario import Scenario
from smarthome.scenarios.variety import Augmentation, usual_augmentation
from smarthome.schema import Array
from smarthome.weights.base import Schedule
from smarthome.weights.variety import Households


class Round:
    """Arrays are [steps, seeds × homes, ...]. `steps` count from the start of training."""

    def __init__(
        self,
        settings: QSettings,
        scenario: Scenario,
        seeds: Sequence[int],
        index: int,
        actors: int,
        has_prior: bool = False,
    ) -> None:
        self._settings, home = settings, scenario.home
        self._rngs = rngs = [round_rng(seed, index) for seed in seeds]
        self._distinct = settings.homes // settings.twins
        self.steps = steps = index * home.clock.steps + np.arange(home.clock.steps)
        varied = (usual_augmentation(scenario) if settings.variety else Augmentation()).applied
        self.episodes = Episodes.concatenate(
            [varied(scenario.draw(rng, self._distinct), rng) for rng in rngs]
        )
        if settings.twins > 1:
            self.episodes = self.episodes.twinned(settings.twins)

        shape = (2, len(steps), settings.homes, actors)
        chances, self.choices = np.concatenate([rng.random(shape) for rng in rngs], axis=2)
        self.epsilon = settings.epsilon.at(steps, has_prior)
        self.explores = explores = chances < self.epsilon[:, None, None]
        self.counts = undisturbed(explores, home) if settings.skip_disturbed else explores[..., :0]

        draws = (len(steps) * settings.updates_per_step, settings.batch_size // settings.twins)
        self.replay_shares = np.stack([rng.random(draws) for rng in rngs], axis=1)
        discounts = step_discounts(settings, home)[:, None, None]
        self.discounts = np.broadcast_to(discounts, (len(steps), len(self.episodes), 1))

    def gumbel(self, actions: int) -> Array:
        """[seeds, actors, homes, actions], for one step."""
        shape = (self.explores.shape[-1], self._settings.homes, actions)
        return np.stack([rng.gumbel(size=shape) for rng in self._rngs])

    def schedule(self, problem: Problem) -> Schedule:
        if (variety := self._settings.variety) is None:
            return problem.schedule
        households = Households(variety, problem.home, problem.schedule, problem.mean_price)
        return households.draw(self._rngs, self._distinct, self._settings.twins)


def learning_rate(settings: QSettings, share_done: Array) -> Array:
    fall = (1 - settings.final_learning_rate_share) * share_done.clip(max=1)
    return settings.learning_rate * (1 - fall)


def step_discounts(settings: QSettings, home: Home) -> Array:
    """What each step of an episode multiplies the next state's value by."""
    discounts = np.full(home.clock.steps, per_step(settings.discount, home.clock))
    if not home.clock.carries_over:  # where time runs on, no day ends anything
        discounts[:: -home.clock.steps_in(24)] *= settings.day_end_discount
    discounts[-1] *= not home.terminates  # a time limit is not the end of the world
    return discounts


def undisturbed(explores: Array, home: Home) -> Array:
    """[steps, homes, actors]. Others' random draws would make a contract look hard to keep."""
    metered = np.array([contract is not None for contract in home.contract_at[: home.clock.steps]])
    others_explore = explores.sum(-1, keepdims=True) > explores
    return ~(others_explore & metered[:, None, None])
