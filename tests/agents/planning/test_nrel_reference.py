"""`nrel_home`'s planners on synthetic days, against searches that know only the paper's equations.

The searches run forwards through every state that can be reached, where the planners run backwards
on grids.
"""

import numpy as np
import pytest

from smarthome.agents.planning.mpc import Mpc
from smarthome.agents.planning.settings import MpcSettings
from smarthome.config.compose import configure
from smarthome.evaluation.play import play
from tests.agents.planning.dp_helpers import optimal, problem_and_episodes

STEPS, HOURS = 144, 5 / 60


def interruptible(prices, power_kw, duration_minutes, penalty, **_):
    cheapest = np.sort(prices)[: int(duration_minutes) // 5]
    return np.minimum(cheapest * power_kw * HOURS, penalty).sum()


def uninterruptible(prices, profile_kw, minutes_per_value, penalty, **_):
    kwh = np.repeat(profile_kw, int(minutes_per_value) // 5) * HOURS
    runs = (prices[start : start + len(kwh)] for start in range(STEPS + 1))
    return min(run @ kwh[: len(run)] + penalty * (len(kwh) - len(run)) for run in runs)


def battery(prices, charge_kw, discharge_kw, **_):
    """The least cost of each count of charges and deliveries."""
    ups, downs = np.ogrid[: STEPS + 1, : STEPS + 1]
    stored_kwh = 9 + (ups * charge_kw * 0.95 - downs * discharge_kw / 0.9) * HOURS
    cents = np.where(ups + downs, np.inf, 0.0)
    for price in prices:
        before = cents.copy()
        cents[1:] = np.minimum(cents[1:], before[:-1] + price * charge_kw * HOURS)
        cents[:, 1:] = np.minimum(cents[:, 1:], before[:, :-1] - price * discharge_kw * HOURS)
        cents[(stored_kwh < 1.5 - 1e-9) | (stored_kwh > 15 + 1e-9)] = np.inf
    return (cents + 20 * (0.8 * 9 - stored_kwh).clip(min=0)).min()


def air_conditioner(prices, outdoor_f, power_kw, band_f, penalty, **_):
    """Of the courses that end within 0.01 °F of each other, it keeps the cheapest."""
    kept, (low_f, high_f) = np.exp(-HOURS / 3), band_f
    indoor_f, off_steps, cents = np.array([[(low_f + high_f) / 2], [2], [0]])
    for price, outside_f in zip(prices, outdoor_f, strict=True):
        may_run = np.flatnonzero(off_steps != 1)
        parent = np.append(np.arange(len(cents)), may_run)
        on = np.arange(len(parent)) >= len(cents)
        indoor_f = kept * indoor_f[parent] + (1 - kept) * (outside_f + 12 - 8 * power_kw * on)
        off_steps = np.minimum(off_steps[parent] + 1, 2) * ~on
        discomfort = penalty * (indoor_f - indoor_f.clip(low_f, high_f)) ** 2
        cents = cents[parent] + price * power_kw * HOURS * on + discomfort
        order = np.argsort(cents)
        alike = 3 * np.round(100 * indoor_f[order]) + off_steps[order]
        best = order[np.unique(alike, return_index=True)[1]]
        indoor_f, off_steps, cents = indoor_f[best], off_steps[best], cents[best]
    return cents.min()


def least_cents(overrides, episodes):
    """[days, appliances]."""
    parts = configure(["agent=rule", *overrides]).plain["env"]["appliances"]
    prices, outdoor_c = (episodes.signals[name][:STEPS].T for name in ("price", "outdoor_c"))
    return np.array(
        [
            [
                interruptible(price, **parts["interruptible"]),
                uninterruptible(price, **parts["uninterruptible"]),
                air_conditioner(price, 1.8 * celsius + 32, **parts["air_conditioner"]),
                battery(price, **parts["battery"]),
            ]
            for price, celsius in zip(prices, outdoor_c, strict=True)
        ]
    )


@pytest.mark.parametrize("case", ["null", 11, 12, 21, 22, 31, 32])
def test_each_appliance_costs_what_its_search_finds(case):
    overrides = ["env=nrel_home", f"env.case={case}"]
    problem, episodes = problem_and_episodes(*overrides, count=2)
    cents = -play(optimal(problem), problem, episodes).rewards.sum(0).reshape(2, 4, 2).sum(2)
    least = least_cents(overrides, episodes)
    assert cents[:, [0, 1, 3]] == pytest.approx(least[:, [0, 1, 3]], abs=1e-6)
    assert cents[:, 2] == pytest.approx(least[:, 2], abs=0.15)  # both round the temperature


def test_four_hours_of_prices_cost_mpc_little():
    problem, episodes = problem_and_episodes("env=nrel_home", count=4)
    cents = -play(Mpc(MpcSettings(), problem), problem, episodes).returns
    least = least_cents(["env=nrel_home"], episodes).sum(1)
    assert (cents > least - 0.15).all()
    assert 1.001 < cents.sum() / least.sum() < 1.08
