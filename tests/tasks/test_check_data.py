import numpy as np
import pandas as pd
import pytest

from smarthome import SmarthomeError


def test_it_shows_how_a_file_was_understood(tiny_run, price_file):
    results = tiny_run("task=check_data", "plots=true", *price_file(days=2, drop=[3, 4]))
    facts = results["series"]["price"]
    assert (facts["count"], facts["step"], facts["unit"]) == ("46", "60 min", "cents/kWh")
    assert facts["range"] == "2023-01-01 05:00 to 2023-01-03 05:00 UTC"
    assert (results.path / "plots" / "data.png").exists()
    assert "could not use this data" in (results.path / "run.log").read_text()


def test_it_needs_something_to_check(tiny_run):
    with pytest.raises(SmarthomeError, match="nothing to check"):
        tiny_run("task=check_data")


@pytest.fixture
def net_metered_home(tmp_path):
    """The load is 2 kW from 18:00 and else 1 kW. The meter's first day is blank."""
    times = pd.date_range("2021-06-10", periods=24 * 6, freq="h")
    solar_kw = (3 - abs(times.hour + 0.5 - 12)).to_numpy().clip(0)
    net_kw = np.where(times.day == 10, np.nan, 1 + (times.hour >= 18) - solar_kw)
    meter = {"time": times, "in (kWh)": net_kw.clip(0), "out (kWh)": (-net_kw).clip(0)}
    pd.DataFrame(meter).to_csv(tmp_path / "meter.csv", index=False)
    pd.DataFrame({"time": times, "kW": solar_kw}).to_csv(tmp_path / "solar.csv", index=False)
    (tmp_path / "home.yaml").write_text(
        """
        timezone: "+01:00"
        place: {latitude_deg: 50, longitude_deg: 15}
        appliances:
          house:
            kind: fixed_load
            file: {path: meter.csv, export_column: out, solar: {path: solar.csv}}
          panels: {kind: solar_panels, file: {path: solar.csv}}
          battery: {kind: battery, capacity_kwh: 5, start_kwh: 0, charge_kw: 3, discharge_kw: 3}
        """
    )
    return ["task=check_data", f"env={tmp_path / 'home.yaml'}", "prices=synthetic"]


def test_it_shows_the_average_day_of_a_load_behind_a_net_meter(tiny_run, net_metered_home):
    results = tiny_run(*net_metered_home)
    profile = pd.read_csv(results.path / "daily_profile.csv", index_col="hour")
    assert list(profile["house"]) == pytest.approx([1] * 72 + [2] * 24)
    assert results["warnings"] == []
    assert "1 days left out for longer gaps: 2021-06-10" in (results.path / "run.log").read_text()


def test_it_reports_solar_output_that_is_an_hour_late(tiny_run, net_metered_home):
    results = tiny_run(*net_metered_home, "env.appliances.panels.file.timezone=UTC")
    (warning,) = results["warnings"]
    assert "minutes after solar noon" in warning
    assert "env.appliances.panels.file.timezone=+01:00" in warning
    assert (results.path / "run.log").read_text().count("after solar noon") == 1
