"""Seeded prices and weather, for runs that need no download.

Each random part has its own stream, so asking for more days leaves the earlier ones as they were.
"""

import hashlib
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pandas as pd
from numpy.random import Generator

from smarthome.schema import Array
from smarthome.signals.signal import DAY_S, HOUR_S, Signal, to_seconds, utc_index
from smarthome.signals.sources import SyntheticDays, SyntheticPrices, SyntheticWeather
from smarthome.signals.zone_names import parse_timezone

STEP_S = 300
STEPS_AN_HOUR = HOUR_S // STEP_S
STEPS_A_DAY = DAY_S // STEP_S

# (hour, cents/kWh): the outline of a July day's real-time prices in New York City.
PRICE_OUTLINE = ((0, 2.7), (3, 2.05), (6, 2.05), (9, 2.9), (15, 4.6), (17, 5.4), (19, 3.9))
DAY_LEVEL_MEMORY_H = 77.0  # a correlation of 0.73 from one day to the next
REAL_TIME_MEMORY_H = 2.0
SPIKE_MEDIAN = 2.25  # a spike's height, in multiples of the mean price
SPIKE_SPREAD = 0.68
SPIKE_MEAN_STEPS = 2.2
USUAL_MEAN_CUBE = 2.1  # of the price over its mean, with the default spreads
DIP_MEAN_DEPTH = 0.5  # below zero, in multiples of the mean price
DIP_MEAN_STEPS = 3.0

# (hour, share of the daily swing): the outline of a typical July day at Chicago O'Hare.
TEMPERATURE_OUTLINE = ((0, 0.23), (3, 0.06), (5.5, 0), (9, 0.55), (13, 0.95), (15, 1), (18, 0.8))
AIR_MASS_MEMORY_H = 48.0
CLOUD_MEMORY_H = 12.0
CLOUD_SPREAD = 0.7
COLDEST_DAY_OF_YEAR = 20  # in the north: a month after the solstice
DAYS_A_YEAR = 365.2425
SOLAR_NOON_H = 12.0  # on standard time


def synthetic_prices(source: SyntheticPrices, home_timezone: str) -> dict[str, Signal]:
    """Hourly day-ahead prices, and real-time prices that stray from them, spike and dip."""
    times = _step_times(source, home_timezone)
    days, drift, spikes, dips = np.random.default_rng([source.seed, 1]).spawn(4)
    shape = _daily_shape(PRICE_OUTLINE, times.hour.to_numpy())
    level = _factor(_wander(days, len(times), DAY_LEVEL_MEMORY_H), source.day_spread)
    hourly = (shape * level)[::STEPS_AN_HOUR]
    day_ahead = hourly.repeat(STEPS_AN_HOUR)[: len(times)]

    strain = _factor(_wander(drift, len(times), REAL_TIME_MEMORY_H), source.real_time_spread)
    real_time = _with_spikes(spikes, day_ahead * strain, source.spikes_per_day)
    real_time = _with_dips(dips, real_time, source.negative_dips_per_day)
    cents, name = source.mean_cents_per_kwh, f"prices (seed {source.seed})"
    return {
        "price": _signal(f"real-time {name}", "cents/kWh", times, cents * real_time),
        "day_ahead": _signal(
            f"day-ahead {name}", "cents/kWh", times[::STEPS_AN_HOUR], cents * hourly
        ),
    }


def synthetic_weather(source: SyntheticWeather, home_timezone: str) -> dict[str, Signal]:
    """A daily cycle on slowly passing warm and cold air, and sunshine dimmed by cloud."""
    times = _step_times(source, home_timezone)
    air, sky = np.random.default_rng([source.seed, 2]).spawn(2)
    hours = times.hour.to_numpy() + times.minute.to_numpy() / 60
    cycle = _daily_shape(TEMPERATURE_OUTLINE, hours, scaled=False)
    air_mass = _wander(air, len(times), AIR_MASS_MEMORY_H, smooth_h=6.0)
    outdoor_c = source.mean_c + source.daily_swing_c * cycle + source.day_spread_c * air_mass
    outdoor_c += source.seasonal_swing_c / 2 * _season(times, source.latitude_deg)

    cloud = source.cloudiness * _factor(_wander(sky, len(times), CLOUD_MEMORY_H, 0.5), CLOUD_SPREAD)
    sun = _clear_sky_kw_per_m2(times, source.latitude_deg) * (1 - cloud.clip(max=0.9))
    sunshine = _signal(f"sunshine (seed {source.seed})", "kW/m²", times, sun)
    longitude_deg = (360 * _standard_offset_s(times) / DAY_S + 180) % 360 - 180
    return {
        "outdoor_c": _signal(f"temperature (seed {source.seed})", "°C", times, outdoor_c),
        "sun_kw_per_m2": replace(sunshine, place=(source.latitude_deg, longitude_deg)),
    }


