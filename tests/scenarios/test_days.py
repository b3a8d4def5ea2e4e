"""The prices of `price_file` tell their own time: 5.07 is 07:00 on the file's fifth day."""

import numpy as np
import pandas as pd
import pytest

from smarthome import SmarthomeError
from smarthome.homes.simulator import Simulator


def first_days(scenario):
    return scenario.signals["price"][0].round().tolist()


def test_the_last_quarter_is_held_out_and_no_episode_crosses(world_of, price_file):
    world = world_of(*price_file(days=20))
    assert first_days(world.training) == list(range(1, 14))  # the last one ends with day 15
    assert first_days(world.held_out) == [16, 17, 18]
    assert world.problem.mean_price == pytest.approx(8 + 0.115)


def test_training_never_sees_a_held_out_price(world_of, price_file):
    world = world_of(*price_file(days=20))
    prices = ("price", "day_ahead", "usual_price")
    assert np.nanmax(world.training.timeline.series["price"]) == 15.23
    assert max(world.training.signals[name].max() for name in prices) == 15.23
    after = world_of(*price_file(days=20), "eval.first_day=2023-01-01", "eval.last_day=2023-01-05")
    assert first_days(after.training)[0] == 6
    assert min(after.training.signals[name].min() for name in prices) == 6


def test_twelve_prices_follow_the_observation_and_hold_at_the_end(world_of, price_file):
    world = world_of(*price_file(days=20))
    simulator = Simulator(world.problem.home, world.held_out.on_days(np.random.default_rng(0), [2]))
    seen = world.problem.observer.observe(simulator)[0, 12:]
    assert seen == pytest.approx(18 + np.arange(12) / 100)
    for _ in range(70):
        simulator.step(np.zeros((1, 2), dtype=int))
    assert world.problem.observer.observe(simulator)[0, 12:] == pytest.approx(
        [20.22] + [20.23] * 11
    )


def test_short_gaps_are_filled_and_days_with_long_ones_left_out(world_of, price_file):
    world = world_of(*price_file(days=20, drop=[5, 24 * 6 + 3, 24 * 6 + 4]))
    assert world.training.signals["price"][4:7, 0].tolist() == [1.04, 1.04, 1.06]
    assert world.data["filled_steps"] == {"price": 1}
    assert world.data["days_left_out"] == ["2023-01-07"]
    assert first_days(world.training) == [1, 2, 3, 4, *range(8, 14)]
    assert "2023-01-07" in world.notes()[-1]


def test_without_day_ahead_prices_the_forecast_is_the_past_week(world_of, price_file):
    forecast = world_of(*price_file(days=20)).held_out.signals["day_ahead"][:, 0]
    assert forecast[:72] == pytest.approx(np.mean(range(9, 16)) + np.arange(72) % 24 / 100)


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("2023-03-24T00:00+01:00", [1.0, 2.0, 3.0, 3.23, 4.23]),
        ("2023-10-27T00:00+02:00", [1.0, 2.0, 3.0, 4.01, 5.01]),
    ],
)
def test_episodes_start_at_local_midnight_across_a_clock_change(
    world_of, price_file, start, expected
):
    world = world_of(*price_file(days=20, start=start), "env.timezone=Europe/Berlin")
    prices = world.training.signals["price"]
    assert prices[0, :5].tolist() == expected
    assert prices[:72, 0] == pytest.approx(1 + np.arange(72) // 24 + np.arange(72) % 24 / 100)


def test_a_typical_year_is_matched_by_calendar_day(world_of, price_file, tmp_path):
    header = ["LOCATION,Town,,,,,45,-80,-5.0,100", *["COMMENTS,"] * 6, "DATA PERIODS,1,1,Data"]
    rows = [
        f"{1960 + t.month},{t.month},{t.day},{t.hour + 1},60,,{t.month + t.day / 100}" + ",0" * 28
        for t in pd.date_range("2001-01-01", periods=8760, freq="h")
    ]
    (tmp_path / "town.epw").write_text("\n".join([*header, *rows]))
    prices = price_file(days=20, start="2023-02-10T00:00-05:00")
    world = world_of(*prices, "weather=file", f"weather.path={tmp_path / 'town.epw'}")
    assert world.held_out.signals["outdoor_c"][[0, 23, 24], 0] == pytest.approx([2.25, 2.25, 2.26])

    alone = world_of(
        "weather=file", f"weather.path={tmp_path / 'town.epw'}", "eval.first_day=2024-12-01"
    )
    assert alone.held_out.signals["outdoor_c"][0, 0] == pytest.approx(12.01)


def test_the_zone_given_for_a_file_becomes_the_homes(world_of, price_file):
    world = world_of(*price_file(start="2023-01-01T00:00"), "prices.timezone=Asia/Tokyo")
    assert world.training.signals["price"][0, 0] == 1.0
    assert world.training.start_time[0] == np.datetime64("2022-12-31T15:00")


def test_synthetic_weather_takes_the_dates_of_a_price_file(world_of, price_file):
    world = world_of(*price_file(days=20), "weather=synthetic")
    assert world.data["eval"]["last_day"] == "2023-01-20"
    assert world.data["synthetic"] == ["outdoor_c"]


def test_evaluation_covers_the_days_evenly(world_of, price_file):
    held_out = world_of(*price_file(days=40)).held_out
    assert np.unique(held_out.spread(0).start_time, return_counts=True)[1].tolist() == [38] * 8
    assert held_out.spread(0, 2).signals["price"][0].tolist() == [31, 35]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["eval.last_day=2023-02-01"], "eval.last_day=2023-02-01 .* the nearest is 2023-01-20"),
        (["train.last_day=2023-01-17", "eval.first_day=2023-01-15"], "overlap"),
        (["eval.first_day=2023-01-19"], "no whole 72-hour episode"),
        (["train.last_day=2023-01-02"], "the train days .* no whole 72-hour episode"),
    ],
)
def test_days_that_cannot_work_are_refused(world_of, price_file, overrides, message):
    with pytest.raises(SmarthomeError, match=message):
        _ = world_of(*price_file(days=20), *overrides).training
