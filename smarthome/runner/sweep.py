"""`-m`: a job for each combination of values, each in its folder, then one table and plot."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from smarthome.config.overrides import parse_override
from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.runner.command import Command, config_for, folder_name
from smarthome.runner.parallel import finish_jobs, raise_failures
from smarthome.runner.provenance import resumable, say_changes
from smarthome.runner.sweeper import separate, sweep
from smarthome.storage.folder import CONFIG, METRICS, STAMP, RunFolder
from smarthome.storage.job_list import JOB_LIST, is_inside, job_folders, swept_values
from smarthome.storage.migrations import FORMAT
from smarthome.storage.stamp import data_changes, write_stamp

# Every config in one file, until each job has its own: a stopped sweep has all of them or none.
QUEUE = ".queue.json"


class Job(NamedTuple):
    values: dict[str, str]  # of the swept keys
    folder: str
    packed: str  # the config as JSON, a small part of the memory that it takes as objects


class SweepRequest:
    """The jobs of a new sweep. Each is checked as it is added."""

    def __init__(self, command: Command, hydra: dict[str, Any], verbose: bool) -> None:
        self.command, self.hydra, self.verbose = command, hydra, verbose
        self.fixed, self.swept = separate(command.overrides, hydra)
        self.jobs: list[Job] = []
        self._numbers: dict[str, int] = {}
        self._path = ""

    def add_swept(self, swept: list[str], adjust: Callable[[Config], Config] = lambda c: c) -> None:
        values = {parse_override(text).key_or_group: _shown(text) for text in swept}
        overrides = [*self.fixed, *swept]
        self.add(values, overrides, lambda: adjust(config_for(overrides, self.command.rerun)))

    def add(self, values: dict[str, str], overrides: list[str], make: Callable[[], Config]) -> None:
        number, places = len(self.jobs), self.hydra["sweep"]
        try:
            if (config := make()).name("task") == "report":
                raise SmarthomeError("task=report takes one source=DIR, and no -m")
            name = folder_name(places["subdir"], self.hydra, config, overrides, number)
            if self._numbers.setdefault(name, number) != number or not is_inside(name):
                raise SmarthomeError(
                    f"hydra.sweep.subdir gives '{name}', which is not a folder of its own inside "
                    "the sweep's; use every swept key in it, or ${hydra.job.num}"
                )
        except SmarthomeError as error:
            raise SmarthomeError(f"{job_name(number, values)}: {error}") from None
        if not number:
            given = places["dir"] or self.hydra["run"]["dir"]
            self._path = folder_name(given, self.hydra, config, self.command.overrides)
        self.jobs.append(Job(values, name, json.dumps(config.plain)))

    def new_folder(self) -> RunFolder:
        if self._path:
            return RunFolder(self._path, self.verbose)
        return RunFolder.fresh("sweep", self.verbose)

    def queue(self, folder: RunFolder, first: int = 0, search: bool = False) -> None:
        """Save the jobs from number `first` on."""
        if not first:
            folder.refuse_if_used()
        for name in filter(folder.has, (job.folder for job in self.jobs[first:])):
            raise SmarthomeError(f"{folder.path} already holds '{name}'; choose another folder")
        folder.write_json(QUEUE, {job.folder: job.packed for job in self.jobs[first:]})
        values, folders, _ = zip(*self.jobs, strict=True)
        folder.write_json(JOB_LIST, {"jobs": values, "folders": folders})
        write_stamp(folder, "sweep", search=search)
        given = {"overrides": self.command.overrides, "launcher": self.command.launcher_overrides}
        folder.write_config(given | {"rerun": self.command.rerun})


def _shown(text: str) -> str:
    value = parse_override(text).value()
    return value if isinstance(value, str) else text.partition("=")[2]


def job_name(number: int, values: dict[str, str]) -> str:
    settings = " ".join(f"{key}={value}" for key, value in values.items())
    return f"job {number}" + (f" ({settings})" if settings else "")


def start_sweep(plan: SweepRequest, source: RunFolder | None) -> RunFolder:
    """`source` is an earlier sweep to repeat."""

    def take(batch: list[list[str]]) -> Sequence[None]:
        for swept in batch:
            plan.add_swept(swept)
        return [None] * len(batch)

    if source:
        _repeat(source, plan)
    else:
        sweep(plan.hydra, plan.swept, take)
    folder = plan.new_folder()
    with folder.locked():
        plan.queue(folder, search=bool(source and source.read_json(STAMP).get("search")))
        finish_sweep(folder, plan.command, source)
    return folder


def _repeat(source: RunFolder, plan: SweepRequest) -> None:
    every, overrides = swept_values(source), plan.command.overrides
    for override in map(parse_override, overrides):
        if override.is_sweep_override() or override.key_or_group in every[0]:
            raise SmarthomeError(
                f"rerun= repeats the jobs of a sweep, so {override.input_line} cannot change "
                "what is swept; start a new sweep with -m"
            )
    _unpack_queue(source)
    for values, job in zip(every, job_folders(source), strict=True):
        plan.add(values, overrides, partial(config_for, overrides, str(job.path / CONFIG)))


def _unpack_queue(folder: RunFolder) -> None:
    if folder.has(QUEUE):
        queued = folder.read_json(QUEUE)
        for job in job_folders(folder):
            if packed := queued.get(job.path.relative_to(folder.path).as_posix()):
                job.write_config(json.loads(packed))
        (folder.path / QUEUE).unlink()


def run_queued(folder: RunFolder, first: int = 0) -> dict[str, str]:
    """The cause of each failure, by the job's name."""
    _unpack_queue(folder)
    jobs = list(enumerate(zip(swept_values(folder), job_folders(folder), strict=True)))[first:]
    return finish_jobs({job_name(n, values): job.path for n, (values, job) in jobs}, folder)


def finish_sweep(folder: RunFolder, command: Command, source: RunFolder | None = None) -> None:
    with resumable(folder, command):
        failures = run_queued(folder)
        metrics = summarise_sweep(folder)
    if source:
        pairs = zip(job_folders(source), job_folders(folder), strict=True)
        changed = {name for then, now in pairs for name in _data_changes(then, now)}
        say_changes(source.read_json(STAMP), sorted(changed), folder)
    for name, cause in failures.items():
        folder.say(f"Failed: {name}: {cause}")
    folder.say(f"Results: {folder.path}")
    raise_failures(failures, len(swept_values(folder)), folder)
    folder.write_json(METRICS, metrics)


def summarise_sweep(folder: RunFolder) -> dict[str, Any]:
    """Save and show the table and the plot of the jobs that are finished. Returns the metrics."""
    from smarthome.reporting.page import write_page
    from smarthome.reporting.sizing import finished_savings, save_sizing
    from smarthome.reporting.sweep_plot import draw_sweep
    from smarthome.reporting.sweep_tables import save_tables

    metrics = {"format": FORMAT, "task": "sweep"}
    if jobs := finished_savings(folder):
        metrics |= save_sizing(folder, jobs)
        write_page(folder, metrics)
    else:
        metrics |= save_tables(folder)
        draw_sweep(folder, metrics)
    return metrics


def _data_changes(then: RunFolder, now: RunFolder) -> list[str]:
    if not (then.has(STAMP) and now.has(STAMP)):
        return []
    return data_changes(then.read_json(STAMP), now.read_json(STAMP).get("data", {}))
