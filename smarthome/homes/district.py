"""Several homes behind one feeder: the same appliances, and each its own loads and panels."""

from dataclasses import dataclass
from typing import Literal

from smarthome.homes.appliances.base import Passive

MEMBER = "district_member"  # the signal that tells which of the district's homes an episode is
MOST_HOMES = 10_000


@dataclass(frozen=True, kw_only=True)
class District:
    """`homes` holds the passive devices in which homes differ. They repeat in turn up to `size`."""

    size: int
    homes: tuple[dict[str, Passive], ...]
    billing: Literal["apart", "together"] = "apart"  # together, each pays for the mean load


def own_series(device: str, home: int) -> str:
    """The name of one home's measured series, where homes have files of their own."""
    return f"{device} of home {home + 1}"
