import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from omegaconf import OmegaConf
from scipy import stats

import smarthome
from smarthome import SmarthomeError
from smarthome.cli import main
from smarthome.config.compose import configure
from smarthome.config.hydra_api import plugin_setting
from smarthome.config.registries import AGENTS
from smarthome.runner import launchers
from smarthome.runner.jobs import Results
from smarthome.runner.parallel import run_jobs
from smarthome.runner.workers import Surroundings
from smarthome.storage.folder import RunFolder
from tests.runner.job_helpers import QUICK, Fickle, FickleSettings, same_files

SETPOINT = "env.appliances.heater.setpoint_c"


@pytest.fixture
def fickle(monkeypatch, tmp_path):
    """The arguments that choose an agent which was registered in this process only."""
    monkeypatch.setattr(AGENTS, "_entries", dict(AGENTS._entries))
    monkeypatch.setattr(AGENTS, "registered", {})
    AGENTS.register("fickle", FickleSettings, Fickle)
    (tmp_path / "mine/agent").mkdir(parents=True)
    (tmp_path / "mine/agent/fickle.yaml").write_text(f"name: fickle\ncure: {tmp_path}/cure")
    return ["--config-dir", str(tmp_path / "mine"), "agent=fickle"]


def sweep(*overrides):
    return smarthome.run(["-m", *QUICK, *overrides], verbose=False)


def test_choices_ranges_and_globs_expand_in_hydras_order():
    swept = ["agent=glob(r*)", "weather.range_c=[0,1],[2,3]", "seed=range(4,8,2)"]
    jobs = sweep(*swept).table("jobs")[["agent", "weather.range_c", "seed"]]
    assert jobs.values.tolist() == [
        [agent, weather, seed]
        for agent in ("random", "rule")
        for weather in ("[0,1]", "[2,3]")
        for seed in (4, 6)
    ]


def test_jobs_equal_single_runs_and_their_seeds_are_pooled(tmp_path, tiny_run):
    results = sweep("agent=rule,random", "seed=0,1,2")
    assert results.path.parent == tmp_path / "outputs"
    assert same_files(results.path / "4", tiny_run(*QUICK, "agent=random", "seed=1"))
    returns = [Results(results.path / job).table("episodes")["return"].mean() for job in "345"]
    ends = stats.t.interval(0.95, 2, np.mean(returns), stats.sem(returns))
    rule, random = results["groups"]
    assert (random["agent"], random["seeds"], random["interval_over"]) == ("random", 3, "seeds")
    assert random["return_mean"] == pytest.approx(np.mean(returns))
    assert (random["return_low"], random["return_high"]) == pytest.approx(ends)
    assert rule["interval_over"] == "episodes" and rule["return_low"] < rule["return_high"]
    assert (results.path / "plots/sweep.png").exists()


def test_a_seed_that_two_jobs_share_counts_once():
    assert sweep("agent=random", "seeds=2", "seed=0,1")["groups"][0]["seeds"] == 3


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["agent=rule,randon"], r"job 1 \(agent=randon\).*Did you mean 'random'"),
        (["agent=rule", "seeds=1,0"], r"job 1 \(seeds=0\)"),
        (["seed=range(3,3)"], "has no values"),
        (["seed=range(1000000000)"], "more than 100,000 jobs"),
        (["seed=interval(0,1)"], "no list of values"),
        (["seed=0,1", "seed=2"], "give it once"),
        (["seed=0,1", "hydra/launcher=jobib"], "Did you mean 'joblib'"),
        (["seed=0,1", "hydra/launcher=joblib", "hydra.launcher.jobs=2"], "hydra.launcher.jobs"),
        (["seed=0,1", "hydra.sweep.subdir=x"], "not a folder of its own"),
        (["seed=0,1", "hydra.sweep.subdir=../${seed}"], "not a folder of its own"),
        (["seed=0,1", "hydra.job.chdir=true"], "no effect"),
    ],
)
def test_bad_sweeps_are_refused_before_any_work(tmp_path, overrides, words):
    with pytest.raises(SmarthomeError, match=words):
        sweep(*overrides)
    assert not list(tmp_path.iterdir())


def test_a_folder_is_never_overwritten(tmp_path):
    (tmp_path / "used/1").mkdir(parents=True)
    with pytest.raises(SmarthomeError, match="already holds '1'"):
        sweep("agent=rule,random", "hydra.sweep.dir=used")
    sweep("agent=rule", "hydra.sweep.dir=used")
    with pytest.raises(SmarthomeError, match="already holds results"):
        sweep("agent=random", "hydra.sweep.dir=used")


