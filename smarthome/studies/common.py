"""What the studies share: their sizes, their jobs, and a table behind every figure."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from smarthome.config.compose import configure
from smarthome.config.home_file import read_home
from smarthome.config.options import option_files
from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.runner.jobs import Results, caveats
from smarthome.schema import Count, Settings
from smarthome.storage.folder import RunFolder

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from smarthome.reporting.claims import Claim

EPISODES_SHOWN = 7


@dataclass(frozen=True, kw_only=True)
class QuickSize(Settings):
    """Replaces the config's own sizes when `task.quick=true`."""

    seeds: Count
    train_episodes: Count
    eval_episodes: Count

    def overrides(self, quick: bool) -> list[str]:
        episodes = [f"train.episodes={self.train_episodes}", f"eval.episodes={self.eval_episodes}"]
        return [f"seeds={self.seeds}", *episodes] if quick else []


def require(config: Config, **options: str) -> None:
    """A study's figures and claims are those of one home and one agent."""
    study = config.name("task")
    for group, option in options.items():
        if not (
            _has_appliances_of(config, option) if group == "env" else config.name(group) == option
        ):
            raise SmarthomeError(
                f"task={study} needs {group}={option}, not {group}={config.name(group)}; "
                f"start from experiment={study}"
            )


def _has_appliances_of(config: Config, home: str) -> bool:
    ours, its = (
        {name: entry and entry["kind"] for name, entry in env["appliances"].items()}
        for env in (config.plain["env"], read_home(option_files("env")[home]))
    )
    return its.items() <= ours.items()


def training_job(config: Config, overrides: Sequence[str] = ()) -> Config:
    """The study's config as one plain run. The study draws its own figures."""
    return configure(["task=train", "plots=false", *overrides], config.plain)


def evaluation_job(trained: Results, overrides: Sequence[str]) -> Config:
    on_source = trained.config | {"source": str(trained.path)}
    return configure(
        ["task=evaluate", "transfer=none", "eval.optimum=false", *overrides], on_source
    )


def with_agent(job: Config, name: str) -> Config:
    """Another DQN agent. It keeps the job's settings, but for those that set it apart."""
    own, other = (configure([f"agent={n}"], job.plain) for n in (job.name("agent"), name))
    usual = own.plain["agent"]
    changes = {key: value for key, value in other.plain["agent"].items() if value != usual[key]}
    return configure([], job.plain | {"agent": job.plain["agent"] | changes})


def save_tables(folder: RunFolder, tables: Mapping[str, "pd.DataFrame"]) -> None:
    for name, table in tables.items():
        folder.write_table(f"tables/{name}.csv", table)


@contextmanager
def thesis_figure(
    folder: RunFolder,
    metrics: dict[str, Any],
    name: str,
    title: str,
    size: tuple[float, float] = (7.5, 3.8),
) -> Iterator[tuple["Figure", "pd.DataFrame"]]:
    """The figure `plots/NAME`, with the table `tables/NAME.csv` to draw it from."""
    from smarthome.reporting.figures import figure
    from smarthome.reporting.summary import caveat_label

    if name.startswith("fig_"):
        title = f"Figure {name.removeprefix('fig_').replace('_', '.')}. {title}"
    with figure(folder, name, size, pdf=True) as drawing:
        drawing.suptitle(title + caveat_label(metrics), fontsize=10)
        yield drawing, folder.read_table(f"tables/{name}.csv")


def conclude(
    config: Config,
    folder: RunFolder,
    claims: Sequence["Claim"],
    notes: Sequence[str],
    runs: Sequence[Results] = (),
) -> dict[str, Any]:
    """Report the claims, and give the study's metrics. `eval` is that of the first of `runs`."""
    import pandas as pd

    from smarthome.reporting.claims import report_claims

    records = report_claims(claims, folder)
    if config.task.quick and hasattr(config.task, "quick_size"):
        notes = ["This is the quick size: its verdicts say nothing about the source.", *notes]
    folder.write_table("notes.csv", pd.DataFrame({"note": notes}))
    for note in notes:
        folder.say(note)
    metrics: dict[str, Any] = {**caveats(config), "quick": config.task.quick}
    if runs:
        metrics |= {key: runs[0][key] for key in ("agent", "env", "eval")}
        totals = ("seconds", "env_steps")
        metrics["train"] = {key: sum(run["train"][key] for run in runs) for key in totals}
    return metrics | {"claims": records, "notes": list(notes)}
