"""The running totals behind each part of a bill.

A register's attributes named in `KEEPS` are its share of the `Reading`. They are replaced and
never written into, so a reading stays as it was taken. All cents include tax unless they say so.
"""

from typing import ClassVar, NamedTuple

import numpy as np

from smarthome.homes.tariffs import dates
from smarthome.homes.tariffs.rates import DemandCharge, RateTable
from smarthome.homes.tariffs.reading import Reading
from smarthome.homes.tariffs.tariff import Tariff
from smarthome.schema import Array

UNCHARGED_KW = 100.0  # the room outside every demand charge's hours; more than a house can draw


class Flows(NamedTuple):
    """What a step adds to the bill's energy lines."""

    import_kwh: Array
    export_kwh: Array
    import_cents: Array
    export_cents: Array  # negative when exports earn


def priced(net_kwh: Array, import_price: Array, export_price: Array) -> Flows:
    import_kwh = np.maximum(net_kwh, 0.0)
    export_kwh = import_kwh - net_kwh
    return Flows(import_kwh, export_kwh, import_kwh * import_price, -export_kwh * export_price)


class Register:
    KEEPS: ClassVar[tuple[str, ...]]

    def __init__(self, reading: Reading) -> None:
        for name in self.KEEPS:
            setattr(self, name, getattr(reading, name))

    def open_month(self, month: Array, share: Array) -> None:
        """Take each home's present month, and how much of it is billed."""

    def close_month(self, closing: Array) -> None:
        """Start afresh in the homes whose month has ended."""


class Settlement(Register):
    """An interval's net energy at its mean price. Each step revises the interval's bill so far."""

    KEEPS = ("interval_kwh", "interval_steps", "interval_prices")
    interval_kwh: Array
    interval_steps: Array
    interval_prices: Array

    def __init__(self, reading: Reading, times: Array, step_minutes: int, minutes: int) -> None:
        super().__init__(reading)
        self.ends = dates.ends_interval(times, step_minutes, minutes)
        self.nothing = np.zeros_like(self.interval_kwh)
        self.billed = priced(self.interval_kwh, *self.interval_prices)
        self.unbilled = Flows(*[self.nothing] * 4)

    def charge(self, step: int, net_kwh: Array, import_price: Array, export_price: Array) -> Flows:
        before, prices = self.billed, np.array((import_price, export_price))
        self.interval_steps = steps = self.interval_steps + 1
        self.interval_prices = self.interval_prices + (prices - self.interval_prices) / steps
        self.interval_kwh = self.interval_kwh + net_kwh
        self.billed = now = priced(self.interval_kwh, *self.interval_prices)
        if self.ends[step]:
            self.interval_kwh = self.interval_steps = self.nothing
            self.billed = self.unbilled
        return Flows(*map(np.subtract, now, before))


class RateRegister(Register):
    def __init__(self, reading: Reading, table: RateTable, tax_factor: float, rate: Array) -> None:
        super().__init__(reading)
        self.table, self.rate = table, rate
        self.cents_per_kwh = table.cents_per_kwh[:, None] * tax_factor
        self.rise_cents = table.rise_cents * tax_factor
        self.homes = np.arange(len(reading.month_kwh))

    def open_month(self, month: Array, share: Array) -> None:
        self.limits_kwh = self.table.limits_kwh(dates.days_in(month), share)

    def charge(self, step: int, flows: Flows) -> Flows:
        raise NotImplementedError


class Tiers(RateRegister):
    """Each kWh is in the tier that the month's imports, or its exports, have reached by then."""

    KEEPS = ("month_kwh", "month_export_kwh")
    month_kwh: Array
    month_export_kwh: Array

    def charge(self, step: int, flows: Flows) -> Flows:
        rate = self.rate[step]
        limits = self.limits_kwh[:, rate, self.homes]
        imported, exported = self.month_kwh, self.month_export_kwh
        self.month_kwh = imported + flows.import_kwh
        self.month_export_kwh = exported + flows.export_kwh
        dearer = _rise(self.rise_cents[:, rate], limits, imported, self.month_kwh)
        paid = _rise(self.table.export_rise_cents[:, rate], limits, exported, self.month_export_kwh)
        return Flows(*flows[:2], flows.import_cents + dearer, flows.export_cents - paid)

    def close_month(self, closing: Array) -> None:
        self.month_kwh = self.month_kwh * ~closing
        self.month_export_kwh = self.month_export_kwh * ~closing


