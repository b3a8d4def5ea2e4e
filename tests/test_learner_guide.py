"""Runs the comparison of docs/learners.md, with its example as an installed plugin."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import smarthome

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "learner"
LEARNERS = ["reinforce", "sb3", "sb3_dqn", "sb3_sac"]
SMALLER = (
    *("env=heater", "seeds=2", "train.episodes=32", "train.probes=2", "eval.episodes=8"),
    "eval.optimum=false",
)


def test_the_example_and_sb3_meet_in_one_table(tmp_path):
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    (installed := tmp_path / "reinforce_learner-1.0.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: {name}\nVersion: {version}\n".format(**project))
    ((name, module),) = project["entry-points"]["smarthome.plugins"].items()
    (installed / "entry_points.txt").write_text(f"[smarthome.plugins]\n{name} = {module}")

    guide = (ROOT / "docs/learners.md").read_text().replace("\\\n", " ")
    documented, folder = shlex.split(re.search("scripts/run (.*)", guide)[1]), tmp_path / "run"
    path = os.pathsep.join([str(tmp_path), str(EXAMPLE)])
    subprocess.run(
        [sys.executable, "-m", "smarthome", *documented, *SMALLER, f"hydra.run.dir={folder}"],
        env=os.environ | {"PYTHONPATH": path, "SMARTHOME_WORKERS": "1"},
        cwd=ROOT,
        check=True,
    )

    table = pd.read_csv(folder / "comparison.csv", index_col="arm")
    assert table["training_steps"].to_dict() == {"rule": 0, "reinforce": 64 * 24} | dict.fromkeys(
        LEARNERS[1:], 32 * 24
    )
    ends = pd.read_csv(folder / "curves.csv").groupby("arm").last()
    assert ends["return"].to_dict() == pytest.approx(table["return"][LEARNERS].to_dict())
    assert ends["env_steps"].to_dict() == table["training_steps"][LEARNERS].to_dict()
    assert (2 * ends["seconds"]).tolist() == pytest.approx(table["training_seconds"][1:].tolist())
    pair = pd.read_csv(folder / "pairs.csv").iloc[-1]
    assert pair["gain"] == pytest.approx(table["return"]["sb3_sac"] - table["return"]["sb3_dqn"])
    stamp = json.loads((folder / "runs/reinforce/run.json").read_text())
    assert stamp["plugins"] == {"reinforce-learner": "1.0"}
    assert (folder / "plots/curves.pdf").stat().st_size

    source, out = f"source={folder / 'runs/sb3_sac'}", f"hydra.run.dir={tmp_path / 'export'}"
    exported = smarthome.run(["task=export", source, out, "task.states=200"], verbose=False)
    assert exported["export"]["differing"] == 0
