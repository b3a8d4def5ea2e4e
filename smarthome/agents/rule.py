"""A home without smart control."""

import numpy as np

from smarthome.agents.base import Action, Agent, AgentSettings, Problem, View
from smarthome.homes.appliances.base import TOLERANCE_KWH, Modulating, is_continuous, owner_of
from smarthome.homes.clock import steps_left
from smarthome.schema import Array


class Rule(Agent):
    """Each appliance follows its own rule, turned down as far as a contract or the limit needs."""

    observes = False

    def __init__(self, settings: AgentSettings, problem: Problem, seed: int = 0) -> None:
        self.home = problem.home
        # Storage goes last, since it answers what the others draw.
        self._in_turn = sorted(
            enumerate(self.home.appliances.items()), key=lambda e: e[1][1].stores_energy
        )
        # A subclass with a `step_kw` of its own cannot use its parent's short cut.
        self._own_physics = {
            name
            for name, it in self.home.appliances.items()
            if is_continuous(it) and "drawn_kwh" not in vars(owner_of(it, "step_kw", "drawn_kwh"))
        }
        # What a step draws never depends on its hidden draws, so any serve.
        self._any_draws = {}
        for name, appliance in self.home.appliances.items():
            _, chance = appliance.start(np.random.default_rng(seed), 1, self.home.clock)
            self._any_draws[name] = {key: draws[0] for key, draws in chance.items()}

    def act(self, view: View) -> Array | Action:
        hours, shape = self.home.clock.step_hours, view.legal.shape[:2]
        net_kwh = view.now.signals.get("passive_kw", np.zeros(shape[0])) * hours
        allowance_kwh = self.allowance_kwh(view)
        settings, power_kw = np.zeros(shape, dtype=int, order="F"), np.full(shape, np.nan)
        for index, (name, appliance) in self._in_turn:
            state, room_kwh = view.states[name], allowance_kwh - net_kwh
            if is_continuous(appliance):
                wanted_kw = appliance.rule_kw(state, view.now, net_kwh / hours)
                power_kw[:, index], kwh = self.fitted_kw(name, appliance, wanted_kw, room_kwh, view)
            else:
                wanted = appliance.rule(state, view.now, net_kwh / hours)
                settings[:, index], kwh = self.fitted(index, name, wanted, room_kwh, view)
            net_kwh = net_kwh + kwh
        return Action(settings, power_kw) if any(self.home.continuous) else settings

    def fitted_kw(
        self, name: str, appliance: Modulating, wanted_kw: Array, room_kwh: Array, view: View
    ) -> tuple[Array, Array]:
        """As much of the wanted power as fits the room, and what it draws."""
        kwh, room_kwh = self.drawn_kwh(name, appliance, wanted_kw, view), np.maximum(room_kwh, 0)
        if not (over := kwh > room_kwh).any():
            return wanted_kw, kwh
        less_kw = appliance.asking_for(room_kwh / self.home.clock.step_hours, wanted_kw)
        power_kw = np.where(over, less_kw, wanted_kw)
        return power_kw, self.drawn_kwh(name, appliance, power_kw, view)

    def fitted(
        self, index: int, name: str, wanted: Array, room_kwh: Array, view: View
    ) -> tuple[Array, Array]:
        """The highest legal setting up to the wanted one that fits the room, and what it draws."""
        if view.legal[np.arange(len(wanted)), index, wanted].all():  # as it nearly always is
            appliance, state = self.home.appliances[name], view.states[name]
            kwh = appliance.step(state, wanted, view.now, self._any_draws[name]).kwh
            if (kwh <= np.maximum(room_kwh, 0)).all():
                return wanted, kwh
        kwh, count = self.kwh_by_setting(name, view), self.home.setting_counts[index]
        legal = view.legal[:, index, :count]
        fits = kwh <= np.maximum(room_kwh, 0)[:, None]
        options = legal & fits & (np.arange(count) <= wanted[:, None])
        highest = count - 1 - options[:, ::-1].argmax(1)
        settings = np.where(options.any(1), highest, legal.argmax(1))
        return settings, kwh[np.arange(len(kwh)), settings]

    def allowance_kwh(self, view: View) -> Array:
        """The most that the home may import in this step."""
        home = self.home.on(view.now.clock)
        limit_kwh = (home.tariff.limit_kw or np.inf) * home.clock.step_hours
        allowance_kwh = np.full(len(view.legal), limit_kwh)
        if contract := home.contract_at[view.now.step]:
            left_kwh = contract.threshold_kwh - view.metered_total_kwh - 3 * TOLERANCE_KWH
            steps = steps_left(contract, home.clock)[view.now.step]
            allowance_kwh = np.minimum(allowance_kwh, left_kwh - self._fixed_kwh(view, steps))
        return allowance_kwh + TOLERANCE_KWH

    def _fixed_kwh(self, view: View, steps: int) -> Array | float:
        """What passive devices are expected to draw in the later ones of so many steps."""
        if not self.home.passives:
            return 0.0
        later_kw = view.forecast(steps)["passive_kw"][1:]
        return np.maximum(later_kw.sum(0), 0) * self.home.clock.step_hours

    def kwh_by_setting(self, name: str, view: View) -> Array:
        """[homes, settings]."""
        appliance = self.home.appliances[name]
        settings = np.arange(appliance.setting_count)[:, None]
        kwh = np.empty((appliance.setting_count, len(view.legal)))
        kwh[:] = appliance.step(view.states[name], settings, view.now, self._any_draws[name]).kwh
        return kwh.T

    def drawn_kwh(self, name: str, appliance: Modulating, power_kw: Array, view: View) -> Array:
        drawn = Modulating.drawn_kwh if name in self._own_physics else type(appliance).drawn_kwh
        return drawn(appliance, view.states[name], power_kw, view.now, self._any_draws[name])
