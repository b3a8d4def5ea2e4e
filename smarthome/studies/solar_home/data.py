"""The bench's days and its file: checked, made up for the quick size, and averaged as forecasts."""

from datetime import date, timedelta
from typing import TYPE_CHECKING

import numpy as np

from smarthome.config.schema import Config
from smarthome.config.series import read_series
from smarthome.errors import SmarthomeError
from smarthome.signals.sources import SyntheticWeather
from smarthome.signals.zone_names import parse_timezone

if TYPE_CHECKING:
    import pandas as pd

FIRST_DAY, TEST_DAY, LAST_DAY = date(2011, 7, 1), date(2011, 11, 29), date(2012, 6, 30)
TEST_DAYS = MEAN_DAYS = 30
LATER_DAY = TEST_DAY + timedelta(days=TEST_DAYS)
STEPS_A_DAY = 48
DEVICES = {"household": "load", "solar": "solar"}


def half_hours() -> "pd.DatetimeIndex":
    import pandas as pd

    return pd.date_range(FIRST_DAY, LAST_DAY + timedelta(days=1), freq="30min", inclusive="left")


def measured_kw(job: Config) -> "pd.DataFrame":
    """The year's `load` and `solar`. Figures from a file with gaps would not be the bench's."""
    import pandas as pd

    series, timezone = read_series(job)
    times, columns = half_hours(), {}
    for device, quantity in DEVICES.items():
        values = series[device].values.tz_convert(parse_timezone(timezone)).tz_localize(None)
        if len(missing := times.difference(values.index)):
            raise SmarthomeError(
                f"{series[device].name} lacks {len(missing):,} of the bench's half hours from "
                f"{FIRST_DAY} to {LAST_DAY}; the first is {missing[0]:%Y-%m-%d %H:%M}"
            )
        columns[quantity] = values[times]
    return pd.DataFrame(columns)


def mean_days(measured: "pd.DataFrame") -> "pd.DataFrame":
    """The mean day of the 30 days before: renewed daily, or monthly from the test's first day."""
    import pandas as pd

    test_day = (TEST_DAY - FIRST_DAY).days
    days = np.arange(test_day, len(measured) // STEPS_A_DAY)
    renewals = {"daily": days, "monthly": days - (days - test_day) % TEST_DAYS}
    columns = {"time": measured.index[test_day * STEPS_A_DAY :]}
    for quantity in measured:
        by_day = measured[quantity].to_numpy().reshape(-1, STEPS_A_DAY)
        for often, renewed in renewals.items():
            means = [by_day[day - MEAN_DAYS : day].mean(0) for day in renewed]
            columns[f"{quantity}_{often}_kw"] = np.ravel(means)
    return pd.DataFrame(columns)


def made_up_file() -> "pd.DataFrame":
    """A year in the bench's form: a load with an evening peak, and a kilowatt of panels."""
    import pandas as pd

    from smarthome.signals.synthetic import synthetic_weather

    times = half_hours()
    weather = SyntheticWeather(
        first_day=FIRST_DAY, days=len(times) // STEPS_A_DAY, latitude_deg=-34
    )
    sun = synthetic_weather(weather, "UTC")["sun_kw_per_m2"].values.resample("30min").mean()
    usual_kw = np.interp(times.hour, (3, 8, 13, 19), (0.35, 0.7, 0.55, 1.1), period=24)
    load_kw = usual_kw * np.random.default_rng(0).lognormal(0, 0.3, len(times))
    return pd.DataFrame({"time": times, "GC": load_kw, "GG": 0.85 * sun.to_numpy()})
