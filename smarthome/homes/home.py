"""A home: named appliances on one clock, with a tariff and contracts."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import Appliance, Passive
from smarthome.homes.clock import Clock
from smarthome.homes.contract import Contract
from smarthome.homes.tariff import Tariff

HOME = "home"
RESERVED_NAMES = (HOME, "contract", "price", "day_ahead", "outdoor_c", "sun_kw_per_m2", "grid")
MOST_APPLIANCES = 500


class Channel(NamedTuple):
    """One reward. The owner is an appliance, or `home` for a cost that belongs to none."""

    owner: str
    objective: str

    def __str__(self) -> str:
        return f"{self.owner}.{self.objective}"


@dataclass(frozen=True, kw_only=True, eq=False)
class Home:
    name: str
    clock: Clock
    appliances: dict[str, Appliance]
    passives: dict[str, Passive] = field(default_factory=dict)
    contracts: dict[str, Contract] = field(default_factory=dict)
    tariff: Tariff = field(default_factory=Tariff)
    priced: bool = False  # prices are given, so agents observe them and runs report money
    terminates: bool = False  # the last step is a true end, not a time limit
    enforcement: Literal["weak", "strong"] = "weak"
    observation: tuple[str, ...] | None = None  # sensor names; None for all of them

    def __post_init__(self) -> None:
        check_names(self.appliances, self.passives)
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
        if not self.priced and (self.tariff.billing != "flat" or self.tariff.peak_cents_per_kw):
            raise SmarthomeError(
                f"env={self.name} is billed by price, so it needs prices: "
                "add prices=synthetic, prices=hourly or prices=file"
            )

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
        if self.tariff.peak_cents_per_kw:
            channels.append(Channel(HOME, "peak"))
        return tuple(channels)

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
    def contract_at(self) -> tuple[Contract | None, ...]:
        """The contract that meters each step, with one more entry for the episode's end."""
        metering: list[Contract | None] = [None] * (self.clock.steps + 1)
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
    def known_price_steps(self) -> int:
        """How many true prices a controller knows, the present one included."""
        return max(1, self.clock.steps_in(self.tariff.known_price_hours))

    @property
    def signal_steps(self) -> int:
        """An episode's signals run past its end, so that the last observation is whole."""
        return self.clock.steps + self.known_price_steps

    @property
    def driven_by_sun(self) -> list[str]:
        """The passive devices whose power is modelled from the weather's sunshine."""
        return [name for name, it in self.passives.items() if it.needs_sun and not it.file]

    @property
    def needs_weather(self) -> bool:
        return any(appliance.needs_weather for appliance in self.appliances.values())


def check_names(appliances: Collection[str], passives: Collection[str] = ()) -> None:
    if not 1 <= len(appliances) <= MOST_APPLIANCES:
        raise SmarthomeError(
            f"env.appliances has {len(appliances)} controlled appliances; "
            f"a home needs 1 to {MOST_APPLIANCES}"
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
