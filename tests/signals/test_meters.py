"""Meter and inverter exports give the power that flowed, in the interval in which it did."""

import gzip
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

import smarthome
from smarthome.errors import SmarthomeError
from smarthome.signals.load import load_power
from smarthome.signals.readers import read_power, read_prices
from smarthome.signals.reading import unpacking
from smarthome.signals.sources import PowerFile

DAY = pd.Timestamp("2024-01-15")
KWH = [0.2 + 0.1 * (n * 7 % 5) for n in range(48)]


def times(count, minutes=60, first=0):
    return pd.date_range(DAY, periods=first + count, freq=f"{minutes}min")[first:]


def rows(stamps, *columns):
    return [",".join(map(str, row)) for row in zip(stamps, *columns, strict=False)]


def check(power, values, minutes=60, start=DAY):
    expected = pd.date_range(start, periods=len(values), freq=f"{minutes}min", tz="UTC")
    assert list(power.index) == list(expected)
    assert list(power) == pytest.approx(list(values))


def test_read_power_is_public(write):
    check(smarthome.read_power(write("time (UTC),kWh", *rows(times(3), KWH))), KWH[:3])


@pytest.mark.parametrize(
    ("titles", "stamps", "offset"),
    [
        ([], times(48, 30, first=1), ""),
        ([], times(20, 30, first=1), "+01:00"),  # a download that stops at the present
        ([], times(20, 30, first=29), ""),  # a meter that was fitted in the afternoon
        ([], times(48, 30, first=1)[::-1], ""),
        ([], times(48, 30, first=1) - pd.Timedelta("1h"), "Z"),
        ([], times(48, 30, first=1) - pd.Timedelta("1s"), ""),
        (["Times are the end of the interval"], times(5, 30, first=9), ""),
    ],
)
def test_a_hint_that_times_are_ends_is_asked_about(write, titles, stamps, offset):
    path = write(*titles, "time,kW", *rows((f"{t}{offset}" for t in stamps), KWH))
    with pytest.raises(SmarthomeError, match="Set stamps=end"):
        read_power(path, timezone="Europe/Paris")
    starts, ends = (read_power(path, timezone="Europe/Paris", stamps=s) for s in ("start", "end"))
    assert list(starts.index - ends.index) == [pd.Timedelta("30min")] * len(stamps)


@pytest.mark.parametrize("stamps", [times(49, 30), times(47, 30, first=1)])
def test_days_that_start_at_midnight_or_stop_before_it_are_no_hint(write, stamps):
    power = read_power(write("time (UTC),kW", *rows(stamps, KWH * 2)))
    assert power.index[0] == stamps[0].tz_localize("UTC")


@pytest.mark.parametrize("order", [1, -1])
def test_a_midnight_that_closes_its_own_date_is_24_00(write, order):
    stamps = [f"{t:%F},{t + pd.Timedelta('1h'):%H:%M}" for t in times(48)]
    check(read_power(write("Date,Time,kWh", *rows(stamps, KWH)[::order]), timezone="UTC"), KWH)


@pytest.mark.parametrize(
    ("header", "time_column"),
    [
        ("From date,From time,Until date,Until time", None),
        ("From date,From time,Until date,Until time", "Until date"),
        ("Alkupäivä,Alkuaika,Loppupäivä,Loppuaika", None),
    ],
)
def test_dates_pair_with_their_own_times(write, header, time_column):
    stamps = [f"{t:%d/%m/%Y,%H:%M},{t + pd.Timedelta('1h'):%d/%m/%Y,%H:%M}" for t in times(24)]
    path = write(f"{header},kWh", *rows(stamps, KWH))
    check(read_power(path, timezone="UTC", time_column=time_column), KWH[:24])


@pytest.mark.parametrize(
    ("name", "kw"),
    [
        *((name, 2) for name in ("K Wh", "k Wh", "kW h", "kW·h", "KWH", "kW-hr", "use_k_wh")),
        ("Usage in kilowatt-hours", 2),
        ("watt hours", 0.002),
        ("kWh/h", 1),
        ("mean_15m_w", 0.001),
        ("Phase W (kWh)", 2),
    ],
)
def test_spellings_of_energy(write, name, kw):
    check(read_power(write(f"time (UTC),{name}", *rows(times(2, 30), [1, 1]))), [kw, kw], 30)


