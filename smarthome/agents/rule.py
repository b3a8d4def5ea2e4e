"""A home without smart control."""

import numpy as np

from smarthome.agents.base import Agent, AgentSettings, Problem, View
from smarthome.homes.appliances.base import TOLERANCE_KWH
from smarthome.schema import Array


class Rule(Agent):
    """Each appliance follows its own rule, turned down as far as a contract or the limit needs."""

    def __init__(self, settings: AgentSettings, problem: Problem, seed: int = 0) -> None:
        self.home = problem.home
        self._any_draws = {
            name: appliance.start(np.random.default_rng(seed), 1, self.home.clock)[1]
            for name, appliance in self.home.appliances.items()
        }

    def act(self, view: View) -> Array:
        step_hours = self.home.clock.step_hours
        net_kwh = view.now.signals.get("passive_kw", np.zeros(len(view.legal))) * step_hours
        allowance_kwh = self._allowance_kwh(view)
        settings = np.zeros(view.legal.shape[:2], dtype=int, order="F")
        # Storage goes last, since it answers what the others draw.
        in_turn = sorted(
            enumerate(self.home.appliances.items()), key=lambda e: e[1][1].stores_energy
        )
        for index, (name, appliance) in in_turn:
            wanted = appliance.rule(view.states[name], view.now, net_kwh / step_hours)
            kwh = self.kwh_by_setting(name, view)
            legal = view.legal[:, index, : appliance.setting_count]
            fits = (kwh <= 0) | (net_kwh[:, None] + kwh <= allowance_kwh[:, None])
            options = legal & fits & (np.arange(appliance.setting_count) <= wanted[:, None])
            highest = appliance.setting_count - 1 - options[:, ::-1].argmax(1)
            settings[:, index] = np.where(options.any(1), highest, legal.argmax(1))
            net_kwh = net_kwh + kwh[np.arange(len(kwh)), settings[:, index]]
        return settings

    def _allowance_kwh(self, view: View) -> Array:
        """The most that the home may import in this step."""
        limit_kw = self.home.tariff.limit_kw or np.inf
        allowance_kwh = np.full(len(view.legal), limit_kw * self.home.clock.step_hours)
        if contract := self.home.contract_at[view.now.step]:
            left_kwh = contract.threshold_kwh - view.metered_total_kwh - 3 * TOLERANCE_KWH
            allowance_kwh = np.minimum(allowance_kwh, left_kwh - self._fixed_kwh_to_come(view))
        return allowance_kwh + TOLERANCE_KWH

    def _fixed_kwh_to_come(self, view: View) -> Array | float:
        """What passive devices will draw in the contract's later steps."""
        if not self.home.passives:
            return 0.0
        last_step = min(step for step in self.home.settling_steps if step >= view.now.step)
        later_kw = view.forecast()["passive_kw"][1 : last_step - view.now.step + 1]
        return np.maximum(later_kw.sum(0), 0) * self.home.clock.step_hours

    def kwh_by_setting(self, name: str, view: View) -> Array:
        """[homes, settings]. What a step draws never depends on its hidden draws, so any serve."""
        appliance = self.home.appliances[name]
        chance = {key: draws[0] for key, draws in self._any_draws[name].items()}
        settings = np.arange(appliance.setting_count)[:, None]
        kwh = appliance.step(view.states[name], settings, view.now, chance).kwh
        return np.broadcast_to(kwh, (appliance.setting_count, len(view.legal))).T
