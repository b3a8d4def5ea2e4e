"""Trains a fleet's homes from scratch, from one benchmark home, and each from the one before."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from smarthome.agents.learning.base import torch_threads
from smarthome.config.compose import configure
from smarthome.config.saved import SavedRun
from smarthome.config.schema import Config
from smarthome.config.trees import merged
from smarthome.config.world import build_world
from smarthome.evaluation.tables import score
from smarthome.homes.fleet import Changes, distance
from smarthome.reporting.claims import Claim
from smarthome.reporting.summary import for_terminal
from smarthome.reporting.transfer_gains import GAINS, gains
from smarthome.runner.jobs import Results
from smarthome.runner.parallel import run_jobs
from smarthome.storage.folder import RunFolder
from smarthome.tasks.transfer_study import effort, started_from

STRATEGIES = ("benchmark", "chain")


def study_transfer(
    job: Config, fleet: list[Changes], harm_pct: float, folder: RunFolder
) -> dict[str, Any]:
    homes = [in_home(job, changes) for changes in fleet]
    jobs = {"benchmark": job} | {f"scratch_{index}": home for index, home in enumerate(homes)}
    runs = run_jobs(jobs, folder)
    source = runs["benchmark"]
    runs |= run_jobs(
        {f"benchmark_{i}": started_from(h, source) for i, h in enumerate(homes)}, folder
    )
    runs["chain_0"] = runs["benchmark_0"]  # the chain starts at the benchmark home too
    for index, home in enumerate(homes[1:], 1):
        runs |= run_jobs({f"chain_{index}": started_from(home, runs[f"chain_{index - 1}"])}, folder)

    transfers = pd.DataFrame(
        _transfer_row(strategy, index, runs, [job, *homes])
        for strategy in STRATEGIES
        for index in range(len(homes))
    )
    with torch_threads(job.threads):
        swaps = _swaps(homes, [runs[f"scratch_{index}"] for index in range(len(homes))])
    folder.write_table("transfers.csv", transfers)
    folder.write_table("swaps.csv", swaps)
    strategies, findings = _strategies(transfers, harm_pct), _findings(transfers, swaps)
    folder.write_table("summary.csv", strategies)
    folder.write_table("findings.csv", findings)
    folder.say(for_terminal(strategies, f"Transfer against scratch, over {len(homes)} homes"))
    folder.say(for_terminal(findings, "Means, with 95% intervals"))
    return {
        "eval": source["eval"],
        "train": effort([run for name, run in runs.items() if name != "chain_0"]),
        "transfer": {"homes": len(homes), **_plain(strategies), **_plain(findings)},
    }


def in_home(job: Config, changes: Changes) -> Config:
    return configure([], merged(job.plain, {"env": {"appliances": changes}}))


def _transfer_row(
    strategy: str, index: int, runs: dict[str, Results], benchmark_and_homes: list[Config]
) -> dict[str, Any]:
    """Means over the seeds."""
    source = benchmark_and_homes[index if strategy == "chain" else 0]
    probes = (runs[f"{arm}_{index}"].table("probes") for arm in ("scratch", strategy))
    means = gains(*probes).drop(columns="seed").astype(float).mean()
    return {
        "strategy": strategy,
        "home": index,
        "distance": distance(source.home, benchmark_and_homes[index + 1].home),
        **means,
        "final_gain_pct": 100 * means["final_gain"] / abs(means["scratch_final"]),
    }


def _swaps(homes: list[Config], trained: list[Results]) -> pd.DataFrame:
    """Each home's policy in every other home, untrained there: a transfer's starting point."""
    world, sources, rows = build_world(homes[0]), [SavedRun(run.path) for run in trained], []
    for target, job in enumerate(homes):
        problem = replace(world.problem, home=job.home)
        episodes = replace(world.held_out, home=job.home).spread(job.eval.seed, job.eval.episodes)
        own_return = trained[target]["eval"]["return_mean"]
        for index in (index for index in range(len(homes)) if index != target):
            policies = sources[index].policies(job, problem).values()
            earned = np.mean(
                [score(p, problem, episodes).episodes["return"].mean() for p in policies]
            )
            gap = distance(homes[index].home, job.home)
            rows.append((target, index, gap, 100 * (own_return - earned) / abs(own_return)))
    return pd.DataFrame(rows, columns=["home", "source", "distance", "loss_pct"])


def _strategies(transfers: pd.DataFrame, harm_pct: float) -> pd.DataFrame:
    columns = {}
    for strategy, rows in transfers.groupby("strategy"):
        columns[strategy] = {
            **{f"{text}, median": rows[name].median() for name, text in GAINS.items()},
            "Homes that end below scratch (%)": 100 * (rows["final_gain"] < 0).mean(),
            f"Homes that end over {harm_pct:g}% below (%)": 100
            * (rows["final_gain_pct"] < -harm_pct).mean(),
        }
    return pd.DataFrame(columns).rename_axis("Measure").reset_index()


def _findings(transfers: pd.DataFrame, swaps: pd.DataFrame) -> pd.DataFrame:
    """Each interval is over homes."""
    finals = transfers.pivot(index="home", columns="strategy", values="transfer_final")
    by_home = [rows.sort_values("distance") for _, rows in swaps.groupby("home")]
    samples = {
        "Final return, chain minus benchmark": (finals["chain"] - finals["benchmark"])[1:],
        "Rank correlation of distance with starting loss": [
            _rank_correlation(rows["distance"], rows["loss_pct"]) for rows in by_home
        ],
        "Starting loss from the nearest home (%)": [rows["loss_pct"].iloc[0] for rows in by_home],
        "Starting loss from any home (%)": [rows["loss_pct"].mean() for rows in by_home],
    }
    rows = []
    for text, values in samples.items():
        estimate = Claim.over_seeds(text, "", "", pd.Series(values).dropna())
        rows.append((text, estimate.ours, *estimate.interval))
    direct = transfers[transfers["strategy"] == "benchmark"]
    correlation = _rank_correlation(direct["distance"], direct["final_gain_pct"])
    text = "Rank correlation of distance from the benchmark with final gain"
    rows.append((text, correlation, *_correlation_interval(correlation, len(direct))))
    return pd.DataFrame(rows, columns=["Measure", "mean", "low", "high"])


def _rank_correlation(one: pd.Series, other: pd.Series) -> float:
    varied = min(one.nunique(), other.nunique()) > 1
    return float(one.rank().corr(other.rank())) if varied else np.nan


def _correlation_interval(correlation: float, count: int) -> tuple[float, float]:
    """Fisher's transform, with the usual variance of 1.06 / (n − 3) for ranks."""
    if count < 4 or not abs(correlation) < 1:
        return np.nan, np.nan
    low, high = np.tanh(
        np.arctanh(correlation) + np.array([-1.96, 1.96]) * np.sqrt(1.06 / (count - 3))
    )
    return low, high


def _plain(table: pd.DataFrame) -> dict[str, Any]:
    """JSON has no NaN."""
    values = table.set_index("Measure").astype(object)
    return values.where(values.notna(), None).to_dict("index")
