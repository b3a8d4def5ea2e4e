"""The settings that an owner would think of trying, for one device at a time."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from smarthome.agents.timer.habits import Habits
from smarthome.agents.timer.replay import Backtest, Day, Programme, tariff_prices
from smarthome.agents.timer.switches import DELIVER, FOLLOW, HOLD, LIMIT
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE
from smarthome.homes.home import Home
from smarthome.homes.tariffs import dates
from smarthome.schema import Array

CHEAPEST_HOURS = (2, 4, 6, 9, 12, 16, 20)  # of a day
DEAREST_HOURS = (1, 2, 3, 5)
TOP_UP_HOURS = (1, 2, 3)  # before the dear ones
WINDOW_HOURS = 8
CHARGE_SHARES = (0.25, 0.5, 0.75, 1.0)
LIMITS_KW = np.geomspace(0.5, 32, 31)


class Options:
    """Each method gives changes to a programme. Tables are [7, steps of the day, homes]."""

    def __init__(self, home: Home, replay: Backtest, past: Sequence[Day]) -> None:
        tariff, self._minutes = home.tariff, replay.week
        usual = {
            name: cents + np.mean([day[name] for day in past], axis=0)
            for name, cents in tariff_prices(tariff, self._minutes).items()
        }
        self._import, self._export = usual[IMPORT_PRICE], usual[EXPORT_PRICE]
        sunny = (np.array([day.get("passive_kw", 0.0) for day in past]) < 0).mean(0)
        self._with_sun = self._import + sunny * (self._export - self._import)
        self._charged = np.full(self._minutes.shape, bool(tariff.peak_cents_per_kw))
        for charge in tariff.demand_charges or ():
            self._charged |= dates.look_up(charge.times, self._minutes.view("datetime64[m]"))
        self._priced_by_time = tariff.billing != "flat" and bool(
            np.ptp([self._import, self._with_sun], axis=(1, 2)).max() > 1e-9
            or (self._export > self._import).any()
        )

    @property
    def timing_matters(self) -> bool:
        return self._priced_by_time or bool(self._charged.any())

    def untimed(self, habits: dict[str, Habits]) -> Programme:
        """The programme that is `rule`."""
        positions = {name: FOLLOW if it.is_store else 1.0 for name, it in habits.items()}
        return {
            key: np.full(self._minutes.shape, position)
            for key, position in (positions | {LIMIT: np.inf}).items()
        }

    def limits(self) -> Iterator[Programme]:
        """In the hours of the demand charges."""
        for limit_kw in (np.inf, *LIMITS_KW) if self._charged.any() else ():
            yield {LIMIT: np.where(self._charged, limit_kw, np.inf)}

    def hours(self, name: str) -> Iterator[Programme]:
        """The cheapest hours, with and without counting on the sun; or a start at each hour."""
        for prices in (self._import, self._with_sun):
            yield from ({name: _cheapest(prices, hours)} for hours in CHEAPEST_HOURS)
        yield {name: ~self._charged}
        for start_hour in range(24):
            yield {name: (self._minutes // 60 - start_hour) % 24 < WINDOW_HOURS}

    def charging(self, name: str) -> Iterator[Programme]:
        """From the grid in the cheapest hours, and perhaps back to it in the dearest."""
        selling = np.where(self._dearest(DEAREST_HOURS[2]), DELIVER, FOLLOW)
        for hours in CHEAPEST_HOURS:
            cheap = _cheapest(self._import, hours)
            yield from ({name: np.where(cheap, share, FOLLOW)} for share in CHARGE_SHARES)
            yield {name: np.where(cheap, 1.0, selling)}
        cheap = _cheapest(self._import, 12)
        for hours in TOP_UP_HOURS:  # which leaves the sun its chance first
            last = cheap & ~np.roll(cheap, -hours * cheap.shape[1] // 24, axis=1)
            yield from ({name: np.where(last, share, FOLLOW)} for share in CHARGE_SHARES)

    def discharging(self, name: str, modes: Array) -> Iterator[Programme]:
        """Keep the charge for dearer hours, or sell it in more or fewer of them."""
        for hours in CHEAPEST_HOURS:
            yield {name: np.where(_cheapest(self._import, hours) & (modes < HOLD), HOLD, modes)}
        for hours in DEAREST_HOURS:
            yield {name: np.where(self._dearest(hours), DELIVER, np.maximum(modes, FOLLOW))}

    def shaving(self, name: str) -> Iterator[Programme]:
        """Keep a reserve, to cover what is above the limit."""
        for limit, share in product(list(self.limits())[1::3], CHARGE_SHARES):
            yield {name: np.full(self._minutes.shape, share), **limit}

    def _dearest(self, hours: int) -> Array:
        above_least = self._export > self._export.min(1, keepdims=True)
        return _cheapest(-self._export, hours) & above_least


def _cheapest(prices: Array, hours: int) -> Array:
    """That many hours of each day, and any that cost no more."""
    return prices <= np.quantile(prices, hours / 24, axis=1, keepdims=True, method="lower") + 1e-9
