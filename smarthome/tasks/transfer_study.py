"""`task=transfer_study`: train from scratch and with the config's `transfer`, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from annotated_types import Ge, Le

from smarthome.config.compose import configure
from smarthome.config.saved import SavedRun
from smarthome.config.schema import Config
from smarthome.config.transfer import FromRun
from smarthome.errors import SmarthomeError
from smarthome.runner.jobs import Results, caveats
from smarthome.runner.parallel import run_jobs
from smarthome.schema import Count, Settings
from smarthome.storage.folder import RunFolder

if TYPE_CHECKING:
    import pandas as pd

QUICK_SIZE = ("seeds=2", "train.episodes=16", "train.probes=2", "eval.episodes=3")
QUICK_PPO = ("agent.homes=8", "agent.twins=4")
QUICK_LESSONS = ("transfer.rounds=1", "transfer.days=2", "transfer.updates=20")


@dataclass(frozen=True, kw_only=True)
class Trials(Settings):
    """The size of any study that compares learning curves."""

    quick: bool
    quick_step_minutes: Count | None = None  # where no saved run has to fit the observation
    default_trials: Count  # of each arm, when `seeds` is left at 1
    default_probes: Annotated[int, Ge(1), Le(1000)]  # when `train.probes` is left at 0

    def job(self, config: Config, overrides: Sequence[str] = ()) -> Config:
        """The study's config as one plain run."""
        sizes = [
            f"seeds={config.seeds if config.seeds > 1 else self.default_trials}",
            f"train.probes={config.train.probes or self.default_probes}",
        ]
        job = configure(["task=train", "plots=false", *sizes, *overrides], config.plain)
        if not self.quick:
            return job
        smaller = [*QUICK_SIZE, *QUICK_PPO * (job.name("agent") == "ppo")]
        if self.quick_step_minutes:
            smaller.append(f"env.clock.step_minutes={self.quick_step_minutes}")
        return configure(
            [*smaller, *QUICK_LESSONS * (job.name("transfer") == "planner")], job.plain
        )

    def check(self, config: Config) -> None:
        task = f"task={config.name('task')}"
        if not config.learns:
            raise SmarthomeError(f"{task} needs a learner such as agent=ppo or agent=madrl")
        if not config.training_episodes:
            raise SmarthomeError(f"{task} compares learning curves; raise train.episodes above 0")


@dataclass(frozen=True, kw_only=True)
class TransferStudyOptions(Trials):
    def check(self, config: Config) -> None:
        super().check(config)
        if config.name("transfer") == "none":
            raise SmarthomeError(
                "task=transfer_study needs a transfer to study: add transfer=run "
                "transfer.path=DIR, transfer=nearest transfer.library=DIR or transfer=planner"
            )


def started_from(job: Config, source: Results) -> Config:
    return configure([], job.plain | {"transfer": {"name": "run", "path": str(source.path)}})


def curves_of(runs: dict[str, Results]) -> "pd.DataFrame":
    from smarthome.reporting.transfer_gains import stacked

    return stacked({arm: run.table("probes") for arm, run in runs.items()}, "arm")


def effort(runs: Sequence[Results]) -> dict[str, float]:
    """The `train` entry of a study's metrics."""
    return {key: sum(run["train"][key] for run in runs) for key in ("seconds", "env_steps")}


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    from smarthome.reporting.transfer_gains import gains, summarise_gains

    if isinstance(config.transfer, FromRun) and not config.transfer.grow:
        source = SavedRun(config.transfer.path)  # refused before anything trains
        source.refuse_if_unlike(config)
        source.trained  # noqa: B018
    jobs = {
        "transfer": config.task.job(config),
        "scratch": config.task.job(config, ["transfer=none"]),
    }
    runs = run_jobs(jobs, folder)
    trials = gains(runs["scratch"].table("probes"), runs["transfer"].table("probes"))
    folder.write_table("curves.csv", curves_of(runs))
    folder.write_table("trials.csv", trials)
    summary = summarise_gains(trials)
    _show(summary, folder)
    return {
        **{key: runs["transfer"][key] for key in ("agent", "env", "eval")},
        **caveats(config),
        "train": effort(list(runs.values())),
        "transfer": runs["transfer"]["train"]["transfer"] | summary,
    }


def _show(summary: dict[str, Any], folder: RunFolder) -> None:
    import pandas as pd

    from smarthome.reporting.labels import interval
    from smarthome.reporting.summary import for_terminal
    from smarthome.reporting.transfer_gains import GAINS

    rows = [(text, summary[key], interval(summary[f"{key}_ci95"])) for key, text in GAINS.items()]
    table = pd.DataFrame(rows, columns=["Measure", "Mean", f"95% over {summary['trials']} trials"])
    folder.write_table("summary.csv", table)
    folder.say(for_terminal(table, "Transfer against scratch, in return"))
    folder.say(
        f"{summary['reached']} of {summary['trials']} trials reached scratch's final return."
    )


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.reporting.figures import figure
    from smarthome.reporting.summary import title
    from smarthome.reporting.transfer_gains import draw_curves

    with figure(folder, "transfer") as drawing:
        axes = drawing.subplots()
        draw_curves(axes, folder.read_table("curves.csv"), "Held-out return (mean ± deviation)")
        axes.set_title(title(metrics))
        axes.legend()
