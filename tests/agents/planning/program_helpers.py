"""Small random homes, with every kind of appliance, tariff and weight schedule."""

from dataclasses import replace

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from smarthome.agents.base import Problem
from smarthome.agents.planning.settings import ProgramSettings
from smarthome.homes.appliances.air_conditioner import AirConditioner
from smarthome.homes.appliances.battery import Battery
from smarthome.homes.appliances.deferrable import InterruptibleLoad, UninterruptibleLoad
from smarthome.homes.appliances.ev_charger import EvCharger, TruncatedNormal
from smarthome.homes.appliances.heat_pump import HeatPump
from smarthome.homes.appliances.heater import Heater
from smarthome.homes.appliances.passive import FixedLoad, SolarPanels
from smarthome.homes.appliances.water_heater import WaterHeater
from smarthome.homes.clock import Clock, Window
from smarthome.homes.contract import Contract
from smarthome.homes.home import Home
from smarthome.homes.tariffs.rates import (
    DemandCharge,
    DemandTier,
    EnergyRate,
    EnergyTier,
    RateWindow,
)
from smarthome.homes.tariffs.tariff import Tariff
from smarthome.scenarios.scenario import Scenario
from smarthome.weights.constant import Constant
from smarthome.weights.presence_contract import PresenceContract
from smarthome.weights.random import RandomWeights
from smarthome.weights.schedule import ByHour, Period
from smarthome.weights.time_of_use import TimeOfUse

EXACT = ProgramSettings(gap=0, node_limit=10**6, time_limit_s=600, pieces=40)
OBJECTIVES = ("comfort", "energy", "contract", "peak")
KINDS = (
    *("heater", "heat_pump", "air_conditioner", "water_heater"),
    *("battery", "car", "interruptible", "uninterruptible"),
)


def for_random_seeds(examples):
    configured = settings(max_examples=examples, deadline=None, derandomize=True, database=None)
    return lambda test: configured(given(seed=st.integers(0, 2**32 - 1))(test))


def pick(rng, *options):
    return options[rng.integers(len(options))]


def between(low, high):
    return TruncatedNormal(mean=(low + high) / 2, deviation=high - low, low=low, high=high)


def random_appliance(rng, kind, battery_levels=1):
    """For episodes that start at 05:00 and last four hours or more."""
    uniform, penalty = rng.uniform, rng.uniform(0, 30)
    window = pick(rng, None, Window(start_hour=5, end_hour=8), Window(start_hour=6, end_hour=9))
    room = {"heat_loss_kw_per_c": 0.2, "time_constant_hours": uniform(5, 30), "settings": 3}
    room |= {"penalty": penalty, "end_penalty": pick(rng, 0, 20), "start_c": (16, 22)}
    makers = {
        "heater": lambda: Heater(max_kw=uniform(2, 6), **room),
        "heat_pump": lambda: HeatPump(max_kw=uniform(1, 3), **room),
        "air_conditioner": lambda: AirConditioner(
            power_kw=uniform(0.5, 2),
            zone=f"cooled_{penalty}",
            band_f=(58, 61),
            start_f=uniform(56, 66),
            penalty=penalty / 10,
            min_off_steps=pick(rng, 1, 2, 3),
        ),
        "water_heater": lambda: WaterHeater(
            power_kw=uniform(1, 3),
            volume_litres=60,
            hourly_litres=tuple(uniform(0, 50, 24) * rng.integers(2, size=24)),
            start_share=uniform(),
            penalty=penalty,
            end_penalty=uniform(0, 30),
        ),
        "battery": lambda: Battery(
            charge_kw=uniform(1, 3),
            discharge_kw=uniform(1, 3),
            capacity_kwh=5,
            min_kwh=0.5,
            start_kwh=uniform(0.5, 5),
            levels=battery_levels,
            penalty=penalty,
        ),
        "car": lambda: EvCharger(
            max_kw=uniform(2, 5),
            settings=3,
            capacity_kwh=8,
            start_kwh=uniform(2, 8),
            departure_hour=between(5.5, 6.9),
            arrival_hour=between(7.1, 8.5),
            arrival_share=between(0.3, 0.95),
            penalty=penalty / 3,
        ),
        "interruptible": lambda: InterruptibleLoad(
            power_kw=uniform(1, 4),
            duration_minutes=pick(rng, 40, 60, 100, 120),
            penalty=penalty * 3,
            window=window,
        ),
        "uninterruptible": lambda: UninterruptibleLoad(
            profile_kw=tuple(uniform(0, 4, 3) * (uniform(size=3) > 0.2)),
            minutes_per_value=pick(rng, 30, 60),
            penalty=penalty * 3,
            window=window,
        ),
    }
    return makers[kind]()


