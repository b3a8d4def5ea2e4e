"""One network for every home of a district. Each sees its own inputs, and the mean of them all."""

from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from smarthome.agents.base import Action, Problem, View
from smarthome.agents.learning.base import Policy, as_floats
from smarthome.agents.learning.bptt import inputs
from smarthome.agents.learning.bptt.settings import BpttSettings
from smarthome.homes.appliances.battery import Battery

BY_RATIO = [
    inputs.EXPECTED,
    inputs.LATEST,
    inputs.BEFORE_LATEST,
    inputs.LOW,
    inputs.MEDIAN,
    inputs.HIGH,
]
FLOWS, MOMENT = 2 * inputs.SUMMARIES, 9


class Encoded(NamedTuple):
    """All of a step that no action changes. Powers are in the policy's unit."""

    hidden: Tensor  # [..., districts, homes, hidden]
    own: Tensor  # [..., districts, homes]: the net load that the home had best reckon with
    feeder: Tensor  # [..., districts, 1]: the same for the district's mean home


class Moment(NamedTuple):
    """What earlier actions have led to."""

    stored_kwh: Tensor  # [districts, homes]
    moved_kwh: Tensor  # into the store, in the step before
    last_kw: Tensor  # [districts, 1]: as in a `FeederReading`
    peak_kw: Tensor


class BatteryPolicy(Policy):
    """Asks for a mix of three powers: a free one, the one that cancels the home's own load, and the
    one that holds the feeder where it was. A second pass answers what the others then intend.
    """

    observes = False
    unit_kw: Tensor  # the training homes' mean load

    def __init__(self, settings: BpttSettings, problem: Problem) -> None:
        super().__init__()
        self.problem, size = problem, settings.hidden
        ((self.name, battery),) = problem.home.appliances.items()
        self.battery = cast(Battery, battery)
        self.encoder = nn.Linear(FLOWS + len(BY_RATIO) + 2 + inputs.SHARED, size)
        self.from_own, self.from_all = nn.Linear(size, size), nn.Linear(size + FLOWS, size)
        self.from_moment, self.middle = nn.Linear(MOMENT, size, bias=False), nn.Linear(size, size)
        self.loads, self.shares = nn.Linear(size, 2), nn.Linear(size, 5)
        self.register_buffer("unit_kw", torch.ones(()))
        with torch.no_grad():
            self.loads.weight *= 0.1
            self.shares.weight *= 0.2
            self.loads.bias.zero_()
            self.shares.bias.copy_(torch.tensor([0.0, 0, -1, -2, -2]))

    def encode(self, flows_kw: Tensor, shared: Tensor) -> Encoded:
        """From `Inputs` whose homes are [..., districts, homes]."""
        load, solar = (flows_kw / self.unit_kw).unbind(-2)
        flows = torch.cat([load - 1, solar - 0.5], -1)
        net = (load - solar)[..., [inputs.EXPECTED, inputs.LATEST]]
        ratios = (load[..., BY_RATIO].clamp(min=0) + 0.05).log()
        own = silu(self.encoder(torch.cat([flows, net, ratios, shared], -1)))
        district = torch.cat([own, flows], -1).mean(-2, keepdim=True)
        for_home, for_feeder = (net[..., :1] + self.loads(own)).unbind(-1)
        hidden = self.from_own(own) + self.from_all(district)
        return Encoded(hidden, for_home, for_feeder.mean(-1, keepdim=True))

    def power_kw(self, encoded: Encoded, moment: Moment) -> Tensor:
        """[districts, homes], for one step."""
        hidden, own, feeder = encoded
        unit_kwh = float(self.unit_kw) * self.problem.home.clock.step_hours
        charge = moment.stored_kwh * (3.2 / self.battery.capacity_kwh) - 1.5
        room = (self.battery.capacity_kwh - moment.stored_kwh) / unit_kwh
        left = (moment.stored_kwh - self.battery.min_kwh) / unit_kwh
        last, peak = moment.last_kw / self.unit_kw, moment.peak_kw / self.unit_kw
        gap = last - feeder
        seen = torch.broadcast_tensors(
            *(charge, charge.mean(-1, keepdim=True), (2 - 2 * room).relu(), (2 - 2 * left).relu()),
            *(moment.moved_kwh / unit_kwh, own, gap, last, peak - feeder - 2),
        )
        hidden = silu(self.middle(silu(hidden + self.from_moment(torch.stack(seen, -1)))))
        shares = self.shares(hidden)
        to_own, to_last, then_to_last, then_to_zero = shares[..., 1:].sigmoid().unbind(-1)
        power = shares[..., 0] - to_own * own + to_last * gap
        power = torch.lerp(power, power.clamp(-left, room), 0.9)  # some gradient always passes
        intended = feeder + power.mean(-1, keepdim=True)
        return self.unit_kw * (power + then_to_last * (last - intended) - then_to_zero * intended)

    def act(self, view: View) -> Action:
        stored_kwh, size = view.states[self.name]["stored_kwh"], view.feeder_size
        if view.now.step == 0:
            self._diary, self._stored_kwh = inputs.Diary(self.problem, len(stored_kwh)), stored_kwh
        read = self._diary.read(view.now, view.forecast, view.weights)
        feeder = view.feeder or (0 * stored_kwh,) * 2
        values = (*read, stored_kwh, stored_kwh - self._stored_kwh, *feeder)
        flows_kw, shared, *moment = (as_floats(it).unflatten(0, (-1, size)) for it in values)
        with torch.inference_mode():
            power_kw = self.power_kw(self.encode(flows_kw, shared), Moment(*moment))
        self._stored_kwh = stored_kwh
        return Action(np.zeros((len(stored_kwh), 1), int), power_kw.reshape(-1, 1).double().numpy())

    def forward(self, observation: Tensor, legal: Tensor, weights: Tensor) -> Tensor:
        raise NotImplementedError("it is not portable; see `act`")
