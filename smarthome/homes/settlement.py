"""What a span leaves stored at its end, valued against its start, outside the physics."""

import numpy as np

from smarthome.homes.appliances.base import LOCAL_MINUTE, Now, State
from smarthome.homes.clock import Clock
from smarthome.homes.derived import IMPORT_PRICE, appliance_rate
from smarthome.homes.episodes import Episodes
from smarthome.homes.home import HOME, Home
from smarthome.schema import Array


def mean_conditions(clock: Clock, signals: dict[str, Array]) -> Now:
    """The mean of signals [steps, homes], as if they were those of one step."""
    means = {name: values.mean(0) for name, values in signals.items()}
    return Now(clock, 0, clock.hour(0), means | {LOCAL_MINUTE: signals[LOCAL_MINUTE][0]})


class StoredEnergy:
    """At the span's mean import price, and with efficiencies as in its mean weather."""

    def __init__(self, home: Home, episodes: Episodes) -> None:
        self._home, self._starts, clock = home, episodes.starts, episodes.clock
        scored = {name: values[: clock.steps] for name, values in episodes.signals.items()}
        self.now = mean_conditions(clock, scored)

    def credit(self, rewards: Array, states: dict[str, State]) -> Array:
        """Add it to the `energy` rewards [channels, homes]. Returns what it adds to the bill."""
        home, signals = self._home, self.now.signals
        total_kwh = np.zeros(rewards.shape[1])
        for name, appliance in home.appliances.items():
            before, after = (appliance.held_kwh(s[name], self.now) for s in (self._starts, states))
            payer = HOME if home.tariff.billing == "net" else name
            rewards[home.channel_index[payer, "energy"]] -= (before - after) * appliance_rate(
                home, signals
            )
            total_kwh += before - after
        return total_kwh * signals.get(IMPORT_PRICE, 0.0)
