import numpy as np
import pytest
import yaml

from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.homes.simulator import Simulator

# A house that cools within hours, and dear energy. The optimum keeps it a little cool and earns
# −85. The rule earns −98, random settings −123, and an untrained network about −205.
THRIFTY_HOME = (
    *("env=heater", "env.tariff.penalty_per_kwh=5", "eval.episodes=50"),
    *("weights=constant", "weights.objectives={comfort:1,energy:1}"),
    "env.appliances.heater={settings:5,penalty:0.08,time_constant_hours:1,max_kw:1.2}",
)
DEVICES = {
    "house": {"kind": "fixed_load", "hourly_kw": [1] * 24},
    "tank": {"kind": "water_heater", "power_kw": 2, "volume_litres": 200}
    | {"hourly_litres": [10] * 24},
    "battery": {"kind": "battery", "capacity_kwh": 10, "start_kwh": 5}
    | {"charge_kw": 4, "discharge_kw": 4, "charge_efficiency": 1, "discharge_efficiency": 1},
}
EMPTY_TANK = {"stored_kwh": np.zeros(2), "missing_kwh": np.zeros(2)}


@pytest.fixture
def opened(tmp_path):
    """Two hourly windows with an empty tank; imports cost 10 cents and exports earn 3."""

    def open_with(*overrides):
        home = {"tariff": {"export_cents_per_kwh": 3}, "appliances": DEVICES}
        (tmp_path / "home.yaml").write_text(yaml.safe_dump(home, sort_keys=False))
        prices = ("prices=hourly", f"prices.cents_per_kwh={[10] * 24}".replace(" ", ""))
        config = configure([f"env={tmp_path / 'home.yaml'}", *prices, *overrides])
        world = build_world(config)
        episodes = world.training.draw(np.random.default_rng(0), 2)
        episodes.starts.update(tank=EMPTY_TANK, battery={"stored_kwh": np.full(2, 5.0)})
        episodes.meter["peak_kw"] = np.full(2, 2.0)
        return config, world, Simulator(world.problem.home, episodes)

    return open_with


@pytest.fixture
def lead_over_rule(tiny_run):
    """That of the worst seed, on a home where a few seconds of learning beat the rule."""

    def train(*overrides):
        run = tiny_run(*THRIFTY_HOME, *overrides)
        return min(run["eval"]["return_by_seed"]) - run["rule"]["return_mean"]

    return train
