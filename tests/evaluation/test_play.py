from dataclasses import replace

import numpy as np
import pytest

from smarthome import SmarthomeError
from smarthome.agents.base import Agent, AgentSettings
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


@pytest.mark.parametrize("settings", [(5, 0), (-1, 0), (0.5, 0), (1,)])
def test_settings_that_do_not_exist_are_refused(world_of, settings):
    world = world_of()
    with pytest.raises(SmarthomeError, match="the agent must return integers"):
        play(Fixed(*settings), world.problem, world.held_out.spread(0, 2))
