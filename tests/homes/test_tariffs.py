"""Bills worked out by hand, and properties that hold for any tariff."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml

from smarthome.config.nodes import parse, plain
from smarthome.errors import SmarthomeError
from smarthome.homes.tariffs.meter import Meter, typical_reading
from smarthome.homes.tariffs.reading import Reading
from smarthome.homes.tariffs.tariff import Tariff

approx = pytest.approx
SHARED = Path(__file__).parents[3] / "shared" / "data" / "tariffs"
FLAT = [{"cents_per_kwh": 10}]
EVENING = [{"start_hour": 16, "end_hour": 20}]
TWO_RATES = [{"cents_per_kwh": 30, "when": EVENING}, *FLAT]
TIERED = [{"cents_per_kwh": 10, "tiers": [{"above_kwh": 100, "cents_per_kwh": 25}]}]


def tariff_of(**keys):
    return parse(Tariff, keys, "env.tariff")


def times(start, days, step_minutes=60):
    steps = np.arange(round(days * 1440 / step_minutes)) * step_minutes
    return np.array(start, "datetime64[m]").reshape(1, -1) + steps[:, None]


def use(time, events):
    """Net kWh that is 0 but in the steps that start at these times."""
    kwh = np.zeros(time.shape)
    for moment, amount in events.items():
        kwh[time == np.datetime64(moment)] = amount
    assert np.count_nonzero(kwh) == len(events)
    return kwh


def day_ends(time, step_minutes):
    return (time[:, 0].astype(int) + step_minutes) % 1440 == 0


def run(tariff, time, kwh, price=None, step_minutes=60, reading=None, solar=None, until=None):
    """The meter afterwards, and the charges: [steps, energy or demand, homes]."""
    prices, ends = tariff.prices(time, price, None), day_ends(time, step_minutes)
    meter = Meter(tariff, time, *prices, step_minutes, kwh.shape[1], ends, reading, itemise=True)
    solar = np.zeros_like(kwh) if solar is None else solar
    return meter, np.array([meter.charge(s, kwh[s], solar[s]) for s in range(len(kwh))[:until]])


def bills(tariff, start, days, events, step_minutes=60):
    time = times(start, days, step_minutes)
    return run(tariff, time, use(time, events), step_minutes=step_minutes)[0].bills()


# Prices


def test_the_first_rate_that_applies_is_in_force():
    summer = {"months": [6, 7], "days": "weekdays", "start_hour": 16.5, "end_hour": 20}
    night = {"days": ["fri"], "start_hour": 22, "end_hour": 6}
    rates = [{"cents_per_kwh": 40, "when": [summer]}, {"cents_per_kwh": 5, "when": [night]}, *FLAT]
    expected = {
        "2024-07-01T16:29": 10,
        "2024-07-01T16:30": 40,
        "2024-07-01T20:00": 10,
        "2024-07-06T17:00": 10,  # a Saturday
        "2024-08-01T17:00": 10,
        "2024-07-05T05:59": 5,  # a Friday
        "2024-07-05T23:00": 5,
        "2024-07-06T01:00": 10,
        "1969-07-21T17:00": 40,
    }
    bought, sold = tariff_of(rates=rates).prices(np.array(list(expected), "datetime64[m]"))
    assert bought.tolist() == list(expected.values())
    assert not sold.any()


def test_series_rates_fees_and_tax_add_up_and_broadcast():
    tariff = tariff_of(
        rates=[{"cents_per_kwh": 10, "export_cents_per_kwh": 3}],
        import_fee_cents_per_kwh=4,
        export_share=0.5,
        export_cents_per_kwh=1,
        tax_share=0.25,
    )
    bought, sold = tariff.prices(times("2024-01-01", 1), np.array([2.0, 6.0]), np.array(100.0))
    assert bought.tolist() == [[20, 25]] * 24
    assert sold.tolist() == [[110, 112]] * 24


@pytest.mark.parametrize(
    ("keys", "calendar", "linear"),
    [
        ({}, False, False),
        ({"export_share": 1, "standing_cents_per_day": 5, "rates": TWO_RATES}, False, True),
        (
            {"export_share": 1, "import_fee_cents_per_kwh": 2, "export_cents_per_kwh": 2},
            False,
            True,
        ),
        ({"export_share": 1, "tax_share": 0.1}, False, False),
        ({"export_share": 1, "settlement_minutes": 60}, False, False),
        ({"export_share": 1, "peak_cents_per_kw": 1}, False, False),
        ({"export_share": 1, "rates": TIERED}, True, False),
        ({"rates": [{"cents_per_kwh": 1, "when": [{"days": "sun"}]}, *FLAT]}, True, False),
    ],
)
def test_what_a_tariff_says_of_itself(keys, calendar, linear):
    tariff = tariff_of(**keys)
    assert (tariff.needs_calendar, tariff.is_linear) == (calendar, linear)


# Bills


def test_one_price_and_a_daily_peak_are_billed_bit_for_bit():
    rng, time = np.random.default_rng(0), times("2024-01-01", 2, 5)
    kwh, price = rng.normal(0.1, 0.2, (2, len(time), 3))
    keys = {"import_fee_cents_per_kwh": 3.3, "export_share": 0.7, "export_cents_per_kwh": 0.1}
    _, charges = run(Tariff(peak_cents_per_kw=7.7, **keys), time, kwh, price, 5)
    assert (charges[:, 0] == kwh * np.where(kwh > 0, price + 3.3, price * 0.7 + 0.1)).all()
    peaks = np.maximum.accumulate(kwh.reshape(2, -1, 3).clip(0) / (5 / 60), axis=1)
    assert (charges[:, 1] == 7.7 * np.diff(peaks, axis=1, prepend=0).reshape(-1, 3)).all()


def test_every_line_of_a_bill():
    tariff = tariff_of(
        rates=TWO_RATES,
        export_cents_per_kwh=4,
        demand_charges=[{"cents_per_kw": 100, "when": EVENING}],
        standing_cents_per_day=10,
        minimum_cents_per_month=1000,
        tax_share=0.1,
    )
    events = {"2023-04-03T17": 2, "2023-04-04T03": 5, "2023-04-05T12": -10}
    assert bills(tariff, "2023-04-01", 30, events) == {
        "month": ["2023-04"],
        "days": [30],
        "import_kwh": [7],
        "export_kwh": [10],
        "peak_kw": [5],
        "energy_cents": [approx(110)],
        "export_cents": [-40],
        "demand_cents": [approx(200)],
        "standing_cents": [approx(300)],
        "minimum_cents": [approx(430)],
        "tax_cents": [approx(104)],
        "total_cents": [approx(1104)],
    }


def test_tiers_start_again_each_month_and_daily_limits_follow_its_length():
    events = {"2023-01-05": 60, "2023-01-06": 60, "2023-02-05": 90}
    assert bills(tariff_of(rates=TIERED), "2023-01-01", 59, events)["total_cents"] == [1500, 900]
    daily = [{"cents_per_kwh": 10, "tiers": [{"above_kwh_per_day": 3, "cents_per_kwh": 25}]}]
    found = bills(tariff_of(rates=daily), "2023-01-01", 59, events)
    assert found["total_cents"] == [930 + 27 * 25, 840 + 6 * 25]


def test_exports_have_tiers_of_their_own():
    tier = {"above_kwh": 100, "cents_per_kwh": 10, "export_cents_per_kwh": 2}
    tariff = tariff_of(rates=[{"cents_per_kwh": 10, "export_cents_per_kwh": 5, "tiers": [tier]}])
    found = bills(tariff, "2023-01-01", 31, {"2023-01-02": 300, "2023-01-05": -130})
    assert found["export_cents"] == [-560]


def test_demand_is_averaged_over_intervals_of_the_clock_and_has_tiers():
    tiers = [{"above_kw": 3, "cents_per_kw": 500}]
    charges = [{"cents_per_kw": 100, "averaging_minutes": 30, "tiers": tiers}, {"cents_per_kw": 1}]
    events = {"2023-04-03T10:15": 2, "2023-04-03T10:30": 3, "2023-04-03T10:45": -1.5}
    found = bills(tariff_of(demand_charges=charges), "2023-04-01", 30, events, 15)
    assert found["demand_cents"] == [300 + 500 + 12]


def test_a_part_month_has_its_share_of_every_monthly_amount():
    tariff = tariff_of(
        rates=TIERED,
        demand_charges=[{"cents_per_kw": 10}],
        standing_cents_per_month=300,
        minimum_cents_per_month=9000,
    )
    found = bills(tariff, "2023-04-11", 6, {"2023-04-12": 30})
    assert found["energy_cents"] == [approx(20 * 10 + 10 * 25)]
    assert found["demand_cents"] + found["standing_cents"] == approx([60, 60])
    assert found["total_cents"] == [approx(1800)]


@pytest.mark.parametrize(("month", "change"), [("2024-03", -60), ("2024-10", 60)])
def test_a_month_with_a_clock_change_is_whole(month, change):
    time = times(f"{month}-01", 31 + change / 1440, 15)
    time[time >= np.datetime64(f"{month}-27T02:00")] -= change
    tariff = tariff_of(standing_cents_per_month=310, demand_charges=[{"cents_per_kw": 5}])
    found = run(tariff, time, np.ones(time.shape), step_minutes=15)[0].bills()
    assert (found["days"], found["total_cents"]) == ([31], [approx(330)])


def test_a_gap_is_not_billed_and_may_hold_the_true_up():
    time = np.concatenate([times("2023-11-01", 15), times("2024-04-01", 3), times("2024-04-28", 3)])
    tariff = tariff_of(
        rates=FLAT, standing_cents_per_month=300, metering="net_metering", true_up_cents_per_kwh=2
    )
    found = run(tariff, time, use(time, {"2023-11-02": -50, "2024-04-29": 20}))[0].bills()
    assert (found["month"], found["days"]) == (["2023-11", "2024-04"], [15, 6])
    assert found["total_cents"] == approx([150 - 100, 60 + 200])


def test_hourly_settlement_bills_the_net_energy_at_the_mean_price():
    tariff = Tariff(settlement_minutes=60, export_share=0.5)
    kwh, price = np.array([[3.0, -1, -2, 0], [10, 30, 4, 8]])[..., None]
    _, charges = run(tariff, times("2024-01-01", 2 / 24, 30), kwh, price, 30)
    assert charges[:, 0, 0].tolist() == [30, 2 * 20 - 30, -4, -2 * 3 + 4]
    _, late = run(tariff, times("2024-01-01T00:30", 1 / 48, 30), kwh[:1], price[:1], 30)
    assert late.sum() == 30


def test_net_metering_keeps_credit_within_its_rate_and_pays_for_the_net_surplus():
    tariff = tariff_of(
        rates=TWO_RATES, metering="net_metering", true_up_month=3, true_up_cents_per_kwh=2
    )
    events = {"2023-01-09T12": -100, "2023-01-09T17": 10, "2023-02-09T12": 30, "2023-04-09T12": 5}
    found = bills(tariff, "2023-01-01", 120, events)
    assert found["total_cents"] == [300, 0, -2 * 60, 50]


def test_net_metering_spreads_each_rate_over_the_tiers():
    peak = {"cents_per_kwh": 30, "tiers": [{"above_kwh": 100, "cents_per_kwh": 50}]}
    tariff = tariff_of(rates=[peak | {"when": EVENING}, *TIERED], metering="net_metering")
    events = {"2023-01-02T01": 170, "2023-01-03T12": -20, "2023-01-04T17": 50}
    assert bills(tariff, "2023-01-01", 31, events)["total_cents"] == [150 * 17.5 + 50 * 40]


def test_credit_passes_to_the_rate_that_takes_over_its_hours():
    january = [{"months": 1, **EVENING[0]}]
    tariff = tariff_of(
        rates=[{"cents_per_kwh": 50, "when": january}, *TWO_RATES], metering="net_metering"
    )
    events = {"2023-01-09T17": -4, "2023-02-09T17": 5, "2023-02-09T12": 7}
    assert bills(tariff, "2023-01-01", 59, events)["total_cents"] == [0, 30 + 70]


def test_net_metering_does_not_give_back_the_import_fee():
    tariff = tariff_of(rates=FLAT, metering="net_metering", import_fee_cents_per_kwh=2)
    found = bills(tariff, "2023-01-01", 31, {"2023-01-02": 8, "2023-01-03": -8})
    assert found["total_cents"] == [16]
    assert tariff.prices(np.datetime64("2023-01-01T00:00")) == (12, 10)


def test_buy_all_sell_all_bills_the_load_and_pays_for_the_sun():
    tariff = tariff_of(rates=FLAT, metering="buy_all_sell_all", export_cents_per_kwh=4)
    time = times("2023-01-01", 1)
    _, charges = run(
        tariff, time, use(time, {"2023-01-01T12": -3}), solar=use(time, {time[12, 0]: 5})
    )
    assert charges.sum() == 2 * 10 - 5 * 4


def test_an_annual_minimum_is_made_up_when_the_billing_year_ends():
    tariff = tariff_of(rates=FLAT, minimum_cents_per_year=1200, true_up_month=2)
    found = bills(tariff, "2023-01-01", 90, {"2023-01-09": 15, "2023-03-09": 3})
    assert found["total_cents"] == approx([150, 50, 100])


def test_a_window_goes_on_from_a_typical_month():
    tariff = tariff_of(rates=TIERED, demand_charges=[{"cents_per_kw": 100}])
    time = times(["2023-04-10", "2023-04-30"], 2)
    reading = typical_reading(tariff, time[0], np.array([11.0, 1.0]), np.array([2.0, 2.0]))
    kwh = np.zeros(time.shape)
    kwh[[0, 30]] = 3
    meter, charges = run(tariff, time, kwh, reading=reading)
    assert charges[[0, 30]].tolist() == [[[10 + 50, 30], [100, 100]], [[75, 30], [0, 300]]]
    assert meter.reading.month_kwh.tolist() == [105, 3]
    assert reading.peak_kw.tolist() == [2, 2]


# Properties


def random_case(seed, **fixed):
    """A tariff of randomly chosen parts, and three homes that each cross a month's end."""
    rng = np.random.default_rng(seed)
    tiers = [{"above_kwh_per_day": 2, "cents_per_kwh": 40}, {"above_kwh": 200, "cents_per_kwh": 45}]
    demand = {"cents_per_kw": 90, "tiers": [{"above_kw": 2, "cents_per_kw": 150}]}
    options = {
        "rates": [TWO_RATES, TIERED, [TWO_RATES[0], FLAT[0] | {"tiers": tiers}]],
        "metering": ["net_billing", "net_metering", "buy_all_sell_all"],
        "demand_charges": [None, [demand], [demand | {"when": EVENING, "averaging_minutes": 60}]],
        "settlement_minutes": [None, 60],
        "peak_cents_per_kw": [0, 20],
        "standing_cents_per_month": [None, 500],
        "minimum_cents_per_day": [None, 900],
        "minimum_cents_per_year": [None, 400_000],
        "tax_share": [0, 0.2],
        "import_fee_cents_per_kwh": [0, 2],
    }
    keys = {key: values[rng.integers(len(values))] for key, values in options.items()} | fixed
    keys["true_up_cents_per_kwh" if keys["metering"] == "net_metering" else "export_share"] = 0.5
    if keys["metering"] == "buy_all_sell_all":
        keys["settlement_minutes"] = None
    time = times(["2023-12-30", "2024-02-29", "2024-06-28"], 4, 30)
    kwh = rng.normal([-0.2, 0.3, 0.6], 0.8, time.shape)
    return tariff_of(**keys), time, kwh, rng.normal(5, 5, time.shape)


