"""Training windows of districts that are made up from the homes of the training days."""

from functools import partial
from typing import NamedTuple

import numpy as np
from torch import Tensor

from smarthome.agents.base import Problem
from smarthome.agents.learning.base import as_floats
from smarthome.agents.learning.bptt import inputs
from smarthome.errors import SmarthomeError
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE
from smarthome.homes.episodes import TIMELINE_STEP
from smarthome.homes.grid import CARBON
from smarthome.homes.simulator import Simulator
from smarthome.scenarios.scenario import Scenario
from smarthome.schema import Array
from smarthome.weights.base import Situation

MOST_HOMES, LARGEST_DISTRICT = 32, 16
# A few homes' years are soon learned by heart, so no window repeats them as they were.
MOVED_SHARE, MOVED_DAYS, MOVED_HOURS = 0.8, 60, 3  # of the loads
SWAPPED_SHARE = 0.5  # of the panels, for another home's
SIZE_SPREAD = 0.3  # of the logarithm of each load and of each home's panels
DEAD_SHARES = (0.05, 0.08)  # of the meters and of the panels
SHARED_NOISE = 0.1


class Windows(NamedTuple):
    """The first three axes are steps, districts and homes; prices have one home."""

    flows_kw: Tensor
    shared: Tensor
    passive_kw: Tensor  # as it turned out
    import_price: Tensor
    export_price: Tensor
    carbon_kg_per_kwh: Tensor
    weights: Tensor


class Logbook:
    """The inputs of every training step, as the policy would have read them then."""

    def __init__(self, problem: Problem, scenario: Scenario, steps: int) -> None:
        span = scenario.spread(seed=0).take(slice(MOST_HOMES))
        simulator, diary = Simulator(problem.home, span), inputs.Diary(problem, len(span))
        rows, shape = [], (len(span), len(problem.home.channels))
        while not simulator.done:
            now = simulator.now
            weights = np.broadcast_to(problem.schedule(Situation.of(simulator)), shape)
            flows_kw, shared = diary.read(now, partial(span.forecast, now.step), weights)
            rows.append((flows_kw, shared[0], weights[0]))
            simulator.step(np.zeros((len(span), 1), int))
        flows_kw, self._shared, self._weights = map(np.array, zip(*rows, strict=True))
        signals = {name: values[: len(rows)] for name, values in span.signals.items()}
        actual_kw = inputs.load_and_solar_kw(signals)
        self._flows_kw = np.concatenate([flows_kw, actual_kw[..., None]], -1, dtype=np.float32)
        nothing = np.zeros((len(rows), 1))
        self._prices = [
            signals.get(it, nothing)[:, :1] for it in (IMPORT_PRICE, EXPORT_PRICE, CARBON)
        ]
        self._clock, self._size, self._steps = problem.home.clock, scenario.feeder_size, steps
        self._may_start = _whole_windows(signals[TIMELINE_STEP][:, 0], scenario, steps)
        self.mean_load_kw = float(np.abs(actual_kw[..., 0]).mean())

    def draw(self, rng: np.random.Generator, homes: int) -> Windows:
        """About so many homes, in districts of about the real one's size."""
        usual, known = min(self._size, LARGEST_DISTRICT), self._flows_kw.shape[1]
        size = round(usual * rng.uniform(0.7, 1.45))
        shape = (max(homes // size, 1), size)
        starts = rng.choice(np.flatnonzero(self._may_start), (shape[0], 1))
        steps = starts + np.arange(self._steps)[:, None, None]
        loads = rng.random((shape[0], size + known)).argsort(1)[:, :size] % known
        panels = np.where(rng.random(shape) < SWAPPED_SHARE, rng.integers(known, size=shape), loads)
        moved = steps + self._moves(rng, starts, shape)
        kw = np.stack([self._flows_kw[moved, loads, 0], self._flows_kw[steps, panels, 1]], -2)
        sizes = rng.lognormal(0, SIZE_SPREAD, (*shape, 2)) * (rng.random((*shape, 2)) > DEAD_SHARES)
        kw *= sizes[..., None].astype(np.float32)
        shared = self._shared[steps] + rng.normal(0, SHARED_NOISE, (*shape, inputs.SHARED))
        prices = [it[steps[..., 0]] for it in self._prices]
        actual_kw = kw[..., 0, -1] - kw[..., 1, -1]
        arrays = (kw[..., :-1], shared, actual_kw, *prices, self._weights[steps])
        return Windows._make(map(as_floats, arrays))

    def _moves(self, rng: np.random.Generator, starts: Array, shape: tuple[int, int]) -> Array:
        hour = self._clock.steps_in(1)
        moves = 24 * hour * rng.integers(-MOVED_DAYS, MOVED_DAYS + 1, shape)
        moves += rng.integers(-MOVED_HOURS * hour, MOVED_HOURS * hour + 1, shape)
        lands = (starts + moves >= 0) & self._may_start.take(starts + moves, mode="clip")
        return moves * (lands & (rng.random(shape) < MOVED_SHARE))


def _whole_windows(places: Array, scenario: Scenario, steps: int) -> Array:
    """Whether a window from each step of the span crosses no gap and no day that is set aside."""
    own = places[np.isin(places, scenario.signals[TIMELINE_STEP][: scenario.home.clock.steps])]
    firsts = own[:-steps][own[steps:] - own[:-steps] == steps]
    if not len(firsts):
        hours = steps * scenario.home.clock.step_hours
        raise SmarthomeError(f"agent=bptt needs {hours:g} hours of training days without a gap")
    return np.isin(places, firsts)
