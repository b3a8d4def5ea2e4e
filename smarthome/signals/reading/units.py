"""Units of price, temperature, power and sunshine: reading, converting and checking them."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from smarthome.errors import SmarthomeError
from smarthome.schema import Array
from smarthome.signals.signal import HOUR_S

# Roughly how many of each currency make a dollar. It only widens the range check.
CURRENCIES = {
    **dict.fromkeys(["$", "€", "£", "usd", "eur", "gbp", "chf", "cad", "aud", "nzd", "sgd"], 1),
    **dict.fromkeys(["dollar", "dollars", "euro", "euros", "pound", "pounds", "bgn"], 1),
    **dict.fromkeys(["pln", "zł", "ron", "brl", "ils"], 5),
    **dict.fromkeys(["sek", "nok", "dkk", "kr", "cny"], 10),
    **dict.fromkeys(["czk", "mxn", "zar", "twd"], 25),
    **dict.fromkeys(["jpy", "yen", "¥", "inr", "₹", "isk", "huf"], 300),
    **dict.fromkeys(["krw", "clp"], 1500),
}
HUNDREDTHS = {
    **dict.fromkeys(["cents", "cent", "ct", "cts", "c", "¢", "eurocent", "eurocents", "snt"], 1),
    **dict.fromkeys(["p", "pence", "rp", "rappen"], 1),
    **dict.fromkeys(["øre", "öre", "ore"], 10),
}
KILOS = {"": 1e-3, "k": 1.0, "m": 1e3}
_WORD_START, _WORD_END = r"(?<![^\W\d_])", r"(?![^\W\d_])"
_MONEY = "|".join(
    _WORD_START * name[0].isalpha() + re.escape(name)
    for name in sorted({**HUNDREDTHS, **CURRENCIES}, key=len, reverse=True)
)
_PER = r"[\s_]*(?:/|per|pro|an?\s)?[\s_(\[]*"
PRICE = re.compile(rf"({_MONEY})[€$]?{_PER}([km])w\s?h[re]?{_WORD_END}", re.IGNORECASE)
DEGREES = re.compile(
    rf"(?:[°º]\s?|{_WORD_START}deg(?:rees?)?[\s_.]*)([cfk]){_WORD_END}"
    rf"|{_WORD_START}(celsius|fahrenheit|kelvin)|(?:^|[\s_(\[])([cfk])[)\]]?$|(℃|℉)",
    re.IGNORECASE,
)
_WATTS = r"(?:(k|m)(?:ilo|ega)?(?:(?<!\dm)[\s_.-])?)?w(?:atts?)?(?:[\s_.·*-]?(h)(?:rs?|ours?)?)?"
POWER = re.compile(rf"{_WORD_START}{_WATTS}(\s?/\s?h)?{_WORD_END}", re.IGNORECASE)
SUNSHINE = re.compile(
    rf"{_WORD_START}(?:{_WATTS}|([km]?)(j)){_PER}(c?)m(?:\^?[2²]|\^?-2)", re.IGNORECASE
)
CARBON = re.compile(
    rf"{_WORD_START}(k?g|lbs?|t)[\s_]*(?:co[2₂][\s_-]?(?:eq?)?)?{_PER}([km])w\s?h{_WORD_END}",
    re.IGNORECASE,
)
KILOGRAMS = {"g": 1e-3, "kg": 1.0, "lb": 0.45359237, "lbs": 0.45359237, "t": 1e3}

# Bounds on real values, well clear of what has been recorded.
PRICE_RANGE_CENTS = (-500.0, 5000.0)
MOST_USUAL_CENTS = 500.0
MOST_USUAL_WHOLE_PER_KWH = 1.0
LEAST_PEAK_AS_WRITTEN = 0.5  # in cents/kWh or a currency a MWh
TEMPERATURE_RANGE_C = (-70.0, 60.0)
MOST_USUAL_C = 42.0
MOST_POWER_KW = 200.0
MOST_SUN_KW_PER_M2 = 2.0
MOST_CARBON_KG_PER_KWH, LEAST_PEAK_CARBON_KG_PER_KWH = 3.0, 0.002


@dataclass(frozen=True)
class Unit:
    """A file's unit: its values times `scale`, plus `offset`, are in the unit used inside."""

    name: str
    scale: float = 1.0
    offset: float = 0.0
    per_interval: bool = False  # an energy, which the interval's length turns into a power
    per_dollar: float = 1.0

    def convert(self, values: Array, lengths_s: Array) -> Array:
        converted = values * self.scale + self.offset
        return converted * HOUR_S / lengths_s if self.per_interval else converted