@pytest.mark.parametrize("title", ["A 5 kW inverter", "Capacity (kW),5"])
def test_a_rating_in_a_title_is_not_the_unit(write, title):
    with pytest.raises(SmarthomeError, match="Set unit"):
        read_power(write(title, "time (UTC),output", *rows(times(8), KWH)))


@pytest.mark.parametrize(("step", "hours"), [("D", 24), ("6h", 6), ("MS", 744)])
def test_a_series_too_coarse_for_a_step_is_refused(write, step, hours):
    path = write("time (UTC),kWh", *rows(pd.date_range("2024", periods=9, freq=step), KWH))
    with pytest.raises(SmarthomeError, match=f"every {hours} hours, which is too coarse"):
        read_power(path)


def test_columns_with_one_name_are_picked_by_position(write):
    hourly = [1 if n % 4 == 0 else "-" for n in range(12)]
    lines = rows(times(12, 15), hourly, ["kWh"] * 12, [500] * 12, ["Wh"] * 12)
    path = write("time (UTC),Usage,Units,Usage,Units", *lines)
    with pytest.raises(SmarthomeError, match="@2 for 'Usage', @4 for 'Usage'"):
        read_power(path, "Usage")
    check(read_power(path, "@2"), [1] * 3)
    check(read_power(path, 4), [2] * 12, 15)


def test_a_number_that_is_both_a_position_and_part_of_a_name_is_refused(write):
    path = write("time (UTC),Phase 1 (kW),Phase 2 (kW)", *rows(times(2), [1, 1], [2, 2]))
    with pytest.raises(SmarthomeError, match="@2 for 'Phase 1"):
        read_power(path, "2")


def test_columns_are_summed_and_a_missing_phase_leaves_a_gap(write):
    path = write("time (UTC),P (L1) (kW),P (L2) (W)", *rows(times(4), KWH, [100, 200, 300, ""]))
    check(read_power(path, "L1"), KWH[:4])
    check(read_power(path, ["L1", "L2"]), np.add(KWH[:3], [0.1, 0.2, 0.3]))


def test_a_header_of_several_rows(write):
    header = [",Inverter,Inverter", ",Yield,Power", ",Analog,Analog", "dd.MM.yyyy HH:mm,[Wh],[W]"]
    lines = rows(times(3).strftime("%d.%m.%Y %H:%M"), [1, 2, 3], [500, 600, 700])
    check(read_power(write("sep=,", "", *header, *lines), "power", timezone="UTC"), [0.5, 0.6, 0.7])


def test_dates_in_a_workbooks_titles_are_not_data(tmp_path):
    book = Workbook()
    for row in (["Meter", "X1"], ["First day", "2024-01-15"], ["Last day", "2024-01-15"], []):
        book.active.append(row)
    book.active.append(["Zähler", "Tag", "Uhrzeit", "kW"])
    for time, value in zip(times(8), KWH, strict=False):
        book.active.append(["X1", f"{time:%F}", f"{time:%H:%M}", value])
    book.save(tmp_path / "meter.xlsx")
    check(read_power(tmp_path / "meter.xlsx", timezone="UTC"), KWH[:8])


@pytest.fixture
def registers(write):
    lines = [
        f"{t},{flow} {'Day' if 7 <= t.hour < 22 else 'Night'},{value}"
        for t, kwh in zip(times(48), KWH, strict=True)
        for flow, value in (("Offtake", kwh), ("Injection", 0.125))
    ]
    return write("time (UTC),Register,kWh", *lines)


def test_registers_that_take_turns_are_one_series(registers):
    with pytest.raises(SmarthomeError, match="where='Register=Offtake'"):
        read_power(registers)
    for where in ("Register=Offtake", {"Register": ["Offtake Day", "Offtake Night"]}):
        check(read_power(registers, where=where), KWH)


