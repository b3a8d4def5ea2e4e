import numpy as np
import pandas as pd
import pytest
from scipy import stats

import smarthome
from smarthome import SmarthomeError
from smarthome.config.compose import configure
from smarthome.evaluation.bootstrap import PairedBootstrap, estimate
from smarthome.reporting.comparison import compare
from smarthome.runner.arms import plan
from smarthome.runner.command import config_for
from smarthome.runner.jobs import Results
from smarthome.storage.folder import RunFolder
from tests.runner.job_helpers import QUICK

LEAKY = "appliances.heater.heat_loss_kw_per_c=0.2"


@pytest.fixture(autouse=True)
def in_one_process(monkeypatch):
    monkeypatch.setenv("SMARTHOME_WORKERS", "1")


def rows(results):
    return results.table("comparison").set_index("arm")


def planned(tmp_path, *overrides):
    return plan(config_for(["task=compare", *overrides]), RunFolder(tmp_path))


def test_the_bootstrap_agrees_with_students_interval():
    values = np.random.default_rng(1).exponential(size=60)
    means = PairedBootstrap(np.arange(60), 4000, seed=0).means(values[None, None], arm=0)[0]
    theirs = stats.ttest_1samp(values, 0).confidence_interval()
    assert estimate(means) == pytest.approx((values.mean(), *theirs), abs=0.02)


def test_repeating_a_day_adds_no_evidence_and_seeds_add_doubt():
    days = np.random.default_rng(1).normal(size=12)
    once = PairedBootstrap(np.arange(12), 200, 0).means(days[None, None], 0)
    repeated = PairedBootstrap(np.tile(np.arange(12), 5), 200, 0)
    assert repeated.means(np.tile(days, 5)[None, None], 0) == pytest.approx(once)
    two_seeds = np.array([[np.zeros(60), np.ones(60)]])
    mean, low, high = estimate(repeated.means(two_seeds, 0)[0])
    assert low < 0 < mean < 1 < high


def test_the_table_is_paired_and_matches_sums_worked_out_by_hand():
    cost = np.array([100.0, 300, 100, 300])
    shared = {"seed": 0, "episode": range(4), "reward.a.comfort": -1.0, "reward.b.comfort": -2.0}
    tables = {
        name: pd.DataFrame(shared | {"return": saved - cost, "cost_cents": cost - saved})
        for name, saved in (("rule", 0), ("wrong", 10), ("right", 30))
    }
    tables["rule"]["optimal_return"] = [-50, -250, np.nan, np.nan]
    table = compare(
        tables, {"wrong": {"wrong_model_cost": "right"}}, PairedBootstrap(np.arange(4), 500, 0)
    )
    wrong = table.set_index("arm").loc["wrong"]
    assert wrong["return"] == -190  # ± 3.18 standard errors of 57.7
    assert (wrong["return_low"], wrong["return_high"]) == pytest.approx((-374, -6), abs=30)
    for measure, value in (("saved_cents", 10), ("wrong_model_cost", 20), ("regret", 40)):
        assert wrong[[f"{measure}_low", measure, f"{measure}_high"]].tolist() == pytest.approx(
            [value] * 3
        )
    assert (wrong["saved_pct"], wrong["objective.comfort"]) == (5, -3)
    assert wrong["regret_pct"] == pytest.approx(100 * 40 / 150)


def test_savings_stand_against_timer_too_each_beside_its_comfort():
    tables = {
        name: pd.DataFrame(
            {"seed": 0, "episode": range(2), "return": -cost - cold, "cost_cents": cost}
            | {"reward.home.energy": -cost, "reward.a.comfort": -cold}
        )
        for name, cost, cold in (("rule", 100, 1), ("timer", 80, 2), ("mpc", 60, 7))
    }
    table = compare(tables, {}, PairedBootstrap(np.arange(2), 100, 0)).set_index("arm")
    against_timer = ["saved_vs_timer_cents", "saved_vs_timer_pct", "comfort_lost_vs_timer"]
    assert table.loc["mpc", [*against_timer, "gain_over_timer"]].tolist() == [20, 25, 5, 15]
    assert table.loc["mpc", ["saved_cents", "comfort_lost"]].tolist() == [40, 6]
    assert table.loc[["rule", "timer"], against_timer].isna().all(axis=None)


def test_a_span_is_resampled_in_blocks_of_days(tiny_run):
    span = ("env=heater", "env.carry_over=true", "eval.episodes=70")
    results = tiny_run(*span, "task=compare", "task.agents=[timer]")
    assert "over 10 blocks of days" in results["notes"][0]


def test_the_forecast_error_costs_what_a_run_with_perfect_forecasts_gains(tiny_run):
    home = ("env=nrel_home", "env.clock.step_minutes=60", "eval.episodes=2")
    table = rows(tiny_run(*home, "task=compare", "task.agents=[mpc]", "task.forecast_cost=true"))
    told, untold = (
        tiny_run(*home, "agent=mpc", f"forecast={name}")["eval"]["return_mean"]
        for name in ("perfect", "published")
    )
    assert list(table.index) == ["rule", "mpc", "mpc (perfect forecasts)"]
    assert table.loc["mpc", "forecast_cost"] == pytest.approx(told - untold) and told > untold


