"""A progress bar with the time left."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)


@contextmanager
def progress(what: str, total: int, shown: bool, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Gives a function that advances the bar."""
    if not shown:
        yield lambda amount: None
        return
    columns = [TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()]
    clocks = [TimeElapsedColumn(), "elapsed,", TimeRemainingColumn(), "left"]
    with Progress(*columns, *clocks, console=Console(stderr=True), refresh_per_second=4) as bar:  # type: ignore[arg-type]
        yield partial(bar.advance, bar.add_task(what, total=total, completed=done))
