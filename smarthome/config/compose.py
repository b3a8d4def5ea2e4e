"""Overrides -> config. Later beats earlier: group defaults, the home, the experiment, the command.

Hydra composes the groups. The command's values are then set on plain data, so that a saved config
can take the place of the groups without ever being composed.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Override
from hydra.core.utils import setup_globals
from omegaconf import OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

from smarthome.config import home_file
from smarthome.config.hydra_api import HOME_FILE, HOME_SETTINGS, composed
from smarthome.config.options import (
    GROUPS,
    PRIMARY,
    built_in_dir,
    check_option,
    option_files,
    search_path,
)
from smarthome.config.overrides import apply, parse_override
from smarthome.config.schema import Config, validate
from smarthome.config.sizes import with_sizes_fitted
from smarthome.config.trees import absolute, escaped, mapped, merged, with_absolute_paths
from smarthome.errors import SmarthomeError

# For a home that picks one of the two series. `conf/plain_home.yaml` is for one that picks neither.
OTHER_SERIES = {"prices": "none", "weather": "constant"}


def configure(overrides: Sequence[str], base: dict[str, Any] | None = None) -> Config:
    """The checked config for these overrides.

    With `base` (the `plain` form of another config), only what the overrides name is changed.
    """
    node = compose(overrides, base)
    if isinstance(node["task"], dict) and node["task"].get("name") == "savings":
        node = with_sizes_fitted(node, {text.partition("=")[0].lstrip("+") for text in overrides})
    return validate(node)


def compose(overrides: Sequence[str], base: dict[str, Any] | None = None) -> dict[str, Any]:
    choices, values = split(overrides)
    case = [override.value() for override in values if override.key_or_group == "env.case"][-1:]
    if base is None:
        node = _fresh(search_path().config_name, choices, case)
    else:
        node = _rebased(escaped(base), choices, case)
    for override in values:
        apply(node, override)
    named = {override.key_or_group.partition(".")[0] for override in values} | choices.keys()
    node["defaulted"] = [group for group in node.get("defaulted", ()) if group not in named]
    hydra = node.pop("hydra", {})
    return dict(with_absolute_paths(resolved(node, hydra)))


def split(overrides: Sequence[str]) -> tuple[dict[str, Override], list[Override]]:
    """The choices of groups, and the values."""
    choices, values = {}, []
    for override in map(parse_override, overrides):
        key = override.key_or_group
        if override.is_sweep_override():
            raise SmarthomeError(
                f"{override.input_line} has several values: add -m to sweep over them, "
                "or write a list as [a,b]"
            )
        if key in GROUPS or "/" in key or (key.isidentifier() and option_files(key)):
            choices[key] = override
        else:
            values.append(override)
    return choices, values


def for_hydra(choices: dict[str, Override]) -> tuple[list[str], dict[str, Any]]:
    """The choices as Hydra takes them, and the home if it is given as a file."""
    texts, home = [], {}
    for group, override in sorted(choices.items()):
        option = str(override.value())
        if group not in GROUPS:
            texts.append(str(override.input_line))
        elif group == "env" and home_file.is_home_file(option):
            texts.append(f"env={HOME_FILE}")
            home = home_file.as_option(Path(absolute(option)))
        elif group != "experiment" or override.value() is not None:
            check_option(group, option)
            if group == "env":  # refuses what would keep Hydra busy for good
                home_file.read_home(option_files(group)[option])
            texts.append(f"{group}='{option}'")
    return texts, home


def _fresh(name: str, choices: dict[str, Override], case: list[Any]) -> dict[str, Any]:
    """Composes twice: the first tells which of the home's settings the second needs."""
    texts, home = for_hydra(choices)
    node = composed(name, texts, home, {})
    picked = node["hydra"]["runtime"]["choices"]
    if HOME_SETTINGS not in picked:
        raise SmarthomeError(
            f"--config-name {name} must begin with 'defaults: [{PRIMARY}, _self_]'; "
            "to repeat a saved config, use rerun=FILE"
        )
    env = home_file.as_data(node["env"], picked["env"])
    presets = home_file.take_presets(env)
    unpicked = {group: option for group, option in OTHER_SERIES.items() if not picked[group]}
    defaulted = [group for group in unpicked if group not in node and group not in presets]
    if not _picks_a_series(home or home_file.read_home(option_files("env")[picked["env"]])):
        plain = home_file.read_home(built_in_dir() / "plain_home.yaml")
        presets = merged(plain, presets)
        unpicked = {group: next(iter(plain[group])) for group in unpicked}
    picked |= unpicked
    settings = {group: _preset(presets, group, picked[group]) for group in home_file.BLOCKS}
    settings["eval"] = presets.get("eval", {})
    settings["env"] = home_file.changes_of(presets, case[0] if case else env.get("case"))
    texts += [f"{group}={option}" for group, option in unpicked.items()]
    if unpicked or any(settings.values()):
        node = composed(name, texts, home, settings)
    env = {key: value for key, value in node["env"].items() if key not in home_file.PRESETS}
    env = home_file.as_data(env, picked["env"])
    node["hydra"]["runtime"]["cwd"] = escaped(str(Path.cwd()))
    return node | {"env": env, "defaulted": defaulted, "presets": presets}


