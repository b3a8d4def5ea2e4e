"""Each kind of appliance as constraints and costs.

In the equations u is the setting in a step, x' a state at its end, and Δt its length in hours.
"""

from functools import singledispatch

import cvxpy as cp
import numpy as np
from scipy import sparse

from smarthome.agents.planning.program.builder import Program, Use
from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.air_conditioner import AirConditioner
from smarthome.homes.appliances.base import Appliance, State
from smarthome.homes.appliances.battery import Battery
from smarthome.homes.appliances.deferrable import (
    DeferrableLoad,
    InterruptibleLoad,
    UninterruptibleLoad,
)
from smarthome.homes.appliances.ev_charger import EvCharger
from smarthome.homes.appliances.heater import Heater
from smarthome.homes.appliances.water_heater import WaterHeater
from smarthome.homes.clock import steps_left
from smarthome.schema import Array

REACH_DEGREES = 5.0  # how far from comfort the straight lines follow a squared cost


@singledispatch
def formulate(appliance: Appliance, name: str, program: Program) -> Use:
    """Add an appliance's constraints and discomfort. A new kind uses `@formulate.register`."""
    raise SmarthomeError(
        f"env.appliances.{name}: the kind {type(appliance).__name__} cannot be planned as a "
        f"program; register its equations with {__name__}.formulate.register"
    )


def _state_and_weight(name: str, program: Program) -> tuple[State, Array]:
    return program.outlook.states[name], program.outlook.weight(name, "comfort")


@formulate.register
def _heater(heater: Heater, name: str, program: Program) -> Use:
    """T' = ε·T + (1 − ε)·(T_out + η(T_out)·P(u)/A)

    cost = penalty·Δt·(T' − T_set)², and end_penalty·max(0, T_set − T') at the end
    """
    (state, weight), now = _state_and_weight(name, program), program.outlook.every_step
    setting, indoor_c = program.count(heater.setting_count - 1), cp.Variable(program.steps)
    idle_c = heater.next_indoor_c(np.zeros(1), 0.0, now)
    rise_c = heater.next_indoor_c(np.zeros(1), heater.kw_per_setting, now) - idle_c
    kept_c = heater.inertia(program.clock) * program.before(indoor_c, state["indoor_c"])
    heated_c = cp.multiply(program.given(rise_c), setting)
    program.require(indoor_c == kept_c + program.given(idle_c) + heated_c)

    error_c, step_hours = indoor_c - heater.setpoint_c, program.clock.step_hours
    program.pay_square(weight * heater.penalty * step_hours, error_c, -error_c, reach=REACH_DEGREES)
    program.pay_shortfall(weight * heater.end_penalty, indoor_c, heater.setpoint_c)
    return Use(setting, heater.kw_per_setting * step_hours * setting, heater.max_kw * step_hours)


@formulate.register
def _air_conditioner(unit: AirConditioner, name: str, program: Program) -> Use:
    """J' = ε·J + (1 − ε)·(T_out + gains − cooling·P·u)

    u[t] + u[t − k − 1] − u[t − k] ≤ 1 for 0 < k < min_off_steps
    cost = penalty·max(0, J' − high, low − J')²
    """
    (state, weight), now = _state_and_weight(name, program), program.outlook.every_step
    on, indoor_f = program.count(), cp.Variable(program.steps)
    idle_f = unit.next_indoor_f(np.zeros(1), 0.0, now)
    fall_f = (idle_f - unit.next_indoor_f(np.zeros(1), unit.power_kw, now)).mean()
    kept_f = unit.inertia(program.clock) * program.before(indoor_f, state["indoor_f"])
    program.require(indoor_f == kept_f + program.given(idle_f) - fall_f * on)

    later = program.before(on, state["off_steps"] == 0)
    for steps_ago in range(1, unit.min_off_steps):
        earlier = program.before(later, state["off_steps"] == steps_ago)
        program.require(on + earlier - later <= 1)
        later = earlier

    low_f, high_f = unit.band_f
    outside_f = (indoor_f - high_f, low_f - indoor_f)
    program.pay_square(weight * unit.penalty, *outside_f, reach=REACH_DEGREES)
    step_kwh = unit.power_kw * program.clock.step_hours
    return Use(on, step_kwh * on, step_kwh)


