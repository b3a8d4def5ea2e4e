"""The plots of one run, drawn from its saved tables."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, MultipleLocator

from smarthome.homes.home import Home
from smarthome.reporting.figures import COLOURS, GREY, figure
from smarthome.reporting.labels import label
from smarthome.storage.folder import RunFolder

SMOOTHING_ROUNDS = 30
MOST_PANELS = 10
MOST_LINES = 10


def draw_run(folder: RunFolder, home: Home, heading: str) -> None:
    episodes, baseline = folder.read_table("episodes.csv"), folder.read_table("rule_episodes.csv")
    training = folder.read_table("training.csv")
    if len(training):
        with figure(folder, "training") as drawing:
            draw_training(drawing.subplots(), training, baseline["return"].mean())
            drawing.suptitle(f"Training: {heading}")
    with figure(folder, "returns") as drawing:
        _draw_returns(drawing.subplots(), episodes, baseline)
        drawing.suptitle(f"Evaluation episodes: {heading}")
    if home.clock.carries_over:  # its episodes are days
        home = home.on(replace(home.clock, episode_hours=24))
    steps = folder.read_table("trajectories.csv")
    steps = steps[steps["seed"] == steps["seed"].iloc[0]]
    if home.district:
        _draw_feeder(folder, heading)
        steps, heading = steps[steps["home"] == 1], f"{heading}, home 1"
    _draw_days(folder, steps, episodes, home, heading)


def _draw_feeder(folder: RunFolder, heading: str) -> None:
    feeder = folder.read_table("feeder.csv")
    feeder = feeder[feeder["seed"] == feeder["seed"].iloc[0]]
    worst = feeder[feeder["episode"] == feeder["episode"][feeder["rule_feeder_kw"].idxmax()]]
    lines = {"rule_feeder_kw": ("rule", GREY), "feeder_kw": ("agent", COLOURS[0])}
    with figure(folder, "feeder", (11, 3.6)) as drawing:
        usual, peak, duration = drawing.subplots(1, 3, sharey=True)
        for column, (name, colour) in lines.items():
            style: dict[str, Any] = {"color": colour, "drawstyle": "steps-post"}
            usual.plot(feeder.groupby("hour")[column].mean(), label=name, **style)
            peak.plot(worst.groupby("hour")[column].mean(), **style)
            duration.plot(np.linspace(100, 0, len(feeder)), np.sort(feeder[column]), color=colour)
        usual.set(title="The mean day", xlabel="Hour", ylabel="Load on the feeder (kW)")
        peak.set(title=f"{worst['time_local'].iloc[0][:10]}, rule's highest peak", xlabel="Hour")
        duration.set(title="Load duration", xlabel="Share of the time at or above (%)")
        usual.legend()
        drawing.suptitle(f"The feeder: {heading}")


def draw_training(axes: Axes, training: pd.DataFrame, rule_return: float | None = None) -> None:
    returns = training.pivot(index="episode", columns="seed", values="return")
    window = min(SMOOTHING_ROUNDS, max(1, len(returns) // 10))
    smooth = returns.rolling(window, min_periods=1).mean()
    mean_of = f"running mean of {window * returns.index[0]} episodes"
    if returns.shape[1] == 1:
        axes.plot(returns, linewidth=0.6, alpha=0.5, label="as played, with exploration")
        axes.plot(smooth, color=COLOURS[1], marker="." if len(smooth) < 20 else "", label=mean_of)
    else:
        low, high = smooth.min(axis=1), smooth.max(axis=1)
        axes.fill_between(smooth.index, low, high, alpha=0.25, label="range over seeds")
        axes.plot(smooth.median(axis=1), label=f"median of {returns.shape[1]} seeds, {mean_of}")
    if rule_return is not None:
        axes.axhline(rule_return, color=GREY, linestyle="--", label="rule, on evaluation episodes")
    # The first episodes can be a hundred times worse, and would flatten the rest.
    floor = np.quantile(returns, 0.05)
    top = max(returns.max(axis=None), -np.inf if rule_return is None else rule_return)
    if rule_return is not None:
        floor = min(floor, rule_return)
    if top > floor:
        axes.set_ylim(floor - 0.3 * (top - floor), top + 0.05 * (top - floor))
    axes.set(xlabel="Training episode", ylabel="Return (weighted reward)")
    axes.legend(loc="lower right", frameon=True)


def _draw_returns(axes: Axes, episodes: pd.DataFrame, baseline: pd.DataFrame) -> None:
    axes.ecdf(episodes["return"], label="agent")
    axes.ecdf(baseline["return"], color=GREY, linestyle="--", label="rule")
    if "optimal_return" in baseline and baseline["optimal_return"].notna().all():
        axes.ecdf(baseline["optimal_return"], color=COLOURS[2], label="optimum or bound")
    axes.set(xlabel="Return (weighted reward)", ylabel="Share of episodes at or below")
    axes.legend()


def _draw_days(
    folder: RunFolder, steps: pd.DataFrame, episodes: pd.DataFrame, home: Home, heading: str
) -> None:
    guides = home.guides
    states = list(guides)[:MOST_PANELS]
    signals = [name for name in ("outdoor_c", "price_cents_per_kwh") if name in steps]
    shown = steps[steps["episode"] < MOST_LINES]
    columns = [*states, "net_kw", *signals]
    with figure(folder, "episodes", (9, 1 + 1.7 * len(columns))) as drawing:
        panels = drawing.subplots(len(columns), sharex=True, squeeze=False)[:, 0]
        for axes, column in zip(panels, columns, strict=True):
            for _, episode in shown.groupby("episode"):
                _draw_series(axes, episode, column, home, held=column not in states, linewidth=0.9)
            _mark(axes, column, guides.get(column, ()), home)
        _label_time(panels[-1], home)
        drawing.suptitle(f"{shown['episode'].nunique()} evaluation episodes: {heading}")

    returns = episodes["return"].iloc[: steps["episode"].nunique()]
    typical = steps[steps["episode"] == returns.argsort().iloc[len(returns) // 2]]
    powers = [f"{name}.kw" for name in (*home.appliances, *home.passives)][:MOST_PANELS]
    columns = [*states, *powers, *signals]
    with figure(folder, "typical_episode", (9, 1 + 1.3 * len(columns))) as drawing:
        panels = drawing.subplots(len(columns), sharex=True, squeeze=False)[:, 0]
        for axes, column in zip(panels, columns, strict=True):
            _draw_series(axes, typical, column, home, held=column not in states)
            _mark(axes, column, guides.get(column, ()), home)
            _shade_absence(axes, typical, column, home)
        _label_time(panels[-1], home)
        when = f", from {typical['time_utc'].iloc[0]}" if "time_utc" in typical else ""
        drawing.suptitle(f"A typical episode{when}: {heading}")


def _draw_series(
    axes: Axes, episode: pd.DataFrame, column: str, home: Home, held: bool, **style: float
) -> None:
    hours = home.clock.start_hour + episode["elapsed_hours"].to_numpy()
    values = episode[column].to_numpy()
    if held:  # it keeps its value through the step, the last one too
        hours, values = (
            np.append(hours, hours[-1] + home.clock.step_hours),
            np.append(values, values[-1]),
        )
    axes.plot(hours, values, drawstyle="steps-post" if held else "default", **style)  # type: ignore[arg-type]


def _mark(axes: Axes, column: str, levels: tuple[float, ...], home: Home) -> None:
    owner, _, rest = label(column).rpartition(": ")
    axes.set_ylabel("\n".join(filter(None, [owner, rest.replace(" temperature", "\ntemperature")])))
    for level in levels:
        axes.axhline(level, color=GREY, linestyle=":", linewidth=1)
    for contract in home.contracts.values():
        for span in (s for s in contract.spans(home.clock) if s.start < home.clock.steps):
            hours = home.clock.hours_since_first_midnight(np.array([span.start, span.stop]))
            axes.axvspan(hours[0], hours[1], color=COLOURS[4], alpha=0.15, linewidth=0)


def _shade_absence(axes: Axes, episode: pd.DataFrame, column: str, home: Home) -> None:
    if (presence := f"{column.partition('.')[0]}.present") in episode:
        away = episode["elapsed_hours"][episode[presence] == 0] + home.clock.start_hour
        axes.broken_barh(
            [(hour, home.clock.step_hours) for hour in away],
            (0, 1),
            transform=axes.get_xaxis_transform(),
            color=GREY,
            alpha=0.12,
            linewidth=0,
            antialiased=False,
            label="away",
        )
        axes.legend(loc="upper right", frameon=True)


def _label_time(axes: Axes, home: Home) -> None:
    hours = home.clock.episode_hours
    spacing = 1 if hours <= 12 else 3 if hours <= 36 else 6
    if hours <= 96:
        axes.xaxis.set_major_locator(MultipleLocator(spacing))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda hour, _: f"{hour % 24:02.0f}:00"))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(steps=[1.2, 2.4, 4.8, 9.6]))
    axes.set_xlim(home.clock.start_hour, home.clock.start_hour + hours)
    what = "Time of day" if hours <= 96 else "Hours since the first midnight"
    axes.set_xlabel(what + (" (orange: a contract is metered)" if home.contracts else ""))