@pytest.mark.parametrize("seed", range(24))
def test_steps_add_up_to_the_bills_of_each_home_alone(seed):
    tariff, time, kwh, price = random_case(seed)
    meter, charges = run(tariff, time, kwh, price, 30, solar=abs(kwh))
    for home in range(3):
        own = np.s_[:, home : home + 1]
        found, month = meter.bills(home), time[:, home].astype("datetime64[M]").astype(str)
        by_month = [charges[month == name, :, home].sum() for name in found["month"]]
        parts = [found[key] for key in found if key.endswith("_cents") and key != "total_cents"]
        assert found["total_cents"] == approx(by_month) == np.sum(parts, axis=0).tolist()
        _, alone = run(tariff, time[own], kwh[own], price[own], 30, solar=abs(kwh[own]))
        np.testing.assert_allclose(alone[..., 0], charges[..., home], atol=1e-9)


@pytest.mark.parametrize("seed", range(24))
def test_a_reading_holds_all_of_the_past_and_nothing_of_the_future(seed):
    tariff, time, kwh, price = random_case(seed)
    cut = 7 * seed + 1
    _, whole = run(tariff, time, kwh, price, 30)
    other_future = np.where(np.arange(len(time))[:, None] < cut, price, 99)
    meter, first = run(tariff, time, kwh, other_future, 30, until=cut)
    reading, copy = meter.reading, Reading(*map(np.copy, meter.reading))
    for step in range(cut, len(time)):
        meter.charge(step, kwh[step], np.zeros(3))
    assert all(map(np.array_equal, reading, copy))
    _, rest = run(tariff, time[cut:], kwh[cut:], price[cut:], 30, reading)
    np.testing.assert_allclose(np.concatenate([first, rest]), whole, atol=1e-9)


