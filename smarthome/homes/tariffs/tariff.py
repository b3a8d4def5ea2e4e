"""How energy turns into money and rewards."""

import os
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Le, MaxLen

from smarthome.errors import SmarthomeError
from smarthome.homes.tariffs import dates, terms
from smarthome.homes.tariffs.rates import (
    MOST_DEMAND_CHARGES,
    MOST_RATES,
    DemandCharge,
    EnergyRate,
    IntervalMinutes,
    Month,
    RateTable,
)
from smarthome.homes.tariffs.reading import Reading
from smarthome.homes.tariffs.terms import DemandTerm, TierTerm
from smarthome.homes.tariffs.urdb import read_record
from smarthome.schema import Array, NonNegative, Positive, Settings, Share

MOST_KNOWN_PRICE_HOURS = 24 * 31
# A key given beside `file` replaces all that the record says for its group.
RECORD_GROUPS = (
    ("currency",),
    ("rates",),
    ("demand_charges",),
    ("metering",),
    ("settlement_minutes",),
    ("standing_cents_per_day", "standing_cents_per_month"),
    ("minimum_cents_per_day", "minimum_cents_per_month", "minimum_cents_per_year"),
)


@dataclass(frozen=True, kw_only=True)
class RecordOrigin(Settings):
    """Which keys were filled from which file, so that a saved config need not read it again and
    another file can take its place. A key whose checksum has changed is the user's."""

    read_from: str | None
    checksums: dict[str, int] = field(hash=False)


