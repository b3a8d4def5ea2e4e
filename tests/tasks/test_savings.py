import re
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml

import smarthome
from smarthome import SmarthomeError
from smarthome.evaluation.savings import Played, typical_week
from smarthome.reporting.currency import money
from smarthome.runner.command import config_for
from smarthome.runner.savings_jobs import savings_jobs

# A day: 1 kW of load, and 3 kW of sun from 10:00 to 14:00, so 20 kWh are bought and 8 are spare.
# The battery takes 4 of those and gives 3.2 back.
HOME = {
    "timezone": "Europe/Berlin",
    "tariff": {"export_cents_per_kwh": 5, "standing_cents_per_day": 40},
    "appliances": {
        "house": {"kind": "fixed_load", "hourly_kw": [1] * 24},
        "pv": {"kind": "solar_panels", "file": {"path": "site.csv", "column": "pv_kw"}},
        "battery": {
            **{"kind": "battery", "capacity_kwh": 4, "start_kwh": 0},
            **{"charge_kw": 5, "discharge_kw": 5},
            **{"charge_efficiency": 1, "discharge_efficiency": 0.8},
        },
    },
}
BARE_CENTS, SAVED_CENTS = 20 * 30 - 8 * 5 + 40, 3.2 * 30 - 4 * 5
PLAIN = ("task=savings", "agent=rule", "eval.episodes=null")
FAMILY = ("task=savings", "env=family_home", "env.clock.step_minutes=60", "eval.episodes=2")
FEW = tuple(f"env.appliances.{it}=null" for it in ("dishwasher", "washer_dryer", "dehumidifier"))


@pytest.fixture(autouse=True)
def in_one_process(monkeypatch):
    monkeypatch.setenv("SMARTHOME_WORKERS", "1")


@pytest.fixture
def site(tmp_path):
    """From Saturday 27 January, for 12 days."""
    folder = tmp_path / "private_folder"
    folder.mkdir()
    times = pd.date_range("2024-01-27", periods=12 * 24, freq="h", tz="Europe/Berlin")
    sun = 3.0 * ((times.hour >= 10) & (times.hour < 14))
    table = {"time": times.map(pd.Timestamp.isoformat), "pv_kw": sun, "price EUR/MWh": 300.0}
    pd.DataFrame(table).to_csv(folder / "site.csv", index=False)
    (folder / "home.yaml").write_text(yaml.safe_dump(HOME))
    return [f"env={folder / 'home.yaml'}", "prices=file", f"prices.path={folder / 'site.csv'}"]


def page_of(results):
    return (results.path / "report.html").read_text()


def test_the_bills_are_those_worked_out_by_hand(tiny_run, site):
    prices = ("task.battery_price_per_kwh=500", "task.battery_price=774")
    results = tiny_run(*site, *PLAIN, *prices, "env.appliances.battery.wear_cents_per_kwh=2")
    bare, ruled = results["annual"]["no_battery"], results["annual"]["rule"]
    assert results["days"] == 12
    assert (ruled["wear_cents"], ruled["comfort_lost_cents"]) == pytest.approx((365 * 3.2 * 2, 0))
    assert bare["total_cents"] == pytest.approx(365 * BARE_CENTS)
    assert (bare["standing_cents"], bare["peak_kw"]) == pytest.approx((365 * 40, 1))
    assert results["savings"]["no_battery"]["saved_cents"] == pytest.approx(365 * SAVED_CENTS)
    assert [it["self_consumption_pct"] for it in (bare, ruled)] == pytest.approx([100 / 3, 200 / 3])
    assert results["payback"]["years"] == pytest.approx(10)
    months = results.table("monthly").query("arm == 'no_battery'")
    assert months["total_cents"].tolist() == pytest.approx([5 * BARE_CENTS, 7 * BARE_CENTS])
    assert results.table("week")["time_local"][0] == "2024-01-29T00:00"
    for words in ("€2,190.00", "€277", "rest on 12 days", "scaled up by 30.4", "Settlement"):
        assert words in page_of(results)


def test_a_gap_is_counted_and_changes_no_annual_figure(tiny_run, site, tmp_path):
    path = tmp_path / "private_folder/site.csv"
    pd.read_csv(path).drop(index=range(100, 130)).to_csv(path, index=False)
    results = tiny_run(*site, *PLAIN)
    assert results["annual"]["no_battery"]["total_cents"] == pytest.approx(365 * BARE_CENTS)
    assert "10 days, 27 Jan 2024 to 7 Feb 2024 (2 more left out" in page_of(results)


def test_a_starting_charge_saves_nothing(tiny_run, site):
    full = ("env.appliances.battery.start_kwh=4", "env.appliances.pv.scale=0")
    results = tiny_run(*site, *PLAIN, *full)
    assert results["annual"]["rule"]["settlement_cents"] == pytest.approx(3.2 * 30 * 365 / 12)
    assert results["savings"]["no_battery"]["saved_cents"] == pytest.approx(0, abs=1e-6)


def test_the_page_stands_alone_and_is_redrawn_without_the_data(tiny_run, site, tmp_path):
    hostile = ("env.name='<b>me'", "env.tariff.currency='<i>'")
    results = tiny_run(*site, *PLAIN, *hostile, "plots=true")
    page = page_of(results)
    assert page.count("data:image/png") == 2 and "&lt;b&gt;me" in page
    assert not re.search("<b>|<i>|<script|href=|private_folder", page)
    shutil.rmtree(tmp_path / "private_folder")
    shutil.rmtree(results.path / "plots")
    smarthome.run(["task=report", f"source={results.path}"], verbose=False)
    assert page_of(results) == page


