"""`heads=kind`: weights that fit any home, and the homes that they are trained on."""

import numpy as np
import pytest
import torch

import smarthome
from smarthome.agents.learning.ppo.memory import SampleMemory
from smarthome.agents.learning.ppo.policy import actor_critic
from smarthome.agents.learning.stacked import StackedMlp
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.errors import SmarthomeError
from smarthome.homes.fleet import numbers
from smarthome.homes.simulator import Simulator
from smarthome.training.drawn_homes import DrawnHomes

FEW_DAYS = ("prices.days=12", "weather.days=12", "eval.optimum=false")
FLAT = ("env=examples/my_home.yaml", *FEW_DAYS)
TINY = ("agent.homes=4", "agent.drawn_homes=2", "train.episodes=16", "eval.episodes=1")
LESSONS = ("transfer.rounds=2", "transfer.days=1", "transfer.updates=2")


def world_of(*overrides):
    config = configure(["agent=one_policy", *overrides])
    return config, build_world(config)


def random_network(config, problem):
    network = actor_critic(config.agent, problem, 1, "cpu")
    for stack in (network.actor, network.critic):
        stack.initialise([0])
    network.facts["met"][:] = torch.tensor([-9, 9])
    return network


def outputs(network, world, stack):
    problem = world.problem
    simulator = Simulator(problem.home, world.training.draw(np.random.default_rng(0), 5))
    seen = torch.tensor(problem.observer.observe(simulator))[None]
    return network.outputs(getattr(network, stack), network.inputs(seen, None))


@pytest.mark.parametrize("stack", ["actor", "critic"])
def test_a_saved_policy_acts_in_a_new_home_as_it_would_have_in_training(stack):
    config, everything = world_of("env=any_home", *FEW_DAYS)
    trained = random_network(config, everything.problem)
    _, flat = world_of(*FLAT)  # other names, fewer kinds, no demand charge, and a contract
    loaded = actor_critic(config.agent, flat.problem, 1, "cpu")
    loaded.load(trained.by_seed())
    expected = outputs(trained.for_home(flat.problem), flat, stack)
    found = outputs(loaded, flat, stack)
    torch.testing.assert_close(found, expected)


def test_appliances_of_a_kind_share_a_network_and_tell_themselves_apart():
    config, world = world_of("env=family_home", *FEW_DAYS)
    network = random_network(config, world.problem)
    assert network.heads.members == [0, 1, 2, 2, 3, 4, 5]  # the dishwasher and the washer-dryer
    _, larger = world_of("env=family_home", *FEW_DAYS, "env.appliances.dishwasher.penalty=300")
    moved = outputs(network.for_home(larger.problem), world, "actor")
    changed = (moved != outputs(network.for_home(world.problem), world, "actor")).flatten(1).any(1)
    assert changed.tolist() == [False, False, True, False, False, False, False]


def test_a_parameter_is_held_to_the_range_that_training_met():
    def battery_of(kwh):
        return world_of("env=family_home", *FEW_DAYS, f"env.appliances.battery.capacity_kwh={kwh}")

    def inputs_at(kwh):
        problem = battery_of(kwh)[1].problem
        loaded = actor_critic(config.agent, problem, 1, "cpu")
        loaded.load(trained.by_seed())
        return loaded.inputs(torch.zeros(1, 1, len(problem.observer.names)), None)

    config, world = battery_of(10)
    trained = actor_critic(config.agent, world.problem, 1, "cpu")
    trained.for_home(battery_of(14)[1].problem)
    assert torch.equal(inputs_at(14), inputs_at(40)) and torch.equal(inputs_at(10), inputs_at(5))
    assert not torch.equal(inputs_at(12), inputs_at(14))


def test_an_appliance_with_prospects_reads_no_parameters():
    config, world = world_of("env=nrel_home")
    by_kind = actor_critic(config.agent, world.problem, 1, "cpu")
    by_appliance = actor_critic(configure(["agent=ppo"]).agent, world.problem, 1, "cpu")
    assert by_kind.heads.width == by_appliance.heads.width


