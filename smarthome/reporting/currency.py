"""Money as its owner writes it. Inside, it is always in hundredths of the currency."""

import re
from typing import TYPE_CHECKING

from smarthome.homes.tariffs.tariff import Tariff

if TYPE_CHECKING:
    from smarthome.signals.signal import Signal

SYMBOLS = {
    **dict.fromkeys(["usd", "dollar", "dollars", "$"], "$"),
    **dict.fromkeys(["eur", "euro", "euros", "eurocent", "eurocents", "snt", "€"], "€"),
    **dict.fromkeys(["gbp", "pound", "pounds", "p", "pence", "£"], "£"),
    **dict.fromkeys(["jpy", "yen", "¥"], "¥"),
    **dict.fromkeys(["inr", "₹"], "₹"),
}
WHOLE_UNITS = {
    **dict.fromkeys(["rp", "rappen"], "CHF"),
    **dict.fromkeys(["øre", "öre", "ore"], "kr"),
    **dict.fromkeys(["cents", "cent", "ct", "cts", "c", "¢"], ""),  # of too many currencies
}


def currency_of(tariff: Tariff, price: "Signal | None") -> str:
    """The tariff's, else that of the price file's unit. Empty when neither says."""
    unit = re.search(r"\(from (.+?)/", price.notes.get("unit", "")) if price else None
    name = tariff.currency or (unit[1] if unit else "")
    return (SYMBOLS | WHOLE_UNITS).get(name.casefold(), name)


def money(cents: float | None, currency: str, decimals: int = 0) -> str:
    if cents is None or cents != cents:
        return "–"
    amount = round(cents / 100, decimals)
    sign, digits = "−" * (amount < 0), f"{abs(amount):,.{decimals}f}"
    if currency in SYMBOLS:
        return f"{sign}{currency}{digits}"
    return f"{sign}{digits}\N{NO-BREAK SPACE}{currency}".rstrip()


def with_currency(words: str, currency: str) -> str:
    """For an axis."""
    return f"{words} ({currency})" if currency else words
