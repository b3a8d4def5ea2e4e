"""The look of every figure, and how one is saved."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import LogFormatterMathtext, NullFormatter

from smarthome.storage.folder import RunFolder

# Okabe and Ito's colours, which people with colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#6B4C9A", "#000000")
GREY = "#666666"
STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.alpha": 0.25,
    "font.size": 9,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.linewidth": 1.3,
    "pdf.fonttype": 42,  # TrueType, as publishers ask
    "savefig.dpi": 120,
    "text.parse_math": False,  # users' names stay text
}

_all_as_pdf = ContextVar("all_as_pdf", default=False)


@contextmanager
def also_as_pdf() -> Iterator[None]:
    """Inside the block every figure is saved as a PDF too, which takes as long again."""
    token = _all_as_pdf.set(True)
    try:
        yield
    finally:
        _all_as_pdf.reset(token)


@contextmanager
def figure(
    folder: RunFolder, name: str, size: tuple[float, float] = (7.5, 4.0), pdf: bool = False
) -> Iterator[Figure]:
    """Draw inside the block; the result is saved as `plots/NAME.png`."""
    with matplotlib.rc_context(STYLE):
        drawing = Figure(figsize=size, layout="constrained")
        yield drawing
        _spell_out_log_ticks(drawing)
        for suffix in ("png", "pdf") if pdf or _all_as_pdf.get() else ("png",):
            content = io.BytesIO()
            drawing.savefig(content, format=suffix)
            folder.write_bytes(f"plots/{name}.{suffix}", content.getvalue())


def _spell_out_log_ticks(drawing: Figure) -> None:
    """Matplotlib writes them as mathematics, which the style does not parse."""
    for axis in (axis for axes in drawing.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatterMathtext):
            axis.set_major_formatter("{x:,g}")
        if isinstance(axis.get_minor_formatter(), LogFormatterMathtext):
            axis.set_minor_formatter(NullFormatter())