@pytest.mark.parametrize("seed", range(24))
def test_the_planners_terms_give_the_meters_bill(seed):
    unplanned = ["settlement_minutes", "standing_cents_per_month", "minimum_cents_per_day"]
    fixed = dict.fromkeys([*unplanned, "minimum_cents_per_year"]) | {"metering": "net_billing"}
    tariff, time, kwh, price = random_case(seed, **fixed)
    cut, home = 7 * seed + 1, seed % 3
    charged = run(tariff, time, kwh, price, 30)[1][cut:, :, home].sum(axis=0)
    reading = run(tariff, time, kwh, price, 30, until=cut)[0].reading
    ends, time, kwh = day_ends(time, 30)[cut:], time[cut:, home], kwh[cut:, home]

    energy = kwh @ np.where(kwh > 0, *tariff.prices(time, price[cut:, home]))
    for term in tariff.tier_terms(time, reading, home):
        imported = kwh.clip(0) * term.steps
        after = term.used_kwh + imported.cumsum()
        above = (after - term.above_kwh).clip(0, imported)
        energy += (np.diff(term.surcharge_cents_per_kwh, axis=0, prepend=0) * above).sum()
    demand = 0
    for term in tariff.demand_terms(time, ends, reading, home, 30):
        by_interval = np.bincount(term.interval, kwh * term.steps)
        by_interval[0] += term.begun_kwh
        peak_kw = max(term.reached_kw, by_interval.max() / (term.averaging_steps / 2))
        demand += term.cents(peak_kw) - term.cents(term.reached_kw)
    assert [energy, demand] == approx(charged)


