"""Foresight, the training households, and weights fitted to choices."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smarthome.errors import SmarthomeError
from smarthome.homes.home import Channel
from smarthome.weights.base import Situation, checked
from smarthome.weights.choices_file import choices_table, read_choices
from smarthome.weights.fitting import Choices, fit_weights, simulated_choices
from smarthome.weights.foresight import Foresight
from smarthome.weights.variety import Households, WeightVariety

CHANNELS = [Channel("heater", "comfort"), Channel("heater", "energy")]
HEADER = "a.heater.comfort,a.heater.energy,b.heater.comfort,b.heater.energy,choice\n"
ROWS = "-1.5,-20,-8,-10.25,a\n-30,-5,-2,-9,b\n-1,-1,-2,0.5,same\n"


def test_foresight_sees_the_contract_and_the_departure_coming(world_of):
    problem = world_of().problem
    foresight = Foresight(problem.home, problem.observer.names, hours=[1, 2, 5])
    observation = np.zeros((1, 12))
    observation[0, -1] = 15
    now = Situation(15, False, np.array([False]), None, np.ones((1, 6)))
    heater = foresight(problem.schedule, now, observation).reshape(5, 6)[:, :3]
    usual, metered, away = [0.7, 0.2, 0.1], np.array([0.7, 0.2, 1]) / 1.9, [0.4, 0.4, 0.2]
    np.testing.assert_allclose(heater, [usual, usual, metered, usual, away])


def test_households_come_in_the_shares_asked_for(world_of):
    home, own = world_of().problem.home, np.arange(1.0, 7)
    variety = WeightVariety(own=0.2, scheduled=0.4)
    drawn = Households(variety, home, lambda _: own, 1.0).draw([np.random.default_rng(0)], 4000)
    at_home = Situation(12, False, np.zeros(4000, bool), None, np.ones(6))
    weights = checked(drawn(at_home), home)
    is_own = (weights == own).all(1)
    follows_presence = (drawn(at_home._replace(away=~at_home.away)) != weights).any(1)
    assert is_own.mean() == pytest.approx(0.2, abs=0.03)
    assert follows_presence.mean() == pytest.approx(0.4 / 2, abs=0.03)


@settings(max_examples=10)
@given(st.lists(st.floats(0.2, 5), min_size=2, max_size=5), st.floats(1e-3, 1e3))
def test_many_noisy_choices_reveal_the_weights_in_any_unit(hidden, unit):
    rng, hidden = np.random.default_rng(0), np.array(hidden)
    a, b = -unit * rng.exponential(size=(2, 5000, len(hidden))) / hidden
    fit = fit_weights(simulated_choices(a, b, hidden, 0.5, rng))
    np.testing.assert_allclose(fit.weights, hidden / np.exp(np.log(hidden).mean()), rtol=0.15)
    assert 0.7 < fit.agreement < 0.95


def test_an_objective_that_never_differs_is_left_uncertain():
    rng = np.random.default_rng(0)
    a, b = -rng.random((2, 200, 3)) * [1, 1, 0]
    fit = fit_weights(simulated_choices(a, b, np.array([1.0, 3.0, 1.0]), 0.3, rng))
    assert (fit.high / fit.low).argmax() == 2
    with pytest.raises(SmarthomeError, match="two days that differ"):
        fit_weights(Choices(a, a, np.ones(200)))


@pytest.mark.parametrize(
    "text",
    [
        HEADER + ROWS,
        HEADER.upper().replace(".", " ") + ROWS.upper(),
        HEADER.replace(",", ";") + ROWS.replace(",", ";").replace(".", ","),
        "Our answers\n\n" + HEADER + ROWS + "-1,-1,-1,-1,\n\n",
    ],
)
def test_a_file_is_read_as_people_save_it(tmp_path, text):
    (path := tmp_path / "choices.csv").write_text(text)
    choices, _ = read_choices(str(path), CHANNELS)
    assert choices.a.tolist() == [[-1.5, -20], [-30, -5], [-1, -1]]
    assert choices.b.tolist() == [[-8, -10.25], [-2, -9], [-2, 0.5]]
    assert choices.chose_a.tolist() == [1, 0, 0.5]
    assert choices_table(choices, CHANNELS)["choice"].tolist() == ["a", "b", "same"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + ROWS.replace("same", "maybe"), "line 4: 'maybe' in 'choice' is not a, b or same"),
        (HEADER + ROWS.replace("-30", "cold"), "line 3: 'cold' .* is not a number"),
        (HEADER + ROWS.replace("-30", ""), "line 3: '' .* is not a number"),
        (HEADER + ROWS.replace("-30", "30"), "line 3: '30' .* write penalties as negatives"),
        (HEADER.replace("b.heater.energy", "cost") + ROWS, "no column 'b.heater.energy'"),
        (HEADER.replace("\n", ",a.ev.comfort\n") + ROWS, "'a.ev.comfort' is not an objective"),
        (HEADER + "-1,-2,-3,-4,\n", "has no answers"),
        (HEADER, "has no pairs"),
    ],
)
def test_a_faulty_file_is_refused_by_its_cause(tmp_path, text, message):
    (path := tmp_path / "choices.csv").write_text(text)
    with pytest.raises(SmarthomeError, match=message):
        read_choices(str(path), CHANNELS)
