"""What a plan takes as given: the present state, and the signals and weights of coming steps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from smarthome.agents.base import Problem, View
from smarthome.homes.appliances.base import Now, State
from smarthome.homes.appliances.trips import Trips, Visits
from smarthome.homes.clock import Clock, RunningClock
from smarthome.homes.episodes import Episodes
from smarthome.homes.grid import FeederReading
from smarthome.homes.home import Home
from smarthome.homes.settlement import mean_conditions
from smarthome.homes.simulator import Simulator
from smarthome.homes.tariffs.reading import Reading
from smarthome.schema import Array
from smarthome.weights.base import Situation


@dataclass(frozen=True, kw_only=True, eq=False)
class Outlook:
    """For a batch of homes, from `first_step` on. Signals are [steps, homes].

    is_whole: its steps are all that is scored, so nothing that falls due later counts.
    settlement: the conditions in which what is held at its end is valued; None if it is not.
    """

    home: Home
    first_step: int
    states: dict[str, State]
    signals: dict[str, Array]
    weights: Array  # [steps, homes, channels]
    weights_at_home: Array  # the same, given that somebody is in
    visits: dict[str, Visits]
    metered_kwh: Array | float = 0.0  # in the running contract
    meter: Reading | None = None
    feeder: FeederReading | None = None
    is_whole: bool = False
    settlement: Now | None = None

    @property
    def steps(self) -> int:
        return self.weights.shape[0]

    @property
    def homes(self) -> int:
        return self.weights.shape[1]

    @property
    def span(self) -> slice:
        """Its steps, counted from the episode's start."""
        return slice(self.first_step, self.first_step + self.steps)

    @property
    def hours(self) -> list[float]:
        return [self.home.clock.hour(self.first_step + ahead) for ahead in range(self.steps)]

    @property
    def every_step(self) -> Now:
        """Lets an appliance's own formulas work on the signals of all steps at once."""
        return Now(self.home.clock, self.first_step, self.hours[0], self.signals)

    def weight(self, owner: str, objective: str) -> Array:
        """[steps, homes]. A car's rewards come only in steps that it starts at home."""
        weights = self.weights_at_home if owner in self.visits else self.weights
        return weights[..., self.home.channel_index[owner, objective]]

    def of(self, home: int) -> "Outlook":
        """The same for one home of the batch."""

        def own(tree: Any) -> Any:
            if isinstance(tree, dict):
                return {key: own(branch) for key, branch in tree.items()}
            if isinstance(tree, tuple):
                return type(tree)(*map(own, tree))
            return tree[..., home : home + 1] if isinstance(tree, np.ndarray) else tree

        names = ("states", "signals", "visits", "metered_kwh", "meter", "feeder", "settlement")
        return replace(
            self,
            weights=self.weights[:, [home]],
            weights_at_home=self.weights_at_home[:, [home]],
            **{name: own(getattr(self, name)) for name in names},
        )

    def pieces(self) -> Iterator["Outlook"]:
        """The stretches between gaps in the data, which all start from the same states."""
        edges = (0, *gaps(self.home.clock), self.steps) if self.is_whole else (0, self.steps)
        for rows in (slice(*pair) for pair in pairwise(edges)):
            yield replace(
                self,
                first_step=self.first_step + rows.start,
                signals={name: values[rows] for name, values in self.signals.items()},
                weights=self.weights[rows],
                weights_at_home=self.weights_at_home[rows],
                visits={name: Visits(*(a[rows] for a in it)) for name, it in self.visits.items()},
            )


def gaps(clock: Clock) -> tuple[int, ...]:
    """The first step after each gap in the data."""
    return clock.piece_ends[:-1] if isinstance(clock, RunningClock) else ()


def whole(
    home: Home,
    starts: dict[str, State],
    signals: dict[str, Array],
    weights: Array,
    visits: dict[str, Visits],
    meter: Reading | None,
    feeder: FeederReading | None,
) -> Outlook:
    """Every step of the home's clock."""
    is_span = isinstance(home.clock, RunningClock) and home.clock.piece_ends
    return Outlook(
        home=home,
        first_step=0,
        states=starts,
        signals=signals,
        weights=weights,
        weights_at_home=weights,
        visits=visits,
        meter=meter,
        feeder=feeder,
        is_whole=True,
        settlement=mean_conditions(home.clock, signals) if is_span else None,
    )


