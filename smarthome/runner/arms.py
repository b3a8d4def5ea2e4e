"""What a comparison runs. An arm is one agent, and one row of the comparison's table."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from smarthome.agents.base import Agent, Problem
from smarthome.config.compose import compose
from smarthome.config.home_file import with_case
from smarthome.config.saved import SavedRun
from smarthome.config.schema import Config, validate
from smarthome.config.trees import merged
from smarthome.config.world import World
from smarthome.errors import SmarthomeError
from smarthome.homes.home import Home
from smarthome.runner.command import BASELINE, BASELINES
from smarthome.runner.jobs import seen_days
from smarthome.runner.parallel import RUNS
from smarthome.runner.scoring import evaluate, untrained_agents
from smarthome.storage.folder import METRICS, RunFolder

VISITS = "visits"
WITHOUT_FORECASTS = (*BASELINES, "random", "optimal")  # `optimal` sees the truth as it is


@dataclass(frozen=True)
class Resident:
    """An agent that was trained or planned for the home that is scored; its job scores it."""

    name: str
    job: str

    def scores(self, world: World, folder: RunFolder) -> Path:
        return folder.path / RUNS / self.job


@dataclass(frozen=True)
class Visitor:
    """An agent that was made for `model`, and is scored in the home of `actual`."""

    name: str
    model: Config
    actual: Config
    trained_in: Path

    def scores(self, world: World, folder: RunFolder) -> Path:
        place = RunFolder(folder.path / VISITS / self.name)
        if not place.finished:
            folder.say(f"Scoring {self.name}.")
            place.write_json(METRICS, self._evaluate(world, place, folder))
        return place.path

    def _evaluate(self, world: World, place: RunFolder, folder: RunFolder) -> dict[str, Any]:
        home = _seen_as(self.model.home, world.problem.home)
        held_out = replace(world.held_out, believed=self.model.home)
        world = replace(world, problem=replace(world.problem, home=home), held_out=held_out)
        config = replace(self.model, eval=replace(self.actual.eval, optimum=False))
        if not self.model.learns:
            believed = replace(world.problem, home=self.model.home)
            return evaluate(config, world, place, untrained_agents(config, believed))

        from smarthome.agents.learning.base import torch_threads

        saved = SavedRun(self.trained_in)
        if seen := seen_days(saved, world):
            folder.say(seen)
        agents: Mapping[int, Agent] = saved.policies(saved.config, saved.problem)
        with torch_threads(config.threads):
            return evaluate(config, world, place, agents, saved.folder.read_json(METRICS)["train"])


@dataclass
class Lineup:
    actual: Config  # of the home that is scored
    jobs: dict[str, Config] = field(default_factory=dict)
    arms: list[Resident | Visitor] = field(default_factory=list)
    # For an arm, each of its losses, with the arm of the same agent that is spared it.
    counterparts: dict[str, dict[str, str]] = field(default_factory=dict)


def plan(config: Config, folder: RunFolder) -> Lineup:
    """Everything is checked here, before any work."""
    names, differs = config.task.agent_names, bool(config.task.actual_env)
    actual_env = _actual_env(config)
    result = Lineup(_job(config, BASELINE, actual_env))
    if differs:
        _refuse_if_unlike(config, result.actual, "task.actual_env")
    for name in names:
        result.jobs[name] = _job(config, name, actual_env)
        arm = name
        if differs and name not in BASELINES:
            arm = _add_wrong_model(result, name, _job(config, name, config.plain["env"]), folder)
        result.arms.append(Resident(arm, name))
        if config.task.forecast_cost and name not in WITHOUT_FORECASTS:
            _add_perfect_forecasts(result, name, arm)
    if config.task.forecast_cost and set(names) <= set(WITHOUT_FORECASTS):
        raise SmarthomeError(
            "task.forecast_cost needs an agent that uses forecasts in task.agents, such as mpc"
        )
    for path in config.task.runs:
        result.arms.append(_saved_arm(path, result))
    own = config.name("agent")
    if own not in names and not config.task.runs and config.plain["agent"] != _usual(config, own):
        folder.say(f"agent.* has no effect, as {own} is not compared; use task.settings.NAME.*")
    return result


def _add_wrong_model(lineup: Lineup, name: str, model: Config, folder: RunFolder) -> str:
    """Returns the name that is left for the arm with the right one."""
    job, right = f"{name}_model", f"{name} (right model)"
    if model.learns:
        lineup.jobs[job] = model
    lineup.arms.append(Visitor(name, model, lineup.actual, folder.path / RUNS / job))
    lineup.counterparts[name] = {"wrong_model_cost": right}
    return right


def _add_perfect_forecasts(lineup: Lineup, name: str, arm: str) -> None:
    job, told = f"{name}_perfect", f"{name} (perfect forecasts)"
    lineup.jobs[job] = validate(lineup.jobs[name].plain | {"forecast": {"name": "perfect"}})
    lineup.arms.append(Resident(told, job))
    lineup.counterparts[arm] = {"forecast_cost": told}


def _job(config: Config, agent: str, env: dict[str, Any]) -> Config:
    """The comparison's config with another agent. Only `rule` computes the optimum, for all."""
    try:
        node = config.plain["agent"] if agent == config.name("agent") else _usual(config, agent)
        changes = {
            "task": {"name": "train"},
            "env": env,
            "agent": merged(node, config.task.settings.get(agent, {})),
            "eval": config.plain["eval"] | {"optimum": config.eval.optimum and agent == BASELINE},
        }
        job = validate(config.plain | changes | {"transfer": {"name": "none"}})
        return validate(config.plain | changes) if job.learns else job
    except SmarthomeError as error:
        raise SmarthomeError(f"comparing {agent}: {error}") from None


