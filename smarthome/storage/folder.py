"""A folder of results. Files are written atomically and read as plain data."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from filelock import FileLock, Timeout
from rich.console import Console, RenderableType

from smarthome.errors import SmarthomeError
from smarthome.storage.migrations import FORMAT, check_format, migrated
from smarthome.storage.plain_yaml import check_size

if TYPE_CHECKING:
    import pandas as pd

LOG_WIDTH = 120
OUTPUTS = "outputs"
CONFIG, STAMP, METRICS, LOG, LOCK = "config.yaml", "run.json", "metrics.json", "run.log", ".lock"
POLICY, CHECKPOINT = "policy.safetensors", "checkpoint.safetensors"
TRAINING_COLUMNS = ["seed", "episode", "env_steps", "return"]
RESULT_FILES = (CONFIG, STAMP, METRICS, POLICY, "episodes.csv", "training.csv", "plots")

# A spreadsheet runs text that starts like a formula, unless an apostrophe comes first.
FORMULA_START = r"^(?!-[\d,.]+\Z)(?=[=+\-@\t\r'])"  # a negative number is harmless


class RunFolder:
    def __init__(self, path: str | Path, verbose: bool = False) -> None:
        self.path = Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 (which raises on ~x)
        self.verbose = verbose

    @staticmethod
    def fresh(label: str, verbose: bool = False) -> "RunFolder":
        """A new folder under `outputs/`. Making it is atomic, so two launches never share one."""
        stem = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{label}"
        Path(OUTPUTS).mkdir(exist_ok=True)
        for attempt in count(1):
            path = Path(OUTPUTS, stem if attempt == 1 else f"{stem}_{attempt}")
            try:
                path.mkdir()
            except FileExistsError:
                continue
            return RunFolder(path, verbose)
        raise AssertionError("count() is endless")

    @staticmethod
    def existing(path: str | Path, verbose: bool = False) -> "RunFolder":
        folder = RunFolder(path, verbose)
        if not folder.path.is_dir():
            raise SmarthomeError(f"{folder.path} is not a folder; give the folder of a run")
        if not folder.has(STAMP):
            raise SmarthomeError(f"{folder.path} is not a run: it has no {STAMP}")
        check_format(folder.read_json(STAMP).get("format"), folder.path)
        return folder

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    @property
    def finished(self) -> bool:
        """`metrics.json` is written last."""
        return self.has(METRICS)

    @property
    def is_sweep(self) -> bool:
        return self.read_json(STAMP).get("kind") == "sweep"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other processes out. The system frees the lock if this one is killed."""
        lock = FileLock(self.path / LOCK, timeout=1)  # the workers of a killed launch take a moment
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise SmarthomeError(f"another run is writing to {self.path}") from None
        except OSError as error:
            raise SmarthomeError(f"cannot use {self.path} as a folder: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()

    def refuse_if_used(self) -> None:
        for name in filter(self.has, RESULT_FILES):
            raise SmarthomeError(
                f"{self.path} already holds results ({name}); choose another folder, "
                "or continue that run with resume=DIR"
            )

    def write_bytes(self, name: str, content: bytes) -> None:
        target = self.path / name
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".{target.name}.partial")
        try:
            with partial.open("wb") as file:
                file.write(content)
                if name in (POLICY, CHECKPOINT):  # hours of work must survive a power cut too
                    file.flush()
                    os.fsync(file.fileno())
            partial.replace(target)
        except OSError as error:
            partial.unlink(missing_ok=True)
            raise SmarthomeError(
                f"cannot write {target}: {error.strerror}. What was saved before is intact"
            ) from None

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        self.write_bytes(name, (json.dumps(content, indent=2, allow_nan=False) + "\n").encode())

    def write_yaml(self, name: str, content: dict[str, Any]) -> None:
        options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "encoding": "utf-8"}
        self.write_bytes(name, yaml.dump(content, Dumper=yaml.CSafeDumper, **options))

    def write_config(self, config: dict[str, Any]) -> None:
        self.write_yaml(CONFIG, {"format": FORMAT} | config)

    def write_table(self, name: str, table: "pd.DataFrame") -> None:
        escaped = _with_text_replaced(table, FORMULA_START, "'")
        self.write_bytes(name, escaped.to_csv(index=False, lineterminator="\n").encode())

    def read_json(self, name: str) -> dict[str, Any]:
        with self._reading(name) as path:
            return _mapping(json.loads(path.read_bytes()))

    def read_yaml(self, name: str) -> dict[str, Any]:
        with self._reading(name) as path:
            check_size(content := path.read_bytes())
            return _mapping(yaml.load(content, Loader=yaml.CSafeLoader))

    def read_config(self, name: str = CONFIG) -> dict[str, Any]:
        saved = self.read_yaml(name)
        return saved if "overrides" in saved else migrated(saved, self.path / name)  # a sweep's

    def read_table(self, name: str, as_text: bool = False) -> "pd.DataFrame":
        import pandas as pd

        exact_by_default = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
        with self._reading(name) as path:
            table = pd.read_csv(
                path,
                dtype=str if as_text else None,
                float_precision=None if exact_by_default else "round_trip",
                keep_default_na=False,
                na_values=[""],
            )
        return _with_text_replaced(table, "^'", "")

    def say(self, message: RenderableType) -> None:
        """Add to the log, and show on the terminal unless this is one job among many."""
        with (self.path / LOG).open("a", encoding="utf-8") as log:
            if isinstance(message, str):
                log.write(message + "\n")
            else:
                Console(file=log, width=LOG_WIDTH, markup=False, emoji=False).print(message)
        if self.verbose:
            console = Console(markup=False, highlight=False, emoji=False)
            if not console.is_terminal:
                console.width = LOG_WIDTH
            console.print(message, soft_wrap=isinstance(message, str))

    @contextmanager
    def _reading(self, name: str) -> Iterator[Path]:
        try:
            yield self.path / name
        except FileNotFoundError:
            raise SmarthomeError(f"{self.path} has no {name}") from None
        except (OSError, ValueError, yaml.YAMLError) as error:
            raise SmarthomeError(f"{self.path / name} is damaged: {error}") from None


def _mapping(content: object) -> dict[str, Any]:
    if not isinstance(content, dict):
        raise ValueError("it does not hold a mapping")
    return content


def _with_text_replaced(table: "pd.DataFrame", pattern: str, new: str) -> "pd.DataFrame":
    table = table.rename(columns=lambda name: re.sub(pattern, new, str(name)))
    for name, dtype in table.dtypes.items():
        if dtype.kind == "O":
            table[name] = table[name].map(
                lambda cell: re.sub(pattern, new, cell) if isinstance(cell, str) else cell
            )
    return table
