import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from smarthome.config.compose import configure
from smarthome.errors import SmarthomeError
from smarthome.evaluation.play import play
from tests.agents.planning.dp_helpers import Replay, problem_and_episodes, with_signals

INTERRUPTIBLE, UNINTERRUPTIBLE, AIR_CONDITIONER, BATTERY = range(4)
CHARGE, DELIVER = 1, 2


@pytest.fixture(scope="module")
def played():
    """Plays a day at 30 °C and 3 cents, with one appliance asked for these first settings."""
    problem, episode = problem_and_episodes("env=nrel_home", count=1)
    ones = np.ones_like(episode.signals["price"])
    episode = with_signals(episode, price=3 * ones, outdoor_c=30 * ones)

    def run(column, first_settings):
        requested = np.zeros((144, 1, 4), int)
        requested[: len(first_settings), 0, column] = first_settings
        record = play(Replay(requested), problem, episode)
        comfort, energy = record.rewards[:, 0, 2 * column : 2 * column + 2].T
        return record, record.settings[:, 0, column], record.kwh[:, 0, column], comfort, energy

    return run


def test_the_interruptible_load_stops_after_72_steps(played):
    _, applied, kwh, comfort, energy = played(INTERRUPTIBLE, [1] * 144)
    assert applied.tolist() == [1] * 72 + [0] * 72
    assert (kwh.sum(), energy.sum(), comfort.sum()) == pytest.approx((60, -180, 0))


def test_the_interruptible_load_pays_for_missing_steps_at_the_end(played):
    _, _, _, comfort, _ = played(INTERRUPTIBLE, [1, 0] * 70)
    assert comfort.tolist() == [0] * 143 + [-20]


def test_the_uninterruptible_load_follows_its_profile_once(played):
    _, _, kwh, comfort, _ = played(UNINTERRUPTIBLE, [0, 1] + [0] * 30 + [1])
    profile_kw = np.repeat([1.2, 0.3, 0.3, 2.0, 0.3, 1.5], 3)
    assert 12 * kwh == pytest.approx([0, *profile_kw, *[0] * 125])
    assert comfort.sum() == 0


def test_the_days_end_cuts_the_uninterruptible_load_off(played):
    _, _, kwh, comfort, _ = played(UNINTERRUPTIBLE, [0] * 140 + [1])
    assert kwh.sum() == pytest.approx((3 * 1.2 + 0.3) / 12)
    assert comfort[-1] == -5 * 14


def test_the_air_conditioner_relaxes_towards_its_steady_temperature(played):
    record, _, kwh, comfort, _ = played(AIR_CONDITIONER, [1] * 12)
    indoor_f = record.states["air_conditioner"]["indoor_f"][:, 0]
    # 30 °C is 86 °F; with 12 °F of gains it heads for 98 °F when off and 62 °F when on.
    cooled_f = 62 + (74.5 - 62) * math.exp(-1 / 3)
    warmed_f = 98 + (cooled_f - 98) * math.exp(-1 / 3)
    assert indoor_f[[0, 12, 24]] == pytest.approx([74.5, cooled_f, warmed_f])
    expected = [0, -((73 - cooled_f) ** 2), -((warmed_f - 76) ** 2)]
    assert comfort[[0, 11, 23]] == pytest.approx(expected)
    assert kwh.sum() == pytest.approx(4.5)


def test_the_air_conditioner_stays_off_for_two_steps(played):
    _, applied, *_ = played(AIR_CONDITIONER, [1, 0, 1, 1, 1])
    assert applied[:6].tolist() == [1, 0, 0, 1, 1, 0]


def test_the_battery_idles_rather_than_overfill(played):
    record, applied, _, comfort, energy = played(BATTERY, [CHARGE] * 144)
    assert applied.sum() == 16  # 6 kWh of room at 0.35625 kWh a step
    assert record.states["battery"]["stored_kwh"][-1, 0] == pytest.approx(14.7)
    assert (energy.sum(), comfort.sum()) == pytest.approx((-16 * 0.375 * 3, 0))


