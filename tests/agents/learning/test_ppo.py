import numpy as np
import pytest

from smarthome.agents.learning.base import Trained, round_rng, torch_threads
from smarthome.agents.learning.ppo.imitation import imitate
from smarthome.agents.learning.ppo.learner import PpoLearner
from smarthome.agents.learning.ppo.rollout import roll_out
from smarthome.agents.planning.mpc import Mpc
from smarthome.agents.planning.settings import MpcSettings
from smarthome.config.compose import configure
from smarthome.config.saved import policies
from smarthome.config.world import build_world
from smarthome.errors import SmarthomeError
from smarthome.evaluation.play import play
from smarthome.homes.simulator import Simulator

SMALL = ("agent.homes=8", "agent.twins=4")
COARSE_NREL = ("env=nrel_home", "env.clock.step_minutes=20", "prices.days=40", "weather.days=40")


@pytest.fixture(autouse=True)
def one_thread():
    with torch_threads(1):
        yield


class Setup:
    def __init__(self, *overrides):
        self.config = config = configure(["agent=ppo", *overrides])
        self.world = build_world(config)
        self.problem, self.episodes = self.world.problem, self.world.evaluation_episodes(config)
        self.learner = PpoLearner(
            config.agent, self.problem, self.world.training, config.seed_list, "cpu"
        )

    def train(self, rounds):
        return [self.learner.train_round(index, rounds) for index in range(rounds)]

    @property
    def policy(self):
        trained = Trained(self.config.seed_list, self.learner.networks(), 1.0)
        return policies(self.config, self.problem, trained)[self.config.seed]

    def mean_return(self, agent=None):
        return play(agent or self.policy, self.problem, self.episodes).returns.mean()


@pytest.mark.parametrize(
    "overrides",
    [
        ["env=heater"],
        ["env=heater_ev", "weights=random", "agent.network.preferences_input=true"],
        ["env=family_home", "agent.optimiser=adam"],  # SOAP's axes magnify rounding errors
        [*COARSE_NREL, "env.enforcement=strong", "agent.network.heads=joint"],
    ],
)
def test_a_seed_learns_the_same_alone_or_beside_others(overrides):
    alone, among = Setup(*overrides, *SMALL, "seed=1"), Setup(*overrides, *SMALL, "seeds=3")
    for own, all_three in zip(alone.train(2), among.train(2), strict=True):
        assert own["return"][0] == pytest.approx(all_three["return"][1], rel=1e-4)
        assert all_three["return"][0] != all_three["return"][1]


def test_it_learns_to_beat_the_rule_on_heater_ev():
    setup = Setup("env=heater_ev")
    assert setup.mean_return() < -1000
    setup.train(25)
    assert setup.mean_return() > -375  # the rule earns −393, and the optimum −344


def test_it_learns_nrel_home_and_the_planner_teaches_it_better():
    scratch = Setup(*COARSE_NREL)
    lessons = ("transfer.rounds=5", "transfer.days=24", "transfer.updates=150")
    taught = Setup(*COARSE_NREL, "transfer=planner", *lessons)
    scratch.train(20)
    regrets = imitate(taught.learner, taught.config.transfer)
    planned = scratch.mean_return(Mpc(MpcSettings(), scratch.problem))
    assert regrets[-1, 0] < regrets[0, 0] / 10
    assert 1.25 * planned < scratch.mean_return() < taught.mean_return()
    assert taught.mean_return() > 1.05 * planned


@pytest.mark.parametrize("heads", ["appliance", "joint"])
@pytest.mark.parametrize("enforcement", ["weak", "strong"])
def test_only_weak_enforcement_lets_the_policy_ask_for_illegal_settings(heads, enforcement):
    setup = Setup(*COARSE_NREL, f"env.enforcement={enforcement}", f"agent.network.heads={heads}")
    network, legal = setup.learner.network, []

    def note(simulator, _):
        legal.append(simulator.legal())

    rollout = roll_out(network, setup.problem, setup.episodes, [round_rng(0, 0)], None, note)
    asked = np.array([network.heads.settings(step) for step in rollout.actions.unbind(1)])
    assert (asked < setup.problem.home.setting_counts).all()
    all_legal = np.take_along_axis(np.array(legal), asked[..., None], -1).all()
    assert all_legal == (enforcement == "strong")


def test_a_strongly_enforced_policy_takes_the_only_legal_setting():
    setup = Setup(*COARSE_NREL, "env.enforcement=strong")
    seen = setup.problem.observer.observe(Simulator(setup.problem.home, setup.episodes))[:2]
    only = np.array([[1, 0, 1, 2], [0, 1, 0, 1]])
    chosen = setup.policy.decide(seen, only[..., None] == np.arange(3), np.ones((2, 8)))
    assert chosen.tolist() == only.tolist()


@pytest.mark.parametrize(("terminates", "looks_past_the_end"), [("true", False), ("false", True)])
def test_a_time_limit_is_not_an_end(terminates, looks_past_the_end):
    def loss_with_values_of(level):
        undiscounted = ("agent.discount=1", "agent.twins=1", "agent.learning_rate=1e-9")
        setup = Setup("env=heater", "agent.homes=4", f"env.terminates={terminates}", *undiscounted)
        setup.learner.network.critic.biases[-1].detach().fill_(level)
        return setup.train(1)[0]["loss"][0]

    # Raising every value changes no error, unless the last one is taken to be zero.
    unchanged = loss_with_values_of(50.0) == pytest.approx(loss_with_values_of(0.0), rel=1e-3)
    assert unchanged == looks_past_the_end


def test_the_preset_has_the_papers_shape():
    setup = Setup("agent=ppo_paper", "env=nrel_home", "env.observation=paper")
    shapes = [tuple(t.shape[2:]) for k, t in setup.learner.networks().items() if "weight" in k]
    assert shapes == [(77, 256), (256, 256), (256, 24), (77, 256), (256, 256), (256, 1)]
    assert setup.config.agent.learning_rate == 5e-6


def test_joint_actions_are_refused_where_they_are_too_many():
    with pytest.raises(SmarthomeError, match="heads=appliance"):
        configure(["agent=ppo_paper", "env=family_home", "env.appliances.car.settings=50"])
