"""The tables and sentences of `task=savings`, for its page and for the terminal."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import pandas as pd

from smarthome.evaluation.savings import (
    ADDED_UP,
    COMFORT_LOST,
    NO_BATTERY,
    NOT_BOUGHT,
    comfort_measures,
)
from smarthome.reporting.currency import money
from smarthome.reporting.labels import day, in_words, label, number
from smarthome.reporting.savings_basis import knowledge, period, warnings
from smarthome.reporting.summary import caveat_label, for_terminal
from smarthome.storage.folder import RunFolder

ARMS = {
    NO_BATTERY: "Standard control, no battery",
    NOT_BOUGHT: "Same control, no purchase",
    "rule": "Standard control",
    "timer": "Timers",
}
PARTS = {
    "energy_cents": "Energy bought",
    "export_cents": "Energy sold",
    "demand_cents": "Demand charge",
    "standing_cents": "Standing charge",
    "minimum_cents": "Top-up to the minimum",
    "tax_cents": "Tax",
    "settlement_cents": "Settlement",
}
ALWAYS_SHOWN = ("energy_cents", "settlement_cents")
FLOWS = {
    "import_kwh": ("Bought from the grid (kWh)", 0),
    "export_kwh": ("Sent to the grid (kWh)", 0),
    "solar_kwh": ("Solar output (kWh)", 0),
    "curtailed_kwh": ("Solar output curtailed (kWh)", 0),
    "self_consumption_pct": ("Solar output used at home (%)", 0),
    "peak_kw": ("Peak import (kW)", 1),
}
LEAST_SHOWN_CENTS = 50  # less rounds to nothing


def arm_name(arm: str) -> str:
    return ARMS.get(arm, f"Smart control ({arm})")


def savings_title(metrics: dict[str, Any]) -> str:
    return f"Electricity savings for {metrics['env']}{caveat_label(metrics)}"


def _rows(
    annual: Mapping[str, dict[str, Any]], corner: str, rows: Mapping[str, Callable[[Any], str]]
) -> pd.DataFrame:
    """A column for each arm. Each row's function gets that arm's annual figures."""
    cells = {arm_name(arm): [show(it) for show in rows.values()] for arm, it in annual.items()}
    return pd.DataFrame({corner: list(rows)} | cells)


def _cell(show: Callable[[Any], str], key: str, figures: Mapping[str, Any]) -> str:
    return number(None) if figures.get(key) is None else show(figures[key])


def _parts(metrics: dict[str, Any]) -> dict[str, str]:
    arms = metrics["annual"].values()
    shown = [key for key in PARTS if key in ALWAYS_SHOWN or any(arm[key] for arm in arms)]
    return {key: PARTS[key] for key in shown} | {"total_cents": "Total"}


def bill_table(metrics: dict[str, Any]) -> pd.DataFrame:
    amount = partial(money, currency=metrics["currency"], decimals=2)
    rows = {words: partial(_cell, amount, key) for key, words in _parts(metrics).items()}
    return _rows(metrics["annual"], "A year", rows)


def flow_table(metrics: dict[str, Any]) -> pd.DataFrame:
    arms = metrics["annual"].values()
    rows: dict[str, Callable[[Any], str]] = {
        words: partial(_cell, f"{{:z,.{decimals}f}}".format, key)
        for key, (words, decimals) in FLOWS.items()
        if any(arm.get(key) for arm in arms) or key == "peak_kw"
    }
    if any(arm.get("wear_cents") for arm in arms):
        amount = partial(money, currency=metrics["currency"], decimals=2)
        rows["Battery wear, which is not on the bill"] = partial(_cell, amount, "wear_cents")
    return _rows(metrics["annual"], "A year", rows)


def _comfort_labels(annual: Mapping[str, dict[str, Any]]) -> dict[str, str]:
    keys = comfort_measures(pd.DataFrame(annual.values()))
    return {
        key: in_words(label(key)) + (", a year" if key.endswith(ADDED_UP) else ", mean")
        for key in keys
    }


def comfort_table(metrics: dict[str, Any]) -> pd.DataFrame | None:
    """None for a home in which nobody could notice a controller."""
    annual = metrics["annual"]
    rows = {words: partial(_cell, number, key) for key, words in _comfort_labels(annual).items()}
    if not (rows or any(arm[COMFORT_LOST] for arm in annual.values())):
        return None
    amount = partial(money, currency=metrics["currency"], decimals=2)
    rows["Comfort lost, valued in money, a year"] = partial(_cell, amount, COMFORT_LOST)
    return _rows(annual, "Comfort", rows)


def month_tables(metrics: dict[str, Any], monthly: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each arm, its bills by part."""
    amount, tables = partial(money, currency=metrics["currency"], decimals=2), {}
    for arm, months in monthly.groupby("arm", sort=False):
        columns = {"Month": months["month"].map(day), "Days": months["days"].map("{:.3g}".format)}
        columns |= {words: months[key].map(amount) for key, words in _parts(metrics).items()}
        columns["Peak (kW)"] = months["peak_kw"].map("{:.1f}".format)
        tables[str(arm)] = pd.DataFrame(columns)
    return tables


