import numpy as np
import pandas as pd
import pytest

import smarthome
from smarthome.reporting.claims import OURS
from smarthome.reporting.transfer_gains import gains, summarise_gains
from smarthome.runner.jobs import Results


@pytest.fixture
def quick(tmp_path, monkeypatch):
    monkeypatch.setenv("SMARTHOME_WORKERS", "1")
    folder = f"hydra.run.dir={tmp_path / 'study'}"
    return lambda *overrides: smarthome.run([*overrides, "task.quick=true", folder], verbose=False)


def probes(*curves):
    rows = [(s, 10 * i, x) for s, curve in enumerate(curves) for i, x in enumerate(curve)]
    return pd.DataFrame(rows, columns=["seed", "episode", "return"])


def part(study, name):
    return Results(study.path / "runs" / name)


def test_gains_by_hand():
    scratch = probes([-9, -5, -3], [-9, -6, -4], [-9, -7, -5])  # the threshold is −4
    trials = gains(scratch, probes([-4, -2, -1], [-8, -5, -1], [-10, -9, -6]))
    assert trials["jumpstart"].tolist() == [5, 1, -1]
    assert trials["final_gain"].tolist() == [2, 3, -1]
    assert trials["time_to_threshold_pct"].tolist() == [0, 62.5, 100]
    summary = summarise_gains(trials)
    assert summary["reached"] == 2
    half_width = 4.3027 * np.sqrt(13 / 3 / 3)
    assert summary["final_gain_ci95"] == pytest.approx(
        [4 / 3 - half_width, 4 / 3 + half_width], 1e-4
    )


def test_the_transfer_arm_starts_where_its_source_ended(tiny_run, quick):
    source = tiny_run("agent=madrl", "env=heater", "seeds=2", "eval.episodes=3")
    start = ("transfer=run", f"transfer.path={source.path}")
    study = quick("task=transfer_study", "agent=madrl", "env=heater", *start)
    starts = study.table("trials")["transfer_start"]
    assert starts.tolist() == pytest.approx(source["eval"]["return_by_seed"])
    assert "transfer" not in part(study, "scratch")["train"]
    assert (study.path / "plots/transfer.png").exists()


def test_a_fleet_trains_each_way_and_scores_one_policy(quick):
    study = quick("experiment=fleet", "task.homes=2")
    drawn_kw = study.table("homes")["battery.charge_kw"]
    for name, source in [("benchmark_1", "benchmark"), ("chain_1", "benchmark_0")]:
        config = part(study, name).config
        assert config["transfer"]["path"] == str(part(study, source).path)
        assert config["env"]["appliances"]["battery"]["charge_kw"] == drawn_kw[1]
    costs = study.table("one_policy").query("seed == 0").set_index("home")
    assert costs["mpc_return"].nunique() == 3 + 1 + 6
    own = part(study, "one_policy")["eval"]["return_by_seed"][0]
    assert costs.loc["benchmark", "return"] == pytest.approx(own)
    median_pct = study.table("one_policy").query("home.str.startswith('home')")
    median_pct = median_pct.groupby("seed")["above_mpc_pct"].median().median()
    assert study["one_policy"]["median_above_mpc_pct"] == pytest.approx(median_pct)


def test_nrel_efficacy_sets_each_arm_against_mpc(quick):
    study = quick("experiment=nrel_efficacy")
    planned, earned = (part(study, arm)["eval"]["return_mean"] for arm in ("mpc", "scratch"))
    assert study["claims"][0]["ours"] == pytest.approx(100 * (earned / planned - 1))
    assert part(study, "strong").config["env"]["enforcement"] == "strong"
    assert (study.path / "plots/fig_1.png").exists()


def test_nrel_transfer_trains_both_arms_of_each_case(quick):
    study = quick("experiment=nrel_transfer", "plots=false")
    runs = {arm: part(study, f"penalty_4_{arm}") for arm in ("scratch", "transfer")}
    for run in runs.values():
        assert run.config["env"]["appliances"]["interruptible"]["penalty"] == 4
        assert run.config["env"]["observation"] == "paper"
    gain = runs["transfer"]["eval"]["return_mean"] - runs["scratch"]["eval"]["return_mean"]
    table = study.table("tables/table_3").set_index("case")
    assert table.loc["penalty 4", "final_gain"] == pytest.approx(gain)
    assert len(study["claims"]) == 10
    assert {claim["about"] for claim in study["claims"]} == {OURS}
