"""`pairs.csv`: each arm of a comparison against each other one."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import pandas as pd

from smarthome.evaluation.bootstrap import PairedBootstrap, estimate
from smarthome.evaluation.robust import probability_of_improvement
from smarthome.schema import Array

PAIRS = "pairs.csv"


def by_seed(episodes: pd.DataFrame, column: str = "return") -> Array:
    """[seeds, episodes]."""
    values: Array = episodes[column].to_numpy(float).reshape(episodes["seed"].nunique(), -1)
    return values


def with_interval(name: str, estimated: tuple[float, float, float]) -> dict[str, float]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimated, strict=True))


def pair_table(tables: Mapping[str, pd.DataFrame], bootstrap: PairedBootstrap) -> pd.DataFrame:
    """A row for each arm and each one before it. `tables` has the arms' episodes."""
    names, returns = list(tables), [by_seed(table) for table in tables.values()]
    gains = [bootstrap.means(values[None], arm)[0] for arm, values in enumerate(returns)]
    costs = [
        bootstrap.means(by_seed(table, "cost_cents")[None], arm)[0]
        for arm, table in enumerate(tables.values())
        if "cost_cents" in table
    ]
    rows = []
    for other, arm in combinations(range(len(names)), 2):
        chance = probability_of_improvement(returns[arm], returns[other], bootstrap, (arm, other))
        row: dict[str, Any] = {"arm": names[arm], "against": names[other]}
        row |= with_interval("gain", estimate(gains[arm] - gains[other]))
        row |= with_interval("probability_of_improvement", chance)
        if costs:
            row |= with_interval("saved_cents", estimate(costs[other] - costs[arm]))
        rows.append(row)
    return pd.DataFrame(rows)
