"""From a command to a finished run: a new one, a sweep, a search, or one that was stopped."""

import re
from pathlib import Path
from typing import Any

from smarthome.config.options import searching
from smarthome.config.registries import TASKS
from smarthome.config.saved import SavedRun
from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.runner.command import Command, config_for, folder_name, hydra_settings
from smarthome.runner.jobs import Results, run_job, run_new_job
from smarthome.runner.parallel import launching
from smarthome.runner.provenance import refuse_changed_data, resumable, say_changes
from smarthome.runner.search import Search
from smarthome.runner.sweep import SweepRequest, finish_sweep, start_sweep
from smarthome.runner.sweeper import searches
from smarthome.storage.folder import CONFIG, STAMP, RunFolder
from smarthome.storage.stamp import data_changes, version_changes

TASKS_WITHOUT_JOBS = ("train", "evaluate", "report", "check_data", "export")


def launch(command: Command, verbose: bool) -> Results:
    if command.cfg or command.for_hydra:
        raise SmarthomeError("that flag runs nothing, so it is for the command line only")
    with searching(command.search_path):
        hydra = hydra_settings(command.overrides, command.hydra_overrides)
        with launching(hydra):
            return Results(_launch(command, hydra, verbose).path)


def _launch(command: Command, hydra: dict[str, Any], verbose: bool) -> RunFolder | Results:
    if command.resume:
        return _resume(RunFolder.existing(command.resume, verbose), command)
    source = _source(command.rerun)
    if source and source.is_sweep:
        return start_sweep(SweepRequest(command, hydra, verbose), source)
    if command.multirun or hydra["mode"] == "MULTIRUN":
        plan = SweepRequest(command, hydra, verbose)
        return Search(plan).run() if searches(hydra) else start_sweep(plan, None)
    if searches(hydra):
        raise SmarthomeError("hydra/sweeper has no effect on a single run; add -m")
    config = config_for(command.overrides, command.rerun)
    _refuse_idle_launcher(config, command)
    swept_to = hydra["sweep"]["dir"] * any("sweep.dir" in t for t in command.hydra_overrides)
    path = folder_name(hydra["run"]["dir"] or swept_to, hydra, config, command.overrides)
    if config.name("task") == "report":
        return Results(TASKS.builder("report").write_report(config, verbose, copy_to=path))
    folder = RunFolder(path, verbose) if path else RunFolder.fresh(_label(config), verbose)
    with resumable(folder, command):
        run_new_job(config, folder)
    if source:
        then = source.read_json(STAMP)
        say_changes(then, data_changes(then, folder.read_json(STAMP).get("data", {})), folder)
    folder.say(f"Results: {folder.path}")
    return folder


def _source(rerun: str | None) -> RunFolder | None:
    """The folder of the run that is repeated, unless its config has been taken out of it."""
    if rerun is None:
        return None
    if not (path := Path(rerun)).is_file():
        return RunFolder.existing(path)
    in_place = path.name == CONFIG and path.with_name(STAMP).exists()
    return RunFolder.existing(path.parent) if in_place else None


def _resume(folder: RunFolder, command: Command) -> RunFolder:
    if command.overrides or command.rerun or command.hydra_overrides != command.launcher_overrides:
        raise SmarthomeError(
            "resume= continues a run in its own folder with its own config, and takes no "
            "other settings; use rerun=DIR to change some"
        )
    if folder.finished:
        folder.say(f"{folder.path} is already finished.")
        return folder
    if changed := version_changes(stamp := folder.read_json(STAMP)):
        folder.say(f"Versions have changed since this run began: {', '.join(changed)}.")
    refuse_changed_data(folder)
    if stamp.get("search"):
        folder.say("This finishes the trials that were begun; the search proposes no new ones.")
    if folder.is_sweep:
        with folder.locked():
            finish_sweep(folder, command)
        return folder
    config = SavedRun(folder.path).config
    _refuse_idle_launcher(config, command)
    with resumable(folder, command):
        run_job(config, folder)
    folder.say(f"Results: {folder.path}")
    return folder


def _refuse_idle_launcher(config: Config, command: Command) -> None:
    if command.launcher_overrides and config.name("task") in TASKS_WITHOUT_JOBS:
        raise SmarthomeError(
            f"{command.launcher_overrides[0]} has no effect on a single run of "
            f"task={config.name('task')}; add -m"
        )


def _label(config: Config) -> str:
    task = config.name("task")
    words = f"{config.name('agent')}_{config.name('env')}" if task == "train" else task
    return re.sub(r"[^\w-]", "_", words)[:80]
