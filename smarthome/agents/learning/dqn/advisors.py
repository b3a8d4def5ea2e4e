"""Who decides what, and who advises on which rewards.

An actor picks one action: an appliance's setting, or the whole home's joint action. Each advisor
values the actions of one actor.
"""

import numpy as np

from smarthome.homes.home import HOME, Home
from smarthome.homes.observation import joint_settings
from smarthome.homes.simulator import Transition
from smarthome.schema import Array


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
        self._has_shares = bool(self._is_share.any())
        if one_for_each == "objective":
            self.actor_of = self.claim_actor
            self.names = [f"{actors[a]}.{home.channels[c].objective}" for a, c in claims]
        else:
            self.actor_of = np.arange(len(actors))
            self.names = actors

    def claims(self, transition: Transition) -> Array:
        """[homes, claims], unweighted. The home's costs are shared out by energy drawn."""
        if not self._has_shares:
            return transition.rewards
        net_kwh = transition.net_kwh[:, None]
        shares = transition.kwh / np.where(np.abs(net_kwh) > 1e-9, net_kwh, np.inf)
        portions = np.where(self._is_share, shares[:, self.claim_actor], 1.0)
        return transition.rewards[:, self.claim_channel] * portions

    def settings(self, actions: Array) -> Array:
        """[homes, actors] -> [homes, appliances]."""
        return actions if self.joint is None else self.joint[actions[:, 0]]


def padded_groups(group_of: Array) -> tuple[Array, Array]:
    """Sorted members as a table [groups, largest group], and which of its entries are real."""
    sizes = np.bincount(group_of)
    places = np.arange(sizes.max())
    real = places < sizes[:, None]
    return np.where(real, (sizes.cumsum() - sizes)[:, None] + places, 0), real
