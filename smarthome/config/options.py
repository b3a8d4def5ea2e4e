"""Where YAML options are looked for, and which ones there are."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from smarthome.errors import SmarthomeError, suggest

GROUPS = (
    "env",
    "agent",
    "weights",
    "prices",
    "weather",
    "forecast",
    "transfer",
    "task",
    "experiment",
)
PRIMARY = "config"


@dataclass(frozen=True, kw_only=True)
class SearchPath:
    """Hydra's `--config-path`, `--config-dir` and `--config-name`."""

    before: tuple[Path, ...] = ()  # the built-in folder
    after: tuple[Path, ...] = ()
    config_name: str = PRIMARY

    def __post_init__(self) -> None:
        for folder in (*self.before, *self.after):
            if not folder.is_dir():
                raise SmarthomeError(f"the config folder {folder} is not a folder")
        for folder in self.after:
            for file in folder.rglob("*.yaml"):
                if (built_in_dir() / file.relative_to(folder)).exists():
                    raise SmarthomeError(
                        f"{file} has the name of a built-in config, which would hide it; rename it"
                    )

    @property
    def flags(self) -> list[str]:
        paths = [f"--config-path={folder}" for folder in self.before]
        return paths + [f"--config-dir={folder}" for folder in self.after]


_search_path: ContextVar[SearchPath | None] = ContextVar("search_path", default=None)


def built_in_dir() -> Path:
    return Path(str(files("smarthome.conf")))


def search_path() -> SearchPath:
    return _search_path.get() or SearchPath()


@contextmanager
def searching(path: SearchPath) -> Iterator[None]:
    token = _search_path.set(path)
    try:
        yield
    finally:
        _search_path.reset(token)


def option_files(group: str) -> dict[str, Path]:
    path, found = search_path(), dict[str, Path]()
    for folder in (*path.before, built_in_dir(), *path.after):
        for file in sorted((folder / group).rglob("*.yaml")):
            found.setdefault(file.relative_to(folder / group).with_suffix("").as_posix(), file)
    return found


def check_option(group: str, option: object) -> None:
    if option not in (options := list(option_files(group))):
        raise SmarthomeError(f"{group}={option} is not known. {suggest(option, options)}")


def describe(file: Path) -> str:
    """An option's first comment."""
    lines = file.read_text(encoding="utf-8").splitlines()
    return next((line[2:] for line in lines if line[:2] == "# " and "@package" not in line), "")
