"""`task=tradeoff source=DIR`: what one trained policy does across the range of weights."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
from annotated_types import Ge, Le

from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError, suggest
from smarthome.runner.jobs import caveats, open_world
from smarthome.schema import Array, Count, Positive, Settings
from smarthome.storage.folder import RunFolder
from smarthome.weights.base import objective_mask

if TYPE_CHECKING:
    import pandas as pd

EXACT = "optimal"
AXES = ["cost", "discomfort"]


@dataclass(frozen=True, kw_only=True)
class TradeoffOptions(Settings):
    points: Annotated[int, Ge(2), Le(200)]
    widest_ratio: Annotated[Positive, Ge(1.1), Le(10**6)]
    episodes: Count
    against: str = "comfort"  # the objective that is traded against energy

    @property
    def ratios(self) -> Array:
        return np.geomspace(1 / self.widest_ratio, self.widest_ratio, self.points)

    def check(self, config: Config) -> None:
        others = dict.fromkeys(it for _, it in config.home.channels if it != "energy")
        if self.against not in others:
            raise SmarthomeError(
                f"env={config.home.name} has no {self.against} to trade against cost. "
                f"For task.against: {suggest(self.against, others)}"
            )


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    import pandas as pd

    from smarthome.agents.learning.base import torch_threads
    from smarthome.deploy.controller import source_policies
    from smarthome.evaluation.preferences import exact_planner, outcomes
    from smarthome.reporting.summary import for_terminal
    from smarthome.weights.given import under_each

    options, home = config.task, config.home
    agents = {f"seed {seed}": policy for seed, policy in source_policies(config).items()}
    world = open_world(config, folder)
    episodes = world.held_out.spread(config.eval.seed, options.episodes)
    planner = exact_planner(world.problem)
    if planner is None:
        folder.say(f"env={home.name} has no exact planner, so the policy's front stands alone.")

    def penalties(agent: Any, weights: Array) -> Array:
        rewards = outcomes(agent, world.problem, under_each(weights, episodes))
        return 0.0 - rewards.reshape(len(weights), len(episodes), -1).mean(1)

    # Other objectives weigh nothing here, or the optimum would leave the front to serve them.
    masks = np.array(
        [objective_mask(home, name) for name in ("energy", options.against)], dtype=float
    )
    along_front = options.ratios[:, None] * masks[0] + masks[1]
    fronts, responses = [], []
    with torch_threads(config.threads):
        for name, agent in (agents | ({EXACT: planner} if planner else {})).items():
            points = dict(zip(AXES, masks @ penalties(agent, along_front).T, strict=True))
            fronts.append(pd.DataFrame({"policy": name, "energy_weight": options.ratios} | points))
        for name, agent in agents.items():
            for index, channel in enumerate(home.channels):
                weights = np.ones((options.points, len(home.channels)))
                weights[:, index] = options.ratios
                rows = {"policy": name, "objective": str(channel), "weight": options.ratios}
                own = penalties(agent, weights)[:, index]
                responses.append(pd.DataFrame(rows | {"penalty": own}))

    front, response = pd.concat(fronts), pd.concat(responses)
    volumes, reference = _hypervolumes(front)
    trends = _trends(response)
    for name, table in {"front": front, "response": response, "hypervolume": volumes}.items():
        folder.write_table(f"{name}.csv", table)
    folder.say(for_terminal(volumes, f"Cost against the penalty for {options.against}"))
    folder.say(for_terminal(trends, "Each objective's penalty as its own weight rises"))
    return {
        "agent": config.name("agent"),
        "env": config.name("env"),
        **caveats(config),
        "reference": dict(zip(AXES, reference.tolist(), strict=True)),
        "hypervolume": volumes.to_dict("records"),
        "response": trends.to_dict("records"),
    }


def _hypervolumes(front: "pd.DataFrame") -> tuple["pd.DataFrame", Array]:
    """Up to a point just past the ends of the exact front, or else of all the fronts."""
    import pandas as pd

    from smarthome.evaluation.fronts import hypervolume, reference_point

    points = {name: rows[AXES].to_numpy() for name, rows in front.groupby("policy", sort=False)}
    reference = reference_point(points.get(EXACT, front[AXES].to_numpy()))
    volumes = {name: hypervolume(own, reference) for name, own in points.items()}
    table = pd.DataFrame({"policy": volumes.keys(), "hypervolume": volumes.values()})
    if volumes.get(EXACT):
        table["of_exact_pct"] = 100 * table["hypervolume"] / volumes[EXACT]
    return table, reference


def _trends(response: "pd.DataFrame") -> "pd.DataFrame":
    """Means over seeds at the two ends, and the worst seed's setback."""
    from smarthome.evaluation.fronts import largest_setback_pct

    by_seed = response.groupby(["objective", "policy"], sort=False)["penalty"].agg(
        at_least_weight="first",
        at_most_weight="last",
        setback_pct=lambda penalties: largest_setback_pct(penalties.to_numpy()),
    )
    ways = {"at_least_weight": "mean", "at_most_weight": "mean", "setback_pct": "max"}
    return by_seed.groupby("objective", sort=False).agg(ways).reset_index()


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    from smarthome.reporting.preference_plots import draw_front, draw_response
    from smarthome.reporting.summary import title

    tariff = config.home.tariff
    unit = f"{tariff.penalty_per_kwh:g} for each kWh" if tariff.billing == "flat" else "cents"
    draw_front(folder, title(metrics), unit, EXACT, config.task.against)
    draw_response(folder, title(metrics))
