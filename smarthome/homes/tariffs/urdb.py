"""Reads a record of OpenEI's Utility Rate Database (URDB) as the keys of a tariff.

A record's money is in dollars, and its schedules name a period for each hour of each month.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby, pairwise
from pathlib import Path
from typing import Annotated, Any, get_args

from annotated_types import Ge, Le, Len
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from smarthome.errors import SmarthomeError, suggest
from smarthome.homes.tariffs.rates import MOST_TIERS, DemandCharge, EnergyRate, IntervalMinutes

MOST_RECORD_BYTES = 5 * 10**6
MOST_PERIODS = 25
MOST_DOLLARS = 1e9
# The bulk download's names, in lower case, where they are not the web service's.
BULK_NAMES = {
    "energyratestrux": "energyratestructure",
    "energyweekdaysched": "energyweekdayschedule",
    "energyweekendsched": "energyweekendschedule",
    "demandratestrux": "demandratestructure",
    "demandweekdaysched": "demandweekdayschedule",
    "demandweekendsched": "demandweekendschedule",
    "demandrateunits": "demandrateunit",
    "flatdemandstrux": "flatdemandstructure",
    "flatdemandunits": "flatdemandunit",
    "coincidentratestrux": "coincidentratestructure",
}
NOT_MODELLED = {
    "demandratchetpercentage": "a demand ratchet",
    "lookbackpercent": "a demand charge that looks back at earlier months",
    "coincidentratestructure": "a charge on demand at the grid's own peak",
    "demandreactivepowercharge": "a charge for reactive power",
    "demandreactpwrcharge": "a charge for reactive power",
}
# An unknown field with one of these in its name, and a number in it, may well be a charge.
CHARGE_WORDS = ("charge", "structure", "strux", "adjust", "ratchet", "tax", "fee", "rider")
TEXT_ENDINGS = ("comments", "attrs", "keyvals")
METERING: dict[str, dict[str, Any]] = {
    "net metering": {"metering": "net_metering"},
    "net billing instantaneous": {"metering": "net_billing"},
    "net billing hourly": {"metering": "net_billing", "settlement_minutes": 60},
    "buy all sell all": {"metering": "buy_all_sell_all"},
}
TIER_UNITS = {"kwh": "above_kwh", "kwh daily": "above_kwh_per_day"}

Dollars = Annotated[float, Ge(-MOST_DOLLARS), Le(MOST_DOLLARS)]
Charge = Annotated[float, Ge(0), Le(MOST_DOLLARS)]


class UrdbTier(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    rate: Dollars = 0
    adj: Dollars = 0
    sell: Dollars = 0
    max: float | None = None
    unit: str | None = None


Structure = Annotated[list[Annotated[list[UrdbTier], Len(0, MOST_TIERS)]], Len(0, MOST_PERIODS)]
Schedule = Annotated[list[Annotated[list[int], Len(24, 24)]], Len(12, 12)]


class UrdbRecord(BaseModel):
    """The fields that bear on one home's bill. The others describe it or say who may have it."""

    model_config = ConfigDict(defer_build=True)

    energyratestructure: Structure = []
    energyweekdayschedule: Schedule | None = None
    energyweekendschedule: Schedule | None = None
    fueladjustmentsmonthly: Annotated[list[Dollars], Len(12, 12)] = [0.0] * 12
    dgrules: str | None = None
    demandratestructure: Structure = []
    demandweekdayschedule: Schedule | None = None
    demandweekendschedule: Schedule | None = None
    demandrateunit: str = "kW"
    flatdemandstructure: Structure = []
    flatdemandmonths: Annotated[list[int], Len(12, 12)] | None = None
    flatdemandunit: str = "kW"
    demandwindow: float = 0
    fixedchargefirstmeter: Charge = 0
    fixedchargeeaaddl: Dollars = 0  # for each further meter, and a home has one
    fixedchargeunits: str = "$/month"
    mincharge: Charge = 0
    minchargeunits: str = "$/month"
    usenetmetering: bool = False  # the last four are from older versions of the database
    fixedmonthlycharge: Charge = 0
    minmonthlycharge: Charge = 0
    annualmincharge: Charge = 0


def read_record(path: Path) -> dict[str, Any]:
    """The `Tariff` keys that a record sets."""
    try:
        fields = _tidy(_one_record(_load(path)))
        _refuse_other_charges(fields)
        return _tariff_keys(UrdbRecord.model_validate(fields))
    except SmarthomeError as error:
        raise SmarthomeError(f"{path}: {error}") from None
    except RecursionError:
        raise SmarthomeError(f"{path}: is nested too deeply to be a URDB record") from None
    except ValidationError as error:
        raise SmarthomeError(f"{path}: {_first_fault(error)}") from None


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    place = ".".join(map(str, fault["loc"]))
    return f"{place} is not valid: {fault['msg'].removeprefix('Value error, ')}".lstrip()


