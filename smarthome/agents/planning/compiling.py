"""Compiles the planners' inner loops with numba, and keeps the result on disk."""

from collections.abc import Callable
from typing import Any

from numba import njit, types

# These let loops be vectorised, and keep the meaning of infinity.
OPTIONS: dict[str, Any] = {"fastmath": {"contract", "nsz", "nnan"}, "error_model": "numpy"}


def given(kind: Any, axes: int) -> Any:
    """An argument's type. Any strides are accepted, so views need no copy or second compilation."""
    return types.Array(kind, axes, "A", readonly=True)


def compiled(*arguments: Any) -> Callable[[Callable[..., Any]], Any]:
    """With the arguments' types it compiles at once, and without them at the first call."""

    def decorate(function: Callable[..., Any]) -> Any:
        try:
            return njit(arguments or None, cache=True, **OPTIONS)(function)
        except (RuntimeError, OSError):  # numba has nowhere to keep compiled code
            return njit(arguments or None, **OPTIONS)(function)

    return decorate


def inlined(function: Callable[..., Any]) -> Any:
    """A part of a compiled function. After editing one, delete its callers' compiled code too."""
    return njit(forceinline=True, **OPTIONS)(function)
