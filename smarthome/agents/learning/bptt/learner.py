"""Trains the policy on the gradient of a window's return, taken back through the battery.

The battery's derivatives are finite differences of its own `step_kw`, so its physics stand once.
"""

from copy import deepcopy
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Problem
from smarthome.agents.learning.base import as_floats
from smarthome.agents.learning.bptt import inputs
from smarthome.agents.learning.bptt.policy import BatteryPolicy, Encoded, Moment
from smarthome.agents.learning.bptt.settings import BpttSettings
from smarthome.agents.learning.bptt.windows import Logbook, Windows
from smarthome.agents.learning.trainer import EachSeed, Trainer
from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import Now
from smarthome.homes.grid import FeederReading, grid_cents
from smarthome.homes.home import HOME
from smarthome.scenarios.scenario import Scenario

# The policy plays a window's last hours but does not learn from them, since their worth hangs on
# what comes after the window.
LEARNED_HOURS, TAIL_HOURS = 44, 16
UPDATES_PER_ROUND, WARM_UP_SHARE, LARGEST_GRADIENT = 5, 0.03, 0.5
NUDGE = 1e-4  # kWh and kW
# A request that the battery cannot meet has no gradient; this small cost leads back from there.
UNMET_COST, UNMET_FREE_KW = 0.001, 0.3

_logbooks: WeakKeyDictionary[Scenario, Logbook] = WeakKeyDictionary()  # seeds share one