def _load(path: Path) -> Any:
    try:
        if not path.is_file():
            beside = sorted(file.name for file in path.parent.glob("*.json"))
            raise SmarthomeError(f"no such file. {suggest(path.name, beside)}")
        if path.stat().st_size > MOST_RECORD_BYTES:
            raise SmarthomeError(f"is over {MOST_RECORD_BYTES // 10**6} MB; save one record alone")
        raw = path.read_bytes()
    except OSError as error:
        raise SmarthomeError(f"cannot be read ({error.strerror})") from None
    try:
        return json.loads(raw)
    except ValueError as error:
        raise SmarthomeError(f"is not a URDB record in JSON ({error})") from None


def _one_record(content: Any) -> dict[str, Any]:
    records = content.get("items", [content]) if isinstance(content, dict) else content
    if not isinstance(records, list) or not all(isinstance(item, dict) for item in records):
        raise SmarthomeError('is not a URDB record, either bare or as {"items": [record]}')
    if len(records) != 1:
        raise SmarthomeError(f"holds {len(records)} records; save the one that you want alone")
    return records[0]


def _tidy(node: Any) -> Any:
    """In the web service's spelling, and without empty fields."""
    if isinstance(node, list):
        return [_tidy(item) for item in node]
    if not isinstance(node, dict):
        return node
    if len(node) == 1 and (name := next(iter(node))).lower().endswith("tiers"):
        return _tidy(node[name])
    named = {key.strip().lower(): value for key, value in node.items()}
    return {BULK_NAMES.get(k, k): _tidy(v) for k, v in named.items() if v not in (None, "", [])}


