"""A head start for the setting that each appliance's rule would take.

Most settings differ in value by less than an advisor's error, which would then decide. With a
margin, an appliance leaves its rule only for a clear gain. What idling would lose at once is added
to the margin, and that holds in states never trained on too.
"""

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Problem
from smarthome.agents.learning.dqn.layout import Advisors
from smarthome.agents.learning.dqn.settings import QSettings
from smarthome.homes.observation import RULE_SENSOR, URGENCY_SENSOR


class RulePrior:
    """Each appliance's first advisor, which is for its comfort, speaks for the rule."""

    def __init__(
        self, settings: QSettings, problem: Problem, advisors: Advisors, device: str
    ) -> None:
        read = [problem.observer.names.index(name) for name in _sensors(advisors)]
        self.width, self._read = len(read), torch.tensor(read, device=device)
        self._scale = settings.scale_for(problem)
        margin_kwh = (settings.rule_margin_kw or 0.0) * problem.home.clock.step_hours
        self._margin = margin_kwh * problem.usual_reward
        first = np.unique(advisors.actor_of, return_index=True)[1]
        self._first_advisors = torch.tensor(first, device=device)
        self._settings = torch.arange(max(advisors.action_counts), device=device).float()

    @staticmethod
    def applies(settings: QSettings, problem: Problem, advisors: Advisors) -> bool:
        is_observed = set(_sensors(advisors)).issubset(problem.observer.names)
        return is_observed and settings.rule_margin_kw is not None

    def columns(self, observation: Tensor, comfort_weights: Tensor | float) -> Tensor:
        """[seeds, batch, width]: each rule's setting, then its head start in scaled rewards."""
        settings, urgencies = observation.index_select(-1, self._read).chunk(2, -1)
        return torch.cat([settings, (urgencies + self._margin) * comfort_weights * self._scale], -1)

    def added(self, values: Tensor, columns: Tensor) -> Tensor:
        """To values [seeds, advisors, batch, actions]."""
        settings, starts = columns.mT.unsqueeze(-1).chunk(2, 1)
        return values.index_add(1, self._first_advisors, (settings == self._settings) * starts)

    def shaken(self, values: Tensor, gumbel: Tensor) -> Tensor:
        """Noise [seeds, actors, batch, actions] makes the vote a softmax, at the margin's scale.

        Near ties are then tried often. Uniform draws would keep setting new peaks of demand.
        """
        return values.index_add(1, self._first_advisors, gumbel, alpha=self._margin * self._scale)


def _sensors(advisors: Advisors) -> list[str]:
    return [f"{name}.{key}" for key in (RULE_SENSOR, URGENCY_SENSOR) for name in advisors.actors]