def test_exports_in_rows_of_their_own(registers):
    net = read_power(registers, where="Register=Offtake", export_where="Register=Injection")
    check(net, np.subtract(KWH, 0.125))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_load_is_recovered_from_a_net_meter_and_solar(write, sign):
    lines = rows(times(4, 30), [0.5, 0, 0, 0.25], sign * np.array([0, 1, 0.5, 0]), [1, 3, 2, 2])
    meter = write("time (UTC),Import (kWh),Export (kWh),PV (kW)", *lines)
    solar = write("time (UTC),W", *rows(times(2), [2500, 1500]), name="solar.csv")
    options = {"column": "import", "export_column": "export"}
    check(read_power(meter, **options), [1, -2, -1, 0.5], 30)
    check(read_power(meter, export_column="export", solar_column="PV"), [2, 1, 1, 2.5], 30)
    check(read_power(meter, **options, solar=solar), [3.5, 0.5, 0.5, 2], 30)
    with pytest.raises(SmarthomeError, match="exports more than the panels make"):
        read_power(meter, **options, solar={"path": solar, "unit": "W", "shift_minutes": -60})
    with pytest.raises(SmarthomeError, match="no time in common with its solar"):
        read_power(meter, **options, solar={"path": solar, "shift_minutes": 600})


def total(first, kwh=KWH):
    return (first + np.cumsum([0, *kwh])).round(3)


def test_a_running_total_is_read_as_its_differences(write):
    path = write("time (UTC),From grid (kWh)", *rows(times(49, 30), total(45000)))
    check(read_power(path), np.multiply(KWH, 2), 30)


def test_a_total_beside_a_period_was_read_at_its_end(write):
    path = write("from,to,kWh", *rows(times(49), times(49, first=1), total(5000)))
    check(read_power(path, timezone="UTC"), KWH, start=DAY + pd.Timedelta("1h"))


@pytest.mark.parametrize(("after", "lost"), [(KWH[23], []), (0, [23]), (80, [23]), (4000, [23])])
def test_a_total_across_a_reset(write, after, lost):
    readings = [*total(5000, KWH[:23]), *total(after, KWH[24:])]
    power = read_power(write("time (UTC),kWh", *rows(times(49), readings)))
    assert list(power) == pytest.approx(np.delete(KWH, lost))
    assert list(power.index) == list(times(48).delete(lost).tz_localize("UTC"))


def test_a_total_with_a_dropout_or_a_long_gap(write):
    lines = rows(times(49, 30), np.where(np.arange(49) == 5, 0, total(90)))
    power = read_power(write("time (UTC),kWh", *lines[:20], *lines[30:]), cumulative=True)
    assert power.iloc[4] == pytest.approx(KWH[4] + KWH[5])
    assert (len(power), power.max()) == (36, pytest.approx(1.2))


def test_a_net_meters_total_may_run_backwards(write):
    kwh = [0.5, 0.5, -0.75, -0.5, -0.5, -0.25, 0.5, -0.5]
    path = write("time (UTC),kWh", *rows(times(9), total(0, kwh)))
    check(read_power(path, cumulative=True), kwh)


def test_registers_that_stand_still_beside_a_total_are_totals(write):
    lines = rows(times(49), total(5000), [70] * 49, [20] * 48 + [20.125])
    path = write("time (UTC),T1 (kWh),T2 (kWh),Export (kWh)", *lines)
    check(read_power(path, ["T2", "T1"], export_column="Export"), [*KWH[:47], KWH[47] - 0.125])


def test_a_total_that_restarts_each_day_is_asked_about(write):
    path = write("time (UTC),kWh", *rows(times(96), np.clip(times(96).hour - 9, 0, 5) / 2))
    with pytest.raises(SmarthomeError, match="Set cumulative=true"):
        read_power(path)
    assert read_power(path, cumulative=True).sum() == 10


