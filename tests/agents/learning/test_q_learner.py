import numpy as np
import pytest
import torch

from smarthome.agents.learning.dqn import values as q_values
from smarthome.agents.learning.dqn.learner import QLearner
from smarthome.config.compose import configure
from smarthome.config.world import build_world

THESIS_AGENTS = ("madrl", "independent_dqn", "centralized_dqn")


def learner_for(*overrides):
    config = configure(overrides)
    world = build_world(config)
    return QLearner(config.agent, world.problem, world.training, config.seed_list, "cpu")


def test_values_are_scaled_to_the_unit_interval():
    values = torch.tensor([[2.0, 6.0, 3.0], [5.0, 5.0, 5.0]])
    assert q_values.scaled_to_unit(values, None).tolist() == [[0, 1, 0.25], [0, 0, 0]]
    blocked = torch.tensor([False, True, False])
    assert q_values.scaled_to_unit(values, blocked)[0].tolist() == [0, 0, 1]


def test_madrl_weighs_scaled_votes():
    network = learner_for().network
    values = torch.zeros(1, 6, 1, 5)
    values[0, 0, 0] = torch.tensor([0, 700, 1000, 0, 0])  # the heater's comfort advisor
    values[0, 1, 0] = torch.tensor([4, 3, 0, 0, 0])  # its energy advisor
    choices = [
        network.choose(values, torch.tensor([[[comfort, 1 - comfort, 0, 1, 1, 1]]]), None)[0, 0]
        for comfort in (0.9, 0.5, 0.1)
    ]
    assert [int(choice) for choice in choices] == [2, 1, 0]


@pytest.mark.parametrize(
    ("ties", "comfort", "weights", "blocked", "chosen"),
    [
        ("sum", 50, [1, 1, 0], [], 4),  # 50 of comfort outweighs 4 of energy,
        ("sum", 3, [1, 1, 0], [], 0),  # and 3 does not
        ("first", 50, [1, 1, 0], [], 0),
        ("sum", 50, [1, 1.0001, 0], [], 0),  # no tie
        ("sum", 50, [0.7, 0.1, 0.6], [], 4),  # in float32, 0.1 + 0.6 > 0.7
        ("sum", 50, [1, 1, 0], [4], 3),
        ("sum", 50, [0, 0, 0], [0], 1),
    ],
)
def test_a_tied_vote_goes_by_the_unscaled_sum(ties, comfort, weights, blocked, chosen):
    network = learner_for(f"agent.ties={ties}").network
    values = torch.zeros(1, 6, 1, 5)
    values[0, 0, 0] = torch.tensor([0, 0, 0, comfort / 2, comfort])
    values[0, 1:3, 0] = torch.tensor([4.0, 0, 0, 0, 0])  # the energy and contract advisors
    mask = torch.zeros(1, 2, 1, 5, dtype=torch.bool)
    mask[..., blocked] = True
    assert network.choose(values, torch.tensor([[weights * 2]]), mask)[0, 0] == chosen


@pytest.mark.parametrize(
    ("comfort", "energy", "chosen"),
    [
        ([0, 100, 90, 0, 0], [40, 0, 39, 0, 0], 2),  # no tie
        ([0, 100, 90, 0, 0], [400, 0, 4, 0, 0], 0),
        ([0, 100, 0, 0, 0], [4, 0, 0, 0, 0], 1),
        ([50, 75, 100, 0, 0], [4, 3, 0, 0, 0], 0),  # partial votes that happen to be level
    ],
)
def test_only_all_or_nothing_votes_tie(comfort, energy, chosen):
    values = torch.zeros(1, 6, 2, 5)
    values[0, :2, 0] = torch.tensor([comfort, energy])  # the second state ties everywhere
    assert learner_for().network.choose(values, torch.ones(1, 2, 6), None)[0, 0, 0] == chosen


@pytest.mark.parametrize(
    ("agent", "networks", "actions"),
    [("madrl", 6, 5), ("independent_dqn", 2, 5), ("centralized_dqn", 1, 25)],
)
def test_sizes_are_read_from_the_home(agent, networks, actions):
    shapes = [tuple(w.shape) for w in learner_for(f"agent={agent}").network.online.weights]
    sizes = [(12, 16), (16, 16), (16, 16), (16, actions)]
    assert shapes == [(networks, *size) for size in sizes]


