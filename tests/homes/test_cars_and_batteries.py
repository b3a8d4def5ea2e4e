"""Cars, batteries and panels, against values worked out by hand."""

import numpy as np
import pandas as pd
import pvlib
import pytest

from smarthome.config.compose import configure
from smarthome.errors import SmarthomeError
from tests.homes.examples import between
from tests.homes.test_shared_zones import Asks
from tests.scenarios.houses import BASE_LOAD, flat, home_file, played, span

# It leaves at 07:30, returns at 17:30, and a trip takes 12 kWh.
CAR = {"kind": "ev_charger", "max_kw": 7, "capacity_kwh": 60, "start_kwh": 48, "target_kwh": 48}
CAR |= {"departure_hour": between(7.4, 7.6), "arrival_hour": between(17.4, 17.6)}
CAR |= {"arrival_share": between(0.8, 0.8 + 1e-12)}
BATTERY = {"kind": "battery", "capacity_kwh": 10, "start_kwh": 5, "charge_kw": 4, "discharge_kw": 4}
BATTERY |= {"charge_efficiency": 0.9, "discharge_efficiency": 0.8}
ROOF = {"kind": "solar_panels", "peak_kw": 10, "performance_ratio": 1}


def lived(folder, entry, power_kw=None, days=1, *more):
    """Its states and its kWh, beside a load of 1 kW, under the rule or asked for one power."""
    env = home_file(folder, {"house": BASE_LOAD, "it": entry})
    agent = None if power_kw is None else Asks([0], [power_kw])
    record = played(env, *flat(), "weather=constant", f"eval.episodes={days}", *more, agent=agent)
    states = {key: values[:, 0] for key, values in record.states["it"].items()}
    return states, record.kwh[:, 0, 0], record.rewards[:, 0]


def test_a_car_stays_in_at_weekends_and_buys_its_trips_with_their_losses(tmp_path):
    car = CAR | {"days_at_home": "weekends", "charge_efficiency": 0.8}
    states, kwh, rewards = lived(tmp_path, car, None, 7)  # from a Tuesday
    assert (~states["present"][:-1]).reshape(7, 24).sum(1).tolist() == [10] * 4 + [0, 0, 10]
    assert kwh.reshape(7, 24).sum(1) == pytest.approx([15] * 4 + [0, 0, 15])
    assert states["soc_kwh"].max() == pytest.approx(48)
    assert rewards[:, 0] == pytest.approx(0)


def test_only_what_is_below_the_target_is_missed_and_it_stays_missing(tmp_path):
    states, _, rewards = lived(tmp_path, CAR | {"start_kwh": 50}, 0, 2)
    assert rewards[[7, 31], 0] == pytest.approx([0, -100 * 10**2])
    assert states["soc_kwh"][-1] == pytest.approx(26)


@pytest.mark.parametrize(("asked_kw", "drawn_kw"), [(1.3, 0), (1.4, 1.4)])
def test_a_charger_stays_off_below_its_least_power(tmp_path, asked_kw, drawn_kw):
    assert lived(tmp_path, CAR | {"min_kw": 1.4}, asked_kw)[1][0] == drawn_kw


def test_a_car_feeds_the_home_down_to_its_floor_and_its_rule_down_to_its_target(tmp_path):
    car = CAR | {"discharge_kw": 4, "discharge_efficiency": 0.8, "min_kwh": 43, "start_kwh": 50}
    states, kwh, _ = lived(tmp_path, car, -9)
    assert kwh[:3] == pytest.approx([-4, -1.6, 0])
    assert states["soc_kwh"][:4] == pytest.approx([50, 45, 43, 43])
    assert lived(tmp_path, car)[1][:3] == pytest.approx([-1, -0.6, 0])


