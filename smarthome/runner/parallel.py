"""Many jobs at once: those of a sweep, a comparison or a study."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.reporting.progress import progress
from smarthome.runner.command import hydra_settings
from smarthome.runner.jobs import TRACEBACK, Results
from smarthome.runner.launchers import through_launcher
from smarthome.storage.folder import RunFolder

RUNS = "runs"

_hydra: ContextVar[dict[str, Any] | None] = ContextVar("hydra", default=None)


@contextmanager
def launching(hydra: dict[str, Any] | None) -> Iterator[None]:
    """Inside the block, jobs go through the launcher of this `hydra` node, or the default one."""
    token = _hydra.set(hydra)
    try:
        yield
    finally:
        _hydra.reset(token)


def run_jobs(jobs: Mapping[str, Config], folder: RunFolder) -> dict[str, Results]:
    """Run each job in `folder/runs/NAME`. Finished jobs are skipped and stopped ones resumed.

    If some fail, the others go on, and then one `SmarthomeError` lists the failures.
    """
    paths = {name: folder.path / RUNS / name for name in jobs}
    for name, path in paths.items():
        if not (place := RunFolder(path)).finished:
            place.write_config(jobs[name].plain)
    raise_failures(finish_jobs(paths, folder), len(jobs), folder)
    return {name: Results(path) for name, path in paths.items()}


def finish_jobs(paths: Mapping[str, Path], folder: RunFolder) -> dict[str, str]:
    """Run the configs saved in these folders. Returns the cause of each failure, by name."""
    names = {path: name for name, path in paths.items() if not RunFolder(path).finished}
    if not names:
        return {}
    if done := len(paths) - len(names):
        folder.say(f"Skipping {done} of {len(paths)} jobs, which are finished.")
    launcher = (_hydra.get() or hydra_settings([], []))["launcher"]
    with (
        progress(f"Jobs ({len(paths)})", len(paths), folder.verbose, done) as advance,
        launching(None),  # the jobs of a job stay on the machine where it runs
    ):
        causes = through_launcher(list(names), launcher, folder, advance)
    return {name: cause for path, name in names.items() if (cause := causes[path]) is not None}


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