def _rise(rise_cents: Array, limits: Array, before: Array, after: Array) -> Array:
    """What the stretch from `before` to `after` costs, where each limit adds its rise."""
    return (rise_cents * (np.maximum(after, limits) - np.maximum(before, limits))).sum(axis=0)


class NetMetering(RateRegister):
    """Each rate bills its month's net import, less its credit. The tiers apply to the sum of what
    the rates bill, and every rate's kWh are spread over them in the same proportions."""

    KEEPS = ("netted_kwh", "unpaid_kwh", "month_kwh")
    netted_kwh: Array
    unpaid_kwh: Array
    month_kwh: Array

    def open_month(self, month: Array, share: Array) -> None:
        super().open_month(month, share)
        self.billed_cents = self._bill()

    def _bill(self) -> Array:
        billed_kwh = np.maximum(self.netted_kwh, 0.0)
        self.month_kwh = total = billed_kwh.sum(axis=0)
        cents_per_kwh = self.cents_per_kwh
        if len(self.rise_cents):
            above = np.maximum(total - self.limits_kwh, 0.0) / np.maximum(total, 1e-300)
            cents_per_kwh = cents_per_kwh + (self.rise_cents[..., None] * above).sum(axis=0)
        return (billed_kwh * cents_per_kwh).sum(axis=0)

    def charge(self, step: int, flows: Flows) -> Flows:
        self.netted_kwh = self.netted_kwh.copy()
        self.netted_kwh[self.rate[step], self.homes] += flows.import_kwh - flows.export_kwh
        before, self.billed_cents = self.billed_cents, self._bill()
        cents = flows.import_cents + flows.export_cents + (self.billed_cents - before)
        return Flows(*flows[:2], cents, np.zeros(len(cents)))

    def roll_over(self, closing: Array, year_ends: Array, month: Array, following: Array) -> Array:
        """Carry the credit into the following month. Returns the kWh that a true-up pays for.

        Those are the net surplus over all rates: a running total that no month takes below 0.
        """
        credit_kwh = np.maximum(-self.netted_kwh, 0.0)
        surplus_kwh = np.maximum(-self.netted_kwh.sum(axis=0) - self.unpaid_kwh, 0.0)
        unpaid_kwh = (credit_kwh.sum(axis=0) - surplus_kwh) * ~year_ends
        self.unpaid_kwh = np.where(closing, unpaid_kwh, self.unpaid_kwh)
        self.netted_kwh = self.netted_kwh * ~closing
        for home in np.flatnonzero(closing & ~year_ends & credit_kwh.any(axis=0)):
            heirs = self.table.heirs(month[home], following[home])
            np.subtract.at(self.netted_kwh[:, home], heirs, credit_kwh[:, home])
        return surplus_kwh * year_ends


