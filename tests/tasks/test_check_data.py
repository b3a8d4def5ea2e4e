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
