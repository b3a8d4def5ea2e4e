"""Name -> (schema, builder) for every kind of option. Nothing is imported until it is used."""

from collections.abc import Callable, Mapping
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import Any

from smarthome.errors import SmarthomeError, suggest

PLUGIN_GROUP = "smarthome.plugins"


class Registry:
    """Entries are objects, or "module:name" references relative to `package`."""

    def __init__(self, package: str, entries: Mapping[str, str | tuple[str, str]]) -> None:
        self._package = package
        self.registered: dict[str, tuple[Any, Any]] = {}  # from outside; workers get these too
        self._entries: dict[str, tuple[Any, Any]] = {
            name: (entry, None) if isinstance(entry, str) else entry
            for name, entry in entries.items()
        }

    @property
    def names(self) -> list[str]:
        return list(self._entries)

    def register(self, name: str, schema: type, builder: Callable[..., Any] | None = None) -> None:
        """Add an option from outside the package."""
        self._entries[name] = self.registered[name] = (schema, builder)

    def schema(self, name: object, key: str) -> Any:
        """`key` is where the config gave the name, for the error message."""
        if name not in self.names:
            for plugin in entry_points(group=PLUGIN_GROUP):
                plugin.load()  # an installed plugin registers its options as it is imported
        if name not in self.names:
            raise SmarthomeError(f"{key}={name} is not known. {suggest(name, self.names)}")
        return self._resolve(self._entries[str(name)][0])

    def builder(self, name: str) -> Any:
        return self._resolve(self._entries[name][1])

    def _resolve(self, entry: Any) -> Any:
        return resolve_name(f"{self._package}.{entry}") if isinstance(entry, str) else entry


APPLIANCES = Registry(
    "smarthome.homes.appliances",
    {
        "heater": "heater:Heater",
        "heat_pump": "heat_pump:HeatPump",
        "cooler": "cooler:Cooler",
        "water_heater": "water_heater:WaterHeater",
        "air_conditioner": "air_conditioner:AirConditioner",
        "ev_charger": "ev_charger:EvCharger",
        "battery": "battery:Battery",
        "citylearn_battery": "citylearn_battery:CityLearnBattery",
        "interruptible_load": "deferrable:InterruptibleLoad",
        "uninterruptible_load": "deferrable:UninterruptibleLoad",
        "fixed_load": "passive:FixedLoad",
        "solar_panels": "passive:SolarPanels",
    },
)

ELASTIC_APPLIANCES = Registry(
    "smarthome.elastic",
    {
        "memoryless": "home:Memoryless",
        "full_memory": "home:FullMemory",
        "partial_memory": "home:PartialMemory",
    },
)

_Q_LEARNER = ("learning.dqn.settings:QSettings", "learning.dqn.learner:QLearner")

# A learner's builder is a `Learner` class or an `EachSeed`. Any other is called as
# builder(settings, problem, seed).
AGENTS = Registry(
    "smarthome.agents",
    {
        "madrl": _Q_LEARNER,
        "adaptive_madrl": _Q_LEARNER,
        "independent_dqn": _Q_LEARNER,
        "centralized_dqn": _Q_LEARNER,
        "ppo": ("learning.ppo.settings:PpoSettings", "learning.ppo.learner:PpoLearner"),
        "bptt": ("learning.bptt.settings:BpttSettings", "learning.bptt.learner:LEARNER"),
        "sb3": ("learning.sb3.settings:Sb3Settings", "learning.sb3.learner:LEARNER"),
        "mpc": ("planning.settings:MpcSettings", "planning.mpc:Mpc"),
        "optimal": ("planning.settings:OptimalSettings", "planning.optimal:Optimal"),
        "convex": ("planning.settings:ConvexSettings", "planning.program.convex:Convex"),
        "rule": ("base:AgentSettings", "rule:Rule"),
        "timer": ("base:AgentSettings", "timer.agent:Timer"),
        "random": ("base:AgentSettings", "random:Random"),
    },
)

WEIGHTS = Registry(
    "smarthome.weights",
    {
        "presence_contract": "presence_contract:PresenceContract",
        "time_of_use": "time_of_use:TimeOfUse",
        "schedule": "schedule:ByHour",
        "constant": "constant:Constant",
        "random": "random:RandomWeights",
    },
)

PRICES = Registry(
    "smarthome.signals",
    {
        "none": "undated:NoPrices",
        "hourly": "undated:HourlyPrices",
        "synthetic": "sources:SyntheticPrices",
        "file": "sources:PriceFile",
        "comed": "sources:ComedPrices",
    },
)

WEATHER = Registry(
    "smarthome.signals",
    {
        "constant": "undated:ConstantWeather",
        "synthetic": "sources:SyntheticWeather",
        "file": "sources:WeatherFile",
    },
)

FORECASTS = Registry(
    "smarthome.scenarios",
    {
        "history": "forecaster:FromHistory",
        "file": "forecaster:FromFile",
        "perfect": "forecaster:Perfect",
        "published": "forecaster:AsPublished",
    },
)

TRANSFERS = Registry(
    "smarthome.config",
    {
        "none": "transfer:NoTransfer",
        "run": "transfer:FromRun",
        "nearest": "transfer:FromNearest",
        "planner": "transfer:FromPlanner",
    },
)

_TASK_MODULES = {
    **{name: f"tasks.{name}" for name in ("train", "evaluate", "compare", "report", "check_data")},
    **{name: f"tasks.{name}" for name in ("export", "transfer_study", "tradeoff", "explain")},
    "fit_weights": "tasks.fit_weights",
    "plan": "tasks.plan",
    "savings": "tasks.savings",
    "calibrate": "tasks.calibrate",
    "citylearn_2022": "studies.citylearn.study",
    "fleet": "studies.fleet.study",
    "thesis_ch4": "studies.thesis.ch4",
    "thesis_ch5": "studies.thesis.ch5",
    "thesis_scaling": "studies.thesis.scaling",
    "thesis_ch6": "studies.thesis.ch6",
    "nrel_efficacy": "studies.nrel.efficacy",
    "nrel_transfer": "studies.nrel.transfer",
    "preferences": "studies.preferences",
    "solar_home": "studies.solar_home.study",
}
# A task is a module; `runner.jobs.Task` says what it holds.
TASKS = Registry(
    "smarthome",
    {
        name: (f"{module}:{name.title().replace('_', '')}Options", f"{module}:")
        for name, module in _TASK_MODULES.items()
    },
)
