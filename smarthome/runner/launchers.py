"""Runs queued jobs through one of Hydra's launchers: joblib by default, Ray or submitit.

A launcher stops at its first lost worker and forgets the other jobs, so what became of each job
is read from files that the job itself leaves.
"""

import os
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from hydra.core.plugins import Plugins
from hydra.core.utils import env_override
from omegaconf import OmegaConf

from smarthome.config.hydra_api import plugin_setting
from smarthome.errors import SmarthomeError
from smarthome.runner.quiet_ray import start_ray
from smarthome.runner.workers import (
    Surroundings,
    cause_in,
    end_with,
    execute,
    record_failure,
    worker_count,
)
from smarthome.storage.folder import RunFolder

DIED = "its process died, perhaps killed for lack of memory"
THREAD_LIMITS = (
    *("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"),
    *("NUMBA_NUM_THREADS", "NUMEXPR_NUM_THREADS"),
)
# Hydra keeps each job's config until a launch returns, so local launches are kept short.
LOCAL_JOBS_PER_WORKER = 25
CLUSTER_JOBS = 1000  # Slurm's default limit on a job array
POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Tickets:
    """The function that the launcher runs. Ticket N is the files `N.*` in `folder`."""

    folder: Path
    surroundings: Surroundings
    launching_pid: int

    def __call__(self, config: Any) -> None:
        if os.getppid() == self.launching_pid:
            _end_with_once(self.launching_pid)
        ticket = config.ticket
        with self.lock(ticket):  # a job that was queued twice runs once
            if not self.file(ticket, "ended").exists():
                self.file(ticket, "started").touch()
                path = Path(os.fsdecode(self.file(ticket, "job").read_bytes()))
                self.end(ticket, self.surroundings.execute(path))

    def file(self, ticket: int, suffix: str) -> Path:
        return self.folder / f"{ticket}.{suffix}"

    def lock(self, ticket: int) -> FileLock:
        return FileLock(self.file(ticket, "lock"))

    def end(self, ticket: int, cause: str | None) -> None:
        RunFolder(self.folder).write_bytes(f"{ticket}.ended", (cause or "").encode())

    def having(self, suffix: str) -> set[int]:
        return {int(file.stem) for file in self.folder.glob(f"*.{suffix}")}

    def wait_for_lost(self) -> set[int]:
        """Once no job is running: those that started and never ended."""
        lost: set[int] = set()
        while open_tickets := self.having("started") - self.having("ended") - lost:
            for ticket in open_tickets:
                with self.lock(ticket):
                    if not self.file(ticket, "ended").exists():
                        lost.add(ticket)
        return lost - self.having("ended")


_end_with_once = cache(end_with)


def through_launcher(
    paths: Sequence[Path],
    settings: dict[str, Any],
    folder: RunFolder,
    advance: Callable[[int], None],
) -> dict[Path, str | None]:
    """For each job, the cause if it failed. `settings` are those of `hydra.launcher`."""
    threads, gpus = _needs(paths)
    kind, most = settings["_target_"].rpartition(".")[2], CLUSTER_JOBS
    if kind == "JoblibLauncher":
        workers = settings["n_jobs"] if settings["n_jobs"] > 0 else worker_count(threads)
        settings, most = settings | {"n_jobs": workers}, LOCAL_JOBS_PER_WORKER * workers
    if kind == "BasicLauncher" or (kind == "JoblibLauncher" and 1 in (workers, len(paths))):
        return {path: _here(path, advance) for path in paths}

    (folder.path / ".launches").mkdir(exist_ok=True)
    place = Path(tempfile.mkdtemp(prefix="", dir=folder.path / ".launches"))
    tickets, everything = Tickets(place, Surroundings.here(), os.getpid()), range(len(paths))
    for ticket, path in enumerate(paths):
        tickets.file(ticket, "job").write_bytes(os.fsencode(path))
    context, config = plugin_setting(place, {"launcher": settings}, threads=threads, gpus=gpus)
    launcher = Plugins.instance().instantiate_launcher(context, tickets, config)
    if kind == "RayLauncher":
        start_ray(OmegaConf.to_container(config.hydra.launcher.ray.init, resolve=True), place)
    with _reporting(tickets, advance), env_override(dict.fromkeys(THREAD_LIMITS, str(threads))):
        for first in everything[::most]:
            _see_through(launcher, tickets, set(everything[first : first + most]), paths)
    return {paths[n]: tickets.file(n, "ended").read_text("utf-8") or None for n in everything}


def _needs(paths: Sequence[Path]) -> tuple[int, int | None]:
    """The most threads and GPUs that any of the jobs asks for."""
    threads, gpus = 1, None
    for path in paths:
        with suppress(SmarthomeError, TypeError, KeyError):  # the job will fail by itself
            config = RunFolder(path).read_config()
            threads, gpus = max(threads, config["threads"]), gpus or config["device"] == "cuda"
    return threads, 1 if gpus else None


def _here(path: Path, advance: Callable[[int], None]) -> str | None:
    cause = execute(path)
    advance(1)
    return cause


def _see_through(launcher: Any, tickets: Tickets, batch: set[int], paths: Sequence[Path]) -> None:
    """Launch until every job of the batch has ended."""
    while batch := batch - tickets.having("ended"):
        shared_pool, text = False, "the launcher returned without running it"
        try:
            for job in launcher.launch([[f"ticket={n}"] for n in sorted(batch)], min(batch)):
                _ = job.return_value  # raises what the job raised
        except Exception as error:
            shared_pool, text = isinstance(error, BrokenExecutor), traceback.format_exc()
        lost, ended = tickets.wait_for_lost() & batch, tickets.having("ended") & batch
        for ticket in lost:
            tickets.file(ticket, "started").unlink()
        if not shared_pool:
            # A cluster's launcher stops at its first failure. Later jobs may only be requeued.
            lost &= {min(batch - ended, default=None)}
        if not lost and not ended:
            raise SmarthomeError(f"the launcher ran no job: {cause_in(text)}")
        for ticket in sorted(lost):
            if len(lost) > 1:  # one death took the others along; find out whose
                _see_through(launcher, tickets, {ticket}, paths)
            else:
                record_failure(paths[ticket], f"{DIED}\n{text}")
                tickets.end(ticket, DIED)


@contextmanager
def _reporting(tickets: Tickets, advance: Callable[[int], None]) -> Iterator[None]:
    stop = threading.Event()

    def report() -> None:
        reported, stopping = 0, False
        while not stopping:
            stopping = stop.wait(POLL_SECONDS)
            ended = len(tickets.having("ended"))
            advance(ended - reported)
            reported = ended

    reporter = threading.Thread(target=report, daemon=True)
    reporter.start()
    try:
        yield
    finally:
        stop.set()
        reporter.join()