def foreseen(problem: Problem, episodes: Episodes) -> Outlook:
    """Whole episodes, with their true prices and hidden draws."""
    simulator = Simulator(problem.home, episodes)
    home, meter = simulator.home, simulator.meter.reading if simulator.meter else None
    signals = {name: values[: home.clock.steps] for name, values in episodes.signals.items()}
    feeder = simulator.feeder.reading if simulator.feeder else None
    now, starts = simulator.now._replace(signals=signals), episodes.starts
    visits = {
        name: car.known_visits(
            starts[name]["present"], episodes.chances[name], now, gaps(home.clock)
        )
        for name, car in _cars(home).items()
    }
    weights = np.empty((home.clock.steps, len(episodes), len(home.channels)))
    prices = signals.get("price", [None] * len(weights))
    for step, away in enumerate(_known_absences(simulator, visits)):
        hour, metered = home.clock.hour(step), bool(home.contract_at[step])
        weights[step] = problem.schedule(
            Situation(hour, metered, away, prices[step], episodes.tastes.T)
        )
    return whole(home, episodes.starts, signals, weights, visits, meter, feeder)


def _known_absences(simulator: Simulator, visits: dict[str, Visits]) -> Iterator[Array | None]:
    """Whether nobody is in, at each step. Stepping is slow, and cars alone do not need it."""
    home = simulator.home
    showing = {n for n, it in home.appliances.items() if it.away(simulator.states[n]) is not None}
    if not showing:
        yield from [None] * home.clock.steps
    elif showing == visits.keys():
        yield from ~np.any([it.present for it in visits.values()], axis=0)
    else:
        while not simulator.done:
            yield simulator.away()
            simulator.step(np.zeros((simulator.homes, len(home.appliances)), dtype=int))


def expected(problem: Problem, view: View, homes: Array, most_steps: int) -> Outlook:
    """What a controller can expect in these homes of the batch, from what it may know."""
    home, first_step = problem.home.on(view.now.clock), view.now.step
    steps = min(
        most_steps,
        home.look_ahead_steps if home.clock.carries_over else home.clock.steps - first_step,
    )
    states = {
        name: {key: values[homes] for key, values in state.items()}
        for name, state in view.states.items()
    }
    signals = {name: values[:, homes] for name, values in view.forecast(steps).items()}
    now = view.now._replace(signals=signals)
    visits = {
        name: car.likely_visits(states[name]["present"], now, steps)
        for name, car in _cars(home).items()
    }

    def weights(away: bool | None) -> Array:
        tastes = view.situation.tastes[homes]
        nobody_in = None if away is None else np.full(len(homes), away)
        prices = signals.get("price", [None] * steps)
        situations = (
            Situation(home.clock.hour(step), bool(home.contract_at[step]), nobody_in, price, tastes)
            for step, price in enumerate(prices, first_step)
        )
        return np.array([np.broadcast_to(problem.schedule(s), tastes.shape) for s in situations])

    if view.situation.away is None:
        at_home = mean = weights(None)
    else:
        at_home, away_chance = weights(False), _away_chance(home, states, visits)
        mean = at_home + away_chance[..., None] * (weights(True) - at_home)
    return Outlook(
        home=home,
        first_step=first_step,
        states=states,
        signals=signals,
        weights=mean,
        weights_at_home=at_home,
        visits=visits,
        metered_kwh=view.metered_total_kwh[homes],
        meter=view.meter and Reading(*(values[..., homes] for values in view.meter)),
        feeder=view.feeder and FeederReading(*(values[homes] for values in view.feeder)),
        settlement=mean_conditions(home.clock, signals) if home.clock.carries_over else None,
    )


def _cars(home: Home) -> dict[str, Trips]:
    return {name: car for name, car in home.appliances.items() if isinstance(car, Trips)}


def _away_chance(home: Home, states: dict[str, State], visits: dict[str, Visits]) -> Array:
    """That nobody is in. An appliance other than a car is taken to show what it shows now."""
    chance = np.ones(1)
    for name, appliance in home.appliances.items():
        if name in visits:
            chance = chance * visits[name].away
        elif (away := appliance.away(states[name])) is not None:
            chance = chance * away
    return chance
