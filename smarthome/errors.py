"""The one error type that users see without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

MOST_CHOICES_LISTED = 24


class SmarthomeError(ValueError):
    """Something the user can put right. The message is one line that names the cause."""


def suggest(given: object, choices: Iterable[object]) -> str:
    """The end of an error message: the nearest valid choice, then the others."""
    names = [str(choice) for choice in choices]
    listed = ", ".join(names[:MOST_CHOICES_LISTED]) or "none"
    if len(names) > MOST_CHOICES_LISTED:
        listed += f" and {len(names) - MOST_CHOICES_LISTED} more"
    by_lower_case = {name.lower(): name for name in names}
    nearest = get_close_matches(str(given).lower(), by_lower_case, n=1, cutoff=0.5)
    hint = f"Did you mean '{by_lower_case[nearest[0]]}'? " if nearest else ""
    return f"{hint}Choices: {listed}."
