"""`experiment=thesis_scaling`: the time of one act-and-learn step, as a home grows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from annotated_types import Ge, Le, MinLen

from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.homes.clock import MOST_EPISODE_HOURS
from smarthome.homes.observation import MOST_JOINT_ACTIONS
from smarthome.schema import Count, Positive, Settings
from smarthome.storage.folder import RunFolder
from smarthome.studies import common

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from smarthome.reporting.claims import Claim

Size = Annotated[int, Ge(1), Le(200)]
Sizes = Annotated[tuple[Size, ...], MinLen(4)]  # a line is fitted to the smaller half
AXIS_NAMES = {"agents": "Agents (appliances)", "objectives": "Objectives of each agent"}
FIGURES = {"agents": "fig_6_2", "objectives": "fig_6_3"}
TIME_LABEL = "CPU time to act and learn (ms a step)"
STACKING_NOTE = (
    "All advisors share one batched update, so much of a step's time is fixed. "
    "Times depend on the machine, and a rerun does not repeat them."
)


@dataclass(frozen=True, kw_only=True)
class QuickTiming(Settings):
    seeds: Count
    steps: Count


@dataclass(frozen=True, kw_only=True)
class ThesisScalingOptions(Settings):
    quick: bool
    quick_size: QuickTiming
    sizes: Sizes
    joint_sizes: Sizes
    other_size: Size
    actions: Annotated[int, Ge(2), Le(200)]
    steps: Count
    steps_in_turn: Annotated[int, Ge(1), Le(MOST_EPISODE_HOURS)]
    linear_ratio: Positive

    def __post_init__(self) -> None:
        for key in ("sizes", "joint_sizes"):
            if list(sizes := getattr(self, key)) != sorted(set(sizes)):
                raise SmarthomeError(f"{key} must rise; list each size once, the smallest first")
        if self.actions ** self.joint_sizes[-1] > MOST_JOINT_ACTIONS:
            raise SmarthomeError(
                f"joint_sizes ends at over {MOST_JOINT_ACTIONS:,} joint actions; end it sooner"
            )

    def check(self, config: Config) -> None:
        common.require(config, agent="madrl")
        if config.device != "cpu":
            raise SmarthomeError("task=thesis_scaling measures CPU time; use device=cpu")


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    from smarthome.studies.thesis.timing import time_steps

    times = time_steps(config, folder)
    series = {name: times[times["series"] == name] for name in (*FIGURES, "joint")}
    tables = {FIGURES[name]: series[name] for name in FIGURES}
    common.save_tables(folder, tables | {"joint_actions": times[times["series"] != "objectives"]})
    lines = {name: _line(series[name]) for name in FIGURES}
    effort = {"seconds": float(times["seconds"].sum()), "env_steps": int(times["steps"].sum())}
    return common.conclude(config, folder, _claims(config.task, series), [STACKING_NOTE]) | {
        "train": effort,
        "lines": {name: {"ms_each": a, "fixed_ms": b} for name, (a, b) in lines.items()},
    }


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    for series, name in FIGURES.items():
        title = f"One step of madrl against the number of {series}"
        with common.thesis_figure(folder, metrics, name, title) as (drawing, table):
            axes, (slope, fixed), sizes = drawing.subplots(), _line(table), table["size"].unique()
            _draw_times(axes, table, AXIS_NAMES[series], "mean of the seeds, with its 95% interval")
            line = f"{fixed:.3f} ms + {slope:.4f} ms × {series}"
            axes.plot(sizes, fixed + slope * sizes, label=line)
            axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
            axes.legend(loc="lower right")
    title = "Joint actions against one agent for each appliance"
    with common.thesis_figure(folder, metrics, "joint_actions", title) as (drawing, table):
        counts, times = drawing.subplots(1, 2)
        for series, agent in (("agents", "madrl"), ("joint", "centralized_dqn")):
            own = table[table["series"] == series]
            counts.plot(own.groupby("size")["action_values"].first(), ".-", label=agent)
            _draw_times(times, own, "Appliances", agent)
        counts.set(xlabel="Appliances", ylabel="Action values to learn", yscale="log")
        counts.yaxis.set_major_formatter("{x:,.0f}")
        for axes in (counts, times):
            axes.set_xticks(table["size"].unique())
            axes.legend(loc="lower right")
        times.set_ylim(bottom=0)


def _draw_times(axes: "Axes", table: "pd.DataFrame", axis_name: str, name: str) -> None:
    from smarthome.evaluation.statistics import mean_interval

    by_size = table.groupby("size")["learner_ms"]
    means = by_size.mean()
    errors = by_size.apply(lambda times: mean_interval(times)[1]) - means
    axes.errorbar(means.index, means, errors, fmt="o", markersize=3, capsize=2, label=name)
    axes.set(xlabel=axis_name, ylabel=TIME_LABEL, xticks=means.index)


def _line(table: "pd.DataFrame") -> tuple[float, float]:
    import numpy as np

    slope, intercept = np.polyfit(table["size"], table["learner_ms"], 1)
    return float(slope), float(intercept)


def excess_over_line(times: "pd.DataFrame") -> "pd.Series":
    """For each seed: the time at the largest size, over what the smaller half's line predicts.

    Linear growth gives 1, and faster growth gives more. A falling line is taken as level.
    """
    sizes = sorted(times["size"].unique())

    def ratio(own: "pd.DataFrame") -> float:
        smaller = own[own["size"] <= sizes[(len(sizes) - 1) // 2]]
        slope = max(_line(smaller)[0], 0.0)
        predicted_ms = smaller["learner_ms"].mean() + slope * (sizes[-1] - smaller["size"].mean())
        return own.loc[own["size"] == sizes[-1], "learner_ms"].mean() / predicted_ms

    return times.groupby("seed")[["size", "learner_ms"]].apply(ratio)


def _claims(options: ThesisScalingOptions, series: dict[str, "pd.DataFrame"]) -> list["Claim"]:
    from smarthome.reporting.claims import Claim

    measure = "time at the largest size, over that of a line fitted to the smaller half"
    counts = series["joint"].groupby("size")["action_values"].first()
    factors = (counts / counts.shift()) ** (1 / counts.index.to_series().diff())
    return [
        *(
            Claim.over_seeds(
                f"madrl's time grows at most linearly with the {name}",
                "linear",
                measure,
                excess_over_line(series[name]),
                below=options.linear_ratio,
            )
            for name in FIGURES
        ),
        Claim.exact(
            "Joint actions grow exponentially with the appliances",
            "exponential",
            "the least factor by which one more appliance multiplies them",
            factors.min(),
            above=options.actions - 0.01,
        ),
        Claim.over_seeds(
            "centralized_dqn's time grows faster than linearly with the appliances",
            "exponential",
            measure,
            excess_over_line(series["joint"]),
            above=options.linear_ratio,
        ),
    ]
