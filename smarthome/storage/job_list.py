"""`jobs.json`: what each job of a sweep was given, and where it is."""

from pathlib import Path

from smarthome.errors import SmarthomeError
from smarthome.storage.folder import RunFolder

JOB_LIST = "jobs.json"


def swept_values(sweep: RunFolder) -> list[dict[str, str]]:
    """For each job in order, the values of the swept keys."""
    jobs = sweep.read_json(JOB_LIST).get("jobs")
    if not jobs or not isinstance(jobs, list) or not all(isinstance(j, dict) for j in jobs):
        raise SmarthomeError(f"{sweep.path / JOB_LIST} is damaged: it lists no jobs")
    return jobs


def job_folders(sweep: RunFolder) -> list[RunFolder]:
    count = len(swept_values(sweep))
    names = [str(name) for name in sweep.read_json(JOB_LIST).get("folders") or range(count)]
    if len(names) != count or not all(map(is_inside, names)):
        raise SmarthomeError(f"{sweep.path / JOB_LIST} is damaged: its folders are not the jobs'")
    return [RunFolder(sweep.path / name) for name in names]


def is_inside(name: str) -> bool:
    path = Path(name)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts
