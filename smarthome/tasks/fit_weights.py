"""`task=fit_weights`: learn a household's weights from its choices between pairs of days."""

import shlex
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

from annotated_types import Ge, Le

from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.schema import Count, NonNegative, Settings
from smarthome.storage.folder import RunFolder

if TYPE_CHECKING:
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

    from smarthome.runner.questionnaire import ask

    metrics |= ask(config, folder, CHOICES)
    if options.simulated_households:
        folder.say("The first simulated household:")
        return metrics | _fit_file(str(folder.path / CHOICES), config, folder)
    folder.say(
        f"Write a, b or same in the last column of {folder.path / CHOICES}, "
        "then run this task again with task.path=FILE."
    )
    return metrics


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
