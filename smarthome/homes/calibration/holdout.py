"""Splits a log into a fitted and a held-out part, and scores a model on both."""

import numpy as np
import pandas as pd

from smarthome.errors import SmarthomeError
from smarthome.homes.calibration.fitting import rmse
from smarthome.homes.calibration.log import HouseLog
from smarthome.homes.calibration.prediction import SETTLING_HOURS, HouseModel, consecutive_windows

HELD_OUT_SHARE = 0.25
LEAST_FITTED_HOURS = 72
LEAST_INDOOR_RANGE_C = 0.2
POOR_RMSE_C = 1.0
LEAST_SKILL = 0.1  # the share of the error without a model that a model must remove
WIDEST_LOSS_RATIO = 10.0  # between the ends of the heat loss's interval


def fitted_part(log: HouseLog, test_hours: float | None, horizon_hours: float) -> HouseLog:
    """Refuses a log with too little in either part."""
    held_out = log.steps(test_hours) if test_hours else round(HELD_OUT_SHARE * len(log))
    first = max(len(log) - held_out, 0)
    fitted = log.part(0, first)
    if fitted.complete_hours < LEAST_FITTED_HOURS:
        raise SmarthomeError(
            f"is too short: it has {log.complete_hours:g} hours with every column, and "
            f"{fitted.complete_hours:g} of them come before the held-out part. A fit needs "
            f"{LEAST_FITTED_HOURS} hours there, and two weeks are better."
        )
    usable_hours = consecutive_windows(fitted, first, 0, first - 1).lengths.sum() * log.step_hours
    if 2 * usable_hours < LEAST_FITTED_HOURS:
        raise SmarthomeError(
            f"has too many gaps: the {SETTLING_HOURS} hours after each go to finding the house's "
            f"state again, which leaves {usable_hours:g} hours to fit."
        )
    windows = consecutive_windows(log, log.steps(horizon_hours), first - 1, len(log) - 1)
    if 2 * windows.lengths.max(initial=0) < log.steps(horizon_hours) or (
        held_out < log.steps(horizon_hours)
    ):
        raise SmarthomeError(
            f"its held-out part is too short for task.horizon_hours={horizon_hours:g}: the longest "
            f"stretch without a gap is {windows.lengths.max(initial=0) * log.step_hours:g} hours. "
            "Raise task.test_hours, or lower task.horizon_hours."
        )
    if np.nanmax(fitted.indoor_c) - np.nanmin(fitted.indoor_c) < LEAST_INDOOR_RANGE_C:
        raise SmarthomeError(
            f"the indoor temperature never varies in the fitted part (it stays near "
            f"{fitted.indoor_c[0]:.3g} °C). Check that the column is no set-point, and log days on "
            "which the house warms and cools, as with a night set-back."
        )
    return fitted


def predictions(
    model: HouseModel, log: HouseLog, first_held_out: int, horizon_hours: float
) -> pd.DataFrame:
    """Every row of the log, with its open-loop prediction and the hours since that one began."""
    predicted_c, lead_hours, start_c = np.full((3, len(log)), np.nan)
    last_fitted = first_held_out - 1
    for first, last in ((0, last_fitted), (last_fitted, len(log) - 1)):
        windows = consecutive_windows(log, log.steps(horizon_hours), first, last)
        predicted_c[windows.rows] = model.predict(log, windows)
        lead_hours[windows.rows] = windows.leads * log.step_hours
        start_c[windows.rows] = log.indoor_c[windows.rows - windows.leads]
    return pd.DataFrame(
        {
            "time_utc": log.times.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "held_out": np.arange(len(log)) >= first_held_out,
            "indoor_c": log.indoor_c,
            "predicted_c": predicted_c,
            "lead_hours": lead_hours,
            "start_c": start_c,
            "outdoor_c": log.outdoor_c,
            "heat_kw": model.heat_kw(log),
            "sun_kw": model.zone.sun_aperture_m2 * log.sun_kw_per_m2,
        }
    )


def scores(table: pd.DataFrame) -> dict[str, float]:
    """The baseline is the better of holding each window's first reading, and the fitted mean."""
    scored = table.dropna(subset=["indoor_c", "predicted_c"])
    test, fitted = scored[scored["held_out"]], scored[~scored["held_out"]]
    if test.empty:
        raise SmarthomeError("has no indoor reading to predict in its held-out part.")
    guesses_c = (test["start_c"], fitted["indoor_c"].mean())
    return {
        "test_rmse_c": rmse(test["predicted_c"] - test["indoor_c"]),
        "baseline_rmse_c": min(rmse(guess_c - test["indoor_c"]) for guess_c in guesses_c),
        "fit_rmse_c": rmse(fitted["predicted_c"] - fitted["indoor_c"]),
    }


def shortcomings(score: dict[str, float], low_kw_per_c: float, high_kw_per_c: float) -> list[str]:
    """Why a fit is poor, if it is."""
    error_c, baseline_c = score["test_rmse_c"], score["baseline_rmse_c"]
    reasons = {
        f"its held-out error is over {POOR_RMSE_C:g} °C": error_c > POOR_RMSE_C,
        f"a constant temperature predicts as well, to {baseline_c:.2f} °C": (
            error_c > (1 - LEAST_SKILL) * baseline_c
        ),
        f"the log leaves the heat loss open by a factor of over {WIDEST_LOSS_RATIO:g}": (
            high_kw_per_c > WIDEST_LOSS_RATIO * low_kw_per_c
        ),
    }
    return [reason for reason, holds in reasons.items() if holds]