def saving_cards(metrics: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Each saving, with the comfort that it cost."""
    amount = partial(money, currency=metrics["currency"])
    for arm, saving in metrics["savings"].items():
        cents, share = saving["saved_cents"], saving["saved_pct"]
        sign = -1 if cents <= -LEAST_SHOWN_CENTS else 1
        low, high = sorted(sign * saving[f"saved_cents_{end}"] for end in ("low", "high"))
        yield {
            "against": arm_name(arm).lower(),
            "amount": amount(sign * cents),
            "words": ("less" if sign > 0 else "more")
            + " a year"
            + ("" if share is None else f" ({abs(share):.0f}%)"),
            "range": f"95% range: {amount(low)} to {amount(high)}" * (metrics["days"] > 1),
            "comfort": comfort_words(metrics, arm),
            "changes": comfort_changes(metrics, arm),
        }


def comfort_changes(metrics: dict[str, Any], against: str) -> list[str]:
    """In physical units, since a low penalty would make any loss look cheap."""
    annual, changes = metrics["annual"], []
    for key, words in _comfort_labels(annual).items():
        theirs, own = (_cell(number, key, annual[arm]) for arm in (against, metrics["agent"]))
        if own != theirs and annual[against].get(key) is not None:
            changes.append(f"{words}: {own} against {theirs}")
    return changes


def comfort_words(metrics: dict[str, Any], against: str) -> str:
    lost_cents = metrics["savings"].get(against, {}).get(COMFORT_LOST, 0.0)
    if abs(lost_cents) < LEAST_SHOWN_CENTS:
        return "Comfort differs" if comfort_changes(metrics, against) else "The same comfort"
    worth = f"worth {money(abs(lost_cents), metrics['currency'])} a year"
    return f"Comfort {'lost' if lost_cents > 0 else 'gained'}: {worth}"


def payback_sentence(metrics: dict[str, Any]) -> str | None:
    if not (payback := metrics["payback"]):
        return None
    amount = partial(money, currency=metrics["currency"])
    bought = (
        f"The purchase ({', '.join(payback['devices'])}) costs {amount(payback['price_cents'])}"
    )
    if payback["years"] is None:
        return f"{bought} and saves nothing, so it never pays back."
    saved = amount(metrics["savings"][payback["against"]]["saved_cents"])
    return f"{bought} and saves {saved} a year: a simple payback of {payback['years']:,.1f} years."


def page_parts(folder: RunFolder, metrics: dict[str, Any]) -> dict[str, Any]:
    controller, annual = metrics["agent"], metrics["annual"]
    months = month_tables(metrics, folder.read_table("monthly.csv"))
    return {
        "title": savings_title(metrics),
        "period": period(metrics),
        "warnings": warnings(metrics),
        "controller": arm_name(controller),
        "bill": money(annual[controller]["total_cents"], metrics["currency"]),
        "cards": list(saving_cards(metrics)),
        "payback": payback_sentence(metrics),
        "bills": bill_table(metrics),
        "flows": flow_table(metrics),
        "comfort": comfort_table(metrics),
        "months": months.pop(controller),
        "other_months": {arm_name(arm): table for arm, table in months.items()},
        "knowledge": {arm_name(arm): knowledge(arm, metrics) for arm in annual},
        **{key: metrics[key] for key in ("currency", "devices", "sources")},
    }


def say_savings(folder: RunFolder, metrics: dict[str, Any]) -> None:
    bills = bill_table(metrics)
    others = [t for t in (flow_table(metrics), comfort_table(metrics)) if t is not None]
    summary = pd.concat([bills, *(table.set_axis(bills.columns, axis=1) for table in others)])
    folder.write_table("summary.csv", summary)
    folder.say(for_terminal(summary, savings_title(metrics)))
    for card in saving_cards(metrics):
        folder.say("Against {against}: {amount} {words}. {comfort}.".format_map(card))
    for line in filter(None, (payback_sentence(metrics), period(metrics), *warnings(metrics))):
        folder.say(line)
