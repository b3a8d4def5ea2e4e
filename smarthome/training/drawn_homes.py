"""Homes of every make, for a policy that is to serve any: drawn from one that has everything."""

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from smarthome.agents.base import Problem
from smarthome.config.compose import configure
from smarthome.config.nodes import parse
from smarthome.config.schema import Config
from smarthome.config.trees import merged
from smarthome.config.world import build_world
from smarthome.homes.fleet import Ranges, changed, check_ranges, draw_changes
from smarthome.homes.home import Home
from smarthome.homes.tariffs.rates import DemandCharge, EnergyRate, RateWindow
from smarthome.homes.tariffs.tariff import Tariff
from smarthome.scenarios.scenario import Scenario

STEP_MINUTES = (15, 30, 30, 60, 60)
KEPT_SHARE, LOAD_SHARE = 0.6, 0.9
RATES_SHARE, DEMAND_CHARGE_SHARE, NET_METERING_SHARE = 0.3, 0.45, 0.3
# Changes to synthetic prices: a day-ahead market, a calm real-time one, and the prices as given.
MARKETS: tuple[dict[str, Any], ...] = (
    {"seed": 1, "real_time_spread": 0.1, "spikes_per_day": 0, "negative_dips_per_day": 0},
    {"seed": 2, "real_time_spread": 0.2, "spikes_per_day": 1, "mean_cents_per_kwh": 4},
    {},
)


class DrawnHomes:
    """Each has some of the config's devices, sized by its `ranges`, its own tariff and step."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._ranges = parse(Ranges, config.plain["presets"].get("ranges", {}), "ranges")
        check_ranges(config.home, self._ranges, "ranges")
        self._days = cache(self._training_days)

    def __call__(self, rng: np.random.Generator) -> tuple[Problem, Scenario]:
        has_rates = self._config.name("prices") == "none" or rng.random() < RATES_SHARE
        markets = len(MARKETS) if self._config.name("prices") == "synthetic" else 1
        market = None if has_rates else int(rng.integers(markets))
        days = self._days(int(rng.choice(STEP_MINUTES)), market)
        home = changed(days.home, draw_changes(days.home, self._ranges, rng))
        tariff = _time_of_use(rng) if has_rates else _dynamic(home.tariff, rng)
        if market == 0 and markets > 1:
            tariff = replace(tariff, known_price_hours=24)
        days = replace(days, home=_some_of(replace(home, tariff=tariff), rng))
        return Problem(
            home=days.home, weights=self._config.weights, mean_price=days.mean_price
        ), days

    def _training_days(self, step_minutes: int, market: int | None) -> Scenario:
        plain = merged(self._config.plain, {"env": {"clock": {"step_minutes": step_minutes}}})
        if market is None:
            plain = plain | {"prices": {"name": "none"}, "forecast": {"name": "history"}}
            plain["env"] = plain["env"] | {"tariff": {"rates": [{"cents_per_kwh": 10}]}}
        elif self._config.name("prices") == "synthetic":
            plain = merged(plain, {"prices": MARKETS[market]})
        return build_world(configure([], plain)).training


def _some_of(home: Home, rng: np.random.Generator) -> Home:
    """At most one appliance conditions rooms, each half as often as the one listed before it."""
    rooms = [name for name, it in home.appliances.items() if it.conditions_rooms]
    room = rooms and rooms[(rng.geometric(0.5) - 1) % len(rooms)]
    offered = [name for name in home.appliances if name == room or name not in rooms]
    kept = {name for name in offered if rng.random() < KEPT_SHARE} | {rng.choice(offered)}
    kept |= {it.inverter_owner for name, it in home.appliances.items() if name in kept}
    return replace(
        home,
        appliances={name: it for name, it in home.appliances.items() if name in kept},
        passives={
            name: replace(it, scale=it.scale * rng.uniform(0.4, 1.5))
            for name, it in home.passives.items()
            if name in kept or rng.random() < (LOAD_SHARE if it.sign > 0 else KEPT_SHARE)
        },
        contracts={name: it for name, it in home.contracts.items() if rng.random() < KEPT_SHARE},
    )


def _dynamic(given: Tariff, rng: np.random.Generator) -> Tariff:
    return Tariff(
        import_fee_cents_per_kwh=rng.uniform(0, 14),
        export_share=float(np.clip(rng.uniform(-0.7, 1.5), 0, 1)),
        demand_charges=_demand_charges(rng, ()),
        settlement_minutes=given.settlement_minutes,
    )


def _time_of_use(rng: np.random.Generator) -> Tariff:
    """A dear stretch in the afternoon or evening, and perhaps a cheap one before it."""
    base, start = rng.uniform(7, 20), int(rng.integers(12, 18))
    days: Any = ("weekdays",) if rng.random() < 0.6 else ("weekdays", "weekends")
    peak = (RateWindow(days=days, start_hour=start, end_hour=start + int(rng.integers(3, 7))),)
    rates = [EnergyRate(cents_per_kwh=base * rng.uniform(1.2, 3.5), when=peak)]
    if rng.random() < 0.4:
        cheap = (RateWindow(start_hour=start - int(rng.integers(3, 13)), end_hour=start),)
        rates.append(EnergyRate(cents_per_kwh=base * rng.uniform(0.3, 0.8), when=cheap))
    nets = rng.random() < NET_METERING_SHARE
    return Tariff(
        rates=(*rates, EnergyRate(cents_per_kwh=base)),
        metering="net_metering" if nets else None,
        export_cents_per_kwh=0 if nets else base * max(rng.uniform(-0.3, 0.8), 0),
        demand_charges=_demand_charges(rng, peak if rng.random() < 0.6 else ()),
    )


def _demand_charges(
    rng: np.random.Generator, when: tuple[RateWindow, ...]
) -> tuple[DemandCharge, ...] | None:
    if rng.random() >= DEMAND_CHARGE_SHARE:
        return None
    return (DemandCharge(cents_per_kw=rng.uniform(200, 1500), when=when),)
