"""A home's file. It is plain data wherever it lies, and its paths start from its own folder."""

import filecmp
import io
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from smarthome.config.options import GROUPS, check_option, option_files
from smarthome.config.trees import Keys, absolute, escaped, is_path, leaves, mapped, merged
from smarthome.errors import SmarthomeError, suggest
from smarthome.storage.plain_yaml import check_size

MOST_VALUES = 20_000
# The groups of which a home may pick an option, and the block that holds its settings for each.
BLOCKS = {
    group: "agents" if group == "agent" else group
    for group in GROUPS
    if group not in ("env", "transfer", "task", "experiment")
}
PRESETS = (*BLOCKS.values(), "eval", "ranges", "cases")
ALGORITHM_KEYS = ("name", "advisors", "aggregation", "bootstrap", "weighted_rewards")
NO_CASE = "null"


def is_home_file(choice: str) -> bool:
    return choice.lower().endswith((".yaml", ".yml"))


def read_home(path: Path) -> dict[str, Any]:
    try:
        home = _parsed(path.read_bytes())
    except (OSError, ValueError, TypeError, yaml.YAMLError, OmegaConfBaseException) as error:
        cause = str(error).replace('in "<byte string>",', "at")
        raise SmarthomeError(f"cannot read the home in {path}: {cause}") from None
    if not isinstance(home, dict):
        raise SmarthomeError(f"{path} must be a YAML mapping with an 'appliances' entry")
    return home


@lru_cache(maxsize=32)
def _parsed(content: bytes) -> Any:
    check_size(content, MOST_VALUES)
    # Unlike PyYAML, OmegaConf refuses a name that is given twice.
    return OmegaConf.to_container(OmegaConf.load(io.BytesIO(content)))


def as_option(path: Path) -> dict[str, Any]:
    """`env=FILE` as an option of Hydra's group `env`."""
    home = {"name": path.stem} | read_home(path)
    entries, inherited, picks = home.pop("defaults", None) or [], [], []
    for entry in entries if isinstance(entries, list) else [entries]:
        if isinstance(entry, dict):
            picks += [_pick(key, option, path) for key, option in entry.items()]
        elif entry != "_self_":
            check_option("env", entry)
            inherited.append(entry)
    own = mapped(lambda keys, value: _as_data(keys, value, path), home)
    return {"defaults": [*inherited, "_self_", *picks], **own}


def _pick(key: object, option: object, path: Path) -> dict[str, object]:
    if (group := str(key).removeprefix("override ").lstrip("/").partition("@")[0]) not in BLOCKS:
        raise SmarthomeError(f"{path}: defaults has '{key}'. {suggest(group, BLOCKS)}")
    check_option(group, option)
    return {f"override /{group}@_global_.{group}": option}


def as_data(env: dict[str, Any], option: str) -> dict[str, Any]:
    """Treats what Hydra took from a config folder's home as `as_option` treats a file."""
    if not (path := option_files("env").get(option)):
        return env
    own: set[tuple[Keys, Any]] = set()
    mapped(lambda keys, value: own.add((keys[-1:], value)), read_home(path))
    return dict(mapped(lambda k, v: _as_data(k, v, path) if (k[-1:], v) in own else v, env))


def _as_data(keys: Keys, value: Any, home: Path) -> Any:
    if is_path(keys, value):
        beside, here = Path(absolute(value, home.parent)), Path(absolute(value))
        if beside.is_file() and here.is_file() and not filecmp.cmp(beside, here, shallow=False):
            raise SmarthomeError(
                f"{home}: {value} could mean {beside} or {here}, which differ; give its full path"
            )
        value = str(here if here.exists() and not beside.exists() else beside)
    return escaped(value)


def take_presets(env: dict[str, Any]) -> dict[str, Any]:
    """Moves out of `env` the blocks that do not describe the home as it is simulated."""
    presets = {key: block for key in PRESETS if (block := env.pop(key, None))}
    for key, block in presets.items():
        nested = isinstance(block, dict) and all(isinstance(v, dict) for v in block.values())
        if not (nested or (key == "eval" and isinstance(block, dict))):
            raise SmarthomeError(f"the home's '{key}' must map each name to its settings")
    for group, key in BLOCKS.items():
        for option, settings in presets.get(key, {}).items():
            if option not in (options := option_files(group)):
                raise SmarthomeError(
                    f"the home's '{key}' has '{option}'. {suggest(option, options)}"
                )
            for fixed in (name for name in ALGORITHM_KEYS if name in settings):
                raise SmarthomeError(
                    f"a home may not set {key}.{option}.{fixed}, as {group}={option} is the same "
                    f"on every home; set {group}.{fixed} in an experiment or the command"
                )
    if "cases" in presets:  # what the cases replace, so that a saved run can change its case
        touched = {keys for case in presets["cases"].values() for keys, _ in leaves(case)}
        presets["cases"][NO_CASE] = _tree({k: v for k, v in leaves(env) if k in touched})
    return presets


def changes_of(presets: dict[str, Any], case: object) -> dict[str, Any]:
    cases = presets.get("cases", {})
    if case is not None and str(case) not in cases:
        raise SmarthomeError(f"env.case={case} is not known. {suggest(case, cases)}")
    return {} if case is None else dict(cases[str(case)])


def with_case(env: dict[str, Any], presets: dict[str, Any], case: object) -> dict[str, Any]:
    """A saved home in another case. What its user had changed stays changed."""
    plain = presets.get("cases", {}).get(NO_CASE, {})
    old, new = (
        dict(leaves(merged(plain, changes_of(presets, c)))) for c in (env.get("case"), case)
    )
    values = dict(leaves(env))
    for keys in old | new:
        if keys not in old or (keys in values and values[keys] == old[keys]):
            values[keys] = new.get(keys)
            if keys not in new:
                del values[keys]
    empty = {key: value for key, value in env.items() if value == {}}
    return empty | _tree(values) | {"case": case}


def _tree(values: dict[Keys, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for keys, value in values.items():
        for key in reversed(keys):
            value = {key: value}
        tree = merged(tree, value)
    return tree
