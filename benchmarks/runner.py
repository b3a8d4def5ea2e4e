"""Runs each benchmark in a process of its own, and prints ours beside the peer's.

A benchmark is a module whose `rows()` gives (work, our figure, peer, the peer's figure). Figures
are seconds unless the module has a `UNIT`; lower is better.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context

from rich import box
from rich.console import Console
from rich.table import Table

from smarthome.errors import suggest

NAMES = (
    *("startup", "simulator", "learner", "scaling", "interfaces"),
    *("planning", "mpc", "readers", "sweep", "ppo", "morl", "emhass", "ochre", "forecast"),
)


def measure(name: str) -> list[list[str]]:
    module = import_module(f"benchmarks.{name}")
    unit = getattr(module, "UNIT", None)
    return [
        [work, shown(ours, unit), peer, shown(theirs, unit), f"{theirs / ours:.2f}"]
        for work, ours, peer, theirs in module.rows()
    ]


def shown(figure: float, unit: str | None) -> str:
    if unit:
        return f"{figure:.3g} {unit}"
    scale, name = next((s for s in ((1, "s"), (1e-3, "ms")) if figure >= s[0]), (1e-6, "µs"))
    return f"{figure / scale:.3g} {name}"


def main(names: list[str]) -> int:
    for name in set(names) - set(NAMES):
        sys.exit(f"error: there is no benchmark '{name}'. {suggest(name, NAMES)}")
    failed = False
    for name in names or NAMES:
        table = Table("Work", "Ours", "Peer", "Theirs", "Theirs ÷ ours", box=box.MARKDOWN)
        try:
            with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as process:
                for row in process.submit(measure, name).result():
                    table.add_row(*row)
        except Exception as error:  # one missing peer must not cost the other figures
            print(f"{name} failed: {error!r}", file=sys.stderr)
            failed = True
            continue
        Console(width=200, markup=False).print(name, table)
    return int(failed)
