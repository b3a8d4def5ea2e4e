"""Published claims put to the test. A verdict follows from an interval, never from a mean alone.

claim = Claim.over_seeds(
    "madrl fails the most contracts",
    published="about 20%",
    measure="contracts failed (%), madrl minus the worse of the others",
    samples=difference_by_seed,
    above=0,
)
metrics = {"claims": report_claims([claim], folder)}
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from rich import box
from rich.table import Table
from rich.text import Text

from smarthome.evaluation.statistics import mean_interval
from smarthome.storage.folder import RunFolder

CLAIMS = "claims.csv"
PUBLISHED = "the published method"
OURS = "our variant, not the published method"
FITTED = "settings chosen to meet the claim"
Verdict = Literal["holds", "fails", "inconclusive"]
COLOURS: dict[Verdict, str] = {"holds": "green", "fails": "red", "inconclusive": "yellow"}


@dataclass(frozen=True)
class Claim:
    """The claim is true if `measure` lies strictly between `above` and `below`.

    `interval` is a 95% interval of `ours`, or NaN where the samples are too few to give one.
    `over` says what was sampled, such as "10 seeds". Only a claim that is `about` `PUBLISHED` gives
    a verdict on its source; the others are counted apart.
    """

    text: str
    published: str
    measure: str
    ours: float
    interval: tuple[float, float]
    over: str
    above: float = -math.inf
    below: float = math.inf
    about: str = PUBLISHED

    @classmethod
    def over_seeds(
        cls,
        text: str,
        published: str,
        measure: str,
        samples: ArrayLike,
        above: float = -math.inf,
        below: float = math.inf,
        unit: str = "seed",
    ) -> "Claim":
        """The mean of one value for each seed (or other `unit`), with Student's interval."""
        values = np.asarray(samples, dtype=float)
        count = len(values)
        mean = float(values.mean()) if count else math.nan
        interval = mean_interval(values) if count > 1 else (math.nan, math.nan)
        over = f"{count} {unit}{'' if count == 1 else 's'}"
        return cls(text, published, measure, mean, interval, over, above, below)

    @classmethod
    def exact(
        cls,
        text: str,
        published: str,
        measure: str,
        value: float,
        above: float = -math.inf,
        below: float = math.inf,
    ) -> "Claim":
        """A value that no seed can change."""
        value = float(value)
        return cls(text, published, measure, value, (value, value), "exact", above, below)

    @property
    def verdict(self) -> Verdict:
        low, high = self.interval
        if self.above < low and high < self.below:
            return "holds"
        if high <= self.above or self.below <= low:
            return "fails"
        return "inconclusive"

    @property
    def test(self) -> str:
        if math.isinf(self.below):
            return f"{self.measure}: above {self.above:g}"
        if math.isinf(self.above):
            return f"{self.measure}: below {self.below:g}"
        return f"{self.measure}: between {self.above:g} and {self.below:g}"

    def record(self) -> dict[str, Any]:
        numbers = {"ours": self.ours, "ci95_low": self.interval[0], "ci95_high": self.interval[1]}
        return {
            "claim": self.text,
            "published": self.published,
            "test": self.test,
            **{key: float(x) if math.isfinite(x) else None for key, x in numbers.items()},
            "over": self.over,
            "verdict": self.verdict,
            "about": self.about,
        }


def report_claims(claims: Sequence[Claim], folder: RunFolder) -> list[dict[str, Any]]:
    """Save `claims.csv` and show it. Returns the value for the metrics' `claims` key."""
    records = [claim.record() for claim in claims]
    folder.write_table(CLAIMS, pd.DataFrame(records))
    for about in dict.fromkeys(claim.about for claim in claims):
        folder.say(_for_terminal([claim for claim in claims if claim.about == about]))
    return records


def _for_terminal(claims: Sequence[Claim]) -> Table:
    counts = Counter(claim.verdict for claim in claims)
    tally = ", ".join(f"{verdict}: {counts[verdict]}" for verdict in COLOURS)
    title = f"Claims ({tally})\nTested on {claims[0].about}"
    table = Table(title=title, title_justify="left", box=box.HORIZONTALS)
    table.show_lines, table.show_header = True, False
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    for claim in claims:
        details = f"\nTest: {claim.test}\nPublished: {claim.published}. Ours: {_ours(claim)}"
        table.add_row(
            Text(claim.verdict, COLOURS[claim.verdict]),
            Text.assemble((claim.text, "bold"), details),
        )
    return table


def _ours(claim: Claim) -> str:
    low, high = claim.interval
    if claim.over == "exact" or math.isnan(low):
        return f"{_short(claim.ours)} ({claim.over})"
    return f"{_short(claim.ours)} (95%: {_short(low)} to {_short(high)}, {claim.over})"


def _short(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:z.3g}"
