"""Bills a batch of homes step by step, and itemises their months."""

from collections import defaultdict
from functools import cached_property, partial
from typing import Any

import numpy as np

from smarthome.homes.tariffs import dates
from smarthome.homes.tariffs.reading import Reading
from smarthome.homes.tariffs.registers import (
    Demand,
    Flows,
    Minimum,
    NetMetering,
    RateRegister,
    Register,
    Settlement,
    Tiers,
    priced,
)
from smarthome.homes.tariffs.tariff import Tariff
from smarthome.schema import Array


class Meter:
    """Charges each step with the rise of the bill, so that the steps add up to the bills.

    `local_time` is the wall-clock time at each step's start, and the prices are those of
    `Tariff.prices`: each [steps, homes] or [steps, 1]. `day_ends` [steps] marks the last step of
    each period of `peak_cents_per_kw`.

    Without a `reading` these steps are all that is billed. A month that they cover in part has
    that share of its demand charges, tier limits and minimum charge, and the last step ends the
    billing year. With a `reading` they go on from it, as a window on a longer account.
    """

    def __init__(
        self,
        tariff: Tariff,
        local_time: Array,
        import_price: Array,
        export_price: Array,
        step_minutes: int,
        homes: int,
        day_ends: Array,
        reading: Reading | None = None,
        itemise: bool = False,
    ) -> None:
        self.tariff, self._local_time, self._step_minutes = tariff, local_time, step_minutes
        self._import_price, self._export_price, self._homes = import_price, export_price, homes
        self._start = self._opening() if reading is None else reading
        self._nothing = np.broadcast_to(0.0, homes)
        self._steps_done = 0
        self._log: dict[str, Array] | None = None
        if itemise:
            self._log = defaultdict(partial(np.zeros, (len(local_time), homes)))
        self._standing_cents = None
        if tariff.standing_cents_per_day or tariff.standing_cents_per_month:
            cents = tariff.standing_cents(self._days, dates.months(local_time))
            self._standing_cents = cents * tariff.tax_factor
        self._add_registers(day_ends)
        self._month_ends: set[int] = set()
        if tariff.has_monthly_totals:
            self._find_months()
            self._open_month(self._month[0])

    @cached_property
    def _days(self) -> Array:
        return dates.clock_minutes(self._local_time, self._step_minutes) / dates.DAY_MINUTES

    def _opening(self) -> Reading:
        blank, times = self.tariff.blank_reading(self._homes), self._local_time
        if not self.tariff.has_monthly_totals:
            return blank
        each_home = np.ones(self._homes, dtype=np.int64)
        return blank._replace(
            first_month=dates.months(times[0]) * each_home,
            month_shares=dates.month_shares(times, self._step_minutes) * each_home,
            last_minute=dates.minutes(times[-1]) * each_home,
        )

    def _add_registers(self, day_ends: Array) -> None:
        tariff, start, times = self.tariff, self._start, self._local_time
        self._settlement = self._demand = None
        self._rates: RateRegister | None = None
        if (minutes := tariff.settlement_minutes or 0) > self._step_minutes:
            self._settlement = Settlement(start, times[:, 0], self._step_minutes, minutes)
        if tariff.table is not None and (tariff.net_metering or tariff.has_tiers):
            rate = dates.look_up(tariff.table.in_force, times)
            kind = NetMetering if tariff.net_metering else Tiers
            self._rates = kind(start, tariff.table, tariff.tax_factor, rate)
            if tariff.net_metering:  # the register bills the rates; a series and the fee remain
                netted = self._rates.cents_per_kwh[rate, 0]
                self._import_price = self._import_price[: len(times)] - netted
                self._export_price = self._export_price[: len(times)] - netted
        if tariff.has_demand_charge:
            self._demand = Demand(start, tariff, times, self._step_minutes, day_ends)
        self._minimum = Minimum(start, tariff) if tariff.has_minimum else None
        parts = (self._settlement, self._rates, self._demand, self._minimum)
        self._registers: list[Register] = [part for part in parts if part]
        self._by_step = not (self._settlement or self._rates or self._minimum or tariff.sells_all)

    def _find_months(self) -> None:
        times = self._local_time
        after = times[-1:] + np.timedelta64(self._step_minutes, "m")
        month = dates.months(np.concatenate([times, after]))
        self._month = np.broadcast_to(month, (len(month), self._homes))
        self._account_ends = dates.minutes(times[-1]) >= self._start.last_minute
        self._month_ends = set(np.flatnonzero(np.diff(month, axis=0).any(axis=1)).tolist())
        if self._account_ends.any():
            self._month_ends.add(len(times) - 1)

    def _open_month(self, month: Array) -> None:
        share = self._start.billed_share(month)
        for register in self._registers:
            register.open_month(month, share)

    def charge(
        self, step: int, net_kwh: Array, solar_kwh: Array | None = None
    ) -> tuple[Array, Array]:
        """The cents that a step adds for energy and for demand, each [homes] and with tax.

        Call it once for each step, in order. Energy includes the standing charge and, at a
        month's end, any top-up to the minimum charge and any true-up. `solar_kwh` is the output
        that is already part of `net_kwh`, as a positive number; only buy_all_sell_all needs it.
        """
        log, flows = self._log, None
        if self._by_step:
            price = np.where(net_kwh > 0, self._import_price[step], self._export_price[step])
            energy = net_kwh * price
        else:
            net_kwh, flows = self._flows(step, net_kwh, solar_kwh)
            energy = flows.import_cents + flows.export_cents
        demand = self._demand.charge(step, net_kwh) if self._demand else self._nothing
        if self._standing_cents is not None:
            energy += self._standing_cents[step]
        if flows and self._minimum:
            self._minimum.count(energy + demand - flows.export_cents, flows.export_cents)
        if log is not None:
            self._steps_done = step + 1
            log["net_kwh"][step] = net_kwh
            if self._demand:
                log["demand_cents"][step] = demand
            for name, values in zip(Flows._fields, flows, strict=True) if flows else ():
                log[name][step] = values
        if step in self._month_ends:
            energy += self._close_month(step)
        return energy, demand

    def _flows(self, step: int, net_kwh: Array, solar_kwh: Array | None) -> tuple[Array, Flows]:
        """The net kWh at the import meter, and the step's energy lines."""
        prices = self._import_price[step], self._export_price[step]
        if self.tariff.sells_all:
            assert solar_kwh is not None, "buy_all_sell_all needs the solar output"
            net_kwh = net_kwh + solar_kwh
            flows = Flows(*map(np.add, priced(net_kwh, *prices), priced(-solar_kwh, *prices)))
        elif self._settlement:
            flows = self._settlement.charge(step, net_kwh, *prices)
        else:
            flows = priced(net_kwh, *prices)
        return net_kwh, self._rates.charge(step, flows) if self._rates else flows

    def _close_month(self, step: int) -> Array:
        """The top-up and the true-up, in the homes whose month ends with this step."""
        month, following = self._month[step : step + 2]
        last = self._account_ends & (step == len(self._local_time) - 1)
        year, next_year = (self._month[step : step + 2] - self.tariff.true_up_month) // 12
        closing, year_ends = (month != following) | last, (year != next_year) | last
        top_up = self._minimum.top_up(closing, year_ends) if self._minimum else self._nothing
        true_up = self._nothing
        if isinstance(self._rates, NetMetering):
            surplus_kwh = self._rates.roll_over(closing, year_ends, month, following)
            true_up = -surplus_kwh * self.tariff.true_up_cents_per_kwh
        for register in self._registers:
            register.close_month(closing)
        self._open_month(following)
        if self._log is not None:
            self._log["minimum_cents"][step] = top_up
            self._log["true_up_cents"][step] = true_up
        return top_up + true_up

    @property
    def reading(self) -> Reading:
        kept = {name: getattr(part, name) for part in self._registers for name in part.KEEPS}
        return self._start._replace(**kept) if kept else self._start

    def peak_room_kw(self, step: int) -> Array:
        """The net import that can be held from this step on without raising a demand charge."""
        assert self._demand is not None
        return self._demand.room_kw(min(step, len(self._local_time) - 1))

    def bills(self, home: int = 0) -> dict[str, list[Any]]:
        """One home's calendar months so far, as columns. Each charge is before tax.

        `month` is text such as 2024-07, and `peak_kw` is the highest import of a step.
        """
        assert self._log is not None, "only a Meter with itemise=True keeps its bills"

        def own(values: Array) -> Array:
            return values[: self._steps_done, home if values.shape[1] > 1 else 0]

        log: dict[str, Array] = defaultdict(partial(np.zeros, self._steps_done))
        log.update({name: own(values) for name, values in self._log.items()})
        if self._by_step:
            prices = own(self._import_price), own(self._export_price)
            log.update(priced(log["net_kwh"], *prices)._asdict())
        if self._standing_cents is not None:
            log["standing_cents"] = own(self._standing_cents)
        log["days"] = own(self._days)
        month = dates.months(own(self._local_time))
        return _by_month(log, month, self._step_minutes / 60, self.tariff.tax_factor)


