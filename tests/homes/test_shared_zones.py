"""Heaters and coolers in one house, against values worked out by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest
import yaml
from scipy.integrate import solve_ivp

from smarthome.agents.base import Action, Agent
from smarthome.config.compose import configure
from smarthome.errors import SmarthomeError
from smarthome.homes.simulator import Simulator
from smarthome.homes.tariffs.tariff import Tariff
from smarthome.storage.migrations import migrated
from tests.homes.examples import random_case
from tests.scenarios.houses import flat, home_file, hourly, played, span
from tests.test_stored_runs import STORED

HOUSE = {"heat_loss_kw_per_c": 0.2, "time_constant_hours": 30}
PUMP = {"kind": "heat_pump", "max_kw": 3, "setpoint_c": 20.5}
UNIT = {"kind": "air_conditioner", "power_kw": 3, "band_f": [68, 77]}
HEATER = {"kind": "heater", "max_kw": 4}
NIGHT = [{"start_hour": 23, "end_hour": 6, "days": "weekdays", "min_c": 16}]


class Asks(Agent):
    """The same settings and powers at every step."""

    def __init__(self, settings, power_kw):
        self.action = Action(np.array([settings]), np.array([power_kw], dtype=float))

    def act(self, view):
        return self.action


def weather(outdoor_c):
    return "weather=constant", f"weather.range_c=[{outdoor_c},{outdoor_c}]", "eval.episodes=3"


def lived(folder, appliances, outdoor_c, agent=None, **keys):
    return played(home_file(folder, appliances, **keys), *flat(), *weather(outdoor_c), agent=agent)


def rooms(folder, appliances, **keys):
    """The names of those that share each zone."""
    home = configure([home_file(folder, appliances, **keys), "agent=rule"]).home
    found = {}
    for name, appliance in home.appliances.items():
        found.setdefault(appliance.room, []).append(name)
    return list(found.values())


def test_a_heater_and_an_air_conditioner_move_one_temperature(tmp_path):
    appliances = {"heater": HEATER | HOUSE, "unit": UNIT}
    record = lived(tmp_path, appliances, 10, Asks([0, 1], [4, np.nan]))
    steady_c = 10 + (4 - 3 * 3) / 0.2
    expected_c = steady_c + (20 - steady_c) * np.exp(-np.arange(73) / 30)
    assert record.states["heater"]["indoor_c"][:, 0] == pytest.approx(expected_c)
    assert record.states["unit"]["indoor_f"][:, 0] == pytest.approx(1.8 * expected_c + 32)


@pytest.mark.parametrize(("outdoor_c", "blamed"), [(0, [25, 25, 0]), (40, [0, 0, 15 * 1.8**2])])
def test_each_side_of_the_band_is_charged_once_to_those_that_serve_it(tmp_path, outdoor_c, blamed):
    appliances = {"pump": PUMP | HOUSE, "backup": HEATER, "unit": UNIT}
    record = lived(tmp_path, appliances, outdoor_c, Asks([0, 0, 0], [0, 0, np.nan]))
    indoor_c = outdoor_c + (20.5 - outdoor_c) * math.exp(-72 / 30)
    outside_c = indoor_c - np.clip(indoor_c, 20.5, 25)
    assert -record.rewards[-1, 0, :3] == pytest.approx(np.multiply(blamed, outside_c**2))


def test_degree_hours_are_reported_once(tmp_path, tiny_run):
    env = home_file(tmp_path, {"pump": PUMP | HOUSE | {"max_kw": 1e-9}, "unit": UNIT})
    table = tiny_run(env, "agent=rule", *flat(), *weather(0)).table("episodes")
    cold_c = 20.5 * (1 - np.exp(-np.arange(1, 25) / 30))
    assert table["pump.too_cold_degree_hours"][0] == pytest.approx(cold_c.sum())
    assert list(table.filter(like="degree_hours").iloc[0] > 0) == [True, False]


@pytest.mark.parametrize(("entry", "outdoor_c"), [(PUMP | HOUSE, 32), (UNIT, -5)])
def test_one_alone_is_not_blamed_or_paid_for_the_other_season(tmp_path, entry, outdoor_c):
    assert lived(tmp_path, {"it": entry}, outdoor_c).returns == pytest.approx(0, abs=1e-9)


def test_a_heater_is_blamed_for_the_warmth_that_it_adds_to_summer(tmp_path):
    record = lived(tmp_path, {"it": HEATER | HOUSE}, 30, Asks([0], [1]))
    assert record.rewards[-1, 0, 0] == pytest.approx(-50 * (5 * (1 - math.exp(-72 / 30))) ** 2)


@pytest.mark.parametrize("cooler", [UNIT, {"kind": "cooler", "max_kw": 2, "setpoint_c": 23}])
def test_the_rule_keeps_the_band_all_year_and_never_heats_and_cools_at_once(tmp_path, cooler):
    appliances = {"backup": HEATER | {"setpoint_c": 15}, "pump": PUMP | {"schedule": NIGHT}}
    zones = {"house": HOUSE | {"sun_aperture_m2": 4, "gains_kw": 0.4}}
    appliances["cooler"] = cooler
    year = (
        "weather.days=150",
        "prices.days=150",
        "weather.mean_c=14",
        "weather.seasonal_swing_c=24",
    )
    record = played(home_file(tmp_path, appliances, zones=zones), *year)
    heats, cools = record.kwh[:, 0, :2].sum(1) > 0, record.kwh[:, 0, 2] > 0
    assert min(heats.sum(), cools.sum()) > 100
    assert not (heats & cools).any()
    assert np.abs(record.states["pump"]["outside_band_c"]).mean() < 0.01


def test_a_backup_heater_adds_only_what_the_heat_pump_cannot_give(tmp_path):
    appliances = {"backup": HEATER | {"setpoint_c": 20.5}, "pump": PUMP | HOUSE | {"max_kw": 1}}
    assert lived(tmp_path, appliances, 7).kwh[-1, 0] == pytest.approx([0, 2.7 / 3.5])
    assert lived(tmp_path, appliances, -3).kwh[-1, 0] == pytest.approx([4.7 - 2.7, 1])


def test_a_set_back_follows_the_week_and_the_house_is_warm_again_in_time(tmp_path):
    env = home_file(tmp_path, {"pump": PUMP | HOUSE | {"schedule": NIGHT}})
    record = played(env, *flat(), *weather(-5), "eval.episodes=7")  # from a Tuesday
    indoor_c = record.states["pump"]["indoor_c"][:-1, 0].reshape(7, 24)
    assert (indoor_c[:, 2] < 20).tolist() == [True] * 4 + [False] * 2 + [True]
    assert indoor_c[:, 6:23] == pytest.approx(np.full((7, 17), 20.5))


@pytest.mark.parametrize(
    ("outdoor_c", "asked_kw", "drawn_kw", "heat_kw"),
    [(7, 2, 2, 7), (-13, 3, 4.2 / 1.9, 4.2), (35, -2, 2, -6), (40, -9, 3, -7.8)],
)
def test_a_reversible_heat_pump_follows_the_weather(
    tmp_path, outdoor_c, asked_kw, drawn_kw, heat_kw
):
    pump = PUMP | HOUSE | {"reversible": True, "capacity_per_c": 0.03}
    record = lived(tmp_path, {"pump": pump}, outdoor_c, Asks([0], [asked_kw]))
    steady_c = outdoor_c + heat_kw / 0.2
    assert record.kwh[0, 0, 0] == pytest.approx(drawn_kw)
    indoor_c = record.states["pump"]["indoor_c"][1, 0]
    assert indoor_c == pytest.approx(steady_c + (20.5 - steady_c) * math.exp(-1 / 30))


@pytest.mark.parametrize("agent", [None, Asks([0], [-3])])
def test_a_heat_pump_that_is_turned_down_goes_on_cooling(tmp_path, agent):
    pump = PUMP | HOUSE | {"reversible": True, "start_c": [35, 35]}
    record = lived(tmp_path, {"pump": pump}, 35, agent, tariff={"limit_kw": 1})
    assert record.states["pump"]["indoor_c"][1, 0] == pytest.approx(20 + 15 * math.exp(-1 / 30))


def test_two_masses_a_lag_and_the_sun_keep_the_energy_balance(tmp_path):
    zone = HOUSE | {"mass_kwh_per_c": 9, "mass_coupling_kw_per_c": 1, "heat_lag_hours": 0.7}
    zones = {"house": zone | {"sun_aperture_m2": 5, "gains_kw": 0.3}}
    appliances = {"heater": HEATER, "cooler": {"kind": "cooler", "max_kw": 1}}
    env = home_file(tmp_path, appliances, zones=zones)
    record = played(env, "eval.episodes=1", agent=Asks([0, 0], [4, 0.5]))
    state, signals = [20, 20, 0], record.episodes.signals
    for outdoor, sun in zip(
        signals["outdoor_c"][:24, 0], signals["sun_kw_per_m2"][:, 0], strict=False
    ):

        def rates(_, state, outdoor=outdoor, sun=sun):
            air, mass, heat = state
            flow = heat + 5 * sun + 0.3 - 0.2 * (air - outdoor) - (air - mass)
            return [flow / 6, (air - mass) / 9, (4 - 1.5 - heat) / 0.7]

        state = solve_ivp(rates, (0, 1), state, rtol=1e-9, atol=1e-9).y[:, -1]
    assert signals["sun_kw_per_m2"].max() > 0.1
    ours = [record.states["cooler"][key][-1, 0] for key in ("indoor_c", "mass_c", "lagged_heat_kw")]
    assert ours == pytest.approx(state)


def test_the_thermostat_does_not_hunt_behind_a_lag(tmp_path):
    zones = {"house": HOUSE | {"time_constant_hours": 5, "heat_lag_hours": 2}}
    record = lived(tmp_path, {"heater": HEATER}, 5, zones=zones, clock={"step_minutes": 15})
    assert record.kwh[-48:, 0, 0] == pytest.approx(np.full(48, 3 / 4), abs=1e-3)


def test_who_shares_a_zone(tmp_path):
    one, other = HEATER | HOUSE, HEATER | HOUSE | {"time_constant_hours": 9}
    assert rooms(tmp_path, {"a": one, "b": one, "c": HEATER, "d": UNIT}) == [["a", "b", "c", "d"]]
    assert rooms(tmp_path, {"a": one, "b": other, "c": UNIT}) == [["a"], ["b"], ["c"]]
    named = {"a": one | {"zone": "loft"}, "b": one, "c": UNIT, "d": UNIT | {"zone": "loft"}}
    assert rooms(tmp_path, named) == [["a", "d"], ["b", "c"]]
    assert rooms(tmp_path, {"a": HEATER, "b": other}, zones={"house": HOUSE}) == [["a"], ["b"]]


@pytest.mark.parametrize(
    ("appliances", "zones", "cause"),
    [
        ({"a": HEATER}, {}, "a: heat_loss_kw_per_c is missing"),
        ({"a": HEATER}, {"up": HOUSE, "down": HOUSE}, "several zones; name its zone"),
        ({"a": UNIT | {"zone": "hous"}}, {"house": HOUSE}, "zone=hous is not one.*house"),
        (
            {"a": HEATER | {"setpoint_c": 26}, "b": UNIT},
            {"house": HOUSE},
            "a and b: they would fight",
        ),
        (
            {name: HEATER | {"heat_loss_kw_per_c": loss} for name, loss in (("a", 1), ("b", 2))},
            {"house": HOUSE},
            "differ in heat_loss_kw_per_c",
        ),
    ],
)
def test_an_unclear_house_is_refused(tmp_path, appliances, zones, cause):
    with pytest.raises(SmarthomeError, match=cause):
        rooms(tmp_path, appliances, zones=zones)


def test_a_sunny_zone_needs_sunshine(tmp_path):
    env = home_file(tmp_path, {"heater": HEATER}, zones={"house": HOUSE | {"sun_aperture_m2": 2}})
    with pytest.raises(SmarthomeError, match=r"heater needs sunshine.*sun_aperture_m2"):
        span(env, *weather(0))


def test_a_run_of_format_1_keeps_a_mass_for_each(tmp_path):
    saved = yaml.safe_load((STORED / "format_1/rule_family_home/config.yaml").read_text())
    pump = saved["env"]["appliances"]["heat_pump"]
    saved["env"]["appliances"] = {"a": pump, "b": dict(pump), "c": dict(UNIT), "d": None}
    assert rooms(tmp_path, migrated(saved, "")["env"]["appliances"]) == [["a"], ["b"], ["c"]]


@pytest.mark.parametrize("seed", range(6))
def test_the_zone_as_one_appliance_does_what_its_members_do(seed):
    problem, episodes = random_case(seed, ["heat_pump", "air_conditioner", "heater"])
    home = replace(problem.home, tariff=Tariff())
    (zone,), rng = home.shared_zones, np.random.default_rng(seed)
    simulator = Simulator(home, episodes)
    while not simulator.done:
        state, now = zone.state_of(simulator.states), simulator.now
        power_kw = rng.uniform(*zone.power_limits_kw(), 3)
        after, kwh, (comfort,) = zone.step_kw(state, power_kw, now, {})
        parts = zone.split(state, power_kw, now)
        columns = zip(*map(parts.get, home.appliances), strict=True)
        step = simulator.step(*map(np.column_stack, columns))
        assert step.kwh.sum(1) == pytest.approx(kwh)
        assert step.rewards[:, :3].sum(1) == pytest.approx(comfort)
        assert all(np.allclose(after[k], v) for k, v in zone.state_of(simulator.states).items())


def test_mpc_heats_in_the_cheap_hours_beside_an_idle_air_conditioner(tmp_path):
    run = ("agent=mpc", *hourly([5] * 6 + [15] * 10 + [35] * 5 + [15] * 3), *weather(0))
    pump = PUMP | HOUSE | {"max_c": 25}
    alone = played(home_file(tmp_path, {"pump": pump}), *run)
    shared = played(home_file(tmp_path, {"pump": pump, "unit": UNIT}), *run)
    assert not shared.kwh[..., 1].any()
    assert shared.returns == pytest.approx(alone.returns, rel=0.03)


def test_mpc_holds_light_air_that_a_large_backup_heater_moves_far_in_a_step(tmp_path):
    air = {"heat_loss_kw_per_c": 0.2, "time_constant_hours": 6}
    zones = {"house": air | {"mass_kwh_per_c": 5, "mass_coupling_kw_per_c": 1.1}}
    appliances = {"pump": PUMP, "backup": HEATER | {"max_kw": 12}}
    record = played(home_file(tmp_path, appliances, zones=zones), "agent=mpc", *flat(), *weather(0))
    assert np.abs(record.states["pump"]["indoor_c"][:, 0] - 20.5).max() < 0.15
