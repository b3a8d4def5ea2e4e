"""The whole config, checked. Nothing here reads data or imports a heavy library."""

from dataclasses import dataclass, field
from datetime import date
from typing import Annotated, Any, Literal

from annotated_types import Ge, Gt, Le, Lt

from smarthome.agents.base import AgentSettings, LearnerSettings
from smarthome.config import registries
from smarthome.config.elastic import SIMULATED_HOMES, check_groups, parse_elastic
from smarthome.config.home import parse_home
from smarthome.config.nodes import parse, parse_named, plain
from smarthome.elastic.home import ElasticHome
from smarthome.errors import SmarthomeError
from smarthome.homes.home import Home
from smarthome.schema import NonNegative, Settings
from smarthome.signals.zone_names import parse_timezone
from smarthome.weights.base import Weights

Seed = Annotated[int, Ge(0), Lt(2**32)]
Day = Annotated[date, Ge(date(1900, 1, 1)), Lt(date(2200, 1, 1))]
ONE_HOME_TASKS = ("savings", "plan", "explain", "fit_weights", "fleet")
NAMED_GROUPS = {
    "prices": registries.PRICES,
    "weather": registries.WEATHER,
    "forecast": registries.FORECASTS,
    "weights": registries.WEIGHTS,
    "agent": registries.AGENTS,
    "transfer": registries.TRANSFERS,
}


@dataclass(frozen=True, kw_only=True)
class Days(Settings):
    first_day: Day | None = None
    last_day: Day | None = None

    def __post_init__(self) -> None:
        if self.first_day and self.last_day and self.first_day > self.last_day:
            raise SmarthomeError(f"first_day={self.first_day} is after last_day={self.last_day}")


@dataclass(frozen=True, kw_only=True)
class Train(Days):
    episodes: Annotated[int, Ge(0), Le(10**8)] | None
    checkpoint_seconds: NonNegative
    tensorboard: bool
    probes: Annotated[int, Ge(0), Le(1000)]


@dataclass(frozen=True, kw_only=True)
class Eval(Days):
    episodes: Annotated[int, Ge(1), Le(100_000)] | None
    seed: Seed
    held_out_share: Annotated[float, Gt(0), Le(1)]
    optimum: bool
    trajectories: Annotated[int, Ge(1)]


@dataclass(frozen=True, kw_only=True)
class Root(Settings):
    seed: Seed
    seeds: Annotated[int, Ge(1), Le(4096)]
    device: Literal["cpu", "cuda"]
    threads: Annotated[int, Ge(1), Le(256)]
    plots: bool
    train: Train
    eval: Eval
    source: str | None
    env: dict[str, Any]
    agent: dict[str, Any]
    weights: dict[str, Any]
    prices: dict[str, Any]
    weather: dict[str, Any]
    forecast: dict[str, Any]
    transfer: dict[str, Any]
    task: dict[str, Any]
    defaulted: tuple[Literal["prices", "weather"], ...] = ()
    policy_sha256: dict[str, str] = field(default_factory=dict)  # by folder, once it has run
    # The blocks of the home's file that a later choice of agent, series or case draws on.
    presets: dict[str, dict[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, eq=False)
class Config:
    """`plain` is the same config as complete YAML-ready data, with each group's `name`."""

    plain: dict[str, Any] = field(repr=False)
    seed: int
    seeds: int
    device: str
    threads: int
    plots: bool
    train: Train
    eval: Eval
    source: str | None
    env: Home | ElasticHome
    agent: AgentSettings
    weights: Weights
    prices: Any
    weather: Any
    forecast: Any
    transfer: Any
    task: Any
    defaulted: tuple[str, ...]  # those of prices and weather that nobody chose or changed

    def name(self, group: str) -> str:
        return str(self.plain[group]["name"])

    @property
    def home(self) -> Home:
        """The home to simulate. Whatever asks for one thereby refuses an elastic home."""
        if isinstance(self.env, ElasticHome):
            raise SmarthomeError(
                f"env={self.env.name} is one convex program, with no steps to play and no policy: "
                f"run it with task=train, or use {SIMULATED_HOMES}"
            )
        return self.env

    @property
    def learns(self) -> bool:
        return isinstance(self.agent, LearnerSettings)

    @property
    def seed_list(self) -> list[int]:
        return list(range(self.seed, self.seed + self.seeds))

    @property
    def training_episodes(self) -> int:
        assert isinstance(self.agent, LearnerSettings)
        given = self.train.episodes
        return self.agent.episodes_for(self.home) if given is None else given


def validate(node: dict[str, Any]) -> Config:
    root = parse(Root, node, "")
    complete = plain(root)
    groups = {}
    for group, registry in NAMED_GROUPS.items():
        groups[group] = parse_named(registry, node[group], group)
        complete[group] = {"name": node[group]["name"], **plain(groups[group])}
    env: Home | ElasticHome
    if root.env.get("kind") == "elastic":
        env, complete["env"] = parse_elastic(root.env)
        check_groups(complete)
    else:
        env, complete["env"] = parse_home(root.env, priced=root.prices["name"] != "none")
        groups["weights"].schedule(env, 1.0)  # refuses weights that do not fit the home
        if env.district and root.task["name"] in ONE_HOME_TASKS:
            raise SmarthomeError(f"task={root.task['name']} is for one home; add env.district=null")
        _check_agent(groups["agent"], root, env)
    _check_transfer(groups["agent"], root)
    parse_timezone(complete["env"]["timezone"] or "UTC")
    task = parse_named(registries.TASKS, root.task, "task")
    complete["task"] = {"name": root.task["name"], **plain(task)}
    scalars = ("seed", "seeds", "device", "threads", "plots", "train", "eval", "source")
    config = Config(
        plain=complete,
        env=env,
        task=task,
        defaulted=root.defaulted,
        **groups,
        **{name: getattr(root, name) for name in scalars},
    )
    if hasattr(task, "check"):
        task.check(config)
    return config


def _check_agent(agent: AgentSettings, root: Root, home: Home) -> None:
    pair = f"agent={root.agent['name']} does not fit env={home.name}"
    try:
        if not home.appliances and root.agent["name"] != "rule" and root.task["name"] == "train":
            raise SmarthomeError("it has nothing to control; agent=rule gives its bill")
        agent.check(home)
    except SmarthomeError as error:
        raise SmarthomeError(f"{pair}: {error}") from None


def _check_transfer(agent: AgentSettings, root: Root) -> None:
    if root.transfer["name"] != "none" and not isinstance(agent, LearnerSettings):
        raise SmarthomeError(
            f"transfer={root.transfer['name']} needs a learner such as agent=ppo or agent=madrl, "
            f"not agent={root.agent['name']}"
        )
