"""The settings of `agent=bptt`, and the homes that it can run."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

from annotated_types import Ge, Le

from smarthome.agents.base import LearnerSettings
from smarthome.errors import SmarthomeError
from smarthome.homes.home import Home
from smarthome.schema import NonNegative, Positive


@dataclass(frozen=True, kw_only=True)
class BpttSettings(LearnerSettings):
    hidden: Annotated[int, Ge(1), Le(1024)]
    homes: Annotated[int, Ge(1), Le(4096)]  # windows in an update
    learning_rate: Positive
    weight_decay: NonNegative

    shaping_keys: ClassVar[tuple[str, ...]] = ("hidden",)
    is_portable: ClassVar[bool] = False
    usual_decisions: ClassVar[int] = 32_000_000

    def check(self, home: Home) -> None:
        tariff, batteries = home.tariff, [home.appliances[name] for name in home.batteries]
        if home.continuous != (True,) or not batteries or batteries[0].inverter_owner:
            raise SmarthomeError(
                "it controls one battery that takes any power and has its own inverter, and "
                "nothing else; use agent=ppo"
            )
        if not (home.clock.carries_over and home.priced and tariff.billing == "net"):
            raise SmarthomeError("it needs time that runs on, prices and env.tariff.billing=net")
        linked = tariff.has_monthly_totals or tariff.has_demand_charge or tariff.sells_all
        if linked or home.contracts:
            raise SmarthomeError(
                "it learns from each step's own prices, so it takes no tiers, net metering, demand "
                "or minimum charges, separate solar meter or contracts; use agent=ppo"
            )
