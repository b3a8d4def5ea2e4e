"""Which network reads which inputs and speaks for which advisors, by name.

A trunk is one network. Its inputs and outputs keep their names as a home grows, which is what
lets a larger home take over what was learned.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from smarthome.agents.learning.dqn.advisors import Advisors
from smarthome.errors import SmarthomeError, suggest
from smarthome.homes.home import HOME, Home
from smarthome.homes.observation import Observer
from smarthome.schema import Array
from smarthome.weights.foresight import Foresight, presence_sensors

if TYPE_CHECKING:
    from smarthome.agents.learning.dqn.settings import QSettings

HOURS = 24


class Layout:
    """`columns` is all that a trunk could read: sensors, then clock hours, then preferences."""

    def __init__(self, settings: "QSettings", home: Home) -> None:
        network, observer = settings.network, Observer(home)
        self.advisors = advisors = Advisors(home, settings.advisors)
        self.foresight = Foresight(home, observer.names, network.foresight_hours)
        self._home, self.features = home, observer.names
        self.hour_column = None
        if network.one_hot_hour and "hour" in observer.names:
            self.hour_column = observer.names.index("hour")
        self._clock = [f"hour.{hour}" for hour in range(HOURS) if self.hour_column is not None]
        self._preferences = {
            f"{advisors.actors[actor]}: {home.channels[channel]} {when}": advisors.actors[actor]
            for when in self.foresight.names * network.preferences_input
            for actor, channel in zip(advisors.claim_actor, advisors.claim_channel, strict=True)
        }
        self.columns = [*self.features, *self._clock, *self._preferences]

        self.heads: dict[str, list[str]] = {}  # trunk -> advisors
        for name, actor in zip(advisors.names, advisors.actor_of, strict=True):
            shared = HOME if network.trunk_for_each == "home" else advisors.actors[actor]
            self.heads.setdefault(shared if network.shared_trunk else name, []).append(name)
        self._check(settings.sees, observer.sensors)
        by_appliance = network.shared_trunk and network.trunk_for_each == "appliance"
        self.inputs = {name: self._inputs(name, settings.sees, by_appliance) for name in self.heads}
        self.widest = max(map(len, self.inputs.values()))

    def picks(self) -> Array | None:
        """[trunks, inputs]: the columns read, padded with one past the last. None for all."""
        if all(inputs == self.columns for inputs in self.inputs.values()):
            return None
        place = {name: index for index, name in enumerate(self.columns)}
        picks = np.full((len(self.inputs), self.widest), len(place))
        for row, inputs in zip(picks, self.inputs.values(), strict=True):
            row[: len(inputs)] = [place[name] for name in inputs]
        return picks

    def _inputs(
        self, trunk: str, sees: dict[str, tuple[str, ...]], by_appliance: bool
    ) -> list[str]:
        actor = trunk.partition(".")[0]
        names = [*self.features, *self._clock]
        if (visible := sees.get(trunk, sees.get(actor))) is not None:
            names = [name for name in names if {name, name.rpartition(".")[0]} & {*visible}]
        elif by_appliance and actor != HOME:
            # Leaving out the other appliances keeps a trunk's size apart from the home's.
            others, presence = self._home.appliances.keys() - {actor}, presence_sensors(self._home)
            names = [n for n in names if n.partition(".")[0] not in others or n in presence]
        return names + [name for name, owner in self._preferences.items() if actor in (owner, HOME)]

    def _check(self, sees: dict[str, tuple[str, ...]], sensors: Iterable[str]) -> None:
        limitable = dict.fromkeys([*self.heads, *(name.partition(".")[0] for name in self.heads)])
        for name, visible in sees.items():
            if name not in limitable and name in (*self.advisors.names, *self.advisors.actors):
                raise SmarthomeError(
                    f"agent.sees limits '{name}', which shares a network with other advisors; "
                    f"name {' or '.join(self.heads)}, or set agent.network.shared_trunk=false"
                )
            if name not in limitable:
                raise SmarthomeError(f"agent.sees has '{name}'. {suggest(name, limitable)}")
            if not visible:
                raise SmarthomeError(f"agent.sees gives '{name}' nothing to see; name a sensor")
            for sensor in (sensor for sensor in visible if sensor not in sensors):
                raise SmarthomeError(f"agent.sees has '{sensor}'. {suggest(sensor, sensors)}")
