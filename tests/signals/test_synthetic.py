"""Synthetic series are repeatable, and resemble the real ones that they are calibrated to."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from pydantic import TypeAdapter

from smarthome.signals import sources
from smarthome.signals.load import load_prices, load_weather
from smarthome.signals.sources import SyntheticPrices, SyntheticWeather

ZONE = "-06:00"


def by_hour(signal):
    return signal.values.groupby(signal.values.index.tz_convert(ZONE).hour).mean()


def test_prices_resemble_a_real_summer():
    signals = load_prices(SyntheticPrices(days=1000), ZONE)
    price = signals["price"].values
    spiking = price > 10
    spikes = (spiking & ~spiking.shift(fill_value=False)).sum()
    assert [price.mean(), price.std()] == pytest.approx([3.31, 2.93], rel=0.08)
    quantiles = price.quantile([0.01, 0.25, 0.5, 0.75, 0.99])
    assert list(quantiles) == pytest.approx([0.9, 1.9, 2.7, 3.7, 14.6], rel=0.15)
    assert [spikes / 1000, spiking.sum() / spikes] == pytest.approx([3.4, 2], rel=0.15)
    assert [price.autocorr(1), price.autocorr(12)] == pytest.approx([0.66, 0.38], abs=0.05)
    assert list(by_hour(signals["price"])[[4, 17]]) == pytest.approx([2.0, 5.4], rel=0.12)
    assert price.mean() == pytest.approx(signals["day_ahead"].values.mean(), abs=0.1)
    assert 0 < (price < 0).mean() < 0.01


def test_without_noise_real_time_prices_are_the_day_ahead_prices():
    calm = SyntheticPrices(days=3, real_time_spread=0, spikes_per_day=0, negative_dips_per_day=0)
    price, day_ahead = load_prices(calm, ZONE).values()
    np.testing.assert_array_equal(price.values, day_ahead.on_grid(price.start, 5, 3 * 288)[0])


@pytest.mark.parametrize(("mean_c", "swing_c", "spread_c"), [(24.1, 9, 3), (-5, 5, 6)])
def test_temperatures_follow_their_options(mean_c, swing_c, spread_c):
    source = SyntheticWeather(
        days=1500, mean_c=mean_c, daily_swing_c=swing_c, day_spread_c=spread_c
    )
    outdoor = load_weather(source, ZONE)["outdoor_c"]
    daily, hourly = outdoor.values.to_numpy().reshape(-1, 288).mean(axis=1), by_hour(outdoor)
    assert daily.mean() == pytest.approx(mean_c, abs=0.15 * spread_c)
    assert [daily.std(), np.ptp(hourly)] == pytest.approx([spread_c, swing_c], rel=0.1)
    assert hourly.idxmin() in (4, 5) and hourly.idxmax() in (14, 15)


def test_sunshine_follows_the_hour_the_season_and_the_cloud():
    def hourly_sun(month, **options):
        source = SyntheticWeather(first_day=date(2019, month, 1), days=31, **options)
        return by_hour(load_weather(source, ZONE)["sun_kw_per_m2"])

    july = hourly_sun(7)
    assert july.sum() == pytest.approx(6.18, rel=0.12)  # kWh/m² a day in Chicago's typical July
    assert july.idxmax() in (11, 12) and july[[0, 3, 21]].sum() == 0
    assert hourly_sun(12).sum() < july.sum() / 2 < hourly_sun(7, cloudiness=0).sum() / 2


@pytest.mark.parametrize(
    ("kind", "load"), [(SyntheticPrices, load_prices), (SyntheticWeather, load_weather)]
)
def test_the_seed_alone_decides_each_day(kind, load):
    short, long, other = (load(kind(days=d, seed=s), ZONE) for d, s in [(9, 0), (20, 0), (9, 1)])
    for key, signal in short.items():
        assert signal.synthetic and "synthetic" in signal.describe()
        assert signal.values.equals(long[key].values[: len(signal.values)])
        assert signal.sha256 != other[key].sha256


def test_days_are_whole_on_the_homes_clock():
    source = SyntheticPrices(first_day=date(2019, 11, 3), days=1)
    for signal in load_prices(source, "America/Chicago").values():
        assert signal.start == pd.Timestamp("2019-11-03 05:00", tz="UTC")
        assert signal.end == pd.Timestamp("2019-11-04 06:00", tz="UTC")


@pytest.mark.parametrize(
    ("name", "kind", "required"),
    [
        ("prices/synthetic", SyntheticPrices, {}),
        ("weather/synthetic", SyntheticWeather, {}),
        ("prices/file", sources.PriceFile, {"path": "a.csv"}),
        ("weather/file", sources.WeatherFile, {"path": "a.csv"}),
        ("prices/comed", sources.ComedPrices, dict.fromkeys(["first_day", "last_day"], date.min)),
    ],
)
def test_yaml_gives_every_field_its_default(name, kind, required):
    given = yaml.safe_load((Path(__file__).parents[2] / "conf" / f"{name}.yaml").read_text())
    del given["name"]
    assert given.keys() == kind.__dataclass_fields__.keys() - {"cumulative"}  # of power only
    assert TypeAdapter(kind).validate_python(given | required) == kind(**required)
