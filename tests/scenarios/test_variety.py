"""Varied training days."""

import numpy as np

from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.scenarios.variety import Augmentation, usual_augmentation
from tests.scenarios.houses import PARTS, flat, home_file, measured_house, series_table


def test_forecasts_are_varied_with_the_days(tmp_path):
    house = measured_house(tmp_path, series_table(20), {"heater": PARTS["heater"]})
    rng = np.random.default_rng(0)
    days = build_world(configure(house)).training.draw(rng, 8)
    varied = Augmentation(level_spread=0.5, outdoor_spread_c=5).applied(days, rng)
    warmer_c = varied.signals["outdoor_c"][0] - days.signals["outdoor_c"][0]
    dearer = varied.signals["price"][0] / days.signals["price"][0]
    assert np.ptp(warmer_c) > 5 and np.ptp(dearer) > 0.5
    before, after = days.forecast(2), varied.forecast(2)
    np.testing.assert_allclose(after["outdoor_c"], before["outdoor_c"] + warmer_c)
    np.testing.assert_allclose(after["price"], before["price"] * dearer)


def test_only_markets_in_time_that_runs_on_and_series_of_weather_are_varied(tmp_path):
    def varied(*overrides):
        usual = usual_augmentation(build_world(configure(overrides)).training)
        return usual.spikes > 0, usual.level_spread > 0, usual.outdoor_spread_c > 0

    home = home_file(tmp_path, {"heater": PARTS["heater"]})
    assert varied(home) == (True, True, True)
    assert varied(home, *flat(), "weather=synthetic") == (False, False, True)
    assert varied("env=heater_ev") == (False, False, False)
