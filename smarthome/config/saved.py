"""Opens a saved run. Its files are read as plain data, so nothing in them is executed."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from smarthome.agents.base import Problem
from smarthome.config.registries import AGENTS
from smarthome.config.schema import Config, validate
from smarthome.errors import SmarthomeError
from smarthome.storage.folder import CONFIG, POLICY, RunFolder

if TYPE_CHECKING:
    from smarthome.agents.learning.base import Policy, Trained

MOST_DIFFERENCES_LISTED = 4


def saved_config(path: str | Path) -> Config:
    """That of a run's folder, or a `config.yaml` on its own."""
    file = Path(path) if Path(path).is_file() or Path(path).name == CONFIG else None
    file = file or RunFolder.existing(path).path / CONFIG
    saved = RunFolder(file.parent).read_config(file.name)
    if "overrides" in saved:
        raise SmarthomeError(f"{file} is a sweep; give one of its jobs, or to rerun= its folder")
    try:
        return validate(saved)
    except SmarthomeError as error:
        raise SmarthomeError(f"{file}: {error}") from None


def policy_hashes(config: Config) -> dict[str, str]:
    """Of the saved policies that the config reads. Refuses one that is not what it once read."""
    paths = [config.source, config.plain["transfer"].get("path"), *getattr(config.task, "runs", ())]
    hashes = {}
    for path in filter(None, paths):
        if (file := Path(path, POLICY)).is_file():
            hashes[path] = hashlib.sha256(file.read_bytes()).hexdigest()
        if config.plain["policy_sha256"].get(path, hashes.get(path)) != hashes.get(path):
            raise SmarthomeError(
                f"{path} no longer holds the policy that this run read; "
                "name that folder again to use what is there now"
            )
    return hashes


class SavedRun:
    def __init__(self, path: str | Path) -> None:
        self.folder = RunFolder.existing(path)

    @staticmethod
    def of_source(config: Config) -> "SavedRun":
        if config.source is None:
            raise SmarthomeError(f"task={config.name('task')} needs source=DIR, a run's folder")
        return SavedRun(config.source)

    @cached_property
    def config(self) -> Config:
        return saved_config(self.folder.path / CONFIG)

    @cached_property
    def trained(self) -> "Trained":
        from smarthome.storage.tensors import load_trained

        if not self.config.learns:
            raise SmarthomeError(
                f"{self.folder.path} ran agent={self.config.name('agent')}, which has no policy "
                "to load; only learners do"
            )
        return load_trained(self.folder)

    @cached_property
    def problem(self) -> Problem:
        """What it was trained for. This reads none of the run's data files."""
        config = self.config
        return Problem(home=config.home, weights=config.weights, mean_price=self.trained.mean_price)

    def policies(self, config: Config, problem: Problem) -> dict[int, "Policy"]:
        """Each seed's policy, for use under `config`, which may change all but the shapes."""
        self.refuse_if_unlike(config)
        return policies(config, problem, self.trained)

    def refuse_unless_portable(self) -> None:
        if not getattr(self.config.agent, "is_portable", True):
            raise SmarthomeError(
                f"agent={self.config.name('agent')} acts on forecasts and on its own record of the "
                "past, not on an observation, so it can be scored but not loaded or exported"
            )

    def refuse_if_unlike(self, config: Config) -> None:
        """Say what differs, if this run's networks do not fit `config`."""
        saved, wanted = _shape(self.config), _shape(config)
        for aspect in saved:
            if saved[aspect] != wanted.get(aspect):
                raise SmarthomeError(
                    f"the policy in {self.folder.path} does not fit; it differs in {aspect}: "
                    + _difference(saved[aspect], wanted.get(aspect))
                )


def policies(config: Config, problem: Problem, trained: "Trained") -> dict[int, "Policy"]:
    learner = AGENTS.builder(config.name("agent"))
    return {s: learner.policy(config.agent, problem, trained.of_seed(s)) for s in trained.seeds}


def _shape(config: Config) -> dict[str, Any]:
    """Everything that gives a network's inputs and outputs their meaning."""
    home, agent = config.home, config.plain["agent"]
    counts = zip(home.appliances, home.setting_counts, strict=True)
    problem = Problem(home=home, weights=config.weights)
    return {
        "agent": config.name("agent"),
        "appliances": [f"{name} ({count} settings)" for name, count in counts],
        "objectives": [str(channel) for channel in home.channels],
        "observation": problem.observer.names,
        **{f"agent.{key}": agent[key] for key in getattr(config.agent, "shaping_keys", ())},
    }


def _difference(saved: Any, wanted: Any) -> str:
    if isinstance(saved, dict):
        saved, wanted = ([f"{k}={v}" for k, v in side.items()] for side in (saved, wanted))
    if not isinstance(saved, list):
        return f"it has {saved}, this run has {wanted}"
    parts = []
    for who, have, lack in (("only it has", saved, wanted), ("only this run has", wanted, saved)):
        if extra := [str(name) for name in have if name not in lack]:
            more = len(extra) - MOST_DIFFERENCES_LISTED
            listed = ", ".join(extra[:MOST_DIFFERENCES_LISTED])
            parts.append(f"{who} {listed}" + (f" and {more} more" if more > 0 else ""))
    return "; ".join(parts) or f"it has the order {saved}"
