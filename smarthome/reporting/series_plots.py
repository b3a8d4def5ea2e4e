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
            by_hour = table["value"].groupby(starts.tz_convert(parse_timezone(timezone)).hour)
            low, median, high = (by_hour.quantile(share) for share in (0.25, 0.5, 0.75))
            daily.fill_between(median.index + 0.5, low, high, alpha=0.25)
            daily.plot(median.index + 0.5, median)
            daily.set(title="Median and quartiles", xticks=range(0, 25, 6), ylabel=unit)
            daily.set_xlabel(f"Hour of the day ({timezone})")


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