@formulate.register
def _water_heater(tank: WaterHeater, name: str, program: Program) -> Use:
    """E' = ε·E + η·P·Δt·u − wanted + missing,  0 ≤ E' ≤ capacity,  missing·E' = 0

    cost = penalty·missing, and end_penalty·max(0, E_0 − E') at the end
    """
    (state, weight), clock = _state_and_weight(name, program), program.clock
    wanted_kwh = np.array([tank.wanted_kwh(hour, clock) for hour in program.outlook.hours])
    on, empty = program.count(), program.count(wanted_kwh > 0)
    stored_kwh, missing_kwh = program.amount(), program.amount()
    kept_kwh = tank.inertia(clock) * program.before(stored_kwh, state["stored_kwh"])
    program.require(
        stored_kwh == kept_kwh + tank.heat_kwh(clock) * on - wanted_kwh + missing_kwh,
        stored_kwh <= tank.capacity_kwh * (1 - empty),
        missing_kwh <= cp.multiply(wanted_kwh, empty),
    )
    program.pay(weight * tank.penalty, missing_kwh)
    program.pay_shortfall(weight * tank.end_penalty, stored_kwh, tank.start_kwh)
    step_kwh = tank.power_kw * clock.step_hours
    return Use(on, step_kwh * on, step_kwh)


@formulate.register
def _battery(battery: Battery, name: str, program: Program) -> Use:
    """E' = E + Δt·(η_in·P_in·c − P_out·d/η_out)/levels,  min ≤ E' ≤ capacity,  c·d = 0

    cost = penalty·max(0, reserve·E_0 − E') at the end
    """
    (state, weight), levels = _state_and_weight(name, program), battery.levels or 1
    charge, deliver, delivering = program.count(levels), program.count(levels), program.count()
    first_levels, step_hours = [1, levels + 1], program.clock.step_hours
    drawn_in, drawn_out = battery.drawn_kw[first_levels] * step_hours
    stored_in, stored_out = battery.stored_kw[first_levels] * step_hours
    stored_kwh = cp.Variable(program.steps, bounds=[battery.min_kwh, battery.capacity_kwh])
    before_kwh = program.before(stored_kwh, state["stored_kwh"])
    program.require(
        stored_kwh == before_kwh + stored_in * charge + stored_out * deliver,
        charge <= levels * (1 - delivering),
        deliver <= levels * delivering,
        delivering <= deliver,
    )
    reserve_kwh = battery.reserve_share * battery.start_kwh
    program.pay_shortfall(weight * battery.penalty, stored_kwh, reserve_kwh)
    return Use(
        setting=charge + deliver + levels * delivering,
        kwh=drawn_in * charge + drawn_out * deliver,
        most_kwh=drawn_in * levels,
        least_kwh=drawn_out * levels,
        yielding_kwh=drawn_in * charge,
    )


@formulate.register
def _ev_charger(car: EvCharger, name: str, program: Program) -> Use:
    """E' = E + min(P(u)·Δt, capacity − E) while the car is at home; the arrival charge on return

    cost = Pr(it leaves in the step)·penalty·(capacity − E')²
    E is the charge given that the car has not yet left, and energy is billed at its mean.
    """
    (state, weight), visits = _state_and_weight(name, program), program.outlook.visits[name]
    plugged_in, most_kwh = visits.present > 0, car.max_kw * program.clock.step_hours
    setting, full = program.count(car.setting_count - 1), program.count(plugged_in.max(1))
    kwh, soc_kwh = program.amount(), program.amount(car.capacity_kwh)
    offered_kwh = car.kw_per_setting * program.clock.step_hours * setting
    stays = ~visits.arrives
    kept_kwh = cp.multiply(program.given(stays), program.before(soc_kwh, 0.0))
    brought_kwh = visits.arrival_kwh + np.eye(program.steps, 1) * stays * state["soc_kwh"]
    program.require(
        soc_kwh == kept_kwh + program.given(brought_kwh) + kwh,
        setting <= program.given(plugged_in * (car.setting_count - 1)),
        kwh <= offered_kwh,
        kwh >= offered_kwh - most_kwh * full,
        soc_kwh >= car.capacity_kwh * full,
    )
    if len(leaving := np.flatnonzero(visits.leaves.any(1))):
        rate = (weight * car.penalty * visits.leaves)[leaving]
        program.pay_square(rate, car.capacity_kwh - soc_kwh[leaving], reach=car.capacity_kwh)
    return Use(setting, kwh, most_kwh, billed_kwh=cp.multiply(program.given(visits.present), kwh))


