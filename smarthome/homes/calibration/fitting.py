"""Least squares on open-loop errors; cross-validation picks the structure, and gives intervals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from scipy.optimize import least_squares
from scipy.stats import t as student

from smarthome.homes.calibration.columns import PowerColumn
from smarthome.homes.calibration.log import HouseLog
from smarthome.homes.calibration.parameters import Structure, build_model
from smarthome.homes.calibration.prediction import HouseModel, overlapping_windows
from smarthome.schema import Array

BLOCKS = 6
FIT_HORIZON_HOURS = 24
MOST_WINDOWS = 700
INDEPENDENT_ERRORS_A_DAY = 4  # weighs the priors against the log
LEAST_GAIN = 0.05  # the share of the validation error that a larger structure must remove
# An error counts for less the further ahead it is. With equal weights, the fit learns to read
# unmeasured gains from the thermostat's answer to them, and overstates the loss and the masses.
LEAD_POWER = 0.75
SCALES = (  # their intervals are symmetric in the logarithm
    *("heat_loss_kw_per_c", "time_constant_hours", "heat_lag_hours"),
    *("mass_kwh_per_c", "mass_coupling_kw_per_c", "efficiency"),
)
LIMITS = {"gains_kw": (-np.inf, np.inf), "mass_loss_share": (0, 1), "mass_sun_share": (0, 1)}


class OpenLoopErrors:
    """The least-squares problem of one structure. Parameters are scores: see `Prior.score`."""

    def __init__(self, log: HouseLog, columns: Sequence[PowerColumn], structure: Structure) -> None:
        self.log, self.columns, self.priors = log, columns, structure.priors(columns)
        self.windows = overlapping_windows(log, log.steps(FIT_HORIZON_HOURS), MOST_WINDOWS)
        self.is_read = np.isfinite(log.indoor_c[self.windows.rows])
        rows = self.windows.rows[self.is_read]
        self.measured_c = log.indoor_c[rows]
        self.weights = self.windows.leads[self.is_read] ** -LEAD_POWER
        edges = np.quantile(rows, np.arange(1, BLOCKS) / BLOCKS)
        self.block = np.searchsorted(edges, rows)
        self.independent = INDEPENDENT_ERRORS_A_DAY * log.complete_hours / 24

    def values(self, scores: Array) -> dict[str, float]:
        pairs = zip(self.priors.items(), scores.tolist(), strict=True)
        return {name: prior.value(score) for (name, prior), score in pairs}

    def model(self, scores: Array) -> HouseModel:
        return build_model(self.values(scores), self.columns)

    def errors_c(self, scores: Array) -> Array:
        return self.model(scores).predict(self.log, self.windows)[self.is_read] - self.measured_c

    def solve(self, start: Array, without_block: int | None = None) -> tuple[Array, Array]:
        """The best scores, and the Jacobian there, whose last rows are the priors'."""
        weights = self.weights * (self.block != without_block)
        weights /= np.linalg.norm(weights)

        def residuals(scores: Array) -> Array:
            weighted_c = weights * self.errors_c(scores)
            standard_error_c = np.linalg.norm(weighted_c) / np.sqrt(self.independent)
            return np.append(weighted_c, standard_error_c * scores)

        low, high = np.array([(p.score(p.low), p.score(p.high)) for p in self.priors.values()]).T
        found = least_squares(
            residuals, start, bounds=(low, high), ftol=1e-4, gtol=None, max_nfev=60
        )
        return found.x, found.jac


