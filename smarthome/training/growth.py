"""`transfer=run transfer.grow=true`: start a larger home from a smaller home's advisors."""

from typing import Any, NoReturn

from smarthome.agents.learning.base import Learner
from smarthome.agents.learning.dqn.growth import grown
from smarthome.agents.learning.dqn.learner import QLearner
from smarthome.agents.learning.dqn.network import QNetwork
from smarthome.agents.learning.dqn.settings import QSettings
from smarthome.config.saved import SavedRun
from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.storage.folder import POLICY, RunFolder

MOST_NAMES_LISTED = 6


def grow_from(
    source: SavedRun, config: Config, learner: Learner, folder: RunFolder
) -> dict[str, Any]:
    if not isinstance(learner, QLearner):
        raise SmarthomeError(
            f"transfer.grow=true needs advisors, which agent={config.name('agent')} lacks; "
            "use agent=adaptive_madrl, agent=madrl or agent=independent_dqn"
        )
    _check_agent(source, config)
    assert isinstance(source.config.agent, QSettings)
    small, large = QNetwork(source.config.agent, source.problem, 1, "cpu"), learner.network
    before, after = _parts(source.config, small), _parts(config, large)
    _check_fit(source, small, large, _only_in(before, after))

    learner.start_from(grown(small, source.trained.for_seeds(config.seeds), large))
    added = _only_in(after, before)
    folder.say(f"Growing the networks of {source.folder.path}. New: {_listed(added) or 'nothing'}.")
    return {"source": str(source.folder.path), "added": added}


def _parts(config: Config, network: QNetwork) -> dict[str, list[str]]:
    home = config.home
    counts = zip(home.appliances, home.setting_counts, strict=True)
    return {
        "appliances": [f"{name} ({count} settings)" for name, count in counts],
        "objectives": [str(channel) for channel in home.channels],
        "sensors": network.layout.features,
    }


def _only_in(one: dict[str, list[str]], other: dict[str, list[str]]) -> dict[str, list[str]]:
    return {kind: [name for name in one[kind] if name not in other[kind]] for kind in one}


def _listed(parts: dict[str, list[str]]) -> str:
    return "; ".join(
        f"{kind} {', '.join(names[:MOST_NAMES_LISTED])}"
        + (f" and {more} more" if (more := len(names) - MOST_NAMES_LISTED) > 0 else "")
        for kind, names in parts.items()
        if names
    )


def _check_agent(source: SavedRun, config: Config) -> None:
    saved, wanted = source.config.plain["agent"], config.plain["agent"]
    if saved["name"] != wanted["name"]:
        _refuse(source, f"it ran agent={saved['name']}, so this run must too")
    pairs = {key: (saved[key], wanted[key]) for key in ("advisors", "weighted_rewards")}
    pairs |= {f"network.{k}": (v, wanted["network"][k]) for k, v in saved["network"].items()}
    for key, (then, now) in pairs.items():
        if then != now:
            _refuse(source, f"it has agent.{key}={then}, and this run has {now}; make them equal")


def _check_fit(
    source: SavedRun, small: QNetwork, large: QNetwork, lost: dict[str, list[str]]
) -> None:
    if any(lost.values()):
        _refuse(source, f"a home can only gain parts, and this one lacks {_listed(lost)}")
    for trunk, inputs in small.layout.inputs.items():
        for name in (name for name in inputs if name not in large.layout.inputs[trunk]):
            _refuse(source, f"its '{trunk}' has learned from {name}; add that to agent.sees")
    if small.actions != large.actions and (
        small.joint is not None or small.settings.network.form == "state_action"
    ):
        _refuse(source, "its actions would change their meaning; train from scratch")
    shapes = {name: tensor.shape[1:] for name, tensor in source.trained.networks.items()}
    if shapes != {name: tensor.shape[1:] for name, tensor in small.by_seed().items()}:
        _refuse(source, f"its {POLICY} does not match its config; use another run")


def _refuse(source: SavedRun, why: str) -> NoReturn:
    raise SmarthomeError(f"the policy in {source.folder.path} cannot grow into this run: {why}")
