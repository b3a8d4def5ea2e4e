"""`-m`: one job for each combination of values, in numbered folders, then one table and plot."""

from pathlib import Path

from smarthome.errors import SmarthomeError
from smarthome.reporting.sweep_tables import JOB_LIST, save_tables, swept_values
from smarthome.runner.jobs import Results
from smarthome.runner.launch import Command, is_sweep, resumable, say_changes, say_resuming
from smarthome.runner.parallel import finish_jobs, raise_failures
from smarthome.runner.sweep_jobs import Job, job_name, planned_jobs, repeated_jobs
from smarthome.storage.folder import CONFIG, METRICS, STAMP, RunFolder
from smarthome.storage.migrations import FORMAT
from smarthome.storage.stamp import data_changes, write_stamp


def launch_sweep(command: Command, verbose: bool) -> Results:
    if command.resume:
        folder = RunFolder(command.resume, verbose)
        with folder.locked():
            if say_resuming(folder):
                _finish(folder, command)
        return Results(folder.path)

    source = RunFolder(command.rerun) if command.rerun and is_sweep(command.rerun) else None
    if source:
        jobs = repeated_jobs(source, command.overrides)
    else:
        jobs = planned_jobs(command.overrides, command.rerun)
    given = command.folder
    folder = RunFolder(given, verbose) if given else RunFolder.fresh("sweep", verbose)
    with folder.locked():
        _queue(jobs, folder, command)
        del jobs
        _finish(folder, command, source)
    return Results(folder.path)


def _queue(jobs: list[Job], folder: RunFolder, command: Command) -> None:
    folder.refuse_if_used()
    for name in filter(folder.has, map(str, range(len(jobs)))):
        raise SmarthomeError(f"{folder.path} already holds '{name}'; choose another folder")
    for number, job in enumerate(jobs):
        RunFolder(folder.path / str(number)).write_config(job.config)
    folder.write_json(JOB_LIST, {"jobs": [job.values for job in jobs]})
    given = {"overrides": command.overrides, "launcher": command.hydra_overrides}
    folder.write_yaml(CONFIG, given | {"rerun": command.rerun})
    write_stamp(folder, "sweep", threads=max(job.threads for job in jobs))


def _finish(folder: RunFolder, command: Command, source: RunFolder | None = None) -> None:
    paths = {job_name(n, v): folder.path / str(n) for n, v in enumerate(swept_values(folder))}
    with resumable(folder, command.hydra_overrides):
        failures = finish_jobs(paths, folder, folder.read_json(STAMP).get("threads", 1))
        metrics = summarise_sweep(folder)
    if source:
        changed = {name for path in paths.values() for name in _data_changes(source, path)}
        say_changes(source.read_json(STAMP), sorted(changed), folder)
    for name, cause in failures.items():
        folder.say(f"Failed: {name}: {cause}")
    folder.say(f"Results: {folder.path}")
    raise_failures(failures, len(paths), folder)
    folder.write_json(METRICS, metrics)


def summarise_sweep(folder: RunFolder) -> dict[str, object]:
    """Save and show the table and the plot of the jobs that are finished. Returns the metrics."""
    from smarthome.reporting.sweep_plot import draw_sweep

    metrics = {"format": FORMAT, "task": "sweep"} | save_tables(folder)
    draw_sweep(folder, metrics)
    return metrics


def _data_changes(source: RunFolder, job: Path) -> list[str]:
    then, now = RunFolder(source.path / job.name), RunFolder(job)
    if not (then.has(STAMP) and now.has(STAMP)):
        return []
    return data_changes(then.read_json(STAMP), now.read_json(STAMP).get("data", {}))
