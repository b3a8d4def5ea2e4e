"""`task=export source=DIR`: one seed's policy as an ONNX file that needs nothing from here."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Annotated, Any

from annotated_types import Ge, Le

from smarthome.config.saved import SavedRun
from smarthome.config.schema import Config
from smarthome.errors import SmarthomeError, suggest
from smarthome.runner.jobs import open_world
from smarthome.schema import Settings
from smarthome.storage.folder import RunFolder

MODEL, DESCRIPTION = "policy.onnx", "policy.json"
PACKAGES = ("onnx", "onnxruntime", "onnxscript")


@dataclass(frozen=True, kw_only=True)
class ExportOptions(Settings):
    states: Annotated[int, Ge(1), Le(1_000_000)]  # on which the export is checked

    def check(self, config: Config) -> None:
        if not all(map(find_spec, PACKAGES)):
            raise SmarthomeError("task=export needs the extra: pip install '.[export]'")


def run(config: Config, folder: RunFolder) -> dict[str, Any]:
    from smarthome.deploy.onnx_policy import describe, disagreements, to_onnx
    from smarthome.evaluation.samples import sample_inputs

    source = SavedRun.of_source(config)
    source.refuse_unless_portable()
    policies = source.policies(config, source.problem)
    if config.seed not in policies:
        raise SmarthomeError(f"the run has no seed {config.seed}. {suggest(config.seed, policies)}")
    policy, world = policies[config.seed], open_world(config, folder)
    inputs = sample_inputs(policy, source.problem, world.held_out, config.task.states)
    description = describe(policy, source.problem) | {"agent": config.name("agent")}
    model = to_onnx(policy, inputs, description)
    if differing := disagreements(model, policy, inputs):
        raise SmarthomeError(
            f"ONNX Runtime acts otherwise than the policy in {differing} of "
            f"{config.task.states} states, so nothing was written"
        )
    folder.write_bytes(MODEL, model)
    folder.write_json(DESCRIPTION, description)
    folder.say(
        f"Wrote {MODEL} (seed {config.seed}) and {DESCRIPTION}. ONNX Runtime picks the same "
        f"settings on all {config.task.states:,} states."
    )
    return {"export": {"seed": config.seed, "states": config.task.states, "differing": differing}}


def draw(config: Config, folder: RunFolder, metrics: dict[str, Any]) -> None:
    """An export has no figures."""
