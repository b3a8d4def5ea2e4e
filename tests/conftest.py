import os
from itertools import count

import pandas as pd
import pytest
from hypothesis import settings

import smarthome
from smarthome.config.compose import configure
from smarthome.config.world import build_world

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Threads only slow networks this small, and the suite runs in two processes.
os.environ["OMP_NUM_THREADS"] = "1"

TINY = ("train.episodes=3", "eval.episodes=6", "eval.optimum=false", "plots=false")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["SMARTHOME_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def tiny_run(tmp_path):
    """Runs the command at the smallest useful size, each time in a new folder."""
    numbers = count()

    def run(*overrides):
        folder = tmp_path / f"run_{next(numbers)}"
        return smarthome.run([*TINY, f"hydra.run.dir={folder}", *overrides], verbose=False)

    return run


@pytest.fixture(scope="session")
def world_of():
    return lambda *overrides: build_world(configure(["agent=rule", *overrides]))


@pytest.fixture
def price_file(tmp_path):
    """Hourly prices that tell their own time: the day of the file + the hour of that day / 100."""

    def write(days=20, start="2023-01-01T00:00-05:00", drop=(), name="prices.csv"):
        times = pd.date_range(start, periods=24 * days, freq="h")
        prices = [1 + hour // 24 + hour % 24 / 100 for hour in range(len(times))]
        table = pd.DataFrame({"time": times.map(pd.Timestamp.isoformat), "cents_per_kwh": prices})
        table.drop(index=list(drop)).to_csv(tmp_path / name, index=False)
        return ["prices=file", f"prices.path={tmp_path / name}"]

    return write
