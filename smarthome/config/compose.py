"""Overrides -> config. Hydra composes the groups; values are then set on plain data.

Setting values here, not in Hydra, lets a saved config be overridden without ever being composed,
lets every key reach the schema, and composes each choice of groups only once in a sweep.
"""

import copy
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import yaml
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from smarthome.config.options import GROUPS, option_files, user_dirs
from smarthome.config.schema import Config, validate, with_absolute_paths
from smarthome.errors import SmarthomeError, suggest

# These take the text after "=" as it is, so paths and column names need no second layer of quotes.
TEXT_KEYS = (
    *("path", "library", "source", "resume", "rerun", "dir", "env"),
    *("column", "day_ahead_column", "time_column", "where", "unit", "timezone", "sheet"),
)


def configure(overrides: Sequence[str], base: dict[str, Any] | None = None) -> Config:
    """The checked config for these overrides.

    With `base` (the `plain` form of another config), only what the overrides name is changed.
    """
    return validate(compose(overrides, base))


def compose(overrides: Sequence[str], base: dict[str, Any] | None = None) -> dict[str, Any]:
    parsed = [parse_override(override) for override in overrides]
    for override in parsed:
        if override.is_sweep_override():
            raise SmarthomeError(
                f"{override.input_line} has several values: add -m to sweep over them, "
                "or write a list as [a,b]"
            )
    choices = {o.key_or_group: str(o.value()) for o in parsed if o.key_or_group in GROUPS}
    if choices.get("experiment") == "None":
        del choices["experiment"]
    values = [override for override in parsed if override.key_or_group not in GROUPS]
    cases = [override for override in values if override.key_or_group == "env.case"]
    if base is None:
        node = _compose_groups(choices)
    else:
        node = _rebased(base, ({"env": base["env"]["name"]} if cases else {}) | choices)
    for override in cases:
        _apply(node, override)
    if cases or "cases" in node["env"]:
        _apply_case(node["env"])
    for override in values:
        _apply(node, override)
    return with_absolute_paths(_resolved(node))


@lru_cache(maxsize=4096)  # a sweep gives the same overrides to every job
def parse_override(text: str) -> Override:
    key, equals, value = text.partition("=")
    if equals and key.rpartition(".")[2] in TEXT_KEYS and _needs_quotes(text, value):
        text = f"{key}='" + re.sub(r"(\\*)('|$)", _escaped_quote, value) + "'"
    try:
        return _parser().parse_overrides([text])[0]
    except HydraException:
        raise SmarthomeError(
            f"cannot read '{text}': write key=value, and quote a value that holds brackets, "
            "commas or '=', as in \"key='a (b)'\""
        ) from None


def _needs_quotes(text: str, value: str) -> bool:
    try:
        return isinstance(_parser().parse_overrides([text])[0].value(), int | float)
    except HydraException:
        return not value.startswith(("'", '"', "{"))


def _escaped_quote(match: re.Match[str]) -> str:
    backslashes, quote = match.groups()
    return 2 * backslashes + (quote and "\\'")


@cache
def _parser() -> OverridesParser:
    return OverridesParser.create()


def _rebased(base: dict[str, Any], choices: dict[str, str]) -> dict[str, Any]:
    node: dict[str, Any] = _escaped(base)
    if choices:
        # The groups that stay are named too, so that settings tuned for a pair are found.
        staying = {g: base[g]["name"] for g in ("env", "agent", "weather")}
        fresh = _compose_groups(
            {g: n for g, n in staying.items() if n in option_files(g)} | choices
        )
        node |= {group: fresh[group] for group in choices if group in fresh}
    return node


def _escaped(node: Any) -> Any:
    """A copy in which saved text that looks like an interpolation stays text."""
    if isinstance(node, dict):
        return {key: _escaped(value) for key, value in node.items()}
    if isinstance(node, list):
        return [_escaped(value) for value in node]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", node) if isinstance(node, str) else node


def _compose_groups(choices: dict[str, str]) -> dict[str, Any]:
    if choices.get("env", "").lower().endswith((".yaml", ".yml")):
        return _compose_with_home_file(choices)
    for group, choice in choices.items():
        if choice not in (options := option_files(group)):
            raise SmarthomeError(f"{group}={choice} is not known. {suggest(choice, options)}")
    user_files = tuple(file.read_bytes() for d in user_dirs() for file in sorted(d.rglob("*.yaml")))
    return copy.deepcopy(_hydra_compose(tuple(sorted(choices.items())), user_dirs(), user_files))


