"""`task=report source=DIR`: redraw a result's figures from its tables, and write one HTML page."""

from dataclasses import dataclass
from typing import Any

from smarthome.config.registries import TASKS
from smarthome.config.saved import SavedRun
from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.runner.jobs import Results
from smarthome.schema import Settings
from smarthome.storage.folder import METRICS, STAMP, RunFolder

PAGE = "report.html"


@dataclass(frozen=True)
class ReportOptions(Settings):
    pass


def report_in_place(config: Config, verbose: bool, copy_to: str | None = None) -> Results:
    """The page goes into the source's own folder, and a copy into `copy_to`."""
    from smarthome.reporting.page import render_page

    saved = SavedRun.of_source(config)
    with saved.folder.locked():
        page = render_page(saved.folder, _redraw(saved)).encode()
        saved.folder.write_bytes(PAGE, page)
    if copy_to:
        RunFolder(copy_to).write_bytes(PAGE, page)
    if verbose:
        print(f"Report: {RunFolder(copy_to or saved.folder.path).path / PAGE}")
    return Results(saved.folder.path)


def _redraw(saved: SavedRun) -> dict[str, Any]:
    """Returns the metrics. A sweep need not be finished: it shows the jobs that are."""
    folder = saved.folder
    if folder.read_json(STAMP).get("kind") == "sweep":
        from smarthome.runner.sweep import summarise_sweep

        return summarise_sweep(folder)
    if not folder.finished:
        raise SmarthomeError(f"{folder.path} is not finished; finish it with resume={folder.path}")
    metrics = folder.read_json(METRICS)
    try:
        TASKS.builder(saved.config.name("task")).draw(saved.config, folder, metrics)
    except KeyError as error:
        raise SmarthomeError(
            f"the results in {folder.path} lack {error}; make them again with rerun={folder.path}"
        ) from error
    return metrics
