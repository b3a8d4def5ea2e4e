"""Comfort that an option loses at once counts against it, whatever the network has learned.

Training seldom meets an empty tank in a price spike, and a network may say anything there.
"""

from itertools import product

import numpy as np
from torch import Tensor

from smarthome.agents.base import Problem
from smarthome.agents.learning.base import as_floats
from smarthome.agents.learning.credit import energy_channels
from smarthome.agents.learning.ppo.dispatch import Turn
from smarthome.weights.base import Situation

LOGIT = 3.0  # for a loss that is worth a step of full power at the usual price
BEYOND_DOUBT, LOGIT_BEYOND_DOUBT = 1.0, 50.0  # no saving is worth more steps at the present price
MOST_LOGIT = 1000.0


class ComfortGuard:
    """It weakens as comfort's weight falls below energy's."""

    def __init__(self, problem: Problem, reads_weights: bool, device: str) -> None:
        home = problem.home
        self._energy = energy_channels(home)
        self._comfort = [rows[0] if len(rows) else 0 for rows in home.own_channels.values()]
        self._steep = 0.0 if home.contracts else LOGIT_BEYOND_DOUBT  # a contract may be worth more
        self._least_shares: Tensor | None = None
        if not reads_weights:
            hour, metered, away = np.array(list(product(range(24), (0, 1), (0, 1)))).T
            prices, tastes = np.full(len(hour), problem.mean_price), np.ones(len(home.channels))
            is_metered = (metered > 0) & bool(home.contracts)
            weights = problem.schedule(Situation(hour, is_metered, away > 0, prices, tastes))
            self._least_shares = (
                self.shares(as_floats(np.atleast_2d(weights))).amin(0, True).to(device)
            )

    def shares(self, weights: Tensor) -> Tensor:
        """[homes or 1, appliances], from weights [homes, channels]."""
        if self._least_shares is not None:
            return self._least_shares
        return (weights[:, self._comfort] / weights[:, self._energy].clamp(min=1e-9)).clamp(max=1)

    def logits(self, turn: Turn, share: Tensor) -> Tensor:
        loss = turn.lost_kw * share / turn.full_kw
        beyond = (loss / turn.dearness.clamp(min=1) - BEYOND_DOUBT).clamp(min=0)
        return -(LOGIT * loss + self._steep * beyond).clamp(max=MOST_LOGIT)