def _usual(config: Config, agent: str) -> dict[str, Any]:
    """The agent's settings as a run of its own on this home has them."""
    node = compose([f"agent={agent}"], config.plain)["agent"]
    plainly = {"agent": node, "task": {"name": "train"}, "transfer": {"name": "none"}}
    return dict(validate(config.plain | plainly).plain["agent"])


def _actual_env(config: Config) -> dict[str, Any]:
    env, given = config.plain["env"], config.task.actual_env
    if "case" in given:
        env = with_case(env, config.plain["presets"], given["case"])
    return dict(merged(env, given))


def _saved_arm(path: str, so_far: Lineup) -> Visitor:
    saved = SavedRun(path)
    if not saved.folder.finished:
        raise SmarthomeError(f"{path} is not finished; finish it with resume={path}")
    if saved.folder.read_json(METRICS).get("task") != "train":
        raise SmarthomeError(f"task.runs takes runs of task=train, and {path} is not one")
    _refuse_if_unlike(saved.config, so_far.actual, path)
    taken, name = {arm.name for arm in so_far.arms}, saved.folder.path.name
    if name.isdecimal():  # a job of a sweep
        name = f"{saved.config.name('agent')} {name}"
    while name in {*taken, *BASELINES}:
        name += "+"
    return Visitor(name, saved.config, so_far.actual, saved.folder.path)


def _seen_as(model: Home, actual: Home) -> Home:
    """An agent keeps its own sensors wherever it is scored."""
    return replace(actual, observation=model.observation)


def _refuse_if_unlike(model: Config, actual: Config, what: str) -> None:
    def shape(home: Home) -> dict[str, Any]:
        return {
            "clock": home.clock,
            "appliances": {name: type(a).__name__ for name, a in home.appliances.items()},
            "numbers of settings": list(home.setting_counts),
            "objectives": [str(channel) for channel in home.channels],
            "sensors": Problem(
                home=_seen_as(model.home, home), weights=model.weights
            ).observer.names,
        }

    made_for = shape(model.home)
    try:
        scored_in = shape(actual.home)
    except SmarthomeError as error:
        raise SmarthomeError(f"{what} does not fit the home that is scored: {error}") from None
    for aspect in (aspect for aspect in made_for if made_for[aspect] != scored_in[aspect]):
        raise SmarthomeError(
            f"{what}: an agent made for the {aspect} {made_for[aspect]} cannot run a home with "
            f"{scored_in[aspect]}; only the homes' values may differ"
        )