@pytest.mark.parametrize(
    ("agent", "rewards"),
    [
        ("madrl", [1, 2, 3, 4, 5, 6]),
        ("independent_dqn", [0.5 * 6, 2 * 15]),
        ("centralized_dqn", [0.5 * 6 + 2 * 15]),
    ],
)
def test_each_advisor_learns_its_reward_plus_the_double_dqn_value(agent, rewards):
    learner = learner_for(f"agent={agent}")
    online, target = learner.network.online, learner.target
    online.flat.zero_()
    target.flat.zero_()
    online.biases[-1][..., 3] = 1  # the online network prefers action 3,
    target.biases[-1][..., 3] = 10  # which the target values at 10,
    target.biases[-1][..., 4] = 99  # although its own best is 4
    batch = learner.replay.sample(torch.zeros(32, dtype=torch.long))
    batch.claims[:] = torch.arange(1.0, 7)
    batch.weights[:] = torch.tensor([0.5, 0.5, 0.5, 2, 2, 2])
    batch.discount[:] = 0.9
    errors = learner.learn(batch, 1)
    assert errors[0, :, 0, 0].tolist() == pytest.approx([-(reward + 9) for reward in rewards])


@pytest.mark.parametrize(("home", "last"), [("heater_ev", 1), ("nrel_home", 0)])
def test_only_a_true_end_stops_bootstrapping(home, last):
    learner = learner_for(f"env={home}", "agent.discount=0.5", "agent.homes=1", "agent.twins=1")
    learner.train_round(0, 1)
    steps = learner.problem.home.clock.steps
    batch = learner.replay.sample(
        torch.tensor([steps - 2, steps - 1]).repeat(learner.settings.batch_size // 2)
    )
    assert batch.discount[0, :2, 0].tolist() == [0.5, 0.5 * last]


def test_exploration_decays_at_each_step():
    learner = learner_for()
    assert learner.train_round(0, 99)["epsilon"] == pytest.approx([0.995**71])
    assert learner.train_round(1, 99)["epsilon"] == pytest.approx([0.995**143])


def test_strong_enforcement_never_explores_an_illegal_setting(monkeypatch):
    from smarthome.homes.simulator import Simulator

    step, corrections = Simulator.step, []

    def watched(simulator, requested):
        transition = step(simulator, requested)
        corrections.append((np.transpose(transition.settings) != requested).sum())
        return transition

    monkeypatch.setattr(Simulator, "step", watched)
    for agent in THESIS_AGENTS:
        learner_for(f"agent={agent}", "env=nrel_home", "env.enforcement=strong").train_round(0, 9)
    assert sum(corrections) == 0
    learner_for("env=nrel_home").train_round(0, 9)
    assert sum(corrections) > 0


@pytest.mark.parametrize("form", ["per_action", "state_action"])
def test_a_seed_trains_as_it_would_alone(form):
    shape = f"agent.network.form={form}"
    alone, among = learner_for("seed=1", shape), learner_for("seeds=3", shape)
    returns = [learner.train_round(0, 1)["return"] for learner in (alone, among)]
    assert returns[1][1] == pytest.approx(returns[0][0])
    assert len(set(returns[1])) == 3
    for name, tensor in among.networks().items():
        torch.testing.assert_close(tensor[1], alone.networks()[name][0], atol=1e-4, rtol=0)


@pytest.mark.parametrize("agent", THESIS_AGENTS)
def test_it_learns_to_beat_the_rule(lead_over_rule, agent):
    quick = [
        *("network.scale_inputs=true", "network.hidden=[32,32]", "learning_rate=0.003"),
        *("discount=0.5", "target_every_steps=1", "target_smoothing=0.02", "epsilon.end=0.1"),
    ]
    settings = (f"agent.{setting}" for setting in quick)
    assert lead_over_rule(f"agent={agent}", "seeds=3", "train.episodes=200", *settings) > 0