@dataclass(frozen=True)
class Doubt:
    """Values that cannot be right, and the likely cause."""

    rows: Array
    cause: str


@dataclass(frozen=True)
class Quantity:
    name: str
    unit: str  # used inside
    examples: str
    unit_in: Callable[[str], Unit | None]  # finds a unit in a heading
    doubt: Callable[[Array, Unit], Doubt | None]  # judges converted values
    flows: bool = False  # it swings within a day, and may be given as energy

    def parse_unit(self, text: str, option: str) -> Unit:
        if unit := self.unit_in(text.strip()):
            return unit
        raise SmarthomeError(f"{option}={text} is not a unit of {self.name}. Use {self.examples}.")


def _price_unit(text: str) -> Unit | None:
    found = PRICE.search(re.sub(r"(?<=[a-z]{2})(?=[A-Z]{3})", " ", text))
    if not found:
        return None
    money, prefix = found[1].casefold(), found[2].lower()
    return Unit(
        name=f"{found[1]}/{'kWh' if prefix == 'k' else 'MWh'}",
        scale=(1 if money in HUNDREDTHS else 100) / KILOS[prefix],
        per_dollar=(HUNDREDTHS | CURRENCIES)[money],
    )


def _temperature_unit(text: str) -> Unit | None:
    found = DEGREES.search(text)
    if not found:
        return None
    letter = found[found.lastindex or 0][0].translate(str.maketrans("℃℉", "CF")).upper()
    return {"C": Unit("°C"), "F": Unit("°F", 5 / 9, -160 / 9), "K": Unit("K", 1, -273.15)}[letter]


def _power_unit(text: str) -> Unit | None:
    found = {tuple(part.lower() for part in parts) for parts in POWER.findall(text)}
    if len(found) != 1 or PRICE.search(text) or SUNSHINE.search(text):
        return None
    prefix, hours, an_hour = found.pop()
    hours *= not an_hour
    return Unit(f"{prefix.replace('m', 'M')}W{hours}", KILOS[prefix], per_interval=bool(hours))


def _sunshine_unit(text: str) -> Unit | None:
    if not (found := SUNSHINE.search(text)):
        return None
    watt_prefix, hours, joule_prefix, joules, centi = (part.lower() for part in found.groups(""))
    prefix = watt_prefix or joule_prefix
    return Unit(
        name=f"{prefix.replace('m', 'M')}{'J' if joules else 'W' + hours}/{centi}m²",
        scale=KILOS[prefix] * (1e4 if centi else 1) / (HOUR_S if joules else 1),
        per_interval=bool(hours or joules),
    )


def _carbon_unit(text: str) -> Unit | None:
    if not (found := CARBON.search(text)):
        return None
    mass, prefix = found[1].lower(), found[2].lower()
    return Unit(f"{mass}/{prefix.replace('m', 'M')}Wh", KILOGRAMS[mass] / KILOS[prefix])


