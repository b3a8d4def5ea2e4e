"""The homes of a district plan in turn, each against the others' latest plans."""

from collections.abc import Mapping

import numpy as np

from smarthome.agents.planning.decomposition.rows import NEIGHBOURS, NEIGHBOURS_SOLAR
from smarthome.homes.home import Home
from smarthome.schema import Array


class Neighbours:
    """Keeps each feeder's total as its homes change their plans. Arrays have the homes first.

    `signals` and `kwh`, the load of each home's appliances, broadcast against each other.
    """

    def __init__(self, home: Home, size: int, signals: Mapping[str, Array], kwh: Array) -> None:
        self._home, self._size, self._signals = home, size, signals
        self._net_kw = self._net(slice(None), kwh)
        self._total_kw = self._totals(self._net_kw)
        sells_sun = home.tariff.sells_all and "solar_kw" in signals
        self._solar_kw = self._totals(signals["solar_kw"]) if sells_sun else None

    def of(self, index: int) -> dict[str, Array]:
        """The signals that tell a home of the others."""
        feeder = index // self._size
        signals = {NEIGHBOURS: self._total_kw[feeder] - self._net_kw[index]}
        if self._solar_kw is not None:
            signals[NEIGHBOURS_SOLAR] = self._solar_kw[feeder] - self._signals["solar_kw"][index]
        return signals

    def update(self, index: int, kwh: Array | float) -> None:
        net_kw = self._net(index, kwh)
        self._total_kw[index // self._size] += net_kw - self._net_kw[index]
        self._net_kw[index] = net_kw

    def _totals(self, values: Array) -> Array:
        return values.reshape(-1, self._size, *values.shape[1:]).sum(1)

    def _net(self, index: int | slice, kwh: Array | float) -> Array:
        """After curtailment."""
        signals, net_kw = self._signals, np.divide(kwh, self._home.clock.step_hours)
        if "passive_kw" in signals:
            net_kw = net_kw + signals["passive_kw"][index]
        if "export_room_kw" in signals and "solar_kw" in signals:
            surplus_kw = -net_kw - signals["export_room_kw"][index]
            net_kw = net_kw + surplus_kw.clip(0, signals["solar_kw"][index])
        return net_kw
