"""Ten times the work, against the work itself. The ratio is the growth in time or memory."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable

# Runs once small to load the libraries, so that start-up does not flatter the ratio.
MEASURE = """
import json, resource, sys, time, smarthome
folder, overrides = sys.argv[1], sys.argv[2:]
quiet = ["plots=false", "eval.optimum=false"]
smarthome.run([*quiet, "train.episodes=1", "eval.episodes=1", f"hydra.run.dir={folder}/0"], False)
started = time.perf_counter()
smarthome.run([*quiet, *overrides, f"hydra.run.dir={folder}/1"], False)
seconds = time.perf_counter() - started
print(json.dumps([seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss]))
"""
HEATER = "kind:heater,max_kw:5,heat_loss_kw_per_c:0.08,time_constant_hours:25"

SIZES: dict[str, tuple[int, Callable[[int], list[str]]]] = {
    "seeds": (4, lambda n: [f"seeds={n}", "train.episodes=20", "eval.episodes=50"]),
    "homes": (5000, lambda n: ["agent=rule", f"eval.episodes={n}"]),
    "appliances": (
        20,
        lambda n: [
            *("agent=rule", "env=heater", "eval.episodes=2000"),
            *(f"env.appliances.heater_{i}={{zone:room_{i},{HEATER}}}" for i in range(n - 1)),
        ],
    ),
    "days": (
        700,
        lambda n: ["agent=rule", "env=nrel_home", f"prices.days={n}", f"weather.days={n}"],
    ),
    "days of one span": (
        365,
        lambda n: [
            *("agent=rule", "env=family_home", "eval.held_out_share=1"),
            *(f"prices.days={n}", f"weather.days={n}"),
        ],
    ),
}


def measure(overrides: list[str]) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", MEASURE, folder, *overrides]
        return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def rows() -> list[tuple[str, float, str, float]]:
    found = []
    for what, (count, overrides) in SIZES.items():
        (small_s, small_kb), (large_s, large_kb) = (measure(overrides(n * count)) for n in (1, 10))
        larger = f"{10 * count:,} {what}, at {large_kb / small_kb:.1f} × the peak memory"
        found.append((f"{count:,} {what}", small_s, larger, large_s))
    return found
