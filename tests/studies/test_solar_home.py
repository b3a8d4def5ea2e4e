import numpy as np
import pandas as pd
import pytest

import smarthome
from smarthome.errors import SmarthomeError
from smarthome.studies.solar_home import data

FEW_ARMS = [f"task.arms.{arm}=null" for arm in ("bptt", "perfect_foresight", "mean_day_mpc")]
QUICK = ["experiment=solar_home", "task.quick=true", "hydra.launcher.n_jobs=1", "plots=false"]


@pytest.fixture(scope="module")
def year():
    """Dull enough that the nights' purchases depend on the forecast."""
    table = data.made_up_file().set_index("time").rename_axis(None)
    return table.assign(GG=0.4 * table["GG"]).round(3)


def study(table, folder, *overrides):
    folder.mkdir(exist_ok=True)
    if table is not None:
        table.to_csv(folder / "data, 1.csv")
    given = [f"task.path='{folder}/data, 1.csv'", f"hydra.run.dir={folder}/run"]
    return smarthome.run([*QUICK, *FEW_ARMS, *given, *overrides], verbose=False)


@pytest.fixture(scope="module")
def first(year, tmp_path_factory):
    return study(year, tmp_path_factory.mktemp("first"), "plots=true")


def test_the_rule_is_scored_as_the_bench_scores_it(year, first):
    days, stored_kwh, eur = year["2011-11-29":"2011-11-30"], 4.0, 0.0
    for time, (load_kw, solar_kw) in days.iterrows():
        stored_kwh += (solar_kw * 4 / 1.04 - load_kw) / 2
        eur += max(-stored_kwh, 0) * (0.1 if time.hour < 6 else 0.2)
        stored_kwh = min(max(stored_kwh, 0), 8)
    rule, mpc = (first["scores"]["test"][arm] for arm in ("rule", "mpc"))
    assert rule["eur_per_day"] == pytest.approx(eur / 2)
    assert rule["settled_eur_per_day"] == pytest.approx((eur + 0.175 * (4 - stored_kwh)) / 2)
    assert rule["entry_saves"] == pytest.approx(eur / 2 - mpc["eur_per_day"])
    assert rule["entry_saves"] > 0.1
    assert (first.path / "plots/solar_home.png").stat().st_size


def test_the_actions_give_the_entrys_score(year, first):
    actions = first.table("actions").query("span == 'test'")
    days = year.loc[pd.to_datetime(actions["time_local"])]
    net_kw = days["GC"] - days["GG"] * 4 / 1.04 + actions["battery.kw"].to_numpy()
    eur = (net_kw.clip(lower=0) / 2 * np.where(days.index.hour < 6, 0.1, 0.2)).sum()
    assert first["scores"]["test"]["mpc"]["eur_per_day"] == pytest.approx(eur / 2)
    assert net_kw.max() <= 3 + 1e-6


def test_the_same_command_gives_the_same_actions(year, first, tmp_path):
    again = study(year, tmp_path, "task.arms.rule=null", "task.arms.rolling_mean_day_mpc=null")
    assert (again.path / "actions.csv").read_bytes() == (first.path / "actions.csv").read_bytes()


def test_another_future_leaves_the_earlier_actions(year, first, tmp_path):
    changed = year.copy()
    changed["2011-11-30 06:00":] *= [0.5, 2.5]
    other = study(changed, tmp_path, "task.arms.rule=null")
    for arm in ("mpc", "rolling_mean_day_mpc"):
        one, two = (
            pd.read_csv(it.path / f"runs/{arm}_test/trajectories.csv")["battery.kw"]
            for it in (first, other)
        )
        assert one[:60].equals(two[:60])
        assert not one[60:].equals(two[60:])


def test_mean_days_are_those_of_the_thirty_before():
    times = data.half_hours()
    day = np.arange(len(times)) // 48
    means = data.mean_days(pd.DataFrame({"load": day + times.hour / 100}, times)).set_index("time")
    # 29 November is day 151, and 29 December day 181.
    assert means.loc["2011-11-29 05:00"].tolist() == pytest.approx([135.55, 135.55])
    assert means.loc["2011-12-28 00:00"].tolist() == pytest.approx([164.5, 135.5])
    assert means.loc["2011-12-29 00:00"].tolist() == pytest.approx([165.5, 165.5])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda it: None, "data, 1.csv"),
        (lambda it: it.drop(columns="GG"), "GG"),
        (lambda it: it.drop(pd.Timestamp("2011-12-01 10:30")), "lacks 1 .* 2011-12-01 10:30"),
        (lambda it: it[:"2012-05-31"], "lacks 1,440 .* 2012-06-01 00:00"),
        (lambda it: it.resample("h").mean(), "lacks 8,784"),
    ],
)
def test_a_missing_file_column_or_row_is_refused_by_name(year, tmp_path, spoil, message):
    with pytest.raises(SmarthomeError, match=message):
        study(spoil(year), tmp_path)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("task.quick=false", "needs the bench's data"),
        ("task.entry=mcp", "mpc"),
        ("train.last_day=2012-01-01", "fixes its days"),
        ("env=citylearn", "needs env=solar_home"),
    ],
)
def test_bad_options_are_refused(tmp_path, override, message):
    with pytest.raises(SmarthomeError, match=message):
        smarthome.run([*QUICK, override, f"hydra.run.dir={tmp_path}"], verbose=False)
