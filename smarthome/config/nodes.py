"""Checks a config node against its schema, and words what is wrong in one line."""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any, TypeVar, get_args, get_type_hints

from pydantic import TypeAdapter, ValidationError

from smarthome.config.registries import Registry
from smarthome.errors import SmarthomeError, suggest

Schema = TypeVar("Schema")
LONGEST_VALUE_SHOWN = 60


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def parse(schema: type[Schema], node: object, key: str) -> Schema:
    """`key` is the node's place in the config, such as `env.clock`."""
    try:
        settings: Schema = _adapter(schema).validate_python(node)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one, and the spelling is the cause.
        fault = min(error.errors(), key=lambda e: e["type"] != "unexpected_keyword_argument")
        raise SmarthomeError(_explain(dict(fault), schema, key)) from None
    _refuse_flags_as_numbers(settings, node, key)
    return settings


def _refuse_flags_as_numbers(parsed: object, node: object, key: str) -> None:
    """Pydantic would take `true` for 1."""
    if isinstance(node, bool) and not isinstance(parsed, bool):
        raise SmarthomeError(f"{key}={node} is not valid: it should be a number")
    for name, value in node.items() if isinstance(node, dict) else ():
        part = parsed.get(name, value) if isinstance(parsed, dict) else getattr(parsed, name)
        _refuse_flags_as_numbers(part, value, f"{key}.{name}".lstrip("."))


def parse_named(registry: Registry, node: object, key: str, tag: str = "name") -> Any:
    """Check a node whose `tag` entry picks its schema from a registry."""
    if not isinstance(node, dict) or tag not in node:
        raise SmarthomeError(f"{key} needs a '{tag}', one of {', '.join(registry.names)}")
    schema = registry.schema(node[tag], f"{key}.{tag}")
    given = {name: value for name, value in node.items() if name != tag}
    for name in given.keys() - _field_names(schema) if tag == "name" else ():
        for option in registry.names:
            if name in _field_names(registry.schema(option, key)):
                raise SmarthomeError(
                    f"{key}.{name} is not a setting of {key}={node[tag]}, but of {key}={option}"
                )
    return parse(schema, given, key)


def plain(settings: object) -> dict[str, Any]:
    """Settings as YAML-ready data, with every default filled in."""
    return _adapter(type(settings)).dump_python(settings, mode="json")


def _explain(fault: dict[str, Any], schema: Any, key: str) -> str:
    place = ".".join(filter(None, [key, *map(str, fault["loc"])]))
    if fault["type"] == "unexpected_keyword_argument":
        *parents, name = fault["loc"]
        return f"{place} is not a setting. {suggest(name, _keys_under(schema, parents))}"
    if fault["type"] == "missing":
        return f"{place} is missing; give it a value"
    if fault["type"] == "value_error":
        return f"{place}: {fault['ctx']['error']}".removeprefix(": ")
    reason = fault["msg"].replace("Input", "it").replace("Tuple", "the list")
    reason = reason.replace("valid tuple", "list").replace(" after validation", "")
    return f"{place}={str(fault['input'])[:LONGEST_VALUE_SHOWN]} is not valid: {reason}"


def _keys_under(schema: Any, path: list[Any]) -> list[str]:
    for part in path:
        if part in (hints := get_type_hints(schema)):
            schema = _dataclass_in(hints[part]) or schema
    return _field_names(schema)


def _field_names(schema: Any) -> list[str]:
    return [field.name for field in fields(schema)]


def _dataclass_in(annotation: Any) -> Any:
    if is_dataclass(annotation):
        return annotation
    return next(filter(None, map(_dataclass_in, get_args(annotation))), None)
