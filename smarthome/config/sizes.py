"""Lets a sizing study name any size, without the keys that would have to follow it."""

from collections.abc import Collection
from typing import Any

from smarthome.errors import SmarthomeError


def with_sizes_fitted(node: dict[str, Any], named: Collection[str]) -> dict[str, Any]:
    """Size 0 is the home without the device, and no store starts fuller than it can be.

    `named` holds the keys that the command set. What is not valid is left for the schema to refuse.
    """
    appliances = node["env"].get("appliances")
    for name, entry in dict(appliances).items() if isinstance(appliances, dict) else ():
        if not isinstance(entry, dict):
            continue
        if entry.get("file") and f"env.appliances.{name}.peak_kw" in named:
            raise SmarthomeError(
                f"env.appliances.{name} is measured, so its peak_kw has no effect; "
                f"set env.appliances.{name}.scale, where 1 is the size that was measured"
            )
        if entry.get("peak_kw") == 0:  # the panels stay, and with them the same days of data
            entry |= {"peak_kw": 1, "scale": 0}
        capacity_kwh, start_kwh = entry.get("capacity_kwh"), entry.get("start_kwh")
        if capacity_kwh == 0:
            node = without(node, name)
        elif isinstance(capacity_kwh, int | float) and isinstance(start_kwh, int | float):
            entry["start_kwh"] = min(start_kwh, abs(capacity_kwh))
    return node


def without(node: dict[str, Any], name: str) -> dict[str, Any]:
    """The config with an appliance left out, and its weights too."""
    env = node["env"] | {"appliances": node["env"]["appliances"] | {name: None}}
    return node | {"env": env, "weights": _unweighted(node["weights"], name)}


def _unweighted(node: Any, name: str, parent: str = "") -> Any:
    if not isinstance(node, dict):
        return node
    kept = (key for key in node if (parent, key) != ("appliances", name))
    return {key: _unweighted(node[key], name, key) for key in kept}
