"""Trains PPO by kind of appliance on a fleet, and scores it against MPC in homes it never met."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any

from annotated_types import Ge, Le

from smarthome.agents.planning.settings import MpcSettings
from smarthome.config.compose import configure
from smarthome.config.home_file import NO_CASE
from smarthome.config.saved import SavedRun
from smarthome.config.schema import Config
from smarthome.config.trees import merged
from smarthome.config.world import build_world
from smarthome.homes.fleet import Changes, Ranges, changed
from smarthome.homes.home import Home
from smarthome.runner.parallel import run_jobs
from smarthome.schema import Count, Settings
from smarthome.storage.folder import RunFolder

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, kw_only=True)
class OnePolicy(Settings):
    homes: Annotated[int, Ge(0), Le(10_000)]  # unseen, in which it is scored
    path: str | None  # a run that holds such a policy already
    rounds: Count  # of the planner's lessons, each in another home
    days: Count
    updates: Count

    def overrides(self) -> list[str]:
        sizes = {"rounds": self.rounds, "kept_rounds": self.rounds}
        sizes |= {"days": self.days, "updates": self.updates}
        return [
            *("transfer=planner", *(f"transfer.{key}={size}" for key, size in sizes.items())),
            *("train.episodes=0", "train.probes=0", "agent.network.heads=kind"),
        ]


def obstacle(config: Config, options: OnePolicy) -> str | None:
    """Why there can be no one policy; None if there can."""
    if not options.homes:
        return "task.one_policy.homes=0"
    if config.name("agent") != "ppo":
        return "it needs agent=ppo"
    reason = MpcSettings().obstacle(config.home)
    return reason and f"the planner cannot teach in this home: {reason}"


def study_one_policy(
    job: Config, options: OnePolicy, ranges: Ranges, fleet: list[Changes], folder: RunFolder
) -> dict[str, Any]:
    from smarthome.agents.learning.base import torch_threads
    from smarthome.reporting.summary import for_terminal

    job = configure([], merged(job.plain, {"agent": {"fleet": ranges}}))
    source = SavedRun(options.path or run_jobs({"one_policy": job}, folder)["one_policy"].path)
    source.refuse_if_unlike(job)
    homes = {f"home {index}": changed(job.home, changes) for index, changes in enumerate(fleet)}
    with torch_threads(job.threads):
        costs = _against_mpc(source, job, homes | _cases(job), folder)
    folder.write_table("one_policy.csv", costs)

    unseen = costs[costs["home"].isin(list(homes)[: options.homes])]
    spread = unseen.groupby("seed")["above_mpc_pct"].quantile([0.5, 0.9, 1.0]).unstack().median()
    named = costs[~costs["home"].isin(homes)].groupby("home", sort=False)["above_mpc_pct"].median()
    figures = dict(zip(("median", "90th percentile", "worst"), spread, strict=True))
    rows = {f"{key} of {options.homes} unseen homes": pct for key, pct in figures.items()}
    rows |= dict(named) | _beside_training(costs, folder)
    table = _table(rows)
    folder.write_table("one_policy_summary.csv", table)
    folder.say(for_terminal(table, "One policy for all homes, median over its seeds"))
    trained = source.folder.read_json("metrics.json") if source.folder.finished else {}
    return {key: trained[key] for key in ("train", "eval") if key in trained} | {
        "one_policy": {
            "source": str(source.folder.path),
            "homes": options.homes,
            "median_above_mpc_pct": figures["median"],
            "above_mpc_pct": rows,
        }
    }


def _cases(job: Config) -> dict[str, Home]:
    """The home itself, and each case that its file defines."""
    homes = {"benchmark": job.home}
    for case in (name for name in job.plain["presets"].get("cases", ()) if name != NO_CASE):
        home = configure([f"env.case='{case}'"], job.plain).home
        if home.appliances.keys() == job.home.appliances.keys():
            homes[f"case {case}"] = home
    return homes


def _against_mpc(
    source: SavedRun, job: Config, homes: dict[str, Home], folder: RunFolder
) -> "pd.DataFrame":
    """Mean returns on the held-out days, for each home and seed."""
    import pandas as pd

    from smarthome.agents.planning.mpc import Mpc
    from smarthome.evaluation.tables import score
    from smarthome.reporting.progress import progress

    world, rows = build_world(job), []
    with progress("Scoring unseen homes", len(homes), folder.verbose) as advance:
        for name, home in homes.items():
            problem = replace(world.problem, home=home)
            episodes = replace(world.held_out, home=home).spread(job.eval.seed, job.eval.episodes)
            planned = (
                score(Mpc(MpcSettings(), problem), problem, episodes).episodes["return"].mean()
            )
            for seed, policy in source.policies(job, problem).items():
                earned = score(policy, problem, episodes).episodes["return"].mean()
                rows.append((name, seed, earned, planned, above_pct(earned, planned)))
            advance(1)
    return pd.DataFrame(rows, columns=["home", "seed", "return", "mpc_return", "above_mpc_pct"])


def above_pct(earned: Any, planned: Any) -> Any:
    """How much more it costs than MPC."""
    return 100 * (planned - earned) / abs(planned)


def _beside_training(costs: "pd.DataFrame", folder: RunFolder) -> dict[str, float]:
    """The median home of those that were also trained one by one."""
    if not folder.has("transfers.csv"):
        return {}
    by_home = costs.groupby("home")[["return", "mpc_return"]].mean()
    returns = {}
    for strategy, rows in folder.read_table("transfers.csv").groupby("strategy"):
        same = by_home.loc[[f"home {index}" for index in rows["home"]]]
        returns["one policy"] = same["return"].to_numpy()
        returns["from scratch"] = rows["scratch_final"].to_numpy()
        returns[f"transfer from the {strategy}"] = rows["transfer_final"].to_numpy()
    return {
        f"median of {len(same)} trained homes, {way}": above_pct(
            earned, same["mpc_return"]
        ).median()
        for way, earned in returns.items()
    }


def _table(rows: dict[str, float]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows.items(), columns=["Home", "Cost above MPC (%)"])
