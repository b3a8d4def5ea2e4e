"""Small random homes, with every kind of appliance, tariff and weight schedule."""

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
        return Tariff(billing=pick(rng, "flat", "appliance", "net"), penalty_per_kwh=5)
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
