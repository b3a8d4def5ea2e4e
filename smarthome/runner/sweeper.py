"""Asks Hydra's sweeper for jobs: the basic one, or one that searches, such as Optuna."""

import math
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from hydra.core.override_parser.types import Glob, Override
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn, JobStatus
from hydra.errors import HydraException

from smarthome.config.hydra_api import plugin_setting
from smarthome.config.options import option_files
from smarthome.config.overrides import parse_override
from smarthome.config.trees import leaves
from smarthome.errors import SmarthomeError

MOST_JOBS = 100_000

# Is given the swept overrides of some jobs, and returns a score or an error for each.
Batch = Callable[[list[list[str]]], Sequence[Any]]


@dataclass
class HandOver:
    """In a launcher's place, it takes a whole batch, to be checked and saved before any runs."""

    take: Batch

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> list[Any]:
        return [
            JobReturn(status=JobStatus.COMPLETED, _return_value=score)
            for score in self.take([list(overrides) for overrides in job_overrides])
        ]


def searches(hydra: dict[str, Any]) -> bool:
    return not hydra["sweeper"]["_target_"].endswith(".BasicSweeper")


def separate(overrides: Sequence[str], hydra: dict[str, Any]) -> tuple[list[str], list[str]]:
    """The fixed overrides and the swept ones. The command's beat `hydra.sweeper.params`."""
    keys = [parse_override(text).key_or_group for text in overrides]
    params = leaves(hydra["sweeper"].get("params") or {})
    texts = [f"{'.'.join(key)}={'null' if value is None else value}" for key, value in params]
    parsed = [o for o in map(parse_override, texts) if o.key_or_group not in keys]
    parsed += map(parse_override, overrides)
    swept = [override for override in parsed if override.is_sweep_override()]
    for key in (o.key_or_group for o in swept if keys.count(o.key_or_group) > 1):
        raise SmarthomeError(f"{key} is swept and is also given a second time; give it once")
    if not searches(hydra) and math.prod(len(_values(o)) for o in swept) > MOST_JOBS:
        raise SmarthomeError(f"the sweep has more than {MOST_JOBS:,} jobs; give fewer values")
    fixed = [str(o.input_line) for o in parsed if not o.is_sweep_override()]
    return fixed, [str(override.input_line) for override in swept]


def first_job(overrides: Sequence[str]) -> list[str]:
    return [
        f"{o.key_or_group}={_values(o)[0]}" if o.is_sweep_override() else str(o.input_line)
        for o in map(parse_override, overrides)
    ]


def _values(override: Override) -> list[str]:
    """No more than show that a sweep is too large, which Hydra would find by filling the memory."""
    if not override.is_discrete_sweep():
        raise SmarthomeError(
            f"{override.input_line} has no list of values; use a,b or range(a,b), "
            "or search with hydra/sweeper=optuna"
        )
    try:
        if isinstance(pattern := override.value(), Glob):
            values = pattern.filter(list(option_files(override.key_or_group)))
        else:
            values = list(islice(override.sweep_string_iterator(), MOST_JOBS + 1))
    except (ValueError, ArithmeticError) as error:
        raise SmarthomeError(f"{override.input_line}: {error}") from None
    if not values:
        raise SmarthomeError(f"{override.input_line} has no values")
    return values


def sweep(hydra: dict[str, Any], swept: list[str], take: Batch) -> None:
    with tempfile.TemporaryDirectory() as scratch:  # for the notes that a sweeper writes
        plugins = {"sweeper": hydra["sweeper"] | {"params": {}}}
        context, config = plugin_setting(Path(scratch), plugins)
        try:
            sweeper: Any = Plugins.instance().instantiate_sweeper(
                hydra_context=context, task_function=take, config=config
            )
            getattr(sweeper, "sweeper", sweeper).launcher = HandOver(take)  # plug-ins wrap theirs
            sweeper.validate_batch_is_legal = lambda batch: None  # `take` checks more
            sweeper.sweep(swept)
        except SmarthomeError:
            raise
        except (HydraException, ValueError, AssertionError) as error:
            raise SmarthomeError(f"cannot sweep over {' '.join(swept)}: {error}") from error
