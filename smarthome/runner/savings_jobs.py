"""What `task=savings` runs: the controller and its baselines, all on the same days."""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any

from smarthome.config.saved import SavedRun
from smarthome.config.schema import Config, validate
from smarthome.config.sizes import without
from smarthome.config.world import build_world
from smarthome.errors import SmarthomeError
from smarthome.evaluation.savings import NO_BATTERY, NOT_BOUGHT
from smarthome.runner.command import BASELINES
from smarthome.runner.jobs import seen_days, training_days

LEARNERS_HELD_OUT_SHARE = 0.25


def savings_jobs(config: Config) -> dict[str, Config]:
    """By name. `controller_of` says which is the controller's."""
    home, controller = config.home, controller_of(config)
    node: dict[str, Any] = config.plain | _scored_days(config) | {"plots": False}
    node["eval"] = node["eval"] | {"optimum": False}
    jobs = {}
    if home.batteries and len(home.batteries) < len(home.appliances) + len(home.passives):
        jobs[NO_BATTERY] = _job(config, _without(node, home.batteries), "rule")
    for agent in (*BASELINES, controller) if home.appliances else (controller,):
        jobs[agent] = _job(config, node, agent)
    if bought := config.task.purchases(home):
        reference = _not_bought(config, node, bought)
        if NO_BATTERY not in jobs or reference.plain != jobs[NO_BATTERY].plain:
            jobs[NOT_BOUGHT] = reference
    return jobs


def controller_of(config: Config) -> str:
    return config.name("agent") if config.home.appliances else "rule"


def _job(config: Config, node: dict[str, Any], agent: str) -> Config:
    if agent == config.name("agent") and config.learns:
        if not config.source:
            return validate(node | {"task": {"name": "train"}})
        return validate(node | {"task": {"name": "evaluate"}, "transfer": {"name": "none"}})
    own = config.plain["agent"] if agent == config.name("agent") else {"name": agent}
    afresh = {"source": None, "policy_sha256": {}, "transfer": {"name": "none"}}
    return validate(node | afresh | {"task": {"name": "train"}, "agent": own})


def _without(node: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    for name in names:
        node = without(node, name)
    return node


def _not_bought(config: Config, node: dict[str, Any], bought: Iterable[str]) -> Config:
    """The same controller without the purchase, which is credited only with what it adds."""
    home, stores = config.home, [name for name in bought if name in config.home.appliances]
    node = _without(node, stores)
    for name in (name for name in bought if name not in stores):
        node["env"]["appliances"][name] = node["env"]["appliances"][name] | {"scale": 0}
    if len(stores) == len(home.appliances):
        return _job(config, node, "rule")
    if stores and config.learns and config.source:
        raise SmarthomeError(
            "payback needs the same controller in the home without its battery, which a saved "
            "policy cannot run; leave out the battery's price, or use agent=mpc"
        )
    return _job(config, node, config.name("agent"))


def _scored_days(config: Config) -> dict[str, Any]:
    """The `train` and `eval` nodes: every day that the controller has not trained on."""
    train, scored = config.plain["train"], config.plain["eval"]
    if not config.source:
        if config.learns and config.eval.held_out_share == 1:
            scored = scored | {"held_out_share": LEARNERS_HELD_OUT_SHARE}
        return {"eval": scored}
    train = train | {"first_day": None, "last_day": None}
    every_day = {"train": train, "eval": scored | {"held_out_share": 1}}
    if not config.learns:
        return every_day
    world, source = build_world(validate(config.plain | every_day)), SavedRun.of_source(config)
    if not world.series:  # without data the days are all alike, and their dates are only labels
        return {}
    if (trained := training_days(source)) and seen_days(source, world):
        every_day["eval"] |= _untrained_days(world.data["eval"], trained)
    return every_day


def _untrained_days(scored: dict[str, Any], trained: dict[str, Any]) -> dict[str, str]:
    """The longer of the stretches before and after the training days."""
    (first, last), (began, ended) = (
        [date.fromisoformat(days[key]) for key in ("first_day", "last_day")]
        for days in (scored, trained)
    )
    sides = ((ended + timedelta(1), last), (first, began - timedelta(1)))
    first, last = max(sides, key=lambda side: side[1] - side[0])
    if first > last:
        raise SmarthomeError(
            f"the source trained on {began} to {ended}, which leaves none of these days to score; "
            "give it other data or other eval.first_day and eval.last_day"
        )
    return {"first_day": str(first), "last_day": str(last)}