# Bad input


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"rates": TWO_RATES[:1]}, "no rate applies in month 1 on mon at 00:00"),
        ({"rates": TWO_RATES[::-1]}, "rates.1 never applies"),
        ({"rates": [TIERED[0] | {"tiers": TIERED[0]["tiers"] * 2}]}, "above the one before"),
        ({"rates": [FLAT[0] | {"tiers": FLAT}]}, "needs one of above_kwh"),
        ({"rates": [FLAT[0] | {"when": [{"months": [0]}]}]}, "months"),
        ({"rates": [FLAT[0] | {"when": [{"start_hour": 3, "end_hour": 3}]}]}, "equals end_hour"),
        ({"rates": [FLAT[0] | {"when": [{"start_hour": 0.5}]}, *FLAT]}, "20-minute steps"),
        ({"settlement_minutes": 30}, "not a multiple of the 20-minute step"),
        ({"demand_charges": [{"cents_per_kw": 1, "averaging_minutes": 30}]}, "averaging_minutes"),
        ({"metering": "net_metering"}, "needs rates"),
        ({"metering": "net_metering", "rates": FLAT, "export_share": 1}, "metering=net_billing"),
        ({"true_up_cents_per_kwh": 1}, "needs metering=net_metering"),
        ({"known_price_hours": 1e7}, "744"),
        ({"file": "~nowhere.json"}, "~nowhere.json: no such file"),
        ({"file": "nowhere.json"}, "nowhere.json: no such file"),
    ],
)
def test_a_bad_tariff_is_refused_with_its_cause(keys, cause):
    with pytest.raises(SmarthomeError, match=cause):
        tariff_of(**keys).check(20)


