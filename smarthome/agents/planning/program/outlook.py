"""What a plan takes as given: the present state, and the signals and weights of coming steps."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from smarthome.agents.base import Problem, View
from smarthome.homes.appliances.base import Chance, Now, State
from smarthome.homes.appliances.ev_charger import EvCharger, TruncatedNormal
from smarthome.homes.clock import Clock, RunningClock
from smarthome.homes.episodes import Episodes
from smarthome.homes.home import Home
from smarthome.homes.settlement import mean_conditions
from smarthome.homes.simulator import Simulator
from smarthome.homes.tariffs.reading import Reading
from smarthome.schema import Array
from smarthome.weights.base import Situation

# A plan counts on a car only once it is this likely to be back; its arrival prompts a new plan.
SURE_OF_ARRIVAL = 0.9


class Visits(NamedTuple):
    """A car's comings and goings, as [steps, homes]."""

    present: Array  # the chance that it can charge in the step
    leaves: Array  # the chance that it leaves in the step
    arrives: Array  # whether it comes home in the step
    arrival_kwh: Array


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

        names = ("states", "signals", "visits", "metered_kwh", "meter", "settlement")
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
        is_whole=True,
        settlement=mean_conditions(home.clock, signals) if is_span else None,
    )


def foreseen(problem: Problem, episodes: Episodes) -> Outlook:
    """Whole episodes, with their true prices and hidden draws."""
    simulator = Simulator(problem.home, episodes)
    home, meter = simulator.home, simulator.meter.reading if simulator.meter else None
    signals = {name: values[: home.clock.steps] for name, values in episodes.signals.items()}
    visits = {
        name: _known_visits(episodes.starts[name], episodes.chances[name], home.clock)
        for name in _cars(home)
    }
    weights = np.empty((home.clock.steps, len(episodes), len(home.channels)))
    prices = signals.get("price", [None] * len(weights))
    for step, away in enumerate(_known_absences(simulator, visits)):
        hour, metered = home.clock.hour(step), bool(home.contract_at[step])
        weights[step] = problem.schedule(
            Situation(hour, metered, away, prices[step], episodes.tastes.T)
        )
    return whole(home, episodes.starts, signals, weights, visits, meter)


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
    probabilities = {
        name: _probabilities(car, states[name]["present"], home.clock, first_step, steps)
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
        at_home, away_chance = weights(False), _away_chance(home, states, probabilities)
        mean = at_home + away_chance[..., None] * (weights(True) - at_home)
    return Outlook(
        home=home,
        first_step=first_step,
        states=states,
        signals=signals,
        weights=mean,
        weights_at_home=at_home,
        visits={
            name: _likely_visits(car, probabilities[name]) for name, car in _cars(home).items()
        },
        metered_kwh=view.metered_total_kwh[homes],
        meter=view.meter and Reading(*(values[..., homes] for values in view.meter)),
        settlement=mean_conditions(home.clock, signals) if home.clock.carries_over else None,
    )


class _Presence(NamedTuple):
    """The two ways in which a car can be at home, as chances [steps + 1, homes]."""

    not_yet_left: Array
    back: Array


def _cars(home: Home) -> dict[str, EvCharger]:
    return {name: car for name, car in home.appliances.items() if isinstance(car, EvCharger)}


def _probabilities(
    car: EvCharger, present: Array, clock: Clock, first_step: int, steps: int
) -> _Presence:
    """Today's chances are conditional on where the car is now."""
    elapsed = clock.hours_since_first_midnight(first_step + np.arange(steps + 1))
    day, hour = np.divmod(elapsed[:, None], 24)
    today = day == day[0]

    def still_to_come(time: TruncatedNormal) -> Array:
        chance = 1 - time.cdf(hour)
        given_now = chance / chance[0] if chance[0] > 0 else hour == hour[0]
        return np.where(today, given_now, chance)

    morning = present & (hour[0] < car.departure_hour.high)
    evening = present & ~morning
    return _Presence(
        not_yet_left=np.where(today & ~morning, 0.0, still_to_come(car.departure_hour)),
        back=np.where(today & evening, 1.0, 1 - still_to_come(car.arrival_hour)),
    )


def _away_chance(
    home: Home, states: dict[str, State], probabilities: dict[str, _Presence]
) -> Array:
    """That nobody is in. An appliance other than a car is taken to show what it shows now."""
    chance = np.ones(1)
    for name, appliance in home.appliances.items():
        if name in probabilities:
            chance = chance * (1 - probabilities[name].not_yet_left - probabilities[name].back)[:-1]
        elif (away := appliance.away(states[name])) is not None:
            chance = chance * away
    return chance


def _likely_visits(car: EvCharger, probabilities: _Presence) -> Visits:
    present = probabilities.not_yet_left + (probabilities.back >= SURE_OF_ARRIVAL)
    arrives = (present[:-1] == 0) & (present[1:] > 0)
    return Visits(
        present=present[:-1],
        leaves=np.maximum(-np.diff(probabilities.not_yet_left, axis=0), 0.0),
        arrives=arrives,
        arrival_kwh=arrives * car.capacity_kwh * car.arrival_share.quantile(0.5),
    )


def _known_visits(start: State, chance: Chance, clock: Clock) -> Visits:
    present_next = chance["present_next"]
    present = np.vstack([start["present"], present_next[:-1]])
    present[list(gaps(clock))] = start["present"]
    arrives = present < present_next
    return Visits(present, present > present_next, arrives, arrives * chance["arrival_kwh"])
