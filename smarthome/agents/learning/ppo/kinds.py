"""`heads=kind`: a network for each kind of appliance, with weights that fit any home.

Each input has a name that means the same everywhere: `own.stored_share`, `EvCharger.present`,
`own:capacity_kwh`. One that a home lacks is 0, and one that a network never met is left unread.
"""

import copy
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from smarthome.agents.base import Problem
from smarthome.agents.learning.base import SOFT_LIMIT, Tensors, as_floats
from smarthome.agents.learning.ppo.dispatch import FEATURES
from smarthome.agents.learning.ppo.network import ActorCritic, Heads, columns_of, dispatches
from smarthome.agents.learning.ppo.settings import PpoSettings
from smarthome.agents.learning.stacked import StackedMlp
from smarthome.errors import SmarthomeError
from smarthome.homes.appliances.base import Adjustable, Appliance, is_continuous
from smarthome.homes.fleet import numbers
from smarthome.homes.observation import PROSPECT_SENSORS
from smarthome.schema import Array

DISPATCHED = ("with fixed settings", "with any power", "with any power, both ways")


class Kind(NamedTuple):
    name: str
    outputs: int
    is_ladder: bool  # its settings are evenly spaced powers, so another number of them would do
    stand_in: str = ""  # the kind whose saved network serves if there is none of its own

    @staticmethod
    def of(appliance: Appliance, dispatched: bool) -> "Kind":
        name = type(appliance).__name__
        if dispatched:  # its outputs then weigh features, whatever its menu
            ways = 1 + (appliance.power_limits_kw()[0] < 0) if is_continuous(appliance) else 0
            stand_in = "" if ways or appliance.stores_energy else f"{name} {DISPATCHED[1]}"
            return Kind(f"{name} {DISPATCHED[ways]}", len(FEATURES), False, stand_in)
        is_ladder = isinstance(appliance, Adjustable) and (np.diff(appliance.menu_kw) > 0).all()
        return Kind(f"{name} without the outlook", appliance.setting_count, bool(is_ladder))


class NamedInputs(NamedTuple):
    """What one appliance reads."""

    sensors: dict[int, str]  # by column of the observation; those of one name are summed
    counts: dict[str, int]  # of the other devices, by kind
    parameters: dict[str, float]

    @property
    def names(self) -> set[str]:
        return {*self.sensors.values(), *self.counts, *self.parameters}


def named_inputs(owner: str, problem: Problem) -> NamedInputs:
    home, names = problem.home, problem.observer.names
    devices = home.appliances | home.passives
    roles = {name: type(it).__name__ for name, it in devices.items()} | {owner: "own"}
    sensors = {}
    for column in columns_of(owner, problem):
        first, dot, rest = names[column].partition(".")
        sensors[column] = f"{roles.get(first, first)}.{rest}" if dot else first
    if f"{owner}.{PROSPECT_SENSORS}" in problem.observer.sensors:
        # They hold its parameters already. Beside them, imitation learns its first homes by heart.
        return NamedInputs(sensors, {}, {})
    values = {"step_hours": home.clock.step_hours, "usual_price": problem.usual_reward}
    for key, value in numbers(home).items():
        first, _, rest = key.partition(".")
        if first in (owner, "tariff"):
            values[f"{roles.get(first, first)}:{rest}"] = value
    others = Counter(f"{role}#" for name, role in roles.items() if name != owner)
    return NamedInputs(sensors, others, {k: float(np.arcsinh(v)) for k, v in values.items()})


def _code(name: str) -> int:
    """A saved policy holds only numbers. No name has the code 0, which is padding."""
    return 1 + zlib.crc32(name.encode())


def _as_input(departure: Tensor, met: Tensor) -> Tensor:
    """Held to what training has met, since a network knows nothing beyond that."""
    return SOFT_LIMIT * torch.tanh(2 * departure.clamp(*met.unbind(-1)) / SOFT_LIMIT).float()


class KindHeads(Heads):
    """The appliances of one home, on the networks of `kinds`."""

    def __init__(
        self, network: "KindActorCritic", problem: Problem, device: str, trains: bool
    ) -> None:
        widest = max(kind.outputs for kind in network.kinds)
        super().__init__(network.settings.network, problem, device, widest)
        appliances = problem.home.appliances
        kinds = (Kind.of(it, bool(self.dispatch)) for it in appliances.values())
        self.members = [network.kinds.index(kind) for kind in kinds]
        codes, usual = (network.facts[key][0, self.members].numpy() for key in ("codes", "usual"))
        self.width, values = codes.shape[1], np.zeros(codes.shape)
        reads = np.zeros((len(problem.observer.names), *codes.shape))
        for head, owner in enumerate(appliances):
            named = named_inputs(owner, problem)
            for column, name in named.sensors.items():
                reads[column, head] = codes[head] == _code(name)
            for name, value in (named.counts | named.parameters).items():
                values[head, codes[head] == _code(name)] = value
        departures, met = torch.from_numpy(values - usual), network.facts["met"]
        for member, departure in zip(self.members, departures, strict=True) if trains else ():
            met[:, member, :, 0].clamp_(max=departure)
            met[:, member, :, 1].clamp_(min=departure)
        self._reads = as_floats(reads).flatten(1).to(device)
        self._constants = _as_input(departures, met[0, self.members]).flatten().to(device)

    def _chosen(self, scaled: Tensor, weights: Tensor) -> Tensor:
        return scaled @ self._reads + self._constants

    def by_action(self, by_setting: Tensor) -> Tensor:
        lacking = self.actions - by_setting.shape[-1]
        return torch.nn.functional.pad(super().by_action(by_setting), (0, lacking))


