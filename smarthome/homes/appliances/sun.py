"""Where the sun stands, and how much of it a tilted plane gets. pvlib loads only when needed."""

from collections.abc import Mapping

import numpy as np

from smarthome.homes.appliances.base import LOCAL_MINUTE
from smarthome.schema import Array

SUN = "sun_kw_per_m2"  # on level ground
ZENITH, AZIMUTH = SUN_POSITION = ("sun.zenith_deg", "sun.azimuth_deg")
GROUND_ALBEDO = 0.2


def sun_position(utc: Array, latitude_deg: float, longitude_deg: float) -> dict[str, Array]:
    """Signals that are worked out once for a whole timeline, since no forecast changes them."""
    import pandas as pd
    from pvlib.solarposition import get_solarposition

    position = get_solarposition(pd.DatetimeIndex(utc, tz="UTC"), latitude_deg, longitude_deg)
    return {ZENITH: position["zenith"].to_numpy(), AZIMUTH: position["azimuth"].to_numpy()}


def on_plane_kw_per_m2(signals: Mapping[str, Array], tilt_deg: float, azimuth_deg: float) -> Array:
    """Erbs's split into beam and diffuse light, then Hay and Davies's sky."""
    from pvlib import irradiance

    times = signals[LOCAL_MINUTE].view("datetime64[m]")
    day = (times.astype("datetime64[D]") - times.astype("datetime64[Y]")).astype(int) + 1
    level, zenith, azimuth = np.broadcast_arrays(
        1000 * signals[SUN], signals[ZENITH], signals[AZIMUTH]
    )
    parts, above_air = irradiance.erbs(level, zenith, day), irradiance.get_extra_radiation(day)
    # Coarse data can put an hour's mean at sunrise, where the split would find an impossible beam.
    beam = np.minimum(parts["dni"], above_air)
    diffuse = level - beam * np.cos(np.radians(zenith))
    plane = irradiance.get_total_irradiance(
        *(tilt_deg, azimuth_deg, zenith, azimuth, beam, level, diffuse, above_air),
        albedo=GROUND_ALBEDO,
        model="haydavies",
    )
    return plane["poa_global"] / 1000