def _season(times: pd.DatetimeIndex, latitude_deg: float) -> Array:
    """From −1 on the coldest day of the year to 1 on the warmest."""
    days = to_seconds(times) / DAY_S - COLDEST_DAY_OF_YEAR
    return -np.copysign(1, latitude_deg) * np.cos(2 * np.pi * days / DAYS_A_YEAR)


def _standard_offset_s(times: pd.DatetimeIndex) -> float:
    return float((times[0].utcoffset() - (times[0].dst() or timedelta())).total_seconds())


def _step_times(source: SyntheticDays, home_timezone: str) -> pd.DatetimeIndex:
    """The start of every step, on the home's clock."""
    zone = parse_timezone(home_timezone)
    first, last = (
        pd.Timestamp(day).tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
        for day in (source.first_day, source.first_day + timedelta(days=source.days))
    )
    return pd.date_range(first, last, freq=f"{STEP_S}s", inclusive="left")


def _daily_shape(
    outline: tuple[tuple[float, float], ...], hours: Array, scaled: bool = True
) -> Array:
    """The outline at each hour, scaled to a daily mean of 1, or else shifted to a mean of 0."""
    knots, levels = np.transpose(outline)
    shape = np.interp(hours, knots, levels, period=24)
    mean = np.interp(np.arange(24), knots, levels, period=24).mean()
    return shape / mean if scaled else shape - mean


def _wander(rng: Generator, steps: int, memory_h: float, smooth_h: float = 0.0) -> Array:
    """Standard normal noise whose correlation fades over `memory_h` (an AR(1) process)."""
    kept = np.exp(-1 / (memory_h * STEPS_AN_HOUR))
    shocks = rng.standard_normal(steps)
    shocks[1:] *= np.sqrt((1 + kept) / (1 - kept))  # the average below brings the variance to 1
    path = pd.Series(shocks).ewm(alpha=1 - kept, adjust=False).mean()
    if smooth_h:
        path = path.ewm(alpha=1 / (smooth_h * STEPS_AN_HOUR), adjust=False).mean()
        path *= np.sqrt(1 + smooth_h / memory_h)
    return path.to_numpy()


def _factor(noise: Array, spread: float) -> Array:
    """A log-normal factor whose mean is 1."""
    return np.exp(spread * noise - spread**2 / 2)


def _events(rng: Generator, chance: Array, mean_steps: float) -> tuple[Array, Array]:
    """Which steps lie in an event, and the step at which the latest event began."""
    begins, lengths = rng.spawn(2)
    step = np.arange(len(chance))
    began = np.maximum.accumulate(np.where(begins.random(len(step)) < chance, step, -1))
    return (began >= 0) & (
        step - began < lengths.geometric(1 / mean_steps, len(step))[began]
    ), began


def _with_spikes(rng: Generator, level: Array, spikes_per_day: float) -> Array:
    """Add spikes, mostly where the price is high already, and pay for them out of the level."""
    spiking, _ = _events(
        rng, spikes_per_day / STEPS_A_DAY * level**3 / USUAL_MEAN_CUBE, SPIKE_MEAN_STEPS
    )
    heights = rng.lognormal(np.log(SPIKE_MEDIAN), SPIKE_SPREAD, len(level))
    added = spikes_per_day * SPIKE_MEAN_STEPS / STEPS_A_DAY * SPIKE_MEDIAN
    return level * (1 - added) + spiking * heights


def _with_dips(rng: Generator, level: Array, dips_per_day: float) -> Array:
    """Send the price below zero for a few steps now and then."""
    dipping, began = _events(rng, np.full(len(level), dips_per_day / STEPS_A_DAY), DIP_MEAN_STEPS)
    return np.where(dipping, -rng.exponential(DIP_MEAN_DEPTH, len(level))[began], level)


def _clear_sky_kw_per_m2(times: pd.DatetimeIndex, latitude_deg: float) -> Array:
    """Haurwitz's clear-sky irradiance on level ground, with Cooper's declination."""
    hours = (to_seconds(times) + _standard_offset_s(times) + STEP_S / 2) % DAY_S / HOUR_S
    hour_angle = np.radians(15 * (hours - SOLAR_NOON_H))
    declination = np.radians(23.45) * np.sin(2 * np.pi * (284 + times.day_of_year.to_numpy()) / 365)
    latitude = np.radians(latitude_deg)
    height = np.sin(latitude) * np.sin(declination)
    height += np.cos(latitude) * np.cos(declination) * np.cos(hour_angle)
    height = height.clip(min=1e-6)  # the sine of the sun's elevation
    return 1.098 * height * np.exp(-0.059 / height)


def _signal(name: str, unit: str, times: pd.DatetimeIndex, values: Array) -> Signal:
    starts_s, values = to_seconds(times), values.round(3)
    return Signal(
        values=pd.Series(values, index=utc_index(starts_s)),
        lengths_s=np.full(len(values), starts_s[1] - starts_s[0]),
        name=f"synthetic {name}",
        unit=unit,
        sha256=hashlib.sha256(starts_s.tobytes() + values.tobytes()).hexdigest(),
        synthetic=True,
        notes={"zone": f"{times.tz} (the home's)"},
    )
