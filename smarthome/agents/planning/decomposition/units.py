"""What is planned as one: an appliance, or the heaters and coolers that share a zone."""

from collections.abc import Iterable, Mapping

import numpy as np

from smarthome.homes.appliances.base import Appliance, Now, Outcome, State, is_continuous
from smarthome.homes.home import HOME, Home
from smarthome.homes.sharing import SharedZone
from smarthome.schema import Array

IDLE, BY_SETTING = np.zeros((), int), np.full((), np.nan)


class PlannedUnit:
    def __init__(self, home: Home, appliance: Appliance, names: Iterable[str]) -> None:
        self.home, self.appliance = home, appliance
        self.columns = {name: list(home.appliances).index(name) for name in names}
        self.continuous = is_continuous(appliance)
        self.is_on_grid = all(home.appliances[name].grid_is_whole for name in self.columns)

    def spread(self, count: int) -> Array:
        """Its settings, or at least so many powers, of which one is 0."""
        if not is_continuous(self.appliance):
            return np.arange(self.appliance.setting_count)
        count = 1 + (count - 1) * self.appliance.fineness(self.home.clock)
        least_kw, most_kw = self.appliance.power_limits_kw()
        if not least_kw < 0 < most_kw:
            return np.linspace(least_kw, most_kw, count)
        shares = np.linspace(-1, 1, count)
        return shares * np.where(shares < 0, -least_kw, most_kw)

    def asking_for(self, drawn_kw: Array, asked_kw: Array) -> Array:
        assert is_continuous(self.appliance)
        return self.appliance.asking_for(drawn_kw, asked_kw)

    def drawn_kw(self, asked_kw: Array) -> Array:
        """If nothing limits it. A negative power is delivered, or else drawn to cool."""
        drawn_kw = np.abs(asked_kw)
        return np.where(self.asking_for(drawn_kw, asked_kw) == asked_kw, drawn_kw, asked_kw)

    def channel_matrix(self) -> Array:
        """From the home's weights to those of its objectives, a spare, and its energy's."""
        home = self.home
        matrix = np.zeros((len(home.channels), len(self.appliance.objectives) + 2))
        for name in self.columns:
            own, payer = home.own_channels[name], HOME if home.tariff.billing == "net" else name
            matrix[own, range(len(own))] += 1 / len(self.columns)
            matrix[home.channel_index[payer, "energy"], -1] += 1 / len(self.columns)
        return matrix

    def turning_steps(self) -> set[int]:
        members = (self.home.appliances[name] for name in self.columns)
        return {int(step) for it in members for step in it.turning_steps(self.home.clock)}

    def state_in(self, states: Mapping[str, State]) -> State:
        return states[next(iter(self.columns))]

    def requests(self, state: State, asked: Array, now: Now) -> dict[str, tuple[Array, Array]]:
        """Each member's setting and power, as in an `Action`, when it is asked for this."""
        request = (IDLE, asked) if self.continuous else (asked, BY_SETTING)
        return dict.fromkeys(self.columns, request)

    def menu(self, name: str, rest_kw: Array) -> Array:
        """[settings, homes or 1]: a member's settings, or the powers that they ask for."""
        member = self.home.appliances[name]
        settings = np.arange(member.setting_count)[:, None]
        return member.requested_kw(settings, rest_kw) if is_continuous(member) else settings

    def under_each(
        self, name: str, actions: Array, states: Mapping[str, State], asked: Array, now: Now,
        chance: Mapping[str, Array],
    ) -> Outcome:  # fmt: skip
        """[actions, homes] of one member, while any others do their part of what was asked."""
        member = self.home.appliances[name]
        if is_continuous(member):
            return member.step_kw(states[name], actions, now, chance)
        return member.step(states[name], actions.astype(int), now, chance)


class PlannedZone(PlannedUnit):
    appliance: SharedZone

    def state_in(self, states: Mapping[str, State]) -> State:
        return self.appliance.state_of(states)

    def requests(self, state: State, asked: Array, now: Now) -> dict[str, tuple[Array, Array]]:
        return self.appliance.split(state, asked, now)

    def under_each(
        self, name: str, actions: Array, states: Mapping[str, State], asked: Array, now: Now,
        chance: Mapping[str, Array],
    ) -> Outcome:  # fmt: skip
        state, alone = self.state_in(states), {}
        for other, (setting, power_kw) in self.requests(state, asked, now).items():
            member = self.home.appliances[other]
            if other == name:
                alone[name] = super().under_each(name, actions, states, asked, now, chance)
            elif is_continuous(member):
                alone[other] = member.step_kw(states[other], power_kw, now, chance)
            else:
                alone[other] = member.step(states[other], setting, now, chance)
        outcomes = self.appliance.together(state, alone, now)
        kwh, comfort = np.zeros(()), np.zeros(())
        for outcome in outcomes.values():
            kwh, comfort = kwh + outcome.kwh, comfort + outcome.rewards[0]
        return Outcome(
            self.state_in({key: it.state for key, it in outcomes.items()}), kwh, (comfort,)
        )


def units_of(home: Home) -> list[PlannedUnit]:
    """In the order of a sweep: the discrete ones, the continuous ones, and then the stores."""
    units: list[PlannedUnit] = [PlannedZone(home, it, it.members) for it in home.shared_zones]
    shared = {name for unit in units for name in unit.columns}
    units += [
        PlannedUnit(home, it, [name]) for name, it in home.appliances.items() if name not in shared
    ]
    return sorted(units, key=lambda it: (it.appliance.stores_energy, it.continuous))
