"""Runs the example of docs/extending.md as an installed plugin."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pandas as pd

EXAMPLE = Path(__file__).parents[1] / "examples" / "extension"


def test_a_home_an_appliance_and_an_agent_from_outside(tmp_path):
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    ((group, entries),) = project["entry-points"].items()
    installed = tmp_path / "pool_extension-1.0.dist-info"
    installed.mkdir()
    (installed / "METADATA").write_text(f"Name: {project['name']}\nVersion: 1.0\n")
    lines = [f"[{group}]", *(f"{name} = {module}" for name, module in entries.items())]
    (installed / "entry_points.txt").write_text("\n".join(lines))

    cheap_nights = [1] * 6 + [9] * 18
    command = [
        *(sys.executable, "-m", "smarthome", "--config-dir", EXAMPLE / "conf", "-m"),
        *("env=pool_home", "agent=cheap_hours,mpc,madrl"),
        *("prices=hourly", f"prices.cents_per_kwh={cheap_nights}", "train.episodes=3"),
        *("plots=false", f"hydra.sweep.dir={tmp_path / 'sweep'}"),
    ]
    path = os.pathsep.join([str(tmp_path), str(EXAMPLE)])
    subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, check=True)

    cheap, mpc, learner = (
        json.loads((tmp_path / "sweep" / job / "metrics.json").read_text()) for job in "012"
    )
    # The rule pumps in hours 1, 3, ..., 23: three of them at 1 cent and nine at 9.
    assert cheap["rule"]["cost_cents"] == 1.5 * (3 * 1 + 9 * 9)
    assert pd.read_csv(tmp_path / "sweep" / "0" / "trajectories.csv")["pump.setting"][:6].all()
    best_other = max(
        scores["return_mean"] for scores in (cheap["eval"], cheap["rule"], learner["eval"])
    )
    assert best_other <= mpc["eval"]["return_mean"] <= mpc["eval"]["optimal_return"] + 1e-6
