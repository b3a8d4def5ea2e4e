"""Rows land at the right UTC times, however the times are written."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smarthome.errors import SmarthomeError
from smarthome.signals.load import load_prices
from smarthome.signals.readers import read_prices
from smarthome.signals.sources import PriceFile

CHICAGO = "America/Chicago"


def hours_from(start, count, step="h"):
    return list(pd.date_range(start, periods=count, freq=step, tz="UTC"))


def priced(stamps):
    return [f"{stamp},{n + 1}" for n, stamp in enumerate(stamps)]


def price_signal(path, home="UTC", **options):
    return load_prices(PriceFile(path=path, **options), home)["price"]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M:%S.000",
        "%Y/%m/%d %H:%M:%S",
        "%d.%m.%Y %H:%M",
        "%d.%m.%y %H.%M",
        "%d/%m/%Y %H:%M",
        "%d-%m-%Y %Hh%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%m/%d/%y %I%p",
        "%d-%b-%Y %H:%M",
        "%d%b%Y:%H:%M:%S",
        '"%B %d, %Y %I:%M %p"',
        '"%a, %d %b %Y %H:%M:%S"',
        "%d. Mär %Y %H:%M Uhr",
        "%H:%M %d/%m/%Y",
        "%Y%m%d%H%M",
        "%Y%m%d%H",
        "%Y%m%d:%H%M",
        "%Y%m%dT%H%M%S",
        "%Y年%m月%d日 %H:%M",
    ],
)
def test_date_spellings(write, spelling):
    local = pd.date_range("2024-03-12", periods=48, freq="h")
    path = write("time,cents/kWh", *priced(time.strftime(spelling) for time in local))
    prices = read_prices(path, timezone="Europe/Berlin")
    assert list(prices.index) == hours_from("2024-03-11 23:00", 48)
    assert list(prices) == list(range(1, 49))


@pytest.mark.parametrize(
    "stamps",
    [
        ["2024-01-01T00:00Z", "2024-01-01T01:00Z"],
        ["2023-12-31T19:00-05:00", "2023-12-31T20:00-05:00"],
        ["2024-01-01 05:30:00 +0530", "2024-01-01 02:00:00 +0100"],
        ["12/31/2023 18:00 CST", "12/31/2023 20:00 CDT"],
        ["2024-01-01 00:00:00 UTC", "2024-01-01 01:00:00 UTC"],
        ["2024-01-01T00:00Z/2024-01-01T01:00Z", "2024-01-01T01:00Z/2024-01-01T02:00Z"],
        ["1704067200", "1704070800"],
        ["1704067200000", "1704070800000"],
    ],
)
def test_stamps_with_their_own_offset_ignore_the_option(write, stamps):
    path = write("time,cents/kWh", *priced(stamps))
    assert list(read_prices(path).index) == hours_from("2024-01-01", 2)
    assert list(read_prices(path, timezone="Asia/Tokyo").index) == hours_from("2024-01-01", 2)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Date,Hour", lambda h: f"2024-01-15,{h + 1}"),
        ("Date,Hour", lambda h: f"2024-01-15,{h}.0"),
        ("Date,HE", lambda h: f"20240115,HE{h + 1:02}"),
        ("Date,Time", lambda h: f"15/01/2024,{h}:00"),
        ("Date,Time", lambda h: f"15/01/2024,{h + 1:02}:00"),
        ("Date,Time", lambda h: f"15/01/2024,{h * 100}"),
        ("Date,Hours", lambda h: f"15-01-2024,{h:02}\xa0-\xa0{(h + 1) % 24:02}"),
        ("Date,Slot", lambda h: f"2024-01-15,{h:02}:00-{h + 1:02}:00"),
        ("Date,Start time,End time", lambda h: f"2024-01-15,{h:02}:00,{h:02}:59"),
        ("Year,Month,Day,Hour,Minute", lambda h: f"2024,1,15,{h},0"),
        ("MTU", lambda h: f"2024-01-15 {h:02}:00-{h + 1:02}:00"),
        ("Interval ending", lambda h: f"2024-01-15 {h + 1:02}:00"),
        ("valid_to,valid_from", lambda h: f"2024-01-15 {h + 1:02}:00,2024-01-15 {h:02}:00"),
        ("Od,Do", lambda h: f"2024-01-15 {h:02}:00,2024-01-15 {h + 1:02}:00"),
        ("Updated,Time", lambda h: f"2024-02-01 {h:02}:07,2024-01-15 {h:02}:00"),
        ("Date,Time", lambda h: f"2024-01-15,2024-01-15 {h:02}:00"),
        ("Date", lambda h: f"{45306 + h / 24:.5f}"),
    ],
)
def test_ways_to_write_the_hours_of_a_day(write, header, row):
    path = write(f"{header},cents/kWh", *priced(map(row, range(24))))
    signal = price_signal(path)
    assert list(signal.values.index) == hours_from("2024-01-15", 24)
    assert signal.end == pd.Timestamp("2024-01-16", tz="UTC")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Settlement date,Settlement period", lambda n: f"2024-01-15,{n + 1}"),
        ("Date,Hour,Interval", lambda n: f"2024-01-15,{n // 2 + 1},{n % 2 + 1}"),
    ],
)
def test_numbered_half_hours(write, header, row):
    path = write(f"{header},p/kWh", *priced(map(row, range(48))))
    assert list(price_signal(path).values.index) == hours_from("2024-01-15", 48, "30min")


@pytest.mark.parametrize(
    ("day", "hours", "first"),
    [
        ("2023-03-12", [1, 2, *range(4, 25)], "06:00"),
        ("2023-03-12", range(1, 24), "06:00"),
        ("2023-11-05", [1, 2, 2, *range(3, 25)], "05:00"),
        ("2023-11-05", [1, 2, "2X", *range(3, 25)], "05:00"),
        ("2023-11-05", range(1, 26), "05:00"),
    ],
)
def test_numbered_hours_when_the_clock_changes(write, day, hours, first):
    after = pd.Timestamp(day) + pd.Timedelta(days=1)
    stamps = [f"{day},{h}" for h in hours] + [f"{after:%F},{h}" for h in range(1, 25)]
    prices = read_prices(write("Date,Hour,cents/kWh", *priced(stamps)), timezone=CHICAGO)
    assert list(prices.index) == hours_from(f"{day} {first}", len(stamps))
    assert prices.is_monotonic_increasing


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(
    change=st.sampled_from(
        [
            (CHICAGO, "2023-03-12"),
            (CHICAGO, "2023-11-05"),
            ("Europe/Berlin", "2024-10-27"),
            ("Europe/Dublin", "2024-10-27"),
            ("Australia/Sydney", "2024-04-07"),
            ("America/Santiago", "2024-04-07"),
        ]
    ),
    minutes=st.sampled_from([15, 30, 60]),
    newest_first=st.booleans(),
    stamps=st.sampled_from(["start", "end"]),
)
def test_local_times_come_back_as_utc(tmp_path_factory, change, minutes, newest_first, stamps):
    zone, day = change
    step = pd.Timedelta(minutes=minutes)
    starts = pd.date_range(day, periods=2880 // minutes, freq=step, tz="UTC") - pd.Timedelta("1D")
    labels = (starts + step * int(stamps == "end")).tz_convert(zone).strftime("%Y-%m-%d %H:%M")
    path = tmp_path_factory.mktemp("times") / "prices.csv"
    path.write_text("\n".join(["time,cents/kWh", *priced(labels)[:: -1 if newest_first else 1]]))
    prices = read_prices(path, timezone=zone, stamps=stamps)
    assert list(prices.index) == list(starts)
    assert prices.is_monotonic_increasing


def test_a_total_row_does_not_change_how_hours_are_read(write):
    rows = priced(f"2024-01-15,{hour}" for hour in range(1, 25))
    signal = price_signal(write("Date,Hour,cents/kWh", *rows, "Total,600,300"))
    assert list(signal.values.index) == hours_from("2024-01-15", 24)


def test_a_header_that_says_cet_follows_summer_time(write):
    path = write(
        '"MTU (CET)","Price [EUR/MWh]"',
        '"31.03.2019 01:00 - 31.03.2019 02:00","30"',
        '"31.03.2019 02:00 - 31.03.2019 03:00",""',
        '"31.03.2019 03:00 - 31.03.2019 04:00","50"',
    )
    assert read_prices(path).to_dict() == dict(
        zip(hours_from("2019-03-31", 2), [3, 5], strict=True)
    )


def test_the_utc_column_is_preferred_to_the_local_one(write):
    path = write("HourDK,HourUTC,SpotPrice_EUR_MWh", "2024-01-01 01:00,2024-01-01 00:00,50")
    assert read_prices(path, timezone="Europe/Copenhagen").index[0] == hours_from("2024", 1)[0]


@pytest.mark.parametrize(
    ("titles", "stated"),
    [
        (["utc_offset_seconds,timezone", "3600,Europe/Berlin", ""], "+01:00"),
        (["Time zone: Europe/Paris"], "Europe/Paris"),
        (["Timezone,UTC+1"], "+01:00"),
        (["Note: all times are in UTC+01:00"], "+01:00"),
    ],
)
def test_a_zone_above_the_header_beats_the_homes(write, titles, stated):
    signal = price_signal(write(*titles, "time,cents/kWh", "2024-01-01 01:00,5"), CHICAGO)
    assert (signal.start, signal.timezone) == (hours_from("2024", 1)[0], stated)


def test_a_column_of_zones(write):
    rows = ["11/05/2023 01:00,EST,2", "11/05/2023 01:00,EDT,1"]
    prices = read_prices(write("Time Stamp,Time Zone,cents/kWh", *rows), day_first=False)
    assert (list(prices), list(prices.index)) == ([1, 2], hours_from("2023-11-05 05:00", 2))


def test_a_column_that_names_the_zone_beats_the_homes(write):
    path = write("time,tz,cents/kWh", "2024-01-01 01:00,Europe/Paris,5")
    assert price_signal(path, CHICAGO).start == hours_from("2024", 1)[0]


def test_times_without_a_zone_are_on_the_homes_clock(write):
    signal = price_signal(write("time,cents/kWh", "2024-07-01 00:00,5"), CHICAGO)
    assert (signal.start, signal.timezone) == (hours_from("2024-07-01 05:00", 1)[0], None)


@pytest.mark.parametrize(("day_first", "day"), [(True, "2024-02-01"), (False, "2024-01-02")])
def test_day_first_settles_an_open_order(write, day_first, day):
    path = write("time,cents/kWh", "01/02/2024 00:00,5")
    assert price_signal(path, day_first=day_first).start == hours_from(day, 1)[0]


def test_a_step_that_changes_within_the_file_leaves_no_gaps(write):
    times = hours_from("2025-09-30", 24) + hours_from("2025-10-01", 96, "15min")
    details = price_signal(write("time,cents/kWh", *priced(times))).details()
    assert (details["step"], details["gaps"]) == ("15 to 60 min", "none")


def test_periods_of_different_lengths_last_until_their_ends(write):
    rows = ["2024-01-01 00:00,2024-01-01 05:00,8", "2024-01-01 05:00,2024-01-02 00:00,30"]
    signal = price_signal(write("from,to,p/kWh", *rows))
    means, _ = signal.on_grid(signal.start, 1440, 1)
    assert means == pytest.approx([(5 * 8 + 19 * 30) / 24])


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (["time,c/kWh", "2024-01-01 00:00,5"], {"timezone": None}, "Set timezone"),
        (["time,c/kWh", "2024-01-01 00:00,5"], {"timezone": "Chicago"}, "'America/Chicago'"),
        (["time,c/kWh", "01/02/2024 00:00,5", "02/02/2024 00:00,5"], {}, "Set day_first"),
        (["time,c/kWh", "24-01-15 00:00,5", "25-01-16 00:00,5"], {}, "which part .* is the year"),
        (["Date,Hour,c/kWh", "2024-01-01,1,5", "2024-01-01,2,5"], {}, "Set stamps"),
        (["time,c/kWh", "2023-03-12 02:30,5"], {"timezone": CHICAGO}, "line 2: .* clock skips"),
        (["time,c/kWh", "2024-01-01 00:00,5", "2024-01-01 00:00,6"], {}, "line 3: .* of line 2"),
        (["time,c/kWh", "2024-02-28 00:00,5", "2024-02-30 00:00,6"], {}, "line 3: '2024-02-30"),
        (["time,c/kWh", "2024-02-28 00:00,5", "2024-02-28 25:00,6"], {}, "line 3: .*25:00"),
        (
            ["time,c/kWh", "soon,5", "2024-02-28 00:00,6", "2024-02-28 01:00,6"],
            {},
            "line 2: 'soon'",
        ),
        (["time,c/kWh", "2024-02-28 00:00,5", ",6"], {}, "line 3: .* not a valid time"),
        (["a,b,c/kWh", "2024-01-01 00:00,2024-03-01 00:00,5"], {}, "Set time_column"),
        (["Date,Time,c/kWh", "2024-01-01,00:00,5", "2024-01-01,,6"], {}, "line 3: .* valid time"),
        (["id,c/kWh", "1,5", "2,6"], {}, "no column of dates"),
    ],
)
def test_what_cannot_be_known_is_asked_for(write, lines, options, message):
    with pytest.raises(SmarthomeError, match=message):
        read_prices(write(*lines), **{"timezone": "UTC", **options})
