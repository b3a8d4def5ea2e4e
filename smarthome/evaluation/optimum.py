"""The best return on a run's own episodes, against which regret is measured."""

import contextlib
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from smarthome.agents.base import Problem
from smarthome.agents.planning.dp.outlook import outlook_from
from smarthome.agents.planning.settings import OptimalSettings
from smarthome.errors import SmarthomeError
from smarthome.evaluation.play import play
from smarthome.homes.episodes import ARRAYS, Episodes
from smarthome.schema import Array

MOST_WITH_OWN_WEIGHTS = 100
MOST_BOUNDED = 50
BOUNDS_BUDGET_SETTINGS = 30_000  # steps × appliances × episodes; a few seconds
MOST_SPAN_SETTINGS = 150_000  # steps × appliances; a year of family_home has 122,640
LARGE_PLAN_CELLS = 5_000_000  # three times heater_ev's
LARGE_PLANS_BUDGET_CELLS = 500_000_000  # a few seconds
BOUND_TOLERANCE = 0.001  # well above the solvers' own
PACKAGE = Path(__file__).parents[1]
SOURCES = (
    *("homes/**/*.py", "weights/*.py", "agents/base.py", "agents/planning/**/*.py"),
    *("evaluation/play.py", "evaluation/optimum.py"),
)