class Demand(Register):
    """A row for each monthly charge, and a last one for `peak_cents_per_kw`."""

    KEEPS = ("peaks_kw", "averaging_kwh")
    peaks_kw: Array
    averaging_kwh: Array

    def __init__(
        self, reading: Reading, tariff: Tariff, local_time: Array, step_minutes: int, days: Array
    ) -> None:
        super().__init__(reading)
        charges = list(tariff.demand_charges or ())
        self.monthly = np.arange(len(self.peaks_kw))[:, None] < len(charges)
        self.day_ends = set(np.flatnonzero(days).tolist()) if tariff.peak_cents_per_kw else set()
        self.counts = None  # whether a step ends an interval in a window: [steps, charges, homes]
        if tariff.peak_cents_per_kw:
            charges.append(DemandCharge(cents_per_kw=tariff.peak_cents_per_kw))
        minutes = np.array([[c.averaging_steps(step_minutes) * step_minutes] for c in charges])
        self.hours, self.averages = minutes / 60, bool((minutes > step_minutes).any())
        if self.averages or any(charge.when for charge in charges):
            self.goes_on = ~dates.ends_interval(local_time[:, None, :1], step_minutes, minutes)
            self.in_window = np.stack([dates.look_up(c.times, local_time) for c in charges], axis=1)
            self.counts = self.in_window & ~self.goes_on
            self.hours_left = (minutes - dates.minutes(local_time[:, None, :1]) % minutes) / 60
        shape = (1 + max(len(charge.tiers) for charge in charges), len(charges), 1)
        self.above_kw, self.whole_rise_cents = np.zeros(shape), np.zeros(shape)
        for row, charge in enumerate(charges):
            tiers, cents = slice(1 + len(charge.tiers)), charge.tier_cents_per_kw
            self.above_kw[tiers, row, 0] = charge.above_kw
            self.whole_rise_cents[tiers, row, 0] = np.diff(cents, prepend=0) * tariff.tax_factor
        self.rise_cents = self.whole_rise_cents
        self.nothing = np.broadcast_to(0.0, self.peaks_kw.shape[1])

    def open_month(self, month: Array, share: Array) -> None:
        self.rise_cents = self.whole_rise_cents * np.where(self.monthly, share, 1.0)

    def room_kw(self, step: int) -> Array:
        if self.counts is None:
            return self.peaks_kw.min(axis=0)
        room_kw = (self.peaks_kw * self.hours - self.averaging_kwh) / self.hours_left[step]
        return np.where(self.in_window[step], room_kw, UNCHARGED_KW).min(axis=0)

    def charge(self, step: int, net_kwh: Array) -> Array:
        if self.averages:
            net_kwh = self.averaging_kwh + net_kwh
            self.averaging_kwh = net_kwh * self.goes_on[step]
        kw, before, cents = net_kwh / self.hours, self.peaks_kw, self.nothing
        if self.counts is not None:
            kw *= self.counts[step]
        if np.count_nonzero(kw > before):
            self.peaks_kw = np.maximum(before, kw)
            cents = _rise(self.rise_cents, self.above_kw, before, self.peaks_kw).sum(axis=0)
        if step in self.day_ends:
            self.peaks_kw = self.peaks_kw * self.monthly
        return cents

    def close_month(self, closing: Array) -> None:
        self.peaks_kw = self.peaks_kw * ~(self.monthly & closing)


class Minimum(Register):
    """Tops up a month's bill, and a year's. One that is in credit counts as 0 and keeps the
    credit, as in NREL's System Advisor Model. Its totals are before tax."""

    KEEPS = ("month_cents", "year_shortfall_cents")
    month_cents: Array
    year_shortfall_cents: Array

    def __init__(self, reading: Reading, tariff: Tariff) -> None:
        super().__init__(reading)
        self.tariff = tariff

    def open_month(self, month: Array, share: Array) -> None:
        self.least_cents = self.tariff.minimum_cents(month) * share
        self.annual_part_cents = (self.tariff.minimum_cents_per_year or 0) / 12 * share

    def count(self, charged_cents: Array, export_cents: Array) -> None:
        self.month_cents = self.month_cents + charged_cents / self.tariff.tax_factor
        if not self.tariff.sells_all:  # whose sales are on an account of their own
            self.month_cents += export_cents

    def top_up(self, closing: Array, year_ends: Array) -> Array:
        owed = np.maximum(self.month_cents, 0.0)
        paid = np.maximum(owed, self.least_cents)
        shortfall = self.year_shortfall_cents + (self.annual_part_cents - paid) * closing
        self.year_shortfall_cents = shortfall * ~year_ends
        cents = (paid - owed) * closing + np.maximum(shortfall, 0.0) * year_ends
        return cents * self.tariff.tax_factor

    def close_month(self, closing: Array) -> None:
        self.month_cents = self.month_cents * ~closing