@dataclass(frozen=True, kw_only=True)
class Tariff(Settings):
    """`billing` says what the `energy` objective is.

    flat: each appliance pays `penalty_per_kwh`, whatever the price.
    appliance: each appliance pays the import price for what it draws, and earns it on delivery.
    net: the home pays one bill for what crosses its meter.

    `metering` says what becomes of exports.

    net_billing, or None: they are paid for at the export price, step by step.
    net_metering: within each rate they cancel the month's imports, and the rest rolls over.
    buy_all_sell_all: all solar output is sold, and all that the home uses is bought.

    The keys that a record can fill are None until it or the user does.
    """

    billing: Literal["flat", "appliance", "net"] = "net"
    penalty_per_kwh: NonNegative = 1.0
    file: str | None = None  # a record of the Utility Rate Database
    currency: Annotated[str, MaxLen(20)] | None = None  # a label; a cent is a hundredth of it
    rates: Annotated[tuple[EnergyRate, ...], MaxLen(MOST_RATES)] | None = None
    import_fee_cents_per_kwh: NonNegative = 0.0  # network charges and levies, on top of the price
    export_share: Share = 0.0  # of the price
    export_cents_per_kwh: NonNegative = 0.0  # on top of that share
    metering: Literal["net_billing", "net_metering", "buy_all_sell_all"] | None = None
    settlement_minutes: IntervalMinutes | None = None  # None: a step
    true_up_month: Month = 12  # the billing year ends with it
    true_up_cents_per_kwh: NonNegative = 0.0  # for net metering's surplus then
    demand_charges: Annotated[tuple[DemandCharge, ...], MaxLen(MOST_DEMAND_CHARGES)] | None = None
    peak_cents_per_kw: NonNegative = 0.0  # on the highest import of a day or an episode
    standing_cents_per_day: NonNegative | None = None
    standing_cents_per_month: NonNegative | None = None
    minimum_cents_per_day: NonNegative | None = None
    minimum_cents_per_month: NonNegative | None = None
    minimum_cents_per_year: NonNegative | None = None
    tax_share: Share = 0.0  # on every charge, but not on what exports are paid
    limit_kw: Positive | None = None
    export_limit_kw: NonNegative | None = None
    curtail: bool = True
    known_price_hours: Annotated[float, Ge(0), Le(MOST_KNOWN_PRICE_HOURS)] | None = None
    origin: RecordOrigin | None = None

    def __post_init__(self) -> None:
        self._fill_from_record()
        _ = self.table  # refuses holes, and rates that never apply
        if self.net_metering:
            self._check_net_metering()
        elif self.true_up_cents_per_kwh:
            raise SmarthomeError("true_up_cents_per_kwh needs metering=net_metering")
        if self.sells_all and self.settlement_minutes:
            raise SmarthomeError("buy_all_sell_all nets nothing, so it has no settlement_minutes")

    def _fill_from_record(self) -> None:
        path = self.file and _absolute(self.file)
        keys = {key: getattr(self, key) for group in RECORD_GROUPS for key in group}
        old = self.origin.checksums if self.origin else {}
        record = {key: value for key, value in keys.items() if old.get(key) == _checksum(value)}
        keys |= dict.fromkeys(record)  # which leaves the user's own
        if path != (self.origin and self.origin.read_from):
            record = read_record(Path(path)) if path else {}
        free = [group for group in RECORD_GROUPS if all(keys[key] is None for key in group)]
        taken = {key: record[key] for group in free for key in group if key in record}
        checksums = {key: _checksum(value) for key, value in taken.items()}
        origin = RecordOrigin(read_from=path, checksums=checksums) if path or self.origin else None
        for key, value in (keys | taken | {"file": path, "origin": origin}).items():
            object.__setattr__(self, key, value)

    def _check_net_metering(self) -> None:
        if not self.rates:
            raise SmarthomeError(
                "net_metering needs rates; to credit exports at a price series, set export_share=1"
            )
        for key in ("export_share", "export_cents_per_kwh"):
            if getattr(self, key):
                raise SmarthomeError(_no_export_price(key))

    def check(self, step_minutes: int) -> None:
        """Refuse times that the steps cannot follow."""
        charges = self.demand_charges or ()
        for windows in [rate.when for rate in self.rates or ()] + [c.when for c in charges]:
            for window in windows:
                window.check(step_minutes, "steps")
        intervals = [("settlement_minutes", self.settlement_minutes or step_minutes)]
        intervals += [
            ("averaging_minutes", max(c.averaging_minutes or 0, step_minutes)) for c in charges
        ]
        for key, minutes in intervals:
            if minutes % step_minutes:
                raise SmarthomeError(
                    f"the tariff's {key}={minutes} is not a multiple of the "
                    f"{step_minutes}-minute step"
                )

    @cached_property
    def table(self) -> RateTable | None:
        return RateTable(self.rates) if self.rates else None

    @property
    def tax_factor(self) -> float:
        return 1 + self.tax_share

    @property
    def net_metering(self) -> bool:
        return self.metering == "net_metering"

    @property
    def sells_all(self) -> bool:
        return self.metering == "buy_all_sell_all"

    @property
    def has_rates(self) -> bool:
        """Whether it prices energy without a price series."""
        return bool(self.rates)

    @property
    def has_tiers(self) -> bool:
        return self.table is not None and self.table.tiered

    @property
    def has_demand_charge(self) -> bool:
        return bool(self.demand_charges or self.peak_cents_per_kw)

    @property
    def has_minimum(self) -> bool:
        return any(getattr(self, key) for key in RECORD_GROUPS[-1])

    @property
    def has_monthly_totals(self) -> bool:
        """Whether a step's charge depends on what went before it in the month."""
        return bool(self.demand_charges) or self.has_tiers or self.net_metering or self.has_minimum

    @cached_property
    def needs_calendar(self) -> bool:
        """Whether the bill depends on the month or the weekday."""
        if self.has_monthly_totals or self.standing_cents_per_month:
            return True
        table = self.table
        return table is not None and bool((table.in_force != table.in_force[0, 0]).any())

    @property
    def is_linear(self) -> bool:
        """Whether each step costs its net kWh at one price, either way, plus a constant.

        An export price series, which the tariff does not know of, also makes the prices differ.
        """
        linked = self.has_monthly_totals or self.has_demand_charge or self.settlement_minutes
        sold = {self.export_cents_per_kwh + r.export_cents_per_kwh for r in self.rates or ()}
        one_price = (sold or {self.export_cents_per_kwh}) == {self.import_fee_cents_per_kwh}
        one_price = one_price and self.export_share == 1 and not self.tax_share
        return one_price and not linked and not self.sells_all

    def prices(
        self, local_time: Array, price: Array | None = None, export_price: Array | None = None
    ) -> tuple[Array, Array]:
        """The first tier's import and export prices in cents/kWh, in the arguments' joint shape.

        import = (price + rate + import fee) × (1 + tax)
        export = export_share × (price + rate) + export_price + the stated export cents

        Under net metering an export cancels an import, so it is worth (price + rate) × (1 + tax).
        That holds as long as the credit is used before the true-up.
        """
        given = [series for series in (local_time, price, export_price) if series is not None]
        energy = np.zeros(np.broadcast_shapes(*map(np.shape, given)))
        sold: Array | float = self.export_cents_per_kwh
        if price is not None:
            energy += price
        if self.table is not None:
            rate = dates.look_up(self.table.in_force, local_time)
            energy += self.table.cents_per_kwh[rate]
            sold = sold + self.table.export_cents_per_kwh[rate]
        bought = (energy + self.import_fee_cents_per_kwh) * self.tax_factor
        if self.net_metering:
            if export_price is not None:
                raise SmarthomeError(_no_export_price("an export price series"))
            return bought, energy * self.tax_factor
        if export_price is not None:
            sold = sold + export_price
        return bought, energy * self.export_share + sold

    def export_worth(
        self, local_time: Array, price: Array, reading: Reading, home: int | Array
    ) -> Array:
        """What a planner can count on for one more kWh exported, given its `price` in `prices`.

        Net metering sets it only against imports at the same rate. Once the month has none left,
        it is credit, which may never be used and is sure of the true-up's price alone.
        """
        if self.table is None or not self.net_metering:
            return price
        cancels = reading.netted_kwh[dates.look_up(self.table.in_force, local_time), home] > 0
        return np.where(cancels, price, np.minimum(price, self.true_up_cents_per_kwh))

    def standing_cents(self, days: Array, month: Array) -> Array:
        """The standing charge for so many days of a month, before tax."""
        monthly = (self.standing_cents_per_month or 0) / dates.days_in(month)
        return days * ((self.standing_cents_per_day or 0) + monthly)

    def minimum_cents(self, month: Array) -> Array:
        """The least that a whole month costs, before tax."""
        daily = (self.minimum_cents_per_day or 0) * dates.days_in(month)
        return daily + (self.minimum_cents_per_month or 0)

    def blank_reading(self, homes: int) -> Reading:
        charges = len(self.demand_charges or ()) + bool(self.peak_cents_per_kw)
        return Reading.blank(charges, len(self.rates or ()), homes)

    def demand_terms(
        self, local_time: Array, day_ends: Array, reading: Reading, home: int, step_minutes: int
    ) -> list[DemandTerm]:
        """A term for each charge and billing period that one home's [steps] touch.

        `reading` is the meter's before the first of them.
        """
        found: list[DemandTerm] = []
        for row, charge in enumerate(self.demand_charges or ()):
            found += terms.monthly_demand_terms(
                charge, row, self.tax_factor, local_time, step_minutes, reading, home
            )
        if cents_per_kw := self.peak_cents_per_kw * self.tax_factor:
            reached_kw = float(reading.peaks_kw[-1, home])
            found += terms.daily_demand_terms(cents_per_kw, day_ends, reached_kw)
        return found

    def tier_terms(self, local_time: Array, reading: Reading, home: int) -> list[TierTerm]:
        """A term for each month that one home's [steps] touch; none if imports have no tiers."""
        if self.table is None or not self.table.rise_cents.any():
            return []
        return [*terms.monthly_tier_terms(self.table, self.tax_factor, local_time, reading, home)]


def _absolute(file: str) -> str:
    path = Path(file).expanduser() if file.startswith("~/") else Path(file)  # ~a.json is a name
    return os.path.normpath(path.absolute())


def _checksum(value: object) -> int:
    return zlib.crc32(repr(value).encode())


def _no_export_price(what: str) -> str:
    return (
        f"net metering credits exports in kWh, so {what} has no meaning; to be paid for exports "
        "instead, set env.tariff.metering=net_billing"
    )
