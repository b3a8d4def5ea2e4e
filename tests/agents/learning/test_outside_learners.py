"""Learners from outside: a `Trainer`, a `Learner` with torch's optimisers, and `agent=sb3`."""

import json
import runpy
import sys
from collections import deque, namedtuple
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import smarthome
from smarthome.agents.learning.base import Learner, as_floats, round_rng
from smarthome.agents.learning.snapshot import capture, pack, put_back, unpack
from smarthome.agents.learning.trainer import EachSeed
from smarthome.agents.session import Session
from smarthome.config.compose import configure
from smarthome.config.registries import AGENTS
from smarthome.config.world import build_world
from smarthome.training.loop import Training

EXAMPLE = Path(__file__).parents[3] / "examples" / "learner"
REINFORCE = ("--config-dir", str(EXAMPLE / "conf"), "agent=reinforce")
SHORT = ("env=heater", "seeds=2", "train.checkpoint_seconds=0")
SB3 = {
    "ppo": ("agent=sb3",),
    # A replay that has wrapped round, and targets whose updates do not fall on a round's end.
    "dqn": (
        "agent=sb3_dqn",
        "agent.options={buffer_size:150,target_update_interval:28,learning_starts:10}",
    ),
    "sac": ("agent=sb3_sac", "agent.batch_size=16"),
}


@pytest.fixture
def example(monkeypatch):
    """The example's names. What it registers is forgotten after the test."""
    monkeypatch.setattr(AGENTS, "_entries", dict(AGENTS._entries))
    monkeypatch.setattr(AGENTS, "registered", {})
    return runpy.run_path(str(EXAMPLE / "reinforce.py"), run_name="reinforce")


@pytest.fixture
def resumes_exactly(tiny_run, tmp_path, monkeypatch):
    def check(*overrides):
        whole, cut, save = tiny_run(*SHORT, *overrides), tmp_path / "run_1", Training.save

        def save_and_stop(training):
            save(training)
            if training.done == 2:
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Training, "save", save_and_stop)
            tiny_run(*SHORT, *overrides)
        resumed = smarthome.run([f"resume={cut}"], verbose=False)
        assert "Resuming after" in (cut / "run.log").read_text()
        assert resumed.table("training").equals(whole.table("training"))
        ours, theirs = (load_file(it.path / "policy.safetensors") for it in (resumed, whole))
        assert all(torch.equal(ours[name], theirs[name]) for name in theirs)
        return whole

    return check


@pytest.mark.parametrize(
    "optimiser",
    [
        torch.optim.Adam,
        torch.optim.NAdam,
        torch.optim.RMSprop,
        partial(torch.optim.SGD, momentum=0.9),
    ],
)
def test_a_trainer_resumes_exactly(example, resumes_exactly, optimiser):
    class Elaborate(example["Reinforce"]):
        episodes_per_round = 2

        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.optimiser = optimiser(self.policy.parameters(), 0.01)
            self.decay = torch.optim.lr_scheduler.StepLR(self.optimiser, 3, 0.5)
            self.recent = deque(maxlen=2)

        def train_round(self, rng, progress):
            self.recent.append(super().train_round(rng, progress)["return"])
            self.decay.step()
            return {"return": np.mean(self.recent)}

    AGENTS.register("reinforce", example["ReinforceSettings"], EachSeed(Elaborate))
    resumes_exactly(*REINFORCE, "train.episodes=10")


@pytest.mark.parametrize("lists_moments", [False, True])
def test_a_learner_with_torchs_adam_resumes_exactly(example, resumes_exactly, lists_moments):
    class Stacked(Learner):
        episodes_per_round = 1
        policy = AGENTS.builder("reinforce").policy

        def __init__(self, settings, problem, scenario, seeds, device):
            torch.manual_seed(0)
            start = example["Softmax"](settings, problem).state_dict()
            self.tensors = {k: torch.stack([v, v]).requires_grad_() for k, v in start.items()}
            self.adams = [torch.optim.Adam(self.tensors.values())]

        def train_round(self, round_index, rounds):
            target = round_rng(0, round_index).normal()
            self.adams[0].zero_grad()
            sum((it - target).square().sum() for it in self.tensors.values()).backward()
            self.adams[0].step()
            return {"return": np.zeros(2)}

        def networks(self):
            return self.tensors

        def state(self):
            moments = enumerate(self.adams[0].state.values() if lists_moments else ())
            return self.tensors | {f"{n}.{k}": v for n, own in moments for k, v in own.items()}

    AGENTS.register("reinforce", example["ReinforceSettings"], Stacked)
    resumes_exactly(*REINFORCE, "train.episodes=4")


