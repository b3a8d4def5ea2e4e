"""Plans one day with EMHASS. It runs in EMHASS's own environment: JSON in, JSON out."""

import asyncio
import json
import logging
import sys
import time
from pathlib import Path


def refuse_network(event: str, arguments: tuple) -> None:
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        raise RuntimeError(f"the benchmark is offline, but EMHASS called {event}")


def main() -> None:
    sys.addaudithook(refuse_network)
    import emhass
    import pandas as pd
    from emhass import utils
    from emhass.optimization import Optimization

    job, logger = json.load(sys.stdin), logging.getLogger("emhass")
    data = Path(emhass.__path__[0]) / "data"
    paths = {"associations_path": data / "associations.csv", "data_path": data}
    config = json.loads((data / "config_defaults.json").read_text()) | job["config"]
    secrets = {"time_zone": "UTC"}
    parts = utils.get_yaml_parse(
        asyncio.run(utils.build_params(paths, secrets, config, logger)), logger
    )
    step = parts[0]["optimization_time_step"]
    for day in job["days"]:
        times = pd.date_range("2019-04-01", periods=len(day["solar_w"]), freq=step, tz="UTC")
        inputs = pd.DataFrame(day, index=times)
        seconds = []
        for _ in range(job["repeats"]):
            started = time.process_time()
            optimiser = Optimization(*parts, "buy", "sell", "profit", paths, logger)
            plan = optimiser.perform_dayahead_forecast_optim(inputs, inputs.solar_w, inputs.load_w)
            seconds.append(time.process_time() - started)
        drawn_w = pd.concat([plan.P_deferrable0, plan.P_deferrable1, -plan.P_batt], axis=1)
        answer = {"drawn_w": drawn_w.to_numpy().tolist(), "status": plan.optim_status.iloc[0]}
        print(json.dumps(answer | {"seconds": min(seconds)}))


if __name__ == "__main__":
    main()
