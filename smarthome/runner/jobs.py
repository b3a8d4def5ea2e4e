"""Runs one config in one folder: new, half done or already finished."""

import traceback
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from smarthome.config.plugins import plugin_versions
from smarthome.config.registries import TASKS
from smarthome.config.saved import SavedRun, policy_hashes
from smarthome.config.schema import Config
from smarthome.config.series import unasked
from smarthome.config.world import Inputs, World, build_world
from smarthome.errors import SmarthomeError
from smarthome.storage.folder import CHECKPOINT, CONFIG, LOCK, LOG, METRICS, STAMP, RunFolder
from smarthome.storage.migrations import FORMAT
from smarthome.storage.stamp import data_changes, versions, write_stamp

if TYPE_CHECKING:
    import pandas as pd

TRACEBACK = "traceback.txt"


class Task(Protocol):
    """A task's module. Its schema, such as `TrainOptions`, may have a `check(config)` method."""

    def run(self, config: Config, folder: RunFolder) -> dict[str, Any]:
        """Do the work, save its tables, and return the metrics. A resume calls it again."""

    def draw(self, config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
        """Draw the figures from the saved tables."""


@dataclass(frozen=True)
class Results:
    """A finished run."""

    path: Path

    @property
    def metrics(self) -> dict[str, Any]:
        return RunFolder(self.path).read_json(METRICS)

    @property
    def config(self) -> dict[str, Any]:
        return RunFolder(self.path).read_config()

    def table(self, name: str) -> "pd.DataFrame":
        """A saved table, such as "episodes", "training" or "trajectories"."""
        return RunFolder(self.path).read_table(f"{name}.csv")

    def __getitem__(self, key: str) -> Any:
        return self.metrics[key]

    def __fspath__(self) -> str:
        return str(self.path)


def run_job(config: Config, folder: RunFolder) -> Results:
    """Start the job, or continue it where it stopped. A finished job is left as it is."""
    with folder.locked():
        if not folder.finished:
            _finish(config, folder)
    return Results(folder.path)


def run_new_job(config: Config, folder: RunFolder) -> Results:
    """Refused input leaves no run behind, so that the corrected command can use the same folder."""
    with folder.locked():
        folder.refuse_if_used()
        before = set(folder.path.iterdir()) - {folder.path / LOCK}
        try:
            _finish(config, folder)
        except SmarthomeError:
            added = set(folder.path.iterdir()) - before
            if {path.name for path in added} <= {CONFIG, STAMP, LOG, LOCK, TRACEBACK}:
                for path in added:
                    with suppress(OSError):
                        path.unlink()
                with suppress(OSError):
                    folder.path.rmdir()
            raise
    return Results(folder.path)


def _finish(config: Config, folder: RunFolder) -> None:
    policies = policy_hashes(config)
    if not folder.has(STAMP):
        plugins = plugin_versions(config)
        versions()  # slow at first, and a kill between the next two lines leaves half a run
        folder.write_config(config.plain | {"policy_sha256": policies})
        write_stamp(folder, "run", seeds=config.seed_list, plugins=plugins)
    task: Task = TASKS.builder(config.name("task"))
    try:
        metrics = {"format": FORMAT, "task": config.name("task")} | task.run(config, folder)
        if config.plots:
            task.draw(config, folder, metrics)
    except Exception:
        with suppress(SmarthomeError):  # a full disk must not hide the first error
            folder.write_bytes(TRACEBACK, traceback.format_exc().encode())
        raise
    folder.write_json(METRICS, metrics)
    for name in (TRACEBACK, CHECKPOINT):
        (folder.path / name).unlink(missing_ok=True)


def open_world(config: Config, folder: RunFolder) -> World:
    world = build_world(config)
    if not (config.source and config.learns and world.data):
        note_inputs(world, folder)
        return world
    source = SavedRun.of_source(config)
    trained = training_days(source) or world.data["train"] | {"start_days": 0}
    world = replace(world, data=world.data | {"train": trained})
    seen = seen_days(source, world)
    note_inputs(world, folder, "scored" if seen else "held out")
    if seen:
        folder.say(seen)
    return world


def training_days(source: SavedRun) -> dict[str, Any] | None:
    days: dict[str, Any] | None = source.folder.read_json(STAMP).get("data", {}).get("train")
    return days


def seen_days(source: SavedRun, world: World) -> str | None:
    """A warning, if the source's own record has it training on a date that is now scored."""
    trained, scored = training_days(source), world.data.get("eval")
    if not (trained and scored):
        return None
    first, last = trained["first_day"], trained["last_day"]
    if first <= scored["last_day"] and scored["first_day"] <= last:
        return f"These days are not held out: the source trained on {first} to {last}."
    return None


def note_inputs(inputs: Inputs, folder: RunFolder, scored_as: str = "held out") -> None:
    """Say how the config's data was understood, and record its hashes."""
    if inputs.data:
        stamp = folder.read_json(STAMP)
        if changed := data_changes(stamp, inputs.data):
            raise SmarthomeError(
                f"the data ({', '.join(changed)}) has changed since this run began; "
                f"start afresh with rerun={folder.path}"
            )
        folder.write_json(STAMP, stamp | {"data": inputs.data})
    for line in inputs.notes():
        folder.say(line.replace("held out", scored_as))


def caveats(config: Config) -> dict[str, Any]:
    """The entries of any task's metrics from which its titles are labelled."""
    synthetic = [group for group in ("prices", "weather") if config.name(group) == "synthetic"]
    return {
        "synthetic": [group for group in synthetic if group not in unasked(config)],
        "forecast": config.name("forecast"),
    }
