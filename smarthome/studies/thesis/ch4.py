"""`experiment=thesis_ch4`: an elastic home under four sets of importance weights."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from smarthome.config.schema import Config
from smarthome.elastic.home import ElasticHome, Memoryless, WithMinimumUtility
from smarthome.errors import SmarthomeError
from smarthome.runner.parallel import run_jobs
from smarthome.schema import Positive, Settings
from smarthome.storage.folder import RunFolder
from smarthome.studies import common

if TYPE_CHECKING:
    import pandas as pd

    from smarthome.reporting.claims import Claim

FIGURES = {
    "equal": ("fig_4_2", "The weights as configured, by default all 1"),
    "no_cost": ("fig_4_3", "Cost weight 0"),
    "no_utility": ("fig_4_4", "Utility weight 0"),
    "heater_first": ("fig_4_5", "Heater weight {heater_importance:g}"),
}
PRICES_NOTE = "The thesis's prices are missing; those of prices=hourly are fitted to its text."


@dataclass(frozen=True, kw_only=True)
class ThesisCh4Options(Settings):
    quick: bool
    heater_importance: Positive
    utility_tolerance: Positive

    def check(self, config: Config) -> None:
        common.require(config, env="elastic")
        if "heater" not in _home(config).rooms or not _minimum_utilities(_home(config)):
            raise SmarthomeError(
                "task=thesis_ch4 needs a partial_memory appliance named heater, and one of "
                "another kind; use task=train for other homes"
            )


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    import pandas as pd

    from smarthome.reporting.labels import label
    from smarthome.reporting.summary import for_terminal

    cases = {
        "equal": [],
        "no_cost": ["env.cost_weight=0"],
        "no_utility": ["env.utility_weight=0"],
        "heater_first": [f"env.appliances.heater.importance={config.task.heater_importance}"],
    }
    jobs = {case: common.training_job(config, changes) for case, changes in cases.items()}
    runs = run_jobs(jobs, folder)

    slots = {case: run.table("trajectories").query("episode == 0") for case, run in runs.items()}
    tables = {FIGURES[case][0]: table for case, table in slots.items()}
    common.save_tables(
        folder, tables | {"fig_4_1": slots["equal"][["hour", "price_cents_per_kwh"]]}
    )

    days = {case: run.table("episodes") for case, run in runs.items()}
    measures = ["return", *runs["equal"]["measures"]]
    means = pd.DataFrame({case: table[measures].mean() for case, table in days.items()})
    summary = means.rename(index=label).reset_index(names="measure")
    folder.write_table("cases.csv", summary)
    folder.say(for_terminal(summary, "The four cases"))
    claims = _claims(config, days)
    return common.conclude(config, folder, claims, [PRICES_NOTE], list(runs.values()))


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.elastic.plots import draw_prices, draw_schedule

    home, title = _home(config), "The price of electricity"
    with common.thesis_figure(folder, metrics, "fig_4_1", title, (7.5, 3)) as (drawing, table):
        draw_prices(drawing.subplots(), table, home)
    for name, pattern in FIGURES.values():
        title = pattern.format(heater_importance=config.task.heater_importance)
        with common.thesis_figure(folder, metrics, name, title, (7.5, 6)) as (drawing, table):
            draw_schedule(drawing, table, home)


def _claims(config: Config, days: dict[str, "pd.DataFrame"]) -> list["Claim"]:
    import numpy as np

    warmth = "heater.mean_temperature_c"
    excesses = [
        days["no_utility"][f"{name}.utility"] - minimum
        for name, minimum in _minimum_utilities(_home(config)).items()
    ]
    return [
        _over_days(
            f"Heater weight {config.task.heater_importance:g} is warmer than cost weight 0",
            "a higher mean temperature",
            "difference of the mean temperatures (°C)",
            days["heater_first"][warmth] - days["no_cost"][warmth],
            above=0,
        ),
        _over_days(
            "Utility weight 0 sits on the minimum utilities",
            "the minimum thresholds",
            "largest gap between a utility and its minimum",
            np.abs(excesses).max(0),
            below=config.task.utility_tolerance,
        ),
    ]


def _over_days(text: str, published: str, measure: str, by_day: Any, **bounds: float) -> "Claim":
    """No seed plays a part, so the only spread is that over the days of dated prices."""
    from smarthome.reporting.claims import Claim

    if len(by_day) == 1:
        return Claim.exact(text, published, measure, by_day[0], **bounds)
    return Claim.over_seeds(text, published, measure, by_day, unit="day", **bounds)


def _minimum_utilities(home: ElasticHome) -> dict[str, float]:
    """For the whole day. A memoryless appliance has its minimum in each slot."""
    return {
        name: a.min_utility * (len(a.open_slots(home.clock)) if isinstance(a, Memoryless) else 1)
        for name, a in home.appliances.items()
        if isinstance(a, WithMinimumUtility)
    }


def _home(config: Config) -> ElasticHome:
    assert isinstance(config.env, ElasticHome)
    return config.env
