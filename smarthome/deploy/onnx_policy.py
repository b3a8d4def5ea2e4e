"""A policy as an ONNX model, with a description of its inputs."""

import json
import logging
import warnings
from typing import Any

import numpy as np
import onnxruntime
import torch

from smarthome.agents.base import Action, Problem
from smarthome.agents.learning.base import Policy
from smarthome.reporting.labels import unit
from smarthome.schema import Array
from smarthome.storage.migrations import FORMAT

OPSET = 18
OUTPUTS = ("settings", "power_kw")
TOLERANCE_KW = 1e-3


class _Deployed(torch.nn.Module):
    """Outside the simulator nothing corrects an illegal setting, so the model does it itself."""

    def __init__(self, policy: Policy, weight_columns: int) -> None:
        super().__init__()
        self.policy, self.weight_columns = policy, weight_columns

    def forward(
        self, observation: torch.Tensor, legal: torch.Tensor, weights: torch.Tensor | None = None
    ) -> tuple[torch.Tensor, ...]:
        if weights is None:
            weights = observation.new_ones(observation.shape[0], self.weight_columns)
        elif len(self.policy.weight_sets) > 1:  # present weights alone are taken to last
            repeated = weights.repeat(1, len(self.policy.weight_sets))
            weights = repeated.index_select(1, torch.arange(self.weight_columns))
        settings, *powers = self.policy.outputs(observation, legal, weights)
        allowed = legal.to(torch.int32)
        is_legal = allowed.gather(-1, settings.unsqueeze(-1)).squeeze(-1) > 0
        return torch.where(is_legal, settings, allowed.argmax(-1)), *powers


def to_onnx(policy: Policy, inputs: dict[str, Array], description: dict[str, Any]) -> bytes:
    names = list(description["inputs"])
    # Three rows, because the exporter would take an axis of length 1 as fixed.
    example = tuple(torch.tensor(inputs[name][[0, 0, 0]]) for name in names)
    homes = torch.export.Dim("homes")
    shapes: list[dict[int, Any]] = [{0: homes} for _ in names]
    if len(policy.weight_sets) > 1:
        shapes[-1][1] = torch.export.Dim("weight_columns")
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it remarks on unrelated packages
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _Deployed(policy, inputs["weights"].shape[1]).eval(),
            example,
            input_names=names,
            output_names=list(description["outputs"]),
            dynamic_shapes=shapes,
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, which hold the paths of this machine
    model.metadata_props.add(key="description", value=json.dumps(description))
    return model.SerializeToString()


def disagreements(model: bytes, policy: Policy, inputs: dict[str, Array]) -> int:
    """In how many states ONNX Runtime acts otherwise than the policy does in the simulator."""
    onnxruntime.disable_telemetry_events()
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    exported = session.run(None, {port.name: inputs[port.name] for port in session.get_inputs()})
    action, legal = policy.action(**inputs), inputs["legal"]
    wanted, *powers = action if isinstance(action, Action) else (action,)
    is_legal = np.take_along_axis(legal, wanted[..., None], -1)[..., 0]
    differs = exported[0] != np.where(is_legal, wanted, legal.argmax(-1))
    for power_kw in powers:
        differs |= ~np.isclose(exported[1], power_kw, rtol=0, atol=TOLERANCE_KW, equal_nan=True)
    return int(differs.any(1).sum())


def describe(policy: Policy, problem: Problem) -> dict[str, Any]:
    home, features = problem.home, problem.observer.names
    appliances, most = len(home.appliances), max(home.setting_counts)
    inputs = {
        "observation": {
            "type": "float32",
            "shape": ["homes", len(features)],
            "columns": [{"name": name, "unit": unit(name)} for name in features],
        },
        "legal": {
            "type": "bool",
            "shape": ["homes", appliances, most],
            "meaning": "true for each setting that is allowed now; false past an appliance's last",
        },
    }
    if policy.uses_weights:
        inputs["weights"] = {
            "type": "float32",
            "shape": ["homes", len(home.channels)],
            "columns": [str(channel) for channel in home.channels],
        }
    if len(policy.weight_sets) > 1:
        inputs["weights"]["sets"] = list(policy.weight_sets)
        inputs["weights"]["meaning"] = (
            "weights that will last; or, under a schedule, these columns once for each of the sets"
        )
    output = {
        "type": "int64",
        "shape": ["homes", appliances],
        "columns": [
            {"name": name, "settings": appliance.setting_count, "kw": appliance.settings_kw()}
            for name, appliance in home.appliances.items()
        ],
    }
    powers = {
        "type": "float32",
        "shape": ["homes", appliances],
        "meaning": "the kW to ask for, in place of the setting; NaN where that applies",
    }
    return {
        "format": FORMAT,
        "env": home.name,
        "step_minutes": home.clock.step_minutes,
        "inputs": inputs,
        "outputs": dict(zip(OUTPUTS[: 1 + policy.gives_powers], (output, powers), strict=False)),
    }
