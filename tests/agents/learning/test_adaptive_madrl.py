"""The parts that `adaptive_madrl` adds to the Q-learner."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from smarthome.agents.learning.dqn import values as q_values
from smarthome.agents.learning.dqn.learner import QLearner
from smarthome.agents.learning.dqn.round import Round, learning_rate, step_discounts, undisturbed
from smarthome.agents.learning.optimisers import Adam, Soap
from smarthome.agents.learning.stacked import StackedMlp
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.errors import SmarthomeError
from smarthome.evaluation.play import play
from smarthome.homes.appliances.ev_charger import EvCharger
from smarthome.weights.given import Given, under_each

SMALL = (
    *("agent=adaptive_madrl", "agent.homes=8", "agent.batch_size=16", "agent.replay_size=512"),
    *("agent.network.hidden=[8]", "agent.updates_per_step=1"),
)


def learner_for(*overrides, seeds=(0,)):
    config = configure([*SMALL, *overrides])
    world = build_world(config)
    return QLearner(config.agent, world.problem, world.training, seeds, "cpu")


def test_twins_lose_a_share_of_their_common_error():
    errors = torch.tensor([10.0, 12.0, 1.0, 99.0]).view(1, 1, 4, 1)
    counts = torch.tensor([1.0, 1.0, 1.0, 0.0]).view(1, 1, 4, 1)
    left = q_values.less_common_part(errors, counts, twins=2, share=0.5)
    assert left.flatten().tolist() == [4.5, 6.5, 0.5, 0.0]


def test_what_all_twins_earn_alike_is_not_learned():
    rewards = torch.tensor([10.0, 12.0, -5.0, -5.0]).view(1, 1, 4, 1)
    assert q_values.centred(rewards, twins=2).flatten().tolist() == [-1, 1, 0, 0]

    def moved_by_a_common_reward(*overrides):
        learner = learner_for("weights=constant", "agent.variety=null", *overrides)
        learner.train_round(0, 1)
        batch = learner.replay.sample(torch.arange(16))
        before = learner._targets(batch)
        batch.claims.add_(100)
        return float((learner._targets(batch) - before).abs().max())

    assert moved_by_a_common_reward() < 1e-5 < 0.5 < moved_by_a_common_reward("agent.twins=1")


def test_twins_share_an_episode_and_a_batch():
    learner = learner_for("agent.twins=4", seeds=(0, 1))
    plan = Round(learner.settings, learner.scenario, learner.seeds, 0, actors=2)
    outdoor_c = plan.episodes.signals["outdoor_c"][0].reshape(4, 4)
    assert np.ptp(outdoor_c, axis=1).max() == 0
    assert len(set(outdoor_c[:, 0])) == 4
    rows = learner.replay.picks(plan.replay_shares, plan.steps, twins=4).numpy().reshape(-1, 4)
    assert (rows - rows[:, :1] == np.arange(4)).all()
    assert not (rows[:, 0] % 4).any()


def test_only_anothers_exploration_in_a_contract_is_skipped():
    explores = np.broadcast_to([[True, False]], (72, 1, 2))
    skipped = ~undisturbed(explores, configure([]).home)
    assert not skipped[..., 0].any()
    assert np.flatnonzero(skipped[..., 1]).tolist() == [17, 18, 19, 41, 42, 43, 65, 66, 67]


def test_discounts_and_learning_rates():
    config = configure([*SMALL, "agent.discount=0.9", "agent.day_end_discount=0.5"])
    expected = ([0.9] * 23 + [0.45]) * 3
    assert step_discounts(config.agent, config.home) == pytest.approx(expected)
    falling = replace(config.agent, learning_rate=0.1, final_learning_rate_share=0.2)
    assert learning_rate(falling, np.array([0, 0.5, 1])) == pytest.approx([0.1, 0.06, 0.02])


@pytest.mark.parametrize("home", ["heater_ev", "family_home"])
@pytest.mark.parametrize("trunks", ["trunk_for_each=appliance", "trunk_for_each=home"])
def test_the_written_gradient_is_autograds(home, trunks, monkeypatch):
    monkeypatch.setattr(EvCharger, "objectives", ("comfort", "wear"))  # for uneven trunks
    plain = ["agent.twins=1", "agent.error_limit=0.1", "agent.summed_error_share=0.7"]
    learner = learner_for(
        f"env={home}", "weights=random", f"agent.network.{trunks}", *plain, seeds=(0, 1)
    )
    network, generator = learner.network, torch.Generator().manual_seed(0)
    given = network.encoder.inputs(torch.rand(2, 6, network.encoder.width, generator=generator))
    actions = torch.randint(2, (2, network.count, 6, 1), generator=generator)
    targets = 0.2 * torch.randn(actions.shape, generator=generator)
    written = network.online.zeros_like()
    network.fit(given, actions, targets, written)

    online = network.online
    online.weights = [weight.clone().requires_grad_() for weight in online.weights]
    errors = network.values(online, given).gather(-1, actions) - targets

    def huber(x):
        return torch.nn.functional.huber_loss(x, 0 * x.detach(), reduction="sum", delta=0.1)

    ((0.3 * huber(errors) + 0.7 * huber(network.sum_by_actor(errors))) / 6).backward()
    for weight, ours in zip(online.weights, written.weights, strict=True):
        torch.testing.assert_close(ours, weight.grad)


def test_soap_fits_the_weak_direction_that_adam_misses():
    generator = torch.Generator().manual_seed(0)
    common, apart = torch.randn(2, 1, 64, 1, generator=generator)
    inputs = torch.cat([common + 0.01 * apart, common - 0.01 * apart], -1)
    misses = {}
    for kind in (Adam, Soap):
        line = StackedMlp(1, 1, (2, 1))
        optimiser = kind(line)
        for number in range(1, 301):
            kept = []
            errors = line.forward(inputs, kept) - (common + 0.02 * apart)
            line.backward(kept, errors / 64, optimiser.gradient)
            optimiser.step(number, 0.03 * (1 - number / 300))
        misses[kind] = (line.weights[0].flatten() - torch.tensor([1.5, -0.5])).abs().max()
    assert misses[Soap] < 0.05
    assert misses[Adam] > 0.1


def test_the_network_grows_in_step_with_the_appliances():
    def parameters(count):
        heater = "{kind:heater,max_kw:5,heat_loss_kw_per_c:0.1,time_constant_hours:25}"
        added = [f"env.appliances.room{index}={heater}" for index in range(count - 1)]
        return learner_for("env=heater", "env.appliances.heater.settings=5", *added)

    sizes = [len(parameters(count).network.online.flat) for count in (1, 2, 8)]
    assert sizes == [sizes[0], 2 * sizes[0], 8 * sizes[0]]


def test_an_advisor_is_blind_to_what_it_may_not_see():
    sees = "agent.sees={ev.comfort:[ev.soc_kwh,hour]}"
    learner = learner_for("agent.network.shared_trunk=false", sees)
    network, features = learner.network, learner.problem.observer.names
    observation = torch.full((1, 1 + len(features), len(features)), 3.0)
    observation[0, 1:] += torch.eye(len(features))
    weights = torch.ones(1, len(observation[0]), 6 * len(network.layout.foresight.names))
    inputs = network.encoder.inputs(network.encoder.columns(observation, weights))
    values = network.values(network.online, inputs)[0]
    reacts = (values[:, 1:] - values[:, :1]).abs().amax(-1) > 1e-6
    seen = dict(zip(network.advisors.names, reacts.numpy(), strict=True))
    assert np.array(features)[seen["ev.comfort"]].tolist() == ["ev.soc_kwh", "hour"]
    assert seen["ev.energy"].all()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("agent.sees={heatr:[hour]}", "Did you mean 'heater'"),
        ("agent.sees={heater:[indoor]}", "Did you mean 'heater.indoor_c'"),
        ("agent.sees={heater:[]}", "nothing to see"),
        ("agent.sees={heater.energy:[hour]}", "shares a network"),
        ("agent.homes=6", "multiples of twins"),
        ("agent.variety.own=0.95", "add up to 1 or less"),
        ("agent.network.preferences_input=false", "foresight_hours needs"),
    ],
)
def test_bad_settings_are_refused_before_any_work(override, message):
    with pytest.raises(SmarthomeError, match=message):
        configure([*SMALL, override])


def test_a_trunk_reads_its_own_appliance_and_the_home():
    config = configure(SMALL)
    heater = config.agent.layout(config.home).inputs["heater"]
    assert {"heater.indoor_c", "outdoor_c", "ev.present", "contract.total_kwh"} <= {*heater}
    assert not [name for name in heater if name.startswith(("ev:", "ev.soc"))]


def test_a_resumed_learner_ends_where_an_unbroken_one_does():
    whole, resumed = learner_for(), learner_for()
    whole.train_round(0, 2)
    for name, tensor in resumed.state().items():
        tensor.copy_(whole.state()[name])
    for learner in (whole, resumed):
        learner.train_round(1, 2)
    assert torch.equal(whole.network.online.flat, resumed.network.online.flat)


@pytest.mark.parametrize(
    "overrides",
    [
        ("env=nrel_home", "env.enforcement=strong"),
        ("env=family_home",),
        ("weights=time_of_use", "prices=synthetic", "agent.advisors=appliance"),
    ],
)
def test_it_trains_on_the_other_homes(overrides):
    learner = learner_for(*overrides)
    before = learner.network.online.flat.clone()
    assert np.isfinite(learner.train_round(0, 1)["loss"]).all()
    assert 0 < (learner.network.online.flat - before).abs().max() < 1


def test_one_training_serves_opposite_preferences():
    config = configure(["agent=adaptive_madrl", "env=heater", "env.appliances.heater.settings=5"])
    world = build_world(config)
    learner = QLearner(config.agent, world.problem, world.training, (0,), "cpu")
    for index in range(300):
        learner.train_round(index, 300)
    problem = replace(learner.problem, weights=Given())
    policy = learner.policy(learner.settings, problem, learner.networks())
    preferences = np.array([[1.0, 0.0], [0.0, 1.0], [1.0, 0.0]]) * [[1], [1], [1000]]
    record = play(policy, problem, under_each(preferences, learner.scenario.spread(1, 20)))
    warm, thrifty, scaled = np.split(record.settings, 3, axis=1)
    # A setting moves the room by 0.6 °C, and an unheated one ends about 6 °C too cold.
    assert np.abs(record.states["heater"]["indoor_c"][6:, :20] - 20).mean() < 0.5
    assert thrifty.mean() < 0.2 * warm.mean()
    assert (scaled == warm).mean() > 0.99
