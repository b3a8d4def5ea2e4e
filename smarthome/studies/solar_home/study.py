"""`experiment=solar_home`: our controllers on the solar home control bench, beside its records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from smarthome.config.compose import compose
from smarthome.config.schema import Config, validate
from smarthome.config.trees import merged
from smarthome.errors import SmarthomeError, suggest
from smarthome.runner.jobs import Results
from smarthome.runner.parallel import run_jobs
from smarthome.schema import Settings
from smarthome.storage.folder import RunFolder
from smarthome.studies import common
from smarthome.studies.solar_home import data

if TYPE_CHECKING:
    import pandas as pd

    from smarthome.reporting.claims import Claim

RECORD, RIVALS = "mean_day_mpc", ("mean_day_mpc", "rolling_mean_day_mpc")
PUBLISHED_EUR = {
    "rule": 0.5633,
    "stochastic_dp": 0.5233,
    RECORD: 0.5086,
    "perfect_foresight": 0.3537,
}
SPANS = {
    "test": (data.TEST_DAY, data.LATER_DAY - timedelta(days=1)),
    "later": (data.LATER_DAY, data.LAST_DAY),
}
PERIODS = {"test": "The test days", "later": "The later days", "all": "Both"}
MADE_UP, MEAN_DAYS = "made_up_data.csv", "mean_days.csv"
RESAMPLES = 4000


@dataclass(frozen=True, kw_only=True)
class SolarHomeOptions(Settings):
    path: str | None
    entry: str
    quick: bool
    quick_size: common.QuickSize
    arms: dict[str, tuple[str, ...] | None]

    @property
    def played(self) -> dict[str, tuple[str, ...]]:
        return {name: arm for name, arm in self.arms.items() if arm is not None}

    @property
    def is_the_bench(self) -> bool:
        return bool(self.path) and not self.quick

    def check(self, config: Config) -> None:
        common.require(config, env="solar_home")
        if not (self.path or self.quick):
            raise SmarthomeError(
                "task=solar_home needs the bench's data: add task.path=data_2011-2012.csv, from "
                "github.com/pierre-haessig/solarhome-control-bench, or try task.quick=true"
            )
        for name in (name for name in self.arms if not name.isidentifier()):
            raise SmarthomeError(f"task.arms.{name}: use letters, digits and underscores")
        if self.entry not in self.played:
            raise SmarthomeError(
                f"task.entry={self.entry} is not an arm. {suggest(self.entry, self.played)}"
            )
        for key, days in (("train", config.train), ("eval", config.eval)):
            if days.first_day or days.last_day:
                raise SmarthomeError(f"the bench fixes its days; leave out {key}'s")


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    from smarthome.reporting.summary import for_terminal

    options: SolarHomeOptions = config.task
    runs = _play(config, folder)
    folder.write_table("days.csv", days := _days(runs))
    folder.write_table("actions.csv", _actions(runs[options.entry]))
    folder.write_table("scores.csv", scores := _scores(days, options.entry))
    folder.write_table("summary.csv", summary := _summary(scores, options.is_the_bench))
    folder.say(for_terminal(summary, "EUR a day, without the settlement unless it is named"))
    notes = [] if options.path else ["The data is made up, so no figure is the bench's."]
    claims = [
        replace(claim, about="our entry")
        for claim in _claims(scores, options.entry, options.is_the_bench)
    ]
    metrics = common.conclude(config, folder, claims, notes, [runs[options.entry]["test"]])
    known = scores.astype(object).where(scores.notna(), None).set_index(["period", "arm"])
    return metrics | {
        "entry": options.entry,
        "synthetic": [] if options.path else ["load", "sun"],
        "published_eur_per_day": PUBLISHED_EUR,
        "scores": {period: known.loc[period].to_dict("index") for period in PERIODS},
    }


def _play(config: Config, folder: RunFolder) -> dict[str, dict[str, Results]]:
    """Each arm on each span. A learner is trained once, on the days before the test."""
    options: SolarHomeOptions = config.task
    path = options.path or str(folder.path / MADE_UP)
    if not options.path:
        folder.write_table(MADE_UP, data.made_up_file())
    measured = data.measured_kw(_job(config, ["agent=rule"], path, folder))
    folder.write_table(MEAN_DAYS, data.mean_days(measured))
    tests = {name: _job(config, arm, path, folder) for name, arm in options.played.items()}
    tested = run_jobs({f"{name}_test": job for name, job in tests.items()}, folder)
    later = {
        f"{name}_later": common.evaluation_job(tested[f"{name}_test"], _days_of("later"))
        for name in tests
    }
    done = tested | run_jobs(later, folder)
    return {name: {span: done[f"{name}_{span}"] for span in SPANS} for name in tests}


def _days_of(span: str) -> list[str]:
    return [f"eval.first_day={SPANS[span][0]}", f"eval.last_day={SPANS[span][1]}"]


def _job(config: Config, arm: Sequence[str], path: str, folder: RunFolder) -> Config:
    options: SolarHomeOptions = config.task
    overrides = ["task=train", "plots=false", "eval.optimum=false", *_days_of("test"), *arm]
    overrides += [f"train.last_day={data.TEST_DAY - timedelta(days=1)}"]
    overrides += options.quick_size.overrides(options.quick)
    if "forecast=file" in arm:
        overrides.append(f"forecast.path={MEAN_DAYS}")
    node = compose(overrides, config.plain)
    # Set as data, since a path may hold characters that an override may not.
    if "forecast=file" in arm:
        node["forecast"]["path"] = str(folder.path / MEAN_DAYS)
    files = {device: {"file": {"path": path}} for device in data.DEVICES}
    return validate(merged(node, {"env": {"appliances": files}}))


def _days(runs: Mapping[str, Mapping[str, Results]]) -> "pd.DataFrame":
    """The bench's measure leaves out the settlement of stored energy."""
    import pandas as pd

    tables = []
    for arm, spans in runs.items():
        for span, result in spans.items():
            days = result.table("episodes")
            columns = {
                "arm": arm,
                "span": span,
                "seed": days["seed"],
                "day": np.datetime64(SPANS[span][0]) + days["episode"].to_numpy(),
                "eur": (days["cost_cents"] - days["settlement_cents"]) / 100,
                "settled_eur": days["cost_cents"] / 100,
            }
            tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def _actions(spans: Mapping[str, Results]) -> "pd.DataFrame":
    """Of the first seed. Each span starts with the battery half full."""
    import pandas as pd

    steps = pd.concat(
        {span: it.table("trajectories") for span, it in spans.items()}, names=["span"]
    )
    steps = steps[steps["seed"] == steps["seed"].min()].reset_index("span")
    return steps[["span", "time_local", "battery.kw", "battery.stored_kwh", "net_kw"]]


