"""Where YAML options are looked for, and which ones there are."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.resources import files
from pathlib import Path

from smarthome.errors import SmarthomeError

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

_user_dirs: ContextVar[tuple[Path, ...]] = ContextVar("user_dirs", default=())


def built_in_dir() -> Path:
    return Path(str(files("smarthome.conf")))


def user_dirs() -> tuple[Path, ...]:
    return _user_dirs.get()


@contextmanager
def searching(folders: list[str]) -> Iterator[None]:
    """Look in the user's config folders too."""
    paths = tuple(Path(folder).expanduser().absolute() for folder in folders)
    for path in paths:
        if not path.is_dir():
            raise SmarthomeError(f"--config-dir {path} is not a folder")
        for file in path.rglob("*.yaml"):
            if (built_in_dir() / file.relative_to(path)).exists():
                raise SmarthomeError(
                    f"{file} has the name of a built-in config, which would hide it; rename it"
                )
    token = _user_dirs.set(user_dirs() + paths)
    try:
        yield
    finally:
        _user_dirs.reset(token)


def option_files(group: str) -> dict[str, Path]:
    return {
        file.stem: file
        for folder in (built_in_dir(), *user_dirs())
        for file in sorted((folder / group).glob("*.yaml"))
    }


def describe(file: Path) -> str:
    """An option's first comment."""
    lines = file.read_text(encoding="utf-8").splitlines()
    return next((line[2:] for line in lines if line[:2] == "# " and "@package" not in line), "")
