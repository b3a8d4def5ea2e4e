"""Brings a config that an earlier release saved up to the present format, with the same meaning."""

import copy
from typing import Any

from smarthome.errors import SmarthomeError

FORMAT = 2


def check_format(found: object, place: object) -> None:
    if found not in range(1, FORMAT + 1):
        raise SmarthomeError(
            f"{place} has format {found}, and this version of smarthome reads formats 1 to {FORMAT}"
        )


def migrated(saved: dict[str, Any], place: object) -> dict[str, Any]:
    """Format 1 wrote no `format` into its configs."""
    config = copy.deepcopy(saved)
    check_format(found := config.pop("format", 1), place)
    try:
        if found == 1:
            _from_format_1(config)
    except (LookupError, TypeError, AttributeError) as error:
        raise SmarthomeError(f"{place} is not the complete config of a run: {error!r}") from None
    return config


def _from_format_1(config: dict[str, Any]) -> None:
    """Spell out what format 1 did without being asked."""
    if "aggregation" in config["agent"]:
        config["agent"]["ties"] = "first"
    config["forecast"] = {"name": "published", "day_ahead_hour": None}
    if config["env"].get("kind") != "elastic":
        config["env"]["carry_over"] = False
        config["env"]["tariff"]["curtail"] = False
