"""Tables are found, and their values read, in files as people have them."""

import hashlib
import json
from datetime import date, datetime, time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from smarthome.errors import SmarthomeError
from smarthome.signals.load import load_column, load_power, load_prices, load_weather
from smarthome.signals.readers import read_prices, read_weather
from smarthome.signals.reading import unpacking
from smarthome.signals.sources import FileSource, PriceFile

T0, T1, T2 = (f"2024-01-01T0{hour}:00Z" for hour in range(3))
HEADER, FIRST, SECOND = "time,price (EUR/MWh)", f"{T0},1234.5", f"{T1},-20"
LONG = ["time,Hub,id,EUR/MWh", f"{T0},East,7,10", f"{T0},West,8,20", f"{T1},West,8,30"]


def utc(text):
    return pd.Timestamp(text, tz="UTC")


@pytest.mark.parametrize(
    "lines",
    [
        [HEADER, FIRST, SECOND],
        [HEADER, SECOND, FIRST],
        [HEADER.upper(), FIRST, SECOND, SECOND],
        [HEADER, FIRST, HEADER, SECOND],
        [HEADER + ",", FIRST + ",", SECOND + ",,"],
        [HEADER, "", FIRST, ",", SECOND, f"{T2},n/e", "Total,1214.5", "Source: the market"],
        ["# exported 2024-02-01, by us", HEADER, FIRST, "# a note, 3", SECOND],
        ["Prices in EUR/MWh,", "Created,2024-02-01", "", "time,price", FIRST, SECOND],
        ["Account,Name", "time,price", ",EUR/MWh", FIRST, SECOND],
        ['time,"Price', '(EUR/MWh)"', FIRST, SECOND],
        [",price_eur_per_mwh", FIRST, SECOND],
        ["sep=;", "Zeit;Preis €/MWh", f"{T0};1.234,5", f"{T1};-20,00"],
        ["time\tEUR/MWh", f"{T0}\t1 234,5", f"{T1}\t−20"],
        ["time | EUR/MWh", f"{T0} | 1234.5", f"{T1} | (20)"],
        ["time EUR/MWh", f"{T0} 1.2345e3", f"{T1}   -20"],
        [HEADER, f'{T0},"1,234.50"', f"{T1},-20"],
        [HEADER, f'{T0},"1234,5"', f"{T1},-20"],
        ["time,price", f"{T0},1234.5 €/MWh", f"{T1},-20 €/MWh"],
        ["time,price,currency,unit", f"{FIRST},EUR,MWH", f"{SECOND},EUR,MWH"],
        ["time,area,$/MWHr", f"{T0},BZN|FR,1234.5", f"{T1},BZN|FR,-20"],
        ["Kind,Date,EUR/MWh", "H,Date,Number", f"D,{FIRST}", f"D,{SECOND}", "T,2 lines"],
        ["time,volume (MWh),price (EUR/MWh)", f"{T0},7,1234.5", f"{T1},8,-20"],
        [json.dumps({"data": [{"time": T0, "EUR/MWh": 1234.5}, {"time": T1, "EUR/MWh": -20}]})],
    ],
)
def test_layouts(write, lines):
    prices = read_prices(write(*lines), check_range=False)
    assert list(prices.index) == [pd.Timestamp(T0), pd.Timestamp(T1)]
    assert list(prices) == pytest.approx([123.45, -2])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(write, encoding, newline):
    lines = ["Börse", "Zeit;Tromsø [€/MWh];Köln [€/MWh]", f"{T0};1,5;25,5", f"{T1};2;30"]
    path = write(*lines, encoding=encoding, newline=newline)
    assert list(read_prices(path, column="KÖLN")) == pytest.approx([2.55, 3])


def test_a_table_without_a_header(write):
    assert list(read_prices(write(f"{T0},1,2", f"{T1},3,4"), column="3", unit="c/kWh")) == [2, 4]


