"""An outside learner's state as tensors and JSON, so that a checkpoint needs no pickle."""

from collections import deque, namedtuple
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LRScheduler, ReduceLROnPlateau

from smarthome.errors import SmarthomeError

PACKED = "packed."
SCALARS = (bool, int, float, str, type(None))
SEQUENCES = (list, tuple, deque)
OPTIMISERS = (Optimizer, LRScheduler, ReduceLROnPlateau)


def pack(value: Any, tensors: dict[str, Tensor]) -> Any:
    """Nested data as JSON. Its tensors and arrays are added to `tensors`, and named in the JSON."""
    if isinstance(value, Tensor | np.ndarray | np.generic):
        key = f"{PACKED}{len(tensors)}"
        tensors[key] = value if isinstance(value, Tensor) else torch.from_numpy(np.array(value))
        if isinstance(value, Tensor):
            return {"tensor": key, "on_device": value.device.type != "cpu"}
        return {"array" if isinstance(value, np.ndarray) else "number": key}
    if isinstance(value, dict):
        return {"dict": [pack(item, tensors) for item in value.items()]}
    if isinstance(value, SEQUENCES):
        items = [pack(item, tensors) for item in value]
        if isinstance(value, deque):
            return {"deque": items, "maxlen": value.maxlen}
        if hasattr(value, "_fields"):
            return {"tuple": items, "fields": list(value._fields)}
        return items if isinstance(value, list) else {"tuple": items}
    if isinstance(value, SCALARS):
        return value
    raise SmarthomeError(f"a checkpoint holds tensors and plain data, not a {type(value).__name__}")


def unpack(packed: Any, tensors: dict[str, Tensor], device: str) -> Any:
    def each(items: list[Any]) -> list[Any]:
        return [unpack(item, tensors, device) for item in items]

    match packed:
        case list():
            return each(packed)
        case {"tensor": key, "on_device": on_device}:
            return tensors[key].to(device if on_device else "cpu")
        case {"array": key}:
            return tensors[key].numpy()
        case {"number": key}:
            return tensors[key].numpy()[()]
        case {"dict": items}:
            return dict(each(items))
        case {"deque": items, "maxlen": maxlen}:
            return deque(each(items), maxlen)
        case {"tuple": items, "fields": fields}:
            return _record(tuple(fields))(*each(items))
        case {"tuple": items}:
            return tuple(each(items))
    return packed


@cache
def _record(fields: tuple[str, ...]) -> Any:
    """A named tuple comes back with its fields, but not its class: a file may name no code."""
    return namedtuple("Record", fields)


def capture(owner: Any, everything: bool) -> dict[str, Any]:
    """The state of the optimisers and schedulers that are kept anywhere among `owner`'s attributes.

    With `everything`, that of its modules, generators, tensors, arrays and plain values too.
    """
    package, seen = type(owner).__module__.partition(".")[0], set()

    def state_of(value: Any, with_data: bool) -> dict[str, Any]:
        if isinstance(value, OPTIMISERS):
            return {"state_dict": value.state_dict()}
        if _is_data(value):
            return {"data": value} if with_data else {}
        if isinstance(value, np.random.Generator):
            return {"bit_generator": value.bit_generator.state} if with_data else {}
        if isinstance(value, torch.Generator):
            return {"generator": value.get_state()} if with_data else {}
        is_module = isinstance(value, torch.nn.Module)
        is_own = package != "smarthome" and type(value).__module__.partition(".")[0] == package
        followed = value is owner or is_own or is_module or isinstance(value, (dict, *SEQUENCES))
        if id(value) in seen or not followed:
            return {}
        seen.add(id(value))
        parts = {
            key: state_of(it, with_data and not is_module) for key, it in _parts(value).items()
        }
        state = {"parts": parts} if (parts := {k: v for k, v in parts.items() if v}) else {}
        return state | ({"state_dict": value.state_dict()} if is_module and with_data else {})

    return state_of(owner, everything)


def put_back(value: Any, state: dict[str, Any]) -> Any:
    """Undo `capture`: in place where that is possible. Returns what `value` should now be."""
    if "data" in state:
        saved = state["data"]
        if isinstance(value, Tensor) and value.requires_grad:  # an optimiser may hold this one
            value.detach().copy_(saved)
            return value
        if isinstance(value, dict | list) and _holds_parameters(value):
            pairs = saved.items() if isinstance(saved, dict) else enumerate(saved)
            return put_back(value, {"parts": {key: {"data": it} for key, it in pairs}})
        if isinstance(value, dict) and isinstance(saved, dict):  # it may be a defaultdict
            value.clear()
            value.update(saved)
            return value
        return saved
    if isinstance(value, tuple):  # of modules, with some data among them
        items = put_back(list(value), state)
        return getattr(value, "_make", tuple)(items)
    if "state_dict" in state:
        value.load_state_dict(state["state_dict"])
    if "bit_generator" in state:
        value.bit_generator.state = state["bit_generator"]
    if "generator" in state:
        value.set_state(state["generator"])
    for key, part in state.get("parts", {}).items():
        if (old := _parts(value).get(key)) is None and "data" not in part:
            raise SmarthomeError(f"the learner has no {key} to restore; make it in __init__")
        if (new := put_back(old, part)) is not old or old is None:
            (value if isinstance(value, dict | list | deque) else vars(value))[key] = new
    return value


def _is_data(value: Any) -> bool:
    if isinstance(value, (dict, *SEQUENCES)):
        return all(map(_is_data, _parts(value).values()))
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype.kind in "biuf"
    return isinstance(value, (Tensor, *SCALARS))


def _holds_parameters(value: Any) -> bool:
    return any(
        isinstance(it, Tensor) and it.requires_grad and it.is_leaf for it in _parts(value).values()
    )


def _parts(value: Any) -> dict[Any, Any]:
    if isinstance(value, dict):
        return value
    return (
        dict(enumerate(value)) if isinstance(value, SEQUENCES) else getattr(value, "__dict__", {})
    )