def _scores(days: "pd.DataFrame", entry: str) -> "pd.DataFrame":
    """A row for each period and arm, with what the entry saves against it on the same days."""
    import pandas as pd

    from smarthome.evaluation.bootstrap import PairedBootstrap, day_blocks, estimate

    rows = []
    for period in PERIODS:
        arms = dict(
            list(days[(days["span"] == period) | (period == "all")].groupby("arm", sort=False))
        )
        bootstrap = PairedBootstrap(day_blocks(arms[entry]["day"].nunique()), RESAMPLES, 0)
        means = {
            arm: bootstrap.means(
                own.pivot(index="seed", columns="day")["eur"].to_numpy(float)[None], i
            )[0]
            for i, (arm, own) in enumerate(arms.items())
        }
        for arm, own in arms.items():
            saving, low, high = estimate(means[arm] - means[entry])
            rows.append(
                {"period": period, "arm": arm, "days": own["day"].nunique()}
                | {
                    "eur_per_day": own["eur"].mean(),
                    "settled_eur_per_day": own["settled_eur"].mean(),
                }
                | {"entry_saves": saving, "ci95_low": low, "ci95_high": high}
            )
    return pd.DataFrame(rows)


def _summary(scores: "pd.DataFrame", with_published: bool) -> "pd.DataFrame":
    import pandas as pd

    of = {period: rows.set_index("arm") for period, rows in scores.groupby("period")}
    columns = {
        "Published": pd.Series(PUBLISHED_EUR if with_published else {}, dtype=float),
        "Test": of["test"]["eur_per_day"],
        "Test, settled": of["test"]["settled_eur_per_day"],
        "Later": of["later"]["eur_per_day"],
        "Both": of["all"]["eur_per_day"],
    }
    table = pd.concat(columns, axis=1).sort_values("Test", ascending=False)
    return table.map(lambda eur: "" if np.isnan(eur) else f"{eur:.4f}").reset_index(names="Arm")


def _claims(scores: "pd.DataFrame", entry: str, is_the_bench: bool) -> list["Claim"]:
    from smarthome.reporting.claims import Claim

    by_arm, record = scores.set_index(["period", "arm"]), PUBLISHED_EUR[RECORD]
    ours = by_arm.loc[("test", entry), "eur_per_day"]
    text = f"{entry} beats the record"
    claims = [Claim.exact(text, f"{record}", "EUR a day on the test days", ours, below=record)]
    claims *= is_the_bench
    for rival in (it for it in RIVALS if it != entry and ("all", it) in by_arm.index):
        row = by_arm.loc[("all", rival)]
        claims.append(
            Claim(
                f"{entry} beats {rival} up to June",
                "nothing",
                "EUR a day saved on the test days and the later days",
                row["entry_saves"],
                (row["ci95_low"], row["ci95_high"]),
                f"{row['days']:.0f} days in blocks",
                above=0,
            )
        )
    return claims


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.reporting.figures import GREY, figure
    from smarthome.reporting.summary import caveat_label

    scores, entry = folder.read_table("scores.csv"), metrics["entry"]
    test, both = (scores[scores["period"] == it].set_index("arm") for it in ("test", "all"))
    arms = list(test.sort_values("eur_per_day").index)
    with figure(folder, "solar_home", (9, 3.6)) as drawing:
        drawing.suptitle(f"The solar home bench{caveat_label(metrics)}", fontsize=10)
        costs, savings = drawing.subplots(1, 2, sharey=True)
        bars = costs.barh(arms, test.loc[arms, "eur_per_day"], label="ours")
        costs.bar_label(bars, fmt="%.4f", label_type="center", color="white")
        if config.task.is_the_bench:
            published = {arm: eur for arm, eur in PUBLISHED_EUR.items() if arm in arms}
            costs.plot(published.values(), list(published), "k|", markersize=22, label="published")
            costs.legend(loc="lower right", markerscale=0.5)
        costs.set_xlabel("EUR a day on the test days")
        others = both.drop([entry, "perfect_foresight"], errors="ignore")
        savings.hlines(others.index, others["ci95_low"], others["ci95_high"])
        savings.plot(others["entry_saves"], others.index, "o")
        savings.axvline(0, color=GREY)
        savings.set_xlabel(f"EUR a day that {entry} saves, with the later days (95%)")
