"""`task=explain source=DIR`: each advisor's weighted vote in a decision."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.runner.jobs import caveats, open_world
from smarthome.schema import Settings, Whole
from smarthome.storage.folder import RunFolder

if TYPE_CHECKING:
    import pandas as pd

    from smarthome.deploy.controller import Controller
    from smarthome.homes.episodes import Episodes


@dataclass(frozen=True, kw_only=True)
class ExplainOptions(Settings):
    episode: Whole
    step: Whole
    observation: tuple[float, ...] | None

    def check(self, config: Config) -> None:
        if self.step >= (steps := config.home.clock.steps):
            raise SmarthomeError(f"task.step={self.step} is past the end; the last is {steps - 1}")


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    from smarthome.config.saved import SavedRun
    from smarthome.deploy.controller import Controller
    from smarthome.reporting.summary import for_terminal

    options: ExplainOptions = config.task
    controller = Controller(SavedRun.of_source(config).folder.path, config.seed, config)
    if options.observation is None:
        episodes = open_world(config, folder).evaluation_episodes(config)
        observation, votes = _in_an_episode(controller, episodes, options)
        decision = f"episode {options.episode}, step {options.step}"
    else:
        observation, votes = list(options.observation), controller.votes(options.observation)
        decision = "the given observation"
    folder.write_table("votes.csv", votes)

    seen = dict(zip(controller.features, observation, strict=True))
    folder.say(f"Votes at {decision}. An advisor gives 0 to the setting that it likes least.")
    folder.say(", ".join(f"{name} {value:.4g}" for name, value in seen.items()))
    for appliance, rows in votes.groupby("appliance", sort=False):
        folder.say(for_terminal(_by_setting(rows), str(appliance)))
    chosen = votes[votes["chosen"]].groupby("appliance", sort=False)["setting"].first()
    return {
        "agent": config.name("agent"),
        "env": config.name("env"),
        **caveats(config),
        "decision": decision,
        "observation": seen,
        "chosen": chosen.to_dict(),
    }


def _in_an_episode(
    controller: "Controller", episodes: "Episodes", options: ExplainOptions
) -> tuple[list[float], "pd.DataFrame"]:
    """Replays one of the evaluation's episodes up to the decision."""
    from smarthome.evaluation.play import view_of
    from smarthome.homes.simulator import Simulator

    day_starts = episodes.clock.day_starts
    index, day = divmod(options.episode, len(day_starts))
    if index >= len(episodes):
        raise SmarthomeError(
            f"task.episode={options.episode} is not one of the run's; "
            f"the last is {len(episodes) * len(day_starts) - 1}"
        )
    problem, policy = controller.problem, controller.advised()
    simulator = Simulator(problem.home, episodes.take(slice(index, index + 1)))
    for _ in range(day_starts[day] + options.step):
        view = view_of(simulator, problem)
        simulator.step(policy.decide(view.observation, view.legal, policy.weights_seen(view)))
    view = view_of(simulator, problem)
    weights = policy.foreseen(view.observation, view.situation, view.weights)
    return view.observation[0].tolist(), controller.vote_table(
        view.observation, view.legal, weights
    )


def _by_setting(votes: "pd.DataFrame") -> "pd.DataFrame":
    """One appliance's votes, with a row for each setting."""
    table = votes.pivot_table("vote", "setting", "advisor", sort=False)
    table["total"] = table.sum(axis=1)
    if "unscaled_vote" in votes:
        table["tie-break"] = votes.groupby("setting")["unscaled_vote"].sum()
    table[""] = votes.groupby("setting")["chosen"].any().map({True: "chosen", False: ""})
    return table.reset_index()


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.reporting.preference_plots import draw_votes
    from smarthome.reporting.summary import title

    scaled = config.plain["agent"]["aggregation"] == "scaled"
    unit = "weight × value scaled to [0, 1]" if scaled else "weighted return"
    draw_votes(folder, f"{title(metrics)}: votes at {metrics['decision']}", unit)