def test_a_snapshot_survives_json():
    class Holder:
        def __init__(self, fill):
            self.rng, self.log_alpha = np.random.default_rng(fill), torch.tensor(1.0 * fill)
            self.data = {3: (fill, None, float("inf")), "rows": [np.full(2, fill), np.int8(fill)]}
            self.log_alpha.requires_grad_()
            self.replay = deque([namedtuple("Step", "reward")(fill)] * fill)
            self.mixed = (torch.nn.Linear(1, 1), fill)

    saved, fresh, tensors = Holder(1), Holder(0), {}
    saved.inner, fresh.inner, parameter = Holder(2), Holder(0), fresh.log_alpha
    text = json.dumps(pack(capture(saved, everything=True), tensors))
    put_back(fresh, unpack(json.loads(text), tensors, "cpu"))
    np.testing.assert_equal(fresh.data, saved.data)
    assert fresh.log_alpha is parameter and (parameter, fresh.inner.log_alpha) == (1, 2)
    assert (fresh.replay[0].reward, fresh.mixed[1]) == (1, 1)
    assert fresh.mixed[0].bias == saved.mixed[0].bias
    assert fresh.inner.rng.random() == saved.inner.rng.random()


def test_a_seed_learns_the_same_alone_and_among_others(example, tiny_run):
    together = tiny_run(*REINFORCE, *SHORT, "train.episodes=128").table("training")
    alone = tiny_run(*REINFORCE, "env=heater", "seed=1", "train.episodes=128").table("training")
    assert together["return"][2:].tolist() == alone["return"].tolist()
    assert together["return"][0] != together["return"][2]


def test_a_round_without_a_return_is_refused(example, tiny_run, monkeypatch):
    monkeypatch.setattr(example["Reinforce"], "train_round", lambda *_: {"loss": 1})
    with pytest.raises(smarthome.SmarthomeError, match=r"agent=reinforce: round 1 .*`return`"):
        tiny_run(*REINFORCE)


@pytest.mark.parametrize("algorithm", SB3)
def test_sb3_resumes_exactly_and_its_policy_needs_no_sb3(algorithm, resumes_exactly, monkeypatch):
    run = resumes_exactly(*SB3[algorithm], "agent.homes=2", "train.episodes=10")
    stamp = json.loads((run.path / "run.json").read_text())
    assert stamp["plugins"] == {"stable-baselines3": sys.modules["stable_baselines3"].__version__}
    monkeypatch.setitem(sys.modules, "stable_baselines3", None)
    monkeypatch.delitem(sys.modules, "smarthome.agents.learning.sb3.model")
    assert smarthome.load_policy(run).act([[18, 0, 0, 20]]).shape == (1, 1)


@pytest.mark.parametrize("algorithm", SB3)
def test_the_saved_policy_chooses_as_sb3_does(algorithm):
    config = configure([*SB3[algorithm], "agent.homes=2"])
    world, rng = build_world(config), np.random.default_rng(0)
    trainer = AGENTS.builder("sb3").trainer(config.agent, world.problem, world.training, "cpu")
    trainer.train_round(rng, 0)
    seen = Session(world.problem, world.training).reset(rng, 200)
    seen = as_floats(seen * rng.normal(1, 1, seen.shape))
    theirs = trainer.model.model.predict(trainer.policy.scale(seen).numpy(), deterministic=True)[0]
    ours = trainer.policy(seen, None, None).numpy()
    assert np.array_equal(ours, trainer.model.homes.session.actions.decode(theirs, 200))
    assert len(np.unique(ours, axis=0)) > 1


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("agent.options.tua=0.1", "not an option of PPO"),
        ("agent.options.n_epochs=0", "whole number"),
        ("agent.options.clip_range=-0.2", "must not be negative"),
        ("agent.options.tensorboard_log=somewhere", "agent.options"),
        ("agent.algorithm=a2c", "agent.algorithm"),
    ],
)
def test_bad_options_of_sb3_are_refused(tiny_run, option, cause):
    with pytest.raises(smarthome.SmarthomeError, match=cause):
        tiny_run("agent=sb3", option)


@pytest.mark.parametrize("algorithm", SB3)
def test_sb3_learns_to_beat_the_rule(lead_over_rule, algorithm):
    settings = f"agent.algorithm={algorithm}", "agent.discount=0.5", "agent.batch_size=64"
    assert lead_over_rule("agent=sb3", *settings, "train.episodes=600") > 0


def test_the_example_learns_to_beat_the_rule(example, lead_over_rule):
    assert lead_over_rule(*REINFORCE, "agent.discount=0.5", "train.episodes=4000") > 0
