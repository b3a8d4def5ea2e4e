"""`task=report source=DIR`: redraw a result's figures from its tables, and write one HTML page.

It also writes every figure as a PDF, and the tables for a paper.
"""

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
    from smarthome.reporting.figures import also_as_pdf
    from smarthome.reporting.page import PAGE, write_page
    from smarthome.reporting.paper import PAPER, write_paper_tables

    saved = SavedRun.of_source(config)
    source = saved.folder.path
    with tempfile.TemporaryDirectory() as scratch:
        if not os.access(source, os.W_OK):
            if not copy_to:
                raise SmarthomeError(f"{source} is read-only; add hydra.run.dir=DIR for the page")
            _copy(source, RunFolder(Path(scratch, source.name)), ("**/*",))
            saved = SavedRun(Path(scratch, source.name))
        folder = saved.folder
        with folder.locked(), also_as_pdf():
            write_paper_tables(folder, metrics := _redraw(saved))
            write_page(folder, metrics)
        if copy_to:
            _copy(folder.path, RunFolder(copy_to), (PAGE, f"{PAPER}/*", "plots/*.pdf"))
    if verbose:
        print(f"Report: {RunFolder(copy_to or source).path / PAGE}")
    return source


def _copy(source: Path, place: RunFolder, patterns: tuple[str, ...]) -> None:
    for file in [file for pattern in patterns for file in source.glob(pattern)]:
        if file.is_file() and not file.is_symlink() and file.suffix != ".safetensors":
            place.write_bytes(str(file.relative_to(source)), file.read_bytes())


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
