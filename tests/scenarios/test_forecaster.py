"""What agents know of the future, and that they know no more."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import smarthome
from smarthome import SmarthomeError
from tests.scenarios.houses import (
    BASE_LOAD,
    PARTS,
    home_file,
    measured_house,
    played,
    series_table,
    span,
)

APPLIANCES = {name: PARTS[name] for name in ("heat_pump", "car", "washer", "battery")}
DAY_AHEAD = "prices.day_ahead_column=day_ahead"
TARIFF = {"demand_charges": [{"cents_per_kw": 500}], "export_cents_per_kwh": 4}
CONTRACTS = {"evening": {"start_hour": 17, "end_hour": 20, "threshold_kwh": 8, "penalty": 50}}


def with_another_future(table, step):
    """Day-ahead prices change only where they are not yet out at the step before."""
    other, changed = series_table(len(table) // 24, seed=1), table.copy()
    for column in ("load_kw", "pv_kw", "outdoor_c", "price"):
        changed.loc[step:, column] = 1.5 * other[column][step:]
    unpublished = 24 * ((step - 1 + 11) // 24 + 1)
    changed.loc[unpublished:, "day_ahead"] = 2 * other["day_ahead"][unpublished:]
    return changed


@settings(max_examples=3)
@given(step=st.integers(1, 90))
@pytest.mark.parametrize("agent", ["rule", "random", "timer", "mpc"])
def test_the_future_changes_no_earlier_action(tmp_path_factory, agent, step):
    folder, table = tmp_path_factory.mktemp("house"), series_table(4)
    keys = {"tariff": TARIFF, "contracts": CONTRACTS}
    one, other = (
        played(*measured_house(folder, rows, APPLIANCES, **keys), DAY_AHEAD, f"agent={agent}")
        for rows in (table, with_another_future(table, step))
    )
    assert np.array_equal(one.kwh[:step], other.kwh[:step])
    assert not np.array_equal(one.net_kwh[step:], other.net_kwh[step:])


@pytest.mark.parametrize("agent", ["ppo", "adaptive_madrl"])
def test_nor_of_a_learner_that_trained_on_the_days_before(tmp_path, tiny_run, agent):
    table, step = series_table(12), 24 * 10 + 5
    sensors = {"all": ["appliances", "outdoor_c", "hour", "price", "day_ahead", "prospects"]}
    one, other = (
        tiny_run(
            *measured_house(tmp_path, rows, APPLIANCES, observations=sensors, observation="all"),
            *(DAY_AHEAD, f"agent={agent}", "agent.homes=8", "agent.twins=4"),
        )
        for rows in (table, with_another_future(table, step))
    )
    assert one.table("training").equals(other.table("training"))
    before = [
        run.table("trajectories")[: step - 24 * 9].filter(regex="setting|kw$")
        for run in (one, other)
    ]
    assert before[0].equals(before[1])


@settings(max_examples=10)
@given(step=st.integers(1, 200), scenarios=st.sampled_from([0, 3]))
def test_no_forecast_depends_on_the_future(tmp_path_factory, step, scenarios):
    folder, table = tmp_path_factory.mktemp("house"), series_table(9)
    one, other = (
        span(*measured_house(folder, rows, APPLIANCES), DAY_AHEAD)[2].forecast(
            step - 1, None, scenarios
        )
        for rows in (table, with_another_future(table, step))
    )
    assert {"passive_kw", "outdoor_c", "import_cents_per_kwh"} <= one.keys()
    for name, values in one.items():
        assert values.shape == (48, 1, scenarios)[: 2 + bool(scenarios)]
        assert np.array_equal(values, other[name]), name


@pytest.mark.parametrize(("hour", "known_hours"), [(0, 24), (12, 12), (13, 35), (23, 25)])
def test_day_ahead_prices_are_known_from_their_publication(tmp_path, hour, known_hours):
    table, step = series_table(6), 48 + hour
    house = measured_house(tmp_path, table, APPLIANCES)

    def foreseen(column, *overrides):
        forecast = span(*house, *overrides)[2].forecast(step)["price"][:, 0]
        return np.isclose(forecast, table[column][step : step + 48], rtol=1e-12)

    assert foreseen("price").tolist() == [True] * known_hours + [False] * (48 - known_hours)
    beside = foreseen("day_ahead", DAY_AHEAD).tolist()
    assert beside == [False] + [True] * (known_hours - 1) + [False] * (48 - known_hours)
    assert foreseen("price", "env.tariff.known_price_hours=0").sum() == 1
    assert foreseen("price", "forecast=perfect").all()


def test_a_published_home_does_not_know_the_third_days_prices(tmp_path, world_of):
    series_table(12).to_csv(path := tmp_path / "prices.csv", index=False)
    prices = ("prices=file", f"prices.path={path}", "prices.column=price", "prices.unit=cents/kWh")
    episode = world_of("env=heater_ev", *prices, DAY_AHEAD).held_out.spread(0, 1)
    for step, is_out in ((0, False), (36, False), (37, True)):
        assert (
            episode.forecast(step)["price"][60 - step] == episode.signals["day_ahead"][60]
        ) == is_out


def test_the_users_forecasts_are_used_as_far_ahead_as_they_were_known(tmp_path):
    table = series_table(6).assign(guess=7.0)
    house = measured_house(tmp_path, table, APPLIANCES)
    given = ("forecast=file", f"forecast.path={tmp_path / 'series.csv'}", "forecast.unit=kW")
    episodes = span(*house, *given, "forecast.columns={house:guess}", "forecast.lead_hours=5")[2]
    load_kw, learned_kw = (e.forecast(50)["house.kw"][:, 0] for e in (episodes, span(*house)[2]))
    assert load_kw.tolist() == pytest.approx([table["load_kw"][50], *[7] * 5, *learned_kw[6:]])
    with pytest.raises(SmarthomeError, match="Did you mean 'house'"):
        span(*house, *given, "forecast.columns={hose:guess}")
    with pytest.raises(SmarthomeError, match="needs to know its columns"):
        span(*house, *given)


def test_perfect_forecasts_are_labelled(tiny_run):
    run = tiny_run("env=family_home", "agent=rule", "forecast=perfect", "eval.episodes=1")
    smarthome.run(["task=report", f"source={run.path}"], verbose=False)
    assert run["forecast"] == "perfect"
    assert "perfect forecasts" in " ".join((run.path / "run.log").read_text().split())
    assert "perfect forecasts" in (run.path / "report.html").read_text()


def test_a_wrong_model_of_the_panels_gives_wrong_forecasts(world_of):
    actual = world_of("env=family_home", "forecast=perfect", "env.appliances.solar.peak_kw=0.7")
    believed = replace(actual.held_out, believed=world_of("env=family_home").problem.home)
    days = believed.spread(0, 1)
    assert days.forecast(0)["solar.kw"] == pytest.approx(10 * days.signals["solar.kw"][:96])
    assert days.signals["solar.kw"].min() < -0.1


def test_no_made_up_series_joins_real_ones_unasked(tmp_path, tiny_run):
    table = series_table(8)
    home, *prices = measured_house(tmp_path, table, {"battery": PARTS["battery"]})[:5]
    assert tiny_run(home, *prices, "agent=rule")["synthetic"] == []
    with pytest.raises(SmarthomeError, match="has real series but no prices"):
        span(home)
    measured_house(tmp_path, table, APPLIANCES)
    with pytest.raises(SmarthomeError, match="has real series but no weather"):
        span(home, *prices)
    assert tiny_run(home, *prices, "agent=rule", "weather=synthetic")["synthetic"] == ["weather"]


def test_a_tariffs_own_rates_get_no_made_up_prices_on_top(tmp_path):
    house = home_file(tmp_path, {"house": BASE_LOAD}, tariff={"rates": [{"cents_per_kwh": 25}]})
    assert played(house, "eval.episodes=2").cost_cents.sum() == 48 * 25
