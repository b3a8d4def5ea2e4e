import math

import numpy as np
import pytest

from smarthome.config.compose import configure
from smarthome.errors import SmarthomeError
from smarthome.homes.fleet import changed, check_ranges, differences, distance, draw_changes


def nrel_home(*overrides):
    return configure(["env=nrel_home", "agent=rule", *overrides]).home


def test_draws_fill_their_ranges():
    home, rng = nrel_home(), np.random.default_rng(0)
    ranges = {
        "interruptible": {"penalty": (1.0, 100.0), "duration_minutes": (60.0, 120.0)},
        "air_conditioner": {"band_f": ((70.0, 73.0), (75.0, 78.0))},
    }
    homes = [changed(home, draw_changes(home, ranges, rng)).appliances for _ in range(400)]
    loads = [appliances["interruptible"] for appliances in homes]
    assert np.median([load.penalty for load in loads]) == pytest.approx(10, rel=0.3)
    assert {load.duration_minutes for load in loads} <= set(range(60, 121))
    bands_f = np.array([appliances["air_conditioner"].band_f for appliances in homes])
    assert np.diff(bands_f) == pytest.approx(3, abs=0.002)
    assert np.ptp(bands_f[:, 0]) == pytest.approx(5, abs=0.1)


def test_distance_by_hand():
    benchmark, case_12 = nrel_home(), nrel_home("env.case=12")
    expected = {"air_conditioner.penalty": 0.5 / 0.75, "air_conditioner.band_f": 3 / 9}
    assert differences(benchmark, case_12) == pytest.approx(expected)
    assert distance(case_12, benchmark) == pytest.approx(math.sqrt(5) / 3)
    assert distance(benchmark, nrel_home()) == 0


@pytest.mark.parametrize(
    ("ranges", "message"),
    [
        ({"batery": {"penalty": (1, 2)}}, "Did you mean 'battery'"),
        ({"battery": {"capacity": (1, 2)}}, "Did you mean 'capacity_kwh'"),
        ({"battery": {"charge_kw": (-1, 2)}}, "battery.charge_kw: -1 is not valid"),
        ({"battery": {"capacity_kwh": (4, 20)}}, "start_kwh=9 is over twice"),
        ({"battery": {"levels": (1, 2)}}, "number of settings"),
        ({"interruptible": {"duration_minutes": (60, 900)}}, "lasts only 720"),
        ({"air_conditioner": {"band_f": ((70, 73), 75)}}, "same length"),
    ],
)
def test_ranges_that_do_not_fit_are_refused(ranges, message):
    with pytest.raises(SmarthomeError, match=message):
        check_ranges(nrel_home(), ranges, "ranges")