def _usual(values: Array, share: float = 0.5) -> float:
    """A quantile of the values, from an even sample of them."""
    return float(np.quantile(values[:: len(values) // 10_000 + 1], share))


def _doubt_prices(values: Array, unit: Unit) -> Doubt | None:
    cents = values / unit.per_dollar
    whole_per_kwh = unit.scale == 100
    most = 100 * MOST_USUAL_WHOLE_PER_KWH if whole_per_kwh else MOST_USUAL_CENTS
    if _usual(cents) > most:
        likely = "in cents/kWh, or for a MWh" if whole_per_kwh else "for a MWh, or in cents"
        return Doubt(cents > most, f"is too high a usual price: the values are probably {likely}")
    if not whole_per_kwh and 0 < _usual(np.abs(values), 0.99) < LEAST_PEAK_AS_WRITTEN * unit.scale:
        likely = "dollars or euros a kWh, such as USD/kWh"
        return Doubt(values != 0, f"is too low a usual price: the values are probably {likely}")
    return _outside(
        cents, PRICE_RANGE_CENTS, "is beyond any market's limits: it may stand for a missing value"
    )


def _doubt_temperatures(celsius: Array, unit: Unit) -> Doubt | None:
    usual, hottest = _usual(celsius), celsius.max()
    if usual < TEMPERATURE_RANGE_C[0]:
        likely = "the values are probably °C or °F"
    elif usual > 140 and unit.name != "K":
        likely = "the values are probably kelvin, or tenths of a degree"
    elif unit.name == "°C" and (usual > MOST_USUAL_C or TEMPERATURE_RANGE_C[1] < hottest < 135):
        return Doubt(celsius > MOST_USUAL_C, "is too hot: the values are probably °F (unit=F)")
    else:
        likely = "it may stand for a missing value"
    return _outside(celsius, TEMPERATURE_RANGE_C, f"is no outdoor temperature: {likely}")


def _doubt_power(power_kw: Array, unit: Unit) -> Doubt | None:
    total = ", or a meter's total (cumulative=true)" * unit.per_interval
    cause = f"is too much for a home: the values are probably W or Wh{total}"
    return _outside(power_kw, (-MOST_POWER_KW, MOST_POWER_KW), cause)


def _doubt_sunshine(sun_kw_per_m2: Array, unit: Unit) -> Doubt | None:
    cause = "is not a level of sunshine: it may stand for a missing value, or sun_unit is wrong"
    return _outside(sun_kw_per_m2, (-0.1, MOST_SUN_KW_PER_M2), cause)


def _doubt_carbon(kg_per_kwh: Array, unit: Unit) -> Doubt | None:
    if 0 < kg_per_kwh.max() < LEAST_PEAK_CARBON_KG_PER_KWH:
        return Doubt(kg_per_kwh > 0, "is cleaner than any grid: the values are probably kg/kWh")
    cause = "is no carbon intensity: the values may be g/kWh, or it stands for a missing one"
    return _outside(kg_per_kwh, (0, MOST_CARBON_KG_PER_KWH), cause)


def _outside(values: Array, bounds: tuple[float, float], cause: str) -> Doubt | None:
    rows = (values < bounds[0]) | (values > bounds[1])
    return Doubt(rows, cause) if rows.any() else None


PRICES = Quantity(
    "price", "cents/kWh", "cents/kWh, EUR/MWh, USD/kWh or the like", _price_unit, _doubt_prices
)
TEMPERATURES = Quantity("temperature", "°C", "C, F or K", _temperature_unit, _doubt_temperatures)
POWERS = Quantity(
    "power", "kW", "W, kW, or Wh or kWh an interval", _power_unit, _doubt_power, flows=True
)
SUN = Quantity(
    "sunshine", "kW/m²", "W/m2, kW/m2 or Wh/m2", _sunshine_unit, _doubt_sunshine, flows=True
)
INTENSITIES = Quantity(
    "carbon intensity", "kg/kWh", "g/kWh, kg/kWh, kg/MWh or lb/MWh", _carbon_unit, _doubt_carbon
)
QUANTITIES = {
    **{quantity.name: quantity for quantity in (PRICES, TEMPERATURES, POWERS, SUN, INTENSITIES)},
    "building_power": replace(POWERS, doubt=lambda power_kw, unit: None),
}


def is_unit(cell: str) -> bool:
    """Whether a cell holds a unit and nothing else."""
    bare = cell.strip("()[] ")
    return any(pattern.fullmatch(bare) for pattern in (PRICE, DEGREES, POWER, SUNSHINE, CARBON))