def test_a_sweep_over_the_battery_gives_a_sizing_curve(tiny_run, site):
    sizes = ("env.appliances.battery.capacity_kwh=0,2,4", "env.appliances.battery.start_kwh=3")
    results = tiny_run("-m", *site, *PLAIN, *sizes, "task.battery_price=1387")
    table = results.table("sizing")
    bills = [BARE_CENTS, BARE_CENTS - SAVED_CENTS / 2, BARE_CENTS - SAVED_CENTS]
    assert table["bill_cents"].tolist() == pytest.approx(365 * np.array(bills))
    assert table["payback_years"].tolist() == pytest.approx([np.nan, 10, 5], nan_ok=True)
    assert (results.path / "plots/sizing.png").exists() and "€1,387" in page_of(results)


def test_panels_pay_back_against_the_home_without_them(tiny_run, site):
    bare = ("env.appliances.battery=null", "task.panels_price_per_scale=5840")
    results = tiny_run(*site, "task=savings", *bare)
    assert list(results["annual"]) == ["rule", "not_bought"]
    assert results["payback"]["years"] == pytest.approx(584_000 / (365 * (4 * 30 + 8 * 5)))


def test_the_home_without_its_battery_meets_the_same_trips(tiny_run, tmp_path):
    home = config_for(["env=family_home"]).plain["env"]["appliances"]
    path = tmp_path / "home.yaml"
    appliances = {name: home[name] for name in ("battery", "car")}
    path.write_text(yaml.safe_dump({"appliances": appliances}, sort_keys=False))
    weighted = "weights.appliances.battery.comfort=2"
    week = tiny_run(f"env={path}", "task=savings", "agent=rule", weighted).table("week")
    bare, ruled = (week.query("arm == @arm")["car.kw"].tolist() for arm in ("no_battery", "rule"))
    assert bare == ruled and max(bare) > 0


def test_a_saving_stands_beside_the_comfort_that_it_cost(tiny_run):
    results = tiny_run(*FAMILY, *FEW, "agent=random", "forecast=perfect")
    days = pd.read_csv(results.path / "runs/random/episodes.csv")
    lost_cents = -365 * days.filter(like=".comfort").sum(axis=1).mean()
    assert results["annual"]["random"]["comfort_lost_cents"] == pytest.approx(lost_cents)
    labels = ("Comfort lost: worth", "temperature error", "Perfect forecasts", "Synthetic data")
    assert [words for words in labels if words not in page_of(results)] == []


def test_it_scores_mpc_on_every_day_and_a_learner_on_held_out_ones():
    jobs = savings_jobs(config_for(["task=savings", "env=family_home"]))
    assert list(jobs) == ["no_battery", "rule", "timer", "mpc"]
    assert {job.eval.held_out_share for job in jobs.values()} == {1}
    jobs = savings_jobs(config_for(["task=savings", "env=family_home", "agent=ppo"]))
    assert {job.eval.held_out_share for job in jobs.values()} == {0.25}


def test_a_saved_policy_is_scored_on_every_day_that_it_did_not_train_on(tiny_run, site):
    trained = tiny_run(*site, "agent=madrl", "train.last_day=2024-01-31", "eval.episodes=2")
    saved = ("task=savings", f"source={trained.path}", "eval.episodes=null")
    results = tiny_run(*saved)
    assert (results["first_day"], results["days"]) == ("2024-02-01", 7)
    assert results.table("monthly")["days"].tolist() == [7] * 4
    assert "trained on 27 Jan 2024 to 31 Jan 2024" in page_of(results)
    with pytest.raises(SmarthomeError, match="leaves none of these days"):
        tiny_run(*saved, "eval.last_day=2024-01-30")


def test_the_typical_week_is_the_middle_one_without_a_gap():
    dates = pd.date_range("2024-01-01", periods=35).delete(30)
    cost = np.repeat([1.0, 9, 4, 2, 2], 7)[:34]
    days = pd.DataFrame({"seed": 0, "episode": range(34), "cost_cents": cost})
    steps = days.assign(step=0, time_local=dates.strftime("%Y-%m-%dT00:00"))
    week = typical_week({"rule": Played(days, days, steps)}, "rule")
    assert week["time_local"].iloc[0] in ("2024-01-15T00:00", "2024-01-22T00:00")
    assert len(week) == 7


def test_money_is_written_in_the_users_currency():
    amounts = [money(-123_456, "£", 2), money(-4, "$"), money(150_000, "SEK"), money(700, "")]
    assert amounts == ["−£1,234.56", "$0", "1,500\N{NO-BREAK SPACE}SEK", "7"]


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["env.carry_over=false"], "starts every episode afresh"),
        (["env.appliances.pv.peak_kw=5"], "set env.appliances.pv.scale"),
        (["task.panels_price_per_kw=900"], "no peak_kw to price"),
        (["env.appliances.battery.capacity_kwh=-1"], "capacity_kwh"),
        (["task.battery_price=-1"], "battery_price"),
    ],
)
def test_bad_input_is_refused_before_any_work(site, overrides, words):
    with pytest.raises(SmarthomeError, match=words):
        config_for([*site, "task=savings", *overrides])
