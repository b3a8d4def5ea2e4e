"""Each kind of appliance as constraints and costs.

In the equations u is the setting in a step, x' a state at its end, and Δt its length in hours.
End penalties apply to separate episodes. Where time runs on, what is held at the end is valued.
"""

from functools import singledispatch

import cvxpy as cp
import numpy as np
from scipy import sparse

from smarthome.agents.planning.program.builder import Program, Use
from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.air_conditioner import AirConditioner
from smarthome.homes.appliances.base import Adjustable, Appliance, State, is_continuous
from smarthome.homes.appliances.battery import Battery
from smarthome.homes.appliances.deferrable import (
    DeferrableLoad,
    InterruptibleLoad,
    UninterruptibleLoad,
)
from smarthome.homes.appliances.ev_charger import EvCharger
from smarthome.homes.appliances.heater import USEFUL_SURPLUS_C, Heater
from smarthome.homes.appliances.water_heater import WaterHeater
from smarthome.homes.clock import steps_left
from smarthome.schema import Array

REACH_DEGREES = 5.0  # how far from comfort the straight lines follow a squared cost
FAR_DEGREES = 200.0  # from comfort; no house gets there
PHYSICS = {"step", "step_kw", "held_kwh"}


@singledispatch
def formulate(appliance: Appliance, name: str, program: Program) -> Use:
    """Add an appliance's constraints and discomfort. A new kind uses `@formulate.register`."""
    raise SmarthomeError(
        f"env.appliances.{name}: the kind {type(appliance).__name__} cannot be planned as a "
        f"program; register its equations with {__name__}.formulate.register"
    )


def formulated(name: str, program: Program) -> Use:
    """Refuses a subclass with physics of its own, which its parent's equations would misstate."""
    appliance = program.outlook.home.appliances[name]
    for kind in type(appliance).__mro__:
        if kind in formulate.registry:
            break
        if PHYSICS & vars(kind).keys():
            return formulate.dispatch(object)(appliance, name, program)
    return formulate(appliance, name, program)


def _setting(appliance: Adjustable, program: Program) -> cp.Expression:
    """Any power is a setting that need not be whole."""
    variable = program.amount if is_continuous(appliance) else program.count
    return variable(appliance.setting_count - 1)


def _state_and_weight(name: str, program: Program) -> tuple[State, Array]:
    return program.outlook.states[name], program.outlook.weight(name, "comfort")


@formulate.register
def _heater(heater: Heater, name: str, program: Program) -> Use:
    """T' = ε·T + (1 − ε)·(T_out + η(T_out)·P(u)/A)

    cost = penalty·Δt·(T' − T_set)², and end_penalty·max(0, T_set − T') at the end
    """
    (state, weight), now = _state_and_weight(name, program), program.outlook.every_step
    setting, indoor_c = _setting(heater, program), cp.Variable(program.steps)
    idle_c = heater.next_indoor_c(np.zeros(1), 0.0, now)
    rise_c = heater.next_indoor_c(np.zeros(1), heater.kw_per_setting, now) - idle_c
    kept_c = heater.inertia(program.clock) * program.before(indoor_c, state["indoor_c"])
    heated_c = cp.multiply(program.given(rise_c), setting)
    program.require(indoor_c == kept_c + program.given(idle_c) + heated_c)

    error_c, step_hours = indoor_c - heater.setpoint_c, program.clock.step_hours
    program.pay_square(weight * heater.penalty * step_hours, error_c, -error_c, reach=REACH_DEGREES)
    program.pay_shortfall(weight * heater.end_penalty, indoor_c, heater.setpoint_c)
    knots_c = [heater.setpoint_c + off for off in (-FAR_DEGREES, USEFUL_SURPLUS_C, FAR_DEGREES)]
    program.hold_level(name, "indoor_c", indoor_c, knots_c)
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
    knots_f = (low_f - FAR_DEGREES, low_f, high_f + FAR_DEGREES)
    program.hold_level(name, "indoor_f", indoor_f, knots_f)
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
    program.hold_level(name, "stored_kwh", stored_kwh, (0, tank.capacity_kwh))
    step_kwh = tank.power_kw * clock.step_hours
    return Use(on, step_kwh * on, step_kwh)


