"""A household's choices as a table: `a.CHANNEL` and `b.CHANNEL` rewards, and `choice`."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from smarthome.errors import SmarthomeError, suggest
from smarthome.homes.home import Channel
from smarthome.schema import Array
from smarthome.signals.reading.delimited import NO_ROWS
from smarthome.signals.reading.formats import read_table
from smarthome.signals.reading.numbers import parse_numbers
from smarthome.signals.reading.table import Table
from smarthome.signals.reading.unpacking import read_bytes
from smarthome.weights.fitting import Choices

CHOICE = "choice"
ANSWERS = {"a": 1.0, "b": 0.0, "same": 0.5}


def choices_table(choices: Choices, channels: Sequence[Channel]) -> pd.DataFrame:
    """NaN in `chose_a` leaves the choice blank, for the household to fill in."""
    words = {share: word for word, share in ANSWERS.items()}
    columns = {
        f"{day}.{channel}": rewards[:, index].round(3) + 0.0
        for day, rewards in (("a", choices.a), ("b", choices.b))
        for index, channel in enumerate(channels)
    }
    return pd.DataFrame(columns | {CHOICE: [words.get(share, "") for share in choices.chose_a]})


def read_choices(
    path: str, channels: Sequence[Channel], decimal: str | None = None, sheet: str | None = None
) -> tuple[Choices, int]:
    """The answered pairs, and how many were left blank. Other columns are ignored."""
    try:
        table = read_table(read_bytes(Path(path)), decimal, sheet)
    except SmarthomeError as error:
        if str(error) != NO_ROWS:
            raise
        raise SmarthomeError(
            "has no pairs of days; task=fit_weights without a path writes some."
        ) from None
    columns = {day: [_column(table, f"{day}.{channel}") for channel in channels] for day in "ab"}
    _refuse_other_objectives(table, [*columns["a"], *columns["b"]], channels)
    choice = _column(table, CHOICE)
    words = table.cells[choice].astype(object).fillna("").astype(str).str.strip().str.casefold()
    answered = ~words.isin(["", CHOICE]).to_numpy()  # joined files repeat their header
    if (unknown := answered & ~words.isin(ANSWERS).to_numpy()).any():
        raise table.unreadable(unknown, [choice], "is not a, b or same")
    if not answered.any():
        raise SmarthomeError(f"has no answers; write a, b or same in its '{CHOICE}' column.")
    blank = int(((words == "") & table.cells[columns["b"][0]].notna()).sum())
    table = table.only(answered)
    a, b = (
        np.column_stack(
            [_rewards(table, *pair, decimal) for pair in zip(columns[day], channels, strict=True)]
        )
        for day in "ab"
    )
    return Choices(a, b, words[answered].map(ANSWERS).to_numpy(float)), blank


def _key(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name).strip().casefold()


def _column(table: Table, name: str) -> int:
    found = [index for index, known in enumerate(table.names) if _key(known) == _key(name)]
    if len(found) > 1:
        raise SmarthomeError(f"has {len(found)} columns called '{name}'; keep one.")
    if not found:
        raise SmarthomeError(f"has no column '{name}'. {suggest(name, table.names)}")
    return found[0]


def _refuse_other_objectives(table: Table, known: list[int], channels: Sequence[Channel]) -> None:
    """Choices that turned on an objective that the home lacks would mislead the fit."""
    for index, name in enumerate(table.names):
        if index not in known and re.fullmatch(r"[ab]\.[\w-]+\.\w+", name.casefold()):
            raise SmarthomeError(
                f"column '{name}' is not an objective of this home. {suggest(name[2:], channels)}"
            )


def _rewards(table: Table, column: int, channel: Channel, decimal: str | None) -> Array:
    rewards, _ = parse_numbers(table.cells[column], decimal, table.separator)
    if (unusable := ~np.isfinite(rewards)).any():
        raise table.unreadable(unusable, [column], "is not a number")
    # Only energy can earn, and a column of costs would turn every choice on its head.
    if channel.objective != "energy" and (rewards > 0).any():
        raise table.unreadable(rewards > 0, [column], "is above 0; write penalties as negatives")
    return rewards
