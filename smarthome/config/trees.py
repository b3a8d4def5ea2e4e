"""Operations on a config as plain dicts and lists."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Keys = tuple[Any, ...]


def merged(old: Any, new: Any) -> Any:
    """Mappings merge key by key; anything else is replaced."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: merged(old.get(key), value) for key, value in new.items()}
    return new


def mapped(change: Callable[[Keys, Any], Any], node: Any, keys: Keys = ()) -> Any:
    """A copy with every leaf changed. The items of a list have the list's keys."""
    if isinstance(node, dict):
        return {key: mapped(change, value, (*keys, key)) for key, value in node.items()}
    if isinstance(node, list):
        return [mapped(change, value, keys) for value in node]
    return change(keys, node)


def leaves(node: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    """Here a list is one value, as it is in a merge."""
    if isinstance(node, dict):
        for key, value in node.items():
            yield from leaves(value, (*keys, key))
    else:
        yield keys, node


def escaped(node: Any) -> Any:
    """A copy in which text that looks like an interpolation stays text."""
    return mapped(
        lambda _, v: re.sub(r"(\\*)\$\{", r"\1\1\\${", v) if isinstance(v, str) else v, node
    )


def is_path(keys: Keys, value: Any) -> bool:
    named = keys[-1:] in [("path",), ("library",)] or keys[-2:] == ("tariff", "file")
    is_column = keys[-2:-1] == ("where",)
    return (named or keys == ("source",)) and not is_column and isinstance(value, str | int)


def absolute(path: object, folder: Path = Path()) -> str:
    # Path.expanduser would raise on a name such as ~prices.csv.
    return os.path.normpath(folder.absolute() / os.path.expanduser(str(path)))  # noqa: PTH111


def with_absolute_paths(node: Any) -> Any:
    """So that a saved config finds its files from any working folder."""
    return mapped(lambda keys, value: absolute(value) if is_path(keys, value) else value, node)
