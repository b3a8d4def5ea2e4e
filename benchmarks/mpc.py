"""A simulated day of `family_home` under `mpc`, forecasts included.

The peer is release 0.1.0, taken from git, whose `mpc` solves a mixed-integer program.
"""

import subprocess
import sys
import tarfile
import tempfile
import time
from dataclasses import replace
from io import BytesIO
from pathlib import Path

from smarthome.agents.planning.mpc import Mpc
from smarthome.config.compose import configure
from smarthome.config.schema import Config
from smarthome.config.world import World, build_world
from smarthome.evaluation.play import play
from smarthome.homes.home import Home

RELEASE = "8545eb9"
RELEASED_DAYS, SCALING_DAYS = 16, 14
RELEASED = f"""
import os, sys, time
sys.path.insert(0, os.getcwd())
from smarthome.agents.planning.mpc import Mpc
from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.evaluation.play import play

config = configure(["env=family_home", "agent=mpc"])
world = build_world(config)
agent, days = Mpc(config.agent, world.problem), world.held_out.spread(0, {RELEASED_DAYS})
assert agent.method == "milp", "this is not the release"
started = time.process_time()
play(agent, world.problem, days)
print((time.process_time() - started) / {RELEASED_DAYS})
"""


def rows() -> list[tuple[str, float, str, float]]:
    config = configure(["env=family_home", "agent=mpc"])
    day_seconds(config, build_world(config), days=1)  # loads the compiled code
    world = build_world(config)
    whole_span = day_seconds(config, world)  # with the fit of the forecaster, which is then kept
    one, ten = (day_seconds(config, world, SCALING_DAYS, copies) for copies in (1, 10))
    return [
        ("a day of family_home under mpc", whole_span, f"commit {RELEASE}", released_seconds()),
        (f"the same, on its first {SCALING_DAYS} days", one, "ten times the appliances", ten),
    ]


def day_seconds(config: Config, world: World, days: int | None = None, copies: int = 1) -> float:
    home = multiplied(world.problem.home, copies)
    problem = replace(world.problem, home=home)
    span = replace(world.held_out, home=home).spread(0, days)
    started = time.process_time()
    play(Mpc(config.agent, problem), problem, span)
    return (time.process_time() - started) / len(span.clock.day_starts)


def multiplied(home: Home, copies: int) -> Home:
    """So many of each appliance behind one meter, each copy of the house in a zone of its own."""
    appliances, zones = {}, {}
    for copy in range(copies):
        zones |= {f"house_{copy}": zone for zone in home.zones.values()}
        for name, it in home.appliances.items():
            own_zone = {"zone": f"house_{copy}"} if it.conditions_rooms else {}
            appliances[name + f"_{copy}" * bool(copy)] = replace(it, **own_zone)
    tariff = replace(home.tariff, limit_kw=copies * home.tariff.limit_kw)
    return replace(home, appliances=appliances, zones=zones, tariff=tariff)


def released_seconds() -> float:
    git = ["git", "-C", Path(__file__).parents[1], "archive", RELEASE, "smarthome", "conf"]
    archive = subprocess.run(git, stdout=subprocess.PIPE, check=True).stdout
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder, filter="data")
        Path(folder, "conf").rename(Path(folder, "smarthome", "conf"))
        command = [sys.executable, "-c", RELEASED]
        return float(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout)
