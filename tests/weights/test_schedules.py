import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from smarthome import SmarthomeError
from smarthome.config.compose import configure
from smarthome.weights.base import Situation, from_matrix

PRICED = ("prices=hourly", f"prices.cents_per_kwh={[2] * 24}")


def weights(*overrides, hour=0, metered=False, away=False, price=None):
    config = configure(overrides)
    price = None if price is None else np.array([price])
    situation = Situation(hour, metered, np.array([away]), price, np.ones((1, 6)))
    return config.weights.schedule(config.home, 2.0)(situation).ravel()


@pytest.mark.parametrize(
    ("metered", "away", "heater", "ev"),
    [
        (False, False, [7, 2, 1], [7, 2, 1]),
        (False, True, [2, 2, 1], [7, 2, 1]),
        (True, False, [7, 2, 10], [7, 2, 10]),
        (True, True, [2, 2, 10], [7, 2, 10]),
    ],
)
def test_presence_contract(metered, away, heater, ev):
    expected = [*np.divide(heater, sum(heater)), *np.divide(ev, sum(ev))]
    assert weights(metered=metered, away=away) == pytest.approx(expected)


@pytest.mark.parametrize(("price", "energy"), [(2, 0.2), (7, 0.7), (-3, 0.0)])
def test_time_of_use_scales_the_energy_weight(price, energy):
    expected = np.array([0.7, energy, 0.1] * 2) / (0.8 + energy)
    assert weights("weights=time_of_use", *PRICED, price=price) == pytest.approx(expected)


def test_the_heater_saves_energy_from_ten_through_fifteen():
    comfort = [weights("env=heater", hour=hour)[0] for hour in range(24)]
    assert comfort == [0.9] * 10 + [0.2] * 6 + [0.9] * 8


def test_a_period_may_run_past_midnight():
    night = "weights.periods.night={start_hour:22,end_hour:6,objectives:{comfort:0.5}}"
    assert [weights("env=heater", night, hour=h)[0] for h in (21, 22, 5, 6)] == [0.9, 0.5, 0.5, 0.9]


def test_constant_weights_are_used_as_given():
    given_weights = weights("weights=constant", "weights.appliances.ev.energy=3")
    assert given_weights.tolist() == [1, 1, 1, 1, 3, 1]


RANDOM = configure(["weights=random"])


@given(st.lists(st.floats(0.001, 1), min_size=6, max_size=6))
def test_random_weights_keep_their_ratios_and_sum_to_one(tastes):
    schedule = RANDOM.weights.schedule(RANDOM.home, 1.0)
    drawn = schedule(Situation(0, False, None, None, np.array([tastes]))).reshape(2, 3)
    by_appliance = np.reshape(tastes, (2, 3))
    assert drawn == pytest.approx(by_appliance / by_appliance.sum(1, keepdims=True))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["weights.objectives.energy=-1"], "weights.objectives.energy=-1 is not valid"),
        (["weights.objectives.confort=1"], "confort is not an objective. Did you mean 'comfort'"),
        (["weights.appliances.car.energy=1"], "car.energy is not an objective"),
        (["weights.appliances.ev={comfort:0,energy:0,contract:0}"], "ev are all zero"),
        (["weights=time_of_use"], "needs prices"),
    ],
)
def test_bad_weights_are_refused_by_name(overrides, message):
    with pytest.raises(SmarthomeError, match=message):
        configure(overrides)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[1, 1], [1, 1], [1, 1]], r"shape \(3, 2\), but must have shape \(2, 3\)"),
        ([[1, 1, 1], [1, -1, 1]], "ev.energy must be finite and 0 or more"),
        ([[1, np.nan, 1], [1, 1, 1]], "heater.energy must be finite"),
        ([[0, 0, 0], [1, 1, 1]], "heater are all zero"),
        ([[1, 1, 1], [1]], "must be numbers"),
    ],
)
def test_a_bad_matrix_is_refused_by_name(matrix, message):
    with pytest.raises(SmarthomeError, match=message):
        from_matrix(matrix, RANDOM.home)
