"""Appliances choose in turn, each among powers that suit what the earlier ones have left.

The present step needs no learning: the solar surplus, the room below the peak and a thermostat's
need are all measured. So each option is described by a few features, and a network says only how
much each feature counts, given the state and the coming day. Its outputs mean the same for every
appliance, whatever its menu.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from smarthome.agents.base import Problem
from smarthome.agents.learning.ppo.sampling import BLOCKED_LOGIT
from smarthome.homes.appliances.base import Appliance, is_continuous
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE
from smarthome.homes.observation import OPTIONS_SENSOR, PEAK_ROOM, RULE_SENSOR, URGENCY_SENSOR
from smarthome.schema import Array

FEATURES = (
    *("power", "reverse_power", "part_power", "part_reverse_power"),
    *("is_the_rules", "comfort", "surplus_used", "below_peak"),
)
SHARES = (0.25, 0.5, 0.75, 1.0)  # of what a continuous appliance can draw
POWERS_EACH_WAY = len(SHARES) + 2  # those, and the two that meet a net of zero and the peak
MOST_POWERS = 2 + 2 * POWERS_EACH_WAY  # with idling and the rule's
RULES = 1  # the place of the rule's power among the options
NOTHING_KW = 1e-4
SLIGHT_EXCESS_KW, SLIGHT_LOSS_KW = 0.25, 0.1  # beyond these, a feature grows as a logarithm


class Turn(NamedTuple):
    """What one appliance chooses among. Each is [homes, options, ...]."""

    features: Tensor
    exists: Tensor
    lost_kw: Tensor  # the comfort lost at once, as the power that usually costs as much
    full_kw: Tensor | float
    dearness: Tensor  # the present price over the usual one


# From an appliance's index and its turn: the options taken, and what each had as a head start.
Choose: TypeAlias = Callable[[int, Turn], tuple[Tensor, Tensor]]


class Dispatched(NamedTuple):
    """Each is [homes, appliances], and the first three have an axis of options after that."""

    features: Tensor
    head_starts: Tensor  # `BLOCKED_LOGIT` where there is no such option
    offered: Tensor  # settings, or powers if it is continuous; NaN where there is none
    actions: Tensor
    settings: Tensor  # for a power, the nearest
    power_kw: Tensor  # NaN where the setting applies
    drawn_kw: Tensor


class _Options(NamedTuple):
    """Each is [homes, options]."""

    asked: Tensor  # a setting, or a power
    drawn_kw: Tensor
    exists: Tensor
    share: Tensor  # of full power; negative in reverse
    is_the_rules: Tensor
    shortfall: Tensor  # the share of its urgency that goes unmet
    full_kw: Tensor | float


class Dispatch:
    def __init__(self, problem: Problem, device: str) -> None:
        home, self._names = problem.home, problem.observer.names
        self._appliances = list(home.appliances.items())
        self._follows = [
            name in home.batteries and bool(_following(it).any()) for name, it in self._appliances
        ]
        self._nets = home.tariff.billing == "net"
        self._hours, self._price, self._device = home.clock.step_hours, problem.usual_reward, device
        self._shares = torch.tensor(SHARES, device=device)
        # The more freely an appliance can make way for the others, the later it chooses.
        freedom = [
            (it.stores_energy, is_continuous(it), not it.conditions_rooms, follows)
            for it, follows in zip(home.appliances.values(), self._follows, strict=True)
        ]
        self.order = sorted(range(len(freedom)), key=freedom.__getitem__)
        self._spans = []
        for name in home.appliances:
            parts = problem.observer.sensors[f"{name}.{OPTIONS_SENSOR}"].parts
            first = self._names.index(f"{name}.{OPTIONS_SENSOR}.{parts[0]}")
            self._spans.append(slice(first, first + len(parts)))
        self.actions = max(*home.setting_counts, MOST_POWERS)

    @staticmethod
    def applies(problem: Problem) -> bool:
        keys = (OPTIONS_SENSOR, RULE_SENSOR, URGENCY_SENSOR)
        needed = {f"{name}.{key}" for name in problem.home.appliances for key in keys}
        return needed <= problem.observer.sensors.keys()

    def decide(self, seen: Tensor, legal: Tensor, choose: Choose) -> Dispatched:
        """From observations [homes, features] and legal settings [homes, appliances, settings]."""
        price = self._price
        peak_kw = self._read(seen, PEAK_ROOM, torch.inf)
        dearness = self._read(seen, IMPORT_PRICE) / price
        spread = dearness - self._read(seen, EXPORT_PRICE) / price
        fixed = {
            index: self._settings(index, seen, legal[:, index])
            for index, (_, it) in enumerate(self._appliances)
            if not is_continuous(it)
        }
        urgencies_kw = [
            self._read(seen, f"{name}.{URGENCY_SENSOR}") / (price * self._hours)
            for name, _ in self._appliances
        ]
        # A job that must go on, and a need that is beyond doubt, are counted from the start.
        forced_kw = {
            index: it.drawn_kw.masked_fill(~it.exists, torch.inf).amin(1, True).clamp(min=0)
            for index, it in fixed.items()
        }
        for index, (_, it) in enumerate(self._appliances):
            if is_continuous(it) and not self._follows[index]:
                rule_kw, _, at_most_kw = seen[:, self._spans[index]].chunk(3, 1)
                is_urgent = urgencies_kw[index] > it.power_limits_kw()[1]
                forced_kw[index] = rule_kw.abs().minimum(at_most_kw) * is_urgent
        rest_kw, turns = sum(forced_kw.values(), self._read(seen, "passive_kw.now")), {}
        for index in self.order:
            appliance, urgency_kw = self._appliances[index][1], urgencies_kw[index]
            rest_kw = rest_kw - forced_kw.get(index, 0.0)
            options = fixed.get(index) or self._powers(index, seen, rest_kw, peak_kw)
            lost_kw = options.shortfall * urgency_kw
            features = _features(options, rest_kw, peak_kw, spread * self._nets, lost_kw)
            turn = Turn(features, options.exists, lost_kw, options.full_kw, dearness)
            action, head_start = choose(index, turn)
            asked, drawn_kw = (it.gather(1, action[:, None]) for it in options[:2])
            if index in fixed:
                setting, power_kw = asked.long(), torch.full_like(asked, torch.nan)
            else:
                setting, power_kw = self._nearest(index, asked, rest_kw), asked
            if self._follows[index]:  # an inverter follows the true load, which may be read late
                follows = action[:, None] == RULES
                setting = setting.masked_fill(follows, int(_following(appliance).argmax()))
                power_kw = power_kw.masked_fill(follows, torch.nan)
            lacking, absent = (0, self.actions - features.shape[1]), ~options.exists
            turns[index] = (
                pad(features, (0, 0, *lacking)),
                pad(head_start.masked_fill(absent, BLOCKED_LOGIT), lacking, value=BLOCKED_LOGIT),
                pad(options.asked.masked_fill(absent, torch.nan), lacking, value=torch.nan),
                *(action, setting[:, 0], power_kw[:, 0], drawn_kw[:, 0]),
            )
            rest_kw = rest_kw + drawn_kw
        parts = zip(*(turns[index] for index in range(len(turns))), strict=True)
        return Dispatched(*(torch.stack(part, 1) for part in parts))

    def _read(self, seen: Tensor, name: str, otherwise: float = 0.0) -> Tensor:
        if name in self._names:
            return seen.narrow(1, self._names.index(name), 1)
        return torch.full_like(seen[:, :1], otherwise)

    def _settings(self, index: int, seen: Tensor, legal: Tensor) -> _Options:
        name, appliance = self._appliances[index]
        drawn_kw, allowed = seen[:, self._spans[index]].chunk(2, 1)
        count, rule = appliance.setting_count, self._read(seen, f"{name}.{RULE_SENSOR}")
        asked = torch.arange(count, device=self._device).float().expand_as(drawn_kw)
        full_kw = drawn_kw.abs().amax(1, True).clamp(min=SLIGHT_LOSS_KW)
        share = drawn_kw / full_kw if appliance.stores_energy else asked / max(count - 1, 1)
        exists = legal[:, :count] & (allowed > 0.5)
        exists = exists | (legal[:, :count] & ~exists.any(1, True))  # the caller has the last word
        shortfall = (1 - asked / rule.clamp(min=1)).clamp(min=0).square()
        return _Options(asked, drawn_kw, exists, share, asked == rule, shortfall, full_kw)

    def _powers(self, index: int, seen: Tensor, rest_kw: Tensor, peak_kw: Tensor) -> _Options:
        appliance = self._appliances[index][1]
        assert is_continuous(appliance)
        rule_kw, at_least_kw, at_most_kw = seen[:, self._spans[index]].chunk(3, 1)
        least_kw, most_kw = appliance.power_limits_kw()
        rule_kw = -rest_kw if self._follows[index] else rule_kw
        if least_kw < 0 < appliance.least_running_kw:  # its rule may ask for too small a surplus
            too_little = (rule_kw > 0) & (rule_kw < appliance.least_running_kw - NOTHING_KW)
            rule_kw = rule_kw.masked_fill(too_little, 0.0)
        ruled_kw = rule_kw.clamp(-at_least_kw.abs(), at_most_kw)
        drawn_kw = [
            0 * rule_kw,
            torch.where(ruled_kw < 0, -ruled_kw * at_least_kw.sign(), ruled_kw),
        ]
        asked = [0 * rule_kw, rule_kw.clamp(least_kw, most_kw)]
        exists = [torch.ones_like(rule_kw, dtype=torch.bool), ruled_kw.abs() > NOTHING_KW]
        corners_kw = torch.cat([-rest_kw, peak_kw - rest_kw], 1)
        ways = [(most_kw, at_most_kw, appliance.least_running_kw), (least_kw, at_least_kw, 0.0)]
        for limit_kw, end_kw, running_kw in ways[: 1 + (least_kw < 0)]:
            kw = torch.cat([end_kw * self._shares, corners_kw], 1)
            size_kw, sign = kw * end_kw.sign(), float(np.sign(limit_kw))
            is_full = size_kw == end_kw.abs()
            is_part = (size_kw >= running_kw) & (size_kw < end_kw.abs())
            is_new = (size_kw > NOTHING_KW) & ((sign * size_kw - ruled_kw).abs() > NOTHING_KW)
            exists.append((is_full | is_part) & is_new)
            drawn_kw.append(torch.where(exists[-1], kw, 0.0))
            asked.append(torch.where(is_full, limit_kw, sign * drawn_kw[-1].abs()))
        all_asked, all_kw = torch.cat(asked, 1), torch.cat(drawn_kw, 1)
        signed_kw, full_kw = all_kw.abs() * all_asked.sign(), max(most_kw, -least_kw)
        unmet_kw = (ruled_kw - signed_kw) * ruled_kw.sign()
        shortfall = (unmet_kw / ruled_kw.abs().clamp(min=NOTHING_KW)).clamp(min=0).square()
        is_the_rules = (signed_kw - ruled_kw).abs() <= NOTHING_KW
        parts = (torch.cat(exists, 1), signed_kw / full_kw, is_the_rules, shortfall, full_kw)
        return _Options(all_asked, all_kw, *parts)

    def _nearest(self, index: int, asked_kw: Tensor, rest_kw: Tensor) -> Tensor:
        """[homes, 1]: a setting of its menu, one of which may follow the load."""
        appliance = self._appliances[index][1]
        assert is_continuous(appliance)
        menu_kw = appliance.requested_kw(np.arange(appliance.setting_count), 0.0)
        follows = _following(appliance)
        following_kw = asked_kw.new_tensor(follows) * (-rest_kw).clamp(*appliance.power_limits_kw())
        menu = asked_kw.new_tensor(menu_kw) + following_kw
        return (menu - asked_kw).abs().argmin(1, True)


def _following(appliance: Appliance) -> Array:
    """Which of its settings follow the load."""
    settings = np.arange(appliance.setting_count)
    if not is_continuous(appliance):
        return settings < 0
    return appliance.requested_kw(settings, -1.0) != appliance.requested_kw(settings, 0.0)


def _features(
    options: _Options, rest_kw: Tensor, peak_kw: Tensor, spread: Tensor, lost_kw: Tensor
) -> Tensor:
    """[homes, options, FEATURES]. `spread` is what an export loses against a kWh used."""
    net_kw = rest_kw + options.drawn_kw
    forward, reverse = options.share.clamp(min=0), (-options.share).clamp(min=0)
    excess_kw = (net_kw - peak_kw).clamp(min=0)
    least_excess_kw = excess_kw.masked_fill(~options.exists, torch.inf).amin(1, True)
    columns = (
        *(2 * forward, 2 * reverse, 4 * forward * (1 - forward), 4 * reverse * (1 - reverse)),
        options.is_the_rules.float(),
        -torch.log1p(lost_kw / SLIGHT_LOSS_KW),
        (net_kw.clamp(max=0) - rest_kw.clamp(max=0)) * spread / options.full_kw,
        -torch.log1p((excess_kw - least_excess_kw).clamp(min=0) / SLIGHT_EXCESS_KW),
    )
    return torch.stack(columns, -1)
