"""What a process needs to run a queued job."""

import os
import re
import signal
import threading
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from smarthome.config import registries
from smarthome.config.options import SearchPath, search_path, searching
from smarthome.config.schema import validate
from smarthome.errors import SmarthomeError
from smarthome.runner.jobs import TRACEBACK, run_job
from smarthome.storage.folder import RunFolder

WORKERS = "SMARTHOME_WORKERS"


def execute(path: Path) -> str | None:
    """Finish the job whose config is in this folder. Returns the cause if it fails."""
    folder = RunFolder(path)
    try:
        run_job(validate(folder.read_config()), folder)
    except Exception:
        return record_failure(path, traceback.format_exc())
    return None


def record_failure(path: Path, text: str) -> str:
    with suppress(SmarthomeError, OSError):  # a full disk must not hide the first error
        RunFolder(path).write_bytes(TRACEBACK, text.encode(errors="replace"))
    return cause_in(text)


def cause_in(traceback_text: str) -> str:
    """The exception's own words, on one line."""
    ending = re.split(r'(?m)^  File ".*\n(?:  .*\n)*', traceback_text)[-1]
    return " ".join(ending.split()).removeprefix("smarthome.errors.SmarthomeError: ")


@dataclass(frozen=True)
class Surroundings:
    """What a job needs from the process that launched it, besides its config."""

    search_path: SearchPath
    plugins: dict[str, dict[str, Any]]

    @staticmethod
    def here() -> "Surroundings":
        plugins = {
            name: registry.registered
            for name, registry in vars(registries).items()
            if isinstance(registry, registries.Registry)
        }
        return Surroundings(search_path(), plugins)

    def execute(self, path: Path) -> str | None:
        for registry, entries in self.plugins.items():
            for name, entry in entries.items():
                getattr(registries, registry).register(name, *entry)
        with searching(self.search_path):
            return execute(path)


def worker_count(threads_each: int = 1) -> int:
    from joblib import cpu_count  # it respects affinity and container limits

    given = os.environ.get(WORKERS, "")
    if not given:
        return max(1, cpu_count() // threads_each)
    if not given.isdecimal() or int(given) < 1:
        raise SmarthomeError(f"{WORKERS}={given} must be a whole number from 1; or unset it")
    return int(given)


def end_with(parent_pid: int) -> None:
    """A worker that outlived a killed launch would hold its job's lock against the resume.

    Ctrl-C reaches the launch too, which stops its workers; between jobs one would print a trace.
    """
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
