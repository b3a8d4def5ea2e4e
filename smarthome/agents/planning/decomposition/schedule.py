"""A plan as a person or another program reads it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from smarthome.agents.planning.decomposition.plan import HorizonPlan
from smarthome.homes.appliances.base import LOCAL_MINUTE, State
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE
from smarthome.homes.tariffs.meter import Meter
from smarthome.homes.tariffs.reading import Reading
from smarthome.schema import Array


@dataclass(frozen=True, eq=False)
class ComingSchedule:
    """What one home expects to do on the mean forecast. Arrays are [steps, appliances].

    Where a car may or may not be at home, its power and state are means over the chances.
    """

    _plan: HorizonPlan

    @property
    def signals(self) -> dict[str, Array]:
        """The forecast [steps] that it was planned on."""
        return dict(self._plan.horizon.signals)

    @cached_property
    def settings(self) -> Array:
        """0 where a power is asked for."""
        return self._by_appliance(0).astype(int)

    @cached_property
    def power_kw(self) -> Array:
        """What to ask for, as in an `Action`: NaN where the setting applies."""
        return self._by_appliance(1)

    @cached_property
    def kwh(self) -> Array:
        """Drawn; negative when delivered."""
        return self._by_appliance(2)

    @cached_property
    def states(self) -> dict[str, State]:
        """[steps + 1] for each appliance's level and mode, and for what else its physics carry."""
        its = self._plan.horizon.tabulators
        states = {name: self._state(i) for i, it in enumerate(its) for name in it.unit.columns}
        return {name: states[name] for name in self._plan.horizon.home.appliances}

    def _state(self, place: int) -> State:
        plan = self._plan
        it, course = plan.horizon.tabulators[place], plan.descent.courses[place]
        state = {it.grid.level: (course.chance * course.level).sum(1)}
        if it.grid.mode:
            state[it.grid.mode] = course.chance @ it.grid.modes
        if it.follows(plan.rests[place]):
            rest = plan.horizon.followed(it, plan.intention(place), 0.0)
            state |= {it.grid.level: rest.level} | rest.at(np.arange(len(rest.course)))
        return state

    def _by_appliance(self, part: int) -> Array:
        names = self._plan.horizon.home.appliances
        columns = np.empty((len(self._plan.steps), len(names)))
        for column, name in enumerate(names):
            columns[:, column] = self._requests[name][part]
        return columns

    @cached_property
    def _requests(self) -> dict[str, tuple[Array, Array, Array]]:
        """Each appliance's settings, powers and kWh."""
        plan, found = self._plan, {}
        home, hours = plan.horizon.home, plan.horizon.home.clock.step_hours
        for place, it in enumerate(plan.horizon.tabulators):
            asked, kwh = plan.actions(place), plan.descent.kwh[place]
            if len(it.unit.columns) == 1:
                asked = it.unit.asking_for(kwh / hours, asked) if it.continuous else asked
                ((name, request),) = it.unit.requests({}, asked, plan.horizon.view.now).items()
                found[name] = (*request, kwh)
                continue
            state = {key: values[:-1] for key, values in self._state(place).items()}
            now = it.now_at(plan.steps.start, self.signals)
            state = plan.horizon.state(it) | state
            for name, (settings, power_kw) in it.unit.requests(state, asked, now).items():
                menu_kw = np.array(home.appliances[name].settings_kw())
                drawn_kw = np.where(np.isnan(power_kw), menu_kw[settings], np.abs(power_kw))
                found[name] = settings, power_kw, drawn_kw * hours
        return found

    @cached_property
    def curtailed_kwh(self) -> Array:
        signals, hours = self.signals, self._plan.horizon.home.clock.step_hours
        net_kwh = self.kwh.sum(1) + signals.get("passive_kw", 0.0) * hours
        room_kwh = signals.get("export_room_kw", np.inf) * hours
        return (-net_kwh - room_kwh).clip(0, signals.get("solar_kw", 0.0) * hours)

    @cached_property
    def net_kwh(self) -> Array:
        """[steps], across the meter."""
        passive_kwh = self.signals.get("passive_kw", 0.0) * self._plan.horizon.home.clock.step_hours
        return self.kwh.sum(1) + passive_kwh + self.curtailed_kwh

    @cached_property
    def cost_cents(self) -> Array:
        """[steps]: what each adds to the bill, by the tariff's own meter. Zeros without prices."""
        horizon, signals = self._plan.horizon, self.signals
        home, steps = horizon.home, np.arange(horizon.steps.start, horizon.steps.stop)
        if horizon.view.meter is None:
            return np.zeros(len(steps))
        meter = Meter(
            home.tariff,
            signals[LOCAL_MINUTE].astype("datetime64[m]")[:, None],
            signals[IMPORT_PRICE][:, None],
            signals[EXPORT_PRICE][:, None],
            home.clock.step_minutes,
            1,
            home.clock.day_ends(steps),
            Reading(*(values[..., horizon.index, None] for values in self._plan.bill.reading)),
        )
        solar_kwh = signals.get("solar_kw", 0.0) * home.clock.step_hours - self.curtailed_kwh
        flows = enumerate(zip(self.net_kwh[:, None], solar_kwh[:, None], strict=True))
        return np.array([np.sum(meter.charge(step, *flow)) for step, flow in flows])
