"""`task=check_data`: how each series was understood, before any training depends on it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from smarthome.config.schema import Config
from smarthome.config.series import read_series, solar_warnings
from smarthome.config.world import build_world
from smarthome.errors import SmarthomeError
from smarthome.runner.jobs import caveats
from smarthome.schema import Settings
from smarthome.signals.zone_names import parse_timezone
from smarthome.storage.folder import RunFolder

if TYPE_CHECKING:
    import pandas as pd

    from smarthome.signals.signal import Signal


@dataclass(frozen=True)
class CheckDataOptions(Settings):
    pass


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    import pandas as pd

    from smarthome.reporting.summary import for_terminal

    series, timezone = read_series(config)
    if not series:
        raise SmarthomeError(
            "task=check_data has nothing to check: add prices=file prices.path=FILE or "
            "weather=file weather.path=FILE, or env.appliances.NAME.file.path=FILE"
        )
    details = {name: signal.details() for name, signal in series.items()}
    for name, signal in series.items():
        table = pd.DataFrame(details[name].items(), columns=["Item", "As understood"])
        folder.say(for_terminal(table, name, text=True))
        folder.write_table(f"series/{name}.csv", _intervals(signal))
    summary = pd.DataFrame(details).fillna("").rename_axis("item").reset_index()
    folder.write_table("summary.csv", summary)
    try:
        notes = [n for n in build_world(config).notes() if n.partition(":")[0] not in series]
    except SmarthomeError as error:  # the files were read, which is what was asked
        notes = [f"A run of env={config.name('env')} could not use this data: {error}"]
    warnings = solar_warnings(config, series, timezone)
    for line in dict.fromkeys(notes + warnings):
        folder.say(line)
    profiles = pd.DataFrame({name: _daily_profile(s, timezone) for name, s in series.items()})
    folder.write_table("daily_profile.csv", profiles.rename_axis("hour").reset_index())
    by_hour = profiles.groupby(profiles.index.astype(int)).mean().rename_axis("Hour").reset_index()
    folder.say(for_terminal(by_hour, f"The average day ({timezone})"))
    return {**caveats(config), "timezone": timezone, "series": details, "warnings": warnings}


def _daily_profile(signal: "Signal", timezone: str) -> "pd.Series":
    """The mean in each quarter of an hour on the home's clock, by the hour at which it starts."""
    import pandas as pd

    starts = pd.date_range(signal.start.floor("h"), signal.end, freq="15min")
    local = starts.tz_convert(parse_timezone(timezone))
    means = pd.Series(signal.on_grid(starts[0], 15, len(starts))[0])
    return means.groupby(local.hour + local.minute / 60).mean()


def _intervals(signal: "Signal") -> "pd.DataFrame":
    import numpy as np
    import pandas as pd

    starts = signal.values.index.tz_convert(None).to_numpy()
    return pd.DataFrame(
        {
            "start_utc": np.datetime_as_string(starts, unit="s", timezone="UTC"),
            "minutes": signal.lengths_s / 60,
            "value": signal.values.to_numpy(),
        }
    )


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.reporting.series_plots import draw_series

    draw_series(folder, metrics["series"], metrics["timezone"])
