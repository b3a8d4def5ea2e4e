"""What a page of savings rests on: the home, its data, and what each controller knew."""

from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from smarthome.evaluation.savings import DAYS_PER_YEAR, NO_BATTERY, NOT_BOUGHT
from smarthome.homes.home import Home
from smarthome.reporting.labels import day, in_words

if TYPE_CHECKING:
    from smarthome.signals.signal import Signal

SERIES = {
    "price": "Prices",
    "day_ahead": "Day-ahead prices",
    "export_price": "Export prices",
    "outdoor_c": "Outdoor temperature",
    "sun_kw_per_m2": "Sunshine",
}
SIZES = {
    "capacity_kwh": "{:g} kWh",
    "volume_litres": "{:g} litres",
    **dict.fromkeys(["peak_kw", "max_kw", "power_kw", "discharge_kw"], "{:g} kW"),
}
BASELINES = {
    NO_BATTERY: "The same home without its battery, and with no smart control.",
    NOT_BOUGHT: "The same controller, in the home without the equipment that is priced here.",
    "rule": "Thermostats hold their set-points, and cars and jobs start at once. A battery stores "
    "spare solar power and covers the home's load. It knows only the present moment.",
    "timer": "Whatever can wait runs in fixed cheap hours, under a load limiter where that pays. "
    "The settings come from the tariff and the four weeks before, and are renewed each month.",
}
FORECASTS = {
    "history": "It knew the tariff, and prices once they were published. It forecast load, sun, "
    "weather and other prices from their past alone, as a real controller must.",
    "file": "It knew the tariff, prices once they were published, and the forecasts that were "
    "supplied. It forecast the rest from the past alone.",
    "published": "It knew the coming load, sun and weather exactly, and prices once they were "
    "published.",
    "perfect": "It knew the coming load, sun, weather and prices exactly.",
}
FEWEST_DAYS_IN_A_YEAR = 358  # a week less has every season


def devices(nodes: Mapping[str, dict[str, Any] | None], home: Home) -> dict[str, str]:
    """Each appliance's kind and size."""
    described = {}
    for name, node in ((name, node) for name, node in nodes.items() if node):
        sizes = [text.format(node[key]) for key, text in SIZES.items() if node.get(key)]
        if name in home.passives and (scale := home.passives[name].scale) != 1:
            sizes = [*sizes, f"scaled by {scale:g}"] if scale else ["not installed"]
        described[in_words(name)] = ", ".join([node["kind"].replace("_", " "), *sizes])
    return described


def sources(home: Home, series: Mapping[str, "Signal"]) -> dict[str, str]:
    """Where each input came from. A file is named without its folder."""
    found = {}
    for name, signal in series.items():
        origin = "synthetic" if signal.synthetic else f"from {Path(signal.name).name}"
        found[SERIES.get(name, in_words(name))] = origin + ", a typical year" * signal.typical_year
    if home.tariff.file:
        found["Tariff"] = f"from {Path(home.tariff.file).name}"
    elif "price" not in series:
        found["Tariff"] = "as stated for this home"
    if home.needs_weather and "outdoor_c" not in series:
        found[SERIES["outdoor_c"]] = "synthetic: one temperature for each day"
    if modelled := [name for name in (*home.passives, *home.appliances) if name not in series]:
        found["Modelled, not measured"] = ", ".join(modelled).replace("_", " ")
    return found


def knowledge(arm: str, metrics: dict[str, Any]) -> str:
    if arm in BASELINES:
        return BASELINES[arm]
    if metrics["knows_the_future"]:
        return "It knew all that was going to happen."
    text = FORECASTS.get(metrics["forecast"], f"It had the forecasts of {metrics['forecast']}.")
    if days := metrics["trained_on"]:
        text += f" It trained on {span(days)}, and is scored on other days."
    return text


def span(days: Mapping[str, Any]) -> str:
    return f"{day(days['first_day'])} to {day(days['last_day'])}"


def period(metrics: dict[str, Any]) -> str:
    days = metrics["days"]
    text = f"Annual figures rest on {days:,} day{'s' * (days != 1)}, {span(metrics)}"
    first, last = (date.fromisoformat(metrics[key]) for key in ("first_day", "last_day"))
    if left_out := (last - first).days + 1 - days:
        text += f" ({left_out} more left out for gaps in the data)"
    return text + ("." if days == DAYS_PER_YEAR else ", scaled to 365.")


def warnings(metrics: dict[str, Any]) -> list[str]:
    """What a reader must know before trusting any figure."""
    lines = []
    if (days := metrics["days"]) < FEWEST_DAYS_IN_A_YEAR:
        lines.append(
            f"Part of a year: {days} day{'s' * (days != 1)} scaled up by "
            f"{DAYS_PER_YEAR / days:.3g}. The other seasons may bring quite different bills."
        )
    made_up = [name.lower() for name, it in metrics["sources"].items() if it.startswith("synth")]
    if made_up:
        lines.append(f"Synthetic data, made up by a model and not measured: {', '.join(made_up)}.")
    foresees = metrics["knows_the_future"] or metrics["forecast"] in ("perfect", "published")
    if foresees and metrics["agent"] not in BASELINES:
        lines.append(
            "Perfect forecasts: the controller was told the future. A real one will save less."
        )
    return lines
