"""What a meter remembers."""

from typing import NamedTuple

import numpy as np

from smarthome.schema import Array


class Reading(NamedTuple):
    """All of the past that later charges depend on, as the next step finds it.

    Every array has homes last and is never changed. What a tariff does not use stays 0.
    """

    peaks_kw: Array  # [charges, homes]: `demand_charges` in order, then `peak_cents_per_kw` if set
    averaging_kwh: Array  # [charges, homes]: net import in each one's unfinished interval
    month_kwh: Array  # the imports that count towards this month's tiers
    month_export_kwh: Array
    netted_kwh: Array  # [rates, homes]: under net metering, this month's net less older credit
    unpaid_kwh: Array  # the part of that older credit which is not a net surplus
    interval_kwh: Array  # net import in the unfinished settlement interval
    interval_steps: Array
    interval_prices: Array  # [2, homes]: its mean import and export prices so far
    month_cents: Array  # what counts towards this month's minimum charge
    year_shortfall_cents: Array  # the annual minimum so far, less the bills that count towards it
    first_month: Array  # of the span that is billed, counted from January 1970
    month_shares: Array  # [months, homes]: how much of each month from then is billed
    last_minute: Array  # when that span's last step starts, in minutes from 1970

    @classmethod
    def blank(cls, charges: int, rates: int, homes: int) -> "Reading":
        """Nothing used yet, on an account that has no end and so bills whole months."""
        zeros, by_charge = np.zeros(homes), np.zeros((charges, homes))
        return cls(
            peaks_kw=by_charge,
            averaging_kwh=by_charge,
            month_kwh=zeros,
            month_export_kwh=zeros,
            netted_kwh=np.zeros((rates, homes)),
            unpaid_kwh=zeros,
            interval_kwh=zeros,
            interval_steps=zeros,
            interval_prices=np.zeros((2, homes)),
            month_cents=zeros,
            year_shortfall_cents=zeros,
            first_month=np.zeros(homes, dtype=np.int64),
            month_shares=np.ones((0, homes)),
            last_minute=np.full(homes, np.iinfo(np.int64).max),
        )

    @property
    def peak_kw(self) -> Array:
        """The highest of the peaks that are being charged for."""
        return self.peaks_kw.max(axis=0, initial=0.0)

    @property
    def credit_kwh(self) -> Array:
        """[rates, homes]: exports that net metering has not yet set against imports."""
        return np.maximum(-self.netted_kwh, 0)

    def billed_share(self, month: Array | int) -> Array:
        """How much of a month is billed, for each home. Outside the span, all of it."""
        index = np.arange(len(self.month_shares))[:, None] == month - self.first_month
        return np.where(index.any(axis=0), (self.month_shares * index).sum(axis=0), 1.0)
