"""Column names and numbers as a person reads them."""

from datetime import date

UNITS = {
    "cents_per_kwh": "cents/kWh",
    "cents": "cents",
    "kg_per_kwh": "kg/kWh",
    "kg": "kg",
    "kwh": "kWh",
    "kw": "kW",
    "pct": "%",
    "c": "°C",
    "f": "°F",
    "degree_hours": "°C·h",
    "hours": "h",
    "litres": "litres",
    "seconds": "s",
}
WORDS = {
    "": "energy",
    "soc": "charge",
    "departure charge": "charge at departure",
    "indoor": "indoor temperature",
    "outdoor": "outdoor temperature",
    "stored": "stored energy",
    "missing": "missing hot water",
    "net": "net import",
    "peak": "peak import",
    "elapsed": "time since the episode began",
}


def label(column: str) -> str:
    """`heater.indoor_c` -> "heater: indoor temperature (°C)"."""
    if column.startswith(("reward.", "weight.")):
        kind, owner, objective = column.split(".", 2)
        return f"{owner}: {objective} {kind}"
    owner, _, name = column.rpartition(".")
    suffix = _unit_suffix(name)
    words = name.removesuffix(suffix).replace("_", " ").strip()
    words = "power" if name == "kw" else WORDS.get(words, words)
    text = f"{owner}: {words}" if owner else words.capitalize()
    return f"{text} ({UNITS[suffix]})" if suffix else text


def unit(feature: str) -> str:
    """The unit of an observed value; "1" for shares, flags and counts."""
    if feature.startswith(("price.in_", "day_ahead.in_", "price_rise.")):
        return UNITS["cents_per_kwh"]
    if feature.startswith("passive_kw."):
        return UNITS["kw"]
    if feature.startswith("outdoor_rise_c."):
        return UNITS["c"]
    name = feature.rpartition(".")[2]
    return "h" if "hour" in name else UNITS.get(_unit_suffix(name), "1")


def _unit_suffix(name: str) -> str:
    return next((suffix for suffix in UNITS if f"_{name}".endswith(f"_{suffix}")), "")


def number(value: float | None) -> str:
    if value is None or value != value:
        return "–"
    return f"{value:z,.1f}" if abs(value) >= 100 else f"{value:z.2f}"


def in_words(name: str) -> str:
    """`heat_pump` -> "Heat pump"."""
    return name[:1].upper() + name[1:].replace("_", " ")


def day(text: str) -> str:
    """2024-07-01 -> "1 Jul 2024", and 2024-07 -> "Jul 2024"."""
    when = date.fromisoformat(f"{text}-01"[:10])
    return f"{when.day} " * (text.count("-") == 2) + f"{when:%b %Y}"


def interval(ends: list[float] | tuple[float, float]) -> str:
    return f"{number(ends[0])} to {number(ends[1])}"
