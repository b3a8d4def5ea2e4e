"""The `env` node of a home with settings."""

from dataclasses import dataclass, field, replace
from typing import Annotated, Any, Literal

from annotated_types import Ge, Le, Len

from smarthome.config.nodes import parse, parse_named, plain
from smarthome.config.registries import APPLIANCES
from smarthome.config.trees import merged
from smarthome.errors import SmarthomeError, suggest
from smarthome.homes.appliances.base import Appliance, Passive
from smarthome.homes.clock import Clock
from smarthome.homes.contract import Contract
from smarthome.homes.district import MOST_HOMES, District
from smarthome.homes.grid import GridCosts
from smarthome.homes.home import Home, Place
from smarthome.homes.observation import Observer
from smarthome.homes.tariffs.tariff import Tariff
from smarthome.homes.zone import Zone
from smarthome.schema import Settings

EVERY_SENSOR = "full"
# In two days a learner passes the hour at which its window ends, so it learns what a state is worth
# there. In one day it would bootstrap from a guess.
WINDOW_HOURS = 48


@dataclass(frozen=True, kw_only=True)
class DistrictNode(Settings):
    size: Annotated[int, Ge(1), Le(MOST_HOMES)] | None = None  # None: as many as are listed
    homes: Annotated[tuple[dict[str, dict[str, Any]], ...], Len(0, MOST_HOMES)] = ()
    billing: Literal["apart", "together"] = "apart"

    def __post_init__(self) -> None:
        if not (self.size or self.homes):
            raise SmarthomeError("give its size, or list its homes")


@dataclass(frozen=True, kw_only=True)
class HomeNode(Settings):
    name: str
    appliances: dict[str, dict[str, Any] | None]  # null leaves an appliance out
    zones: dict[str, Zone | None] = field(default_factory=dict)
    timezone: str | None = None  # None: the zone that the data states, else UTC
    place: Place | None = None
    carry_over: bool = True  # time runs on; false makes every episode start afresh
    clock: Clock = field(default_factory=Clock)
    tariff: Tariff = field(default_factory=Tariff)
    grid: GridCosts = field(default_factory=GridCosts)
    district: DistrictNode | None = None
    load_is_measured: bool = True  # in time for a controller to act on it in the same step
    contracts: dict[str, Contract | None] = field(default_factory=dict)
    terminates: bool = False  # of separate episodes only
    enforcement: Literal["weak", "strong"] = "weak"
    observation: str = EVERY_SENSOR
    observations: dict[str, tuple[str, ...]] = field(default_factory=dict)
    outlook: bool = True  # in time that runs on, sensors sum up the coming day
    case: str | None = None  # a label: composition has already applied the case

    def __post_init__(self) -> None:
        if self.observation not in (choices := [EVERY_SENSOR, *self.observations]):
            raise SmarthomeError(
                f"observation={self.observation} is not known. {suggest(self.observation, choices)}"
            )


def parse_home(node: dict[str, Any], priced: bool) -> tuple[Home, dict[str, Any]]:
    """The home, and its node with every default filled in."""
    env = parse(HomeNode, node, "env")
    if env.carry_over and "episode_hours" not in node.get("clock", ()):
        env = replace(env, clock=replace(env.clock, episode_hours=WINDOW_HOURS))
    given = {name: entry for name, entry in env.appliances.items() if entry is not None}
    known = [name for name, entry in given.items() if "kind" in entry]
    for name in given.keys() - known:
        raise SmarthomeError(
            f"env.appliances.{name} is not an appliance of this home, and a new one needs a "
            f"'kind' ({', '.join(APPLIANCES.names)}). {suggest(name, known)}"
        )
    devices = {
        name: parse_named(APPLIANCES, entry, f"env.appliances.{name}", tag="kind")
        for name, entry in given.items()
    }
    home = Home(
        name=env.name,
        clock=env.clock.running() if env.carry_over else env.clock,
        place=env.place,
        appliances={name: d for name, d in devices.items() if isinstance(d, Appliance)},
        passives={name: d for name, d in devices.items() if isinstance(d, Passive)},
        zones={name: zone for name, zone in env.zones.items() if zone},
        contracts={name: contract for name, contract in env.contracts.items() if contract},
        tariff=env.tariff,
        grid=env.grid,
        district=_district(env.district, given, devices) if env.district else None,
        load_is_measured=env.load_is_measured,
        priced=priced or env.tariff.has_rates,
        terminates=env.terminates and not env.carry_over,
        enforcement=env.enforcement,
        observation=_sensors_present(env),
        outlook=env.outlook and env.carry_over,
    )
    Observer(home)  # refuses unknown sensors
    filled = {name: {"kind": given[name]["kind"], **plain(d)} for name, d in devices.items()}
    left_out = dict.fromkeys(env.appliances)
    return home, plain(env) | {"appliances": left_out | filled}


def _district(
    node: DistrictNode, entries: dict[str, dict[str, Any]], devices: dict[str, Any]
) -> District:
    passives = {name: it for name, it in devices.items() if isinstance(it, Passive)}

    def changed(key: str, name: str, changes: dict[str, Any]) -> Passive:
        if name not in passives or changes.keys() - {"file", "scale"}:
            raise SmarthomeError(
                f"{key}: homes may differ only in the file and scale of a fixed load or panels. "
                + suggest(name, passives)
            )
        device: Passive = parse_named(APPLIANCES, merged(entries[name], changes), key, tag="kind")
        if bool(device.file) != bool(passives[name].file):
            raise SmarthomeError(f"{key}: env.appliances.{name} must have a file if any home has")
        return device

    homes = [
        passives | {n: changed(f"env.district.homes.{i}.{n}", n, it) for n, it in home.items()}
        for i, home in enumerate(node.homes[: node.size] or [{}])
    ]
    return District(size=node.size or len(homes), homes=tuple(homes), billing=node.billing)


def _sensors_present(env: HomeNode) -> tuple[str, ...] | None:
    """The chosen observation, less the sensors of whatever the user has left out."""
    if env.observation not in env.observations:
        return None
    left_out = {name for name, entry in env.appliances.items() if entry is None}
    no_contracts = bool(env.contracts) and not any(env.contracts.values())
    return tuple(
        name
        for name in env.observations[env.observation]
        if name.partition(".")[0] not in left_out
        and not (no_contracts and (name.startswith("contract.") or name.endswith(".metered_kwh")))
    )
