"""A home: named appliances on one clock, with a tariff and contracts."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Literal, NamedTuple

from annotated_types import Ge, Le

from smarthome.errors import SmarthomeError, suggest
from smarthome.homes.appliances.base import Appliance, Passive, is_continuous
from smarthome.homes.clock import Clock
from smarthome.homes.contract import Contract
from smarthome.homes.district import MEMBER, District
from smarthome.homes.grid import CARBON, GRID_OBJECTIVES, GridCosts
from smarthome.homes.sharing import SharedZone, placed_in_zones, shared_zones
from smarthome.homes.tariffs.tariff import Tariff
from smarthome.homes.zone import Zone
from smarthome.schema import Settings

HOME = "home"
MONEY_OBJECTIVES = ("energy", "peak", "wear", *GRID_OBJECTIVES)  # the others are kinds of comfort
# The names of series, and the first parts of sensors' and columns' names.
RESERVED_NAMES = (
    *("price", "day_ahead", "export_price", "outdoor_c", "sun_kw_per_m2", CARBON, MEMBER),
    *(HOME, "contract", "grid", "weight", "reward"),
)
PRICE_SENSOR_HOURS = 12  # unless the tariff says how far ahead prices are known
HORIZON_HOURS = 48  # of a forecast, in time that runs on
MOST_APPLIANCES = 500


class Channel(NamedTuple):
    """One reward. The owner is an appliance, or `home` for a cost that belongs to none."""

    owner: str
    objective: str

    def __str__(self) -> str:
        return f"{self.owner}.{self.objective}"


@dataclass(frozen=True, kw_only=True)
class Place(Settings):
    latitude_deg: Annotated[float, Ge(-90), Le(90)]
    longitude_deg: Annotated[float, Ge(-180), Le(180)]  # east of Greenwich


@dataclass(frozen=True, kw_only=True, eq=False)
class Home:
    name: str
    clock: Clock
    appliances: dict[str, Appliance]
    passives: dict[str, Passive] = field(default_factory=dict)
    zones: dict[str, Zone] = field(default_factory=dict)
    contracts: dict[str, Contract] = field(default_factory=dict)
    tariff: Tariff = field(default_factory=Tariff)
    grid: GridCosts = field(default_factory=GridCosts)
    district: District | None = None
    load_is_measured: bool = True  # false: a step's load, sun and carbon are known only after it
    place: Place | None = None
    priced: bool = False  # a series or the tariff gives prices, so runs report money
    terminates: bool = False  # the last step is a true end, not a time limit
    enforcement: Literal["weak", "strong"] = "weak"
    observation: tuple[str, ...] | None = None  # sensor names; None for all of them
    outlook: bool = False  # it has the sensors of `outlook_sensors`, and one for each rule

    def __post_init__(self) -> None:
        check_names(self.appliances, self.passives)
        placed = placed_in_zones(self.appliances, self.zones, self.clock)
        object.__setattr__(self, "appliances", placed)
        self._check_inverters()
        with blaming("env.tariff"):
            self.tariff.check(self.clock.step_minutes)
        for name, appliance in self.appliances.items():
            with blaming(f"env.appliances.{name}"):
                appliance.check(self.clock)
        metered: set[int] = set()
        for name, contract in self.contracts.items():
            with blaming(f"env.contracts.{name}"):
                contract.check(self.clock)
                steps = {step for span in contract.spans(self.clock) for step in span}
                if steps & metered:
                    raise SmarthomeError("it overlaps another contract")
                metered |= steps
        if not self.clock.carries_over and (self.district or not self.load_is_measured):
            raise SmarthomeError("env.district and env.load_is_measured=false need env.carry_over")
        if (self.grid.objectives or self.bills_together) and self.tariff.billing != "net":
            raise SmarthomeError(
                "env.grid and a district's shared bill need env.tariff.billing=net"
            )
        if not self.priced and (self.tariff.billing != "flat" or self.tariff.has_demand_charge):
            raise SmarthomeError(
                f"env={self.name} is billed by price, so it needs prices: "
                "add prices=synthetic, prices=hourly or prices=file, or give env.tariff its rates"
            )

    def _check_inverters(self) -> None:
        free = [name for name, passive in self.passives.items() if passive.most_kw is not None]
        for name, appliance in self.appliances.items():
            if (panels := appliance.inverter_owner) in free:
                free.remove(panels)
            elif panels is not None:
                raise SmarthomeError(
                    f"env.appliances.{name}.shares_inverter_with={panels} must name solar panels "
                    f"with an inverter_kw that no other battery shares. {suggest(panels, free)}"
                )

    @cached_property
    def shared_zones(self) -> tuple[SharedZone, ...]:
        """Each zone that has several members, as one appliance that a planner can step."""
        return shared_zones(self.appliances)

    def on(self, clock: Clock) -> "Home":
        """The same home with the windows of another stretch of time."""
        if clock == self.clock:
            return self
        if clock not in self._on_other_clocks:
            self._on_other_clocks[clock] = replace(self, clock=clock)
        return self._on_other_clocks[clock]

    @cached_property
    def _on_other_clocks(self) -> dict[Clock, "Home"]:
        return {}

    @cached_property
    def channels(self) -> tuple[Channel, ...]:
        """Appliance by appliance, then the home's own."""
        net_billing = self.tariff.billing == "net"
        added = [] if net_billing else ["energy"]
        if self.contracts:
            added.append("contract")
        channels = [
            Channel(name, objective)
            for name, appliance in self.appliances.items()
            for objective in (*appliance.objectives, *added)
        ]
        if net_billing:
            channels.append(Channel(HOME, "energy"))
        if self.tariff.has_demand_charge:
            channels.append(Channel(HOME, "peak"))
        return (*channels, *(Channel(HOME, objective) for objective in self.grid.objectives))

    @cached_property
    def channel_index(self) -> dict[tuple[str, str], int]:
        return {channel: index for index, channel in enumerate(self.channels)}

    @cached_property
    def own_channels(self) -> dict[str, list[int]]:
        """For each appliance, where the rewards of its `step` go."""
        return {
            name: [self.channel_index[name, objective] for objective in appliance.objectives]
            for name, appliance in self.appliances.items()
        }

    @cached_property
    def channels_of(self) -> dict[str, slice | list[int]]:
        """For each objective, the appliances' channels: as a slice if they can be, for speed."""
        found: dict[str, list[int]] = {}
        for index, (owner, objective) in enumerate(self.channels):
            if owner != HOME:
                found.setdefault(objective, []).append(index)
        return {objective: _as_slice(rows) for objective, rows in found.items()}

    @cached_property
    def setting_counts(self) -> tuple[int, ...]:
        return tuple(appliance.setting_count for appliance in self.appliances.values())

    @cached_property
    def continuous(self) -> tuple[bool, ...]:
        """Which appliances can be asked for any power."""
        return tuple(map(is_continuous, self.appliances.values()))

    @cached_property
    def contract_at(self) -> tuple[Contract | None, ...]:
        """The contract that meters each of the clock's known steps."""
        metering: list[Contract | None] = [None] * self.clock.known_steps
        for contract in self.contracts.values():
            for span in contract.spans(self.clock):
                metering[span.start : span.stop] = [contract] * len(span)
        return tuple(metering)

    @cached_property
    def settling_steps(self) -> frozenset[int]:
        """The last step of each contract."""
        return frozenset(
            span[-1] for contract in self.contracts.values() for span in contract.spans(self.clock)
        )

    @cached_property
    def price_steps(self) -> int:
        """How many coming prices an observation holds, the present one included."""
        hours = self.tariff.known_price_hours
        return max(1, self.clock.steps_in(PRICE_SENSOR_HOURS if hours is None else hours))

    @cached_property
    def look_ahead_steps(self) -> int:
        """Signals run this far past the last step, so that every forecast is whole."""
        if self.clock.carries_over:
            return max(
                self.clock.steps_in(HORIZON_HOURS), self.price_steps + self.clock.steps_in(8)
            )
        return self.price_steps

    @property
    def signal_steps(self) -> int:
        return self.clock.steps + self.look_ahead_steps

    @cached_property
    def guides(self) -> dict[str, tuple[float, ...]]:
        """The states worth plotting, with the levels to mark. A shared zone stands once."""
        repeats = {name for zone in self.shared_zones for name in list(zone.members)[1:]}
        return {
            f"{name}.{key}": levels
            for name, appliance in self.appliances.items()
            for key, levels in appliance.guides().items()
            if name not in repeats
        }

    @property
    def bills_together(self) -> bool:
        return self.district is not None and self.district.billing == "together"

    @cached_property
    def generators(self) -> list[str]:
        return [name for name, it in self.passives.items() if it.sign < 0]

    @cached_property
    def batteries(self) -> list[str]:
        """The stores that never leave the home, and so have no chance in them."""
        return [n for n, it in self.appliances.items() if it.stores_energy and not it.is_random]

    @property
    def driven_by_sun(self) -> list[str]:
        """The devices whose power or room is modelled from the weather's sunshine."""
        passives = [name for name, it in self.passives.items() if it.needs_sun and not it.file]
        return passives + [name for name, it in self.appliances.items() if it.needs_sun]

    @property
    def needs_weather(self) -> bool:
        return any(appliance.needs_weather for appliance in self.appliances.values())


def check_names(appliances: Collection[str], passives: Collection[str] = ()) -> None:
    if len(appliances) > MOST_APPLIANCES or not (appliances or passives):
        raise SmarthomeError(
            f"env.appliances has {len(appliances)} appliances; a home needs 1 to {MOST_APPLIANCES}"
        )
    for name in (*appliances, *passives):
        if name in RESERVED_NAMES or not name.replace("-", "_").isidentifier():
            raise SmarthomeError(
                f"env.appliances.{name}: a name is made of letters, digits and underscores, "
                f"starts with a letter, and is none of {', '.join(RESERVED_NAMES)}"
            )


def _as_slice(rows: list[int]) -> slice | list[int]:
    even = range(rows[0], rows[-1] + 1, rows[1] - rows[0] if len(rows) > 1 else 1)
    return slice(even.start, even.stop, even.step) if list(even) == rows else rows


@contextmanager
def blaming(key: str) -> Iterator[None]:
    try:
        yield
    except SmarthomeError as error:
        raise SmarthomeError(f"{key}: {error}") from None
