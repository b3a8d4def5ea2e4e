"""Tables with a column for each time of day, turned into a row for each."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from smarthome.errors import SmarthomeError
from smarthome.signals.reading.dates import is_clock, is_dated, marks_in
from smarthome.signals.reading.table import Table, as_text

FEWEST_TIMES = 23  # the hours of the shortest day
TIME_IN_NAME = re.compile(r"\d(?:.*\d)?(?:\s?[ap]m)?", re.IGNORECASE)
VALUES = "interval value"


def times_across(names: list[str]) -> dict[int, str]:
    """The time in each of the many names that differ in nothing else, such as H1 to H24."""
    alike: dict[str, dict[int, str]] = defaultdict(dict)
    for column, name in enumerate(names):
        if (time := TIME_IN_NAME.search(name)) and (time[0].isdigit() or is_clock(time[0])):
            alike[TIME_IN_NAME.sub("", name)][column] = time[0]
    times = max(alike.values(), key=len, default={})
    counts = [int(time) for time in times.values() if time.isdigit()][:FEWEST_TIMES]
    return times if len(set(times.values())) >= FEWEST_TIMES and counts == sorted(counts) else {}


def unfolded(table: Table, times: dict[int, str]) -> Table:
    """A row is a day. If no column has dates, a title gives the day and a row is a series."""
    dated = [n for n, cells in enumerate(table.samples) if any(map(is_dated, cells))]
    if dated and not _are_days(table.samples[dated[0]]):
        return table
    rest = TIME_IN_NAME.sub("", table.names[max(times)])
    period = "period" + " ending" * (marks_in(rest) == "end")
    block = table.cells[list(times)].to_numpy()
    others = [n for n in table.cells if n not in times and "total" not in table.names[n].lower()]
    if dated or not (days := {cell for row in table.titles for cell in row if is_dated(cell)}):
        cells = table.cells[others].iloc[np.arange(len(block)).repeat(len(times))]
        cells = cells.assign(time=np.tile(list(times.values()), len(block)), value=block.ravel())
        names = [*(table.names[n] for n in others), period, f"{VALUES} {rest}".strip()]
    elif len(days) == 1:
        cells = pd.DataFrame(block.T, index=table.cells.index[:1].repeat(len(times)))
        cells = cells.assign(day=days.pop(), time=list(times.values()))
        names = [*map(as_text, table.cells[0]), "day", period]
    else:
        raise SmarthomeError("has a column for each time of day, but no one date for its rows.")
    return replace(table, names=names, cells=cells.set_axis(range(len(names)), axis="columns"))


def _are_days(cells: list[str]) -> bool:
    return not any(re.search(r"[T ](?!0?0:00|12:00(:00)? ?AM)\d\d?:\d\d", cell) for cell in cells)
