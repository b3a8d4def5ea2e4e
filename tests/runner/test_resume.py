"""Runs and sweeps survive kills, Ctrl-C, damage and a full disk."""

import json
import os
import random
import signal
import time
from pathlib import Path

import pytest
from safetensors.numpy import load_file

import smarthome
from smarthome import SmarthomeError
from smarthome.cli import main
from smarthome.storage.folder import RunFolder
from smarthome.training.loop import Training
from tests.runner.job_helpers import QUICK, same_files, started, wait_for

EPISODES = 12
RUN = (
    *("env=heater_ev", "agent=madrl", "seeds=2", f"train.episodes={EPISODES}", "plots=false"),
    *("eval.episodes=4", "eval.optimum=false", "train.checkpoint_seconds=0"),
)
CHECKPOINT = "checkpoint.safetensors"


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    return smarthome.run([*RUN, f"hydra.run.dir={tmp_path_factory.mktemp('whole')}"], verbose=False)


@pytest.fixture
def stopped(tmp_path, monkeypatch, capsys):
    """A run that Ctrl-C stopped during its third round."""
    play_round = Training._round

    def pressing(training):
        if training.done == 2:
            signal.raise_signal(signal.SIGINT)
        return play_round(training)

    with monkeypatch.context() as patch:
        patch.setattr(Training, "_round", pressing)
        assert main([*RUN, "train.checkpoint_seconds=999", f"hydra.run.dir={tmp_path}"]) == 130
    assert f"Continue with: smarthome-run resume={tmp_path}" in capsys.readouterr().out
    return tmp_path


def resume(folder):
    return smarthome.run([f"resume={folder}"], verbose=False)


def assert_same_run(one, other):
    assert one["eval"] == other["eval"]
    assert same_files(one, other, ("episodes.csv", "training.csv", "trajectories.csv"))
    ours, theirs = (load_file(run.path / "policy.safetensors") for run in (one, other))
    assert all((ours[name] == theirs[name]).all() for name in theirs)


def test_a_run_killed_at_a_random_moment_ends_as_an_uninterrupted_one(tmp_path, uninterrupted):
    with started(*RUN, f"hydra.run.dir={tmp_path}") as process:
        wait_for(tmp_path / CHECKPOINT, process)
        # Counting checkpoints keeps the moment inside training on a machine of any speed.
        for _ in range(random.randrange(EPISODES // 2)):
            (tmp_path / "training.csv").unlink(missing_ok=True)
            wait_for(tmp_path / "training.csv", process)
        time.sleep(random.uniform(0, 0.03))
    assert process.returncode == -signal.SIGKILL and not (tmp_path / "metrics.json").exists()
    assert_same_run(resume(tmp_path), uninterrupted)
    assert "Resuming after" in (tmp_path / "run.log").read_text()


def test_ctrl_c_saves_the_round_that_it_fell_in(stopped, uninterrupted):
    assert_same_run(resume(stopped), uninterrupted)
    assert "Resuming after 3 episodes" in (stopped / "run.log").read_text()


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:-1] + bytes([b[-1] ^ 1])]
)
def test_a_damaged_checkpoint_is_refused_and_left_alone(stopped, damage):
    damaged = damage((stopped / CHECKPOINT).read_bytes())
    (stopped / CHECKPOINT).write_bytes(damaged)
    with pytest.raises(SmarthomeError, match=r"checkpoint\.safetensors is damaged.*Delete it"):
        resume(stopped)
    assert (stopped / CHECKPOINT).read_bytes() == damaged


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_the_last_checkpoint_survives_a_full_disk(stopped, uninterrupted):
    good = (stopped / CHECKPOINT).read_bytes()
    (stopped / f".{CHECKPOINT}.partial").symlink_to("/dev/full")
    with pytest.raises(SmarthomeError, match=r"cannot write .*No space left on device"):
        resume(stopped)
    assert (stopped / CHECKPOINT).read_bytes() == good
    assert_same_run(resume(stopped), uninterrupted)


def test_rerun_gives_the_same_numbers(tmp_path, uninterrupted):
    again = smarthome.run([f"rerun={uninterrupted.path}", f"hydra.run.dir={tmp_path}"], False)
    assert_same_run(again, uninterrupted)
    assert "The data and versions are those of the source run" in (tmp_path / "run.log").read_text()


def test_changed_data_and_versions_are_named(tiny_run, price_file):
    first = tiny_run(*QUICK, "agent=rule", *price_file())
    stamp = json.loads((first.path / "run.json").read_text())
    stamp["versions"]["numpy"] = "0.9"
    (first.path / "run.json").write_text(json.dumps(stamp))
    price_file(days=21)
    log = (tiny_run(f"rerun={first.path}").path / "run.log").read_text()
    assert "The data has changed since the source run: price" in log and "numpy 0.9 -> " in log
    (first.path / "metrics.json").unlink()
    with pytest.raises(SmarthomeError, match=r"the data \(price.*has changed"):
        resume(first.path)


@pytest.mark.parametrize("command", ["resume={}", "rerun={}", "task=report source={}"])
def test_a_folder_that_is_not_a_run_is_refused_and_left_alone(tmp_path, command):
    for path, words in ((tmp_path, "is not a run"), (tmp_path / "none", "is not a folder")):
        with pytest.raises(SmarthomeError, match=words):
            smarthome.run([word.format(path) for word in command.split()])
    assert not list(tmp_path.iterdir())


def test_a_run_that_is_still_going_cannot_be_resumed(stopped):
    with RunFolder(stopped).locked(), pytest.raises(SmarthomeError, match="another run is writing"):
        resume(stopped)


@pytest.mark.parametrize("ctrl_c", [False, True], ids=["killed", "ctrl_c"])
def test_a_stopped_sweep_resumes_and_skips_finished_jobs(tmp_path, tiny_run, monkeypatch, ctrl_c):
    folder, jobs = tmp_path / "sweep", 16
    command = ["-m", *QUICK, "agent=random", f"seed=range({jobs})", f"hydra.sweep.dir={folder}"]
    with started(*command, workers=2) as process:
        wait_for(folder / "2/metrics.json", process)
        if ctrl_c:
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.kill()
        output = process.stdout.read()  # ends only once the workers have gone too
        assert process.wait() == (130 if ctrl_c else -signal.SIGKILL)
    assert not ctrl_c or (f"resume={folder}" in output and "Traceback" not in output)
    finished = {file: file.stat().st_mtime_ns for file in folder.glob("*/metrics.json")}
    assert finished and not (folder / "metrics.json").exists()
    monkeypatch.setenv("SMARTHOME_WORKERS", "1")
    group = resume(folder)["groups"][0]
    assert finished == {file: file.stat().st_mtime_ns for file in finished}
    side_by_side = tiny_run(*QUICK, "agent=random", f"seeds={jobs}")
    assert group["return_by_seed"] == side_by_side["eval"]["return_by_seed"]
