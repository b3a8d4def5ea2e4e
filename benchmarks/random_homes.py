"""A day of each of many random homes with perfect foresight: `mpc` against HiGHS and the baselines.

    python -m benchmarks.random_homes [HOMES [FIRST_SEED]]

HiGHS gets 10 s for each home, and every plan is scored in the simulator. The day has a known end,
and each car keeps fixed hours, so that both sides know the same. A cost is minus the return.
"""

import sys
from dataclasses import replace

import numpy as np

from smarthome.agents.base import Action, Agent, AgentSettings, Problem, View
from smarthome.agents.planning.mpc import Mpc
from smarthome.agents.planning.program.bound import perfect_foresight_returns
from smarthome.agents.planning.program.planner import EpisodePlan, plan_episode
from smarthome.agents.planning.settings import MpcSettings, ProgramSettings
from smarthome.agents.rule import Rule
from smarthome.agents.timer.agent import Timer
from smarthome.evaluation.play import play
from smarthome.homes.appliances.air_conditioner import AirConditioner
from smarthome.homes.appliances.base import Appliance
from smarthome.homes.appliances.battery import Battery
from smarthome.homes.appliances.deferrable import InterruptibleLoad, UninterruptibleLoad
from smarthome.homes.appliances.ev_charger import EvCharger, TruncatedNormal
from smarthome.homes.appliances.heat_pump import HeatPump
from smarthome.homes.appliances.passive import FixedLoad, SolarPanels
from smarthome.homes.appliances.water_heater import WaterHeater
from smarthome.homes.clock import Clock, Window
from smarthome.homes.contract import Contract
from smarthome.homes.episodes import Episodes
from smarthome.homes.home import Home
from smarthome.homes.tariffs.tariff import Tariff
from smarthome.scenarios.forecaster import Perfect
from smarthome.scenarios.scenario import Scenario
from smarthome.weights.constant import Constant

HIGHS = ProgramSettings(gap=1e-4, node_limit=10**7, time_limit_s=10, pieces=24)
LITRES = np.array([0, 0, 0, 0, 0, 0, 25, 30, 5, 0, 0, 0, 5, 5, 0, 0, 0, 5, 15, 20, 20, 15, 5, 0])
HOURS = np.arange(24)


def random_day(seed: int) -> tuple[Problem, Episodes]:
    rng = np.random.default_rng(seed)
    summer, uniform = rng.random() < 0.3, rng.uniform
    evening = np.exp(-(((HOURS - 18.5) / 2.5) ** 2))
    passives = {
        "house": FixedLoad(hourly_kw=tuple(uniform(0.2, 0.7, 24) + uniform(0, 2) * evening))
    }
    contract = Contract(start_hour=17, end_hour=20, threshold_kwh=uniform(4, 10), penalty=80)
    home = Home(
        name=f"random_{seed}",
        clock=Clock(step_minutes=int(rng.choice([30, 60]))),
        appliances=_appliances(rng, summer),
        passives=passives
        | ({"sun": SolarPanels(peak_kw=uniform(2, 8))} if rng.random() < 0.7 else {}),
        contracts={"evening": contract} if rng.random() < 0.2 else {},
        tariff=Tariff(
            import_fee_cents_per_kwh=uniform(2, 12),
            export_share=rng.choice([0, uniform(0.3, 1)]),
            peak_cents_per_kw=rng.choice([0, uniform(10, 50)]),
            limit_kw=uniform(5, 12) if rng.random() < 0.4 else None,
            export_limit_kw=uniform(0, 3) if rng.random() < 0.15 else None,
        ),
        priced=True,
    )
    hour = np.arange(home.signal_steps)[:, None] * home.clock.step_hours % 24
    daylight = np.sin((hour - 6) / 12 * np.pi).clip(min=0)
    time_of_use = np.where(hour < 6, 7.0, np.where((hour >= 16) & (hour < 21), uniform(20, 45), 15))
    dynamic = 10 + uniform(5, 20) * evening[hour.astype(int)] - uniform(0, 14) * daylight
    price = dynamic + rng.normal(0, 2, hour.shape) if rng.random() < 0.6 else time_of_use
    signals = {
        "price": price,
        "outdoor_c": (uniform(22, 28) if summer else uniform(-5, 10)) + 5 * daylight,
        "sun_kw_per_m2": daylight * uniform(0.2, 0.9) * uniform(0.6, 1, hour.shape),
    }
    weights = Constant(objectives=dict.fromkeys(("comfort", "energy", "contract", "peak"), 1.0))
    scenario = Scenario(home=home, signals=signals, forecast=Perfect())
    return Problem(home=home, weights=weights, mean_price=price.mean()), scenario.spread(seed, 1)


