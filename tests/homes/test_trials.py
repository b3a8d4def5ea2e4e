"""Urgency that lies in later steps: a job's last chance, a set-back's end and a car's pace."""

from dataclasses import replace

import numpy as np
import pytest

from smarthome.config.compose import configure
from smarthome.config.world import build_world
from smarthome.homes.simulator import Simulator
from smarthome.homes.trials import Trial
from tests.scenarios.houses import BASE_LOAD, PARTS, flat, home_file

FROST = ("weather=constant", "weather.range_c=[0,0]")


def idled(folder, appliance, hours, peak_kw=None, state=(), **keys):
    """The trial of an appliance that has done nothing from a Monday's midnight."""
    home = home_file(
        folder, {"load": BASE_LOAD, "it": appliance}, clock={"step_minutes": 60}, **keys
    )
    world = build_world(configure([home, *flat(10), *FROST]))
    episodes = world.training.draw(np.random.default_rng(0), 1)
    if peak_kw is not None:
        episodes = replace(episodes, meter=episodes.meter | {"peak_kw": np.array([peak_kw])})
    simulator = Simulator(world.problem.home, episodes)
    for _ in range(hours):
        simulator.step(np.zeros((1, 1), int))
    simulator.states["it"] = simulator.states["it"] | {k: np.array([v]) for k, v in state}
    return Trial("it", world.problem.home).of(simulator)


@pytest.mark.parametrize(
    ("hour", "done_steps", "lost"), [(4, 0, 0), (5, 0, 500), (5, 1, 0), (6, 1, 500), (6, 2, 0)]
)
def test_a_job_is_urgent_once_it_has_no_step_to_spare(tmp_path, hour, done_steps, lost):
    tried = idled(tmp_path, PARTS["washer"], hour, state=[("done_steps", done_steps)])
    assert tried.urgency == pytest.approx([lost])


def test_a_heater_is_urgent_before_its_set_back_ends(tmp_path):
    heater = PARTS["heater"] | {"schedule": [{"start_hour": 23, "end_hour": 7, "min_c": 14}]}
    early, late = (idled(tmp_path, heater, h, state=[("indoor_c", 18.0)]) for h in (0, 5))
    assert early.urgency == [0]
    assert late.urgency > 50  # it would end the step over 1 °C behind, though within the band


@pytest.mark.parametrize(
    ("peak_kw", "window", "rule_kw", "urgency"),
    [
        (3.0, None, 2.0, 600 * 2 / 6),  # 12 kWh in the 6 hours to 07:00, with 2 kW of room
        (4.0, None, 7.0, 0),
        (3.0, {"start_hour": 0, "end_hour": 3}, 7.0, 0),  # it can wait for the window's end
    ],
)
def test_a_car_is_paced_once_the_room_below_the_peak_is_tight(
    tmp_path, peak_kw, window, rule_kw, urgency
):
    tariff = {"demand_charges": [{"cents_per_kw": 600, "when": [window] if window else []}]}
    state = [("soc_kwh", 28.0), ("present", True)]
    tried = idled(tmp_path, PARTS["car"], 1, peak_kw, state, tariff=tariff)
    assert tried.options[0] == pytest.approx([rule_kw])
    assert tried.urgency == pytest.approx([urgency])
    assert tried.rule == [2 if urgency else 4]  # 3.5 kW is the least setting that keeps pace
