"""A command's arguments, and the config and Hydra settings that they stand for."""

import argparse
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any, NoReturn

import yaml

from smarthome.config.compose import configure, for_hydra, resolved, split
from smarthome.config.hydra_api import composed, initialised
from smarthome.config.options import PRIMARY, SearchPath, built_in_dir, search_path
from smarthome.config.overrides import apply, parse_override
from smarthome.config.saved import SavedRun, saved_config
from smarthome.config.schema import Config
from smarthome.config.trees import absolute, escaped
from smarthome.errors import SmarthomeError, suggest

# These tasks start from their source's config, so that only what is overridden changes.
TASKS_ON_A_SOURCE = ("evaluate", "export", "tradeoff", "explain", "fit_weights", "savings")
BASELINES, DEFAULT_AGENTS = ("rule", "timer"), ("timer", "mpc", "ppo")
BASELINE = BASELINES[0]
FOLDER_KEYS = ("hydra.run.dir", "hydra.sweep.dir", "hydra.sweep.subdir")
EXTRAS = {"ray": "ray", "submitit_slurm": "slurm", "submitit_local": "slurm", "optuna": "optuna"}


@dataclass(frozen=True, kw_only=True)
class Command:
    overrides: list[str]  # of the config
    hydra_overrides: list[str]
    search_path: SearchPath
    resume: str | None
    rerun: str | None
    multirun: bool
    cfg: str | None
    package: str | None
    for_hydra: list[str]  # flags that only Hydra's own command line can answer

    @property
    def launcher_overrides(self) -> list[str]:
        return [text for text in self.hydra_overrides if re.match(r"\+*hydra[./]launcher", text)]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise SmarthomeError(f"{message}; see --help")