@pytest.mark.parametrize("where", ["hub=west", {"Hub": "West"}, {"id": 8}, "id == 8"])
def test_where_picks_one_series_from_a_long_table(write, where):
    assert list(read_prices(write(*LONG), where=where)) == [2, 3]


@pytest.mark.parametrize(("decimal", "cents"), [("comma", 0.1234), ("point", 123.4)])
def test_decimal_settles_a_doubtful_comma(write, decimal, cents):
    assert read_prices(write(HEADER, f'{T0},"1,234"'), decimal=decimal).item() == pytest.approx(
        cents
    )


@pytest.mark.parametrize(
    ("unit", "written"),
    [("cents/kWh", 25), ("p/kWh", 25), ("USD/kWh", 0.25), ("$/MWh", 250), ("öre per kWh", 25)],
)
def test_price_units(write, unit, written):
    assert read_prices(write("time,price", f"{T0},{written}"), unit=unit).item() == 25


@pytest.mark.parametrize(
    ("name", "cell"),
    [("outdoor_c", 10), ("Temp (°F)", 50), ("t_degF", 50), ("air [K]", 283.15), ("x", "50 °F")],
)
def test_temperature_units(write, name, cell):
    assert read_weather(write(f"time,{name}", f"{T0},{cell}")).outdoor_c.item() == pytest.approx(10)


@pytest.mark.parametrize(
    ("name", "cell"), [("load_kw", 2), ("Power (W)", 2000), ("Use (kWh)", 0.5), ("Wh", 500)]
)
def test_power_units(write, name, cell):
    path = write(f"time,{name}", f"{T0},{cell}", f"2024-01-01T00:15Z,{cell}")
    assert list(load_power(FileSource(path=path), "UTC").values) == pytest.approx([2, 2])


def test_day_ahead_prices_keep_their_own_gaps(write):
    path = write("time,rtp_cents_per_kwh,dap_cents_per_kwh", f"{T0},,2", f"{T1},3,4")
    signals = load_prices(PriceFile(path=path, day_ahead_column="dap_cents_per_kwh"), "UTC")
    assert {key: list(s.values) for key, s in signals.items()} == {
        "price": [3],
        "day_ahead": [2, 4],
    }
    assert signals["price"].sha256 == hashlib.sha256(Path(path).read_bytes()).hexdigest()


def test_export_prices_are_a_series_of_their_own(write):
    path = write("time,Import (p/kWh),Export (p/kWh)", f"{T0},20,9", f"{T1},30,8")
    signals = load_prices(PriceFile(path=path, export_column="export"), "UTC")
    assert {key: list(s.values) for key, s in signals.items()} == {
        "price": [20, 30],
        "export_price": [9, 8],
    }


def test_any_column_is_read_as_a_chosen_quantity(write):
    path = write("time,Ph,indoor (°F)", f"{T0},450,68", f"{T1},0,50")
    heating = load_column(FileSource(path=path, column="Ph", unit="kW"), "building_power", None)
    indoors = load_column(FileSource(path=path, column="indoor"), "temperature", None)
    assert [*heating.values, *indoors.values] == pytest.approx([450, 0, 20, 10])


def test_workbooks(tmp_path):
    book, path = Workbook(), tmp_path / "prices.xlsx"
    book.active.append(["Read me first"])
    stamps, parts = book.create_sheet("Stamps"), book.create_sheet("Parts")
    for row in (["Prices in EUR/MWh"], [], ["Time", "Price"]):
        stamps.append(row)
    parts.append(["Date", "Time", "EUR/MWh"])
    for hour, price in enumerate([10, 20.5]):
        stamps.append([datetime(2024, 1, 1, hour), price])
        parts.append([date(2024, 1, 1), time(hour), price])
    book.save(path)
    for sheet in ("Stamps", "Parts"):
        prices = read_prices(path, timezone="UTC", sheet=sheet)
        assert prices.to_dict() == pytest.approx({pd.Timestamp(T0): 1, pd.Timestamp(T1): 2.05})
    with pytest.raises(SmarthomeError, match="Set sheet to one of: Stamps, Parts"):
        read_prices(path, timezone="UTC")