@dataclass(frozen=True, eq=False)
class ZoneFit:
    structure: Structure
    problem: OpenLoopErrors
    scores: Array
    jacobian: Array

    @property
    def model(self) -> HouseModel:
        return self.problem.model(self.scores)

    @cached_property
    def refits(self) -> list[Array]:
        """The scores without each block of the log in turn."""
        return [self.problem.solve(self.scores, block)[0] for block in range(BLOCKS)]

    @cached_property
    def validation_rmse_c(self) -> float:
        """Each block's errors come from the fit that left it out."""
        errors_c = [
            self.problem.errors_c(scores)[self.problem.block == block]
            for block, scores in enumerate(self.refits)
        ]
        return rmse(np.concatenate(errors_c))

    def intervals(self) -> dict[str, tuple[float, ...]]:
        """Each parameter with the ends of its 95% interval.

        Errors are autocorrelated, so the log's part is a jackknife over whole blocks. To it is
        added what the priors decide, or a parameter that the log cannot see would look certain.
        """
        pull = self.jacobian[-len(self.scores) :]
        shifts = np.linalg.pinv(self.jacobian.T @ self.jacobian) @ pull.T @ pull
        best = self._parameters(self.scores)
        is_scale = np.array([name.rpartition(".")[2] in SCALES for name in best])

        def table(every_scores: Iterable[Array]) -> Array:
            values = np.array([list(self._parameters(scores).values()) for scores in every_scores])
            return np.log(values, out=values, where=is_scale)

        from_log = (BLOCKS - 1) * table(self.refits).var(0)
        swings = (table(self.scores + shifts.T) - table(self.scores - shifts.T)) / 2
        half = np.sqrt(
            student.ppf(0.975, BLOCKS - 1) ** 2 * from_log + 1.96**2 * np.square(swings).sum(0)
        )
        ends = table([self.scores]) + np.outer([-1, 1], half)
        np.exp(ends, out=ends, where=is_scale)
        return {
            name: (value, *np.clip(pair, *LIMITS.get(name, (0, np.inf))).tolist())
            for (name, value), pair in zip(best.items(), ends.T, strict=True)
        }

    def _parameters(self, scores: Array) -> dict[str, float]:
        """What was fitted, by the names of a home file."""
        model, values = self.problem.model(scores), {}
        for name in self.structure.zone_keys:
            values[name] = getattr(model.zone, name)
        for column, part in zip(self.problem.columns, model.equipment, strict=True):
            if column.efficiency is None:
                values[f"{column.name}.efficiency"] = part.efficiency
            if column.kind == "heat_pump":
                values[f"{column.name}.efficiency_per_c"] = part.efficiency_per_c
        return values


def rmse(errors: Array) -> float:
    return float(np.sqrt(np.nanmean(np.square(errors))))


def fit_structures(log: HouseLog, columns: Sequence[PowerColumn]) -> list[ZoneFit]:
    """Every structure that the log allows, the simplest first."""
    fits: list[ZoneFit] = []
    for masses, lag in product((1, 2), (False, True)):
        structure = Structure(masses, lag, sun=bool(np.nanmax(log.sun_kw_per_m2) > 0))
        problem = OpenLoopErrors(log, columns, structure)
        solutions = [problem.solve(start) for start in _starts(problem, fits)]
        best = min(solutions, key=lambda s: rmse(problem.weights * problem.errors_c(s[0])))
        fits.append(ZoneFit(structure, problem, *best))
    return fits


def _starts(problem: OpenLoopErrors, simpler: Sequence[ZoneFit]) -> list[Array]:
    """The usual house with this log's heat loss, and the last structure's answer."""
    log = problem.log
    usual = problem.model(np.zeros(len(problem.priors)))
    loss = np.nanmean(np.abs(usual.heat_kw(log))) / max(
        np.nanmean(np.abs(log.indoor_c - log.outdoor_c)), 1
    )
    guesses = [{"loss": float(np.clip(loss, 1e-3, 100))}]
    guesses += [fit.problem.values(fit.scores) for fit in simpler[-1:]]
    return [
        np.array([p.score(guess.get(name, p.usual)) for name, p in problem.priors.items()])
        for guess in guesses
    ]


def choose(fits: Sequence[ZoneFit]) -> ZoneFit:
    """The simplest that validates about as well as the best."""
    least_c = min(fit.validation_rmse_c for fit in fits)
    return next(fit for fit in fits if (1 - LEAST_GAIN) * fit.validation_rmse_c <= least_c)
