"""The hours after a given moment as an episode, in which the forecast comes true."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from smarthome.errors import SmarthomeError, suggest
from smarthome.homes.appliances.base import LOCAL_MINUTE, Appliance, Chance, State
from smarthome.homes.appliances.conditioner import Conditioner
from smarthome.homes.appliances.room import Room
from smarthome.homes.clock import MINUTES_PER_DAY, Clock
from smarthome.homes.derived import Signals
from smarthome.homes.episodes import TIMELINE_STEP, Episodes
from smarthome.homes.home import Home
from smarthome.scenarios.forecaster import Forecaster
from smarthome.scenarios.scenario import Scenario
from smarthome.schema import Array

DRAWS = 64  # of an appliance's chance, from which the most typical is taken


@dataclass(frozen=True, eq=False)
class ComingTrue:
    """The first step has the real forecast, scenarios included. Later ones see its mean."""

    forecaster: Forecaster
    records: Episodes

    def forecast(
        self, episodes: Episodes, step: int, steps: int | None = None, scenarios: int = 0
    ) -> Mapping[str, Array]:
        if step == 0:
            return self.forecaster.forecast(self.records, 0, steps, scenarios)
        return episodes.truth(step, steps or self.forecaster.home.look_ahead_steps)


def coming_episode(
    scenario: Scenario,
    at: int,
    steps: int,
    state: Mapping[str, Mapping[str, Any]],
    start_time: Array,
) -> Episodes:
    """From step `at` of the scenario's timeline. States that are not given are the usual first."""
    home, timeline = scenario.home, scenario.timeline
    assert timeline is not None
    clock, signals = timeline.span(np.array([[at, at + steps]]), home.clock, home.look_ahead_steps)
    minutes_into_day = (timeline.local_minute[at] - 60 * clock.start_hour) % MINUTES_PER_DAY
    clock = replace(clock, shifts=((0, int(minutes_into_day)), *clock.shifts))
    signals |= timeline.at(signals[TIMELINE_STEP])  # with their gaps
    signals = scenario.with_hourly_price(signals)

    for name in state.keys() - home.appliances.keys():
        raise SmarthomeError(
            f"the state's {name} is not an appliance. {suggest(name, home.appliances)}"
        )
    drawn = {
        name: _typical(name, it, clock, state.get(name, {})) for name, it in home.appliances.items()
    }
    series = tuple(name for name in signals if name != TIMELINE_STEP)
    forecaster = Forecaster(
        settings=scenario.forecast, home=home, series=series, timeline=timeline, live=True
    )
    records = Episodes(
        clock=clock,
        forecaster=forecaster,
        signals=signals,
        starts=_with_rooms(home, {name: start for name, (start, _) in drawn.items()}, state, clock),
        chances={name: chance for name, (_, chance) in drawn.items()},
        tastes=np.ones((len(home.channels), 1)),
        start_time=start_time,
    )
    mean, rows = records.forecast(0), _repeating_the_last_day(clock, home.look_ahead_steps, steps)
    learned = [name for name in series if name in timeline.series or name == "day_ahead"]
    expected = signals | {name: mean[name][rows] for name in learned}
    shape = signals[LOCAL_MINUTE].shape
    derived = {name: np.broadcast_to(v, shape) for name, v in Signals.of(home, expected).items()}
    return replace(records, signals=derived, forecaster=ComingTrue(forecaster, records))


def _with_rooms(
    home: Home, starts: dict[str, State], given: Mapping[str, Mapping[str, Any]], clock: Clock
) -> dict[str, State]:
    """The temperature that one heater or cooler is given holds for its whole zone."""
    for zone in home.shared_zones:
        typical = zone.agreed(starts, clock)
        starts |= {
            name: typical[name] | _part(starts[name], given.get(name, ())) for name in typical
        }
    members = {name: it for name, it in home.appliances.items() if isinstance(it, Conditioner)}
    told: dict[Room, State] = {it.room: {} for it in members.values()}
    for name, it in members.items():
        told[it.room] |= _part(starts[name], given.get(name, {}).keys() & it.room.keys)
        if "indoor_f" in given.get(name, ()) and it.room.key == "indoor_c":
            told[it.room]["indoor_c"] = (starts[name]["indoor_f"] - 32) / 1.8
    for name, it in members.items():
        if it.room.key in told[it.room]:
            starts[name] |= it.first_state(told[it.room][it.room.key], clock)
        starts[name] |= told[it.room]
    return starts


def _part(state: State, keys: Iterable[str]) -> State:
    return {key: state[key] for key in keys}


def _repeating_the_last_day(clock: Clock, known: int, more: int) -> Array:
    day = clock.steps_in(24)
    return np.append(np.arange(known), known - day + np.arange(more) % day)


def _typical(
    name: str, appliance: Appliance, clock: Clock, given: Mapping[str, Any]
) -> tuple[State, Chance]:
    """The most typical of the draws that agree with what is given, such as a car being in."""
    starts, chances = appliance.start(np.random.default_rng(0), DRAWS, clock)
    values = {key: _as_state(f"{name}.{key}", key, value, starts) for key, value in given.items()}
    distance = np.zeros(DRAWS)
    for draws in (*starts.values(), *chances.values()):
        draws = np.atleast_2d(draws).astype(float)
        distance += (
            np.abs(draws - np.median(draws, 1, keepdims=True)) / (draws.std() + 1e-9)
        ).mean(0)
    disagreements = sum((starts[key] != value for key, value in values.items()), np.zeros(DRAWS))
    pick = np.lexsort((distance, disagreements))[:1]
    start = {key: draws[pick] for key, draws in starts.items()} | values
    return start, {key: draws[:, pick] for key, draws in chances.items()}


def _as_state(place: str, key: str, value: Any, starts: State) -> Array:
    if key not in starts:
        raise SmarthomeError(f"the state has no {place}. {suggest(key, starts)}")
    kind = starts[key].dtype.kind
    is_number = (
        isinstance(value, int | float | np.integer | np.floating | np.bool_) and -1e6 < value < 1e6
    )
    if not is_number or (kind != "f" and (value < 0 or value % 1)) or (kind == "b" and value > 1):
        expected = {"f": "a number", "b": "true or false"}.get(kind, "an integer from 0")
        raise SmarthomeError(f"the state's {place}={value} is not valid: it should be {expected}")
    return np.array([value], dtype=starts[key].dtype)