def _flags() -> argparse.ArgumentParser:
    """Hydra's flags. Its own parser reads only `sys.argv`, and exits on an error."""
    parser = _Parser(add_help=False, allow_abbrev=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--version", action="version", version=f"smarthome {version('smarthome')}")
    for flag in (
        "--multirun -m",
        "--run -r",
        "--resolve",
        "--shell-completion -sc",
        "--hydra-help",
    ):
        parser.add_argument(*flag.split(), action="store_true")
    for flag in ("--config-dir -cd", "--config-path -cp"):
        parser.add_argument(*flag.split(), action="append", default=[])
    parser.add_argument("--config-name", "-cn", default=PRIMARY)
    parser.add_argument("--cfg", "-c", choices=["job", "hydra", "all"])
    parser.add_argument("--package", "-p")
    parser.add_argument("--info", "-i", nargs="?", const="all")
    return parser


def parse_command(arguments: Sequence[str]) -> Command:
    given = _flags().parse_intermixed_args([str(argument) for argument in arguments])
    if (given.resolve or given.package) and not given.cfg:
        raise SmarthomeError("--resolve and --package go with --cfg job")
    earlier: dict[str, str] = {}
    overrides: list[str] = []
    hydra_overrides: list[str] = []
    for text in given.overrides:
        if (key := parse_override(text).key_or_group) not in ("resume", "rerun"):
            (hydra_overrides if re.match("hydra[./]", key) else overrides).append(text)
        elif parse_override(text).is_sweep_override():
            raise SmarthomeError(f"{key}= takes one run")
        else:
            earlier[key] = absolute(parse_override(text).value())
    flags = {"--shell-completion": given.shell_completion, "--hydra-help": given.hydra_help}
    flags[f"--info={given.info}"] = given.info
    return Command(
        overrides=overrides,
        hydra_overrides=hydra_overrides,
        search_path=SearchPath(
            before=tuple(Path(absolute(folder)) for folder in given.config_path),
            after=tuple(Path(absolute(folder)) for folder in given.config_dir),
            config_name=given.config_name,
        ),
        resume=earlier.get("resume"),
        rerun=earlier.get("rerun"),
        multirun=given.multirun,
        cfg=given.cfg,
        package=given.package,
        for_hydra=[flag for flag, on in flags.items() if on],
    )


def hydra_settings(overrides: Sequence[str], hydra_overrides: Sequence[str]) -> dict[str, Any]:
    """The `hydra` node, from the primary config, the experiment and the command."""
    fixed = [text for text in overrides if not parse_override(text).is_sweep_override()]
    texts, home = for_hydra(split(fixed)[0])
    own = [parse_override(text) for text in hydra_overrides]
    for override in (override for override in own if override.key_or_group not in FOLDER_KEYS):
        key, text = override.key_or_group, str(override.input_line)
        if key in ("hydra/launcher", "hydra/sweeper"):
            _check_plugin(key, str(override.value()))
        texts.append("++" + text.lstrip("+") if key.startswith("hydra.sweeper.params") else text)
    name = search_path().config_name
    picks = [text for text in texts if not re.match(r"[+~]*hydra\.", text)]
    picked = composed(name, picks, home, {})["hydra"]["runtime"]["choices"]
    ready = {  # ours come below the experiment's, where a home's settings do
        kind: yaml.safe_load(file.read_bytes())
        for kind in ("launcher", "sweeper")
        if (file := built_in_dir() / kind / f"{picked[f'hydra/{kind}']}.yaml").exists()
    }
    node = composed(name, texts, home, {"hydra": ready} if ready else {})
    for override in (override for override in own if override.key_or_group in FOLDER_KEYS):
        apply(node, override)
    hydra, job = node["hydra"], node["hydra"]["job"]
    hydra["runtime"]["cwd"] = escaped(str(Path.cwd()))
    unread = {key: hydra[key] for key in ("callbacks", "searchpath")}
    for key, value in (unread | {f"job.{key}": job[key] for key in ("chdir", "env_set")}).items():
        if value:
            raise SmarthomeError(f"hydra.{key} would have no effect on a run; remove it")
    return dict(hydra)


def _check_plugin(group: str, name: str) -> None:
    with initialised() as loader:
        options = loader.get_group_options(group)
    if name not in options:
        if name in EXTRAS:
            raise SmarthomeError(f"{group}={name} needs the extra: pip install '.[{EXTRAS[name]}]'")
        raise SmarthomeError(f"{group}={name} is not known. {suggest(name, options)}")


def folder_name(
    template: object, hydra: dict[str, Any], config: Config, overrides: Sequence[str], job: int = 0
) -> str:
    """One of Hydra's folder settings, resolved for this job."""
    if "${" not in (text := str(template or "")):
        return text
    style = hydra["job"]["config"]["override_dirname"]
    named = [t for t in overrides if parse_override(t).key_or_group not in style["exclude_keys"]]
    dirname = style["item_sep"].join(sorted(named)).replace("=", style["kv_sep"])
    about = hydra["job"] | {"num": job, "id": job, "override_dirname": escaped(dirname)}
    if text == "${hydra.job.num}":  # the default, which a sweep asks for many times
        return str(job)
    known = escaped(config.plain | {"presets": {}}) | {"the folder": text}
    return os.path.normpath(str(resolved(known, hydra | {"job": about})["the folder"]))


def config_for(overrides: Sequence[str], rerun: str | None = None) -> Config:
    named = {o.key_or_group: o.value() for o in map(parse_override, overrides)}
    if rerun:
        renamed = named.keys() & {"source", "transfer.path", "task.runs"}
        return configure(overrides, saved_config(rerun).plain | _unpinned(bool(renamed)))
    if named.get("task") in TASKS_ON_A_SOURCE and "source" in named:
        source = configure(["task=report", *_only("source", overrides)]).source
        base = SavedRun(str(source)).config.plain | {"transfer": {"name": "none"}}
        if not (base["task"]["name"] in TASKS_ON_A_SOURCE and base["source"]):
            base |= {"source": source} | _unpinned(True)  # else the policy is where that one's is
        return configure([t for t in overrides if t not in _only("source", overrides)], base)
    if named.get("task") == "compare":
        return _comparison_config(overrides, named)
    return configure(overrides)


def _only(key: str, overrides: Sequence[str]) -> list[str]:
    return [text for text in overrides if parse_override(text).key_or_group == key]


def _unpinned(named_anew: bool) -> dict[str, Any]:
    return {"policy_sha256": {}} if named_anew else {}


def _comparison_config(overrides: Sequence[str], named: dict[str, Any]) -> Config:
    """Saved runs are compared in the first one's setting. An agent that is named joins in."""
    runs = named.get("task.runs")
    if "agent" in named and "task.agents" not in named:
        agents = dict.fromkeys([*(() if runs else DEFAULT_AGENTS), str(named["agent"])])
        overrides = [*overrides, f"task.agents=[{','.join(agents)}]"]
    if not (isinstance(runs, list) and runs):
        return configure(overrides)
    afresh = {"transfer": {"name": "none"}, "source": None} | _unpinned(True)
    return configure(overrides, SavedRun(str(runs[0])).config.plain | afresh)
