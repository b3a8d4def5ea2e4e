"""The claims of thesis chapter 6. Agents are paired by seed, and meet the same episodes."""

import pandas as pd

from smarthome.reporting.claims import Claim
from smarthome.studies.thesis.ch6_options import AGENTS, RIVALS, ThesisCh6Options
from smarthome.studies.thesis.ch6_tables import COMFORT_WEIGHT, DEPARTURE, ERROR, FAILED


def claims(options: ThesisCh6Options, by_seed: pd.DataFrame, worst: pd.DataFrame) -> list[Claim]:
    """`by_seed` has a row for each agent and seed; `worst` holds madrl's worst episodes."""
    seeds = by_seed.unstack("agent")
    return [
        *_comparable(options, seeds["late_training_return"]),
        *_filling_the_car(options, seeds[DEPARTURE]),
        *_tracking(seeds[ERROR]),
        *_contracts(options, seeds[FAILED]),
        *_variability(seeds["random.return_deviation"]),
        *_medians(options, seeds["random.median_return"]),
        Claim.over_seeds(
            "madrl's worst episodes under random weights give temperature little weight",
            "notably little importance",
            "the heater's mean comfort weight in the seven worst (a third on average)",
            worst.groupby("seed")[COMFORT_WEIGHT].mean(),
            below=options.little_comfort_weight,
        ),
    ]


def _comparable(options: ThesisCh6Options, returns: pd.DataFrame) -> list[Claim]:
    return [
        Claim.over_seeds(
            f"madrl is comparable to {rival}",
            "comparable performance",
            "madrl's lead in return over the second half of training (%)",
            _lead_pct(returns, rival),
            above=-options.comparable_pct,
            below=options.comparable_pct,
        )
        for rival in RIVALS
    ]


def _filling_the_car(options: ThesisCh6Options, charge_pct: pd.DataFrame) -> list[Claim]:
    return [
        Claim.over_seeds(
            f"{agent} fills the car",
            "always full",
            "charge at departure (%)",
            charge_pct[agent],
            above=options.full_charge_pct,
        )
        for agent in AGENTS
    ]


def _tracking(error_c: pd.DataFrame) -> list[Claim]:
    return [
        Claim.over_seeds(
            f"madrl tracks temperature better than {rival}",
            "the strongest",
            "mean error, madrl minus the other (°C)",
            error_c["madrl"] - error_c[rival],
            below=0,
        )
        for rival in RIVALS
    ]


def _contracts(options: ThesisCh6Options, failed_pct: pd.DataFrame) -> list[Claim]:
    against_rivals = [
        Claim.over_seeds(
            f"madrl fails more contracts than {rival}",
            "the worst",
            "contracts failed, madrl minus the other (percentage points)",
            failed_pct["madrl"] - failed_pct[rival],
            above=0,
        )
        for rival in RIVALS
    ]
    rate = Claim.over_seeds(
        "madrl fails about a fifth of its contracts",
        "about 20%",
        "contracts failed (%)",
        failed_pct["madrl"],
        *options.about_20_pct,
    )
    return [*against_rivals, rate]


def _variability(deviation: pd.DataFrame) -> list[Claim]:
    return [
        Claim.over_seeds(
            f"Under random weights madrl varies more than {rival}",
            "more variance",
            "standard deviation of the return, madrl minus the other",
            deviation["madrl"] - deviation[rival],
            above=0,
        )
        for rival in RIVALS
    ]


def _medians(options: ThesisCh6Options, median: pd.DataFrame) -> list[Claim]:
    return [
        Claim.over_seeds(
            f"Under random weights madrl's median is slightly worse than that of {rival}",
            "marginally the worst",
            "madrl's lead in median return (%)",
            _lead_pct(median, rival),
            above=-options.comparable_pct,
            below=0,
        )
        for rival in RIVALS
    ]


def _lead_pct(returns: pd.DataFrame, rival: str) -> pd.Series:
    return 100 * (returns["madrl"] - returns[rival]) / returns[rival].abs()