@pytest.mark.parametrize(("day", "hours"), [("2024-03-31", 23), ("2024-10-27", 25)])
def test_all_registers_number_their_hours_alike_when_the_clock_changes(write, day, hours):
    rates = ["Night"] * 7 + ["Day"] * (hours - 7)
    lines = rows([day] * hours, range(1, 26), rates, KWH)
    path = write("Date,Period,Rate,kWh", *lines)
    power = read_power(
        path, timezone="Europe/Berlin", stamps="end", where={"Rate": ["Day", "Night"]}
    )
    check(power, KWH[:hours], start=pd.Timestamp(day, tz="Europe/Berlin").tz_convert(None))


def test_a_total_row_has_no_say_in_the_decimal_mark(write):
    check(
        read_power(write("time (UTC),Wh", *rows(times(4), [300] * 4), 'Total,"1,200"')), [0.3] * 4
    )


def test_a_small_total_is_asked_about(write):
    path = write("time (UTC),kWh", *rows(times(49), total(0)))
    with pytest.raises(SmarthomeError, match="Set cumulative=true"):
        read_power(path)
    check(read_power(path, cumulative=True), KWH)
    check(read_power(path, cumulative=False), total(0))
    with pytest.raises(SmarthomeError, match="needs Wh or kWh"):
        read_power(path, cumulative=True, unit="kW")


def history(write, states):
    stamps = [f"{t:%FT%T}.000Z" for t in times(4, first=1)]
    stamps += ["2024-01-15T04:00:00.250Z", "2024-01-15T04:30:00.125Z", "2024-01-15T05:00:00.100Z"]
    return write("entity_id,state,last_changed", *rows(["sensor.x"] * 7, states, stamps))


def test_home_assistants_hourly_statistics_end_at_their_stamp_and_its_changes_start_there(write):
    path = history(write, [1, 2, 3, 4, 5, 7, "unavailable"])
    with pytest.raises(SmarthomeError, match="first 4 rows are hourly statistics"):
        read_power(path, unit="kW")
    signal = load_power(PowerFile(path=path, unit="kW", stamps="end"), None)
    assert list(signal.on_grid(DAY.tz_localize("UTC"), 60, 5)[0]) == [1, 2, 3, 4, 6]


def test_home_assistants_energy_sensors_are_totals(write):
    power = read_power(history(write, [1, 2, 4, 7, 7, 8, 10]), unit="kWh", stamps="end")
    assert (list(power), power.index[0].hour) == ([1, 2, 3, 2, 4], 1)


@pytest.mark.parametrize(
    "names",
    [
        range(1, 49),
        [f"hh_{n}" for n in range(48)],
        times(48, 30).strftime("%H:%M"),
        times(48, 30, first=1).strftime("%H:%M"),
        [*times(47, 30, first=1).strftime("%H:%M kWh"), "24:00 kWh"],
        [f"{t:%I:%M %p} - {t + pd.Timedelta('30min'):%I:%M %p}" for t in times(48, 30)],
    ],
)
def test_a_column_for_each_time_of_day(write, names):
    days = [f"{meter},2024-01-{day},{','.join(map(str, values))},99" for meter, day, values in
            [("A", 15, KWH), ("B", 15, [1] * 48), ("A", 16, KWH[::-1])]]  # fmt: skip
    path = write(f"Meter,Date,{','.join(map(str, names))},Total", *days)
    power = read_power(path, unit="kW", timezone="UTC", where="meter=A")
    check(power, KWH + KWH[::-1], 30)


def test_hours_across_when_the_clock_goes_back(write):
    days = [f"2023-11-04,{'1,' * 24}", f"2023-11-05,{'2,' * 24}2", f"2023-11-06,{'3,' * 24}"]
    path = write(f"Date,{','.join(f'HE{n}' for n in range(1, 26))}", *days)
    prices = read_prices(path, unit="c/kWh", timezone="America/Chicago")
    check(prices, [1] * 24 + [2] * 25 + [3] * 24, start="2023-11-04 05:00")


