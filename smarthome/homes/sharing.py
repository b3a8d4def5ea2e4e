"""Which heaters and coolers share a zone, and how they move it together."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from smarthome.errors import SmarthomeError, suggest
from smarthome.homes.appliances.base import (
    MENU_SETTINGS,
    Appliance,
    Chance,
    Grid,
    Modulating,
    Now,
    Outcome,
    State,
    is_continuous,
    owner_of,
)
from smarthome.homes.appliances.conditioner import Conditioner, fineness_of, sharing
from smarthome.homes.appliances.room import Room
from smarthome.homes.appliances.thermostat import HOUSE_KEYS, Thermostatic
from smarthome.homes.clock import Clock
from smarthome.homes.zone import Zone
from smarthome.schema import Array


def placed_in_zones(
    appliances: Mapping[str, Appliance], zones: Mapping[str, Zone], clock: Clock
) -> dict[str, Appliance]:
    """The appliances, with each heater and cooler given its room and its duty there."""
    placed = dict(appliances)
    conditioners = {name: it for name, it in appliances.items() if isinstance(it, Conditioner)}
    for label, members in _grouped(conditioners, zones).items():
        try:
            zone = _zone_of(label, members, zones)
            placed |= zip(members, sharing(list(members.values()), zone, clock), strict=True)
        except SmarthomeError as error:
            raise SmarthomeError(f"env.appliances.{' and '.join(members)}: {error}") from None
    return placed


def _grouped(
    conditioners: dict[str, Conditioner], zones: Mapping[str, Zone]
) -> dict[object, dict[str, Conditioner]]:
    """By a zone's name; else by the house that each describes; else in the home's one house."""
    members = conditioners.values()
    described = [tuple(it.house.items()) for it in members if _has_house(it) and not it.zone]
    named = [it.zone for it in members if it.zone]
    houses: list[object] = [*dict.fromkeys(zones or described or named)]
    groups: dict[object, dict[str, Conditioner]] = {}
    for name, it in conditioners.items():
        label: object
        if it.zone is not None:
            label = it.zone
        elif _has_own_physics(it):
            label = (name,)
        elif _has_house(it):
            label = tuple(it.house.items())
        elif len(houses) == 1:
            label = houses[0]
        elif not isinstance(it, Thermostatic):  # it has a house of its own by default
            label = it.own_room().zone
        elif houses:
            raise SmarthomeError(
                f"env.appliances.{name}: the home has several zones; name its zone"
            )
        else:
            label = None
        groups.setdefault(label, {})[name] = it
    return groups


def _has_house(member: Conditioner) -> bool:
    return len(member.house) == len(HOUSE_KEYS)


def _has_own_physics(member: Conditioner) -> bool:
    return not owner_of(member, "step", "step_kw").__module__.startswith("smarthome.")


def _zone_of(
    label: object, members: dict[str, Conditioner], zones: Mapping[str, Zone]
) -> Zone | None:
    """What the members state replaces the zone's own values. None leaves one in its own room."""
    stated: dict[str, float] = {}
    for name, member in members.items():
        if len(members) > 1 and _has_own_physics(member):
            raise SmarthomeError(f"{name} has a step of its own, so it cannot share a zone")
        for key, value in member.house.items():
            if stated.setdefault(key, value) != value:
                raise SmarthomeError(
                    f"they share a zone but differ in {key}; state it once, or give each a zone"
                )
    if isinstance(label, str) and label in zones:
        return replace(zones[label], **stated)
    if isinstance(label, str) and zones and len(stated) < len(HOUSE_KEYS):
        raise SmarthomeError(f"zone={label} is not one of env.zones. {suggest(label, zones)}")
    if len(members) == 1:
        return None
    if len(stated) == len(HOUSE_KEYS):
        return Zone(**stated)
    return next(iter(members.values())).own_room().zone


