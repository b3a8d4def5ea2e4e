"""The weights that a schedule has in store, since the present ones do not tell.

A home that will soon be empty should be heated now if energy then weighs more. Under the same
weights held for ever, it should not.
"""

from collections.abc import Sequence

import numpy as np

from smarthome.homes.home import Home
from smarthome.schema import Array
from smarthome.weights.base import Schedule, Situation


def presence_sensors(home: Home) -> list[str]:
    return [f"{name}.present" for name, it in home.appliances.items() if "present" in it.sensors()]


class Foresight:
    """Asks a schedule about later hours, and about the owner leaving or coming home.

    Later hours and prices are read from the observation, so a saved policy can do the same.
    """

    def __init__(self, home: Home, features: Sequence[str], hours: Sequence[int]) -> None:
        self._home = home
        self._hours = hours
        self._hour_column = features.index("hour") if "hour" in features else None
        self._price_columns = [i for i, name in enumerate(features) if name.startswith("price.")]
        self._asks_presence = bool(hours and presence_sensors(home))
        self.names = ["now", *(f"in_{ahead}_h" for ahead in hours)]
        self.names += ["presence_changed"] * self._asks_presence

    def __call__(self, schedule: Schedule, now: Situation, observation: Array) -> Array:
        """[homes, names × channels], the present weights first."""
        situations = [now, *(self._later(now, observation, ahead) for ahead in self._hours)]
        if self._asks_presence:
            situations.append(now if now.away is None else now._replace(away=~now.away))
        weights = np.empty((len(observation), len(situations), len(self._home.channels)))
        for index, situation in enumerate(situations):
            weights[:, index] = schedule(situation)
        return weights.reshape(len(observation), -1)

    def _later(self, situation: Situation, observation: Array, ahead: int) -> Situation:
        if self._price_columns:
            known = self._price_columns[: self._home.clock.steps_in(ahead) + 1]
            situation = situation._replace(price=observation[:, known[-1]].astype(float))
        if self._hour_column is None:
            return situation
        hour = (np.rint(observation[:, self._hour_column] * 60.0) / 60 + ahead) % 24
        metered = np.zeros(len(hour), dtype=bool)
        for contract in self._home.contracts.values():
            metered |= (hour - contract.start_hour) % 24 < contract.length_hours
        return situation._replace(hour=hour, metered=metered)
