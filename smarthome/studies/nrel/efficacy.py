"""`experiment=nrel_efficacy`: the daily cost of PPO beside that of MPC (the paper's figure 1)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from smarthome.config.schema import Config
from smarthome.config.world import build_world
from smarthome.runner.jobs import Results
from smarthome.runner.parallel import run_jobs
from smarthome.schema import Positive
from smarthome.storage.folder import RunFolder
from smarthome.studies import common
from smarthome.studies.nrel import fidelity
from smarthome.tasks.transfer_study import Trials, curves_of

if TYPE_CHECKING:
    import pandas as pd

    from smarthome.reporting.claims import Claim

ARMS = {
    "mpc": ("MPC", ["transfer=none", "agent=mpc", "seeds=1"]),
    "taught": ("PPO taught by the planner", ["transfer=planner"]),
    "scratch": ("PPO from scratch", []),
    "weak": ("PPO on the paper's inputs", ["env.observation=paper", "env.enforcement=weak"]),
    "strong": ("The same, strong enforcement", ["env.observation=paper", "env.enforcement=strong"]),
}
NOTES = (
    "The first two claims are tested twice: with the default observation, whose prospect sensors "
    "do much of a planner's work, and with the paper's 77 values.",
    fidelity.NOTE,
)


@dataclass(frozen=True, kw_only=True)
class NrelEfficacyOptions(Trials):
    matches_pct: Positive

    def check(self, config: Config) -> None:
        common.require(config, env="nrel_home", agent="ppo", transfer="none")
        super().check(config)


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    from smarthome.reporting.summary import for_terminal

    jobs = {arm: config.task.job(config, overrides) for arm, (_, overrides) in ARMS.items()}
    errors = _day_ahead_errors(jobs["mpc"])
    runs = run_jobs(jobs, folder)
    costs = _daily_costs(runs).merge(errors, on="day")
    curves = curves_of({arm: runs[arm] for arm in ("weak", "strong")})
    summary = _summary(costs)
    common.save_tables(folder, {"fig_1": costs, "enforcement": curves})
    folder.write_table("summary.csv", summary)
    folder.say(for_terminal(summary, "Cost of a test day"))
    claims = [
        claim
        for arm, inputs in (("scratch", "default observation"), ("weak", "the paper's observation"))
        for claim in fidelity.labelled(
            _against_mpc(costs, arm, inputs, config.task.matches_pct), jobs[arm]
        )
    ]
    claims += fidelity.labelled([_enforcement(curves)], jobs["weak"])
    learners = [runs[arm] for arm in ("scratch", "taught", "weak", "strong")]
    return common.conclude(config, folder, claims, NOTES, learners)


def _day_ahead_errors(job: Config) -> "pd.DataFrame":
    """Over the steps whose true price is not yet known when the day starts."""
    import pandas as pd

    signals, home = build_world(job).evaluation_episodes(job).signals, job.home
    unknown = slice(min(home.price_steps, home.clock.steps - 1), home.clock.steps)
    errors = abs(signals["price"] - signals["day_ahead"])[unknown].mean(0)
    return pd.DataFrame({"day": range(1, len(errors) + 1), "day_ahead_error": errors})


def _daily_costs(runs: dict[str, Results]) -> "pd.DataFrame":
    from smarthome.reporting.transfer_gains import stacked

    days = stacked({arm: run.table("episodes") for arm, run in runs.items()}, "arm")
    days = days.assign(day=days["episode"] + 1, cents=-days["return"])
    mpc_cents = days[days["arm"] == "mpc"].set_index("day")["cents"]
    return days[["arm", "seed", "day", "cents"]].assign(mpc_cents=days["day"].map(mpc_cents))


def _excess_pct(costs: "pd.DataFrame", arm: str) -> "pd.Series":
    """For each seed."""
    means = costs[costs["arm"] == arm].groupby("seed")[["cents", "mpc_cents"]].mean()
    return 100 * (means["cents"] - means["mpc_cents"]) / means["mpc_cents"].abs()


def _summary(costs: "pd.DataFrame") -> "pd.DataFrame":
    import pandas as pd

    by_seed = costs.groupby(["arm", "seed"])["cents"].mean()
    rows = [
        (label, by_seed[arm].median(), *_excess_pct(costs, arm).quantile([0.5, 0, 1]))
        for arm, (label, _) in ARMS.items()
    ]
    columns = ["Controller", "Cents (median seed)", "Above MPC (%)", "Best seed", "Worst seed"]
    return pd.DataFrame(rows, columns=columns)


def _against_mpc(costs: "pd.DataFrame", arm: str, inputs: str, most_pct: float) -> list["Claim"]:
    from smarthome.reporting.claims import Claim

    own = costs[costs["arm"] == arm]
    poor = own[own["day_ahead_error"] >= own["day_ahead_error"].quantile(0.7)]
    return [
        Claim.over_seeds(
            f"PPO from scratch matches MPC ({inputs})",
            "0.3% above",
            "cost above MPC (%)",
            _excess_pct(costs, arm),
            below=most_pct,
        ),
        Claim.over_seeds(
            f"PPO beats MPC on days when day-ahead prices are poor ({inputs})",
            "in words",
            "cents that PPO saves on the 30% of days with the largest day-ahead error",
            (poor["mpc_cents"] - poor["cents"]).groupby(poor["seed"]).mean(),
            above=0,
        ),
    ]


def _enforcement(curves: "pd.DataFrame") -> "Claim":
    from smarthome.reporting.claims import Claim

    means = curves[curves["episode"] > 0].groupby(["arm", "seed"])["return"].mean()
    return Claim.over_seeds(
        "Weak enforcement trains faster than strong",
        "in words",
        "mean return over the learning curve (cents), weak minus strong",
        means["weak"] - means["strong"],
        above=0,
    )


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.reporting.transfer_gains import draw_curves

    title = "Cost of each test day, mean and deviation over seeds"
    with common.thesis_figure(folder, metrics, "fig_1", title) as (drawing, costs):
        axes, shown = drawing.subplots(), [arm for arm in ARMS if arm != "strong"]
        for place, arm in enumerate(shown):
            cents = costs[costs["arm"] == arm].groupby("day")["cents"]
            mean, spread = cents.mean(), None if arm == "mpc" else cents.std()
            axes.bar(mean.index + 0.2 * place - 0.3, mean, 0.2, yerr=spread, label=ARMS[arm][0])
        axes.set(xlabel="Test day", ylabel="Energy and discomfort (cents)")
        axes.locator_params("x", integer=True, nbins=12)
        drawing.legend(loc="outside lower center", ncols=len(shown))
    title = "Weak and strong enforcement, on the paper's observation"
    with common.thesis_figure(folder, metrics, "enforcement", title) as (drawing, curves):
        axes = drawing.subplots()
        draw_curves(axes, curves, "Return on the test days (cents)")
        axes.legend()
