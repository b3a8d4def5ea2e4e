"""The signals that a home makes of the series: its passive devices' power, and its prices.

The same functions serve the truth and every forecast, so a forecast of sunshine becomes the output
of the panels that the forecaster believes in.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TypeAlias

import numpy as np

from smarthome.homes.appliances.base import LOCAL_MINUTE, Passive, by_hour
from smarthome.homes.appliances.passive import inverter_signals
from smarthome.homes.grid import CARBON
from smarthome.homes.home import Home
from smarthome.schema import Array

IMPORT_PRICE, EXPORT_PRICE = "import_cents_per_kwh", "export_cents_per_kwh"

Formula: TypeAlias = Callable[["Signals"], Array]


class Signals(Mapping[str, Array]):
    """Series, and what a home derives from them. Each is worked out when it is first read.

    `NAME.kw` is a passive device's signed power, `passive_kw` the sum of those, and `solar_kw` what
    the generators deliver. `price` is the import price where no series gives one. `export_room_kw`
    is the export above which solar output is curtailed.
    """

    def __init__(self, home: Home, series: Mapping[str, Formula]) -> None:
        self._home, self._series = home, series
        self._formulas = {**self._derivations(), **series}
        self._values: dict[str, Array] = {}
        self._prices: tuple[Array, Array] | None = None

    @staticmethod
    def of(home: Home, series: Mapping[str, Array]) -> "Signals":
        return Signals(home, {name: partial(_given, values) for name, values in series.items()})

    def __getitem__(self, name: str) -> Array:
        if name not in self._values:
            self._values[name] = self._formulas[name](self)
        return self._values[name]

    def __contains__(self, name: object) -> bool:
        return name in self._formulas

    def __iter__(self) -> Iterator[str]:
        return iter(self._formulas)

    def __len__(self) -> int:
        return len(self._formulas)

    def _derivations(self) -> dict[str, Formula]:
        home = self._home
        formulas: dict[str, Formula] = {
            f"{name}.kw": partial(_passive_kw, name, passive)
            for name, passive in home.passives.items()
        }
        for name, passive in home.passives.items():
            if passive.most_kw is not None:
                formulas |= _through_inverter(name, passive, passive.most_kw)
        if home.passives:
            formulas["passive_kw"] = lambda signals: _total_kw(signals, list(home.passives))
        if home.generators:
            formulas["solar_kw"] = lambda s: np.maximum(-_total_kw(s, home.generators), 0.0)
        if hourly := home.grid.carbon_hourly_kg_per_kwh:
            formulas[CARBON] = partial(by_hour, hourly)
        if home.priced:
            formulas["price"] = formulas[IMPORT_PRICE] = lambda s: s._tariff_prices()[0]
            formulas[EXPORT_PRICE] = lambda signals: signals._tariff_prices()[1]
        if home.tariff.export_limit_kw is not None or (home.generators and home.tariff.curtail):
            formulas["export_room_kw"] = Signals._export_room_kw
        return formulas

    def _tariff_prices(self) -> tuple[Array, Array]:
        if self._prices is None:
            series = (
                self[key] if key in self._series else None for key in ("price", "export_price")
            )
            times = self[LOCAL_MINUTE].view("datetime64[m]")
            prices = self._home.tariff.prices(times, *series)
            self._prices = tuple(np.broadcast_arrays(*prices, times)[:2])  # type: ignore[assignment]
        assert self._prices is not None
        return self._prices

    def _export_room_kw(self) -> Array:
        """None at a loss, nor for nothing into a market that is paying to be rid of power."""
        tariff = self._home.tariff
        limit_kw = np.inf if tariff.export_limit_kw is None else tariff.export_limit_kw
        if not (tariff.curtail and self._home.priced):
            return np.full(self[LOCAL_MINUTE].shape, limit_kw)
        earns = self[EXPORT_PRICE]
        return np.where((earns < 0) | ((earns == 0) & (self["price"] < 0)), 0.0, limit_kw)


def appliance_rate(home: Home, signals: Mapping[str, Array]) -> Array | float:
    """What one more kWh takes from the `energy` objective."""
    return home.tariff.penalty_per_kwh if home.tariff.billing == "flat" else signals[IMPORT_PRICE]


def measured(name: str) -> str:
    """The signal of a passive device's file. No device's name has a dot, so none collides."""
    return f"{name}.measured_kw"


def scale_signal(name: str) -> str:
    """The signal that replaces a passive device's `scale` where a district's homes differ in it."""
    return f"{name}.scale"


def _given(values: Array, signals: Signals) -> Array:
    return values


def _passive_kw(name: str, passive: Passive, signals: Signals) -> Array:
    power_kw = signals[measured(name)] if passive.file else passive.modelled_kw(signals)
    return passive.sign * signals.get(scale_signal(name), passive.scale) * power_kw


def _through_inverter(name: str, passive: Passive, most_kw: float) -> dict[str, Formula]:
    made, (clipped, spare) = f"{name}.unclipped_kw", inverter_signals(name)
    return {
        made: lambda signals: passive.sign * _passive_kw(name, passive, signals),
        f"{name}.kw": lambda signals: passive.sign * np.minimum(signals[made], most_kw),
        clipped: lambda signals: np.maximum(signals[made] - most_kw, 0.0),
        spare: lambda signals: np.maximum(most_kw - signals[made], 0.0),
    }


def _total_kw(signals: Signals, names: list[str]) -> Array:
    return sum((signals[f"{name}.kw"] for name in names), np.zeros(()))