# Records of the Utility Rate Database

SUMMER_AFTERNOONS = [[0] * 14 + [int(5 <= month <= 7)] * 5 + [0] * 5 for month in range(12)]
RECORD = {
    "name": "Residential time of use",
    "peakkwcapacitymax": 25,
    "energyratestructure": [
        [{"rate": 0.08, "adj": 0.02, "max": 2, "unit": "kWh daily", "sell": 0.03}, {"rate": 0.2}],
        [{"rate": 0.3, "sell": 0.05}],
    ],
    "energyweekdayschedule": SUMMER_AFTERNOONS,
    "energyweekendschedule": [[0] * 24] * 12,
    "flatdemandstructure": [[{"rate": 0}], [{"rate": 1, "max": 50}, {"rate": 2}]],
    "flatdemandmonths": [0] * 5 + [1] * 7,
    "demandratestructure": [[{"rate": 0}], [{"rate": 4, "adj": 1}]],
    "demandweekdayschedule": SUMMER_AFTERNOONS,
    "demandweekendschedule": [[0] * 24] * 12,
    "fixedchargefirstmeter": 0.5,
    "fixedchargeunits": "$/day",
    "fixedchargeeaaddl": 9,
    "demandratchetpercentage": [0] * 12,
    "lookbackpercent": 0,
    "coincidentratestructure": [[{"rate": 0, "max": 5}]],
}
JUNE = {"2023-06-03T15": 70, "2023-06-05T15": 4, "2023-06-06T15": -10}  # the 3rd is a Saturday