def test_an_emptied_battery_earns_the_price_and_pays_for_its_shortfall(played):
    _, applied, _, comfort, energy = played(BATTERY, [DELIVER] * 144)
    assert np.count_nonzero(applied) == 14  # 7.5 kWh to give at 0.509 kWh a step
    left_kwh = 9 - 14 * 5.5 / 0.9 / 12
    assert energy.sum() == pytest.approx(14 * 5.5 / 12 * 3)
    assert comfort == pytest.approx([0] * 143 + [-20 * (7.2 - left_kwh)])


@settings(max_examples=8, deadline=None, derandomize=True, database=None)
@given(
    st.integers(0, 2**32),
    st.floats(1, 40),
    st.floats(0.5, 1),
    st.integers(1, 5),
    st.integers(1, 144),
)
def test_random_requests_break_no_limit_and_energy_balances(
    seed, battery_kw, efficiency, off_steps, job_steps
):
    problem, episodes = problem_and_episodes(
        "env=nrel_home",
        f"env.appliances.battery={{discharge_kw:{battery_kw},charge_efficiency:{efficiency}}}",
        f"env.appliances.air_conditioner.min_off_steps={off_steps}",
        f"env.appliances.interruptible.duration_minutes={5 * job_steps}",
        count=20,
    )
    requested = np.random.default_rng(seed).integers([2, 2, 2, 3], size=(144, 20, 4))
    record = play(Replay(requested), problem, episodes)

    stored_kwh, drawn_kwh = record.states["battery"]["stored_kwh"], record.kwh[..., BATTERY]
    assert stored_kwh.min() >= 1.5 - 1e-8
    assert stored_kwh.max() <= 15 + 1e-8
    gained_kwh = efficiency * drawn_kwh.clip(min=0) + drawn_kwh.clip(max=0) / 0.9
    np.testing.assert_allclose(np.diff(stored_kwh, axis=0), gained_kwh, atol=1e-9)
    np.testing.assert_allclose(record.net_kwh, record.kwh.sum(2), atol=1e-9)
    bill = record.net_kwh * episodes.signals["price"][:144]
    np.testing.assert_allclose(-record.rewards[..., 1::2].sum(2), bill, atol=1e-9)

    assert record.settings[..., INTERRUPTIBLE].sum(0).max() <= job_steps
    for day in record.settings.transpose(1, 2, 0):
        washer, cooler = ("".join(map(str, day[c])) for c in (UNINTERRUPTIBLE, AIR_CONDITIONER))
        assert washer.strip("0") == "1" * 18
        assert all(len(pause) >= off_steps for pause in cooler.strip("0").split("1") if pause)


@pytest.mark.parametrize(
    ("appliance", "change", "words"),
    [
        ("air_conditioner", "band_f=[76,73]", "band_f.*upside down"),
        ("air_conditioner", "band_f=[21,24]", "band_f"),
        ("air_conditioner", "min_off_steps=0", "min_off_steps"),
        ("battery", "start_kwh=31", "start_kwh=31 is over twice"),
        ("battery", "min_kwh=16", "min_kwh=16 is above"),
        ("battery", "min_kwh=20", "min_kwh=20"),
        ("battery", "charge_efficiency=95", "charge_efficiency"),
        ("interruptible", "duration_minutes=725", "725 minutes.*only 720"),
        ("interruptible", "power_kw=-1", "power_kw"),
        ("interruptible", "window={start_hour:9,end_hour:12}", "360 minutes.*window.*180"),
        ("uninterruptible", "minutes_per_value=180", "1080 minutes.*only 720"),
        ("uninterruptible", "profile_kw=[]", "profile_kw"),
    ],
)
def test_impossible_parameters_are_refused_by_name(appliance, change, words):
    with pytest.raises(SmarthomeError, match=f"env.appliances.{appliance}.*{words}"):
        configure(["env=nrel_home", "agent=rule", f"env.appliances.{appliance}.{change}"])
