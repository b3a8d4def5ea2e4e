"""Monthly bills against those of NREL's PySAM, for a made-up record and any that are named.

    pip install NREL-PySAM
    python -m benchmarks.pysam_bills [RECORD.json ...]

Each record is billed for a synthetic year under three export rules, with and without panels and
minimum charges.
"""

import json
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from PySAM import Utilityrate5
from PySAM.UtilityRateTools import URDBv8_to_ElectricityRates

from smarthome.homes.tariffs.meter import Meter
from smarthome.homes.tariffs.tariff import Tariff
from smarthome.schema import Array

HOURS = np.arange(8760)
LOCAL_TIME = (np.datetime64("2018-01-01T00:00") + HOURS * 60)[:, None]  # PySAM starts on a Monday
RULES = ("Net Metering", "Net Billing Instantaneous", "Buy All Sell All")
PANELS_KW = (0, 4, 12)
MINIMUMS = ({}, {"mincharge": 70, "minchargeunits": "$/month"})
MINIMUMS += ({"mincharge": 1500, "minchargeunits": "$/year"},)
TRUE_UP_CENTS_PER_KWH = 3


def made_up_record() -> dict[str, Any]:
    """Two seasons with peaks, and tiers for imports, exports and both kinds of demand."""
    winter, summer = [0] * 16 + [1] * 5 + [0] * 3, [2] * 14 + [3] * 6 + [2] * 4
    weekday = [winter] * 5 + [summer] * 4 + [winter] * 3
    weekend = [hours[:1] * 24 for hours in weekday]
    tiers = [(1.0, 0.3, {"max": 200}), (1.3, 0.25, {"max": 500}), (1.1, 0.2, {})]
    return {
        "energyratestructure": [
            [{"rate": rate * buy, "sell": rate * sell, **limit} for buy, sell, limit in tiers]
            for rate in (0.1, 0.2, 0.12, 0.4)
        ],
        "demandratestructure": [[{"rate": r, "max": 2}, {"rate": 3 * r}] for r in (0, 1, 0.5, 4)],
        **dict.fromkeys(["energyweekdayschedule", "demandweekdayschedule"], weekday),
        **dict.fromkeys(["energyweekendschedule", "demandweekendschedule"], weekend),
        "flatdemandstructure": [[{"rate": 2, "max": 3}, {"rate": 5}]],
        "flatdemandmonths": [0] * 12,
        "fixedchargefirstmeter": 5,
        "fixedchargeunits": "$/month",
    }


def pysam_cents(path: Path, load_kw: Array, solar_kw: Array) -> Array:
    model = Utilityrate5.new()
    model.ElectricityRates.assign(URDBv8_to_ElectricityRates(json.loads(path.read_text())))
    model.ElectricityRates.rate_escalation = [0]
    model.ElectricityRates.ur_nm_yearend_sell_rate = TRUE_UP_CENTS_PER_KWH / 100
    model.Lifetime.assign(
        {"analysis_period": 1, "inflation_rate": 0, "system_use_lifetime_output": 0}
    )
    model.SystemOutput.assign({"gen": solar_kw.tolist(), "degradation": [0]})
    model.Load.load = load_kw.tolist()
    model.execute()
    return np.multiply(model.Outputs.year1_monthly_utility_bill_w_sys, 100)


def our_cents(path: Path, rule: str, load_kw: Array, solar_kw: Array) -> Array:
    true_up = TRUE_UP_CENTS_PER_KWH * (rule == "Net Metering")
    tariff = Tariff(file=str(path), true_up_cents_per_kwh=true_up)
    prices = tariff.prices(LOCAL_TIME)
    meter = Meter(tariff, LOCAL_TIME, *prices, 60, 1, HOURS % 24 == 23, itemise=True)
    for step, (load, solar) in enumerate(zip(load_kw[:, None], solar_kw[:, None], strict=True)):
        meter.charge(step, load - solar, solar)
    return np.array(meter.bills()["total_cents"])


def main(paths: list[str]) -> None:
    rng = np.random.default_rng(0)
    load_kw = rng.gamma(4, 0.25, len(HOURS)) * (1 + 0.5 * np.sin((HOURS - 13) * np.pi / 12))
    sun = np.sin((HOURS - 6) * np.pi / 12).clip(0) * (1 - 0.4 * np.cos(HOURS * np.pi / 4380))
    sun *= rng.uniform(0.4, 1, 365).repeat(24)
    records = {"made up": made_up_record()}
    records |= {Path(p).name: json.loads(Path(p).read_bytes())["items"][0] for p in paths}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "record.json"
        for name, record in records.items():
            errors, seconds = [], 0.0
            for rule, kw, minimum in product(RULES, PANELS_KW, MINIMUMS):
                path.write_text(json.dumps(record | minimum | {"dgrules": rule}))
                started = time.process_time()
                ours = our_cents(path, rule, load_kw, sun * kw)
                seconds += time.process_time() - started
                errors.append(np.abs(ours - pysam_cents(path, load_kw, sun * kw)).max())
            print(
                f"{name}: {len(errors)} years, worst month off by {max(errors):.1e} cents; "
                f"{seconds / len(errors):.2f} s a year"
            )


if __name__ == "__main__":
    main(sys.argv[1:])
