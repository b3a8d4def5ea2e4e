"""What an owner knows of each appliance, found by letting it follow its rule for a week."""

from typing import NamedTuple

import numpy as np

from smarthome.homes.appliances.base import LOCAL_MINUTE, Appliance, Now, State, is_continuous
from smarthome.homes.clock import RunningClock
from smarthome.schema import Array

WEEKS_DRAWN = 1000  # of an appliance with chance in it, to meet its earliest departure


class Habits(NamedTuple):
    waits: bool  # its rule puts work off when asked to
    is_store: bool
    full_kwh: float  # the most that its rule has it hold
    gain_kwh: float  # the most that a step adds to that
    steps_to_leave: Array | None  # for each step of the day, until it may first be gone


def at_a_dear_time(now: Now) -> Now:
    """While a contract is metered, a rule does only the work that cannot wait."""
    return now._replace(metered=True)


def habits_of(appliance: Appliance, first: Now) -> Habits:
    """From the home's own description of the appliance, in weather that stays as it is."""
    clock = RunningClock(
        step_minutes=first.clock.step_minutes,
        start_hour=first.clock.start_hour,
        episode_hours=7 * 24,
    )
    homes, day_steps = WEEKS_DRAWN if appliance.is_random else 1, clock.steps_in(24)
    state, chance = appliance.start(np.random.default_rng(0), homes, clock)
    is_store = appliance.stores_energy and appliance.away(state) is None
    signals = {name: np.repeat(values[:1], homes) for name, values in first.signals.items()}
    surplus_kw = np.full(homes, -1e6 if is_store else 0.0)  # so that a store fills
    waits, full_kwh, gain_kwh, leaves = False, 0.0, 0.0, np.zeros(day_steps, dtype=bool)
    for step in range(clock.steps):
        minutes = signals[LOCAL_MINUTE] + step * clock.step_minutes
        now = Now(clock, step, clock.hour(step), signals | {LOCAL_MINUTE: minutes})
        wanted = appliance.rule(state, now, surplus_kw)
        waits = waits or (wanted != appliance.rule(state, at_a_dear_time(now), surplus_kw)).any()
        draws = {key: values[step] for key, values in chance.items()}
        before, state = state, _ruled(appliance, state, wanted, now, draws, surplus_kw)
        held_kwh = appliance.held_kwh(state, now)
        if step >= clock.steps - day_steps:  # by when a start above its target is forgotten
            full_kwh = max(full_kwh, np.max(held_kwh))
        if (was_away := appliance.away(before)) is not None:
            leaves[step % day_steps] |= (appliance.away(state) > was_away).any()
            gain_kwh = max(
                gain_kwh, ((held_kwh - appliance.held_kwh(before, now)) * ~was_away).max()
            )
    return Habits(bool(waits), is_store, full_kwh, gain_kwh, _steps_until(leaves))


def _ruled(
    appliance: Appliance, state: State, setting: Array, now: Now, draws: State, net_kw: Array
) -> State:
    if is_continuous(appliance):
        return appliance.step_kw(state, appliance.rule_kw(state, now, net_kw), now, draws).state
    return appliance.step(state, setting, now, draws).state


def _steps_until(marked: Array) -> Array | None:
    """From each step of a day to the next marked one, which may be tomorrow."""
    if not marked.any():
        return None
    return ((np.flatnonzero(marked) - np.arange(len(marked))[:, None]) % len(marked)).min(1)
