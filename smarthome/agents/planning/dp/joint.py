"""Backward induction on the joint state of appliances that a contract or a car couples.

Only the first appliance depends on chance, so within a step the others' next states are known
when it decides. Maximising over one appliance after another is then exact, and costs the sum of
their settings, not the product.
"""

import math

import numpy as np

from smarthome.agents.base import View
from smarthome.agents.planning.dp.coupling import JointSpace
from smarthome.agents.planning.dp.kernels import METER_SLACK_KWH, back_up_axis
from smarthome.agents.planning.dp.outlook import (
    CONTRACT_REWARD,
    FIXED_KWH,
    KWH,
    OUTDOOR_C,
    OWN_REWARD,
    worth,
)
from smarthome.agents.planning.dp.solver import Choice, ReadValues, Solver
from smarthome.agents.planning.dp.tables import TransitionTable
from smarthome.homes.home import Home
from smarthome.schema import Array

FEWEST_STEPS_WORTH_SHARING = 24


class JointSolver(Solver):
    """A step's values are a flattened tensor over `JointSpace`, in single precision."""

    def __init__(self, home: Home, points: int, outdoor_spacing_c: float) -> None:
        self.home, self.outdoor_spacing_c = home, outdoor_spacing_c
        self.space = JointSpace(home, points)
        self.parts = self.space.parts
        self.final_values = np.zeros(math.prod(part.size for part in self.parts), np.float32)
        self.plan_bytes = 4 * self.space.stored_states
        self._away_by_mode = [
            np.zeros(len(part.awake), np.int64) if part.away_by_mode is None else part.away_by_mode
            for part in self.parts
        ]
        self._away_by_rest: dict[tuple[int, ...], Array] = {}

    def simplified(self, outlook: Array) -> Array:
        """Round each outdoor temperature that stays the same all through an episode."""
        if self.outdoor_spacing_c and self.home.clock.steps >= FEWEST_STEPS_WORTH_SHARING:
            outdoor_c = outlook[..., OUTDOOR_C]
            constant = (outdoor_c == outdoor_c[:, :1]).all(1)
            spacings = np.rint(outdoor_c[constant] / self.outdoor_spacing_c) + 0.0  # not -0.0
            outdoor_c[constant] = spacings * self.outdoor_spacing_c
        return outlook

    def back_up(
        self, tables: list[list[TransitionTable]], steps: range, outlook: Array, later: Array
    ) -> list[Array]:
        values = []
        for step, row in zip(reversed(steps), outlook[::-1], strict=True):
            later = self._back_up_step(tables, step, row, later)
            values.append(later)
        return values[::-1]

    def _back_up_step(
        self, tables: list[list[TransitionTable]], step: int, outlook: Array, later: Array
    ) -> Array:
        space, worths = self.space, worth(outlook, self.home)
        before, after = space.meters_before(step), space.meters_after(step)
        values = later[None]
        if step in self.home.settling_steps:
            values = self._with_penalty(later, step, worths, outlook[FIXED_KWH])
        for index, (part, column) in enumerate(zip(self.parts, space.columns, strict=True)):
            run, moves = next(table for table in tables[index] if step in table.steps)
            values = values.reshape(len(values), len(after[index]), part.size, -1)
            result = np.empty((values.shape[-1], len(before[index]), part.size), np.float32)
            back_up_axis(
                *moves,
                step - run.start,
                part.distribution.probabilities[step],
                part.first_of_mode,
                worths[:, column],
                self._away_by_mode[index],
                self._away_in_rest(step, index),
                before[index],
                after[index],
                values,
                result,
            )
            values = result[None]
        return values.ravel()

    def _with_penalty(self, later: Array, step: int, worths: Array, fixed_kwh: float) -> Array:
        """[cases, *tensor]: the weights are those of the step's start, so presence picks a case."""
        contract, meters = self.home.contract_at[step], self.space.meters_after(step)
        assert contract is not None
        metered_kwh = np.array(np.meshgrid(*meters, indexing="ij"))
        rewards = contract.rewards(metered_kwh, metered_kwh.sum(0) + fixed_kwh)
        penalty = np.tensordot(worths[:, self.space.columns, CONTRACT_REWARD], rewards, 1)
        by_meter = [size for meter in meters for size in (len(meter), 1)]
        by_state = [size for part in self.parts for size in (1, part.size)]
        return penalty.reshape(-1, *by_meter).astype(np.float32) + later.reshape(by_state)

    def _away_in_rest(self, step: int, index: int) -> Array:
        """1 where the car is away, along the other appliances' axes as they lie at this turn."""
        space = self.space
        key = (index, space.metered_steps[step], self.home.contract_at[step] is not None)
        if key not in self._away_by_rest:
            waiting = space.shape(space.meters_after(step))[2 * index + 2 :]
            done = space.shape(space.meters_before(step))[: 2 * index]
            away = np.zeros(waiting + done, np.float32)
            if done:
                by_state = np.repeat(self._away_by_mode[0], np.diff(self.parts[0].first_of_mode))
                away += by_state.reshape(-1, *[1] * (len(done) - 2))
            self._away_by_rest[key] = away.ravel()
        return self._away_by_rest[key]

    def look_ahead(self, view: View, outlook: Array, read: ReadValues) -> Choice:
        homes, counts = len(outlook), [part.appliance.setting_count for part in self.parts]
        joint = self._joint_values(view, outlook, read).reshape(homes, *counts)
        best = np.unravel_index(joint.reshape(homes, -1).argmax(1), counts)
        values, settings = np.full(view.legal.shape, -np.inf), np.empty((homes, len(counts)), int)
        for index, column in enumerate(self.space.columns):
            by_setting = np.moveaxis(joint, index + 1, 1).reshape(homes, counts[index], -1)
            values[:, column, : counts[index]] = by_setting.max(2)
            settings[:, column] = best[index]
        return Choice(values, settings)

    def _joint_values(self, view: View, outlook: Array, read: ReadValues) -> Array:
        """[homes, joint settings]."""
        homes, step = len(outlook), view.now.step
        away = np.zeros(homes, int) if view.situation.away is None else view.situation.away * 1
        worths = worth(outlook, self.home)[np.arange(homes), away]
        gain, numbers, shares = np.zeros((homes, 1)), np.zeros((homes, 1, 1), int), np.ones(1)
        metered_kwh = []
        for index, column in enumerate(self.space.columns):
            its_gain, its_kwh, its_numbers, its_shares = self._try(view, index, worths[:, column])
            size = len(self.space.meters_before(step + 1)[index]) * self.parts[index].size
            gain = (gain[:, :, None] + its_gain[:, None]).reshape(homes, -1)
            numbers = _paired(np.add, numbers * size, its_numbers)
            shares = _paired(np.multiply, shares, its_shares) if index else its_shares
            metered_kwh.append(its_kwh)
        onward = read(numbers.reshape(homes, -1)).reshape(numbers.shape)
        gain += (shares * onward).sum(2)
        if step in self.home.settling_steps:
            gain += self._penalty(view, metered_kwh, worths)
        return gain

    def _try(self, view: View, index: int, worths: Array) -> tuple[Array, Array, Array, Array]:
        """One appliance's gain and meter [homes, settings], and its next grid states with their
        shares [homes, settings, neighbours]."""
        part, column = self.parts[index], self.space.columns[index]
        moves, probabilities = part.moves_from(view.states[self.space.names[index]], view.now)
        shape = (len(probabilities), part.appliance.setting_count, len(worths))
        kwh = np.broadcast_to(moves.kwh, shape)[0]
        gain = worths[:, OWN_REWARD] * (probabilities * moves.reward).sum(0) + worths[:, KWH] * kwh
        metered_kwh = view.metered_kwh[column] + kwh
        meter = self.space.meters_before(view.now.step + 1)[index]
        reading = np.searchsorted(meter, metered_kwh - METER_SLACK_KWH).clip(max=len(meter) - 1)
        lower, upper, share = (np.broadcast_to(array, shape) for array in part.neighbours(moves))
        numbers = np.concatenate([lower, upper]) + reading * part.size
        shares = np.concatenate([probabilities * (1 - share), probabilities * share])
        return np.where(moves.legal, gain, -np.inf).T, metered_kwh.T, numbers.T, shares.T

    def _penalty(self, view: View, metered_kwh: list[Array], worths: Array) -> Array:
        """The contract's weighted reward [homes, joint settings], from the true meters."""
        contract = self.home.contract_at[view.now.step]
        assert contract is not None
        picks = np.indices([kwh.shape[1] for kwh in metered_kwh]).reshape(len(metered_kwh), -1)
        joint_kwh = np.array([kwh[:, pick] for kwh, pick in zip(metered_kwh, picks, strict=True)])
        passive_kwh = view.now.signals.get("passive_kw", 0.0) * self.home.clock.step_hours
        fixed_kwh = view.metered_total_kwh - view.metered_kwh.sum(0) + passive_kwh
        rewards = contract.rewards(joint_kwh, joint_kwh.sum(0) + fixed_kwh[:, None])
        return np.einsum("ha,ahj->hj", worths[:, self.space.columns, CONTRACT_REWARD], rewards)


def _paired(combine: np.ufunc, first: Array, second: Array) -> Array:
    """Every pair of settings and of neighbours, from two arrays [homes, settings, neighbours]."""
    pairs = combine(first[:, :, None, :, None], second[:, None, :, None, :])
    return pairs.reshape(len(first), first.shape[1] * second.shape[1], -1)
