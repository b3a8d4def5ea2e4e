"""Many jobs at once: those of a sweep, a comparison or a study."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.reporting.progress import progress
from smarthome.runner.jobs import TRACEBACK, Results
from smarthome.runner.workers import execute, in_workers, worker_count
from smarthome.storage.folder import RunFolder

RUNS = "runs"

_launcher: ContextVar[Sequence[str]] = ContextVar("launcher", default=())


@contextmanager
def launching(hydra_overrides: Sequence[str]) -> Iterator[None]:
    """Inside the block, jobs go through the Hydra launcher that these overrides name, if any."""
    token = _launcher.set(hydra_overrides)
    try:
        yield
    finally:
        _launcher.reset(token)


def run_jobs(jobs: Mapping[str, Config], folder: RunFolder) -> dict[str, Results]:
    """Run each job in `folder/runs/NAME`. Finished jobs are skipped and stopped ones resumed.

    If some fail, the others go on, and then one `SmarthomeError` lists the failures.
    """
    paths = {name: folder.path / RUNS / name for name in jobs}
    for name, path in paths.items():
        if not (place := RunFolder(path)).finished:
            place.write_config(jobs[name].plain)
    threads = max((config.threads for config in jobs.values()), default=1)
    raise_failures(finish_jobs(paths, folder, threads), len(jobs), folder)
    return {name: Results(path) for name, path in paths.items()}


def finish_jobs(paths: Mapping[str, Path], folder: RunFolder, threads_each: int) -> dict[str, str]:
    """Run the configs saved in these folders. Returns the cause of each failure, by name."""
    names = {path: name for name, path in paths.items() if not RunFolder(path).finished}
    if not names:
        return {}
    if done := len(paths) - len(names):
        folder.say(f"Skipping {done} of {len(paths)} jobs, which are finished.")
    overrides = _launcher.get()
    with (
        progress(f"Jobs ({len(paths)})", len(paths), folder.verbose, done) as advance,
        launching(()),  # the jobs of a job stay where it runs
    ):
        if overrides:
            from smarthome.runner.launchers import through_launcher

            causes = through_launcher(list(names), overrides, folder, threads_each, advance)
        else:
            causes = _on_this_machine(list(names), threads_each, len(paths) == 1, advance)
    return {name: cause for path, name in names.items() if (cause := causes[path]) is not None}


def _on_this_machine(
    paths: list[Path], threads_each: int, alone: bool, advance: Callable[[int], None]
) -> dict[Path, str | None]:
    workers, causes = worker_count(threads_each), {}
    here = ((path, execute(path)) for path in paths)
    for path, cause in here if alone or workers == 1 else in_workers(paths, workers, threads_each):
        causes[path] = cause
        advance(1)
    return causes


def raise_failures(failures: Mapping[str, str], total: int, folder: RunFolder) -> None:
    if not failures:
        return
    by_cause: dict[str, list[str]] = {}
    for name, cause in failures.items():
        by_cause.setdefault(cause.rstrip("."), []).append(name)
    listed = "; ".join(f"{', '.join(names)}: {cause}" for cause, names in by_cause.items())
    raise SmarthomeError(
        f"{len(failures)} of {total} jobs failed. {listed}. Each has a {TRACEBACK} "
        f"in its folder; resume={folder.path} tries them again"
    )