@pytest.mark.parametrize("carry_over", ["true", "false"])
def test_a_car_above_its_capacity_starts_there_and_draws_nothing(tmp_path, carry_over):
    car = CAR | {"capacity_kwh": 61.6, "start_kwh": 62.4, "target_kwh": None}
    states, kwh, rewards = lived(tmp_path, car, None, 1, f"env.carry_over={carry_over}")
    assert states["soc_kwh"][:9] == pytest.approx(62.4)
    assert not kwh[:8].any()
    assert not rewards[:, 0].any()


@pytest.mark.parametrize("levels", [None, 4])
def test_a_battery_below_its_floor_waits_there(tmp_path, levels):
    states, kwh, _ = lived(
        tmp_path, BATTERY | {"start_kwh": 0.96, "min_kwh": 1.2, "levels": levels}
    )
    assert (states["stored_kwh"] == 0.96).all()
    assert not kwh.any()


def test_a_battery_outside_its_limits_moves_only_towards_them(tmp_path):
    low, high = BATTERY | {"start_kwh": 0.5, "min_kwh": 3}, BATTERY | {"start_kwh": 12}
    assert lived(tmp_path, low, 1)[0]["stored_kwh"][1] == pytest.approx(1.4)
    assert [lived(tmp_path, high, kw)[0]["stored_kwh"][1] for kw in (4, -0.8)] == [12, 11]


def test_wear_is_paid_on_what_is_delivered_and_the_capacity_fades(tmp_path):
    worn = {"wear_cents_per_kwh": 3, "fade_per_cycle": 0.01}
    states, _, rewards = lived(tmp_path, BATTERY | worn, -4)
    assert rewards[:, 1].sum() == pytest.approx(-3 * 4)
    assert states["capacity_kwh"][-1] == pytest.approx(10 * (1 - 0.01 / 2))
    states, _, _ = lived(tmp_path, BATTERY | {"fade_per_year": 0.2}, 0, 4)
    assert states["capacity_kwh"][-1] == pytest.approx(10 * 0.8 ** (4 / 365.25))


@pytest.mark.parametrize(
    ("curve", "asked_kw", "drawn_kw", "stored_kwh"),
    [
        ({"efficiency_by_load": [[0, 0.5], [0.5, 1]]}, 1, 1, 5 + 0.9 * 0.75),
        ({"efficiency_by_load": [[0, 0.5], [0.5, 1]]}, -1, -1, 5 - 1 / (0.8 * 0.75)),
        ({"efficiency_by_load": [[0, 0.5], [0.5, 1]], "start_kwh": 9.325}, 4, 1, 10),
        ({"charge_power_by_charge": [[0, 1], [1, 0]]}, 4, 2, 6.8),
        ({"discharge_power_by_charge": [[0.25, 0], [0.75, 0.5]]}, -4, -1, 3.75),
    ],
)
def test_efficiency_and_power_follow_their_curves(tmp_path, curve, asked_kw, drawn_kw, stored_kwh):
    states, kwh, _ = lived(tmp_path, BATTERY | curve, asked_kw)
    assert (kwh[0], states["stored_kwh"][1]) == pytest.approx((drawn_kw, stored_kwh))


@pytest.mark.parametrize("asked_kw", [-4, 0])
def test_a_shared_inverter_limits_the_sum_and_the_battery_takes_what_it_clips(tmp_path, asked_kw):
    battery = BATTERY | {"shares_inverter_with": "roof", "capacity_kwh": 200, "start_kwh": 100}
    env = home_file(tmp_path, {"roof": ROOF | {"inverter_kw": 2}, "it": battery})
    record = played(env, "eval.episodes=1", agent=Asks([0], [asked_kw]))
    made_kw = 10 * record.episodes.signals["sun_kw_per_m2"][:24, 0]
    clipped_kw, out_kw = (made_kw - 2).clip(0), (2 - made_kw).clip(0) * (asked_kw < 0)
    assert clipped_kw.max() > 0.5
    assert -record.net_kwh[:, 0] == pytest.approx(made_kw - clipped_kw + out_kw)
    moved_kwh = np.diff(record.states["it"]["stored_kwh"][:, 0])
    assert moved_kwh == pytest.approx(0.9 * clipped_kw - out_kw / 0.8)


