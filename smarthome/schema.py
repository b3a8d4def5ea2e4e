"""Types shared by every layer, and the base of everything that YAML can set."""

from typing import Annotated, Any, ClassVar, TypeAlias

from annotated_types import Ge, Gt, Le, Len
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

LARGEST = 1e12  # far above any real value, and far below where squares overflow
Positive = Annotated[float, Gt(0), Le(LARGEST)]
NonNegative = Annotated[float, Ge(0), Le(LARGEST)]
Share = Annotated[float, Ge(0), Le(1)]
Efficiency = Annotated[float, Gt(0), Le(1)]
HourOfDay = Annotated[float, Ge(0), Le(24)]
Count = Annotated[int, Ge(1)]
Whole = Annotated[int, Ge(0)]
HiddenSizes = Annotated[tuple[Annotated[int, Ge(1), Le(4096)], ...], Len(1, 16)]


class Settings:
    """Base of the frozen dataclasses that a config node is checked against.

    Field annotations give the types and ranges. Checks that span fields go in `__post_init__`
    and raise `SmarthomeError`.
    """

    __pydantic_config__: ClassVar[Any] = {
        "extra": "forbid",
        "allow_inf_nan": False,
        "coerce_numbers_to_str": True,
    }
