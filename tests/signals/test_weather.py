"""Weather files of the usual publishers, and sunshine that peaks at solar noon."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from smarthome.errors import SmarthomeError
from smarthome.signals.load import load_weather
from smarthome.signals.readers import read_weather
from smarthome.signals.solar_noon import minutes_after_solar_noon, solar_noon_warning
from smarthome.signals.sources import WeatherFile

YEAR = pd.date_range("2001", periods=8760, freq="h")
DAYS = pd.date_range("2021-06-12", periods=72, freq="h")  # the equation of time is about 0


def utc(text):
    return pd.Timestamp(text, tz="UTC")


def sun_w(hour):
    """Of the hour that starts then, on a day that is centred on 12:00."""
    return max(0, 600 - 100 * abs(hour + 0.5 - 12))


def year_of(time):
    return 1996 if time.month == 2 else 1980 + time.month


def weather(path, **options):
    return load_weather(WeatherFile(path=path, **options), None).values()


def test_tmy3(write):
    lines = [f"{t:%m/%d}/{year_of(t)},{t.hour + 1:02}:00,{sun_w(t.hour)},1,{t.day},0" for t in YEAR]
    header = "Date (MM/DD/YYYY),Time (HH:MM),GHI (W/m^2),GHI source,Dry-bulb (C),Dew-point (C)"
    outdoor, sun = weather(write('723170,"A TOWN",NC,-5.0,36.100,-75.000,273', header, *lines))
    assert (outdoor.typical_year, outdoor.place) == (True, (36.1, -75))
    assert list(outdoor.values.index) == list(YEAR.tz_localize("-05:00"))
    assert list(outdoor.values) == list(YEAR.day)
    assert minutes_after_solar_noon(sun, -75) == pytest.approx(0, abs=1)


@pytest.mark.parametrize("minute", [0, 30])
def test_nsrdb(write, minute):
    path = write(
        "Source,Latitude,Longitude,Time Zone,Local Time Zone,GHI Units,Temperature Units",
        "NSRDB,39.7,-105,-7,-7,w/m2,c",
        "Year,Month,Day,Hour,Minute,DNI,GHI,Clearsky GHI,Dew Point,Temperature",
        *(f"{t:%Y,%m,%d,%H},{minute},7,{sun_w(t.hour)},9,1,{t.hour}" for t in DAYS),
    )
    outdoor, sun = weather(path)
    assert (outdoor.start, outdoor.place) == (utc("2021-06-12 07:00"), (39.7, -105))
    assert (outdoor.values.mean(), sun.values.mean()) == pytest.approx((11.5, 0.15))
    chosen = read_weather(path, sun_column="DNI", sun_unit="W/m2")
    assert chosen.sun_kw_per_m2.mean() == pytest.approx(0.007)
    assert list(read_weather(path, sun_column=False)) == ["outdoor_c"]


def test_pvgis(write):
    path = write(
        "Latitude (decimal degrees): 51.500",
        "Longitude (decimal degrees): -0.100",
        "month,year",
        *(f"{month},{1980 + month}" for month in range(1, 13)),
        "time(UTC),T2m,RH,G(h),Gb(n),Gd(h)",
        *(f"{year_of(t)}{t:%m%d:%H%M},{t.day},50,{sun_w(t.hour)},1,2" for t in YEAR),
        "",
        "T2m: 2-m air temperature (degree Celsius)",
        "G(h): Global irradiance on the horizontal plane (W/m2)",
        "Gb(n): Beam/direct irradiance on a plane always normal to sun rays (W/m2)",
        "Gd(h): Diffuse irradiance on the horizontal plane (W/m2)",
        "",
        "PVGIS (c) European Union, 2001-2024",
    )
    outdoor, sun = weather(path)
    assert (outdoor.typical_year, outdoor.place) == (True, (51.5, -0.1))
    assert list(sun.on_grid(utc("2024-03-01 10:00"), 60, 3)[0]) == pytest.approx([0.45, 0.55, 0.55])


@pytest.mark.parametrize("form", ["csv", "json"])
@pytest.mark.parametrize(("name", "late"), [("shortwave_radiation", 0), ("ghi", 60)])
def test_open_meteos_radiation_is_the_mean_of_the_hour_before(write, form, name, late):
    columns = {
        "time": list(DAYS.strftime("%Y-%m-%dT%H:%M")),
        "temperature_2m": list(map(float, DAYS.hour)),
        name: [sun_w(hour - 1) for hour in DAYS.hour],
    }
    site = {"latitude": 52.5, "longitude": 15.0, "utc_offset_seconds": 3600}
    units = {"time": "iso8601", "temperature_2m": "°C", name: "W/m²"}
    lines = [json.dumps({**site, "hourly_units": units, "hourly": columns})]
    if form == "csv":
        lines = [",".join(site), "52.5,15.0,3600", "", f"time,temperature_2m (°C),{name} (W/m²)"]
        lines += [",".join(map(str, row)) for row in zip(*columns.values(), strict=True)]
    outdoor, sun = weather(write(*lines))
    assert (outdoor.start, sun.place) == (utc("2021-06-11 23:00"), (52.5, 15))
    assert minutes_after_solar_noon(sun, 15) == pytest.approx(late, abs=2)


@pytest.mark.parametrize(
    ("unit", "cell"),
    [("W/m²", 400), ("Wh/m²", 100), ("kWh/m2", 0.1), ("J/cm2", 36), ("MJ/m^2", 0.36)],
)
def test_sunshine_may_be_the_energy_of_each_interval(write, unit, cell):
    lines = [f"2024-06-01 12:{minute:02}Z,20,{cell}" for minute in (0, 15, 30)]
    sun = read_weather(write(f"time,°C,GHI ({unit})", *lines)).sun_kw_per_m2
    assert list(sun) == pytest.approx([0.4] * 3)


def epw(write, times, cells="10.0,0,0,0,0,0,0,100", an_hour=1):
    head = ["LOCATION,Town,,,,,42,-88,-6.0,200", *["COMMENTS"] * 6, f"DATA PERIODS,1,{an_hour}"]
    lines = [f"{t:%Y,%m,%d},{t.hour + 1},{t.minute + 60 // an_hour},?," for t in times]
    return write(*head, lines[0] + cells, *(f"{line}10.0,0,0,0,0,0,0,100" for line in lines[1:]))


def test_epw_markers_are_missing_values_however_they_are_written(write):
    for signal in weather(epw(write, DAYS, "99.90,0,0,0,0,0,0,9999.00")):
        assert (len(signal.values), signal.place) == (71, (42, -88))
        assert signal.details()["gaps"].startswith("1 ")


def test_an_epw_of_an_actual_year_keeps_its_dates(write):
    path = epw(write, pd.date_range("2019-07-01", "2020-06-30 23:00", freq="h"))
    outdoor, _ = weather(path)
    assert not outdoor.typical_year
    assert (outdoor.start, outdoor.end) == (utc("2019-07-01 06:00"), utc("2020-07-01 06:00"))
    outdoor, _ = weather(path, typical_year=True)
    assert list(outdoor.on_grid(utc("2031-12-31"), 1440, 2)[0]) == pytest.approx([10, 10])


def test_an_epw_with_several_records_an_hour(write):
    times = pd.date_range("2020", periods=8, freq="15min")
    outdoor, _ = weather(epw(write, times, an_hour=4))
    assert list(outdoor.values.index) == list(times.tz_localize("-06:00"))


@pytest.mark.parametrize(
    ("offset", "late_h", "options", "advice"),
    [
        ("", 0, {"timezone": "-07:00"}, []),
        ("", 1, {"timezone": "-07:00"}, ["sun_stamps=end", "timezone=-06:00"]),
        ("", 0, {"timezone": "America/Denver"}, ["timezone=-07:00"]),
        ("", 0, {"timezone": "-07:00", "stamps": "end"}, ["sun_stamps=start", "timezone=-08:00"]),
        ("", 0, {"timezone": "UTC"}, ["timezone=-07:00"]),
        ("Z", 0, {}, ["shift_minutes=420"]),
    ],
)
def test_sunshine_away_from_solar_noon_is_reported_with_options_that_mend_it(
    write, offset, late_h, options, advice
):
    path = write("time,°C,GHI", *(f"{t}{offset},20,{sun_w(t.hour - late_h)}" for t in DAYS))

    def warning(**more):
        _, sun = weather(path, **options | more)
        return solar_noon_warning(sun, -105, "-07:00", "weather", "sun_stamps")

    assert re.findall(r"weather\.(\S+)", warning() or "") == advice
    for name, value in (option.split("=") for option in advice):
        assert warning(**{name: float(value) if name == "shift_minutes" else value}) is None


def test_part_days_do_not_move_the_centre(write):
    path = write("time,°C,GHI", *(f"{t}Z,20,{sun_w(t.hour)}" for t in DAYS[13:]))
    assert minutes_after_solar_noon([*weather(path)][1], 0) == pytest.approx(0, abs=2)


def test_doubtful_sunshine_is_asked_about(write):
    lines = [f"{t}Z,20,{sun_w(t.hour) / 1000},1" for t in DAYS]
    with pytest.raises(SmarthomeError, match="Set sun_column"):
        read_weather(write("time,°C,GHI 1 (W/m2),GHI 2 (W/m2)", *lines))
    with pytest.raises(SmarthomeError, match="Set sun_unit"):
        read_weather(path := write("time,°C,GHI,wind", *lines))
    assert np.mean(read_weather(path, sun_unit="kW/m2").sun_kw_per_m2) == pytest.approx(0.15)
