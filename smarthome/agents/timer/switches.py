"""What the home does in one step, given where its timers and its limiter stand."""

from collections.abc import Mapping

import numpy as np

from smarthome.agents.base import Action, View
from smarthome.agents.rule import Rule
from smarthome.agents.timer.habits import Habits, at_a_dear_time
from smarthome.homes.appliances.base import TOLERANCE_KWH, Now, is_continuous
from smarthome.schema import Array

LIMIT = "limit.kw"  # no appliance's name has a dot
# A store's timer. Above HOLD, it is a share to keep: the store charges from the grid up to that,
# and follows the load above it.
DELIVER, FOLLOW, HOLD = -2.0, -1.0, 0.0

# The limit, and for each timed appliance 1 (on), 0 (off) or a store's mode. Each is [homes].
Switches = Mapping[str, Array]


def step_of_day(now: Now) -> int:
    return now.clock.steps_in((now.hour - now.clock.start_hour) % 24)


class Switchboard:
    """Appliances follow their rules in the room that is left them. Urgent work always has room."""

    def __init__(self, rule: Rule, habits: dict[str, Habits]) -> None:
        self._rule, self._home, self._habits = rule, rule.home, habits
        self._hours = rule.home.clock.step_hours
        self._loads = [name for name, it in habits.items() if not it.is_store]
        self._loads.sort(key=lambda name: rule.home.appliances[name].stores_energy)
        self._stores = [name for name, it in habits.items() if it.is_store]
        self._index = {name: index for index, name in enumerate(rule.home.appliances)}

    def act(self, view: View, switches: Switches) -> Action:
        shape = view.legal.shape[:2]
        action = Action(np.zeros(shape, dtype=int, order="F"), np.full(shape, np.nan))
        net_kwh = view.now.signals.get("passive_kw", np.zeros(shape[0])) * self._hours
        allowance_kwh = self._rule.allowance_kwh(view)
        limit_kwh = switches.get(LIMIT, np.inf) * self._hours
        urgent_kwh = {name: self._urgent_kwh(name, view, net_kwh) for name in self._loads}
        spare_kwh = limit_kwh - net_kwh - sum(urgent_kwh.values())
        for name in self._loads:
            room_kwh = allowance_kwh - net_kwh
            if self._habits[name].waits:
                least_kwh = self._even_kwh(name, view)
                extra_kwh = np.where(switches.get(name, 1), np.maximum(spare_kwh, least_kwh), 0)
                room_kwh = np.minimum(room_kwh, urgent_kwh[name] + extra_kwh + TOLERANCE_KWH)
            kwh = self._follow_rule(name, view, net_kwh, room_kwh, action)
            net_kwh, spare_kwh = net_kwh + kwh, spare_kwh - kwh + urgent_kwh[name]
        for name in self._stores:
            room_kwh = allowance_kwh - net_kwh
            mode = switches.get(name, np.full(shape[0], FOLLOW))
            rest_kwh = self._shown_kwh(name, view, mode, net_kwh, limit_kwh - net_kwh)
            net_kwh = net_kwh + self._follow_rule(name, view, rest_kwh, room_kwh, action)
        return action

    def _follow_rule(
        self, name: str, view: View, net_kwh: Array, room_kwh: Array, action: Action
    ) -> Array:
        """Enter the appliance's part of the action, and return what it draws."""
        appliance, index = self._home.appliances[name], self._index[name]
        state, net_kw = view.states[name], net_kwh / self._hours
        if is_continuous(appliance):
            wanted_kw = appliance.rule_kw(state, view.now, net_kw)
            power_kw, kwh = self._rule.fitted_kw(name, appliance, wanted_kw, room_kwh, view)
            action.power_kw[:, index] = power_kw
            return kwh
        wanted = appliance.rule(state, view.now, net_kw)
        action.settings[:, index], kwh = self._rule.fitted(index, name, wanted, room_kwh, view)
        return kwh

    def _urgent_kwh(self, name: str, view: View, net_kwh: Array) -> Array:
        """What cannot wait: a thermostat's call, a job at its last chance, a car that is short."""
        appliance, habits = self._home.appliances[name], self._habits[name]
        state, now, net_kw = view.states[name], at_a_dear_time(view.now), net_kwh / self._hours
        if is_continuous(appliance):
            kwh = self._rule.drawn_kwh(name, appliance, appliance.rule_kw(state, now, net_kw), view)
        else:
            by_setting = self._rule.kwh_by_setting(name, view)
            first_legal = view.legal[:, self._index[name]].argmax(1)
            setting = np.maximum(appliance.rule(state, now, net_kw), first_legal)
            kwh = by_setting[np.arange(len(setting)), setting]
        if habits.steps_to_leave is None:
            return kwh
        later_kwh = habits.gain_kwh * habits.steps_to_leave[step_of_day(now)]
        short = habits.full_kwh - appliance.held_kwh(state, now) > later_kwh + TOLERANCE_KWH
        return np.where(short, self._rule.kwh_by_setting(name, view).max(1), kwh)

    def _even_kwh(self, name: str, view: View) -> Array | float:
        """The pace that has a car ready in time. A slower one would end in a higher peak."""
        appliance, habits = self._home.appliances[name], self._habits[name]
        if habits.steps_to_leave is None:
            return 0.0
        missing_kwh = habits.full_kwh - appliance.held_kwh(view.states[name], view.now)
        return np.maximum(missing_kwh, 0) / (1 + habits.steps_to_leave[step_of_day(view.now)])

    def _shown_kwh(
        self, name: str, view: View, mode: Array, net_kwh: Array, spare_kwh: Array
    ) -> Array:
        """A store's rule cancels the load that it is shown, so this is minus what it should draw.

        In every mode but DELIVER it takes surplus sun, and covers what is above the limit.
        """
        held_kwh = self._home.appliances[name].held_kwh(view.states[name], view.now)
        full_kwh = self._habits[name].full_kwh
        wanted_kwh = np.where(mode == 1, full_kwh, (mode * full_kwh - held_kwh) * (mode > HOLD))
        charged_kwh = np.minimum(np.maximum(wanted_kwh, -net_kwh), spare_kwh)
        return np.where(mode == FOLLOW, net_kwh, np.where(mode == DELIVER, full_kwh, -charged_kwh))
