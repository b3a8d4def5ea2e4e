"""The rewards that the advisors learn from, step by step through a round."""

import numpy as np

from smarthome.agents.base import Problem
from smarthome.agents.learning.credit import MarginalBill, StoredWorth, cheap_prices
from smarthome.agents.learning.dqn.layout import Advisors
from smarthome.agents.learning.dqn.settings import QSettings
from smarthome.homes.home import Home
from smarthome.homes.simulator import Simulator, Transition
from smarthome.schema import Array


def is_shaped(settings: QSettings, home: Home) -> bool:
    return settings.shaping and home.clock.carries_over


class Claims:
    def __init__(
        self, settings: QSettings, problem: Problem, advisors: Advisors, simulator: Simulator
    ) -> None:
        self._advisors, self._simulator = advisors, simulator
        home, episodes = simulator.home, simulator.episodes
        is_marginal = settings.credit == "marginal" and advisors.has_shares
        self._bill = MarginalBill(home, episodes) if is_marginal else None
        self._worth = None
        if is_shaped(settings, home):
            # A worth that hangs on what an advisor cannot see would pay it to go round in circles.
            self._worth = StoredWorth(home, episodes, cheap_prices(home, episodes.signals).mean(0))
            self._cents = self._worth.cents(simulator.states)
            owners = np.arange(len(home.appliances))[:, None] * (advisors.joint is None)
            channels = np.array(self._worth.channels)[:, None]
            self._claim_of = (owners == advisors.claim_actor) & (channels == advisors.claim_channel)

    def of(self, transition: Transition, weights: Array, next_weights: Array) -> Array:
        """[homes, claims] of the step just taken. Shaped ones are weighted; others are not."""
        advisors = self._advisors
        if self._bill:
            effects = self._bill.rewards(self._simulator.now.step - 1, transition)
            claims = advisors.marginal_claims(transition, effects)
        else:
            claims = advisors.claims(transition)
        if not self._worth:
            return claims
        before, self._cents = self._cents, self._worth.cents(self._simulator.states)
        channels = self._worth.channels
        gained = self._cents * next_weights[:, channels] - before * weights[:, channels]
        return claims * weights[:, advisors.claim_channel] + gained @ self._claim_of
