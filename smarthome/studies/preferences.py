"""`experiment=preferences`: every way of following weights, under weights that none has seen."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.runner.jobs import Results
from smarthome.runner.parallel import run_jobs
from smarthome.schema import Count, Positive, Settings
from smarthome.storage.folder import RunFolder
from smarthome.studies import common

if TYPE_CHECKING:
    import pandas as pd

    from smarthome.reporting.claims import Claim

ADAPTIVE, THESIS = "adaptive_madrl", "madrl"
FIGURES = {
    "median_pct": "median regret (%) under random weights",
    "p90_pct": "90th percentile of regret (%) under random weights",
    "scheduled_pct": "regret (%) under the run's schedule",
}


@dataclass(frozen=True, kw_only=True)
class PreferencesOptions(Settings):
    quick: bool
    quick_size: common.QuickSize
    random_weights: Count
    rival_seeds: Count
    rivals: dict[str, tuple[str, ...] | None]
    most_regret_pct: tuple[Positive, Positive, Positive]

    def check(self, config: Config) -> None:
        common.require(config, agent=ADAPTIVE)
        for name in self.rivals:
            if name == ADAPTIVE or not name.isidentifier():
                raise SmarthomeError(
                    f"task.rivals.{name}: name a rival with letters, digits and underscores, "
                    f"and not {ADAPTIVE}"
                )


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    import pandas as pd

    from smarthome.reporting.summary import for_terminal

    options: PreferencesOptions = config.task
    shared = ["eval.optimum=true", *options.quick_size.overrides(options.quick)]
    fewer = f"seeds={min(config.seeds, options.rival_seeds)}"
    rivals = {name: (fewer, *arm) for name, arm in options.rivals.items() if arm is not None}
    arms = {ADAPTIVE: (), **rivals}
    jobs = {name: common.training_job(config, [*arm, *shared]) for name, arm in arms.items()}
    trained = run_jobs(jobs, folder)
    count = options.quick_size.eval_episodes if options.quick else options.random_weights
    at_random = ["weights=random", f"eval.episodes={count}", "eval.optimum=true"]
    jobs = {f"{name}_random": common.evaluation_job(trained[name], at_random) for name in arms}
    reweighted = run_jobs(jobs, folder)

    by_arm = {name: _with_regret(reweighted[f"{name}_random"]) for name in arms}
    episodes = pd.concat(by_arm, names=["arm"]).reset_index("arm")
    folder.write_table("random_weights.csv", episodes)
    on_schedule = {name: trained[name] for name in arms}
    seeds = pd.concat(
        {name: _by_seed(by_arm[name], run, config) for name, run in on_schedule.items()},
        names=["arm"],
    )
    folder.write_table("seeds.csv", seeds.reset_index())
    means = seeds.groupby("arm", sort=False).mean().reset_index()
    folder.write_table("arms.csv", means)
    folder.say(for_terminal(means[["arm", *FIGURES]], "Regret, as the mean over seeds"))
    penalties = means.drop(columns=list(FIGURES))
    folder.say(for_terminal(penalties, "Unweighted penalties under random weights"))

    metrics = common.conclude(config, folder, _claims(options, seeds), [], list(trained.values()))
    known = means.astype(object).where(means.notna(), None)
    return metrics | {"arms": known.set_index("arm").to_dict("index")}


def _with_regret(run: Results) -> "pd.DataFrame":
    """Each episode has weights of its own, so each has its own regret."""
    episodes = run.table("episodes")
    if "optimal_return" not in episodes:
        raise SmarthomeError(f"env={run['env']} has no optimum to measure regret against")
    optimal = episodes["optimal_return"]
    episodes["regret_pct"] = (
        100 * (optimal - episodes["return"]) / optimal.abs().where(optimal != 0)
    )
    return episodes


def _by_seed(episodes: "pd.DataFrame", scheduled: Results, config: Config) -> "pd.DataFrame":
    import pandas as pd

    from smarthome.evaluation.statistics import regret

    by_seed = episodes.groupby("seed")
    own = {
        seed: regret(rows["return"], rows["optimal_return"])["regret_pct"]
        for seed, rows in scheduled.table("episodes").groupby("seed")
    }
    is_comparable = scheduled.config["weights"] == config.plain["weights"]
    figures = {
        "median_pct": by_seed["regret_pct"].median(),
        "p90_pct": by_seed["regret_pct"].quantile(0.9),
        "scheduled_pct": pd.Series(own if is_comparable else {}, dtype=float),
    }
    penalties = {str(c): 0.0 - by_seed[f"reward.{c}"].mean() for c in config.home.channels}
    return pd.DataFrame(figures | penalties).rename_axis("seed")


def _claims(options: PreferencesOptions, seeds: "pd.DataFrame") -> list["Claim"]:
    from smarthome.reporting.claims import Claim

    ours = seeds.loc[ADAPTIVE]
    claims = [
        Claim.over_seeds(
            f"{ADAPTIVE} is near-optimal", "our own aim", measure, ours[column].dropna(), below=most
        )
        for (column, measure), most in zip(FIGURES.items(), options.most_regret_pct, strict=True)
    ]
    if options.rivals.get(THESIS) is not None:
        gains = (seeds.loc[THESIS] - ours)["median_pct"].dropna()
        measure = f"{FIGURES['median_pct']}, {THESIS} minus {ADAPTIVE}"
        text = f"{ADAPTIVE} follows new weights better than {THESIS}"
        claims.append(Claim.over_seeds(text, "our own aim", measure, gains, above=0))
    return claims


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.reporting.preference_plots import draw_arms
    from smarthome.reporting.summary import caveat_label

    draw_arms(folder, f"Unseen random weights on {metrics['env']}{caveat_label(metrics)}")
