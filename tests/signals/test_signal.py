"""Means on a grid of steps, gaps, and zones."""

from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smarthome.errors import SmarthomeError
from smarthome.signals.signal import Signal
from smarthome.signals.zone_names import parse_timezone

START = pd.Timestamp("2024-01-01", tz="UTC")


def signal_of(*intervals):
    """From (start in minutes, length in minutes, value)."""
    starts, lengths, values = map(np.array, zip(*intervals, strict=True))
    series = pd.Series(values.astype(float), START + pd.to_timedelta(starts, unit="min"))
    return Signal(values=series, lengths_s=60 * lengths, name="test", unit="kW", sha256="")


def test_a_value_lands_in_its_own_steps_and_none_outside():
    signal = signal_of((0, 60, 1), (60, 60, 2))
    means, filled = signal.on_grid(START - pd.Timedelta("30min"), 30, 6)
    np.testing.assert_array_equal(means, [np.nan, 1, 1, 2, 2, np.nan])
    assert not filled.any()


def test_an_hours_gap_repeats_the_earlier_value_and_a_longer_one_stays_empty():
    signal = signal_of((0, 30, 1), (90, 30, 50), (181, 59, 7))
    means, filled = signal.on_grid(START, 60, 4)
    np.testing.assert_array_equal(means, [1, 25.5, np.nan, np.nan])
    assert list(filled) == [True, True, False, False]
    assert signal.details()["gaps"] == "2 (1 over an hour, the longest 61 min)"


def test_the_account_of_a_signal():
    assert signal_of((0, 15, 1), (15, 15, 2)).describe() == (
        "test: 2 values in kW, step 15 min, 2024-01-01 00:00 to 2024-01-01 00:30 UTC, "
        "zone UTC, mean 1.5 kW, gaps: none"
    )


@settings(max_examples=100, deadline=None, derandomize=True, database=None)
@given(
    rows=st.lists(
        st.tuples(st.integers(1, 90), st.sampled_from([0, 0, 5, 60, 61]), st.integers(-50, 50)),
        min_size=1,
        max_size=10,
    ),
    first=st.integers(-60, 400),
    step=st.integers(1, 60),
)
def test_means_agree_with_a_count_minute_by_minute(rows, first, step):
    intervals, minutes, now = [], {}, 0
    for number, (length, gap, value) in enumerate(rows, 1):
        intervals.append((now, length, value))
        reach = length + (gap if gap <= 60 and number < len(rows) else 0)
        minutes |= {now + minute: (value, minute >= length) for minute in range(reach)}
        now += length + gap
    wanted = [minutes.get(first + minute, (np.nan, False)) for minute in range(8 * step)]
    values, in_gap = np.array(wanted, dtype=float).T.reshape(2, 8, step)

    means, filled = signal_of(*intervals).on_grid(START + pd.Timedelta(minutes=first), step, 8)
    np.testing.assert_allclose(means, values.mean(axis=1), atol=1e-9)
    assert list(filled) == list(in_gap.any(axis=1) & ~np.isnan(values).any(axis=1))


@pytest.mark.parametrize(
    ("name", "july_hours"),
    [("utc", 0), ("-05:00", -5), ("UTC+1", 1), ("-0330", -3.5), ("America/Chicago", -5)],
)
def test_zones(name, july_hours):
    assert parse_timezone(name).utcoffset(datetime(2024, 7, 1)) == timedelta(hours=july_hours)


@pytest.mark.parametrize("name", ["", "Europe", "Mars/Olympus", "+25:00"])
def test_unknown_zones_are_refused(name):
    with pytest.raises(SmarthomeError, match="Unknown timezone"):
        parse_timezone(name)