def random_tariff(rng, coupled):
    if not coupled:
        billing = pick(rng, "flat", "appliance", "net")
        return Tariff(billing=billing, penalty_per_kwh=5, export_share=1, curtail=False)
    return Tariff(
        billing=pick(rng, "flat", "appliance", "net", "net"),
        penalty_per_kwh=5,
        import_fee_cents_per_kwh=pick(rng, 0, 4),
        export_share=rng.uniform(),
        export_cents_per_kwh=pick(rng, 0, 6),
        peak_cents_per_kw=pick(rng, 0, 8),
        limit_kw=pick(rng, None, rng.uniform(1, 6)),
        known_price_hours=2,
    )


def random_weights(rng, equal_contract_weights):
    def drawn():
        return dict(zip(OBJECTIVES, rng.uniform(0.1, 1, 4), strict=True))

    later = {"later": Period(start_hour=7, end_hour=9, objectives=drawn())}
    options = [Constant(objectives=drawn()), ByHour(objectives=drawn(), periods=later)]
    if not equal_contract_weights:
        thesis = {"objectives": drawn(), "away_comfort": 0.05, "metered_contract": 1}
        options += [PresenceContract(**thesis), TimeOfUse(**thesis), RandomWeights()]
    return pick(rng, *options)


def random_case(seed, kinds=KINDS, count=2, hours=4, episodes=1, coupled=True, linear=True):
    """A problem and its episodes. `linear` keeps a contract's penalty the same for all shares."""
    rng = np.random.default_rng(seed)
    chosen = rng.choice(kinds, count, replace=count > len(kinds))
    contract = Contract(start_hour=6, end_hour=8, threshold_kwh=rng.uniform(1, 8), penalty=40)
    passives = {
        "base": FixedLoad(hourly_kw=tuple(rng.uniform(0, 2, 24))),
        "solar": SolarPanels(peak_kw=4),
    }
    home = Home(
        name="random",
        clock=Clock(step_minutes=60, episode_hours=hours, start_hour=5),
        appliances={
            f"{kind}_{index}": random_appliance(rng, kind, 1 if count == 2 else 2)
            for index, kind in enumerate(chosen)
        },
        passives=pick(rng, {}, passives),
        contracts=pick(rng, {}, {"morning": contract}) if coupled else {},
        tariff=random_tariff(rng, coupled),
        priced=True,
    )
    shape = (home.signal_steps, episodes)
    signals = {
        "price": rng.uniform(-10, 25, shape),
        "day_ahead": rng.uniform(0, 20, shape),
        "outdoor_c": rng.uniform(0, 18, shape),
        "sun_kw_per_m2": rng.uniform(0, 1, shape) ** 2,
    }
    days = np.arange(episodes).astype("datetime64[D]")
    scenario = Scenario(home=home, signals=signals, start_time=days)
    weights = random_weights(rng, linear and bool(home.contracts))
    return Problem(home=home, weights=weights, mean_price=8), scenario.spread(seed, episodes)


def random_rates(rng, same_tiers, exports):
    """A seasonal evening rate and a base rate, whose tiers may rise or fall."""

    def tiers(cents):
        rise, export_rise = rises if same_tiers else rng.uniform(-6, 10, 2)
        sold = 4 + export_rise if exports and tiered_exports else None
        tier = EnergyTier(
            above_kwh_per_day=6, cents_per_kwh=cents + rise, export_cents_per_kwh=sold
        )
        return (tier,) if tiered else ()

    rises, (tiered, tiered_exports) = rng.uniform(-6, 10, 2), rng.uniform(size=2) < (0.6, 0.3)
    evening = RateWindow(months=pick(rng, (1,), (12, 1)), start_hour=16, end_hour=21)
    return tuple(
        EnergyRate(cents_per_kwh=c, export_cents_per_kwh=4 * exports, when=when, tiers=tiers(c))
        for c, when in ((rng.uniform(10, 30), (evening,)), (rng.uniform(2, 12), ()))
    )


