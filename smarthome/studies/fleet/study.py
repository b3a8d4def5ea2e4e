"""`task=fleet`: ways to give every home of a fleet a controller, compared on drawn homes."""

from dataclasses import dataclass, replace
from typing import Annotated, Any

import numpy as np
from annotated_types import Ge, Le

from smarthome.agents.learning.ppo.settings import PpoSettings
from smarthome.config.nodes import parse
from smarthome.config.schema import Config, Seed
from smarthome.config.trees import merged
from smarthome.errors import SmarthomeError
from smarthome.homes.fleet import Changes, Ranges, changed, check_ranges, distance, draw_changes
from smarthome.runner.jobs import caveats
from smarthome.schema import NonNegative
from smarthome.storage.folder import RunFolder
from smarthome.studies.fleet.one_policy import OnePolicy, obstacle, study_one_policy
from smarthome.tasks.transfer_study import Trials

QUICK_HOMES = 3


@dataclass(frozen=True, kw_only=True)
class FleetOptions(Trials):
    homes: Annotated[int, Ge(0), Le(1000)]
    homes_seed: Seed
    harm_pct: NonNegative
    one_policy: OnePolicy
    ranges: dict[str, Ranges]  # changes to the home's own, under the home's name

    def ranges_of(self, config: Config) -> Ranges:
        own = config.plain["presets"].get("ranges", {})
        return parse(Ranges, merged(own, self.ranges.get(config.name("env"), {})), "ranges")

    def check(self, config: Config) -> None:
        super().check(config)
        env = config.name("env")
        if config.name("transfer") != "none":
            raise SmarthomeError("task=fleet picks each source itself; use transfer=none")
        if isinstance(config.agent, PpoSettings) and config.agent.fleet:
            raise SmarthomeError("task=fleet draws from task.ranges; remove agent.fleet")
        if not self.ranges_of(config):
            raise SmarthomeError(
                f"task.ranges has nothing to vary in env={env}; "
                f"add task.ranges.{env}.APPLIANCE.PARAMETER=[low,high]"
            )
        check_ranges(config.home, self.ranges_of(config), f"task.ranges.{env}")
        if self.homes == 1:
            raise SmarthomeError("task.homes=1 leaves nothing to compare; use 2 or more, or 0")
        if not self.homes and (reason := obstacle(config, self.one_policy)):
            raise SmarthomeError(f"task.homes=0 leaves only the one policy, but {reason}")


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    from smarthome.studies.fleet.transfer import study_transfer

    task: FleetOptions = config.task
    if task.quick:
        fewer = replace(task.one_policy, homes=min(task.one_policy.homes, QUICK_HOMES))
        task = replace(task, homes=min(task.homes, QUICK_HOMES), one_policy=fewer)
    job, ranges = task.job(config), task.ranges_of(config)
    rng = np.random.default_rng(task.homes_seed)
    count = max(task.homes, task.one_policy.homes)
    fleet = [draw_changes(job.home, ranges, rng) for _ in range(count)]
    _save_homes(job, fleet, folder)

    metrics: dict[str, Any] = {
        "agent": config.name("agent"),
        "env": config.name("env"),
        **caveats(config),
    }
    if task.homes:
        metrics |= study_transfer(job, fleet[: task.homes], task.harm_pct, folder)
    if reason := obstacle(config, task.one_policy):
        folder.say(f"No one policy for all homes, since {reason}.")
        return metrics
    teaching = task.job(config, task.one_policy.overrides())
    found = study_one_policy(teaching, task.one_policy, ranges, fleet, folder)
    return found | metrics


def _save_homes(job: Config, fleet: list[Changes], folder: RunFolder) -> None:
    import pandas as pd

    table = pd.json_normalize(fleet)
    table.insert(0, "distance", [distance(job.home, changed(job.home, one)) for one in fleet])
    folder.write_table("homes.csv", table.rename_axis("home").reset_index())


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.reporting.summary import title
    from smarthome.studies.fleet.plots import draw_one_policy, draw_transfers

    if "transfer" in metrics:
        draw_transfers(folder, title(metrics))
    if "one_policy" in metrics:
        draw_one_policy(folder, title(metrics))