def shared_zones(appliances: Mapping[str, Appliance]) -> tuple["SharedZone", ...]:
    rooms: dict[Room, dict[str, Conditioner]] = {}
    for name, it in appliances.items():
        if isinstance(it, Conditioner) and it.room.members > 1:
            rooms.setdefault(it.room, {})[name] = it
    return tuple(
        SharedZone(dict(sorted(members.items(), key=lambda entry: len(entry[1].duty.before))))
        for members in rooms.values()
    )


@dataclass(frozen=True, eq=False)
class SharedZone(Modulating):
    """The members of a zone as one appliance, with one level and one signed power.

    A positive power heats and a negative one cools. It goes to the most efficient member first,
    and a member with fixed settings takes the nearest that is legal. Its one reward is the sum of
    the members' comfort. Its state is the zone's, with `MEMBER.KEY` for what is a member's own.
    """

    members: dict[str, Conditioner]  # the most efficient first

    needs_weather: ClassVar[bool] = True
    conditions_rooms: ClassVar[bool] = True

    @cached_property
    def room(self) -> Room:
        return self._first.room

    @property
    def _first(self) -> Conditioner:
        return next(iter(self.members.values()))

    def agreed(self, states: Mapping[str, State], clock: Clock) -> dict[str, State]:
        """First states in which the zone starts as the member that says so has it, or a heater."""
        members = self.members
        lead = max(members, key=lambda name: (members[name].states_start, members[name].serves[0]))
        indoor = states[lead][self.room.key]
        return {name: states[name] | it.first_state(indoor, clock) for name, it in members.items()}

    def together(self, state: State, alone: Mapping[str, Outcome], now: Now) -> dict[str, Outcome]:
        """The members' outcomes, from those of each acting alone: their effects add up."""
        idle = self.room.after(state, 0.0, now)
        after = idle | {
            key: sum((it.state[key] - idle[key] for it in alone.values()), idle[key])
            for key in self.room.keys
        }
        outcomes = {}
        for name, member in self.members.items():
            its_state, comfort = member.judged(after, now)
            outcomes[name] = Outcome(alone[name].state | its_state, alone[name].kwh, (comfort,))
        return outcomes

    def state_of(self, states: Mapping[str, State]) -> State:
        """Its own state, from the home's."""
        first = states[next(iter(self.members))]
        own = {f"{name}.{key}": states[name][key] for name, key in self._own_keys}
        return {key: first[key] for key in first if key not in dict(self._own_keys).values()} | own

    def split(self, state: State, power_kw: Array, now: Now) -> dict[str, tuple[Array, Array]]:
        """Each member's setting and power, as in an `Action`: NaN if the setting applies."""
        left_kw, cooling, parts = np.abs(power_kw), np.less(power_kw, 0), {}
        for name, it in self.members.items():
            outdoor_c = now.signals["outdoor_c"]
            most_kw = [it.most_kw(outdoor_c, side) * it.serves[side] for side in (False, True)]
            drawn_kw = np.minimum(left_kw, np.where(cooling, most_kw[1], most_kw[0]))
            if is_continuous(it):
                parts[name] = np.zeros(drawn_kw.shape, int), it.asking_for(drawn_kw, power_kw)
            else:
                menu_kw = np.array(it.settings_kw())
                setting = np.rint(drawn_kw / menu_kw[1]).astype(int)
                if (legal := it.legal(self._state_for(name, state), now)) is not None:
                    setting = setting * legal[..., 1]
                parts[name], drawn_kw = (setting, np.full(setting.shape, np.nan)), menu_kw[setting]
            left_kw = np.maximum(left_kw - drawn_kw, 0.0)
        return parts

    def step_kw(self, state: State, power_kw: Array, now: Now, chance: Chance) -> Outcome:
        alone = {}
        for name, (setting, its_kw) in self.split(state, power_kw, now).items():
            it, its_state = self.members[name], self._state_for(name, state)
            alone[name] = (
                it.step_kw(its_state, its_kw, now, {})
                if is_continuous(it)
                else it.step(its_state, setting, now, {})
            )
        outcomes = self.together(state, alone, now)
        return Outcome(
            self.state_of({name: it.state for name, it in outcomes.items()}),
            _total(it.kwh for it in outcomes.values()),
            (_total(it.rewards[0] for it in outcomes.values()),),
        )

    @cached_property
    def _own_keys(self) -> list[tuple[str, str]]:
        grids = {name: it.grid(Clock(), 8) for name, it in self.members.items()}
        return [(name, grid.mode) for name, grid in grids.items() if grid and grid.mode]

    def _state_for(self, member: str, state: State) -> State:
        return state | {
            key: state[f"{name}.{key}"] for name, key in self._own_keys if name == member
        }

    @property
    def takes_any_power(self) -> bool:
        return True

    @cached_property
    def menu_kw(self) -> Array:
        least_kw, most_kw = self.power_limits_kw()
        shares = np.linspace(0, 1, MENU_SETTINGS)[1:]
        return np.concatenate(
            [[0.0], *(end_kw * shares for end_kw in (most_kw, least_kw) if end_kw)]
        )

    @property
    def setting_count(self) -> int:
        return len(self.menu_kw)

    def power_limits_kw(self) -> tuple[float, float]:
        heating_kw, cooling_kw = (
            sum(max(it.settings_kw() or ()) for it in self.members.values() if it.serves[side])
            for side in (False, True)
        )
        return -cooling_kw, heating_kw

    def requested_kw(self, setting: Array, rest_kw: Array | float) -> Array:
        return self.menu_kw[setting]

    def asking_for(self, drawn_kw: Array, asked_kw: Array) -> Array:
        return np.copysign(drawn_kw, asked_kw)

    def start(self, rng: np.random.Generator, homes: int, clock: Clock) -> tuple[State, Chance]:
        states = {name: it.start(rng, homes, clock)[0] for name, it in self.members.items()}
        return self.state_of(self.agreed(states, clock)), {}

    def rule(self, state: State, now: Now, net_kw: Array) -> Array:
        return np.abs(self.rule_kw(state, now, net_kw)[..., None] - self.menu_kw).argmin(-1)

    def rule_kw(self, state: State, now: Now, net_kw: Array) -> Array:
        return _total(
            it.thermostat_kw(*it.heading(state, now), now) * (1 if it.serves[0] else -1)
            for it in self.members.values()
        )

    def held_kwh(self, state: State, now: Now) -> Array:
        return _total(it.held_kwh(state, now) for it in self.members.values())

    def sensors(self) -> dict[str, tuple[float, float]]:
        return {}

    def fineness(self, clock: Clock) -> int:
        return fineness_of(self.members.values(), clock)

    def turning_steps(self, clock: Clock) -> set[int]:
        return {step for it in self.members.values() for step in it.turning_steps(clock)}

    def grid(self, clock: Clock, points: int) -> Grid:
        """With the mode of the first member that has one."""
        grids = {name: it.grid(clock, points) for name, it in self.members.items()}
        name, key = next(iter(self._own_keys), (next(iter(grids)), None))
        grid = grids[name]
        assert grid is not None
        return grid._replace(mode=key and f"{name}.{key}")


def _total(parts: Iterable[Array | float]) -> Array:
    return np.asarray(sum(parts))


def zone_notes(appliances: Mapping[str, Appliance]) -> list[str]:
    """Who shares a zone, wherever the home's file leaves that to be inferred."""
    rooms: dict[Room, list[str]] = {}
    conditioners = {name: it for name, it in appliances.items() if isinstance(it, Conditioner)}
    for name, it in conditioners.items():
        rooms.setdefault(it.room, []).append(name)
    if len(conditioners) < 2 or all(it.zone for it in conditioners.values()):
        return []
    listed = "; ".join(" with ".join(names) for names in rooms.values())
    return [f"thermal zones: {listed}. Each appliance's `zone` changes that"]
