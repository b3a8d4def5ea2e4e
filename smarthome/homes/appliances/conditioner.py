"""What every heater and cooler does to its room, alone or beside others."""

import math
from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, ClassVar, NamedTuple

import numpy as np

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import Appliance, Now, Outcome, State, owner_of
from smarthome.homes.appliances.comfort import Band, ComfortPeriods, band_of
from smarthome.homes.appliances.room import UNCONDITIONED, Room
from smarthome.homes.clock import Clock
from smarthome.homes.zone import Zone
from smarthome.schema import Array

OUTSIDE = "outside_band_c"  # a state where the band varies; negative when it is too cold
USEFUL_SURPLUS_C = 2.0  # beyond a lone set-point; more than this saves nothing
REACH_DEGREES = 5.0  # how far from comfort a program's straight lines follow a squared cost
FAR_DEGREES = 200.0  # from comfort; no house gets there
DESIGN_OUTDOOR_C = (-10.0, 35.0)  # in which a thermostat must still recover from a set-back
USUAL_OUTDOOR_C = (5.0, 30.0)  # for heating, and for cooling
COARSE_REACH_C, MOST_FINENESS = 1.5, 8  # a planner's usual powers serve a step that moves this far
RECOVERY_HOURS = 3.0
SLOWEST_RECOVERY_C_PER_HOUR = 0.25


class Duty(NamedTuple):
    """One member's part in a room. Each pair is for the cold side, then the warm."""

    room: Room
    shares: tuple[float, float]  # of the room's discomfort; over its members they sum to 1
    leads: tuple[bool, bool]  # it reports that side, and its efficiency values what is stored
    before: tuple["Conditioner", ...] = ()  # the members whose thermostats act first
    step_hours: float = 1.0  # for degree-hours