def _compose_with_home_file(choices: dict[str, str]) -> dict[str, Any]:
    """`env=FILE.yaml`: plain YAML, whose `defaults` may only choose options of other groups."""
    path = Path(choices["env"]).expanduser()
    try:
        with path.open("rb") as file:  # unlike PyYAML, OmegaConf refuses a name given twice
            env = OmegaConf.to_container(OmegaConf.load(file))
    except (OSError, yaml.YAMLError, OmegaConfBaseException) as error:
        raise SmarthomeError(f"cannot read the home in {path}: {error}") from None
    if not isinstance(env, dict):
        raise SmarthomeError(f"{path} must be a YAML mapping with an 'appliances' entry")
    picked = {"weights": "constant", "prices": "synthetic", "weather": "synthetic"}
    for entry in env.pop("defaults", None) or []:
        for key, choice in entry.items() if isinstance(entry, dict) else [(entry, None)]:
            if (group := str(key).removeprefix("override /").partition("@")[0]) not in picked:
                raise SmarthomeError(f"{path}: defaults has '{key}'. {suggest(group, picked)}")
            picked[group] = str(choice)
    others = {group: choice for group, choice in choices.items() if group != "env"}
    node = _compose_groups(picked | others | {"env": "family_home"})
    return node | {"env": {"name": path.stem} | env}


def config_loader(folders: tuple[Path, ...]) -> ConfigLoaderImpl:
    setup_globals()
    search_path = create_config_search_path("pkg://smarthome.conf")
    for folder in folders:
        search_path.append("user", f"file://{folder}", anchor=SearchPathQuery(provider="main"))
    return ConfigLoaderImpl(search_path)


@cache
def _hydra_compose(
    choices: tuple[tuple[str, str], ...], folders: tuple[Path, ...], user_files: tuple[bytes, ...]
) -> Any:
    """`user_files` is only part of the cache's key, since they may be edited between two calls."""
    overrides = [f"{group}='{choice}'" for group, choice in choices]
    try:
        composed = config_loader(folders).load_configuration("config", overrides, RunMode.RUN)
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        raise SmarthomeError(f"cannot compose the config: {error}") from None
    node: Any = OmegaConf.to_container(composed)
    del node["hydra"]
    return node


def _apply(node: dict[str, Any], override: Override) -> None:
    *parents, last = override.key_or_group.split(".")
    place: Any = node
    try:
        for part in parents:
            key = int(part) if isinstance(place, list) else part
            if isinstance(place, dict) and place.get(key) is None:
                place[key] = {}
            place = place[key]
        key = int(last) if isinstance(place, list) else last
        if override.is_delete():
            del place[key]
            if parents in (["env", "appliances"], ["env", "contracts"]):
                place[key] = None  # the mark by which its sensors are left out too
        else:
            old = place.get(key) if isinstance(place, dict) else place[key]
            place[key] = merged(old, override.value())
    except (TypeError, ValueError, LookupError):
        raise SmarthomeError(
            f"{override.key_or_group} is not a setting: "
            f"{'.'.join(parents) or 'the config'} has no '{last}'"
        ) from None


def merged(old: Any, new: Any) -> Any:
    """Mappings merge key by key; anything else is replaced."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: merged(old.get(key), value) for key, value in new.items()}
    return new


def _apply_case(env: dict[str, Any]) -> None:
    """A case changes the home before the user's own values do, so that theirs win."""
    cases = {str(name): changes for name, changes in env.pop("cases", {}).items()}
    if (case := env.get("case")) is None:
        return
    if str(case) not in cases:
        raise SmarthomeError(f"env.case={case} is not known. {suggest(case, cases)}")
    env |= merged(env, cases[str(case)])


def _resolved(node: dict[str, Any]) -> Any:
    text = repr(node)
    if "${" not in text and "???" not in text:
        return node  # building an OmegaConf tree is most of a short job's overhead
    try:
        return OmegaConf.to_container(OmegaConf.create(node), resolve=True, throw_on_missing=True)
    except MissingMandatoryValue as error:
        raise SmarthomeError(f"{error.full_key} is missing; add {error.full_key}=...") from None
    except OmegaConfBaseException as error:
        raise SmarthomeError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
