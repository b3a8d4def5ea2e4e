import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from smarthome import SmarthomeError
from smarthome.homes.zone import Zone

LIGHT = {"heat_loss_kw_per_c": 0.2, "time_constant_hours": 5}


@st.composite
def zones(draw):
    loss = draw(st.floats(0.02, 3))
    keys = {
        "heat_loss_kw_per_c": loss,
        "time_constant_hours": draw(st.floats(0.5, 200)),
        "heat_lag_hours": draw(st.just(0) | st.floats(0.05, 8)),
        "sun_aperture_m2": draw(st.floats(0, 20)),
        "gains_kw": draw(st.floats(-1, 2)),
    }
    if draw(st.booleans()):
        keys |= {
            "mass_kwh_per_c": draw(st.floats(0.5, 100)),
            "mass_coupling_kw_per_c": loss * draw(st.floats(1.05, 30)),
            "mass_loss_share": draw(st.floats(0, 1)),
            "mass_sun_share": draw(st.floats(0, 1)),
        }
    return Zone(**keys)


def test_one_mass_relaxes_towards_the_temperature_that_the_heat_would_hold():
    states, a, b = Zone(**LIGHT).discrete(0.5)
    inertia = math.exp(-0.1)
    assert states == ("indoor_c",)
    assert a[0, 0] == inertia
    expected_c = inertia * 20 + (1 - inertia) * (-5 + 3 / 0.2)
    assert a @ [20] + b @ [-5, 3, 0.7, 1] == pytest.approx([expected_c], abs=1e-13)


def test_a_step_follows_the_heat_balance_of_each_part():
    zone = Zone(
        **LIGHT,
        mass_kwh_per_c=8,
        mass_coupling_kw_per_c=0.6,
        mass_loss_share=0.75,  # 0.15 kW/°C: 0.6 in series with 0.2
        mass_sun_share=0.25,
        heat_lag_hours=0.5,
        sun_aperture_m2=4,
        gains_kw=0.3,
    )

    def rates(_, state):
        air, mass, heat = state
        return [
            0.05 * (-5 - air) + 0.6 * (mass - air) + heat + 1.5 + 0.3,
            (0.2 * (-5 - mass) + 0.6 * (air - mass) + 0.5) / 8,
            (6 - heat) / 0.5,
        ]

    states, a, b = zone.discrete(2)
    expected = solve_ivp(rates, (0, 2), [20, 15, 1], rtol=1e-10, atol=1e-10).y[:, -1]
    assert states == ("indoor_c", "mass_c", "lagged_heat_kw")
    assert a @ [20, 15, 1] + b @ [-5, 6, 0.5, 1] == pytest.approx(expected)
    assert zone.steady_state(20, 0) == pytest.approx([20, 15, 3.7])
    assert zone.stored_kwh(np.array([20, 15, 1])) == pytest.approx(20 + 120 + 0.5)


@given(zones(), st.floats(-20, 35), st.floats(0, 1))
def test_the_steady_heat_holds_the_steady_state(zone, outdoor_c, sun):
    indoor_c = np.array([18.0, 24.0])
    _, a, b = zone.discrete(1)
    states = zone.steady_state(indoor_c, outdoor_c, sun)
    assert states[:, 0].tolist() == [18, 24]
    for state, heat_kw in zip(states, zone.steady_heat_kw(indoor_c, outdoor_c, sun), strict=True):
        assert a @ state + b @ [outdoor_c, heat_kw, sun, 1] == pytest.approx(state, abs=1e-8)


@given(zones())
def test_two_half_steps_make_a_step_and_more_heat_never_cools(zone):
    _, half_a, half_b = zone.discrete(0.25)
    _, a, b = zone.discrete(0.5)
    assert half_a @ half_a == pytest.approx(a, abs=1e-10)
    assert half_a @ half_b + half_b == pytest.approx(b, abs=1e-9)
    assert min(a.min(), b[:, :3].min()) > -1e-12


@given(zones())
def test_heat_is_stored_until_it_is_lost(zone):
    """From a house as cold as the outdoors, too briefly for any loss."""
    _, _, b = zone.discrete(1e-5)
    gained_kw = 5 + 0.5 * zone.sun_aperture_m2 + zone.gains_kw
    assert zone.stored_kwh(b @ [0, 5, 0.5, 1]) == pytest.approx(1e-5 * gained_kw, rel=1e-3)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"mass_kwh_per_c": 5}, "needs mass_kwh_per_c and mass_coupling"),
        ({"mass_sun_share": 0.5}, "need a second mass"),
        (
            {"mass_kwh_per_c": 5, "mass_coupling_kw_per_c": 0.1, "mass_loss_share": 1},
            "above the 0.2",
        ),
    ],
)
def test_an_impossible_second_mass_is_refused(keys, message):
    with pytest.raises(SmarthomeError, match=message):
        Zone(**LIGHT, **keys)