@pytest.mark.parametrize(("outlook", "every"), [("false", 2), ("true", 1)])
def test_a_shorter_menu_takes_the_nearest_settings_or_the_same_weights(outlook, every):
    home = (*FLAT, f"env.outlook={outlook}")
    config, world = world_of(*home)
    trained = random_network(config, world.problem)
    _, coarse = world_of(*home, "env.appliances.heating.settings=3")
    loaded = actor_critic(config.agent, coarse.problem, 1, "cpu")
    loaded.load(trained.by_seed())
    assert loaded.actor.biases[-1][0].tolist() == trained.actor.biases[-1][0, :, ::every].tolist()


def test_a_list_of_parameters_gives_its_length_and_its_mean():
    found = numbers(configure(["env=family_home"]).home)
    assert found["washer_dryer.profile_kw"] == pytest.approx(4.5 / 4)
    assert found["washer_dryer.profile_kw.length"] == 4
    assert found["tariff.demand_charges.cents_per_kw"] == 600


def test_the_memory_keeps_each_networks_latest_samples():
    memory = SampleMemory(StackedMlp(2, 3, (1, 1)), capacity=3)
    memory.add([torch.tensor([[1.0, 2], [3, 4], [11, 12], [13, 14]])], members=[2, 2])
    memory.add([torch.tensor([[5.0], [15]])], members=[0])
    (batch,) = memory.batch(100, np.random.default_rng(0))
    assert [set(row) for row in batch.tolist()] == [{5}, {0}, {2, 3, 4}, {15}, {0}, {12, 13, 14}]


def test_drawn_homes_differ_in_appliances_tariffs_and_steps():
    draw, rng = (
        DrawnHomes(configure(["experiment=one_policy", *FEW_DAYS])),
        np.random.default_rng(0),
    )
    homes = [draw(rng)[0].home for _ in range(60)]
    assert len({tuple(home.appliances) for home in homes}) > 30
    assert {home.clock.step_minutes for home in homes} == {15, 30, 60}
    for fact in ("has_rates", "net_metering", "has_demand_charge"):
        assert {getattr(home.tariff, fact) for home in homes} == {True, False}
    assert max(sum(it.conditions_rooms for it in h.appliances.values()) for h in homes) == 1


def test_it_is_trained_once_and_then_runs_in_another_home(tiny_run):
    one = tiny_run("experiment=one_policy", *FEW_DAYS, *TINY, *LESSONS)
    source = ("agent=one_policy", "transfer=run", f"transfer.path={one.path}")
    used = tiny_run(*FLAT, *source, "train.episodes=0", "eval.episodes=1")
    assert used.metrics["train"]["episodes"] == 0
    assert smarthome.load_policy(used.path).appliances == ["heating", "hot_water", "dishwasher"]
    saved, copied = (smarthome.load_policy(run.path).policy.network.actor for run in (one, used))
    assert torch.equal(copied.weights[1], saved.weights[1][[6, 1, 2]])
    with pytest.raises(SmarthomeError, match=r"never met .*Load without the outlook"):
        tiny_run("env=nrel_home", *source, "train.episodes=0")


def test_a_kind_that_no_home_of_a_round_has_is_left_as_it_is():
    from smarthome.agents.learning.ppo.learner import PpoLearner

    config, everything = world_of("env=any_home", *FEW_DAYS, *TINY)
    learner = PpoLearner(config.agent, everything.problem, everything.training, [0], "cpu")
    _, flat = world_of(*FLAT)
    learner.draw_home = lambda rng: (flat.problem, flat.training)
    before = learner.networks()["policy.bias_2"].clone()
    learner.train_round(0, 1)
    moved = (learner.networks()["policy.bias_2"] != before)[0].flatten(1).any(1)
    assert moved.nonzero().ravel().tolist() == [1, 2, 6]  # tanks, machines, and heating heat pumps


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (["agent=ppo", "agent.drawn_homes=2"], "needs network.heads=kind"),
        (["experiment=one_policy", "env=nrel_home"], "needs env.carry_over"),
        (["agent=one_policy", "agent.network.preferences_input=true"], "needs heads=appliance"),
    ],
)
def test_what_cannot_work_is_refused(overrides, cause):
    with pytest.raises(SmarthomeError, match=cause):
        configure(overrides)
