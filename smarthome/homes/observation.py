"""Turns the simulator's state into the vector that learners see, in physical units."""

import math
from collections import ChainMap
from collections.abc import Callable, Iterator
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from smarthome.errors import SmarthomeError, suggest
from smarthome.homes import outlook_sensors
from smarthome.homes.appliances.prospects import PriceOutlook
from smarthome.homes.appliances.sun import SUN
from smarthome.homes.clock import steps_left
from smarthome.homes.derived import EXPORT_PRICE, IMPORT_PRICE
from smarthome.homes.grid import CARBON
from smarthome.homes.home import Home
from smarthome.homes.simulator import Simulator
from smarthome.homes.trials import Trial, Tried
from smarthome.schema import Array

OTHER_APPLIANCE_SENSORS = "appliances"
PROSPECT_SENSORS = "prospects"  # as an entry of an observation: those of every appliance
RULE_SENSOR, URGENCY_SENSOR, OPTIONS_SENSOR = Tried._fields
PEAK_ROOM, OUTDOOR_RISE = "grid.peak_room_kw", "outdoor_rise_c"
WEATHER_SENSORS = ("outdoor_c", OUTDOOR_RISE)
OPTIONAL_SENSORS = ("price", "day_ahead", "outdoor_c")  # a home may list these and lack them
MOST_JOINT_ACTIONS = 4096


class Sensor(NamedTuple):
    """One value, or several rows of them when it has `parts`."""

    usual_range: tuple[float, float]
    read: Callable[[Simulator, dict[str, Any]], Array | float]
    parts: tuple[str, ...] = ()
    in_mean_prices: bool = False  # the range is in multiples of the mean price
    by_default: bool = True


class Observer:
    """Reads the sensors that `home.observation` names, in that order."""

    def __init__(self, home: Home) -> None:
        available = dict(_sensors(home))
        self.sensors = {name: available[name] for name in _chosen(home, available)}
        self.names: list[str] = []
        self._rows: list[tuple[int | slice, Callable[..., Array | float]]] = []
        for name, sensor in self.sensors.items():
            first = len(self.names)
            self.names += [f"{name}.{part}" for part in sensor.parts] or [name]
            self._rows.append(
                (slice(first, len(self.names)) if sensor.parts else first, sensor.read)
            )

    @property
    def unread(self) -> set[str]:
        """By networks: the options, and the prices step by step if the outlook sums them up."""
        prices = ("price.", "day_ahead.") if "price_rise" in self.sensors else ()
        return {it for it in self.names if it.startswith(prices) or f".{OPTIONS_SENSOR}." in it}

    def observe(self, simulator: Simulator) -> Array:
        """[homes, features]."""
        readings: dict[str, Any] = {
            name: appliance.observe(simulator.states[name], simulator.now)
            for name, appliance in simulator.home.appliances.items()
        }
        observation = np.empty((len(self.names), simulator.homes), dtype=np.float32)
        for rows, read in self._rows:
            observation[rows] = read(simulator, readings)
        return observation.T

    def usual_ranges(self, mean_price: float) -> Array:
        """[features, 2]: the low and the high end."""
        return np.array(
            [
                np.multiply(sensor.usual_range, mean_price if sensor.in_mean_prices else 1)
                for sensor in self.sensors.values()
                for _ in sensor.parts or [None]
            ]
        )


def _chosen(home: Home, available: dict[str, Sensor]) -> list[str]:
    defaults = [name for name, sensor in available.items() if sensor.by_default]
    if home.observation is None:
        return defaults
    chosen = []
    for name in home.observation:
        if name == OTHER_APPLIANCE_SENSORS:
            owners = (*home.appliances, *home.passives)
            chosen += [
                other
                for other in defaults
                if other.partition(".")[0] in owners and other not in home.observation
            ]
        elif name == PROSPECT_SENSORS:
            chosen += [other for other in available if other.endswith(f".{PROSPECT_SENSORS}")]
        elif name in available:
            chosen.append(name)
        elif name not in OPTIONAL_SENSORS:
            raise SmarthomeError(
                f"env.observations names '{name}', which this home cannot measure. "
                + suggest(name, available)
            )
    return chosen


