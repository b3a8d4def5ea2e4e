"""Runs saved by a release must open in every later one. Never regenerate them: add new ones."""

import shutil
from pathlib import Path

import pytest

import smarthome
from smarthome.results.folder import RunFolder

STORED = Path(__file__).parent / "stored_runs"
FINISHED = sorted(path.parent for path in STORED.glob("*/*/metrics.json"))
STOPPED = sorted(path.parent for path in STORED.glob("*/*/checkpoint.safetensors"))


def name(path):
    return f"{path.parent.name}/{path.name}"


@pytest.mark.parametrize("stored", FINISHED, ids=name)
def test_a_stored_policy_scores_as_it_did(stored, tiny_run):
    then = RunFolder(stored).read_table("episodes.csv")
    now = tiny_run("task=evaluate", f"source={stored}", f"eval.episodes={len(then)}")
    assert now.table("episodes")["return"].tolist() == pytest.approx(then["return"].tolist())


@pytest.mark.parametrize("stored", STOPPED, ids=name)
def test_a_stored_checkpoint_resumes_and_is_reported(stored, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "run")
    before = RunFolder(folder).read_table("training.csv")
    after = smarthome.run([f"resume={folder}"], verbose=False).table("training")
    assert len(after) > len(before)
    assert after[: len(before)].equals(before)
    assert "Resuming after" in (folder / "run.log").read_text()
    smarthome.run(["task=report", f"source={folder}"], verbose=False)
    assert "data:image/png" in (folder / "report.html").read_text()


def test_another_format_is_refused_by_name(tmp_path):
    folder = RunFolder(shutil.copytree(FINISHED[0], tmp_path / "run"))
    folder.write_json("run.json", folder.read_json("run.json") | {"format": 99})
    with pytest.raises(smarthome.SmarthomeError, match="has format 99"):
        smarthome.load_policy(folder.path)
