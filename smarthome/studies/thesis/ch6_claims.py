"""The claims of thesis chapter 6. Agents are paired by seed, and meet the same episodes."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from smarthome.reporting.claims import Claim
from smarthome.studies.thesis.ch6_options import AGENTS, RIVALS, ThesisCh6Options
from smarthome.studies.thesis.ch6_tables import COMFORT_WEIGHT, DEPARTURE, ERROR, FAILED


def claims(options: ThesisCh6Options, by_seed: pd.DataFrame, worst: pd.DataFrame) -> list[Claim]:
    """`by_seed` has a row for each agent and seed; `worst` holds madrl's worst episodes."""
    seeds, close_pct = by_seed.unstack("agent"), options.comparable_pct

    def against_rivals(
        column: str, text: str, published: str, measure: str, pct: bool = False, **bounds: Any
    ) -> Iterator[Claim]:
        """A claim for each rival, about madrl's difference from it."""
        for rival in RIVALS:
            ours, theirs = seeds[column]["madrl"], seeds[column][rival]
            lead = 100 * (ours - theirs) / theirs.abs() if pct else ours - theirs
            yield Claim.over_seeds(f"{text} {rival}", published, measure, lead, **bounds)

    return [
        *against_rivals(
            "late_training_return",
            "madrl is comparable to",
            "comparable performance",
            "madrl's lead in return over the second half of training (%)",
            pct=True,
            above=-close_pct,
            below=close_pct,
        ),
        *(
            Claim.over_seeds(
                f"{agent} fills the car",
                "always full",
                "charge at departure (%)",
                seeds[DEPARTURE][agent],
                above=options.full_charge_pct,
            )
            for agent in AGENTS
        ),
        *against_rivals(
            ERROR,
            "madrl tracks temperature better than",
            "the strongest",
            "mean error, madrl minus the other (°C)",
            below=0,
        ),
        *against_rivals(
            FAILED,
            "madrl fails more contracts than",
            "the worst",
            "contracts failed, madrl minus the other (percentage points)",
            above=0,
        ),
        Claim.over_seeds(
            "madrl fails about a fifth of its contracts",
            "about 20%",
            "contracts failed (%)",
            seeds[FAILED]["madrl"],
            *options.about_20_pct,
        ),
        *against_rivals(
            "random.return_deviation",
            "Under random weights madrl varies more than",
            "more variance",
            "standard deviation of the return, madrl minus the other",
            above=0,
        ),
        *against_rivals(
            "random.median_return",
            "Under random weights madrl's median is slightly worse than that of",
            "marginally the worst",
            "madrl's lead in median return (%)",
            pct=True,
            above=-close_pct,
            below=0,
        ),
        Claim.over_seeds(
            "madrl's worst episodes under random weights give temperature little weight",
            "notably little importance",
            "the heater's mean comfort weight in the seven worst (a third on average)",
            worst.groupby("seed")[COMFORT_WEIGHT].mean(),
            below=options.little_comfort_weight,
        ),
    ]


def random_policy_claim(options: ThesisCh6Options, episodes: pd.DataFrame) -> Claim:
    """No learner is involved, so this tests the home itself."""
    return Claim.over_seeds(
        "A random policy fails about 94% of its contracts",
        "approximately 94%",
        "contracts failed (%)",
        episodes.groupby("seed")[FAILED].mean(),
        *options.about_94_pct,
    )
