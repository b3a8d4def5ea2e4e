"""From a command line to a finished run: picks the config and the folder."""

import argparse
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from smarthome.config.compose import configure, parse_override
from smarthome.config.options import searching
from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.results.folder import STAMP, RunFolder
from smarthome.results.stamp import data_changes, version_changes
from smarthome.tasks.jobs import Results, run_job, run_new_job
from smarthome.tasks.saved import SavedRun

# These tasks start from their source's config, so that only what is overridden changes.
TASKS_ON_A_SOURCE = ("evaluate", "export", "tradeoff", "explain")
FOLDER_KEYS = ("hydra.run.dir", "hydra.sweep.dir")


@dataclass(frozen=True, kw_only=True)
class Command:
    overrides: list[str]  # of the config
    hydra_overrides: list[str]  # of the launcher
    config_dirs: list[str]
    multirun: bool
    show_config: bool
    folder: str | None
    resume: str | None
    rerun: str | None


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SmarthomeError(f"{message}; see --help")


def parse_command(arguments: Sequence[str]) -> Command:
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-cd", "--config-dir", action="append", default=[])
    parser.add_argument("-c", "--cfg", choices=["job"])
    given = parser.parse_intermixed_args([str(argument) for argument in arguments])
    special: dict[str, str] = {}
    overrides, hydra_overrides = [], []
    for text in given.overrides:
        key = parse_override(text).key_or_group
        if key in (*FOLDER_KEYS, "resume", "rerun"):
            special[key] = str(parse_override(text).value())
        else:
            (hydra_overrides if re.match("hydra[./]", key) else overrides).append(text)
    return Command(
        overrides=overrides,
        hydra_overrides=hydra_overrides,
        config_dirs=given.config_dir,
        multirun=given.multirun,
        show_config=given.cfg is not None,
        folder=next((special[key] for key in FOLDER_KEYS if key in special), None),
        resume=special.get("resume"),
        rerun=special.get("rerun"),
    )


def launch(command: Command, verbose: bool) -> Results:
    with searching(command.config_dirs):
        earlier = command.resume or command.rerun
        stamp = RunFolder.existing(earlier).read_json(STAMP) if earlier else {}
        if command.resume and (command.overrides or command.folder or command.rerun):
            raise SmarthomeError(
                "resume= continues a run in its own folder with its own config, and takes no "
                "other settings; use rerun=DIR to change some"
            )
        if command.multirun or stamp.get("kind") == "sweep":
            from smarthome.tasks.sweep import launch_sweep

            return launch_sweep(command, verbose)
        for text in command.hydra_overrides:
            raise SmarthomeError(f"{text} has no effect without -m; only hydra.run.dir does")
        if command.resume:
            return _resume(RunFolder(command.resume, verbose), stamp)
        config = config_for(command.overrides, command.rerun)
        if config.name("task") == "report":
            from smarthome.tasks.report import report_in_place

            return report_in_place(config, verbose)
        return _start(config, command, stamp, verbose)


def config_for(overrides: Sequence[str], rerun: str | None = None) -> Config:
    if rerun:
        return configure(overrides, SavedRun(rerun).config.plain)
    named = {o.key_or_group: o for o in map(parse_override, overrides)}
    if "task" in named and "source" in named and named["task"].value() in TASKS_ON_A_SOURCE:
        source = str(named["source"].value())
        base = SavedRun(source).config.plain
        if base["task"]["name"] in TASKS_ON_A_SOURCE and base["source"]:
            overrides = [*overrides, f"source={base['source']}"]  # where the policy is
        base["transfer"] = {"name": "none"}
        return configure(overrides, base)
    return configure(overrides)


def _start(config: Config, command: Command, earlier: dict[str, Any], verbose: bool) -> Results:
    if command.folder:
        folder = RunFolder(command.folder, verbose)
    else:
        folder = RunFolder.fresh(_label(config), verbose)
    try:
        results = run_new_job(config, folder)
    except KeyboardInterrupt:
        folder.say(f"Stopped. Continue with: smarthome-run resume={shlex.quote(str(folder.path))}")
        raise
    if earlier:
        _say_changes(earlier, folder)
    folder.say(f"Results: {folder.path}")
    return results


def _resume(folder: RunFolder, stamp: dict[str, Any]) -> Results:
    if folder.finished:
        folder.say(f"{folder.path} is already finished.")
        return Results(folder.path)
    if changed := version_changes(stamp):
        folder.say(f"Versions have changed since this run began: {', '.join(changed)}.")
    results = run_job(SavedRun(folder.path).config, folder)
    folder.say(f"Results: {folder.path}")
    return results


def _say_changes(earlier: dict[str, Any], folder: RunFolder) -> None:
    data = data_changes(earlier, folder.read_json(STAMP).get("data", {}))
    versions = version_changes(earlier)
    if data:
        folder.say(f"The data has changed since the source run: {', '.join(data)}.")
    if versions:
        folder.say(f"Versions have changed since the source run: {', '.join(versions)}.")
    if not data and not versions:
        folder.say("The data and versions are those of the source run.")


def _label(config: Config) -> str:
    task = config.name("task")
    words = f"{config.name('agent')}_{config.name('env')}" if task == "train" else task
    return re.sub(r"[^\w-]", "_", words)[:80]