def _picks_a_series(home: dict[str, Any]) -> bool:
    """By itself, or through a home that it builds on."""
    return any(
        re.search(r"/(prices|weather)\b", "".join(entry))
        if isinstance(entry, dict)
        else (parent := option_files("env").get(entry))
        and _picks_a_series(home_file.read_home(parent))
        for entry in home.get("defaults", ())
    )


def _preset(presets: dict[str, Any], group: str, option: object) -> dict[str, Any]:
    return dict(presets.get(home_file.BLOCKS.get(group, ""), {}).get(option, {}))


def _rebased(node: dict[str, Any], choices: dict[str, Override], case: list[Any]) -> dict[str, Any]:
    """An option that is chosen anew has the settings that the saved home has for it."""
    if "experiment" in choices and choices["experiment"].value():
        raise SmarthomeError("experiment= has no effect on a saved config; give the values")
    if "env" in choices:
        fresh = _fresh(PRIMARY, {"env": choices["env"]}, case)
        node |= {key: fresh[key] for key in ("env", "presets")}
    elif case:
        node["env"] = home_file.with_case(node["env"], node.get("presets", {}), case[0])
    for group in (choices.keys() - {"env", "experiment"}) & set(GROUPS):
        option = composed(PRIMARY, *for_hydra({group: choices[group]}), {})[group]
        node[group] = merged(
            option, _preset(node.get("presets", {}), group, choices[group].value())
        )
    return node


def resolved(node: dict[str, Any], hydra: dict[str, Any]) -> Any:
    """`hydra` is Hydra's own node, to which interpolations may refer."""
    text = repr(node)
    if "${" not in text and "???" not in text:
        return node  # building an OmegaConf tree is most of a short job's overhead
    setup_globals()
    whole = node | ({"hydra": hydra} if "${hydra" in text else {})
    whole = mapped(lambda _, value: _without_hydra_resolver(value), whole)
    try:
        tree = OmegaConf.create(whole)
        return {key: _plain(tree, key) for key in node}
    except MissingMandatoryValue as error:
        raise SmarthomeError(f"{error.full_key} is missing; add {error.full_key}=...") from None
    except OmegaConfBaseException as error:
        raise SmarthomeError(f"{error.full_key}: {str(error).splitlines()[0]}") from None


def _plain(tree: Any, key: Any) -> Any:
    if OmegaConf.is_config(value := tree[key]):
        return OmegaConf.to_container(value, resolve=True, throw_on_missing=True)
    return value


def _without_hydra_resolver(value: Any) -> Any:
    """`${hydra:job.num}` reads a global, and `${hydra.job.num}` this config."""
    return re.sub(r"(?<!\\)\$\{hydra:", "${hydra.", value) if isinstance(value, str) else value
