"""`task=fit_weights`: learn a household's weights from its choices between pairs of days."""

import shlex
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from annotated_types import Ge, Le

from smarthome.agents.base import Agent, Problem
from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.runner.jobs import caveats, open_world
from smarthome.schema import Count, NonNegative, Settings
from smarthome.storage.folder import RunFolder
from smarthome.weights.base import normaliser

if TYPE_CHECKING:
    import pandas as pd

    from smarthome.weights.fitting import Fit

CHOICES, WEIGHTS, CONFIG_DIR = "choices.csv", "weights.csv", "conf"
POOR_AGREEMENT = 0.65


@dataclass(frozen=True, kw_only=True)
class FitWeightsOptions(Settings):
    path: str | None
    decimal: Literal["point", "comma"] | None
    sheet: str | None
    pairs: Annotated[int, Ge(1), Le(10_000)]
    simulated_households: Annotated[int, Ge(0), Le(1000)]
    noise: NonNegative
    episodes: Count

    def check(self, config: Config) -> None:
        if self.path and self.simulated_households:
            raise SmarthomeError("give task.path or task.simulated_households, not both")


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    options: FitWeightsOptions = config.task
    metrics: dict[str, Any] = {"env": config.name("env")}
    if options.path:
        return metrics | _fit_file(options.path, config, folder)

    metrics |= _ask(config, folder)
    if options.simulated_households:
        folder.say("The first simulated household:")
        return metrics | _fit_file(str(folder.path / CHOICES), config, folder)
    folder.say(
        f"Write a, b or same in the last column of {folder.path / CHOICES}, "
        "then run this task again with task.path=FILE."
    )
    return metrics


def _ask(config: Config, folder: RunFolder) -> dict[str, Any]:
    """Save the pairs: blank, or with the first simulated household's answers."""
    from smarthome.evaluation.preferences import day_pairs, household_regrets
    from smarthome.weights.choices_file import choices_table
    from smarthome.weights.fitting import Choices, simulated_choices

    options, channels = config.task, config.home.channels
    world, rng = open_world(config, folder), np.random.default_rng(config.seed)
    agents = _agents(config, world.problem)
    a, b = day_pairs(next(iter(agents.values())), world.problem, world.training, options.pairs, rng)
    metrics: dict[str, Any] = {**caveats(config), "pairs": options.pairs}
    answers = [Choices(a, b, np.full(len(a), np.nan))]
    if options.simulated_households:
        hidden = normaliser(config.home)(rng.random((options.simulated_households, len(channels))))
        answers = [simulated_choices(a, b, weights, options.noise, rng) for weights in hidden]
        metrics["hidden"] = dict(zip(map(str, channels), hidden[0].tolist(), strict=True))
        days = world.held_out.spread(config.eval.seed, options.episodes)
        regrets = household_regrets(agents, world.problem, days, hidden, answers)
        metrics["households"] = _report(regrets, folder)
    folder.write_table(CHOICES, choices_table(answers[0], channels))
    return metrics


def _agents(config: Config, problem: Problem) -> dict[str, Agent]:
    """The source's policy, if there is one, then the exact planner, if there is one."""
    from smarthome.evaluation.preferences import exact_planner

    agents = {}
    if config.source:
        from smarthome.deploy.controller import source_policies

        agents[config.name("agent")] = next(iter(source_policies(config).values()))
    if planner := exact_planner(problem):
        agents["optimal"] = planner
    if not agents:
        raise SmarthomeError(
            f"env={config.home.name} has no exact planner to make the days; add source=DIR, "
            "a run of agent=adaptive_madrl"
        )
    return agents


def _report(scores: "pd.DataFrame", folder: RunFolder) -> dict[str, Any]:
    from smarthome.reporting.summary import for_terminal

    folder.write_table("households.csv", scores.rename_axis("household").reset_index())
    summary = scores.dropna(axis=1, how="all").quantile([0.5, 0.9, 1.0]).T
    summary = summary.set_axis(["median", "p90", "worst"], axis=1)
    heading = f"{len(scores)} simulated households (%)"
    folder.say(for_terminal(summary.rename_axis("").reset_index(), heading))
    return dict(summary.to_dict("index"))


def _fit_file(path: str, config: Config, folder: RunFolder) -> dict[str, Any]:
    from smarthome.signals.reading.files import naming
    from smarthome.weights.choices_file import read_choices
    from smarthome.weights.fitting import fit_weights

    channels, options = config.home.channels, config.task
    with naming(path):
        choices, blank = read_choices(path, channels, options.decimal, options.sheet)
        fit = fit_weights(choices)
    folder.say(
        f"The weights reproduce {fit.agreement:.0%} of {len(choices.a)} choices."
        + (f" Pairs left blank: {blank}." if blank else "")
    )
    if fit.agreement < POOR_AGREEMENT:
        folder.say("That is little better than chance. Check that costs are negative rewards.")
    for channel, differs in zip(channels, (choices.a != choices.b).any(0), strict=True):
        if not differs:
            folder.say(f"No pair differs in {channel}, so its weight is only the usual one.")
    _save(fit, config, folder)
    weights = dict(zip(map(str, channels), fit.weights.tolist(), strict=True))
    return {"choices": len(choices.a), "agreement_pct": 100 * fit.agreement, "weights": weights}


def _save(fit: "Fit", config: Config, folder: RunFolder) -> None:
    """As a table, and as an option of the `weights` group."""
    import pandas as pd

    from smarthome.reporting.summary import for_terminal

    channels = config.home.channels
    columns = {"weight": fit.weights, "ci95_low": fit.low, "ci95_high": fit.high}
    table = pd.DataFrame({"objective": list(map(str, channels))} | columns)
    folder.write_table(WEIGHTS, table)
    folder.say(for_terminal(table, "Fitted weights"))
    by_owner: dict[str, dict[str, float]] = {}
    for (owner, objective), weight in zip(channels, fit.weights, strict=True):
        by_owner.setdefault(owner, {})[objective] = float(f"{weight:.4g}")
    option = {"name": "constant", "objectives": {}, "appliances": by_owner}
    folder.write_yaml(f"{CONFIG_DIR}/weights/fitted.yaml", option)
    place = shlex.quote(str(folder.path / CONFIG_DIR))
    folder.say(f"To use them, add to any run: --config-dir {place} weights=fitted")


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.reporting.preference_plots import draw_fitted

    if "weights" in metrics:
        title = f"Weights fitted to {metrics['choices']} choices on {metrics['env']}"
        draw_fitted(folder, title, metrics.get("hidden"))
