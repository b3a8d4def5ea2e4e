"""A home's tariff, limit and contracts over the coming steps, as hinges on the appliances' load."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from smarthome.agents.planning.decomposition.grid import ComingGrid
from smarthome.agents.planning.decomposition.hinges import (
    EARLIER_IS_BETTER,
    HIGHEST,
    ONCE,
    SLACK_KWH,
    Hinges,
)
from smarthome.agents.planning.decomposition.rows import (
    UNIFORM_WIDTH,
    Counted,
    Hinge,
    deviation,
    floor_kwh,
    is_shared,
    passive_kwh,
)
from smarthome.agents.planning.settings import has_lone_store
from smarthome.homes.appliances.base import LOCAL_MINUTE
from smarthome.homes.clock import steps_left
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE
from smarthome.homes.home import HOME, Home
from smarthome.homes.tariffs import dates
from smarthome.homes.tariffs.reading import Reading
from smarthome.homes.tariffs.terms import DemandTerm
from smarthome.schema import Array

FAR_KWH = 1e4
DOUBT = 0.15  # of a peak's price, for a step far above the peak so far
NEVER_MINUTE = np.iinfo(np.int64).max
WALL_CENTS_PER_KWH = 1e6


def energy_hinges(
    home: Home, signals: Mapping[str, Array], bought: Array, sold: Array
) -> tuple[Array, list[Hinge]]:
    """The slope and hinges of a net bill at these weighted prices. The first is at no import."""
    if "export_room_kw" not in signals or home.tariff.sells_all:
        return sold, [Hinge(0.0, bought - sold, "bill")]
    hours = home.clock.step_hours
    room_kwh = np.minimum(signals["export_room_kw"] * hours, FAR_KWH)
    earned, loss = sold * (room_kwh > 0), np.minimum(sold, 0.0)
    all_curtailed_kwh = -room_kwh - signals.get("solar_kw", 0.0) * hours
    capped = room_kwh < FAR_KWH
    return np.where(capped, loss, sold), [
        Hinge(0.0, bought - earned, "bill"),
        Hinge(-room_kwh, earned * capped),
        Hinge(all_curtailed_kwh, -loss * capped),
    ]


@dataclass(frozen=True, kw_only=True, eq=False)
class ComingBill:
    """For one home of a batch. Signals are [scenarios, steps], the mean forecast first."""

    home: Home
    steps: range
    signals: Mapping[str, Array]
    weights: Array  # [steps, channels]
    meter: Reading | None
    index: int  # of the home, in the meter's arrays
    metered_kwh: float  # in the running contract
    expected_kwh: Array | float  # [steps]: a guess at the appliances' load, for the month's tier
    sharers: int  # the homes whose mean load is billed
    grid: ComingGrid | None
    _passive: dict[Counted, Array | float] = field(default_factory=dict)
    _margins: dict[Counted, Array | float] = field(default_factory=dict)

    @cached_property
    def surcharge(self) -> Array | float:
        """Cents/kWh of the tier in which each month is expected to end, over the first tier's."""
        tariff, surcharge = self.home.tariff, np.zeros(len(self.steps))
        if not tariff.has_tiers:
            return 0.0
        net_kwh = np.zeros(len(self.steps)) + self.expected_kwh
        net_kwh += np.atleast_2d(self.passive_kwh("bill"))[0]
        net_kwh /= self.sharers
        counted_kwh = net_kwh if tariff.net_metering else net_kwh.clip(min=0)
        for term in tariff.tier_terms(self._times, self.reading, self.index):
            before, after = self._hours_of_month(term.steps)
            per_hour = (term.used_kwh + counted_kwh.sum()) / (before + self._hours)
            coming_kwh = counted_kwh[term.steps].sum() + per_hour * after
            doubt_kwh = 0.1 * abs(coming_kwh) + SLACK_KWH
            passed = (1 + np.tanh((term.used_kwh + coming_kwh - term.above_kwh) / doubt_kwh)) / 2
            rises = np.diff(term.surcharge_cents_per_kwh, axis=0, prepend=0)
            surcharge += term.steps * (passed * rises).sum(0)
        return surcharge

    @cached_property
    def prices(self) -> tuple[Array, Array]:
        """Of one more kWh imported or exported, unweighted."""
        bought, sold = self.signals[IMPORT_PRICE], self.signals[EXPORT_PRICE]
        if (interval := self._settlement_interval) is not None:
            past_steps = self.reading.interval_steps[self.index]
            past = self.reading.interval_prices[:, self.index]
            bought, sold = (
                _interval_means(price, interval, past_steps, before)
                for price, before in zip((bought, sold), past, strict=True)
            )
        if (tariff := self.home.tariff).net_metering:
            sold = tariff.export_worth(self._times, sold + self.surcharge, self.reading, self.index)
        return bought + self.surcharge, sold

    @cached_property
    def rows(self) -> tuple[Array | float, list[Hinge]]:
        """Those of energy come first, and those of the grid last."""
        slope, rows = self._energy()
        if (limit_kw := self.home.tariff.limit_kw) is not None:
            hours = self.home.clock.step_hours
            allowed_kwh = np.maximum(limit_kw * hours, self.passive_kwh("own"))
            rows.append(Hinge(allowed_kwh, WALL_CENTS_PER_KWH, cautious=True))
        demand = list(self._demand())
        rows += [*demand, *self._doubt(demand), *self._contracts()]
        for h, row in enumerate(rows if self.sharers > 1 else ()):
            if row.counts == "bill":  # whose meter reads the mean of the homes
                rows[h] = row._replace(allowed_kwh=self.sharers * row.allowed_kwh)
        return (slope + self.grid.slope, rows + self.grid.rows) if self.grid else (slope, rows)

    @property
    def first_grid_row(self) -> int:
        return len(self.rows[1]) - len(self.grid.rows if self.grid else ())

    def hinges(self, usual_price: float) -> Hinges:
        slope, rows = self.rows
        scenarios, steps = max(map(len, self.signals.values())), len(self.steps)
        slopes, (corner, rise) = (
            np.empty((scenarios, steps)),
            np.empty((2, scenarios, len(rows), steps)),
        )
        slopes[:] = slope
        blur, group = np.zeros((len(rows), steps)), np.empty((len(rows), steps), np.int64)
        for h, row in enumerate(rows):
            corner[:, h] = row.allowed_kwh - self.passive_kwh(row.counts)
            if row.cautious:
                corner[0, h] -= self.margin_kwh(row.counts)
            if is_shared(self.home, row.counts) and self.home.tariff.export_limit_kw is not None:
                corner[:, h] = np.maximum(corner[:, h], floor_kwh(self.home, self.signals))
            rise[:, h], group[h] = row.rise, np.arange(steps) if row.group is None else row.group
            blur[h] = row.blur_kwh
        if self.home.tariff.billing == "net" and has_lone_store(self.home):
            # Of equal prices it takes the last, when more is known.
            later = 2 * EARLIER_IS_BETTER * usual_price * np.arange(steps)
            rise[:, 0] -= (rise[:, 0] > 0) * later
        kinds = np.array([row.kind for row in rows], np.int64)
        penalties = np.array([row.penalty for row in rows], float)
        foreseen = np.array([row.foreseen and self.home.load_is_measured for row in rows], bool)
        return Hinges(slopes, corner, rise, blur, group, kinds, penalties, foreseen, usual_price)

    def passive_kwh(self, counts: Counted) -> Array | float:
        if counts not in self._passive:
            self._passive[counts] = passive_kwh(self.home, self.signals, counts)
        return self._passive[counts]

    def margin_kwh(self, counts: Counted) -> Array | float:
        """The standard deviation of the load that is not planned, over the scenarios."""
        if counts not in self._margins:
            self._margins[counts] = deviation(self.passive_kwh(counts))
        return self._margins[counts]

    def _energy(self) -> tuple[Array | float, list[Hinge]]:
        if self.home.tariff.billing != "net":
            return 0.0, []
        weight = self.weights[:, self.home.channel_index[HOME, "energy"]]
        bought, sold = self.prices
        slope, rows = energy_hinges(self.home, self.signals, weight * bought, weight * sold)
        rows[0] = rows[0]._replace(blur_kwh=UNIFORM_WIDTH * self.margin_kwh("bill"))
        if (interval := self._settlement_interval) is not None:
            allowed_kwh = _share(0.0, self.reading.interval_kwh[self.index], interval)
            rows[0] = rows[0]._replace(allowed_kwh=allowed_kwh, group=interval)
        return slope, rows

    def _demand(self) -> Iterator[Hinge]:
        home, clock = self.home, self.home.clock
        if not home.tariff.has_demand_charge:
            return
        weight = self.weights[:, home.channel_index[HOME, "peak"]]
        day_ends = clock.day_ends(np.arange(self.steps.start, self.steps.stop))
        terms = home.tariff.demand_terms(
            self._times, day_ends, self.reading, self.index, clock.step_minutes
        )
        daily_terms = int(day_ends[:-1].sum() + 1) * bool(home.tariff.peak_cents_per_kw)
        for place, term in enumerate(terms):
            cents_per_kw = term.cents_per_kw[(term.above_kw <= term.reached_kw).sum() - 1]
            if place < len(terms) - daily_terms:
                cents_per_kw *= self._horizons_share(term)
            rise = term.steps * (cents_per_kw * weight[term.steps].mean() / clock.step_hours)
            reached_kwh = term.reached_kw * clock.step_hours * term.averaging_steps
            if term.averaging_steps == 1:
                yield Hinge(reached_kwh, rise, "bill", None, HIGHEST, cautious=True)
            else:
                lengths = np.bincount(term.interval)
                cut_off = (term.averaging_steps - lengths[-1]) / term.averaging_steps
                allowed_kwh = np.full(len(lengths), reached_kwh)
                allowed_kwh[1:][-1:] *= 1 - cut_off
                allowed_kwh = _share(allowed_kwh, term.begun_kwh, term.interval)
                yield Hinge(allowed_kwh, rise, "bill", term.interval, HIGHEST, cautious=True)

    def _doubt(self, demand: list[Hinge]) -> Iterator[Hinge]:
        """A peak that is only forecast may never come, so the room below it is not quite free.

        A slope that grows from the peak reached so far spreads a battery's charging out.
        """
        if not (self.home.tariff.has_demand_charge and has_lone_store(self.home)):
            return
        width_kwh = UNIFORM_WIDTH * float(np.max(self.margin_kwh("bill")))
        reached_kwh, rise = np.zeros((2, len(self.steps)))
        for row in demand if width_kwh else ():
            reached_kwh = np.where(row.rise > rise, row.allowed_kwh, reached_kwh)
            rise = np.maximum(rise, row.rise)
        allowed_kwh = reached_kwh + width_kwh / 2 / self.sharers
        yield Hinge(allowed_kwh, DOUBT * rise, "bill", blur_kwh=width_kwh, foreseen=False)

    def _horizons_share(self, term: DemandTerm) -> float:
        """How much of a monthly charge this plan answers for: later days use the same peak."""
        _, after = self._hours_of_month(term.steps)
        hours = min(self._hours, after + term.steps.sum() * self.home.clock.step_hours)
        return float(hours / (hours + after))

    def _contracts(self) -> Iterator[Hinge]:
        home, step = self.home, self.steps.start
        while home.contracts and step < self.steps.stop:
            contract = home.contract_at[step]
            if contract is None:
                step += 1
                continue
            ahead = np.arange(len(self.steps)) - (step - self.steps.start)
            inside = (ahead >= 0) & (ahead < steps_left(contract, home.clock)[step])
            left_kwh = contract.threshold_kwh - self.metered_kwh * inside[0] - 10 * SLACK_KWH
            penalty = (
                contract.penalty * self.weights[inside][-1, home.channels_of["contract"]].mean()
            )
            rise = inside * (WALL_CENTS_PER_KWH if penalty else 0.0)
            yield Hinge(left_kwh / inside.sum(), rise, "own", inside, ONCE, penalty, True)
            step += inside.sum()

    def _hours_of_month(self, among: Array) -> tuple[float, float]:
        """How long the month of these steps is billed before the plan starts and after it ends."""
        if not self.home.clock.carries_over:
            return self.steps.start * self.home.clock.step_hours, 0.0
        month = dates.months(self._times[among.argmax()])
        opens, closes = dates.minutes(dates.month_start(month + np.arange(2))).tolist()
        now = int(self.signals[LOCAL_MINUTE][0, 0])
        billed_from = closes - (closes - opens) * self.reading.billed_share(month)[self.index]
        return max(now - billed_from, 0) / 60, max((closes - now) / 60 - self._hours, 0.0)

    @cached_property
    def reading(self) -> Reading:
        """A span's meter knows when its last month ends, which a controller does not."""
        meter, clock = self.meter, self.home.clock
        assert meter is not None
        if not (clock.carries_over and len(meter.month_shares)):
            return meter
        since_start = np.timedelta64(self.steps.start * clock.step_minutes, "m")
        closes = dates.month_start(meter.first_month + 1)
        days = (closes - self._times[0] + since_start) / np.timedelta64(1, "D")
        shares = np.minimum(days / dates.days_in(meter.first_month), 1.0)
        return meter._replace(
            month_shares=shares[None], last_minute=meter.last_minute * 0 + NEVER_MINUTE
        )

    @cached_property
    def _settlement_interval(self) -> Array | None:
        minutes, step_minutes = self.home.tariff.settlement_minutes, self.home.clock.step_minutes
        if not minutes or minutes == step_minutes:
            return None
        ends = dates.ends_interval(self._times, step_minutes, minutes)
        return np.cumsum(ends) - ends

    @cached_property
    def _times(self) -> Array:
        return self.signals[LOCAL_MINUTE][0].astype("datetime64[m]")

    @property
    def _hours(self) -> float:
        return len(self.steps) * self.home.clock.step_hours


def _share(allowed_kwh: Array | float, begun_kwh: float, interval: Array) -> Array:
    """Each step's share of what its interval may draw, of which the first has begun."""
    lengths = np.bincount(interval)
    return ((allowed_kwh - begun_kwh * (np.arange(len(lengths)) == 0)) / lengths)[interval]


def _interval_means(prices: Array, interval: Array, past_steps: float, past_mean: float) -> Array:
    lengths = np.bincount(interval).astype(float)
    sums = np.add.reduceat(prices, np.flatnonzero(np.diff(interval, prepend=-1)), axis=1)
    lengths[0] += past_steps
    sums[:, 0] += past_steps * past_mean
    return (sums / lengths)[:, interval]