def _appliances(rng: np.random.Generator, summer: bool) -> dict[str, Appliance]:
    uniform = rng.uniform

    def window() -> Window:
        start = int(rng.integers(0, 16))
        return Window(start_hour=start, end_hour=min(start + int(rng.integers(6, 16)), 24))

    def exactly(value: float) -> TruncatedNormal:
        return TruncatedNormal(mean=value, deviation=1, low=value - 1e-4, high=value + 1e-4)

    capacity_kwh, power_kw = uniform(4, 15), uniform(2, 5)
    cooler = AirConditioner(power_kw=uniform(1.5, 2.5), band_f=(69, 77), penalty=2)
    heater = HeatPump(
        max_kw=uniform(3, 5),
        heat_loss_kw_per_c=uniform(0.12, 0.3),
        time_constant_hours=uniform(20, 60),
        penalty=rng.choice([10, 50]),
        end_penalty=60,
    )
    candidates = {
        "climate": replace(cooler, time_constant_hours=uniform(4, 10)) if summer else heater,
        "tank": WaterHeater(
            power_kw=uniform(2, 3),
            volume_litres=uniform(150, 300),
            hourly_litres=tuple(LITRES * uniform(0.5, 1.3)),
        ),
        **{
            name: UninterruptibleLoad(
                profile_kw=tuple(uniform(0.2, 2.2, rng.integers(2, 6))),
                minutes_per_value=30,
                window=window(),
                penalty=100,
            )
            for name in ("dishwasher", "washer")
        },
        "pump": InterruptibleLoad(
            power_kw=uniform(0.5, 3),
            duration_minutes=60 * int(rng.integers(1, 5)),
            window=window(),
            penalty=150,
        ),
        "car": EvCharger(
            max_kw=rng.choice([3.6, 7.2, 11]),
            capacity_kwh=40,
            start_kwh=uniform(20, 36),
            departure_hour=exactly(rng.integers(6, 9) + 0.75),
            arrival_hour=exactly(rng.integers(15, 20) + 0.75),
            arrival_share=exactly(uniform(0.5, 0.9)),
        ),
        "battery": Battery(
            capacity_kwh=capacity_kwh,
            start_kwh=uniform(0, capacity_kwh),
            charge_kw=power_kw,
            discharge_kw=power_kw,
        ),
    }
    chosen = np.sort(rng.choice(len(candidates), rng.integers(2, 8), replace=False))
    return dict(list(candidates.items())[index] for index in chosen)


class Replayed(Agent):
    def __init__(self, plan: EpisodePlan) -> None:
        self.plan = plan

    def act(self, view: View) -> Action:
        return Action(
            self.plan.settings[view.now.step, None], self.plan.power_kw[view.now.step, None]
        )


def costs(seed: int) -> dict[str, float]:
    problem, day = random_day(seed)
    agents = {
        "mpc": Mpc(MpcSettings(), problem),
        "HiGHS": Replayed(plan_episode(problem, day, HIGHS)),
        "rule": Rule(AgentSettings(), problem),
        "timer": Timer(AgentSettings(), problem),
    }
    found = {name: -float(play(agent, problem, day).returns[0]) for name, agent in agents.items()}
    return found | {"the bound": -float(perfect_foresight_returns(problem, day)[0])}


def main(homes: int = 10, first_seed: int = 0) -> None:
    results = [costs(seed) for seed in range(first_seed, first_seed + homes)]
    ours = np.array([result["mpc"] for result in results])
    print(f"mpc's cost above each, in % of it, on {homes} homes: least, median, 95%, most (seed)")
    for name in list(results[0])[1:]:
        theirs = np.array([result[name] for result in results])
        above = 100 * (ours - theirs) / np.abs(theirs)
        figures = "".join(f"{value:9.2f}" for value in np.percentile(above, [0, 50, 95, 100]))
        print(f"{name:10}{figures} ({first_seed + above.argmax()})")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
