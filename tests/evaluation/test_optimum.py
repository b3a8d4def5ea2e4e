import subprocess
import sys
from dataclasses import fields, replace

import numpy as np
import pytest

from smarthome import SmarthomeError
from smarthome.agents.planning.program.bound import perfect_foresight_returns
from smarthome.evaluation import optimum as module
from smarthome.evaluation.optimum import optimum
from smarthome.evaluation.play import play
from tests.agents.planning.dp_helpers import optimal, problem_and_episodes, with_signals


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SMARTHOME_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "optimum"


@pytest.fixture
def heater():
    return problem_and_episodes("env=heater", count=3)


@pytest.mark.parametrize("overrides", ["env=heater_ev", "env=heater weather=synthetic"])
def test_it_is_the_return_of_optimal_on_each_episode(overrides):
    problem, episodes = problem_and_episodes(*overrides.split(), count=5)
    episodes = episodes.take([3, 0, 4, 1, 2])
    found = optimum(problem, episodes)
    assert (found.kind, found.note) == ("optimal", "dynamic programming")
    assert found.returns == pytest.approx(play(optimal(problem), problem, episodes).returns)


def test_episodes_with_their_own_weights_are_a_stated_subsample():
    found = optimum(*problem_and_episodes("env=heater", "weights=random", count=120))
    assert np.isfinite(found.returns).tolist() == [True] * 100 + [False] * 20
    assert "100 of 120" in found.note


def test_shared_weights_need_no_subsample():
    assert np.isfinite(optimum(*problem_and_episodes("env=heater", count=120)).returns).all()


def test_large_plans_are_a_stated_subsample_of_different_days(monkeypatch):
    monkeypatch.setattr(module, "LARGE_PLAN_CELLS", 1)
    monkeypatch.setattr(module, "LARGE_PLANS_BUDGET_CELLS", 2_000_000)  # two of the heater's
    problem, days = problem_and_episodes("env=heater", "weather=synthetic", count=2)
    found = optimum(problem, days.take([0, 1, 0, 1]))
    assert np.isfinite(found.returns).tolist() == [True, True, False, False]
    assert "2 of 4" in found.note


def test_a_home_beyond_dynamic_programming_gets_a_bound(monkeypatch):
    monkeypatch.setattr(module, "MOST_BOUNDED", 10)
    free, episodes = problem_and_episodes("env=heater", count=12)
    limited, _ = problem_and_episodes("env=heater", "env.tariff.limit_kw=50", count=1)
    bound = optimum(limited, episodes)
    assert bound.kind == "perfect_foresight_bound"
    assert "power limit" in bound.note
    assert "10 of 12" in bound.note
    # The limit never binds, so the free home's optimum is this one's too.
    slack = (bound.returns - optimum(free, episodes).returns)[np.isfinite(bound.returns)]
    assert (slack > -1e-6).all()
    assert slack.mean() < 0.5


def test_a_second_process_reads_the_cache_without_importing_numba(heater):
    expected = optimum(*heater).returns.sum()
    script = (
        "import sys\n"
        "from smarthome.config.compose import configure\n"
        "from smarthome.config.world import build_world\n"
        "from smarthome.evaluation.optimum import optimum\n"
        "world = build_world(configure(['env=heater', 'agent=optimal']))\n"
        "print(optimum(world.problem, world.held_out.spread(1, 3)).returns.sum())\n"
        "print({'numba', 'cvxpy', 'pandas'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == [str(expected), "set()"], done.stderr


def test_every_input_and_the_source_have_their_own_entry(heater, cache, tmp_path, monkeypatch):
    problem, episodes = heater
    warmer_start = {"heater": {"indoor_c": episodes.starts["heater"]["indoor_c"] + 1}}
    variants = [
        heater,
        problem_and_episodes("env=heater", "env.appliances.heater.penalty=2", count=3),
        problem_and_episodes("env=heater", "weights.objectives.energy=0.3", count=3),
        (problem, with_signals(episodes, outdoor_c=episodes.signals["outdoor_c"] + 1)),
        (problem, replace(episodes, starts=warmer_start)),
    ]
    assert len({optimum(*variant).returns.sum() for variant in variants * 2}) == 5
    assert len(list(cache.iterdir())) == 5

    assert {"heater.py", "kernels.py", "schedule.py"} <= {p.name for p in module._sources()}
    source = tmp_path / "physics.py"
    monkeypatch.setattr(module, "_sources", lambda: [source])
    for text in ("before", "after"):
        source.write_text(text)
        optimum(*heater)
    assert len(list(cache.iterdir())) == 7


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[:-5],
        lambda data: data[:12] + b"(((" + data[15:],
        lambda data: data[:-16] + bytes(8) + data[-8:],
    ],
    ids=["empty", "cut short", "header", "one value"],
)
def test_a_damaged_entry_is_worked_out_again_and_mended(heater, cache, damage):
    expected = optimum(*heater).returns
    (entry,) = cache.iterdir()
    whole = entry.read_bytes()
    entry.write_bytes(damage(whole))
    assert (optimum(*heater).returns == expected).all()
    assert entry.read_bytes() == whole


def test_a_cache_that_cannot_be_written_is_no_error(heater, cache):
    cache.parent.write_text("a file where the folder should be")
    assert np.isfinite(optimum(*heater).returns).all()


def test_a_home_with_a_plug_in_is_never_cached(heater, cache):
    problem, episodes = heater
    own = problem.home.appliances["heater"]
    plug_in = type("Outside", (type(own),), {"__module__": "outside"})
    values = {field.name: getattr(own, field.name) for field in fields(own)}
    home = replace(problem.home, appliances={"heater": plug_in(**values)})
    assert np.isfinite(optimum(replace(problem, home=home), episodes).returns).all()
    assert not cache.exists()


def test_a_return_above_the_bound_is_an_error():
    bound = module.Optimum(returns=np.array([-50, np.nan]), kind="perfect_foresight_bound", note="")
    bound.refuse_if_beaten(np.array([-49.99, 7, -60, 7]), "rule")
    replace(bound, kind="optimal").refuse_if_beaten(np.array([-40.0, 7]), "rule")
    with pytest.raises(SmarthomeError, match="rule earned -40 where the bound is -50"):
        bound.refuse_if_beaten(np.array([-60.0, 7, -40, 7]), "rule")


def test_a_day_may_beat_its_share_of_the_bound_on_a_span():
    shares = np.array([-50.0, -50.0])
    bound = module.Optimum(returns=shares, kind="perfect_foresight_bound", note="", days_in_span=2)
    bound.refuse_if_beaten(np.array([-10.0, -90.0]), "mpc")
    with pytest.raises(SmarthomeError, match="mpc earned -90 where the bound is -100"):
        bound.refuse_if_beaten(np.array([-10.0, -80.0]), "mpc")


def test_each_day_of_a_span_gets_an_equal_share_of_its_bound():
    problem, span = problem_and_episodes("env=family_home", count=3)
    found = optimum(problem, span)
    (whole,) = perfect_foresight_returns(problem, span)
    assert found.returns == pytest.approx([whole / 3] * 3)


def test_a_span_past_the_budget_gets_no_bound_and_is_told_so(monkeypatch):
    monkeypatch.setattr(module, "MOST_SPAN_SETTINGS", 1000)
    found = optimum(*problem_and_episodes("env=family_home", count=3))
    assert np.isnan(found.returns).tolist() == [True] * 3
    assert "is 1,008 and the bound takes at most 1,000" in found.note