@formulate.register
def _battery(battery: Battery, name: str, program: Program) -> Use:
    """E' = E + Δt·(η_in·P_in·c − P_out·d/η_out)/levels,  min ≤ E' ≤ capacity,  c·d = 0

    cost = penalty·max(0, reserve·E_0 − E') at the end
    """
    (state, weight), levels = _state_and_weight(name, program), battery.levels or 1
    variable = program.count if battery.levels else program.amount
    charge, deliver, delivering = variable(levels), variable(levels), program.count()
    first_levels, step_hours = [1, levels + 1], program.clock.step_hours
    drawn_in, drawn_out = battery.drawn_kw[first_levels] * step_hours
    stored_in, stored_out = battery.stored_kw[first_levels] * step_hours
    stored_kwh = cp.Variable(program.steps, bounds=[battery.min_kwh, battery.capacity_kwh])
    before_kwh = program.before(stored_kwh, state["stored_kwh"])
    program.require(
        stored_kwh == before_kwh + stored_in * charge + stored_out * deliver,
        charge <= levels * (1 - delivering),
        deliver <= levels * delivering,
    )
    if battery.levels:
        program.require(delivering <= deliver)
    reserve_kwh = battery.reserve_share * battery.start_kwh
    program.pay_shortfall(weight * battery.penalty, stored_kwh, reserve_kwh)
    program.hold_level(name, "stored_kwh", stored_kwh, (0, battery.capacity_kwh))
    return Use(
        setting=charge + deliver + levels * delivering if battery.levels else 0 * charge,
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
    setting, soc_kwh = _setting(car, program), program.amount(car.capacity_kwh)
    program.require(setting <= program.given(plugged_in * (car.setting_count - 1)))
    kwh = offered_kwh = car.kw_per_setting * program.clock.step_hours * setting
    if not is_continuous(car):
        kwh, full = program.amount(), program.count(plugged_in.max(1))
        program.require(
            kwh <= offered_kwh,
            kwh >= offered_kwh - most_kwh * full,
            soc_kwh >= car.capacity_kwh * full,
        )
    billed_kwh = cp.multiply(program.given(visits.present), kwh)
    if program.clock.carries_over:
        _carry_debt(car, name, soc_kwh, kwh, program)
    else:
        stays = ~visits.arrives
        kept_kwh = cp.multiply(program.given(stays), program.before(soc_kwh, 0.0))
        brought_kwh = visits.arrival_kwh + np.eye(program.steps, 1) * stays * state["soc_kwh"]
        program.require(soc_kwh == kept_kwh + program.given(brought_kwh) + kwh)
    if len(leaving := np.flatnonzero(visits.leaves.any(1))):
        rate = (weight * car.penalty * visits.leaves)[leaving]
        program.pay_square(rate, car.capacity_kwh - soc_kwh[leaving], reach=car.capacity_kwh)
    return Use(setting, kwh, most_kwh, billed_kwh=billed_kwh)


def _carry_debt(
    car: EvCharger, name: str, soc_kwh: cp.Expression, kwh: cp.Expression, program: Program
) -> None:
    """E' = max(0, E − trip) on return, where trip = capacity − the arrival charge of a full car

    Charging that was planned for steps in which it may have left comes back at its mean.
    """
    visits, start_kwh = program.outlook.visits[name], program.outlook.states[name]["soc_kwh"]
    trip_kwh = visits.arrives * car.capacity_kwh - visits.arrival_kwh
    empty, forgiven_kwh = program.count(visits.arrives.any(1)), program.amount()
    gained_kwh, mean_kwh = kwh - program.given(trip_kwh) + forgiven_kwh, soc_kwh
    if (visits.present % 1).any():
        doubtful_kwh = program.amount()
        earlier_kwh = sparse.eye_array(program.steps, k=-1, format="csc") @ doubtful_kwh
        lost_kwh = cp.multiply(program.given(visits.arrives), earlier_kwh)
        added_kwh = cp.multiply(program.given(1 - visits.present), kwh)
        program.require(doubtful_kwh == earlier_kwh - lost_kwh + added_kwh)
        gained_kwh, mean_kwh = gained_kwh - lost_kwh, soc_kwh - doubtful_kwh
    program.require(
        soc_kwh == program.before(soc_kwh, start_kwh) + gained_kwh,
        forgiven_kwh <= cp.multiply(program.given(trip_kwh), empty),
        soc_kwh <= cp.multiply(program.given(car.capacity_kwh - trip_kwh), 1 - empty),
    )
    program.hold_level(name, "soc_kwh", mean_kwh, (0, car.capacity_kwh))


def _windows(load: DeferrableLoad, name: str, program: Program) -> tuple[Array, Array, Array]:
    """The steps left in the window at each step, and each window's last planned step and penalty.

    A window that is still open when scoring ends is never charged for.
    """
    outlook = program.outlook
    left = np.array(steps_left(load.window, program.clock)[outlook.span])
    is_last = np.arange(program.steps) == program.steps - 1
    ends = np.flatnonzero((left == 1) | (is_last & (left > 0)))
    is_due = (left[ends, None] == 1) | (not outlook.is_whole)
    return left, ends, outlook.weight(name, "comfort")[ends] * load.penalty * is_due


def _hold_work(
    load: DeferrableLoad, name: str, left: Array, kwh: cp.Expression, program: Program
) -> None:
    """held = what the job has drawn in a window that is still open at the end"""
    still_open = np.arange(program.steps) + left > program.steps
    drawn_kwh = load.held_kwh(program.outlook.states[name], program.outlook.every_step)
    program.hold(name, still_open @ kwh + program.given(still_open[:1, None] * drawn_kwh))


@formulate.register
def _interruptible_load(load: InterruptibleLoad, name: str, program: Program) -> Use:
    """done' = done + u ≤ job inside each window, and u = 0 outside

    cost = penalty·(job − done') as the window closes
    """
    state, (left, ends, penalty) = program.outlook.states[name], _windows(load, name, program)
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
        program.pay(penalty, missed)
    _hold_work(load, name, left, kwh, program)
    return Use(on, kwh, job_kwh[0])


@formulate.register
def _uninterruptible_load(load: UninterruptibleLoad, name: str, program: Program) -> Use:
    """kWh[t] = Σ_s start[s]·profile[t − s]·Δt,  Σ_s start[s] ≤ 1 in each window

    cost = penalty·(the steps of the profile that the window's end cuts off, or all of them)
    """
    done = program.outlook.states[name]["done_steps"]
    left, ends, penalty = _windows(load, name, program)
    job_kwh = load.job_kw(program.clock) * program.clock.step_hours
    job_steps, steps = len(job_kwh), np.arange(program.steps)
    start = program.count(left > 0)

    def from_starts(profile: Array) -> cp.Expression:
        """What the new starts, and a job that is already running, add to each step."""
        lags = np.arange(min(job_steps, program.steps))[:, None]
        courses = (profile[lags] * (lags < left), -lags[:, 0])
        matrix = sparse.dia_array(courses, shape=(program.steps, program.steps)).tocsc()
        job_step = steps[:, None] + done
        runs = (done > 0) & (steps[:, None] < left[0]) & (job_step < job_steps)
        return matrix @ start + program.given(runs * profile.take(job_step, mode="clip"))

    if len(ends):
        open_steps = np.flatnonzero(left)
        places = (np.searchsorted(ends, open_steps), open_steps)
        in_window = sparse.csc_array((np.ones(len(open_steps)), places), (len(ends), len(steps)))
        begun = (done > 0) & (ends[:, None] < left[0])
        waits = program.amount(1, size=len(ends))  # for a start beyond the plan, or for ever
        program.require(in_window @ start + waits == program.given(~begun))
        missed = (
            in_window @ cp.multiply(np.maximum(job_steps - left, 0), start)
            + cp.multiply(np.maximum(job_steps - (left[ends] - 1), 0), waits)
            + program.given(begun * np.maximum(job_steps - done - left[0], 0))
        )
        program.pay(penalty, missed)
    kwh = from_starts(job_kwh)
    _hold_work(load, name, left, kwh, program)
    return Use(
        setting=from_starts(np.ones(job_steps)),
        kwh=kwh,
        most_kwh=job_kwh.max(),
        yielding_kwh=job_kwh[0] * start,
        most_unyielding_kwh=(left > 0) * job_kwh[1:].max(initial=0),
    )
