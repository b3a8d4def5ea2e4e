import numpy as np
import pandas as pd
import pytest

from smarthome.evaluation.statistics import regret, summarise
from smarthome.reporting.labels import label


def test_the_interval_is_over_seeds_when_there_are_several():
    table = pd.DataFrame({"seed": [0, 0, 1, 1, 2, 2], "return": [0.0, 2, 1, 3, 2, 4]})
    scores = summarise(table)
    half_width = 4.302653 / np.sqrt(
        3
    )  # Student's t for 2 degrees of freedom; the means are 1, 2, 3
    assert scores["return_ci95"] == pytest.approx([2 - half_width, 2 + half_width])
    assert (scores["return_ci95_over"], scores["episodes"]) == ("seeds", 2)
    assert summarise(table[:2])["return_ci95"] == pytest.approx([1 - 12.706205, 1 + 12.706205])
    assert summarise(table[:2])["return_ci95_over"] == "episodes"


def test_regret_uses_only_the_episodes_that_have_an_optimum():
    found = regret([-110, -330, -9999], [-100, -300, np.nan])
    assert found == {"optimal_return": -200, "regret": 20, "regret_pct": 10}


def test_regret_has_no_percentage_when_the_optimum_is_near_zero():
    assert regret([40, -60], [50, -50.1]) == pytest.approx(
        {"optimal_return": -0.05, "regret": 9.95, "regret_pct": None}
    )


def test_labels_carry_units():
    assert label("heater.indoor_c") == "heater: indoor temperature (°C)"
    assert label("price_cents_per_kwh") == "Price (cents/kWh)"
    assert label("ev.kw") == "ev: power (kW)"