class KindActorCritic(ActorCritic):
    """`facts` are saved with the weights, each as [seeds, kinds, ...].

    kinds: each one's code, number of outputs, and whether they are a ladder.
    codes: the names of its inputs.
    usual: the value from which each parameter counts.
    met: its lowest and highest departure from that in training.
    """

    def __init__(self, settings: PpoSettings, problem: Problem, seeds: int, device: str) -> None:
        self.settings, self._seeds, self._device = settings, seeds, device
        by_kind: dict[Kind, list[NamedInputs]] = {}
        for name, appliance in problem.home.appliances.items():
            kind = Kind.of(appliance, dispatches(settings.network, problem))
            by_kind.setdefault(kind, []).append(named_inputs(name, problem))
        self.kinds = list(by_kind)
        names = [sorted(set().union(*(it.names for it in each))) for each in by_kind.values()]
        codes = np.zeros((len(names), max(map(len, names))), dtype=np.int64)
        usual, self._is_parameter = np.zeros(codes.shape), np.zeros(codes.shape, dtype=bool)
        for member, each in enumerate(by_kind.values()):
            given = {key: value for it in each for key, value in it.parameters.items()}
            for place, name in enumerate(names[member]):
                codes[member, place], usual[member, place] = _code(name), given.get(name, 0.0)
                self._is_parameter[member, place] = name in given
        kinds = np.array([(_code(it.name), it.outputs, it.is_ladder) for it in self.kinds])
        facts = {"kinds": kinds, "codes": codes, "usual": usual, "met": np.zeros((*codes.shape, 2))}
        self.facts = {key: torch.tensor(np.stack([it] * seeds)) for key, it in facts.items()}
        self._enter(problem)
        self._build(settings, seeds, len(self.kinds), device)

    def _enter(self, problem: Problem, trains: bool = False) -> None:
        self._problem = problem
        self.heads: KindHeads = KindHeads(self, problem, self._device, trains)
        # With the fee, a usual price means the same under every tariff.
        priced = replace(problem, mean_price=problem.usual_reward) if problem.home.outlook else None
        self._read(priced or problem, self._seeds, self._device)
        firsts = len(self.kinds) * np.arange(self._seeds)[:, None]
        self._rows = torch.tensor((firsts + self.heads.members).ravel(), device=self._device)

    def for_home(self, problem: Problem) -> ActorCritic:
        moved = copy.copy(self)
        moved._enter(problem, trains=True)
        return moved

    def outputs(self, stack: StackedMlp, inputs: Tensor) -> Tensor:
        by_head = copy.copy(stack)
        by_head.weights = [it.index_select(0, self._rows) for it in stack.weights]
        by_head.biases = [it.index_select(0, self._rows) for it in stack.biases]
        return by_head.forward(inputs)

    def initialise(self, seeds: Sequence[int]) -> None:
        """Parameters start without weight."""
        super().initialise(seeds)
        kept = as_floats(~self._is_parameter).repeat(len(seeds), 1)[..., None].to(self._device)
        for stack in (self.actor, self.critic):
            stack.weights[0].mul_(kept)

    def by_seed(self) -> Tensors:
        return self._layers() | self.facts

    def load(self, networks: Tensors) -> None:
        """Those of another home too: kinds and inputs are matched by name."""
        last = len(self.actor.weights) - 1
        for member, kind in enumerate(self.kinds):
            source = self._source_of(member, networks["kinds"][0].cpu().numpy())
            saved = {name: tensor[:, source].cpu() for name, tensor in networks.items()}
            codes, usual, met = (saved[key][0] for key in ("codes", "usual", "met"))
            same = (self.facts["codes"][0, member, :, None] == codes) & (codes != 0)
            self.facts["usual"][:, member] = same.double() @ usual
            self.facts["met"][:, member] = same.double() @ met
            lacked = _as_input(-usual * ~same.any(0), met)[None]
            # The weights of a parameter that never varied are only the optimiser's noise.
            found = same & (met.any(-1) | ~torch.from_numpy(self._is_parameter[member, :, None]))
            for role in ("policy", "value"):
                first = saved[f"{role}.weight_0"]
                saved[f"{role}.bias_0"] = saved[f"{role}.bias_0"] + lacked @ first
                saved[f"{role}.weight_0"] = found.float() @ first
            menu = np.linspace(0, int(saved["kinds"][0, 1]) - 1, kind.outputs).round()
            for name in (f"policy.weight_{last}", f"policy.bias_{last}"):
                saved[name] = saved[name][..., menu.astype(int)]
            for name, tensor in self._layers().items():
                tensor[:, member, :, : saved[name].shape[-1]] = saved[name]
        self._enter(self._problem)

    def _source_of(self, member: int, saved: Array) -> int:
        kind = self.kinds[member]
        gaps = np.abs(saved[:, 1] - kind.outputs)
        fits = (saved[:, 0] == _code(kind.name)) & (saved[:, 2] == kind.is_ladder)
        fits &= (gaps == 0) | kind.is_ladder
        if not fits.any() and kind.stand_in:
            fits = saved[:, 0] == _code(kind.stand_in)
        if not fits.any():
            name = list(self._problem.home.appliances)[self.heads.members.index(member)]
            raise SmarthomeError(
                f"the saved policy never met an appliance like {name} ({kind.name}); "
                "train it with an env= that has one"
            )
        return int(np.where(fits, gaps, np.inf).argmin())