class BpttTrainer(Trainer):
    policy_class = BatteryPolicy
    policy: BatteryPolicy

    def __init__(
        self, settings: BpttSettings, problem: Problem, scenario: Scenario, device: str
    ) -> None:
        if device != "cpu":
            raise SmarthomeError("agent=bptt steps the battery on the processor; use device=cpu")
        super().__init__(settings, problem, scenario, device)
        self.episodes_per_round = UPDATES_PER_ROUND * settings.homes
        if scenario not in _logbooks:
            steps = problem.home.clock.steps_in(LEARNED_HOURS + TAIL_HOURS)
            _logbooks[scenario] = Logbook(problem, scenario, steps)
        policy, self._logbook = self.policy, _logbooks[scenario]
        policy.unit_kw.fill_(max(self._logbook.mean_load_kw, policy.battery.capacity_kwh / 24))
        self._frozen = deepcopy(policy).requires_grad_(False)
        inner = (
            policy.encoder,
            policy.from_own,
            policy.from_all,
            policy.from_moment,
            policy.middle,
        )
        matrices = [layer.weight for layer in inner]
        rest = [it for it in policy.parameters() if not any(it is other for other in matrices)]
        self.optimisers = [
            torch.optim.Muon(
                matrices,
                weight_decay=settings.weight_decay,
                momentum=0.9,
                adjust_lr_fn="match_rms_adamw",
            ),
            torch.optim.Adam(rest, betas=(0.9, 0.98)),
        ]

    def train_round(self, rng: np.random.Generator, progress: float) -> dict[str, float]:
        rate = self.settings.learning_rate * min(0.1 + progress / WARM_UP_SHARE, 1 - progress)
        usual_cents = 2 * self.problem.usual_reward * float(self.policy.unit_kw)  # in an hour
        returns = []
        for _ in range(UPDATES_PER_ROUND):
            cents, unmet_kw = self._play(self._logbook.draw(rng, self.settings.homes), rng)
            self.policy.zero_grad()
            (cents / usual_cents + UNMET_COST * unmet_kw).backward()
            torch.nn.utils.clip_grad_norm_(self.policy.parameters(), LARGEST_GRADIENT)
            for optimiser in self.optimisers:
                optimiser.param_groups[0]["lr"] = rate
                optimiser.step()
            returns.append(-24 * cents.item())
        return {"return": float(np.mean(returns))}

    def _play(self, windows: Windows, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """The mean home's weighted cost of an hour, and the power that it asked for in vain."""
        home, hours = self.problem.home, self.problem.home.clock.step_hours
        first = self._first_moment(windows, rng)
        moment, rows = first, []
        self._frozen.load_state_dict(self.policy.state_dict())
        learned = home.clock.steps_in(LEARNED_HOURS)
        for policy, part in ((self.policy, slice(learned)), (self._frozen, slice(learned, None))):
            encoded = policy.encode(windows.flows_kw[part], windows.shared[part])
            for passive_kw, *now in zip(windows.passive_kw[part], *encoded, strict=True):
                asked_kw = policy.power_kw(Encoded(*now), moment)
                stored_kwh, kwh, *rewards = self._step(moment.stored_kwh, asked_kw)
                rows.append((asked_kw, kwh, moment.last_kw, moment.peak_kw, *rewards))
                last_kw, peak_kw = moment.last_kw, moment.peak_kw
                if home.grid.objectives:
                    last_kw = (passive_kw + kwh / hours).mean(-1, keepdim=True)
                    peak_kw = torch.maximum(peak_kw, last_kw)
                moment = Moment(stored_kwh, stored_kwh - moment.stored_kwh, last_kw, peak_kw)
        asked_kw, kwh, last_kw, peak_kw, *rewards = map(torch.stack, zip(*rows, strict=True))
        before = FeederReading(cast(Any, last_kw), cast(Any, peak_kw))
        cents = self._costs(windows, windows.passive_kw * hours + kwh, before, rewards).mean()
        kept = self._worth(windows) * (moment.stored_kwh - first.stored_kwh)
        unmet_kw = ((asked_kw - kwh / hours).abs() - UNMET_FREE_KW).relu().mean()
        return (cents - kept.mean() / len(kwh)) / hours, unmet_kw

    def _first_moment(self, windows: Windows, rng: np.random.Generator) -> Moment:
        """A district's batteries are about equally full, and its peak about twice its mean load."""
        battery, (load_kw, solar_kw) = self.policy.battery, windows.flows_kw[0].unbind(-2)
        districts = (len(load_kw), 1)
        share = (rng.random(districts) + rng.normal(0, 0.3, load_kw.shape[:2])).clip(0, 1)
        stored_kwh = as_floats(battery.min_kwh + share * (battery.capacity_kwh - battery.min_kwh))
        last_kw = (load_kw - solar_kw)[..., inputs.LATEST].mean(-1, keepdim=True)
        peak_kw = self.policy.unit_kw + load_kw[..., inputs.DAYS_MEAN].mean(-1, keepdim=True)
        peak_kw = peak_kw * as_floats(rng.uniform(0.7, 1.2, districts))
        is_read = bool(self.problem.home.grid.objectives)
        return Moment(stored_kwh, 0 * stored_kwh, is_read * last_kw, is_read * peak_kw)

    def _step(self, stored_kwh: Tensor, asked_kw: Tensor) -> tuple[Tensor, ...]:
        """The next charge, the kWh drawn and the battery's rewards, each with its gradient."""
        battery, given = self.policy.battery, torch.stack([stored_kwh, asked_kw])
        points = given.detach().numpy()[:, None] + NUDGE * np.eye(2, 3, 1)[..., None, None]
        now = Now(self.problem.home.clock, 0, 0.0, {})
        state = {"stored_kwh": points[0], "capacity_kwh": np.array(battery.capacity_kwh)}
        after, kwh, rewards = battery.step_kw(
            state, points[1].clip(*battery.power_limits_kw()), now, {}
        )
        values = np.array(np.broadcast_arrays(after["stored_kwh"], kwh, *rewards))
        slopes = as_floats((values[:, 1:] - values[:, :1]) / NUDGE)
        return (as_floats(values[:, 0]) + (slopes * (given - given.detach())).sum(1)).unbind()

    def _costs(
        self, windows: Windows, net_kwh: Tensor, before: FeederReading, rewards: list[Tensor]
    ) -> Tensor:
        """[steps, districts, homes], weighted."""
        home, mean_kwh = self.problem.home, net_kwh.mean(-1, keepdim=True)
        billed_kwh = mean_kwh if home.bills_together else net_kwh
        price = torch.where(billed_kwh > 0, windows.import_price, windows.export_price)
        if (limit_kw := home.tariff.export_limit_kw) is not None:
            billed_kwh = billed_kwh.clamp(min=-limit_kw * home.clock.step_hours)
        flows: Any = (mean_kwh / home.clock.step_hours, net_kwh, windows.carbon_kg_per_kwh)
        shared: Any = grid_cents(home.grid, before, *flows)[0] | {"energy": price * billed_kwh}
        own = dict(zip(self.policy.battery.objectives, rewards, strict=True))
        total = torch.zeros(())
        for (owner, name), weight in zip(home.channels, windows.weights.unbind(-1), strict=True):
            total = total + weight * (shared[name] if owner == HOME else -own[name])
        return total

    def _worth(self, windows: Windows) -> Tensor:
        """[districts, 1]: what a stored kWh would save, in the window's mean step."""
        home, battery = self.problem.home, self.policy.battery
        cents = {"energy": windows.import_price}
        if "carbon" in home.grid.objectives:
            cents["carbon"] = home.grid.carbon_cents_per_kg * windows.carbon_kg_per_kwh
        parts = [windows.weights[..., home.channel_index[HOME, k]] * it for k, it in cents.items()]
        delivered_kwh = battery.held_kwh({"stored_kwh": np.ones(())}, Now(home.clock, 0, 0.0, {}))
        return float(delivered_kwh) * torch.stack(parts).sum(0).mean(0)


LEARNER = EachSeed(BpttTrainer)
