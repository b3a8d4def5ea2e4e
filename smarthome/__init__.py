"""An experiment runner for home energy control.

Importing it registers the Gymnasium environments. Everything else loads when it is first used.
"""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import gymnasium

from smarthome.errors import SmarthomeError

if TYPE_CHECKING:
    from smarthome.deploy.controller import Controller
    from smarthome.runner.jobs import Results

__all__ = [
    "SmarthomeError",
    "load_policy",
    "parallel_env",
    "planner",
    "read_power",
    "read_prices",
    "read_weather",
    "run",
    "score",
]

_LAZY = {
    "planner": "smarthome.deploy.planner:HomePlanner",
    "read_power": "smarthome.signals.readers:read_power",
    "read_prices": "smarthome.signals.readers:read_prices",
    "read_weather": "smarthome.signals.readers:read_weather",
    "score": "smarthome.runner.functions:score_function",
    "parallel_env": "smarthome.adapters.parallel:ParallelHome",
}
_GYMNASIUM_HOMES = {
    "Heater": "heater",
    "HeaterEV": "heater_ev",
    "NrelHome": "nrel_home",
    "FamilyHome": "family_home",
}

for _title, _home in _GYMNASIUM_HOMES.items():
    gymnasium.register(
        f"smarthome/{_title}-v0",
        entry_point="smarthome.adapters.single:HomeEnv",
        vector_entry_point="smarthome.adapters.vector:VectorHomeEnv",
        kwargs={"home": _home},
    )


def run(overrides: Sequence[str] = (), verbose: bool = True) -> "Results":
    """Do what `smarthome-run` does with these arguments. Bad input raises `SmarthomeError`."""
    from smarthome.runner.command import parse_command
    from smarthome.runner.launch import launch

    if isinstance(overrides, str):
        raise SmarthomeError('give the overrides as a list, such as ["agent=rule", "env=heater"]')
    return launch(parse_command(overrides), verbose)


def load_policy(run_dir: "str | Path | Results", seed: int | None = None) -> "Controller":
    """The policy that a run trained: its first seed, unless another is named."""
    from smarthome.deploy.controller import Controller

    return Controller(Path(run_dir), seed)


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return resolve_name(_LAZY[name])
    raise AttributeError(f"module 'smarthome' has no attribute '{name}'")
