"""Who decides what, who advises on which rewards, and which network reads which inputs.

An actor picks one action: an appliance's setting, or the whole home's joint action. Each advisor
values the actions of one actor. A trunk is one network, with a head for each of its advisors. Its
inputs and outputs keep their names as a home grows, so a larger home can take over what it learned.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Le

from smarthome.errors import SmarthomeError, suggest
from smarthome.homes.home import HOME, Home
from smarthome.homes.observation import WEATHER_SENSORS, Observer, joint_settings
from smarthome.homes.simulator import Transition
from smarthome.schema import Array, HiddenSizes, Settings
from smarthome.weights.foresight import Foresight, presence_sensors

HOURS = 24


@dataclass(frozen=True, kw_only=True)
class QNetworkSettings(Settings):
    hidden: HiddenSizes
    form: Literal["per_action", "state_action"]  # one output for each action, or one in all
    shared_trunk: bool  # one network with a head for each advisor
    dueling: bool
    scale_inputs: bool
    trunk_for_each: Literal["home", "appliance"] = "home"  # when it is shared
    activation: Literal["relu", "silu"] = "relu"
    one_hot_hour: bool = False
    preferences_input: bool = False
    foresight_hours: tuple[Annotated[int, Ge(1), Le(23)], ...] = ()  # weights to come, as inputs

    def __post_init__(self) -> None:
        if self.form == "state_action" and (self.shared_trunk or self.dueling):
            raise SmarthomeError("shared_trunk and dueling need form=per_action")
        if self.foresight_hours and not self.preferences_input:
            raise SmarthomeError("foresight_hours needs preferences_input=true; or set it to []")


class Advisors:
    """A claim is a channel as one actor sees it: its own, or its share of one of the home's."""

    def __init__(self, home: Home, one_for_each: str) -> None:
        self.joint = joint_settings(home.setting_counts) if one_for_each == "home" else None
        self.action_counts = home.setting_counts if self.joint is None else (len(self.joint),)
        self.actors = actors = list(home.appliances) if self.joint is None else [HOME]
        claims = [
            (actor, index)
            for actor, name in enumerate(actors)
            for index, channel in enumerate(home.channels)
            if name == HOME or channel.owner in (name, HOME)
        ]
        self.claim_actor, self.claim_channel = np.array(claims).T
        self.claims_by_actor = padded_groups(self.claim_actor)
        self._is_share = np.array(
            [self.joint is None and home.channels[index].owner == HOME for _, index in claims]
        )
        self.has_shares = bool(self._is_share.any())
        if one_for_each == "objective":
            self.actor_of = self.claim_actor
            self.names = [f"{actors[a]}.{home.channels[c].objective}" for a, c in claims]
        else:
            self.actor_of = np.arange(len(actors))
            self.names = actors

    def claims(self, transition: Transition) -> Array:
        """[homes, claims], unweighted. The home's costs are shared out by energy drawn."""
        if not self.has_shares:
            return transition.rewards
        net_kwh = transition.net_kwh[:, None]
        shares = transition.kwh / np.where(np.abs(net_kwh) > 1e-9, net_kwh, np.inf)
        portions = np.where(self._is_share, shares[:, self.claim_actor], 1.0)
        return transition.rewards[:, self.claim_channel] * portions

    def marginal_claims(self, transition: Transition, effects: Array) -> Array:
        """Each has its effect [homes, appliances, shared channels] on the home's costs instead."""
        claims = transition.rewards[:, self.claim_channel]
        claims[:, self._is_share] = effects.reshape(len(claims), -1)
        return claims

    def settings(self, actions: Array) -> Array:
        """[homes, actors] -> [homes, appliances]."""
        return actions if self.joint is None else self.joint[actions[:, 0]]


def padded_groups(group_of: Array) -> tuple[Array, Array]:
    """Sorted members as a table [groups, largest group], and which of its entries are real."""
    sizes = np.bincount(group_of)
    places = np.arange(sizes.max())
    real = places < sizes[:, None]
    return np.where(real, (sizes.cumsum() - sizes)[:, None] + places, 0), real


class Layout:
    """`columns` is all that a trunk could read: sensors, then clock hours, then preferences."""

    def __init__(
        self,
        home: Home,
        one_for_each: str,
        network: QNetworkSettings,
        sees: dict[str, tuple[str, ...]],
    ) -> None:
        observer = Observer(home)
        self.advisors = advisors = Advisors(home, one_for_each)
        self.foresight = Foresight(home, observer.names, network.foresight_hours)
        self._home, self.features, self._unread = home, observer.names, observer.unread
        self.hour_column = None
        if network.one_hot_hour and "hour" in observer.names and "time" not in observer.sensors:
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
        self._check(sees, observer.sensors)
        by_appliance = network.shared_trunk and network.trunk_for_each == "appliance"
        self.inputs = {name: self._inputs(name, sees, by_appliance) for name in self.heads}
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
        else:
            names = [name for name in names if name not in self._unread]
        if visible is None and by_appliance and actor != HOME:
            # Leaving out the other appliances keeps a trunk's size apart from the home's.
            others, presence = self._home.appliances.keys() - {actor}, presence_sensors(self._home)
            names = [n for n in names if n.partition(".")[0] not in others or n in presence]
            if self._home.outlook and not self._home.appliances[actor].needs_weather:
                # A new season would upset it.
                names = [name for name in names if name.partition(".")[0] not in WEATHER_SENSORS]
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