def output_kw(folder, **panels):
    year = ("weather.first_day=2019-01-01", "weather.days=365", "weather.cloudiness=0")
    place = {"latitude_deg": panels.pop("latitude", 42), "longitude_deg": 0}
    env = home_file(folder, {"roof": ROOF | panels}, place=place, tariff={"billing": "flat"})
    return -span(env, *year, "prices=none")[2].signals["roof.kw"][: 365 * 24, 0].reshape(365, 24)


def test_panels_gain_from_facing_the_sun(tmp_path):
    level = output_kw(tmp_path)
    south, east = (output_kw(tmp_path, tilt_deg=35, azimuth_deg=it) for it in (180, 90))
    assert 1.1 < south.sum() / level.sum() < 1.35
    assert south[:30].sum() > 1.5 * level[:30].sum()
    assert east[:, :12].sum() > 1.5 * east[:, 12:].sum()
    sydney = [output_kw(tmp_path, latitude=-34, tilt_deg=30, azimuth_deg=it) for it in (0, 180)]
    assert sydney[0].sum() > 1.5 * sydney[1].sum()
    assert sydney[1][:30].sum() > 2 * sydney[1][160:190].sum()


def test_tilted_panels_get_the_clear_sky_of_their_place(tmp_path):
    """Against the true beam and diffuse light, which the model has to guess from their sum."""
    times = pd.date_range("2023-03-10", periods=4 * 24 * 5, freq="15min", tz="UTC")
    denver = pvlib.location.Location(39.7, -105)
    middles = times + pd.Timedelta(minutes=7.5)
    sky, sun = denver.get_clearsky(middles), denver.get_solarposition(middles)
    plane = pvlib.irradiance.get_total_irradiance(
        40, 250, sun["zenith"], sun["azimuth"], sky["dni"], sky["ghi"], sky["dhi"], albedo=0.2
    )["poa_global"].to_numpy()
    table = pd.DataFrame(
        {"time": times, "temperature (C)": 5.0, "GHI (W/m2)": sky["ghi"].to_numpy()}
    )
    table.to_csv(tmp_path / "weather.csv", index=False)
    roof = ROOF | {"tilt_deg": 40, "azimuth_deg": 250}
    env = home_file(tmp_path, {"roof": roof}, clock={"step_minutes": 15})
    run = [env, *flat(), "weather=file", f"weather.path={tmp_path / 'weather.csv'}"]
    with pytest.raises(SmarthomeError, match=r"direction.*env.place.latitude_deg"):
        span(*run)
    episodes = span(*run, "env.place={latitude_deg:39.7,longitude_deg:-105}")[2]
    ours = -100 * episodes.signals["roof.kw"][: len(times), 0]
    assert ours.sum() == pytest.approx(plane.sum(), rel=0.05)
    assert np.corrcoef(ours, plane)[0, 1] > 0.99
    assert np.isfinite(episodes.forecast(len(times) - 1, 96, 3)["passive_kw"]).all()


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (CAR | {"target_kwh": 61}, "target_kwh=61 is above"),
        (CAR | {"min_kw": 8}, "min_kw=8 is above"),
        (CAR | {"days_at_home": ["caturday"]}, "days_at_home"),
        (BATTERY | {"shares_inverter_with": "roof"}, "must name solar panels with an inverter_kw"),
        (BATTERY | {"efficiency_by_load": [[1, 1], [0, 1]]}, "from low to high"),
        (BATTERY | {"efficiency_by_load": [[0.5, 1], [0.6, 0.1]]}, "change slowly enough"),
        (ROOF | {"tilt_deg": 30}, "need azimuth_deg"),
    ],
)
def test_impossible_parameters_are_refused(tmp_path, entry, cause):
    with pytest.raises(SmarthomeError, match=cause):
        configure([home_file(tmp_path, {"it": entry}), "agent=rule"])
