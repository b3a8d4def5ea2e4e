"""A plugin agent that fails on demand, and ways to run and stop the command."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from smarthome.agents.base import Agent, AgentSettings

QUICK = ("env=heater", "eval.episodes=4", "eval.optimum=false", "plots=false")
PATIENCE_SECONDS = 300


@dataclass(frozen=True, kw_only=True)
class FickleSettings(AgentSettings):
    fate: str = "works"
    cure: str = ""  # once this file exists, it works


class Fickle(Agent):
    """Leaves everything off."""

    def __init__(self, settings, problem, seed):
        if settings.cure and Path(settings.cure).exists():
            return
        if settings.fate == "raises":
            raise RuntimeError("out of luck")
        if settings.fate == "dies":
            os._exit(9)

    def act(self, view):
        return np.zeros(view.legal.shape[:2], dtype=int)

    def statistics(self):
        return {"pid": os.getpid(), "threads": os.environ.get("OMP_NUM_THREADS", "")}


@contextmanager
def started(*arguments, workers=1):
    """The command in a process group of its own, as a terminal starts it."""
    process = subprocess.Popen(
        [sys.executable, "-m", "smarthome", *arguments],
        env=os.environ | {"SMARTHOME_WORKERS": str(workers)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
        # A shell's background job ignores Ctrl-C, and its children would inherit that.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    with process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(path, process):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not path.exists():
        assert process.poll() is None, process.stdout.read()
        assert time.monotonic() < deadline
        time.sleep(0.005)


def same_files(one, other, names=("episodes.csv",)):
    return all((Path(one) / n).read_bytes() == (Path(other) / n).read_bytes() for n in names)