def test_arms_score_as_their_own_runs_do(tiny_run, price_file):
    shared = [*QUICK, *price_file(), "weights=constant", "eval.optimum=true", "seeds=2"]
    results = tiny_run(*shared, "task=compare", "task.agents=[optimal,madrl]", "plots=true")
    table, alone = rows(results), tiny_run(*shared, "agent=madrl")
    assert list(table.index) == ["rule", "optimal", "madrl"]
    assert table.loc["madrl", "return"] == pytest.approx(alone["eval"]["return_mean"])
    assert table.loc["madrl", "regret_pct"] == pytest.approx(alone["eval"]["regret_pct"])
    saved = alone["rule"]["cost_cents"] - alone["eval"]["cost_cents"]
    assert table.loc["madrl", "saved_cents"] == pytest.approx(saved)
    assert table.loc["optimal", "regret"] == pytest.approx(0, abs=1e-9)
    assert list(table["training_seconds"] > 0) == [False, False, True]
    assert {plot.stem for plot in results.path.glob("plots/*")} == {
        "curves",
        "comparison",
        "objectives",
        "returns",
    }


def test_overrides_reach_every_arm_and_tuned_settings_still_load(tmp_path):
    jobs = planned(
        tmp_path,
        *("env=heater", "agent=mpc", "agent.grid_points=32", "train.episodes=7", "weights=random"),
        *("task.agents=[madrl,mpc]", "task.settings.madrl.batch_size=8"),
    ).jobs
    alone = configure(["env=heater", "agent=madrl", "agent.batch_size=8"])
    assert jobs["madrl"].agent == alone.agent and alone.agent.discount == 0.5
    assert jobs["mpc"].agent.grid_points == 32
    assert {(job.train.episodes, job.name("weights")) for job in jobs.values()} == {(7, "random")}


def test_a_named_agent_joins_the_usual_ones(tmp_path):
    assert list(planned(tmp_path, "env=family_home").jobs) == ["rule", "timer", "mpc", "ppo"]
    assert list(planned(tmp_path, "agent=madrl").jobs) == ["rule", "timer", "mpc", "ppo", "madrl"]


def test_agents_keep_the_wrong_model(tiny_run):
    results = tiny_run(
        *QUICK, "task=compare", "task.agents=[mpc,madrl]", f"task.actual_env.{LEAKY}"
    )
    table = rows(results)
    right = tiny_run(*QUICK, "agent=mpc", f"env.{LEAKY}")
    assert table.loc["mpc (right model)", "return"] == pytest.approx(right["eval"]["return_mean"])
    assert table.loc["rule", "return"] == pytest.approx(right["rule"]["return_mean"])
    assert table.loc["mpc", "wrong_model_cost_low"] > 0
    trained = tiny_run(*QUICK, "agent=madrl")
    moved = tiny_run("task=evaluate", f"source={trained.path}", "eval.episodes=4", f"env.{LEAKY}")
    assert table.loc["madrl", "return"] == pytest.approx(moved["eval"]["return_mean"])


def test_another_case_keeps_the_users_own_changes(tmp_path):
    own = ["env=nrel_home", "env.appliances.battery.charge_kw=2"]
    actual = planned(tmp_path, *own, "task.agents=[mpc]", "task.actual_env.case=21").actual
    assert actual.plain["env"] == configure([*own, "env.case=21"]).plain["env"]


def test_saved_runs_are_compared_in_the_first_ones_home(tiny_run, tmp_path, monkeypatch):
    runs = [tiny_run(*QUICK, f"agent={agent}", f"env.{LEAKY}") for agent in ("madrl", "random")]
    monkeypatch.chdir(tmp_path)
    results = smarthome.run(["task=compare", "task.runs=[run_0,run_1]"], verbose=False)
    expected = [runs[0]["rule"], runs[0]["eval"], runs[1]["eval"]]
    assert list(rows(results)["return"]) == pytest.approx([e["return_mean"] for e in expected])
    assert rows(results).loc["run_0", "training_seconds"] == runs[0]["train"]["seconds"]
    assert Results(results.path).config["task"]["runs"] == [str(run.path) for run in runs]
    with pytest.raises(SmarthomeError, match="run_0: an agent made for the clock"):
        smarthome.run(["task=compare", "task.runs=[run_0]", "env.clock.step_minutes=30"])


def test_a_sweep_of_comparisons_has_a_row_for_each_arm(tiny_run):
    groups = tiny_run("-m", *QUICK, "task=compare", "task.agents=[random]", "seed=0,1")["groups"]
    assert [(group["arm"], group["jobs"]) for group in groups] == [("rule", 2), ("random", 2)]


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["task.agents=[mpc,mdrl]"], "Did you mean 'madrl'"),
        (["task.agents=[mpc,mpc]"], "mpc twice"),
        (["env=family_home", "task.agents=[optimal]"], "optimal does not fit env=family_home"),
        (["task.agents=[mpc]", "task.settings.ppo.epochs=1"], "ppo is not compared"),
        (["task.actual_env.appliances.heater.settings=3"], "numbers of settings"),
        (["task.actual_env.appliances.heater.max_kv=3"], "Did you mean 'max_kw'"),
        (["task.forecast_cost=true", "forecast=perfect"], "no error to cost"),
        (["task.forecast_cost=true", "task.agents=[timer]"], "an agent that uses forecasts"),
        (["source=somewhere"], "use task.runs"),
    ],
)
def test_bad_comparisons_are_refused_before_any_work(tiny_run, tmp_path, overrides, words):
    with pytest.raises(SmarthomeError, match=words):
        tiny_run("env=heater", "task=compare", *overrides)
    assert not list(tmp_path.iterdir())
