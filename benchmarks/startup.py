"""How long the command takes to answer, against importing torch."""

import subprocess
import sys
import time

REPEATS = 5
COMMANDS = {
    "--help": ["--help"],
    "An unknown option": ["agent=madrll"],
    "An unknown key": ["agent.learning_rte=0.1"],
    "A value out of range": ["env.appliances.heater.max_kw=-1"],
}


def seconds(*arguments: str) -> float:
    times = []
    for _ in range(REPEATS):
        started = time.perf_counter()
        subprocess.run([sys.executable, *arguments], capture_output=True, check=False)
        times.append(time.perf_counter() - started)
    return min(times)


def rows() -> list[tuple[str, float, str, float]]:
    peer = seconds("-c", "import torch")
    return [
        (work, seconds("-m", "smarthome", *arguments), "import torch", peer)
        for work, arguments in COMMANDS.items()
    ]
