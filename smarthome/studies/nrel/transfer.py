"""`experiment=nrel_transfer`: scratch against transfer in the changed homes of section 4.3."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from smarthome.config.compose import configure
from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.runner.jobs import Results
from smarthome.runner.parallel import run_jobs
from smarthome.schema import Count, Positive
from smarthome.storage.folder import RunFolder
from smarthome.studies import common
from smarthome.studies.nrel import fidelity
from smarthome.tasks.transfer_study import Trials, curves_of, started_from

if TYPE_CHECKING:
    import pandas as pd

    from smarthome.reporting.claims import Claim

# Table 3: jumpstart (cents), final gain (cents) and time to threshold (%).
PUBLISHED = {
    "case 11": (181.05, 22.85, 30.6),
    "case 12": (-48.79, 29.43, 2.2),
    "case 21": (211.8, 29.78, 0.0),
    "case 22": (253.45, 30.12, 0.0),
    "case 31": (0.84, 33.08, 2.8),
    "case 32": (-13.77, 6.44, 86.2),
}
CASES = {name: [f"env.case={name.removeprefix('case ')}"] for name in PUBLISHED} | {
    f"penalty {cents}": ["env.case=11", f"env.appliances.interruptible.penalty={cents}"]
    for cents in (8, 4)
}
FIGURES = {
    "fig_2": ("case 11", "case 12", "case 21", "case 22"),
    "fig_3": ("case 31", "case 32"),
    "penalties": ("penalty 8", "penalty 4"),
}
NOTES = (
    "Curves are of the most likely actions on the test days; the paper's are of sampled actions "
    "on the training days. An untrained network's most likely actions are far worse than random "
    "ones, so table 3 also gives the jumpstart as the paper measures it.",
    "Gains depend on the training budget, which by default is far smaller than the paper's.",
    fidelity.NOTE,
)


@dataclass(frozen=True, kw_only=True)
class NrelTransferOptions(Trials):
    source_budgets: Count
    fast_pct: Positive

    def check(self, config: Config) -> None:
        common.require(config, env="nrel_home", agent="ppo", transfer="none")
        super().check(config)
        plain_home = configure(["task=train", "env=nrel_home"], config.plain).home
        if config.home.appliances != plain_home.appliances:
            raise SmarthomeError(
                "task=nrel_transfer sets the appliances of each case itself; "
                "use task=transfer_study for homes of your own"
            )


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    from smarthome.reporting.transfer_gains import stacked

    job = config.task.job(config)
    longer = f"train.episodes={config.task.source_budgets * job.training_episodes}"
    source = run_jobs({"benchmark": configure([longer, "train.probes=0"], job.plain)}, folder)
    jobs = {}
    for case, overrides in CASES.items():
        scratch = _in_case(job, overrides)
        jobs[_name(case, "scratch")] = scratch
        jobs[_name(case, "transfer")] = started_from(scratch, source["benchmark"])
    runs = run_jobs(jobs, folder)
    arms = {c: {arm: runs[_name(c, arm)] for arm in ("transfer", "scratch")} for c in CASES}

    trials = stacked({case: _trials(pair) for case, pair in arms.items()}, "case")
    curves = stacked({case: curves_of(pair) for case, pair in arms.items()}, "case")
    tables = {name: curves[curves["case"].isin(cases)] for name, cases in FIGURES.items()}
    common.save_tables(folder, tables | {"trials": trials, "table_3": _table_3(trials)})
    _show(trials, folder)
    source_episodes = source["benchmark"]["train"]["episodes"]
    claims = fidelity.labelled(_claims(trials, config.task.fast_pct, source_episodes), job)
    return common.conclude(config, folder, claims, NOTES, [*source.values(), *runs.values()])


def _name(case: str, arm: str) -> str:
    return f"{case.replace(' ', '_')}_{arm}"


def _in_case(job: Config, overrides: list[str]) -> Config:
    """Choosing a case reloads the home, so only its appliances are taken over."""
    case = configure(overrides, job.plain).plain["env"]
    env = job.plain["env"] | {key: case[key] for key in ("appliances", "case")}
    return configure([], job.plain | {"env": env})


def _trials(arms: dict[str, Results]) -> "pd.DataFrame":
    from smarthome.reporting.transfer_gains import gains

    scratch, transfer = arms["scratch"], arms["transfer"]
    # The first round is played before any update, and on the same days in both arms.
    alone, helped = (
        run.table("training").groupby("seed")["return"].first() for run in (scratch, transfer)
    )
    return gains(scratch.table("probes"), transfer.table("probes")).assign(
        sampled_jumpstart=(helped - alone).to_numpy(),
        optimal_return=scratch["eval"]["optimal_return"],
    )


def _table_3(trials: "pd.DataFrame") -> "pd.DataFrame":
    import pandas as pd

    from smarthome.evaluation.statistics import mean_interval
    from smarthome.reporting.transfer_gains import GAINS, summarise_gains

    rows = []
    for case, own in trials.groupby("case", sort=False):
        row = {"case": case} | summarise_gains(own)
        row["sampled_jumpstart"] = own["sampled_jumpstart"].mean()
        row["sampled_jumpstart_ci95"] = mean_interval(own["sampled_jumpstart"])
        for name in (*GAINS, "sampled_jumpstart"):
            row[f"{name}_low"], row[f"{name}_high"] = row.pop(f"{name}_ci95")
        finals = own[["scratch_final", "transfer_start", "transfer_final", "optimal_return"]]
        published = zip(GAINS, PUBLISHED.get(case, ()), strict=False)
        rows.append(row | dict(finals.mean()) | {f"paper_{k}": value for k, value in published})
    return pd.DataFrame(rows)


def _show(trials: "pd.DataFrame", folder: RunFolder) -> None:
    import pandas as pd

    from smarthome.reporting.summary import for_terminal

    table = _table_3(trials)
    shown = {"Home": table["case"]}
    for heading, name in (
        ("Sampled jumpstart", "sampled_jumpstart"),
        ("Final gain", "final_gain"),
        ("Time to threshold (%)", "time_to_threshold_pct"),
    ):
        cells = table[[name, f"{name}_low", f"{name}_high"]].to_numpy()
        shown[heading] = ["{:z.1f} ({:z.1f} to {:z.1f})".format(*cell) for cell in cells]
    folder.write_table("summary.csv", pd.DataFrame(shown))
    folder.say(for_terminal(pd.DataFrame(shown), "Table 3: cents, with 95% intervals over trials"))


def _claims(trials: "pd.DataFrame", fast_pct: float, source_episodes: int) -> list["Claim"]:
    from smarthome.reporting.claims import Claim

    def mean(column: str, *cases: str) -> "pd.Series":
        return trials[trials["case"].isin(cases)].groupby("seed")[column].mean()

    def claim(text: str, published: str, measure: str, samples: Any, **bound: float) -> Claim:
        return Claim.over_seeds(text, published, measure, samples, unit="trial", **bound)

    time, others = "time_to_threshold_pct", [case for case in PUBLISHED if case != "case 32"]
    return [
        # Both times are capped at 100%, so a transfer that does nothing has no lead on average.
        *(
            claim(
                f"Transfer converges sooner in {case}",
                f"{published_pct:g}% of the training",
                f"time to threshold (%), scratch minus transfer from {source_episodes:,} episodes",
                mean(f"scratch_{time}", case) - mean(time, case),
                above=0,
            )
            for case, (_, _, published_pct) in PUBLISHED.items()
        ),
        claim(
            "Transfer ends higher",
            "25.3 cents",
            "final gain (cents), mean of the six cases",
            mean("final_gain", *PUBLISHED),
            above=0,
        ),
        claim(
            "Appliance changes transfer better than preference changes",
            "16.4 points",
            "time to threshold (%), cases 11 and 12 minus cases 21 and 22",
            mean(time, "case 11", "case 12") - mean(time, "case 21", "case 22"),
            above=0,
        ),
        claim(
            "Penalties of 8 and 4 in case 11 still converge fast",
            "like case 12, 2.2%",
            "time to threshold (%), the slower of the two",
            mean(time, "penalty 8").combine(mean(time, "penalty 4"), max),
            below=fast_pct,
        ),
        claim(
            "Transfer saves less time in case 32",
            "79.1 points",
            "time to threshold (%), case 32 minus the mean of the other five",
            mean(time, "case 32") - mean(time, *others),
            above=0,
        ),
    ]


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.reporting.transfer_gains import draw_curves

    title = "Learning curves, mean and deviation over trials"
    for name, cases in FIGURES.items():
        size = (2.2 * len(cases) + 1.8, 3.2)
        with common.thesis_figure(folder, metrics, name, title, size) as (drawing, curves):
            for axes, case in zip(drawing.subplots(1, len(cases)), cases, strict=True):
                label = "Return on the test days (cents)" if case == cases[0] else ""
                draw_curves(axes, curves[curves["case"] == case], label)
                axes.set_title(case.capitalize())
            axes.legend(loc="lower right")
