"""Runs queued jobs in this process, or in worker processes on this machine."""

import os
import re
import signal
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from smarthome.config import registries
from smarthome.config.options import searching, user_dirs
from smarthome.config.schema import validate
from smarthome.errors import SmarthomeError
from smarthome.runner.jobs import TRACEBACK, run_job
from smarthome.storage.folder import RunFolder

WORKERS = "SMARTHOME_WORKERS"
THREAD_LIMITS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    *("NUMBA_NUM_THREADS", "NUMEXPR_NUM_THREADS"),
)
DIED = "its process died, perhaps killed for lack of memory"
CHECKPOINT_WAIT_SECONDS = 5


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

    config_dirs: list[str]
    plugins: dict[str, dict[str, Any]]

    @staticmethod
    def here() -> "Surroundings":
        plugins = {
            name: registry.registered
            for name, registry in vars(registries).items()
            if isinstance(registry, registries.Registry)
        }
        return Surroundings([str(folder) for folder in user_dirs()], plugins)

    def execute(self, path: Path) -> str | None:
        for registry, entries in self.plugins.items():
            for name, entry in entries.items():
                getattr(registries, registry).register(name, *entry)
        with searching(self.config_dirs):
            return execute(path)


def worker_count(threads_each: int = 1) -> int:
    from joblib import cpu_count  # it respects affinity and container limits

    given = os.environ.get(WORKERS, "")
    if not given:
        return max(1, cpu_count() // threads_each)
    if not given.isdecimal() or int(given) < 1:
        raise SmarthomeError(f"{WORKERS}={given} must be a whole number from 1; or unset it")
    return int(given)


def worker_environment(threads_each: int) -> dict[str, str]:
    """A job that has jobs of its own runs them one by one, since the cores are taken."""
    return dict.fromkeys(THREAD_LIMITS, str(threads_each)) | {WORKERS: "1"}


def in_workers(
    paths: Sequence[Path], workers: int, threads_each: int
) -> Iterator[tuple[Path, str | None]]:
    """Each job as it ends, with the cause if it failed."""
    from joblib.externals.loky import ProcessPoolExecutor

    # Loky replaces a worker that has grown, as one does by loading PyTorch. No job is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")

    # A pool for each worker, because a death breaks its whole pool and should cost only one job.
    def new_pool() -> Any:
        environment = worker_environment(threads_each)
        return ProcessPoolExecutor(1, initializer=_settle, initargs=(os.getpid(),), env=environment)

    job, waiting = Surroundings.here().execute, list(reversed(paths))
    idle: list[Any] = []
    busy: dict[Future[str | None], tuple[Any, Path]] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < workers:
                pool, path = idle.pop() if idle else new_pool(), waiting.pop()
                try:
                    with _interrupts_held():
                        busy[pool.submit(_interruptible, job, path)] = pool, path
                except BrokenExecutor:  # it died between two jobs
                    waiting.append(path)
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                pool, path = busy.pop(future)
                if isinstance(error := future.exception(), BrokenExecutor | SystemExit):
                    pool.shutdown(kill_workers=True)
                    record_failure(path, f"{DIED}\n{error}\n")
                    yield path, DIED
                else:
                    idle.append(pool)
                    yield path, future.result()
    except KeyboardInterrupt:
        wait(busy, CHECKPOINT_WAIT_SECONDS)  # Ctrl-C has reached the workers too
        raise
    finally:
        for pool in idle:
            pool.shutdown()
        for pool, _ in busy.values():
            pool.shutdown(kill_workers=True)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A new worker inherits this, so Ctrl-C during its imports prints no traceback."""
    _mask_interrupts("SIG_BLOCK")
    try:
        yield
    finally:
        _mask_interrupts("SIG_UNBLOCK")


def _mask_interrupts(how: str) -> None:
    if hasattr(signal, "pthread_sigmask"):  # Windows has none
        signal.pthread_sigmask(getattr(signal, how), [signal.SIGINT])


def _settle(parent_pid: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _mask_interrupts("SIG_UNBLOCK")
    end_with(parent_pid)


def _interruptible(job: Callable[[Path], str | None], path: Path) -> str | None:
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        return job(path)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def end_with(parent_pid: int) -> None:
    """A worker that outlived a killed launch would hold its job's lock against the resume."""

    def watch() -> None:
        while os.getppid() == parent_pid:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
