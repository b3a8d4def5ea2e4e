"""`task=compare`: several agents or saved runs on the same held-out episodes, beside baselines."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from annotated_types import Ge, Le

from smarthome.config.schema import Config
from smarthome.config.trees import absolute, with_absolute_paths
from smarthome.errors import SmarthomeError
from smarthome.runner.command import BASELINE, DEFAULT_AGENTS
from smarthome.runner.jobs import caveats, open_world
from smarthome.schema import Settings
from smarthome.storage.folder import METRICS, RunFolder


@dataclass(frozen=True, kw_only=True)
class CompareOptions(Settings):
    agents: tuple[str, ...] | None = None
    runs: tuple[str, ...] = ()
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    actual_env: dict[str, Any] = field(default_factory=dict)
    forecast_cost: bool = False
    resamples: Annotated[int, Ge(100), Le(100_000)] = 2000

    def __post_init__(self) -> None:
        # So that a resume finds these files from any working folder.
        runs = tuple(absolute(run) for run in self.runs)
        object.__setattr__(self, "runs", runs)
        object.__setattr__(self, "actual_env", with_absolute_paths(self.actual_env))
        for key, names in (("agents", self.agents or ()), ("runs", runs)):
            for name in (name for name in names if names.count(name) > 1):
                raise SmarthomeError(f"{key} lists {name} twice; list it once")

    def check(self, config: Config) -> None:
        _ = config.home  # refuses a home that is not played step by step
        if config.source:
            raise SmarthomeError("task=compare does not read source=; use task.runs=[DIR,DIR]")
        if self.forecast_cost and config.name("forecast") == "perfect":
            raise SmarthomeError("forecast=perfect has no error to cost; use forecast=history")
        for name in self.settings.keys() - self.agent_names:
            raise SmarthomeError(
                f"task.settings.{name} has no effect, as {name} is not compared; "
                "add it to task.agents"
            )

    @property
    def agent_names(self) -> list[str]:
        usual = () if self.runs else DEFAULT_AGENTS
        return list(dict.fromkeys([BASELINE, *(usual if self.agents is None else self.agents)]))


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    from smarthome.reporting.comparison import save_comparison
    from smarthome.reporting.learning_curves import save_curves
    from smarthome.runner.arms import plan
    from smarthome.runner.parallel import run_jobs

    arms = plan(config, folder)
    world = open_world(arms.actual, folder)
    run_jobs(arms.jobs, folder)
    places: dict[str, Path] = {arm.name: arm.scores(world, folder) for arm in arms.arms}
    each = {name: RunFolder(path).read_json(METRICS) for name, path in places.items()}
    metrics = {
        "env": config.name("env"),
        **caveats(config),
        "wrong_model": bool(config.task.actual_env),
        "train": {
            key: sum(arm["train"][key] for arm in each.values()) for key in ("seconds", "env_steps")
        },
        "arms": {
            name: {key: arm[key] for key in ("agent", "train", "eval", "decisions")}
            for name, arm in each.items()
        },
    }
    tables = {name: RunFolder(path).read_table("episodes.csv") for name, path in places.items()}
    learners = [arm for arm in arms.arms if each[arm.name]["train"]["env_steps"]]
    save_curves(
        folder, {it.name: RunFolder(getattr(it, "trained_in", places[it.name])) for it in learners}
    )
    return metrics | save_comparison(
        folder, metrics, tables, arms.counterparts, config.task.resamples, config.eval.seed
    )


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.reporting.comparison_plots import draw_comparison

    draw_comparison(folder, metrics)
