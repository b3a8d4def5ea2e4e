"""Each input series over its whole range, and by the hour of the day."""

from pathlib import PurePath

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from smarthome.reporting.figures import COLOURS, figure
from smarthome.signals.signal import LONGEST_FILLED_GAP_S
from smarthome.signals.zone_names import parse_timezone
from smarthome.storage.folder import RunFolder


def draw_series(folder: RunFolder, details: dict[str, dict[str, str]], timezone: str) -> None:
    with figure(folder, "data", (11, 0.5 + 2.6 * len(details))) as drawing:
        panels = drawing.subplots(len(details), 2, squeeze=False, width_ratios=[3, 1])
        for (whole, daily), (name, facts) in zip(panels, details.items(), strict=True):
            table = folder.read_table(f"series/{name}.csv")
            starts = pd.DatetimeIndex(pd.to_datetime(table["start_utc"], utc=True))
            _draw_range(whole, starts.tz_convert(None).to_numpy(), table)
            unit = facts["unit"].partition(" (")[0]
            whole.set(title=f"{name}: {PurePath(facts['source']).name}", ylabel=unit)
            # A wrong zone or stamp convention shows here, as a peak at the wrong hour.
            local = starts.tz_convert(parse_timezone(timezone))
            _draw_day(daily, table, local.hour + local.minute / 60)
            daily.set(title="Mean day and quartiles", ylabel=unit)
            daily.set_xlabel(f"Hour of the day ({timezone})")


def _draw_day(axes: Axes, table: pd.DataFrame, start_hours: pd.Index) -> None:
    """Each value counts in every quarter of an hour that it covers."""
    quarters = np.clip(table["minutes"].to_numpy() / 15, 1, 96).round().astype(int)
    rows = np.arange(len(table)).repeat(quarters)
    within = np.arange(len(rows)) - (quarters.cumsum() - quarters)[rows]
    slots = ((4 * start_hours.to_numpy()).astype(int)[rows] + within) % 96
    values = table["value"].iloc[rows].groupby(slots)
    low, high = (values.quantile(share).reindex(range(96)) for share in (0.25, 0.75))
    edges = np.arange(97) / 4
    axes.stairs(high, edges, baseline=low, fill=True, alpha=0.25)
    axes.stairs(values.mean().reindex(range(96)), edges, baseline=None, linewidth=1.5)
    axes.set(xlim=(0, 24), xticks=range(0, 25, 3))
    axes.set_xticks(range(25), minor=True)
    axes.grid(axis="x", which="both", alpha=0.3)


def _draw_range(axes: Axes, starts: np.ndarray, table: pd.DataFrame) -> None:
    ends = starts + (60 * table["minutes"].to_numpy()).round().astype("timedelta64[s]")
    gaps = np.flatnonzero(starts[1:] - ends[:-1] > np.timedelta64(LONGEST_FILLED_GAP_S, "s"))
    times = np.insert(starts, gaps + 1, ends[gaps])
    values = np.insert(table["value"].to_numpy(dtype=float), gaps + 1, np.nan)
    axes.plot(times, values, drawstyle="steps-post", linewidth=0.6)
    if len(gaps):
        spans = list(zip(ends[gaps], starts[gaps + 1] - ends[gaps], strict=True))
        across = axes.get_xaxis_transform()
        style = {"color": COLOURS[1], "alpha": 0.3, "label": "gap of over an hour"}
        axes.broken_barh(spans, (0, 1), transform=across, **style)  # type: ignore[arg-type]
        axes.legend(loc="upper right")
    locator = AutoDateLocator()
    axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
    axes.set_xlabel("Time (UTC)")
