import numpy as np
import pytest

from smarthome.agents.learning.ppo.learner import PpoLearner
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.homes.episodes import TIMELINE_STEP
from smarthome.training.validation import set_aside

FLAT = ("env=examples/my_home.yaml", "env.clock.step_minutes=60")
SMALL_PPO = ("agent=ppo", "agent.homes=8", "train.episodes=32", "eval.episodes=2")
FEW_DAYS = ("prices.days=20", "weather.days=20", "eval.optimum=false")


def test_validation_days_are_training_days_that_no_window_touches():
    world = build_world(configure(FLAT))
    rest, span = set_aside(world.training)
    steps = span.signals[TIMELINE_STEP][: span.clock.steps]
    assert len(steps) == 24 * round(len(world.training.whole_days) / 7)
    assert np.isin(steps, world.training.signals[TIMELINE_STEP][:48]).all()
    assert not np.isin(steps, rest.signals[TIMELINE_STEP][:48]).any()
    assert rest.days == world.training.days - len(steps) // 24 - 1


def test_a_year_is_validated_in_three_seasons():
    rest, span = set_aside(build_world(configure(["env=family_home"])).training)
    steps = span.signals[TIMELINE_STEP][: span.clock.steps]
    assert np.unique(steps // 48 // 30).tolist() == [1, 4, 7]  # February, May and August
    assert not np.isin(steps, rest.signals[TIMELINE_STEP][:96]).any()


@pytest.fixture
def collapse(monkeypatch):
    """From the third round on, every appliance idles."""
    train_round = PpoLearner.train_round

    def collapsing(self, index, rounds):
        figures = train_round(self, index, rounds)
        if index >= 2:
            self.network.actor.biases[-1].detach()[..., 0] = 1e6
        return figures

    monkeypatch.setattr(PpoLearner, "train_round", collapsing)


def test_a_late_collapse_loses_nothing(collapse, tiny_run):
    run = tiny_run(*FLAT, *SMALL_PPO, *FEW_DAYS, "seeds=2")
    checks, kept = run.table("validation"), run.metrics["train"]["validation"]
    assert kept["return"] == pytest.approx(checks.groupby("seed")["return"].max().tolist())
    assert max(kept["kept_after_episodes"]) <= 16
    assert run.metrics["eval"]["return_mean"] > 1.5 * run.metrics["rule"]["return_mean"]


def test_the_closing_table_tells_of_a_learner_below_rule(collapse, tiny_run):
    run = tiny_run(*FLAT, *SMALL_PPO, *FEW_DAYS, "agent.keep=last")
    assert run.metrics["eval"]["return_mean"] < 2 * run.metrics["rule"]["return_mean"]
    last_row = run.table("summary").iloc[-1].tolist()
    assert last_row[:2] == ["Below rule on validation days", "1 of 1 seeds"]