def _sensors(home: Home) -> Iterator[tuple[str, Sensor]]:
    for index, name in enumerate(home.appliances):
        yield from _appliance_sensors(home, index, name)
    for name in home.passives:
        yield f"{name}.kw", Sensor((-3, 3), _signal(f"{name}.kw"))
    if home.needs_weather:
        yield "outdoor_c", Sensor((-10, 30), _signal("outdoor_c"))
    if any(appliance.needs_sun for appliance in home.appliances.values()):
        yield SUN, Sensor((0, 1), _signal(SUN))
    if home.contracts:
        yield from _contract_sensors(home)
    if home.tariff.has_demand_charge:
        yield "grid.peak_kw", Sensor((0, 10), lambda simulator, _: simulator.peak_kw)
    yield from _grid_sensors(home)
    yield "hour", Sensor((0, 24), lambda simulator, _: simulator.now.hour)
    hours = 24 if home.clock.carries_over else home.clock.episode_hours
    yield "hours_left", Sensor((0, hours), _hours_left)
    if home.priced:
        yield from _price_sensors(home)
        for name, appliance in home.appliances.items():
            if appliance.prospect_names:
                yield f"{name}.{PROSPECT_SENSORS}", _prospect_sensor(home, name)
    if home.outlook:
        yield from _outlook_sensors(home)
    if home.appliances and math.prod(home.setting_counts) <= MOST_JOINT_ACTIONS:
        yield "legal", _joint_mask(home)


def _outlook_sensors(home: Home) -> Iterator[tuple[str, Sensor]]:
    def coming(summary: Callable[..., Array], series: str) -> Callable[..., Array]:
        def read(simulator: Simulator, readings: dict[str, Any]) -> Array:
            if "grid" not in readings:  # made once for all sensors; no appliance has this name
                steps = 1 + home.clock.steps_in(outlook_sensors.HOURS)
                forecast = simulator.episodes.forecast(simulator.now.step, steps)
                readings["grid"] = ChainMap[str, Array]({}, forecast)  # type: ignore[arg-type]
                if home.priced:
                    worth = outlook_sensors.export_worth(simulator.meter, forecast)
                    readings["grid"]["price"] = outlook_sensors.draw_price(forecast, worth)
            return summary(readings["grid"][series], home.clock)

        return read

    def tried(trial: Trial, key: str) -> Callable[..., Array | float]:
        def read(simulator: Simulator, readings: dict[Any, Any]) -> Array | float:
            if trial not in readings:
                readings[trial] = trial.of(simulator)
            return getattr(readings[trial], key)

        return read

    for name, appliance in home.appliances.items():
        trial, top = Trial(name, home), max(appliance.setting_count - 1, 1)
        yield f"{name}.{RULE_SENSOR}", Sensor((0, top), tried(trial, RULE_SENSOR))
        urgency, options = tried(trial, URGENCY_SENSOR), tried(trial, OPTIONS_SENSOR)
        yield f"{name}.{URGENCY_SENSOR}", Sensor((-1, 1), urgency, in_mean_prices=True)
        yield f"{name}.{OPTIONS_SENSOR}", Sensor((-5, 5), options, trial.parts)
    if home.tariff.has_demand_charge:
        yield PEAK_ROOM, Sensor((0, 10), _peak_room_kw)
    cycles = outlook_sensors.cycles
    yield "time", Sensor((-1, 1), lambda it, _: cycles(it.now.hour), outlook_sensors.CYCLES)
    if home.tariff.needs_calendar:
        yield "weekend", Sensor((0, 1), lambda simulator, _: simulator.now.weekday >= 5)
    if home.passives:
        loads = coming(outlook_sensors.loads, "passive_kw")
        yield "passive_kw", Sensor((-3, 3), loads, outlook_sensors.LOADS)
    if home.needs_weather:
        warming = coming(outlook_sensors.changes, "outdoor_c")
        yield OUTDOOR_RISE, Sensor((-8, 8), warming, outlook_sensors.LATER)
    if home.priced:
        yield IMPORT_PRICE, Sensor((-1, 3), _signal(IMPORT_PRICE), in_mean_prices=True)
        yield EXPORT_PRICE, Sensor((-1, 3), _export_worth, in_mean_prices=True)
        rises, ranks = (coming(f, "price") for f in (outlook_sensors.rises, outlook_sensors.ranks))
        yield "price_rise", Sensor((-0.5, 0.5), rises, outlook_sensors.RISES, in_mean_prices=True)
        yield "price_rank", Sensor((-1, 1), ranks, outlook_sensors.RANKS)


def _peak_room_kw(simulator: Simulator, _: object) -> Array:
    assert simulator.meter is not None
    return simulator.meter.peak_room_kw(simulator.now.step)


def _export_worth(simulator: Simulator, _: object) -> Array:
    return outlook_sensors.export_worth(simulator.meter, simulator.now.signals)


