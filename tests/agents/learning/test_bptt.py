"""The learner that back-propagates through a battery."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import yaml

import smarthome
from smarthome import SmarthomeError
from smarthome.agents.learning.bptt import inputs
from smarthome.agents.learning.bptt.learner import BpttTrainer
from smarthome.agents.learning.bptt.policy import BatteryPolicy
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.evaluation.play import play
from smarthome.homes.grid import FeederReading
from smarthome.homes.simulator import Simulator

DISTRICT = ["env=citylearn", "agent=bptt", "weather.days=12"]
BATTERY = {"kind": "battery", "capacity_kwh": 6, "start_kwh": 0, "charge_kw": 3, "discharge_kw": 3}


@pytest.fixture
def lone_home(tmp_path):
    """It draws 1 kW, at 10 cents until noon and 40 after."""
    appliances = {"load": {"kind": "fixed_load", "hourly_kw": [1] * 24}, "battery": BATTERY}
    home = {"appliances": appliances, "tariff": {"export_share": 0}}
    (tmp_path / "home.yaml").write_text(yaml.safe_dump(home))
    prices = ["prices=hourly", f"prices.cents_per_kwh={[10] * 12 + [40] * 12}"]
    return [f"env={tmp_path / 'home.yaml'}", "agent=bptt", *prices]


def trainer_of(*overrides):
    world = build_world(config := configure(list(overrides)))
    return BpttTrainer(config.agent, world.problem, world.training, "cpu"), world


def test_it_learns_to_buy_cheaply_for_the_dear_hours(lone_home, tiny_run):
    run = tiny_run(*lone_home, "train.episodes=3200", "agent.homes=32")
    best = 600 - (6 * 0.9 * 40 - 6 / 0.95 * 10)
    assert run["rule"]["cost_cents"] == pytest.approx(600)
    assert best - 10 < run["eval"]["cost_cents"] < (600 + best) / 2


def test_its_gradients_are_the_batterys(lone_home):
    trainer, _ = trainer_of(*lone_home)
    stored_kwh = torch.tensor([[2.0, 2.0, 5.5]], requires_grad=True)
    asked_kw = torch.tensor([[1.0, -1.0, 2.0]], requires_grad=True)  # the last one fills it
    after_kwh, kwh, _ = trainer._step(stored_kwh, asked_kw)
    by_charge, by_power = torch.autograd.grad(after_kwh.sum(), (stored_kwh, asked_kw), None, True)
    assert by_charge[0].tolist() == pytest.approx([1, 1, 0], abs=1e-4)
    assert by_power[0].tolist() == pytest.approx([0.95, 1 / 0.9, 0], abs=1e-4)
    drawn = torch.autograd.grad(kwh.sum(), stored_kwh)[0]
    assert drawn[0].tolist() == pytest.approx([0, 0, -1 / 0.95], abs=1e-4)


@pytest.mark.parametrize("billing", ["apart", "together"])
def test_it_trains_on_the_simulators_own_costs(billing):
    weighed = ["weights.objectives.carbon=2", "weights.objectives.ramping=0.5"]
    trainer, world = trainer_of(*DISTRICT, f"env.district.billing={billing}", *weighed)
    span, rng = world.training.spread(0, 2), np.random.default_rng(0)
    simulator, steps, before = Simulator(world.problem.home, span), [], []
    for _ in range(40):
        before.append(simulator.feeder.reading)
        steps.append(simulator.step(np.zeros((5, 1), int), rng.normal(0, 2, (5, 1))))
    weights = world.problem.schedule(None)

    def tensor(values):
        return torch.tensor(np.array(values)[:40, None])

    windows = trainer._logbook.draw(rng, 5)._replace(
        import_price=tensor(span.signals["import_cents_per_kwh"]),
        export_price=tensor(span.signals["export_cents_per_kwh"]),
        carbon_kg_per_kwh=tensor(span.signals["carbon_kg_per_kwh"]),
        weights=torch.tensor(weights),
    )
    reading = FeederReading._make(map(tensor, zip(*before, strict=True)))
    cents = trainer._costs(windows, tensor([it.net_kwh for it in steps]), reading, [0.0])
    assert cents[:, 0].numpy() == pytest.approx(np.array([-it.rewards @ weights for it in steps]))


@pytest.mark.parametrize("measured", [True, False])
def test_the_diary_reads_yesterdays_load_at_the_present_hour(measured):
    world = build_world(configure([*DISTRICT, f"env.load_is_measured={measured}"]))
    span = world.training.spread(0, 3)
    simulator, diary = Simulator(world.problem.home, span), inputs.Diary(world.problem, 5)
    for step in range(60):
        read = diary.read(simulator.now, lambda n, at=step: span.forecast(at, n), np.ones((5, 5)))
        simulator.step(np.zeros((5, 1), int))
    solar_kw = span.signals["solar_kw"]
    assert read.flows_kw[:, 1, inputs.LATEST] == pytest.approx(solar_kw[59 - (not measured)])
    assert read.flows_kw[:, 1, inputs.LOW - 1] == pytest.approx(solar_kw[59 - 24])


def test_the_order_of_a_districts_homes_does_not_matter():
    world = build_world(config := configure(DISTRICT))
    policy, span = BatteryPolicy(config.agent, world.problem), world.training.spread(0, 2)
    order = np.array([3, 0, 4, 1, 2])
    shuffled = replace(span.take(order), feeder_size=5)
    one, other = (play(policy, world.problem, it).asked_kw for it in (span, shuffled))
    assert one[:, order] == pytest.approx(other, abs=1e-4)


@pytest.mark.parametrize(
    ("overrides", "words"),
    [
        (["env=family_home"], "controls one battery"),
        (["env=citylearn", "env.tariff.peak_cents_per_kw=5"], "each step's own prices"),
    ],
)
def test_other_homes_are_refused(overrides, words):
    with pytest.raises(SmarthomeError, match=words):
        configure(["agent=bptt", *overrides])


def test_it_says_why_it_has_no_export(tiny_run, tmp_path):
    run = tiny_run(*DISTRICT, "agent.homes=5", "eval.episodes=1")
    with pytest.raises(SmarthomeError, match="not loaded or exported"):
        smarthome.run(["task=export", f"source={run.path}", f"hydra.run.dir={tmp_path / 'x'}"])
