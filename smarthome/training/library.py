"""Finds the saved run whose home is most like a given one."""

from pathlib import Path
from typing import NamedTuple

from smarthome.config.saved import MOST_DIFFERENCES_LISTED, SavedRun
from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError
from smarthome.homes.fleet import differences, distance
from smarthome.storage.folder import POLICY


class NearestRun(NamedTuple):
    source: SavedRun
    distance: float
    reason: str


def nearest_run(library: Path, config: Config) -> NearestRun:
    """Runs that are damaged or do not fit are passed over. Equal weights break a tie."""
    if not library.is_dir():
        raise SmarthomeError(f"transfer.library={library} is not a folder; give a folder of runs")
    ranked: list[tuple[float, bool, SavedRun]] = []
    faults = []
    for path in sorted(library.rglob(POLICY)):
        try:
            run = SavedRun(path.parent)
            run.refuse_if_unlike(config)
        except SmarthomeError as error:
            faults.append(str(error))
            continue
        other_weights = run.config.weights != config.weights
        ranked.append((distance(run.config.home, config.home), other_weights, run))
    ranked.sort(key=lambda entry: entry[:2])
    while ranked:
        gap, _, run = ranked.pop(0)
        try:
            run.trained  # noqa: B018  # only the chosen run's networks are read
        except SmarthomeError as error:
            faults.insert(0, str(error))
            continue
        return NearestRun(run, gap, _reason(run, config, [entry[0] for entry in ranked], faults))
    raise SmarthomeError(
        f"transfer.library={library} holds no trained run that fits"
        + (f"; of the {len(faults)} passed over, the first: {faults[0]}" if faults else "")
    )


def _reason(run: SavedRun, config: Config, others: list[float], faults: list[str]) -> str:
    gaps = differences(run.config.home, config.home)
    listed = [f"{key} ({gap:.2f})" for key, gap in gaps.items()][:MOST_DIFFERENCES_LISTED]
    sentences = [
        f"Of {len(others) + 1} that fit, {run.folder.path} has the nearest home, "
        f"at a distance of {distance(run.config.home, config.home):.2f}"
        + (f" (the next is at {others[0]:.2f})." if others else "."),
        f"It differs most in {', '.join(listed)}." if gaps else "Its parameters are the same.",
    ]
    if faults:
        sentences.append(f"Passed over {len(faults)}, the first because {faults[0]}.")
    return " ".join(sentences)
