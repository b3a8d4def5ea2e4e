"""A year of a district, here and in CityLearn 1.3.6, on the same random actions.

    python -m benchmarks.district PHASE_FOLDER PYTHON

PYTHON is a Python 3.9 with `citylearn==1.3.6`. Seconds are of the processor, without loading.
"""

import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from smarthome.agents.base import AgentSettings
from smarthome.agents.rule import Rule
from smarthome.config.compose import configure
from smarthome.config.schema import validate
from smarthome.config.world import build_world
from smarthome.evaluation.play import play
from smarthome.homes.simulator import Simulator
from smarthome.studies.citylearn.jobs import on_phase
from smarthome.studies.citylearn.phase import Phase, read_phase

LARGE = 1000


def ours(phase: Phase, file: Path, actions: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The seconds of stepping, those of playing `rule` with a record, and the net kWh."""
    homes = actions.shape[1]
    base = configure(["env=citylearn", "agent=rule", "eval.held_out_share=1"]).plain
    node = on_phase(base, phase, str(file))
    node["env"]["district"]["size"] = homes
    world = build_world(config := validate(node))
    span, settings = world.evaluation_episodes(config), np.zeros((homes, 1), int)
    started = time.process_time()
    simulator, net_kwh = Simulator(world.problem.home, span), []
    for shares in actions:
        power_kw = shares * simulator.states["battery"]["capacity_kwh"]
        net_kwh.append(simulator.step(settings, power_kw[:, None]).net_kwh)
    stepped = time.process_time()
    play(Rule(AgentSettings(), world.problem), world.problem, span)
    return stepped - started, time.process_time() - stepped, np.array(net_kwh)


def main(folder: str, python: str) -> None:
    phase = read_phase(Path(folder))
    actions = np.random.default_rng(0).uniform(-1, 1, (len(phase.price) - 1, LARGE))
    job = {"schema": f"{folder}/schema.json", "actions": actions[:, : phase.homes].tolist()}
    command = [python, "-I", Path(__file__).with_name("district_peer.py")]
    done = subprocess.run(command, input=json.dumps(job), stdout=subprocess.PIPE, text=True)
    peer = json.loads(done.stdout)
    print(f"CityLearn, {phase.homes} homes: {peer['seconds']:.2f} s")
    with TemporaryDirectory() as scratch:
        phase.dated().to_csv(file := Path(scratch, "phase.csv"), index=False)
        for homes in (phase.homes, LARGE):
            *seconds, net_kwh = ours(phase, file, actions[:, :homes])
            for name, it in zip(("stepping", "playing rule"), seconds, strict=True):
                ratio = (peer["seconds"] / phase.homes) / (it / homes)
                print(f"{name}, {homes} homes: {it:.2f} s, {ratio:.1f} times as fast for a home")
            gap_kwh = np.abs(net_kwh[:, : phase.homes] - np.array(peer["net_kwh"]).T[1:]).max()
            print(f"largest difference: {gap_kwh:.1e} kWh")


if __name__ == "__main__":
    main(*sys.argv[1:])