@pytest.fixture
def saved(tmp_path):
    def save(content, name="record.json", encoding="utf-8"):
        (tmp_path / name).write_text(json.dumps(content), encoding)
        return str(tmp_path / name)

    return save


@pytest.mark.parametrize(
    ("changes", "line", "cents"),
    [
        ({}, "energy", 60 * 10 + 10 * 20 + 4 * 30),
        ({}, "export", -50),
        ({}, "demand", 50 * 100 + 20 * 200 + 4 * 500),
        ({}, "standing", 1500),
        ({"fixedchargefirstmeter": 24, "fixedchargeunits": "$/year"}, "standing", 200),
        ({"mincharge": 200, "minchargeunits": "$/month"}, "total", 20_000),
        ({"mincharge": 6, "minchargeunits": "$/day"}, "total", 18_000),
        ({"mincharge": 3600, "minchargeunits": "$/year"}, "total", 30_000),
        ({"fueladjustmentsmonthly": [0] * 5 + [0.01] + [0.02] * 6}, "energy", 920 + 74),
        ({"dgrules": "Net Metering"}, "energy", 800),
        ({"dgrules": "Net Metering"}, "export", 0),
        ({"usenetmetering": True}, "energy", 800),
    ],
)
def test_a_records_bill(saved, changes, line, cents):
    tariff = tariff_of(file=saved({"items": [RECORD | changes]}))
    assert bills(tariff, "2023-06-01", 30, JUNE)[f"{line}_cents"] == [approx(cents)]


def test_a_records_intervals(saved):
    tariff = Tariff(file=saved(RECORD | {"dgrules": "Net Billing Hourly", "demandwindow": 30}))
    assert (tariff.currency, tariff.settlement_minutes) == ("USD", 60)
    assert [charge.averaging_minutes for charge in tariff.demand_charges] == [30, 30]