@dataclass(frozen=True, kw_only=True)
class Optimum:
    returns: Array  # [episodes]; NaN outside a subsample
    kind: str  # "optimal" or "perfect_foresight_bound"
    note: str
    days_in_span: int = 1  # consecutive returns that share one bound

    def refuse_if_beaten(self, returns: Array, agent: str) -> None:
        """Only a bound holds in each episode or span: an optimum under chance holds on average."""
        bounds = np.tile(self.returns, len(returns) // len(self.returns))
        returns, bounds = (each.reshape(-1, self.days_in_span).sum(1) for each in (returns, bounds))
        beaten = returns > bounds + BOUND_TOLERANCE * (np.abs(bounds) + 10)
        if self.kind == "perfect_foresight_bound" and beaten.any():
            raise SmarthomeError(
                f"{agent} earned {returns[beaten][0]:.6g} where the bound is "
                f"{bounds[beaten][0]:.6g}, so some appliance's equations disagree with its step; "
                "correct them, or set eval.optimum=false"
            )


def optimum(problem: Problem, episodes: Episodes) -> Optimum | None:
    """What `agent=optimal` earns where it applies, else a bound; None if there is neither."""
    home = problem.home
    if not home.appliances:
        return None
    reason = OptimalSettings().obstacle(home, problem.weights)
    if home.clock.carries_over:
        return _span_bound(problem, episodes) if reason else _span_optimum(problem, episodes)
    if reason:
        kind, compute = "perfect_foresight_bound", _bound_returns
        note = f"a bound that knows every draw; no optimum, since {reason}"
        affordable = BOUNDS_BUDGET_SETTINGS // (home.clock.steps * len(home.appliances))
        chosen, which = _spread(episodes, min(max(affordable, 2), MOST_BOUNDED)), "evenly spread"
    else:
        kind, compute, note = "optimal", _optimal_returns, "dynamic programming"
        chosen, which = _worth_solving(problem, episodes)
    returns = np.full(len(episodes), np.nan)
    with contextlib.suppress(SmarthomeError):  # a home that no program states is still evaluated
        returns[chosen] = _cached(compute, problem, episodes.take(chosen))
    if np.isnan(returns).all():
        return None
    if len(chosen) < len(episodes):
        note += f"; on {len(chosen)} of {len(episodes)} episodes, {which}"
    return Optimum(returns=returns, kind=kind, note=note)


def _span_optimum(problem: Problem, episodes: Episodes) -> Optimum:
    days = len(episodes.clock.day_starts)
    if episodes.clock.steps * len(problem.home.appliances) > MOST_SPAN_SETTINGS:
        return _span_bound(problem, episodes)  # which says why there is none
    returns = np.repeat(_cached(_optimal_returns, problem, episodes) / days, days)
    note = "dynamic programming on the whole span; each day has an equal share of it"
    return Optimum(returns=returns, kind="optimal", note=note, days_in_span=days)


def _span_bound(problem: Problem, episodes: Episodes) -> Optimum:
    """One number bounds a span. A single day can beat its share, by using what another stored."""
    days, size = len(episodes.clock.day_starts), episodes.clock.steps * len(problem.home.appliances)
    note = "a bound on the whole span that knows every draw; each day has an equal share of it"
    try:
        if size > MOST_SPAN_SETTINGS:
            raise SmarthomeError(
                f"steps × appliances is {size:,} and the bound takes at most "
                f"{MOST_SPAN_SETTINGS:,}; score fewer days with eval.episodes"
            )
        totals = _cached(_bound_returns, problem, episodes)
    except SmarthomeError as error:  # a home that has no bound still gets its evaluation
        totals, note = np.full(len(episodes), np.nan), f"none, since {error}"
    returns = np.repeat(totals / days, days)
    return Optimum(returns=returns, kind="perfect_foresight_bound", note=note, days_in_span=days)


def _worth_solving(problem: Problem, episodes: Episodes) -> tuple[Array, str]:
    """The episodes to solve, and the words for them if they are not all."""
    if (cells := OptimalSettings().plan_cells(problem.home)) > LARGE_PLAN_CELLS:
        chosen = _spread(episodes, LARGE_PLANS_BUDGET_CELLS // cells)
        return chosen, "evenly spread, as each plan is large"
    most = MOST_WITH_OWN_WEIGHTS if _has_own_weights(problem, episodes) else None
    return np.arange(len(episodes))[:most], "the first, as each has its own weights"


def _spread(episodes: Episodes, most: int) -> Array:
    """Over the days, not over the episodes, whose days come round in a cycle."""
    count = min(len(episodes), most)
    return np.argsort(episodes.start_time, kind="stable")[np.arange(count) * len(episodes) // count]


def _has_own_weights(problem: Problem, episodes: Episodes) -> bool:
    first = episodes.take(slice(1))
    one, other = (
        outlook_from(problem, 0, first.signals, tastes[None])
        for tastes in episodes.tastes.T[[0, -1]]
    )
    return not np.array_equal(one, other)


def _optimal_returns(problem: Problem, episodes: Episodes) -> Array:
    from smarthome.agents.planning.optimal import Optimal  # numba, which a cache hit does without

    agent, returns = Optimal(OptimalSettings(), problem), np.empty(len(episodes))
    # Episodes with the same day and weather share a plan if they are in the same batch.
    outdoor_c = episodes.signals.get("outdoor_c", np.zeros((1, len(episodes))))[0]
    order = np.lexsort((outdoor_c, episodes.start_time))
    for batch in np.split(order, range(agent.most_homes, len(order), agent.most_homes)):
        returns[batch] = play(agent, problem, episodes.take(batch)).returns
    return returns


def _bound_returns(problem: Problem, episodes: Episodes) -> Array:
    from smarthome.agents.planning.program.bound import perfect_foresight_returns

    return perfect_foresight_returns(problem, episodes)


def _cached(
    compute: Callable[[Problem, Episodes], Array], problem: Problem, episodes: Episodes
) -> Array:
    if _has_plugins(problem):
        return np.asarray(compute(problem, episodes), dtype=float)
    folder = Path(os.environ.get("SMARTHOME_CACHE") or user_cache_path("smarthome"))
    path = folder / "optimum" / f"{_fingerprint(problem, episodes)}.npy"
    with contextlib.suppress(Exception), path.open("rb") as file:  # damage can raise anything
        stored = np.lib.format.read_array(file, allow_pickle=False)
        if stored.shape == (len(episodes) + 1,) and stored[-1] == _checksum(stored[:-1]):
            return stored[:-1]
    returns = np.asarray(compute(problem, episodes), dtype=float)
    if np.isfinite(returns).all():  # a solver that gave up may do better another time
        with contextlib.suppress(OSError):
            _save_atomically(path, np.append(returns, _checksum(returns)))
    return returns


def _checksum(returns: Array) -> int:
    """Few enough bits for a float to hold exactly."""
    return int.from_bytes(hashlib.sha256(returns.tobytes()).digest()[:6])


def _save_atomically(path: Path, array: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        np.save(draft := Path(folder, path.name), array, allow_pickle=False)
        draft.replace(path)


def _fingerprint(problem: Problem, episodes: Episodes) -> str:
    digest = hashlib.sha256(
        repr((episodes.clock, problem.home, problem.weights, problem.mean_price)).encode()
    )
    for name, array in _arrays({name: getattr(episodes, name) for name in ARRAYS}):
        digest.update(repr((name, array.dtype, array.shape)).encode())
        digest.update(array.tobytes())
    for source in _sources():
        with contextlib.suppress(OSError):
            digest.update(source.read_bytes())
    return digest.hexdigest()


def _arrays(tree: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, Array]]:
    for name, branch in tree.items():
        if isinstance(branch, Mapping):
            yield from _arrays(branch, f"{prefix}{name}.")
        else:
            yield prefix + name, np.asarray(branch)


def _sources() -> list[Path]:
    """This package's files that decide the result."""
    return sorted({path for pattern in SOURCES for path in PACKAGE.glob(pattern)})


def _has_plugins(problem: Problem) -> bool:
    """Their code may lie in any file, so nothing tells when a cached result has gone stale."""
    parts = (problem.weights, *problem.home.appliances.values(), *problem.home.passives.values())
    return not all(type(part).__module__.startswith("smarthome.") for part in parts)
