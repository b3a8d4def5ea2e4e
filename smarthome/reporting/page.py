"""One self-contained HTML page of whatever a result's folder holds."""

import base64
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from smarthome.reporting import savings_text, sizing
from smarthome.reporting.claims import CLAIMS
from smarthome.reporting.comparison import comparison_title
from smarthome.reporting.summary import caveat_label, title
from smarthome.reporting.sweep_tables import sweep_title
from smarthome.storage.folder import CONFIG, LOG, STAMP, RunFolder

PAGE, SUMMARY = "report.html", "summary.csv"
MOST_ROWS = 200
LARGEST_TABLE_BYTES = 60_000
MOST_LOG_CHARACTERS = 50_000


class PageTable(NamedTuple):
    name: str
    columns: list[str]
    values: list[list[str]]  # named as a data frame's, which a page shows in the same way


def write_page(folder: RunFolder, metrics: dict[str, Any]) -> bytes:
    folder.write_bytes(PAGE, page := render_page(folder, metrics).encode())
    return page


def render_page(folder: RunFolder, metrics: dict[str, Any]) -> str:
    """Savings get a page for the home's owner, without the config, the log or any path."""
    if metrics.get("task") == "savings":
        template, parts = "savings.html", savings_text.page_parts(folder, metrics)
    elif "sizing" in metrics:
        template, parts = "sizing.html", sizing.page_parts(folder, metrics)
    else:
        template, parts = "page.html", _parts(folder, metrics)
    templates = Environment(
        loader=PackageLoader("smarthome.reporting", "."), autoescape=True, undefined=StrictUndefined
    )
    plots = {file.stem: _embedded(file) for file in _files(folder.path / "plots", "*.png")}
    return templates.get_template(template).render(parts, plots=plots)


def _parts(folder: RunFolder, metrics: dict[str, Any]) -> dict[str, Any]:
    stamp = folder.read_json(STAMP)
    files = _files(folder.path, "*.csv")
    first = (SUMMARY, CLAIMS)
    shown = [f.name for f in files if f.name in first or f.stat().st_size <= LARGEST_TABLE_BYTES]
    tables = {name: _table(folder, name) for name in shown}
    summary, claims = (tables.pop(name, None) for name in first)
    others = [table for table in tables.values() if 0 < len(table.values) <= MOST_ROWS]
    listed = {*first, *(table.name for table in others)}
    return {
        "title": _title(metrics),
        "folder": folder.path.name,
        "summary": summary,
        "notes": metrics.get("notes", []),
        "claims": claims,
        "tables": others,
        "left_out": [file.name for file in files if file.name not in listed],
        "data": dict(_data_facts(stamp.get("data", {}))),
        "versions": stamp.get("versions", {}),
        "config": _text(folder.path, CONFIG),
        "log": _text(folder.path, LOG)[-MOST_LOG_CHARACTERS:],
    }


def _title(metrics: dict[str, Any]) -> str:
    task = metrics.get("task")
    if task in ("train", "evaluate"):
        return title(metrics)
    if task == "compare":
        return comparison_title(metrics)
    return sweep_title(metrics) if task == "sweep" else f"{task}{caveat_label(metrics)}"


def _files(place: Path, pattern: str) -> list[Path]:
    """Figure 6.2 comes before 6.10. A link is left out, as it could lead to any private file."""
    if place.is_symlink() and place.name == "plots":
        return []
    files = [file for file in place.glob(pattern) if file.is_file() and not file.is_symlink()]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(9), file.name))


def _text(place: Path, name: str) -> str:
    return "".join(file.read_text("utf-8", "replace") for file in _files(place, name))


def _embedded(image: Path) -> str:
    return f"data:image/png;base64,{base64.b64encode(image.read_bytes()).decode()}"


def _table(folder: RunFolder, name: str) -> PageTable:
    table = folder.read_table(name, as_text=name == SUMMARY)
    rows = [[_cell(value) for value in row] for row in table.itertuples(index=False)]
    return PageTable(name, list(table.columns), rows)


def _cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 10_000 else f"{value:z.4g}"
    return str(value)


def _data_facts(data: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name, digest in data.get("sha256", {}).items():
        origin = "synthetic" if name in data.get("synthetic", ()) else "read from a file"
        filled = data.get("filled_steps", {}).get(name)
        gaps = f"; {filled} steps filled in gaps" if filled else ""
        yield name, f"{origin}{gaps}; SHA-256 {digest[:16]}…"
    for key, words in (("train", "Training days"), ("eval", "Held-out days")):
        if (days := data.get(key, {})).get("start_days"):
            yield words, f"{days['first_day']} to {days['last_day']} ({data['timezone']})"
    if left_out := data.get("days_left_out"):
        yield "Days left out for gaps", ", ".join(left_out)
