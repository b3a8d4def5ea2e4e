"""`adaptive_madrl` against MORL-Baselines' Envelope, given the same processor time.

Both train on one thread, and are scored on the same 100 unseen weights against the same optimum.
The peer runs in an environment of its own, which borrows this one's packages.
"""

import json
import os
import site
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from smarthome.agents.learning.base import torch_threads
from smarthome.agents.learning.dqn.learner import QLearner
from smarthome.config.compose import configure
from smarthome.config.world import World, build_world
from smarthome.evaluation.optimum import optimum
from smarthome.evaluation.play import play
from smarthome.homes.episodes import Episodes
from smarthome.schema import Array

UNIT = "% regret"
# Its other requirements serve other algorithms, and one of them needs a C library.
PEER, PEER_NEEDS = "morl-baselines==1.3.0", ("mo-gymnasium", "pymoo", "wandb")
HERE = Path(__file__).parent
ENVIRONMENT = Path(os.environ.get("SMARTHOME_MORL_VENV") or HERE.parent / ".venv-morl")
UNSEEN = ["weights=random", "eval.episodes=100"]


def rows() -> list[tuple[str, float, str, float]]:
    python, config = peer_python(), configure(UNSEEN)
    world = build_world(config)
    episodes = world.evaluation_episodes(config)
    best = optimum(world.problem, episodes)
    assert best is not None
    ours, seconds = _our_returns(world, episodes)
    theirs = peer_returns(python, {"seconds": seconds, "overrides": UNSEEN})
    regrets = [
        100 * (1 - returns / best.returns) * np.sign(best.returns) for returns in (ours, theirs)
    ]
    work = f"over 100 unseen weights on heater_ev, after {seconds:.0f} s of training"
    figures = {"median": 50, "90th percentile": 90}
    return [
        (f"{name} {work}", float(one), "MORL-Baselines Envelope", float(other))
        for name, rank in figures.items()
        for one, other in [np.percentile(regrets, rank, axis=1)]
    ]


def _our_returns(world: World, episodes: Episodes) -> tuple[Array, float]:
    config = configure(["agent=adaptive_madrl"])
    taught = build_world(config)
    with torch_threads(1):
        started = time.process_time()
        learner = QLearner(config.agent, taught.problem, taught.training, [config.seed], "cpu")
        rounds = -(-config.training_episodes // learner.episodes_per_round)
        for index in range(rounds):
            learner.train_round(index, rounds)
        seconds = time.process_time() - started
        policy = learner.policy(config.agent, world.problem, learner.networks())
        return play(policy, world.problem, episodes).returns, seconds


def peer_returns(python: Path, job: dict[str, object]) -> Array:
    done = subprocess.run(
        [python, "-P", HERE / "morl_peer.py", json.dumps(job)],
        env=os.environ | {"WANDB_MODE": "disabled", "OMP_NUM_THREADS": "1"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return np.array(json.loads(done.stdout.splitlines()[-1]))


def peer_python() -> Path:
    python = ENVIRONMENT / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", ENVIRONMENT], check=True)
    borrowed = "".join(
        f"import site; site.addsitedir({path!r})\n" for path in site.getsitepackages()
    )
    next(ENVIRONMENT.rglob("site-packages")).joinpath("borrowed.pth").write_text(borrowed)
    for packages in (["--no-deps", PEER], PEER_NEEDS):
        install = [python, "-m", "pip", "install", "--quiet", "--no-warn-conflicts", *packages]
        subprocess.run(install, check=True)
    return python
