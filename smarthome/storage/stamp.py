"""`run.json`: what a run depended on besides its config."""

import platform
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from smarthome.storage.folder import STAMP, RunFolder
from smarthome.storage.migrations import FORMAT

PACKAGES = ("smarthome", "numpy", "scipy", "pandas", "torch", "numba", "cvxpy", "highspy")


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}


def write_stamp(folder: RunFolder, kind: str, **facts: Any) -> None:
    """`kind` is "run" or "sweep"."""
    folder.write_json(STAMP, {"format": FORMAT, "kind": kind, "versions": versions(), **facts})


def data_changes(stamp: dict[str, Any], data: dict[str, Any]) -> list[str]:
    """The series whose contents differ from those that the stamp records."""
    then, now = stamp.get("data", {}).get("sha256", {}), data.get("sha256", {})
    return [name for name in then if name in now and then[name] != now[name]]


def version_changes(stamp: dict[str, Any]) -> list[str]:
    plugins = stamp.get("plugins", {})
    then = stamp.get("versions", {}) | plugins
    present = versions() | {name: installed_version(name) for name in plugins}
    return [
        f"{name} {then.get(name)} -> {now}"
        for name, now in present.items()
        if then.get(name) != now
    ]


def installed_version(package: str) -> str | None:
    try:
        return version(package)
    except (PackageNotFoundError, ValueError):
        return None
