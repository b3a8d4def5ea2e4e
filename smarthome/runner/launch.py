"""From a command line to a finished run: picks the config and the folder."""

import argparse
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NoReturn

from smarthome.config.compose import configure, parse_override
from smarthome.config.options import searching, user_dirs
from smarthome.config.saved import SavedRun
from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.runner.jobs import Results, run_job, run_new_job
from smarthome.runner.parallel import launching
from smarthome.storage.folder import STAMP, RunFolder
from smarthome.storage.stamp import data_changes, version_changes
from smarthome.tasks.compare import DEFAULT_AGENTS

# These tasks start from their source's config, so that only what is overridden changes.
TASKS_ON_A_SOURCE = ("evaluate", "export", "tradeoff", "explain", "fit_weights")
TASKS_WITHOUT_JOBS = ("train", "evaluate", "report", "check_data", "export")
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
    overrides: list[str] = []
    hydra_overrides: list[str] = []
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
    with searching(command.config_dirs), launching(command.hydra_overrides):
        earlier = command.resume or command.rerun
        of_a_sweep = is_sweep(earlier) if earlier else False
        if command.resume and (command.overrides or command.folder or command.rerun):
            raise SmarthomeError(
                "resume= continues a run in its own folder with its own config, and takes no "
                "other settings; use rerun=DIR to change some"
            )
        if command.hydra_overrides:
            from smarthome.runner.launchers import launcher_config

            launcher_config(command.hydra_overrides)
        if of_a_sweep or (command.multirun and not command.resume):
            from smarthome.runner.sweep import launch_sweep

            return launch_sweep(command, verbose)
        if command.resume:
            return _resume(RunFolder(command.resume, verbose), command)
        config = config_for(command.overrides, command.rerun)
        _refuse_idle_launcher(config, command)
        if config.name("task") == "report":
            from smarthome.tasks.report import report_in_place

            return report_in_place(config, verbose, copy_to=command.folder)
        return _start(config, command, verbose)


def config_for(overrides: Sequence[str], rerun: str | None = None) -> Config:
    if rerun:
        return configure(overrides, _saved_config(rerun))
    named = {o.key_or_group: o.value() for o in map(parse_override, overrides)}
    if named.get("task") in TASKS_ON_A_SOURCE and "source" in named:
        base = _saved_config(str(named["source"]))
        if base["task"]["name"] in TASKS_ON_A_SOURCE and base["source"]:
            overrides = [*overrides, f"source={base['source']}"]  # where the policy is
        return configure(overrides, base | {"transfer": {"name": "none"}})
    if named.get("task") == "compare":
        return _comparison_config(overrides, named)
    return configure(overrides)


def _comparison_config(overrides: Sequence[str], named: dict[str, Any]) -> Config:
    """Saved runs are compared in the first one's setting. An agent that is named joins in."""
    runs = named.get("task.runs")
    if "agent" in named and "task.agents" not in named:
        agents = dict.fromkeys([*(() if runs else DEFAULT_AGENTS), str(named["agent"])])
        overrides = [*overrides, f"task.agents=[{','.join(agents)}]"]
    if not (isinstance(runs, list) and runs):
        return configure(overrides)
    afresh = {"transfer": {"name": "none"}, "source": None}
    return configure(overrides, _saved_config(str(runs[0])) | afresh)


def is_sweep(path: str) -> bool:
    return RunFolder.existing(path).read_json(STAMP).get("kind") == "sweep"


def _saved_config(path: str) -> dict[str, Any]:
    return SavedRun(path).config.plain


def _refuse_idle_launcher(config: Config, command: Command) -> None:
    if command.hydra_overrides and config.name("task") in TASKS_WITHOUT_JOBS:
        raise SmarthomeError(
            f"{command.hydra_overrides[0]} has no effect on a single run of "
            f"task={config.name('task')}; add -m"
        )


def _start(config: Config, command: Command, verbose: bool) -> Results:
    if command.folder:
        folder = RunFolder(command.folder, verbose)
    else:
        folder = RunFolder.fresh(_label(config), verbose)
    with resumable(folder, command.hydra_overrides):
        results = run_new_job(config, folder)
    if command.rerun:
        then = RunFolder(command.rerun).read_json(STAMP)
        say_changes(then, data_changes(then, folder.read_json(STAMP).get("data", {})), folder)
    folder.say(f"Results: {folder.path}")
    return results


def _resume(folder: RunFolder, command: Command) -> Results:
    if say_resuming(folder):
        config = SavedRun(folder.path).config
        _refuse_idle_launcher(config, command)
        with resumable(folder, command.hydra_overrides):
            run_job(config, folder)
        folder.say(f"Results: {folder.path}")
    return Results(folder.path)


@contextmanager
def resumable(folder: RunFolder, hydra_overrides: Sequence[str]) -> Iterator[None]:
    """After Ctrl-C, say how to go on."""
    try:
        yield
    except KeyboardInterrupt:
        words = ["smarthome-run", f"resume={folder.path}", *hydra_overrides]
        words += [f"--config-dir={path}" for path in user_dirs()]
        folder.say(f"Stopped. Continue with: {shlex.join(words)}")
        raise


def say_resuming(folder: RunFolder) -> bool:
    """Whether there is anything left to do."""
    if folder.finished:
        folder.say(f"{folder.path} is already finished.")
    elif changed := version_changes(folder.read_json(STAMP)):
        folder.say(f"Versions have changed since this run began: {', '.join(changed)}.")
    return not folder.finished


def say_changes(source_stamp: dict[str, Any], changed_data: list[str], folder: RunFolder) -> None:
    versions = version_changes(source_stamp)
    if changed_data:
        folder.say(f"The data has changed since the source run: {', '.join(changed_data)}.")
    if versions:
        folder.say(f"Versions have changed since the source run: {', '.join(versions)}.")
    if not changed_data and not versions:
        folder.say("The data and versions are those of the source run.")


def _label(config: Config) -> str:
    task = config.name("task")
    words = f"{config.name('agent')}_{config.name('env')}" if task == "train" else task
    return re.sub(r"[^\w-]", "_", words)[:80]
