"""Runs queued jobs through one of Hydra's launchers: basic, joblib, Ray or submitit.

A launcher stops at its first lost worker and forgets the other jobs, so what became of each job
is read from files that the job itself leaves.
"""

import os
import tempfile
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from filelock import FileLock
from hydra._internal.callbacks import Callbacks
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import HydraContext, RunMode
from omegaconf import OmegaConf, read_write
from omegaconf.errors import OmegaConfBaseException

from smarthome.config.compose import config_loader, parse_override
from smarthome.config.options import user_dirs
from smarthome.errors import SmarthomeError, suggest
from smarthome.runner.quiet_ray import start_ray
from smarthome.runner.workers import (
    DIED,
    Surroundings,
    cause_in,
    end_with,
    record_failure,
    worker_count,
)
from smarthome.storage.folder import RunFolder

GROUP = "hydra/launcher"
READY = "launcher"  # the folder of our settings for a launcher, which load by themselves
EXTRAS = {"ray": "ray", "submitit_slurm": "slurm", "submitit_local": "slurm"}
# Hydra keeps each job's config until a launch returns, so local launches are kept short.
LOCAL_JOBS_PER_WORKER = 25
CLUSTER_JOBS = 1000  # Slurm's default limit on a job array
POLL_SECONDS = 0.5


def launcher_config(overrides: Sequence[str], own: Sequence[str] = ()) -> Any:
    """Refuses overrides that no launcher would read. `own` are this module's."""
    loader, name = config_loader(user_dirs()), None
    for override in map(parse_override, overrides):
        if override.key_or_group == GROUP:
            name = str(override.value())
        elif not override.key_or_group.startswith("hydra.launcher."):
            raise SmarthomeError(
                f"{override.input_line} has no effect: of Hydra's own settings, only {GROUP}, "
                "hydra.launcher.*, hydra.run.dir and hydra.sweep.dir do"
            )
    if name is None:
        raise SmarthomeError(f"{overrides[0]} needs a launcher: add {GROUP}=joblib or another")
    if name not in (options := loader.get_group_options(GROUP)):
        if name in EXTRAS:
            raise SmarthomeError(f"{GROUP}={name} needs the extra: pip install '.[{EXTRAS[name]}]'")
        raise SmarthomeError(f"{GROUP}={name} is not known. {suggest(name, options)}")
    ready = [f"+{READY}@hydra.launcher={name}"] if name in loader.get_group_options(READY) else []
    try:
        return loader.load_configuration("launch", [*ready, *overrides, *own], RunMode.MULTIRUN)
    except (HydraException, OmegaConfBaseException) as error:
        raise SmarthomeError(f"the launcher: {str(error).splitlines()[0]}") from None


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
    overrides: Sequence[str],
    folder: RunFolder,
    threads_each: int,
    advance: Callable[[int], None],
) -> dict[Path, str | None]:
    """For each job, the cause if it failed."""
    (folder.path / ".launches").mkdir(exist_ok=True)
    place = Path(tempfile.mkdtemp(prefix="", dir=folder.path / ".launches"))
    tickets = Tickets(place, Surroundings.here(), os.getpid())
    for ticket, path in enumerate(paths):
        tickets.file(ticket, "job").write_bytes(os.fsencode(path))
    launcher, most = _instantiate(overrides, tickets, threads_each)
    everything = range(len(paths))
    with _reporting(tickets, advance):
        for first in everything[::most]:
            _see_through(launcher, tickets, set(everything[first : first + most]), paths)
    return {paths[n]: tickets.file(n, "ended").read_text("utf-8") or None for n in everything}


def _instantiate(overrides: Sequence[str], tickets: Tickets, threads_each: int) -> tuple[Any, int]:
    """The launcher, and how many jobs to give it at a time."""
    place = QuotedString(str(tickets.folder).replace("${", r"\${"), Quote.single).with_quotes()
    workers = worker_count(threads_each)
    where = f"hydra.sweep.dir={place}"
    config = launcher_config(overrides, [where, f"workers={workers}", f"threads={threads_each}"])
    with read_write(config.hydra.overrides):
        config.hydra.overrides.hydra = [where]  # each job is composed anew, and needs no launcher
    context = HydraContext(config_loader=config_loader(user_dirs()), callbacks=Callbacks(config))
    launcher = Plugins.instance().instantiate_launcher(context, tickets, config)
    if type(launcher).__name__ == "RayLauncher":
        start_ray(
            OmegaConf.to_container(config.hydra.launcher.ray.init, resolve=True), tickets.folder
        )
    local = type(launcher).__name__ in ("BasicLauncher", "JoblibLauncher")
    return launcher, LOCAL_JOBS_PER_WORKER * workers if local else CLUSTER_JOBS


def _see_through(launcher: Any, tickets: Tickets, batch: set[int], paths: Sequence[Path]) -> None:
    """Launch until every job of the batch has ended."""
    while batch := batch - tickets.having("ended"):
        shared_pool, text = False, "the launcher returned without running it"
        try:
            for job in launcher.launch([[f"ticket={n}"] for n in sorted(batch)], min(batch)):
                _ = job.return_value  # raises what the job raised
        except Exception as error:
            shared_pool, text = isinstance(error, BrokenExecutor), traceback.format_exc()
        lost = tickets.wait_for_lost() & batch
        if not lost and not tickets.having("ended") & batch:
            raise SmarthomeError(f"the launcher ran no job: {cause_in(text)}")
        for ticket in lost:
            tickets.file(ticket, "started").unlink()
        for ticket in sorted(lost):
            if shared_pool and len(lost) > 1:  # one death took the others along; find out whose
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
