"""A saved run means what it meant, or says that it no longer can."""

import os
import shutil

import pytest

import smarthome
from smarthome import SmarthomeError
from smarthome.runner.jobs import Results
from smarthome.storage.folder import RunFolder
from tests.runner.job_helpers import QUICK


def run(*arguments):
    return smarthome.run(arguments, verbose=False)


def test_a_sweep_does_not_resume_on_other_data(price_file):
    folder = run("-m", *QUICK, "agent=random", "seed=0,1", *price_file()).path
    for name in ("metrics.json", "1/metrics.json", "1/run.json"):
        (folder / name).unlink()
    price_file(days=21)
    with pytest.raises(SmarthomeError, match=r"the data \(price.*has changed"):
        run(f"resume={folder}")
    price_file()
    assert run(f"resume={folder}")["finished"] == 2


@pytest.mark.parametrize("writes", range(8))
def test_a_sweep_stopped_while_it_saves_its_jobs_resumes_or_repeats(writes, monkeypatch, tmp_path):
    command = ["-m", *QUICK, "agent=rule", "seed=range(3)", "hydra.sweep.dir=sweep"]
    write, left = RunFolder.write_bytes, iter(range(writes))

    def dying(*arguments):
        if next(left, None) is None:
            raise SystemExit
        write(*arguments)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(RunFolder, "write_bytes", dying)
        run(*command)
    begun = (tmp_path / "sweep/run.json").exists()
    assert begun or not (tmp_path / "sweep/0").exists()
    assert run(*(["resume=sweep"] if begun else command))["finished"] == 3


def test_an_evaluation_is_not_repeated_on_another_policy(tiny_run):
    source, other = tiny_run("env=heater"), tiny_run("env=heater", "train.episodes=4")
    scored = tiny_run("task=evaluate", f"source={source.path}")
    assert run(f"rerun={scored.path}")["eval"] == scored["eval"]
    shutil.rmtree(source.path)
    other.path.rename(source.path)
    for command in (f"rerun={scored.path}", f"rerun={scored.path}/config.yaml"):
        with pytest.raises(SmarthomeError, match="no longer holds the policy"):
            run(command)
    assert run(f"rerun={scored.path}", f"source={source.path}")["eval"] != scored["eval"]


def test_a_saved_source_reads_no_environment_variable(tiny_run, monkeypatch):
    monkeypatch.setenv("SECRET", "leaked")
    scored = tiny_run("task=evaluate", f"source={tiny_run('env=heater').path}")
    RunFolder(scored.path).write_config(scored.config | {"source": "/${oc.env:SECRET}"})
    with pytest.raises(SmarthomeError, match=r"\$\{oc.env:SECRET\} is not a folder"):
        tiny_run("task=evaluate", f"source={scored.path}")


def test_days_are_held_out_by_date_and_by_the_record_of_the_source(tiny_run, price_file):
    source = tiny_run("env=heater", *price_file(days=20))  # trains on the 1st to the 15th

    def log(*overrides):
        scored = tiny_run("task=evaluate", f"source={source.path}", *overrides)
        return (scored.path / "run.log").read_text()

    assert "training 2023-01-01 to 2023-01-15; held out 2023-01-18" in log(
        "eval.first_day=2023-01-18"
    )
    price_file(days=12)
    assert "not held out: the source trained on 2023-01-01 to 2023-01-15" in log()
    assert "; held out" not in log()


def test_a_read_only_run_is_reported_elsewhere(tiny_run, tmp_path, monkeypatch):
    source = tiny_run(*QUICK, "agent=rule").path
    before = sorted(source.rglob("*"))
    access = os.access  # file modes do not stop root
    monkeypatch.setattr(
        os, "access", lambda path, *a, **k: path != source and access(path, *a, **k)
    )
    with pytest.raises(SmarthomeError, match=r"read-only; add hydra\.run\.dir"):
        run("task=report", f"source={source}")
    run("task=report", f"source={source}", "hydra.run.dir=page")
    assert "data:image/png" in (tmp_path / "page/report.html").read_text()
    assert sorted(source.rglob("*")) == before


def test_a_return_and_an_optimum_are_shown_on_the_same_episodes(tiny_run, monkeypatch):
    monkeypatch.setattr("smarthome.evaluation.optimum.MOST_WITH_OWN_WEIGHTS", 2)
    results = tiny_run("env=heater", "agent=rule", "weights=random", "eval.optimum=true")
    shown = dict(Results(results.path).table("summary").values)
    both = results.table("episodes").dropna(subset="optimal_return")
    assert len(both) == results["eval"]["optimum_episodes"] == 2
    rows = ["Return, on 2 of the episodes", "Optimal return, on those 2"]
    means = both[["return", "optimal_return"]].mean().tolist()
    assert [float(shown[row]) for row in rows] == pytest.approx(means, rel=0.01)