HISTORY = [
    "entity_id,state,last_changed",
    "sensor.price,10,2024-01-01T00:00:00.000Z",
    "sensor.price,20,2024-01-01T00:15:00.120Z",
    "sensor.price,unavailable,2024-01-01T04:00:00.000Z",
    "sensor.price,30,2024-01-01T06:00:00.000Z",
    "sensor.price,unknown,2024-01-01T07:00:00.000Z",
    "switch.heater,on,2024-01-01T00:03:00.000Z",
]


def test_home_assistant_states_hold_until_they_change(write):
    source = PriceFile(path=write(*HISTORY), unit="c/kWh", where="entity_id=sensor.price")
    means, _ = load_prices(source, "Asia/Tokyo")["price"].on_grid(utc("2024"), 60, 8)
    np.testing.assert_allclose(means, [17.5, 20, 20, 20, np.nan, np.nan, 30, np.nan])


@pytest.fixture
def epw(write):
    """A typical year in which the temperature is the month + day / 100, and the sun the hour."""
    rows = [
        f"{1980 + t.month % 5},{t.month},{t.day},{t.hour + 1},60,?,"
        f"{99.9 if t.day_of_year == 100 else t.month + t.day / 100},0,0,0,0,0,0,{t.hour + 1},0"
        for t in pd.date_range("2001", periods=8760, freq="h")
    ]
    head = ["LOCATION,Town,,,,,42,-88,-6.0,200", "DESIGN CONDITIONS,0", *["COMMENTS"] * 5]
    return write(*head, "DATA PERIODS,1,1,Data,Sunday,1/1,12/31", *rows, name="town.epw")


def test_epw_hours_end_at_their_label_on_standard_time(epw):
    weather = read_weather(epw, stamps="end")
    assert len(weather) == 8760 - 24
    assert list(weather.loc[utc("2001-07-04 06:00")]) == pytest.approx([7.04, 0.001])
    assert list(weather.loc[utc("2002-01-01 05:00")]) == pytest.approx([12.31, 0.024])


def test_a_typical_year_answers_for_any_year_by_calendar_day(epw):
    signal = load_weather(FileSource(path=epw), "Asia/Tokyo")["outdoor_c"]
    assert (signal.typical_year, signal.timezone) == (True, "-06:00")
    for first_day, expected in {
        "2024-02-28": [2.28, 2.28, 3.01],
        "2022-12-31": [12.31, 1.01, 1.02],
        "2030-04-09": [4.09, np.nan, 4.11],
    }.items():
        np.testing.assert_allclose(signal.on_grid(utc(f"{first_day} 06:00"), 1440, 3)[0], expected)


def test_a_typical_year_is_recognised_in_a_table(write):
    times = pd.date_range("2001", periods=8760, freq="h")
    path = write(
        "time,outdoor_c", *(f"{2010 + t.month % 3}-{t:%m-%d %H:%M},{t.day}" for t in times)
    )
    signal = load_weather(FileSource(path=path, timezone="+01:00"), "UTC")["outdoor_c"]
    assert list(signal.on_grid(utc("2022-12-30 23:00"), 1440, 2)[0]) == pytest.approx([31, 1])


