"""Balances and bounds that hold for every registered kind, the example plug-in's included."""

import runpy
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
import pytest

from smarthome.agents.base import Action, Agent, AgentSettings, Problem
from smarthome.agents.planning.program.bound import perfect_foresight_returns
from smarthome.agents.planning.program.planner import plan_episode
from smarthome.agents.rule import Rule
from smarthome.config.registries import AGENTS, APPLIANCES
from smarthome.errors import SmarthomeError
from smarthome.evaluation.play import play, view_of
from smarthome.homes.appliances.base import Outcome, is_continuous
from smarthome.homes.appliances.battery import Battery
from smarthome.homes.appliances.converter import CURVES
from smarthome.homes.appliances.heater import Heater
from smarthome.homes.clock import Clock
from smarthome.homes.home import Home
from smarthome.homes.observation import Observer
from smarthome.homes.simulator import Simulator
from smarthome.scenarios.scenario import Scenario
from tests.agents.planning.program_helpers import EXACT
from tests.homes.examples import ONES, Reckless, random_case

PLUG_IN = Path(__file__).parents[2] / "examples" / "extension" / "pool_extension.py"
KINDS = [*APPLIANCES.names, "pool_pump"]
SHARING = [
    ("heat_pump", "heater"),
    ("heater", "air_conditioner"),
    ("cooler", "air_conditioner", "heat_pump"),
]
GROUPS = [(kind,) for kind in KINDS] + SHARING
ROUNDING = 1e-7
SPILLED_KWH = {"citylearn_battery": 1e-4}  # when full, it gives up what its capacity fades by


@pytest.fixture(scope="module", autouse=True)
def plug_in():
    with pytest.MonkeyPatch.context() as patch:
        for registry in (APPLIANCES, AGENTS):
            for name in ("_entries", "registered"):
                patch.setattr(registry, name, dict(getattr(registry, name)))
        runpy.run_path(str(PLUG_IN))
        yield


def moments(kind, seeds=6):
    """Each controlled device of such homes, in the states that reckless control leads to."""
    for seed in range(seeds):
        problem, episodes = random_case(seed, [kind])
        simulator, agent = Simulator(problem.home, episodes), Reckless(problem.home, seed)
        while not simulator.done:
            chance = {k: v[simulator.now.step] for k, v in episodes.chances.get(kind, {}).items()}
            if kind in simulator.states:
                yield simulator.home.appliances[kind], simulator.states[kind], simulator.now, chance
            simulator.step(*agent.act(view_of(simulator, problem)))


def every_action(appliance, state, now, chance):
    """Many powers or its legal settings, as [actions, homes], and their outcome."""
    if is_continuous(appliance):
        powers_kw = np.append(0, np.linspace(*appliance.power_limits_kw(), 15))[:, None] + np.zeros(
            3
        )
        return powers_kw, appliance.step_kw(state, powers_kw, now, chance)
    settings = np.arange(appliance.setting_count)[:, None] + np.zeros(3, int)
    if (legal := appliance.legal(state, now)) is not None:
        assert legal.any(1).all()
        settings = np.where(legal.T, settings, legal.argmax(1))
    return settings, appliance.step(state, settings, now, chance)


@pytest.mark.parametrize("kinds", GROUPS, ids="+".join)
def test_the_meter_balances_and_keeps_its_limits(kinds):
    for seed in range(6):
        problem, episodes = random_case(seed, kinds)
        home, tariff = problem.home, problem.home.tariff
        record, hours = play(Reckless(home, seed), problem, episodes), home.clock.step_hours
        passive_kw = sum(episodes.signals[f"{name}.kw"] for name in home.passives)
        drawn_kwh = record.kwh.sum(2) + hours * passive_kw[: home.clock.steps]
        assert record.net_kwh == pytest.approx(drawn_kwh + record.curtailed_kwh)
        assert record.net_kwh.max() <= (tariff.limit_kw or np.inf) * hours + ROUNDING
        assert record.net_kwh.min() >= -(tariff.export_limit_kw or np.inf) * hours - ROUNDING
        assert np.isfinite(record.rewards).all()


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_stores_more_than_it_draws_or_delivers_more_than_it_loses(kind):
    for appliance, state, now, chance in moments(kind):
        _, outcome = every_action(appliance, state, now, chance)
        kwh = outcome.kwh + np.zeros(3)
        held_kwh = appliance.held_kwh(outcome.state, now) + 0 * kwh
        gain_kwh = (held_kwh - held_kwh[0]) - (kwh - kwh[0])
        assert (gain_kwh <= SPILLED_KWH.get(kind, ROUNDING)).all()
        assert appliance.stores_energy or (kwh >= 0).all()


@pytest.mark.parametrize("kind", KINDS)
def test_powers_stay_within_the_request_and_stores_never_move_away_from_their_limits(kind):
    for appliance, state, now, chance in moments(kind):
        asked, outcome = every_action(appliance, state, now, chance)
        assert all(np.all(reward <= 0) for reward in outcome.rewards)
        if is_continuous(appliance):
            most_kwh = np.abs(asked) * now.clock.step_hours + SPILLED_KWH.get(kind, ROUNDING)
            assert (np.abs(outcome.kwh) <= most_kwh).all()
            assert appliance.drawn_kwh(state, asked, now, chance) == pytest.approx(outcome.kwh)
        for key, marks in appliance.guides().items():
            if key.endswith("_kwh"):
                low = np.minimum(getattr(appliance, "min_kwh", 0), state[key])
                low = low * (appliance.away(state) is None)  # a trip may take it all
                after = outcome.state[key]
                assert (after >= low - ROUNDING).all()
                assert (after <= np.maximum(max(marks), state[key]) + ROUNDING).all()


