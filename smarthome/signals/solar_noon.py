"""Whether sunshine or solar output peaks when the sun does. If not, its clock was misread."""

from datetime import tzinfo

import numpy as np
import pandas as pd

from smarthome.schema import Array
from smarthome.signals.signal import DAY_S, HOUR_S, Signal
from smarthome.signals.zone_names import offset_name, parse_timezone

MOST_MINUTES_FROM_NOON = 30
LEAST_DAY_COVERED_S = 8 * HOUR_S
MOST_MINUTES_LEFT = 25  # by an option that is advised
ANOTHER_PLACE_DEG = 5
STEP_SHARES = {"start": 0.0, "centre": 0.5, "end": 1.0}


def minutes_after_solar_noon(signal: Signal, longitude_deg: float) -> float | None:
    """The centre of the day's energy, over the days that are whole. None if there is no sun."""
    from pvlib.solarposition import equation_of_time_spencer71

    centres_s = signal.starts_s + signal.lengths_s / 2
    equation_s = 60 * equation_of_time_spencer71(signal.values.index.day_of_year.to_numpy())
    solar_s = centres_s + longitude_deg / 360 * DAY_S + equation_s
    covered_s = pd.Series(signal.lengths_s).groupby(solar_s // DAY_S).transform("sum").to_numpy()
    whole = covered_s >= max(0.9 * np.median(covered_s), LEAST_DAY_COVERED_S)
    energy = signal.values.to_numpy().clip(0) * signal.lengths_s * whole
    if not energy.any():
        return None
    hour_angles = 2 * np.pi * (solar_s / DAY_S - 0.5)
    return float(np.angle(np.sum(energy * np.exp(1j * hour_angles))) / (2 * np.pi) * DAY_S / 60)


def solar_noon_warning(
    signal: Signal,
    longitude_deg: float,
    home_zone: str,
    options: str,
    stamps_option: str = "stamps",
) -> str | None:
    """What is wrong and what would mend it. `options` is the key of the file's options."""
    late = minutes_after_solar_noon(signal, longitude_deg)
    if late is None or abs(late) <= MOST_MINUTES_FROM_NOON:
        return None
    mends = " or ".join(
        f"{options}.{option}" for option in _mends(signal, late, home_zone, stamps_option)
    )
    elsewhere = (
        signal.place is not None and abs(signal.place[1] - longitude_deg) > ANOTHER_PLACE_DEG
    )
    cause = "The file is of another place; to use it here" if elsewhere else "If it was misread"
    return (
        f"the day's centre is {abs(late):.0f} minutes {'after' if late > 0 else 'before'} solar "
        f"noon at longitude {longitude_deg:g}°. {cause}, set {mends}"
    )


def _mends(signal: Signal, late: float, home_zone: str, stamps_option: str) -> list[str]:
    """The options that would bring the centre nearest to noon."""
    earlier = {}  # by how many minutes each option would move the series
    if signal.stamps:
        step = float(np.median(signal.lengths_s)) / 60
        for marks, share in STEP_SHARES.items():
            earlier[f"{stamps_option}={marks}"] = step * (share - STEP_SHARES[signal.stamps])
    if signal.assumed_zone:
        offsets_s = _offsets_s(signal, signal.assumed_zone)
        fixed_s = np.unique(offsets_s) + round(late / 60) * HOUR_S
        for zone in [home_zone, *map(offset_name, fixed_s[abs(fixed_s) <= 14 * HOUR_S])]:
            earlier[f"timezone={zone}"] = (
                np.mean(_offsets_s(signal, parse_timezone(zone)) - offsets_s) / 60
            )
    errors = {option: abs(late - minutes) for option, minutes in earlier.items()}
    mends = [option for option, error in errors.items() if error <= MOST_MINUTES_LEFT]
    return mends or [f"shift_minutes={signal.shift_minutes - 15 * round(late / 15):g}"]


def _offsets_s(signal: Signal, zone: tzinfo) -> Array:
    times = pd.date_range(signal.start, signal.end, periods=25).tz_convert(zone)
    return np.array([time.utcoffset().total_seconds() for time in times])
