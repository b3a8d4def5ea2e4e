"""`experiment=thesis_ch5`: one trained heater agent under four sets of weights."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.heater import Heater
from smarthome.homes.clock import Clock, Window
from smarthome.runner.parallel import run_jobs
from smarthome.schema import HourOfDay, Positive, Settings
from smarthome.storage.folder import RunFolder
from smarthome.studies import common
from smarthome.weights.schedule import ByHour

if TYPE_CHECKING:
    import pandas as pd

    from smarthome.reporting.claims import Claim

INDOOR = "heater.indoor_c"
WEIGHTS = ["weight.heater.comfort", "weight.heater.energy"]
CONSTANT_WEIGHTS = {"comfort_only": (1, 0), "energy_only": (0, 1), "equal": (0.5, 0.5)}
FIGURES = {
    "training": ("fig_5_2", "Seven episodes under the training weights"),
    "comfort_only": ("fig_5_3", "Seven episodes with weight on comfort only"),
    "energy_only": ("fig_5_4", "Seven episodes with weight on energy only"),
    "equal": ("fig_5_5", "Seven episodes with equal weights"),
}
SETTINGS_NOTE = (
    "The thesis gives neither the training settings nor the training weights of this chapter. "
    "The defaults were chosen to meet its claims, so the verdicts depend on them."
)


@dataclass(frozen=True, kw_only=True)
class ThesisCh5Options(Settings):
    quick: bool
    quick_size: common.QuickSize
    least_dip_c: Positive
    tracking_after_hour: HourOfDay
    most_tracking_error_c: Positive
    most_idle_kwh: Positive
    settled_from_hour: HourOfDay
    settled_c: tuple[float, float]

    def check(self, config: Config) -> None:
        common.require(config, env="heater", agent="madrl", weights="schedule")
        _midday(config)
        heater = config.home.appliances.get("heater")
        if not isinstance(heater, Heater) or config.home.clock != Clock():
            raise SmarthomeError(
                "task=thesis_ch5 needs the heater and the clock of env=heater; "
                "use task=train for other homes"
            )


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    job = common.training_job(config, config.task.quick_size.overrides(config.task.quick))
    runs = run_jobs({"training": job}, folder)
    others = {
        case: common.evaluation_job(
            runs["training"],
            ["weights=constant", f"weights.objectives={{comfort:{comfort},energy:{energy}}}"],
        )
        for case, (comfort, energy) in CONSTANT_WEIGHTS.items()
    }
    runs |= run_jobs(others, folder)

    steps = {case: run.table("trajectories") for case, run in runs.items()}
    tables = {"fig_5_1": steps["training"].head(config.home.clock.steps)[["hour", *WEIGHTS]]}
    for case, table in steps.items():
        shown = table[(table["seed"] == config.seed) & (table["episode"] < common.EPISODES_SHOWN)]
        tables[FIGURES[case][0]] = shown[["episode", "elapsed_hours", INDOOR, "heater.kw"]]
    common.save_tables(folder, tables)
    by_seed = measures_by_seed(config, steps)
    folder.write_table("seeds.csv", by_seed.reset_index())
    claims = _claims(config, by_seed)
    return common.conclude(config, folder, claims, [SETTINGS_NOTE], list(runs.values()))


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.studies.thesis.plots import draw_episodes, legend_below, shade

    title, midday = "The training weights", _midday(config)
    with common.thesis_figure(folder, metrics, "fig_5_1", title, (7.5, 3)) as (drawing, table):
        axes = drawing.subplots()
        for column in WEIGHTS:
            name = column.rpartition(".")[2]
            axes.stairs(table[column], range(25), baseline=None, label=name, linewidth=1.5)
        axes.set(xlabel="Hour of the day", ylabel="Weight", xlim=(0, 24), xticks=range(0, 25, 2))
        axes.set_ylim(bottom=0)
        legend_below(axes)
    for case, (name, title) in FIGURES.items():
        title += f" (seed {config.seed})"
        with common.thesis_figure(folder, metrics, name, title) as (drawing, table):
            axes = drawing.subplots()
            draw_episodes(axes, table, INDOOR, config.home)
            if case == "training":
                shade(axes, [(midday.start_hour, midday.end_hour)], "midday weights")
            legend_below(axes)


def measures_by_seed(config: Config, steps: dict[str, "pd.DataFrame"]) -> "pd.DataFrame":
    """Means over each seed's held-out episodes. Temperatures are those at the start of an hour."""
    import pandas as pd

    options, midday, heater = config.task, _midday(config), config.home.appliances["heater"]
    assert isinstance(heater, Heater)
    course_c = steps["training"].pivot_table(INDOOR, index="seed", columns="hour")
    before_c, after_c, last_c = (
        course_c[min(round(hour), 23)] for hour in (midday.start_hour, midday.end_hour, 23)
    )
    tracking = steps["comfort_only"].query(f"hour > {options.tracking_after_hour}")
    error_c = (tracking[INDOOR] - heater.setpoint_c).abs()
    settled = steps["equal"].query(f"hour >= {options.settled_from_hour}")
    return pd.DataFrame(
        {
            "midday_fall_c": before_c - after_c,
            "recovery_c": last_c - after_c,
            "tracking_error_c": error_c.groupby(tracking["seed"]).mean(),
            "energy_only_kwh": 24 * steps["energy_only"].groupby("seed")["heater.kw"].mean(),
            "settled_c": settled.groupby("seed")[INDOOR].mean(),
        }
    )


def _claims(config: Config, by_seed: "pd.DataFrame") -> list["Claim"]:
    from smarthome.reporting.claims import FITTED, Claim

    options: ThesisCh5Options = config.task
    claims = [
        Claim.over_seeds(
            "The training weights give a midday dip",
            "a dip in every episode",
            "the smaller of the midday fall and the recovery by 23:00 (°C)",
            by_seed[["midday_fall_c", "recovery_c"]].min(axis=1),
            above=options.least_dip_c,
        ),
        Claim.over_seeds(
            "Comfort only tracks the set-point",
            "tracks 20 °C",
            f"mean error after hour {options.tracking_after_hour:g} (°C)",
            by_seed["tracking_error_c"],
            below=options.most_tracking_error_c,
        ),
        Claim.over_seeds(
            "Energy only uses no energy",
            "0 kWh",
            "energy in a day (kWh)",
            by_seed["energy_only_kwh"],
            below=options.most_idle_kwh,
        ),
        Claim.over_seeds(
            "Equal weights settle below the set-point",
            "19 to 20 °C",
            f"mean temperature from hour {options.settled_from_hour:g} (°C)",
            by_seed["settled_c"],
            *options.settled_c,
        ),
    ]
    return [replace(claim, about=FITTED) for claim in claims]


def _midday(config: Config) -> Window:
    assert isinstance(config.weights, ByHour)
    if "midday" not in config.weights.periods:
        raise SmarthomeError("task=thesis_ch5 needs weights.periods.midday; do not remove it")
    return config.weights.periods["midday"]
