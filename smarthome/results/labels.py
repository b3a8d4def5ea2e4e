"""Column names and numbers as a person reads them."""

UNITS = {
    "cents_per_kwh": "cents/kWh",
    "cents": "cents",
    "kwh": "kWh",
    "kw": "kW",
    "pct": "%",
    "c": "°C",
    "f": "°F",
    "hours": "h",
    "seconds": "s",
}
WORDS = {
    "": "energy",
    "soc": "charge",
    "departure charge": "charge at departure",
    "indoor": "indoor temperature",
    "outdoor": "outdoor temperature",
    "stored": "stored energy",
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
    suffix = next((unit for unit in UNITS if f"_{name}".endswith(f"_{unit}")), "")
    words = name.removesuffix(suffix).replace("_", " ").strip()
    words = "power" if name == "kw" else WORDS.get(words, words)
    text = f"{owner}: {words}" if owner else words.capitalize()
    return f"{text} ({UNITS[suffix]})" if suffix else text


def number(value: float | None) -> str:
    if value is None or value != value:
        return "–"
    return f"{value:z,.1f}" if abs(value) >= 100 else f"{value:z.2f}"


def interval(ends: list[float] | tuple[float, float]) -> str:
    return f"{number(ends[0])} to {number(ends[1])}"
