"""Runs saved by a release must open in every later one. Never regenerate them: add new ones.

`expected/` holds what that release did with them: each policy's actions, and the returns that each
checkpoint resumed to.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import smarthome
from smarthome.config.saved import saved_config
from smarthome.config.world import build_world
from smarthome.storage.folder import RunFolder
from smarthome.training.loop import Training

STORED = Path(__file__).parent / "stored_runs"
FINISHED = sorted(path.parent for path in STORED.glob("format_*/*/metrics.json"))
POLICIES = sorted(path.parent for path in STORED.glob("format_*/*/policy.safetensors"))
STOPPED = sorted(path.parent for path in STORED.glob("format_*/*/checkpoint.safetensors"))
WITH_TURNOVER = STORED / "format_1/stopped_adaptive_madrl"  # a setting that has been deleted


def name(path):
    return f"{path.parent.name}/{path.name}"


def run(*arguments):
    return smarthome.run(arguments, verbose=False)


@pytest.mark.parametrize("stored", [*POLICIES, STORED / "format_1/rule_family_home"], ids=name)
def test_a_stored_run_scores_as_it_did(stored, tiny_run):
    then = RunFolder(stored).read_table("episodes.csv")
    now = tiny_run("task=evaluate", f"source={stored}", f"eval.episodes={len(then)}")
    for column in then.columns.intersection(["return", "cost_cents"]):
        assert now.table("episodes")[column].tolist() == pytest.approx(then[column].tolist())


@pytest.mark.parametrize("stored", POLICIES, ids=name)
def test_a_stored_policy_chooses_the_same_actions(stored):
    then, policy = np.load(STORED / f"expected/{stored.name}.npz"), smarthome.load_policy(stored)
    seen, legal, equal = then["observation"], then["legal"], np.ones(len(policy.channels))
    assert np.array_equal(policy.act(seen, legal=legal), then["settings"])
    assert np.array_equal(policy.act(seen, equal, legal), then["equal_weights"])


@pytest.mark.parametrize("stored", sorted({*STOPPED} - {WITH_TURNOVER}), ids=name)
def test_a_stored_checkpoint_resumes_to_the_same_numbers(stored, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "run")
    resumed = run(f"resume={folder}")
    assert "Resuming after" in (folder / "run.log").read_text()
    for table, returns in json.loads((STORED / f"expected/{stored.name}.json").read_text()).items():
        assert resumed.table(table)["return"].tolist() == pytest.approx(returns)


def test_a_checkpoint_with_a_deleted_setting_is_restored_whole_and_goes_on(tmp_path):
    folder = shutil.copytree(WITH_TURNOVER, tmp_path / "run")
    config, saved = saved_config(folder), load_file(folder / "checkpoint.safetensors")
    training = Training(config, build_world(config), RunFolder(folder))
    training.restore()
    for key, tensor in training.learner.state().items():
        assert np.array_equal(tensor, saved[key])
    before = RunFolder(folder).read_table("training.csv")["return"].tolist()
    then = json.loads((STORED / f"expected/{WITH_TURNOVER.name}.json").read_text())["training"]
    returns = run(f"resume={folder}").table("training")["return"].tolist()
    assert len(before) < len(returns) == len(then)
    assert set(np.round(before, 3)) < set(np.round(returns, 3))


def test_a_stored_sweep_resumes(tmp_path):
    folder = shutil.copytree(STORED / "format_1/stopped_sweep", tmp_path / "sweep")
    finished_job = (folder / "0/metrics.json").read_bytes()
    assert len(run(f"resume={folder}").table("groups")) == 2
    assert (folder / "0/metrics.json").read_bytes() == finished_job
    assert "Resuming after" in (folder / "1/run.log").read_text()


@pytest.mark.parametrize(
    "kind",
    ["ppo", "madrl_home_file", "mpc_home_file", "convex_elastic", "comparison", "sweep", "study"],
)
def test_each_kind_of_stored_result_is_reported(kind, tmp_path):
    folder = shutil.copytree(STORED / "format_1" / kind, tmp_path / "run")
    run("task=report", f"source={folder}")
    assert "data:image/png" in (folder / "report.html").read_text()


def test_a_stored_sweep_is_repeated(tmp_path):
    stored = STORED / "format_1/sweep"
    again = run(f"rerun={stored}", f"hydra.sweep.dir={tmp_path / 'again'}")
    then = RunFolder(stored).read_table("jobs.csv")["return_mean"]
    assert again.table("jobs")["return_mean"].tolist() == pytest.approx(then.tolist())


def test_another_format_is_refused_by_name(tmp_path):
    folder = RunFolder(shutil.copytree(FINISHED[0], tmp_path / "run"))
    folder.write_json("run.json", folder.read_json("run.json") | {"format": 99})
    with pytest.raises(smarthome.SmarthomeError, match="has format 99"):
        smarthome.load_policy(folder.path)
