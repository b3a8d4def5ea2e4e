"""The `env` node of an elastic home, and what it can be combined with."""

from dataclasses import dataclass, field
from typing import Any, Literal

from smarthome.config.nodes import parse, parse_named, plain
from smarthome.config.registries import ELASTIC_APPLIANCES
from smarthome.elastic.home import ElasticHome, KwhBySlot
from smarthome.errors import SmarthomeError
from smarthome.homes.clock import Clock
from smarthome.schema import NonNegative, Settings

SIMULATED_HOMES = "env=heater, env=heater_ev or env=nrel_home"


@dataclass(frozen=True, kw_only=True)
class ElasticNode(Settings):
    name: str
    kind: Literal["elastic"]
    appliances: dict[str, dict[str, Any] | None]  # null leaves an appliance out
    timezone: str | None = None
    clock: Clock = field(default_factory=Clock)
    cap_kwh: KwhBySlot | None = None
    utility_weight: NonNegative = 1.0
    cost_weight: NonNegative = 1.0


def parse_elastic(node: object) -> tuple[ElasticHome, dict[str, Any]]:
    """The home, and its node with every default filled in."""
    env = parse(ElasticNode, node, "env")
    given = {name: entry for name, entry in env.appliances.items() if entry is not None}
    appliances = {
        name: parse_named(ELASTIC_APPLIANCES, entry, f"env.appliances.{name}", tag="kind")
        for name, entry in given.items()
    }
    home = ElasticHome(
        name=env.name,
        appliances=appliances,
        clock=env.clock,
        cap_kwh=env.cap_kwh,
        utility_weight=env.utility_weight,
        cost_weight=env.cost_weight,
    )
    filled = {name: {"kind": given[name]["kind"], **plain(a)} for name, a in appliances.items()}
    return home, plain(env) | {"appliances": dict.fromkeys(env.appliances) | filled}


def check_groups(config: dict[str, Any]) -> None:
    """Refuse the options that an elastic home would otherwise ignore."""
    env, agent = f"env={config['env']['name']}", f"agent={config['agent']['name']}"
    if agent != "agent=convex":
        raise SmarthomeError(
            f"{agent} does not fit {env}, which is one convex program with no steps to play: "
            f"use {env} agent=convex, or {agent} with {SIMULATED_HOMES}"
        )
    if config["prices"]["name"] == "none":
        raise SmarthomeError(f"{env} needs prices: use prices=hourly, synthetic, file or comed")
    if config["weather"]["name"] != "constant":
        raise SmarthomeError(
            f"{env} reads no weather: use weather=constant, and set an appliance's ambient_c"
        )
    weights = config["weights"]
    neutral = weights["name"] == "constant" and set(weights["objectives"].values()) == {1}
    if not neutral or weights["appliances"]:
        raise SmarthomeError(
            f"{env} does not read weights=: set env.utility_weight, env.cost_weight or "
            "env.appliances.NAME.importance"
        )
