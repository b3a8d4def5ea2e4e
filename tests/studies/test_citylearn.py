"""The CityLearn study, on made-up folders and, where it is to hand, on the challenge's data."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import smarthome
from smarthome import SmarthomeError
from smarthome.config.compose import configure
from smarthome.config.schema import validate
from smarthome.config.world import build_world
from smarthome.homes.simulator import Simulator
from smarthome.storage.folder import RunFolder
from smarthome.studies.citylearn import phase as columns
from smarthome.studies.citylearn.jobs import on_phase
from smarthome.studies.citylearn.made_up import write_phase
from smarthome.studies.citylearn.phase import Phase, read_phase

REAL = Path(__file__).parents[3] / "shared/data/benchmarks/citylearn_2022"
DAYS, FIRST_CHANGED = 5, 70


def edit(file, change):
    change(table := pd.read_csv(file))
    table.to_csv(file, index=False)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Phase 3 is phase 2, until every series changes in one row and stays changed."""
    root = tmp_path_factory.mktemp("challenge")
    for number, homes in ((1, 2), (2, 3)):
        write_phase(RunFolder(root / f"phase_{number}"), homes, seed=number, days=DAYS)

    def dead(table):
        table[[columns.LOAD, columns.SOLAR]] = 0.0

    def later(table):
        table.loc[FIRST_CHANGED:, table.columns.difference([columns.HOUR])] *= 1.5

    edit(root / "phase_2/Building_3.csv", dead)
    shutil.copytree(root / "phase_2", root / "phase_3")
    for file in (root / "phase_3").glob("*.csv"):
        edit(file, later)
    return root


def study(data, folder, *overrides):
    command = ["experiment=citylearn_2022", f"task.path={data}", f"hydra.run.dir={folder}"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SMARTHOME_WORKERS", "1")
        return smarthome.run([*command, "train.episodes=50", "agent.homes=10", *overrides], False)


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    return study(data, tmp_path_factory.mktemp("study"))


def replayed(phase, actions, folder):
    """Net kWh, with the batteries acting on shares of their present capacity."""
    phase.dated().to_csv(file := folder / "dated.csv", index=False)
    plain = configure(["env=citylearn", "agent=rule", "eval.held_out_share=1"]).plain
    world = build_world(config := validate(on_phase(plain, phase, str(file))))
    simulator = Simulator(world.problem.home, world.evaluation_episodes(config))
    net_kwh = [phase.load_kwh[0] - phase.solar_kwh[0]]
    for shares in actions:
        power_kw = shares * simulator.states["battery"]["capacity_kwh"]
        net_kwh.append(simulator.step(np.zeros((phase.homes, 1), int), power_kw[:, None]).net_kwh)
    return np.array(net_kwh)


def test_the_written_actions_earn_the_reported_score(data, run, tmp_path):
    phase, actions = read_phase(data / "phase_2"), run.table("actions_phase_2")
    assert list(actions) == ["Building_1", "Building_2", "Building_3"]
    assert len(actions) == 24 * DAYS - 1
    score = phase.score(replayed(phase, actions.to_numpy(), tmp_path))["score"]
    assert score == pytest.approx(run["scores"]["bptt"]["phase_2"], abs=1e-5)
    by_phase = [run["scores"]["rule"][f"phase_{number}"] for number in (1, 2, 3)]
    assert run["scores"]["rule"]["overall"] == pytest.approx(np.dot(by_phase, [0.2, 0.3, 0.5]))
    assert (run.path / "plots/scores.png").exists()


@pytest.mark.parametrize("agent", ["rule", "mpc", "bptt"])
def test_no_action_hangs_on_a_row_that_has_not_been_seen(run, agent):
    def asked_kw(number):
        steps = pd.read_csv(run.path / f"runs/{agent}_phase_{number}/trajectories.csv")
        return steps["battery.asked_kw"].to_numpy().reshape(3, -1).T

    # Action t is chosen on seeing row t.
    assert np.flatnonzero((asked_kw(2) != asked_kw(3)).any(1))[0] == FIRST_CHANGED


def test_the_same_command_gives_the_same_actions(data, run, tmp_path):
    again = study(data, tmp_path, "task.agents=[bptt]", "plots=false")
    name = "actions_phase_3.csv"
    assert (again.path / name).read_bytes() == (run.path / name).read_bytes()


def test_the_score_of_two_homes_over_three_hours():
    load_kwh, ones = np.array([[1.0, 1], [3, 1], [1, 1]]), np.ones(3)
    phase = Phase(
        names=["a", "b"], load_kwh=load_kwh, solar_kwh=0 * load_kwh, battery={},
        price=np.array([1.0, 2, 1]), price_in_24_h=ones, carbon_kg_per_kwh=ones,
    )  # fmt: skip
    terms = phase.score(np.array([[1.0, 1], [3, -1], [2, 2]]))
    expected = {"cost": 10 / 12, "carbon": 9 / 8, "ramping": 2 / 4, "load_factor": 1}
    assert terms == pytest.approx(expected | {"score": (10 / 12 + 9 / 8 + 0.75) / 3})


def lose_a_row(table):
    table.loc[30] = np.nan


def swap_rows(table):
    table.iloc[[30, 31]] = table.iloc[[31, 30]].to_numpy()


def blank(table):
    table.loc[30, columns.LOAD] = np.nan


@pytest.mark.parametrize(
    ("name", "damage", "words"),
    [
        ("pricing.csv", None, "pricing.csv"),
        ("schema.json", None, "schema.json"),
        ("carbon_intensity.csv", lose_a_row, "carbon_intensity.csv: has 119 rows"),
        ("Building_2.csv", swap_rows, "Building_2.csv: row 31 is not the next hour"),
        ("Building_1.csv", blank, "Building_1.csv: row 31 has no number under 'Equipment"),
    ],
)
def test_a_damaged_folder_is_refused_by_name(data, tmp_path, name, damage, words):
    shutil.copytree(data, copy := tmp_path / "data")
    file = copy / "phase_2" / name
    edit(file, damage) if damage else file.unlink()
    with pytest.raises(SmarthomeError, match=words):
        study(copy, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_unlike_batteries_and_missing_phases_are_refused(data, tmp_path):
    with pytest.raises(SmarthomeError, match="has no folder phase_1"):
        study(data / "phase_1", tmp_path / "run")
    shutil.copytree(data / "phase_1", copy := tmp_path / "phase")
    schema = json.loads((copy / "schema.json").read_text())
    schema["buildings"]["Building_2"]["electrical_storage"]["attributes"]["capacity"] = 9
    (copy / "schema.json").write_text(json.dumps(schema))
    with pytest.raises(SmarthomeError, match="Building_2 differs from the first home in its batt"):
        read_phase(copy)


@pytest.mark.skipif(not REAL.is_dir(), reason="needs the challenge's data")
def test_the_reference_actions_give_citylearns_numbers(tmp_path):
    phase, reference = read_phase(REAL / "phase_1"), np.load(REAL / "phase_1_reference.npz")
    net_kwh = replayed(phase, reference["actions"], tmp_path)
    assert np.abs(net_kwh - reference["net_kwh"]).max() < 1e-6
    assert phase.score(net_kwh)["score"] == pytest.approx(reference["evaluate"].mean())