def test_the_bulk_downloads_spelling_and_any_unicode_encoding(saved):
    bulk = {
        "_id": {"$oid": "5f1"},
        "energyRateStrux": [{"energyRateTiers": t} for t in RECORD["energyratestructure"]],
        "energyWeekdaySched": SUMMER_AFTERNOONS,
        "energyWeekendSched": RECORD["energyweekendschedule"],
        "fixedChargeFirstMeter": 7,
        "fixedKeyVals": [{"key": "Meter deposit", "val": "25"}],
        "minCharge": None,
    }
    tariff = Tariff(file=saved([bulk], encoding="utf-16"))
    assert tariff.rates == Tariff(file=saved(RECORD, encoding="utf-8-sig")).rates
    assert tariff.standing_cents_per_month == 700


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"demandratchetpercentage": [0] * 11 + [0.8]}, "demandratchetpercentage is a demand"),
        ({"lookbackpercent": 0.5, "lookbackrange": 11}, "lookbackpercent"),
        ({"coincidentratestructure": [[{"rate": 3}]]}, "coincidentratestructure"),
        ({"demandreactivepowercharge": 0.4}, "demandreactivepowercharge"),
        ({"standbycharge": 2}, "standbycharge is a charge"),
        ({"flatdemandunit": "kVA"}, "flatdemandstructure is charged in 'kVA'"),
        ({"demandrateunit": "kW daily"}, "'kW daily'"),
        ({"demandwindow": 120}, "demandwindow=120"),
        ({"dgrules": "Gross"}, "dgrules='Gross'"),
        ({"fixedchargeunits": "$/week"}, "fixedchargeunits"),
        ({"energyratestructure": [[{"rate": 1, "unit": "kWh/kW"}]] * 2}, "'kWh/kW'"),
        ({"energyratestructure": [[{"rate": 1}, {"rate": 2}]] * 2}, "0.0 has no max"),
        ({"energyratestructure": [[{"rate": 1}]]}, "names period 1, which has no rate"),
        ({"energyratestructure": [[{"unit": "kWh", "rate": "n/a"}]]}, "0.0.rate is not valid"),
        ({"energyratestructure": [[{"rate": float("nan")}]] * 2}, "0.0.rate is not valid"),
        ({"energyratestructure": [[{"unit": "kWh"}]] * 2}, "a tier with no rate"),
        ({"energyratestructure": None}, "has no energyratestructure"),
        ({"energyweekendschedule": None}, "energyweekendschedule is missing"),
        ({"energyweekdayschedule": SUMMER_AFTERNOONS[1:]}, "energyweekdayschedule is not valid"),
        ({"items": [RECORD, RECORD]}, "holds 2 records"),
        ({"items": 3}, "is not a URDB record"),
    ],
)
def test_a_record_is_refused_by_the_name_of_what_is_not_modelled(saved, changes, cause):
    with pytest.raises(SmarthomeError, match=cause) as error:
        tariff_of(file=saved(RECORD | changes))
    assert "record.json" in str(error.value) and "\n" not in str(error.value)


def test_a_saved_tariff_needs_no_file_and_keys_beside_one_replace_its_own(saved):
    tariff = tariff_of(file=saved(RECORD), standing_cents_per_month=99, demand_charges=[])
    assert (tariff.standing_cents_per_day, tariff.has_demand_charge) == (None, False)
    Path(tariff.file).unlink()
    node = yaml.safe_load(yaml.safe_dump(plain(tariff)))
    assert tariff_of(**node) == tariff == replace(tariff)

    other = saved({"energyratestructure": [[{"rate": 0.5}]], "mincharge": 1}, "other.json")
    changed = tariff_of(**node | {"file": other, "currency": "CAD"})
    assert [rate.cents_per_kwh for rate in changed.rates] == [50]
    assert (changed.standing_cents_per_month, changed.currency) == (99, "CAD")
    assert replace(changed, minimum_cents_per_day=2).minimum_cents_per_month is None
    assert not tariff_of(**node | {"file": None}).has_rates


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the published records")
def test_published_records_match_pysam():
    load = np.loadtxt(SHARED / "load.csv", delimiter=",", skiprows=1, usecols=1)[:, None]
    for name, bill in json.loads((SHARED / "pysam_bills.json").read_text())["bills"].items():
        found = run(Tariff(file=str(SHARED / name)), times("2018-01-01", 365), load)[0].bills()
        assert found["total_cents"] == approx(np.multiply(bill["monthly"], 100), abs=0.01)