def _grid_sensors(home: Home) -> Iterator[tuple[str, Sensor]]:
    def feeder(key: str) -> Callable[..., Array]:
        return lambda simulator, _: getattr(simulator.feeder.reading, key)

    sensors = {
        "carbon": (CARBON, Sensor((0, 0.5), _signal(CARBON))),
        "ramping": ("grid.feeder_kw", Sensor((-3, 3), feeder("last_kw"))),
        "feeder_peak": ("grid.feeder_peak_kw", Sensor((0, 10), feeder("peak_kw"))),
    }
    return (sensors[objective] for objective in home.grid.objectives)


def _hours_left(simulator: Simulator, _: object) -> float:
    """Of the episode; in time that runs on, of the day, so that no window's edge shows."""
    now = simulator.now
    return steps_left(None, now.clock)[now.step] * now.clock.step_hours


def _signal(name: str) -> Callable[..., Array]:
    return lambda simulator, _: simulator.now.signals[name]


def _appliance_sensors(home: Home, index: int, name: str) -> Iterator[tuple[str, Sensor]]:
    def reading(key: str) -> Callable[..., Array]:
        return lambda _, readings: readings[name][key]

    for key, usual_range in home.appliances[name].sensors().items():
        yield f"{name}.{key}", Sensor(usual_range, reading(key))
    if home.contracts:
        most_kwh = max(contract.threshold_kwh for contract in home.contracts.values())
        yield (
            f"{name}.metered_kwh",
            Sensor((0, most_kwh), lambda simulator, _: simulator.metered_kwh[index]),
        )


def _contract_sensors(home: Home) -> Iterator[tuple[str, Sensor]]:
    def term(key: str) -> Callable[..., float]:
        return lambda simulator, _: getattr(
            simulator.home.contract_at[simulator.now.step], key, 0.0
        )

    kwh_range = (0.0, max(contract.threshold_kwh for contract in home.contracts.values()))
    yield "contract.active", Sensor((0, 1), lambda simulator, _: simulator.now.metered)
    yield "contract.threshold_kwh", Sensor(kwh_range, term("threshold_kwh"))
    yield "contract.total_kwh", Sensor(kwh_range, lambda simulator, _: simulator.metered_total_kwh)
    yield "contract.end_hour", Sensor((0, 24), term("end_hour"))


def _price_sensors(home: Home) -> Iterator[tuple[str, Sensor]]:
    known = home.price_steps
    price = IMPORT_PRICE if home.tariff.has_rates else "price"

    def coming_prices(simulator: Simulator, _: object) -> Array:
        return simulator.episodes.forecast(simulator.now.step, known)[price]

    # One price for each of the 8 hours after those.
    offsets = known + home.clock.steps_in(1) * np.arange(8)

    def later_prices(simulator: Simulator, _: object) -> Array:
        forecast = simulator.episodes.forecast(simulator.now.step, offsets[-1] + 1)
        later = "day_ahead" if price == "price" and "day_ahead" in forecast else price
        return forecast[later].take(offsets, axis=0, mode="clip")

    for name, read, steps in [
        ("price", coming_prices, np.arange(known)),
        ("day_ahead", later_prices, offsets),
    ]:
        parts = tuple(f"in_{step * home.clock.step_minutes}_min" for step in steps)
        yield name, Sensor((0, 2), read, parts, in_mean_prices=True)


def _price_outlook(simulator: Simulator) -> PriceOutlook:
    clock, step = simulator.home.clock, simulator.now.step
    steps = clock.steps_in(25) if clock.carries_over else max(clock.steps - step, 1)
    known = simulator.episodes.forecast(step, steps)
    return PriceOutlook.of(known[IMPORT_PRICE], known)


def _prospect_sensor(home: Home, name: str) -> Sensor:
    appliance = home.appliances[name]

    def read(simulator: Simulator, readings: dict[str, Any]) -> Array:
        if "price" not in readings:  # made once for all appliances, none of which has this name
            readings["price"] = _price_outlook(simulator)
        values = appliance.prospects(simulator.states[name], simulator.now, readings["price"])
        rows = np.empty((len(values), simulator.homes), dtype=np.float32)
        for row, value in zip(rows, values, strict=True):
            row[:] = value
        return rows

    return Sensor((-1, 1), read, appliance.prospect_names, by_default=False)


def joint_settings(setting_counts: tuple[int, ...]) -> Array:
    """[joint actions, appliances]: every combination, the last appliance changing fastest."""
    return np.array(list(product(*map(range, setting_counts))))


def _joint_mask(home: Home) -> Sensor:
    combinations = joint_settings(home.setting_counts)
    appliances = np.arange(len(home.appliances))

    def read(simulator: Simulator, _: object) -> Array:
        return simulator.legal()[:, appliances, combinations].min(-1).T

    parts = tuple("_".join(map(str, settings)) for settings in combinations)
    return Sensor((0, 1), read, parts, by_default=False)