def test_hours_across_under_a_dated_title(write):
    hours = ";".join(map(str, range(1, 25)))
    prices = ";".join(map(str, range(24, 0, -1)))
    title = "Issued 14/01/2024 - 13:00;15/01/2024"
    path = write(title, "", f";{hours};", f"A (c/kWh);{prices};", f"B;{'1,5;' * 24}")
    check(read_prices(path, "A", timezone="UTC"), range(24, 0, -1))


def test_hours_across_in_any_order_but_never_without_a_header(write):
    hours, values = times(24).strftime("%H:%M"), list(map(str, KWH[:24]))
    path = write(",".join([*hours[::-1], "Date"]), ",".join([*values[::-1], "2024-01-15"]))
    check(read_power(path, unit="kW", timezone="UTC"), KWH[:24])
    with pytest.raises(SmarthomeError, match="Set column"):
        read_power(write(",".join(["2024-01-15", *values])), unit="kW", timezone="UTC")


def test_many_numbered_homes_are_not_times_of_day(write):
    header = ",".join(f"Home {n} (kW)" for n in range(1, 25))
    path = write(f"time (UTC),{header}", *rows(times(3), *[KWH] * 24))
    check(read_power(path, "Home 7"), KWH[:3])


def test_nem12(write):
    def day(date, values, quality="A"):
        return f"300,{date},{','.join(map(str, values))},{quality},,,20240201000000,"

    path = write(
        "100,NEM12,202402010000,MDP,RETAILER",
        "200,6001,E1B1,1,E1,N1,77,kWh,30,",
        day(20240115, KWH),
        day(20240116, KWH, "V"),
        "400,1,2,A,,",
        "400,3,48,N,,",
        "200,6001,E1B1,2,B1,N1,77,Wh,15,",
        day(20240115, [25] * 96),
        "900",
    )
    start = DAY - pd.Timedelta("10h")
    check(read_power(path, where="register=E1"), np.multiply(KWH + KWH[:2], 2), 30, start)
    net = read_power(path, where="register=E1", export_where="register=B1")
    check(net, np.repeat(KWH, 2) * 2 - 0.1, 15, start)
    with pytest.raises(SmarthomeError, match="register=E1"):
        read_power(path)


def green_button(*kinds):
    """The types come first and the readings last, so that only links can pair them."""
    types = "".join(
        f'<entry><link rel="self" href="T/{n}"/><content><e:ReadingType><e:flowDirection>{flow}'
        f"</e:flowDirection><e:powerOfTenMultiplier>{power}</e:powerOfTenMultiplier>"
        f"<e:uom>{uom}</e:uom></e:ReadingType></content></entry>"
        f'<entry><link rel="self" href="M/{n}"/><link rel="related" href="T/{n}"/>'
        "<content><e:MeterReading/></content></entry>"
        for n, (flow, power, uom, _) in enumerate(kinds)
    )
    blocks = "".join(
        f'<entry><link rel="self" href="M/{n}/IntervalBlock/{hour}"/><content><e:IntervalBlock>'
        "<e:IntervalReading><e:timePeriod><e:duration>3600</e:duration>"
        f"<e:start>{1705276800 + 3600 * hour}</e:start></e:timePeriod><e:value>{value}</e:value>"
        "</e:IntervalReading></e:IntervalBlock></content></entry>"
        for n, (*_, values) in enumerate(kinds)
        for hour, value in enumerate(values)
    )
    spaces = 'xmlns="http://www.w3.org/2005/Atom" xmlns:e="http://naesb.org/espi"'
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<feed {spaces}>{types}{blocks}</feed>'


def test_green_button(write):
    gas, exports = (1, 0, 169, [9, 9]), (19, 0, 72, [100, 200])
    check(read_power(write(green_button(gas, (1, -3, 72, [500000, 750000])))), [0.5, 0.75])
    path = write(green_button((1, 3, 72, [1, 2]), exports, gas))
    with pytest.raises(SmarthomeError, match="where='flow=import'"):
        read_power(path)
    check(read_power(path, where="flow=import", export_where="flow=export"), [0.9, 1.8])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "entities"),
        ("<html><body>Please log in</body></html>", "no Green Button readings"),
        (green_button((1, 0, 72, [1, 2]))[:-20], "not Green Button XML"),
        ("200,6001,E1,1,E1,N1,77,kWh,30,\n300,20240115,1,2,A", "line 2: .* NEM12"),
        ("Hour,2024-01-15,2024-01-16\n1,5,6\n2,5,6\n3,5,6", "a column for each day"),
        ('{"error": "no such site"}', "no list of records"),
    ],
)
def test_damaged_meter_files_are_refused_for_their_cause(write, text, message):
    with pytest.raises(SmarthomeError, match=message):
        read_power(write(text))