def _window_steps(load: DeferrableLoad, program: Program) -> tuple[Array, Array]:
    """The steps left in the window at each step, and the last planned step of each window."""
    left = np.array(steps_left(load.window, program.clock)[program.outlook.span])
    is_last = np.arange(program.steps) == program.steps - 1
    return left, np.flatnonzero((left == 1) | (is_last & (left > 0)))


@formulate.register
def _interruptible_load(load: InterruptibleLoad, name: str, program: Program) -> Use:
    """done' = done + u ≤ job inside each window, and u = 0 outside

    cost = penalty·(job − done') as the window closes
    """
    state, weight = _state_and_weight(name, program)
    left, ends = _window_steps(load, program)
    job_kwh = load.job_kw(program.clock) * program.clock.step_hours
    job_steps, same_window = len(job_kwh), np.append(True, left[:-1] > 1)

    def running_total(steps: cp.Expression, start: Array, most: int) -> cp.Expression:
        total = program.amount(most)
        program.require(total == cp.multiply(same_window, program.before(total, start)) + steps)
        return total

    on = program.count(left > 0)
    done, kwh = running_total(on, state["done_steps"], job_steps), job_kwh[0] * on
    if job_kwh[-1] < job_kwh[0]:  # the job ends part of the way through a step
        finishing = program.count(left > 0)
        finished = running_total(finishing, state["done_steps"] == job_steps, 1)
        program.require(
            finishing <= on, job_steps * finished <= done, done <= job_steps - 1 + finished
        )
        kwh = kwh - (job_kwh[0] - job_kwh[-1]) * finishing
    if len(ends):
        missed = program.amount(size=len(ends))
        program.require(missed >= job_steps - done[ends] - (left[ends] - 1))
        program.pay(weight[ends] * load.penalty, missed)
    return Use(on, kwh, job_kwh[0])


@formulate.register
def _uninterruptible_load(load: UninterruptibleLoad, name: str, program: Program) -> Use:
    """kWh[t] = Σ_s start[s]·profile[t − s]·Δt,  Σ_s start[s] ≤ 1 in each window

    cost = penalty·(the steps of the profile that the window's end cuts off, or all of them)
    """
    state, weight = _state_and_weight(name, program)
    left, ends = _window_steps(load, program)
    job_kwh = load.job_kw(program.clock) * program.clock.step_hours
    job_steps, steps = len(job_kwh), np.arange(program.steps)
    start = program.count(left > 0)

    def course(job_step: Array, in_window: Array) -> tuple[Array, Array]:
        runs = in_window & (job_step >= 0) & (job_step < job_steps)
        return runs, runs * job_kwh.take(job_step, mode="clip")

    since_start, done = steps[:, None] - steps, state["done_steps"]
    runs, kwh = course(since_start, since_start < left)  # [step, step of the start]
    still_runs, still_kwh = course(steps[:, None] + done, (done > 0) & (steps[:, None] < left[0]))
    for end in ends:
        # A start at s is in this window if the same step closes both.
        its_steps = (left > 0) & (steps + left == end + left[end])
        begun = (done > 0) & its_steps[0]
        waits = program.amount(1, size=1)  # for a start beyond the plan, or for ever
        program.require(its_steps @ start + waits == program.given(~begun))
        missed = (
            (its_steps * np.maximum(job_steps - left, 0)) @ start
            + max(job_steps - (left[end] - 1), 0) * waits
            + program.given(begun * np.maximum(job_steps - done - left[0], 0))
        )
        program.pay(weight[[end]] * load.penalty, missed)
    return Use(
        setting=sparse.csc_array(runs, dtype=float) @ start + program.given(still_runs),
        kwh=sparse.csc_array(kwh) @ start + program.given(still_kwh),
        most_kwh=job_kwh.max(),
        yielding_kwh=job_kwh[0] * start,
        most_unyielding_kwh=(left > 0) * job_kwh[1:].max(initial=0),
    )