@pytest.mark.parametrize("kind", KINDS)
def test_a_table_of_steps_is_the_steps_taken_one_by_one(kind):
    for number, (appliance, state, now, chance) in enumerate(moments(kind, seeds=3)):
        before = {key: values.copy() for key, values in state.items()}
        asked, table = every_action(appliance, state, now, chance)
        step = appliance.step_kw if is_continuous(appliance) else appliance.step
        row = number % len(asked)
        one = step(state, asked[row], now, chance)
        assert one.state.keys() == state.keys()
        pairs = [(table.state[key], one.state[key]) for key in state]
        for all_rows, alone in [*pairs, (table.kwh, one.kwh), (table.rewards[0], one.rewards[0])]:
            assert np.allclose(np.broadcast_to(all_rows, (len(asked), 3))[row], alone)
        assert all(np.array_equal(before[key], state[key]) for key in state)


class Planned(Agent):
    def __init__(self, plan):
        self.plan = plan

    def act(self, view):
        rows = slice(view.now.step, view.now.step + 1)
        return Action(self.plan.settings[rows], self.plan.power_kw[rows])


def is_relaxed(appliance):
    keys = (*CURVES, "fades", "shares_inverter_with")
    return isinstance(appliance, Battery) and any(getattr(appliance, key) for key in keys)


@pytest.mark.parametrize("kinds", GROUPS, ids="+".join)
def test_a_plan_costs_what_its_equations_say_and_nothing_beats_their_bound(kinds):
    for seed in range(8 if kinds[0] in ("battery", "ev_charger", "heat_pump") else 2):
        problem, episode = random_case(seed, kinds, hours=10, homes=1)
        if not problem.home.appliances:
            return
        plan = plan_episode(problem, episode, replace(EXACT, gap=0.01, node_limit=50, pieces=10))
        agents = (Planned(plan), Rule(AgentSettings(), problem), Reckless(problem.home, seed))
        returns = [play(agent, problem, episode).returns[0] for agent in agents]
        assert max(returns) <= perfect_foresight_returns(problem, episode)[0] + 1e-4
        if not any(map(is_relaxed, problem.home.appliances.values())):
            assert -returns[0] == pytest.approx(plan.cost + plan.understated_cost, abs=1e-3)


@dataclass(frozen=True, kw_only=True)
class Draughty(Heater):
    def step(self, state, setting, now, chance):
        outcome = super().step(state, setting, now, chance)
        return Outcome({"indoor_c": outcome.state["indoor_c"] - 1}, outcome.kwh, outcome.rewards)


def test_a_subclass_with_its_own_step_keeps_its_room_and_gets_no_equations():
    problem, episodes = random_case(0, ["cooler"])
    own = Draughty(max_kw=2, heat_loss_kw_per_c=0.1, time_constant_hours=1e9)
    home = replace(problem.home, appliances={"cooler": own})
    problem = Problem(home=home, weights=problem.weights)
    starts = {"cooler": home.appliances["cooler"].start(np.random.default_rng(), 3, home.clock)[0]}
    episodes = replace(episodes, starts=starts)
    record = play(Rule(AgentSettings(), problem), problem, episodes)
    assert record.states["cooler"]["indoor_c"][:3, 0] == pytest.approx([20, 19, 18])
    with pytest.raises(SmarthomeError, match="Draughty cannot be planned"):
        perfect_foresight_returns(problem, episodes)
    with pytest.raises(SmarthomeError, match="step of its own, so it cannot share"):
        replace(home, appliances={"a": replace(own, zone="house"), "b": Heater(max_kw=1)})


def test_an_empty_subclass_keeps_the_sensors_and_the_equations():
    class Branded(Battery): ...

    problem, episodes = random_case(1, ["battery"], hours=6)
    home = replace(problem.home, observation=("appliances", "prospects"))
    branded = replace(home, appliances={"battery": Branded(**asdict(home.appliances["battery"]))})
    assert Observer(branded).names == Observer(home).names
    assert sum("prospects" in name for name in Observer(branded).names) == 12
    bounds = [
        perfect_foresight_returns(replace(problem, home=it), episodes) for it in (home, branded)
    ]
    assert bounds[0] == pytest.approx(bounds[1])


def test_the_rule_knows_what_a_subclass_really_draws():
    class WithFan(Heater):
        def step_kw(self, state, power_kw, now, chance):
            outcome = super().step_kw(state, power_kw, now, chance)
            return outcome._replace(kwh=outcome.kwh + 0.1)

    battery = Battery(capacity_kwh=500, start_kwh=500, charge_kw=9, discharge_kw=9)
    heater = WithFan(max_kw=4, heat_loss_kw_per_c=0.1, time_constant_hours=20)
    home = Home(name="fan", clock=Clock(), appliances={"a": heater, "b": battery}, priced=True)
    scenario = Scenario(home=home, hourly_price=(10,) * 24, outdoor_range_c=(0, 5))
    problem = Problem(home=home, weights=ONES)
    record = play(Rule(AgentSettings(), problem), problem, scenario.spread(0, 2))
    assert record.kwh[..., 0].min() > 1.5
    assert record.net_kwh == pytest.approx(0)
