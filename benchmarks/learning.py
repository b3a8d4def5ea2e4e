"""The share of `mpc`'s gain over `rule` that each learner gets with its defaults, on drawn homes.

    python -m benchmarks.learning DATA_FOLDER [--homes 12] [--first-seed 900] [--learners ppo ...]
        [--one-policy RUN]

Each home trains with a seed of its own, and is scored on all of its held-out days. Seconds are
of the processor, for the whole run. The defaults were chosen on the training days of homes with
seeds below 800.
`--one-policy` adds a run of `experiment=one_policy`, which is scored without training.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import yaml

import smarthome
from benchmarks.learning_homes import draw_home

LEARNERS = {
    "ppo": ["agent=ppo"],
    "taught": ["agent=ppo", "transfer=planner"],
    "adaptive_madrl": ["agent=adaptive_madrl"],
}


def shares(seed: int, data: Path, learners: dict[str, list[str]], folder: Path) -> list[float]:
    place, home, series = draw_home(seed, data)
    (file := folder / f"home_{seed}.yaml").write_text(yaml.safe_dump(home, sort_keys=False))
    common = [f"env={file}", *series, f"seed={seed}", "eval.optimum=false", "plots=false"]

    def returns(name: str, command: list[str]) -> tuple[float, float]:
        output = f"hydra.run.dir={folder / f'{name}_{seed}'}"
        metrics = smarthome.run([*common, *command, output], verbose=False).metrics
        return metrics["eval"]["return_mean"], metrics["rule"]["return_mean"]

    planned, ruled = returns("mpc", ["agent=mpc"])
    print(f"{seed}: {place}, {home['clock']}, {home['tariff']}, {', '.join(home['appliances'])}")
    print(f"{seed}: a day's return is {ruled:.1f} for rule and {planned:.1f} for mpc", flush=True)
    found = []
    for name, command in learners.items():
        started = time.process_time()
        learned, seconds = returns(name, command)[0], time.process_time() - started
        # Where mpc gains nothing there is no share of it.
        found.append(100 * (learned - ruled) / (planned - ruled) if planned > ruled else np.nan)
        print(f"{seed}: {name} {learned:.1f}, {found[-1]:.0f}%, {seconds:.0f} s", flush=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--homes", type=int, default=12)
    parser.add_argument("--first-seed", type=int, default=900)
    parser.add_argument("--learners", nargs="*", choices=LEARNERS, default=list(LEARNERS))
    parser.add_argument("--one-policy", type=Path)
    given = parser.parse_args()
    learners = {name: LEARNERS[name] for name in given.learners}
    if given.one_policy:
        source = ["transfer=run", f"transfer.path={given.one_policy}"]
        learners["one_policy"] = ["agent=one_policy", *source, "train.episodes=0"]
    seeds = range(given.first_seed, given.first_seed + given.homes)
    with TemporaryDirectory() as folder:
        table = [shares(s, given.data.resolve(), learners, Path(folder)) for s in seeds]
    for name, column in zip(learners, np.transpose(table), strict=True):
        print(f"{name}: median {np.nanmedian(column):.0f}%, worst {np.nanmin(column):.0f}%")


if __name__ == "__main__":
    main()
