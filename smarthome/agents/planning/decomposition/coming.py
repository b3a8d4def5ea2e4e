"""The forecast that a batch of homes plans on in one step."""

from functools import cached_property

import numpy as np

from smarthome.agents.base import View
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE
from smarthome.schema import Array

FLOWS = ("passive_kw", "solar_kw", "export_room_kw")
BILLED_ON = (*FLOWS, IMPORT_PRICE, EXPORT_PRICE)


class BatchForecast:
    def __init__(self, view: View, most_steps: int, scenarios: int) -> None:
        self._view, self._most_steps, self._count = view, most_steps, scenarios
        self.mean = dict(view.forecast(most_steps))  # [steps, homes]
        self.steps = range(view.now.step, view.now.step + len(next(iter(self.mean.values()))))

    @cached_property
    def scenarios(self) -> dict[str, Array]:
        """The bill's signals that are uncertain: [homes, 1 + scenarios, steps], the mean first."""
        if not self._count:
            return {}
        paths = self._view.forecast(self._most_steps, self._count)
        return {
            name: np.concatenate([self.mean[name][..., None], values], axis=2).transpose(1, 2, 0)
            for name in BILLED_ON
            if name in paths and (values := paths[name]).ndim == 3
            if (values != values[..., :1]).any()
        }

    @cached_property
    def flows(self) -> dict[str, Array]:
        """Those that make up a net load, certain or not: [homes, 1 + scenarios or 1, steps]."""
        known = [name for name in FLOWS if name in self.mean]
        each = (self.scenarios.get(name, self.mean[name].T[:, None]) for name in known)
        return dict(zip(known, np.broadcast_arrays(*each), strict=True))
