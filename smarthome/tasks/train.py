"""`task=train`: train the agent if it learns, then evaluate it."""

from dataclasses import dataclass
from typing import Any

from smarthome.agents.planning.settings import ConvexSettings
from smarthome.config.schema import Config
from smarthome.config.world import build_priced_days
from smarthome.elastic.home import ElasticHome
from smarthome.errors import SmarthomeError
from smarthome.runner.jobs import caveats, note_inputs, open_world
from smarthome.schema import Settings
from smarthome.storage.folder import RunFolder


@dataclass(frozen=True)
class TrainOptions(Settings):
    def check(self, config: Config) -> None:
        if config.source:
            raise SmarthomeError(
                "source= is not read when training: add task=evaluate to score that run, "
                "or use transfer=run transfer.path=DIR to train on from it"
            )


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    if isinstance(config.env, ElasticHome):
        return _run_elastic(config, config.env, folder)

    from smarthome.runner.scoring import evaluate, untrained_agents

    world = open_world(config, folder)
    if not config.learns:
        return evaluate(config, world, folder, untrained_agents(config, world.problem))

    from smarthome.agents.learning.base import torch_threads
    from smarthome.config.saved import policies
    from smarthome.training.loop import train

    with torch_threads(config.threads):
        trained, effort = train(config, world, folder)
        return evaluate(config, world, folder, policies(config, world.problem, trained), effort)


def _run_elastic(config: Config, home: ElasticHome, folder: RunFolder) -> dict[str, Any]:
    from smarthome.elastic.run import schedule_days
    from smarthome.elastic.scheduler import Scheduler
    from smarthome.reporting.summary import for_terminal, summary_table, title

    assert isinstance(config.agent, ConvexSettings)
    days = build_priced_days(config)
    note_inputs(days, folder)
    metrics: dict[str, Any] = {group: config.name(group) for group in ("agent", "env")}
    metrics |= caveats(config)
    metrics |= schedule_days(
        Scheduler(home, config.agent.time_limit_s), days.prices, days.start_time, folder,
        seed=config.seed, trajectories=config.eval.trajectories, optimum=config.eval.optimum,
    )  # fmt: skip
    summary = summary_table(metrics)
    folder.write_table("summary.csv", summary)
    folder.say(for_terminal(summary, title(metrics)))
    return metrics


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.elastic.plots import draw_elastic_run
    from smarthome.reporting.run_plots import draw_run
    from smarthome.reporting.summary import title

    if isinstance(config.env, ElasticHome):
        draw_elastic_run(folder, config.env, title(metrics))
    else:
        draw_run(folder, config.env, title(metrics))