def _refuse_other_charges(fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        if name in UrdbRecord.model_fields or name.endswith(TEXT_ENDINGS):
            continue
        is_charge = name in NOT_MODELLED or any(word in name for word in CHARGE_WORDS)
        if is_charge and _has_amount(value):
            what = NOT_MODELLED.get(name, "a charge")
            raise SmarthomeError(f"{name} is {what}, which is not modelled")


def _has_amount(value: Any) -> bool:
    if isinstance(value, dict):
        return any(_has_amount(part) for key, part in value.items() if key != "max")
    if isinstance(value, list):
        return any(map(_has_amount, value))
    return any(digit in str(value) for digit in "123456789")


def _tariff_keys(record: UrdbRecord) -> dict[str, Any]:
    if not any(record.energyratestructure):
        raise SmarthomeError(
            "has no energyratestructure; ask the URDB for the record with detail=full"
        )
    unstated = "net metering" if record.usenetmetering else "net billing instantaneous"
    if (rules := (record.dgrules or unstated).strip().lower()) not in METERING:
        raise SmarthomeError(
            f"dgrules={record.dgrules!r} is not modelled. {suggest(rules, METERING)}"
        )
    return {
        "currency": "USD",
        "rates": tuple(_energy_rates(record)),
        "demand_charges": tuple(_demand_charges(record)),
        **METERING[rules],
        **_fixed_charges(record),
    }


def _cents(dollars: float) -> float:
    return round(dollars * 100, 10)


def _fixed_charges(record: UrdbRecord) -> dict[str, float]:
    keys = {
        "standing_cents_per_month": record.fixedmonthlycharge * (not record.fixedchargefirstmeter),
        "minimum_cents_per_month": record.minmonthlycharge,
        "minimum_cents_per_year": record.annualmincharge,
    }
    for kind, dollars, field in (
        ("standing", record.fixedchargefirstmeter, "fixedchargeunits"),
        ("minimum", record.mincharge, "minchargeunits"),
    ):
        period = getattr(record, field).lower().replace(" ", "").removeprefix("$/")
        if dollars and period not in ("day", "month", "year"):
            raise SmarthomeError(f"{field}={getattr(record, field)!r} is not modelled")
        if (kind, period) == ("standing", "year"):
            dollars, period = dollars / 12, "month"
        if dollars:
            keys[f"{kind}_cents_per_{period}"] = dollars
    return {key: _cents(dollars) for key, dollars in keys.items() if dollars}


def _energy_rates(record: UrdbRecord) -> Iterator[EnergyRate]:
    months_adjusted_by = defaultdict(list)
    for month, dollars in enumerate(record.fueladjustmentsmonthly):
        months_adjusted_by[dollars].append(month)
    schedules = _schedules(record, "energy")
    for period, tiers in enumerate(record.energyratestructure):
        place = f"energyratestructure.{period}"
        for fuel, months in months_adjusted_by.items():
            if when := _windows(schedules, period, months):
                first, *later = (
                    {"cents_per_kwh": _cents(t.rate + t.adj + fuel)}
                    | {"export_cents_per_kwh": _cents(t.sell)}
                    for t in tiers
                )
                if not all(tier.model_fields_set & {"rate", "adj"} for tier in tiers):
                    raise SmarthomeError(f"{place} has a tier with no rate; if it is free, give 0")
                keys = _limit_keys(tiers, place)
                above = [{keys[i]: kwh, **later[i]} for i, kwh in _limits(tiers, place)]
                rate = {"name": f"period {period}", "when": when, "tiers": above, **first}
                yield _checked(EnergyRate, rate, place)


def _limit_keys(tiers: list[UrdbTier], place: str) -> list[str]:
    units = [tier.unit or tiers[0].unit or "kWh" for tier in tiers]
    for unit in units:
        if unit.strip().lower() not in TIER_UNITS:
            raise SmarthomeError(f"{place} has tiers in {unit!r}, which are not modelled")
    return [TIER_UNITS[unit.strip().lower()] for unit in units]


def _limits(tiers: list[UrdbTier], place: str) -> Iterator[tuple[int, float]]:
    """Where each tier but the last ends. The last goes on, whatever its `max`."""
    for index, (tier, _) in enumerate(pairwise(tiers)):
        if tier.max is None:
            raise SmarthomeError(f"{place}.{index} has no max, yet another tier follows it")
        yield index, tier.max


def _demand_charges(record: UrdbRecord) -> Iterator[DemandCharge]:
    for field, unit_field in (
        ("flatdemandstructure", "flatdemandunit"),
        ("demandratestructure", "demandrateunit"),
    ):
        for period, tiers in enumerate(getattr(record, field)):
            place, cents = f"{field}.{period}", [_cents(tier.rate + tier.adj) for tier in tiers]
            if not any(cents) or not (when := _demand_windows(record, field, period)):
                continue
            for unit in (getattr(record, unit_field), *(tier.unit or "kW" for tier in tiers)):
                if unit.strip().lower() != "kw":
                    raise SmarthomeError(f"{field} is charged in {unit!r}, which is not modelled")
            above = [
                {"above_kw": kw, "cents_per_kw": cents[i + 1]} for i, kw in _limits(tiers, place)
            ]
            name = f"{'flat' if field.startswith('flat') else 'time-of-use'} period {period}"
            charge = {"name": name, "cents_per_kw": cents[0], "when": when, "tiers": above}
            yield _checked(DemandCharge, charge | {"averaging_minutes": _averaging(record)}, place)


def _averaging(record: UrdbRecord) -> int | None:
    if record.demandwindow not in (0, *get_args(IntervalMinutes)):
        raise SmarthomeError(
            f"demandwindow={record.demandwindow:g} is not modelled: it must divide an hour, and "
            "be 5 minutes or more"
        )
    return int(record.demandwindow) or None


def _demand_windows(record: UrdbRecord, field: str, period: int) -> list[dict[str, Any]]:
    if field == "demandratestructure":
        return _windows(_schedules(record, "demand"), period, list(range(12)))
    by_month = [[index] * 24 for index in record.flatdemandmonths or ()]
    schedule = _complete(by_month, record.flatdemandstructure, "flatdemandmonths")
    return _windows((schedule, schedule), period, list(range(12)))


def _schedules(record: UrdbRecord, kind: str) -> tuple[Schedule, ...]:
    names = f"{kind}weekdayschedule", f"{kind}weekendschedule"
    structure = getattr(record, f"{kind}ratestructure")
    return tuple(_complete(getattr(record, name), structure, name) for name in names)


def _complete(schedule: Schedule | None, structure: Structure, name: str) -> Schedule:
    if not schedule and len(structure) > 1:
        raise SmarthomeError(f"{name} is missing, and there are {len(structure)} periods")
    schedule = schedule or [[0] * 24] * 12
    for period in sorted({period for hours in schedule for period in hours}):
        if not (0 <= period < len(structure) and structure[period]):
            raise SmarthomeError(f"{name} names period {period}, which has no rate")
    return schedule


def _windows(
    schedules: tuple[Schedule, ...], period: int, months: list[int]
) -> list[dict[str, Any]]:
    """When a period is in force in these months, with like months and days put together."""
    months_of = defaultdict(list)
    for month in months:
        days_of = defaultdict(list)
        for days, schedule in zip(("weekdays", "weekends"), schedules, strict=True):
            for value, run in groupby(range(24), schedule[month].__getitem__):
                if value == period:
                    hours = list(run)
                    days_of[hours[0], hours[-1] + 1].append(days)
        for (start, end), names in days_of.items():
            months_of[tuple(names), start, end].append(month + 1)
    return [
        {"months": numbers, "days": days, "start_hour": start, "end_hour": end}
        for (days, start, end), numbers in months_of.items()
    ]


def _checked(kind: Any, node: dict[str, Any], place: str) -> Any:
    try:
        return TypeAdapter(kind).validate_python(node)
    except ValidationError as error:
        raise SmarthomeError(f"{place}: {_first_fault(error)}") from None
