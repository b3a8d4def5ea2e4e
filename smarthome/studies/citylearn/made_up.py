"""A few weeks of made-up homes, in the files of the challenge, for the quick size."""

import numpy as np
import pandas as pd

from smarthome.storage.folder import RunFolder
from smarthome.studies.citylearn import phase

DAYS = 21
BATTERY = dict(zip(phase.BATTERY_KEYS, (6.4, 5.0, 1e-5), strict=True))


def write_phase(folder: RunFolder, homes: int, seed: int, days: int = DAYS) -> None:
    rng, rows = np.random.default_rng(seed), 24 * days
    hour = (np.arange(rows) + 23) % 24
    clearness = rng.uniform(0.3, 1, days + 1)[(np.arange(rows) + 23) // 24]
    sun = clearness * np.sin(np.pi * (hour - 5.5) / 12).clip(min=0)
    usual_kwh = 0.6 + np.exp(-(((hour - 19) / 3) ** 2))
    buildings = {}
    for name in (f"Building_{home + 1}" for home in range(homes)):
        load_kwh = usual_kwh * rng.uniform(0.7, 1.3) * rng.lognormal(0, 0.3, rows)
        columns = {phase.HOUR: hour + 1, phase.LOAD: load_kwh, phase.SOLAR: 800 * sun}
        folder.write_table(f"{name}.csv", pd.DataFrame(columns))
        buildings[name] = {
            "include": True,
            "energy_simulation": f"{name}.csv",
            "pricing": "pricing.csv",
            "carbon_intensity": "carbon_intensity.csv",
            "electrical_storage": {"attributes": BATTERY},
            "pv": {"attributes": {"nominal_power": 4.0}},
        }
    price = np.where((hour >= 15) & (hour < 20), 0.5, 0.22)
    folder.write_table(
        "pricing.csv", pd.DataFrame({phase.PRICE: price, phase.PRICE_IN_24_H: price})
    )
    folder.write_table("carbon_intensity.csv", pd.DataFrame({phase.CARBON: 0.18 - 0.05 * sun}))
    folder.write_json("schema.json", {"simulation_end_time_step": rows - 1, "buildings": buildings})
