"""Homes drawn from ranges of their appliances' parameters, and the distance between two homes."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, fields, replace
from typing import Any, TypeAlias

import numpy as np
from pydantic import TypeAdapter, ValidationError

from smarthome.errors import SmarthomeError, suggest
from smarthome.homes.appliances.thermostat import Thermostatic
from smarthome.homes.home import Home

End: TypeAlias = float | tuple[float, ...]
Ranges: TypeAlias = dict[str, dict[str, tuple[End, End]]]  # appliance -> parameter -> both ends
Changes: TypeAlias = dict[str, dict[str, Any]]  # appliance -> parameter -> value

# Temperatures have no natural zero. Being this far apart counts like a factor of three.
FAR_DEGREES = {"_c": 5.0, "_f": 9.0}
DECIMALS = 3


def draw_changes(home: Home, ranges: Ranges, rng: np.random.Generator) -> Changes:
    """Each parameter on its own: a positive number evenly in its logarithm, the rest evenly."""
    return {
        name: {
            key: _between(*ends, rng.random(), getattr(home.appliances[name], key))
            for key, ends in parameters.items()
        }
        for name, parameters in ranges.items()
    }


def changed(home: Home, changes: Changes) -> Home:
    appliances: dict[str, Any] = dict(home.appliances)
    for name, values in changes.items():
        appliances[name] = replace(appliances[name], **values)
    return replace(home, appliances=appliances)


def check_ranges(home: Home, ranges: Ranges, key: str) -> None:
    """Refuse ranges that do not fit the home. `key` is their place in the config."""
    for name, parameters in ranges.items():
        if name not in home.appliances:
            raise SmarthomeError(
                f"{key}.{name} is not an appliance of env={home.name}. "
                + suggest(name, home.appliances)
            )
        for parameter, ends in parameters.items():
            try:
                _check_range(home, name, parameter, ends)
            except SmarthomeError as error:
                raise SmarthomeError(f"{key}.{name}.{parameter}: {error}") from None


def _check_range(home: Home, name: str, parameter: str, ends: tuple[End, End]) -> None:
    appliance: Any = home.appliances[name]
    if parameter not in (known := [field.name for field in fields(appliance)]):
        raise SmarthomeError(f"there is no such parameter. {suggest(parameter, known)}")
    if np.shape(ends[0]) != np.shape(ends[1]):
        raise SmarthomeError("give two numbers, or two lists of the same length")
    for end in ends:
        try:
            checked = TypeAdapter(type(appliance)).validate_python(
                asdict(appliance) | {parameter: end}
            )
        except ValidationError as error:
            reason = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise SmarthomeError(f"{end} is not valid: {reason}") from None
        if checked.setting_count != appliance.setting_count:
            raise SmarthomeError("it changes the number of settings, which a fleet must share")
        checked.check(home.clock)


def _between(one: End, other: End, share: float, like: object) -> Any:
    if isinstance(one, tuple) or isinstance(other, tuple):
        values = np.add(one, share * np.subtract(other, one))
        return tuple(values.round(DECIMALS).tolist())
    value = one * (other / one) ** share if min(one, other) > 0 else one + share * (other - one)
    return round(value) if isinstance(like, int) else round(value, DECIMALS)


def differences(one: Home, other: Home) -> dict[str, float]:
    """The parameters in which two homes with the same appliances differ, the largest first.

    A number counts by its difference over the mean of the two, so 0 to 2. A temperature counts
    in `FAR_DEGREES`, a list by the mean over its length, and anything else as 1.
    """
    first, second = (_parameters(home) for home in (one, other))
    gaps = {key: _gap(key, first.get(key), second.get(key)) for key in first | second}
    return {key: gaps[key] for key in sorted(gaps, key=lambda key: -gaps[key]) if gaps[key]}


def distance(one: Home, other: Home) -> float:
    return math.hypot(*differences(one, other).values())


def _parameters(home: Home) -> dict[str, Any]:
    def leaves(prefix: str, node: Any) -> dict[str, Any]:
        if not isinstance(node, dict):
            return {prefix: node}
        return {k: v for key in node for k, v in leaves(f"{prefix}.{key}", node[key]).items()}

    parts: dict[str, Any] = {**home.appliances, **home.passives, **home.contracts}
    parts["tariff"] = home.tariff
    found = {k: v for name, part in parts.items() for k, v in leaves(name, asdict(part)).items()}
    rooms = {it.room: name for name, it in home.appliances.items() if isinstance(it, Thermostatic)}
    for room, name in rooms.items():  # whether the appliance or `zones` describes it
        found |= leaves(name, asdict(room.zone))
    return {k: v for k, v in found.items() if not k.startswith(("tariff.file", "tariff.origin"))}


def numbers(home: Home) -> dict[str, float]:
    """Its parameters as single numbers. A list gives its length and its mean."""

    def flat(key: str, node: Any) -> Iterator[tuple[str, float]]:
        if isinstance(node, int | float):
            yield key, node
        elif isinstance(node, dict):
            yield from (pair for k, it in node.items() for pair in flat(f"{key}.{k}", it))
        elif isinstance(node, tuple | list):
            yield f"{key}.length", len(node)
            yield from (pair for it in node for pair in flat(key, it))

    found = defaultdict(list)
    for key, value in (pair for item in _parameters(home).items() for pair in flat(*item)):
        found[key].append(value)
    return {key: sum(values) / len(values) for key, values in found.items()}


def _gap(key: str, one: Any, other: Any) -> float:
    if one == other:
        return 0.0
    one, other = np.atleast_1d(one), np.atleast_1d(other)
    if not all(value.size and value.dtype.kind in "biuf" for value in (one, other)):
        return 1.0
    one, other = np.repeat(one, len(other)), np.repeat(other, len(one))  # stretched to one length
    is_temperature = key[-2:] in FAR_DEGREES and "_per_" not in key
    unit = FAR_DEGREES[key[-2:]] if is_temperature else (np.abs(one) + np.abs(other)).mean() / 2
    return float(np.abs(one - other).mean() / unit) if unit else 0.0
