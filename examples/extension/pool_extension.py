"""A new kind of appliance and a new agent. Importing this module registers both."""

from dataclasses import dataclass

import numpy as np

from smarthome.agents.base import Agent, AgentSettings, Problem, View
from smarthome.agents.planning.program import Program, Use
from smarthome.agents.planning.program_appliances import formulate
from smarthome.config.registries import AGENTS, APPLIANCES
from smarthome.homes.appliances.base import Appliance, Chance, Now, Outcome, State
from smarthome.homes.clock import Clock
from smarthome.schema import Array, NonNegative, Positive, Share


@dataclass(frozen=True, kw_only=True)
class PoolPump(Appliance):
    """Dirt builds up at one unit an hour, and pumping clears it."""

    power_kw: Positive
    clears_per_hour: Positive = 3.0
    penalty: NonNegative = 0.2  # for each unit of dirt, each hour

    @property
    def setting_count(self) -> int:
        return 2

    def start(self, rng: np.random.Generator, homes: int, clock: Clock) -> tuple[State, Chance]:
        return {"dirt": np.zeros(homes)}, {}

    def step(self, state: State, setting: Array, now: Now, chance: Chance) -> Outcome:
        hours = now.clock.step_hours
        dirt = np.maximum(state["dirt"] + hours * (1 - self.clears_per_hour * setting), 0)
        kwh = setting * self.power_kw * hours
        return Outcome({"dirt": dirt}, kwh, (-self.penalty * hours * dirt,))

    def rule(self, state: State, now: Now, net_kw: Array) -> Array:
        return (state["dirt"] > 0).astype(int)

    def sensors(self) -> dict[str, tuple[float, float]]:
        return {"dirt": (0, 10)}


@formulate.register  # optional: it lets `mpc` plan the pump, and gives runs their bound
def _pool_pump(pump: PoolPump, name: str, program: Program) -> Use:
    hours, on, dirt = program.clock.step_hours, program.count(), program.amount()
    before = program.before(dirt, program.outlook.states[name]["dirt"])
    program.require(dirt >= before + hours * (1 - pump.clears_per_hour * on))
    program.pay(program.outlook.weight(name, "comfort") * pump.penalty * hours, dirt)
    return Use(on, pump.power_kw * hours * on, pump.power_kw * hours)


@dataclass(frozen=True, kw_only=True)
class CheapHoursSettings(AgentSettings):
    share: Share


class CheapHours(Agent):
    """Runs everything while the price is in the cheapest share of the coming day's."""

    def __init__(self, settings: CheapHoursSettings, problem: Problem, seed: int) -> None:
        self.share = settings.share

    def act(self, view: View) -> Array:
        prices = view.forecast()["price"][: view.now.clock.steps_in(24)]
        cheap = prices[0] <= np.quantile(prices, self.share, axis=0)
        return (cheap[:, None] & view.legal[:, :, 1]).astype(int)


APPLIANCES.register("pool_pump", PoolPump)
AGENTS.register("cheap_hours", CheapHoursSettings, CheapHours)