def _by_month(
    log: dict[str, Array], month: Array, step_hours: float, tax_factor: float
) -> dict[str, list[Any]]:
    months, first_steps = np.unique(month, return_index=True)

    def total(name: str) -> Array:
        return np.add.reduceat(log[name], first_steps) + 0.0  # which turns -0.0 into 0.0

    taxed = {"energy_cents": total("import_cents")}
    taxed |= {name: total(name) for name in ("demand_cents", "standing_cents", "minimum_cents")}
    charged, exports = sum(taxed.values()), total("export_cents") + total("true_up_cents")
    before_tax = {name: cents / tax_factor for name, cents in taxed.items()}
    columns = {
        "month": months.astype("datetime64[M]").astype(str),
        "days": total("days").round(9),
        "import_kwh": total("import_kwh"),
        "export_kwh": total("export_kwh"),
        "peak_kw": np.maximum.reduceat(log["net_kwh"], first_steps).clip(0) / step_hours,
        "energy_cents": before_tax.pop("energy_cents"),
        "export_cents": exports,
        **before_tax,
        "tax_cents": charged - charged / tax_factor,
        "total_cents": charged + exports,
    }
    return {name: np.asarray(values).tolist() for name, values in columns.items()}


def typical_reading(
    tariff: Tariff,
    first_local_time: Array,
    daily_kwh: Array,
    peak_kw: Array,
    unnetted_shares: Array | float = 1.0,
) -> Reading:
    """A reading for windows that start in mid-month; each argument is [homes].

    The month so far has had a net import of `daily_kwh` a day, evenly over time, and every monthly
    demand charge stands at `peak_kw`. That holds on the month's first day too: a peak that the
    month is going to reach anyway is not worth avoiding. `peak_cents_per_kw` starts from 0.
    Net metering has left `unnetted_shares` [rates, homes] of each rate's kWh; below 0 is credit.
    """
    month = dates.months(first_local_time)
    days = (first_local_time - dates.month_start(month)) / np.timedelta64(1, "D")
    kwh = days * daily_kwh
    reading = tariff.blank_reading(len(month))
    monthly = np.arange(len(reading.peaks_kw))[:, None] < len(tariff.demand_charges or ())
    reading = reading._replace(peaks_kw=monthly * np.maximum(peak_kw, 0.0))
    cents = tariff.standing_cents(days, month)
    if tariff.table is not None:
        by_rate = tariff.table.time_shares[:, month % 12] * kwh * unnetted_shares
        cents = cents + tariff.table.cents_per_kwh @ np.maximum(by_rate, 0.0)
        if tariff.net_metering:
            reading = reading._replace(netted_kwh=by_rate, month_kwh=by_rate.clip(min=0).sum(0))
        elif tariff.has_tiers:
            imported, exported = np.maximum([kwh, -kwh], 0.0)
            reading = reading._replace(month_kwh=imported, month_export_kwh=exported)
    if tariff.has_minimum:  # the window does not make up for the days before it
        least = tariff.minimum_cents(month) + (tariff.minimum_cents_per_year or 0) / 12
        reading = reading._replace(
            month_cents=np.maximum(cents, least * days / dates.days_in(month))
        )
    return reading
