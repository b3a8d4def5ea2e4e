import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import smarthome
from smarthome.config.compose import configure
from smarthome.errors import SmarthomeError
from smarthome.studies import common
from smarthome.studies.thesis import ch5 as thesis_ch5
from smarthome.studies.thesis import ch6_tables as thesis_ch6_tables
from smarthome.studies.thesis.ch6_claims import claims
from smarthome.studies.thesis.plots import box_table
from smarthome.studies.thesis.scaling import excess_over_line
from smarthome.studies.thesis.timing import placeholder_problem


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.setenv("SMARTHOME_WORKERS", "1")
    folder = f"hydra.run.dir={tmp_path / 'study'}"
    return lambda *overrides: smarthome.run([*overrides, folder], verbose=False)


def test_chapter_4_writes_every_figure_with_its_table_and_both_claims_hold(study):
    results = study("experiment=thesis_ch4")
    for number in range(1, 6):
        for name in ("plots/fig_4_{}.png", "plots/fig_4_{}.pdf", "tables/fig_4_{}.csv"):
            assert (results.path / name.format(number)).stat().st_size
    warmer, minimum = results["claims"]
    assert warmer["ours"] == pytest.approx(23.81 - 22.55, abs=0.01)
    assert (warmer["verdict"], minimum["verdict"]) == ("holds", "holds")
    assert results["eval"]["return_mean"] == pytest.approx(125.047, abs=0.01)


def test_a_claim_fails_when_the_home_makes_it_false(study):
    # The light's least energy, 0.9 kWh, gives 5·log(1.9) in each slot against a minimum of 2.
    results = study("experiment=thesis_ch4", "env.appliances.light.min_kwh=0.9", "plots=false")
    claim = results["claims"][1]
    assert (claim["verdict"], claim["ours"]) == ("fails", pytest.approx(29.02, abs=0.01))


def test_chapter_6_replays_the_episodes_that_scored_worst(study):
    results = study("experiment=thesis_ch6", "task.quick=true", "eval.optimum=false", "plots=false")
    assert all((results.path / f"tables/fig_6_{n}.csv").exists() for n in range(4, 25))
    assert results["claims"][-1]["ours"] == pytest.approx(94, abs=8)  # a random policy's contracts
    scored = results.table("tables/fig_6_22").query("agent == 'madrl' and seed == 0")
    worst = scored.sort_values("return").head(7)
    replayed = results.table("tables/fig_6_24").drop_duplicates("episode")
    assert replayed["episode"].tolist() == worst["episode"].tolist()
    assert replayed["return"].to_numpy() == pytest.approx(worst["return"].to_numpy())


def test_the_three_agents_share_the_studys_settings_and_the_users():
    job = common.training_job(configure(["experiment=thesis_ch6", "agent.discount=0.9"]))
    agent = common.with_agent(job, "centralized_dqn").agent
    assert (agent.advisors, agent.weighted_rewards) == ("home", True)
    assert (agent.network.form, agent.l2, agent.discount) == ("state_action", 1e-4, 0.9)


@pytest.mark.parametrize(
    "overrides",
    ["task=thesis_ch4", "experiment=thesis_ch5 agent=rule", "experiment=thesis_ch6 env=heater"],
)
def test_a_study_refuses_another_home_or_agent(overrides):
    with pytest.raises(SmarthomeError, match="start from experiment=thesis_ch"):
        configure(overrides.split())


def test_chapter_5_measures_a_known_day():
    hours = np.arange(24)
    course_c = np.interp(hours, [0, 10, 16, 20], [20, 20, 18, 19.5])
    day = pd.DataFrame({"seed": 0, "hour": hours, "heater.indoor_c": course_c, "heater.kw": 0.5})
    steps = dict.fromkeys(thesis_ch5.FIGURES, day)
    found = thesis_ch5.measures_by_seed(configure(["experiment=thesis_ch5"]), steps).loc[0]
    # Below 20 °C by 7 in all over hours 11-16, by 3.75 over 17-19, and by 2 over 20-23.
    assert found.tolist() == pytest.approx([2, 1.5, 12.75 / 17, 12, 20 - (12.75 - 1 / 3) / 12])