@dataclass(frozen=True, kw_only=True)
class Conditioner(Appliance):
    """Its state holds a copy of its room's, which it steps as if the other members were idle.

    The simulator then adds up what they all did, through `sharing.SharedZone`.
    """

    zone: str | None = None
    schedule: ComfortPeriods = ()

    needs_weather: ClassVar[bool] = True
    conditions_rooms: ClassVar[bool] = True

    @property
    @abstractmethod
    def serves(self) -> tuple[bool, bool]:
        """Whether it heats, and whether it cools."""

    @property
    @abstractmethod
    def house(self) -> dict[str, float]:
        """The parameters of a `Zone` that it states itself."""

    @property
    @abstractmethod
    def own_band_c(self) -> Band: ...

    @property
    @abstractmethod
    def states_start(self) -> bool: ...

    @abstractmethod
    def own_room(self) -> Room:
        """The room of its own parameters, with no other member."""

    @abstractmethod
    def lift_per_kw(self, outdoor_c: Array, cooling: bool) -> Array | float:
        """Negative when cooling."""

    @abstractmethod
    def lift(self, power_kw: Array, outdoor_c: Array) -> Array: ...

    @abstractmethod
    def most_kw(self, outdoor_c: Array, cooling: bool) -> Array | float: ...

    @abstractmethod
    def thermostat_kw(self, idle: Array, gain: float, now: Now) -> Array:
        """What it asks for, if the room is heading for `idle`; a lift of 1 adds `gain` to that."""

    @abstractmethod
    def discomfort_rate(self, clock: Clock) -> float:
        """The penalty of a step, for each squared degree outside the band."""

    @cached_property
    def duty(self) -> Duty:
        return Duty(self.own_room(), (1.0, 1.0), (True, True))

    @cached_property
    def room(self) -> Room:
        return self.duty.room

    def with_duty(self, duty: Duty) -> "Conditioner":
        member = replace(self)  # which forgets what an earlier room had cached
        object.__setattr__(member, "duty", duty)
        return member

    @property
    def needs_sun(self) -> bool:
        return bool(self.room.zone.sun_aperture_m2)

    @property
    def grid_is_whole(self) -> bool:
        room = self.room
        return room.members == len(room.keys) == 1 and not (room.band.varies or self.needs_sun)

    def first_state(self, indoor: Array, clock: Clock) -> State:
        usual_physics = owner_of(self, "step").__module__.startswith("smarthome.")
        state = self.room.first_state(indoor, clock.carries_over and usual_physics)
        return self.shown(state) | ({OUTSIDE: 0 * indoor} if self.room.band.varies else {})

    def shown(self, room_state: State) -> State:
        """The room's state, with whatever this kind shows of it in other units."""
        return room_state

    def judged(self, after: State, now: Now) -> tuple[State, Array]:
        """Its copy of the room's state after a step, and its comfort in that step."""
        room, (cold_share, warm_share) = self.room, self.duty.shares
        band = room.band.at(now.signals, now.clock.step_minutes)
        outside, state = band.outside(after[room.key]), self.shown(after)
        if band is not room.band:
            state = state | {OUTSIDE: outside}
        if (excused := room.excused(band, after)) is not band:
            outside = excused.outside(after[room.key])
        share = (
            cold_share
            if cold_share == warm_share
            else np.where(outside < 0, cold_share, warm_share)
        )
        return state, -self.discomfort_rate(now.clock) * share * np.square(outside)

    def conditioned(self, state: State, power_kw: Array, now: Now) -> Outcome:
        after = self.room.after(state, self.lift(power_kw, now.signals["outdoor_c"]), now)
        state, comfort = self.judged(after, now)
        return Outcome(state, power_kw * now.clock.step_hours, (comfort,))

    def heading(self, state: State, now: Now) -> tuple[Array, float]:
        """`thermostat_kw`'s arguments, once the members before it have done what they will."""
        room = self.room
        minutes, gain = room.foresight(now.clock.step_minutes)
        idle = room.later(state, 0.0, now.signals, minutes / 60)[room.key]
        for member in self.duty.before:
            power_kw = member.thermostat_kw(idle, gain, now)
            idle = idle + gain * member.lift(power_kw, now.signals["outdoor_c"])
        return idle, gain

    def aim(self, now: Now) -> Band:
        """Its own band where a thermostat is looking, narrowed early enough to get there."""
        step_minutes, (minutes, _) = (
            now.clock.step_minutes,
            self.room.foresight(now.clock.step_minutes),
        )
        aim = self._aims.at(now.signals, minutes)
        if minutes == step_minutes or aim is self._aims:
            return aim
        soon = self._aims.at(now.signals, step_minutes)  # looking far ahead must not relax it early
        return Band(np.maximum(aim.low, soon.low), np.minimum(aim.high, soon.high))

    @cached_property
    def _aims(self) -> Band:
        room = self.room
        band = room.band if room.members == 1 else self.own_band_c
        if not room.band.varies:
            return band
        low, high = band_of(band.low + 0 * room.band.low, band.high).led(*self._recovery_per_hour)
        # The ramps of a heater and a cooler meet at the room's middle at the latest.
        middle = (room.band.low + room.band.high) / 2
        if room.members > 1:
            low, high = np.minimum(low, middle), np.maximum(high, middle)
        return Band(low, high)

    @property
    def _recovery_per_hour(self) -> list[float]:
        """How fast it can warm and cool the room on a hard day."""
        room, rates = self.room, []
        per_lift = room.response(RECOVERY_HOURS)[1][0] / RECOVERY_HOURS
        for cooling, outdoor_c in zip((False, True), np.array(DESIGN_OUTDOOR_C), strict=True):
            full = self.lift_per_kw(outdoor_c, cooling) * self.most_kw(outdoor_c, cooling)
            spare = abs(full) - abs(np.mean(room.band[cooling]) - outdoor_c)
            rates.append(max(float(spare * per_lift), SLOWEST_RECOVERY_C_PER_HOUR))
        return rates

    def reach_c(self, clock: Clock, cooling: bool) -> float:
        """How far one step at full power moves the air, on a usual day of such work."""
        outdoor_c = np.array(USUAL_OUTDOOR_C[cooling])
        full = self.lift_per_kw(outdoor_c, cooling) * self.most_kw(outdoor_c, cooling)
        return float(abs(full) * self.room.response(clock.step_hours)[1][0]) * self.serves[cooling]

    @cached_property
    def useful_band(self) -> tuple[float, float]:
        """The band that stored heat or coolness is valued in, which is the strictest there is."""
        room = self.room
        low, high = float(np.max(room.band.low)), float(np.min(room.band.high))
        if low < high:
            return low, high
        return (low, low + USEFUL_SURPLUS_C) if room.heated else (high - USEFUL_SURPLUS_C, high)

    def held_kwh(self, state: State, now: Now) -> Array | float:
        """Warmth in weather that calls for heat, else coolness. Past the band it saves nothing."""
        room, (low, high), held = self.room, self.useful_band, 0.0
        mean, outdoor_c = room.mean_temperature(state), now.signals["outdoor_c"]
        cooling_season = room.unlifted(now.signals) > (low + high) / 2
        for cooling, useful in enumerate(
            (np.minimum(mean, high) - low, np.maximum(mean, low) - high)
        ):
            if self.duty.leads[cooling] and self.serves[cooling]:
                kwh = useful * room.storage_hours / self.lift_per_kw(outdoor_c, bool(cooling))
                held = held + kwh * (cooling_season == cooling)
        return held

    def outside(self, states: State) -> Array:
        """Degrees outside the band after each step, on the sides that it reports."""
        room, (cold, warm) = self.room, self.duty.leads
        outside = states[OUTSIDE] if room.band.varies else room.band.outside(states[room.key])
        return outside[1:].clip(-np.inf if cold else 0, np.inf if warm else 0)

    def measures(self, states: State) -> dict[str, Array]:
        degree_hours = self.outside(states) * (self.duty.step_hours / self.room.per_c)
        sides = {"too_cold_degree_hours": -degree_hours, "too_warm_degree_hours": degree_hours}
        return {
            name: values.clip(min=0).sum(0)
            for (name, values), reports in zip(sides.items(), self.duty.leads, strict=True)
            if reports
        }

    def condition(self, name: str, lift: Any, program: Any) -> None:
        """Add its lift to a program. The room's last member writes the room's equations."""
        lifts = program.shared.setdefault(self.room, {})
        lifts[name] = lift
        if len(lifts) == self.room.members:
            _formulate_room(self.room, program.shared.pop(self.room), program)

    def pay_at_end(self, weight: Array, indoor: Any, program: Any) -> None:
        """A program's part for any end penalty."""


