"""The whole bill, with the charges on a month's totals: tiers, net metering and the minimum."""

import cvxpy as cp
import numpy as np

from smarthome.agents.planning.program.bill import ProgramBill, Traded
from smarthome.agents.planning.program.builder import Program
from smarthome.agents.planning.program.grid import NetImport, summing
from smarthome.homes.appliances.base import Use
from smarthome.homes.home import HOME
from smarthome.homes.tariffs import dates
from smarthome.schema import Array


def pay_bill(uses: dict[str, Use], net: NetImport, program: Program, optimistic: bool) -> None:
    bill, tariff = ProgramBill(net, program, optimistic), program.outlook.home.tariff
    if tariff.peak_cents_per_kw:
        bill.daily_peaks()
    if tariff.demand_charges:
        bill.monthly_peaks()
    if tariff.billing != "net":
        bill.by_appliance(uses)
    elif tariff.has_tiers or tariff.net_metering or tariff.has_minimum:
        _Months(bill).pay()
    else:
        bill.energy()


class _Months:
    """A plan that stops before the account does knows nothing of the rest of the month. It values
    net metering's credit at the rate, and leaves out the minimum charge.
    """

    def __init__(self, bill: ProgramBill) -> None:
        self.bill, self.program, self.tariff = bill, bill.program, bill.tariff
        assert bill.outlook.meter is not None
        self.reading, times = bill.outlook.meter, bill.times[:, 0]
        self.months, self.first_steps, self.month = np.unique(
            dates.months(times), return_index=True, return_inverse=True
        )
        self.shares = np.array([self.reading.billed_share(month)[0] for month in self.months])
        year = (self.months - self.tariff.true_up_month) // 12
        self.year, self.year_ends = year - year[0], np.append(np.diff(year) > 0, True)
        self.is_account = bill.outlook.is_whole and (
            dates.minutes(times[-1]) >= self.reading.last_minute[0]
        )
        if table := self.tariff.table:
            self.table, self.rate = table, dates.look_up(table.in_force, times)

    def pay(self) -> None:
        bill, tariff = self.bill, self.tariff
        weight = bill.outlook.weight(HOME, "energy")
        bill.refuse_bound(self.is_account, "the month began before the episode")
        bill.refuse_bound(
            np.allclose(weight, weight[0], rtol=1e-12, atol=0),
            "the weight of energy changes, and monthly totals set the price",
        )
        if tariff.net_metering and self.is_account:
            self._net_metering()
        else:
            traded = bill.energy()
            if tariff.has_tiers and not tariff.net_metering:
                self._tiers(traded)
        # Tiers of exports are only bounded from one side, which is the wrong one for a top-up.
        is_loose = tariff.table and tariff.table.export_rise_cents.any()
        if tariff.has_minimum and self.is_account and not is_loose:
            self._minimum()

    def _tiers(self, traded: Traded) -> None:
        of_interval = self.rate[traded.steps[np.searchsorted(traded.steps, self.bill.steps)]]
        self.bill.refuse_bound(
            bool((self.rate == of_interval).all()), "tiered rates change in a settlement interval"
        )
        rises = self.table.rise_cents * self.tariff.tax_factor, -self.table.export_rise_cents
        used = self.reading.month_kwh[0], self.reading.month_export_kwh[0]
        flows = (traded.bought_kwh, traded.most_bought_kwh), (traded.sold_kwh, traded.most_sold_kwh)
        for rise_cents, used_kwh, (kwh, most_kwh) in zip(rises, used, flows, strict=True):
            for index in range(len(self.months) if rise_cents.any() else 0):
                its, start_kwh = self.month[traded.steps] == index, used_kwh * (index == 0)
                reach_kwh = (start_kwh, start_kwh + its @ most_kwh[:, 0])
                self._surcharge(index, rise_cents, start_kwh + its @ kwh, reach_kwh)

    def _surcharge(
        self, index: int, rise_cents: Array, kwh: cp.Expression, reach_kwh: tuple[float, float]
    ) -> None:
        """cost = ∫ (the tier's price − the first tier's) over the month's kWh

        Where the month's rates differ in that, each kWh has the lowest.
        """
        rates = np.unique(self.rate[self.month == index])
        limits = self.table.limits_kwh(dates.days_in(self.months[index]), self.shares[index])
        limits = limits[:, rates, 0]
        knots_kwh = np.unique(np.append(limits, reach_kwh).clip(*reach_kwh))
        slopes = (rise_cents[:, rates] * (limits <= knots_kwh[:-1, None, None])).sum(1).min(1)
        cents = np.append(0, np.cumsum(slopes * np.diff(knots_kwh)))[:, None]
        steps = np.full(len(cents), self.first_steps[index])
        self.bill.add(steps, cents, self.program.between(knots_kwh, kwh, cents))

    def _net_metering(self) -> None:
        """billed − credit = net − inherited credit,  billed·credit = 0,  for each rate and month

        surplus' = max(0, surplus − Σ net), which the true-up pays for at the year's end
        """
        bill, program, net, tax = self.bill, self.program, self.bill.net, self.tariff.tax_factor
        cents, rates = self.table.cents_per_kwh[:, None] * tax, len(self.table.cents_per_kwh)
        bill.energy(netted_cents=cents[self.rate])
        most_credit_kwh, credit_kwh = np.zeros(rates), cp.Constant(np.zeros(rates))
        surplus_kwh: cp.Expression = cp.Constant(0)
        for index, month in enumerate(self.months):
            by_rate = summing(np.where(self.month == index, self.rate, -1), rates)
            net_kwh, most_kwh = by_rate @ net.billed_kwh, (by_rate @ net.most_kwh[:, 0]).clip(min=0)
            most_credit_kwh = most_credit_kwh - (by_rate @ net.least_kwh[:, 0]).clip(max=0)
            billed_kwh = program.positive_part(net_kwh - credit_kwh, most_credit_kwh, most_kwh)
            credit_kwh = billed_kwh - net_kwh + credit_kwh
            steps = np.full(rates, self.first_steps[index])
            bill.add(steps, cents, billed_kwh, most_kwh[:, None])
            if self.table.rise_cents.any():
                reach_kwh = (0, most_kwh.sum())
                self._surcharge(index, self.table.rise_cents * tax, cp.sum(billed_kwh), reach_kwh)
            if self.tariff.true_up_cents_per_kwh:
                running_kwh = surplus_kwh - cp.sum(net_kwh, keepdims=True)
                surplus_kwh = program.positive_part(
                    running_kwh, most_kwh.sum(), most_credit_kwh.sum()
                )
                program.require(surplus_kwh <= cp.sum(credit_kwh))
                paid = np.full((1, 1), -self.tariff.true_up_cents_per_kwh * self.year_ends[index])
                program.pay(bill.outlook.weight(HOME, "energy")[:1] * paid, surplus_kwh)
            passed_on = np.zeros((rates, rates))
            if self.year_ends[index]:
                surplus_kwh = cp.Constant(0)
            else:
                passed_on[self.table.heirs(month, self.months[index + 1]), np.arange(rates)] = 1
            credit_kwh, most_credit_kwh = passed_on @ credit_kwh, passed_on @ most_credit_kwh

    def _minimum(self) -> None:
        """owed = max(0, the month's bill),  top-up = max(0, least − owed), and so for the year"""
        program, tariff, count = self.program, self.tariff, len(self.months)
        month_cents: cp.Expression = cp.Constant(np.zeros(count))
        reach_cents = np.zeros(count)
        for steps, cents_each, amounts, most, is_export in self.bill.lines:
            share = float(not tariff.sells_all) if is_export else 1 / tariff.tax_factor
            by_month = share * summing(self.month[steps], count)
            month_cents = month_cents + by_month @ cp.multiply(cents_each[:, 0], amounts)
            reach_cents += by_month @ np.abs(cents_each * most)[:, 0]
        owed = program.positive_part(month_cents, reach_cents, reach_cents)
        top_up, years = program.amount(size=count), self.year[-1] + 1
        least_cents = tariff.minimum_cents(self.months) * self.shares
        short_cents = (tariff.minimum_cents_per_year or 0) / 12 * self.shares - owed - top_up
        annual_top_up = program.amount(size=years)
        program.require(
            top_up >= least_cents - owed, annual_top_up >= summing(self.year, years) @ short_cents
        )
        rate = self.bill.outlook.weight(HOME, "energy")[:1] * tariff.tax_factor
        program.pay(rate, cp.sum(top_up, keepdims=True) + cp.sum(annual_top_up))