def test_a_damaged_epw_line_is_named(epw):
    path = Path(epw)
    path.write_text(path.read_text().replace("1981,1,1,2,60,", "1981,1,x,2,60,"))
    with pytest.raises(SmarthomeError, match=r"town\.epw: line 10: cannot read '1981,1,x"):
        read_weather(path)


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (["A title", HEADER, FIRST, "", f"{T1},abc"], {}, r"data\.csv: line 5: 'abc' in 'price"),
        ([HEADER, FIRST, "lost its place", SECOND], {}, "line 3: 'lost its place'"),
        ([HEADER, "lost,place", FIRST, SECOND], {}, "line 2: 'lost'"),
        ([HEADER, FIRST, SECOND, "2024-01-0"], {}, "line 4: '2024-01-0'"),
        ([HEADER, FIRST, f"{T1},inf"], {}, "line 3: 'inf'"),
        ([HEADER, FIRST, f"{T1},20,5", f"{T2},3"], {}, "line 3: .*20,5' has more cells"),
        ([HEADER, *[FIRST] * 300, f"{T1},20,5"], {}, "line 302: .* has more cells"),
        ([HEADER, FIRST, f'{T1},"20'], {}, "line 3: .* quote"),
        ([HEADER, f'{T0},"1,234"'], {}, "Set decimal"),
        (["time,price", FIRST], {}, "Set unit"),
        (["time,price", FIRST], {"unit": "kWh"}, "unit=kWh is not a unit of price"),
        (["time,a,b", f"{T0},1,2"], {}, "Set column to one of: 'a', 'b'"),
        (["time,SE1,SE2", f"{T0},1,2"], {"column": "SE22"}, "Did you mean 'SE2'"),
        (["time,a b,a c", f"{T0},1,2"], {"column": "a"}, "fits several columns"),
        (LONG, {}, "Set where .*Hub=East"),
        (LONG, {"where": "Hub=Wets"}, "Did you mean 'West'"),
        (LONG, {"where": "Hub"}, "column=value"),
        (HISTORY, {}, "Set where .*entity_id"),
        (["time,USD/kWh", f"{T0},3.2"], {}, "line 2: '3.2' .* probably in cents/kWh"),
        (["time,cents/kWh", f"{T0},0.12"], {}, "probably dollars or euros"),
        ([HEADER, FIRST, SECOND, f"{T2},-99999"], {}, "line 4: .* missing value"),
        ([HEADER, f"{T0},-"], {}, "has no values"),
        ([HEADER], {}, "no rows"),
        ([], {}, "no rows"),
        (["\x89PNG\0\0\1"], {}, "not a CSV"),
        (["PK\x03\x04 broken"], {}, "not a workbook"),
        (['[{"millisUTC": "17'], {}, "not valid JSON"),
        (["[[Date.UTC(2026,7,1,0,0,0), 2.8], [Date.UTC(20"], {}, "cut short"),
        ([HEADER, FIRST], {"stamps": "middle"}, "stamps='middle'"),
        ([HEADER, FIRST], {"units": "c/kWh"}, "Did you mean 'unit'"),
    ],
)
def test_bad_prices_are_refused_in_one_line(write, lines, options, message):
    with pytest.raises(SmarthomeError, match=message) as refusal:
        read_prices(write(*lines), **options)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize(
    ("cells", "cause"), [((55, 75), "°F"), ((283, 290), "kelvin"), ((5, 6, -999), "missing value")]
)
def test_implausible_temperatures_are_refused(write, cells, cause):
    rows = [f"{stamp},{cell}" for stamp, cell in zip((T0, T1, T2), cells, strict=False)]
    with pytest.raises(SmarthomeError, match=cause):
        read_weather(write("time,outdoor_c", *rows))


def test_implausible_power_is_refused(write):
    path = write("time,load", *(f"2024-01-01 {hour:02}:00,{900 + hour}" for hour in range(24)))
    with pytest.raises(SmarthomeError, match="probably W"):
        load_power(FileSource(path=path, unit="kW"), "UTC")


def test_missing_and_oversized_files(write, monkeypatch):
    path = write(HEADER, FIRST)
    with pytest.raises(SmarthomeError, match=r"no such file\. Did you mean 'data\.csv'"):
        read_prices(path.replace("data.csv", "date.csv"))
    monkeypatch.setattr(unpacking, "MOST_FILE_BYTES", 10)
    with pytest.raises(SmarthomeError, match="the limit is"):
        read_prices(path)
