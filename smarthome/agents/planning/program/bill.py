"""The charges that fall on steps and on peaks. `months.py` has those on a month's totals."""

from typing import NamedTuple

import cvxpy as cp
import numpy as np

from smarthome.agents.planning.program.builder import Program
from smarthome.agents.planning.program.grid import NetImport, summing
from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import LOCAL_MINUTE, Use
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE, appliance_rate
from smarthome.homes.home import HOME
from smarthome.homes.tariffs import dates, terms
from smarthome.schema import Array

TIE_BREAK = 0.005  # of the mean import price


class BillLine(NamedTuple):
    steps: Array  # in which each amount is charged
    cents_each: Array  # [amounts, homes]
    amounts: cp.Expression
    most: Array | float  # of each amount, as [amounts, homes]
    is_export: bool  # untaxed pay for exports, which net metering does not have


class Traded(NamedTuple):
    """What is bought and sold in each settlement interval."""

    steps: Array  # the last of each
    bought_kwh: cp.Expression
    sold_kwh: cp.Expression
    most_bought_kwh: Array
    most_sold_kwh: Array


class ProgramBill:
    """Adds weighted charges to a program, and keeps their cents for the minimum charge.

    A tariff with monthly totals needs a program of one home, since its months are the home's own.
    """

    def __init__(self, net: NetImport, program: Program, optimistic: bool) -> None:
        self.net, self.program, self.optimistic = net, program, optimistic
        self.outlook, self.tariff = program.outlook, program.outlook.home.tariff
        self.times = self.outlook.signals[LOCAL_MINUTE].view("datetime64[m]")
        self.steps = np.arange(program.steps)
        self.lines: list[BillLine] = []

    def add(
        self,
        steps: Array,
        cents_each: Array,
        amounts: cp.Expression,
        most: Array | float = 1.0,
        weight: Array | None = None,
        is_export: bool = False,
    ) -> None:
        """The weight is that of `energy` in those steps, unless one is given."""
        weight = self.outlook.weight(HOME, "energy")[steps] if weight is None else weight
        self.program.pay(weight * cents_each, amounts)
        self.lines.append(BillLine(steps, cents_each, amounts, most, is_export))

    def refuse_bound(self, unless: bool, reason: str) -> None:
        """A plan may be approximate, but a bound may not."""
        if self.optimistic and not unless:
            raise SmarthomeError(f"no bound is known for a bill where {reason}")

    def by_appliance(self, uses: dict[str, Use]) -> None:
        """cost = rate·kWh, for each appliance"""
        rate = appliance_rate(self.outlook.home, self.outlook.signals)
        for name, use in uses.items():
            self.program.pay(self.outlook.weight(name, "energy") * rate, use.mean_kwh)

    def energy(self, netted_cents: Array | float = 0.0) -> Traded:
        """cost = import price·bought − export price·sold + standing charge

        net = bought − sold,  bought·sold = 0,  in each settlement interval at its mean prices.
        The product needs an integer variable only where selling may pay more than buying costs.
        `netted_cents` is the part of both prices that net metering bills instead.
        """
        program, net, signals = self.program, self.net, self.outlook.signals
        interval, last_steps, begun_kwh = self._intervals()
        total = summing(interval, len(last_steps))
        earned = signals[EXPORT_PRICE]
        if self.tariff.net_metering and not self.outlook.is_whole:
            assert self.outlook.meter is not None
            earned = self.tariff.export_worth(self.times, earned, self.outlook.meter, 0)
        buying, selling = (
            total @ (price - netted_cents) / np.bincount(interval)[:, None]
            for price in (signals[IMPORT_PRICE], earned)
        )
        most_bought = (total @ net.most_kwh + begun_kwh).clip(min=0)
        most_sold = -(total @ net.least_kwh + begun_kwh).clip(max=0)
        bought, sold = (program.amount(kwh.max(1), len(kwh)) for kwh in (most_bought, most_sold))
        program.require(bought - sold == total @ net.billed_kwh + program.given(begun_kwh))
        if len(at := np.flatnonzero((selling + self._margin_cents() > buying).any(1))):
            buys = program.count(at=last_steps[at])
            program.require(
                bought[at] <= cp.multiply(program.given(most_bought[at]), buys),
                sold[at] <= cp.multiply(program.given(most_sold[at]), 1 - buys),
            )
        self._break_ties(last_steps, buying, bought + sold)
        self.add(last_steps, buying, bought, most_bought)
        self.add(last_steps, -selling, sold, most_sold, is_export=not self.tariff.net_metering)
        if self.tariff.sells_all:
            sun_kwh = signals.get("solar_kw", 0.0) * program.clock.step_hours
            self.add(self.steps, -signals[EXPORT_PRICE], net.solar_kwh, sun_kwh, is_export=True)
            sold, most_sold = sold + net.solar_kwh, most_sold + sun_kwh
        days = dates.clock_minutes(self.times, program.clock.step_minutes) / dates.DAY_MINUTES
        standing_cents = self.tariff.standing_cents(days, dates.months(self.times))
        self.add(self.steps, standing_cents * self.tariff.tax_factor, cp.Constant(self.steps >= 0))
        return Traded(last_steps, bought, sold, most_bought, most_sold)

    def _break_ties(self, steps: Array, buying: Array, traded_kwh: cp.Expression) -> None:
        """Of equal plans, a battery takes the one that leaves the grid for later, since a surplus
        that is only forecast may never come.
        """
        appliances = self.outlook.home.appliances.values()
        if not self.outlook.is_whole and any(it.stores_energy for it in appliances):
            cents = TIE_BREAK * np.abs(buying).mean(0) * (1 - steps[:, None] / len(self.steps))
            self.program.pay(self.outlook.weight(HOME, "energy")[steps] * cents, traded_kwh)

    def _intervals(self) -> tuple[Array, Array, Array]:
        """Each step's settlement interval; and each interval's last step and earlier net kWh."""
        step_minutes, reading = self.program.clock.step_minutes, self.outlook.meter
        assert reading is not None
        minutes = self.tariff.settlement_minutes or step_minutes
        ends = dates.ends_interval(self.times[:, 0], step_minutes, minutes)
        ends[-1] = True
        interval, last_steps = np.cumsum(ends) - ends, np.flatnonzero(ends)
        weight = self.outlook.weight(HOME, "energy")
        self.refuse_bound(
            np.allclose(weight, weight[last_steps[interval]], rtol=1e-12, atol=0),
            "the weight of energy changes within a settlement interval",
        )
        return interval, last_steps, np.eye(len(last_steps), 1) * reading.interval_kwh

    def _margin_cents(self) -> float:
        """By how much a month's totals can bring the import price down towards the export price."""
        if self.tariff.sells_all and self.tariff.has_minimum:  # below which buying is free
            return np.inf
        if (table := self.tariff.table) is None or self.tariff.net_metering:
            return 0.0
        cheaper = -table.rise_cents.cumsum(0).min(initial=0) * self.tariff.tax_factor
        return float(cheaper + table.export_rise_cents.cumsum(0).max(initial=0))

    def daily_peaks(self) -> None:
        """peak' = max(peak, net/Δt) within each day,  cost = rate·(peak' − peak)

        The maximum needs an integer variable only if a later rise would weigh more than an earlier.
        """
        program, net, weight = self.program, self.net, self.outlook.weight(HOME, "peak")
        assert self.outlook.meter is not None
        hours, ends = program.clock.step_hours, self._day_ends()
        cents = np.full((1, 1), self.tariff.peak_cents_per_kw * self.tariff.tax_factor / hours)
        start_kwh, day = self.outlook.meter.peaks_kw[-1] * hours, np.cumsum(ends) - ends
        changes = np.diff(weight, axis=0)[~ends[:-1]]
        if np.allclose(changes, 0, atol=1e-12) and not self.tariff.has_minimum:
            rise = program.amount(size=day[-1] + 1)
            program.require(net.kwh <= program.given((day == 0)[:, None] * start_kwh) + rise[day])
            program.pay(cents * weight[ends], rise)
            return
        rise, peak_kwh = program.amount(), program.amount()
        kept_kwh = cp.multiply(np.append(True, ~ends[:-1]), program.before(peak_kwh, start_kwh))
        program.require(peak_kwh == kept_kwh + rise, peak_kwh >= net.kwh)
        if (changes > 0).any():
            rises, highest_kwh = program.count(), np.maximum(net.most_kwh.max(0), start_kwh)
            room_kwh = program.given(highest_kwh - net.least_kwh)
            program.require(
                rise <= program.given(highest_kwh) * rises,
                peak_kwh <= net.kwh + cp.multiply(room_kwh, 1 - rises),
            )
        self.add(self.steps, cents.repeat(program.steps, 0), rise, net.most_kwh.clip(min=0), weight)

    def _day_ends(self) -> Array:
        ends = self.program.clock.day_ends(self.outlook.first_step + self.steps)
        return ends | (self.steps == self.steps[-1])

    def _planned_share(self, first_step: int) -> float:
        """Of a demand charge, since a higher peak serves the rest of the month as well.

        The plan's share of that time would be right if all days were alike, and 1 if none were.
        This is their geometric mean.
        """
        assert self.outlook.meter is not None
        now = self.times[first_step, 0]
        month_end = dates.minutes(dates.month_start(dates.months(now) + 1))
        left = min(month_end, self.outlook.meter.last_minute[0]) - dates.minutes(now)
        planned = self.program.steps * self.program.clock.step_minutes
        return float(np.sqrt(planned / max(left, planned)))

    def monthly_peaks(self) -> None:
        """peak ≥ the mean net import of each interval in the window,  cost = tiers(peak)

        Where the weight of the peak changes within a month, a bound takes the lowest.
        """
        program, net, reading = self.program, self.net, self.outlook.meter
        assert reading is not None
        times, minutes = self.times[:, 0], program.clock.step_minutes
        for row, charge in enumerate(self.tariff.demand_charges or ()):
            count = charge.averaging_steps(minutes)
            ends = dates.ends_interval(times, minutes, count * minutes)
            tax, hours = self.tariff.tax_factor, count * program.clock.step_hours
            for term in terms.monthly_demand_terms(charge, row, tax, times, minutes, reading, 0):
                if not len(counted := term.interval[term.steps & ends]):
                    continue
                mean_kw = summing(term.interval, term.interval[-1] + 1)[counted] / hours
                begun_kw = (counted == 0) * term.begun_kwh / hours
                most_kw = (mean_kw @ net.most_kwh[:, 0] + begun_kw).max()
                self._pay_peak(term, mean_kw @ net.kwh + begun_kw, most_kw)

    def _pay_peak(self, term: terms.DemandTerm, import_kw: cp.Expression, most_kw: float) -> None:
        reach_kw, first_step = (term.reached_kw, max(most_kw, term.reached_kw)), term.steps.argmax()
        knots_kw = np.unique(np.append(term.above_kw, reach_kw).clip(*reach_kw))
        cents = np.array([[term.cents(kw) - term.cents(term.reached_kw)] for kw in knots_kw])
        peak_kw = self.program.amount(size=1)
        self.program.require(import_kw <= peak_kw)
        weights = self.outlook.weight(HOME, "peak")[term.steps]
        weight = weights.min(0) if self.optimistic else weights.mean(0)
        if not self.outlook.is_whole:
            weight = weight * self._planned_share(int(first_step))
        shares = self.program.between(knots_kw, peak_kw, cents)
        self.add(np.full(len(cents), first_step), cents, shares, weight=weight)
