"""Wall-clock times as tariffs see them. A month is a count from January 1970."""

import numpy as np

from smarthome.schema import Array

DAY_MINUTES = 24 * 60
EPOCH_WEEKDAY = 3  # 1 January 1970 was a Thursday
LONGEST_CLOCK_CHANGE_MINUTES = 120


def minutes(local_time: Array) -> Array:
    return np.asarray(local_time, "datetime64[m]").view(np.int64)


def months(local_time: Array) -> Array:
    return np.asarray(local_time).astype("datetime64[M]").view(np.int64)


def month_start(month: Array) -> Array:
    return np.asarray(month).astype("datetime64[M]").astype("datetime64[m]")


def days_in(month: Array) -> Array:
    return (minutes(month_start(month + 1)) - minutes(month_start(month))) // DAY_MINUTES


def look_up(table: Array, local_time: Array) -> Array:
    """Read a table of [month, weekday, minute of the day] at these times."""
    day, minute = np.divmod(minutes(local_time), DAY_MINUTES)
    return table[months(local_time) % 12, (day + EPOCH_WEEKDAY) % 7, minute]


def clock_minutes(local_time: Array, step_minutes: int) -> Array:
    """The wall-clock minutes that each step adds, so that every whole day has 1,440.

    A repeated hour adds none, a skipped hour goes to the step after it, and a gap is left out.
    """
    reached = np.maximum.accumulate(minutes(local_time), axis=0)
    added = np.diff(reached, axis=0, prepend=reached[:1] - step_minutes) % DAY_MINUTES
    return np.where(added > step_minutes + LONGEST_CLOCK_CHANGE_MINUTES, step_minutes, added)


def month_shares(local_time: Array, step_minutes: int) -> Array:
    """How much of each month, from the first, these [steps, homes] cover: [months, homes]."""
    month = months(local_time)
    index = month - month[0]
    covered = np.zeros((index.max() + 1, month.shape[1]))
    np.add.at(covered, (index, np.arange(month.shape[1])), clock_minutes(local_time, step_minutes))
    return covered / (DAY_MINUTES * days_in(month[0] + np.arange(len(covered))[:, None]))


def ends_interval(local_time: Array, step_minutes: int, interval_minutes: Array | int) -> Array:
    """Whether each step is the last of an interval of the clock."""
    return (minutes(local_time) + step_minutes) % interval_minutes == 0
