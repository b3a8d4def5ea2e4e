"""One `key=value`, read by Hydra's parser and set on a config."""

import re
import threading
from functools import cache, lru_cache
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException

from smarthome.config.trees import merged
from smarthome.errors import SmarthomeError

# These take the text after "=" as it is, so paths and column names need no second layer of quotes.
TEXT_KEYS = (
    *("path", "file", "library", "source", "resume", "rerun", "dir", "subdir", "env"),
    *("column", "where", "unit", "timezone", "sheet"),
    *("export_where", "sun_unit", "time_format", "member"),
)

_parser = cache(OverridesParser.create)
_parsing = threading.Lock()  # ANTLR's parsers share their tables


@lru_cache(maxsize=4096)  # a sweep gives the same overrides to every job
def parse_override(text: str) -> Override:
    key, equals, value = text.partition("=")
    last = key.lstrip("+").rpartition(".")[2]
    with _parsing:
        if (
            equals
            and (last in TEXT_KEYS or last.endswith("_column"))
            and _needs_quotes(text, value)
        ):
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


def apply(node: dict[str, Any], override: Override) -> None:
    """Any key may be set, with or without `+`: the schema is what refuses an unknown one."""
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
