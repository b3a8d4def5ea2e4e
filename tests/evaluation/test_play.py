from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from smarthome import SmarthomeError
from smarthome.agents.base import Action, Agent, AgentSettings
from smarthome.agents.random import Random
from smarthome.agents.rule import Rule
from smarthome.evaluation.play import play
from smarthome.evaluation.tables import score


class Fixed(Agent):
    def __init__(self, *settings):
        self.settings, self.seen = settings, []

    def act(self, view):
        known = [
            view.observation,
            view.weights,
            *view.forecast().values(),
            *view.now.signals.values(),
        ]
        self.seen.append(np.concatenate([np.ravel(part) for part in known]))
        return np.tile(self.settings, (len(view.observation), 1))


def test_an_agent_sees_nothing_of_the_unknown_future(world_of, price_file):
    world = world_of(*price_file())
    episodes = world.held_out.spread(0, 1)
    price = episodes.signals["price"].copy()
    price[17:] += 50
    car = episodes.chances["ev"] | {"arrival_kwh": episodes.chances["ev"]["arrival_kwh"] + 1}
    other = replace(
        episodes,
        signals=episodes.signals | {"price": price},
        chances=episodes.chances | {"ev": car},
    )
    agents = Fixed(1, 1), Fixed(1, 1)
    for agent, future in zip(agents, (episodes, other), strict=True):
        play(agent, world.problem, future)
    same = [np.array_equal(*pair) for pair in zip(agents[0].seen, agents[1].seen, strict=True)]
    assert same.index(False) == 6  # when step 17 enters the 12 known prices


def test_each_step_is_billed_at_its_own_price(world_of, price_file):
    world = world_of("env=heater", *price_file(days=4))
    result = score(Fixed(10), world.problem, world.held_out.spread(0, 1))
    assert result.episodes["kwh"][0] == pytest.approx(24)
    assert result.episodes["cost_cents"][0] == pytest.approx(24 * 4 + sum(range(24)) / 100)
    step = result.trajectories.iloc[7]
    assert (step["time_utc"], step["price_cents_per_kwh"]) == ("2023-01-04T12:00Z", 4.07)


def test_batches_do_not_change_the_score(world_of):
    world = world_of()
    episodes, agent = world.held_out.spread(0, 7), Rule(AgentSettings(), world.problem)
    whole = score(agent, world.problem, episodes, 5)
    agent.most_homes = 3
    split = score(agent, world.problem, episodes, 5)
    assert split.episodes.to_numpy() == pytest.approx(whole.episodes.to_numpy())
    assert split.trajectories.equals(whole.trajectories)
    assert len(whole.trajectories) == 5 * 72


class Faulty(Agent):
    """Idle until step 3, where it returns what it was given."""

    def __init__(self, action):
        self.action = action

    def act(self, view):
        return self.action if view.now.step == 3 else np.zeros(view.legal.shape[:2], dtype=int)


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ([[5, 0]], "5 for heater, whose settings are 0 to 4"),
        ([[0, -1]], "-1 for ev"),
        ([[0, np.nan]], "nan for ev"),
        ([[0.5, 0]], "float64 values, but settings are integers"),
        ([1, 1], r"shape \(2,\), but settings are numbers of shape \(1, 2\)"),
        (None, "a NoneType"),
        ([[1], [1, 2]], "a list"),
        ([["on", "off"]], "a list"),
        (Action([[0, 0]], [[1.0, np.nan]]), "1.0 kW for heater, which takes only its settings"),
        (Action([[0, 0]], [1.0]), r"shape \(1,\), but powers"),
    ],
)
def test_a_bad_action_is_refused_with_the_agent_and_the_step(world_of, action, cause):
    world = world_of()
    with pytest.raises(SmarthomeError, match=f"at step 3, Faulty.act returned {cause}"):
        play(Faulty(action), world.problem, world.held_out.spread(0, 1))


def test_a_run_names_the_agent_that_acted_badly(tiny_run, monkeypatch):
    monkeypatch.setattr(Random, "act", lambda self, view: None)
    with pytest.raises(SmarthomeError, match="agent=random: at step 0"):
        tiny_run("agent=random")


def arrays_in(value):
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, Mapping | tuple):
        for part in value.values() if isinstance(value, Mapping) else value:
            yield from arrays_in(part)


class Vandal(Rule):
    """Acts as the rule does, and then overwrites all that it was shown."""

    observes = True

    def act(self, view):
        action = super().act(view)
        for array in arrays_in((vars(view), view.forecast(), view.forecast(4, 2))):
            with suppress(ValueError):  # read-only
                array[...] = 7
        for mapping in (*view.states.values(), view.states, view.now.signals):
            mapping.clear()
        return action


@pytest.mark.parametrize("knows_the_future", [False, True])
@pytest.mark.parametrize(
    "overrides",
    [
        ("weights=random", "prices=synthetic"),
        ("env=nrel_home",),
        ("env=family_home", "env.tariff.peak_cents_per_kw=50"),
    ],
)
def test_an_agent_cannot_alter_its_episodes(world_of, overrides, knows_the_future):
    world = world_of(*overrides)
    episodes = world.held_out.spread(0, 1).take(np.array([0]))  # which makes writable copies
    rule, vandal = (kind(AgentSettings(), world.problem) for kind in (Rule, Vandal))
    rule.knows_the_future = vandal.knows_the_future = knows_the_future
    before, during, after = (play(it, world.problem, episodes) for it in (rule, vandal, rule))
    assert before.returns == during.returns == after.returns
    assert np.array_equal(before.cost_cents, during.cost_cents)
