"""A sweeper that searches, such as Optuna. Its trials never meet the test days."""

from contextlib import ExitStack
from datetime import date, timedelta
from typing import Any

from smarthome.config.schema import Config, validate
from smarthome.config.trees import merged
from smarthome.config.world import build_world
from smarthome.errors import SmarthomeError
from smarthome.runner.parallel import raise_failures
from smarthome.runner.provenance import resumable
from smarthome.runner.sweep import SweepRequest, run_queued, summarise_sweep
from smarthome.runner.sweeper import sweep
from smarthome.storage.folder import METRICS, RunFolder

VALIDATION_SHARE = 0.25


def on_validation_days(config: Config) -> Config:
    """Scored on the last of its training days, and on other draws than those of `eval.seed`."""
    if config.name("task") != "train":
        raise SmarthomeError(f"a search scores task=train, not task={config.name('task')}")
    changes: dict[str, Any] = {"eval": {"seed": (config.eval.seed + 1) % 2**32}}
    world = build_world(config)
    if world.data:
        _ = world.training  # refuses data that has no training days
        first, last = (
            date.fromisoformat(world.data["train"][k]) for k in ("first_day", "last_day")
        )
        days = round(VALIDATION_SHARE * ((last - first).days + 1))
        end = last - timedelta(max(days, config.home.clock.calendar_days))
        changes["train"] = {"first_day": str(first), "last_day": str(end)}
        changes["eval"] |= {"first_day": str(end + timedelta(1)), "last_day": str(last)}
    return validate(merged(config.plain, changes))


class Search:
    def __init__(self, plan: SweepRequest) -> None:
        self.plan, self.failures = plan, dict[str, str]()
        self.scores: dict[int, float] = {}
        self._held = ExitStack()

    def run(self) -> RunFolder:
        if not self.plan.swept:
            raise SmarthomeError("there is nothing to search; add 'KEY=interval(LOW,HIGH)'")
        if (sampler := self.plan.hydra["sweeper"].get("sampler", {})).get("seed", 0) is None:
            sampler["seed"] = 0  # so that a search can be repeated
        with self._held:
            try:
                sweep(self.plan.hydra, self.plan.swept, self._try)
            finally:
                if not self.scores and self.failures:
                    raise_failures(self.failures, len(self.plan.jobs), self.folder)
            self._conclude()
        return self.folder

    def _try(self, batch: list[list[str]]) -> list[float | None]:
        plan, first = self.plan, len(self.plan.jobs)
        for swept in batch:
            plan.add_swept(swept, on_validation_days)
        if not first:
            self.folder = plan.new_folder()
            self._held.enter_context(self.folder.locked())
        plan.queue(self.folder, first, search=True)
        with resumable(self.folder, plan.command):
            self.failures |= run_queued(self.folder, first)
        for number, job in list(enumerate(plan.jobs))[first:]:
            if (trial := RunFolder(self.folder.path / job.folder)).finished:
                self.scores[number] = trial.read_json(METRICS)["eval"]["return_mean"]
        return [self.scores.get(number) for number in range(first, len(plan.jobs))]

    def _conclude(self) -> None:
        folder, metrics = self.folder, summarise_sweep(self.folder)
        best = max(self.scores, key=self.scores.__getitem__)
        values = self.plan.jobs[best].values
        for name, cause in self.failures.items():
            folder.say(f"Failed: {name}: {cause}")
        settings = " ".join(f"{key}={value}" for key, value in values.items())
        folder.say(f"Best: {settings}. Run it without -m to score it on the test days.")
        folder.say(f"Results: {folder.path}")
        found = {"job": best, "values": values, "validation_return": self.scores[best]}
        folder.write_json(METRICS, metrics | {"best": found})
