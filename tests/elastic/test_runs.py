import subprocess
import sys

import gymnasium
import numpy as np
import pytest

import smarthome
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.errors import SmarthomeError


def run(folder, *overrides):
    return smarthome.run([*overrides, f"hydra.run.dir={folder}"], verbose=False)


def test_the_plain_command_gives_the_first_case_in_a_usual_run_folder(tmp_path):
    results = run(tmp_path / "run", "env=elastic", "agent=convex")
    assert results["eval"]["return_mean"] == pytest.approx(125.047, abs=0.01)
    assert results["eval"]["regret_pct"] == 0
    assert results["train"] == {"seconds": 0, "env_steps": 0}
    assert len(results.table("trajectories")) == 24
    assert results.table("training").empty
    assert (results.path / "plots/schedule.png").exists()

    changed = ["task=evaluate", f"source={results.path}", "env.cost_weight=0", "plots=false"]
    free = run(tmp_path / "free", *changed)
    assert free["eval"]["return_mean"] == pytest.approx(238.883, abs=0.01)


def test_each_held_out_day_is_scheduled_on_its_own_prices(tmp_path, price_file):
    results = run(tmp_path / "run", "env=elastic", *price_file(days=8), "env.timezone=US/Eastern")
    days, slots = results.table("episodes"), results.table("trajectories")
    assert days["start_utc"].tolist() == ["2023-01-07T05:00Z", "2023-01-08T05:00Z"]
    prices = np.array([[7], [8]]) + np.arange(24) / 100
    assert slots["price_cents_per_kwh"].to_numpy() == pytest.approx(prices.ravel())
    costs = (prices * slots["total_kwh"].to_numpy().reshape(2, 24)).sum(1)
    assert days["cost_cents"].to_numpy() == pytest.approx(costs)
    alone = [f"prices.cents_per_kwh={prices[1].tolist()}", "plots=false"]
    last_day = run(tmp_path / "alone", "env=elastic", *alone)
    assert days["return"][1] == pytest.approx(last_day["eval"]["return_mean"])


def test_an_infeasible_home_leaves_no_run(tmp_path):
    with pytest.raises(SmarthomeError, match=r"env\.cap_kwh"):
        run(tmp_path / "run", "env=elastic", "env.cap_kwh=1")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("agent=madrl", "use env=elastic agent=convex, or agent=madrl with env=heater"),
        ("prices=none", "needs prices"),
        ("weather=synthetic", "reads no weather"),
        ("weights=random", "env.utility_weight"),
        ("weights.objectives.energy=0", "env.cost_weight"),
        ("env.cap_kwh=[1,2]", "cap_kwh has 2 values"),
        ("env.cap_kwh=-1", "env.cap_kwh=-1 is not valid"),
        ("env.appliances.heater.ambient_c=[1]", "env.appliances.heater: ambient_c has 1 values"),
        ("env.appliances.heater.min_c=-5", "logarithm"),
        ("env.appliances.heater.kind=heater", "partial_memory"),
        ("env.appliances.light.importence=2", "Did you mean 'importance'"),
        ("env.appliances.light.window={start_hour:1.2,end_hour:1.5}", "no slot starts"),
        ("env.utility_weight=0 env.cost_weight=0", "as good as any other"),
    ],
)
def test_bad_input_is_refused_before_any_work(override, words):
    with pytest.raises(SmarthomeError, match=words):
        configure(["env=elastic", *override.split()])


def test_what_steps_through_a_home_refuses_an_elastic_one():
    with pytest.raises(SmarthomeError, match="one convex program"):
        build_world(configure(["env=elastic"]))
    with pytest.raises(SmarthomeError, match="one convex program"):
        gymnasium.make("smarthome/Heater-v0", home="elastic")


def test_checking_the_config_imports_no_heavy_library():
    check = (
        "import sys; from smarthome.config.compose import configure\n"
        "for study in ('ch4', 'ch5', 'scaling', 'ch6'): configure([f'experiment=thesis_{study}'])\n"
        "sys.exit(' '.join({'cvxpy', 'torch', 'pandas', 'matplotlib'} & set(sys.modules)) or None)"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
