import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from smarthome.scenarios.history import History

KINDS = {name: name for name in ("load", "solar", "temperature", "price")} | {"other": "load"}
SPRING, AUTUMN = "2021-03-06", "2021-10-30"  # eight days before Chicago's clocks change
properties = settings(max_examples=25, deadline=None, derandomize=True)


def clock(length, step_minutes=60, start="2021-06-07", zone=None):
    times = pd.date_range(start, periods=length, freq=f"{step_minutes}min", tz=zone)
    return times.tz_localize(None).to_numpy().astype("datetime64[m]")


def history_of(series, step_minutes=60, horizon_hours=48, **where):
    horizon = horizon_hours * 60 // step_minutes
    length = len(next(iter(series.values()))) + horizon
    return History(series, KINDS, clock(length, step_minutes, **where), step_minutes, horizon)


def mean_of(kind, values, at, steps=48, **options):
    return history_of({kind: values}, **options).mean(np.array([at]), steps)[kind][:, 0]


def wander(rng, length, lasting):
    """A first-order autoregression with a variance of one."""
    return lfilter([np.sqrt(1 - lasting**2)], [1, -lasting], rng.standard_normal(length))


def sunshine(hours):
    return np.maximum(np.sin((hours % 24 - 6.5) * np.pi / 11), 0) * (abs(hours % 24 - 12) < 6)