def test_chapter_6_claims_point_the_way_that_the_thesis_does():
    columns = [
        *("late_training_return", thesis_ch6_tables.DEPARTURE, thesis_ch6_tables.ERROR),
        *(thesis_ch6_tables.FAILED, "random.return_deviation", "random.median_return"),
    ]
    options = configure(["experiment=thesis_ch6"]).task

    def verdicts(madrl, rival, comfort_weight):
        rows = {"madrl": madrl, "centralized_dqn": rival, "independent_dqn": rival}
        seeds = {(agent, seed): row for agent, row in rows.items() for seed in (0, 1)}
        by_seed = pd.DataFrame(seeds, columns).T.rename_axis(["agent", "seed"])
        worst = pd.DataFrame({"seed": [0, 1], thesis_ch6_tables.COMFORT_WEIGHT: comfort_weight})
        return {claim.verdict for claim in claims(options, by_seed, worst)}

    assert verdicts([-410, 100, 0.5, 20, 900, -520], [-400, 100, 1, 2, 300, -500], 0.05) == {
        "holds"
    }
    assert verdicts([-500, 90, 1, 2, 300, -480], [-400, 90, 0.5, 20, 900, -500], 0.3) == {"fails"}


@pytest.mark.parametrize(("power", "ratio"), [(1, 1), (2, 16 / 10)])
def test_the_test_of_linear_growth_can_tell_a_square(power, ratio):
    sizes = np.array([1, 2, 3, 4])  # the squares' line through 1 and 4 reaches 10
    times = pd.DataFrame({"seed": 0, "size": sizes, "learner_ms": sizes**power})
    assert excess_over_line(times).tolist() == pytest.approx([ratio])


def test_placeholder_homes_grow_in_channels_but_not_in_what_they_observe():
    small, large = placeholder_problem(2, 2, 2, 10), placeholder_problem(5, 7, 2, 10)
    assert (len(small.home.channels), len(large.home.channels)) == (4, 35)
    assert small.observer.names == large.observer.names


def test_a_box_leaves_an_outlier_beyond_its_whisker():
    table = pd.DataFrame({"group": "a", "value": [1, 2, 3, 4, 100]})
    box = box_table(table, "group", "value").iloc[0]
    assert box[["lower_quartile", "median", "high_whisker", "highest"]].tolist() == [2, 3, 4, 100]


@pytest.fixture
def reproduce(tmp_path):
    """The script, beside a `run` that prints its arguments and fails for chapter 5."""
    script = shutil.copy(Path(__file__).parents[2] / "scripts/reproduce", tmp_path)
    (tmp_path / "run").write_text('#!/usr/bin/env bash\necho "$@"\n[[ $1 != *ch5* ]]\n')
    (tmp_path / "run").chmod(0o755)
    return lambda *words: subprocess.run(
        [script, *words], cwd=tmp_path, capture_output=True, text=True
    )


def test_reproduce_passes_overrides_on_resumes_and_outlasts_a_failure(reproduce, tmp_path):
    (tmp_path / "out/thesis_ch4").mkdir(parents=True)
    (tmp_path / "out/thesis_ch4/run.json").touch()
    done = reproduce("--quick", "thesis", "seed=3", "--into", "out")
    assert f"resume='{tmp_path}/out/thesis_ch4'" in done.stdout
    assert "experiment=thesis_ch6 task.quick=true seed=3 hydra.run.dir=" in done.stdout
    assert "nrel" not in done.stdout
    assert (done.returncode, done.stderr.split()[-1]) == (1, "thesis_ch5")


def test_reproduce_runs_a_benchmark_only_when_it_needs_no_data_or_is_named(reproduce):
    commands = ([], ["--quick"], ["solar_home", "task.path=data.csv"])
    assert ["=solar_home" in reproduce(*it).stdout for it in commands] == [False, True, True]


def test_reproduce_refuses_an_unknown_study_before_running_any(reproduce):
    done = reproduce("thesis_ch4", "thesis_ch7")
    assert (done.returncode, done.stdout) == (2, "")