def test_archives(write, tmp_path, monkeypatch):
    content = Path(write("time (UTC),kWh", *rows(times(48), KWH))).read_bytes()
    (packed := tmp_path / "a.gz").write_bytes(gzip.compress(content))
    with zipfile.ZipFile(zipped := tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("data/power.csv", "data/gas.csv", "terms.pdf", "__MACOSX/._power.csv"):
            archive.writestr(name, content if name == "data/power.csv" else "")
    check(read_power(packed), KWH)
    check(read_power(zipped, member="power.csv"), KWH)
    with pytest.raises(SmarthomeError, match=r"holds 2 files .* member"):
        read_power(zipped)
    monkeypatch.setattr(unpacking, "MOST_FILE_BYTES", len(content) - 1)
    for path in (packed, zipped):
        with pytest.raises(SmarthomeError, match="once unpacked"):
            read_power(path, member="power.csv")
    packed.write_bytes(packed.read_bytes()[:-30])
    with pytest.raises(SmarthomeError, match="archive that can be read"):
        read_power(packed)


RECORDS = [{"date": str(t), "value": v} for t, v in zip(times(3), [None, 500, 250], strict=True)]


@pytest.mark.parametrize(
    ("content", "where"),
    [
        ({"energy": {"timeUnit": "HOUR", "unit": "Wh", "values": RECORDS}}, None),
        ({"unit": "Wh", "values": [list(record.values()) for record in RECORDS]}, None),
        ({"data": {"homes": [{"use": {"unit": "Wh", "nodes": RECORDS}}]}}, None),
        ([{"at": r["date"], "use": {"Wh": r["value"]}} for r in RECORDS], None),
        (
            {
                "unit": "Wh",
                "meters": [
                    {"type": "FeedIn", "values": [{**r, "value": 1} for r in RECORDS]},
                    {"type": "Production", "values": RECORDS},
                ],
            },
            "list=Production",
        ),
    ],
)
def test_json_at_any_depth(write, content, where):
    path, options = write(json.dumps(content)), {"timezone": "UTC", "where": where}
    check(read_power(path, **options), [0.5, 0.25], start=DAY + pd.Timedelta("1h"))
    check(read_power(path, **options, missing_is_zero=True), [0, 0.5, 0.25])


def test_tables_under_one_another(write):
    blocks = [["Readings", "time (UTC),kWh", *rows(times(8), kwh), ""] for kwh in ([1] * 8, KWH)]
    path = write(*blocks[0], *blocks[1])
    with pytest.raises(SmarthomeError, match=r"2 tables under one another.*where='block=1'"):
        read_power(path)
    check(read_power(path, where="block=2"), KWH[:8])
    with pytest.raises(SmarthomeError, match="2 tables under one another"):
        read_power(write(*blocks[0], "Generated", *blocks[1][1:]))
    with pytest.raises(SmarthomeError, match=r"line 12: .* another header"):
        read_power(write(*blocks[0], "time (UTC),Wh", *rows(times(8, first=8), KWH)))


@pytest.mark.parametrize("spelling", ["%y%m%d %H%M", "%y-%m-%d %H:%M", "day %j of %Y at %H"])
def test_time_format_is_the_way_through(write, spelling):
    path = write("when,kW", *rows(times(48).strftime(spelling), KWH))
    with pytest.raises(SmarthomeError, match="time_format"):
        read_power(path, timezone="UTC")
    check(read_power(path, timezone="UTC", time_format=spelling), KWH)
