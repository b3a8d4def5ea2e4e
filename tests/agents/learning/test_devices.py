"""With no GPU to hand, PyTorch's `meta` device still shows a tensor left on the wrong device."""

import pytest
import torch

from smarthome.agents.learning.ppo.imitation import imitate
from smarthome.config.compose import configure
from smarthome.config.registries import AGENTS
from smarthome.config.world import build_world

SHORT = ("env.clock.episode_hours=4", "env.clock.start_hour=16", "seeds=2")
SMALL = ("agent.homes=8", "agent.batch_size=8")


@pytest.mark.parametrize("enforcement", ["weak", "strong"])
@pytest.mark.parametrize("agent", ["madrl", "centralized_dqn", "adaptive_madrl", "ppo"])
def test_a_round_keeps_its_tensors_on_the_device(agent, enforcement, monkeypatch):
    # A meta tensor has no values, so what comes back from the device is zeros.
    monkeypatch.setattr(torch.Tensor, "cpu", lambda self: torch.zeros_like(self, device="cpu"))
    config = configure([f"agent={agent}", f"env.enforcement={enforcement}", *SHORT, *SMALL])
    world = build_world(config)
    learner = AGENTS.builder(agent)(config.agent, world.problem, world.training, [0, 1], "meta")
    assert learner.train_round(0, 2)["return"].shape == (2,)
    assert all(tensor.is_meta for tensor in learner.networks().values())


def test_imitation_keeps_its_tensors_on_the_device(monkeypatch):
    monkeypatch.setattr(torch.Tensor, "cpu", lambda self: torch.zeros_like(self, device="cpu"))
    index = torch.Tensor.__getitem__

    def as_on_a_gpu(self, key):  # meta alone lets a CPU tensor be indexed from the device
        keys = key if isinstance(key, tuple) else (key,)
        assert self.is_meta or not any(getattr(part, "is_meta", False) for part in keys)
        return index(self, key)

    monkeypatch.setattr(torch.Tensor, "__getitem__", as_on_a_gpu)
    lessons = [f"transfer.{key}=1" for key in ("rounds", "days", "updates")]
    config = configure(["agent=ppo_paper", "transfer=planner", *SHORT, *lessons])
    world = build_world(config)
    learner = AGENTS.builder("ppo")(config.agent, world.problem, world.training, [0, 1], "meta")
    assert imitate(learner, config.transfer).shape == (1, 2)
