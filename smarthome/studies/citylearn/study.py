"""`experiment=citylearn_2022`: agents on each phase of the challenge, beside the record."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from annotated_types import Len

from smarthome.config.compose import configure
from smarthome.config.schema import Config, validate
from smarthome.errors import SmarthomeError, suggest
from smarthome.runner.jobs import Results
from smarthome.schema import Count, Settings
from smarthome.storage.folder import RunFolder
from smarthome.studies.common import require

if TYPE_CHECKING:
    import pandas as pd

    from smarthome.studies.citylearn.phase import Phase

PHASES, LEARNED_FROM = (1, 2, 3), 1
WEIGHTS = {"public": {1: 0.4, 2: 0.6}, "overall": {1: 0.2, 2: 0.3, 3: 0.5}}
# From arXiv 2309.08642 and the challenge's board. Entrants could fit phases 1 and 2.
WINNERS = {"phase_3": 0.862, "public": 0.728, "overall": 0.795}
QUICK_HOMES = {1: 3, 2: 4}


@dataclass(frozen=True, kw_only=True)
class Citylearn2022Options(Settings):
    path: str | None
    quick: bool
    quick_episodes: Count
    agents: Annotated[tuple[str, ...], Len(1, 20)]
    entry: str

    def check(self, config: Config) -> None:
        require(config, env="citylearn")
        if not (self.path or self.quick):
            raise SmarthomeError(
                "task.path must be the folder that holds the challenge's phase_1 and phase_2; "
                "task.quick=true runs on made-up homes"
            )
        if self.entry not in self.agents:
            raise SmarthomeError(
                f"task.entry={self.entry} is not in task.agents. {suggest(self.entry, self.agents)}"
            )
        for agent in self.agents:
            _with_agent(config, agent)


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    import pandas as pd

    from smarthome.reporting.summary import for_terminal
    from smarthome.studies.citylearn.jobs import actions_of, by_home

    phases, rows = _read_phases(config, folder), []
    for (agent, number), played in _play(config, phases, folder).items():
        phase = phases[number]
        for seed, steps in played.table("trajectories").groupby("seed"):
            scores = phase.score(phase.net_kwh(by_home(steps, "battery.kw", phase)))
            rows.append({"agent": agent, "phase": number, "seed": seed, **scores})
            if (agent, seed) == (config.task.entry, config.seed):
                actions = pd.DataFrame(actions_of(steps, phase), columns=phase.names)
                folder.write_table(f"actions_phase_{number}.csv", actions)
    folder.write_table("scores.csv", scores := pd.DataFrame(rows))
    board = _board(scores)
    folder.write_table("summary.csv", text := board.map(_shown).reset_index(names="Agent"))
    heading = f"CityLearn 2022{'' if config.task.path else ', on made-up homes'}: lower is better"
    folder.say(for_terminal(text, heading))
    folder.say(f"The actions of {config.task.entry} are in actions_phase_N.csv.")
    return {
        "entry": config.task.entry,
        "quick": config.task.quick,
        "synthetic": [] if config.task.path else ["homes"],
        "scores": {agent: row.dropna().to_dict() for agent, row in board.iterrows()},
    }


def _read_phases(config: Config, folder: RunFolder) -> dict[int, "Phase"]:
    from smarthome.studies.citylearn.made_up import write_phase
    from smarthome.studies.citylearn.phase import read_phase

    root = Path(config.task.path or folder.path / "made_up")
    for number, homes in QUICK_HOMES.items() if not config.task.path else ():
        write_phase(RunFolder(root / f"phase_{number}"), homes, seed=number)
    folders = {number: root / f"phase_{number}" for number in PHASES}
    for needed in (folders[number] for number in PHASES[:2] if not folders[number].is_dir()):
        raise SmarthomeError(f"task.path={root} has no folder {needed.name}")
    return {number: read_phase(it) for number, it in folders.items() if it.exists()}


def _with_agent(config: Config, agent: str) -> Config:
    """The study's own agent keeps the settings that it was given."""
    choice = [f"agent={agent}"] * (agent != config.name("agent"))
    job = configure(["task=train", "plots=false", *choice], config.plain)
    if config.task.quick and job.learns:
        return configure([f"train.episodes={config.task.quick_episodes}"], job.plain)
    return job


def _play(
    config: Config, phases: dict[int, "Phase"], folder: RunFolder
) -> dict[tuple[str, int], Results]:
    """Learners train on the first phase. Then every agent plays each phase's whole span."""
    from smarthome.runner.parallel import run_jobs
    from smarthome.studies.citylearn.jobs import on_phase

    for number, phase in phases.items():
        folder.write_table(f"data/phase_{number}.csv", phase.dated())

    def job(plain: dict[str, Any], number: int, held_out_share: float) -> Config:
        file = str((folder.path / f"data/phase_{number}.csv").absolute())
        plain = plain | {"eval": plain["eval"] | {"held_out_share": held_out_share}}
        return validate(on_phase(plain, phases[number], file))

    agents = {name: _with_agent(config, name) for name in config.task.agents}
    one_day = 1 / phases[LEARNED_FROM].days  # a training ends with a score, so it needs a day
    learners = {n: job(it.plain, LEARNED_FROM, one_day) for n, it in agents.items() if it.learns}
    for name, trained in run_jobs(learners, folder).items():
        source = {"source": str(trained.path.absolute())}
        agents[name] = configure(["task=evaluate", "transfer=none"], agents[name].plain | source)
    keys = {f"{name}_phase_{n}": (name, n) for name in agents for n in phases}
    jobs = {key: job(agents[name].plain, number, 1) for key, (name, number) in keys.items()}
    return {keys[key]: played for key, played in run_jobs(jobs, folder).items()}


def _board(scores: "pd.DataFrame") -> "pd.DataFrame":
    """Means over seeds, with the challenge's two weighted sums of the phases."""
    import pandas as pd

    by_phase = scores.pivot_table("score", "agent", "phase", sort=False)
    board = by_phase.add_prefix("phase_")
    for name, weights in WEIGHTS.items():
        if set(weights) <= set(by_phase):
            board[name] = by_phase[list(weights)] @ list(weights.values())
    board = pd.concat([board, pd.DataFrame(WINNERS, ["the winners (published)"])])
    return board[[name for name in (*(f"phase_{n}" for n in PHASES), *WEIGHTS) if name in board]]


def _shown(score: float) -> str:
    return f"{score:.3f}" if score == score else "–"


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.reporting.figures import GREY, figure
    from smarthome.reporting.labels import in_words
    from smarthome.reporting.summary import caveat_label

    scores = folder.read_table("scores.csv").drop(columns="seed")
    with figure(folder, "scores", (11, 3.6), pdf=True) as drawing:
        panels = drawing.subplots(1, scores["phase"].nunique(), sharey=True, squeeze=False)[0]
        for axes, (number, rows) in zip(panels, scores.groupby("phase"), strict=True):
            terms = rows.drop(columns="phase").groupby("agent", sort=False).mean().T
            terms.rename(index=in_words).plot.bar(ax=axes, rot=0, legend=False)
            axes.axhline(1, color=GREY, linestyle="--", linewidth=1)
            axes.set(title=f"Phase {number}", ylabel="Share of its value without batteries")
        drawing.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
        drawing.suptitle(f"CityLearn 2022: lower is better{caveat_label(metrics)}")
