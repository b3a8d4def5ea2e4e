"""What a sweep costs for each job beyond the job's own work, against an empty Hydra app.

Overhead is all CPU time of a 200-job sweep in one process that is not spent inside the task's
`run`: composing, checking, saving and reading the configs, folders, locks, stamps, metrics, and
the closing table and plot. The peer's is all CPU time of its multirun. Neither counts imports.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import smarthome
from smarthome.tasks import train

JOBS = 200
SETTLED_AFTER_JOBS = 50
MOST_GROWTH = 1.05
SHORT_RUN = ("env=heater", "agent=random", "eval.episodes=5", "eval.optimum=false", "plots=false")
PEER = "an empty Hydra app, basic launcher"
EMPTY_APP = """
import sys, time, hydra

@hydra.main(version_base="1.3", config_path=".", config_name="empty")
def main(config):
    pass

started = time.process_time()
main()
print(time.process_time() - started, file=sys.stderr)
"""


def rows() -> list[tuple[str, float, str, float]]:
    """The work, our seconds for each job, the peer's name and its seconds for each job."""
    with tempfile.TemporaryDirectory() as scratch, patch.dict(os.environ, SMARTHOME_WORKERS="1"):
        folder = Path(scratch)
        sweep(folder / "imports", 2)
        ours = sweep(folder / "sweep", JOBS)
        peer_seconds = empty_app_seconds(folder)
    return [("overhead of a job in a sweep", ours, PEER, peer_seconds)]


def sweep(folder: Path, jobs: int) -> float:
    """Seconds of overhead for each job. Fails if memory grows with the jobs."""
    run, work_seconds, peaks = train.run, [], []

    def timed_run(*arguments: Any) -> dict[str, Any]:
        started = time.process_time()
        metrics = run(*arguments)
        work_seconds.append(time.process_time() - started)
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
        return metrics

    command = ["-m", *SHORT_RUN, f"seed=range({jobs})", f"hydra.sweep.dir={folder}"]
    with patch.object(train, "run", timed_run):
        started = time.process_time()
        smarthome.run(command, verbose=False)
        seconds = time.process_time() - started
    if jobs > SETTLED_AFTER_JOBS:
        growth = peaks[-1] / peaks[SETTLED_AFTER_JOBS - 1]
        words = (
            f"peak memory after {jobs} jobs is {growth:.3f} times that after {SETTLED_AFTER_JOBS}"
        )
        print(words, file=sys.stderr)
        if growth > MOST_GROWTH:
            raise RuntimeError(words)
    return (seconds - sum(work_seconds)) / jobs


def empty_app_seconds(folder: Path) -> float:
    (folder / "empty.yaml").write_text("seed: 0\n")
    (folder / "app.py").write_text(EMPTY_APP)
    command = [sys.executable, "app.py", "-m", f"seed=range({JOBS})"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return float(done.stderr.split()[-1]) / JOBS