def _formulate_room(room: Room, lifts: dict[str, Any], program: Any) -> None:
    """x' = A·x + b·Σ lift + what the weather does

    cost = Σ over members and sides of share·penalty·(degrees outside the band)²
    """
    outlook, hours = program.outlook, program.clock.step_hours
    state, signals = outlook.states[next(iter(lifts))], outlook.signals
    levels = {key: program.level() for key in room.keys}
    before = [program.before(levels[key], state[key]) for key in room.keys]
    weather = room.later(dict.fromkeys(room.keys, 0.0), 0.0, signals, hours)
    for key, kept, lifted in zip(room.keys, *room.response(hours), strict=True):
        kept_part = sum(share * level for share, level in zip(kept, before, strict=True) if share)
        forced = program.given(weather[key]) + lifted * sum(lifts.values())
        program.require(levels[key] == kept_part + forced)

    band = room.band.at(signals, program.clock.step_minutes)
    low, high = room.excused(band, _unconditioned(room, state, outlook))
    indoor = levels[room.key]
    excesses = (program.given(low) - indoor, indoor - program.given(high))
    for name in lifts:
        member, weight = outlook.home.appliances[name], outlook.weight(name, "comfort")
        rate, shares = weight * member.discomfort_rate(program.clock), member.duty.shares
        for share in set(shares) - {0}:
            sides = [excess for excess, its in zip(excesses, shares, strict=True) if its == share]
            program.pay_square(share * rate, *sides, reach=REACH_DEGREES)
        member.pay_at_end(weight, indoor, program)
        low_knot, high_knot = member.useful_band
        knots = (low_knot - FAR_DEGREES, low_knot, high_knot, high_knot + FAR_DEGREES)
        program.hold_level(name, tuple(room.masses), room.mean_temperature(levels), knots)


def _unconditioned(room: Room, state: State, outlook: Any) -> State:
    """The course [steps, homes] of the room with nothing running, if its state follows that."""
    if (key := UNCONDITIONED + room.key) not in state:
        return {}
    now, course = outlook.every_step, []
    for step in range(outlook.steps):
        signals = {name: values[step] for name, values in now.signals.items()}
        state = room.after(state, 0.0, now._replace(signals=signals))
        course.append(state[key])
    return {key: np.array(course)}


def sharing(members: Sequence[Conditioner], zone: Zone | None, clock: Clock) -> list[Conditioner]:
    """The members of one room, each with its duty. No `zone` leaves a lone member its own."""
    sides = [[it for it in members if it.serves[cooling]] for cooling in (False, True)]
    room = members[0].own_room() if zone is None else _shared_room(sides, len(members), zone)

    def duty(member: Conditioner, before: list[Conditioner]) -> Duty:
        answers = [member.serves[cooling] or not sides[cooling] for cooling in (False, True)]
        cold, warm = (answers[i] / len(sides[i] or members) for i in (0, 1))
        first = [not any(it.duty.leads[cooling] for it in before) for cooling in (False, True)]
        leads = (answers[0] and first[0], answers[1] and first[1])
        return Duty(room, (cold, warm), leads, tuple(before), clock.step_hours)

    alone = Duty(room, (1.0, 1.0), (True, True))
    best_first = sorted(range(len(members)), key=lambda i: -_merit(members[i].with_duty(alone)))
    placed: dict[int, Conditioner] = {}
    for index in best_first:
        placed[index] = members[index].with_duty(duty(members[index], list(placed.values())))
    return [placed[index] for index in range(len(members))]


def fineness_of(members: Collection[Conditioner], clock: Clock) -> int:
    reach_c = max(sum(it.reach_c(clock, cooling) for it in members) for cooling in (False, True))
    return min(math.ceil(reach_c / COARSE_REACH_C), MOST_FINENESS) or 1


def _merit(member: Conditioner) -> float:
    """Its efficiency on a usual day of its work."""
    cooling = not member.serves[0]
    return abs(float(member.lift_per_kw(np.array(USUAL_OUTDOOR_C[cooling]), cooling)))


def _shared_room(sides: list[list[Conditioner]], members: int, zone: Zone) -> Room:
    """The warmest heater sets the band's bottom, and the coolest cooler its top."""
    heating, cooling = ([it.own_band_c for it in side] for side in sides)
    low = reduce(np.maximum if heating else np.minimum, [band.low for band in heating or cooling])
    high = reduce(np.minimum if cooling else np.maximum, [band.high for band in cooling or heating])
    if np.any(low > high):
        raise SmarthomeError(
            f"they would fight, heating to {np.max(low):.3g} °C and cooling to "
            f"{np.min(high):.3g} °C; move a set-point, or give each a zone of its own"
        )
    return Room(
        zone=zone,
        band=band_of(low, high),
        members=members,
        heated=bool(heating),
        cooled=bool(cooling),
    )