def random_monthly_tariff(rng, exact):
    """`exact` leaves out what the program only bounds."""
    metering = pick(rng, None, None, "net_metering", "buy_all_sell_all")
    nets = metering == "net_metering"
    rates = random_rates(rng, exact, not nets) if nets or rng.integers(2) else None
    demand = DemandCharge(
        cents_per_kw=rng.uniform(100, 900),
        when=pick(rng, (), (RateWindow(start_hour=6, end_hour=20),)),
        tiers=pick(rng, (), (DemandTier(above_kw=2, cents_per_kw=rng.uniform(0, 1500)),)),
        averaging_minutes=pick(rng, None, 60),
    )
    has_minimum = not (exact and rates and any(t.export_cents_per_kwh for t in rates[0].tiers))
    return Tariff(
        billing=pick(rng, "flat", "appliance", *["net"] * 6),
        rates=rates,
        metering=metering,
        import_fee_cents_per_kwh=pick(rng, 0, 4),
        export_share=0 if nets else pick(rng, 0, rng.uniform()),
        true_up_cents_per_kwh=pick(rng, 0, 3) if nets else 0,
        true_up_month=pick(rng, 12, 6),
        settlement_minutes=None if metering == "buy_all_sell_all" else pick(rng, None, 60),
        demand_charges=pick(rng, None, (demand,)),
        peak_cents_per_kw=pick(rng, 0, 0, 8),
        standing_cents_per_day=pick(rng, None, 30),
        minimum_cents_per_day=pick(rng, None, 300) if has_minimum else None,
        minimum_cents_per_year=pick(rng, None, None, 100_000) if has_minimum else None,
        tax_share=pick(rng, 0, 0.2),
        limit_kw=pick(rng, None, None, rng.uniform(2, 6)),
        export_limit_kw=pick(rng, None, None, rng.uniform(0, 2)),
        curtail=pick(rng, True, True, False),
    )


def random_dated_case(seed, exact=False):
    """New Year's Eve and after, under any tariff: one episode, or a span that may have a gap."""
    rng = np.random.default_rng(seed)
    clock = Clock(step_minutes=pick(rng, 30, 60, 60), start_hour=pick(rng, 5, 7), episode_hours=26)
    kinds = [kind for kind in KINDS if not (exact and kind == "air_conditioner")]
    appliances = {
        str(kind): random_appliance(rng, kind) for kind in rng.choice(kinds, 2, replace=False)
    }
    for name, appliance in appliances.items():
        for key in ("settings", "levels"):
            if hasattr(appliance, key) and (exact or rng.integers(2)):
                appliances[name] = replace(appliance, **{key: None})
    day, tariff = clock.steps_in(24), random_monthly_tariff(rng, exact)
    if exact and "battery" in appliances:  # which would be held back before the sun is curtailed
        tariff = replace(tariff, export_limit_kw=None)
    if clock.start_hour == 7 or rng.integers(3):
        clock = replace(clock.running(), piece_ends=pick(rng, (day,), (2 * day,), (day, 2 * day)))
    contract = Contract(start_hour=6, end_hour=8, threshold_kwh=rng.uniform(1, 8), penalty=40)
    home = Home(
        name="random",
        clock=clock,
        appliances=appliances,
        passives={
            "base": FixedLoad(hourly_kw=tuple(rng.uniform(0, 2, 24))),
            "solar": SolarPanels(peak_kw=pick(rng, 1, 4, 9)),
        },
        contracts=pick(rng, {}, {}, {"morning": contract}),
        tariff=tariff,
        priced=True,
    )
    steps, start = np.arange(home.signal_steps)[:, None], np.datetime64("2019-12-31", "m")
    gap_days = 3 * (steps >= day) * (len(getattr(clock, "piece_ends", ())) > 1)
    minutes = 60 * clock.start_hour + clock.step_minutes * steps + 1440 * gap_days
    signals = {
        "local_minute": start.astype(int) + minutes,
        "price": rng.uniform(pick(rng, -30, -10, 0), 25, steps.shape),
        "day_ahead": rng.uniform(0, 20, steps.shape),
        "outdoor_c": rng.uniform(0, 18, steps.shape),
        "sun_kw_per_m2": rng.uniform(0, 1, steps.shape) ** 2,
    }
    scenario = Scenario(home=home, signals=signals, start_time=start[None])
    weights = Constant(objectives=dict(zip(OBJECTIVES, rng.uniform(0.1, 1, 4), strict=True)))
    if exact:  # or overstating a peak could pay, by sparing a top-up that weighs more
        weights = Constant(objectives=weights.objectives | {"peak": 1})
    elif not (tariff.has_tiers or tariff.net_metering or tariff.has_minimum) and rng.integers(2):
        later = Period(start_hour=7, end_hour=19, objectives={"peak": 0.3, "energy": 0.9})
        weights = ByHour(objectives=weights.objectives, periods={"later": later})
    episode = scenario._cold(rng, np.zeros(1, int), clock)
    return Problem(home=home, weights=weights, mean_price=8), episode
