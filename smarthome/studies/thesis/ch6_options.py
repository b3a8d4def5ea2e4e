"""The agents and options of `experiment=thesis_ch6`."""

from dataclasses import dataclass

from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.schema import Count, Positive, Settings
from smarthome.studies import common

RIVALS = ("centralized_dqn", "independent_dqn")
AGENTS = (*RIVALS, "madrl")  # in the order of the thesis's figures


@dataclass(frozen=True, kw_only=True)
class ThesisCh6Options(Settings):
    quick: bool
    quick_size: common.QuickSize
    random_weight_episodes: Count
    running_mean_episodes: Count
    comparable_pct: Positive
    full_charge_pct: Positive
    about_20_pct: tuple[float, float]
    little_comfort_weight: Positive
    about_94_pct: tuple[float, float] = (92, 96)

    def check(self, config: Config) -> None:
        common.require(config, env="heater_ev", agent="madrl")
        if {"heater", "ev"} - config.home.appliances.keys() or not config.home.contracts:
            raise SmarthomeError(
                "task=thesis_ch6 needs the heater, the car and the contract of env=heater_ev; "
                "use task=compare for other homes"
            )
        if config.training_episodes < 2:
            raise SmarthomeError("task=thesis_ch6 draws training curves; raise train.episodes")
