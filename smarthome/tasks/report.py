"""`task=report source=DIR`: redraw a result's figures from its tables, and write one HTML page."""

import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from smarthome.config.registries import TASKS
from smarthome.config.saved import SavedRun
from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.schema import Settings
from smarthome.storage.folder import METRICS, RunFolder


@dataclass(frozen=True)
class ReportOptions(Settings):
    pass


def write_report(config: Config, verbose: bool, copy_to: str) -> Path:
    """The page goes into the source's own folder if that can be written, and into `copy_to`."""
    from smarthome.reporting.page import PAGE, write_page

    saved = SavedRun.of_source(config)
    source = saved.folder.path
    with tempfile.TemporaryDirectory() as scratch:
        if not os.access(source, os.W_OK):
            if not copy_to:
                raise SmarthomeError(f"{source} is read-only; add hydra.run.dir=DIR for the page")
            saved = _copy(source, RunFolder(Path(scratch, source.name)))
        with saved.folder.locked():
            page = write_page(saved.folder, _redraw(saved))
    if copy_to:
        RunFolder(copy_to).write_bytes(PAGE, page)
    if verbose:
        print(f"Report: {RunFolder(copy_to or source).path / PAGE}")
    return source


def _copy(source: Path, place: RunFolder) -> SavedRun:
    for file in source.rglob("*"):
        if file.is_file() and file.suffix != ".safetensors":
            place.write_bytes(str(file.relative_to(source)), file.read_bytes())
    return SavedRun(place.path)


def _redraw(saved: SavedRun) -> dict[str, Any]:
    """Returns the metrics. A sweep need not be finished: it shows the jobs that are."""
    folder = saved.folder
    if folder.is_sweep:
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