def home(rng, days, step_minutes=60):
    hours = np.arange(days * 1440 // step_minutes) * step_minutes / 60
    load, other, cloud, weather, market = (wander(rng, len(hours), 0.8) for _ in range(5))
    return {
        "load": (1 + (hours % 24 >= 17)) * np.exp(0.4 * load),
        "other": np.exp(0.4 * other),
        "solar": 4 * sunshine(hours) / (1 + np.exp(cloud)),
        "temperature": 3 * weather - 4 * np.cos(hours * np.pi / 12),
        "price": 3 + 3 * market + 200 * (rng.random(len(hours)) < 0.005),
    }


def spoil(rng, series):
    """Gaps, dead meters, stuck meters and wild readings, anywhere."""
    for values in series.values():
        for fault in rng.choice([np.nan, np.nan, 0, 2.5, 1e9, np.inf], rng.integers(4)):
            start = rng.integers(len(values)) * rng.integers(2)
            values[start : start + int(len(values) ** rng.uniform(0, 1.1))] = fault
    return series


@st.composite
def situations(draw):
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    options = {
        "step_minutes": rng.choice([5, 12, 20, 30, 60, 60]).item(),
        "horizon_hours": rng.choice([1, 24, 48, 168]).item(),
        "start": f"{rng.choice([SPRING, AUTUMN])} {rng.integers(24):02}:00",
        "zone": "America/Chicago",
    }
    series = spoil(rng, home(rng, rng.choice([1, 3, 10, 18]), options["step_minutes"]))
    steps = options["horizon_hours"] * 60 // options["step_minutes"] + 1
    return rng, series, options, steps


def forecasts(history, at, steps):
    return [
        *history.mean(np.array([at]), steps).values(),
        *history.scenarios(at, steps, 6).values(),
    ]


@properties
@given(situations())
def test_no_forecast_changes_by_a_bit_when_the_future_changes_or_is_cut_off(situation):
    rng, series, options, steps = situation
    length = len(series["load"])
    at = rng.integers(length)
    later = np.arange(length) > at
    changed = {name: np.where(later, 50 * rng.random(length), v) for name, v in series.items()}
    cut = {name: values[: at + 1] for name, values in series.items()}
    expected = forecasts(history_of(series, **options), at, steps)
    for other in (changed, cut):
        np.testing.assert_equal(forecasts(history_of(other, **options), at, steps), expected)


@pytest.mark.parametrize("start", ["2021-03-12", "2021-11-05", "2021-11-07 06:30Z"])
def test_the_future_stays_unknown_through_a_clock_change(start):
    """The last case starts within the hour that is repeated."""
    if start.endswith("Z"):
        start = pd.Timestamp(start).tz_convert("America/Chicago")
    options = {"step_minutes": 30, "start": start, "zone": "America/Chicago"}
    load = home(np.random.default_rng(0), 4, 30)["load"]
    whole = history_of({"load": load}, **options)
    for at in (0, 1, 2, *range(96, 106), 148):
        cut = history_of({"load": load[: at + 1]}, **options)
        np.testing.assert_equal(forecasts(cut, at, 97), forecasts(whole, at, 97))


@properties
@given(situations())
def test_a_forecast_is_the_same_in_any_batch_and_at_any_length(situation):
    rng, series, options, steps = situation
    history = history_of(series, **options)
    at = rng.integers(len(series["load"]), size=9)
    batch, fewer = history.mean(at, steps), rng.integers(1, steps + 1)
    for column in rng.permutation(len(at)):
        for name, alone in history.mean(at[[column]], fewer).items():
            np.testing.assert_equal(alone[:, 0], batch[name][:fewer, column])
    for name, paths in history.scenarios(at[0], steps, 5).items():
        np.testing.assert_equal(history.scenarios(at[0], fewer, 5)[name], paths[:fewer])


@properties
@given(situations(), st.sampled_from([1, 2, 7, 40]))
def test_any_data_give_finite_paths_of_the_right_sign_about_the_mean(situation, count):
    rng, series, options, steps = situation
    history = history_of(series, **options)
    for at in (0, *rng.integers(len(series["load"]), size=5)):
        means = history.mean(np.array([at]), steps)
        for name, paths in history.scenarios(at, steps, count).items():
            assert paths.shape == (steps, count) and np.isfinite(paths).all()
            rounding = 1e-9 * (1 + np.abs(paths).max())
            np.testing.assert_allclose(paths.mean(1), means[name][:, 0], atol=rounding)
            assert KINDS[name] in ("temperature", "price") or (paths >= 0).all()
            assert not np.isfinite(series[name][at]) or (paths[0] == series[name][at]).all()


@pytest.mark.parametrize("kind", ["load", "temperature", "price"])
def test_a_constant_is_learned_with_no_spread(kind):
    paths = history_of({kind: np.full(24 * 20, 7.0)}).scenarios(470, 48, 8)[kind]
    np.testing.assert_allclose(paths, 7, atol=0.02)


@pytest.mark.parametrize("step_minutes", [5, 30, 60])
def test_a_repeating_day_is_learned(step_minutes):
    day = 1440 // step_minutes
    load = np.tile(np.random.default_rng(0).uniform(0.2, 3, day), 32)
    at = 29 * day + day // 3
    mean = mean_of("load", load, at, 2 * day, step_minutes=step_minutes)
    np.testing.assert_allclose(mean, load[at : at + 2 * day], atol=0.01)


def test_weekends_are_learned():
    hours = np.arange(24 * 7 * 12)  # from a Monday
    load = 1 + 2.0 * (hours // 24 % 7 >= 5) * (abs(hours % 24 - 12) < 4)
    friday_night = 24 * (7 * 10 + 4) + 22
    assert mean_of("load", load, friday_night)[14] == pytest.approx(3, abs=0.3)
    assert mean_of("load", load, friday_night + 48)[14] == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize("lasting", [0.0, 0.9])
def test_it_comes_near_the_best_forecast_of_an_autoregression(lasting):
    values = wander(np.random.default_rng(1), 24 * 300, lasting)
    at = np.arange(24 * 100, len(values) - 48)
    means = history_of({"temperature": values}).mean(at, 25)["temperature"]
    for lead in (1, 4, 24):
        best = lasting**lead * values[at] - values[at + lead]
        assert np.std(means[lead] - values[at + lead]) < 1.06 * np.std(best)


def test_it_follows_a_change_of_habits():
    hours = np.arange(24 * 130)
    load = 0.5 + 3.0 * (hours % 24 == np.where(hours < 24 * 100, 7, 19))
    mean = mean_of("load", load, 24 * 114)
    assert mean[7] < 1 and mean[19] > 3


@pytest.mark.parametrize("start", [SPRING, AUTUMN])
def test_the_load_follows_a_clock_change_and_the_sun_does_not(start):
    where = {"start": start, "zone": "America/Chicago"}
    steps = np.arange(24 * 10)
    wall_hour = clock(len(steps), **where).astype("datetime64[h]").astype(int) % 24
    series = {"load": 1 + 2.0 * (wall_hour == 18), "solar": 1.0 * (steps % 24 == 12)}
    at = 24 * 7 + 22
    for name, mean in history_of(series, **where).mean(np.array([at]), 24).items():
        assert mean.argmax() == series[name][at : at + 24].argmax()


def test_the_first_forecast_is_a_generic_day_at_the_present_level():
    first = {"load": [2.0], "solar": [0.0], "temperature": [-10.0], "price": [30.0]}
    history = history_of({name: np.array(value) for name, value in first.items()})
    means = {name: mean[:, 0] for name, mean in history.mean(np.array([0]), 24).items()}
    assert 1 < means["load"][3] < 2 < means["load"][18] < 5
    assert -13 < means["temperature"][5] < -10 < means["temperature"][15] < 0
    assert np.all(abs(means["price"] - 33) < 12)
    assert means["solar"][12] > 0
    for name, paths in history.scenarios(0, 24, 10).items():
        assert paths[12].std() > 0.1 * abs(means[name][12])
        assert name != "solar" or not paths[np.r_[:6, 18:24]].any()


def test_the_sun_never_shines_at_night():
    solar = home(np.random.default_rng(2), 40)["solar"]
    history = history_of({"solar": solar})
    for at in range(24, len(solar) - 48, 7):
        assert not history.scenarios(at, 48, 8)["solar"][solar[at : at + 48] == 0].any()


def test_a_long_gap_keeps_what_was_learned():
    load = np.tile(1 + np.arange(24) / 10, 100)
    hidden = np.where(np.arange(len(load)) < 24 * 30, load, np.nan)
    paths = history_of({"load": hidden}).scenarios(24 * 90, 48, 8)["load"]
    np.testing.assert_allclose(paths.T, np.tile(load[:48], (8, 1)), atol=0.01)


def test_a_dead_meter_is_believed_and_so_is_its_return():
    load = home(np.random.default_rng(3), 120)["load"]
    load[24 * 40 : 24 * 100] = 0
    assert mean_of("load", load, 24 * 60).max() < 0.1
    assert mean_of("load", load, 24 * 110).mean() == pytest.approx(load[:960].mean(), rel=0.3)


def test_one_price_spike_is_not_expected_again_tomorrow():
    price = 4 + wander(np.random.default_rng(4), 24 * 60, 0.8)
    price[24 * 50 + 17] = 900
    assert mean_of("price", price, 24 * 51 + 6).max() < 25
    assert history_of({"price": price}).scenarios(24 * 55, 48, 8)["price"].min() > -8


def test_the_unit_does_not_matter():
    load = home(np.random.default_rng(5), 30)["load"]
    np.testing.assert_allclose(
        mean_of("load", 1000 * load, 600), 1000 * mean_of("load", load, 600), rtol=0.01
    )


def test_a_load_learns_from_the_others():
    rng = np.random.default_rng(6)
    shared = wander(rng, 24 * 150, 0.95)
    series = {"load": 9 + shared + 2 * rng.standard_normal(len(shared)), "other": 9 + shared}
    at = np.arange(24 * 50, len(shared) - 2)
    alone, together = (
        np.std(history_of(given).mean(at, 2)["load"][1] - 9 - shared[at + 1])
        for given in ({"load": series["load"]}, series)
    )
    assert together < 0.9 * alone


def test_scenarios_are_calibrated():
    series = home(np.random.default_rng(7), 200)
    history, at = history_of(series), np.arange(24 * 30, 24 * 198, 7)
    drawn = [history.scenarios(t, 25, 19) for t in at]
    for name, values in series.items():
        paths, truth = (
            np.sort([each[name][1:] for each in drawn]),
            values[at[:, None] + np.r_[1:25]],
        )
        inside = (paths[..., 1] <= truth) & (truth <= paths[..., -2])  # 16 of 20 equal chances
        assert inside[truth != 0].mean() == pytest.approx(0.8, abs=0.06), name


def test_scenarios_keep_the_ties_in_time_and_between_series():
    rng = np.random.default_rng(8)
    weather = wander(rng, 24 * 80, 0.95)
    series = {"temperature": weather, "load": 9 - weather + 0.1 * rng.standard_normal(len(weather))}
    paths = history_of(series).scenarios(24 * 79, 24, 40)
    assert np.corrcoef(paths["temperature"][12], paths["load"][12])[0, 1] < -0.8
    assert np.corrcoef(paths["temperature"][12], paths["temperature"][13])[0, 1] > 0.8


@pytest.mark.parametrize(("at", "steps"), [(-1, 5), (24, 5), (3, 50), (3, 0)])
def test_a_forecast_outside_the_data_is_refused(at, steps):
    history = history_of({"load": np.ones(24)})
    with pytest.raises(IndexError, match="cannot forecast"):
        history.mean(np.array([at]), steps)
    with pytest.raises(IndexError, match="cannot forecast"):
        history.scenarios(at, steps, 3)


def test_a_clock_that_ends_before_the_horizon_is_refused():
    with pytest.raises(ValueError, match="local_time"):
        History({"load": np.ones(24)}, KINDS, clock(30), 60, 48)


def test_numba_is_not_imported_before_the_first_forecast():
    code = (
        "import sys, numpy as np; from smarthome.scenarios.history import History;"
        "History({'a': np.ones(9)}, {'a': 'load'}, np.arange(11).astype('M8[h]'), 60, 2);"
        "sys.exit('numba' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
