"""Schedules of an elastic home as tables. They are scored afresh, not by the solver."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from smarthome.elastic.home import ElasticHome
from smarthome.evaluation.tables import stamps
from smarthome.schema import Array


def schedule_tables(
    home: ElasticHome, schedules: Sequence[Mapping[str, Array]], prices: Array, start_time: Array
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One row for each day, and one for each slot. `prices` is [slots, days]."""
    days = list(zip(schedules, prices.T, strict=True))
    episodes = pd.DataFrame([measures(home, *day) for day in days])
    steps = pd.concat([_slot_table(home, *day) for day in days], ignore_index=True)
    episodes.insert(0, "episode", np.arange(len(days)))
    steps.insert(0, "episode", np.repeat(np.arange(len(days)), home.clock.steps))
    if not np.isnat(start_time).all():
        offsets = np.arange(home.clock.steps) * np.timedelta64(home.clock.step_minutes, "m")
        episodes.insert(1, "start_utc", stamps(start_time))
        steps.insert(2, "time_utc", stamps(start_time[:, None] + offsets).ravel())
    return episodes, steps


def measures(home: ElasticHome, kwh: Mapping[str, Array], price: Array) -> dict[str, float]:
    """The return is the objective, thesis equation 4.10."""
    total_kwh = np.sum(list(kwh.values()), axis=0)
    cost_cents = float(price @ total_kwh)
    utilities = {name: a.utility(kwh[name], home.clock) for name, a in home.appliances.items()}
    weighted = sum(weight * utilities[name] for name, weight in home.utility_weights.items())
    return {
        "return": weighted - home.cost_weight * cost_cents,
        "kwh": float(total_kwh.sum()),
        "cost_cents": cost_cents,
        **{f"{name}.utility": utility for name, utility in utilities.items()},
        **{
            f"{name}.mean_temperature_c": float(room.service(kwh[name], home.clock).mean())
            for name, room in home.rooms.items()
        },
    }


def _slot_table(home: ElasticHome, kwh: Mapping[str, Array], price: Array) -> pd.DataFrame:
    """A temperature is the one at the slot's end, which its limits apply to."""
    clock, steps = home.clock, np.arange(home.clock.steps)
    return pd.DataFrame(
        {
            "step": steps,
            "elapsed_hours": steps * clock.step_hours,
            "hour": clock.hours_since_first_midnight(steps) % 24,
            "price_cents_per_kwh": price,
            **{f"{name}.kwh": values for name, values in kwh.items()},
            "total_kwh": np.sum(list(kwh.values()), axis=0),
            **{
                f"{name}.end_c": room.temperatures_c(kwh[name], clock)
                for name, room in home.rooms.items()
            },
        }
    )
