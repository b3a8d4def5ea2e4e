"""`task=calibrate`: fit a thermal zone to a house's log, and write it as a home file."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from smarthome.config.schema import Config
from smarthome.homes.calibration.settings import LogFile
from smarthome.schema import Positive
from smarthome.storage.folder import STAMP, RunFolder

if TYPE_CHECKING:
    from smarthome.homes.calibration.columns import PowerColumn
    from smarthome.homes.calibration.fitting import ZoneFit
    from smarthome.homes.calibration.log import HouseLog
    from smarthome.signals.signal import Signal

HOME = "home.yaml"
UNCERTAIN_LOSS_RATIO = 2.0  # between the ends of its interval


@dataclass(frozen=True, kw_only=True)
class CalibrateOptions(LogFile):
    test_hours: Positive | None
    horizon_hours: Positive


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    from smarthome.homes.calibration import holdout
    from smarthome.homes.calibration.fitting import choose, fit_structures
    from smarthome.homes.calibration.home_file import home_file
    from smarthome.signals.reading.files import naming

    options: CalibrateOptions = config.task
    log, fitted, columns = _prepare(options, folder)
    with naming(options.path):
        fits = fit_structures(fitted, columns)
        fit = choose(fits)
        table = holdout.predictions(fit.model, log, len(fitted), options.horizon_hours)
        score = holdout.scores(table)
    folder.write_table("predictions.csv", table)
    folder.write_yaml(HOME, home_file(fit, log))
    intervals = fit.intervals()
    loss, *loss_ci95 = intervals["heat_loss_kw_per_c"]
    metrics = score | {
        "heat_loss_kw_per_c": loss,
        "heat_loss_ci95": loss_ci95,
        "poor_fit": holdout.shortcomings(score, *loss_ci95),
        "structure": str(fit.structure),
        "validation_rmse_c": {str(each.structure): each.validation_rmse_c for each in fits},
        "fit_hours": len(fitted) * log.step_hours,
        "test_hours": (len(log) - len(fitted)) * log.step_hours,
        "horizon_hours": log.steps(options.horizon_hours) * log.step_hours,
        "power_columns": _power_columns(fit),
        "parameters": {name: {"value": v, "ci95": ends} for name, (v, *ends) in intervals.items()},
    }
    _tell_parameters(metrics, columns, folder)
    _tell_quality(metrics, folder)
    folder.say(f"The home is in {folder.path / HOME}")
    return metrics


def _prepare(
    options: CalibrateOptions, folder: RunFolder
) -> tuple["HouseLog", "HouseLog", list["PowerColumn"]]:
    """The whole log, its fitted part, and what its power columns are."""
    from smarthome.homes.calibration.columns import identify_columns, power_comes_late
    from smarthome.homes.calibration.holdout import fitted_part
    from smarthome.homes.calibration.reading import read_log
    from smarthome.signals.reading.files import naming

    log, signals = read_log(options)
    unknown = [None] * len(options.power_columns)
    with naming(options.path):
        fitted = fitted_part(log, options.test_hours, options.horizon_hours)
        columns = identify_columns(
            fitted, options.kinds or unknown, options.efficiencies or unknown
        )
    if options.stamps is None and power_comes_late(fitted, columns):
        folder.say("The air moves a row before the power does, so this takes task.stamps=end.")
        return _prepare(replace(options, stamps="end"), folder)
    _tell_log(log, signals, folder)
    return log, fitted, columns


def _tell_log(log: "HouseLog", signals: dict[str, "Signal"], folder: RunFolder) -> None:
    import pandas as pd

    from smarthome.reporting.summary import for_terminal

    shown = ["column", "unit", "step", "mean", "gaps"]
    details = pd.DataFrame({role: signal.details() for role, signal in signals.items()}).T[shown]
    folder.say(for_terminal(details.reset_index(names="role"), "The log, as understood", text=True))
    if missing_hours := len(log) * log.step_hours - log.complete_hours:
        folder.say(
            f"{missing_hours:g} hours lack a value. No prediction crosses a gap in its inputs."
        )
    data = {"sha256": {"log": signals["indoor"].sha256}}
    folder.write_json(STAMP, folder.read_json(STAMP) | {"data": data})


def _power_columns(fit: "ZoneFit") -> dict[str, dict[str, Any]]:
    described = {}
    for column, part in zip(fit.problem.columns, fit.model.equipment, strict=True):
        origin = "assumed" if column.is_assumed else "given" if column.efficiency else "fitted"
        described[column.name] = {"kind": part.kind, "efficiency": part.efficiency, "from": origin}
    return described


def _tell_parameters(
    metrics: dict[str, Any], columns: list["PowerColumn"], folder: RunFolder
) -> None:
    import pandas as pd

    from smarthome.reporting.summary import for_terminal

    rows = [(name, it["value"], *it["ci95"]) for name, it in metrics["parameters"].items()]
    table = pd.DataFrame(rows, columns=["parameter", "value", "ci95_low", "ci95_high"])
    folder.write_table("parameters.csv", table)
    shown = table.map(lambda cell: f"{cell:.3g}" if isinstance(cell, float) else cell)
    folder.say(for_terminal(shown, f"Fitted: {metrics['structure']}"))
    for column in columns:
        it = metrics["power_columns"][column.name]
        kind = column.kind.replace("_", " ")
        line = f"'{column.name}' is a {kind} of efficiency {it['efficiency']:.3g} ({it['from']})."
        if not column.varies:
            line += " It never varies in the fitted part."
        elif column.is_assumed:
            line += " Every kW and kWh above scales with that: task.efficiencies changes it."
        folder.say(line)


def _tell_quality(metrics: dict[str, Any], folder: RunFolder) -> None:
    folder.say(
        f"On the last {metrics['test_hours']:g} hours, open-loop for {metrics['horizon_hours']:g} "
        f"at a time, the error is {metrics['test_rmse_c']:.3f} °C "
        f"({metrics['baseline_rmse_c']:.3f} for a constant temperature)."
    )
    if metrics["poor_fit"]:
        folder.say(
            f"The fit is poor: {'; '.join(metrics['poor_fit'])}. Check the columns, their kinds "
            "and units, and whether the house has heat that the log lacks. A longer log may help."
        )
    low, high = metrics["heat_loss_ci95"]
    if high > UNCERTAIN_LOSS_RATIO * low:
        folder.say(
            f"The heat loss is uncertain, from {low:.3g} to {high:.3g} kW/°C, so trust the model "
            "only in weather like the log's. A log with both mild and cold days settles it."
        )


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.reporting.calibration_plot import draw_calibration

    draw_calibration(folder, metrics)
