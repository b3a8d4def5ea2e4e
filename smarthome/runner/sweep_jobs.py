"""From overrides with several values to one checked config for each combination."""

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, product
from typing import Any, NamedTuple

from hydra.core.override_parser.types import Glob, Override, Transformer

from smarthome.config.compose import configure, parse_override
from smarthome.config.options import GROUPS, option_files
from smarthome.config.schema import Config, validate
from smarthome.errors import SmarthomeError
from smarthome.reporting.sweep_tables import swept_values
from smarthome.runner.launch import config_for
from smarthome.storage.folder import RunFolder

MOST_JOBS = 100_000


class Job(NamedTuple):
    values: dict[str, str]  # of the swept keys
    threads: int
    packed: str  # the config as JSON, a small part of the memory that it takes as objects

    @staticmethod
    def of(values: dict[str, str], config: Config) -> "Job":
        if config.name("task") == "report":
            raise SmarthomeError("task=report takes one source=DIR, and no -m")
        return Job(values, config.threads, json.dumps(config.plain))

    @property
    def config(self) -> dict[str, Any]:
        return dict(json.loads(self.packed))


def expand(overrides: Sequence[str]) -> Iterator[tuple[dict[str, str], list[str]]]:
    """Each job's swept values and its overrides, in Hydra's order: the last key varies fastest."""
    parsed = [parse_override(text) for text in overrides]
    keys = [override.key_or_group for override in parsed]
    choices = {i: _choices(o) for i, o in enumerate(parsed) if o.is_sweep_override()}
    for key in (keys[place] for place in choices if keys.count(keys[place]) > 1):
        raise SmarthomeError(f"{key} is swept and is also given a second time; give it once")
    if math.prod(map(len, choices.values())) > MOST_JOBS:
        raise SmarthomeError(f"the sweep has more than {MOST_JOBS:,} jobs; give fewer values")
    for combination in product(*choices.values()):
        texts, values = list(overrides), {}
        for place, (written, shown) in zip(choices, combination, strict=True):
            texts[place], values[keys[place]] = f"{keys[place]}={written}", shown
        yield values, texts


def _choices(override: Override) -> list[tuple[str, str]]:
    """Each value as an override writes it, and as a table shows it."""
    key, sweep = override.key_or_group, override.value()
    elements: Iterable[Any]
    if not override.is_discrete_sweep():
        raise SmarthomeError(f"{override.input_line} has no list of values; use a,b or range(a,b)")
    if isinstance(sweep, Glob):
        elements = sweep.filter(sorted(option_files(key))) if key in GROUPS else []
    else:
        elements = override.sweep_iterator()
    try:
        elements = list(islice(elements, MOST_JOBS + 1))
    except (ValueError, ArithmeticError) as error:
        raise SmarthomeError(f"{override.input_line}: {error}") from None
    if not elements:
        raise SmarthomeError(f"{override.input_line} has no values")
    written = map(Transformer.str, elements)
    return [(text, getattr(e, "text", text)) for text, e in zip(written, elements, strict=True)]


def planned_jobs(overrides: Sequence[str], rerun: str | None) -> list[Job]:
    jobs = []
    for values, texts in expand(overrides):
        try:
            jobs.append(Job.of(values, config_for(texts, rerun)))
        except SmarthomeError as error:
            raise _in_job(len(jobs), values, error) from None
    return jobs


def repeated_jobs(source: RunFolder, overrides: Sequence[str]) -> list[Job]:
    """The jobs of an earlier sweep, from their saved configs."""
    jobs: list[Job] = []
    every = swept_values(source)
    for override in map(parse_override, overrides):
        if override.is_sweep_override() or override.key_or_group in every[0]:
            raise SmarthomeError(
                f"rerun= repeats the jobs of a sweep, so {override.input_line} cannot change "
                "what is swept; start a new sweep with -m"
            )
    for number, values in enumerate(every):
        try:
            saved = validate(RunFolder(source.path / str(number)).read_config())
            jobs.append(Job.of(values, configure(overrides, saved.plain)))
        except SmarthomeError as error:
            raise _in_job(number, values, error) from None
    return jobs


def job_name(number: int, values: dict[str, str]) -> str:
    settings = " ".join(f"{key}={value}" for key, value in values.items())
    return f"job {number}" + (f" ({settings})" if settings else "")


def _in_job(number: int, values: dict[str, str], error: SmarthomeError) -> SmarthomeError:
    return SmarthomeError(f"{job_name(number, values)}: {error}")