def test_failures_are_listed_while_the_others_go_on(tmp_path, fickle, monkeypatch, capsys):
    monkeypatch.setenv("SMARTHOME_WORKERS", "2")
    folder = tmp_path / "it's a sweep"
    fates = ["agent.fate=raises,dies,works,lives", f"hydra.sweep.dir={folder}"]
    assert main(["-m", *fickle, *QUICK, *fates]) == 1
    error = capsys.readouterr().err.splitlines()[-1]
    assert "2 of 4 jobs failed. job 0 (agent.fate=raises): RuntimeError: out of luck;" in error
    assert "job 1 (agent.fate=dies): its process died" in error
    assert 'raise RuntimeError("out of luck")' in (folder / "0/traceback.txt").read_text()
    assert "died" in (folder / "1/traceback.txt").read_text()
    assert list(Results(folder).table("jobs")["finished"]) == [False, False, True, True]
    survivor = Results(folder / "3")["decisions"]
    assert survivor["pid"] != os.getpid()
    assert survivor["threads"] == "1"

    monkeypatch.setenv("SMARTHOME_WORKERS", "1")
    (tmp_path / "cure").touch()
    assert main([f"resume={folder}"]) == 0
    assert Results(folder)["finished"] == 4
    assert Results(folder / "3")["decisions"] == survivor
    assert not list(folder.glob("*/traceback.txt"))


def test_rerun_repeats_a_sweep_and_says_what_changed(tmp_path, price_file):
    first = sweep("agent=random", f"{SETPOINT}=19,20,21", *price_file())
    again = smarthome.run([f"rerun={first.path}", "hydra/launcher=basic"], verbose=False)
    assert again.path != first.path and again["groups"] == first["groups"]
    assert "are those of the source" in (again.path / "run.log").read_text()
    price_file(days=21)
    changed = smarthome.run([f"rerun={first.path}", "eval.episodes=2"], verbose=False)
    assert (
        "The data has changed since the source run: price" in (changed.path / "run.log").read_text()
    )
    assert Results(changed.path / "2").config["env"]["appliances"]["heater"]["setpoint_c"] == 21
    assert len(Results(changed.path / "2").table("episodes")) == 2
    with pytest.raises(SmarthomeError, match="cannot change what is swept"):
        smarthome.run([f"rerun={first.path}", f"{SETPOINT}=5"])
    with pytest.raises(SmarthomeError, match="is a sweep; give one of its jobs"):
        smarthome.run(["task=evaluate", f"source={first.path}"])


def test_run_jobs_skips_what_is_finished_and_lists_every_failure(tmp_path, price_file):
    prices, folder = price_file(), RunFolder(tmp_path / "study")
    needy = configure([*QUICK, "agent=rule", *prices])
    jobs = {"a": needy, "b/c": needy, "d": configure([*QUICK, "agent=rule"])}
    shutil.move(tmp_path / "prices.csv", tmp_path / "away")
    with pytest.raises(SmarthomeError, match=r"2 of 3 jobs failed\. a, b/c: .*prices\.csv"):
        run_jobs(jobs, folder)
    before = (folder.path / "runs/d/metrics.json").stat().st_mtime_ns
    price_file()
    results = run_jobs(jobs, folder)
    assert results["b/c"].path == folder.path / "runs/b/c" and results["b/c"]["agent"] == "rule"
    assert (folder.path / "runs/d/metrics.json").stat().st_mtime_ns == before


def test_a_tasks_jobs_go_through_the_launcher_that_the_command_names(tiny_run):
    results = tiny_run(*QUICK, "task=compare", "task.agents=[random]", "hydra.launcher.n_jobs=2")
    assert len(list(results.path.glob(".launches/*/*.ended"))) == 2
    with pytest.raises(SmarthomeError, match="no effect on a single run"):
        tiny_run("hydra/launcher=basic")


def test_a_requeued_job_is_awaited_when_an_earlier_one_dies(tmp_path):
    paths = [tmp_path / name for name in ("dies", "requeued")]
    tickets = launchers.Tickets(tmp_path, Surroundings.here(), 0)
    for ticket, path in enumerate(paths):
        RunFolder(path).write_config(configure([*QUICK, "agent=rule"]).plain)
        tickets.file(ticket, "job").write_text(str(path))

    def launch(overrides, first):
        if first == 0:
            for ticket in (0, 1):
                tickets.file(ticket, "started").touch()
            raise RuntimeError("job 0 was killed")
        tickets(SimpleNamespace(ticket=1))
        return []

    launchers._see_through(SimpleNamespace(launch=launch), tickets, {0, 1}, paths)
    assert [RunFolder(path).finished for path in paths] == [False, True]
    assert [tickets.file(n, "ended").read_text() for n in (0, 1)] == [launchers.DIED, ""]


@pytest.mark.parametrize(("device", "gpus"), [("cpu", None), ("cuda", 1)])
def test_a_cluster_is_asked_for_a_gpu_when_a_job_needs_one(tmp_path, device, gpus):
    RunFolder(tmp_path).write_config(configure([*QUICK, f"device={device}"]).plain)
    threads, needed = launchers._needs([tmp_path])
    for name, key in (("submitit_slurm", "gpus_per_node"), ("ray", "ray.remote.num_gpus")):
        settings = OmegaConf.load(Path(__file__).parents[2] / f"conf/launcher/{name}.yaml")
        _, config = plugin_setting(
            tmp_path, {"launcher": OmegaConf.to_container(settings)}, threads=threads, gpus=needed
        )
        assert OmegaConf.select(config.hydra.launcher, key) == gpus
