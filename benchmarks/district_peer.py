"""Steps CityLearn through a year. It runs in CityLearn's own environment: JSON in, JSON out."""

import json
import sys
import time

from citylearn.citylearn import CityLearnEnv

job = json.load(sys.stdin)
env = CityLearnEnv(job["schema"])
env.reset()
started = time.process_time()
for shares in job["actions"]:
    env.step([[share] for share in shares])
seconds = time.process_time() - started
net_kwh = [[float(kwh) for kwh in home.net_electricity_consumption] for home in env.buildings]
print(json.dumps({"seconds": seconds, "net_kwh": net_kwh}))
