"""Whether a resumed or repeated run still has the data, policies and versions that it had."""

import json
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from smarthome.config.saved import SavedRun
from smarthome.config.world import build_priced_days, build_world
from smarthome.errors import SmarthomeError
from smarthome.homes.home import Home
from smarthome.runner.command import Command
from smarthome.storage.folder import STAMP, RunFolder
from smarthome.storage.stamp import data_changes, version_changes

NOT_OF_THE_DATA = ("agent", "seed", "seeds", "weights", "transfer")


@contextmanager
def resumable(folder: RunFolder, command: Command) -> Iterator[None]:
    """After Ctrl-C, say how to go on."""
    try:
        yield
    except KeyboardInterrupt:
        words = [f"resume={folder.path}", *command.launcher_overrides, *command.search_path.flags]
        folder.say(f"Stopped. Continue with: smarthome-run {shlex.join(words)}")
        raise


def refuse_changed_data(folder: RunFolder) -> None:
    """Jobs that are finished would be pooled with jobs that read other data."""
    present: dict[str, dict[str, Any]] = {}
    for file in folder.path.glob(f"*/**/{STAMP}"):
        stamp = RunFolder(file.parent).read_json(STAMP)
        data = stamp.get("data", {})
        if not data.get("sha256", {}).keys() - data.get("synthetic", ()):
            continue
        if (config := SavedRun(file.parent).config).name("task") == "compare":
            continue  # its own jobs are checked
        key = json.dumps({k: v for k, v in config.plain.items() if k not in NOT_OF_THE_DATA})
        if key not in present:
            build = build_world if isinstance(config.env, Home) else build_priced_days
            present[key] = build(config).data
        if changed := data_changes(stamp, present[key]):
            raise SmarthomeError(
                f"the data ({', '.join(changed)}) has changed since {file.parent} ran; "
                f"start afresh with rerun={folder.path}"
            )


def say_changes(source_stamp: dict[str, Any], changed_data: list[str], folder: RunFolder) -> None:
    versions = version_changes(source_stamp)
    if changed_data:
        folder.say(f"The data has changed since the source run: {', '.join(changed_data)}.")
    if versions:
        folder.say(f"Versions have changed since the source run: {', '.join(versions)}.")
    if not changed_data and not versions:
        folder.say("The data and versions are those of the source run.")
