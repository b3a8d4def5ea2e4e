"""The price reader against `pandas.read_csv` with date parsing, on ten years of 5-minute prices."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from smarthome.signals.readers import read_prices

ZONE = "America/Chicago"
REPEATS = 3
PEER = "pandas.read_csv"
DATES = {"parse_dates": ["time"]}

# name: (how the day is written, how the time of day is, what pandas is told)
SPELLINGS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "ISO in UTC": ("%Y-%m-%d", "T%H:%MZ", DATES),
    "ISO on the local clock": ("%Y-%m-%d", " %H:%M:%S", DATES),
    "day first, decimal commas": (
        "%d.%m.%Y",
        " %H:%M",
        {**DATES, "date_format": "%d.%m.%Y %H:%M", "sep": ";", "decimal": ","},
    ),
    "month first, 12-hour clock": (
        "%m/%d/%Y",
        " %I:%M:%S %p",
        {**DATES, "date_format": "%m/%d/%Y %I:%M:%S %p"},
    ),
}


def rows() -> list[tuple[str, float, str, float]]:
    """For each spelling of dates: the work, our seconds, the peer's name and its seconds."""
    times = pd.date_range("2015-01-01", "2025-01-01", freq="5min", inclusive="left", tz="UTC")
    prices = np.random.default_rng(0).lognormal(1, 0.5, len(times)).round(3)
    results = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "prices.csv"
        for name, (day, clock, told) in SPELLINGS.items():
            stamps = _spelled(times if "Z" in clock else times.tz_convert(ZONE), day, clock)
            marks = {key: told[key] for key in ("sep", "decimal") if key in told}
            pd.DataFrame({"time": stamps, "cents/kWh": prices}).to_csv(path, index=False, **marks)
            ours, peer = (
                partial(read_prices, path, timezone=ZONE),
                partial(pd.read_csv, path, **told),
            )
            read = ours()
            assert (read.index == times).all() and np.allclose(read, prices), name
            ours_s, peer_s = np.min([[_seconds(ours), _seconds(peer)] for _ in range(REPEATS)], 0)
            results.append((f"Read ten years of prices: {name}", ours_s, PEER, peer_s))
    return results


def _spelled(times: pd.DatetimeIndex, day_format: str, clock_format: str) -> np.ndarray:
    """`strftime`, called once for each distinct day and time of day."""
    wall = times.tz_localize(None)
    day_codes, days = pd.factorize(wall.normalize())
    clock_codes, clocks = pd.factorize(wall - wall.normalize() + days[0])
    day_texts = days.strftime(day_format).to_numpy(object)
    return day_texts[day_codes] + clocks.strftime(clock_format).to_numpy(object)[clock_codes]


def _seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started
