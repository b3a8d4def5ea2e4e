import shutil

import pandas as pd
import pytest
import torch

import smarthome
from smarthome.agents.learning.ppo.learner import PpoLearner
from smarthome.config.saved import SavedRun
from smarthome.errors import SmarthomeError

PPO = ("agent=ppo", "agent.homes=4", "agent.twins=2")
LESSON = ("transfer=planner", "transfer.rounds=2", "transfer.days=2", "transfer.updates=5")


def networks(results):
    return SavedRun(results.path).trained.networks


def assert_same_networks(one, other):
    torch.testing.assert_close(networks(one), networks(other), rtol=0, atol=0)


@pytest.mark.parametrize("agent", [PPO, ("agent=madrl",), ("agent=centralized_dqn",)])
def test_a_transfer_copies_every_network_with_its_scaling(tiny_run, agent):
    source = tiny_run(*agent, "env=heater")
    warmer = "env.appliances.heater.setpoint_c=23"  # would scale the inputs differently
    start = ("transfer=run", f"transfer.path={source.path}", "train.episodes=0", "seed=5")
    assert_same_networks(tiny_run(*agent, "env=heater", warmer, *start), source)


def test_a_source_of_another_shape_is_refused_with_what_differs(tiny_run, tmp_path):
    source = tiny_run(*PPO, "env=heater")
    start = ("transfer=run", f"transfer.path={source.path}")
    for overrides, aspect in [
        ((*PPO, "env=heater_ev"), "appliances"),
        ((*PPO, "env=heater", "env.observation=full"), "observation"),
        ((*PPO, "env=heater", "agent.network.hidden=[8]"), "agent.network"),
        (("agent=madrl", "env=heater"), "agent"),
    ]:
        with pytest.raises(SmarthomeError, match=f"differs in {aspect}:"):
            tiny_run(*overrides, *start)
    narrow = tiny_run(*PPO, "env=heater", "agent.network.hidden=[8]")
    shutil.copy(narrow.path / "policy.safetensors", source.path)
    with pytest.raises(SmarthomeError, match="does not hold the networks"):
        tiny_run(*PPO, "env=heater", *start)


def test_nearest_picks_the_likest_whole_run_and_says_why(tiny_run, tmp_path):
    def heater(max_kw):
        return (*PPO, "env=heater", f"env.appliances.heater.max_kw={max_kw}")

    _, near, damaged = (tiny_run(*heater(max_kw)) for max_kw in (1, 3, 5))
    (damaged.path / "policy.safetensors").write_bytes(b"damaged")
    start = ("transfer=nearest", f"transfer.library={tmp_path}", "train.episodes=0")
    with pytest.raises(SmarthomeError, match=r"no trained run that fits.*differs in appliances"):
        tiny_run(*PPO, "env=heater_ev", *start)
    results = tiny_run(*heater(5), *start)
    assert_same_networks(results, near)
    assert results["train"]["transfer"]["distance"] == pytest.approx(2 / 4)
    assert "heater.max_kw (0.50)" in results["train"]["transfer"]["reason"]
    assert "is damaged" in results["train"]["transfer"]["reason"]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["agent=madrl", "transfer=planner"], "use agent=ppo"),
        (["agent=ppo", "transfer=nearest", "transfer.library=nowhere"], "not a folder"),
        (["agent=ppo", "task=transfer_study"], "needs a transfer"),
        (["task=transfer_study", "transfer=run", "transfer.path=nowhere"], "not a folder"),
    ],
)
def test_a_transfer_that_cannot_work_is_refused(tiny_run, overrides, message):
    with pytest.raises(SmarthomeError, match=message):
        tiny_run(*overrides)


def test_mpc_teaches_a_home_whose_time_runs_on(tiny_run):
    home = ("env=examples/my_home.yaml", "env.clock.step_minutes=60", "eval.optimum=false")
    lessons = ("transfer.rounds=3", "transfer.days=2", "transfer.updates=100")
    run = tiny_run(*home, "agent=ppo", "transfer=planner", *lessons, "train.episodes=0")
    regrets = run.metrics["train"]["transfer"]["regret_by_round"]
    assert 0 < regrets[-1] < regrets[0] / 2


def test_a_stopped_run_of_taught_ppo_resumes_exactly(tiny_run, tmp_path, monkeypatch):
    job = (*PPO, *LESSON, "env=heater", "seeds=2", "train.episodes=16", "agent.kl_penalty=0.2")
    whole, train_round = tiny_run(*job), PpoLearner.train_round

    def stopping(learner, index, rounds):
        if index == 2:
            raise RuntimeError("the power failed")
        return train_round(learner, index, rounds)

    with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="power"):
        patch.setattr(PpoLearner, "train_round", stopping)
        tiny_run(*job, "train.checkpoint_seconds=0")
    resumed = smarthome.run([f"resume={tmp_path / 'run_1'}"], verbose=False)
    assert "Resuming after 8 episodes" in (resumed.path / "run.log").read_text()
    assert_same_networks(resumed, whole)
    pd.testing.assert_frame_equal(resumed.table("training"), whole.table("training"))
